/* SPDX-License-Identifier: MIT */
/* Keeps what the event files and libpfm4 said of the parts last asked about. */
#include "events/catalogue.h"

#include "base/array.h"
#include "events/event_file.h"
#include "events/pfm_names.h"

#include <string.h>

#define PART_SIZE 32

enum state {
	UNREAD,
	READ,
	FAILED
};

struct shelf {
	char part[PART_SIZE];
	struct cpu_id id;
	enum state files_state, pfm_state;
	struct event_table files, pfm;
};

static struct {
	struct cpu_id id; /* with no vendor if none was chosen */
	const char *directory;
	char problem[PROBLEM_SIZE];
	struct shelf shelves[32]; /* more than there are parts */
} catalogue;

void catalogue_choose(const struct cpu_id *id, const char *directory)
{
	for (size_t i = 0; i < ARRAY_SIZE(catalogue.shelves); i++) {
		struct shelf *shelf = &catalogue.shelves[i];

		event_table_free(&shelf->files);
		shelf->files_state = UNREAD;
		if (!id)
			continue;
		event_table_free(&shelf->pfm);
		*shelf = (struct shelf){ 0 };
	}
	if (id)
		catalogue.id = *id;
	*catalogue.problem = '\0';
	catalogue.directory = directory;
}

const char *catalogue_directory(void)
{
	return catalogue.directory;
}

const char *catalogue_problem(void)
{
	return *catalogue.problem ? catalogue.problem : NULL;
}

static void identify(const char *part, struct cpu_id *id)
{
	if (!cpu_id_named(part, id))
		cpu_id_of_this_machine(id);
	if (*catalogue.id.vendor && part_of(&catalogue.id) == pmukit_model_part_named(part))
		*id = catalogue.id;
}

static struct shelf *shelf_of(const char *part)
{
	struct shelf *shelf = catalogue.shelves, *last = shelf + ARRAY_SIZE(catalogue.shelves) - 1;

	while (shelf < last && *shelf->part && strcmp(shelf->part, part) != 0)
		shelf++;
	if (!*shelf->part) {
		snprintf(shelf->part, sizeof(shelf->part), "%s", part);
		identify(part, &shelf->id);
	}
	return shelf;
}

const struct cpu_id *catalogue_cpu_id(const char *part)
{
	return &shelf_of(part)->id;
}

/* Without files of its own, a processor makes do with those of its part. */
static bool read_files(struct shelf *shelf)
{
	struct event_table *table = &shelf->files;
	struct cpu_id plain;

	if (!event_dir_read(table, catalogue.directory, &shelf->id, catalogue.problem))
		return false;
	return table->nr_events || table->nr_metrics || !cpu_id_named(shelf->part, &plain) ||
	       event_dir_read(table, catalogue.directory, &plain, catalogue.problem);
}

const struct event_table *catalogue_files(const char *part)
{
	struct shelf *shelf = shelf_of(part);

	if (shelf->files_state == UNREAD) {
		shelf->files_state = !catalogue.directory || read_files(shelf) ? READ : FAILED;
		event_table_sort(&shelf->files);
	}
	return shelf->files_state == READ ? &shelf->files : NULL;
}

const struct event_table *catalogue_pfm(const char *part)
{
	struct shelf *shelf = shelf_of(part);

	if (shelf->pfm_state == UNREAD) {
		shelf->pfm_state = pfm_names_read(&shelf->pfm, &shelf->id) ? READ : FAILED;
		event_table_sort(&shelf->pfm);
	}
	return shelf->pfm_state == READ ? &shelf->pfm : NULL;
}
