/* SPDX-License-Identifier: MIT */
/* The container of a perf.data file: a header, the events, the records, and the features. */
#include "output/perf_data.h"

#include "base/array.h"
#include "util/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>

/* Older readers refuse a larger perf_event_attr. */
#define ATTR_SIZE PERF_ATTR_SIZE_VER5

/* In a pipe, perf 6.1 looks for an event's ids just past its own perf_event_attr. */
#define PIPE_ATTR_SIZE PERF_ATTR_SIZE_VER7

#define MAGIC "PERFILE2"

#define RECORD_ATTR	      64
#define RECORD_FINISHED_ROUND 68
#define RECORD_FEATURE	      80
#define CLOCK_DATA_VERSION    1
#define MISC_BUILD_ID_SIZE    0x8000

enum header_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME,
	FEATURE_OS_RELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NR_CPUS,
	FEATURE_CPU_DESCRIPTION,
	FEATURE_CPU_ID,
	FEATURE_TOTAL_MEMORY,
	FEATURE_COMMAND_LINE,
	FEATURE_EVENTS,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_BRANCH_STACK,
	FEATURE_PMUS,
	FEATURE_GROUPS,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_CLOCK_RESOLUTION = 23,
	FEATURE_CLOCK_DATA = 29,
	FEATURES = 32 /* in a pipe, it marks their end */
};

struct section {
	uint64_t offset, size;
};

struct file_header {
	char magic[8];
	uint64_t size, attr_entry_size;
	struct section attrs, data, unused;
	uint64_t features[4];
};

/* Without a file, only the size grows. */
static void put(struct perf_data *data, const void *bytes, size_t size)
{
	if (size && data->file && !data->error &&
	    fwrite_unlocked(bytes, 1, size, data->file) != size)
		data->error = errno ? errno : EIO;
	data->size += size;
}

static void put_u32(struct perf_data *data, uint32_t value)
{
	put(data, &value, sizeof(value));
}

static void put_u64(struct perf_data *data, uint64_t value)
{
	put(data, &value, sizeof(value));
}

/* With at least one NUL, to a multiple of 8. */
static size_t padded_length(const char *text)
{
	return (strlen(text) + sizeof(uint64_t)) & -sizeof(uint64_t);
}

static void put_padded(struct perf_data *data, const char *text)
{
	put(data, text, strlen(text));
	put(data, &(uint64_t){ 0 }, padded_length(text) - strlen(text));
}

static void put_record_header(struct perf_data *data, uint32_t type, uint16_t misc,
			      size_t body_size)
{
	struct perf_event_header header = { type, misc, (uint16_t)(sizeof(header) + body_size) };

	put(data, &header, sizeof(header));
}

static uint32_t attr_size(const struct perf_data *data)
{
	return data->is_pipe ? PIPE_ATTR_SIZE : ATTR_SIZE;
}

static void put_attr(struct perf_data *data, size_t index)
{
	struct perf_event_attr attr = data->events[index].attr;

	attr.size = attr_size(data);
	put(data, &attr, attr.size);
}

static uint64_t offset_of_id(size_t index)
{
	return sizeof(struct file_header) + index * sizeof(uint64_t);
}

static void begin_file(struct perf_data *data)
{
	put(data, &(struct file_header){ 0 }, sizeof(struct file_header));
	for (size_t i = 0; i < data->nr_events; i++)
		put_u64(data, perf_data_event_id(i));
	for (size_t i = 0; i < data->nr_events; i++) {
		put_attr(data, i);
		put_u64(data, offset_of_id(i));
		put_u64(data, sizeof(uint64_t));
	}
	data->data_start = data->size;
}

void perf_data_end_round(struct perf_data *data)
{
	put_record_header(data, RECORD_FINISHED_ROUND, 0, 0);
	if (data->is_pipe && !data->error && fflush(data->file))
		data->error = errno;
}

void perf_data_append(struct perf_data *data, const uint64_t *record, size_t nr_words)
{
	put(data, record, nr_words * sizeof(*record));
}

static void put_string(struct perf_data *data, const char *text)
{
	put_u32(data, (uint32_t)padded_length(text));
	put_padded(data, text);
}

static void put_build_id(struct perf_data *data, const struct build_id *id)
{
	struct {
		int32_t machine;
		uint8_t bytes[sizeof(id->bytes)];
		uint32_t size;
	} body = { .machine = -1, .size = id->size };

	memcpy(body.bytes, id->bytes, id->size);
	put_record_header(data, 0, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE,
			  sizeof(body) + padded_length(id->path));
	put(data, &body, sizeof(body));
	put_padded(data, id->path);
}

