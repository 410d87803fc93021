/* SPDX-License-Identifier: MIT */
/* The CPU that a program is shown. */
#ifndef ENGINE_ISA_H
#define ENGINE_ISA_H

enum isa {
	ISA_HOST,
	ISA_X86_64_V2,
	ISA_X86_64_V3,
	ISA_X86_64_V4,
};

/* Return: the name of a feature of @isa that this machine lacks, or NULL if it has them all. */
const char *isa_missing_feature(enum isa isa);

#endif
