/* SPDX-License-Identifier: MIT */
/* A library that is built twice: with the same code at the same offsets, but for one name. */
#include "spin.h"

SPIN(NAME);

void (*const plugin_entry)(long turns) = NAME;
