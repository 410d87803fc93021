/* SPDX-License-Identifier: MIT */
/* The tokenizer for lists of events and of metrics. */
#include "events/parser.h"

#include "util/byte_order_mark.h"

#include <ctype.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

bool parser_point_at(struct list_parser *parser, const char *where)
{
	parser->error->has_offset = where;
	parser->error->offset = where ? (size_t)(where - parser->text) : 0;
	return false;
}

static bool skip(struct list_parser *parser, const char *text)
{
	if (strncmp(parser->cursor, text, strlen(text)) != 0)
		return false;
	parser->cursor += strlen(text);
	return true;
}

char parser_peek(struct list_parser *parser)
{
	do
		parser->cursor += strspn(parser->cursor, " \t\r\n");
	while (skip(parser, BYTE_ORDER_MARK) || skip(parser, NO_BREAK_SPACE));
	return *parser->cursor;
}

bool parser_accept(struct list_parser *parser, char wanted)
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

bool parser_word(struct list_parser *parser, struct word *word, const char *expected)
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

bool parser_label(struct list_parser *parser, struct event *event, const char *text)
{
	size_t used = strlen(event->label), length = strlen(text);

	if (used + length >= EVENT_LABEL_SIZE)
		return parser_fail(parser, parser->cursor, "the event is longer than %d characters",
				   EVENT_LABEL_SIZE - 1);
	memcpy(event->label + used, text, length + 1);
	return true;
}

/* Commas and white space both part the items of a list, and empty items do no harm. */
char parser_next_item(struct list_parser *parser)
{
	while (parser_accept(parser, ','))
		;
	return parser_peek(parser);
}

bool parser_at_tracepoint(const struct list_parser *parser)
{
	const char *rest = parser->cursor + 1;

	if (*parser->cursor != ':')
		return false;
	rest += strspn(rest, MODIFIER_LETTERS);
	return is_word_character(*rest) || *rest == '*';
}
