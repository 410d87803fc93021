/* SPDX-License-Identifier: MIT */
/* Spells a register access out for a person to read. */
#ifndef MEASURE_REGISTER_TRACE_H
#define MEASURE_REGISTER_TRACE_H

#include "measure/modelled_cpu.h"

#include <stdio.h>

/* One line, as in "cpu0 wrmsr 0xc0010200 0x5100c0 PERF_CTL0 event=0xc0 usr int en". */
void register_trace_print(FILE *file, unsigned int cpu, const struct register_access *access);

#endif
