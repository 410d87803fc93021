/* SPDX-License-Identifier: MIT */
/*
 * Keeps the lookup tables. A table is indexed by a target's low bits, and indirect entries with
 * equal bits form a chain. No slot may be empty, and filling a large table costs as much as the
 * rest of a short process's start. So one instrument set, at first the first, begins with a small
 * one.
 */
#include "engine/translate/lookup.h"

#include "engine/share/sources.h"
#include "engine/thread.h"
#include "engine/translate/cache_state.h"
#include "engine/translate/emit.h"

#include <sys/mman.h>

/* Only these sizes can be indexed without changing the flags. */
#define SMALL_SLOTS (1U << 13)
#define LARGE_SLOTS (1U << 16)

/* The small table serves up to so many fragments, and so many traces that jump through it. */
#define SMALL_FRAGMENTS 8192
#define SMALL_TRACES	24

/* Of a jump through either table. */
#define TABLE_JUMP_BYTES 21

typedef const uint8_t *volatile table_slot;

static table_slot *small_table, *large_tables[MAX_INSTRUMENT_SETS];

/* Of each large table but the first: it has been given back, and no fragment needs it. */
static bool is_shed[MAX_INSTRUMENT_SETS];

/* Each skips a shared routine's jump through the large table, for as long as the small one serves.
 */
static uint32_t shared_sites[2], nr_shared_sites;

/* A jump through the first large table. Once that is in use, every small slot leads here. */
static const uint8_t *forward;

static struct {
	bool is_outgrown;
	uint8_t set; /* has the first large table too, and the first set has its own instead */
	uint32_t nr_traces;
	uint32_t traces[SMALL_TRACES]; /* after a flush these are others, which does no harm */
} small;

static bool is_small(uint32_t set)
{
	return set == small.set && !small.is_outgrown;
}

/* Return: the index of its large table. */
static uint32_t table_of(uint32_t set)
{
	return set == small.set ? 0 : set ? set : small.set;
}

/* Aligned to its size, so that an index can replace the low bits of its address. */
static table_slot *align_table(const void *memory, uint32_t slots)
{
	const uint64_t bytes = slots * sizeof(table_slot);

	return (table_slot *)(((uint64_t)memory + bytes - 1) & -bytes);
}

static void set_slots(table_slot *table, uint32_t slots, const uint8_t *code)
{
	for (uint32_t i = 0; i < slots; i++)
		table[i] = code;
}

static void start_table(table_slot *table, uint32_t slots)
{
	sys(SYS_madvise, table, slots * sizeof(*table), MADV_POPULATE_WRITE);
	set_slots(table, slots, cache.base + cache.lookup_miss);
}

static uint8_t *emit_small_jump(uint8_t *code)
{
	code = emit_constant(code, RCX, (uint64_t)small_table);
	return EMIT(code, 0x66, 0x42, 0x8d, 0x0c, 0xdd, 0, 0, 0, 0, /* lea (,%r11,8), %cx */
		    0xff, 0x21);				    /* jmp *(%rcx) */
}

static uint8_t *emit_large_jump(uint8_t *code, uint32_t table)
{
	code = emit_constant(code, RCX, (uint64_t)large_tables[table] / sizeof(table_slot));
	return EMIT(code, 0x66, 0x44, 0x89, 0xd9,  /* mov %r11w, %cx */
		    0xff, 0x24, 0xcd, 0, 0, 0, 0); /* jmp *(,%rcx,8) */
}

_Static_assert(LOOKUP_NEAR_BYTES == (2UL * LARGE_SLOTS + SMALL_SLOTS) * sizeof(table_slot),
	       "room to align");

uint8_t *lookup_init(uint8_t *code)
{
	const uint32_t near = cache.areas[AREA_COLD].end;

	CACHE_STATE(small);
	large_tables[0] = align_table(near + LOOKUP_NEAR_BYTES <= cache.areas[AREA_LITERALS].start
					      ? cache.base + near
					      : cache_state_reserve(LOOKUP_NEAR_BYTES),
				      LARGE_SLOTS);
	small_table = large_tables[0] + LARGE_SLOTS;
	cache.lookup_miss = cache_offset(code);
	code = emit_leave(code, exit_code(EXIT_LOOKUP, 0));
	start_table(small_table, SMALL_SLOTS);
	forward = code;
	return emit_large_jump(code, 0);
}

void lookup_add_set(uint32_t set)
{
	if (!set)
		return;
	large_tables[set] = align_table(cache_state_reserve(2UL * LARGE_SLOTS * sizeof(table_slot)),
					LARGE_SLOTS);
	start_table(large_tables[set], LARGE_SLOTS);
}

