/* SPDX-License-Identifier: MIT */
/*
 * The code cache, which all threads share. A fragment is the translation of a path through the
 * program with one entry and several exits. Its key is its address and its instrument set, and it
 * only ever leads to fragments of the same set. Nothing is freed until the whole cache is flushed,
 * so a thread may finish a fragment that has been replaced under it.
 */
#ifndef ENGINE_TRANSLATE_CACHE_H
#define ENGINE_TRANSLATE_CACHE_H

#include "engine/translate/cache_state.h"
#include "engine/translate/shape.h"

#define CACHE_BYTES (256UL << 20)

#define FRAGMENT_INDEX_BITS 19
#define MAX_FRAGMENTS	    (1U << FRAGMENT_INDEX_BITS)
#define MAX_POINTS	    (1U << 22)
#define MAX_INSTRUMENT_SETS 128

/* Why translated code left. An exit code is one of these, and a number above it. */
enum exit_reason {
	EXIT_LINK,	  /* to a target not yet linked; the exit's index */
	EXIT_LOOKUP,	  /* to the address in R11 */
	EXIT_SYSCALL,	  /* the exit's index */
	EXIT_ENTRY_CHECK, /* it failed; the fragment's index */
	EXIT_STALE,	  /* the program's code has changed; the offset of the check */
	EXIT_CHECK_SITE,  /* it is closed, or its check left; the site's number */
	EXIT_EMULATE,	  /* the offset of the stub */
	EXIT_SIGNAL,	  /* our handler took it out; the offset at which it was */
	EXIT_TOGGLE,	  /* a toggle function is entered from outside; the offset of the check */
	EXIT_FRAMES,	 /* a branch needs the shadow stack's help; the offset of its description */
	EXIT_BREAKPOINT, /* the offset of the jump that leaves */
	EXIT_KEYS,	 /* protection key 0 is about to be restricted; the offset of the check */
	EXIT_POLL,	 /* the tally has grown large; an offset in the branch that saw it */
};

#define EXIT_REASON_BITS 4

static inline uint32_t exit_code(enum exit_reason reason, uint32_t number)
{
	return number << EXIT_REASON_BITS | reason;
}

enum fragment_kind {
	FRAGMENT_BLOCK, /* straight through untaken branches, with a counter after each */
	FRAGMENT_TRACE, /* the likely path from a hot block */
	FRAGMENT_STEP,	/* one instruction, never linked */
};

/* Code is named by its offset in the cache, and records by their index. Index 0 is none. */
struct fragment {
	uint64_t pc;
	uint32_t start; /* of its indirect entry or its call entry, if it has one */
	uint32_t entry;
	uint32_t next_in_bucket;
	uint32_t profile; /* the block whose counters describe this path */
	uint32_t first_counter;
	uint32_t first_point;
	uint32_t first_span;
	union {
		uint32_t references; /* the offset of their list, if it simulates */
		uint32_t call_entry; /* or 0, if it tallies: see pairing.h */
	};
	uint32_t epoch;
	uint16_t after_entry_check; /* from the entry */
	uint16_t nr_points;
	uint16_t nr_counters;
	uint16_t first_counting_point; /* from its first */
	uint8_t instructions;
	uint8_t set;	/* the index of its instrumentation */
	uint8_t source; /* see share/sources.h */
	uint8_t kind : 2;
	bool loops : 1;
	bool has_runs : 1; /* of copies that share a restore point: see locate.h */
	bool live : 1;
	bool has_indirect_entry : 1;
	bool tallies : 1; /* see tally.h */
};

/* The ways into a fragment, besides a direct branch. */
enum entrance {
	ENTERED_INDIRECTLY = 1 << 0,
	ENTERED_BY_CALL = 1 << 1, /* a paired one */
};

/* The instruction that an exit's site belongs to. */
enum exit_form {
	EXIT_BY_BRANCH,
	EXIT_BY_JUMP, /* which is a no-op while it is linked to the very next byte */
	EXIT_BY_CALL,
};

struct exit {
	uint64_t target;
	uint32_t site; /* the jump's displacement; 0 if it may not be linked */
	uint32_t stub; /* for a system call, the instruction's shape */
	uint32_t next_incoming;
	uint8_t set, source; /* its fragment's */
	uint8_t form;
	bool linked;
};

enum restore_point_flag {
	POINT_TAKEN = 1 << 0,  /* the path goes on in the next span */
	POINT_COUNTS = 1 << 1, /* the fragment's next counter is in this instruction's code */
	POINT_CHECK = 1 << 2, /* no instruction, but a check that the program's code is unchanged */
	POINT_REFUNDS = 1 << 3, /* its exit has a counter of its own */
	/* Throughout its code, these registers are in their slots only: see reload.c. */
	POINT_WITHOUT_RCX = 1 << 4,
	POINT_WITHOUT_R11 = 1 << 5,
};

