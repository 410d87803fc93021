/* SPDX-License-Identifier: MIT */
/* The machine's CPUs, and which of them share a core, an L3 cache or a package. */
#ifndef HARDWARE_TOPOLOGY_H
#define HARDWARE_TOPOLOGY_H

#include "hardware/devices.h"

#define MAX_CPUS PMUKIT_UNCORE_MAX_CPUS

struct cpu_list {
	uint32_t count;
	uint32_t end; /* one past the highest */
	bool has[MAX_CPUS];
};

#define for_each_listed_cpu(cpu, list)                        \
	for (uint32_t cpu = cpu_list_next(list, 0);           \
	     (cpu) < (list)->end; /* NOLINT(*-parentheses) */ \
	     (cpu) = cpu_list_next(list, (cpu) + 1))

void cpu_list_add(struct cpu_list *list, uint32_t cpu);

/* As in 0,2,8-11. Return: NULL, or what is wrong with it. */
const char *cpu_list_parse(struct cpu_list *list, const char *text);

/* Return: the first CPU that is not below @cpu, or list->end. */
uint32_t cpu_list_next(const struct cpu_list *list, uint32_t cpu);

/* In the form that is parsed, cut short with "..." if need be. Return: @text. */
const char *cpu_list_text(const struct cpu_list *list, char *text, size_t size);

/* A core and an L3 cache go by the number of their first CPU. */
struct topology {
	struct cpu_list online;
	uint32_t nr_packages;
	uint32_t nr_cores; /* of the first online CPU's package */
	uint32_t package_of[MAX_CPUS];
	uint32_t l3_of[MAX_CPUS];
	uint32_t core_of[MAX_CPUS];
};

/* @topology starts all zero. Return: false, with the reason in @devices. */
bool topology_read(struct topology *topology, struct devices *devices);

#endif
