/* SPDX-License-Identifier: MIT */
/* The rare instructions that the runtime carries out itself. */
#include "engine/linux/vector_state.h"
#include "engine/thread.h"
#include "engine/translate/operand.h"

#include <asm/prctl.h>
#include <string.h>

#define USER_CODE_SELECTOR 0x33
#define CACHE_SUBLEAVES	   8

/* glibc asks for the cache leaves hundreds of times, and a hypervisor answers each slowly. */
static struct cpuid remembered_cpuid(uint32_t leaf, uint32_t subleaf)
{
	static struct cpuid answers[CACHE_SUBLEAVES + 1];
	static atomic_bool known[CACHE_SUBLEAVES + 1];
	uint32_t slot = leaf == 2 ? CACHE_SUBLEAVES : subleaf;

	if (leaf != 2 && (leaf != 4 || subleaf >= CACHE_SUBLEAVES))
		return isa_cpuid(engine.options.isa, leaf, subleaf);
	if (!known[slot]) {
		answers[slot] = isa_cpuid(engine.options.isa, leaf, subleaf);
		known[slot] = true;
	}
	return answers[slot];
}

static void emulate_cpuid(struct thread *thread)
{
	uint64_t *gpr = thread->registers.gpr;
	struct cpuid out = remembered_cpuid((uint32_t)gpr[RAX], (uint32_t)gpr[RCX]);

	if (engine.client->cpuid)
		engine.client->cpuid(thread->client_state, (uint32_t)gpr[RAX], (uint32_t)gpr[RCX],
				     &out);
	gpr[RAX] = out.eax;
	gpr[RBX] = out.ebx;
	gpr[RCX] = out.ecx;
	gpr[RDX] = out.edx;
}

static bool emulate_xgetbv(struct thread *thread)
{
	uint64_t *gpr = thread->registers.gpr;
	uint32_t which = (uint32_t)gpr[RCX], low, high;

	if (!vector_state_library_features()) {
		signal_raise_invalid_opcode(thread);
		return false;
	}
	if (which > 1 || (which == 1 && !(isa_cpuid(engine.options.isa, 0xd, 1).eax & 4))) {
		signal_raise_protection_fault(thread);
		return false;
	}
	__asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(which));
	gpr[RAX] = low & isa_save_features(engine.options.isa);
	gpr[RDX] = 0;
	return true;
}

static bool emulate_read_counter(struct thread *thread)
{
	uint64_t *gpr = thread->registers.gpr, value;

	if (!engine.client->read_counter ||
	    !engine.client->read_counter(thread->client_state, (uint32_t)gpr[RCX], &value)) {
		signal_raise_protection_fault(thread);
		return false;
	}
	gpr[RAX] = (uint32_t)value;
	gpr[RDX] = value >> 32;
	return true;
}

static bool load(struct thread *thread, uint64_t *value, uint64_t address, size_t size)
{
	*value = 0;
	if (!guest_read(value, address, size))
		return true;
	signal_raise_data_fault(thread, address);
	return false;
}

static uint64_t effective_address(struct thread *thread, const struct shape *shape)
{
	struct step step = { .pc = thread->registers.pc, .shape = shape };
	const uint64_t *gpr = thread->registers.gpr;
	uint64_t address, segment = 0;
	struct address parts;

	memcpy(step.bytes, (const void *)step.pc, shape->length);
	parts = operand_parts(&step);
	address = shape->flags & SHAPE_RIP_RELATIVE ? step_end(&step) : 0;
	address += (uint64_t)parts.displacement +
		   (parts.base == NO_REGISTER ? 0 : gpr[parts.base]) +
		   (parts.index == NO_INDEX ? 0 : gpr[parts.index] << parts.scale);
	if (shape->flags & SHAPE_USES_FS)
		sys(SYS_arch_prctl, ARCH_GET_FS, &segment);
	if (shape->flags & SHAPE_USES_GS)
		segment = *thread_slot(thread, SLOT_GUEST_GS);
	return segment + (shape->flags & SHAPE_ADDRESS_32 ? (uint32_t)address : address);
}

