/* SPDX-License-Identifier: MIT */
/* The other names of the model's parts: code names, CPUID strings, and this machine. */
#ifndef EVENTS_PARTS_H
#define EVENTS_PARTS_H

#include <pmukit/model.h>

#define CPU_ID_TEXT_SIZE 40

struct cpu_id {
	char vendor[13];
	unsigned int family;
	unsigned int model;
	unsigned int stepping;
	bool e_core; /* of a hybrid */
};

/* As in GenuineIntel-6-55-4: the family is decimal, and the rest hexadecimal. Return: @text. */
const char *cpu_id_text(const struct cpu_id *id, char text[CPU_ID_TEXT_SIZE]);

/* From CPUID: the four registers of leaf 0, and EAX of leaf 1. */
void cpu_id_decode(struct cpu_id *id, const uint32_t leaf_0[4], uint32_t signature);

/* Of a hybrid, it gives the P-core wherever the caller happens to run. */
void cpu_id_of_this_machine(struct cpu_id *id);

/*
 * @name is a part, a code name, a CPUID string or "host", in any letter case.
 * Return: false if it is none of those. The processor need not have a part.
 */
bool cpu_id_named(const char *name, struct cpu_id *id);

/* Return: the part that has the PMU of @id, or NULL. */
const struct pmukit_model_part *part_of(const struct cpu_id *id);

/* Lists the code names that stand for @part. Return: NULL past the last. */
const char *part_alias_at(const struct pmukit_model_part *part, size_t index);

#endif
