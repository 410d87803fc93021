/* SPDX-License-Identifier: MIT */
/* The core and uncore drivers behind one interface. Their clocks move only at a tick. */
#include "plan/machine.h"

#include "events/parts.h"
#include "vpmu/modelled_uncore.h"

#include <string.h>

#define PEBS_MEMORY_SIZE 8192
#define PEBS_ALIGNMENT	 64

struct planned_core {
	struct pmukit_board board;
	const char *name;
	struct pmukit_cpu driver;
	struct pmukit_cpu_info info;
	struct pmukit_task task;
	uint8_t pebs_memory[PEBS_MEMORY_SIZE + PEBS_ALIGNMENT];
};

static struct planned_core *start_core(struct machine *machine,
				       const struct pmukit_model_part *part)
{
	struct planned_core *core = pool_array(machine->pool, 1, sizeof(*core));
	const struct pmukit_model_options options = {
		.part = part,
		.signature = machine->signature,
		.flags = machine->smt ? 0U : PMUKIT_MODEL_SMT_OFF,
	};
	const struct pmukit_cpu_config config = {
		.size = sizeof(config),
		.workarounds_off = PMUKIT_FIX_LISTED_COUNTERS,
		.pebs_memory = core->pebs_memory + -(uintptr_t)core->pebs_memory % PEBS_ALIGNMENT,
		.pebs_memory_size = PEBS_MEMORY_SIZE,
	};

	core->name = "cpu";
	core->info.size = sizeof(core->info);
	if (pmukit_board_init(&core->board, options) ||
	    pmukit_board_probe(&core->board, &core->driver, &config) ||
	    pmukit_cpu_describe(&core->driver, &core->info))
		return NULL;
	return core;
}

static void start_other_core(struct machine *machine)
{
	const struct pmukit_model_part *other = part_other_half(machine->part);

	machine->cores[PMU_OTHER_CORE] = other ? start_core(machine, other) : NULL;
	if (!machine->cores[PMU_OTHER_CORE])
		return;
	machine->cores[PMU_CORE]->name = part_pmu_name(machine->part->name);
	machine->cores[PMU_OTHER_CORE]->name = part_pmu_name(other->name);
}

bool machine_start(struct machine *machine, const struct pmukit_model_part *part,
		   uint32_t signature, bool smt, struct pool *pool)
{
	*machine =
		(struct machine){ .part = part, .signature = signature, .smt = smt, .pool = pool };
	machine->cores[PMU_CORE] = start_core(machine, part);
	if (!machine->cores[PMU_CORE])
		return false;
	if (machine->cores[PMU_CORE]->info.features & PMUKIT_HAS_HYBRID)
		start_other_core(machine);
	return true;
}

static struct planned_core *core_at(const struct machine *machine, unsigned int pmu)
{
	return machine->cores[pmu == PMU_OTHER_CORE ? PMU_OTHER_CORE : PMU_CORE];
}

static bool describe_box(struct machine *machine, unsigned int box, struct pmu_info *info)
{
	struct pmukit_uncore_info found;

	if (!machine->uncore && !machine->lacks_uncore) {
		struct uncore_setup *setup = pool_array(machine->pool, 1, sizeof(*setup));
		const char *problem;

		setup->part = machine->part->name;
		setup->packages = 1;
		machine->uncore = modelled_uncore_new(setup, pool_allocator(machine->pool), NULL,
						      NULL, &problem);
		machine->lacks_uncore = !machine->uncore;
	}
	if (!machine->uncore || !modelled_uncore_describe(machine->uncore, box, &found))
		return false;
	info->type = found.type;
	info->counters = found.counters;
	memcpy(info->name, found.name, sizeof(info->name));
	return true;
}

