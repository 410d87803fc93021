/* SPDX-License-Identifier: MIT */
/* Reads a maps file of /proc without the C library, one mapping at a time. */
#ifndef RUNTIME_PROC_MAPS_H
#define RUNTIME_PROC_MAPS_H

#include "base/mapping.h"

#include <linux/limits.h>
#include <stddef.h>

struct proc_maps {
	long fd;
	size_t next, filled;
	size_t portion; /* of the next read */
	char text[PATH_MAX + 256];
};

/* Return: false if @path cannot be opened. Otherwise @maps must be closed. */
bool proc_maps_open(struct proc_maps *maps, const char *path);
void proc_maps_close(struct proc_maps *maps);

/*
 * Fills in what the file says of the next mapping that ends above @address. Its path lasts until
 * the next call. Return: false at the end.
 */
bool proc_maps_next(struct proc_maps *maps, uint64_t address, struct mapping *mapping);

#endif
