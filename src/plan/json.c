/* SPDX-License-Identifier: MIT */
/* The report as one JSON object, with a line for each event, remedy and group. */
#include "plan/report.h"

#include "util/escape.h"

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

static void print_field(FILE *file, const char *before, const char *name, const char *text)
{
	fprintf(file, "%s\"%s\": ", before, name);
	if (text)
		print_json_string(file, text);
	else
		fputs("null", file);
}

static void print_words(FILE *file, const struct words *words)
{
	fputc('[', file);
	for (size_t i = 0; i < words->count; i++) {
		fputs(i ? ", " : "", file);
		print_json_string(file, words->list[i]);
	}
	fputc(']', file);
}

static void print_list(FILE *file, const char *before, const char *name, const struct words *words)
{
	fprintf(file, "%s\"%s\": ", before, name);
	print_words(file, words);
}

static void print_machine(FILE *file, const struct plan_report *report)
{
	const struct question *question = report->question;
	struct words read = { 0 };

	if (question->part_origin == ORIGIN_THIS_MACHINE)
		words_add(&read, "cpu", report->pool);
	if (question->smt_origin == ORIGIN_THIS_MACHINE)
		words_add(&read, "smt", report->pool);
	if (question->watchdog_origin == ORIGIN_THIS_MACHINE)
		words_add(&read, "watchdog", report->pool);
	print_field(file, "{\n  ", "cpu", question->machine.part->name);
	fprintf(file, ",\n  \"smt\": %s,\n  \"watchdog\": %s", boolean(question->machine.smt),
		boolean(question->request.watchdog));
	print_list(file, ",\n  ", "from_this_machine", &read);
}

static void print_events(FILE *file, const struct plan_report *report, const char *name,
			 bool of_others)
{
	const struct request *request = &report->question->request;
	const char *separator = "";

	fprintf(file, ",\n  \"%s\": [", name);
	for (size_t i = 0; i < request->count; i++) {
		const struct outcome *outcome = &report->prediction.outcomes[i];
		const struct entry *entry = &request->entries[i];

		if (entry->of_others != of_others)
			continue;
		fputs(separator, file);
		print_field(file, "\n    {", "event", entry->needs->event->spelling);
		print_field(file, ", ", "state", event_state_name(outcome->state));
		fprintf(file, ", \"linux_percent\": %.2f, \"best_percent\": %.2f", outcome->percent,
			outcome->best_percent);
		if (report->options->pack)
			fprintf(file, ", \"packed_percent\": %.2f",
				plan_report_packed_percent(report, i));
		print_field(file, ", ", "counters", plan_report_counters(report, entry->needs));
		print_field(file, ", ", "reason", outcome->reason);
		fputc('}', file);
		separator = ",";
	}
	fputs(*separator ? "\n  ]" : "]", file);
}

static void print_remedies(FILE *file, const struct plan_report *report)
{
	fputs(",\n  \"remedies\": [", file);
	for (size_t i = 0; i < report->remedies.count; i++) {
		const struct remedy *remedy = &report->remedies.list[i];
		struct words commands = { 0 };

		for (size_t j = 0; j < remedy->nr_lists; j++)
			words_add(&commands,
				  perf_command_for(report->options, remedy->lists[j], report->pool),
				  report->pool);
		print_field(file, i ? ",\n    {" : "\n    {", "kind",
			    remedy_kind_name(remedy->kind));
		print_field(file, ", ", "advice", remedy->advice);
		fprintf(file,
			", \"uncounted\": %zu, \"least_percent\": %.2f, \"mean_percent\": %.2f",
			remedy->score.uncounted, remedy->score.least, remedy->score.mean);
		print_list(file, ", ", "lists", &(struct words){ remedy->lists, remedy->nr_lists });
		print_list(file, ", ", "commands", &commands);
		fputc('}', file);
	}
	fputs(report->remedies.count ? "\n  ]" : "]", file);
}

static void print_packing(FILE *file, const struct plan_report *report)
{
	const struct packing *packing = &report->packing;

	fputs(",\n  \"groups\": [", file);
	for (size_t first = packing->first_packed, end; first < packing->end_packed; first = end) {
		struct words group = plan_report_group(report, first);

		end = request_group_end(&packing->request, first);
		fputs(first > packing->first_packed ? ",\n    " : "\n    ", file);
		print_words(file, &group);
	}
	fprintf(file, "%s],\n  \"lower_bound\": %zu", packing->nr_groups ? "\n  " : "",
		packing->lower_bound);
	print_list(file, ",\n  ", "split", &report->split);
	print_list(file, ",\n  ", "left_out", &report->left_out);
	print_field(file, ",\n  ", "command", report->command);
}

void plan_print_json(FILE *file, const struct plan_report *report)
{
	print_machine(file, report);
	print_events(file, report, "events", false);
	if (report->options->others.count)
		print_events(file, report, "others", true);
	fprintf(file, ",\n  \"perf_exits\": %s", boolean(report->prediction.fatal));
	if (report->options->pack)
		print_packing(file, report);
	else
		print_remedies(file, report);
	print_list(file, ",\n  ", "notes", &report->question->notes);
	fputs("\n}\n", file);
}
