/* SPDX-License-Identifier: MIT */
/* Reads each function's own counts from Cachegrind's format, and Callgrind's extension of it. */
#include "profile/results_reader.h"

#include "base/array.h"
#include "profile/format.h"
#include "symbols/function_name.h"
#include "util/memory.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t"

struct cachegrind_parser {
	struct results_reader *reader;
	struct results *results;
	bool callgrind;
	bool has_complete_line, complete;
	size_t positions;	     /* fields before the counts of a line */
	struct count_table numbered; /* Callgrind gives a name a number, and then uses only that */
	uint32_t next_home;
	struct location function;
	bool in_function;
	bool in_call; /* the next counts are a callee's, which has them under its own name too */
	bool ended;
	uint64_t sums[RESULTS_EVENTS];
	uint32_t *legends; /* "Ir = instructions, exact" */
	size_t nr_legends;
};

static const char *const setting_keys[SETTINGS] = {
	[SETTING_PART] = KEY_PART,	 [SETTING_ISA] = KEY_ISA,
	[SETTING_HOST] = KEY_HOST,	 [SETTING_CACHE] = KEY_CACHE,
	[SETTING_REGIONS] = KEY_REGIONS, [SETTING_THREADS] = KEY_THREADS,
	[SETTING_STATUS] = KEY_STATUS,	 [SETTING_I1] = "I1 cache",
	[SETTING_D1] = "D1 cache",	 [SETTING_LL] = "LL cache",
};

static const char *const callgrind_headers[] = {
	"version:", "creator:", "pid:", "part:", "thread:", "event:",
};

/* They say where code lies, or where it jumps; neither changes a function's count. */
static const char *const skipped_lines[] = {
	"fl=", "fi=", "fe=", "ob=", "cob=", "cfi=", "cfl=", "jfi=", "jump=", "jcnd=",
};

static bool starts_with_any(char *line, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (reader_after(line, prefixes[i]))
			return true;
	return false;
}

static char *next_field(char *field)
{
	field += strcspn(field, SPACES);
	return field + strspn(field, SPACES);
}

static bool take_version(struct cachegrind_parser *parser, const char *value)
{
	char *end;
	unsigned long version = strtoul(value, &end, 10);

	parser->results->ours = true;
	if (*end || !version)
		return reader_refuse_line(parser->reader, "not a format version");
	return version <= FORMAT_VERSION ||
	       reader_refuse(parser->reader,
			     "its format is version %lu, and this pmukit reads up to %d", version,
			     FORMAT_VERSION);
}

static bool take_description(struct cachegrind_parser *parser, char *key)
{
	struct results *results = parser->results;
	char *colon = strchr(key, ':'), *value;
	size_t length;

	if (!colon)
		return true;
	value = colon + 1 + strspn(colon + 1, SPACES);
	if (reader_after(key, KEY_VERSION ":"))
		return take_version(parser, value);
	if (reader_after(key, KEY_COMPLETE ":")) {
		parser->has_complete_line = true;
		parser->complete = strcasecmp(value, "yes") == 0;
	} else if (reader_after(key, KEY_WARNING ":")) {
		reader_keep_warning(parser->reader, value);
	} else if (reader_after(key, KEY_EVENT ":") && parser->nr_legends < RESULTS_EVENTS) {
		*APPEND(parser->legends, parser->nr_legends) = names_add(results->names, value);
	}
	length = (size_t)(colon - key);
	for (size_t i = 0; i < SETTINGS; i++)
		if (setting_keys[i] && strlen(setting_keys[i]) == length &&
		    !strncmp(key, setting_keys[i], length))
			results->settings[i] = names_add(results->names, value);
	return true;
}

static struct results_event event_named(const struct cachegrind_parser *parser, const char *name)
{
	struct names *names = parser->results->names;
	struct results_event event = { .name = names_add(names, name), .counted = true };
	size_t length = strlen(name);

	for (size_t i = 0; i < parser->nr_legends; i++) {
		const char *legend = names_text(names, parser->legends[i]);

		if (strncmp(legend, name, length) != 0 || strncmp(legend + length, " = ", 3) != 0)
			continue;
		legend += length + 3;
		event.has_rounds = strstr(legend, WITH_ROUNDS);
		event.alias = names_format(names, "%.*s", (int)strcspn(legend, SPACES), legend);
		return event;
	}
	event.has_rounds = strcmp(name, "Ir") == 0;
	event.alias = event.has_rounds ? names_add(names, "instructions") : NAME_NONE;
	return event;
}

