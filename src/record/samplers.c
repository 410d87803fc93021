/* SPDX-License-Identifier: MIT */
/* Opens each event for sampling, and explains a refusal. */
#include "record/samplers.h"

#include "events/mean_period.h"
#include "record/branch_filter.h"
#include "vpmu/cpu_trial.h"
#include "vpmu/part_driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PRECISE	3
#define LONGEST_MINIMUM 256 /* of any event's period */
#define NS_PER_US	1000

/* IBS_OP_CTL counts operations with this bit, and cycles without. */
#define IBS_COUNTS_OPERATIONS (1U << 19)

/* One try at opening the events on one part. */
struct attempt {
	struct samplers *samplers;
	const struct record_settings *settings;
	struct cpu_trial trial;
	const struct event *culprit;
	bool depends_on_part;
	char reason[80];
};

static const char *unavailable(const struct event *event)
{
	unsigned int privileges = event->modifiers & MODIFIER_PRIVILEGES;

	if (privileges && !(privileges & MODIFIER_USER))
		return "only user-mode code is sampled";
	if ((event->modifiers & (MODIFIER_GUEST | MODIFIER_HOST)) == MODIFIER_GUEST)
		return "the modelled CPU runs no guest";
	if (event->modifiers & MODIFIER_SAMPLE_READ)
		return "a sample holds no other event's count, so there is no :S";
	if (event_is_uncore(event))
		return "an uncore box only counts; use pmukit stat";
	if (!event_is_hardware(event) && !event_is_ibs(event) && !event_code_is_clock(&event->code))
		return "it happens in the kernel, and only user-mode code is sampled";
	return NULL;
}

static bool is_auxiliary(const struct event *event)
{
	return strcasestr(event->spelling, "mem-loads-aux");
}

static bool is_memory_event(const struct event *event)
{
	return strcasestr(event->spelling, "mem-loads") ||
	       strcasestr(event->spelling, "mem-stores");
}

/* For IBS, it gives the core event that runs at the same pace. */
static bool encode(const struct attempt *attempt, const struct event *event,
		   struct setup_event *encoding)
{
	struct event_code code = event->code;

	if (!event_is_hardware(event)) {
		bool by_instruction =
			code.type == EVENT_TYPE_IBS_FETCH ||
			(code.type == EVENT_TYPE_IBS_OP && (code.config & IBS_COUNTS_OPERATIONS));

		code.type = PERF_TYPE_HARDWARE;
		code.config =
			by_instruction ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES;
	}
	return !cpu_trial_encode(&attempt->trial, code.type, code.config, event->config1, encoding);
}

static void choose_period(const struct attempt *attempt, const struct sampler *sampler,
			  struct setup_event *encoding)
{
	const struct event *event = sampler->event;
	uint64_t frequency = event->frequency ? event->frequency : attempt->settings->frequency;
	uint64_t period =
		event->period || event->frequency ? event->period : attempt->settings->period;

	if (period && sampler->is_clock) {
		uint64_t mhz = attempt->samplers->part->mhz;

		period = period < INT64_MAX / mhz ? (period * mhz + NS_PER_US - 1) / NS_PER_US
						  : INT64_MAX;
	}
	if (frequency > HIGHEST_FREQUENCY)
		frequency = HIGHEST_FREQUENCY;
	encoding->jitters = !period;
	encoding->period =
		period ? period : mean_period(&attempt->samplers->setup, encoding, frequency);
}

static void choose_fields(const struct record_settings *settings, struct sampler *sampler,
			  struct setup_event *encoding)
{
	bool implied = is_memory_event(sampler->event) && !settings->branch_filter;

	sampler->data = settings->data || implied;
	sampler->weight = settings->weight || implied;
	encoding->sample = encode_sample_fields(
		(sampler->data ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC : 0U) |
		(sampler->weight ? PERF_SAMPLE_WEIGHT : 0U));
	encoding->branches = branch_filter_for_driver(settings->branch_filter);
}

static int add(struct attempt *attempt, const struct setup_event *encoding)
{
	struct cpu_setup *setup = &attempt->samplers->setup;
	struct pmukit_event_attr auxiliary = { .size = sizeof(auxiliary) };
	struct setup_event member = *encoding;
	int status = -(int)cpu_trial_add(&attempt->trial, encoding).error;

	if (status != -PMUKIT_EAUXILIARY ||
	    !part_encode(setup->part, PMUKIT_MEM_LOADS_AUX, &auxiliary))
		return status;
	status = -(int)cpu_trial_add(&attempt->trial,
				     &(struct setup_event){
					     .config = auxiliary.config,
					     .joins_group = member.joins_group,
					     .pinned = member.pinned,
					     .exclusive = member.exclusive,
				     })
			  .error;
	if (status)
		return status;
	member.joins_group = true;
	member.pinned = member.exclusive = false;
	status = -(int)cpu_trial_add(&attempt->trial, &member).error;
	setup->nr_events -= status != 0;
	return status;
}

