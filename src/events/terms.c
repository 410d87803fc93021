/* SPDX-License-Identifier: MIT */
/* The terms between an event's slashes, as in cpu/event=0xc4,umask=0x20,name=taken/. */
#include "events/parser.h"

#include "events/names.h"
#include "events/uncore_names.h"
#include "support/array.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	ON_INTEL = 1 << 0,
	ON_AMD = 1 << 1,
	ON_CORE = ON_INTEL | ON_AMD,
	ON_SOFTWARE = 1 << 2,
	ON_GENERIC = 1 << 3,
	ON_UNCORE = 1 << 4, /* beside the fields that the driver gives */
	ON_IBS_FETCH = 1 << 5,
	ON_IBS_OP = 1 << 6,
	ON_IBS = ON_IBS_FETCH | ON_IBS_OP,
	ON_ALL = ON_CORE | ON_SOFTWARE | ON_GENERIC | ON_IBS,
};

#define CONFIG	offsetof(struct event, code.config)
#define CONFIG1 offsetof(struct event, config1)
#define CONFIG2 offsetof(struct event, config2)

#define LIST_SIZE 400

/* A term's value is spread over the bits of its mask, lowest first. */
static const struct term {
	const char *name;
	size_t field;
	uint64_t mask;
	unsigned int where;
} terms[] = {
	{ "event", CONFIG, 0xff, ON_INTEL },
	{ "event", CONFIG, 0xf000000ff, ON_AMD },
	{ "umask", CONFIG, 0xff00, ON_CORE },
	{ "edge", CONFIG, 1 << 18, ON_CORE },
	{ "pc", CONFIG, 1 << 19, ON_INTEL },
	{ "any", CONFIG, 1 << 21, ON_INTEL },
	{ "inv", CONFIG, 1 << 23, ON_CORE },
	{ "cmask", CONFIG, 0xff000000, ON_CORE },
	{ "in_tx", CONFIG, 1ULL << 32, ON_INTEL },
	{ "in_tx_cp", CONFIG, 1ULL << 33, ON_INTEL },
	{ "offcore_rsp", CONFIG1, UINT64_MAX, ON_INTEL },
	{ "ldlat", CONFIG1, 0xffff, ON_INTEL },
	{ "frontend", CONFIG1, 0xffffff, ON_INTEL },
	{ "rand_en", CONFIG, 1ULL << 57, ON_IBS_FETCH },
	{ "l3missonly", CONFIG, 1ULL << 59, ON_IBS_FETCH },
	{ "l3missonly", CONFIG, 1 << 16, ON_IBS_OP },
	{ "cnt_ctl", CONFIG, 1 << 19, ON_IBS_OP },
	{ "ldlat", CONFIG1, 0xfff, ON_IBS_OP },
	{ "config", CONFIG, UINT64_MAX, ON_CORE | ON_SOFTWARE | ON_UNCORE | ON_IBS },
	{ "config1", CONFIG1, UINT64_MAX, ON_CORE | ON_UNCORE | ON_IBS },
	{ "config2", CONFIG2, UINT64_MAX, ON_UNCORE },
	{ "period", offsetof(struct event, period), INT64_MAX, ON_ALL },
	{ "freq", offsetof(struct event, frequency), INT64_MAX, ON_ALL },
};

static const struct {
	const char *name;
	uint32_t type;
} pmus[] = {
	{ "cpu", PERF_TYPE_RAW },
	{ "cpu_core", PERF_TYPE_RAW },
	{ "cpu_atom", PERF_TYPE_RAW },
	{ "software", PERF_TYPE_SOFTWARE },
	{ "ibs_fetch", EVENT_TYPE_IBS_FETCH },
	{ "ibs_op", EVENT_TYPE_IBS_OP },
};

/* The event so far. A name or a config gives the base, whose fields other terms replace. */
struct term_list {
	struct event *event;
	const struct pmukit_uncore_info *box; /* of an uncore event */
	uint64_t config_bits_set;
	bool has_config1;
	bool has_base;
	bool has_config;
	struct word name;
};

static unsigned int place_of(const struct parser *parser, const struct event *event)
{
	if (event_is_uncore(event))
		return ON_UNCORE;
	if (event_is_ibs(event))
		return event->code.type == EVENT_TYPE_IBS_OP ? ON_IBS_OP : ON_IBS_FETCH;
	if (event->code.type == PERF_TYPE_RAW)
		return part_is_amd(parser->part) ? ON_AMD : ON_INTEL;
	return event->code.type == PERF_TYPE_SOFTWARE ? ON_SOFTWARE : ON_GENERIC;
}

static const struct term *find_term(const char *name, unsigned int where)
{
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if ((terms[i].where & where) && strcasecmp(name, terms[i].name) == 0)
			return &terms[i];
	return NULL;
}

static uint64_t spread(uint64_t value, uint64_t mask)
{
	uint64_t bits = 0;

	for (; mask; mask &= mask - 1, value >>= 1)
		if (value & 1)
			bits |= mask & -mask;
	return bits;
}

