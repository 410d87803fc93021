// SPDX-License-Identifier: MIT
/* single-step PATH [ARGUMENT...]: prints the single-stepper's counts, for work by hand. */
#include "stepper.h"
#include "work_names.h"

#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct step_request request = { .argv = argv + 1 };
	struct step_result result;

	if (argc < 2 || stepper_run(&request, &result) != STEP_OK) {
		fputs("single-step: needs the path of a program, and ptrace\n", stderr);
		return 1;
	}
	for (int kind = PMUKIT_WORK_INSTRUCTIONS; kind < PMUKIT_WORK_FP_FIRST; kind++)
		fprintf(stderr, "%12" PRIu64 " %s\n", result.work[kind], work_name(kind));
	fprintf(stderr, "wait status %#x\n", (unsigned int)result.wait_status);
	return 0;
}
