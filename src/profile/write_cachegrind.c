/* SPDX-License-Identifier: MIT */
/* Writes Cachegrind's format. Equal counts give equal files, whatever order they arrived in. */
#include "profile/profile.h"

#include "profile/format.h"
#include "util/escape.h"
#include "util/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS 20

/* A row, with its names replaced by their ranks. */
struct sort_key {
	uint64_t function_and_home;
	uint64_t file_and_line;
	const struct count_row *row;
};

struct ranked {
	const char *text;
	uint32_t name;
};

/* A shell reads a line break in quotes, but here it would end the line. */
static void write_word(FILE *file, const char *word)
{
	char *copy = memory_copy(word, strlen(word));

	for (char *at = copy; *at; at++)
		if (iscntrl((unsigned char)*at))
			*at = '?';
	print_shell_word(file, copy);
	free(copy);
}

static void write_header(FILE *file, const struct profile *profile)
{
	fprintf(file, "desc: " KEY_VERSION ": %d\n", FORMAT_VERSION);
	for (size_t i = 0; i < profile->nr_events; i++) {
		const struct profile_event *event = &profile->events[i];

		printf_plain(file, "desc: " KEY_EVENT ": %s%s%s (%s)\n", event->name,
			     event->meaning ? " = " : "", event->meaning ? event->meaning : "",
			     event->simulated ? "simulated" : "exact");
	}
	for (size_t i = 0; i < profile->nr_notes; i++)
		printf_plain(file, "desc: %s: %s\n", profile->notes[i].key, profile->notes[i].text);
	fprintf(file, "desc: " KEY_COMPLETE ": %s\ncmd:", profile->incomplete ? "no" : "yes");
	for (char *const *word = profile->command; *word; word++) {
		fputc(' ', file);
		write_word(file, *word);
	}
	fputs("\nevents:", file);
	for (size_t i = 0; i < profile->nr_events; i++)
		printf_plain(file, " %s", profile->events[i].name);
	fputc('\n', file);
}

static uint32_t *rank_names(const struct names *names)
{
	struct ranked *sorted = memory_zeroed(names->count + 1, sizeof(*sorted));
	uint32_t *ranks = memory_zeroed(names->count + 1, sizeof(*ranks));

	for (uint32_t name = 0; name <= names->count; name++)
		sorted[name] = (struct ranked){ names_text(names, name), name };
	qsort(sorted, names->count + 1, sizeof(*sorted), order_by_text);
	for (uint32_t rank = 0; rank <= names->count; rank++)
		ranks[sorted[rank].name] = rank;
	free(sorted);
	return ranks;
}

static int by_location(const void *first, const void *second)
{
	const struct sort_key *a = first, *b = second;

	if (a->function_and_home != b->function_and_home)
		return ORDER_OF(a->function_and_home, b->function_and_home);
	return ORDER_OF(a->file_and_line, b->file_and_line);
}

/* Return: the rows that count anything, in order. Grouping by function saves most sorting. */
static struct sort_key *sorted_rows(const struct profile *profile, size_t *count)
{
	const struct count_table *lines = &profile->lines;
	struct sort_key *keys = memory_zeroed(lines->nr_rows, sizeof(*keys));
	uint32_t *ranks = rank_names(&profile->names);
	uint32_t *next = memory_zeroed(profile->names.count + 2, sizeof(*next));

	for (size_t i = 0; i < lines->nr_rows; i++) {
		const struct count_row *row = count_table_row(lines, i);

		next[ranks[row->location.function] + 1] += count_table_has_counts(lines, row);
	}
	for (size_t rank = 1; rank <= profile->names.count; rank++)
		next[rank] += next[rank - 1];
	for (size_t i = 0; i < lines->nr_rows; i++) {
		const struct count_row *row = count_table_row(lines, i);
		const struct location *location = &row->location;

		if (count_table_has_counts(lines, row))
			keys[next[ranks[location->function]]++] = (struct sort_key){
				(uint64_t)ranks[location->function] << 32 | ranks[location->home],
				(uint64_t)ranks[location->file] << 32 | location->line,
				row,
			};
	}
	*count = 0;
	for (size_t rank = 0; rank <= profile->names.count; *count = next[rank++])
		memory_sort(keys + *count, next[rank] - *count, sizeof(*keys), by_location);
	free(next);
	free(ranks);
	return keys;
}

static void write_name(FILE *file, const char *prefix, const struct names *names, uint32_t name)
{
	const char *text = name == NAME_NONE ? UNKNOWN : names_text(names, name);
	size_t ascii = 0;

	while (text[ascii] >= ' ' && text[ascii] <= '~')
		ascii++;
	fputs(prefix, file);
	fwrite(text, 1, ascii, file);
	print_plain(file, text + ascii);
	fputc('\n', file);
}

/* Return: where its digits begin. They end at @end. */
static char *put_number(char *end, uint64_t number)
{
	do
		*--end = (char)('0' + number % 10);
	while (number /= 10);
	return end;
}

/* Writes *@line, unless it is NULL, and the counts. fprintf() is too slow for so many. */
static void write_counts(FILE *file, const uint32_t *line, const uint64_t *counts, size_t count)
{
	char text[(DIGITS + 1) * (PROFILE_EVENTS + 1)], *end = text + sizeof(text), *start = end;

	*--start = '\n';
	while (count--) {
		start = put_number(start, counts[count]);
		*--start = ' ';
	}
	if (line)
		start = put_number(start, *line);
	fwrite(start, 1, (size_t)(end - start), file);
}

void profile_write_cachegrind(FILE *file, struct profile *profile)
{
	const struct names *names = &profile->names;
	bool *shared = profile_shared_names(profile);
	size_t count;
	struct sort_key *keys = sorted_rows(profile, &count);

	write_header(file, profile);
	for (size_t i = 0; i < count; i++) {
		const struct location *location = &keys[i].row->location;

		if (!i || keys[i].function_and_home != keys[i - 1].function_and_home ||
		    location->file != keys[i - 1].row->location.file) {
			if (shared[location->function])
				write_name(file, HOME_PREFIX " ", names, location->home);
			write_name(file, "fl=", names, location->file);
			write_name(file, "fn=", names, location->function);
		}
		write_counts(file, &location->line, keys[i].row->counts, profile->nr_events);
	}
	fputs("summary:", file);
	write_counts(file, NULL, profile->totals, profile->nr_events);
	free(keys);
	free(shared);
}
