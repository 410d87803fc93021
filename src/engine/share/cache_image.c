/* SPDX-License-Identifier: MIT */
/* Writes and maps images. One has a header, its small pieces end to end, and then whole pages. */
#include "engine/share/cache_image.h"

#include "base/hash.h"
#include "engine/sparse_counters.h"
#include "engine/thread.h"
#include "engine/translate/cache.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#define TABLE_PIECES (COUNTERS_RANGES + 4)
#define MAX_PIECES   (MAX_STATE_PARTS + AREAS + TABLE_PIECES)
#define MAX_SETS     16

#define BUILD_ID_BYTES 16

/* For less, a copy is cheaper than a mapping and its faults. */
#define MIN_MAPPED_BYTES (2 * PAGE_BYTES)

/* All that translated code depends on, besides its sources. */
struct translation_setup {
	struct engine_options options;
	struct instrument_set first_set;
	uint8_t runtime[BUILD_ID_BYTES]; /* its file can be replaced during a run */
	uint64_t cache;
	bool has_fsgsbase;
};

struct image_piece {
	uint64_t start; /* 0 in the counter table, of which each process has its own */
	uint64_t bytes;
};

struct image_header {
	struct translation_setup setup;
	uint32_t nr_sets, nr_pieces;
	struct instrument_set sets[MAX_SETS];
	struct image_piece pieces[MAX_PIECES];
};

/* Where an image's pieces are in this process. */
struct image_plan {
	uint32_t count;
	struct iovec pieces[MAX_PIECES];
};

extern const char runtime_build_id_end[]; /* see link/runtime.ld */

static struct translation_setup setup;

static struct iovec mapped[MAX_PIECES];
static uint32_t nr_mapped;

uint32_t cache_image_setup(void)
{
	memcpy(&setup.options, &engine.options, sizeof(setup.options));
	setup.first_set = engine.common_set;
	setup.cache = (uint64_t)cache.base;
	memcpy(setup.runtime, (const void *)((uint64_t)runtime_build_id_end - BUILD_ID_BYTES),
	       BUILD_ID_BYTES);
	setup.has_fsgsbase = engine.has_fsgsbase;
	return (uint32_t)hash_bytes(&setup, sizeof(setup));
}

static void add_piece(struct image_plan *plan, void *start, size_t bytes)
{
	plan->pieces[plan->count++] = (struct iovec){ start, bytes };
}

static void make_plan(struct image_plan *plan)
{
	struct counter_table *table = engine.table;

	plan->count = 0;
	for (enum counter_range range = 0; range < COUNTERS_RANGES; range++)
		add_piece(plan, &table->descriptions[counter_range_start(range)],
			  table->used[range] * sizeof(*table->descriptions));
	add_piece(plan, table->vectors, table->nr_vectors * sizeof(*table->vectors));
	add_piece(plan, table->fp, table->nr_fp * sizeof(*table->fp));
	add_piece(plan, table->listings, table->listed * sizeof(*table->listings));
	/* This counts the above. */
	add_piece(plan, table->used,
		  offsetof(struct counter_table, descriptions) -
			  offsetof(struct counter_table, used));
	for (int area = 0; area < AREAS; area++)
		add_piece(plan, cache.base + cache_area_origin(area),
			  cache.areas[area].cursor - cache_area_origin(area));
	for (uint32_t i = 0; i < cache_state.nr_parts; i++)
		add_piece(plan, cache_state.parts[i].start,
			  cache_state_bytes(&cache_state.parts[i]));
}

static uint64_t fixed_start(const struct image_plan *plan, uint32_t index)
{
	return index < TABLE_PIECES ? 0 : (uint64_t)plan->pieces[index].iov_base;
}

/* Such a piece has its last page to itself, as no static variable does. */
static bool is_mapped(const struct image_plan *plan, uint32_t index)
{
	uint64_t start = fixed_start(plan, index);

	return plan->pieces[index].iov_len >= MIN_MAPPED_BYTES && start % PAGE_BYTES == 0 &&
	       (cache_contains(start) || cache_state_contains(start));
}

/* Return: how many pieces are to be copied, which add up to @bytes. */
static uint32_t list_copied(const struct image_plan *plan, struct iovec *copied, uint64_t *bytes)
{
	uint32_t count = 0;

	*bytes = 0;
	for (uint32_t i = 0; i < plan->count; i++) {
		if (is_mapped(plan, i))
			continue;
		copied[count++] = plan->pieces[i];
		*bytes += plan->pieces[i].iov_len;
	}
	return count;
}

uint64_t cache_image_bytes(void)
{
	uint64_t bytes = sizeof(struct image_header);
	struct image_plan plan;

	make_plan(&plan);
	for (uint32_t i = 0; i < plan.count; i++)
		bytes += is_mapped(&plan, i) ? page_up(plan.pieces[i].iov_len)
					     : plan.pieces[i].iov_len;
	return page_up(bytes);
}

