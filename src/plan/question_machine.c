/* SPDX-License-Identifier: MIT */
/* Starts the machine that is planned for, with this one's settings where none is given. */
#include "plan/question.h"

#include "base/text.h"
#include "events/parts.h"

#include <string.h>

#define SMT_FILE	 "/sys/devices/system/cpu/smt/active"
#define SMT_CONTROL_FILE "/sys/devices/system/cpu/smt/control"
#define WATCHDOG_FILE	 "/proc/sys/kernel/nmi_watchdog"

static bool file_has(const char *path, const char *line)
{
	char text[32];

	return text_read_file(path, text, sizeof(text)) > 0 && strcmp(text, line) == 0;
}

static enum setting_origin read_switch(const char *path, bool *on)
{
	bool is_on = file_has(path, "1\n");

	if (!is_on && !file_has(path, "0\n"))
		return ORIGIN_ASSUMED;
	*on = is_on;
	return ORIGIN_THIS_MACHINE;
}

/* The driver tells apart Intel models that are one part here, such as Ivy Bridge's -EP. */
static uint32_t signature_of(const struct plan_settings *settings,
			     const struct pmukit_model_part *part)
{
	struct cpu_id id;

	if (part->vendor != PMUKIT_MODEL_INTEL ||
	    !cpu_id_named(settings->cpu ? settings->cpu : "host", &id) || id.model == part->model)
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

bool question_start_machine(struct question *question, const struct plan_settings *settings,
			    struct pool *pool)
{
	const struct pmukit_model_part *part = settings->part;
	bool smt = settings->smt != SWITCH_OFF, watchdog = settings->watchdog == SWITCH_ON;

	question->part_origin = settings->cpu ? ORIGIN_GIVEN : ORIGIN_THIS_MACHINE;
	if (!(part->facilities & PMUKIT_MODEL_HAS_SMT))
		smt = false;
	else if (settings->smt == SWITCH_NOT_GIVEN)
		read_smt(question, &smt, pool);
	if (settings->watchdog == SWITCH_NOT_GIVEN)
		question->watchdog_origin = read_switch(WATCHDOG_FILE, &watchdog);
	if (!machine_start(&question->machine, part, signature_of(settings, part), smt, pool))
		return error_set(&question->error.why, "cannot start a modelled %s", part->name);
	question->request = (struct plan_request){
		.machine = &question->machine,
		.watchdog = watchdog ? constraints_of_watchdog(&question->machine) : NULL,
		.cpu_wide = settings->cpu_wide,
	};
	return true;
}
