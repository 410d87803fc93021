/* SPDX-License-Identifier: MIT */
/* Picks the command. */
#include "cli/cli.h"

#include "events/nearest.h"
#include "support/array.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
	"usage: pmukit COMMAND [OPTIONS]\n"
	"\n"
	"Hardware performance counters for x86-64 programs, on machines that have none.\n"
	"\n"
	"Commands:\n"
	"  stat        run a program and count its events, as perf stat does\n"
	"  help        show this text, or with a command's name its options\n"
	"  version     show the version\n"
	"\n"
	"Examples:\n"
	"  pmukit stat -e instructions,branches -- gzip -k big.txt\n"
	"  pmukit help stat\n";

static int help_main(int argc, char **argv);

static int version_main(int argc, char **argv)
{
	(void)argc;
	(void)argv;
	return cli_print("pmukit " PMUKIT_VERSION "\n");
}

static const struct command {
	const char *name;
	int (*main)(int argc, char **argv);
} commands[] = {
	{ "stat", stat_main },	       { "record", record_main }, { "profile", profile_main },
	{ "diff", diff_main },	       { "plan", plan_main },	  { "list", list_main },
	{ "run", run_main },	       { "probe", probe_main },	  { "help", help_main },
	{ "--help", help_main },       { "-h", help_main },	  { "version", version_main },
	{ "--version", version_main }, { "-v", version_main },
};

static int dispatch(int argc, char **argv)
{
	struct nearest nearest = { .word = argv[0] };
	char suggestion[NEAREST_TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[0], commands[i].name) == 0)
			return commands[i].main(argc, argv);
		nearest_offer(&nearest, commands[i].name);
	}
	cli_error("unknown command '%s'%s", argv[0],
		  nearest.count ? nearest_suggestion(&nearest, suggestion) : "; see pmukit --help");
	return STATUS_USAGE;
}

static int help_main(int argc, char **argv)
{
	if (argc < 2 || strcmp(argv[1], "--help") == 0)
		return cli_print(help);
	return dispatch(2, (char *[]){ argv[1], "--help", NULL });
}

/* A write then fails, and can be reported and taken back. */
static void survive(int signal)
{
	(void)signal;
}

int main(int argc, char **argv)
{
	setvbuf(stderr, NULL, _IOLBF, 0);
	cli_catch(SIGPIPE, survive, false);
	cli_catch(SIGXFSZ, survive, false);
	if (argc < 2) {
		fputs(help, stderr);
		return STATUS_USAGE;
	}
	return dispatch(argc - 1, argv + 1);
}
