/* SPDX-License-Identifier: MIT */
/* What a program's simulated counts should be, found without the engine. */
#ifndef TESTS_ENGINE_SIMULATION_RECORDS_H
#define TESTS_ENGINE_SIMULATION_RECORDS_H

#include "runs.h"

/*
 * Single-steps a program with one thread and no signals, and feeds the reference simulator with
 * the addresses that its registers give. Skips the test where ptrace is denied.
 */
void simulate_stepped(char *const *argv, const struct pmukit_simulator_options *options,
		      uint64_t work[PMUKIT_WORK_KINDS]);

#endif
