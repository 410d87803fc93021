/* SPDX-License-Identifier: MIT */
/* Starts the machine that is planned for, with this one's settings where none is given. */
#include "plan/question.h"

#include "cli/cli.h"
#include "events/parts.h"

#include <string.h>

#define SMT_FILE	 "/sys/devices/system/cpu/smt/active"
#define SMT_CONTROL_FILE "/sys/devices/system/cpu/smt/control"
#define WATCHDOG_FILE	 "/proc/sys/kernel/nmi_watchdog"

static bool file_has(const char *path, const char *line)
{
	FILE *file = fopen(path, "re");
	char first[32];
	bool found = file && fgets(first, sizeof(first), file) && strcmp(first, line) == 0;

	if (file)
		fclose(file);
	return found;
}

static enum origin read_switch(const char *path, bool *on)
{
	bool is_on = file_has(path, "1\n");

	if (!is_on && !file_has(path, "0\n"))
		return ORIGIN_ASSUMED;
	*on = is_on;
	return ORIGIN_THIS_MACHINE;
}

static const struct pmukit_model_part *choose_part(const struct plan_options *options)
{
	const struct pmukit_model_part *part, *other;
	struct cpu_options cpu = options->cpu;
	char text[CPU_ID_TEXT_SIZE];
	struct cpu_id id;

	if (!cpu.part) {
		cpu_id_of_this_machine(&id);
		if (!part_of(&id)) {
			cli_error(
				"this machine's CPU, %s, is not a known part; name one with --cpu",
				cpu_id_text(&id, text));
			return NULL;
		}
		cpu.part = "host";
	}
	part = cpu_options_choose_part(&cpu);
	other = part && options->core_type ? machine_other_part(part) : NULL;
	if (!other || strstr(machine_core_type(part), options->core_type))
		return part;
	if (!strstr(machine_core_type(other), options->core_type)) {
		cli_error("--cputype takes core or atom, not '%s'", options->core_type);
		return NULL;
	}
	cpu.part = other->name;
	return cpu_options_choose_part(&cpu);
}

/* The driver tells apart Intel models that are one part here, such as Ivy Bridge's -EP. */
static uint32_t signature_of(const struct plan_options *options,
			     const struct pmukit_model_part *part)
{
	struct cpu_id id;

	if (part->vendor != PMUKIT_MODEL_INTEL ||
	    !cpu_id_named(options->cpu.part ? options->cpu.part : "host", &id) ||
	    id.model == part->model)
		return 0;
	return (id.model >> 4) << 16 | id.family << 8 | (id.model & 0xF) << 4;
}

/* A thread gets its sibling's counters only if the firmware, not Linux, has turned SMT off. */
static void read_smt(struct question *question, bool *smt, struct pool *pool)
{
	question->smt_origin = read_switch(SMT_FILE, smt);
	if (question->part_origin != ORIGIN_THIS_MACHINE ||
	    (!file_has(SMT_CONTROL_FILE, "off\n") && !file_has(SMT_CONTROL_FILE, "forceoff\n")))
		return;
	*smt = true;
	words_add(&question->notes,
		  "Only Linux has turned SMT off here, not the firmware, which frees no counters.",
		  pool);
}

int question_set_up_machine(struct question *question, const struct plan_options *options,
			    struct pool *pool)
{
	const struct pmukit_model_part *part = choose_part(options);
	bool smt = true, watchdog = false;

	if (!part || !cli_parse_switch("--smt", options->cpu.smt, &smt) ||
	    !cli_parse_switch("--watchdog", options->cpu.watchdog, &watchdog))
		return STATUS_USAGE;
	question->part_origin = options->cpu.part ? ORIGIN_GIVEN : ORIGIN_THIS_MACHINE;
	if (!(part->facilities & PMUKIT_MODEL_HAS_SMT))
		smt = false;
	else if (!options->cpu.smt)
		read_smt(question, &smt, pool);
	if (!options->cpu.watchdog)
		question->watchdog_origin = read_switch(WATCHDOG_FILE, &watchdog);
	if (!machine_start(&question->machine, part, signature_of(options, part), smt, pool)) {
		cli_error("cannot start a modelled %s", part->name);
		return STATUS_OUR_FAILURE;
	}
	question->request = (struct plan_request){
		.machine = &question->machine,
		.watchdog = watchdog ? constraints_of_watchdog(&question->machine) : NULL,
		.cpu_wide = options->cpu_wide,
	};
	return 0;
}
