/* SPDX-License-Identifier: MIT */
/*
 * The model's PCI functions are laid over QEMU's configuration space, and its memory-mapped boxes
 * under all of QEMU's memory. No box interrupts, so the model catches up only when it is accessed.
 */
#include "qemu/uncore.h"

#include "base/array.h"
#include "util/memory.h"

#include <pmukit/uncore_model.h>
#include <string.h>

#define PCI_HEADER_SIZE	    0x40
#define PCI_EXTENDED_SPACE  0x100
#define PCI_FUNCTION_SIZE   0x1000
#define PCI_SPACE_SIZE	    PMUKIT_UNCORE_MODEL_PCI_ADDRESS(256, 0, 0, 0)
#define PCI_ADDRESS_ENABLED (UINT64_C(1) << 31)
#define MEMORY_SIZE	    (UINT64_C(1) << 46)
#define PAGE_SIZE	    0x1000
#define BELOW_QEMUS_REGIONS (-2)

static struct {
	struct pmukit_uncore_model_options options;
	struct pmukit_uncore_model *model; /* NULL if the part has none */
	uint64_t (*traffic)[PMUKIT_WORK_KINDS];
	uint64_t time_ns;
	struct qemu_region *pci_address_port, *pci_data_port, *pci_window;
	uint32_t foreign_msrs[64]; /* a cache of those that the model lacks */
} uncore;

uint64_t *uncore_traffic(unsigned int package)
{
	return uncore.traffic[package];
}

static void catch_up(void)
{
	uint64_t now = qemu_time_ns();

	for (unsigned int i = 0; i < machine.nr_cpus; i++)
		retire_pause(&machine.cpus[i]);
	for (unsigned int package = 0; package < machine.nr_packages; package++) {
		pmukit_uncore_model_retire(uncore.model, package, uncore.traffic[package],
					   PMUKIT_WORK_KINDS);
		memset(uncore.traffic[package], 0, sizeof(uncore.traffic[package]));
	}
	if (now > uncore.time_ns) {
		pmukit_uncore_model_elapse(uncore.model, now - uncore.time_ns);
		uncore.time_ns = now;
	}
}

/* Reads a register unnoticed, to learn whether the model has it. */
static bool peek(struct pmukit_uncore_access access, uint64_t *value)
{
	bool found;

	access.write = false;
	found = !pmukit_uncore_model_access(uncore.model, &access);
	*value = access.value;
	pmukit_uncore_model_clear_diagnostic(uncore.model);
	return found;
}

static bool serve(const struct vcpu *vcpu, struct pmukit_uncore_access *access)
{
	bool served;

	catch_up();
	access->cpu = vcpu->index;
	access->package = vcpu->package;
	served = !pmukit_uncore_model_access(uncore.model, access);
	log_uncore_access(vcpu, access, pmukit_uncore_model_diagnostic(uncore.model));
	pmukit_uncore_model_clear_diagnostic(uncore.model);
	if (pmukit_uncore_model_statistic(uncore.model, PMUKIT_UNCORE_MODEL_COUNTER_ACCESSES))
		plugin_provide(PMUKIT_MODEL_USES_WORK | PMUKIT_MODEL_USES_CACHES);
	return served;
}

/* A PCI function takes a page of addresses too. */
static bool page_has_a_box(const struct pmukit_uncore_access *access)
{
	for (uint64_t offset = 0; offset < PAGE_SIZE; offset += sizeof(uint32_t))
		if (pmukit_uncore_model_package_at(uncore.model, access->space,
						   access->address - access->address % PAGE_SIZE +
							   offset) >= 0)
			return true;
	return false;
}

/* An access that the model would refuse, far from any box, is some other driver's and gets zero. */
static bool concerns_the_pmu(const struct pmukit_uncore_access *access)
{
	return peek(*access, &(uint64_t){ 0 }) || page_has_a_box(access);
}

/* MSRs and CPUID */

