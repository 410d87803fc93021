/* SPDX-License-Identifier: MIT */
/* Counts by place in a program: a hash table whose rows stay in the order they were added. */
#ifndef UTIL_TABLE_H
#define UTIL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All but the line are numbers of names. */
struct place {
	uint32_t function;
	uint32_t home; /* tells functions of one name apart: a source file or an object */
	uint32_t file;
	uint32_t line;
};

struct row {
	struct place place;
	uint64_t counts[];
};

/* It starts all zero but for its width. */
struct table {
	size_t width; /* counts in a row */
	size_t nr_rows;
	void *rows;
	uint32_t *slots;
	size_t nr_slots;
};

/* Return: the counts of @place, which start at zero. They move when a row is added. */
uint64_t *table_counts(struct table *table, struct place place);

void table_add(struct table *table, struct place place, const uint64_t *counts);

static inline size_t table_row_size(const struct table *table)
{
	return sizeof(struct row) + table->width * sizeof(uint64_t);
}

static inline struct row *table_row(const struct table *table, size_t index)
{
	return (struct row *)((char *)table->rows + index * table_row_size(table));
}

static inline bool table_counts_anything(const struct table *table, const struct row *row)
{
	uint64_t any = 0;

	for (size_t i = 0; i < table->width; i++)
		any |= row->counts[i];
	return any;
}

/* Leaves it empty, and ready for use. */
void table_free(struct table *table);

#endif
