/* SPDX-License-Identifier: MIT */
/*
 * The simulator's state, and the calls that take it through one reference. The library's calls use
 * them, and so does the engine, whose machine code takes hits and the plainest misses itself, on
 * the same state. All zero means cold, and nothing here is a pointer.
 */
#ifndef MODEL_SIMULATOR_STATE_H
#define MODEL_SIMULATOR_STATE_H

#include <pmukit/simulator.h>

#pragma GCC visibility push(hidden)

#define LINE_BITS      6
#define PAGE_BITS      12
#define LINES_PER_PAGE (1 << (PAGE_BITS - LINE_BITS))
#define RECORD_MASK    ((UINT64_C(1) << PMUKIT_TOUCH_ADDRESS_BITS) - 1) /* its address */

#define MAX_WAYS     128
#define MAX_L1_LINES 4096
#define MAX_L1_PAGES 2048

#define DATA_HINTS	(1 << 19) /* arrays that are a multiple of 32 MiB apart fight over them */
#define CODE_HINTS	(1 << 18)
#define DATA_PAGE_HINTS (DATA_HINTS / LINES_PER_PAGE)
#define CODE_PAGE_HINTS (CODE_HINTS / LINES_PER_PAGE)

/* The clock is wound back when it reaches its sign bit. */
#define CLOCK_LIMIT (UINT32_C(1) << 31)

#define DIRECTION_ADDRESSES (1 << 15)
#define HISTORY_BITS	    16
#define DIRECTIONS	    (DIRECTION_ADDRESSES + (1 << HISTORY_BITS))
#define TARGET_ADDRESSES    (1 << 12)
#define PATHS		    (1 << 12)
#define TARGETS		    (TARGET_ADDRESSES + PATHS)
#define RETURN_DEPTH	    32

/* The most lines that the LLC can be behind by. */
#define MAX_DEFERRED (1 << 14)

#define STREAMS_FOLLOWED 32

/* More than one record can cause: two lines, each with its prefetches and write-backs. */
#define MAX_CAUSES 64

enum side {
	SIDE_DATA,
	SIDE_CODE,
	SIDES
};

/*
 * One way of a first-level cache. A *hint* is its offset in the simulator, in words. A line is
 * *enabled* while its page is in the TLB and its hint can be found by its address. So a hit on an
 * enabled line is a hit in the TLB too, and changes only the stamp.
 */
struct cached_line {
	uint64_t address;
	/* As words, the least of a set's is its oldest. */
	union line_use {
		uint64_t word;
		struct {
			uint8_t dirty;
			uint8_t unused; /* pmodel_stamp() sets this if it does not set dirty */
			uint16_t hint;	/* its own */
			uint32_t stamp; /* of its last use */
		};
	} use;
};

/* The bits that disable a word of hints. */
#define HINTS_DISABLED UINT64_C(0x0001000100010001)

/*
 * A line's *state* is a byte that says where it is cached, so no level is searched to find that
 * out. A state's *place* is its offset in the simulator. That at 0 is no line's, and stays 0.
 */
enum line_state {
	LLC_DIRTY = 1 << 0,
	LLC_USED = 1 << 1, /* since the hand last passed it */
	IN_LLC = 1 << 2,
	IN_L1I = 1 << 3,
	L2_DIRTY = 1 << 4,
	L2_USED = 1 << 5,
	IN_L2 = 1 << 6,
	IN_L1D = 1 << 7,
};

enum {
	IN_STLB = IN_L2,
	STLB_USED = L2_USED
};

/* There is one for each page of which anything is cached: see directory.c. */
struct page_states {
	uint8_t lines[LINES_PER_PAGE];
	uint8_t stlb;
	uint32_t next; /* the place of another in its bucket, or of another spare one; or 0 */
	uint64_t key;  /* the page's last address, or 0 if this is spare */
};

/* What is known of the page that last used a page's worth of hints. */
struct page_hint {
	uint64_t key;	 /* its last address if it is in the TLB: see remove_page(); or 0 */
	uint32_t states; /* see place_of() */
	uint32_t shared; /* 1 if the hints may lead to lines of other pages too */
};

/* A first-level cache or TLB. */
struct first_level {
	uint32_t set_mask;
	uint32_t ways;
};

/* The L2, the LLC or the STLB: see outer_levels.c. Its tables are at offsets in the simulator. */
struct outer_level {
	uint32_t set_mask; /* if there is no reciprocal */
	uint32_t hands, entries, end;
	uint32_t way_bytes, bytes; /* of entries */
	uint64_t reciprocal;	   /* of the number of sets; 0 if that is a power of two */
};

