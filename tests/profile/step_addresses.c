/* SPDX-License-Identifier: MIT */
/*
 * step-addresses PROGRAM: single-steps a program of one thread, and prints a line for each
 * instruction that it retires: the address, and whether it was a conditional branch and a load.
 */
#include "engine/stepper.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct progress {
	unsigned long long address;
	uint64_t work[PMUKIT_WORK_KINDS];
};

static void before_step(void *context, const uint8_t *code,
			const struct user_regs_struct *registers)
{
	(void)code;
	((struct progress *)context)->address = registers->rip;
}

static void on_retire(void *context, const uint64_t work[PMUKIT_WORK_KINDS],
		      const struct user_regs_struct *registers)
{
	struct progress *progress = context;
	const uint64_t *before = progress->work;

	(void)registers;
	printf("%llx %d %d\n", progress->address,
	       work[PMUKIT_WORK_COND_TAKEN] != before[PMUKIT_WORK_COND_TAKEN] ||
		       work[PMUKIT_WORK_COND_NOT_TAKEN] != before[PMUKIT_WORK_COND_NOT_TAKEN],
	       work[PMUKIT_WORK_LOADS] != before[PMUKIT_WORK_LOADS]);
	memcpy(progress->work, work, sizeof(progress->work));
}

int main(int argc, char **argv)
{
	struct progress progress = { 0 };
	const struct step_request request = {
		.argv = argv + 1,
		.before_step = before_step,
		.on_retire = on_retire,
		.context = &progress,
	};
	struct step_result result;
	enum step_status status = argc > 1 ? stepper_run(&request, &result) : STEP_FAILED;

	if (status != STEP_OK)
		return status == STEP_DENIED ? 77 : EXIT_FAILURE;
	/* The call that ends it. */
	on_retire(&progress, result.work, NULL);
	return EXIT_SUCCESS;
}
