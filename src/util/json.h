/* SPDX-License-Identifier: MIT */
/*
 * The writer of all our JSON. Values are built with jansson and printed here, because its own
 * printer refuses text that is not UTF-8, has no number above 2^63, and cannot space as perf does.
 * jansson allocates as util/memory.h does, so building a value cannot fail.
 */
#ifndef UTIL_JSON_H
#define UTIL_JSON_H

#include <jansson.h>
#include <stdio.h>

/* A string of any bytes at all, which json_pack()'s "s" is not. NULL gives null. */
json_t *json_text(const char *text);

/* A number that keeps its very digits. Only json_print() knows it from a string. */
json_t *json_digits(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets a member of @object, which takes @value over. A new key comes last. */
static inline void json_put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new_nocheck(object, key, value);
}

enum json_layout {
	JSON_ONE_LINE,
	JSON_PERF_LINE,	  /* with a space before each colon too */
	JSON_ROW_BY_ROW,  /* a line for each member, and for each row of a member that is a table */
	JSON_ITEM_BY_ITEM /* a line for everything */
};

/* Prints @value without a final newline, and drops the caller's reference to it. */
void json_print(FILE *file, json_t *value, enum json_layout layout);

/*
 * For an array too long to build: prints @object on one line, with a last member @key whose array
 * is left open. The caller prints its items, and then "]}".
 */
void json_print_head(FILE *file, json_t *object, const char *key);

#endif
