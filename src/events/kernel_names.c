/* SPDX-License-Identifier: MIT */
/* The names that Linux gives in sysfs to events that only some parts have. */
#include "events/names.h"

#include "events/part_driver.h"
#include "support/array.h"

#include <string.h>

static const struct {
	const char *name;
	enum pmukit_generic_event generic;
} names[] = {
	{ "mem-loads", PMUKIT_MEM_LOADS },
	{ "mem-stores", PMUKIT_MEM_STORES },
	{ "mem-loads-aux", PMUKIT_MEM_LOADS_AUX },
	{ "slots", PMUKIT_SLOTS },
	{ "topdown-retiring", PMUKIT_TOPDOWN_RETIRING },
	{ "topdown-bad-spec", PMUKIT_TOPDOWN_BAD_SPECULATION },
	{ "topdown-fe-bound", PMUKIT_TOPDOWN_FRONTEND_BOUND },
	{ "topdown-be-bound", PMUKIT_TOPDOWN_BACKEND_BOUND },
	{ "topdown-heavy-ops", PMUKIT_TOPDOWN_HEAVY_OPERATIONS },
	{ "topdown-br-mispredict", PMUKIT_TOPDOWN_BRANCH_MISPREDICTS },
	{ "topdown-fetch-lat", PMUKIT_TOPDOWN_FETCH_LATENCY },
	{ "topdown-mem-bound", PMUKIT_TOPDOWN_MEMORY_BOUND },
};

bool kernel_name_find(const char *part, char *name, struct named_event *found)
{
	struct pmukit_event_attr attr;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(name, names[i].name) != 0 ||
		    !part_encode(part, names[i].generic, &attr))
			continue;
		memcpy(name, names[i].name, strlen(name));
		*found = (struct named_event){ .code = { PERF_TYPE_RAW, attr.config },
					       .config1 = attr.config1 };
		return true;
	}
	return false;
}