static bool take_events(struct cachegrind_parser *parser, char *list)
{
	struct results *results = parser->results;
	char *rest;

	if (strstr(list, NO_BREAK_SPACE))
		return reader_refuse_line(parser->reader, "not a list of events");
	for (char *word = strtok_r(list, SPACES, &rest); word;
	     word = strtok_r(NULL, SPACES, &rest)) {
		if (results->nr_events == RESULTS_EVENTS)
			return reader_refuse(parser->reader, "it has more than %d events",
					     RESULTS_EVENTS);
		results->events[results->nr_events++] = event_named(parser, word);
	}
	results->functions.width = results->nr_events;
	return results->nr_events || reader_refuse_line(parser->reader, "no event is named");
}

static bool read_header(struct cachegrind_parser *parser)
{
	struct results_reader *reader = parser->reader;
	bool recognised = false;

	do {
		char *line = reader->line, *value;

		if ((value = reader_after(line, "events:")))
			return take_events(parser, value);
		if ((value = reader_after(line, "desc:"))) {
			if (!take_description(parser, value))
				return false;
		} else if ((value = reader_after(line, "positions:"))) {
			for (parser->positions = 0; *value; value = next_field(value))
				parser->positions++;
		} else if (starts_with_any(line, callgrind_headers,
					   ARRAY_SIZE(callgrind_headers))) {
			parser->callgrind = true;
		} else if (*line != '#' && !reader_after(line, "cmd:")) {
			return reader_refuse_line(
				reader, recognised ? "not a line of a profile's header"
						   : "not a profile, nor the output of stat -j");
		}
		recognised = true;
	} while (reader_next(reader));
	return reader_refuse(reader, "it is truncated: it ends before its 'events:' line");
}

/* A count may be a dot, and those at the end may be left out. Both mean zero. */
static bool parse_counts(struct cachegrind_parser *parser, char *field, uint64_t *counts)
{
	size_t width = parser->results->nr_events;

	memset(counts, 0, width * sizeof(*counts));
	for (size_t i = 0; *field; i++, field = next_field(field)) {
		char *end = field + (*field == '.');

		if (i == width)
			return reader_refuse_line(parser->reader, "more counts than events");
		if (*field == '-')
			return reader_refuse_line(parser->reader,
						  "a negative count, as in cg_diff's output");
		errno = 0;
		if (isdigit((unsigned char)*field))
			counts[i] = strtoull(field, &end, 10);
		if (errno || (*end && !strchr(SPACES, *end)))
			return reader_refuse_line(parser->reader, "not a 64-bit count");
	}
	return true;
}

static bool take_counts(struct cachegrind_parser *parser, char *field)
{
	uint64_t counts[RESULTS_EVENTS];

	for (size_t i = 0; i < parser->positions; i++) {
		if (!strchr(SPACES, field[strspn(field, "0123456789abcdefxABCDEF+-*")]))
			return reader_refuse_line(parser->reader, "not a line number");
		field = next_field(field);
	}
	if (!parser->in_function)
		return reader_refuse_line(parser->reader, "counts before any fn= line");
	if (!parse_counts(parser, field, counts))
		return false;
	if (parser->in_call) {
		parser->in_call = false;
		return true;
	}
	for (size_t i = 0; i < parser->results->nr_events; i++)
		if (__builtin_add_overflow(parser->sums[i], counts[i], &parser->sums[i]))
			return reader_refuse_line(parser->reader, "the total exceeds 64 bits");
	count_table_add(&parser->results->functions, parser->function, counts);
	return true;
}

static uint32_t normalized(struct names *names, const char *text)
{
	bool mangled = text[0] == '_' && !strchr(text, ' ');
	char *name = mangled ? function_name_of(text) : memory_copy(text, strlen(text));
	uint32_t number;

	if (*name != '[')
		function_name_normalize(name);
	/* Callgrind names code without symbols by its address, which moves with every build. */
	number = names_add(names, *name && strncmp(name, "0x", 2) != 0 ? name : UNKNOWN);
	free(name);
	return number;
}

