/* SPDX-License-Identifier: MIT */
/* Learns an Intel PMU from CPUID and the capability registers. */
#include "addresses.h"

#define LEAF_FEATURES	   1
#define LEAF_MORE_FEATURES 7
#define LEAF_PMU	   0xA
#define LEAF_CORE_TYPE	   0x1A
#define LEAF_PMU_EXTENDED  0x23
#define SMALL_CORE	   0x20

/* The most that any part has. Beyond these, the registers of version 5 are no longer in a row. */
#define MAX_GENERAL 10
#define MAX_FIXED   7

/* Format 6 only adds a group to the records of format 5, which the driver never asks for. */
#define MAX_PEBS_FORMAT	  6
#define LEGACY_MAX_PERIOD LOW_BITS(31)

enum extended_subleaf {
	SUBLEAF_COUNTERS = 1,
	SUBLEAF_RELOAD = 2,
	SUBLEAF_PEBS_GROUPS = 4,
	SUBLEAF_PEBS_COUNTERS = 5,
};

struct cpuid {
	uint32_t features[4];
	uint32_t more[4];
	uint32_t pmu[4];
	uint32_t extended[4];
};

static bool is_guest(const struct cpuid *id)
{
	return id->features[ECX] & BIT(31);
}

/* Gives zeros for a sub-leaf that the part lacks. */
static void read_extended_leaf(const struct cpu *cpu, const struct cpuid *id,
			       enum extended_subleaf subleaf, uint32_t registers[4])
{
	__builtin_memset(registers, 0, 4 * sizeof(*registers));
	if (id->extended[EAX] & BIT(subleaf))
		pk_cpuid(cpu, LEAF_PMU_EXTENDED, subleaf, registers);
}

static void read_cpuid(const struct cpu *cpu, struct cpuid *id)
{
	uint32_t more[4];

	pk_cpuid(cpu, LEAF_FEATURES, 0, id->features);
	pk_cpuid(cpu, LEAF_MORE_FEATURES, 0, id->more);
	pk_cpuid(cpu, LEAF_MORE_FEATURES, 1, more);
	pk_cpuid(cpu, LEAF_PMU, 0, id->pmu);
	if (field(id->pmu[EAX], 7, 0) >= 5 && (more[EAX] & BIT(8)))
		pk_cpuid(cpu, LEAF_PMU_EXTENDED, 0, id->extended);
}

static uint64_t counters_of(uint64_t general, uint64_t fixed)
{
	return (general & LOW_BITS(MAX_GENERAL)) | (fixed & LOW_BITS(MAX_FIXED)) << FIRST_FIXED;
}

static void probe_counters(struct cpu *cpu, const struct cpuid *id)
{
	uint64_t general = LOW_BITS(min_u64(field(id->pmu[EAX], 15, 8), MAX_GENERAL));
	uint64_t fixed = LOW_BITS(field(id->pmu[EDX], 4, 0));
	uint32_t leaf[4];

	if (intel(cpu)->version >= 5)
		fixed |= id->pmu[ECX];
	read_extended_leaf(cpu, id, SUBLEAF_COUNTERS, leaf);
	if (leaf[EAX]) {
		general = leaf[EAX];
		fixed = leaf[EBX];
	} else if (has_quirk(cpu, QUIRK_HYBRID_UNDERCOUNTS) && has(cpu, PMUKIT_HAS_HYBRID) &&
		   general == LOW_BITS(6)) {
		/* With the small cores off CPUID is complete, though it may still say hybrid. */
		general = LOW_BITS(8);
		fixed = LOW_BITS(4);
	}
	if (field(id->pmu[EDX], 12, 5) != cpu->info.counter_width)
		fixed = 0;
	cpu->info.counters = counters_of(general, fixed);
	read_extended_leaf(cpu, id, SUBLEAF_RELOAD, leaf);
	if (has_blocks(cpu))
		intel(cpu)->reloadable = counters_of(leaf[EAX], leaf[EBX]) & cpu->info.counters;
	intel(cpu)->absent_events =
		id->pmu[EBX] | (uint32_t)~LOW_BITS(min_u64(field(id->pmu[EAX], 31, 24), 32));
}

static void probe_writes(struct cpu *cpu, uint64_t capabilities)
{
	intel(cpu)->has_wide_counters = capabilities & CAPABILITY_FULL_WIDTH;
	cpu->info.max_period = LEGACY_MAX_PERIOD;
	if (intel(cpu)->has_wide_counters && !(cpu->config.flags & PMUKIT_CPU_LEGACY_WRITES)) {
		cpu->info.features |= PMUKIT_HAS_FULL_WIDTH_WRITES;
		/* Half the range, so that a reading after the wrap is still unambiguous. */
		cpu->info.max_period = counter_mask(cpu) >> 1;
	}
}

