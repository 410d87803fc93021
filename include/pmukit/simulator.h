/* SPDX-License-Identifier: MIT */
/*
 * One thread's caches, TLBs and branch predictor. It reads the PMUKIT_TOUCH records of work.h, and
 * gives the simulated kinds of a work vector. docs/simulation.md has the rules that it follows.
 *
 * The rules of <pmukit/model.h> on context, errors and growth hold here too.
 */
#ifndef PMUKIT_SIMULATOR_H
#define PMUKIT_SIMULATOR_H

#include <pmukit/model.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PMUKIT_SIMULATOR_LINE 64
#define PMUKIT_SIMULATOR_PAGE 4096

enum pmukit_simulator_flag {
	PMUKIT_SIMULATE_CACHES = 1 << 0, /* and TLBs */
	PMUKIT_SIMULATE_BRANCHES = 1 << 1,
	PMUKIT_SIMULATE_PREFETCHER = 1 << 3, /* the L2 fetches streams ahead */
	PMUKIT_SIMULATE_TIMING = 1 << 4,     /* for a host that models cost and slots from both */
	PMUKIT_SIMULATE_LRU_LLC = 1 << 5,    /* as Cachegrind's is */
};

struct pmukit_simulator_cache {
	uint32_t bytes;
	uint32_t ways;
};

struct pmukit_simulator_tlb {
	uint32_t entries;
	uint32_t ways;
};

/* Plain data, which may be copied between processes. */
struct pmukit_simulator_options {
	uint32_t size;
	uint32_t flags;
	struct pmukit_simulator_cache l1i, l1d, l2, llc;
	struct pmukit_simulator_tlb itlb, dtlb, stlb;
};

struct pmukit_simulator;

/**
 * pmukit_simulator_defaults() - fill @options with the geometry of @part, and the flags for caches
 * and branches. Set @options->size to its sizeof first; nothing beyond that is written.
 * Return: 0, or -PMUKIT_MODEL_EOPTIONS with nothing written, for no part or too small a size.
 */
int pmukit_simulator_defaults(const struct pmukit_model_part *part,
			      struct pmukit_simulator_options *options);

/** pmukit_simulator_check() - Return: NULL, or a constant phrase that says what is wrong. */
const char *pmukit_simulator_check(const struct pmukit_simulator_options *options);

/** pmukit_simulator_size() - Return: the bytes that a simulator needs, or 0 for bad options. */
size_t pmukit_simulator_size(const struct pmukit_simulator_options *options);

/**
 * pmukit_simulator_init() - make @size bytes at @simulator, which must be zero, a cold simulator.
 * It writes only to two or three pages, and later to what the records reach. The storage holds no
 * pointer, so it may be moved, copied or shared with another process of the same release, and
 * nothing needs freeing. Align it to 64 for speed.
 * Return: 0, or with nothing written -PMUKIT_MODEL_ESTORAGE or -PMUKIT_MODEL_EOPTIONS.
 */
int pmukit_simulator_init(struct pmukit_simulator *simulator, size_t size,
			  const struct pmukit_simulator_options *options);

/**
 * pmukit_simulator_feed() - take @count fetches, loads and stores through the caches and TLBs, and
 * add what they caused to the @kinds entries of @work. Kinds of branch are ignored. No record can
 * do harm, whatever its bits. How records are cut into calls changes no total. Without
 * PMUKIT_SIMULATE_CACHES it does nothing.
 *
 * A fetch that crosses lines is faster as one record for each line, and gives the same counts.
 */
void pmukit_simulator_feed(struct pmukit_simulator *simulator, const uint64_t *records,
			   size_t count, uint64_t *work, size_t kinds);

/**
 * pmukit_simulator_feed_branches() - the same for the predictor, which reads only a record's kind
 * of branch, its address and its size. The two calls share no state, and may come in any order.
 */
void pmukit_simulator_feed_branches(struct pmukit_simulator *simulator, const uint64_t *records,
				    size_t count, uint64_t *work, size_t kinds);

/**
 * pmukit_simulator_evict() - take the line at @address out of every cache, as CLFLUSH does. If it
 * was dirty in any, that adds one PMUKIT_WORK_LLC_WRITEBACKS to @work. The TLBs are not touched.
 */
void pmukit_simulator_evict(struct pmukit_simulator *simulator, uint64_t address, uint64_t *work,
			    size_t kinds);

/**
 * pmukit_simulator_set_prefetcher() - set or clear PMUKIT_SIMULATE_PREFETCHER from the next record
 * on, as a chip's control register does. The caches and the known streams stay as they are.
 */
void pmukit_simulator_set_prefetcher(struct pmukit_simulator *simulator, bool on);

/**
 * pmukit_simulator_explain(), pmukit_simulator_explain_branches() - the same as the two above, with
 * which they can be mixed, and call @caused for each 1 that they add to @work, in the order of the
 * records. They leave out PMUKIT_WORK_LOADS_FROM_L1, which is the source of any first
 * load that has no other. A call costs little, but a miss costs more than when it is fed.
 *
 * @record is an index into @records. @caused must not call into the same simulator.
 * A write-back or a prefetch belongs to the record that set it off. A wrong target belongs to that
 * of its branch, or to its own if the branch came in an earlier call.
 */
void pmukit_simulator_explain(struct pmukit_simulator *simulator, const uint64_t *records,
			      size_t count, uint64_t *work, size_t kinds,
			      void (*caused)(void *context, size_t record, unsigned int kind),
			      void *context);
void pmukit_simulator_explain_branches(struct pmukit_simulator *simulator, const uint64_t *records,
				       size_t count, uint64_t *work, size_t kinds,
				       void (*caused)(void *context, size_t record,
						      unsigned int kind),
				       void *context);

/**
 * pmukit_simulator_latency() - the cycles that a load from @source takes, on every part. Load
 * latency events compare these with their threshold. A source that is not simulated counts as the
 * nearest that is: L1, L2, L3 or DRAM.
 */
unsigned int pmukit_simulator_latency(enum pmukit_model_source source);

/**
 * pmukit_simulator_needed() - what must be simulated for an event, given as to
 * pmukit_model_grade(). Return: PMUKIT_SIMULATE_CACHES or PMUKIT_SIMULATE_BRANCHES if its grade is
 * simulated, PMUKIT_SIMULATE_TIMING if it counts time or slots, and else 0.
 */
uint32_t pmukit_simulator_needed(const struct pmukit_model_part *part, uint64_t config,
				 uint64_t extra);

#ifdef __cplusplus
}
#endif

#endif