/* The pages that have been used so far end at an offset, which is 0 until the caches start. */
struct directory {
	uint32_t end, sweep_at;
	uint32_t spare;
	uint32_t nr_buckets;
};

struct layout {
	struct first_level caches[SIDES], tlbs[SIDES];
	struct outer_level l2, llc, stlb;
	uint32_t tlb_starts[SIDES]; /* in the simulator's tlbs[] */
	uint32_t buckets, pages; /* the directory's. Its pages come last, and are used in order */
	uint64_t deferred; /* the offset of the lines that the LLC has yet to be filled with */
	uint64_t written;  /* the offset of a bit for each page, set for the tables of which most
			      threads use little */
	uint64_t size;
};

enum direction_counter {
	WEAKLY_NOT_TAKEN,
	WEAKLY_TAKEN,
	FIRMLY_TAKEN,
	FIRMLY_NOT_TAKEN,
	DIRECTION_COUNTERS
};

struct direction_rule {
	uint8_t next;
	uint8_t missed;
};

struct prefetcher {
	/* For each page, from newest to oldest: 1 plus the line last asked for; or 0. */
	uint64_t last_lines[STREAMS_FOLLOWED];
};

/* What translated code uses most comes first, where displacements are short. */
struct pmukit_simulator {
	struct cached_line no_line; /* for hints that are not set */
	uint32_t now;
	uint32_t kept_causes; /* see pmodel_cause_bit() */
	uint32_t history;     /* of conditional branches: the newest lowest, and 1 for not taken */
	uint32_t path;	      /* of indirect targets */
	uint8_t top;	      /* of the stack of returns, in bytes, so that it wraps by itself */
	struct direction_rule rules[2][DIRECTION_COUNTERS]; /* for taken, then for not taken */
	uint32_t flags;
	uint32_t unused[2];

	struct cached_line lines[SIDES][MAX_L1_LINES];
	uint32_t places[SIDES * MAX_L1_LINES]; /* of those lines' states */
	struct page_hint data_pages[DATA_PAGE_HINTS], code_pages[CODE_PAGE_HINTS];
	uint8_t padding[64]; /* so that no page's hints lie in two of the host's */

	/* By a line's low bits: where such a line was put, plus 1 if it is disabled; or 0. */
	uint16_t data_hints[DATA_HINTS], code_hints[CODE_HINTS];

	struct layout layout;
	struct directory directory;
	uint32_t nr_deferred;
	bool llc_is_in_use;
	uint32_t nr_written;  /* pages: see the layout */
	uint32_t page_faults; /* that those have cost a host that commits on demand; its to clear */
	uint32_t nr_causes;
	uint32_t causes[MAX_CAUSES];	  /* the kept kinds that were counted */
	uint64_t combining;		  /* 1 plus the line of the last non-temporal store */
	uint64_t transfer;		  /* the last record fed that was no conditional branch's */
	uint64_t work[PMUKIT_WORK_KINDS]; /* of the library's call in hand */
	struct prefetcher prefetcher;
	uint32_t returns[2 * RETURN_DEPTH];	 /* every other is used */
	uint64_t tlbs[SIDES * 2 * MAX_L1_PAGES]; /* see tlb.c */

	uint8_t directions[DIRECTIONS];
	uint32_t targets[TARGETS];
};

#define FIRST_HINT (offsetof(struct pmukit_simulator, lines) / sizeof(uint64_t))

/* The L2's hands come first. */
#define OUTER_LEVELS_AT 0x209000

_Static_assert(sizeof(struct pmukit_simulator) / OUTER_LEVELS_AT == 0, "they follow it");

struct extent {
	size_t offset, size;
};

enum {
	EXTENT_HEAD,
	EXTENT_LINES,
	EXTENT_PLACES = EXTENT_LINES + SIDES,
	EXTENT_TLBS = EXTENT_PLACES + SIDES,
	EXTENT_PREDICTOR,
	EXTENT_WRITTEN,
	FIRST_LEVEL_EXTENTS
};

/* Gives the parts of the storage that are used, but for those that layout.written covers. */
void pmodel_first_level_extents(const struct pmukit_simulator *simulator,
				struct extent extents[FIRST_LEVEL_EXTENTS]);

/* Return: the size up to the directory's pages, which is all that pmukit_simulator_init() needs. */
size_t pmodel_size_before_pages(const struct pmukit_simulator_options *options);

/* Return: how far into the storage the next pmodel_touch() can add to the directory. */
static inline size_t pmodel_reach(const struct pmukit_simulator *simulator)
{
	return simulator->directory.end + 2 * sizeof(struct page_states);
}

