/* SPDX-License-Identifier: MIT */
/* Finds the guest's kernel, and the one module that it may need. */
#ifndef VM_KERNEL_H
#define VM_KERNEL_H

#include "util/error.h"

#include <linux/limits.h>

struct kernel {
	char path[PATH_MAX];
	char uncore_module[PATH_MAX]; /* Intel's driver, perhaps compressed; empty if there is none
				       */
};

/* With a NULL @path, it takes the newest in @boot. */
bool kernel_find(struct kernel *kernel, const char *path, const char *boot, struct error *error);

#endif
