/* SPDX-License-Identifier: MIT */
/* Checks the host and the configuration, lays out the storage, and identifies the part. */
#include "state.h"

#define DEFAULT_ROTATION_NS 4000000
#define KNOWN_FLAGS	    (2 * PMUKIT_UNCORE_RESERVE_BUSY - 1)
#define HYPERVISOR	    BIT(31)
#define EXTENDED_LEAVES	    0x80000000
#define EXTENDED_FEATURES   0x80000001
#define AMD_PERFMON_V2	    BIT(0)

struct layout {
	struct pmukit_uncore_config config;
	uint32_t nr_packages;
	uint32_t nr_l3s;
};

static uint32_t package_of(const struct pmukit_uncore_config *config, uint32_t cpu)
{
	return config->package_of ? config->package_of[cpu] : 0;
}

static uint32_t l3_of(const struct pmukit_uncore_config *config, uint32_t cpu)
{
	return config->l3_of ? config->l3_of[cpu] : package_of(config, cpu);
}

static int measure(struct layout *layout, const struct pmukit_uncore_config *their_config)
{
	struct pmukit_uncore_config *config = &layout->config;

	*layout = (struct layout){ 0 };
	if (their_config && pk_copy_in(config, sizeof(*config), their_config))
		return -PMUKIT_ESIZE;
	if (!config->nr_cpus)
		config->nr_cpus = 1;
	if ((config->flags & ~(uint32_t)KNOWN_FLAGS) || config->nr_cpus > PMUKIT_UNCORE_MAX_CPUS ||
	    config->probe_cpu >= config->nr_cpus ||
	    config->pci_segments >> PMUKIT_UNCORE_MAX_SEGMENTS)
		return -PMUKIT_EINVAL;
	for (uint32_t cpu = 0; cpu < config->nr_cpus; cpu++) {
		uint32_t package = package_of(config, cpu), l3 = l3_of(config, cpu);

		if (package >= PMUKIT_UNCORE_MAX_PACKAGES ||
		    (config->l3_of && l3 >= config->nr_cpus))
			return -PMUKIT_EINVAL;
		layout->nr_packages = (uint32_t)max_u64(layout->nr_packages, package + 1);
		layout->nr_l3s = (uint32_t)max_u64(layout->nr_l3s, l3 + 1);
	}
	return 0;
}

static uint64_t size_of(const struct layout *layout)
{
	return sizeof(struct pmukit_uncore) + layout->config.nr_cpus * sizeof(struct cpu) +
	       layout->nr_packages * (sizeof(struct domain) + MAX_BOXES * sizeof(struct box)) +
	       layout->nr_l3s * (sizeof(struct domain) + sizeof(struct box));
}

uint64_t pmukit_uncore_size(const struct pmukit_uncore_config *config)
{
	struct layout layout;

	return measure(&layout, config) ? 0 : size_of(&layout);
}

static void lay_out(struct pmukit_uncore *uncore, const struct layout *layout)
{
	const struct pmukit_uncore_config *config = &layout->config;
	struct box *next_box;

	uncore->nr_cpus = config->nr_cpus;
	uncore->nr_cores = config->nr_cores ? config->nr_cores : 1;
	uncore->rotation_ns = config->rotation_ns ? config->rotation_ns : DEFAULT_ROTATION_NS;
	uncore->pci_segments = config->pci_segments ? config->pci_segments : BIT(0);
	uncore->reserves_busy = config->flags & PMUKIT_UNCORE_RESERVE_BUSY;
	uncore->nr_packages = layout->nr_packages;
	uncore->nr_domains = layout->nr_packages + layout->nr_l3s;
	uncore->cpus = (struct cpu *)(uncore + 1);
	uncore->domains = (struct domain *)(uncore->cpus + uncore->nr_cpus);
	next_box = (struct box *)(uncore->domains + uncore->nr_domains);

	for (uint32_t i = 0; i < uncore->nr_domains; i++) {
		struct domain *domain = &uncore->domains[i];

		*domain = (struct domain){ .uncore = uncore, .boxes = next_box, .owner = NO_CPU };
		next_box += i < uncore->nr_packages ? MAX_BOXES : 1;
		domain->end = next_box;
		for_each_box(box, domain) {
			box->domain = domain;
			box->poll_at = PMUKIT_UNCORE_NEVER;
			box->rotate_at = PMUKIT_UNCORE_NEVER;
		}
	}
	for (uint32_t i = 0; i < uncore->nr_cpus; i++) {
		struct cpu *cpu = &uncore->cpus[i];

		cpu->domains[PACKAGE] = &uncore->domains[package_of(config, i)];
		cpu->domains[L3] = &uncore->domains[uncore->nr_packages + l3_of(config, i)];
		cpu->deadline = PMUKIT_UNCORE_NEVER;
	}
}

