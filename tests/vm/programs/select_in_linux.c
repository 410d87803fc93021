/* SPDX-License-Identifier: MIT */
/* select_in_linux [PMU_TYPE]: has Linux put each event on a counter, for user mode, and take it
 * off. */
#include "selection.h"

#include <sys/syscall.h>
#include <unistd.h>

/* On a hybrid, a raw event has its PMU's type, and a generic one has that in its config. */
static void run(struct selection selection, unsigned long pmu)
{
	const bool raw = selection.type == PERF_TYPE_RAW;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = (__u32)(raw && pmu ? pmu : selection.type),
		.config = selection.config | (raw ? 0 : pmu << 32),
		.config1 = selection.config1,
		.sample_period = selection.precise ? SELECTION_PERIOD : 0,
		.precise_ip = selection.precise & 3,
		.exclude_kernel = 1,
	};

	close((int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
}

int main(int argc, char **argv)
{
	const unsigned long pmu = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	struct selection selection;

	run(SEPARATOR(0), pmu);
	for (unsigned long n = 1; read_selection(&selection); n++) {
		run(selection, pmu);
		run(SEPARATOR(n), pmu);
	}
	return EXIT_SUCCESS;
}
