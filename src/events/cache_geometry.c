/* SPDX-License-Identifier: MIT */
/* Parses and prints the geometry of the simulated caches and TLBs, for --cache. */
#include "events/cache_geometry.h"

#include "base/array.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS	   " \t\r\n"
#define SEPARATORS ",;\xef\xbb\xbf" BLANKS
#define DIGITS	   "0123456789"
#define KIB	   1024
#define MIB	   (KIB * KIB)
#define MAX_WAYS   4096

#define CACHE(field) offsetof(struct pmukit_simulator_options, field), false
#define TLB(field)   offsetof(struct pmukit_simulator_options, field), true

static const struct level {
	const char *names[3];
	size_t field; /* a size and then the ways, as in struct cache_shape */
	bool is_tlb;
} levels[CACHE_LEVELS] = {
	{ { "l1i", "i1", "l1-icache" }, CACHE(l1i) },
	{ { "l1d", "d1", "l1-dcache" }, CACHE(l1d) },
	{ { "l2" }, CACHE(l2) },
	{ { "llc", "l3", "ll" }, CACHE(llc) },
	{ { "itlb" }, TLB(itlb) },
	{ { "dtlb" }, TLB(dtlb) },
	{ { "stlb", "l2tlb" }, TLB(stlb) },
};

static struct cache_shape shape_of(const struct pmukit_simulator_options *simulator,
				   const struct level *level)
{
	struct cache_shape shape;

	memcpy(&shape, (const char *)simulator + level->field, sizeof(shape));
	return shape;
}

static const char *try_shape(struct pmukit_simulator_options *simulator, const struct level *level,
			     uint32_t size, uint32_t ways)
{
	memcpy((char *)simulator + level->field, &(struct cache_shape){ size, ways },
	       sizeof(struct cache_shape));
	return pmukit_simulator_check(simulator);
}

static const struct level *find_level(const char *name, size_t length)
{
	for (const struct level *level = levels; level < levels + CACHE_LEVELS; level++)
		for (size_t i = 0; i < ARRAY_SIZE(level->names) && level->names[i]; i++)
			if (strlen(level->names[i]) == length &&
			    strncasecmp(name, level->names[i], length) == 0)
				return level;
	return NULL;
}

/* Skips @word, and blanks before it, if it comes next. */
static bool take(const char **cursor, const char *word)
{
	const char *next = *cursor + strspn(*cursor, BLANKS);

	if (strncasecmp(next, word, strlen(word)) != 0)
		return false;
	*cursor = next + strlen(word);
	return true;
}

static double take_number(const char **cursor)
{
	const char *digits = *cursor + strspn(*cursor, BLANKS);
	char *end;
	double number = strtod(digits, &end);

	*cursor = end;
	return end == digits + strspn(digits, DIGITS ".") ? number : 0;
}

static double take_unit(const char **cursor)
{
	double unit = take(cursor, "k") ? KIB : take(cursor, "m") ? MIB : 1;

	if (unit == 1 && take(cursor, "g"))
		unit = MIB * KIB;
	if (unit == 1 || !take(cursor, "ib"))
		take(cursor, "b");
	return unit;
}

static bool is_whole(double number, uint32_t most)
{
	return number >= 1 && number <= most && number == (uint32_t)number;
}

static bool parse_shape(const char **cursor, struct cache_shape *shape)
{
	double size = take_number(cursor), ways;

	size *= take_unit(cursor);
	if (!is_whole(size, UINT32_MAX))
		return false;
	*shape = (struct cache_shape){ .size = (uint32_t)size };
	if (take(cursor, ":")) {
		ways = take_number(cursor);
		if (!is_whole(ways, MAX_WAYS))
			return false;
		shape->ways = (uint32_t)ways;
		if (take(cursor, "-way") || take(cursor, "way"))
			*cursor += tolower((unsigned char)**cursor) == 's';
	}
	return !**cursor || strchr(SEPARATORS, **cursor);
}

bool cache_geometry_parse(struct cache_geometry *geometry, const char *text, struct error *error)
{
	const char *cursor = text + strspn(text, SEPARATORS);

	do {
		const char *item = cursor;
		size_t length = strcspn(item, "=:" SEPARATORS);
		const struct level *level = find_level(item, length);

		if (!level)
			return error_set(error,
					 "--cache: '%.*s' is none of l1i, l1d, l2, llc, itlb, dtlb "
					 "and stlb; write as in l1d=32K:8,llc=8M",
					 (int)length, item);
		cursor += length;
		if (!(take(&cursor, "=") || take(&cursor, ":")) ||
		    !parse_shape(&cursor, &geometry->levels[level - levels]))
			return error_set(error,
					 "--cache: '%.*s' needs %s and perhaps ways, as in %s=%s:8",
					 (int)strcspn(item, ",;\r\n"), item,
					 level->is_tlb ? "entries" : "a size under 4G",
					 level->names[0], level->is_tlb ? "64" : "32K");
		cursor += strspn(cursor, SEPARATORS);
	} while (*cursor);
	return true;
}

static int print_shape(char *text, size_t room, const struct level *level, struct cache_shape shape)
{
	const char *name = level->names[0];

	if (level->is_tlb || shape.size % KIB)
		return snprintf(text, room, "%s=%u:%u", name, shape.size, shape.ways);
	if (shape.size % MIB)
		return snprintf(text, room, "%s=%uK:%u", name, shape.size / KIB, shape.ways);
	return snprintf(text, room, "%s=%uM:%u", name, shape.size / MIB, shape.ways);
}

/* A size alone keeps the part's ways, or else takes the nearest number that suits it. */
static bool fit_ways(struct pmukit_simulator_options *simulator, const struct level *level,
		     struct cache_shape shape)
{
	for (uint32_t step = 0; step <= shape.ways; step++)
		if (!try_shape(simulator, level, shape.size, shape.ways + step) ||
		    !try_shape(simulator, level, shape.size, shape.ways - step))
			return true;
	return false;
}

bool cache_geometry_apply(const struct cache_geometry *geometry,
			  struct pmukit_simulator_options *simulator, struct error *error)
{
	for (size_t i = 0; i < CACHE_LEVELS; i++) {
		struct cache_shape shape = geometry->levels[i];
		char text[CACHE_TEXT_SIZE];
		const char *problem;

		if (!shape.size)
			continue;
		if (!shape.ways) {
			shape.ways = shape_of(simulator, &levels[i]).ways;
			if (fit_ways(simulator, &levels[i], shape))
				continue;
		}
		problem = try_shape(simulator, &levels[i], shape.size, shape.ways);
		print_shape(text, sizeof(text), &levels[i], shape);
		if (problem)
			return error_set(error, "--cache %s: %s", text, problem);
	}
	return true;
}

void cache_geometry_describe(const char *part, const struct pmukit_simulator_options *simulator,
			     char text[CACHE_TEXT_SIZE])
{
	struct pmukit_simulator_options usual = { .size = sizeof(usual) };
	size_t used = 0;

	pmukit_simulator_defaults(pmukit_model_part_named(part), &usual);
	text[0] = '\0';
	for (const struct level *level = levels; level < levels + CACHE_LEVELS; level++) {
		struct cache_shape shape = shape_of(simulator, level),
				   own = shape_of(&usual, level);

		if (shape.size == own.size && shape.ways == own.ways)
			continue;
		if (used)
			text[used++] = ',';
		used += (size_t)print_shape(text + used, CACHE_TEXT_SIZE - used, level, shape);
	}
}
