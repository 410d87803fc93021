// SPDX-License-Identifier: MIT
/* Makes a record of each fetch, load and store of a single-stepped program. */
#include "simulation_records.h"

#include "classify.h"
#include "model/reference_simulator.h"
#include "stepper.h"
#include "support/testing.h"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <unistd.h>

/* The bytes of one operand that a repeated instruction has gone over so far. */
struct range {
	uint64_t low, high, tag;
};

struct follower {
	struct reference *reference;
	uint64_t *work;
	ZydisDecoder decoder;
	uint64_t repeating; /* the address of the last instruction, if that has a rep prefix */
	struct range ranges[2];
	bool backwards;
	bool awaits_target;
};

static void record(struct follower *follower, uint64_t address, uint64_t size, uint64_t tag)
{
	address %= UINT64_C(1) << PMUKIT_TOUCH_ADDRESS_BITS;
	reference_feed(follower->reference,
		       address | PMUKIT_TOUCH_SIZE(size < 64 ? size : 64) | tag, follower->work);
}

static void extend(struct range *range, uint64_t address, uint64_t size, uint64_t tag)
{
	if (range->low == range->high)
		*range = (struct range){ address, address + size, tag };
	else if (address < range->low)
		range->low = address;
	else
		range->high = address + size;
}

/* A line of each operand in turn. */
static void record_ranges(struct follower *follower)
{
	for (bool more = true; more;) {
		more = false;
		for (struct range *range = follower->ranges; range < follower->ranges + 2;
		     range++) {
			if (range->low == range->high)
				continue;
			more = true;
			record(follower, follower->backwards ? range->high - 1 : range->low, 1,
			       range->tag);
			range->tag &= ~PMUKIT_TOUCH_FIRST_LOAD;
			if (range->low / 64 == (range->high - 1) / 64)
				range->low = range->high;
			else if (follower->backwards)
				range->high = (range->high - 1) / 64 * 64;
			else
				range->low = (range->low / 64 + 1) * 64;
		}
	}
}

static uint64_t value_of(ZydisRegister name, const struct user_regs_struct *r)
{
	const uint64_t values[] = {
		r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
		r->r8,	r->r9,	r->r10, r->r11, r->r12, r->r13, r->r14, r->r15
	};

	return name == ZYDIS_REGISTER_NONE ? 0 : values[ZydisRegisterGetId(name) & 15];
}

static uint64_t address_of(const ZydisDecodedInstruction *instruction,
			   const ZydisDecodedOperand *operand,
			   const struct user_regs_struct *registers)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	bool relative = memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
	bool hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	uint64_t address =
		relative ? registers->rip + instruction->length : value_of(memory->base, registers);

	address +=
		value_of(memory->index, registers) * memory->scale + (uint64_t)memory->disp.value;
	if (hidden && memory->base == ZYDIS_REGISTER_RSP)
		return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE
			       ? address - operand->size / 8
			       : address;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_POP && memory->base == ZYDIS_REGISTER_RSP)
		address += operand->size / 8;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_LEAVE)
		return address;
	if (instruction->address_width == 32)
		address = (uint32_t)address;
	if (memory->segment == ZYDIS_REGISTER_FS)
		return address + registers->fs_base;
	return memory->segment == ZYDIS_REGISTER_GS ? address + registers->gs_base : address;
}

static void record_accesses(struct follower *follower, const ZydisDecodedInstruction *instruction,
			    const ZydisDecodedOperand *operands,
			    const struct user_regs_struct *registers)
{
	uint64_t first = PMUKIT_TOUCH_FIRST_LOAD;
	struct range *range = follower->ranges;

	for (int loading = 1; loading >= 0; loading--)
		for (size_t i = 0; i < instruction->operand_count; i++) {
			const ZydisDecodedOperand *operand = &operands[i];
			bool loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
			bool stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
			uint64_t tag = (loads ? PMUKIT_TOUCH_LOAD | first : 0) |
				       (stores ? PMUKIT_TOUCH_STORE : 0);
			uint64_t address;

			if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
			    operand->mem.type != ZYDIS_MEMOP_TYPE_MEM || loads != loading)
				continue;
			address = address_of(instruction, operand, registers);
			if (follower->repeating)
				extend(range++, address, operand->size / 8, tag);
			else
				record(follower, address, operand->size / 8, tag);
			first = 0;
		}
}

static void follow(void *context, const uint8_t *code, const struct user_regs_struct *registers)
{
	struct instruction_class class = classify(code, registers);
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	struct follower *follower = context;
	bool again = follower->repeating == registers->rip;
	bool indirect = class.branch == PMUKIT_WORK_INDIRECT_JUMP ||
			class.branch == PMUKIT_WORK_INDIRECT_CALL ||
			class.branch == PMUKIT_WORK_RETURN;
	uint64_t kind = class.branch < PMUKIT_WORK_FAR_BRANCH ? class.branch : 0;

	assert_true(ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&follower->decoder, code, 15, &instruction, operands)));
	if (follower->awaits_target)
		record(follower, registers->rip, 1,
		       PMUKIT_TOUCH_FETCH | PMUKIT_TOUCH_BRANCH(PMUKIT_TOUCH_TARGET));
	if (!again) {
		record_ranges(follower);
		record(follower, registers->rip, instruction.length,
		       PMUKIT_TOUCH_FETCH | PMUKIT_TOUCH_BRANCH(kind));
	}
	follower->repeating = class.repeated ? registers->rip : 0;
	follower->backwards = registers->eflags & ZYDIS_CPUFLAG_DF;
	follower->awaits_target = indirect;
	if (class.memory & MEMORY_BOTH && class.branch != PMUKIT_WORK_FAR_BRANCH &&
	    (!class.repeated || registers->rcx))
		record_accesses(follower, &instruction, operands, registers);
}

void simulate_stepped(char *const *argv, const struct pmukit_simulator_options *options,
		      uint64_t work[PMUKIT_WORK_KINDS])
{
	struct follower follower = { .reference = reference_create(options), .work = work };
	struct step_request request = { .argv = argv, .before_step = follow, .context = &follower };
	struct step_result result;
	enum step_status status;

	ZydisDecoderInit(&follower.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	request.output = open("/dev/null", O_WRONLY | O_CLOEXEC);
	status = stepper_run(&request, &result);
	close(request.output);
	reference_free(follower.reference);
	if (status == STEP_DENIED)
		skip_because("ptrace is denied here");
	assert_int_equal(status, STEP_OK);
}
