/* SPDX-License-Identifier: MIT */
/* Last branch records: the legacy ring, and the architectural stack. */
#include "../core/branch.h"
#include "intel.h"
#include "registers.h"

#define LEAF_ARCH_LBR 0x1C

#define LEGACY_CALL_STACK BIT(9)
#define ARCH_ENABLE	  BIT(0)
#define ARCH_CALL_STACK	  BIT(3)

/* The flags are in the source address in these formats, and later in a word of their own. */
#define FORMAT_MISPREDICT  3
#define FORMAT_TRANSACTION 4
#define FORMAT_INFO	   5

#define ENTRY_MISPREDICTED   BIT(63)
#define ENTRY_IN_TRANSACTION BIT(62)
#define ENTRY_ABORT	     BIT(61)
#define ENTRY_CYCLES_VALID   BIT(60)

enum entry_word {
	FROM,
	TO,
	INFO
};

static bool is_arch(const struct cpu *cpu)
{
	return has(cpu, PMUKIT_HAS_ARCH_LBR);
}

static bool has_tsx(const struct cpu *cpu)
{
	return const_intel(cpu)->select_bits & SELECT_IN_TX;
}

/*
 * Without TSX, the hardware records zeros in a source's two transaction flags, but takes them as
 * part of the address when software writes, and faults unless they extend its sign.
 */
static uint64_t sign_bits(const struct cpu *cpu, unsigned int word)
{
	return word == FROM && fixes(cpu, PMUKIT_FIX_LBR_SIGN) ? ENTRY_IN_TRANSACTION | ENTRY_ABORT
							       : 0;
}

static unsigned int words_per_entry(const struct cpu *cpu)
{
	return is_arch(cpu) || const_intel(cpu)->lbr.format == FORMAT_INFO ? 3 : 2;
}

static uint32_t entry_msr(const struct cpu *cpu, uint32_t index, unsigned int word)
{
	static const uint16_t first[2][3] = {
		{ MSR_LBR_FROM, MSR_LBR_TO, MSR_LBR_INFO },
		{ MSR_ARCH_LBR_FROM, MSR_ARCH_LBR_TO, MSR_ARCH_LBR_INFO },
	};

	return first[is_arch(cpu)][word] + index;
}

static void probe_arch(struct cpu *cpu)
{
	struct intel_lbr *lbr = &intel(cpu)->lbr;
	uint32_t leaf[4];

	pk_cpuid(cpu, LEAF_ARCH_LBR, 0, leaf);
	for_each_bit(bit, leaf[EAX] & LOW_BITS(MAX_BRANCHES / 8))
		cpu->info.branch_depth = 8 * ((uint32_t)bit + 1);
	lbr->has_call_stack = leaf[EBX] & BIT(2);
	lbr->arch_fields = leaf[ECX];
	/* Without its filters it cannot even be told to record everything. */
	if (field(leaf[EBX], 1, 0) != 3 || !cpu->info.branch_depth) {
		cpu->info.features &= ~(uint64_t)PMUKIT_HAS_ARCH_LBR;
		cpu->info.branch_depth = 0;
	}
}

void pk_intel_lbr_probe(struct cpu *cpu, uint64_t capabilities)
{
	struct intel_lbr *lbr = &intel(cpu)->lbr;
	uint32_t format = field(capabilities, 5, 0);

	cpu->shared[SHARED_BRANCH_FILTER].msr =
		is_arch(cpu) ? MSR_ARCH_LBR_CONTROL : MSR_LBR_SELECT;
	cpu->shared[SHARED_BRANCH_FILTER].count = 1;
	if (is_arch(cpu)) {
		probe_arch(cpu);
	} else if (intel(cpu)->part->legacy_lbr_depth && format >= FORMAT_MISPREDICT &&
		   format <= FORMAT_INFO) {
		cpu->info.features |= PMUKIT_HAS_LEGACY_LBR;
		cpu->info.branch_depth = intel(cpu)->part->legacy_lbr_depth;
		lbr->format = format;
		lbr->has_call_stack = has_quirk(cpu, QUIRK_CALL_STACK);
		if (format == FORMAT_TRANSACTION && !has_tsx(cpu))
			cpu->info.workarounds |= PMUKIT_FIX_LBR_SIGN;
	}
}

static uint64_t arch_control(uint32_t classes)
{
	/* For each bit of enum branch_class. */
	static const uint8_t bits[] = { 1, 2, 16, 19, 20, 21, 18, 17, 22 };
	uint64_t control = ARCH_ENABLE;

	for_each_bit(class, classes)
		control |= BIT(bits[class]);
	return control;
}

