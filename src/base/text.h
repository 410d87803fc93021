/* SPDX-License-Identifier: MIT */
/* Strings and numbers without stdio, which needs the vector registers and a thread pointer. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These append to the string in @buffer, and cut it short rather than overflow. */
void text_append(char *buffer, size_t size, const char *text);
void text_append_number(char *buffer, size_t size, uint64_t number, unsigned int base);

void text_copy(char *buffer, size_t size, const char *text);

/* Reads decimal digits, and leaves @cursor after them. */
uint64_t text_read_number(const char **cursor);

/* The same for hexadecimal ones, in lower case. */
uint64_t text_read_hex(const char **cursor);

/* A list has a comma after each number. The second returns what follows it, or NULL if it is none.
 */
void text_write_list(char *buffer, size_t size, const uint64_t *numbers, size_t count);
const char *text_read_list(const char *text, uint64_t *numbers, size_t count);

/* Return: what follows @prefix in @text, or NULL if it starts otherwise. */
const char *text_after(const char *text, const char *prefix);

/* Return: the first @end in @text, or the end of @text. */
const char *text_until(const char *text, char end);

/* Return: what follows the last slash, or all of @path. */
const char *text_basename(const char *path);

bool text_equal(const char *a, const char *b);

/* Reads a small file as a string. Return: its length, or a negated errno. */
long text_read_file(const char *path, char *buffer, size_t size);

#endif
