/* SPDX-License-Identifier: MIT */
/* `pmukit plan`: what Linux perf will do with an event list, why, and what to ask for instead. */
#include "cli/cli.h"

#include "cli/cpu_options.h"
#include "cli/perf_command.h"
#include "plan/report.h"

#include <stdlib.h>
#include <string.h>

static const char usage[] =
	"usage: pmukit plan [OPTIONS] [-- perf stat ARGUMENTS]\n"
	"\n"
	"Predicts what share of the time Linux perf gives each event, says why one loses time or\n"
	"is not counted, and what to ask for instead. It runs nothing, and needs no PMU.\n";

static const char examples[] =
	"  pmukit plan -- perf stat -d ./app\n"
	"  pmukit plan --cpu zen3 --watchdog on -e '{cycles,instructions,r1,r2,r4,r5}'\n"
	"  pmukit plan --cpu skylake --smt on --pack -e '{cycles,branches},{cycles,cache-misses}'\n"
	"  pmukit plan --cpu icelake-sp --event-dir perfmon --pack -M TopdownL3\n"
	"\n"
	"Exits with 0 whatever it predicts, 129 for a bad option or event, and 125 if pmukit\n"
	"itself failed.\n";

struct plan_job {
	struct cpu_options cpu;
	struct plan_settings settings;
	struct pool pool;
};

static bool parse(struct plan_job *job, int argc, char **argv, int *status)
{
	struct plan_settings *settings = &job->settings;
	const struct option_row rows[] = {
		OPTION_HEADING("What perf is to count (default: perf's own list):"),
		{ "-e --event LIST", EVENT_SYNTAX_HELP,
		  TO_LIST(settings->lists, settings->nr_lists), .values = "events" },
		{ "-M --metrics LIST", "metrics and groups of them, from --event-dir",
		  TO_LIST(settings->metrics, settings->nr_metrics), .values = "metrics" },
		{ "-d --detailed", "add what perf's -d adds; -dd and -ddd add more",
		  .count = &settings->detail },
		{ "-a --all-cpus", "the events belong to the CPUs, not to a task",
		  .set = &settings->cpu_wide },
		{ "--pack", "give the fewest groups that keep each {set} or metric whole",
		  .set = &settings->pack },

		OPTION_HEADING("The machine (default: this one's part and settings):"),
		OPTION_CPU(job->cpu, "such as skylake, zen3, milan or GenuineIntel-6-55"),
		OPTION_SMT(job->cpu, "whether a core has two threads"),
		OPTION_WATCHDOG(job->cpu, "whether the NMI watchdog holds a counter"),
		{ "--others LIST", "events that another tool already counts on every CPU",
		  TO_LIST(settings->others, settings->nr_others), .values = "events" },
		OPTION_EVENT_DIR(job->cpu),

		OPTION_HEADING("Output:"),
		{ "-j --json-output", "one JSON object", .set = &settings->json },
	};
	const struct option_table table = { usage, OPTION_ROWS(rows), examples };
	char **pasted = options_parse(&table, argc, argv, status);

	return pasted && (!*pasted || perf_command_parse(settings, (int)(argv + argc - pasted),
							 pasted, &job->pool));
}

/* The part of --cpu or of this machine, and of a hybrid the one that --cputype names. */
static bool choose_part(struct cpu_options *cpu, struct plan_settings *settings)
{
	const char *type = settings->core_type;
	const struct pmukit_model_part *other;
	char text[CPU_ID_TEXT_SIZE];
	struct cpu_id id;

	settings->cpu = cpu->part;
	settings->smt = cpu->smt;
	settings->watchdog = cpu->watchdog;
	if (!cpu->part) {
		cpu_id_of_this_machine(&id);
		if (!part_of(&id))
			return cli_error(
				"this machine's CPU, %s, is not a known part; name one with --cpu",
				cpu_id_text(&id, text));
		cpu->part = "host";
	}
	settings->part = cpu_options_choose_part(cpu);
	other = settings->part && type ? part_other_half(settings->part) : NULL;
	if (!other || strstr(part_pmu_name(settings->part->name), type))
		return settings->part;
	if (!strstr(part_pmu_name(other->name), type))
		return cli_error("--cputype takes core or atom, not '%s'", type);
	cpu->part = other->name;
	settings->part = cpu_options_choose_part(cpu);
	return settings->part;
}

static int answer(const struct plan_settings *settings, struct pool *pool)
{
	struct question question = { 0 };
	struct plan_report report = { .settings = settings, .question = &question, .pool = pool };
	int status = STATUS_USAGE;
	struct text text;

	if (!question_start_machine(&question, settings, pool)) {
		status = cli_fail(STATUS_OUR_FAILURE, "%s", question.error.why.message);
	} else if (!question_add_events(&question, settings)) {
		cli_list_error(question.list_kind, question.list, &question.error);
	} else {
		plan_report_make(&report);
		(settings->json ? plan_print_json : plan_print_text)(text_begin(&text), &report);
		status = cli_print(text_end(&text, pool));
	}
	metric_list_free(&question.metrics);
	return status;
}

int plan_main(int argc, char **argv)
{
	struct plan_job job = { 0 };
	int status;

	if (parse(&job, argc, argv, &status) && choose_part(&job.cpu, &job.settings))
		status = answer(&job.settings, &job.pool);
	free(job.settings.lists);
	free(job.settings.metrics);
	free(job.settings.others);
	pool_free(&job.pool);
	return status;
}