/* Makes it cold again, in time that grows with nr_written. Its storage must start a page. */
void pmodel_make_cold(struct pmukit_simulator *simulator);

/*
 * Takes any fetch, load or store through the caches and the TLBs. Each miss adds to @work and to
 * the causes. A first load that misses takes 1 off PMUKIT_WORK_LOADS_FROM_L1: the caller adds them
 * all.
 */
void pmodel_touch(struct pmukit_simulator *simulator, uint64_t record, uint64_t *work);

/* The last step of that, if a dirty line has left the first level. @place is its state's. */
void pmodel_write_back(struct pmukit_simulator *simulator, uint32_t place, uint64_t *work);

/* Takes the clock far back from its limit, and keeps the order within each set. */
void pmodel_wind_clock_back(struct pmukit_simulator *simulator);

/* As CLFLUSH does. */
void pmodel_evict(struct pmukit_simulator *simulator, uint64_t address, uint64_t *work);

_Static_assert(PMUKIT_WORK_LLC_PREFETCH_MISSES - PMUKIT_WORK_L1_FETCH_MISSES < 32,
	       "each has a bit");

static inline uint32_t pmodel_cause_bit(unsigned int kind)
{
	return UINT32_C(1) << kind % 32;
}

static inline void pmodel_keep_cause(struct pmukit_simulator *simulator, unsigned int kind)
{
	if (__builtin_expect(simulator->kept_causes & pmodel_cause_bit(kind), 0))
		simulator->causes[simulator->nr_causes++ % MAX_CAUSES] = kind;
}

static inline void pmodel_count(struct pmukit_simulator *simulator, uint64_t *work,
				unsigned int kind)
{
	work[kind]++;
	pmodel_keep_cause(simulator, kind);
}

static inline unsigned int pmodel_record_size(uint64_t record)
{
	return (record >> PMUKIT_TOUCH_ADDRESS_BITS) % PMUKIT_SIMULATOR_LINE + 1;
}

/* Return: 0 for a fetch, 1 for a load or an update in place, and 2 for a store: work's order. */
static inline unsigned int pmodel_asker(uint64_t record)
{
	static const uint8_t askers[] = { 1, 0, 2, 0, 1, 0, 1, 0 };

	return askers[record / PMUKIT_TOUCH_FETCH % sizeof(askers)];
}

/* Return: the kind of work for a miss of @record in the first level. The others' follow it. */
static inline unsigned int pmodel_first_miss(uint64_t record)
{
	return PMUKIT_WORK_L1_FETCH_MISSES + 3 * pmodel_asker(record);
}

static inline bool pmodel_crosses_lines(uint64_t record)
{
	return (record ^ (record + pmodel_record_size(record) - 1)) & PMUKIT_SIMULATOR_LINE;
}

static inline struct cached_line *pmodel_line_at(struct pmukit_simulator *simulator, size_t hint)
{
	return (struct cached_line *)((uint64_t *)simulator + hint);
}

/* A reference's *use* is its record's bits from PMUKIT_TOUCH_FETCH to PMUKIT_TOUCH_FIRST_LOAD. */
#define USES 16

static inline uint8_t pmodel_use_of(uint64_t record)
{
	return record / PMUKIT_TOUCH_FETCH % USES;
}

/* Return: the last offset in a line at which the record's bytes fit. */
static inline uint8_t pmodel_room_of(uint64_t record)
{
	return ~record >> PMUKIT_TOUCH_ADDRESS_BITS & (PMUKIT_SIMULATOR_LINE - 1);
}

_Static_assert(PMUKIT_TOUCH_STORE == 2 * PMUKIT_TOUCH_FETCH, "FOR_EACH_USE has them in order");

#define FOUR_USES(load, fetch, store) load, fetch, store, fetch
#define FOR_EACH_USE(...)                                                               \
	{                                                                               \
		FOUR_USES(__VA_ARGS__), FOUR_USES(__VA_ARGS__), FOUR_USES(__VA_ARGS__), \
			FOUR_USES(__VA_ARGS__)                                          \
	}

/*
 * A hit on an enabled line, which is used at the time @now. Uses come in no order, so tables take
 * the place of branches. Return: false if it is none.
 */
