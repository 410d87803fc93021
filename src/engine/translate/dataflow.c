/* SPDX-License-Identifier: MIT */
/* Makes a dataflow from Zydis's account of an instruction, and fills in its registers. */
#include "engine/translate/dataflow.h"

#include "base/array.h"
#include "base/minmax.h"
#include "base/text.h"
#include "engine/translate/emit.h"
#include "engine/translate/fields.h"

#define STATUS_FLAGS 0x8d5

struct stem {
	char text[10];
	uint8_t class;
};

/* How mnemonics begin, without any v. The first that fits decides. */
static const struct stem scalar_stems[] = {
	{ "mul", CLASS_MULTIPLY },
	{ "imul", CLASS_MULTIPLY },
	{ "crc32", CLASS_MULTIPLY },
	{ "pdep", CLASS_DEPOSIT },
	{ "pext", CLASS_DEPOSIT },
	{ "popcnt", CLASS_BITS },
	{ "lzcnt", CLASS_BITS },
	{ "tzcnt", CLASS_BITS },
	{ "bsf", CLASS_SCAN },
	{ "bsr", CLASS_SCAN },
	{ "shld", CLASS_COMPOUND },
	{ "shrd", CLASS_COMPOUND },
	{ "rcl", CLASS_COMPOUND },
	{ "rcr", CLASS_COMPOUND },
	{ "xchg", CLASS_COMPOUND },
	{ "xadd", CLASS_COMPOUND },
	{ "cmpxchg", CLASS_COMPOUND },
	{ "loop", CLASS_COMPOUND },
	{ "pause", CLASS_PAUSE },
	{ "lfence", CLASS_FENCE },
	{ "mfence", CLASS_SLOW_FENCE },
	{ "rdtscp", CLASS_SLOW_FENCE },
	{ "serialize", CLASS_SLOW_FENCE },
	{ "rdtsc", CLASS_MICROCODED },
	{ "rdrand", CLASS_MICROCODED },
	{ "rdseed", CLASS_MICROCODED },
	{ "xsave", CLASS_MICROCODED },
	{ "xrstor", CLASS_MICROCODED },
	{ "fxsave", CLASS_MICROCODED },
	{ "fxrstor", CLASS_MICROCODED },
	{ "fldenv", CLASS_MICROCODED },
	{ "fnstenv", CLASS_MICROCODED },
	{ "popf", CLASS_MICROCODED },
	{ "clflush", CLASS_MICROCODED },
	{ "wrpkru", CLASS_SLOW_FENCE },
	{ "zero", CLASS_NOTHING },
};

static const struct stem vector_stems[] = {
	{ "divss", CLASS_FP_SHORT_DIVIDE },
	{ "divps", CLASS_FP_SHORT_DIVIDE },
	{ "sqrtsd", CLASS_FP_ROOT },
	{ "sqrtpd", CLASS_FP_ROOT },
	{ "pmulld", CLASS_WIDE_MULTIPLY },
	{ "pmullq", CLASS_WIDE_MULTIPLY },
	{ "pmul", CLASS_VECTOR_MULTIPLY },
	{ "pmadd", CLASS_VECTOR_MULTIPLY },
	{ "pdp", CLASS_VECTOR_MULTIPLY },
	{ "psad", CLASS_VECTOR_MULTIPLY },
	{ "aes", CLASS_VECTOR_MULTIPLY },
	{ "pclmul", CLASS_CONVERT },
	{ "sha", CLASS_VECTOR_MULTIPLY },
	{ "gf2p8", CLASS_VECTOR_MULTIPLY },
	{ "cvt", CLASS_CONVERT },
	{ "round", CLASS_CONVERT },
	{ "rndscale", CLASS_CONVERT },
	{ "hadd", CLASS_CONVERT },
	{ "phadd", CLASS_CONVERT },
	{ "hsub", CLASS_CONVERT },
	{ "phsub", CLASS_CONVERT },
	{ "pcmpistr", CLASS_VECTOR_COMPOUND },
	{ "pcmpestr", CLASS_VECTOR_COMPOUND },
	{ "dp", CLASS_VECTOR_COMPOUND },
	{ "cmp", CLASS_FP_ADD },
	{ "comis", CLASS_CROSSING },
	{ "ucomis", CLASS_CROSSING },
	{ "ptest", CLASS_CROSSING },
	{ "pmovzx", CLASS_VECTOR },
	{ "pmovsx", CLASS_VECTOR },
	{ "permil", CLASS_VECTOR },
	{ "perm", CLASS_CROSSING },
	{ "extract", CLASS_CROSSING },
	{ "compress", CLASS_CROSSING },
	{ "expand", CLASS_CROSSING },
	{ "pcompress", CLASS_CROSSING },
	{ "pexpand", CLASS_CROSSING },
	{ "gather", CLASS_GATHER },
	{ "pgather", CLASS_GATHER },
	{ "scatter", CLASS_GATHER },
	{ "pscatter", CLASS_GATHER },
};

