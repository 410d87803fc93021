/* SPDX-License-Identifier: MIT */
/* Starts the driver on a model, enables a setup's events, runs the timer, and reads them. */
#include "vpmu/modelled_cpu.h"

#include <string.h>

#define WATCHDOG_SECONDS 10
#define NS_PER_US	 1000
#define HZ_PER_MHZ	 1000000

#define MSR_IBS_OP_CONTROL 0xC0011033
#define IBS_OP_COUNT_SHIFT 32
#define IBS_OP_COUNT_MASK  UINT64_C(0x7FFFFFF)

static void observe_access(void *context, struct pmukit_access *access)
{
	struct modelled_cpu *cpu = context;

	pmukit_model_access(cpu->board.model, access);
	cpu->observer(cpu->context, access);
}

/* A modelled CPU never locks up, so the watchdog's samples mean nothing. */
static void pass_sample_on(void *context, const struct pmukit_sample *sample)
{
	struct modelled_cpu *cpu = context;

	if (cpu->sampled && sample->event != &cpu->watchdog)
		cpu->sampled(cpu, sample);
}

static bool succeeded(struct modelled_cpu *cpu, int status)
{
	if (status && !cpu->problem)
		cpu->problem = pmukit_strerror(status);
	return !status;
}

static bool power_on(struct modelled_cpu *cpu, const struct pmukit_model_part *part)
{
	const struct pmukit_model_options options = {
		.part = part,
		.flags = (cpu->setup->smt ? 0U : PMUKIT_MODEL_SMT_OFF) |
			 (cpu->setup->legacy_writes ? PMUKIT_MODEL_LEGACY_WRITES : 0U),
	};
	const struct pmukit_cpu_config config = {
		.size = sizeof(config),
		.workarounds_off = PMUKIT_FIX_SHORTEST_DISTANCE, /* the model takes a period of 1 */
		.tick_ns = MODELLED_CPU_ROTATION_NS,
		.max_sample_rate = PMUKIT_NEVER_THROTTLE,
		.pebs_memory = cpu->pebs_memory,
		.pebs_memory_size = sizeof(cpu->pebs_memory),
	};

	if (pmukit_board_init(&cpu->board, options)) {
		cpu->problem = "the model has no such part, or not with these options";
		return false;
	}
	cpu->board.context = cpu;
	cpu->board.sample = pass_sample_on;
	cpu->board.access = cpu->observer ? observe_access : NULL;
	return succeeded(cpu, pmukit_board_probe(&cpu->board, &cpu->driver, &config));
}

static void start_watchdog(struct modelled_cpu *cpu, const struct pmukit_model_part *part)
{
	struct pmukit_event_attr attr = {
		.size = sizeof(attr),
		.period = (uint64_t)part->mhz * HZ_PER_MHZ * WATCHDOG_SECONDS,
		.flags = PMUKIT_PINNED | PMUKIT_TOLERATES_DELAY,
	};

	if (succeeded(cpu, pmukit_event_encode(&cpu->driver, PMUKIT_CYCLES, &attr)) &&
	    succeeded(cpu, pmukit_event_open(&cpu->driver, &cpu->watchdog, &attr, NULL, NULL)))
		succeeded(cpu, pmukit_group_add(&cpu->driver, NULL, &cpu->watchdog, NULL));
}

void modelled_cpu_review_timer(struct modelled_cpu *cpu)
{
	if (cpu->problem || !(cpu->keeps_ticking || pmukit_cpu_needs_tick(&cpu->driver)))
		cpu->until_timer = MODELLED_CPU_NO_TIMER;
	else if (cpu->until_timer == MODELLED_CPU_NO_TIMER)
		cpu->until_timer = cpu->rotation_cost;
}

