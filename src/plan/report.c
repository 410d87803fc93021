/* SPDX-License-Identifier: MIT */
/* Runs the predictor or the packer, and derives what both forms of output show. */
#include "plan/report.h"

#include "util/escape.h"

#include <string.h>

static void find_split_and_left_out(struct plan_report *report)
{
	const struct plan_request *request = &report->question->request;

	for_each_evsel_group(first, end, request) {
		const char *metric = request->evsels[first].metric;
		bool split = false;

		for (size_t i = first; i < end; i++) {
			split |= report->packing.evsels[i].as == PACKED_APART;
			if (report->packing.evsels[i].as == PACKED_NOWHERE)
				words_add_once(&report->left_out,
					       request->evsels[i].constraints->spelling,
					       report->pool);
		}
		if (split)
			words_add_once(&report->split,
				       metric ? metric : request_spell(request, first, end),
				       report->pool);
	}
}

static void make_packing(struct plan_report *report)
{
	const struct plan_request *packed = &report->packing.request;
	const char *list;

	report->packing = pack(&report->question->request);
	report->packed = predict(packed, true, report->pool);
	list = request_spell(packed, 0, packed->count);
	if (*list)
		report->command = plan_report_command(report, list);
	find_split_and_left_out(report);
}

void plan_report_make(struct plan_report *report)
{
	if (report->settings->pack)
		make_packing(report);
	if (report->settings->pack && !report->settings->json)
		return;
	report->prediction = predict(&report->question->request, true, report->pool);
	predict_best(&report->prediction, report->pool);
	if (!report->settings->pack)
		report->remedies = remedies_for(&report->prediction);
}

struct words plan_report_group(const struct plan_report *report, size_t first)
{
	const struct plan_request *packed = &report->packing.request;
	struct words group = { 0 };

	for (size_t i = first, end = request_group_end(packed, first); i < end; i++)
		if (!packed->evsels[i].is_filler)
			words_add(&group, packed->evsels[i].constraints->spelling, report->pool);
	return group;
}

double plan_report_packed_percent(const struct plan_report *report, size_t index)
{
	const struct packed_evsel *evsel = &report->packing.evsels[index];

	return evsel->as == PACKED_NOWHERE ? 0 : report->packed.outcomes[evsel->copy].percent;
}

const char *plan_report_counters(const struct plan_report *report,
				 const struct constraints *constraints)
{
	return constraints->nr_targets
		       ? counters_text(constraints->targets->constraint.counters, report->pool)
		       : "";
}

const char *plan_report_command(const struct plan_report *report, const char *list)
{
	const struct plan_settings *settings = report->settings;
	struct text text;
	FILE *file = text_begin(&text);

	if (!settings->pasted)
		fputs(settings->cpu_wide ? "perf stat -a " : "perf stat ", file);
	for (size_t i = 0; i < settings->before_events.count; i++) {
		const char *word = settings->before_events.list[i];
		size_t name = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");

		/* Quoted whole, an assignment would become the name of a command. */
		if (name && word[name] == '=')
			word += fwrite(word, 1, name + 1, file);
		print_shell_word(file, word);
		fputc(' ', file);
	}
	fputs("-e ", file);
	print_shell_word(file, list);
	for (size_t i = 0; i < settings->after_events.count; i++) {
		fputc(' ', file);
		print_shell_word(file, settings->after_events.list[i]);
	}
	return text_end(&text, report->pool);
}
