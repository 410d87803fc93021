/* SPDX-License-Identifier: MIT */
/* A pasted perf stat: the command that `plan` prints for it reads back with the same options. */
#include "fuzz/fuzz.h"

#include "cli/perf_command.h"
#include "plan/report.h"

#define LIST "{cycles,instructions}:u"

/* Most inputs are refused, and the messages would bury a finding. */
static bool parse_quietly(struct plan_settings *settings, char *line, struct pool *pool)
{
	FILE *errors = stderr;
	struct text messages;
	bool parsed;

	stderr = text_begin(&messages);
	parsed = perf_command_parse(settings, 1, (char *[]){ line, NULL }, pool);
	stderr = errors;
	CHECK(parsed == !*text_end(&messages, pool));
	return parsed;
}

static void check_same_words(const struct words *a, const struct words *b)
{
	CHECK(a->count == b->count);
	for (size_t i = 0; i < a->count; i++)
		CHECK(strcmp(a->list[i], b->list[i]) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct plan_settings first = { 0 }, again = { 0 };
	struct pool pool = { 0 };
	struct plan_report report = { .settings = &first, .pool = &pool };
	char *line = text_of(data, size);

	if (parse_quietly(&first, line, &pool)) {
		count_accepted();
		CHECK(parse_quietly(&again, (char *)plan_report_command(&report, LIST), &pool));
		CHECK(again.nr_lists == 1 && strcmp(again.lists[0], LIST) == 0);
		CHECK(!again.nr_metrics && !again.detail && again.cpu_wide == first.cpu_wide);
		check_same_words(&first.after_events, &again.after_events);
	}
	free(first.lists);
	free(first.metrics);
	free(again.lists);
	pool_free(&pool);
	free(line);
	return 0;
}
