/* SPDX-License-Identifier: MIT */
/* Counts as people read them, the same in every locale. */
#ifndef UTIL_NUMBER_H
#define UTIL_NUMBER_H

#include <stdbool.h>

#define NUMBER_SIZE 80

/* With commas between thousands, and two decimals unless it is whole. Return: @text. */
const char *number_grouped(char text[NUMBER_SIZE], long double value, bool with_plus);

/* With at most nine decimals, and no zeros at their end. Return: @text. */
const char *number_plain(char text[NUMBER_SIZE], long double value);

#endif