static bool parse_value(struct parser *parser, const struct term *term, struct event *event,
			uint64_t *value)
{
	uint64_t largest = UINT64_MAX >> (64 - __builtin_popcountll(term->mask));
	struct word word;
	char *end;

	if (!parser_word(parser, &word, "a number"))
		return false;
	errno = 0;
	*value = strtoull(word.text, &end, strncasecmp(word.text, "0x", 2) == 0 ? 16 : 10);
	if (*end || !isdigit((unsigned char)word.text[0]))
		return parser_fail(parser, word.start,
				   "'%s' is not a number; hexadecimal ones start with 0x",
				   word.text);
	if (errno || *value > largest)
		return parser_fail(parser, word.start, "%s is at most %#" PRIx64 " on %s",
				   term->name, largest, parser->part);
	return parser_label(parser, event, "=") && parser_label(parser, event, word.text);
}

static bool parse_field(struct parser *parser, const struct term *term, struct term_list *list)
{
	uint64_t *field = (uint64_t *)((char *)list->event + term->field);
	uint64_t value = 1, mask = term->mask;

	if (!parser_label(parser, list->event, term->name))
		return false;
	if (parser_accept(parser, '=') && !parse_value(parser, term, list->event, &value))
		return false;
	if (term->field == CONFIG && mask == UINT64_MAX) {
		mask &= ~list->config_bits_set;
		list->has_config = true;
	} else if (term->field == CONFIG) {
		list->config_bits_set |= mask;
	}
	list->has_config1 |= term->field == CONFIG1;
	*field = (*field & ~mask) | (spread(value, term->mask) & mask);
	return true;
}

static bool parse_quoted(struct parser *parser, struct word *word)
{
	char quote = *parser->cursor++;
	size_t length = 0;

	word->start = parser->cursor;
	for (; *parser->cursor != quote; parser->cursor++) {
		if (iscntrl((unsigned char)*parser->cursor))
			return parser_fail(parser, parser->cursor, "expected the closing %c",
					   quote);
		if (length == sizeof(word->text) - 1)
			return parser_fail(parser, word->start, "longer than %zu characters",
					   length);
		word->text[length++] = *parser->cursor;
	}
	word->text[length] = '\0';
	parser->cursor++;
	return length || parser_fail(parser, word->start, "expected a name");
}

static bool parse_name(struct parser *parser, struct word *name)
{
	if (!parser_accept(parser, '='))
		return parser_fail(parser, parser->cursor, "expected '=' and a name");
	if (parser_peek(parser) == '\'' || parser_peek(parser) == '"')
		return parse_quoted(parser, name);
	return parser_word(parser, name, "a name");
}

static bool unknown_term(struct parser *parser, const struct word *word, unsigned int where)
{
	struct nearest nearest = { .word = word->text };
	char suggestion[NEAREST_TEXT_SIZE];

	if (find_term(word->text, ON_ALL))
		return parser_fail(parser, word->start, "this event takes no term '%s' on %s",
				   word->text, parser->part);
	nearest_offer(&nearest, "name");
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (terms[i].where & where)
			nearest_offer(&nearest, terms[i].name);
	if (parser_peek(parser) != '=' && !(where & ON_IBS))
		return parser_unknown_event(parser, word, &nearest);
	return parser_fail(parser, word->start, "unknown term '%s'%s", word->text,
			   nearest_suggestion(&nearest, suggestion));
}

static bool set_base(struct parser *parser, struct term_list *list, const struct word *word,
		     const struct named_event *base)
{
	const struct event_code code = base->code;
	struct event *event = list->event;

	if (list->has_base || list->has_config)
		return parser_fail(parser, word->start, "only one event fits between the slashes");
	if (code.type != PERF_TYPE_RAW && !list->box && list->config_bits_set)
		return parser_fail(
			parser, word->start,
			"'%s' has no fields to set; use a vendor's name or event=", word->text);
	list->has_base = true;
	if (!list->has_config1)
		event->config1 = base->config1;
	memcpy(event->listed_counters, base->listed_counters, sizeof(base->listed_counters));
	event->code.type = code.type;
	event->code.config = (event->code.config & list->config_bits_set) |
			     (code.config & ~list->config_bits_set);
	return parser_label(parser, event, word->text);
}

static void add_to_list(char list[LIST_SIZE], const char *name)
{
	size_t used = strlen(list);

	snprintf(list + used, LIST_SIZE - used, "%s%s", used ? ", " : "", name);
}

static bool unknown_in_box(struct parser *parser, const struct word *word,
			   const struct pmukit_uncore_info *box)
{
	struct uncore_name event;
	char known[LIST_SIZE] = "";

	for (const struct pmukit_uncore_field *field = box->fields; field->name; field++)
		add_to_list(known, field->name);
	for (size_t i = 0; uncore_name_at(parser->part, box, i, &event); i++)
		add_to_list(known, event.name);
	return parser_fail(parser, word->start, "%s on %s has no term or event '%s'; it has %s",
			   box->type, parser->part, word->text, known);
}

