/* SPDX-License-Identifier: MIT */
/* mapfile.csv, in a scratch directory that has the sample files under their own names. */
#include "fuzz/fuzz.h"

#include "events/event_file.h"

#include <fcntl.h>

static char directory[] = "/tmp/pmukit-fuzz-XXXXXX";
static int inside, map;

static void clean_up(void)
{
	unlinkat(inside, "mapfile.csv", 0);
	unlinkat(inside, "SKX", 0);
	unlinkat(inside, "amdzen3", 0);
	rmdir(directory);
}

static void set_up(void)
{
	CHECK(mkdtemp(directory));
	inside = open(directory, O_RDONLY);
	atexit(clean_up);
	map = openat(inside, "mapfile.csv", O_WRONLY | O_CREAT, 0600);
	CHECK(symlinkat(SAMPLES "/perfmon/SKX", inside, "SKX") == 0);
	CHECK(symlinkat(SAMPLES "/pmu-events/amdzen3", inside, "amdzen3") == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct event_table table = { 0 };
	struct error problem;
	struct cpu_id id;

	/* It must not wander through the machine's files. */
	if (memmem(data, size, "..", 2))
		return 0;
	if (!map)
		set_up();
	fill_file(map, data, size);
	CHECK(cpu_id_named(size & 1 ? "zen3" : "skylake-sp", &id));
	if (!event_dir_read(&table, directory, &id, &problem))
		CHECK(strstr(problem.message, directory));
	else if (table.nr_events)
		count_accepted();
	event_table_free(&table);
	return 0;
}