static void probe_tsx(struct cpu *cpu, const struct cpuid *id)
{
	bool needs_forcing = (id->more[EDX] & BIT(13)) && !(id->more[EDX] & BIT(11));

	if (id->more[EBX] & (BIT(4) | BIT(11))) {
		intel(cpu)->select_bits |= SELECT_IN_TX | SELECT_CHECKPOINTED;
		cpu->info.workarounds |= PMUKIT_FIX_TSX_CHECKPOINT;
	}
	if (!needs_forcing)
		cpu->info.workarounds &= ~(uint64_t)PMUKIT_FIX_TSX_FORCE_ABORT;
	intel(cpu)->has_force_abort = fixes(cpu, PMUKIT_FIX_TSX_FORCE_ABORT);
	if (intel(cpu)->has_force_abort && (cpu->config.flags & PMUKIT_CPU_KEEP_RTM) &&
	    !(cpu->config.workarounds_off & PMUKIT_FIX_TSX_FORCE_ABORT))
		cpu->unusable = BIT(3);
}

static bool has_old_microcode(const struct cpu *cpu)
{
	static const struct {
		uint8_t model;
		uint8_t stepping;
		uint16_t revision;
	} fixed_in[] = { { 0x2A, 7, 0x28 }, { 0x2D, 6, 0x618 }, { 0x2D, 7, 0x70C } };

	for (size_t i = 0; i < ARRAY_SIZE(fixed_in); i++)
		if (fixed_in[i].model == cpu->info.model &&
		    fixed_in[i].stepping == cpu->info.stepping)
			return read_msr(cpu, MSR_MICROCODE) >> 32 < fixed_in[i].revision;
	return true;
}

/* Returns the counters that can write records through the DS area. */
static uint64_t probe_ds_pebs(struct cpu *cpu, const struct cpuid *id, uint64_t capabilities)
{
	uint32_t format = field(capabilities, 11, 8);

	if (!(id->features[EDX] & BIT(21)) || !(id->features[ECX] & BIT(2)) || !format ||
	    format > MAX_PEBS_FORMAT || (read_msr(cpu, MSR_MISC_ENABLE) & MISC_NO_PEBS))
		return 0;
	if (format < 4)
		return LOW_BITS(4);
	if (!(capabilities & CAPABILITY_ADAPTIVE_PEBS))
		return 0;
	/* Format 4 has room for the reset values of eight general counters and four fixed ones. */
	return format == 4 ? counters_of(LOW_BITS(8), LOW_BITS(4))
			   : GENERAL_COUNTERS | FIXED_COUNTERS;
}

static uint64_t probe_arch_pebs(struct cpu *cpu, const struct cpuid *id)
{
	uint32_t leaf[4];

	read_extended_leaf(cpu, id, SUBLEAF_PEBS_GROUPS, leaf);
	intel(cpu)->pebs.groups = (uint64_t)leaf[EBX] << 32;
	read_extended_leaf(cpu, id, SUBLEAF_PEBS_COUNTERS, leaf);
	return has_blocks(cpu) ? counters_of(leaf[EAX], leaf[ECX]) : 0;
}

static void probe_pebs(struct cpu *cpu, const struct cpuid *id, uint64_t capabilities)
{
	struct intel_pebs *pebs = &intel(cpu)->pebs;
	uint32_t format = field(capabilities, 11, 8);
	bool architectural = format == PEBS_FORMAT_ARCH;

	pebs->counters =
		cpu->info.counters &
		(architectural ? probe_arch_pebs(cpu, id) : probe_ds_pebs(cpu, id, capabilities));
	if (!pebs->counters)
		return;
	pebs->adaptive = format >= 4;
	pebs->architectural = architectural;
	if (architectural)
		pebs->status_bit = STATUS_ARCH_PEBS_THRESHOLD;
	pebs->old_microcode = fixes(cpu, PMUKIT_FIX_PEBS_MICROCODE) && has_old_microcode(cpu);
	pk_intel_pebs_place_buffer(cpu);
	cpu->info.pebs_format = format;
	cpu->info.features |= PMUKIT_HAS_PEBS;
	cpu->info.workarounds |= PMUKIT_FIX_SHORT_PEBS;
	/* Some microcode cures it, but asking would save only two writes around a guest. */
	if (intel(cpu)->version <= 4)
		cpu->info.workarounds |= PMUKIT_FIX_PEBS_ISOLATION;
}

static void probe_metrics(struct cpu *cpu, const struct cpuid *id, uint64_t capabilities)
{
	uint32_t count = intel(cpu)->part->nr_metrics;

	/* Only a hypervisor's denial is to be believed. */
	if (is_guest(id))
		cpu->info.workarounds &= ~(uint64_t)PMUKIT_FIX_HIDDEN_METRICS;
	if (fixes(cpu, PMUKIT_FIX_HIDDEN_METRICS & ~cpu->config.workarounds_off))
		capabilities |= CAPABILITY_METRICS;

	if (!count || !(capabilities & CAPABILITY_METRICS) ||
	    !(cpu->info.counters & BIT(SLOTS_COUNTER)))
		return;
	cpu->info.counters |= LOW_BITS(count) << FIRST_METRIC;
	cpu->info.features |= PMUKIT_HAS_TOPDOWN;
}

