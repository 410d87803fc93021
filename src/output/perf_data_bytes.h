/* SPDX-License-Identifier: MIT */
/* What both halves of the perf.data writer put their bytes out with. */
#ifndef OUTPUT_PERF_DATA_BYTES_H
#define OUTPUT_PERF_DATA_BYTES_H

#include "output/perf_data.h"

#include <errno.h>
#include <string.h>

static inline void put(struct perf_data *data, const void *bytes, size_t size)
{
	if (size && !data->error && fwrite_unlocked(bytes, 1, size, data->file) != size)
		data->error = errno ? errno : EIO;
	data->size += size;
}

static inline void put_u32(struct perf_data *data, uint32_t value)
{
	put(data, &value, sizeof(value));
}

static inline void put_u64(struct perf_data *data, uint64_t value)
{
	put(data, &value, sizeof(value));
}

/* With at least one NUL, to a multiple of 8. */
static inline size_t padded_length(const char *text)
{
	return (strlen(text) + sizeof(uint64_t)) & -sizeof(uint64_t);
}

static inline void put_padded(struct perf_data *data, const char *text)
{
	put(data, text, strlen(text));
	put(data, &(uint64_t){ 0 }, padded_length(text) - strlen(text));
}

static inline void put_record_header(struct perf_data *data, uint32_t type, uint16_t misc,
				     size_t body_size)
{
	struct perf_event_header header = { type, misc, (uint16_t)(sizeof(header) + body_size) };

	put(data, &header, sizeof(header));
}

static inline uint64_t id_of_event(size_t index)
{
	return index + 1;
}

#endif
