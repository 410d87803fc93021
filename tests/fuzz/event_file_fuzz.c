/* SPDX-License-Identifier: MIT */
/* Event files: a refusal names the file, and all that an accepted one lists can be asked for. */
#include "fuzz/fuzz.h"

#include "events/catalogue.h"
#include "events/metric_names.h"

#include <sys/mman.h>

#define PART "skylake-sp"

static void use_events(const struct event_table *table)
{
	struct event_list list = { .is_quiet = true };
	struct event_error error;

	for (size_t i = 0; i < table->nr_events; i++) {
		CHECK(event_table_event(table, table->events[i].key.name) == &table->events[i]);
		list.count = 0;
		event_list_parse(&list, table->events[i].key.name, PART, &error);
	}
	event_list_free(&list);
}

static void use_metric(const struct listed_metric *listed, const char *path)
{
	const struct metric_machine machine = { .part = PART, .smt = true, .packages = 2 };
	struct error problem;
	struct metric metric;

	if (metric_compile(&metric, listed, &machine, &problem)) {
		double *counts = calloc(metric.events.count + 1, sizeof(*counts));

		CHECK(counts);
		metric_evaluate(&metric, counts);
		free(counts);
	} else {
		CHECK(strstr(problem.message, path));
	}
	metric_free(&metric);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char path[32];
	static int descriptor;
	const struct event_table *table;

	if (!*path) {
		descriptor = memfd_create("events", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
	}
	fill_file(descriptor, data, size);
	catalogue_choose(NULL, path);
	table = catalogue_files(PART);
	if (!table) {
		CHECK(strstr(catalogue_problem(), path));
		return 0;
	}
	count_accepted();
	use_events(table);
	for (size_t i = 0; i < table->nr_metrics; i++)
		use_metric(&table->metrics[i], path);
	return 0;
}
