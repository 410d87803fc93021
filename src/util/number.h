/* SPDX-License-Identifier: MIT */
/* Counts and bit masks as people read them, the same in every locale. */
#ifndef UTIL_NUMBER_H
#define UTIL_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

#define NUMBER_SIZE 128

/* With commas between thousands, and two decimals unless it is whole. Return: @text. */
const char *number_grouped(char text[NUMBER_SIZE], long double value, bool with_plus);

/* With at most nine decimals, and no zeros at their end. Return: @text. */
const char *number_plain(char text[NUMBER_SIZE], long double value);

/* The bits of @mask, as in 0-7,32-35. Return: @text. */
const char *number_ranges(char text[NUMBER_SIZE], uint64_t mask);

/* Return: the bits of @value that @mask selects, moved together. */
uint64_t number_gather(uint64_t value, uint64_t mask);

#endif
