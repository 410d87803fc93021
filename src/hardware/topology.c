/* SPDX-License-Identifier: MIT */
/* Reads lists of CPUs, from the command line and from sysfs. */
#include "hardware/topology.h"

#include "util/byte_order_mark.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu"
#define SPACES	      " \t\r\n"
#define LINE_SIZE     (SYSTEM_PAGE + 1)
#define RANGE_SIZE    sizeof(",8190-8191...")

static const char bad_syntax[] = "it is not a list of numbers and ranges, such as 0,2,8-11";

void cpu_list_add(struct cpu_list *list, uint32_t cpu)
{
	list->count += !list->has[cpu];
	list->has[cpu] = true;
	if (cpu >= list->end)
		list->end = cpu + 1;
}

static const char *take_cpu(const char **text, uint32_t *cpu)
{
	unsigned long number;
	char *end;

	if (!isdigit((unsigned char)**text))
		return bad_syntax;
	number = strtoul(*text, &end, 10);
	*cpu = (uint32_t)number;
	*text = end + strspn(end, SPACES);
	return number < MAX_CPUS ? NULL : "CPUs are numbered from 0 to 8191";
}

static const char *take_range(const char **text, struct cpu_list *list)
{
	uint32_t first = 0, last;
	const char *problem = take_cpu(text, &first);

	last = first;
	if (!problem && **text == '-') {
		*text += 1 + strspn(*text + 1, SPACES);
		problem = take_cpu(text, &last);
	}
	if (problem)
		return problem;
	if (last < first)
		return "a range ends below its start";
	for (uint32_t cpu = first; cpu <= last; cpu++)
		cpu_list_add(list, cpu);
	return NULL;
}

const char *cpu_list_parse(struct cpu_list *list, const char *text)
{
	memset(list, 0, sizeof(*list));
	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	while (*(text += strspn(text, SPACES ","))) {
		const char *problem = take_range(&text, list);

		if (problem)
			return problem;
	}
	return list->count ? NULL : "it names no CPU";
}

uint32_t cpu_list_next(const struct cpu_list *list, uint32_t cpu)
{
	while (cpu < list->end && !list->has[cpu])
		cpu++;
	return cpu;
}

const char *cpu_list_text(const struct cpu_list *list, char *text, size_t size)
{
	size_t used = 0;

	text[0] = '\0';
	for_each_listed_cpu(cpu, list) {
		uint32_t first = cpu;

		if (size - used < RANGE_SIZE) {
			snprintf(text + used, size - used, "...");
			break;
		}
		while (cpu + 1 < list->end && list->has[cpu + 1])
			cpu++;
		used += (size_t)snprintf(text + used, size - used, "%s%u", used ? "," : "", first);
		if (cpu > first)
			used += (size_t)snprintf(text + used, size - used, "-%u", cpu);
	}
	return text;
}

/* The number that the file starts with. A hypervisor may leave it out, or make it -1. */
static uint32_t first_number(const struct system *system, uint32_t cpu, const char *name,
			     uint32_t otherwise)
{
	char path[128], line[LINE_SIZE];
	const char *text = line;
	uint32_t number;

	snprintf(path, sizeof(path), CPU_DIRECTORY "/cpu%u/%s", cpu, name);
	system_read_line(system, path, line, sizeof(line));
	return take_cpu(&text, &number) ? otherwise : number;
}

bool topology_read(struct topology *topology, struct devices *devices)
{
	const struct system *system = devices->system;
	uint32_t first_in_package[MAX_CPUS] = { 0 }; /* plus one */
	struct cpu_list *online = &topology->online;
	char line[LINE_SIZE];
	const char *problem = system_read_line(system, CPU_DIRECTORY "/online", line, sizeof(line))
				      ? cpu_list_parse(online, line)
				      : strerror(errno);

	if (problem)
		return devices_fail(devices, "cannot read " CPU_DIRECTORY "/online: %s", problem);
	for_each_listed_cpu(cpu, online) {
		uint32_t package = first_number(system, cpu, "topology/physical_package_id", 0);

		if (!first_in_package[package]) {
			first_in_package[package] = cpu + 1;
			topology->nr_packages++;
		}
		topology->package_of[cpu] = package;
		topology->l3_of[cpu] = first_number(system, cpu, "cache/index3/shared_cpu_list",
						    first_in_package[package] - 1);
		topology->core_of[cpu] =
			first_number(system, cpu, "topology/thread_siblings_list", cpu);
		topology->nr_cores += topology->core_of[cpu] == cpu &&
				      package == topology->package_of[cpu_list_next(online, 0)];
	}
	return true;
}
