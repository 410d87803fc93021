/* SPDX-License-Identifier: MIT */
/* The report for people: events and causes, the rotation, and remedies or packed groups. */
#include "plan/report.h"

#include "base/minmax.h"
#include "util/escape.h"

#include <string.h>

#define LINE_WIDTH  96
#define WIDEST_NAME 56
#define LETTERS	    26

static void print_machine(FILE *file, const struct question *question)
{
	static const char *const origins[] = { "", " (this machine's)", " (assumed)" };

	fprintf(file, "Linux 6.12 on %s%s, SMT %s%s, watchdog %s%s\n", question->machine.part->name,
		origins[question->part_origin], question->machine.smt ? "on" : "off",
		origins[question->smt_origin], question->request.watchdog ? "on" : "off",
		origins[question->watchdog_origin]);
}

/* Return: an event's name, with a brace if it starts or ends a group. */
static const char *row_name(const struct plan_report *report, size_t index)
{
	const struct plan_request *request = &report->question->request;
	const struct evsel *evsel = &request->evsels[index];
	bool ends = request_group_end(request, index) == index + 1;

	return pool_printf(report->pool, "%s%s%s%s", evsel->joins_group || ends ? " " : "{",
			   evsel->constraints->event->spelling,
			   evsel->joins_group && ends ? "}" : "",
			   evsel->of_others ? " (others')" : "");
}

/* Return: a, b and so on up to z, then aa. */
static const char *cause_label(size_t cause, struct pool *pool)
{
	return pool_printf(pool, "%s%c",
			   cause < LETTERS ? "" : cause_label(cause / LETTERS - 1, pool),
			   (int)('a' + cause % LETTERS));
}

static const char *share_text(const struct outcome *outcome, struct pool *pool)
{
	if (outcome->state == STATE_COUNTED)
		return pool_printf(pool, "%.2f%%", outcome->percent);
	return pool_printf(pool, "<%s>", event_state_name(outcome->state));
}

static int widened(int width, const char *text)
{
	return strlen(text) <= WIDEST_NAME ? MAX(width, (int)strlen(text)) : width;
}

static void print_events(FILE *file, const struct plan_report *report)
{
	const struct plan_request *request = &report->question->request;
	const struct outcome *outcomes = report->prediction.outcomes;
	int name_width = widened(0, " Event"), share_width = widened(0, "100.00%");
	struct words causes = { 0 };

	for (size_t i = 0; i < request->count; i++) {
		name_width = widened(name_width, row_name(report, i));
		share_width = widened(share_width, share_text(&outcomes[i], report->pool));
	}
	fprintf(file, "\n   # %-*s  %-8s  %*s  %7s  Cause\n", name_width, " Event", "Counters",
		share_width, "Linux", "pmukit");
	for (size_t i = 0; i < request->count; i++) {
		const char *counters = plan_report_counters(report, request->evsels[i].constraints);

		printf_plain(file, "%4zu %-*s  %-8s  %*s  %6.2f%%", i + 1, name_width,
			     row_name(report, i), *counters ? counters : "-", share_width,
			     share_text(&outcomes[i], report->pool), outcomes[i].best_percent);
		if (*outcomes[i].reason)
			fprintf(file, "  %s",
				cause_label(
					words_add_once(&causes, outcomes[i].reason, report->pool),
					report->pool));
		fputc('\n', file);
	}
	for (size_t i = 0; i < causes.count; i++) {
		fprintf(file, "%s%4s  ", i ? "" : "\n", cause_label(i, report->pool));
		print_wrapped(file, causes.list[i], 6, LINE_WIDTH);
	}
}

/* Return: the number of the event's row in the table of events, or W for the watchdog. */
static const char *event_label(const struct pmu_context *context, size_t id)
{
	const struct group_member *member = context->member_of[id];

	if (member_is_watchdog(context, member))
		return "W";
	return pool_printf(context->pool, "%td", member->evsel - context->request->evsels + 1);
}

static void print_turn(FILE *file, const struct pmu_context *context, size_t index,
		       uint64_t columns, int width)
{
	const struct rotation_turn *turn = &context->rotation.turns[index];

	fprintf(file, "%6zu ", index + 1);
	for (; columns; columns &= columns - 1) {
		unsigned int counter = lowest_counter(columns);

		fprintf(file, "%*s", width,
			turn->used & counter_bit(counter)
				? event_label(context, turn->holders[counter])
				: ".");
	}
	if (turn->stopped_at != NO_GROUP)
		fprintf(file, "   %s",
			event_label(context, context->rotation.groups[turn->stopped_at].first));
	fputc('\n', file);
}

/* Shows one turn for each flexible group, though the assignments may take longer to repeat. */
static size_t turns_to_show(const struct rotation *rotation)
{
	size_t round = 0;

	for (size_t i = 0; i < rotation->nr_groups && round < ROTATION_TURNS_KEPT; i++)
		round += rotation->groups[i].list >= CPU_FLEXIBLE;
	return round && round < rotation->nr_turns ? round : rotation->nr_turns;
}