/* On AMD, precise cycles are IBS op samples. */
static int add_at_level(struct attempt *attempt, struct setup_event encoding, unsigned int level)
{
	const struct samplers *samplers = attempt->samplers;
	struct pmukit_event_attr cycles = { .size = sizeof(cycles) };

	if (encoding.unit != PMUKIT_UNIT_CORE || !level)
		return add(attempt, &encoding);
	if (!(samplers->part->facilities & PMUKIT_MODEL_HAS_IBS)) {
		encoding.precise = level;
		return add(attempt, &encoding);
	}
	if (level == MAX_PRECISE || !part_encode(samplers->setup.part, PMUKIT_CYCLES, &cycles) ||
	    encoding.config != cycles.config)
		return -PMUKIT_EPRECISE;
	encoding.unit = PMUKIT_UNIT_IBS_OP;
	encoding.config = 0;
	return add(attempt, &encoding);
}

/* Only PEBS knows a data address, so an event that is there for those is always precise. */
static int add_sampler(struct attempt *attempt, struct sampler *sampler,
		       const struct setup_event *encoding)
{
	const struct event *event = sampler->event;
	unsigned int least = event->precise ? event->precise : is_memory_event(event);
	bool as_precise_as_possible =
		(event->modifiers & MODIFIER_MAX_PRECISE) || least > event->precise;
	int status;

	sampler->precise = as_precise_as_possible ? MAX_PRECISE : least;
	while ((status = add_at_level(attempt, *encoding, sampler->precise)) &&
	       sampler->precise > least)
		sampler->precise--;
	return status;
}

static const char *explain_period(struct attempt *attempt, struct sampler *sampler,
				  struct setup_event encoding)
{
	while (++encoding.period <= LONGEST_MINIMUM) {
		if (!add_sampler(attempt, sampler, &encoding)) {
			snprintf(attempt->reason, sizeof(attempt->reason),
				 "its shortest period on %s is %" PRIu64,
				 attempt->samplers->part->name, encoding.period);
			return attempt->reason;
		}
	}
	return pmukit_strerror(PMUKIT_EPERIOD);
}

static const char *open_event(struct attempt *attempt, const struct event *event, bool joins_group)
{
	struct samplers *samplers = attempt->samplers;
	struct cpu_setup *setup = &samplers->setup;
	struct sampler *sampler = &samplers->list[samplers->count];
	struct setup_event encoding = {
		.joins_group = joins_group,
		.pinned = !joins_group && (event->modifiers & MODIFIER_PINNED),
		.exclusive = !joins_group && (event->modifiers & MODIFIER_EXCLUSIVE),
	};
	int status;

	*sampler =
		(struct sampler){ .event = event, .is_clock = event_code_is_clock(&event->code) };
	attempt->depends_on_part = event->code.type != PERF_TYPE_RAW;
	if (!encode(attempt, event, &encoding))
		return "this part has no such event";
	sampler->grade = cpu_setup_grade(setup, &encoding);
	if (sampler->grade == PMUKIT_GRADE_NOT_SUPPORTED)
		return "the model has no source for it";
	cpu_setup_simulate(setup, cpu_setup_needs(setup, &encoding));
	choose_period(attempt, sampler, &encoding);
	choose_fields(attempt->settings, sampler, &encoding);
	if (event_is_ibs(event)) {
		cpu_trial_encode(&attempt->trial, event->code.type, event->code.config,
				 event->config1, &encoding);
		/* The model takes each instruction for one fetch and one operation. */
		sampler->grade = PMUKIT_GRADE_ESTIMATED;
	}
	status = add_sampler(attempt, sampler, &encoding);
	attempt->depends_on_part = status != -PMUKIT_EPERIOD;
	if (status == -PMUKIT_EPERIOD)
		return explain_period(attempt, sampler, encoding);
	if (status)
		return pmukit_strerror(status);
	if (event_is_ibs(event) || (sampler->precise && (sampler->data || sampler->weight)))
		cpu_setup_simulate(setup, PMUKIT_SIMULATE_CACHES);
	/* Its registers have a bit for a mispredicted branch, and no way to say "unknown". */
	if (event->code.type == EVENT_TYPE_IBS_OP)
		cpu_setup_simulate(setup, PMUKIT_SIMULATE_BRANCHES);
	sampler->index = setup->nr_events - 1;
	samplers->count++;
	return NULL;
}

