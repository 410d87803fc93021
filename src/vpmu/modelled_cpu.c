/* SPDX-License-Identifier: MIT */
/* Plays the kernel's part between one model and the driver: registers, interrupts and timer. */
#include "vpmu/modelled_cpu_state.h"

#define WATCHDOG_SECONDS 10
#define NS_PER_US	 1000
#define HZ_PER_MHZ	 1000000

static void observe(struct modelled_cpu *cpu, enum register_access_kind kind, uint32_t address,
		    uint64_t value)
{
	struct register_access access = { .value = value, .address = address, .kind = kind };

	if (cpu->observer)
		cpu->observer(cpu->context, &access);
}

static void host_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	pmukit_model_cpuid(modelled_cpu_model(context), leaf, subleaf, registers);
}

/* An access that faults leaves a diagnostic in the model, for modelled_cpu_problem(). */
static uint64_t host_read_msr(void *context, uint32_t msr)
{
	uint64_t value = 0;

	pmukit_model_read_msr(modelled_cpu_model(context), msr, &value);
	observe(context, ACCESS_READ_MSR, msr, value);
	return value;
}

static void host_write_msr(void *context, uint32_t msr, uint64_t value)
{
	pmukit_model_write_msr(modelled_cpu_model(context), msr, value);
	observe(context, ACCESS_WRITE_MSR, msr, value);
}

static void host_write_apic(void *context, uint32_t offset, uint32_t value)
{
	pmukit_model_write_apic(modelled_cpu_model(context), offset, value);
	observe(context, ACCESS_WRITE_APIC, offset, value);
}

static uint64_t host_now_ns(void *context)
{
	struct modelled_cpu *cpu = context;
	uint64_t now = pmukit_model_time(modelled_cpu_model(cpu));

	return now > cpu->earliest_ns ? now : cpu->earliest_ns;
}

/* A modelled CPU never locks up, so the watchdog's samples mean nothing. */
static void host_sample(void *context, const struct pmukit_sample *sample)
{
	struct modelled_cpu *cpu = context;

	if (cpu->sampled && sample->event != &cpu->watchdog)
		cpu->sampled(cpu, sample);
}

static bool is_pebs_memory(const struct modelled_cpu *cpu, uint64_t address, size_t size)
{
	uint64_t offset = address - (uint64_t)cpu->pebs_memory;

	return offset <= PEBS_MEMORY_BYTES && size <= PEBS_MEMORY_BYTES - offset;
}

static bool read_memory(void *context, uint64_t address, void *data, size_t size)
{
	return is_pebs_memory(context, address, size) &&
	       __builtin_memcpy(data, (const void *)address, size);
}

static bool write_memory(void *context, uint64_t address, const void *data, size_t size)
{
	return is_pebs_memory(context, address, size) &&
	       __builtin_memcpy((void *)address, data, size);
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
		.size = sizeof(options),
		.part = part,
		.flags = (cpu->setup->smt ? 0U : PMUKIT_MODEL_SMT_OFF) |
			 (cpu->setup->legacy_writes ? PMUKIT_MODEL_LEGACY_WRITES : 0U),
		.read_memory = read_memory,
		.write_memory = write_memory,
		.context = cpu,
	};
	const struct pmukit_cpu_config config = {
		.size = sizeof(config),
		.workarounds_off = PMUKIT_FIX_SHORTEST_DISTANCE, /* the model takes a period of 1 */
		.tick_ns = MODELLED_CPU_ROTATION_NS,
		.max_sample_rate = PMUKIT_NEVER_THROTTLE,
		.pebs_memory = cpu->pebs_memory,
		.pebs_memory_size = sizeof(cpu->pebs_memory),
	};
	const struct pmukit_host host = {
		.size = sizeof(host),
		.cpuid = host_cpuid,
		.read_msr = host_read_msr,
		.write_msr = host_write_msr,
		.now_ns = host_now_ns,
		.write_apic = host_write_apic,
		.sample = host_sample,
	};

	if (pmukit_model_init(modelled_cpu_model(cpu), sizeof(cpu->model), &options)) {
		cpu->problem = "the model has no such part, or not with these options";
		return false;
	}
	return succeeded(cpu, pmukit_cpu_probe(&cpu->driver, &host, cpu, &config));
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

struct pmukit_event_attr setup_event_attr(const struct setup_event *event)
{
	/* IBS has no filter for privilege levels. A hardware reload would add PEBS's skid to
	 * periods. */
	return (struct pmukit_event_attr){
		.size = sizeof(struct pmukit_event_attr),
		.unit = event->unit,
		.config = event->config,
		.config1 = event->extra,
		.period = event->period,
		.flags = (event->unit == PMUKIT_UNIT_CORE ? PMUKIT_EXCLUDE_KERNEL : 0U) |
			 (event->pinned ? PMUKIT_PINNED : 0U) |
			 (event->exclusive ? PMUKIT_EXCLUSIVE : 0U) |
			 (event->precise ? PMUKIT_NO_AUTO_RELOAD : 0U),
		.precise = event->precise,
		.sample = event->sample,
		.branches = event->branches,
	};
}