/* Return: the function that @text names, or NAME_NONE for a number that was never defined. */
static uint32_t function_named(struct cachegrind_parser *parser, char *text)
{
	struct names *names = parser->results->names;
	size_t digits = *text == '(' ? strspn(text + 1, "0123456789") : 0;
	char *name = digits ? reader_after(text + 1 + digits, ")") : NULL;
	uint64_t *known;

	if (!name || parser->results->ours)
		return normalized(names, text);
	known = count_table_at(&parser->numbered,
			       (struct location){ .line = (uint32_t)strtoul(text + 1, NULL, 10) });
	if (*name)
		*known = normalized(names, name);
	return (uint32_t)*known;
}

/* Code without symbols is one function with many homes, so that an object may change its name. */
static bool take_function(struct cachegrind_parser *parser, char *text)
{
	struct names *names = parser->results->names;
	uint32_t function = function_named(parser, text);

	if (function == NAME_NONE)
		return reader_refuse_line(parser->reader, "no function has this number");
	if (*text == '[' && text[strlen(text) - 1] == ']')
		parser->function = (struct location){ names_add(names, UNKNOWN), function, 0, 0 };
	else
		parser->function = (struct location){ function, parser->next_home, 0, 0 };
	parser->next_home = NAME_NONE;
	parser->in_function = true;
	return true;
}

static bool take_total(struct cachegrind_parser *parser, char *text)
{
	struct results *results = parser->results;
	uint64_t totals[RESULTS_EVENTS];

	if (!parse_counts(parser, text, totals))
		return false;
	for (size_t i = 0; i < results->nr_events; i++) {
		if (totals[i] != parser->sums[i])
			return reader_refuse(parser->reader,
					     "it is truncated or damaged: line %zu gives %" PRIu64
					     " for %.60s, but the functions add up to %" PRIu64,
					     parser->reader->line_number, totals[i],
					     names_text(results->names, results->events[i].name),
					     parser->sums[i]);
		results->events[i].total = totals[i];
	}
	parser->ended = true;
	return true;
}

static bool take_line(struct cachegrind_parser *parser, char *line)
{
	char *value;

	if (*line == '#')
		return true;
	if (parser->ended)
		return reader_refuse_line(parser->reader,
					  "more follows the total, but a file holds one profile");
	if (isdigit((unsigned char)*line) || strchr("+-*", *line))
		return take_counts(parser, line);
	if ((value = reader_after(line, HOME_PREFIX))) {
		parser->next_home = names_add(parser->results->names, value);
		return true;
	}
	if ((value = reader_after(line, "fn=")))
		return take_function(parser, value);
	if ((value = reader_after(line, "cfn=")) || (value = reader_after(line, "jfn="))) {
		function_named(parser, value);
		return true;
	}
	if (reader_after(line, "calls=")) {
		parser->in_call = true;
		return true;
	}
	/* Callgrind's summary comes first, and need not be the sum. */
	if ((value = reader_after(line, "summary:")))
		return parser->callgrind && !parser->in_function ? true : take_total(parser, value);
	if ((value = reader_after(line, "totals:")))
		return take_total(parser, value);
	return starts_with_any(line, skipped_lines, ARRAY_SIZE(skipped_lines)) ||
	       reader_refuse_line(parser->reader, "not a line of a profile");
}

static bool parse(struct cachegrind_parser *parser)
{
	struct results_reader *reader = parser->reader;

	if (!read_header(parser))
		return false;
	if (parser->results->ours && !parser->has_complete_line)
		return reader_refuse(reader, "it is damaged: it has no '" KEY_COMPLETE ":' line");
	if (parser->has_complete_line && !parser->complete)
		return reader_refuse_incomplete(reader);
	while (reader_next(reader))
		if (!take_line(parser, reader->line) || !reader_has_room(reader, &parser->numbered))
			return false;
	return parser->ended || reader_refuse(reader, "it is truncated: it has no final '%s' line",
					      parser->callgrind ? "totals:" : "summary:");
}

bool read_cachegrind(struct results_reader *reader)
{
	struct cachegrind_parser parser = {
		.reader = reader,
		.results = reader->results,
		.positions = 1,
		.numbered = { .width = 1 },
	};
	bool good;

	reader->results->kind = RESULTS_PROFILE;
	good = parse(&parser);
	count_table_free(&parser.numbered);
	free(parser.legends);
	return good;
}
