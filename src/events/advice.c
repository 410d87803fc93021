/* SPDX-License-Identifier: MIT */
/* Tries advice, by opening a copy of the list with another modifier, flag, part or command. */
#include "events/open.h"

#include "util/memory.h"

#include <stdio.h>
#include <stdlib.h>

#define WHOLE_LIST SIZE_MAX

/* A copy of what was asked for, which may be changed. */
struct variant {
	struct open_target target;
	struct cpu_setup setup;
	struct uncore_setup uncore;
	struct event_list events;
};

static struct variant *variant_of(const struct open_target *target, const struct event *events,
				  size_t count)
{
	struct variant *variant = memory_zeroed(1, sizeof(*variant));

	variant->setup = *target->setup;
	variant->target = *target;
	variant->target.setup = &variant->setup;
	variant->target.uncore = &variant->uncore;
	for (size_t i = 0; i < count; i++)
		*APPEND(variant->events.events, variant->events.count) = events[i];
	return variant;
}

/* Frees @variant. Return: whether its event @index opens, or with WHOLE_LIST all of them. */
static bool variant_opens(struct variant *variant, size_t index)
{
	size_t count = variant->events.count;
	struct opened_event *opened = memory_zeroed(count, sizeof(*opened));
	struct error ignored;
	bool opens = events_open(&variant->target, &variant->events, opened, &ignored) &&
		     !(index == WHOLE_LIST ? first_refused(opened, count)
					   : first_refused(opened + index, 1));

	event_list_free(&variant->events);
	free(variant);
	free(opened);
	return opens;
}

bool events_open_on(const struct open_target *target, const struct event_list *events,
		    const struct pmukit_model_part *part)
{
	bool has_smt = part->facilities & PMUKIT_MODEL_HAS_SMT;
	bool smt = target->setup->smt_chosen ? target->setup->smt : has_smt;
	struct pmukit_simulator_options simulator = { .size = sizeof(simulator) };
	struct variant *variant;
	struct error ignored;

	pmukit_simulator_defaults(part, &simulator);
	if (target->real || (smt && !has_smt) ||
	    (target->cache && !cache_geometry_apply(target->cache, &simulator, &ignored)))
		return false;
	variant = variant_of(target, events->events, events->count);
	variant->target.spare_pmus = false;
	variant->setup.smt = smt;
	snprintf(variant->setup.part, sizeof(variant->setup.part), "%s", part->name);
	return variant_opens(variant, WHOLE_LIST);
}

/* Return: a part that can do all that is asked: if possible of the same vendor, and later. */
static const struct pmukit_model_part *better_part(const struct open_target *target,
						   const struct event_list *events)
{
	const struct pmukit_model_part *refusing = pmukit_model_part_named(target->setup->part);
	const struct pmukit_model_part *part, *best = NULL;
	bool is_later = false;
	int best_merit = -1;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		int merit = part->vendor == refusing->vendor ? 1 + is_later : 0;
		struct event_list translated = { 0 };

		is_later |= part == refusing;
		if (part != refusing && merit > best_merit &&
		    event_list_translate(&translated, events, part->name) &&
		    events_open_on(target, &translated, part)) {
			best = part;
			best_merit = merit;
		}
		event_list_free(&translated);
	}
	return best;
}

/* A list with an event that was refused. */
struct refused_list {
	const struct open_target *target;
	const struct event_list *events;
	size_t culprit;
	size_t must_open; /* the same, or WHOLE_LIST */
};

/* Modifiers may have come from the group, so all of its members get the change. */
static bool opens_with_modifiers(const struct refused_list *asked, unsigned int added,
				 unsigned int removed)
{
	size_t count = asked->events->count, at = asked->culprit;
	struct variant *variant = variant_of(asked->target, asked->events->events, count);
	struct event *events = variant->events.events;

	while (events[at].joins_group)
		at--;
	do
		events[at].modifiers = (events[at].modifiers | added) & ~removed;
	while (++at < count && events[at].joins_group);
	return variant_opens(variant, asked->must_open);
}

static bool opens_without_smt(const struct refused_list *asked)
{
	struct variant *variant =
		variant_of(asked->target, asked->events->events, asked->events->count);

	variant->setup.smt = false;
	return variant_opens(variant, asked->must_open);
}

/* The other command is given the culprit alone, with its default options. */
static bool opens_to(const struct refused_list *asked, enum open_purpose purpose)
{
	struct variant *variant =
		variant_of(asked->target, &asked->events->events[asked->culprit], 1);

	variant->target.purpose = purpose;
	variant->target.spare_pmus = false;
	variant->target.sampling = (struct sampling){ .frequency = DEFAULT_FREQUENCY };
	return variant_opens(variant, 0);
}

static void advise_leaving_out(struct error *text, unsigned int modifiers)
{
	error_append(text, "; leave out the modifier%s ", modifiers & (modifiers - 1) ? "s" : "");
	for (; modifiers; modifiers &= modifiers - 1)
		error_append(text, "%c", MODIFIER_LETTERS[__builtin_ctz(modifiers)]);
}

/* Whether another part is worth trying. It would read a bad raw encoding as some other event. */
static bool depends_on_part(const struct refusal *refusal)
{
	uint32_t error = refusal->driver.error;

	if (refusal->cause == REFUSAL_DRIVER && error != PMUKIT_ECONFIG && error != PMUKIT_ENOEVENT)
		return error != PMUKIT_EPERIOD;
	return refusal->event->code.type != PERF_TYPE_RAW &&
	       (refusal->cause == REFUSAL_DRIVER || refusal->cause == REFUSAL_NO_SUCH_EVENT ||
		refusal->cause == REFUSAL_NO_SOURCE);
}

const char *refusal_explain(const struct open_target *target, const struct event_list *events,
			    const struct opened_event *opened, struct error *text)
{
	const struct refusal *refusal = &opened->refusal;
	const bool counts = target->purpose == OPEN_TO_COUNT;
	const size_t culprit = (size_t)(opened->event - events->events);
	const struct refused_list asked = { target, events, culprit,
					    counts ? culprit : WHOLE_LIST };
	const struct pmukit_model_part *part;

	refusal_text(refusal, text);
	if (refusal->modifiers && opens_with_modifiers(&asked, 0, refusal->modifiers))
		advise_leaving_out(text, refusal->modifiers);
	if (refusal->rival && opens_with_modifiers(&asked, MODIFIER_WEAK, 0))
		error_append(text, "; end it with :W to split it");
	if (refusal->rival && target->setup->smt && opens_without_smt(&asked))
		error_append(text, "; it fits with --smt off");
	if (refusal->cause == REFUSAL_IBS_COUNT && opens_to(&asked, OPEN_TO_SAMPLE))
		error_append(text, "; use pmukit record");
	if (refusal->cause == REFUSAL_UNCORE_SAMPLE && opens_to(&asked, OPEN_TO_COUNT))
		error_append(text, "; use pmukit stat");
	/* `stat` goes on without the event, so a search of all parts would delay its start. */
	part = target->purpose == OPEN_TO_SAMPLE && depends_on_part(refusal)
		       ? better_part(target, events)
		       : NULL;
	if (part)
		error_append(text, "; --cpu %s can", part->name);
	return text->message;
}
