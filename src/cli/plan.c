/* SPDX-License-Identifier: MIT */
/* pmukit plan. */
#include "cli/cli.h"

int plan_main(int argc, char **argv)
{
	(void)argc;
	cli_error("%s is not built yet", argv[0]);
	return STATUS_OUR_FAILURE;
}