static void find_part(struct cpu *cpu, const struct cpuid *id)
{
	const struct intel_part *part;
	uint32_t core[4] = { 0 };

	if (id->more[EDX] & BIT(15)) {
		pk_cpuid(cpu, LEAF_CORE_TYPE, 0, core);
		cpu->info.features |= PMUKIT_HAS_HYBRID;
		/* Arrow Lake-H has two designs of small core. */
		cpu->type |= field(core[EAX], 31, 24) | (uint64_t)field(core[EAX], 15, 0) << 40;
	}
	part = pk_intel_find_part(cpu->info.family, cpu->info.model,
				  field(core[EAX], 31, 24) == SMALL_CORE, field(core[EAX], 23, 0));
	intel(cpu)->part = part;
	cpu->info.part = part->name;
	cpu->info.workarounds |=
		part->workarounds | (part->listed ? PMUKIT_FIX_LISTED_COUNTERS : 0);
}

/* A hypervisor may fault on the register, or drop what is written. One in use is not disturbed. */
static bool guest_has(const struct cpu *cpu, uint32_t msr)
{
	bool kept;

	if (!cpu->host.has_msr || !cpu->host.has_msr(cpu->host_context, msr))
		return false;
	if (read_msr(cpu, msr))
		return true;
	write_msr(cpu, msr, 1);
	kept = read_msr(cpu, msr) == 1;
	write_msr(cpu, msr, 0);
	return kept;
}

static void probe_extra_registers(struct cpu *cpu, const struct cpuid *id)
{
	static const uint16_t msrs[SHARED_KINDS] = {
		[SHARED_OFFCORE] = MSR_OFFCORE_RESPONSE,   [SHARED_LOAD_LATENCY] = MSR_LOAD_LATENCY,
		[SHARED_FRONT_END] = MSR_FRONT_END,	   [SHARED_SNOOP_0] = MSR_SNOOP_RESPONSE,
		[SHARED_SNOOP_1] = MSR_SNOOP_RESPONSE + 1,
	};
	const struct intel_part *part = intel(cpu)->part;
	uint64_t kinds = part->offcore_valid ? BIT(SHARED_OFFCORE) : 0;

	for (const struct extra_register *extra = part->extra; extra && extra->event; extra++)
		kinds |= BIT(extra->kind);
	for_each_bit(kind, kinds) {
		uint32_t count = kind == SHARED_OFFCORE ? ARRAY_SIZE(intel(cpu)->offcore) : 1;

		cpu->shared[kind].msr = msrs[kind];
		cpu->shared[kind].count = count;
		for (uint32_t i = 0; i < count && is_guest(id); i++)
			if (!guest_has(cpu, msrs[kind] + i))
				cpu->shared[kind].count = 0;
	}
}

int pk_intel_probe(struct cpu *cpu)
{
	uint64_t capabilities;
	struct cpuid id = { 0 };

	read_cpuid(cpu, &id);
	intel(cpu)->version = field(id.pmu[EAX], 7, 0);
	cpu->info.counter_width = field(id.pmu[EAX], 23, 16);
	/* Version 1 has no global control, and hypervisors that hide the PMU report 0. */
	if (intel(cpu)->version < 2 || !field(id.pmu[EAX], 15, 8) || cpu->info.counter_width < 32 ||
	    cpu->info.counter_width > 56)
		return -PMUKIT_ENOPMU;

	cpu->vendor = &pk_intel_vendor;
	cpu->info.vendor = PMUKIT_VENDOR_INTEL;
	cpu->info.features = PMUKIT_HAS_GLOBAL_CONTROL;
	intel(cpu)->pebs.status_bit = STATUS_PEBS_THRESHOLD;
	intel(cpu)->select_bits = SELECT_EVENT | SELECT_EDGE | SELECT_INVERT | SELECT_THRESHOLD |
				  (id.extended[EBX] & BIT(0) ? SELECT_UNIT_MASK_2 : 0) |
				  (id.extended[EBX] & BIT(1) ? SELECT_EQUAL : 0);
	if (intel(cpu)->version >= 3 && !(id.pmu[EDX] & BIT(15)))
		intel(cpu)->select_bits |= SELECT_ANY_THREAD;
	capabilities = id.features[ECX] & BIT(15) ? read_msr(cpu, MSR_CAPABILITIES) : 0;

	find_part(cpu, &id);
	probe_counters(cpu, &id);
	/* With SMT off, a thread has its sibling's four counters too, and nothing to corrupt. */
	if (cpu->info.counters & BIT(4))
		cpu->info.workarounds &= ~(uint64_t)PMUKIT_FIX_SMT_CORRUPTION;
	probe_writes(cpu, capabilities);
	probe_tsx(cpu, &id);
	probe_metrics(cpu, &id, capabilities);
	probe_extra_registers(cpu, &id);
	if (is_polled(cpu))
		return 0;
	probe_pebs(cpu, &id, capabilities);
	if (id.more[EDX] & BIT(19))
		cpu->info.features |= PMUKIT_HAS_ARCH_LBR;
	pk_intel_lbr_probe(cpu, capabilities);
	return 0;
}