static bool identify_intel(struct part *part, struct identity identity)
{
	static const struct {
		uint8_t model;
		const struct part *part;
	} models[] = {
		{ 0x1A, &pk_nehalem_uncore },	      { 0x1E, &pk_nehalem_uncore },
		{ 0x25, &pk_nehalem_uncore },	      { 0x2C, &pk_nehalem_uncore },
		{ 0x2A, &pk_sandybridge_uncore },     { 0x2D, &pk_sandybridge_ep_uncore },
		{ 0x55, &pk_skylake_sp_uncore },      { 0x6A, &pk_icelake_sp_uncore },
		{ 0x6C, &pk_icelake_sp_uncore },      { 0x8F, &pk_sapphire_rapids_uncore },
		{ 0xCF, &pk_sapphire_rapids_uncore }, { 0xAD, &pk_granite_rapids_uncore },
		{ 0xAE, &pk_granite_rapids_uncore },  { 0xAF, &pk_sierra_forest_uncore },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(models); i++)
		if (identity.family == 6 && identity.model == models[i].model)
			*part = *models[i].part;
	return part->name != NULL;
}

static uint32_t extended_leaf(const struct pmukit_uncore *uncore, uint32_t cpu, uint32_t leaf,
			      enum cpuid_register which)
{
	uint32_t id[4];

	uncore->host.cpuid(uncore->context, cpu, EXTENDED_LEAVES, 0, id);
	if (id[EAX] < leaf)
		return 0;
	uncore->host.cpuid(uncore->context, cpu, leaf, 0, id);
	return id[which];
}

static bool identify(struct pmukit_uncore *uncore, const struct pmukit_uncore_config *config)
{
	uint32_t cpu = config->probe_cpu, leaf0[4], leaf1[4];
	struct identity identity;

	uncore->host.cpuid(uncore->context, cpu, 0, 0, leaf0);
	uncore->host.cpuid(uncore->context, cpu, 1, 0, leaf1);
	identity = identity_of(leaf0, leaf1);
	/* A guest is shown the host's model number, but not its boxes. */
	if ((leaf1[ECX] & HYPERVISOR) && !(config->flags & PMUKIT_UNCORE_IN_GUEST))
		return false;
	if (identity.vendor == PMUKIT_VENDOR_AMD)
		return pk_amd_uncore(&uncore->part, identity.family,
				     extended_leaf(uncore, cpu, EXTENDED_FEATURES, ECX),
				     extended_leaf(uncore, cpu, AMD_PERFMON_LEAF, EAX) &
					     AMD_PERFMON_V2);
	return identity.vendor == PMUKIT_VENDOR_INTEL && identify_intel(&uncore->part, identity);
}

static bool is_valid(const struct pmukit_uncore_host *host)
{
	return !host->reserved && host->cpuid && host->read_msr && host->write_msr &&
	       host->now_ns && host->set_timer && !host->read_pci == !host->write_pci &&
	       !host->read_mmio == !host->write_mmio;
}

int pmukit_uncore_probe(struct pmukit_uncore *uncore, uint64_t bytes,
			const struct pmukit_uncore_host *their_host, void *context,
			const struct pmukit_uncore_config *config)
{
	struct pmukit_uncore_host host;
	struct layout layout;
	int error = measure(&layout, config);

	if (error)
		return error;
	if (pk_copy_in(&host, sizeof(host), their_host) || bytes < size_of(&layout))
		return -PMUKIT_ESIZE;
	if (!is_valid(&host) || (uintptr_t)uncore % sizeof(uint64_t))
		return -PMUKIT_EINVAL;

	__builtin_memset(uncore, 0, size_of(&layout));
	uncore->host = host;
	uncore->context = context;
	lay_out(uncore, &layout);
	if (!identify(uncore, &layout.config))
		return -PMUKIT_ENOPMU;
	pk_uncore_discover(uncore, layout.config.probe_cpu);
	pk_uncore_survey(uncore, layout.config.probe_cpu);
	return uncore->nr_pmus ? 0 : -PMUKIT_ENOPMU;
}