void modelled_cpu_start(struct modelled_cpu *cpu, const struct cpu_setup *setup,
			register_observer *observer, void *context)
{
	const struct pmukit_model_part *part = pmukit_model_part_named(setup->part);

	memset(cpu, 0, offsetof(struct modelled_cpu, board));
	cpu->setup = setup;
	cpu->observer = observer;
	cpu->context = context;
	cpu->until_timer = MODELLED_CPU_NO_TIMER;
	if (!power_on(cpu, part))
		return;
	cpu->rotation_cost = (uint64_t)part->mhz * (MODELLED_CPU_ROTATION_NS / NS_PER_US) *
			     PMUKIT_COST_PER_CYCLE;
	for (uint32_t i = 0; i < setup->nr_events; i++)
		if (!succeeded(cpu, setup_events_open(&cpu->driver, setup->events, cpu->events, i,
						      NULL)))
			return;

	pmukit_cpu_pause(&cpu->driver);
	if (setup->watchdog)
		start_watchdog(cpu, part);
	succeeded(cpu,
		  setup_events_enable(&cpu->driver, setup->events, cpu->events, setup->nr_events));
	pmukit_cpu_resume(&cpu->driver);
	modelled_cpu_review_timer(cpu);
}

bool modelled_cpu_pass_time(struct modelled_cpu *cpu, uint64_t cost)
{
	/* Even less than a nanosecond must move the clock, to show which events missed it. */
	if (cost)
		cpu->board.earliest_ns = cpu->last_tick_ns + 1;
	if (cpu->until_timer == MODELLED_CPU_NO_TIMER)
		return false;
	if (cost < cpu->until_timer) {
		cpu->until_timer -= cost;
		return false;
	}
	pmukit_cpu_tick(&cpu->driver);
	cpu->last_tick_ns = pmukit_board_time(&cpu->board);
	cpu->until_timer = MODELLED_CPU_NO_TIMER;
	modelled_cpu_review_timer(cpu);
	return true;
}

void modelled_cpu_retire(struct modelled_cpu *cpu, const uint64_t work[PMUKIT_WORK_KINDS])
{
	uint64_t left[PMUKIT_WORK_KINDS];

	if (cpu->problem)
		return;
	pmukit_board_retire(&cpu->board, memcpy(left, work, sizeof(left)), PMUKIT_WORK_KINDS, 0);
	modelled_cpu_pass_time(cpu, work[PMUKIT_WORK_COST]);
}

void modelled_cpu_preset_ibs_op(struct modelled_cpu *cpu, uint64_t distance)
{
	uint64_t control, maximum;

	pmukit_model_read_msr(cpu->board.model, MSR_IBS_OP_CONTROL, &control);
	maximum = (control & 0xFFFF) << 4 | (control & 0x7F00000);
	control &= ~(IBS_OP_COUNT_MASK << IBS_OP_COUNT_SHIFT);
	if (distance < maximum)
		pmukit_model_write_msr(cpu->board.model, MSR_IBS_OP_CONTROL,
				       control | (maximum - distance) << IBS_OP_COUNT_SHIFT);
}

void modelled_cpu_read(struct modelled_cpu *cpu, struct event_reading *readings)
{
	for (uint32_t i = 0; i < cpu->setup->nr_events; i++) {
		struct pmukit_reading reading = { .size = sizeof(reading) };

		/* After a problem the events read as never counted, which beats a wrong count. */
		if (!modelled_cpu_problem(cpu))
			succeeded(cpu, pmukit_event_read(&cpu->driver, &cpu->events[i], &reading));
		readings[i] = (struct event_reading){
			.count = reading.count,
			.enabled = reading.enabled_ns,
			.running = reading.running_ns,
		};
	}
}

const char *modelled_cpu_problem(const struct modelled_cpu *cpu)
{
	const struct pmukit_model_diagnostic *diagnostic;

	if (cpu->problem)
		return cpu->problem;
	diagnostic = pmukit_model_diagnostic(cpu->board.model);
	return diagnostic ? diagnostic->text : NULL;
}
