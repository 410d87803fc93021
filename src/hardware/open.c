/* SPDX-License-Identifier: MIT */
/* Gets a real machine ready for events_open(): chooses its CPUs, and tries events on them. */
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

static const struct pmukit_uncore_info *real_box_at(void *context, size_t index)
{
	struct polled_uncore *uncore = context;

	polled_uncore_probe(uncore);
	return index < uncore->nr_boxes ? &uncore->boxes[index] : NULL;
}

/* Arrow Lake-H's low-power cores have its CPUID, but Meteor Lake's events. The driver can tell. */
static struct cpu_id id_for_names(const struct machine_probe *probe)
{
	const struct pmukit_model_part *part = pmukit_model_part_named(probe->pmu.part);
	struct cpu_id id = probe->id;

	if (id.e_core && part != part_of(&id))
		cpu_id_named(part->name, &id);
	return id;
}

/* A part that is not modelled has its vendor's syntax, the generic names and those of files. */
static void choose_part(struct hardware *hardware, const struct cpu_id *id, struct cpu_setup *setup)
{
	const struct pmukit_model_part *part = part_of(id);
	const char *vendor = hardware->probe.pmu.vendor == PMUKIT_VENDOR_AMD ? "amd" : "intel";

	*setup = (struct cpu_setup){ 0 };
	snprintf(setup->part, sizeof(setup->part), "%s", part ? part->name : vendor);
	uncore_boxes_declare(setup->part, real_box_at, &hardware->uncore);
}

static struct setup_event core_event_of(const struct event *event, const struct setup_event *role)
{
	unsigned int levels = event->modifiers & MODIFIER_PRIVILEGES;
	const struct event_code *code = &event->code;
	bool generic = code->type != PERF_TYPE_RAW;

	return (struct setup_event){
		.config = generic ? encode_generic(code->type, code->config) : code->config,
		.extra = event->config1,
		.joins_group = role->joins_group,
		.pinned = role->pinned,
		.exclusive = role->exclusive,
		.generic = generic,
		.counts_kernel = !levels || (levels & MODIFIER_KERNEL),
		.excludes_user = levels && !(levels & MODIFIER_USER),
	};
}

static enum refusal_cause try_on_every_cpu(void *context, const struct event *event,
					   const struct setup_event *role, uint32_t index,
					   struct driver_refusal *why)
{
	struct hardware *hardware = context;

	hardware->core.events[index] = core_event_of(event, role);
	for (uint32_t i = 0; i < hardware->chosen.count; i++) {
		struct polled_cpu *cpu = &hardware->cpus[i];
		struct pmukit_refusal refusal = { .size = sizeof(refusal) };
		int error = setup_events_open(&cpu->driver, hardware->core.events, cpu->events,
					      index, &refusal);

		*why = driver_refusal_of(refusal,
					 refusal.rival ? (int)(refusal.rival - cpu->events) : -1);
		if (event->code.type == PERF_TYPE_RAW &&
		    !polled_cpus_are_alike(cpu, hardware->cpus))
			return REFUSAL_TWO_CORE_TYPES;
		if (error)
			return why->error ? REFUSAL_DRIVER : REFUSAL_NO_SUCH_EVENT;
	}
	return REFUSAL_NONE;
}

void hardware_keep(struct hardware *hardware, const struct opened_event *opened, size_t count)
{
	struct core_setup *core = &hardware->core;

	core->nr_events = 0;
	for (size_t i = 0; i < count; i++)
		if (opened[i].source == SOURCE_DRIVER && event_is_hardware(opened[i].event))
			core->events[core->nr_events++] =
				core_event_of(opened[i].event, &opened[i].encoding);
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
	*id = id_for_names(&hardware->probe);
	choose_part(hardware, id, setup);
	hardware->pmus = (struct real_pmus){ try_on_every_cpu, hardware, &hardware->uncore.sums };
	return HARDWARE_OK;
}
