/* SPDX-License-Identifier: MIT */
/* Unpacks the files that the guest has sent back, into the working directory. */
#ifndef VM_RETURNED_H
#define VM_RETURNED_H

#include "vm/initramfs.h"

/*
 * @archive is a descriptor at the start of a cpio archive. What is in a file's way becomes
 * NAME.old, or the first free NAME.old.N, unless the guest was @given it as it is now. After a file
 * fails the rest are still tried.
 */
bool returned_unpack(int archive, const struct initramfs *given, struct error *error);

#endif
