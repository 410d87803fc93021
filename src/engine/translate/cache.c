/* SPDX-License-Identifier: MIT */
/* Finds, links, discards and flushes fragments. */
#include "engine/translate/cache.h"

#include "engine/linux/userfaultfd.h"
#include "engine/share/late_links.h"
#include "engine/share/sources.h"
#include "engine/sparse_counters.h"
#include "engine/translate/check_site.h"
#include "engine/translate/emit.h"
#include "engine/translate/lookup.h"
#include "engine/translate/pairing.h"
#include "engine/translate/path.h"
#include "engine/translate/tally.h"

#include <string.h>
#include <sys/mman.h>

#define MIN_BUCKETS   (1U << 13)
#define MAX_BUCKETS   (1U << 19)
#define PAGE_BUCKETS  (1U << 12)
#define MAX_EXITS     (1U << 20)
#define MAX_SPANS     (1U << 20)
#define MIN_CACHE_KIB 256

/* So much of each area comes before its first huge page. */
#define SMALL_BLOCK_BYTES (768U << 10)
#define SMALL_TRACE_BYTES (128U << 10)
#define SMALL_COLD_BYTES  (576U << 10)

/* A process that runs from a large image gains little by huge pages for a few traces more. */
#define IMAGE_BYTES_PER_TRACE_BYTE 16

#define TURNS_IF_DISOWNED    (1U << 24)
#define TURNS_BEFORE_ROUSING 16

/* The most that one fragment can take: every instruction checked, counted and with an exit. */
#define FRAGMENT_BYTES (PATH_MAX_STEPS * 384)
#define LITERAL_BYTES  (PATH_MAX_STEPS * 48)

struct cache cache;

static _Atomic uint32_t *buckets;
static _Atomic uint32_t nr_buckets;
static struct {
	uint64_t written[AREAS];	       /* by this process, and not by an image's maker */
	bool for_code, for_records;	       /* huge pages have been asked for */
	uint32_t image_bytes, image_fragments; /* of blocks, and of all, that it started with */
} growth;

static uint32_t max_fragments, max_exits, max_points, max_spans;
static uint32_t *page_buckets;

/* The fragments of each area, in the order of their code. */
static struct {
	uint32_t *fragments;
	_Atomic uint32_t count;
} by_offset[AREA_TRACES + 1];

static void empty_records(void)
{
	for (int kind = 0; kind < AREAS; kind++)
		cache.areas[kind].cursor = cache.areas[kind].start;
	by_offset[AREA_BLOCKS].count = 0;
	by_offset[AREA_TRACES].count = 0;
	cache.nr_fragments = cache.nr_exits = cache.nr_points = cache.nr_spans = 1;
	cache.nr_published_exits = 1;
	memset(cache.first_trace, 0, sizeof(cache.first_trace));
	counter_table_reset(engine.table);
	counter_table_reset(engine.shared_table);
	engine.published = (struct table_extent){ 0 };
}

static uint64_t cache_size(void)
{
	uint32_t kib = engine.options.cache_kib;

	return kib ? MIN(MAX(kib, MIN_CACHE_KIB) * 1024UL, CACHE_BYTES) : CACHE_BYTES;
}

/* The areas of a small cache have all of its size, and the table of landings comes on top. */
static uint64_t mapping_size(void)
{
	return MIN(cache_size() + PAIRING_BYTES, CACHE_BYTES);
}

/* A small cache fills before it needs many records. */
static uint32_t records_for_cache(uint32_t most)
{
	return (uint32_t)MIN(MAX(most * (2 * cache_size()) / CACHE_BYTES, most / 16), most);
}

