/* SPDX-License-Identifier: MIT */
/* Chooses the CPUs for --hardware, checks that their counters can be used, and names the part. */
#include "hardware/hardware.h"

#include "events/uncore_names.h"

#include <stdio.h>

static enum hardware_status fail(const struct hardware *hardware, struct error *error)
{
	error_set(error, "--hardware: %s", hardware->devices.error.message);
	return HARDWARE_FAILED;
}

static enum hardware_status choose_cpus(struct hardware *hardware, struct cpu_list *cpus,
					const char *text, struct error *error)
{
	const struct cpu_list *online = &hardware->topology.online;
	const char *problem = text ? cpu_list_parse(cpus, text) : NULL;
	char online_text[sizeof(hardware->chosen_text)];

	if (problem) {
		error_set(error, "-C '%.100s': %s", text, problem);
		return HARDWARE_BAD_CPUS;
	}
	if (!topology_read(&hardware->topology, &hardware->devices))
		return fail(hardware, error);
	if (!text)
		*cpus = *online;
	for_each_listed_cpu(cpu, cpus) {
		if (!online->has[cpu]) {
			error_set(error, "-C: CPU %u is not online; these are: %s", cpu,
				  cpu_list_text(online, online_text, sizeof(online_text)));
			return HARDWARE_BAD_CPUS;
		}
	}
	cpu_list_text(cpus, hardware->chosen_text, sizeof(hardware->chosen_text));
	return HARDWARE_OK;
}

/* A part that is not modelled has its vendor's syntax, the generic names and those of files. */
static void name_part(const struct hardware *hardware, struct cpu_setup *setup)
{
	const struct pmukit_model_part *part = part_of(&hardware->probe.id);
	const char *vendor = hardware->probe.pmu.vendor == PMUKIT_VENDOR_AMD ? "amd" : "intel";

	*setup = (struct cpu_setup){ 0 };
	snprintf(setup->part, sizeof(setup->part), "%s", part ? part->name : vendor);
	uncore_boxes_declare(setup->part, hardware->uncore.boxes, hardware->uncore.nr_boxes);
}

enum hardware_status hardware_open(struct hardware *hardware, const char *cpu_list,
				   struct cpu_setup *setup, struct cpu_id *id, struct error *error)
{
	struct cpu_list cpus;
	enum hardware_status status = choose_cpus(hardware, &cpus, cpu_list, error);

	if (status)
		return status;
	if (!probe_machine(&hardware->probe, &hardware->devices, cpu_list_next(&cpus, 0))) {
		hardware->probe.nr_obstacles = 0; /* they may only follow from the failure */
		return fail(hardware, error);
	}
	if (hardware->probe.nr_obstacles) {
		error_set(error, "without --hardware, the command is counted on a modelled PMU");
		return HARDWARE_FAILED;
	}
	if (!hardware_choose(hardware, &cpus))
		return fail(hardware, error);
	name_part(hardware, setup);
	*id = hardware->probe.id;
	return HARDWARE_OK;
}