static bool selects_our_code(struct thread *thread, uint64_t selector)
{
	const uint16_t user_code_32 = 0x23, local_table = 4;

	if ((uint16_t)selector == USER_CODE_SELECTOR)
		return true;
	if ((uint16_t)selector == user_code_32 || (selector & local_table))
		engine_fail_at("the program switches to 32-bit code", thread->registers.pc);
	signal_raise_protection_fault(thread);
	return false;
}

static bool emulate_far_branch(struct thread *thread, const struct shape *shape)
{
	struct registers *registers = &thread->registers;
	uint64_t from = effective_address(thread, shape), size = shape->operand_bytes;
	uint64_t target, selector, sp = registers->gpr[RSP];

	if (!load(thread, &target, from, size) || !load(thread, &selector, from + size, 2) ||
	    !selects_our_code(thread, selector))
		return false;
	if (shape->operation == OP_FAR_CALL) {
		uint64_t pushed[] = { USER_CODE_SELECTOR, registers->pc + shape->length };

		for (size_t i = 0; i < ARRAY_SIZE(pushed); i++) {
			sp -= size;
			if (guest_write(sp, &pushed[i], size)) {
				signal_raise_data_fault(thread, sp);
				return false;
			}
		}
	}
	registers->gpr[RSP] = sp;
	registers->pc = target;
	return true;
}

static bool emulate_far_return(struct thread *thread, const struct shape *shape)
{
	enum {
		PC,
		CODE,
		FLAGS,
		STACK,
		STACK_SEGMENT,
		WORDS
	};
	struct registers *registers = &thread->registers;
	uint64_t popped[WORDS], size = shape->operand_bytes, sp = registers->gpr[RSP];
	uint64_t words = shape->operation == OP_IRET ? WORDS : FLAGS;
	uint16_t arguments = 0;

	for (uint64_t i = 0; i < words; i++)
		if (!load(thread, &popped[i], sp + i * size, size))
			return false;
	if (!selects_our_code(thread, popped[CODE]))
		return false;
	memcpy(&arguments, (const char *)registers->pc + shape->key_length,
	       shape->length - shape->key_length);
	registers->pc = popped[PC];
	registers->gpr[RSP] = words == WORDS ? popped[STACK] : sp + words * size + arguments;
	if (words == WORDS)
		registers->flags = FLAGS_CLEAN | (popped[FLAGS] & FLAGS_USER_MAY_SET);
	return true;
}

bool emulate(struct thread *thread, const struct shape *shape)
{
	struct registers *registers = &thread->registers;

	switch (shape->operation) {
	case OP_CPUID:
		emulate_cpuid(thread);
		break;
	case OP_READ_COUNTER:
		if (!emulate_read_counter(thread))
			return false;
		break;
	case OP_REQUEST:
		region_serve_request(thread, registers->pc);
		break;
	case OP_XGETBV:
		if (!emulate_xgetbv(thread))
			return false;
		break;
	case OP_LOAD_GS:
		/* Every segment that a 64-bit program is given has base 0. */
		*thread_slot(thread, SLOT_GUEST_GS) = 0;
		if (!shape->modrm_at)
			registers->gpr[RSP] += shape->operand_bytes;
		break;
	case OP_FAR_JUMP:
	case OP_FAR_CALL:
		return emulate_far_branch(thread, shape);
	case OP_FAR_RETURN:
	case OP_IRET:
		return emulate_far_return(thread, shape);
	case OP_INVALID:
		signal_raise_invalid_opcode(thread);
		return false;
	default:
		engine_fail_at("the program has an instruction that cannot be translated",
			       registers->pc);
	}
	registers->pc += shape->length;
	return true;
}
