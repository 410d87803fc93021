/* SPDX-License-Identifier: MIT */
/* Counts by place, with open addressing. */
#include "util/table.h"

#include "util/memory.h"

#include <stdlib.h>
#include <string.h>

static uint32_t *slot_of(const struct table *table, const struct place *place)
{
	uint64_t hash = ((uint64_t)place->function << 32 | place->home) * 0xff51afd7ed558ccd;

	hash = (hash ^ hash >> 32 ^ ((uint64_t)place->file << 32 | place->line)) *
	       0x9e3779b97f4a7c15;
	for (uint64_t i = hash >> 32;; i++) {
		uint32_t *slot = &table->slots[i & (table->nr_slots - 1)];

		if (!*slot || !memcmp(&table_row(table, *slot - 1)->place, place, sizeof(*place)))
			return slot;
	}
}

static void grow(struct table *table)
{
	free(table->slots);
	table->nr_slots = table->nr_slots ? 4 * table->nr_slots : 64;
	table->slots = memory_zeroed(table->nr_slots, sizeof(*table->slots));
	for (uint32_t i = 0; i < table->nr_rows; i++)
		*slot_of(table, &table_row(table, i)->place) = i + 1;
}

uint64_t *table_counts(struct table *table, struct place place)
{
	uint32_t *slot;

	if (2 * table->nr_rows >= table->nr_slots)
		grow(table);
	slot = slot_of(table, &place);
	if (!*slot) {
		table->rows = memory_extend(table->rows, table->nr_rows, table_row_size(table));
		table_row(table, table->nr_rows)->place = place;
		*slot = (uint32_t)++table->nr_rows;
	}
	return table_row(table, *slot - 1)->counts;
}

void table_add(struct table *table, struct place place, const uint64_t *counts)
{
	uint64_t *sums = table_counts(table, place);

	for (size_t i = 0; i < table->width; i++)
		sums[i] += counts[i];
}

void table_free(struct table *table)
{
	free(table->rows);
	free(table->slots);
	*table = (struct table){ .width = table->width };
}
