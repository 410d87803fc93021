/* SPDX-License-Identifier: MIT */
/* pmukit probe. */
#include "cli/cli.h"

int probe_main(int argc, char **argv)
{
	(void)argc;
	cli_error("%s is not built yet", argv[0]);
	return STATUS_OUR_FAILURE;
}
