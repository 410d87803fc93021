/* SPDX-License-Identifier: MIT */
/* Somewhere to write results, which notices every failure and can take a partial result back. */
#ifndef UTIL_SINK_H
#define UTIL_SINK_H

#include "util/error.h"

#include <stdbool.h>
#include <stdio.h>

struct sink;

enum sink_flags {
	SINK_APPEND = 1,
	/*
	 * For output that is watched as it grows: the first write changes the file. Until the sink
	 * is closed, a copy of what it replaced is PATH.old-XXXXXXXX.
	 */
	SINK_LIVE = 2,
	SINK_LOG = 4, /* SINK_LIVE, but only where there is nothing to lose */
};

/*
 * These return NULL with errno set. The program never inherits a file that we open.
 *
 * A regular file stays as it is, or absent, until the result is whole: see util/draft.h. Anything
 * else is written directly, and so is the file that standard output or error is open on.
 */
struct sink *sink_open(const char *path, unsigned int flags);
struct sink *sink_borrow(int descriptor);

/*
 * For sink_commit(), which makes a new file for its owner alone. The stream can seek: a pipe or a
 * terminal gives ESPIPE.
 */
struct sink *sink_open_draft(const char *path);

/* Return: the descriptor of what is written directly, for another process to use; or -1. */
int sink_direct_descriptor(const struct sink *sink);

/* Text goes out whole at fflush(), so that it does not mingle with another writer's. */
FILE *sink_stream(const struct sink *sink);

/* Whether a write has failed. Nothing more is written then. */
bool sink_failed(const struct sink *sink);

bool sinks_share_a_file(const struct sink *a, const struct sink *b);

/*
 * Closes and frees @sink, which may be NULL. Unless it is @complete and all of it was written, a
 * file that we opened is left as it was.
 * Return: 0, or the errno of the first write that failed.
 */
int sink_close(struct sink *sink, bool complete);

/*
 * Closes and frees what sink_open_draft() gave, and puts the draft in its place if all of it was
 * written. With @keep_older, the file that was there becomes PATH.old.
 */
bool sink_commit(struct sink *sink, bool keep_older, struct error *error);

#endif
