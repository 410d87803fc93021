/* SPDX-License-Identifier: MIT */
/* Guests: filters while the host keeps the PMU, and the exchange of registers when it does not. */
#include "core.h"

#define WORDS_FOR_ENABLES  24
#define WORDS_FOR_CONTROLS 24
#define WORDS_FOR_DATA	   160

struct guest {
	uint64_t cpu_type; /* 0 until it has been saved */
	uint64_t words[WORDS_FOR_ENABLES + WORDS_FOR_CONTROLS + WORDS_FOR_DATA];
};

_Static_assert(sizeof(struct guest) <= sizeof(struct pmukit_guest), "the public size is fixed");

struct swap {
	const struct cpu *cpu;
	uint64_t *word;
	bool saving;
};

uint64_t pk_swap(struct swap *swap, const struct swapped_register *reg)
{
	const struct cpu *cpu = swap->cpu;
	uint64_t *word = swap->word++;

	if (swap->saving) {
		uint64_t value = read_msr(cpu, reg->msr);

		*word = value & ~reg->keep;
		if (reg->clear && *word != reg->idle)
			write_msr(cpu, reg->msr, (value & reg->keep) | reg->idle);
		return *word;
	}
	if (!*word)
		*word = reg->idle;
	write_msr_keeping(cpu, reg->load_msr ? reg->load_msr : reg->msr,
			  copy_sign_into(*word, reg->sign), reg->keep);
	return *word;
}

uint64_t pk_swap_data(struct swap *swap, uint64_t msr)
{
	return pk_swap(swap, &(struct swapped_register){ .msr = (uint32_t)msr });
}

uint64_t pk_swap_control(struct swap *swap, uint64_t msr)
{
	return pk_swap(swap, &(struct swapped_register){ .msr = (uint32_t)msr, .clear = true });
}

void pk_swap_status(struct swap *swap, uint32_t msr, uint32_t clear_msr, uint32_t set_msr,
		    uint64_t valid)
{
	uint64_t *word = swap->word++;
	uint64_t status = read_msr(swap->cpu, msr) & valid;

	if (status)
		write_msr(swap->cpu, clear_msr, status);
	if (swap->saving)
		*word = status;
	else if (*word && set_msr)
		write_msr(swap->cpu, set_msr, *word);
}

static void swap_registers(struct cpu *cpu, bool saving)
{
	static const uint8_t first_word[SWAP_PHASES] = { 0, WORDS_FOR_ENABLES,
							 WORDS_FOR_ENABLES + WORDS_FOR_CONTROLS };

	for (unsigned int step = 0; step < SWAP_PHASES; step++) {
		enum swap_phase phase = saving ? step : SWAP_PHASES - 1 - step;
		struct swap swap = { cpu, &cpu->guest->words[first_word[phase]], saving };

		cpu->vendor->swap(cpu, &swap, phase);
	}
}

/*
 * The vendors apply the filters whenever counting resumes. PEBS that must be off in a guest is
 * restarted, since switching it off alone would lose an armed counter's record and its reload.
 */
static void cross_boundary(struct cpu *cpu, bool in_guest)
{
	for_each_bit(counter, cpu->active) {
		const struct event *event = cpu->on[counter];

		if ((event->flags & (PMUKIT_EXCLUDE_GUEST | PMUKIT_EXCLUDE_HOST)) ||
		    (event->traits & TRAIT_PEBS))
			pk_halt(cpu);
		if ((event->traits & TRAIT_PEBS) && fixes(cpu, PMUKIT_FIX_PEBS_ISOLATION))
			cpu->stale |= BIT(counter);
	}
	cpu->in_guest = in_guest;
}

int pmukit_guest_enter(struct pmukit_cpu *cpu_storage, struct pmukit_guest *guest_storage)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;
	struct guest *guest = (struct guest *)guest_storage;

	if (guest && cpu->reserved)
		return -PMUKIT_ERESERVED;
	if (guest && guest->cpu_type && guest->cpu_type != cpu->type)
		return -PMUKIT_ECORETYPE;
	if (cpu->in_guest || !pk_enter(cpu))
		return -PMUKIT_ESTATE;
	cross_boundary(cpu, true);
	if (guest) {
		if (cpu->vendor->task_out)
			cpu->vendor->task_out(cpu);
		pk_vacate(cpu);
		cpu->guest = guest;
		pk_schedule(cpu, NULL);
		swap_registers(cpu, false);
	}
	pk_leave(cpu);
	return 0;
}

int pmukit_guest_exit(struct pmukit_cpu *cpu_storage)
{
	struct cpu *cpu = (struct cpu *)cpu_storage;

	if (!cpu->in_guest || !pk_enter(cpu))
		return -PMUKIT_ESTATE;
	cross_boundary(cpu, false);
	if (cpu->guest) {
		swap_registers(cpu, true);
		cpu->guest->cpu_type = cpu->type;
		cpu->guest = NULL;
		pk_schedule(cpu, NULL);
		cpu->vendor->task_in(cpu);
	}
	pk_leave(cpu);
	return 0;
}
