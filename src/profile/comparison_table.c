/* SPDX-License-Identifier: MIT */
/* A comparison for people: as aligned text, or as Markdown for a pull request. */
#include "profile/comparison.h"

#include "base/minmax.h"
#include "util/escape.h"
#include "util/memory.h"
#include "util/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DECIMALS 12

enum column {
	COLUMN_OLD,
	COLUMN_NEW,
	COLUMN_CHANGE,
	COLUMN_PERCENT,
	COLUMNS
};

struct report_line {
	char cells[COLUMNS][NUMBER_SIZE];
	const char *name;
	bool is_ours; /* the name is a word of ours, and not from a file */
	const char *remark;
	bool stressed;
};

struct report_table {
	const char *title; /* of the names */
	const char *event; /* NULL if the lines are events */
	struct report_line *lines;
	size_t nr_lines;
	size_t left_out, left_out_above; /* by --top: all, and those above the limit */
	size_t room_above, room_within;	 /* for more lines of either kind */
};

struct table_style {
	void (*print)(FILE *file, const struct report_table *table);
	void (*print_name)(FILE *file, const char *name);
	const char *stress;
};

static const char *const titles[COLUMNS] = { "old", "new", "change", "percent" };

/* A small change gets the decimals that it needs, so that it never shows as zero. */
static void format_percent(char text[NUMBER_SIZE], const long double counts[SIDES])
{
	long double percent, shown;
	int decimals = 2;

	if (counts[OLD] == counts[NEW] || counts[OLD] == 0) {
		snprintf(text, NUMBER_SIZE, "%s", counts[OLD] == counts[NEW] ? "0%" : "new");
		return;
	}
	percent = 100 * (counts[NEW] - counts[OLD]) / counts[OLD];
	for (shown = fabsl(percent); shown < 0.0095L && decimals < MAX_DECIMALS; decimals++)
		shown *= 10;
	snprintf(text, NUMBER_SIZE, "%+.*Lf%%", decimals, percent);
}

static struct report_line *add_line(struct report_table *table, const struct count_change *change)
{
	struct report_line *line = APPEND(table->lines, table->nr_lines);

	number_grouped(line->cells[COLUMN_OLD], change->counts[OLD], false);
	number_grouped(line->cells[COLUMN_NEW], change->counts[NEW], false);
	number_grouped(line->cells[COLUMN_CHANGE], change->counts[NEW] - change->counts[OLD], true);
	format_percent(line->cells[COLUMN_PERCENT], change->counts);
	line->name = change->name;
	line->stressed = change->above_limit;
	line->remark = change->above_limit ? "above the limit" : NULL;
	return line;
}

/* Shares @top lines out, first to the @nr_above changes that are above the limit. */
static void make_room(struct report_table *table, size_t top, size_t nr_above)
{
	top = top ? top : SIZE_MAX;
	table->room_above = MIN(top, nr_above);
	table->room_within = top - table->room_above;
}

/* Return: its line, or NULL if there is no room. */
static struct report_line *offer_line(struct report_table *table, const struct count_change *change)
{
	size_t *room = change->above_limit ? &table->room_above : &table->room_within;

	if (*room) {
		--*room;
		return add_line(table, change);
	}
	table->left_out++;
	table->left_out_above += change->above_limit;
	return NULL;
}

static void remark_on_total(struct report_line *line, const struct event_change *event,
			    const struct comparison_rules *rules)
{
	if (!line || !rules_have_a_limit(rules))
		return;
	if (!event->judged)
		line->remark = "not judged";
	else if (event->total.counts[NEW] < rules->min_count)
		line->remark = "below --min-count";
}

static void list_functions(struct report_table *table, const struct event_change *event,
			   const struct comparison_rules *rules, size_t top)
{
	struct report_line *total = add_line(table, &event->total);
	size_t nr_above = 0;

	table->title = "function";
	table->event = event->total.name;
	total->name = "Total";
	total->is_ours = true;
	remark_on_total(total, event, rules);
	for (size_t i = 0; i < event->nr_functions; i++)
		nr_above += event->functions[i].above_limit;
	make_room(table, top, nr_above);
	for (size_t i = 0; i < event->nr_functions; i++)
		offer_line(table, &event->functions[i]);
}

static void list_events(struct report_table *table, const struct comparison *comparison, size_t top)
{
	table->title = "event";
	make_room(table, top, comparison->nr_above_limit);
	for (size_t i = 0; i < comparison->nr_events; i++)
		remark_on_total(offer_line(table, &comparison->events[i].total),
				&comparison->events[i], comparison->rules);
}

static void print_left_out(FILE *file, const char *lead, const struct report_table *table)
{
	if (!table->left_out)
		return;
	fprintf(file, "%s%zu more %s%s%s", lead, table->left_out, table->title,
		table->left_out == 1 ? "" : "s", table->event ? " changed" : "");
	if (table->left_out_above)
		fprintf(file, ", %zu above the limit", table->left_out_above);
	fputs("; --top 0 shows all.\n", file);
}

