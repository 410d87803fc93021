/* SPDX-License-Identifier: MIT */
/* Probes every CPU of a machine, sorts them by core type, and prints the result. */
#include "hardware/findings.h"

#include "base/array.h"
#include "util/escape.h"
#include "util/json.h"

#include <errno.h>
#include <string.h>

static const struct {
	uint64_t bits;
	const char *names[2]; /* in JSON, and for people */
} facilities[] = {
	{ PMUKIT_HAS_PEBS, { "pebs", "PEBS" } },
	{ PMUKIT_HAS_LEGACY_LBR | PMUKIT_HAS_ARCH_LBR | PMUKIT_HAS_LBR_V2, { "lbr", "LBR" } },
	{ PMUKIT_HAS_TOPDOWN, { "topdown", "topdown" } },
	{ PMUKIT_HAS_BRS, { "brs", "BRS" } },
	{ PMUKIT_HAS_IBS, { "ibs", "IBS" } },
};

static struct core_type *type_of(struct findings *findings, const struct polled_cpu *cpu)
{
	struct core_type *type = findings->types, *last = type + ARRAY_SIZE(findings->types) - 1;

	while (type < last && type->first && !polled_cpus_are_alike(cpu, type->first))
		type++;
	if (!type->first) {
		type->first = cpu;
		findings->nr_types++;
		probe_machine(&type->probe, cpu->devices, cpu->number);
	}
	return type;
}

static void sort_cpus(struct findings *findings)
{
	const struct hardware *hardware = findings->hardware;

	for (uint32_t i = 0; i < hardware->chosen.count; i++) {
		const struct polled_cpu *cpu = &hardware->cpus[i];
		struct core_type *type = type_of(findings, cpu);

		cpu_list_add(&type->cpus, cpu->number);
		type->busy |= cpu->info.reserved_counters;
	}
}

bool findings_gather(struct findings *findings)
{
	struct hardware *hardware = findings->hardware;
	const struct cpu_list *online = &hardware->topology.online;
	struct machine_probe *probe = &findings->probe;

	findings->perf_error = hardware_system->try_perf_event() ? errno : 0;
	if (!topology_read(&hardware->topology, &hardware->devices) ||
	    !probe_machine_anywhere(probe, &hardware->devices, online))
		return false;
	if (!probe->has_pmu)
		return true;
	findings->registers_read = !probe->read_error && hardware_choose(hardware, online);
	if (findings->registers_read) {
		sort_cpus(findings);
		polled_uncore_probe(&hardware->uncore);
		return true;
	}
	if (!probe->read_error)
		probe_add_obstacle(probe, "cpu", "%s", hardware->devices.error.message);
	findings->types[findings->nr_types++] =
		(struct core_type){ .cpus = *online, .probe = *probe };
	return true;
}

static const char *perf_text(int error)
{
	if (!error)
		return "the kernel counts hardware events";
	if (error == ENOENT || error == ENODEV || error == EOPNOTSUPP)
		return "the kernel has no hardware events";
	if (error == EACCES || error == EPERM)
		return "not permitted, by kernel.perf_event_paranoid or a seccomp filter";
	return strerror(error);
}

/* Return: how many boxes from @first on are of its type. */
static uint32_t boxes_alike(const struct polled_uncore *uncore, uint32_t first)
{
	uint32_t end = first;

	while (end < uncore->nr_boxes && uncore->boxes[end].type == uncore->boxes[first].type)
		end++;
	return end - first;
}

static json_t *facilities_of(const struct core_type *type, bool for_people)
{
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(facilities); i++)
		if (type->probe.pmu.features & facilities[i].bits)
			json_array_append_new(names, json_text(facilities[i].names[for_people]));
	return names;
}

static json_t *busy_counters_of(const struct core_type *type)
{
	json_t *names = json_array();
	const int fixed = PMUKIT_COUNTER_FIXED(0);

	for (int counter = 0; counter < 64; counter++)
		if (type->busy >> counter & 1)
			json_array_append_new(
				names, counter < fixed ? json_sprintf("general %d", counter)
						       : json_sprintf("fixed %d", counter - fixed));
	return names;
}

