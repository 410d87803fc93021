/* SPDX-License-Identifier: MIT */
/*
 * uncore_writes PART PACKAGES CORES [PMU/config=N,config1=N/]...
 * Prints the PMUs that the driver finds, and what it writes to count those events in each package.
 */
#include "driver/uncore/rig.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t term(const char *event, const char *name)
{
	const char *value = strstr(event, name);

	return value ? strtoull(value + strlen(name), NULL, 0) : 0;
}

static void start(struct rig *rig, const char *event)
{
	char pmu[64];

	snprintf(pmu, sizeof(pmu), "%.*s", (int)strcspn(event, "/"), event);
	for (uint32_t package = 0; package < rig->board.nr_packages; package++)
		rig_start(rig, pmu,
			  ATTR(.cpu = RIG_CPU(package, 0), .config = term(event, "config="),
			       .config1 = term(event, "config1=")));
}

int main(int argc, char **argv)
{
	struct pmukit_uncore_info info = { .size = sizeof(info) };
	struct rig_options options = { 0 };
	struct rig *rig;

	if (argc < 4)
		return 2;
	options.model.packages = (uint32_t)strtoul(argv[2], NULL, 0);
	options.model.cores = (uint32_t)strtoul(argv[3], NULL, 0);
	rig = rig_open(argv[1], &options);
	for (uint32_t pmu = 0; !pmukit_uncore_describe(rig->board.driver, pmu, &info); pmu++)
		puts(info.name);
	for (int i = 4; i < argc; i++)
		start(rig, argv[i]);
	for (const struct rig_access *access = rig->accesses;
	     access < rig->accesses + rig->nr_accesses; access++)
		if (access->write && access->space == PMUKIT_UNCORE_MODEL_MSR)
			printf("package%d %#" PRIx64 " 0x%" PRIx64 "\n", access->package,
			       access->address, access->value);
		else if (access->write)
			printf("any %#" PRIx64 " 0x%" PRIx64 "\n", access->address, access->value);
	rig_close(rig);
	return 0;
}