static void divide_cache(void)
{
	static const uint32_t sixteenths[AREAS] = { 6, 4, 5, 1 };
	uint64_t bytes = cache_size();
	uint32_t start = 0;

	for (int kind = 0; kind < AREAS; kind++) {
		struct area *area = &cache.areas[kind];

		area->start = start;
		area->end = start + (uint32_t)page_down(bytes / 16 * sixteenths[kind]);
		start = area->end;
	}
	cache.areas[AREA_LITERALS].start += PAIRING_BYTES;
	cache.areas[AREA_LITERALS].end += (uint32_t)(mapping_size() - bytes);
	if (bytes < CACHE_BYTES / 4)
		return;
	cache.areas[AREA_LITERALS].start += LOOKUP_NEAR_BYTES;
	cache.areas[AREA_BLOCKS].start = HUGE_PAGE - SMALL_BLOCK_BYTES;
	for (int kind = AREA_TRACES; kind <= AREA_COLD; kind++)
		cache.areas[kind - 1].end = cache.areas[kind].start =
			(uint32_t)(cache.areas[kind].start & -HUGE_PAGE) -
			(kind == AREA_TRACES ? SMALL_TRACE_BYTES : SMALL_COLD_BYTES);
}

/*
 * A short process must not pay for zeroing huge pages, nor a fork for the mappings that advice on
 * parts would make. Pages that have small neighbours by now stay small.
 */
static void use_huge_pages_once_grown(const struct fragment *fragment, enum area_kind area)
{
	bool has_grown;

	growth.written[area] += cache.areas[area].cursor - fragment->start;
	has_grown = growth.written[AREA_BLOCKS] > SMALL_BLOCK_BYTES / 8 * 7;
	if (!growth.for_code &&
	    (has_grown ||
	     growth.written[AREA_TRACES] >
		     SMALL_TRACE_BYTES / 2 + growth.image_bytes / IMAGE_BYTES_PER_TRACE_BYTE)) {
		sys(SYS_madvise, cache.base, cache.mapped_bytes, MADV_HUGEPAGE);
		growth.for_code = true;
	}
	if (!growth.for_records && has_grown) {
		sys(SYS_madvise, ENGINE_ADDRESS - cache_state.reserved, cache_state.reserved,
		    MADV_HUGEPAGE);
		growth.for_records = true;
	}
}

static void emit_shared_stubs(void)
{
	struct area *cold = &cache.areas[AREA_COLD];
	uint8_t *code = cache.base + cold->start;

	cache.leave = cache_offset(code);
	code = emit_far_jump(code, engine_leave);
	cache.leave_by_r11[true] = cache_offset(code);
	code = emit_restore_flags(code);
	cache.leave_by_r11[false] = cache_offset(code);
	code = emit_unspill(emit_on_slot(code, 0, 0x89, R11, SLOT_EXIT), R11);
	code = emit_jump(code, CONDITION_ALWAYS, cache.leave);
	code = pairing_init(lookup_init(code),
			    cache.base + cache.areas[AREA_LITERALS].start - PAIRING_BYTES);
	cold->start = cache_offset(code);
}

void cache_add_set(void)
{
	lookup_add_set(cache.nr_sets);
	cache.first_trace[cache.nr_sets] = engine.table->used[COUNTERS_TRACES];
	cache.nr_sets++;
}

void cache_start_tallying(void)
{
	cache.is_tallying = true;
	pairing_clear();
	tally_add_counter();
}

/* cache_shrink() gives back all from the last of these to the first. */
static void reserve_records(void)
{
	cache.fragments =
		cache_state_array(max_fragments, sizeof(*cache.fragments), &cache.nr_fragments);
	cache.incoming =
		cache_state_array(max_fragments, sizeof(*cache.incoming), &cache.nr_fragments);
	cache.exits = cache_state_array(max_exits, sizeof(*cache.exits), &cache.nr_exits);
	cache.points = cache_state_array(max_points, sizeof(*cache.points), &cache.nr_points);
	cache.spans = cache_state_array(max_spans, sizeof(*cache.spans), &cache.nr_spans);
	cache.past_runs = cache_state_by_counter(sizeof(*cache.past_runs));
	for (size_t area = 0; area < ARRAY_SIZE(by_offset); area++)
		by_offset[area].fragments =
			cache_state_array(MAX_FRAGMENTS, sizeof(uint32_t), &by_offset[area].count);
	buckets = cache_state_array(MAX_BUCKETS, sizeof(*buckets), &nr_buckets);
	page_buckets = cache_state_array(1, PAGE_BUCKETS * sizeof(*page_buckets), NULL);
	CACHE_STATE(cache);
	CACHE_STATE(by_offset);
	CACHE_STATE(nr_buckets);
}

