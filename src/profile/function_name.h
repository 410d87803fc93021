/* SPDX-License-Identifier: MIT */
/* From a symbol to the name that a programmer gave. */
#ifndef PROFILE_FUNCTION_NAME_H
#define PROFILE_FUNCTION_NAME_H

#include <stddef.h>

/* Return: @symbol without its version, and demangled if it is C++ or Rust. Free it. */
char *function_name_of(const char *symbol);

/* Return: the length of @name without the suffixes of clones, as in f.part.0 or f() [clone .cold]
 */
size_t function_name_stem(const char *name);

/* Removes, in place, all that can differ between two builds of one function. */
void function_name_settle(char *name);

#endif
