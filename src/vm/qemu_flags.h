/* SPDX-License-Identifier: MIT */
/* QEMU's command line. */
#ifndef VM_QEMU_FLAGS_H
#define VM_QEMU_FLAGS_H

#include "util/pool.h"
#include "vm/vm.h"

/* Descriptors that QEMU inherits. */
struct vm_files {
	int initramfs, console;
	int trace; /* if the machine has one */
	int channels[CHANNELS];
};

/* Return: all of its arguments, in @pool, or NULL if the plugin is missing. */
char **qemu_arguments(struct pool *pool, const struct vm_options *options, const char *kernel,
		      uint64_t memory_mb, const struct vm_files *files, struct error *error);

#endif
