/* SPDX-License-Identifier: MIT */
/* Checks that the machine can be counted on, and which events it has. */
#include "stat/hardware_run.h"

#include "cli/cli.h"
#include "events/parts.h"
#include "events/uncore_names.h"

#include <stdlib.h>
#include <string.h>

const struct system *hardware_system = &linux_system;

static struct cpu_id cpu_id_of(const struct survey *survey)
{
	struct cpu_id id = {
		.family = survey->family,
		.model = survey->model,
		.stepping = survey->stepping,
		.e_core = survey->has_pmu && strcmp(survey->pmu.part, "alderlake-e") == 0,
	};

	memcpy(id.vendor, survey->vendor, sizeof(id.vendor));
	return id;
}

const struct pmukit_model_part *hardware_modelled_part(const struct survey *survey)
{
	struct cpu_id id = cpu_id_of(survey);

	return part_of(&id);
}

static int fail(const struct hardware *hardware)
{
	cli_error("--hardware: %s", hardware->devices.error);
	return STATUS_OUR_FAILURE;
}

static int choose_cpus(struct hardware_job *job, struct cpu_list *cpus, const char *text)
{
	struct hardware *hardware = job->hardware;
	const struct cpu_list *online = &hardware->topology.online;
	const char *problem = text ? cpu_list_parse(cpus, text) : NULL;

	if (problem) {
		cli_error("-C '%.100s': %s", text, problem);
		return STATUS_USAGE;
	}
	if (!topology_read(&hardware->topology, &hardware->devices))
		return fail(hardware);
	if (!text)
		*cpus = *online;
	for (uint32_t cpu = 0; cpu < cpus->end; cpu++) {
		if (cpus->has[cpu] && !online->has[cpu]) {
			cli_error("-C: CPU %u is not online; these are: %s", cpu,
				  cpu_list_text(online, job->cpus, sizeof(job->cpus)));
			return STATUS_USAGE;
		}
	}
	cpu_list_text(cpus, job->cpus, sizeof(job->cpus));
	return 0;
}

static int take_machine(struct hardware_job *job, const struct cpu_list *cpus)
{
	struct hardware *hardware = job->hardware;
	struct survey *survey = &job->survey;

	if (!survey_take(survey, &hardware->devices, cpu_list_next(cpus, 0)))
		return fail(hardware);
	for (size_t i = 0; i < survey->nr_obstacles; i++)
		cli_error("--hardware: %s", survey->obstacles[i].text);
	if (survey->nr_obstacles) {
		cli_error("without --hardware, the command is counted on a modelled PMU");
		return STATUS_OUR_FAILURE;
	}
	return hardware_choose(hardware, cpus) ? 0 : fail(hardware);
}

/* A part that is not modelled has its vendor's syntax, the generic names and those of files. */
static int name_events(struct hardware_job *job, struct cpu_options options,
		       struct cpu_setup *setup)
{
	const struct pmukit_model_part *part = hardware_modelled_part(&job->survey);
	const char *vendor = job->survey.pmu.vendor == PMUKIT_VENDOR_AMD ? "amd" : "intel";
	const struct polled_uncore *uncore = &job->hardware->uncore;
	struct cpu_id id = cpu_id_of(&job->survey);
	char text[CPU_ID_TEXT_SIZE];

	*setup = (struct cpu_setup){ 0 };
	snprintf(setup->part, sizeof(setup->part), "%s", part ? part->name : vendor);
	options.part = id.e_core ? setup->part : cpu_id_text(&id, text);
	if (!cpu_options_choose_names(&options, &id))
		return STATUS_USAGE;
	uncore_boxes_declare(setup->part, uncore->boxes, uncore->nr_boxes);
	return 0;
}

int hardware_job_open(struct hardware_job **job, const char *cpu_list,
		      const struct cpu_options *options, struct cpu_setup *setup)
{
	struct cpu_list cpus;
	int status;

	*job = calloc(1, sizeof(**job));
	if (*job)
		(*job)->hardware = hardware_new(hardware_system);
	if (!*job || !(*job)->hardware) {
		cli_error("out of memory");
		return STATUS_OUR_FAILURE;
	}
	status = choose_cpus(*job, &cpus, cpu_list);
	if (!status)
		status = take_machine(*job, &cpus);
	return status ? status : name_events(*job, *options, setup);
}

void hardware_explain_names(const struct hardware_job *job)
{
	if (job && job->hardware->uncore.obstacle[0])
		cli_error("uncore boxes are left out: %s", job->hardware->uncore.obstacle);
}

void hardware_job_free(struct hardware_job *job)
{
	if (job)
		hardware_free(job->hardware);
	free(job);
}
