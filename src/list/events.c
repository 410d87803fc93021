/* SPDX-License-Identifier: MIT */
/* A part's events. Each name goes through the parser of -e, so what is shown is what -e does. */
#include "list/listing.h"

#include "events/catalogue.h"
#include "events/grade.h"
#include "events/names.h"
#include "events/term_table.h"
#include "util/memory.h"
#include "vpmu/cpu_trial.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[EVENT_KINDS] = {
	[KIND_HARDWARE] = "hardware", [KIND_CACHE] = "cache", [KIND_SOFTWARE] = "software",
	[KIND_TOOL] = "tool",	      [KIND_CORE] = "core",   [KIND_UNCORE] = "uncore",
	[KIND_IBS] = "ibs",
};

static const char *const source_names[] = {
	[NAME_PERF] = "perf",
	[NAME_FILE] = "file",
	[NAME_BUILT_IN] = "built in",
	[NAME_PFM] = "libpfm4",
};

struct gathered_events {
	const struct listing *listing;
	struct event_list parsed;
	json_t *by_kind[EVENT_KINDS]; /* objects, by name in lower case */
};

static enum event_kind kind_of(const struct event *event)
{
	switch (event->code.type) {
	case PERF_TYPE_HARDWARE:
		return KIND_HARDWARE;
	case PERF_TYPE_HW_CACHE:
		return KIND_CACHE;
	case PERF_TYPE_SOFTWARE:
		return KIND_SOFTWARE;
	case EVENT_TYPE_TOOL:
		return KIND_TOOL;
	case EVENT_TYPE_UNCORE:
		return KIND_UNCORE;
	default:
		return event_is_ibs(event) ? KIND_IBS : KIND_CORE;
	}
}

static json_t *counter_names(uint64_t counters)
{
	json_t *names = json_array();

	for (; counters; counters &= counters - 1) {
		int counter = __builtin_ctzll(counters);

		if (counter >= PMUKIT_COUNTER_METRIC(0))
			json_array_append_new(
				names,
				json_sprintf("metric%d", counter - PMUKIT_COUNTER_METRIC(0)));
		else if (counter >= PMUKIT_COUNTER_FIXED(0))
			json_array_append_new(
				names, json_sprintf("fixed%d", counter - PMUKIT_COUNTER_FIXED(0)));
		else
			json_array_append_new(names, json_sprintf("%d", counter));
	}
	return names;
}

/* The numbers are strings, since many readers of JSON round beyond 53 bits. */
static void add_encoding(json_t *entry, const struct listing *listing, const struct event *event)
{
	uint64_t listed = event->listed_counters[listing->machine.smt];
	char text[EVENT_LABEL_SIZE];

	term_spell_event(listing->machine.part, event, text);
	json_put(entry, "encoding", json_text(text));
	if (event->twin) {
		struct event twin = *event;
		char more[EVENT_LABEL_SIZE];

		twin.code.config ^= event->twin;
		term_spell_event(listing->machine.part, &twin, more);
		json_put(entry, "encoding", json_sprintf("%s + %s", text, more));
	}
	json_put(entry, "config", json_sprintf("0x%" PRIx64, event->code.config));
	json_put(entry, "config1", json_sprintf("0x%" PRIx64, event->config1));
	if (listing->part && !event_is_uncore(event))
		json_put(entry, "counters",
			 counter_names(part_counters(listing->machine.part, listing->machine.smt,
						     event->code.config, event->config1)));
	if (listed)
		json_put(entry, "listed_counters", counter_names(listed));
}

static void add_entry(struct gathered_events *gathered, enum event_kind kind, const char *name,
		      json_t *entry)
{
	char key[EVENT_LABEL_SIZE];
	size_t length = 0;

	for (; length < sizeof(key) - 1 && name[length]; length++)
		key[length] = (char)tolower((unsigned char)name[length]);
	key[length] = '\0';
	if (json_object_get(gathered->by_kind[kind], key))
		json_decref(entry);
	else
		json_put(gathered->by_kind[kind], key, entry);
}

/* A file's event that -e would refuse is still shown, with the reason. */
static void collect(void *context, const char *name, const char *description,
		    enum name_source source)
{
	struct gathered_events *gathered = context;
	const struct listing *listing = gathered->listing;
	const char *part = listing->machine.part;
	enum pmukit_grade grade = PMUKIT_GRADE_NOT_SUPPORTED;
	struct event *event = NULL;
	struct event_error error = { .why.message = "its name is not one word" };
	enum event_kind kind;
	json_t *entry;

	if (!listing_matches(listing, name, strlen(name)))
		return;
	gathered->parsed.count = 0;
	if (event_list_parse(&gathered->parsed, name, part, &error) && gathered->parsed.count == 1)
		event = gathered->parsed.events;
	if (event) {
		kind = kind_of(event);
		grade = event_grade(part, listing->machine.smt, event, &error.why);
	} else if (source == NAME_FILE) {
		kind = event_table_event(catalogue_files(part), name)->pmu ? KIND_UNCORE
									   : KIND_CORE;
	} else {
		return;
	}
	if (!(listing->kinds & 1U << kind) || (event && !event_make_raw(part, event)) ||
	    (listing->supported_only && grade == PMUKIT_GRADE_NOT_SUPPORTED))
		return;
	entry = json_pack("{so ss ss so ss}", "name", json_text(name), "kind", kind_names[kind],
			  "source", source_names[source], "description", json_text(description),
			  "grade", kind == KIND_IBS ? "samples only" : grade_name(grade));
	if (grade == PMUKIT_GRADE_NOT_SUPPORTED && kind != KIND_IBS)
		json_put(entry, event ? "reason" : "problem", json_text(error.why.message));
	if (event && (event_is_hardware(event) || event_is_uncore(event)))
		add_encoding(entry, listing, event);
	add_entry(gathered, kind, name, entry);
}

/* perf's own names keep their order, and the vendors' are sorted. */
static void append_kind(json_t *events, json_t *by_name, bool sorted)
{
	const char **keys = NULL;
	size_t count = 0;

	for (void *at = json_object_iter(by_name); at; at = json_object_iter_next(by_name, at))
		*APPEND(keys, count) = json_object_iter_key(at);
	if (sorted)
		memory_sort(keys, count, sizeof(*keys), order_by_text);
	for (size_t i = 0; i < count; i++)
		json_array_append(events, json_object_get(by_name, keys[i]));
	free(keys);
}

json_t *list_events(const struct listing *listing)
{
	struct gathered_events gathered = { .listing = listing };
	json_t *events = json_array();

	for (size_t kind = 0; kind < EVENT_KINDS; kind++)
		gathered.by_kind[kind] = json_object();
	names_visit(listing->machine.part, &(struct name_visitor){ collect, &gathered });
	event_list_free(&gathered.parsed);
	for (size_t kind = 0; kind < EVENT_KINDS; kind++) {
		append_kind(events, gathered.by_kind[kind], kind >= KIND_CORE);
		json_decref(gathered.by_kind[kind]);
	}
	return events;
}
