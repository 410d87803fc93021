/* SPDX-License-Identifier: MIT */
/* Chooses what the guest gets: init, busybox, the command, the files that it names, and libraries.
 */
#ifndef VM_CONTENTS_H
#define VM_CONTENTS_H

#include "vm/initramfs.h"
#include "vm/kernel.h"
#include "vm/vm.h"

/* A failure is left in the initramfs's error. */
void contents_add(struct initramfs *initramfs, const struct vm_options *options,
		  const struct kernel *kernel);

#endif
