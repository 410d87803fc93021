/* SPDX-License-Identifier: MIT */
/* A listing for people: a line for each entry, which suits grep, and its description below. */
#include "list/listing.h"

#include "util/escape.h"
#include "util/number.h"
#include "util/pool.h"

#include <stdlib.h>
#include <string.h>

#define NAME_WIDTH     44
#define GRADE_WIDTH    14
#define COUNTERS_WIDTH 14
#define PART_WIDTH     15
#define CPUID_WIDTH    21
#define TEXT_INDENT    6
#define LINE_WIDTH     100

static const char *field(const json_t *entry, const char *key)
{
	const char *text = json_string_value(json_object_get(entry, key));

	return text ? text : "";
}

static void print_paragraph(FILE *file, const char *text)
{
	if (!text[strspn(text, " \t\r\n")])
		return;
	fprintf(file, "%*s", TEXT_INDENT, "");
	print_wrapped(file, text, TEXT_INDENT, LINE_WIDTH);
}

static void print_names(FILE *file, const char *title, const json_t *names)
{
	struct pool pool = { 0 };
	struct text text;

	if (!json_array_size(names))
		return;
	fputs(title, text_begin(&text));
	for (size_t i = 0; i < json_array_size(names); i++)
		fprintf(text.file, "%s %s", i ? "," : "",
			json_string_value(json_array_get(names, i)));
	print_paragraph(file, text_end(&text, &pool));
	pool_free(&pool);
}

/* General counters in a row become a range, as in 0-3,fixed1. */
static void print_counters(FILE *file, const json_t *counters)
{
	char ranges[NUMBER_SIZE];
	uint64_t general = 0;
	const char *name;
	size_t i = 0;
	int width;

	for (; (name = json_string_value(json_array_get(counters, i))) && *name <= '9'; i++)
		general |= UINT64_C(1) << strtol(name, NULL, 10);
	width = fprintf(file, "%s",
			json_array_size(counters) ? number_ranges(ranges, general) : "-");
	for (; (name = json_string_value(json_array_get(counters, i))); i++)
		width += fprintf(file, "%s%s", i ? "," : "", name);
	fprintf(file, "%*s", width < COUNTERS_WIDTH ? COUNTERS_WIDTH + 1 - width : 1, "");
}

static void print_part(FILE *file, const json_t *part, bool descriptions)
{
	printf_plain(file, "%-*s %-*s %s%s\n", PART_WIDTH, field(part, "name"), CPUID_WIDTH,
		     field(part, "cpuid"), field(part, "description"),
		     json_is_true(json_object_get(part, "this_machine")) ? " (this machine)" : "");
	if (!descriptions)
		return;
	print_names(file, "Has:", json_object_get(part, "facilities"));
	print_names(file, "Also:", json_object_get(part, "aliases"));
}

static void print_event(FILE *file, const json_t *event, bool descriptions)
{
	const json_t *counters = json_object_get(event, "counters");
	const char *encoding = field(event, "encoding");

	printf_plain(file, "%-*s %-*s ", NAME_WIDTH, field(event, "name"), GRADE_WIDTH,
		     field(event, "grade"));
	print_counters(file, counters ? counters : json_object_get(event, "listed_counters"));
	fprintf(file, "%s\n", *encoding ? encoding : field(event, "kind"));
	if (!descriptions)
		return;
	print_paragraph(file, field(event, "description"));
	print_paragraph(file, field(event, "problem"));
	print_paragraph(file, field(event, "reason"));
}

static void print_metric(FILE *file, const json_t *metric, bool descriptions)
{
	const char *unit = field(metric, "unit");

	printf_plain(file, "%-*s %-*s %s\n", NAME_WIDTH, field(metric, "name"), GRADE_WIDTH,
		     field(metric, "grade"), *unit ? unit : "-");
	if (!descriptions)
		return;
	print_paragraph(file, field(metric, "description"));
	print_names(file, "Groups:", json_object_get(metric, "groups"));
	print_names(file, "Events:", json_object_get(metric, "events"));
	print_names(file, "The model lacks:", json_object_get(metric, "missing"));
	print_paragraph(file, field(metric, "problem"));
}

static void print_group(FILE *file, const json_t *group, bool descriptions)
{
	printf_plain(file, "%s\n", field(group, "name"));
	if (descriptions)
		print_names(file, "", json_object_get(group, "metrics"));
}

void listing_print_text(FILE *file, const json_t *sections, bool descriptions)
{
	static const struct {
		const char *title, *columns;
		void (*print)(FILE *file, const json_t *entry, bool descriptions);
	} forms[SECTIONS] = {
		[SECTION_PARTS] = { "Parts", NULL, print_part },
		[SECTION_EVENTS] = { "Events", " (grade, counters, encoding)", print_event },
		[SECTION_METRICS] = { "Metrics", " (grade, unit)", print_metric },
		[SECTION_METRIC_GROUPS] = { "Metric groups", "", print_group },
	};
	const char *gap = "";

	for (size_t form = 0; form < SECTIONS; form++) {
		const json_t *entries = json_object_get(sections, listing_sections[form].key);

		if (!json_array_size(entries))
			continue;
		fprintf(file, "%s%s", gap, forms[form].title);
		if (forms[form].columns)
			fprintf(file, " of %s%s", field(sections, "cpu"), forms[form].columns);
		fputs(":\n", file);
		for (size_t i = 0; i < json_array_size(entries); i++) {
			fputs("  ", file);
			forms[form].print(file, json_array_get(entries, i), descriptions);
		}
		gap = "\n";
	}
}

void listing_print_names(FILE *file, const json_t *sections)
{
	for (size_t section = 0; section < SECTIONS; section++) {
		const json_t *entries = json_object_get(sections, listing_sections[section].key);

		for (size_t i = 0; i < json_array_size(entries); i++)
			printf_plain(file, "%s\n", field(json_array_get(entries, i), "name"));
	}
}