static const struct stem x87_stems[] = {
	{ "fdiv", CLASS_FP_DIVIDE },	  { "fidiv", CLASS_FP_DIVIDE },
	{ "fsqrt", CLASS_FP_DIVIDE },	  { "fadd", CLASS_CONVERT },
	{ "fsub", CLASS_CONVERT },	  { "fmul", CLASS_CONVERT },
	{ "fsin", CLASS_TRANSCENDENTAL }, { "fcos", CLASS_TRANSCENDENTAL },
	{ "fprem", CLASS_MICROCODED },	  { "fp", CLASS_TRANSCENDENTAL },
	{ "fyl2", CLASS_TRANSCENDENTAL }, { "f2xm1", CLASS_MICROCODED },
	{ "fi", CLASS_CONVERT },
};

/* Other moves between vector registers shuffle. */
static const struct stem whole_move_stems[] = {
	{ "mova", CLASS_MOVE },
	{ "movu", CLASS_MOVE },
	{ "movdq", CLASS_MOVE },
};

static const struct stem cancelling_stems[] = {
	{ "xor", CLASS_NOTHING },  { "sub", CLASS_NOTHING },	{ "pxor", CLASS_NOTHING },
	{ "psub", CLASS_NOTHING }, { "pcmpeq", CLASS_NOTHING }, { "pcmpgt", CLASS_NOTHING },
	{ "kxor", CLASS_NOTHING },
};

static const struct stem *find_stem(const struct stem *stems, size_t count, const char *name)
{
	for (const struct stem *stem = stems; stem < stems + count; stem++)
		if (text_after(name + (name[0] == 'v'), stem->text))
			return stem;
	return NULL;
}

/* The kinds of register among an instruction's operands. A mask counts only as a result. */
struct kinds {
	bool general, vector, mask, x87;
};

static enum timing_class vector_class(const ZydisDecodedInstruction *instruction,
				      const struct shape *shape, const char *name,
				      struct kinds kinds)
{
	static const uint8_t arithmetic[PMUKIT_FP_OPERATIONS] = {
		[PMUKIT_FP_ADD] = CLASS_FP_ADD,	   [PMUKIT_FP_MUL] = CLASS_FP_MULTIPLY,
		[PMUKIT_FP_DIV] = CLASS_FP_DIVIDE, [PMUKIT_FP_FMA] = CLASS_FP_FUSED,
		[PMUKIT_FP_OTHER] = CLASS_FP_ADD,
	};
	const struct stem *stem = find_stem(vector_stems, ARRAY_SIZE(vector_stems), name);
	const bool transfers = shape->kinds[PMUKIT_WORK_LOADS] || shape->kinds[PMUKIT_WORK_STORES];

