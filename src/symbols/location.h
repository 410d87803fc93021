/* SPDX-License-Identifier: MIT */
/* Where in a program's source an instruction lies. */
#ifndef SYMBOLS_LOCATION_H
#define SYMBOLS_LOCATION_H

#include <stdint.h>

/* All but the line are numbers of names (util/names.h). */
struct location {
	uint32_t function;
	uint32_t home; /* tells functions of one name apart: a source file, or else a binary */
	uint32_t file;
	uint32_t line;
};

#endif
