/* SPDX-License-Identifier: MIT */
/*
 * The code cache, which all threads share. A fragment is the translation of a path through the
 * program with one entry and several exits. Nothing is freed until the whole cache is flushed,
 * so a thread may finish a fragment that has been replaced under it.
 */
#ifndef ENGINE_TRANSLATE_CACHE_H
#define ENGINE_TRANSLATE_CACHE_H

#include "engine/translate/shape.h"

#define CACHE_BYTES    (256UL << 20)
#define LOOKUP_ENTRIES (1U << 16) /* indexed by the low 16 bits of a target */

/* Why translated code left. An exit code is one of these, and a number above it. */
enum exit_reason {
	EXIT_LINK,    /* to a target not yet linked; the exit's index */
	EXIT_LOOKUP,  /* to the address in R11 */
	EXIT_SYSCALL, /* the exit's index */
	EXIT_QUOTA,   /* the fragment's index */
	EXIT_STALE,   /* the program's code has changed; the offset of the check */
	EXIT_EMULATE, /* the offset of the stub */
	EXIT_SIGNAL,  /* our handler took it out; the offset at which it was */
	EXIT_TOGGLE,  /* a toggle function is entered from outside; the offset of the check */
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
	uint32_t start; /* of the landing for indirect branches, if it has one */
	uint32_t entry;
	uint32_t next_in_bucket;
	uint32_t incoming; /* the exits linked to it */
	uint32_t profile;  /* the block whose counters describe this path */
	uint32_t first_counter;
	uint32_t first_mark;
	uint32_t first_span;
	uint32_t epoch;
	uint16_t after_quota; /* from the entry */
	uint16_t nr_marks;
	uint16_t nr_counters;
	uint16_t first_counting_mark; /* from its first */
	uint8_t instructions;
	uint8_t kind;
	bool live;
	bool loops;
};

struct exit {
	uint64_t target;
	uint32_t site; /* the jump's displacement; 0 if it may not be linked */
	uint32_t stub; /* for a system call, the instruction's shape */
	uint32_t next_incoming;
	uint32_t linked;
};

enum mark_flag {
	MARK_TAKEN = 1 << 0,  /* the path goes on in the next span */
	MARK_COUNTS = 1 << 1, /* the fragment's next counter is in this instruction's code */
	MARK_CHECK = 1 << 2,  /* no instruction, but a check that the program's code is unchanged */
	MARK_REFUNDS = 1 << 3, /* its exit has a counter of its own */
};

/* Where one instruction's translation starts. There, the program's state is exactly its own. */
struct mark {
	uint32_t shape : SHAPE_INDEX_BITS;
	uint32_t flags : 4;
	uint32_t records : 10; /* of what was touched, written before it */
	uint16_t offset;       /* from the fragment's entry */
	uint16_t spilled;      /* registers to be found in their slots if it faults further on */
};

/* The registers that a recording fragment has taken at a mark. Both are RSP if it has none. */
struct holds {
	uint8_t cursor : 4;
	uint8_t temporary : 4;
	uint8_t second_records; /* written before the mark, through the second cursor */
};

static inline bool holds_any(struct holds holds)
{
	return holds.cursor != RSP;
}

/* Consecutive bytes of the program that a fragment was made from. */
struct span {
	uint64_t start;
	uint32_t fragment;
	uint32_t next_in_page;
	uint32_t length;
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
	struct area areas[AREAS];
	uint32_t leave;	      /* jumps to engine_leave */
	uint32_t lookup_miss; /* ends every chain of landings */
	const uint8_t **lookup;
	struct fragment *fragments;
	struct exit *exits;
	struct mark *marks;
	struct holds *holds;		/* by mark, when recording */
	int16_t (*charges)[COUNTDOWNS]; /* by fragment: what its first counter takes off each */
	struct span *spans;
	uint32_t *heat;	  /* counts of blocks' counters that have been folded away */
	uint32_t *owners; /* by counter, when attributing: its fragment */
	uint32_t nr_fragments, nr_exits, nr_marks, nr_spans;
	uint32_t generation;
	atomic_bool flushing;
};

extern struct cache cache;

static inline struct holds holds_at(const struct mark *mark)
{
	return cache.holds[mark - cache.marks];
}

static inline const struct mark *first_counting_mark(const struct fragment *fragment)
{
	return &cache.marks[fragment->first_mark + fragment->first_counting_mark];
}

static inline bool cache_contains(uint64_t address)
{
	return address - (uint64_t)cache.base < CACHE_BYTES;
}

/* Maps the cache at @address, or failing that anywhere. */
void cache_init(uint64_t address);

/* These two need only that the caller is busy or holds the lock. */
struct fragment *cache_find(uint64_t pc, bool step);
struct fragment *cache_fragment_at(uint32_t offset); /* NULL for code between fragments */

/* The rest need the lock. */
bool cache_has_room(void);
void cache_flush(void);
void cache_fit_mode(void); /* makes the records that engine.mode needs */

/* Makes the newest fragment the one for its address, in place of any other. */
void cache_publish(struct fragment *fragment);
void cache_link(uint32_t index, struct fragment *target);
void cache_discard(struct fragment *fragment);
void cache_invalidate(uint64_t start, uint64_t end);

static inline bool fragment_has_landing(const struct fragment *fragment)
{
	return fragment->start != fragment->entry;
}

/* Where a landing's jump to the next landing has its displacement: before two loads. */
static inline uint32_t landing_chain_site(const struct fragment *fragment)
{
	return fragment->entry - 2 * 9 - 4;
}

#endif