int pk_intel_lbr_prepare(const struct cpu *cpu, struct event *event)
{
	uint32_t classes = pk_branch_classes(event->branches);
	bool call_stack = event->branches & PMUKIT_BRANCHES_CALL_STACK;
	uint64_t select;

	if (!cpu->info.branch_depth)
		return -PMUKIT_ENOBRANCHES;
	/* Any other branch in the stack would be popped in a call's place. */
	if (!classes || (call_stack && (!const_intel(cpu)->lbr.has_call_stack ||
					(event->branches &
					 ~(uint32_t)(BRANCH_LEVELS | PMUKIT_BRANCHES_CALL_STACK)))))
		return -PMUKIT_EBRANCHTYPE;
	if (is_arch(cpu))
		select = arch_control(classes) | (call_stack ? ARCH_CALL_STACK : 0);
	else
		select = (ALL_BRANCH_CLASSES & ~classes) | (call_stack ? LEGACY_CALL_STACK : 0);
	event->claims[CLAIM_BRANCHES] =
		(struct claim){ .value = select, .kind = SHARED_BRANCH_FILTER };
	return 0;
}

static bool keeps_call_stack(const struct cpu *cpu)
{
	return const_intel(cpu)->lbr.filter & PMUKIT_BRANCHES_CALL_STACK;
}

static void write_debug_control(const struct cpu *cpu, uint64_t bits)
{
	write_msr_keeping(cpu, MSR_DEBUG_CONTROL, bits, ~(DEBUG_LBR | DEBUG_FREEZE_LBR));
}

static void disable(struct cpu *cpu)
{
	if (is_arch(cpu))
		write_msr(cpu, MSR_ARCH_LBR_CONTROL, 0);
	write_debug_control(cpu, 0);
	intel(cpu)->lbr.enabled = false;
}

static void clear(struct cpu *cpu)
{
	intel(cpu)->lbr.outdated = false;
	if (is_arch(cpu)) {
		write_msr(cpu, MSR_ARCH_LBR_DEPTH, cpu->info.branch_depth);
		return;
	}
	for (uint32_t i = 0; i < cpu->info.branch_depth; i++) {
		write_msr(cpu, entry_msr(cpu, i, FROM), 0);
		write_msr(cpu, entry_msr(cpu, i, TO), 0);
	}
}

void pk_intel_lbr_scheduled(struct cpu *cpu)
{
	struct intel_lbr *lbr = &intel(cpu)->lbr;
	const struct event *user = cpu->info.branch_depth ? pk_branch_user(cpu) : NULL;
	uint64_t select = user ? user->claims[CLAIM_BRANCHES].value : 0;

	if (lbr->in_use == (user != NULL) && lbr->select == select)
		return;
	if (lbr->in_use)
		disable(cpu);
	lbr->in_use = user;
	lbr->select = select;
	lbr->filter = user ? user->branches : 0;
	lbr->outdated = true;
	if (user && !is_arch(cpu))
		write_msr(cpu, MSR_LBR_SELECT, select);
}

void pk_intel_lbr_run(struct cpu *cpu)
{
	struct intel_lbr *lbr = &intel(cpu)->lbr;
	/* A frozen stack would miss the returns from the interrupted calls. */
	uint64_t freeze = keeps_call_stack(cpu) ? 0 : DEBUG_FREEZE_LBR;

	if (!lbr->in_use)
		return;
	if (lbr->outdated)
		clear(cpu);
	if (lbr->enabled)
		return;
	write_debug_control(cpu, is_arch(cpu) ? freeze : freeze | DEBUG_LBR);
	if (is_arch(cpu))
		write_msr(cpu, MSR_ARCH_LBR_CONTROL, lbr->select);
	lbr->enabled = true;
}

static uint32_t entry_flags(uint64_t bits)
{
	return (bits & ENTRY_MISPREDICTED ? PMUKIT_BRANCH_MISPREDICTED : PMUKIT_BRANCH_PREDICTED) |
	       (bits & ENTRY_IN_TRANSACTION ? PMUKIT_BRANCH_IN_TRANSACTION : 0U) |
	       (bits & ENTRY_ABORT ? PMUKIT_BRANCH_ABORT : 0U);
}

static void decode_arch_info(uint32_t supported, uint64_t info, struct pmukit_branch *branch)
{
	/* perf's numbers for: conditional, indirect jump, jump, indirect call, call, return. */
	static const uint8_t types[16] = { 1, 3, 2, 5, 4, 6 };

	branch->flags = entry_flags(info);
	if (!(supported & BIT(0)))
		branch->flags &= ~(uint32_t)(PMUKIT_BRANCH_MISPREDICTED | PMUKIT_BRANCH_PREDICTED);
	if (info & ENTRY_CYCLES_VALID)
		branch->cycles = (uint16_t)info;
	if (supported & BIT(2))
		branch->type = types[field(info, 59, 56)];
}

void pk_intel_lbr_decode(const struct cpu *cpu, const uint64_t entry[3],
			 struct pmukit_branch *branches, uint32_t *count)
{
	const struct intel_lbr *lbr = &const_intel(cpu)->lbr;
	struct pmukit_branch branch = { .from = entry[FROM], .to = entry[TO] };