	if (stem)
		return stem->class;
	if (shape->fp_kind)
		return arithmetic[(shape->fp_kind - PMUKIT_WORK_FP_FIRST) / PMUKIT_FP_SHAPES];
	if (kinds.general || kinds.mask)
		return CLASS_CROSSING;
	if (instruction->meta.category == ZYDIS_CATEGORY_DATAXFER && transfers)
		return CLASS_NOTHING;
	if (find_stem(whole_move_stems, ARRAY_SIZE(whole_move_stems), name))
		return CLASS_MOVE;
	if (instruction->meta.category == ZYDIS_CATEGORY_BROADCAST)
		return transfers ? CLASS_NOTHING : CLASS_CROSSING;
	return CLASS_VECTOR;
}

static bool is_increment(const ZydisDecodedInstruction *instruction)
{
	const ZydisMnemonic mnemonic = instruction->mnemonic;

	if (instruction->operand_width != 64)
		return false;
	if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB)
		return instruction->raw.imm[0].size == 8;
	return mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC;
}

static enum timing_class scalar_class(const ZydisDecodedInstruction *instruction,
				      const struct shape *shape, const char *name)
{
	const struct stem *stem = find_stem(scalar_stems, ARRAY_SIZE(scalar_stems), name);
	const bool transfers = shape->kinds[PMUKIT_WORK_LOADS] || shape->kinds[PMUKIT_WORK_STORES];

	if (instruction->mnemonic == ZYDIS_MNEMONIC_DIV ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_IDIV)
		return instruction->operand_width == 64 ? CLASS_DIVIDE_64 : CLASS_DIVIDE_32;
	if (stem)
		return stem->class;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA)
		return CLASS_ADDRESS;
	if (!transfers && is_increment(instruction))
		return CLASS_INCREMENT;
	if (shape->operation == OP_CALL || shape->operation == OP_RETURN)
		return CLASS_CALL;
	if (shape_is_indirect(shape))
		return CLASS_INDIRECT;
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return CLASS_CONDITIONAL;
	case ZYDIS_CATEGORY_STRINGOP:
		return CLASS_COMPOUND;
	case ZYDIS_CATEGORY_DATAXFER:
		if (transfers)
			return CLASS_NOTHING;
		return instruction->mnemonic == ZYDIS_MNEMONIC_MOV &&
				       instruction->operand_width >= 32
			       ? CLASS_MOVE
			       : CLASS_SIMPLE;
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_POP:
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_PREFETCH:
		return CLASS_NOTHING;
	default:
		return CLASS_SIMPLE;
	}
}