bool uncore_has_register(const struct vcpu *vcpu, const struct pmukit_access *access)
{
	uint32_t *foreign = &uncore.foreign_msrs[access->address % ARRAY_SIZE(uncore.foreign_msrs)];
	const struct pmukit_uncore_access msr = { .space = PMUKIT_UNCORE_MODEL_MSR,
						  .package = vcpu->package,
						  .address = access->address };
	uint64_t value;
	bool found;

	if (!uncore.model)
		return false;
	if (access->kind == PMUKIT_ACCESS_READ_PMC) {
		found = !pmukit_uncore_model_read_pmc(uncore.model, vcpu->package, access->address,
						      &value);
		pmukit_uncore_model_clear_diagnostic(uncore.model);
		return found;
	}
	if (*foreign != access->address && !peek(msr, &value))
		*foreign = access->address;
	return *foreign != access->address;
}

bool uncore_access_register(struct vcpu *vcpu, struct pmukit_access *access)
{
	struct pmukit_uncore_access msr = { .space = PMUKIT_UNCORE_MODEL_MSR,
					    .write = access->kind == PMUKIT_ACCESS_WRITE_MSR,
					    .bytes = sizeof(uint64_t),
					    .address = access->address,
					    .value = access->value };
	bool served;

	if (access->kind == PMUKIT_ACCESS_READ_PMC) {
		catch_up();
		pmukit_uncore_model_read_pmc(uncore.model, vcpu->package, access->address,
					     &access->value);
		log_end_access(vcpu, access);
		return true;
	}
	served = serve(vcpu, &msr);
	access->value = msr.value;
	return served;
}

/* Only AMD announces its uncore: in the extended features, and beside the core's counters. */
void uncore_merge_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t answer[4])
{
	uint32_t own[4];

	if (!uncore.model || (leaf != 0x80000001 && leaf != 0x80000022))
		return;
	pmukit_uncore_model_cpuid(uncore.model, leaf, subleaf, own);
	answer[1] |= own[1];
	answer[2] |= own[2];
}

/* PCI configuration space */

/* Firmware needs QEMU's own host bridge, which some parts replace. It does not run in long mode. */
static bool has_function(const struct vcpu *vcpu, uint64_t address)
{
	const struct pmukit_uncore_access id = { .space = PMUKIT_UNCORE_MODEL_PCI,
						 .address = address &
							    ~(uint64_t)(PCI_FUNCTION_SIZE - 1) };
	uint64_t value;

	return vcpu && vcpu->state->hflags & HFLAGS_LONG_MODE && peek(id, &value) &&
	       value != UINT32_MAX;
}

/* Any kernel sizes the BARs and looks for capabilities, which says nothing of its PMU driver. */
static bool is_enumeration(uint64_t address)
{
	uint64_t offset = address % PCI_FUNCTION_SIZE;

	return offset < PCI_HEADER_SIZE || offset / 4 == PCI_EXTENDED_SPACE / 4;
}

/* Return: false if the function is not the model's. The model takes only whole dwords. */
static bool access_pci(uint64_t address, unsigned int size, bool write, uint64_t *value)
{
	const struct vcpu *vcpu = machine_find(current_cpu);
	struct pmukit_uncore_access access = { .space = PMUKIT_UNCORE_MODEL_PCI,
					       .write = write,
					       .bytes = 4,
					       .address = address & ~UINT64_C(3) };
	const uint64_t shift = 8 * (address % 4), mask = ((UINT64_C(1) << 8 * size) - 1) << shift;

	if (!has_function(vcpu, address))
		return false;
	if (is_enumeration(address) || (write && size < access.bytes))
		peek(access, &access.value);
	if (write)
		access.value = (access.value & ~mask) | *value << shift;
	if (!is_enumeration(address) && concerns_the_pmu(&access))
		serve(vcpu, &access);
	*value = (access.value & mask) >> shift;
	return true;
}

/* @region is the port or the window. Return: false if the port is not enabled. */
static bool find_pci_address(const struct qemu_region *region, uint64_t offset, uint64_t *address)
{
	const unsigned int dword_shift = 2;
	uint64_t latch = 0;

	*address = offset;
	if (region == uncore.pci_window)
		return true;
	memory_region_dispatch_read(uncore.pci_address_port, 0, &latch, dword_shift, 0);
	*address += (latch & 0xffff00) << 4 | (latch & 0xfc);
	return latch & PCI_ADDRESS_ENABLED;
}

