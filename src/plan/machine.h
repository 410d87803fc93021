/* SPDX-License-Identifier: MIT */
/* The PMUs of the machine that is planned for: the real drivers, on models that retire nothing. */
#ifndef PLAN_MACHINE_H
#define PLAN_MACHINE_H

#include "util/pool.h"

#include <pmukit/model.h>
#include <pmukit/uncore.h>

/* Linux schedules each of these apart from the others. */
enum {
	PMU_CORE,
	PMU_OTHER_CORE, /* of a hybrid: the type of core that is not the part */
	PMU_IBS_FETCH,
	PMU_IBS_OP,
	PMU_FIRST_BOX,
};

struct machine {
	const struct pmukit_model_part *part;
	uint32_t signature; /* see struct pmukit_model_options */
	bool smt;
	struct pool *pool;
	struct planned_core *cores[PMU_OTHER_CORE + 1];
	struct modelled_uncore *uncore; /* from the first question about a box */
	bool lacks_uncore;
};

struct pmu_info {
	char name[40];
	const char *type; /* of a box; or the name */
	uint64_t counters;
};

/* What either driver needs to know of an event. */
struct encoding {
	unsigned int pmu;
	struct pmukit_event_attr attr;
	uint64_t config2;
};

union driver_event {
	struct pmukit_event core;
	struct pmukit_uncore_event box;
};

/* The driver gets Linux's masks, not Intel's narrower ones. Return: false if it finds no PMU. */
bool machine_start(struct machine *machine, const struct pmukit_model_part *part,
		   uint32_t signature, bool smt, struct pool *pool);

/* Return: false if there is no such PMU. Boxes are numbered without gaps. */
bool machine_pmu(struct machine *machine, unsigned int pmu, struct pmu_info *info);

/* The driver and its findings for any PMU but a box. */
const struct pmukit_cpu *machine_driver(const struct machine *machine, unsigned int pmu);
const struct pmukit_cpu_info *machine_cpu(const struct machine *machine, unsigned int pmu);

/* Return: 0 or the driver's error. With -PMUKIT_EREGISTER on a core, @msr names the register. */
int machine_open(struct machine *machine, const struct encoding *encoding,
		 union driver_event *event, union driver_event *leader, uint32_t *msr);

/* Return: the counters that @event may use. @on says whether it has one now. */
uint64_t machine_read(struct machine *machine, unsigned int pmu, union driver_event *event,
		      bool *on);

/* Return: false for a pinned group that finds no room. */
bool machine_add(struct machine *machine, unsigned int pmu, union driver_event *leader,
		 bool cpu_wide);
void machine_tick(struct machine *machine, unsigned int pmu);

/* Takes away all the @count groups that were added to @pmu. */
void machine_clear(struct machine *machine, unsigned int pmu, union driver_event *const *leaders,
		   size_t count);

#endif
