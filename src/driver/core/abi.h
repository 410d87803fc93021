/* SPDX-License-Identifier: MIT */
/* Copies structs that start with their size. Each returns 0 or -PMUKIT_ESIZE. */
#ifndef DRIVER_CORE_ABI_H
#define DRIVER_CORE_ABI_H

#include <stddef.h>

int pk_check_size(const void *theirs);
int pk_copy_in(void *ours, size_t size, const void *theirs);
int pk_copy_out(void *theirs, const void *ours, size_t size);

#endif
