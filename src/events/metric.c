/* SPDX-License-Identifier: MIT */
/* Gives the names in a metric's formula their meaning on a machine. */
#include "events/metric_names.h"

#include "base/array.h"
#include "events/catalogue.h"
#include "events/formula.h"
#include "events/uncore_names.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define METRICS_WITHIN 1024
#define UNKNOWN_MARK   '#'

struct compiler {
	const struct metric_machine *machine;
	const struct listed_metric *current;
	/* Each is compiled once, however many others use it. */
	struct used_metric {
		const struct listed_metric *listed;
		bool done;
		formula_step step;
	} used[METRICS_WITHIN];
	size_t nr_used;
};

static bool parse_one(struct event_list *list, const char *text, const char *part)
{
	size_t before = list->count;
	struct event_error error;

	list->is_quiet = true;
	if (event_list_parse(list, text, part, &error) && list->count == before + 1 &&
	    !list->events[before].in_braces)
		return true;
	list->count = before;
	return false;
}

static size_t boxes_of(const char *part, const char *pmu)
{
	const struct pmukit_uncore_info *box;
	size_t count = 0;

	for (size_t i = 0; (box = uncore_box_at(part, i)); i++)
		count += strcmp(box->type, pmu) == 0 || strcmp(box->name, pmu) == 0;
	return count;
}

/* Return: how many counters perf sums for @name; 0 if there is no such event. */
static size_t sources_of(const struct metric_machine *machine, const char *name)
{
	struct event_list list = { 0 };
	size_t count = parse_one(&list, name, machine->part);

	if (count && event_is_uncore(list.events))
		count = boxes_of(machine->part, list.events->pmu) * machine->packages;
	event_list_free(&list);
	return count;
}

/* Return: NaN for one that the model lacks, such as the number of cores. */
static double constant_of(const struct metric_machine *machine, const char *name)
{
	const struct pmukit_model_part *part = pmukit_model_part_named(machine->part);
	double cpus = machine->cpus ? (double)machine->cpus : NAN;
	const struct {
		const char *name;
		double value;
	} constants[] = {
		{ "SMT_on", machine->smt },
		{ "HYPERTHREADING_ON", machine->smt },
		{ "THREADS_PER_CORE", 1 + machine->smt },
		{ "core_wide", !machine->smt || machine->system_wide },
		{ "num_cores", machine->cores ? (double)machine->cores : NAN },
		{ "num_cpus", cpus },
		{ "num_cpus_online", cpus },
		{ "system.sockets[0].cpus.count * system.socket_count", cpus },
		{ "num_packages", machine->packages },
		{ "num_dies", machine->packages },
		{ "SOCKET_COUNT", machine->packages },
		{ "SYSTEM_TSC_FREQ", part && !machine->cpus ? part->mhz * 1e6 : NAN },
		{ "has_pmem", 0 },
	};
	char *end;
	double number = strtod(name, &end);

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		if (strcasecmp(name, constants[i].name) == 0)
			return constants[i].value;
	if (strcasecmp(name, "CHAS_PER_SOCKET") == 0 && boxes_of(machine->part, "uncore_cha"))
		return (double)boxes_of(machine->part, "uncore_cha");
	return *name && !*end ? number : NAN;
}

/* An unknown value becomes an input, since a branch that is not taken may be all that needs it. */
static bool add_value(struct formula *formula, double value, const char *name, formula_step *step)
{
	char marked[FORMULA_NAME_SIZE + 1];

	if (!isnan(value))
		return formula_number(formula, value, step);
	snprintf(marked, sizeof(marked), "%c%s", UNKNOWN_MARK, name);
	return formula_input(formula, marked, step);
}

static const char *aliased(const json_t *aliases, const char *alias)
{
	for (size_t i = 0; i < json_array_size(aliases); i++) {
		const json_t *item = json_array_get(aliases, i);

		if (strcmp(json_string_value(json_object_get(item, "Alias")), alias) == 0)
			return json_string_value(json_object_get(item, "Name"));
	}
	return NULL;
}

static bool resolve(void *context, struct formula *formula, enum formula_word word,
		    const char *name, formula_step *step);

static bool add_metric(struct compiler *compiler, struct formula *formula,
		       const struct listed_metric *listed, formula_step *step)
{
	const struct formula_scope scope = { resolve, compiler };
	const struct listed_metric *outer = compiler->current;
	struct used_metric *used = compiler->used;

	for (; used < compiler->used + compiler->nr_used; used++) {
		*step = used->step;
		if (used->listed == listed)
			return used->done ||
			       formula_fail(formula, "%s depends on itself", listed->key.name);
	}
	if (compiler->nr_used == METRICS_WITHIN)
		return formula_fail(formula, "more than %d metrics within one", METRICS_WITHIN);
	compiler->used[compiler->nr_used++] = (struct used_metric){ .listed = listed };
	compiler->current = listed;
	if (!formula_parse(formula, listed->formula, &scope, step))
		return false;
	*used = (struct used_metric){ listed, true, *step };
	compiler->current = outer;
	return true;
}

