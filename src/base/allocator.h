/* SPDX-License-Identifier: MIT */
/* How code without the C library gets memory that its caller owns, and later frees. */
#ifndef BASE_ALLOCATOR_H
#define BASE_ALLOCATOR_H

#include <stddef.h>

struct allocator {
	void *(*zeroed)(void *owner, size_t size); /* never returns NULL */
	void *owner;
};

#endif