static enum timing_class class_of(const ZydisDecodedInstruction *instruction,
				  const struct shape *shape, const char *name, struct kinds kinds)
{
	const struct stem *stem =
		kinds.x87 ? find_stem(x87_stems, ARRAY_SIZE(x87_stems), name) : NULL;

	if ((instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
	    (instruction->mnemonic == ZYDIS_MNEMONIC_XCHG && shape->kinds[PMUKIT_WORK_STORES]))
		return CLASS_LOCKED;
	if (shape->flags & SHAPE_REPEATS)
		return instruction->cpu_flags->modified ? CLASS_REPEAT_COMPARE : CLASS_REPEAT;
	if (kinds.x87)
		return stem ? stem->class : CLASS_NOTHING;
	return kinds.vector ? vector_class(instruction, shape, name, kinds)
			    : scalar_class(instruction, shape, name);
}

/* Return: the first register of @name's kind, or TIMING_NONE for one that holds nothing up. */
static uint8_t kind_of(ZydisRegister name)
{
	switch (ZydisRegisterGetClass(name)) {
	case ZYDIS_REGCLASS_GPR8:
	case ZYDIS_REGCLASS_GPR16:
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
		return TIMING_GPRS;
	case ZYDIS_REGCLASS_MMX:
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		return TIMING_VECTORS;
	case ZYDIS_REGCLASS_MASK:
		return TIMING_MASKS;
	case ZYDIS_REGCLASS_X87:
		return TIMING_X87;
	default:
		return TIMING_NONE;
	}
}

static uint8_t number_of(ZydisRegister name)
{
	const uint8_t kind = kind_of(name);

	if (kind == TIMING_GPRS)
		name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return kind && kind != TIMING_X87 ? (uint8_t)(kind + ZydisRegisterGetId(name)) : kind;
}

static void append(uint8_t *list, size_t size, uint8_t reg)
{
	for (size_t i = 0; i < size; i++) {
		if (!list[i]) {
			list[i] = reg;
			return;
		}
	}
}

/* A write of part of a register keeps the rest, and so waits for it. */
static bool merges(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operand)
{
	if (operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE)
		return true;
	if (kind_of(operand->reg.value) == TIMING_GPRS)
		return operand->size < 32;
	return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && operand->size < 128 &&
	       (instruction->meta.category != ZYDIS_CATEGORY_DATAXFER ||
		ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_XMM);
}

static void add_register(const ZydisDecodedInstruction *instruction,
			 const ZydisDecodedOperand *operand, struct dataflow *dataflow,
			 struct kinds *kinds)
{
	const ZydisRegister name = operand->reg.value;
	const uint8_t kind = kind_of(name);
	struct timing_operands *operands = &dataflow->operands;
	uint8_t reg = number_of(name);

	/* Pushes, pops, calls and returns move the stack pointer as they are decoded. */
	if (!kind ||
	    (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK && name == ZYDIS_REGISTER_K0) ||
	    (name == ZYDIS_REGISTER_RSP && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN))
		return;
	kinds->general |= kind == TIMING_GPRS;
	kinds->vector |= kind == TIMING_VECTORS || kind == TIMING_MASKS;
	kinds->mask |= kind == TIMING_MASKS && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
	kinds->x87 |= kind == TIMING_X87;
	if (kind == TIMING_VECTORS)
		dataflow->vector_bytes = (uint8_t)MAX(dataflow->vector_bytes, operand->size / 8);
	if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && kind != TIMING_X87) {
		if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG)
			reg = kind | DATAFLOW_IN_REG;
		else if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM ||
			 operand->encoding == ZYDIS_OPERAND_ENCODING_OPCODE)
			reg = kind | DATAFLOW_IN_RM;
	}
	if ((operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) || merges(instruction, operand))
		append(operands->sources, TIMING_SOURCES, reg);
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		append(operands->results, TIMING_RESULTS, reg);
}

void dataflow_describe(const ZydisDecodedInstruction *instruction,
		       const ZydisDecodedOperand *operands, const struct shape *shape,
		       struct dataflow *dataflow)
{
	const ZydisAccessedFlags *flags = instruction->cpu_flags;
	const char *name = ZydisMnemonicGetString(instruction->mnemonic);
	struct kinds kinds = { 0 };

	if (shape->operation == OP_NOP || shape->operation >= OP_SYSCALL) {
		dataflow->class = shape->operation == OP_NOP ? CLASS_NOTHING : CLASS_SLOW_FENCE;
		return;
	}
	for (const ZydisDecodedOperand *operand = operands;
	     operand < operands + instruction->operand_count; operand++) {
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			add_register(instruction, operand, dataflow, &kinds);
		} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			   !dataflow->operands.address[0]) {
			dataflow->operands.address[0] = number_of(operand->mem.base);
			dataflow->operands.address[1] = number_of(operand->mem.index);
		}
	}
	if (flags->tested & STATUS_FLAGS)
		append(dataflow->operands.sources, TIMING_SOURCES, TIMING_FLAGS);
	if ((flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & STATUS_FLAGS)
		append(dataflow->operands.results, TIMING_RESULTS, TIMING_FLAGS);
	dataflow->class = (uint8_t)class_of(instruction, shape, name, kinds);
	dataflow->cancels = !shape->fp_kind && !shape->kinds[PMUKIT_WORK_LOADS] &&
			    (kinds.vector || instruction->operand_width >= 32) &&
			    find_stem(cancelling_stems, ARRAY_SIZE(cancelling_stems), name);
}

