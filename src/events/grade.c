/* SPDX-License-Identifier: MIT */
/* Asks the model of the core or of the uncore for an event's grade. */
#include "events/grade.h"

#include "util/pool.h"
#include "vpmu/modelled_uncore.h"
#include "vpmu/part_driver.h"

bool event_make_raw(const char *part, struct event *event)
{
	struct pmukit_event_attr attr;

	if (event->code.type != PERF_TYPE_HARDWARE && event->code.type != PERF_TYPE_HW_CACHE)
		return true;
	if (!part_encode(part, encode_generic(event->code.type, event->code.config), &attr))
		return false;
	event->code = (struct event_code){ PERF_TYPE_RAW, attr.config };
	event->config1 = attr.config1;
	return true;
}

uint64_t event_counters(const char *part, bool smt, const struct event *event)
{
	const struct pmukit_event_attr attr = { .size = sizeof(attr),
						.config = event->code.config,
						.config1 = event->config1 };
	uint64_t counters;

	return part_counters(part, smt, &attr, &counters) ? 0 : counters;
}

/* A probe scans every PCI bus, so the last part's uncore is kept. */
static enum pmukit_grade uncore_grade(const struct pmukit_model_part *part,
				      const struct event *event)
{
	static struct uncore_setup setup = { .packages = 1 };
	static struct modelled_uncore *uncore;
	static struct pool pool;
	const struct uncore_event asked = { .pmu = event->pmu,
					    .config = event->code.config,
					    .config1 = event->config1,
					    .config2 = event->config2 };
	const char *problem;

	if (setup.part != part->name) {
		pool_free(&pool);
		setup.part = part->name;
		uncore = modelled_uncore_new(&setup, pool_allocator(&pool), NULL, NULL, &problem);
	}
	return uncore ? modelled_uncore_grade(uncore, &asked) : PMUKIT_GRADE_NOT_SUPPORTED;
}

enum pmukit_grade event_grade(const char *part, bool smt, const struct event *event)
{
	const struct pmukit_model_part *modelled = pmukit_model_part_named(part);
	struct event raw = *event;

	if (!modelled || event_unavailable(event) || !event_make_raw(part, &raw))
		return PMUKIT_GRADE_NOT_SUPPORTED;
	if (event_is_uncore(event))
		return uncore_grade(modelled, event);
	if (!event_is_hardware(event))
		return PMUKIT_GRADE_ESTIMATED;
	if (!event_counters(part, smt, &raw))
		return PMUKIT_GRADE_NOT_SUPPORTED;
	return pmukit_model_grade(modelled, raw.code.config, raw.config1);
}

const char *grade_name(enum pmukit_grade grade)
{
	static const char *const names[] = {
		[PMUKIT_GRADE_NOT_SUPPORTED] = "not supported",
		[PMUKIT_GRADE_ESTIMATED] = "estimated",
		[PMUKIT_GRADE_SIMULATED] = "simulated",
		[PMUKIT_GRADE_EXACT] = "exact",
	};

	return names[grade];
}
