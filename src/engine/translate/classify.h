/* SPDX-License-Identifier: MIT */
/* What work a decoded instruction stands for. It needs only Zydis, so an emulator can use it. */
#ifndef ENGINE_TRANSLATE_CLASSIFY_H
#define ENGINE_TRANSLATE_CLASSIFY_H

#include <Zydis/Zydis.h>
#include <pmukit/work.h>
#include <stdbool.h>

struct instruction_class {
	uint16_t cost;
	uint8_t branch; /* its kind of work, or 0; PMUKIT_WORK_COND_TAKEN for any conditional one */
	uint8_t fp_kind; /* 0 if none */
	bool loads;
	bool stores;
};

struct instruction_class classify_instruction(const ZydisDecodedInstruction *instruction,
					      const ZydisDecodedOperand *operands);

/* False for operands that name memory without reading or writing it. */
bool classify_accesses_memory(const ZydisDecodedInstruction *instruction,
			      const ZydisDecodedOperand *operand);

static inline bool classify_repeats(const ZydisDecodedInstruction *instruction)
{
	return instruction->attributes &
	       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

#endif
