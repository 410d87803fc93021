/* SPDX-License-Identifier: MIT */
/* Names of the kinds of work, for messages. */
#ifndef TESTS_ENGINE_WORK_NAMES_H
#define TESTS_ENGINE_WORK_NAMES_H

#include <pmukit/work.h>

static inline const char *work_name(int kind)
{
	static const char *const names[PMUKIT_WORK_FP_FIRST] = {
		[PMUKIT_WORK_COST] = "cost",
		[PMUKIT_WORK_INSTRUCTIONS] = "instructions",
		[PMUKIT_WORK_COND_TAKEN] = "taken conditionals",
		[PMUKIT_WORK_COND_NOT_TAKEN] = "untaken conditionals",
		[PMUKIT_WORK_JUMP] = "jumps",
		[PMUKIT_WORK_INDIRECT_JUMP] = "indirect jumps",
		[PMUKIT_WORK_CALL] = "calls",
		[PMUKIT_WORK_INDIRECT_CALL] = "indirect calls",
		[PMUKIT_WORK_RETURN] = "returns",
		[PMUKIT_WORK_FAR_BRANCH] = "far branches",
		[PMUKIT_WORK_LOADS] = "loads",
		[PMUKIT_WORK_STORES] = "stores",
	};

	if (kind > PMUKIT_WORK_FP_LAST)
		return "simulated work";
	return kind < PMUKIT_WORK_FP_FIRST ? names[kind] : "floating-point operations";
}

#endif
