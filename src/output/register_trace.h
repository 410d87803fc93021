/* SPDX-License-Identifier: MIT */
/* Spells a register access out for a person to read. */
#ifndef OUTPUT_REGISTER_TRACE_H
#define OUTPUT_REGISTER_TRACE_H

#include "vpmu/modelled_cpu.h"
#include "vpmu/modelled_uncore.h"

#include <stdio.h>

/* One line, as in "cpu0 wrmsr 0xc0010200 0x5100c0 PERF_CTL0 event=0xc0 usr int en". */
void register_trace_print(FILE *file, unsigned int cpu, const struct pmukit_access *access);

/* The same for a spare PMU, which is no thread's. The line starts as in "spare1". */
void register_trace_print_spare(FILE *file, unsigned int pmu, const struct pmukit_access *access);

/* Likewise, as in "package0 wrpci 0x3a520d8 0x400304 3a:0a.2+0xd8". */
void register_trace_print_uncore(FILE *file, const struct pmukit_uncore_access *access);

#endif
