/* SPDX-License-Identifier: MIT */
/* Reads the JSON files of events and metrics that Intel and Linux publish. */
#ifndef EVENTS_EVENT_FILE_H
#define EVENTS_EVENT_FILE_H

#include "events/event_table.h"
#include "events/parts.h"

#define EVENT_FILE_LIMIT_MIB 32

/* Both add to @table, and return false with a sentence in @problem. */

/* @text is the file at @path. Of a hybrid's entries it takes those of one kind of core. */
bool event_file_parse(struct event_table *table, const char *path, const char *text, size_t size,
		      bool e_core, char problem[PROBLEM_SIZE]);

/* Reads the files that @directory has for @id, which may be none. */
bool event_dir_read(struct event_table *table, const char *directory, const struct cpu_id *id,
		    char problem[PROBLEM_SIZE]);

#endif