static void print_text_table(FILE *file, const struct report_table *table)
{
	int widths[COLUMNS];

	if (table->event) {
		print_plain(file, table->event);
		fputs(":\n", file);
	}
	for (int column = 0; column < COLUMNS; column++) {
		widths[column] = (int)strlen(titles[column]);
		for (size_t i = 0; i < table->nr_lines; i++)
			if ((int)strlen(table->lines[i].cells[column]) > widths[column])
				widths[column] = (int)strlen(table->lines[i].cells[column]);
		fprintf(file, "  %*s", widths[column], titles[column]);
	}
	fprintf(file, "  %s\n", table->title);
	for (size_t i = 0; i < table->nr_lines; i++) {
		const struct report_line *line = &table->lines[i];

		for (int column = 0; column < COLUMNS; column++)
			fprintf(file, "  %*s", widths[column], line->cells[column]);
		fputs("  ", file);
		print_plain(file, line->name);
		if (line->remark)
			fprintf(file, "  <- %s", line->remark);
		fputc('\n', file);
	}
	print_left_out(file, "  ", table);
}

/* In a code span, which shows all but the bar of a table's cell as it is. */
static void print_code(FILE *file, const char *text, bool in_table)
{
	char *escaped = memory_zeroed(strlen(text) + 1, 2), *to = escaped;
	size_t fence = 1;

	for (const char *from = text; *from; *to++ = *from++) {
		if (*from == '`' && (from == text || from[-1] != '`') && strspn(from, "`") >= fence)
			fence = strspn(from, "`") + 1;
		if (*from == '|' && in_table)
			*to++ = '\\';
	}
	for (size_t i = 0; i < fence; i++)
		fputc('`', file);
	fputs(fence > 1 ? " " : "", file);
	print_plain(file, escaped);
	fputs(fence > 1 ? " " : "", file);
	for (size_t i = 0; i < fence; i++)
		fputc('`', file);
	free(escaped);
}

static void print_span(FILE *file, const char *text)
{
	print_code(file, text, false);
}

static void print_markdown_table(FILE *file, const struct report_table *table)
{
	if (table->event) {
		fputs("### ", file);
		print_span(file, table->event);
		fputs("\n\n", file);
	}
	fprintf(file, "| %s |", table->title);
	for (int column = 0; column < COLUMNS; column++)
		fprintf(file, " %s |", titles[column]);
	fputs(" |\n|---|--:|--:|--:|--:|---|\n", file);
	for (size_t i = 0; i < table->nr_lines; i++) {
		const struct report_line *line = &table->lines[i];
		const char *stress = line->stressed ? "**" : "";

		fputs("| ", file);
		if (line->is_ours)
			fputs(line->name, file);
		else
			print_code(file, line->name, true);
		for (int column = 0; column < COLUMNS; column++)
			fprintf(file, " | %s", line->cells[column]);
		fprintf(file, " | %s%s%s |\n", stress, line->remark ? line->remark : "", stress);
	}
	print_left_out(file, "\n", table);
}

static void print_limit(FILE *file, uint64_t limit)
{
	char text[NUMBER_SIZE];

	fprintf(file, "%s%%", number_plain(text, (long double)limit / LIMIT_PER_PERCENT));
}

/* As in "1% for Ir, 10% for D1mr, 5% for the rest". */
static void print_limits(FILE *file, const struct comparison_rules *rules,
			 const struct table_style *style)
{
	for (size_t i = 0; i < rules->nr_event_limits; i++) {
		fputs(i ? ", " : "", file);
		print_limit(file, rules->event_limits[i].limit);
		fputs(" for ", file);
		style->print_name(file, rules->event_limits[i].event);
	}
	if (!rules->has_limit)
		return;
	fputs(rules->nr_event_limits ? ", " : "", file);
	print_limit(file, rules->limit);
	fputs(rules->nr_event_limits ? " for the rest" : "", file);
}

static void print_verdict(FILE *file, const struct comparison *comparison,
			  const struct table_style *style)
{
	const char *stress = style->stress;

	if (!comparison->nr_above_limit)
		fprintf(file, "\n%sPassed%s: nothing that is judged", stress, stress);
	else
		fprintf(file, "\n%sFailed%s: %zu count%s", stress, stress,
			comparison->nr_above_limit, comparison->nr_above_limit == 1 ? "" : "s");
	fputs(" grew by more than ", file);
	print_limits(file, comparison->rules, style);
	fputs(".\n", file);
}

static void print_tables(FILE *file, const struct comparison *comparison, size_t top,
			 const struct table_style *style)
{
	size_t nr_tables = comparison->kind == RESULTS_STAT ? 1 : comparison->nr_events;

	for (size_t i = 0; i < nr_tables; i++) {
		struct report_table table = { 0 };

		if (comparison->kind == RESULTS_STAT)
			list_events(&table, comparison, top);
		else
			list_functions(&table, &comparison->events[i], comparison->rules, top);
		fputs(i ? "\n" : "", file);
		style->print(file, &table);
		free(table.lines);
	}
	if (rules_have_a_limit(comparison->rules))
		print_verdict(file, comparison, style);
}

void comparison_print_text(FILE *file, const struct comparison *comparison, size_t top)
{
	print_tables(file, comparison, top,
		     &(struct table_style){ print_text_table, print_plain, "" });
}

void comparison_print_markdown(FILE *file, const struct comparison *comparison, size_t top)
{
	for (size_t i = 0; i < comparison->nr_warnings; i++) {
		fputs("> **Warning:** ", file);
		print_span(file, comparison->warnings[i]);
		fputs("\n\n", file);
	}
	print_tables(file, comparison, top,
		     &(struct table_style){ print_markdown_table, print_span, "**" });
}