int modelled_cpu_open(struct modelled_cpu *cpu, uint32_t index)
{
	const struct setup_event *events = cpu->setup->events;
	struct pmukit_event_attr attr = setup_event_attr(&events[index]);
	uint32_t leader = index;

	while (leader && events[leader].joins_group)
		leader--;
	return pmukit_event_open(&cpu->driver, &cpu->events[index], &attr,
				 leader == index ? NULL : &cpu->events[leader], NULL);
}

static void add_groups(struct modelled_cpu *cpu, bool pinned)
{
	for (uint32_t i = 0; i < cpu->setup->nr_events; i++) {
		int status;

		if (cpu->setup->events[i].joins_group || cpu->setup->events[i].pinned != pinned)
			continue;
		status = pmukit_group_add(&cpu->driver, NULL, &cpu->events[i], NULL);
		/* A pinned group that finds no room is never enabled, which its reading shows. */
		if (!pinned)
			succeeded(cpu, status);
	}
}

void modelled_cpu_review_timer(struct modelled_cpu *cpu)
{
	if (cpu->problem || !(cpu->keeps_ticking || pmukit_cpu_needs_tick(&cpu->driver)))
		cpu->until_timer = MODELLED_CPU_NO_TIMER;
	else if (cpu->until_timer == MODELLED_CPU_NO_TIMER)
		cpu->until_timer = cpu->rotation_cost;
}

size_t modelled_cpu_size(void)
{
	return sizeof(struct modelled_cpu);
}

void modelled_cpu_start(struct modelled_cpu *cpu, const struct cpu_setup *setup,
			register_observer *observer, void *context)
{
	const struct pmukit_model_part *part = pmukit_model_part_named(setup->part);

	cpu->setup = setup;
	cpu->observer = observer;
	cpu->context = context;
	cpu->problem = NULL;
	cpu->sampled = NULL;
	cpu->until_timer = MODELLED_CPU_NO_TIMER;
	cpu->last_tick_ns = 0;
	cpu->earliest_ns = 0;
	cpu->keeps_ticking = false;
	if (!power_on(cpu, part))
		return;
	cpu->rotation_cost = (uint64_t)part->mhz * (MODELLED_CPU_ROTATION_NS / NS_PER_US) *
			     PMUKIT_COST_PER_CYCLE;
	for (uint32_t i = 0; i < setup->nr_events; i++)
		if (!succeeded(cpu, modelled_cpu_open(cpu, i)))
			return;

	pmukit_cpu_pause(&cpu->driver);
	if (setup->watchdog)
		start_watchdog(cpu, part);
	add_groups(cpu, true);
	add_groups(cpu, false);
	pmukit_cpu_resume(&cpu->driver);
	modelled_cpu_review_timer(cpu);
}

static void serve_interrupts(struct modelled_cpu *cpu)
{
	while (pmukit_model_take_interrupt(modelled_cpu_model(cpu)))
		pmukit_cpu_interrupt(&cpu->driver, 0);
}

static void modelled_cpu_feed(struct modelled_cpu *cpu, const uint64_t work[PMUKIT_WORK_KINDS])
{
	uint64_t left[PMUKIT_WORK_KINDS];

	if (cpu->problem)
		return;
	__builtin_memcpy(left, work, sizeof(left));
	while (pmukit_model_retire_to_interrupt(modelled_cpu_model(cpu), left, PMUKIT_WORK_KINDS))
		serve_interrupts(cpu);
	serve_interrupts(cpu);
}

bool modelled_cpu_pass_time(struct modelled_cpu *cpu, uint64_t cost)
{
	/* Even a nanosecond's fraction must take time, or those who missed it would not know. */
	if (cost)
		cpu->earliest_ns = cpu->last_tick_ns + 1;
	if (cpu->until_timer == MODELLED_CPU_NO_TIMER)
		return false;
	if (cost < cpu->until_timer) {
		cpu->until_timer -= cost;
		return false;
	}
	pmukit_cpu_tick(&cpu->driver);
	cpu->last_tick_ns = host_now_ns(cpu);
	cpu->until_timer = MODELLED_CPU_NO_TIMER;
	modelled_cpu_review_timer(cpu);
	return true;
}

void modelled_cpu_retire(struct modelled_cpu *cpu, const uint64_t work[PMUKIT_WORK_KINDS])
{
	modelled_cpu_feed(cpu, work);
	modelled_cpu_pass_time(cpu, work[PMUKIT_WORK_COST]);
}

uint64_t modelled_cpu_until_timer(const struct modelled_cpu *cpu)
{
	return cpu->until_timer;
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
	diagnostic = pmukit_model_diagnostic((const struct pmukit_model *)cpu->model);
	return diagnostic ? diagnostic->text : NULL;
}
