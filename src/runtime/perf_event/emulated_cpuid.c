/* SPDX-License-Identifier: MIT */
/* Emulates CPUID under `run`: the part's name, caches and PMU, with the features that can run. */
#include "runtime/runtime.h"
#include "vpmu/modelled_cpu.h"

#define EXTENDED 0x80000000U
#define KIB	 1024U
#define LINE	 PMUKIT_SIMULATOR_LINE

#define SEE_LEAF_4 0xff01

/* In ECX of the first extended leaf: IBS, the topology leaves, and three kinds of counter. */
#define AMD_IBS		  (1U << 10)
#define AMD_TOPOLOGY	  (1U << 22)
#define AMD_CORE_COUNTERS (1U << 23)
#define AMD_PMU_BITS	  (AMD_IBS | AMD_TOPOLOGY | AMD_CORE_COUNTERS | 1U << 24 | 1U << 28)

static struct cpuid of_model(struct runtime_thread *state, uint32_t leaf, uint32_t subleaf)
{
	uint32_t out[4];

	pmukit_model_cpuid(modelled_cpu_model(cpu_of(state)), leaf, subleaf, out);
	return (struct cpuid){ out[0], out[1], out[2], out[3] };
}

/* Return: the code of the most ways that do not exceed @ways. */
static uint32_t ways_code(uint32_t ways)
{
	static const uint8_t by_code[] = { 0, 1, 2, 3, 4, 6, 8, 8, 16, 16, 32, 48, 64, 96, 128 };
	uint32_t best = 0;

	for (uint32_t code = 1; code < ARRAY_SIZE(by_code); code++)
		if (by_code[code] <= ways && by_code[code] > by_code[best])
			best = code;
	return best;
}

static uint32_t first_level_word(struct pmukit_simulator_cache cache)
{
	return MIN(cache.bytes / KIB, 0xff) << 24 | cache.ways << 16 | 1U << 8 | LINE;
}

static struct cpuid outer_caches_leaf(bool amd)
{
	struct pmukit_simulator_cache l2 = shm->setup.simulator.l2;
	struct pmukit_simulator_cache llc = shm->setup.simulator.llc;

	return (struct cpuid){
		.ecx = MIN(l2.bytes / KIB, 0xffff) << 16 | ways_code(l2.ways) << 12 | LINE,
		.edx = amd ? llc.bytes / (512 * KIB) << 18 | ways_code(llc.ways) << 12 | LINE : 0,
	};
}

/* Return: false unless the leaf is one of those that describe caches. */
static bool describe_caches(uint32_t leaf, uint32_t subleaf, bool amd, struct cpuid *answer)
{
	struct cpuid out = { 0 };

	if (leaf == 2) {
		out.eax = amd ? 0 : SEE_LEAF_4;
	} else if (leaf == (amd ? EXTENDED + 0x1d : 4)) {
		out = isa_cache_leaf(&shm->setup.simulator, subleaf);
	} else if (leaf == EXTENDED + 5 && amd) {
		out.ecx = first_level_word(shm->setup.simulator.l1d);
		out.edx = first_level_word(shm->setup.simulator.l1i);
	} else if (leaf == EXTENDED + 6) {
		out = outer_caches_leaf(amd);
	} else if (leaf != 4 && leaf != 0x18 && leaf != EXTENDED + 5 && leaf != EXTENDED + 0x1d) {
		return false;
	}
	*answer = out;
	return true;
}

static bool is_the_models(uint32_t leaf)
{
	return leaf == 0xa || leaf == 0x1a || leaf == 0x1c || leaf == 0x23 ||
	       (leaf >= EXTENDED + 2 && leaf <= EXTENDED + 4) || leaf == EXTENDED + 0x1b ||
	       leaf == EXTENDED + 0x22;
}

/* Intel answers a leaf beyond its last with that one's data, and we announce more leaves. */
static bool is_beyond_the_host(uint32_t leaf)
{
	static _Atomic uint32_t last[2];
	bool extended = leaf >= EXTENDED;

	if ((leaf & ~EXTENDED) > 0xff)
		return false;
	if (!last[extended])
		last[extended] = isa_cpuid(shm->isa, leaf & EXTENDED, 0).eax;
	return leaf > last[extended];
}

void perf_cpuid(void *state, uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
	struct cpuid part;
	bool amd;

	if (!shm->options.emulates_part)
		return;
	amd = pmukit_model_part_named(shm->setup.part)->vendor == PMUKIT_MODEL_AMD;
	if (describe_caches(leaf, subleaf, amd, answer))
		return;
	part = of_model(state, leaf, subleaf);
	if (leaf == 0 || leaf == EXTENDED) {
		part.eax = MAX(part.eax, answer->eax);
		*answer = part;
	} else if (leaf == 1) {
		answer->eax = part.eax;
	} else if (leaf == EXTENDED + 1) {
		answer->eax = part.eax;
		answer->ecx = (answer->ecx & ~AMD_PMU_BITS) | (part.ecx & AMD_PMU_BITS);
	} else if (is_the_models(leaf)) {
		*answer = part;
	} else if (is_beyond_the_host(leaf)) {
		*answer = (struct cpuid){ 0 };
	}
}
