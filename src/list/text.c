/* SPDX-License-Identifier: MIT */
/* A listing for people: a line for each entry, which suits grep, and its description below. */
#include "list/listing.h"

#include "base/array.h"
#include "util/escape.h"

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

/* A space comes after it even if it is too wide. */
static void print_column(FILE *file, const char *text, size_t width)
{
	print_plain(file, text);
	fprintf(file, "%*s", strlen(text) < width ? (int)(width - strlen(text)) + 1 : 1, "");
}

static void print_paragraph(FILE *file, const char *text)
{
	char *copy = strdup(text), *rest = copy;
	size_t column = 0;

	for (char *word; (word = strsep(&rest, " \t\r\n"));) {
		if (!*word)
			continue;
		if (column && column + 1 + strlen(word) > LINE_WIDTH) {
			fputc('\n', file);
			column = 0;
		}
		column += (size_t)fprintf(file, "%*s", column ? 1 : TEXT_INDENT, "") + strlen(word);
		print_plain(file, word);
	}
	if (column)
		fputc('\n', file);
	free(copy);
}

static void print_names(FILE *file, const char *title, const json_t *names)
{
	char *text = NULL;
	size_t size;
	FILE *joined = json_array_size(names) ? open_memstream(&text, &size) : NULL;

	if (!joined)
		return;
	fputs(title, joined);
	for (size_t i = 0; i < json_array_size(names); i++)
		fprintf(joined, "%s %s", i ? "," : "", json_string_value(json_array_get(names, i)));
	if (fclose(joined) == 0)
		print_paragraph(file, text);
	free(text);
}

/* General counters in a row become a range, as in 0-3,fixed1. */
static void print_counters(FILE *file, const json_t *counters)
{
	size_t count = json_array_size(counters);
	int width = count ? 0 : fprintf(file, "-");

	for (size_t first = 0, last; first < count; first = last + 1) {
		const char *name = json_string_value(json_array_get(counters, first));
		long number = strtol(name, NULL, 10);

		for (last = first; *name <= '9' && last + 1 < count; last++)
			if (strtol(json_string_value(json_array_get(counters, last + 1)), NULL,
				   10) != number + (long)(last + 1 - first))
				break;
		width += fprintf(file, "%s%s", first ? "," : "", name);
		if (last > first)
			width += fprintf(file, "-%ld", number + (long)(last - first));
	}
	fprintf(file, "%*s", width < COUNTERS_WIDTH ? COUNTERS_WIDTH + 1 - width : 1, "");
}

static void print_part(FILE *file, const json_t *part, bool descriptions)
{
	print_column(file, field(part, "name"), PART_WIDTH);
	print_column(file, field(part, "cpuid"), CPUID_WIDTH);
	fprintf(file, "%s%s\n", field(part, "description"),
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

	print_column(file, field(event, "name"), NAME_WIDTH);
	print_column(file, field(event, "grade"), GRADE_WIDTH);
	print_counters(file, counters ? counters : json_object_get(event, "listed_counters"));
	fprintf(file, "%s\n", *encoding ? encoding : field(event, "kind"));
	if (!descriptions)
		return;
	print_paragraph(file, field(event, "description"));
	print_paragraph(file, field(event, "problem"));
}

static void print_metric(FILE *file, const json_t *metric, bool descriptions)
{
	const char *unit = field(metric, "unit");

	print_column(file, field(metric, "name"), NAME_WIDTH);
	print_column(file, field(metric, "grade"), GRADE_WIDTH);
	print_plain(file, *unit ? unit : "-");
	fputc('\n', file);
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
	print_plain(file, field(group, "name"));
	fputc('\n', file);
	if (descriptions)
		print_names(file, "", json_object_get(group, "metrics"));
}

void listing_print_text(FILE *file, const json_t *sections, bool descriptions)
{
	static const struct {
		const char *key, *title, *columns;
		void (*print)(FILE *file, const json_t *entry, bool descriptions);
	} forms[] = {
		{ "parts", "Parts", NULL, print_part },
		{ "events", "Events", " (grade, counters, encoding)", print_event },
		{ "metrics", "Metrics", " (grade, unit)", print_metric },
		{ "metric_groups", "Metric groups", "", print_group },
	};
	const char *gap = "";

	for (size_t form = 0; form < ARRAY_SIZE(forms); form++) {
		const json_t *entries = json_object_get(sections, forms[form].key);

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
