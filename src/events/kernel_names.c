/* SPDX-License-Identifier: MIT */
/* The names that Linux gives in sysfs to events that only some parts have. */
#include "events/names.h"

#include "base/array.h"
#include "vpmu/cpu_trial.h"

#include <string.h>

static const struct {
	const char *name;
	enum pmukit_generic_event generic;
	const char *description;
} names[] = {
	{ "mem-loads", PMUKIT_MEM_LOADS, "Loads, sampled with their address, source and latency" },
	{ "mem-stores", PMUKIT_MEM_STORES, "Stores, sampled with their address" },
	{ "mem-loads-aux", PMUKIT_MEM_LOADS_AUX, "Leads the group of a sampled mem-loads" },
	{ "slots", PMUKIT_SLOTS, "Issue slots; it leads the group of the topdown events" },
	{ "topdown-retiring", PMUKIT_TOPDOWN_RETIRING, "Slots of operations that retired" },
	{ "topdown-bad-spec", PMUKIT_TOPDOWN_BAD_SPECULATION, "Slots lost to wrong speculation" },
	{ "topdown-fe-bound", PMUKIT_TOPDOWN_FRONTEND_BOUND,
	  "Slots that the front end left empty" },
	{ "topdown-be-bound", PMUKIT_TOPDOWN_BACKEND_BOUND, "Slots that the back end refused" },
	{ "topdown-heavy-ops", PMUKIT_TOPDOWN_HEAVY_OPERATIONS,
	  "Retiring slots of instructions with several operations" },
	{ "topdown-br-mispredict", PMUKIT_TOPDOWN_BRANCH_MISPREDICTS,
	  "Slots lost to mispredicted branches" },
	{ "topdown-fetch-lat", PMUKIT_TOPDOWN_FETCH_LATENCY, "Slots lost to fetch latency" },
	{ "topdown-mem-bound", PMUKIT_TOPDOWN_MEMORY_BOUND, "Slots lost to waiting for memory" },
};

bool kernel_name_find(const char *part, char *name, struct event *found)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct pmukit_event_attr attr = { .config = names[i].generic };

		if (strcasecmp(name, names[i].name) != 0 ||
		    (part && !part_encode(part, names[i].generic, &attr)))
			continue;
		memcpy(name, names[i].name, strlen(name) + 1);
		*found = (struct event){
			.code = { part ? PERF_TYPE_RAW : PERF_TYPE_HARDWARE, attr.config },
			.config1 = attr.config1,
		};
		return true;
	}
	return false;
}

void kernel_names_visit(const char *part, const struct name_visitor *visitor)
{
	struct pmukit_event_attr attr;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (part_encode(part, names[i].generic, &attr))
			visitor->visit(visitor->context, names[i].name, names[i].description,
				       NAME_PERF);
	if (!part_is_amd(part))
		return;
	visitor->visit(visitor->context, "ibs_fetch//", "Samples of instruction fetches",
		       NAME_PERF);
	visitor->visit(visitor->context, "ibs_op//", "Samples of operations", NAME_PERF);
}
