/* SPDX-License-Identifier: MIT */
/* The instructions that the plugin runs in QEMU's place: CPUID, RDMSR, WRMSR, RDPMC and CLFLUSH. */
#ifndef QEMU_TRAP_H
#define QEMU_TRAP_H

#include "qemu/block.h"

/* A quick test, which spares decoding the others while nothing is counted. */
bool trap_may_want(const struct qemu_plugin_insn *insn);

/* Return: whether the instruction is one of them, and now has its callback. */
bool trap_instrument(struct qemu_plugin_insn *insn, uint32_t hflags,
		     const struct decoded_instruction *decoded);

#endif
