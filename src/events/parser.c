/* SPDX-License-Identifier: MIT */
/* The words of an event list. */
#include "events/parser.h"

#include "events/names.h"
#include "events/uncore_names.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE	"\xc2\xa0"

bool parser_fail(struct parser *parser, const char *where, const char *format, ...)
{
	va_list arguments;

	parser->error->offset = (size_t)(where - parser->text);
	va_start(arguments, format);
	vsnprintf(parser->error->message, sizeof(parser->error->message), format, arguments);
	va_end(arguments);
	return false;
}

static bool skip(struct parser *parser, const char *text)
{
	if (strncmp(parser->cursor, text, strlen(text)) != 0)
		return false;
	parser->cursor += strlen(text);
	return true;
}

char parser_peek(struct parser *parser)
{
	do
		parser->cursor += strspn(parser->cursor, " \t\r\n");
	while (skip(parser, BYTE_ORDER_MARK) || skip(parser, NO_BREAK_SPACE));
	return *parser->cursor;
}

bool parser_accept(struct parser *parser, char wanted)
{
	if (parser_peek(parser) != wanted)
		return false;
	parser->cursor++;
	return true;
}

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

bool parser_word(struct parser *parser, struct word *word, const char *expected)
{
	size_t length = 0;

	parser_peek(parser);
	word->start = parser->cursor;
	while (length < sizeof(word->text) - 1 && is_word_character(*parser->cursor))
		word->text[length++] = *parser->cursor++;
	word->text[length] = '\0';
	if (!length)
		return parser_fail(parser, word->start, "expected %s", expected);
	if (is_word_character(*parser->cursor))
		return parser_fail(parser, word->start, "longer than %zu characters", length);
	return true;
}

bool parser_label(struct parser *parser, struct event *event, const char *text)
{
	size_t used = strlen(event->label), length = strlen(text);

	if (used + length >= EVENT_LABEL_SIZE)
		return parser_fail(parser, parser->cursor, "the event is longer than %d characters",
				   EVENT_LABEL_SIZE - 1);
	memcpy(event->label + used, text, length + 1);
	return true;
}

bool parser_find_raw(char *name, struct event_code *code)
{
	uint64_t config;
	char *end;

	if (tolower((unsigned char)name[0]) != 'r' || !isxdigit((unsigned char)name[1]))
		return false;
	errno = 0;
	config = strtoull(name + 1, &end, 16);
	if (errno || *end)
		return false;
	name[0] = 'r';
	*code = (struct event_code){ PERF_TYPE_RAW, config };
	return true;
}

bool parser_find_event(const struct parser *parser, struct word *word, struct named_event *found)
{
	const struct vendor_name *name = vendor_name_find(parser->part, word->text);

	*found = (struct named_event){ .code = { PERF_TYPE_RAW, name ? name->config : 0 } };
	return name || generic_name_find(word->text, &found->code) ||
	       parser_find_raw(word->text, &found->code) ||
	       kernel_name_find(parser->part, word->text, found);
}

bool parser_unknown_event(struct parser *parser, const struct word *word, struct nearest *nearest)
{
	const char *other_part = vendor_name_part(word->text);
	char suggestion[NEAREST_TEXT_SIZE], parts[UNCORE_PARTS_SIZE];
	const char *pmu;

	if (uncore_pmu_find(parser->part, word->text, &pmu))
		return parser_fail(parser, word->start, "%s is a PMU; write %s/EVENT/", pmu, pmu);
	if (!other_part)
		other_part = uncore_parts_with(word->text, parts);
	if (other_part)
		return parser_fail(parser, word->start, "%s has no event '%s'; try --cpu %s",
				   parser->part, word->text, other_part);
	generic_names_offer(nearest);
	vendor_names_offer(parser->part, nearest);
	uncore_names_offer(parser->part, nearest);
	if (!nearest->count)
		return parser_fail(
			parser, word->start,
			"unknown event '%s'; there are no tracepoints, and of the vendors' "
			"names only those that the model can count",
			word->text);
	return parser_fail(parser, word->start, "unknown event '%s'%s", word->text,
			   nearest_suggestion(nearest, suggestion));
}