static uint8_t resolve(const struct step *step, uint8_t reg)
{
	const struct shape *shape = step->shape;
	const unsigned int kind = reg % DATAFLOW_IN_REG, byte = step->bytes[shape->rm_at];
	const unsigned int rex = operand_extensions(step);

	if (reg & DATAFLOW_IN_REG)
		return (uint8_t)(kind + (((rex & REX_R) << 1 | (byte >> 3 & 7)) & shape->reg_bits));
	if (reg & DATAFLOW_IN_RM)
		return (uint8_t)(kind + ((rex << 3 | (byte & 7)) & shape->rm_bits));
	return reg;
}

/* A displacement counts even if it is 0. */
static uint8_t address_class(const struct step *step, struct address address)
{
	const bool is_displaced = step->bytes[step->shape->modrm_at] >> 6;

	if (address.index == NO_INDEX)
		return CLASS_ADDRESS;
	if (is_displaced)
		return address.scale ? CLASS_FULL_ADDRESS : CLASS_TRIPLE_ADDRESS;
	return address.scale ? CLASS_SCALED_ADDRESS : CLASS_ADDRESS;
}

/* Says so, if the instruction's own bytes tell the model enough of its address. */
static void fix_address(struct timing_instruction *instruction, const struct step *step,
			struct address address)
{
	if (step->shape->flags & SHAPE_RIP_RELATIVE) {
		instruction->addressing = ADDRESS_CONSTANT;
		instruction->displacement =
			(uint16_t)(step_end(step) + (uint64_t)address.displacement);
	} else if (address.index == NO_INDEX) {
		if (address.base == RSP || address.base == NO_REGISTER)
			instruction->addressing =
				address.base == RSP ? ADDRESS_IN_FRAME : ADDRESS_CONSTANT;
		instruction->displacement = (uint16_t)address.displacement;
	}
}

struct timing_instruction dataflow_instruction(const struct step *step,
					       const struct dataflow *dataflow)
{
	const struct shape *shape = step->shape;
	const struct memory_access *first = &shape->accesses[0];
	const bool has_address = first->size && first->size <= PMUKIT_SIMULATOR_LINE &&
				 shape->memory_use == MEMORY_PLAIN &&
				 !(shape->flags & SHAPE_REPEATS);
	struct timing_instruction instruction = {
		.operands = dataflow->operands,
		.class = dataflow->class,
		.vector_bytes = dataflow->vector_bytes,
		.loads = shape->kinds[PMUKIT_WORK_LOADS],
		.stores = shape->kinds[PMUKIT_WORK_STORES],
		.loads_address = has_address && first->loads,
		.stores_address = has_address && first->stores,
		.addressing = has_address ? ADDRESS_COMPUTED : ADDRESS_NONE,
		.size = (uint8_t)first->size,
		.is_branch = shape->operation >= OP_COND,
		.taken = step->taken || shape_is_indirect(shape),
		.length = shape->length,
		.pc = step->pc,
	};
	struct timing_operands *operands = &instruction.operands;

	for (int i = 0; i < TIMING_SOURCES; i++)
		operands->sources[i] = resolve(step, operands->sources[i]);
	for (int i = 0; i < TIMING_RESULTS; i++)
		operands->results[i] = resolve(step, operands->results[i]);
	if (dataflow->cancels && operands->sources[0] == operands->sources[1]) {
		memset(operands->sources, TIMING_NONE, sizeof(operands->sources));
		instruction.class = CLASS_NOTHING;
	}
	if ((shape->fields & FIELD_RM_IS_ADDRESS) && shape->operation != OP_NOP) {
		const struct address address = operand_parts(step);

		operands->address[0] =
			(uint8_t)(address.base == NO_REGISTER ? 0 : TIMING_GPRS + address.base);
		operands->address[1] =
			(uint8_t)(address.index == NO_INDEX ? 0 : TIMING_GPRS + address.index);
		if (instruction.class == CLASS_ADDRESS)
			instruction.class = address_class(step, address);
		if (has_address && first->base == ACCESS_EXPLICIT)
			fix_address(&instruction, step, address);
	}
	if (has_address && first->base == RSP)
		instruction.addressing = ADDRESS_PUSHED;
	return instruction;
}