static inline bool pmodel_stamp(struct pmukit_simulator *simulator, uint64_t address, size_t use,
				uint8_t room, uint32_t now)
{
	static const struct {
		uint32_t hint_masks[USES], hints[USES];
		uint32_t marks[USES]; /* the byte of its line that each sets */
	} by_use = {
		FOR_EACH_USE(DATA_HINTS - 1, CODE_HINTS - 1, DATA_HINTS - 1),
		FOR_EACH_USE(offsetof(struct pmukit_simulator, data_hints),
			     offsetof(struct pmukit_simulator, code_hints),
			     offsetof(struct pmukit_simulator, data_hints)),
		FOR_EACH_USE(offsetof(struct cached_line, use.unused),
			     offsetof(struct cached_line, use.unused),
			     offsetof(struct cached_line, use.dirty)),
	};
	const uint32_t hint_at = ((uint32_t)address >> LINE_BITS & by_use.hint_masks[use]) *
					 (uint32_t)sizeof(uint16_t) +
				 by_use.hints[use];
	struct cached_line *line =
		pmodel_line_at(simulator, *(uint16_t *)(void *)((char *)simulator + hint_at));

	if (__builtin_expect(address - line->address > room, 0))
		return false;
	line->use.stamp = now;
	((uint8_t *)line)[by_use.marks[use]] = true;
	return true;
}

/* Return: true if @record was a hit on an enabled line, which needs no pmodel_touch(). */
static inline bool pmodel_hits(struct pmukit_simulator *simulator, uint64_t record)
{
	const uint32_t now = simulator->now;

	if ((record & PMUKIT_TOUCH_NON_TEMPORAL) || now >= CLOCK_LIMIT ||
	    !pmodel_stamp(simulator, record & RECORD_MASK, pmodel_use_of(record),
			  pmodel_room_of(record), now + 1))
		return false;
	simulator->now = now + 1;
	return true;
}

/* The predictor. It keeps the low 32 bits of targets. Those of its functions that predict return
 * whether they were wrong. */

/* An *outcome* is 1 for a branch that is not taken, and else 0. */
static inline uint16_t pmodel_history_after(uint16_t history, unsigned int outcome)
{
	return (uint16_t)(history * 2U + outcome);
}

/* A sum lets translated code put all that it knows in a displacement. */
static inline uint8_t pmodel_train_direction(struct pmukit_simulator *simulator, uint64_t address,
					     uint16_t history, unsigned int outcome)
{
	uint8_t *counter = &simulator->directions[address % DIRECTION_ADDRESSES + history];
	uint16_t rule;

	__builtin_memcpy(&rule, &simulator->rules[outcome][*counter], sizeof(rule));
	*counter = (uint8_t)rule;
	return (uint8_t)(rule >> 8 * offsetof(struct direction_rule, missed));
}

static inline bool pmodel_predict_direction(struct pmukit_simulator *simulator, uint64_t address,
					    bool taken)
{
	const uint16_t history = (uint16_t)simulator->history;

	simulator->history = pmodel_history_after(history, !taken);
	return pmodel_train_direction(simulator, address, history, !taken);
}

#define PATH_SHIFT   4
#define TARGET_SHIFT 2
#define PATH_MASK    ((PATHS - 1U) << TARGET_SHIFT)

static inline bool pmodel_predict_target(struct pmukit_simulator *simulator, uint64_t address,
					 uint32_t target)
{
	uint32_t *known =
		&simulator->targets[address % TARGET_ADDRESSES + (simulator->path >> TARGET_SHIFT)];
	const bool missed = *known != target;

	*known = target;
	simulator->path = (simulator->path << PATH_SHIFT ^ target) & PATH_MASK;
	return missed;
}

static inline void pmodel_push_return(struct pmukit_simulator *simulator, uint32_t address)
{
	simulator->top = (uint8_t)(simulator->top + sizeof(uint64_t));
	simulator->returns[simulator->top / sizeof(uint32_t)] = address;
}

static inline bool pmodel_predict_return(struct pmukit_simulator *simulator, uint32_t target)
{
	const uint32_t predicted = simulator->returns[simulator->top / sizeof(uint32_t)];

	simulator->top = (uint8_t)(simulator->top - sizeof(uint64_t));
	return predicted != target;
}

/* Return: the kind of work for a miss of the kind of branch @kind. */
static inline unsigned int pmodel_branch_miss(unsigned int kind)
{
	switch (kind) {
	case PMUKIT_WORK_INDIRECT_JUMP:
		return PMUKIT_WORK_INDIRECT_JUMP_MISSES;
	case PMUKIT_WORK_INDIRECT_CALL:
		return PMUKIT_WORK_INDIRECT_CALL_MISSES;
	case PMUKIT_WORK_RETURN:
		return PMUKIT_WORK_RETURN_MISSES;
	default:
		return PMUKIT_WORK_COND_TAKEN_MISSES + kind - PMUKIT_WORK_COND_TAKEN;
	}
}

#pragma GCC visibility pop

#endif