	if (is_arch(cpu)) {
		decode_arch_info(lbr->arch_fields, entry[INFO], &branch);
	} else if (lbr->format == FORMAT_INFO) {
		branch.flags = entry_flags(entry[INFO]);
		branch.cycles = (uint16_t)entry[INFO];
	} else {
		unsigned int width = lbr->format == FORMAT_TRANSACTION ? 61 : 63;

		branch.flags = entry_flags(entry[FROM] & ~LOW_BITS(width) & ~sign_bits(cpu, FROM));
		branch.from = (uint64_t)sign_extend(entry[FROM], width);
	}
	if (!branch_is_visible(lbr->filter, &branch))
		return;
	/* The copy lacks the flag, and is the newer of the two. */
	if ((branch.flags & PMUKIT_BRANCH_ABORT) && *count &&
	    fixes(cpu, PMUKIT_FIX_LBR_DOUBLE_ABORT))
		--*count;
	branches[(*count)++] = branch;
}

static uint32_t read_top(const struct cpu *cpu)
{
	return is_arch(cpu) ? 0 : (uint32_t)read_msr(cpu, MSR_LBR_TOP) % cpu->info.branch_depth;
}

static uint32_t index_of(const struct cpu *cpu, uint32_t top, uint32_t age)
{
	return is_arch(cpu) ? age : (top - age) % cpu->info.branch_depth;
}

/* Returns false if it is empty. */
static bool read_entry(const struct cpu *cpu, uint32_t index, uint64_t entry[3])
{
	entry[FROM] = read_msr(cpu, entry_msr(cpu, index, FROM));
	if (!entry[FROM])
		return false;
	entry[TO] = read_msr(cpu, entry_msr(cpu, index, TO));
	entry[INFO] = words_per_entry(cpu) > INFO ? read_msr(cpu, entry_msr(cpu, index, INFO)) : 0;
	return true;
}

void pk_intel_lbr_read(struct cpu *cpu)
{
	uint32_t top = read_top(cpu);
	uint64_t entry[3];

	cpu->nr_branches = 0;
	for (uint32_t age = 0; age < cpu->info.branch_depth && !intel(cpu)->lbr.outdated; age++) {
		if (!read_entry(cpu, index_of(cpu, top, age), entry))
			break;
		pk_intel_lbr_decode(cpu, entry, cpu->branches, &cpu->nr_branches);
	}
}

void pk_intel_lbr_task_out(struct cpu *cpu)
{
	struct task *task = cpu->task;
	uint32_t depth = 0;

	if (!task)
		return;
	if (keeps_call_stack(cpu) && !intel(cpu)->lbr.outdated) {
		task->call_stack_top = read_top(cpu);
		while (depth < cpu->info.branch_depth &&
		       read_entry(cpu, index_of(cpu, task->call_stack_top, depth),
				  task->call_stack[depth]))
			depth++;
	}
	task->call_stack_depth = depth;
}

void pk_intel_lbr_task_in(struct cpu *cpu)
{
	const struct task *task = cpu->task;

	if (!intel(cpu)->lbr.in_use)
		return;
	clear(cpu);
	if (!task || !keeps_call_stack(cpu) || !task->call_stack_depth)
		return;
	for (uint32_t age = 0; age < min_u64(task->call_stack_depth, cpu->info.branch_depth); age++)
		for (unsigned int word = 0; word < words_per_entry(cpu); word++)
			write_msr(
				cpu, entry_msr(cpu, index_of(cpu, task->call_stack_top, age), word),
				copy_sign_into(task->call_stack[age][word], sign_bits(cpu, word)));
	if (!is_arch(cpu))
		write_msr(cpu, MSR_LBR_TOP, task->call_stack_top);
}

void pk_intel_lbr_swap(struct cpu *cpu, struct swap *swap, enum swap_phase phase)
{
	static const struct swapped_register debug_control = {
		.msr = MSR_DEBUG_CONTROL, .keep = ~(DEBUG_LBR | DEBUG_FREEZE_LBR), .clear = true
	};
	uint64_t depth = cpu->info.branch_depth;

	if (!depth || phase == SWAP_CONTROLS)
		return;
	if (phase == SWAP_ENABLES) {
		pk_swap(swap, &debug_control);
		if (is_arch(cpu))
			pk_swap_control(swap, MSR_ARCH_LBR_CONTROL);
		return;
	}
	if (is_arch(cpu)) {
		struct swapped_register depth_register = { .msr = MSR_ARCH_LBR_DEPTH,
							   .idle = depth };

		depth = min_u64(depth, pk_swap(swap, &depth_register));
	} else {
		pk_swap_data(swap, MSR_LBR_SELECT);
		pk_swap_data(swap, MSR_LBR_TOP);
	}
	for (uint32_t i = 0; i < depth; i++)
		for (unsigned int word = 0; word < words_per_entry(cpu); word++)
			pk_swap(swap, &(struct swapped_register){ .msr = entry_msr(cpu, i, word),
								  .sign = sign_bits(cpu, word) });
}