static void put_command_line(struct perf_data *data, char *const *words)
{
	uint32_t count = 0;

	while (words[count])
		count++;
	put_u32(data, count + 1);
	put_string(data, "pmukit");
	for (uint32_t i = 0; i < count; i++)
		put_string(data, words[i]);
}

static void put_events(struct perf_data *data)
{
	put_u32(data, (uint32_t)data->nr_events);
	put_u32(data, attr_size(data));
	for (size_t i = 0; i < data->nr_events; i++) {
		put_attr(data, i);
		put_u32(data, 1);
		put_string(data, data->events[i].name);
		put_u64(data, perf_data_event_id(i));
	}
}

static uint64_t total_memory_kib(void)
{
	struct sysinfo machine;

	return sysinfo(&machine) ? 0 : machine.totalram * machine.mem_unit >> 10;
}

static void put_one_node(struct perf_data *data, uint32_t nr_cpus)
{
	char cpus[32];

	snprintf(cpus, sizeof(cpus), "0-%u", nr_cpus - 1);
	put_u32(data, 1);
	put_u32(data, 0);
	put_u64(data, total_memory_kib());
	put_u64(data, 0);
	put_string(data, cpus);
}

static void put_pmus(struct perf_data *data, bool has_ibs)
{
	static const struct {
		uint32_t type;
		const char *name;
	} pmus[] = {
		{ PERF_TYPE_SOFTWARE, "software" },
		{ PERF_TYPE_RAW, "cpu" },
		{ PERF_DATA_TYPE_IBS_FETCH, "ibs_fetch" },
		{ PERF_DATA_TYPE_IBS_OP, "ibs_op" },
	};
	uint32_t count = ARRAY_SIZE(pmus) - (has_ibs ? 0 : 2);

	put_u32(data, count);
	for (uint32_t i = 0; i < count; i++) {
		put_u32(data, pmus[i].type);
		put_string(data, pmus[i].name);
	}
}

static uint32_t nr_groups(const struct perf_data *data)
{
	uint32_t count = 0;

	for (size_t i = 0; i < data->nr_events; i++)
		count += data->events[i].nr_members > 1;
	return count;
}

static void put_groups(struct perf_data *data)
{
	put_u32(data, nr_groups(data));
	for (uint32_t i = 0; i < data->nr_events; i++) {
		if (data->events[i].nr_members <= 1)
			continue;
		put_string(data, "{anon_group}");
		put_u32(data, i);
		put_u32(data, data->events[i].nr_members);
	}
}

static void put_clock(struct perf_data *data, int (*ask)(clockid_t, struct timespec *),
		      clockid_t clock)
{
	struct timespec time = { 0 };

	ask(clock, &time);
	put_u64(data, ns_of(time));
}

/* One moment by both clocks, from which readers work out each sample's time of day. */
static void put_clock_data(struct perf_data *data, clockid_t clock)
{
	put_u32(data, CLOCK_DATA_VERSION);
	put_u32(data, (uint32_t)clock);
	put_clock(data, clock_gettime, CLOCK_REALTIME);
	put_clock(data, clock_gettime, clock);
}

static void put_feature(struct perf_data *data, enum header_feature feature,
			const struct perf_data_features *features, const struct utsname *system)
{
	const char *const strings[FEATURES] = {
		[FEATURE_HOSTNAME] = system->nodename,
		[FEATURE_OS_RELEASE] = system->release,
		[FEATURE_VERSION] = features->version,
		[FEATURE_ARCH] = "x86_64",
		[FEATURE_CPU_DESCRIPTION] = features->cpu_description,
		[FEATURE_CPU_ID] = features->cpu_id,
	};

	switch (feature) {
	case FEATURE_BUILD_ID:
		for (size_t i = 0; i < features->nr_build_ids; i++)
			put_build_id(data, &features->build_ids[i]);
		break;
	case FEATURE_NR_CPUS: /* those that there are, and those online */
		put_u32(data, features->nr_cpus);
		put_u32(data, features->nr_cpus);
		break;
	case FEATURE_TOTAL_MEMORY:
		put_u64(data, total_memory_kib());
		break;
	case FEATURE_COMMAND_LINE:
		put_command_line(data, features->command_line);
		break;
	case FEATURE_EVENTS:
		put_events(data);
		break;
	case FEATURE_NUMA_TOPOLOGY:
		put_one_node(data, features->nr_cpus);
		break;
	case FEATURE_PMUS:
		put_pmus(data, features->has_ibs);
		break;
	case FEATURE_GROUPS:
		put_groups(data);
		break;
	case FEATURE_SAMPLE_TIME:
		put_u64(data, features->first_sample_ns);
		put_u64(data, features->last_sample_ns);
		break;
	case FEATURE_CLOCK_RESOLUTION:
		put_clock(data, clock_getres, data->events->attr.clockid);
		break;
	case FEATURE_CLOCK_DATA:
		put_clock_data(data, data->events->attr.clockid);
		break;
	default:
		if (strings[feature])
			put_string(data, strings[feature]);
	}
}

