/* SPDX-License-Identifier: MIT */
/* A comparison for people: as aligned text, or as Markdown for a pull request. */
#include "profile/comparison.h"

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
	size_t left_out;
};

struct table_style {
	void (*print)(FILE *file, const struct report_table *table);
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

static void list_functions(struct report_table *table, const struct event_change *event, size_t top)
{
	struct report_line *total = add_line(table, &event->total);

	table->title = "function";
	table->event = event->total.name;
	total->name = "Total";
	total->is_ours = true;
	for (size_t i = 0; i < event->nr_functions; i++) {
		if (!top || i < top || event->functions[i].above_limit)
			add_line(table, &event->functions[i]);
		else
			table->left_out++;
	}
}

static void list_events(struct report_table *table, const struct comparison *comparison)
{
	table->title = "event";
	for (size_t i = 0; i < comparison->nr_events; i++) {
		struct report_line *line = add_line(table, &comparison->events[i].total);

		if (comparison->rules->has_limit && !comparison->events[i].judged)
			line->remark = "not judged";
	}
}

static void print_left_out(FILE *file, const char *lead, const struct report_table *table)
{
	if (table->left_out)
		fprintf(file, "%s%zu more %s; --top 0 shows all.\n", lead, table->left_out,
			table->left_out == 1 ? "function changed" : "functions changed");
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

static void print_markdown_table(FILE *file, const struct report_table *table)
{
	if (table->event) {
		fputs("### ", file);
		print_code(file, table->event, false);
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

static void print_verdict(FILE *file, const struct comparison *comparison, const char *stress)
{
	char limit[NUMBER_SIZE];

	number_plain(limit, (long double)comparison->rules->limit / LIMIT_PER_PERCENT);
	if (!comparison->nr_above_limit)
		fprintf(file, "\n%sPassed%s: nothing that is judged grew by more than %s%%.\n",
			stress, stress, limit);
	else
		fprintf(file, "\n%sFailed%s: %zu count%s grew by more than %s%%.\n", stress, stress,
			comparison->nr_above_limit, comparison->nr_above_limit == 1 ? "" : "s",
			limit);
}

static void print_tables(FILE *file, const struct comparison *comparison, size_t top,
			 const struct table_style *style)
{
	size_t nr_tables = comparison->kind == RESULTS_STAT ? 1 : comparison->nr_events;

	for (size_t i = 0; i < nr_tables; i++) {
		struct report_table table = { 0 };

		if (comparison->kind == RESULTS_STAT)
			list_events(&table, comparison);
		else
			list_functions(&table, &comparison->events[i], top);
		fputs(i ? "\n" : "", file);
		style->print(file, &table);
		free(table.lines);
	}
	if (comparison->rules->has_limit)
		print_verdict(file, comparison, style->stress);
}

void comparison_print_text(FILE *file, const struct comparison *comparison, size_t top)
{
	print_tables(file, comparison, top, &(struct table_style){ print_text_table, "" });
}

void comparison_print_markdown(FILE *file, const struct comparison *comparison, size_t top)
{
	for (size_t i = 0; i < comparison->nr_warnings; i++) {
		fputs("> **Warning:** ", file);
		print_code(file, comparison->warnings[i], false);
		fputs("\n\n", file);
	}
	print_tables(file, comparison, top, &(struct table_style){ print_markdown_table, "**" });
}