void lookup_adopt(void)
{
	if (!small.is_outgrown)
		return;
	start_table(large_tables[0], LARGE_SLOTS);
	set_slots(small_table, SMALL_SLOTS, forward);
}

static void add_fragments(bool of_all_sets)
{
	for (uint32_t i = 1; i < cache.nr_fragments; i++) {
		const struct fragment *fragment = &cache.fragments[i];

		if (fragment->live && (of_all_sets || fragment->set == small.set) &&
		    !fragment_is_asleep(fragment))
			lookup_add(fragment);
	}
}

/* Return: the jump through the small table that ends @block before @end, or NULL. */
static uint8_t *find_small_jump(const struct fragment *block, const uint8_t *end,
				const uint8_t *jump)
{
	const struct restore_point *last = &cache.points[block->first_point + block->nr_points - 1];

	if (!block->live || block->set != small.set || !shape_is_indirect(&shapes[last->shape]))
		return NULL;
	for (uint8_t *at = cache.base + block->entry + last->offset; at + TABLE_JUMP_BYTES <= end;
	     at++)
		if (*at == *jump && !memcmp(at, jump, TABLE_JUMP_BYTES))
			return at;
	return NULL;
}

/*
 * The earliest blocks hold the allocator and other code that is used throughout, and the forwarding
 * jump that they share is hard to predict. No thread may be running them.
 */
static void redirect_small_jumps(void)
{
	uint8_t old[TABLE_JUMP_BYTES], new[TABLE_JUMP_BYTES];
	const uint8_t *end = cache.base + cache.areas[AREA_BLOCKS].cursor;

	emit_small_jump(old);
	emit_large_jump(new, 0);
	for (const struct fragment *block = &cache.fragments[cache.nr_fragments - 1];
	     block > cache.fragments; block--) {
		uint8_t *jump =
			block->kind == FRAGMENT_BLOCK ? find_small_jump(block, end, old) : NULL;

		for (uint32_t at = 0; jump && at < TABLE_JUMP_BYTES; at += sizeof(uint32_t)) {
			const uint32_t from =
				MIN(at, TABLE_JUMP_BYTES - (uint32_t)sizeof(uint32_t));
			uint32_t word;

			memcpy(&word, &new[from], sizeof(word));
			patch_word(cache_offset(jump) + from, word);
		}
		if (block->kind != FRAGMENT_TRACE)
			end = cache.base + block->start;
	}
}

/* A thread that is on a chain meanwhile can at worst miss, and come by the dispatcher. */
static void outgrow_small_table(void)
{
	small.is_outgrown = true;
	lookup_adopt();
	add_fragments(false);
	for (uint32_t i = 0; i < nr_shared_sites; i++)
		patch_jump_or_nop(shared_sites[i], shared_sites[i] + (uint32_t)sizeof(uint32_t));
	if (cache.nr_fragments <= SMALL_FRAGMENTS)
		return;
	cache.recalling = true;
	if (thread_others_are_idle())
		redirect_small_jumps();
	cache.recalling = false;
}

void lookup_make_room(enum fragment_kind kind, uint32_t set)
{
	if (is_shed[table_of(set)]) {
		start_table(large_tables[table_of(set)], LARGE_SLOTS);
		is_shed[table_of(set)] = false;
	}
	if (!small.is_outgrown &&
	    (cache.nr_fragments > SMALL_FRAGMENTS || small.nr_traces == SMALL_TRACES))
		outgrow_small_table();
	/* The earliest traces may be the hottest, and are made again without the detour. */
	while (small.is_outgrown && small.nr_traces && kind == FRAGMENT_TRACE) {
		uint32_t index = small.traces[--small.nr_traces];

		if (index < cache.nr_fragments && cache.fragments[index].kind == FRAGMENT_TRACE)
			cache_discard(&cache.fragments[index]);
	}
}

void lookup_clear(void)
{
	for (uint32_t set = 0; set < cache.nr_sets; set++)
		if (is_small(set))
			set_slots(small_table, SMALL_SLOTS, cache.base + cache.lookup_miss);
		else if (!is_shed[table_of(set)])
			set_slots(large_tables[table_of(set)], LARGE_SLOTS,
				  cache.base + cache.lookup_miss);
}

void lookup_shrink(uint32_t set)
{
	for (uint32_t table = 0; table < cache.nr_sets; table++) {
		engine_wipe((void *)large_tables[table], LARGE_SLOTS * sizeof(table_slot));
		is_shed[table] = table;
	}
	small.set = (uint8_t)set;
	small.is_outgrown = false;
	small.nr_traces = 0;
	set_slots(small_table, SMALL_SLOTS, cache.base + cache.lookup_miss);
}

