/* SPDX-License-Identifier: MIT */
/* What work a decoded instruction stands for. */
#ifndef ENGINE_TRANSLATE_CLASSIFY_H
#define ENGINE_TRANSLATE_CLASSIFY_H

#include "engine/translate/shape.h"

#include <Zydis/Zydis.h>

#define SYSCALL_CYCLES 50

/* Fills in the work, cost and floating-point kind of a shape whose operation is known. */
void classify_work(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
		   struct shape *shape);

#endif
