/* SPDX-License-Identifier: MIT */
/* Reads the output of stat -j, ours or perf's. Threads and intervals are added up. */
#include "profile/results_reader.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_COUNT 1e30L /* scaling can pass 64 bits */

static const char *const setting_keys[SETTINGS] = {
	[SETTING_PART] = "part",     [SETTING_ISA] = "isa",	      [SETTING_CACHE] = "cache",
	[SETTING_TIMING] = "timing", [SETTING_PACKAGES] = "packages", [SETTING_REGIONS] = "regions",
};

/* perf's keys for the parts of a total. */
static const char *const part_keys[] = { "interval", "thread", "cpu",  "core",
					 "die",	     "socket", "node", NULL };

struct stat_parser {
	struct results_reader *reader;
	struct results *results;
	struct count_table seen; /* rows so far, by event and part */
	bool incomplete;
	bool more_follow;
};

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static uint32_t name_of(struct stat_parser *parser, const json_t *value)
{
	if (!value)
		return NAME_NONE;
	if (json_is_string(value))
		return names_add(parser->results->names, json_string_value(value));
	return names_format(parser->results->names, "%.15g", json_number_value(value));
}

/* A list may name an event twice, as in two groups. The second is "NAME #2". */
static uint32_t event_name(struct stat_parser *parser, const json_t *object, uint32_t label)
{
	struct location key = { .function = label };
	struct names *names = parser->results->names;
	uint64_t nth;

	key.home = name_of(parser, json_object_get(object, part_keys[0]));
	for (size_t i = 1; part_keys[i] && !key.file; i++)
		key.file = name_of(parser, json_object_get(object, part_keys[i]));
	nth = ++*count_table_at(&parser->seen, key);
	return nth == 1 ? label
			: names_format(names, "%s #%u", names_text(names, label), (unsigned)nth);
}

static struct results_event *event_named(struct results *results, uint32_t name)
{
	for (size_t i = 0; i < results->nr_events; i++)
		if (results->events[i].name == name)
			return &results->events[i];
	if (results->nr_events == RESULTS_EVENTS)
		return NULL;
	results->events[results->nr_events].name = name;
	return &results->events[results->nr_events++];
}

static bool take_value(struct stat_parser *parser, struct results_event *event, const json_t *value)
{
	const char *text = json_string_value(value);
	long double count = json_number_value(value);
	char *end = NULL;

	if (text && *text == '<') /* not counted, or not supported */
		return true;
	if (text && isdigit((unsigned char)*text))
		count = strtold(text, &end);
	if ((text ? !end || *end : !json_is_number(value)) || count < 0 || count > LARGEST_COUNT)
		return reader_refuse_line(parser->reader, "\"counter-value\" is not a count");
	event->total += count;
	event->counted = true;
	return true;
}

static void take_settings(struct stat_parser *parser, const json_t *object)
{
	const json_t *warnings = json_object_get(object, "warnings");
	const json_t *complete = json_object_get(object, "complete");

	for (size_t i = 0; i < SETTINGS; i++)
		if (setting_keys[i] && !parser->results->settings[i])
			parser->results->settings[i] =
				name_of(parser, json_object_get(object, setting_keys[i]));
	for (size_t i = 0; i < json_array_size(warnings); i++)
		if (json_is_string(json_array_get(warnings, i)))
			reader_keep_warning(parser->reader,
					    json_string_value(json_array_get(warnings, i)));
	parser->results->ours |= json_object_get(object, "grade") != NULL;
	parser->incomplete |= complete && !json_is_true(complete);
	parser->more_follow = json_is_true(json_object_get(object, "more"));
}

static bool take_row(struct stat_parser *parser, const json_t *object)
{
	const json_t *value = json_object_get(object, "counter-value");
	uint32_t label = names_add(parser->results->names, text_of(object, "event"));
	struct results_event *event;

	take_settings(parser, object);
	if (!value && !label && json_object_get(object, "metric-unit"))
		return true;
	if (!value || !label)
		return reader_refuse_line(parser->reader,
					  "a row of stat -j has \"event\" and \"counter-value\"");
	event = event_named(parser->results, event_name(parser, object, label));
	if (!event)
		return reader_refuse(parser->reader, "it has more than %d events", RESULTS_EVENTS);
	event->includes_overhead |= strstr(text_of(object, "note"), "overhead") != NULL;
	return take_value(parser, event, value);
}

static bool take_line(struct stat_parser *parser)
{
	json_t *object = json_loads(parser->reader->line, JSON_DECODE_INT_AS_REAL, NULL);
	bool good = json_is_object(object)
			    ? take_row(parser, object)
			    : reader_refuse_line(parser->reader, "not one whole JSON object");

	json_decref(object);
	return good;
}

static bool parse(struct stat_parser *parser, size_t headers)
{
	struct results_reader *reader = parser->reader;

	do {
		headers += reader_after(reader->line, STAT_HEADER) != NULL;
		if (headers > 1)
			return reader_refuse(reader, "it holds several runs, as after --append");
		if (*reader->line != '#' && !take_line(parser))
			return false;
	} while (reader_next(reader));
	if (parser->more_follow)
		return reader_refuse(reader, "it is truncated: its last row says that more follow");
	return !parser->incomplete || reader_refuse_incomplete(reader);
}

bool read_stat(struct results_reader *reader, size_t headers_seen)
{
	struct stat_parser parser = { reader, reader->results, { .width = 1 }, false, false };
	bool good;

	reader->results->kind = RESULTS_STAT;
	good = parse(&parser, headers_seen);
	count_table_free(&parser.seen);
	return good;
}
