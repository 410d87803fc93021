/* SPDX-License-Identifier: MIT */
/* Where the guest's init finds what the host has put in the initramfs for it. */
#ifndef VM_GUEST_H
#define VM_GUEST_H

#define GUEST_ROOT    "/.pmukit"
#define GUEST_INIT    GUEST_ROOT "/init"
#define GUEST_BUSYBOX GUEST_ROOT "/busybox"
#define GUEST_TOOLS   GUEST_ROOT "/bin" /* busybox's, which init links */
#define GUEST_HOME    GUEST_ROOT "/home"
#define GUEST_MODULE  GUEST_ROOT "/module.ko" /* loaded if it is there */
#define GUEST_INPUT   GUEST_ROOT "/input"     /* the command's standard input, if it has any */

/* Strings that each end with a NUL: the working directory and the command's words; and variables.
 */
#define GUEST_COMMAND	  GUEST_ROOT "/command"
#define GUEST_ENVIRONMENT GUEST_ROOT "/environment"

/* Switches, which are on if the file is there. */
#define GUEST_ALL_KALLSYMS GUEST_ROOT "/all-kallsyms"
#define GUEST_ONE_OUTPUT   GUEST_ROOT "/one-output" /* stdout and stderr are one file on the host */

#endif