bool machine_pmu(struct machine *machine, unsigned int pmu, struct pmu_info *info)
{
	const uint64_t fetch = UINT64_C(1) << PMUKIT_COUNTER_IBS_FETCH;
	const uint64_t op = UINT64_C(1) << PMUKIT_COUNTER_IBS_OP;
	const struct planned_core *core = core_at(machine, pmu);

	if (pmu >= PMU_FIRST_BOX)
		return describe_box(machine, pmu - PMU_FIRST_BOX, info);
	if (!core)
		return false;
	if (pmu == PMU_IBS_FETCH)
		*info = (struct pmu_info){ .type = "ibs_fetch", .counters = fetch };
	else if (pmu == PMU_IBS_OP)
		*info = (struct pmu_info){ .type = "ibs_op", .counters = op };
	else
		*info = (struct pmu_info){ .type = core->name, .counters = ~(fetch | op) };
	snprintf(info->name, sizeof(info->name), "%s", info->type);
	info->counters &= core->info.counters;
	return info->counters;
}

const struct pmukit_cpu *machine_driver(const struct machine *machine, unsigned int pmu)
{
	return &core_at(machine, pmu)->driver;
}

const struct pmukit_cpu_info *machine_cpu(const struct machine *machine, unsigned int pmu)
{
	return &core_at(machine, pmu)->info;
}

int machine_open(struct machine *machine, const struct encoding *encoding,
		 union driver_event *event, union driver_event *leader, uint32_t *msr)
{
	struct pmukit_refusal why = { .size = sizeof(why) };
	int status;

	if (encoding->pmu >= PMU_FIRST_BOX) {
		const struct pmukit_uncore_attr attr = {
			.size = sizeof(attr),
			.pmu = encoding->pmu - PMU_FIRST_BOX,
			.flags = encoding->attr.flags & ~(uint32_t)PMUKIT_EXCLUSIVE,
			.config = encoding->attr.config,
			.config1 = encoding->attr.config1,
			.config2 = encoding->config2,
			.period = encoding->attr.period | encoding->attr.frequency,
		};

		return pmukit_uncore_event_open(machine->uncore->board.driver, &event->box, &attr,
						leader ? &leader->box : NULL, NULL);
	}
	status = pmukit_event_open(machine_driver(machine, encoding->pmu), &event->core,
				   &encoding->attr, leader ? &leader->core : NULL, &why);
	if (msr)
		*msr = (uint32_t)why.msr;
	return status;
}

uint64_t machine_read(struct machine *machine, unsigned int pmu, union driver_event *event,
		      bool *on)
{
	struct pmukit_uncore_reading in_box = { .size = sizeof(in_box) };
	struct pmukit_reading reading = { .size = sizeof(reading) };

	if (pmu >= PMU_FIRST_BOX) {
		pmukit_uncore_event_read(&event->box, &in_box);
		*on = in_box.counter != PMUKIT_COUNTER_NONE || !in_box.counters;
		return in_box.counters;
	}
	pmukit_event_read(&core_at(machine, pmu)->driver, &event->core, &reading);
	*on = reading.counter != PMUKIT_COUNTER_NONE;
	return reading.counters;
}

bool machine_add(struct machine *machine, unsigned int pmu, union driver_event *leader,
		 bool cpu_wide)
{
	struct planned_core *core = core_at(machine, pmu);

	if (pmu >= PMU_FIRST_BOX)
		return pmukit_uncore_group_add(&leader->box, NULL) == 0;
	if (!cpu_wide)
		pmukit_task_switch(&core->driver, &core->task);
	return pmukit_group_add(&core->driver, cpu_wide ? NULL : &core->task, &leader->core,
				NULL) == 0;
}

void machine_tick(struct machine *machine, unsigned int pmu)
{
	struct planned_core *core = core_at(machine, pmu);

	if (pmu >= PMU_FIRST_BOX) {
		pmukit_uncore_model_elapse(machine->uncore->board.model, MODELLED_CPU_ROTATION_NS);
		pmukit_uncore_board_fire_timer(&machine->uncore->board, 0);
		return;
	}
	core->board.earliest_ns += MODELLED_CPU_ROTATION_NS;
	pmukit_cpu_tick(&core->driver);
}

void machine_clear(struct machine *machine, unsigned int pmu, union driver_event *const *leaders,
		   size_t count)
{
	struct planned_core *core = core_at(machine, pmu);

	if (pmu < PMU_FIRST_BOX) {
		pmukit_cpu_release(&core->driver);
		core->task = (struct pmukit_task){ 0 };
		return;
	}
	for (size_t i = 0; i < count; i++)
		pmukit_uncore_group_remove(&leaders[i]->box);
}
