/* SPDX-License-Identifier: MIT */
/* A temporary directory of the /proc and /sys files that describe the modelled part. */
#ifndef RUN_EMULATED_FILES_H
#define RUN_EMULATED_FILES_H

#include "util/error.h"
#include "vpmu/cpu_setup.h"

#include <stddef.h>

/* Puts its absolute path in @directory. */
bool emulated_files_create(const struct cpu_setup *setup, char *directory, size_t size,
			   struct error *error);
void emulated_files_remove(const char *directory);

#endif