static bool parse_box_term(struct parser *parser, struct term_list *list, struct word *word)
{
	static const size_t words[] = { CONFIG, CONFIG1, CONFIG2 };
	struct named_event base = { 0 };
	struct uncore_name name;

	for (const struct pmukit_uncore_field *field = list->box->fields; field->name; field++) {
		const struct term term = { field->name, words[field->word], field->mask,
					   ON_UNCORE };

		if (strcasecmp(word->text, field->name) == 0)
			return parse_field(parser, &term, list);
	}
	if (uncore_name_find(parser->part, list->box, word->text, &name)) {
		snprintf(word->text, sizeof(word->text), "%s", name.name);
		list->event->bytes = name.bytes;
		base.code.config = name.config;
	} else if (!parser_find_raw(word->text, &base.code)) {
		return unknown_in_box(parser, word, list->box);
	}
	base.code.type = EVENT_TYPE_UNCORE;
	return set_base(parser, list, word, &base);
}

static bool parse_term(struct parser *parser, struct term_list *list)
{
	unsigned int where = place_of(parser, list->event);
	const struct term *term;
	struct named_event base;
	struct word word;

	if (!parser_word(parser, &word, "a term, such as event=0xc0"))
		return false;
	if (strcasecmp(word.text, "name") == 0)
		return parse_name(parser, &list->name);
	term = find_term(word.text, where);
	if (term)
		return parse_field(parser, term, list);
	if (list->box)
		return parse_box_term(parser, list, &word);
	if (!(where & ON_IBS) && parser_find_event(parser, &word, &base))
		return set_base(parser, list, &word, &base);
	return unknown_term(parser, &word, where);
}

static bool unknown_pmu(struct parser *parser, const struct word *head)
{
	char known[LIST_SIZE] = "cpu, software", parts[UNCORE_PARTS_SIZE];
	const struct pmukit_uncore_info *box;

	if (uncore_parts_with(head->text, parts))
		return parser_fail(parser, head->start, "the model of %s has no '%s'; try --cpu %s",
				   parser->part, head->text, parts);
	for (size_t i = 0; (box = uncore_box_at(parser->part, i)); i++) {
		const struct pmukit_uncore_info *next = uncore_box_at(parser->part, i + 1);
		char range[NEAREST_NAME_SIZE];

		if (next && next->type == box->type)
			continue;
		snprintf(range, sizeof(range), "%s[_0..%u]", box->type, box->box);
		add_to_list(known, box->box ? range : box->type);
	}
	return parser_fail(parser, head->start, "unknown PMU or event '%s'; the PMUs of %s are %s",
			   head->text, parser->part, known);
}

/* The word before the first slash is a PMU, or an event that the terms refine. */
static bool parse_head(struct parser *parser, struct word *head, struct term_list *list)
{
	struct uncore_name name;
	struct named_event base;

	for (size_t i = 0; i < ARRAY_SIZE(pmus); i++) {
		if (strcasecmp(head->text, pmus[i].name) == 0) {
			list->event->code.type = pmus[i].type;
			list->event->pmu = pmus[i].name;
			if (event_is_ibs(list->event) && !part_is_amd(parser->part))
				return parser_fail(parser, head->start,
						   "%s has no IBS, which is AMD's; try --cpu zen4",
						   parser->part);
			return parser_label(parser, list->event, pmus[i].name);
		}
	}
	if (parser_find_event(parser, head, &base))
		return set_base(parser, list, head, &base);
	list->box = uncore_pmu_find(parser->part, head->text, &list->event->pmu);
	if (!list->box && uncore_name_find(parser->part, NULL, head->text, &name)) {
		list->box = uncore_pmu_find(parser->part, name.type, &list->event->pmu);
		return parse_box_term(parser, list, head);
	}
	if (!list->box)
		return unknown_pmu(parser, head);
	list->event->code.type = EVENT_TYPE_UNCORE;
	return parser_label(parser, list->event, list->event->pmu);
}

bool parse_terms(struct parser *parser, struct word *head, struct event *event)
{
	struct term_list list = { .event = event };

	if (!parse_head(parser, head, &list) || !parser_label(parser, event, "/"))
		return false;
	for (bool first = true; !parser_accept(parser, '/'); first = false) {
		if (!first && !parser_accept(parser, ','))
			return parser_fail(parser, parser->cursor,
					   "expected ',' or the closing '/'");
		if ((!first && !parser_label(parser, event, ",")) || !parse_term(parser, &list))
			return false;
	}
	if (!list.has_base && !list.has_config && !list.config_bits_set && !event_is_ibs(event))
		return parser_fail(parser, parser->cursor - 1,
				   "it needs event=, config= or an event's name");
	if (!list.name.start)
		return parser_label(parser, event, "/");
	event->label[0] = '\0';
	event->renamed = true;
	return parser_label(parser, event, list.name.text);
}
