/* SPDX-License-Identifier: MIT */
/* Somewhere to write results, which notices every failure and can take a partial result back. */
#ifndef UTIL_SINK_H
#define UTIL_SINK_H

#include "util/error.h"

#include <stdbool.h>
#include <stdio.h>

struct sink;

/* These return NULL with errno set. The program never inherits a file that we open. */
struct sink *sink_open(const char *path, bool append);
struct sink *sink_borrow(int descriptor);

/*
 * Writes a draft beside @path, for its owner alone, and leaves @path as it is until sink_commit().
 * A device is written directly. The stream can seek: a pipe or a terminal gives ESPIPE.
 */
struct sink *sink_open_draft(const char *path);

/* Text goes out whole at fflush(), so that it does not mingle with another writer's. */
FILE *sink_stream(const struct sink *sink);

/* Whether a write has failed. Nothing more is written then. */
bool sink_failed(const struct sink *sink);

bool sinks_share_a_file(const struct sink *a, const struct sink *b);

/*
 * Closes and frees @sink, which may be NULL. Unless it is @complete and all of it was written, a
 * file that we opened loses what we added. A draft is always removed.
 * Return: 0, or the errno of the first write that failed.
 */
int sink_close(struct sink *sink, bool complete);

/*
 * Closes and frees what sink_open_draft() gave, and puts the draft in its place if all of it was
 * written. With @keep_older, the file that was there becomes PATH.old.
 */
bool sink_commit(struct sink *sink, bool keep_older, struct error *error);

#endif
