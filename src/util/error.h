/* SPDX-License-Identifier: MIT */
/* Why something failed, as a sentence for the user. Libraries fill one in, and cli/ prints it. */
#ifndef UTIL_ERROR_H
#define UTIL_ERROR_H

#include <stdbool.h>

struct error {
	char message[1024]; /* a longer one is cut short */
};

/*
 * Replaces the message. The old one may be an argument, which is how a caller adds its context.
 * Return: false, for `return error_set(...)`.
 */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds to the end of the message. */
#define error_append(error, format, ...) \
	error_set(error, "%s" format, (error)->message, ##__VA_ARGS__)

/* As error_set(), where work goes on after a failure: the first message stands. */
#define error_set_first(error, ...) (error_is_set(error) ? false : error_set(error, __VA_ARGS__))

static inline bool error_is_set(const struct error *error)
{
	return error->message[0];
}

#endif
