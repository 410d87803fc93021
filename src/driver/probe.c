/* SPDX-License-Identifier: MIT */
/* Checks the host and the configuration, and hands the CPU to its vendor's code. */
#include "amd/amd.h"
#include "intel/intel.h"

#define DEFAULT_TICK_NS		4000000
#define DEFAULT_MAX_SAMPLE_RATE 100000
#define MIN_PEBS_MEMORY		BIT(12)
#define MAX_PEBS_MEMORY		BIT(30)
#define PEBS_ALIGNMENT		64

#define KNOWN_FLAGS	  (2 * PMUKIT_CPU_RESERVE_BUSY - 1)
#define KNOWN_WORKAROUNDS (2 * (uint64_t)PMUKIT_FIX_LBR_FUSION - 1)

_Static_assert(sizeof(struct intel_cpu) <= sizeof(struct pmukit_cpu), "the public size is fixed");
_Static_assert(sizeof(struct amd_cpu) <= sizeof(struct pmukit_cpu), "the public size is fixed");

static bool is_valid(const struct pmukit_host *host, const struct pmukit_cpu_config *config)
{
	if (host->reserved || !host->cpuid || !host->read_msr || !host->write_msr || !host->now_ns)
		return false;
	if (config->reserved || (config->flags & ~(uint32_t)KNOWN_FLAGS) || config->thread > 1 ||
	    (config->workarounds_off & ~KNOWN_WORKAROUNDS))
		return false;
	if (!config->pebs_memory)
		return !config->pebs_memory_size && !config->pebs_physical_address;
	return ((uintptr_t)config->pebs_memory | config->pebs_physical_address) % PEBS_ALIGNMENT ==
		       0 &&
	       config->pebs_memory_size >= MIN_PEBS_MEMORY &&
	       config->pebs_memory_size <= MAX_PEBS_MEMORY;
}

static int probe_part(struct cpu *cpu)
{
	uint32_t leaf0[4], leaf1[4];
	struct identity identity;

	pk_cpuid(cpu, 0, 0, leaf0);
	pk_cpuid(cpu, 1, 0, leaf1);
	identity = identity_of(leaf0, leaf1);
	cpu->info.family = identity.family;
	cpu->info.model = identity.model;
	cpu->info.stepping = identity.stepping;
	cpu->type = BIT(63) | (uint64_t)identity.family << 16 | identity.model << 8;
	if (identity.vendor == PMUKIT_VENDOR_INTEL)
		return pk_intel_probe(cpu);
	if (identity.vendor == PMUKIT_VENDOR_AMD)
		return pk_amd_probe(cpu);
	return -PMUKIT_ENOPMU;
}

int pmukit_cpu_probe(struct pmukit_cpu *cpu_storage, const struct pmukit_host *their_host,
		     void *context, const struct pmukit_cpu_config *their_config)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;
	struct pmukit_cpu_config config = { 0 };
	struct pmukit_host host;
	int error;

	if (pk_copy_in(&host, sizeof(host), their_host) ||
	    (their_config && pk_copy_in(&config, sizeof(config), their_config)))
		return -PMUKIT_ESIZE;
	if (!is_valid(&host, &config))
		return -PMUKIT_EINVAL;
	if (!config.tick_ns)
		config.tick_ns = DEFAULT_TICK_NS;
	if (!config.max_sample_rate)
		config.max_sample_rate = DEFAULT_MAX_SAMPLE_RATE;

	cpu->takes_interrupts = false;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	__builtin_memset(cpu_storage, 0, sizeof(*cpu_storage));
	cpu->host = host;
	cpu->host_context = context;
	cpu->config = config;
	cpu->samples_per_tick = (uint32_t)min_u64(
		((uint64_t)config.max_sample_rate * config.tick_ns + NS_PER_SECOND - 1) /
			NS_PER_SECOND,
		UINT32_MAX);
	cpu->context.cpu = cpu;
	cpu->halted = true;
	cpu->info.workarounds = PMUKIT_FIX_LATE_NMI | PMUKIT_FIX_SHORTEST_DISTANCE;
	error = probe_part(cpu);
	cpu->type |= (uint64_t)cpu->info.vendor << 32;
	cpu->info.workarounds &= ~config.workarounds_off;
	if (!error && (config.flags & PMUKIT_CPU_RESERVE_BUSY))
		cpu->vendor->reserve_busy(cpu);
	cpu->reserved |= config.reserved_counters & cpu->info.counters;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	cpu->takes_interrupts = !error && !is_polled(cpu);
	return error;
}