static const char *open_each(struct attempt *attempt)
{
	const struct event_list *list = &attempt->samplers->events;
	bool group_has_begun = false;

	for (const struct event *event = list->events; event < list->events + list->count;
	     event++) {
		const char *refusal = unavailable(event);

		attempt->culprit = event;
		attempt->depends_on_part = false;
		group_has_begun &= event->joins_group;
		/* It takes no samples, and is added wherever the driver needs it. */
		if (is_auxiliary(event) && event + 1 < list->events + list->count &&
		    event[1].joins_group)
			continue;
		if (!refusal && attempt->samplers->setup.nr_events + 2 > CPU_SETUP_EVENTS)
			refusal = "there are too many events";
		if (!refusal)
			refusal = open_event(attempt, event, group_has_begun);
		if (refusal)
			return refusal;
		group_has_begun = true;
	}
	return NULL;
}

/* Return: NULL, or why not. */
static const char *try_to_open(struct attempt *attempt)
{
	const char *refusal = cpu_trial_start(&attempt->trial, &attempt->samplers->setup);

	attempt->samplers->ibs_capabilities = attempt->trial.info.ibs_capabilities;
	return refusal ? refusal : open_each(attempt);
}

static bool works_on(const struct pmukit_model_part *part, const struct event_list *events,
		     const struct record_settings *settings)
{
	struct samplers *trial = calloc(1, sizeof(*trial));
	bool works = trial;

	if (!trial)
		return false;
	trial->part = part;
	snprintf(trial->setup.part, sizeof(trial->setup.part), "%s", part->name);
	works = event_list_translate(&trial->events, events, part->name);
	works = works && !try_to_open(&(struct attempt){ .samplers = trial, .settings = settings });
	samplers_free(trial);
	free(trial);
	return works;
}

/* Return: a part that can do all that is asked: if possible of the same vendor, and later. */
static const struct pmukit_model_part *better_part(const struct pmukit_model_part *refusing,
						   const struct event_list *events,
						   const struct record_settings *settings)
{
	const struct pmukit_model_part *part, *best = NULL;
	bool is_later = false;
	int best_merit = -1;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		int merit = part->vendor == refusing->vendor ? 1 + is_later : 0;

		is_later |= part == refusing;
		if (part != refusing && merit > best_merit && works_on(part, events, settings)) {
			best = part;
			best_merit = merit;
		}
	}
	return best;
}

static bool refuse(const struct attempt *attempt, const char *reason, struct error *error)
{
	const struct pmukit_model_part *part = attempt->samplers->part, *better;

	if (!attempt->culprit)
		return error_set(error, "cannot start a modelled %s: %s", part->name, reason);
	better = attempt->depends_on_part
			 ? better_part(part, &attempt->samplers->events, attempt->settings)
			 : NULL;
	if (better)
		return error_set(error, "%s cannot sample %s: %s; --cpu %s can", part->name,
				 attempt->culprit->label, reason, better->name);
	return error_set(error, "cannot sample %s: %s", attempt->culprit->label, reason);
}

bool samplers_open(struct samplers *samplers, const struct record_settings *settings,
		   struct error *error)
{
	struct attempt attempt = { .samplers = samplers, .settings = settings };
	const char *refusal;

	samplers->part = pmukit_model_part_named(samplers->setup.part);
	refusal = try_to_open(&attempt);
	if (refusal)
		return refuse(&attempt, refusal, error);
	for (size_t i = 0; i < samplers->events.count; i++)
		if (event_is_hardware(&samplers->events.events[i]))
			event_label_privileges(&samplers->events.events[i]);
	if (settings->mispredicts)
		cpu_setup_simulate(&samplers->setup, PMUKIT_SIMULATE_BRANCHES);
	return true;
}

void samplers_free(struct samplers *samplers)
{
	event_list_free(&samplers->events);
}

struct sampler *samplers_find(struct samplers *samplers, uint32_t index)
{
	for (size_t i = 0; i < samplers->count; i++)
		if (samplers->list[i].index == index)
			return &samplers->list[i];
	return NULL;
}

uint64_t sampler_amount(const struct samplers *samplers, const struct sampler *sampler,
			uint64_t events)
{
	uint64_t mhz = samplers->part->mhz;

	return sampler->is_clock ? events / mhz * NS_PER_US + events % mhz * NS_PER_US / mhz
				 : events;
}
