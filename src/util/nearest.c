/* SPDX-License-Identifier: MIT */
/* Picks the names that a misspelt word was probably meant to be. */
#include "util/nearest.h"

#include "base/minmax.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define SHORTEST_FRAGMENT 3
#define FRAGMENT_DISTANCE 3

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours each cost one. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b);
	size_t cost[NEAREST_NAME_SIZE][NEAREST_NAME_SIZE];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			cost[i][j] = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			cost[i][j] = MIN(cost[i][j],
					 cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[rows][columns];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	size_t length = strlen(nearest->word), most = length / 3 + 1, distance, position;
	bool is_fragment;

	if (length >= NEAREST_NAME_SIZE || strlen(name) >= NEAREST_NAME_SIZE)
		return;
	for (size_t i = 0; i < nearest->count; i++)
		if (strcasecmp(name, nearest->best[i].name) == 0)
			return;
	is_fragment = length >= SHORTEST_FRAGMENT && strcasestr(name, nearest->word);
	/* The difference in length alone rules out most of a part's thousands of names. */
	if (!is_fragment && (strlen(name) > length + most || strlen(name) + most < length))
		return;
	distance = edit_distance(nearest->word, name);
	if (is_fragment)
		distance = MIN(distance, FRAGMENT_DISTANCE);
	else if (distance > most)
		return;

	for (position = nearest->count; position && nearest->best[position - 1].distance > distance;
	     position--)
		if (position < NEAREST_NAMES)
			nearest->best[position] = nearest->best[position - 1];
	if (position == NEAREST_NAMES)
		return;
	snprintf(nearest->best[position].name, NEAREST_NAME_SIZE, "%s", name);
	nearest->best[position].distance = distance;
	nearest->count = MIN(nearest->count + 1, NEAREST_NAMES);
}

const char *nearest_suggestion(struct nearest *nearest, const char *otherwise)
{
	char *end = nearest->suggestion;

	for (size_t i = 0; i < nearest->count; i++) {
		bool last = i + 1 == nearest->count;

		end = stpcpy(end, !i ? "; did you mean " : last ? " or " : ", ");
		end = stpcpy(end, nearest->best[i].name);
		end = stpcpy(end, last ? "?" : "");
	}
	return nearest->count ? nearest->suggestion : otherwise;
}
