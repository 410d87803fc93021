/* SPDX-License-Identifier: MIT */
/* The names that are not built in. Each source is read when it is first asked about a part. */
#ifndef EVENTS_CATALOGUE_H
#define EVENTS_CATALOGUE_H

#include "events/event_table.h"
#include "events/parts.h"

/*
 * Says, for the whole process, where the event files are, and which processor its part stands for:
 * Cascade Lake has the PMU of skylake-sp, but lists of its own. A NULL @id changes nothing, and a
 * NULL @directory means no files. Tables and metrics from before must not be used again.
 */
void catalogue_choose(const struct cpu_id *id, const char *directory);

const char *catalogue_directory(void);

/* The processor whose names @part has. For "intel" and "amd", the chosen one or this machine. */
const struct cpu_id *catalogue_cpu_id(const char *part);

/* Return: a table that may be empty; or NULL if the files are unusable. */
const struct event_table *catalogue_files(const char *part);

/* Return: why catalogue_files() has failed, or NULL. It reads nothing. */
const char *catalogue_problem(void);

/* Return: a table that may be empty; or NULL if libpfm4 is not installed. */
const struct event_table *catalogue_pfm(const char *part);

/* Adds libpfm4's names for @id, if it has any. Return: false if libpfm4 cannot be loaded. */
bool pfm_names_read(struct event_table *table, const struct cpu_id *id);

#endif
