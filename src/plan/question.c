/* SPDX-License-Identifier: MIT */
/* Lists the events that perf stat would open, in its order: -e, -M, the defaults, -d. */
#include "plan/question.h"

#include "base/array.h"
#include "events/names.h"
#include "events/parts.h"
#include "events/uncore_names.h"
#include "util/memory.h"

#include <stdlib.h>
#include <string.h>

#define MAX_EVENTS 4096

#define SOFTWARE_DEFAULTS "context-switches,cpu-migrations,page-faults"

static bool has_room(struct question *question, size_t more)
{
	return question->request.count + more <= MAX_EVENTS ||
	       error_set(&question->error.why, "plan takes at most %d events", MAX_EVENTS);
}

/* Linux has no event that sums two, so a plan has them apart. */
static bool add_parsed(struct question *question, const struct event_list *events, bool may_sample)
{
	size_t count = events->count;
	struct event_list kept = *events;

	for (size_t i = 0; i < events->count; i++)
		count += events->events[i].twin != 0;
	if (!has_room(question, count))
		return false;
	kept.events = pool_array(question->machine.pool, count, sizeof(*kept.events));
	kept.count = 0;
	for (size_t i = 0; i < events->count; i++)
		kept.count += event_split_twins(&events->events[i], &kept.events[kept.count]);
	request_add_list(&question->request, &kept, may_sample);
	return true;
}

static bool add_list(struct question *question, const char *text, bool may_sample)
{
	struct event_list list = { .is_long = true, .is_lenient = true };
	bool added =
		event_list_parse(&list, text, question->machine.part->name, &question->error) &&
		add_parsed(question, &list, may_sample);

	question->list = text;
	question->list_kind = "event";
	event_list_free(&list);
	return added;
}

static bool add_lists(struct question *question, const char **lists, size_t count, bool may_sample)
{
	for (size_t i = 0; i < count; i++)
		if (!add_list(question, lists[i], may_sample))
			return false;
	return true;
}

static bool has_event(const struct event_list *list, const struct event *event)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcasecmp(list->events[i].spelling, event->spelling) == 0)
			return true;
	return false;
}

static bool covers(const struct metric *metric, const struct metric *other)
{
	for (size_t i = 0; i < other->events.count; i++)
		if (other->events.events[i].code.type != EVENT_TYPE_TOOL &&
		    !has_event(&metric->events, &other->events.events[i]))
			return false;
	return true;
}

static bool add_metric(struct question *question, const struct metric *metric)
{
	struct plan_request *request = &question->request;
	size_t first = request->count;

	if (!add_parsed(question, &metric->events, false))
		return false;
	for (size_t i = first; i < request->count; i++)
		request->evsels[i].metric = metric->name;
	return true;
}

/* Dissolves the last group, which starts at @first, less the events that came since @since. */
static void ungroup(struct plan_request *request, size_t since, size_t first)
{
	size_t end = request->count;

	request->count = first;
	for (size_t i = first; i < end; i++) {
		struct evsel evsel = request->evsels[i];
		size_t twin = since;

		while (twin < first && strcasecmp(request->evsels[twin].constraints->spelling,
						  evsel.constraints->spelling) != 0)
			twin++;
		evsel.joins_group = evsel.weak = false;
		evsel.option = request->evsels[since].option;
		if (twin == first)
			request_add(request, &evsel);
	}
}

static int by_falling_size(const void *left, const void *right)
{
	const struct metric *a = *(const struct metric *const *)left;
	const struct metric *b = *(const struct metric *const *)right;

	return a->events.count != b->events.count ? ORDER_OF(b->events.count, a->events.count)
						  : ORDER_OF(a, b);
}

/* The events of ungrouped metrics come first. A metric within a larger one shares its group. */
static bool add_metrics_as_perf(struct question *question, const struct plan_settings *settings,
				const struct metric **metrics, size_t count)
{
	size_t since = question->request.count, nr_groups = 0;

	qsort(metrics, count, sizeof(struct metric *), by_falling_size);
	for (size_t i = 0; i < count; i++) {
		size_t first = question->request.count, host = 0;

		if (metrics[i]->ungrouped || settings->metrics_ungrouped) {
			if (!add_metric(question, metrics[i]))
				return false;
			ungroup(&question->request, settings->metrics_unmerged ? first : since,
				first);
			continue;
		}
		while (host < nr_groups && !covers(metrics[host], metrics[i]))
			host++;
		if (host == nr_groups || settings->metrics_unmerged)
			metrics[nr_groups++] = metrics[i];
	}
	for (size_t i = 0; i < nr_groups; i++)
		if (!add_metric(question, metrics[i]))
			return false;
	return true;
}