static void print_rotation(FILE *file, const struct pmu_context *context)
{
	const struct rotation *rotation = &context->rotation;
	size_t shown = turns_to_show(rotation);
	uint64_t columns = rotation->counters & (counter_bit(PMUKIT_COUNTER_METRIC(0)) - 1);
	int width = context->request->count < 100 ? 3 : 5;
	bool waits = rotation->turns->stopped_at != NO_GROUP;

	for (size_t i = 0; i < shown; i++)
		columns |= rotation->turns[i].used;
	fprintf(file, "\nThe counters of %s", context->info.name);
	if (context->nr_alike > 1)
		fprintf(file, " and %zu more like it", context->nr_alike - 1);
	fprintf(file, ", with each event's #%s:\n\n  Turn ",
		member_is_watchdog(context, context->members) ? " or W for the watchdog" : "");
	for (uint64_t rest = columns; rest; rest &= rest - 1)
		fprintf(file, "%*s", width, counters_text(rest & -rest, context->pool));
	fputs(waits ? "   Stops at\n" : "\n", file);
	for (size_t i = 0; i < shown; i++)
		print_turn(file, context, i, columns, width);
	if (shown < rotation->nr_turns)
		fputs("   ... and so on\n", file);
}

static const char *score_text(const struct score *score, struct pool *pool)
{
	const char *uncounted = "";

	if (!score->uncounted && score->least >= ALL_THE_TIME)
		return "every event at 100%";
	if (score->least == 0)
		return "nothing is counted";
	if (score->uncounted)
		uncounted = pool_printf(pool, "%zu uncounted, otherwise ", score->uncounted);
	return pool_printf(pool, "%slowest share %.2f%%, mean %.2f%%", uncounted, score->least,
			   score->mean);
}

static void print_remedies(FILE *file, const struct plan_report *report)
{
	const struct remedies *remedies = &report->remedies;

	if (!remedies->count) {
		if (remedies->before.uncounted || remedies->before.least < ALL_THE_TIME)
			fputs("\nNo other order, grouping or setting that was tried does better.\n",
			      file);
		return;
	}
	fprintf(file, "\nRemedies, each checked (now: %s):\n",
		score_text(&remedies->before, report->pool));
	for (size_t i = 0; i < remedies->count; i++) {
		const struct remedy *remedy = &remedies->list[i];

		fprintf(file, "\n  %s (%s)\n", remedy->advice,
			score_text(&remedy->score, report->pool));
		for (size_t j = 0; j < remedy->lists.count; j++)
			printf_plain(file, "    %s\n",
				     plan_report_command(report, remedy->lists.list[j]));
	}
}

static void print_prediction(FILE *file, const struct plan_report *report)
{
	const struct prediction *prediction = &report->prediction;

	print_events(file, report);
	for (size_t i = 0; i < prediction->nr_contexts && !prediction->fatal; i++)
		if (prediction->contexts[i].rotation.turns->used ||
		    prediction->contexts[i].rotation.nr_turns > 1)
			print_rotation(file, &prediction->contexts[i]);
	print_remedies(file, report);
}

static void print_names(FILE *file, const char *heading, const struct words *names)
{
	if (names->count)
		fprintf(file, "\n%s:\n", heading);
	for (size_t i = 0; i < names->count; i++)
		printf_plain(file, "  %s\n", names->list[i]);
}

static void print_group(FILE *file, const struct plan_report *report, size_t first)
{
	struct words group = plan_report_group(report, first);
	struct text text;
	FILE *names = text_begin(&text);
	const struct outcome *outcome = &report->packed.outcomes[first];

	for (size_t i = 0; i < group.count; i++)
		fprintf(names, "%s%s", i ? ", " : "", group.list[i]);
	fprintf(file, "  %6.2f%%  ", outcome->percent);
	print_wrapped(file, text_end(&text, report->pool), 15, LINE_WIDTH);
	if (outcome->state == STATE_COUNTED)
		return;
	fprintf(file, "%15s", "");
	print_wrapped(file, outcome->reason, 15, LINE_WIDTH);
}

static void print_packing(FILE *file, const struct plan_report *report)
{
	const struct packing *packing = &report->packing;
	size_t number = 0;

	fprintf(file, "\nPacked into %zu group%s; the lower bound is %zu.\n", packing->nr_groups,
		packing->nr_groups == 1 ? "" : "s", packing->lower_bound);
	if (packing->nr_groups)
		fputs("\n   #    Linux  Events\n", file);
	for (size_t first = packing->first_packed, end; first < packing->end_packed; first = end) {
		end = request_group_end(&packing->request, first);
		fprintf(file, "%4zu", ++number);
		print_group(file, report, first);
	}
	print_names(file, "Split, since no group has room for all their events", &report->split);
	print_names(file, "Left out, since they run in no group; without --pack, plan says why",
		    &report->left_out);
	/* On one line however long, so that it can be copied. */
	if (report->command) {
		fputc('\n', file);
		printf_plain(file, "%s\n", report->command);
	}
}

void plan_print_text(FILE *file, const struct plan_report *report)
{
	const struct words *notes = &report->question->notes;

	print_machine(file, report->question);
	for (size_t i = 0; i < notes->count; i++)
		print_wrapped(file, notes->list[i], 0, LINE_WIDTH);
	if (report->settings->pack)
		print_packing(file, report);
	else
		print_prediction(file, report);
}