/* It frees @names. */
static void print_names(FILE *file, const char *label, json_t *names)
{
	fprintf(file, "%-13s", label);
	for (size_t i = 0; i < json_array_size(names); i++)
		fprintf(file, "%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
	fprintf(file, "%s\n", json_array_size(names) ? "" : "none");
	json_decref(names);
}

static void print_line(FILE *file, const char *label, const char *text)
{
	printf_plain(file, "%-13s%s\n", label, text);
}

static void print_type_text(FILE *file, const struct findings *findings,
			    const struct core_type *type)
{
	const struct pmukit_cpu_info *pmu = &type->probe.pmu;
	char cpus[256];

	fprintf(file, "%-13s%s on CPUs %s: %d general and %d fixed counters of %u bits\n",
		"Core PMU", pmu->part, cpu_list_text(&type->cpus, cpus, sizeof(cpus)),
		__builtin_popcountll(pmu->counters & PMUKIT_GENERAL_COUNTERS),
		__builtin_popcountll(pmu->counters & PMUKIT_FIXED_COUNTERS), pmu->counter_width);
	if (!findings->registers_read)
		return;
	print_names(file, "  Facilities", facilities_of(type, true));
	print_names(file, "  In use", busy_counters_of(type));
}

static void print_uncore_text(FILE *file, const struct findings *findings)
{
	const struct polled_uncore *uncore = &findings->hardware->uncore;

	fprintf(file, "%-13s", "Uncore");
	for (uint32_t i = 0; i < uncore->nr_boxes; i += boxes_alike(uncore, i))
		fprintf(file, "%s%u %s", i ? ", " : "", boxes_alike(uncore, i),
			uncore->boxes[i].type);
	if (uncore->nr_boxes)
		fputc('\n', file);
	else if (findings->probe.hypervisor[0])
		fputs("none in a guest\n", file);
	else if (!findings->registers_read)
		fputs("unknown until the registers can be read\n", file);
	else
		fprintf(file, "%s\n",
			uncore->why_missing.message[0] ? "none within reach"
						       : "none that the driver knows");
	if (uncore->why_missing.message[0])
		print_line(file, "  Left out", uncore->why_missing.message);
}

void findings_print_text(FILE *file, const struct findings *findings)
{
	const struct topology *topology = &findings->hardware->topology;
	const struct machine_probe *probe = &findings->probe;
	const struct pmukit_model_part *part = part_of(&probe->id);
	char text[256];

	printf_plain(file, "%-13s%s%s%s\n", "Processor", probe->name, probe->name[0] ? ", " : "",
		     cpu_id_text(&probe->id, text));
	fprintf(file, "%-13s%s, in %u package%s\n", "CPUs",
		cpu_list_text(&topology->online, text, sizeof(text)), topology->nr_packages,
		topology->nr_packages == 1 ? "" : "s");
	print_line(file, "Hypervisor", probe->hypervisor[0] ? probe->hypervisor : "none");
	if (!findings->nr_types)
		print_line(file, "Core PMU", "none");
	for (size_t i = 0; i < findings->nr_types; i++)
		print_type_text(file, findings, &findings->types[i]);
	print_uncore_text(file, findings);
	print_line(file, "Watchdog", probe->watchdog ? "on, and it holds a counter" : "off");
	print_line(file, "perf", perf_text(findings->perf_error));
	fprintf(file, "%-13s%s%s%s, up to --isa %s\n", "Model", part ? "--cpu " : "no part",
		part ? part->name : "", " is like this one", findings->best_isa);

	fprintf(file, "\npmukit stat --hardware %s\n",
		probe->nr_obstacles ? "cannot run here:" : "can run here.");
	for (size_t i = 0; i < probe->nr_obstacles; i++)
		printf_plain(file, "  %-13s%s\n", probe->obstacles[i].kind,
			     probe->obstacles[i].text);
	if (probe->nr_obstacles)
		fputs("pmukit stat without --hardware needs none of that.\n", file);
}

static json_t *text_or_null(const char *text)
{
	return json_text(text && *text ? text : NULL);
}

static json_t *describe_type(const struct findings *findings, const struct core_type *type)
{
	const struct pmukit_cpu_info *pmu = &type->probe.pmu;
	static char cpus[sizeof("8191,") * MAX_CPUS];
	json_t *object =
		json_pack("{so so si si si}", "part", text_or_null(pmu->part), "cpus",
			  text_or_null(cpu_list_text(&type->cpus, cpus, sizeof(cpus))), "general",
			  __builtin_popcountll(pmu->counters & PMUKIT_GENERAL_COUNTERS), "fixed",
			  __builtin_popcountll(pmu->counters & PMUKIT_FIXED_COUNTERS), "width",
			  pmu->counter_width);

	if (findings->registers_read) {
		json_put(object, "facilities", facilities_of(type, false));
		json_put(object, "in-use", busy_counters_of(type));
	}
	return object;
}

void findings_print_json(FILE *file, const struct findings *findings)
{
	const struct polled_uncore *uncore = &findings->hardware->uncore;
	const struct topology *topology = &findings->hardware->topology;
	const struct machine_probe *probe = &findings->probe;
	const struct pmukit_model_part *part = part_of(&probe->id);
	json_t *all = json_object(), *obstacles = json_array(), *cores = json_array();
	json_t *boxes = json_array();
	char id[CPU_ID_TEXT_SIZE];

	cpu_id_text(&probe->id, id);
	for (size_t i = 0; i < probe->nr_obstacles; i++)
		json_array_append_new(obstacles,
				      json_pack("{ss so}", "kind", probe->obstacles[i].kind, "text",
						text_or_null(probe->obstacles[i].text)));
	for (size_t i = 0; i < findings->nr_types; i++)
		json_array_append_new(cores, describe_type(findings, &findings->types[i]));
	for (uint32_t i = 0; i < uncore->nr_boxes; i++)
		json_array_append_new(boxes, json_text(uncore->boxes[i].name));
	json_put(all, "ready", json_boolean(!probe->nr_obstacles));
	json_put(all, "obstacles", obstacles);
	json_put(all, "processor", text_or_null(probe->name));
	json_put(all, "cpuid", json_text(id));
	json_put(all, "cpus", json_integer(topology->online.count));
	json_put(all, "packages", json_integer(topology->nr_packages));
	json_put(all, "hypervisor", text_or_null(probe->hypervisor));
	json_put(all, "lockdown", text_or_null(probe->lockdown));
	json_put(all, "cores", cores);
	json_put(all, "uncore", boxes);
	json_put(all, "uncore-left-out", text_or_null(uncore->why_missing.message));
	json_put(all, "watchdog", json_boolean(probe->watchdog));
	json_put(all, "perf", json_boolean(!findings->perf_error));
	json_put(all, "model", json_text(part ? part->name : NULL));
	json_put(all, "isa", json_text(findings->best_isa));
	json_print(file, all, JSON_PERF_LINE);
	fputc('\n', file);
}
