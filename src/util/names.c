/* SPDX-License-Identifier: MIT */
/* A hash set of strings, with open addressing. */
#include "util/names.h"

#include "util/memory.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct name {
	char *text;
	uint64_t hash;
};

static uint64_t hash_of(const char *text, size_t length)
{
	uint64_t hash = length;

	for (size_t at = 0; at < length; at += sizeof(hash)) {
		uint64_t word = 0;

		if (length - at >= sizeof(word))
			memcpy(&word, text + at, sizeof(word));
		else
			memcpy(&word, text + at, length - at);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	return (hash * 0x9e3779b97f4a7c15) >> 32;
}

static uint32_t *slot_of(const struct names *names, const char *text, uint64_t hash)
{
	for (uint64_t i = hash;; i++) {
		uint32_t *slot = &names->slots[i & (names->nr_slots - 1)];

		if (!*slot || (names->list[*slot - 1].hash == hash &&
			       strcmp(names->list[*slot - 1].text, text) == 0))
			return slot;
	}
}

static void grow(struct names *names)
{
	free(names->slots);
	names->nr_slots = names->nr_slots ? 4 * names->nr_slots : 256;
	names->slots = memory_zeroed(names->nr_slots, sizeof(*names->slots));
	for (uint32_t i = 0; i < names->count; i++)
		*slot_of(names, names->list[i].text, names->list[i].hash) = i + 1;
}

uint32_t names_add(struct names *names, const char *text)
{
	size_t length = strlen(text);
	uint64_t hash = hash_of(text, length);
	uint32_t *slot;

	if (!length)
		return NAME_NONE;
	if (2 * names->count >= names->nr_slots)
		grow(names);
	slot = slot_of(names, text, hash);
	if (!*slot) {
		char *copy = memory_copy(text, length);

		*APPEND(names->list, names->count) = (struct name){ copy, hash };
		*slot = (uint32_t)names->count;
		names->bytes += length;
	}
	return *slot;
}

uint32_t names_find(const struct names *names, const char *text)
{
	return names->count ? *slot_of(names, text, hash_of(text, strlen(text))) : NAME_NONE;
}

uint32_t names_format(struct names *names, const char *format, ...)
{
	va_list arguments;
	uint32_t name;
	char *text;

	va_start(arguments, format);
	text = memory_vformat(format, arguments);
	va_end(arguments);
	name = names_add(names, text);
	free(text);
	return name;
}

const char *names_text(const struct names *names, uint32_t name)
{
	return name == NAME_NONE ? "" : names->list[name - 1].text;
}

void names_free(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->list[i].text);
	free(names->list);
	free(names->slots);
	*names = (struct names){ 0 };
}

char *name_trim(char *text)
{
	for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return text + strspn(text, " \t");
}