static uint64_t feature_bits(const struct perf_data *data,
			     const struct perf_data_features *features)
{
	uint64_t bits = ((2U << FEATURE_EVENTS) - (1U << FEATURE_HOSTNAME)) |
			1U << FEATURE_NUMA_TOPOLOGY | 1U << FEATURE_PMUS;

	if (nr_groups(data))
		bits |= 1U << FEATURE_GROUPS;
	if (features->last_sample_ns)
		bits |= 1U << FEATURE_SAMPLE_TIME;
	if (data->events->attr.use_clockid)
		bits |= 1U << FEATURE_CLOCK_RESOLUTION | 1U << FEATURE_CLOCK_DATA;
	if (features->nr_build_ids)
		bits |= 1U << FEATURE_BUILD_ID;
	for (size_t i = 0; i < data->nr_events; i++)
		if (data->events[i].attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
			bits |= 1U << FEATURE_BRANCH_STACK;
	return bits;
}

/* One that is too long for a record, as a command line can be, is left out. */
static void put_feature_record(struct perf_data *data, enum header_feature feature,
			       const struct perf_data_features *features,
			       const struct utsname *system)
{
	struct perf_data trial = { .is_pipe = true,
				   .events = data->events,
				   .nr_events = data->nr_events };
	uint64_t padding;

	put_u64(&trial, feature);
	put_feature(&trial, feature, features, system);
	padding = -trial.size % sizeof(uint64_t);
	if (sizeof(struct perf_event_header) + trial.size + padding > UINT16_MAX)
		return;
	put_record_header(data, RECORD_FEATURE, 0, trial.size + padding);
	put_u64(data, feature);
	put_feature(data, feature, features, system);
	put(data, &(uint64_t){ 0 }, padding);
}

/* What a file has in its header and at its end comes first here, as records. */
static void begin_pipe(struct perf_data *data, const struct perf_data_features *features)
{
	const uint64_t bits = feature_bits(data, features) & ~(1U << FEATURE_BRANCH_STACK);
	struct utsname system = { 0 };

	put(data, MAGIC, strlen(MAGIC));
	put_u64(data, 2 * sizeof(uint64_t));
	for (size_t i = 0; i < data->nr_events; i++) {
		put_record_header(data, RECORD_ATTR, 0, attr_size(data) + sizeof(uint64_t));
		put_attr(data, i);
		put_u64(data, perf_data_event_id(i));
	}
	uname(&system);
	for (enum header_feature feature = 0; feature < FEATURES; feature++)
		if (bits >> feature & 1)
			put_feature_record(data, feature, features, &system);
	put_record_header(data, RECORD_FEATURE, 0, sizeof(uint64_t));
	put_u64(data, FEATURES);
}

void perf_data_begin(struct perf_data *data, const struct perf_data_features *features)
{
	if (data->is_pipe)
		begin_pipe(data, features);
	else
		begin_file(data);
}

static void overwrite(struct perf_data *data, uint64_t offset, const void *bytes, size_t size)
{
	if (!data->error && (fseeko(data->file, (off_t)offset, SEEK_SET) ||
			     fwrite(bytes, size, 1, data->file) != 1 || fflush(data->file)))
		data->error = errno;
}

int perf_data_end(struct perf_data *data, const struct perf_data_features *features)
{
	struct file_header header = {
		.size = sizeof(header),
		.attr_entry_size = ATTR_SIZE + sizeof(struct section),
		.attrs = { offset_of_id(data->nr_events),
			   data->data_start - offset_of_id(data->nr_events) },
		.features = { feature_bits(data, features) },
	};
	size_t table_size =
		(size_t)__builtin_popcountl(header.features[0]) * sizeof(struct section);
	struct section table[FEATURES] = { 0 }, *section = table;
	struct utsname system = { 0 };

	perf_data_end_round(data);
	if (data->is_pipe)
		return data->error;
	memcpy(header.magic, MAGIC, sizeof(header.magic));
	header.data = (struct section){ data->data_start, data->size - data->data_start };

	uname(&system);
	put(data, table, table_size);
	for (enum header_feature feature = 0; feature < FEATURES; feature++) {
		if (!(header.features[0] >> feature & 1))
			continue;
		section->offset = data->size;
		put_feature(data, feature, features, &system);
		section->size = data->size - section->offset;
		section++;
	}
	overwrite(data, header.data.offset + header.data.size, table, table_size);
	overwrite(data, 0, &header, sizeof(header));
	return data->error;
}