#define POINT_FLAG_BITS 6

/* Where one instruction's translation starts. A thread can leave its fragment there. */
struct restore_point {
	uint32_t shape : SHAPE_INDEX_BITS;
	uint32_t flags : POINT_FLAG_BITS;
	uint32_t lent : 4; /* of R8 to R11, those that simulation or tallying has lent to the
			      program */
	uint16_t offset;   /* from the fragment's entry */
	uint16_t spilled;  /* registers to be found in their slots if it faults further on */
};

/* Return: a bit for each register that a restore point with @flags is without. */
static inline unsigned int unloaded_registers(unsigned int flags)
{
	return (flags & POINT_WITHOUT_RCX ? 1U << RCX : 0) |
	       (flags & POINT_WITHOUT_R11 ? 1U << R11 : 0);
}

/* Consecutive bytes of the program that a fragment was made from. */
struct source_span {
	uint64_t start;
	uint32_t next_in_page;
	uint32_t length : 32 - FRAGMENT_INDEX_BITS;
	uint32_t fragment : FRAGMENT_INDEX_BITS;
};

enum area_kind {
	AREA_BLOCKS,
	AREA_TRACES,
	AREA_COLD,
	AREA_LITERALS,
	AREAS
};

struct area {
	uint32_t start, cursor, end;
};

struct cache {
	uint8_t *base;
	uint64_t mapped_bytes; /* of the CACHE_BYTES that are kept for it */
	struct area areas[AREAS];
	uint32_t leave;		   /* jumps to engine_leave */
	uint32_t leave_by_r11[2];  /* the same for emit_short_leave() */
	uint32_t paired_return[2]; /* the second polls: see tally.h */
	uint32_t paired_indirect_call;
	uint32_t lookup_miss;			   /* ends every chain of indirect entries */
	uint32_t first_trace[MAX_INSTRUMENT_SETS]; /* no trace of the set has a lower counter */
	struct fragment *fragments;
	struct exit *exits;
	struct restore_point *points;
	struct source_span *spans;
	uint32_t *incoming;  /* by fragment, the first exit linked to it */
	uint32_t *past_runs; /* counts of blocks' counters that have been accumulated */
	uint32_t nr_sets, nr_fragments, nr_exits, nr_points, nr_spans;
	uint32_t nr_published_exits;
	uint32_t generation;   /* flushes so far */
	bool is_tallying;      /* the first set's blocks do: see tally.h */
	atomic_bool recalling; /* threads must leave translated code, and wait for the lock */
};

extern struct cache cache;

static inline const struct restore_point *first_counting_point(const struct fragment *fragment)
{
	return &cache.points[fragment->first_point + fragment->first_counting_point];
}

static inline bool cache_contains(uint64_t address)
{
	return address - (uint64_t)cache.base < CACHE_BYTES;
}

/* Where an area's code begins. The cold one has stubs there, which a flush leaves. */
static inline uint32_t cache_area_origin(int area)
{
	return area == AREA_COLD ? cache.areas[area - 1].end : cache.areas[area].start;
}

/* Maps the cache at @address, or failing that anywhere. */
void cache_init(uint64_t address, bool is_mapped);

/* These two need only that the caller is busy or holds the lock. */
struct fragment *cache_find(uint64_t pc, unsigned int set, bool step);
struct fragment *cache_fragment_at(uint32_t offset); /* NULL for code between fragments */

/* @pc will soon be looked for. The second should come some time after the first. */
void cache_prefetch_bucket(uint64_t pc);
void cache_prefetch_fragment(uint64_t pc);

/* The rest need the lock. */
bool cache_has_room(void);
void cache_flush(void);
void cache_end_tallying(void);	 /* by a flush, for good */
void cache_shrink(void);	 /* flushes, and gives the pages back */
void cache_add_set(void);	 /* gives the next instrument set its lookup table */
void cache_start_tallying(void); /* just after the first set */

bool cache_may_be_remapped(void);

/* The cache has just been replaced by an image, or is about to be saved as one. */
void cache_adopt_image(void);
void cache_prepare_image(void);

/* Makes every thread come by the dispatcher before it runs on. Nothing is discarded. */
void cache_recall_threads(void);

/* The same, but they stay out of translated code until they are released. */
void cache_hold_threads(void);
void cache_release_threads(void);

/* Makes the newest fragment the one for its address, in place of any other. */
void cache_publish(struct fragment *fragment);
void cache_link(uint32_t index, struct fragment *target);
void cache_discard(struct fragment *fragment);
void cache_invalidate(uint64_t start, uint64_t end);

#endif
