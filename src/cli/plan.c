/* SPDX-License-Identifier: MIT */
/* pmukit plan: what Linux perf will do with an event list, why, and what to ask for instead. */
#include "cli/cli.h"
#include "plan/report.h"

static int answer(const struct plan_options *options, struct pool *pool)
{
	struct question question = { 0 };
	struct plan_report report = { .options = options, .question = &question, .pool = pool };
	int status = question_ask(&question, options, pool);
	struct text text;

	if (!status) {
		plan_report_make(&report);
		(options->json ? plan_print_json : plan_print_text)(text_begin(&text), &report);
		status = cli_print(text_end(&text, pool));
	}
	question_free(&question);
	return status;
}

int plan_main(int argc, char **argv)
{
	struct plan_options options = { 0 };
	struct pool pool = { 0 };
	int status = STATUS_USAGE;

	if (plan_options_parse(&options, argc, argv, &pool))
		status = options.help ? cli_print(plan_help) : answer(&options, &pool);
	pool_free(&pool);
	return status;
}