void cache_init(uint64_t address, bool is_mapped)
{
	long base = is_mapped ? (long)address
			      : sys(SYS_mmap, address, mapping_size(),
				    PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (sys_failed(base))
		engine_fail(base == -ENOMEM
				    ? "not enough address space for the translator; is ulimit -v "
				      "or -d set?"
				    : "this system forbids memory that is both writable and "
				      "executable");
	cache.base = (uint8_t *)base;
	cache.mapped_bytes = is_mapped ? CACHE_BYTES : mapping_size();
	max_fragments = records_for_cache(MAX_FRAGMENTS);
	max_exits = records_for_cache(MAX_EXITS);
	max_points = records_for_cache(MAX_POINTS);
	max_spans = records_for_cache(MAX_SPANS);
	reserve_records();
	cache_state_map();
	nr_buckets = MIN_BUCKETS;
	divide_cache();
	emit_shared_stubs();
	empty_records();
}

/* Nearby code has nearby buckets, since most branches are short. */
static _Atomic uint32_t *bucket_of(uint64_t pc)
{
	return &buckets[(pc >> 4 ^ pc >> 23) & (nr_buckets - 1)];
}

/* Above its first fragment's index a bucket has this bit for each, so a miss need read none. */
static uint32_t filter_bit(uint64_t pc)
{
	const uint64_t bits = 32 - FRAGMENT_INDEX_BITS;

	return MAX_FRAGMENTS << ((uint32_t)pc * 0x9e3779b1U * bits >> 32);
}

void cache_prefetch_fragment(uint64_t pc)
{
	const uint32_t bucket = *bucket_of(pc);

	__builtin_prefetch(
		&cache.fragments[bucket % MAX_FRAGMENTS & -(uint32_t) !!(bucket & filter_bit(pc))]);
}

void cache_prefetch_bucket(uint64_t pc)
{
	__builtin_prefetch(bucket_of(pc));
}

static uint32_t index_of(const struct fragment *fragment)
{
	return (uint32_t)(fragment - cache.fragments);
}

struct fragment *cache_find(uint64_t pc, unsigned int set, bool step)
{
	uint32_t bucket = *bucket_of(pc);

	for (uint32_t at = bucket & filter_bit(pc) ? bucket % MAX_FRAGMENTS : 0; at;
	     at = cache.fragments[at].next_in_bucket) {
		struct fragment *fragment = &cache.fragments[at];

		if (fragment->pc == pc && fragment->set == set &&
		    (fragment->kind == FRAGMENT_STEP) == step && !fragment_is_asleep(fragment))
			return fragment;
	}
	return NULL;
}

struct fragment *cache_fragment_at(uint32_t offset)
{
	enum area_kind area = offset < cache.areas[AREA_TRACES].start ? AREA_BLOCKS : AREA_TRACES;
	const uint32_t *sorted = by_offset[area].fragments;
	uint32_t low = 0, high = by_offset[area].count;

	if (offset >= cache.areas[AREA_TRACES].end)
		return NULL;
	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (cache.fragments[sorted[middle]].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &cache.fragments[sorted[low - 1]] : NULL;
}

static void point_exit(const struct exit *exit, uint32_t target)
{
	if (exit->form == EXIT_BY_JUMP)
		patch_jump_or_nop(exit->site, target);
	else
		patch_jump(exit->site, target);
}

static uint32_t entry_for(const struct exit *exit, struct fragment *target)
{
	return exit->form == EXIT_BY_CALL ? pairing_call_entry_of(target) : target->entry;
}

void cache_link(uint32_t index, struct fragment *target)
{
	struct exit *exit = &cache.exits[index];

	if (exit->linked || !exit->site || exit->set != target->set || !entry_for(exit, target))
		return;
	if (exit->source != target->source)
		sources_note_link(exit, target);
	exit->linked = true;
	exit->next_incoming = cache.incoming[index_of(target)];
	cache.incoming[index_of(target)] = index;
	point_exit(exit, entry_for(exit, target));
}

/* Sends whatever was linked to @old to @successor, or back to its stub. */
static void redirect_incoming(struct fragment *old, struct fragment *successor)
{
	uint32_t *incoming = &cache.incoming[index_of(old)];

	while (*incoming) {
		uint32_t index = *incoming;
		struct exit *exit = &cache.exits[index];

		*incoming = exit->next_incoming;
		exit->linked = false;
		if (successor)
			cache_link(index, successor);
		if (!exit->linked)
			point_exit(exit, exit->stub);
	}
}

static void retire(struct fragment *fragment, struct fragment *successor)
{
	_Atomic uint32_t *bucket = bucket_of(fragment->pc);
	uint32_t index = index_of(fragment), at = *bucket % MAX_FRAGMENTS;

	fragment->live = false;
	if (at == index) {
		*bucket = *bucket - index + fragment->next_in_bucket;
	} else {
		while (cache.fragments[at].next_in_bucket != index)
			at = cache.fragments[at].next_in_bucket;
		cache.fragments[at].next_in_bucket = fragment->next_in_bucket;
	}
	if (fragment_is_asleep(fragment))
		sources_note_loss(fragment);
	else
		lookup_remove(fragment);
	redirect_incoming(fragment, successor);
}

void cache_discard(struct fragment *fragment)
{
	if (fragment->live)
		retire(fragment, NULL);
}

static uint32_t *page_bucket_of(uint64_t address)
{
	return &page_buckets[address / PAGE_BYTES % PAGE_BUCKETS];
}

static void add_to_bucket(struct fragment *fragment)
{
	_Atomic uint32_t *bucket = bucket_of(fragment->pc);
	uint32_t filter = (*bucket & -MAX_FRAGMENTS) | filter_bit(fragment->pc);

	fragment->next_in_bucket = *bucket % MAX_FRAGMENTS;
	atomic_store_explicit(bucket, filter | index_of(fragment), memory_order_release);
}

/* Chains always lead to older fragments, so a reader without the lock can at worst miss one. */
static void grow_buckets_for(uint32_t nr_fragments)
{
	if (nr_fragments <= nr_buckets || nr_buckets == MAX_BUCKETS)
		return;
	for (uint32_t i = 0; i < nr_buckets; i++)
		atomic_store_explicit(&buckets[i], 0, memory_order_relaxed);
	nr_buckets = nr_buckets * (nr_buckets < MAX_BUCKETS / 4 ? 4 : 2);
	for (uint32_t i = 1; i < cache.nr_fragments; i++)
		if (cache.fragments[i].live)
			add_to_bucket(&cache.fragments[i]);
}

void cache_publish(struct fragment *fragment)
{
	struct fragment *old =
		cache_find(fragment->pc, fragment->set, fragment->kind == FRAGMENT_STEP);
	enum area_kind area = fragment->kind == FRAGMENT_TRACE ? AREA_TRACES : AREA_BLOCKS;
	uint32_t count = by_offset[area].count;

	sources_note_fragment(fragment);
	for (; cache.nr_published_exits < cache.nr_exits; cache.nr_published_exits++)
		cache.exits[cache.nr_published_exits].source = fragment->source;
	for (uint32_t at = fragment->first_span; at < cache.nr_spans; at++) {
		uint32_t *bucket = page_bucket_of(cache.spans[at].start);

		/* A taken branch's target is only on record there. */
		if (!cache.spans[at].length)
			continue;
		cache.spans[at].next_in_page = *bucket;
		*bucket = at;
	}
	by_offset[area].fragments[count] = index_of(fragment);
	atomic_store_explicit(&by_offset[area].count, count + 1, memory_order_release);
	use_huge_pages_once_grown(fragment, area);
	cache.incoming[index_of(fragment)] = 0;
	fragment->live = true;
	add_to_bucket(fragment);
	lookup_add(fragment);
	if (old)
		retire(old, fragment);
	/* That writes to every record, so an image's count for less. */
	grow_buckets_for(cache.nr_fragments - growth.image_fragments / 2);
}

void cache_adopt_image(void)
{
	growth.image_bytes = cache.areas[AREA_BLOCKS].cursor - cache.areas[AREA_BLOCKS].start;
	growth.image_fragments = cache.nr_fragments;
	late_links_start();
}

void cache_prepare_image(void)
{
	late_links_make_all();
	grow_buckets_for(cache.nr_fragments);
}

void cache_invalidate(uint64_t start, uint64_t end)
{
	/* A span is filed under its first page, and is shorter than one. */
	uint64_t pages = MIN((end - start) / PAGE_BYTES + 3, PAGE_BUCKETS);
	bool has_landings = false;

	sources_forget(start, end);
	for (uint64_t page = 0; page < pages; page++) {
		uint32_t *link = page_bucket_of(start + (page - 1) * PAGE_BYTES);

		while (*link) {
			struct source_span *span = &cache.spans[*link];
			struct fragment *fragment = &cache.fragments[span->fragment];

			if (span->start < end && span->start + span->length > start &&
			    !fragment_is_asleep(fragment)) {
				has_landings |= fragment->tallies;
				cache_discard(fragment);
			}
			if (fragment->live)
				link = &span->next_in_page;
			else
				*link = span->next_in_page;
		}
	}
	/* No pending call may return into such code, and another thread may be about to make one.
	 */
	if (has_landings && thread_is_alone(thread_current()))
		pairing_clear();
	else if (has_landings)
		cache_end_tallying();
}

bool cache_has_room(void)
{
	const uint32_t most = 3 * PATH_MAX_STEPS;
	const struct counter_table *table = engine.table;

	for (int kind = 0; kind < AREAS; kind++)
		if (cache.areas[kind].end - cache.areas[kind].cursor <
		    (kind == AREA_LITERALS ? LITERAL_BYTES : FRAGMENT_BYTES))
			return false;
	return cache.nr_fragments < max_fragments && cache.nr_exits + most < max_exits &&
	       cache.nr_points + most < max_points && cache.nr_spans + most < max_spans &&
	       table->used[COUNTERS_TRACES] + most < COUNTERS_FIRST_BLOCK &&
	       table->used[COUNTERS_BLOCKS] + most < MAX_SITE_COUNTERS - COUNTERS_FIRST_BLOCK &&
	       table->listed + 4 * most < COUNTERS_LISTING_WORDS &&
	       table->nr_vectors + most < COUNTERS_VECTORS &&
	       table->nr_fp + most < COUNTERS_FP_VECTORS && shapes_have_room(most) &&
	       (!engine.options.map_counters || sparse_counters_make_room(most));
}

static void wait_until_idle(struct thread *thread)
{
	/*
	 * A process that shares our memory can be killed alone, and then stays busy for ever. If
	 * its id has been reused, only its counters tell, and others can forge that.
	 */
	for (uint32_t turn = 1;
	     thread->busy && (thread_owns_counters(thread) || turn < TURNS_IF_DISOWNED) &&
	     sys(SYS_sched_getscheduler, thread->tid) != -ESRCH;
	     turn++) {
		sys(SYS_sched_yield);
		if (engine.has_served_memory && turn % TURNS_BEFORE_ROUSING == 0)
			userfaultfd_rouse(thread);
	}
}

/* With every link cut, each thread leaves at the end of the fragment that it is in. */
static void stop_threads(void)
{
	lookup_clear();
	if (cache.is_tallying)
		pairing_clear();
	for (uint32_t i = 1; i < cache.nr_exits; i++)
		if (cache.exits[i].linked)
			point_exit(&cache.exits[i], cache.exits[i].stub);
	for (struct thread *thread = engine.threads; thread; thread = thread->next)
		wait_until_idle(thread);
}

static void restore_links(void)
{
	lookup_fill();
	for (uint32_t i = 1; i < cache.nr_fragments; i++) {
		struct fragment *fragment = &cache.fragments[i];

		for (uint32_t at = cache.incoming[i]; at; at = cache.exits[at].next_incoming)
			point_exit(&cache.exits[at], entry_for(&cache.exits[at], fragment));
	}
}

void cache_hold_threads(void)
{
	bool any_busy = false;

	cache.recalling = true;
	for (const struct thread *thread = engine.threads; thread; thread = thread->next)
		any_busy |= thread->busy != 0;
	if (any_busy) {
		stop_threads();
		restore_links();
	}
}

void cache_release_threads(void)
{
	cache.recalling = false;
}

void cache_recall_threads(void)
{
	cache_hold_threads();
	cache_release_threads();
}

/* Until its threads have stopped, a cache that tallies must be known as one. */
static void flush(bool tallies_on)
{
	write_protect_lift_all(); /* a thread may be waiting for that in its fragment */
	cache.recalling = true;
	stop_threads();
	check_sites_flush();
	for (struct thread *thread = engine.threads; thread; thread = thread->next)
		if (thread_owns_counters(thread))
			totals_empty_counters(thread);
	memset(buckets, 0, nr_buckets * sizeof(*buckets));
	memset(page_buckets, 0, PAGE_BUCKETS * sizeof(*page_buckets));
	sources_flush();
	late_links_flush();
	growth.image_bytes = growth.image_fragments = 0;
	/* Most of its pages have never been written, and take no memory. */
	for (uint32_t i = 0; i < engine.table->used[COUNTERS_BLOCKS]; i++)
		if (cache.past_runs[COUNTERS_FIRST_BLOCK + i])
			cache.past_runs[COUNTERS_FIRST_BLOCK + i] = 0;
	if (!shapes_have_room(1U << 14))
		shapes_reset();
	empty_records();
	cache.is_tallying = tallies_on;
	if (tallies_on)
		cache_start_tallying();
	cache.generation++;
	cache.recalling = false;
}

void cache_flush(void)
{
	flush(cache.is_tallying);
}

void cache_end_tallying(void)
{
	if (cache.is_tallying)
		flush(false);
}

/* Under MDWE, Linux before 6.12 refuses a new mapping of code only after it has removed the old. */
bool cache_may_be_remapped(void)
{
	return !sys_mdwe_flags();
}

/* A new mapping, unlike advice, also frees page tables and replaces the pages of an image. */
static void give_back(const void *start, const void *end, int executable)
{
	uint64_t from = page_up((uint64_t)start), to = page_down((uint64_t)end);

	if (sys(SYS_mmap, from, to - from, PROT_READ | PROT_WRITE | executable,
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == -ENOMEM)
		engine_fail("not enough memory for the translator");
}

void cache_shrink(void)
{
	cache_flush();
	lookup_shrink(thread_current()->instrumentation->index);
	memset(&growth, 0, sizeof(growth));
	give_back(page_buckets, cache.fragments + max_fragments, 0);
	if (!cache_may_be_remapped())
		return;
	give_back(cache.base, cache.base + cache.areas[AREA_TRACES].end, PROT_EXEC);
	for (int kind = AREA_COLD; kind < AREAS; kind++)
		give_back(cache.base + cache.areas[kind].start, cache.base + cache.areas[kind].end,
			  PROT_EXEC);
}