static bool resolve_name(struct compiler *compiler, struct formula *formula, const char *name,
			 formula_step *step)
{
	const struct formula_scope scope = { resolve, compiler };
	const char *event = aliased(compiler->current->events, name);
	const char *constant = aliased(compiler->current->constants, name);
	const char *part = compiler->machine->part;
	const struct listed_metric *other;
	char spelling[EVENT_LABEL_SIZE] = "";

	if (event) {
		metric_respell_event(part, event, spelling);
		return formula_input(formula, spelling, step);
	}
	if (strcasecmp(constant ? constant : name, "DURATIONTIMEINSECONDS") == 0)
		return formula_input(formula, "duration_time", step);
	if (strcasecmp(constant ? constant : name, "DURATIONTIMEINMILLISECONDS") == 0)
		return formula_parse(formula, "1000 * duration_time", &scope, step);
	if (constant)
		return add_value(formula, constant_of(compiler->machine, constant), constant, step);
	if (strcmp(name, "TSC") == 0)
		return formula_input(formula, "msr/tsc/", step);
	/* A built-in metric has only events, and any other may share its name with one. */
	other = compiler->current->is_built_in ? NULL : metric_named(part, name);
	if (other && (other != compiler->current || !sources_of(compiler->machine, name)))
		return add_metric(compiler, formula, other, step);
	return formula_input(formula, name, step);
}

static bool resolve(void *context, struct formula *formula, enum formula_word word,
		    const char *name, formula_step *step)
{
	struct compiler *compiler = context;
	const struct metric_machine *machine = compiler->machine;
	char id[CPU_ID_TEXT_SIZE];
	size_t sources;

	switch (word) {
	case WORD_CONSTANT:
		return add_value(formula, constant_of(machine, name), name, step);
	case WORD_HAS_EVENT:
		return formula_number(formula, sources_of(machine, name) != 0, step);
	case WORD_SOURCE_COUNT:
		sources = sources_of(machine, name);
		return sources ? formula_number(formula, (double)sources, step)
			       : formula_input(formula, name, step);
	case WORD_IS_CPU:
		cpu_id_text(catalogue_cpu_id(machine->part), id);
		return formula_number(formula,
				      strncasecmp(id, name, strlen(name)) == 0 &&
					      strchr("-", id[strlen(name)]),
				      step);
	default:
		return resolve_name(compiler, formula, name, step);
	}
}

/* As in perf, slots is added to lead the top-down events, on a part that has it. */
static bool needs_slots(const struct metric *metric)
{
	for (size_t i = 0; i < metric->formula->nr_inputs; i++)
		if (strcasestr(metric->formula->inputs[i].name, "topdown-"))
			return true;
	return false;
}

static void add_input(struct metric *metric, size_t input, const char *name, const char *part)
{
	struct event_list *list = &metric->events;

	metric->inputs[input] = METRIC_NO_EVENT;
	if (*name == UNKNOWN_MARK)
		return;
	if (!parse_one(list, name, part)) {
		metric->problem =
			metric->problem
				? pool_printf(&metric->pool, "%s, %s", metric->problem, name)
				: pool_printf(&metric->pool, "%s has no event %s", part, name);
		return;
	}
	metric->inputs[input] = event_list_find(list, &list->events[list->count - 1]);
	if (metric->inputs[input] < list->count - 1)
		list->count--;
}

static void add_events(struct metric *metric, const char *part)
{
	struct event_list *list = &metric->events;
	const struct formula *formula = metric->formula;

	metric->inputs = pool_array(&metric->pool, formula->nr_inputs, sizeof(*metric->inputs));
	if (needs_slots(metric))
		parse_one(list, "slots", part);
	list->is_lenient = true;
	for (size_t i = 0; i < formula->nr_inputs; i++)
		add_input(metric, i, formula->inputs[i].name, part);
	for (size_t i = 0; i < list->count; i++) {
		list->events[i].in_braces = true;
		list->events[i].joins_group = i != 0;
		list->events[i].group_modifiers = MODIFIER_WEAK;
		list->events[i].modifiers |= MODIFIER_WEAK;
	}
}

static bool is_ungrouped(const char *constraint, const struct metric_machine *machine)
{
	return strcmp(constraint, "NO_GROUP_EVENTS") == 0 ||
	       (machine->smt && strcmp(constraint, "NO_GROUP_EVENTS_SMT") == 0) ||
	       (machine->watchdog && (strcmp(constraint, "NO_GROUP_EVENTS_NMI") == 0 ||
				      strcmp(constraint, "NO_NMI_WATCHDOG") == 0));
}

static bool damaged(const struct formula *formula, const struct listed_metric *where,
		    struct error *error)
{
	return error_set(error, "%s: in the formula of %.100s, column %td: %s", where->origin,
			 where->key.name,
			 formula->text == where->formula ? formula->word - formula->text + 1 : 1,
			 formula->error.message);
}

bool metric_compile(struct metric *metric, const struct listed_metric *listed,
		    const struct metric_machine *machine, struct error *error)
{
	struct compiler compiler = { .machine = machine };
	formula_step result;

	*metric = (struct metric){ .name = listed->key.name,
				   .events.is_long = true,
				   .ungrouped = is_ungrouped(listed->constraint, machine),
				   .unit = listed->unit,
				   .scale = listed->scale,
				   .formula = formula_new() };
	if (!add_metric(&compiler, metric->formula, listed, &result))
		return damaged(metric->formula, compiler.current, error);
	formula_finish(metric->formula, result);
	add_events(metric, machine->part);
	return true;
}

void metric_free(struct metric *metric)
{
	event_list_free(&metric->events);
	formula_free(metric->formula);
	pool_free(&metric->pool);
}

const char *metric_unknown_at(const struct metric *metric, size_t index)
{
	for (size_t i = 0; i < metric->formula->nr_inputs; i++)
		if (metric->inputs[i] == METRIC_NO_EVENT && !index--)
			return metric->formula->inputs[i].name;
	return NULL;
}

double metric_evaluate(const struct metric *metric, const double *counts)
{
	double inputs[FORMULA_INPUT_LIMIT];

	for (size_t i = 0; i < metric->formula->nr_inputs; i++)
		inputs[i] = metric->inputs[i] == METRIC_NO_EVENT ? NAN : counts[metric->inputs[i]];
	return metric->scale * formula_evaluate(metric->formula, inputs);
}