void lookup_fill(void)
{
	add_fragments(true);
}

static table_slot *chain_of(uint32_t set, uint64_t pc)
{
	return is_small(set) ? &small_table[pc % SMALL_SLOTS]
			     : &large_tables[table_of(set)][pc % LARGE_SLOTS];
}

/* Return: how far into a comparison the displacement of its jump is. */
static uint32_t miss_site_in_compare(uint64_t pc)
{
	return (fits_32(-pc) ? 7 : 14) + 3;
}

static uint32_t chain_site(const struct fragment *fragment)
{
	return fragment->start + miss_site_in_compare(fragment->pc);
}

void lookup_add(const struct fragment *fragment)
{
	table_slot *head = chain_of(fragment->set, fragment->pc);

	if (!fragment->has_indirect_entry)
		return;
	patch_jump(chain_site(fragment), cache_offset(*head));
	atomic_thread_fence(memory_order_release);
	*head = cache.base + fragment->start;
}

struct lookup_record lookup_record_of(const struct fragment *fragment)
{
	return (struct lookup_record){ (uint32_t)(fragment - cache.fragments), fragment->start,
				       jump_target(chain_site(fragment)), (uint16_t)fragment->pc,
				       fragment->set };
}

void lookup_add_recorded(const struct lookup_record *record)
{
	table_slot *head = chain_of(record->set, record->low_bits);

	if (*head == cache.base + record->next)
		*head = cache.base + record->start;
	else
		lookup_add(&cache.fragments[record->fragment]);
}

void lookup_remove(const struct fragment *fragment)
{
	table_slot *head = chain_of(fragment->set, fragment->pc);
	uint32_t next, site = 0;

	if (!fragment->has_indirect_entry)
		return;
	next = jump_target(chain_site(fragment));
	for (uint32_t at = cache_offset(*head); at != fragment->start; at = jump_target(site))
		site = chain_site(cache_fragment_at(at));
	if (site)
		patch_jump(site, next);
	else
		*head = cache.base + next;
}

uint8_t *lookup_emit_jump(uint8_t *code, const struct fragment *fragment)
{
	const uint32_t index = (uint32_t)(fragment - cache.fragments);

	if (!is_small(fragment->set))
		return emit_large_jump(code, table_of(fragment->set));
	if (fragment->kind == FRAGMENT_TRACE &&
	    (!small.nr_traces || small.traces[small.nr_traces - 1] != index))
		small.traces[small.nr_traces++] = index;
	return emit_small_jump(code);
}

uint8_t *lookup_emit_shared_jump(uint8_t *code)
{
	while ((uint64_t)code % 64 > 64 - JUMP_BYTES)
		code = EMIT(code, 0x90);
	shared_sites[nr_shared_sites++] = cache_offset(code) + 1;
	code = emit_jump(code, CONDITION_ALWAYS,
			 cache_offset(code) + JUMP_BYTES + TABLE_JUMP_BYTES);
	return emit_small_jump(emit_large_jump(code, 0));
}

uint8_t *lookup_emit_prefetch(uint8_t *code, uint32_t set, uint64_t pc)
{
	const uint8_t *slot = (const uint8_t *)chain_of(set, pc);

	if (is_small(set) || !cache_contains((uint64_t)slot))
		return code;
	return emit_displacement(EMIT(code, 0x0f, 0x18, 0x0d), cache_offset(slot)); /* prefetcht0 */
}

static uint8_t *emit_compare(uint8_t *code, uint64_t pc, uint32_t miss, unsigned int skipped)
{
	if (fits_32(-pc)) /* lea -pc(%r11), %rcx */
		code = emit_32(EMIT(code, 0x49, 0x8d, 0x8b), (uint32_t)-pc);
	else /* lea (%rcx,%r11), %rcx */
		code = EMIT(emit_constant(code, RCX, -pc), 0x4a, 0x8d, 0x0c, 0x19);
	code = EMIT(code, JRCXZ, (uint8_t)(JUMP_BYTES + skipped));
	return emit_jump(code, CONDITION_ALWAYS, miss);
}

uint8_t *lookup_emit_compare(uint8_t *code, uint64_t pc, uint32_t miss)
{
	return emit_compare(code, pc, miss, 0);
}

uint8_t *lookup_emit_entry(uint8_t *code, struct fragment *fragment, unsigned int skipped)
{
	__builtin_prefetch((const void *)chain_of(fragment->set, fragment->pc));
	code = emit_patch_padding(code, miss_site_in_compare(fragment->pc));
	fragment->start = cache_offset(code);
	fragment->has_indirect_entry = true;
	return emit_compare(code, fragment->pc, cache.lookup_miss, skipped);
}
