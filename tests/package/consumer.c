/* SPDX-License-Identifier: MIT */
/* A program of someone else's, built against the installed libraries and nothing more. */
#include <pmukit/board.h>
#include <pmukit/model.h>
#include <pmukit/pmukit.h>
#include <pmukit/simulator.h>
#include <pmukit/uncore.h>
#include <pmukit/uncore_board.h>
#include <pmukit/uncore_model.h>
#include <stdio.h>

int main(void)
{
	printf("pmukit %s %s\n", pmukit_version(), pmukit_model_part_named("ZEN3")->name);
	return 0;
}
