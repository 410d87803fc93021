/* SPDX-License-Identifier: MIT */
/* What the fuzz targets share. A finding is a crash, a sanitizer's report or a failed check. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition)                                                                \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                        \
		}                                                                       \
	} while (0)

/* How many inputs the parser took. A run in which it took none has tested little. */
static inline void count_accepted(void)
{
	extern size_t fuzz_accepted __attribute__((weak));

	if (&fuzz_accepted)
		fuzz_accepted++;
}

/* Return: a string to free(). */
static inline char *text_of(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	CHECK(text);
	return text;
}

static inline void fill_file(int descriptor, const uint8_t *data, size_t size)
{
	CHECK(pwrite(descriptor, data, size, 0) == (ssize_t)size);
	CHECK(ftruncate(descriptor, (off_t)size) == 0);
}

#endif
