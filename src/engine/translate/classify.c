/* SPDX-License-Identifier: MIT */
/* Branch kinds, loads and stores, floating-point kinds, and the cost table. */
#include "engine/translate/classify.h"

#include "base/sys.h"
#include "base/text.h"

#include <string.h>

#define CYCLES(n) ((n)*PMUKIT_COST_PER_CYCLE)

/* False for instructions that name memory without reading or writing it. */
static bool accesses_memory(const ZydisDecodedInstruction *instruction,
			    const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || operand->mem.type == ZYDIS_MEMOP_TYPE_MIB)
		return false;
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_CLDEMOTE:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
		return false;
	default:
		return instruction->mnemonic != ZYDIS_MNEMONIC_CLFLUSH;
	}
}

/* Return: the kind of branch, or 0. A conditional branch gets its kind when it has run. */
static int branch_kind(const ZydisDecodedInstruction *instruction, enum operation operation)
{
	switch (operation) {
	case OP_JUMP:
		return PMUKIT_WORK_JUMP;
	case OP_CALL:
		return PMUKIT_WORK_CALL;
	case OP_INDIRECT_JUMP:
		return PMUKIT_WORK_INDIRECT_JUMP;
	case OP_INDIRECT_CALL:
		return PMUKIT_WORK_INDIRECT_CALL;
	case OP_RETURN:
		return PMUKIT_WORK_RETURN;
	case OP_SYSCALL:
	case OP_FAR_JUMP:
	case OP_FAR_CALL:
	case OP_FAR_RETURN:
	case OP_IRET:
		return PMUKIT_WORK_FAR_BRANCH;
	default:
		return instruction->meta.category == ZYDIS_CATEGORY_INTERRUPT
			       ? PMUKIT_WORK_FAR_BRANCH
			       : 0;
	}
}

/* An arithmetic mnemonic is an optional v, one of these, and an ending such as ps or sd. */
static const struct {
	const char *stem;
	enum pmukit_fp_operation operation;
} fp_stems[] = {
	{ "add", PMUKIT_FP_ADD },     { "sub", PMUKIT_FP_ADD },	   { "hadd", PMUKIT_FP_ADD },
	{ "hsub", PMUKIT_FP_ADD },    { "mul", PMUKIT_FP_MUL },	   { "div", PMUKIT_FP_DIV },
	{ "sqrt", PMUKIT_FP_DIV },    { "fmadd", PMUKIT_FP_FMA },  { "fmsub", PMUKIT_FP_FMA },
	{ "fnmadd", PMUKIT_FP_FMA },  { "fnmsub", PMUKIT_FP_FMA }, { "dp", PMUKIT_FP_FMA },
	{ "min", PMUKIT_FP_OTHER },   { "max", PMUKIT_FP_OTHER },  { "rcp", PMUKIT_FP_OTHER },
	{ "rsqrt", PMUKIT_FP_OTHER },
};

static int fp_shape(const ZydisDecodedInstruction *instruction, const char *ending)
{
	int single = ending[1] == 's';

	if ((!single && ending[1] != 'd') || (ending[0] != 's' && ending[0] != 'p'))
		return -1;
	if (ending[0] == 's')
		return PMUKIT_FP_SCALAR_DOUBLE + single;
	if (instruction->avx.vector_length == 512)
		return PMUKIT_FP_512_DOUBLE + single;
	if (instruction->avx.vector_length == 256)
		return PMUKIT_FP_256_DOUBLE + single;
	return PMUKIT_FP_128_DOUBLE + single;
}

static uint8_t fp_kind(const ZydisDecodedInstruction *instruction)
{
	const char *name = ZydisMnemonicGetString(instruction->mnemonic);
	size_t length = strlen(name);
	int shape = length > 3 ? fp_shape(instruction, name + length - 2) : -1;

	if (shape < 0 || instruction->mnemonic == ZYDIS_MNEMONIC_VDPBF16PS)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(fp_stems); i++)
		if (text_after(name + (name[0] == 'v'), fp_stems[i].stem))
			return (uint8_t)PMUKIT_WORK_FP((int)fp_stems[i].operation, shape);
	return 0;
}

