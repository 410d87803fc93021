/* SPDX-License-Identifier: MIT */
/* The functions that count most, with bars. */
#include "profile/profile.h"

#include "util/escape.h"
#include "util/memory.h"
#include "util/number.h"

#include <stdlib.h>
#include <string.h>

#define BAR_WIDTH    20
#define LONGEST_NAME 100

struct entry {
	const struct row *row;
	const char *name, *home;
};

static int largest_first(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;
	int order = ORDER_OF(b->row->counts[0], a->row->counts[0]);

	if (!order)
		order = strcmp(a->name, b->name);
	return order ? order : strcmp(a->home, b->home);
}

/* A total is the widest count of its column. */
static int width_of(const struct profile *profile, size_t event)
{
	char text[NUMBER_SIZE];
	size_t digits = strlen(number_grouped(text, profile->totals[event], false));
	size_t letters = strlen(profile->events[event].name);

	return (int)(digits > letters ? digits : letters);
}

static void print_counts(FILE *file, const struct profile *profile, const uint64_t *counts)
{
	char text[NUMBER_SIZE];

	for (size_t i = 0; i < profile->nr_events; i++)
		fprintf(file, "  %*s", width_of(profile, i),
			number_grouped(text, counts[i], false));
	fprintf(file, "  %5.1f%%  ",
		profile->totals[0] ? 100.0 * (double)counts[0] / (double)profile->totals[0] : 0.0);
}

static void print_heading(FILE *file, const struct profile *profile)
{
	fputs("\n Profile of '", file);
	for (char *const *word = profile->command; *word; word++) {
		fputs(word == profile->command ? "" : " ", file);
		print_plain(file, *word);
	}
	fputs("':\n\n", file);
	for (size_t i = 0; i < profile->nr_events; i++) {
		const char *name = profile->events[i].name;

		fprintf(file, "  %*s", width_of(profile, i) - (int)strlen(name), "");
		print_plain(file, name);
	}
	fputc('\n', file);
	print_counts(file, profile, profile->totals);
	fprintf(file, "%*s  Total\n", BAR_WIDTH, "");
}

static void print_entry(FILE *file, const struct profile *profile, const struct entry *entry,
			uint64_t largest)
{
	long double share = largest ? (long double)entry->row->counts[0] / largest : 0;
	size_t length = strnlen(entry->name, LONGEST_NAME);
	char *name;

	while (((unsigned char)entry->name[length] & 0xc0) == 0x80 && length)
		length--;
	name = memory_copy(entry->name, length);
	print_counts(file, profile, entry->row->counts);
	for (int i = 0; i < BAR_WIDTH; i++)
		fputc(i + 0.5L <= share * BAR_WIDTH ? '#' : ' ', file);
	fputs("  ", file);
	print_plain(file, name);
	fputs(entry->name[length] ? "..." : "", file);
	if (*entry->home) {
		fputs("  (", file);
		print_plain(file, entry->home);
		fputc(')', file);
	}
	fputc('\n', file);
	free(name);
}

static void print_grades(FILE *file, const struct profile *profile, bool simulated)
{
	const char *lead = simulated ? " Simulated: " : " Exact: ", *end = "";

	for (size_t i = 0; i < profile->nr_events; i++) {
		if (profile->events[i].simulated != simulated)
			continue;
		fputs(lead, file);
		print_plain(file, profile->events[i].name);
		if (profile->events[i].meaning) {
			fputs(" (", file);
			print_plain(file, profile->events[i].meaning);
			fputc(')', file);
		}
		lead = ", ";
		end = ".\n";
	}
	fputs(end, file);
}

void profile_print_top(FILE *file, struct profile *profile, size_t top)
{
	struct table functions = { .width = profile->nr_events };
	struct entry *entries;
	size_t count;

	for (size_t i = 0; i < profile->lines.nr_rows; i++) {
		const struct row *row = table_row(&profile->lines, i);

		if (table_counts_anything(&profile->lines, row))
			table_add(&functions,
				  (struct place){ row->place.function, row->place.home, 0, 0 },
				  row->counts);
	}
	count = functions.nr_rows;
	entries = memory_zeroed(count, sizeof(*entries));
	for (size_t i = 0; i < count; i++) {
		const struct row *row = table_row(&functions, i);

		entries[i] = (struct entry){ row, names_text(&profile->names, row->place.function),
					     names_text(&profile->names, row->place.home) };
	}
	memory_sort(entries, count, sizeof(*entries), largest_first);
	print_heading(file, profile);
	for (size_t i = 0; i < count && (!top || i < top); i++)
		print_entry(file, profile, &entries[i], entries->row->counts[0]);
	fputc('\n', file);
	if (top && count > top)
		fprintf(file, " The first %zu of %zu functions.\n", top, count);
	print_grades(file, profile, false);
	print_grades(file, profile, true);
	free(entries);
	table_free(&functions);
}
