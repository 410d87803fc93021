/* SPDX-License-Identifier: MIT */
/* What the pieces of the event list parser share. */
#ifndef EVENTS_PARSER_H
#define EVENTS_PARSER_H

#include "events/event_list.h"
#include "events/names.h"

/* In the order of enum event_modifier's bits. */
#define MODIFIER_LETTERS "ukhGHIpPSDWeb"

struct parser {
	const char *text;
	const char *cursor;
	const char *part;
	struct event_error *error;
	bool is_lenient;
	bool is_quiet;
	bool in_file; /* the text is the terms that an event file gives */
};

struct word {
	const char *start;
	char text[EVENT_LABEL_SIZE];
};

/* Like every function here that fails, it returns false with the parser's error filled in. */
bool parser_fail(struct parser *parser, const char *where, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* For a @problem that names its own file and line. */
bool parser_fail_in_file(struct parser *parser, const char *problem);

/* Return: the next character that is not white space, at which it leaves the cursor. */
char parser_peek(struct parser *parser);

/* Passes the next character if it is @wanted. */
bool parser_accept(struct parser *parser, char wanted);

/* Passes commas too. Return: as parser_peek(). */
char parser_next_item(struct parser *parser);

/* Whether a colon follows, and after it something other than modifiers. */
bool parser_at_tracepoint(const struct parser *parser);

/* Reads a name or a number. @expected says which, should there be none. */
bool parser_word(struct parser *parser, struct word *word, const char *expected);

/* Adds to the label of @event, which fails if that grows too long. */
bool parser_label(struct parser *parser, struct event *event, const char *text);

/* Return: whether @name has the form rNNN. It may be respelt. */
bool parser_find_raw(char *name, struct event_code *code);

/* Return: whether @word names an event, or has the form rNNN. It may be respelt. */
bool parser_find_event(const struct parser *parser, struct word *word, struct named_event *found);

enum lookup {
	LOOKUP_NONE,
	LOOKUP_FOUND,
	LOOKUP_FAILED
};

/* Looks in @box, or with NULL in all. It fails for an event that the model cannot encode. */
struct pmukit_uncore_info;
enum lookup parser_find_uncore(struct parser *parser, const struct pmukit_uncore_info *box,
			       struct word *word, struct named_event *found);

/* Fails with what @word may have been meant as: an event, or a name already in @nearest. */
struct nearest;
bool parser_unknown_event(struct parser *parser, struct word *word, struct nearest *nearest);

/* Reads the rest of HEAD/TERM,TERM=VALUE/, from after the first slash. */
bool parse_terms(struct parser *parser, struct word *head, struct event *event);

#endif