/* @topdown is the group of metrics that --topdown adds, or NULL. */
static bool add_metrics(struct question *question, const struct plan_settings *settings,
			const char *topdown)
{
	const struct metric_machine machine = { .part = question->machine.part->name,
						.smt = question->machine.smt,
						.watchdog = question->request.watchdog,
						.packages = 1 };
	struct pool *pool = question->machine.pool;
	const struct metric **usable;
	size_t count = 0;

	question->list_kind = "metric";
	for (size_t i = 0; i < settings->nr_metrics + (topdown != NULL); i++) {
		question->list = i < settings->nr_metrics ? settings->metrics[i] : topdown;
		if (!metric_list_parse(&question->metrics, question->list, &machine,
				       &question->error))
			return false;
	}
	usable = pool_array(pool, question->metrics.count, sizeof(struct metric *));
	for (size_t i = 0; i < question->metrics.count; i++) {
		const struct metric *metric = &question->metrics.metrics[i];

		if (!metric->problem)
			usable[count++] = metric;
		else
			words_add(&question->notes,
				  pool_printf(pool, "The metric %s is left out: %s.", metric->name,
					      metric->problem),
				  pool);
	}
	if (question->metrics.count && !count)
		return error_set(&question->error.why, "%s cannot be planned: %s",
				 question->metrics.metrics->name,
				 question->metrics.metrics->problem);
	if (!settings->pack)
		return add_metrics_as_perf(question, settings, usable, count);
	for (size_t i = 0; i < count; i++)
		if (!add_metric(question, usable[i]))
			return false;
	return true;
}

static const char *if_present(const struct question *question, uint32_t generic, const char *name)
{
	struct pmukit_event_attr attr = { .size = sizeof(attr) };

	return pmukit_event_encode(machine_driver(&question->machine, PMU_CORE), generic, &attr)
		       ? ""
		       : name;
}

static bool add_defaults(struct question *question)
{
	const char *metrics = part_default_topdown(question->machine.part->name);
	const char *list = pool_printf(
		question->machine.pool,
		"%s," SOFTWARE_DEFAULTS ",cycles,%s,%s,instructions,branches,branch-misses",
		question->request.cpu_wide ? "cpu-clock" : "task-clock",
		if_present(question, PMUKIT_STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend"),
		if_present(question, PMUKIT_STALLED_CYCLES_BACKEND, "stalled-cycles-backend"));

	return add_list(question, list, false) && (!metrics || add_list(question, metrics, false));
}

static bool add_events(struct question *question, const struct plan_settings *settings)
{
	struct pool *pool = question->machine.pool;
	uint64_t level = settings->topdown_level ? settings->topdown_level : 1;
	const char *topdown = settings->topdown && level == 1
				      ? part_default_topdown(question->machine.part->name)
				      : NULL;
	const char *group = NULL;
	size_t nr_others;

	if (!add_lists(question, settings->others, settings->nr_others, true))
		return false;
	nr_others = question->request.count;
	for (size_t i = 0; i < nr_others; i++)
		question->request.evsels[i].of_others = true;
	if (settings->topdown && !topdown)
		group = pool_printf(pool, "TopdownL%u", (unsigned int)level);
	if (!add_lists(question, settings->lists, settings->nr_lists, !settings->pasted) ||
	    !add_metrics(question, settings, group) ||
	    (topdown && !add_list(question, topdown, false)))
		return false;
	if (settings->no_default_events)
		return question->request.count > nr_others ||
		       error_set(&question->error.why,
				 "with --null and no -e, perf stat opens no event");
	if (question->request.count == nr_others && !add_defaults(question))
		return false;
	for (size_t i = 0; i < settings->detail && detailed_events(i); i++)
		if (!add_list(question, detailed_events(i), false))
			return false;
	return true;
}

static void join_all(struct plan_request *request)
{
	for (size_t i = 1; i < request->count; i++) {
		if (request->evsels[i - 1].of_others)
			continue;
		request->evsels[i].joins_group = true;
		request->evsels[i].option = request->evsels[i - 1].option;
	}
}

static void add_notes(struct question *question, const struct plan_settings *settings)
{
	struct pool *pool = question->machine.pool;
	bool corrupts = false, branches = false;
	struct pmu_info other;

	for (size_t i = 0; i < question->request.count; i++) {
		const struct constraints *constraints = question->request.evsels[i].constraints;

		corrupts |= constraints->nr_targets && constraints->targets->constraint.corrupts;
		branches |= constraints->nr_targets && constraints->targets->encoding.attr.branches;
	}
	if (corrupts)
		words_add(&question->notes,
			  "The sibling thread is taken to count nothing. If it counts too, as with "
			  "-a, the workaround for memory events leaves less.",
			  pool);
	if (branches)
		words_add(&question->notes,
			  "branch-brs is taken to sample branches, as in perf record -b. In perf "
			  "stat it is an ordinary event.",
			  pool);
	if (machine_pmu(&question->machine, PMU_OTHER_CORE, &other))
		words_add(
			&question->notes,
			"Shares are of the time on one type of core. For a task that moves between "
			"the types, perf prints less.",
			pool);
	if (settings->has_cgroups)
		words_add(&question->notes, "All events are taken to be of one cgroup.", pool);
}

bool question_add_events(struct question *question, const struct plan_settings *settings)
{
	if (!add_events(question, settings))
		return false;
	if (settings->one_group)
		join_all(&question->request);
	add_notes(question, settings);
	return true;
}