/* Throughput on a core four wide, with every access a hit. docs/architecture.md has the table. */
static int execution_cost(const ZydisDecodedInstruction *instruction, const struct shape *shape)
{
	if (shape->work.kinds[PMUKIT_WORK_FAR_BRANCH])
		return CYCLES(SYSCALL_CYCLES);
	if (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK)
		return CYCLES(18);
	if (shape->flags & SHAPE_REPEATS)
		return CYCLES(30);
	if (shape->operation >= OP_COND && shape->operation <= OP_RETURN)
		return 2;
	if (shape->fp_kind) {
		int operation = (shape->fp_kind - PMUKIT_WORK_FP_FIRST) / PMUKIT_FP_SHAPES;

		return operation == PMUKIT_FP_DIV ? CYCLES(5) : 2;
	}
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_MUL:
	case ZYDIS_MNEMONIC_IMUL:
	case ZYDIS_MNEMONIC_MULX:
		return CYCLES(1);
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		return CYCLES(10);
	case ZYDIS_MNEMONIC_XCHG:
		return shape->work.kinds[PMUKIT_WORK_STORES] ? CYCLES(18) : 1;
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_MFENCE:
	case ZYDIS_MNEMONIC_PAUSE:
	case ZYDIS_MNEMONIC_RDTSC:
	case ZYDIS_MNEMONIC_RDTSCP:
		return CYCLES(30);
	default:
		return instruction->meta.isa_ext == ZYDIS_ISA_EXT_X87 ? CYCLES(1) : 1;
	}
}

static void add_access(const ZydisDecodedInstruction *instruction,
		       const ZydisDecodedOperand *operand, struct shape *shape)
{
	const int line_bytes = 64;
	struct memory_access *accesses = shape->accesses;
	struct memory_access access = {
		.size = (uint8_t)MIN(MAX(operand->size / 8, 1), line_bytes),
		.loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
		.stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		.segmented = operand->mem.segment == ZYDIS_REGISTER_FS ||
			     operand->mem.segment == ZYDIS_REGISTER_GS,
	};

	/* The addresses of a gather or scatter are in a vector register, where we do not look. */
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
	    shape->work.kinds[PMUKIT_WORK_FAR_BRANCH] || shape->operation >= OP_CPUID ||
	    accesses[1].size)
		return;
	if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM) {
		access.base = ACCESS_EXPLICIT;
	} else if (operand->mem.base == ZYDIS_REGISTER_NONE) {
		access.base = ACCESS_ABSOLUTE;
	} else {
		access.base = (uint8_t)ZydisRegisterGetId(operand->mem.base);
		if (access.base == RSP && access.stores)
			access.offset = (int8_t)-access.size;
	}
	if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM && instruction->raw.disp.size == 8)
		shape->displacement_scale =
			(uint8_t)(operand->mem.disp.value / instruction->raw.disp.value);
	if (accesses[0].size && !accesses[0].loads) {
		accesses[1] = accesses[0];
		accesses[0] = access;
	} else {
		accesses[!!accesses[0].size] = access;
	}
}

void classify_work(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
		   struct shape *shape)
{
	int8_t *kinds = shape->work.kinds;
	int branch = branch_kind(instruction, shape->operation);

	kinds[PMUKIT_WORK_INSTRUCTIONS] = 1;
	if (branch)
		kinds[branch] = 1;
	for (int i = 0; i < instruction->operand_count; i++) {
		if (!accesses_memory(instruction, &operands[i]))
			continue;
		add_access(instruction, &operands[i], shape);
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			kinds[PMUKIT_WORK_LOADS] = 1;
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			kinds[PMUKIT_WORK_STORES] = 1;
	}
	shape->fp_kind = fp_kind(instruction);
	shape->cost = (uint16_t)(execution_cost(instruction, shape) + kinds[PMUKIT_WORK_LOADS] +
				 kinds[PMUKIT_WORK_STORES]);
}
