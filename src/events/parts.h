/* SPDX-License-Identifier: MIT */
/* The model's parts: their code names and CPUID strings, and what else differs between them. */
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

/* Return: libpfm4's name for the core PMU of @id, or NULL. */
const char *part_pfm_name(const struct cpu_id *id);

/* Return: the other type of core of a hybrid; or NULL, as for a NULL @part. */
const struct pmukit_model_part *part_other_half(const struct pmukit_model_part *part);

bool part_is_e_core(const char *part); /* of a hybrid */

/* Return: what Linux calls the core PMU of @part: cpu, cpu_core or cpu_atom. */
const char *part_pmu_name(const char *part);

/* Return: the list of events that perf stat adds for its default metrics, or NULL. */
const char *part_default_topdown(const char *part);

/* Lists the parts, the likeliest to be wanted first. Return: NULL past the last. */
const char *suggested_part_at(size_t index);

/* Lists the code names that stand for @part. Return: NULL past the last. */
const char *part_alias_at(const struct pmukit_model_part *part, size_t index);

#endif