static uint64_t read_pci(void *region, uint64_t offset, unsigned int size)
{
	uint64_t address, value = 0;

	if (!find_pci_address(region, offset, &address) ||
	    !access_pci(address, size, false, &value))
		memory_region_dispatch_read(region, offset, &value,
					    (unsigned int)__builtin_ctz(size), 0);
	return value;
}

static void write_pci(void *region, uint64_t offset, uint64_t value, unsigned int size)
{
	uint64_t address;

	if (!find_pci_address(region, offset, &address) || !access_pci(address, size, true, &value))
		memory_region_dispatch_write(region, offset, value,
					     (unsigned int)__builtin_ctz(size), 0);
}

/* Memory-mapped boxes */

/* Every access that QEMU has no device for comes here. */
static uint64_t access_memory(uint64_t address, unsigned int size, bool write, uint64_t value)
{
	const struct vcpu *vcpu = machine_find(current_cpu);
	struct pmukit_uncore_access access = { .space = PMUKIT_UNCORE_MODEL_MMIO,
					       .write = write,
					       .bytes = size,
					       .address = address,
					       .value = value };

	if (vcpu && vcpu->state->hflags & HFLAGS_LONG_MODE && concerns_the_pmu(&access))
		serve(vcpu, &access);
	return access.value;
}

static uint64_t read_memory(void *unused, uint64_t address, unsigned int size)
{
	(void)unused;
	return access_memory(address, size, false, 0);
}

static void write_memory(void *unused, uint64_t address, uint64_t value, unsigned int size)
{
	(void)unused;
	access_memory(address, size, true, value);
}

/* Starting */

static bool take_pci_and_memory(struct error *error)
{
	static const struct qemu_region_ops pci_ops = { .read = read_pci, .write = write_pci };
	static const struct qemu_region_ops memory_ops = {
		.read = read_memory,
		.write = write_memory,
		.valid = { .min_size = 1, .max_size = 8 },
		.implemented = { .min_size = 1, .max_size = 8 },
	};

	uncore.pci_address_port = object_resolve_path("pci-conf-idx[0]", NULL);
	uncore.pci_data_port = object_resolve_path("pci-conf-data[0]", NULL);
	uncore.pci_window = object_resolve_path("pcie-mmcfg-mmio[0]", NULL);
	if (!uncore.pci_address_port || !uncore.pci_data_port)
		return error_set(error, "the uncore of %s needs a machine with PCI, such as -M q35",
				 uncore.options.part->name);
	qemu_overlay(uncore.pci_data_port, 0, sizeof(uint32_t), 0, &pci_ops, uncore.pci_data_port);
	if (uncore.pci_window)
		qemu_overlay(uncore.pci_window, 0, PCI_SPACE_SIZE, 0, &pci_ops, uncore.pci_window);
	qemu_overlay(get_system_memory(), 0, MEMORY_SIZE, BELOW_QEMUS_REGIONS, &memory_ops, NULL);
	return true;
}

bool uncore_start(struct error *error)
{
	size_t size;

	uncore.traffic = memory_zeroed(machine.nr_packages, sizeof(*uncore.traffic));
	uncore.options = (struct pmukit_uncore_model_options){
		.size = sizeof(uncore.options),
		.part = pmukit_uncore_model_part_named(machine.cpus->part->name),
		.packages = machine.nr_packages,
		.cores = machine.cores,
	};
	if (!uncore.options.part)
		return true;
	size = pmukit_uncore_model_size(&uncore.options);
	if (!size)
		return error_set(error, "the uncore of %s cannot have %u packages of %u cores",
				 uncore.options.part->name, machine.nr_packages, machine.cores);
	uncore.model = memory_zeroed(1, size);
	return uncore.options.part->vendor == PMUKIT_MODEL_AMD || take_pci_and_memory(error);
}

void uncore_reset(void)
{
	if (uncore.model)
		pmukit_uncore_model_init(uncore.model, pmukit_uncore_model_size(&uncore.options),
					 &uncore.options);
}