static bool write_all(long fd, const void *from, uint64_t bytes, uint64_t offset)
{
	return sys(SYS_pwrite64, fd, from, bytes, offset) == (long)bytes;
}

bool cache_image_write(long fd, uint64_t offset)
{
	struct image_header header = { .nr_sets = cache.nr_sets };
	struct iovec copied[MAX_PIECES];
	struct image_plan plan;
	uint64_t bytes;
	uint32_t count;

	if (cache.nr_sets > MAX_SETS)
		return false;
	make_plan(&plan);
	memcpy(&header.setup, &setup, sizeof(setup));
	for (uint32_t i = 0; i < cache.nr_sets; i++)
		header.sets[i] = instrumentation_at(i)->set;
	header.nr_pieces = plan.count;
	for (uint32_t i = 0; i < plan.count; i++)
		header.pieces[i] =
			(struct image_piece){ fixed_start(&plan, i), plan.pieces[i].iov_len };
	count = list_copied(&plan, copied, &bytes);
	if (!write_all(fd, &header, sizeof(header), offset) ||
	    sys(SYS_pwritev, fd, copied, count, offset + sizeof(header)) != (long)bytes)
		return false;
	offset = page_up(offset + sizeof(header) + bytes);
	for (uint32_t i = 0; i < plan.count; i++) {
		if (!is_mapped(&plan, i))
			continue;
		if (!write_all(fd, plan.pieces[i].iov_base, plan.pieces[i].iov_len, offset))
			return false;
		offset += page_up(plan.pieces[i].iov_len);
	}
	return true;
}

/* Makes the image's instrument sets. Return: whether its pieces are then this process's too. */
static bool plan_for(const struct image_header *header, struct image_plan *plan)
{
	uint32_t counters = 0;

	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): padding can only deny a match */
	if (memcmp(&header->setup, &setup, sizeof(setup)) != 0)
		return false;
	for (uint32_t i = 1; i < header->nr_sets; i++)
		instrumentation_for(&header->sets[i]);
	make_plan(plan);
	if (plan->count != header->nr_pieces)
		return false;
	for (uint32_t i = 0; i < plan->count; i++) {
		if (header->pieces[i].start != fixed_start(plan, i))
			return false;
		plan->pieces[i].iov_len = header->pieces[i].bytes;
	}
	for (enum counter_range range = 0; engine.options.map_counters && range < COUNTERS_RANGES;
	     range++) {
		counters = (uint32_t)(header->pieces[range].bytes /
				      sizeof(*engine.table->descriptions));
		if (!sparse_counters_reach(range, counters))
			return false;
	}
	return true;
}

/* A security module may forbid code that is mapped from a file, and yet writable. */
static bool map_piece(const struct iovec *piece, long fd, uint64_t offset)
{
	int executable = cache_contains((uint64_t)piece->iov_base) ? PROT_EXEC : 0;

	if ((executable && !cache_may_be_remapped()) ||
	    sys_failed(sys(SYS_mmap, piece->iov_base, piece->iov_len,
			   PROT_READ | PROT_WRITE | executable,
			   MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd, offset)))
		return sys(SYS_preadv, fd, piece, 1, offset) == (long)piece->iov_len;
	mapped[nr_mapped++] = *piece;
	return true;
}

bool cache_image_map(long fd, uint64_t offset)
{
	struct iovec copied[MAX_PIECES];
	struct image_header header = { 0 };
	struct image_plan plan;
	uint64_t bytes, next;
	uint32_t count;
	bool whole = true;

	if (sys(SYS_pread64, fd, &header, sizeof(header), offset) != sizeof(header) ||
	    !plan_for(&header, &plan))
		return false;
	count = list_copied(&plan, copied, &bytes);
	offset += sizeof(header);
	next = page_up(offset + bytes);
	/* These come first, since a mapping that has no pages yet is quicker to split. */
	for (uint32_t i = 0; whole && i < plan.count; i++) {
		if (!is_mapped(&plan, i))
			continue;
		whole = map_piece(&plan.pieces[i], fd, next);
		next += page_up(plan.pieces[i].iov_len);
	}
	if (!whole || sys(SYS_preadv, fd, copied, count, offset) != (long)bytes)
		engine_fail("not enough memory for the translator");
	for (uint32_t i = 0; i < TABLE_PIECES; i++)
		sys_map_ahead((char *)engine.shared_table +
				      ((char *)plan.pieces[i].iov_base - (char *)engine.table),
			      plan.pieces[i].iov_len);
	engine_publish_table();
	return true;
}

void cache_image_touch(void)
{
	for (uint32_t i = 0; i < nr_mapped; i++)
		sys_map_ahead(mapped[i].iov_base, mapped[i].iov_len);
}
