/* SPDX-License-Identifier: MIT */
/* Every instruction of a single-threaded program, from single-stepping it. */
#ifndef TESTS_RECORD_TRUTH_H
#define TESTS_RECORD_TRUTH_H

#include <pmukit/work.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIND(name) (1U << PMUKIT_WORK_##name)

/* A call that has not been left. */
struct frame {
	uint64_t return_address;
	uint64_t slot; /* where that is on the stack */
	size_t caller; /* a frame; 0 for none */
};

struct step {
	uint64_t pc, next;
	uint32_t kinds;
	long system_call;		  /* its number, if it is one */
	size_t frame_before, frame_after; /* the innermost */
	size_t frame_at_branch;		  /* as the last branch before it left them */
};

struct truth {
	struct step *steps;
	struct frame *frames;
	size_t nr_steps, nr_frames;
};

/* Return: false if ptrace is denied. */
bool truth_learn(struct truth *truth, char *const *argv);
void truth_free(struct truth *truth);

#endif
