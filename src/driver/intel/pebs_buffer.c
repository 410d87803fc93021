/* SPDX-License-Identifier: MIT */
/*
 * The registers and the memory through which PEBS is set up. Up to format 6 that is the DS area
 * and one enable register. Architectural PEBS has a control for each counter, and keeps the
 * buffer's physical address and its index in registers.
 */
#include "addresses.h"

#define DS_AREA_BYTES	      512
#define RESET_VALUES_FORMAT_4 8 /* of general counters, before those of the fixed ones */
#define RESET_VALUES_FORMAT_5 32

#define PAGE_SIZE      BIT(12)
#define MAX_ARCH_ORDER 15

#define INDEX_OFFSET	      (LOW_BITS(23) << 4)
#define INDEX_FULL	      BIT(31)
#define INDEX_INTERRUPTS      BIT(32)
#define INDEX_THRESHOLD_SHIFT 32 /* for bytes: it counts sixteens from bit 36 */
#define ARCH_MIN_THRESHOLD    16

struct ds_area {
	uint64_t branch_trace[4];
	uint64_t base;
	uint64_t index;
	uint64_t end;
	uint64_t threshold;
	uint64_t reset[RESET_VALUES_FORMAT_5 + 16];
};

_Static_assert(sizeof(struct ds_area) <= DS_AREA_BYTES, "the buffer follows the DS area");

static volatile struct ds_area *ds_area(const struct cpu *cpu)
{
	return cpu->config.pebs_memory;
}

static bool is_arch(const struct cpu *cpu)
{
	return const_intel(cpu)->pebs.architectural;
}

/* Where the buffer starts in the host's memory. An architectural one starts at a page. */
static uint64_t buffer_offset(const struct cpu *cpu)
{
	return is_arch(cpu) ? -cpu->config.pebs_physical_address % PAGE_SIZE : DS_AREA_BYTES;
}

/* Memory that architectural PEBS cannot use is forgotten, so that precise events are refused. */
void pk_intel_pebs_place_buffer(struct cpu *cpu)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;
	uint64_t room = cpu->config.pebs_memory_size - buffer_offset(cpu);

	if (is_arch(cpu) && (!cpu->config.pebs_physical_address || room < PAGE_SIZE))
		cpu->config.pebs_memory = NULL;
	if (!cpu->config.pebs_memory)
		return;
	pebs->buffer =
		(const uint64_t *)cpu->config.pebs_memory + buffer_offset(cpu) / sizeof(uint64_t);
	pebs->buffer_size = is_arch(cpu) ? PAGE_SIZE << MAX_ARCH_ORDER : room;
	while (pebs->buffer_size > room)
		pebs->buffer_size /= 2;
}

static void install(struct cpu *cpu)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;

	if (is_arch(cpu)) {
		write_msr(cpu, MSR_PEBS_BASE,
			  (cpu->config.pebs_physical_address + buffer_offset(cpu)) |
				  lowest_bit(pebs->buffer_size / PAGE_SIZE));
	} else {
		__builtin_memset(cpu->config.pebs_memory, 0, DS_AREA_BYTES);
		ds_area(cpu)->base = (uintptr_t)pebs->buffer;
		write_msr(cpu, MSR_DS_AREA, (uintptr_t)cpu->config.pebs_memory);
	}
	pk_intel_pebs_rewind(cpu);
	pebs->installed = true;
}

static void write_enable(struct cpu *cpu, uint64_t enabled)
{
	uint64_t theirs = cpu->reserved & intel(cpu)->pebs.counters;

	intel(cpu)->pebs.enabled = enabled;
	/* Stopping the counter is not enough: a record that is due could follow the entry. */
	if (cpu->in_guest && fixes(cpu, PMUKIT_FIX_PEBS_ISOLATION))
		enabled = 0;
	write_msr_keeping(cpu, MSR_PEBS_ENABLE, enabled,
			  intel(cpu)->pebs.adaptive ? theirs : theirs | theirs << 32);
}

void pk_intel_pebs_reset(struct cpu *cpu)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;

	if (!has(cpu, PMUKIT_HAS_PEBS))
		return;
	/* Linux leaves PEBS enabled on a counter that it has stopped. */
	if (is_arch(cpu))
		for_each_bit(counter, pebs->counters & ~cpu->reserved)
			write_msr(cpu, block_msr(counter, BLOCK_PEBS), 0);
	else
		write_enable(cpu, 0);
	if (pebs->installed)
		write_msr(cpu, is_arch(cpu) ? MSR_PEBS_BASE : MSR_DS_AREA, 0);
	pebs->installed = false;
	pebs->record_size = 0;
	pebs->threshold = 0;
}

