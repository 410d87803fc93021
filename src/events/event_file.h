/* SPDX-License-Identifier: MIT */
/* Reads the JSON files of events and metrics that Intel and Linux publish. */
#ifndef EVENTS_EVENT_FILE_H
#define EVENTS_EVENT_FILE_H

#include "events/event_table.h"
#include "events/parts.h"
#include "util/error.h"

/* These hold for all the files of one table together. */
#define EVENT_FILE_LIMIT_MIB 32
#define EVENT_FILE_VALUES    1000000

/* Adds @text, the file at @path, to @table. Of a hybrid it takes one kind of core's entries. */
bool event_file_parse(struct event_table *table, const char *path, const char *text, size_t size,
		      bool e_core, struct error *error);

/* Adds the files that @directory has for @id, which may be none. */
bool event_dir_read(struct event_table *table, const char *directory, const struct cpu_id *id,
		    struct error *error);

#endif
