/* SPDX-License-Identifier: MIT */
/* Gives each distinct string a number, so that equal strings are equal numbers. */
#ifndef UTIL_NAMES_H
#define UTIL_NAMES_H

#include <stddef.h>
#include <stdint.h>

/* The empty string. Other numbers count up from 1. */
#define NAME_NONE 0

/* It starts all zero. */
struct names {
	struct name *list;
	size_t count;
	size_t bytes; /* of all their text */
	uint32_t *slots;
	size_t nr_slots;
};

uint32_t names_add(struct names *names, const char *text);
uint32_t names_format(struct names *names, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Return: NAME_NONE unless @text has been added. */
uint32_t names_find(const struct names *names, const char *text);

/* The text stays where it is until names_free(). */
const char *names_text(const struct names *names, uint32_t name);

void names_free(struct names *names);

/* Cuts the white space off the end of @text. Return: @text, past any at its start. */
char *name_trim(char *text);

#endif