bool pk_intel_pebs_set_reload(struct cpu *cpu, struct event *event, uint64_t period)
{
	uint64_t first_fixed =
		cpu->info.pebs_format == 4 ? RESET_VALUES_FORMAT_4 : RESET_VALUES_FORMAT_5;
	uint64_t counter = event->counter;
	bool changed = event->reload != period;

	if (!intel(cpu)->pebs.installed)
		install(cpu);
	event->reload = period;
	if (is_arch(cpu))
		return changed;
	ds_area(cpu)->reset[counter < FIRST_FIXED ? counter : first_fixed + counter - FIRST_FIXED] =
		-period & counter_mask(cpu);
	return false;
}

/* Before adaptive PEBS, two memory events count only with a further enable bit. */
static uint64_t facility_bit(const struct cpu *cpu, const struct event *event)
{
	uint64_t encoding = event->config & SELECT_EVENT;

	if (encoding == EVENT_LOAD_LATENCY && !const_intel(cpu)->pebs.adaptive)
		return BIT(32 + event->counter);
	if (encoding == EVENT_PRECISE_STORE && has_quirk(cpu, QUIRK_PRECISE_STORE))
		return PEBS_PRECISE_STORE;
	return 0;
}

void pk_intel_pebs_enable(struct cpu *cpu, const struct event *event)
{
	const struct intel_pebs *pebs = &intel(cpu)->pebs;
	uint64_t counter = BIT(event->counter), records = pebs->recording & counter;

	if (is_arch(cpu))
		write_msr(cpu, block_msr(event->counter, BLOCK_PEBS),
			  records ? ARCH_PEBS_BASIC | pk_intel_record_groups(cpu, event) |
					    (uint32_t)-event->reload
				  : 0);
	else
		write_enable(cpu, (pebs->enabled & ~counter) | records | facility_bit(cpu, event));
}

void pk_intel_pebs_stop(struct cpu *cpu, const struct event *event)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;

	pebs->recording &= ~BIT(event->counter);
	if (is_arch(cpu))
		write_msr(cpu, block_msr(event->counter, BLOCK_PEBS), 0);
	else
		write_enable(cpu,
			     pebs->enabled & ~(BIT(event->counter) | facility_bit(cpu, event)));
}

static uint64_t arch_threshold_bits(const struct cpu *cpu)
{
	return const_intel(cpu)->pebs.threshold << INDEX_THRESHOLD_SHIFT | INDEX_INTERRUPTS;
}

/* The hardware moves the index in the same register, so the counters must stand still. */
static void set_arch_threshold(struct cpu *cpu, uint64_t threshold)
{
	if (threshold == intel(cpu)->pebs.threshold)
		return;
	intel(cpu)->pebs.threshold = threshold;
	pk_halt(cpu);
	write_msr_keeping(cpu, MSR_PEBS_INDEX, arch_threshold_bits(cpu), INDEX_OFFSET | INDEX_FULL);
}

void pk_intel_pebs_lay_out(struct cpu *cpu, uint64_t groups)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;
	uint32_t size = pk_intel_record_size(cpu, groups);
	uint64_t capacity = pebs->buffer_size / size, spare = count_bits(pebs->counters);
	/* Each counter may write one more record before the interrupt arrives. */
	uint64_t batch = pebs->batching && capacity > spare ? capacity - spare : 1;

	if (is_arch(cpu)) {
		set_arch_threshold(cpu, batch > 1 ? batch * size : ARCH_MIN_THRESHOLD);
	} else {
		if (pebs->adaptive && (groups != pebs->groups || !pebs->record_size))
			write_msr(cpu, MSR_PEBS_GROUPS, groups);
		pebs->groups = groups;
		ds_area(cpu)->end = (uintptr_t)pebs->buffer + capacity * size;
		ds_area(cpu)->threshold = (uintptr_t)pebs->buffer + batch * size;
	}
	pebs->record_size = size;
}

uint64_t pk_intel_pebs_used(const struct cpu *cpu, bool *full)
{
	const struct intel_pebs *pebs = &const_intel(cpu)->pebs;
	uint64_t index;

	if (is_arch(cpu)) {
		index = read_msr(cpu, MSR_PEBS_INDEX);
		*full = index & INDEX_FULL;
		return min_u64(index & INDEX_OFFSET, pebs->buffer_size);
	}
	*full = ds_area(cpu)->index >= ds_area(cpu)->end;
	return min_u64(ds_area(cpu)->index - (uintptr_t)pebs->buffer, pebs->buffer_size);
}

void pk_intel_pebs_rewind(struct cpu *cpu)
{
	if (is_arch(cpu))
		write_msr(cpu, MSR_PEBS_INDEX, arch_threshold_bits(cpu));
	else
		ds_area(cpu)->index = (uintptr_t)intel(cpu)->pebs.buffer;
}
