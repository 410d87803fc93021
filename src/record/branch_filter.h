/* SPDX-License-Identifier: MIT */
/* The value of perf record's -j. */
#ifndef RECORD_BRANCH_FILTER_H
#define RECORD_BRANCH_FILTER_H

#include "util/error.h"

#include <stdint.h>

/* Adds PERF_SAMPLE_BRANCH_* bits to @filter. */
bool branch_filter_parse(const char *text, uint64_t *filter, struct error *error);

/* Return: the kinds of branch in @filter, which are all if it names none; in user mode. */
uint32_t branch_filter_for_driver(uint64_t filter);

/* Return: what the file says was recorded. */
uint64_t branch_filter_for_file(uint64_t filter);

#endif
