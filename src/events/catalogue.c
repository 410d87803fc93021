/* SPDX-License-Identifier: MIT */
/* Keeps what the event files and libpfm4 said of the parts last asked about. */
#include "events/catalogue.h"

#include "base/array.h"
#include "events/event_file.h"

#include <stdio.h>
#include <string.h>

#define PART_SIZE 32

struct part_tables {
	char part[PART_SIZE];
	struct cpu_id id;
	bool tried_files, has_files, tried_pfm, has_pfm;
	struct event_table files, pfm;
};

static struct {
	struct cpu_id id; /* with no vendor if none was chosen */
	const char *directory;
	struct error error;
	struct part_tables parts[64]; /* more than there are parts */
} catalogue;

void catalogue_choose(const struct cpu_id *id, const char *directory)
{
	for (size_t i = 0; i < ARRAY_SIZE(catalogue.parts); i++) {
		struct part_tables *tables = &catalogue.parts[i];

		event_table_free(&tables->files);
		tables->tried_files = false;
		if (!id)
			continue;
		event_table_free(&tables->pfm);
		*tables = (struct part_tables){ 0 };
	}
	if (id)
		catalogue.id = *id;
	catalogue.error.message[0] = '\0';
	catalogue.directory = directory;
}

const char *catalogue_directory(void)
{
	return catalogue.directory;
}

const char *catalogue_problem(void)
{
	return error_is_set(&catalogue.error) ? catalogue.error.message : NULL;
}

static void identify(const char *part, struct cpu_id *id)
{
	if (!cpu_id_named(part, id))
		cpu_id_of_this_machine(id);
	if (*catalogue.id.vendor && part_of(&catalogue.id) == pmukit_model_part_named(part))
		*id = catalogue.id;
}

static struct part_tables *tables_of(const char *part)
{
	struct part_tables *tables = catalogue.parts,
			   *last = tables + ARRAY_SIZE(catalogue.parts) - 1;

	while (tables < last && *tables->part && strcmp(tables->part, part) != 0)
		tables++;
	if (!*tables->part) {
		snprintf(tables->part, sizeof(tables->part), "%s", part);
		identify(part, &tables->id);
	}
	return tables;
}

const struct cpu_id *catalogue_cpu_id(const char *part)
{
	return &tables_of(part)->id;
}

/* Without files of its own, a processor makes do with those of its part. */
static bool read_files(struct part_tables *tables)
{
	struct event_table *table = &tables->files;
	struct cpu_id plain;

	if (!event_dir_read(table, catalogue.directory, &tables->id, &catalogue.error))
		return false;
	return table->nr_events || table->nr_metrics || !cpu_id_named(tables->part, &plain) ||
	       event_dir_read(table, catalogue.directory, &plain, &catalogue.error);
}

const struct event_table *catalogue_files(const char *part)
{
	struct part_tables *tables = tables_of(part);

	if (!tables->tried_files) {
		tables->tried_files = true;
		tables->has_files = !catalogue.directory || read_files(tables);
		event_table_sort(&tables->files);
	}
	return tables->has_files ? &tables->files : NULL;
}

const struct event_table *catalogue_pfm(const char *part)
{
	struct part_tables *tables = tables_of(part);

	if (!tables->tried_pfm) {
		tables->tried_pfm = true;
		tables->has_pfm = pfm_names_read(&tables->pfm, &tables->id);
		event_table_sort(&tables->pfm);
	}
	return tables->has_pfm ? &tables->pfm : NULL;
}
