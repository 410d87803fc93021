/* SPDX-License-Identifier: MIT */
/* The report as one JSON object, with a line for each event, remedy and group. */
#include "plan/report.h"

#include "util/json.h"

static json_t *percent(double value)
{
	return json_digits("%.2f", value);
}

static json_t *strings(struct words words)
{
	json_t *array = json_array();

	for (size_t i = 0; i < words.count; i++)
		json_array_append_new(array, json_text(words.list[i]));
	return array;
}

static json_t *describe_machine(const struct question *question)
{
	json_t *read = json_array();

	if (question->part_origin == ORIGIN_THIS_MACHINE)
		json_array_append_new(read, json_text("cpu"));
	if (question->smt_origin == ORIGIN_THIS_MACHINE)
		json_array_append_new(read, json_text("smt"));
	if (question->watchdog_origin == ORIGIN_THIS_MACHINE)
		json_array_append_new(read, json_text("watchdog"));
	return json_pack("{ss sb sb so}", "cpu", question->machine.part->name, "smt",
			 question->machine.smt, "watchdog", question->request.watchdog != NULL,
			 "from_this_machine", read);
}

static json_t *describe_events(const struct plan_report *report, bool of_others)
{
	const struct plan_request *request = &report->question->request;
	json_t *events = json_array();

	for (size_t i = 0; i < request->count; i++) {
		const struct outcome *outcome = &report->prediction.outcomes[i];
		const struct evsel *evsel = &request->evsels[i];
		json_t *row;

		if (evsel->of_others != of_others)
			continue;
		row = json_object();
		json_put(row, "event", json_text(evsel->constraints->event->spelling));
		json_put(row, "state", json_text(event_state_name(outcome->state)));
		json_put(row, "linux_percent", percent(outcome->percent));
		json_put(row, "best_percent", percent(outcome->best_percent));
		if (report->settings->pack)
			json_put(row, "packed_percent",
				 percent(plan_report_packed_percent(report, i)));
		json_put(row, "counters",
			 json_text(plan_report_counters(report, evsel->constraints)));
		json_put(row, "reason", json_text(outcome->reason));
		json_array_append_new(events, row);
	}
	return events;
}

static json_t *describe_remedies(const struct plan_report *report)
{
	json_t *remedies = json_array();

	for (size_t i = 0; i < report->remedies.count; i++) {
		const struct remedy *remedy = &report->remedies.list[i];
		json_t *row = json_object(), *commands = json_array();

		for (size_t j = 0; j < remedy->lists.count; j++)
			json_array_append_new(commands, json_text(plan_report_command(
								report, remedy->lists.list[j])));
		json_put(row, "kind", json_text(remedy_kind_name(remedy->kind)));
		json_put(row, "advice", json_text(remedy->advice));
		json_put(row, "uncounted", json_digits("%zu", remedy->score.uncounted));
		json_put(row, "least_percent", percent(remedy->score.least));
		json_put(row, "mean_percent", percent(remedy->score.mean));
		json_put(row, "lists", strings(remedy->lists));
		json_put(row, "commands", commands);
		json_array_append_new(remedies, row);
	}
	return remedies;
}

static void put_packing(json_t *all, const struct plan_report *report)
{
	const struct packing *packing = &report->packing;
	json_t *groups = json_array();

	for (size_t first = packing->first_packed; first < packing->end_packed;
	     first = request_group_end(&packing->request, first))
		json_array_append_new(groups, strings(plan_report_group(report, first)));
	json_put(all, "groups", groups);
	json_put(all, "lower_bound", json_digits("%zu", packing->lower_bound));
	json_put(all, "split", strings(report->split));
	json_put(all, "left_out", strings(report->left_out));
	json_put(all, "command", json_text(report->command));
}

void plan_print_json(FILE *file, const struct plan_report *report)
{
	json_t *all = describe_machine(report->question);

	json_put(all, "events", describe_events(report, false));
	if (report->settings->nr_others)
		json_put(all, "others", describe_events(report, true));
	json_put(all, "perf_exits", json_boolean(report->prediction.fatal));
	if (report->settings->pack)
		put_packing(all, report);
	else
		json_put(all, "remedies", describe_remedies(report));
	json_put(all, "notes", strings(report->question->notes));
	json_print(file, all, JSON_ROW_BY_ROW);
	fputc('\n', file);
}
