/* SPDX-License-Identifier: MIT */
/* The lines of --trace, with registers and fields by name. The vendors' addresses never overlap. */
#include "output/register_trace.h"

#include "base/array.h"
#include "util/number.h"

#include <inttypes.h>

#define BIT(n)		(1ULL << (n))
#define BITS(high, low) ((UINT64_MAX >> (63 - (high))) & (UINT64_MAX << (low)))

/* A field that is zero is left out. A single bit shows its name, and a wider field its value. */
struct register_field {
	const char *name;
	uint64_t mask;
};

static const struct register_field intel_select[] = {
	{ "event", BITS(7, 0) },
	{ "umask", BITS(15, 8) },
	{ "usr", BIT(16) },
	{ "os", BIT(17) },
	{ "edge", BIT(18) },
	{ "pc", BIT(19) },
	{ "int", BIT(20) },
	{ "any", BIT(21) },
	{ "en", BIT(22) },
	{ "inv", BIT(23) },
	{ "cmask", BITS(31, 24) },
	{ "in_tx", BIT(32) },
	{ "in_tx_cp", BIT(33) },
	{ "adaptive", BIT(34) },
	{ "eq", BIT(36) },
	{ "umask2", BITS(47, 40) },
	{ 0 },
};

/* clang-format off */
#define FIXED_FIELDS(n) \
	{ "os" #n, BIT(4 * (n)) }, { "usr" #n, BIT(4 * (n) + 1) }, \
	{ "any" #n, BIT(4 * (n) + 2) }, { "int" #n, BIT(4 * (n) + 3) }
/* clang-format on */

static const struct register_field intel_fixed[] = {
	FIXED_FIELDS(0), FIXED_FIELDS(1), FIXED_FIELDS(2), FIXED_FIELDS(3),
	FIXED_FIELDS(4), FIXED_FIELDS(5), FIXED_FIELDS(6), { "adaptive", 0x111111100000000 },
	{ 0 },
};

static const struct register_field intel_reload[] = {
	{ "reload", BITS(31, 0) },
	{ "lbr", BITS(41, 40) },
	{ "xmm", BIT(49) },
	{ "registers", BIT(61) },
	{ "memory", BIT(62) },
	{ "pebs", BIT(63) },
	{ 0 },
};

static const struct register_field intel_global[] = {
	{ "general", BITS(31, 0) },	  { "fixed", BITS(47, 32) },
	{ "metrics", BIT(48) },		  { "lbr_frozen", BIT(58) },
	{ "counters_frozen", BIT(59) },	  { "pebs", BIT(62) },
	{ "condition_changed", BIT(63) }, { 0 },
};

static const struct register_field intel_capabilities[] = {
	{ "lbr_format", BITS(5, 0) },
	{ "pebs_trap", BIT(6) },
	{ "pebs_registers", BIT(7) },
	{ "pebs_format", BITS(11, 8) },
	{ "smm_freeze", BIT(12) },
	{ "full_width", BIT(13) },
	{ "adaptive_pebs", BIT(14) },
	{ "metrics", BIT(15) },
	{ "pebs_to_pt", BIT(16) },
	{ "retire_latency", BIT(17) },
	{ 0 },
};

static const struct register_field intel_features[] = {
	{ "pmu", BIT(7) },
	{ "no_bts", BIT(11) },
	{ "no_pebs", BIT(12) },
	{ 0 },
};

static const struct register_field debug_control[] = {
	{ "lbr", BIT(0) },
	{ "freeze_lbr", BIT(11) },
	{ "freeze_counters", BIT(12) },
	{ 0 },
};

static const struct register_field amd_select[] = {
	{ "event", BITS(35, 32) | BITS(7, 0) },
	{ "umask", BITS(15, 8) },
	{ "usr", BIT(16) },
	{ "os", BIT(17) },
	{ "edge", BIT(18) },
	{ "int", BIT(20) },
	{ "en", BIT(22) },
	{ "inv", BIT(23) },
	{ "cmask", BITS(31, 24) },
	{ "guest", BIT(40) },
	{ "host", BIT(41) },
	{ 0 },
};

static const struct register_field amd_global[] = {
	{ "counters", BITS(31, 0) },
	{ "lbr_frozen", BIT(58) },
	{ 0 },
};

static const struct register_field amd_branches[] = {
	{ "brs", BIT(2) },	   { "valid", BIT(5) },		{ "lbr", BIT(6) },
	{ "index", BITS(19, 16) }, { "counter", BITS(26, 24) }, { 0 },
};

static const struct register_field ibs_fetch[] = {
	{ "max", BITS(15, 0) },
	{ "count", BITS(31, 16) },
	{ "en", BIT(48) },
	{ "valid", BIT(49) },
	{ 0 },
};

static const struct register_field ibs_op[] = {
	{ "max", BITS(26, 20) | BITS(15, 0) },
	{ "en", BIT(17) },
	{ "valid", BIT(18) },
	{ "ops", BIT(19) },
	{ "count", BITS(58, 32) },
	{ 0 },
};

static const struct register_field apic_entry[] = {
	{ "vector", BITS(7, 0) },
	{ "nmi", BIT(10) },
	{ "masked", BIT(16) },
	{ 0 },
};

/* A bank of several registers has its index added to its name. */
struct register_bank {
	const char *name;
	uint32_t first;
	uint32_t count;
	uint32_t stride;
	const struct register_field *fields;
};

static const struct register_bank msrs[] = {
	{ "MICROCODE_REVISION", 0x8b, 1, 1, NULL },
	{ "PMC", 0xc1, 10, 1, NULL },
	{ "TSX_FORCE_ABORT", 0x10f, 1, 1, NULL },
	{ "PERFEVTSEL", 0x186, 10, 1, intel_select },
	{ "MISC_ENABLE", 0x1a0, 1, 1, intel_features },
	{ "OFFCORE_RSP", 0x1a6, 2, 1, NULL },
	{ "LBR_SELECT", 0x1c8, 1, 1, NULL },
	{ "LBR_TOS", 0x1c9, 1, 1, NULL },
	{ "DEBUGCTL", 0x1d9, 1, 1, debug_control },
	{ "FIXED_CTR", 0x309, 7, 1, NULL },
	{ "PERF_METRICS", 0x329, 1, 1, NULL },
	{ "PERF_CAPABILITIES", 0x345, 1, 1, intel_capabilities },
	{ "FIXED_CTR_CTRL", 0x38d, 1, 1, intel_fixed },
	{ "GLOBAL_STATUS", 0x38e, 1, 1, intel_global },
	{ "GLOBAL_CTRL", 0x38f, 1, 1, intel_global },
	{ "GLOBAL_STATUS_RESET", 0x390, 1, 1, intel_global },
	{ "GLOBAL_STATUS_SET", 0x391, 1, 1, intel_global },
	{ "GLOBAL_INUSE", 0x392, 1, 1, NULL },
	{ "PEBS_ENABLE", 0x3f1, 1, 1, NULL },
	{ "PEBS_DATA_CFG", 0x3f2, 1, 1, NULL },
	{ "PEBS_BASE", 0x3f4, 1, 1, NULL },
	{ "PEBS_INDEX", 0x3f5, 1, 1, NULL },
	{ "PEBS_LD_LAT", 0x3f6, 1, 1, NULL },
	{ "PEBS_FRONTEND", 0x3f7, 1, 1, NULL },
	{ "A_PMC", 0x4c1, 10, 1, NULL },
	{ "DS_AREA", 0x600, 1, 1, NULL },
	{ "LBR_FROM", 0x680, 32, 1, NULL },
	{ "LBR_TO", 0x6c0, 32, 1, NULL },
	{ "LBR_INFO", 0xdc0, 32, 1, NULL },
	{ "ARCH_LBR_INFO", 0x1200, 32, 1, NULL },
	{ "SNOOP_RSP", 0x1328, 2, 1, NULL },
	{ "ARCH_LBR_CTL", 0x14ce, 1, 1, NULL },
	{ "ARCH_LBR_DEPTH", 0x14cf, 1, 1, NULL },
	{ "ARCH_LBR_FROM", 0x1500, 32, 1, NULL },
	{ "ARCH_LBR_TO", 0x1600, 32, 1, NULL },
	{ "GP_CTR", 0x1900, 10, 4, NULL },
	{ "GP_CFG_A", 0x1901, 10, 4, intel_select },
	{ "GP_CFG_B", 0x1902, 10, 4, NULL },
	{ "GP_CFG_C", 0x1903, 10, 4, intel_reload },
	{ "FX_CTR", 0x1980, 7, 4, NULL },
	{ "FX_CFG_B", 0x1982, 7, 4, NULL },
	{ "FX_CFG_C", 0x1983, 7, 4, intel_reload },

	{ "LBR_SELECT", 0xc000010e, 1, 1, NULL },
	{ "DEBUG_EXTN_CFG", 0xc000010f, 1, 1, amd_branches },
	{ "GLOBAL_STATUS", 0xc0000300, 1, 1, amd_global },
	{ "GLOBAL_CTL", 0xc0000301, 1, 1, amd_global },
	{ "GLOBAL_STATUS_CLR", 0xc0000302, 1, 1, amd_global },
	{ "GLOBAL_STATUS_SET", 0xc0000303, 1, 1, amd_global },
	{ "LEGACY_CTL", 0xc0010000, 4, 1, amd_select },
	{ "LEGACY_CTR", 0xc0010004, 4, 1, NULL },
	{ "PERF_CTL", 0xc0010200, 6, 2, amd_select },
	{ "PERF_CTR", 0xc0010201, 6, 2, NULL },
	{ "BRANCH_FROM", 0xc0010300, 16, 2, NULL },
	{ "BRANCH_TO", 0xc0010301, 16, 2, NULL },
	{ "IBS_FETCH_CTL", 0xc0011030, 1, 1, ibs_fetch },
	{ "IBS_FETCH_LINEAR", 0xc0011031, 1, 1, NULL },
	{ "IBS_FETCH_PHYSICAL", 0xc0011032, 1, 1, NULL },
	{ "IBS_OP_CTL", 0xc0011033, 1, 1, ibs_op },
	{ "IBS_OP_RIP", 0xc0011034, 1, 1, NULL },
	{ "IBS_OP_DATA", 0xc0011035, 1, 1, NULL },
	{ "IBS_OP_DATA2", 0xc0011036, 1, 1, NULL },
	{ "IBS_OP_DATA3", 0xc0011037, 1, 1, NULL },
	{ "IBS_DATA_LINEAR", 0xc0011038, 1, 1, NULL },
	{ "IBS_DATA_PHYSICAL", 0xc0011039, 1, 1, NULL },
	{ "IBS_CONTROL", 0xc001103a, 1, 1, NULL },
	{ "IBS_BRANCH_TARGET", 0xc001103b, 1, 1, NULL },
	{ "IBS_FETCH_EXTENDED", 0xc001103c, 1, 1, NULL },
	{ "IBS_OP_DATA4", 0xc001103d, 1, 1, NULL },
	{ "IBS_OP_CTL2", 0xc001103e, 1, 1, NULL },
	{ "IBS_FETCH_CTL2", 0xc001103f, 1, 1, NULL },
};

static const struct register_bank apic_registers[] = {
	{ "LVT_PERF", 0x340, 1, 1, apic_entry },
	{ "LVT_EXTENDED", 0x500, 4, 0x10, apic_entry },
};

static const struct register_bank counter_indexes[] = {
	{ "PMC", 0, 32, 1, NULL },
	{ "PERF_METRICS", 0x20000000, 1, 1, NULL },
	{ "FIXED_CTR", 0x40000000, 16, 1, NULL },
};

static const struct {
	const char *verb;
	const struct register_bank *banks;
	size_t nr_banks;
} kinds[] = {
	[PMUKIT_ACCESS_READ_MSR] = { "rdmsr", msrs, ARRAY_SIZE(msrs) },
	[PMUKIT_ACCESS_WRITE_MSR] = { "wrmsr", msrs, ARRAY_SIZE(msrs) },
	[PMUKIT_ACCESS_WRITE_APIC] = { "wrapic", apic_registers, ARRAY_SIZE(apic_registers) },
	[PMUKIT_ACCESS_READ_APIC] = { "rdapic", apic_registers, ARRAY_SIZE(apic_registers) },
	[PMUKIT_ACCESS_READ_PMC] = { "rdpmc", counter_indexes, ARRAY_SIZE(counter_indexes) },
};

static void print_fields(FILE *file, const struct register_field *field, uint64_t value)
{
	for (; field && field->name; field++) {
		if (!(value & field->mask))
			continue;
		fprintf(file, " %s", field->name);
		if (field->mask & (field->mask - 1))
			fprintf(file, "=%#" PRIx64, number_gather(value, field->mask));
	}
}

static void print_register(FILE *file, const struct register_bank *banks, size_t nr_banks,
			   const struct pmukit_access *access)
{
	for (const struct register_bank *bank = banks; bank < banks + nr_banks; bank++) {
		uint32_t offset = access->address - bank->first;

		if (offset % bank->stride || offset / bank->stride >= bank->count)
			continue;
		fputs(bank->name, file);
		if (bank->count > 1)
			fprintf(file, "%" PRIu32, offset / bank->stride);
		print_fields(file, bank->fields, access->value);
		return;
	}
	fputs("UNKNOWN", file);
}

static void print_access(FILE *file, const char *owner, unsigned int number,
			 const struct pmukit_access *access)
{
	/* The access comes through shared memory, which a wild program can write to. */
	if (access->kind >= ARRAY_SIZE(kinds))
		return;
	fprintf(file, "%s%u %s 0x%" PRIx32 " 0x%" PRIx64 " ", owner, number,
		kinds[access->kind].verb, access->address, access->value);
	print_register(file, kinds[access->kind].banks, kinds[access->kind].nr_banks, access);
	fputc('\n', file);
}

void register_trace_print(FILE *file, unsigned int cpu, const struct pmukit_access *access)
{
	print_access(file, "cpu", cpu, access);
}

void register_trace_print_spare(FILE *file, unsigned int pmu, const struct pmukit_access *access)
{
	print_access(file, "spare", pmu, access);
}

void register_trace_print_uncore(FILE *file, const struct pmukit_uncore_access *access)
{
	static const char *const spaces[] = {
		[PMUKIT_UNCORE_MODEL_MSR] = "msr",
		[PMUKIT_UNCORE_MODEL_PCI] = "pci",
		[PMUKIT_UNCORE_MODEL_MMIO] = "mmio",
	};
	uint64_t address = access->address;

	fprintf(file, "package%u %s%s 0x%" PRIx64 " 0x%" PRIx64, access->package,
		access->write ? "wr" : "rd", spaces[access->space], address, access->value);
	if (access->space == PMUKIT_UNCORE_MODEL_PCI) {
		fputc(' ', file);
		if (address >> 28)
			fprintf(file, "%04" PRIx64 ":", address >> 28);
		fprintf(file, "%02" PRIx64 ":%02" PRIx64 ".%" PRIx64 "+0x%" PRIx64,
			number_gather(address, BITS(27, 20)), number_gather(address, BITS(19, 15)),
			number_gather(address, BITS(14, 12)), number_gather(address, BITS(11, 0)));
	}
	fputc('\n', file);
}
