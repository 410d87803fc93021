/* SPDX-License-Identifier: MIT */
/* A thread's simulator, and what it said of each record of a followed interval. */
#ifndef VPMU_FEED_SIMULATION_H
#define VPMU_FEED_SIMULATION_H

#include "engine/services.h"

#include <pmukit/simulator.h>

/* More than an interval can cause, unless it is a repeated instruction. */
#define SIMULATION_NOTES 1024

struct runtime_thread;

struct simulation {
	struct pmukit_simulator *simulator; /* NULL until a thread with this state has needed one */
	bool started;

	/* Since the last interval: */
	uint64_t caused[PMUKIT_WORK_KINDS]; /* cost, and simulated kinds if those are sampled */
	bool missed;			    /* more than cost and first-level hits */
	uint32_t nr_notes;
	struct {
		uint16_t record;
		uint8_t stream;
		uint8_t kind;
	} notes[SIMULATION_NOTES];
};

/* Gives the thread cold caches, unless it has some. */
void simulation_start(struct simulation *simulation);

/* The engine's references(). */
void simulation_take_references(void *state, enum stream stream, const uint64_t *records,
				size_t count, uint64_t *work);

void simulation_explain(struct runtime_thread *state, const struct interval *interval);

/*
 * Describes one of that interval's instructions, up to @next or the end, and adds the simulated
 * kinds that it caused to @work.
 */
void simulation_describe(const struct simulation *simulation, const struct interval *interval,
			 const struct retired *retired, const struct retired *next,
			 struct pmukit_model_instruction *instruction, uint64_t *work);

bool simulation_mispredicted(const struct simulation *simulation, const struct retired *branch);

void simulation_end_interval(struct simulation *simulation);

#endif
