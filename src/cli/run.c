/* SPDX-License-Identifier: MIT */
/* `pmukit run`: runs a command that opens its own events. */
#include "cli/cli.h"

#include "cli/cpu_options.h"
#include "run/emulated_files.h"

/* Debian's PAPI has no presets for the default of the other commands. */
#define DEFAULT_PART "skylake"

static const char help[] =
	"usage: pmukit run [OPTIONS] [--] COMMAND [ARGUMENTS]\n"
	"\n"
	"Runs COMMAND on a modelled PMU, which answers its calls of perf_event_open and rdpmc.\n"
	"PAPI, libpfm4 and benchmark harnesses work unchanged, and get repeatable counts.\n"
	"pmukit itself prints no counts.\n"
	"\n"
	"The modelled CPU, which CPUID, /proc and /sys then describe:\n"
	"      --cpu PART             such as haswell or zen3 (default: " DEFAULT_PART ")\n"
	"      --isa LEVEL            show the features of x86-64-v2, -v3 or -v4 (default: host)\n"
	"      --smt on|off           default: on where the part has it\n"
	"      --watchdog on|off      let an NMI watchdog take a counter (default: off)\n"
	"      --cache LIST           sizes and ways, as in l1d=32K:8,llc=8M,dtlb=64:4\n"
	"      --timing table|misses  whether misses add to cycles (default: table; they do not)\n"
	"      --legacy-writes        do without Intel's full-width counter writes\n"
	"      --trace FILE           log every register access\n"
	"\n"
	"Examples:\n"
	"  pmukit run -- ./bench\n"
	"  pmukit run papi_command_line PAPI_TOT_INS PAPI_BR_INS\n"
	"  pmukit run --cpu zen3 --isa x86-64-v3 -- ./bench\n"
	"\n" CLI_EXIT_STATUS_HELP;

static const struct option long_options[] = {
	CPU_LONG_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static bool take_options(struct cpu_options *cpu, bool *wants_help, int argc, char **argv)
{
	int option;

	optind = 0;
	while (!*wants_help &&
	       (option = getopt_long(argc, argv, "+:he", long_options, NULL)) != -1) {
		if (option == 'h')
			*wants_help = true;
		else if (option == 'e' || option == CPU_OPTION_EVENT_DIR)
			return cli_error("under run, the program chooses the events; to name them "
					 "yourself, use pmukit stat");
		else if (!is_cpu_option(option))
			return cli_option_error(option, argv, long_options);
		else if (!cpu_options_take(cpu, option, optarg))
			return false;
	}
	return *wants_help || optind < argc ||
	       cli_error("no command to run; see pmukit run --help");
}

static int run_emulating(struct supervisor_options *request)
{
	struct measurement run = { 0 };
	enum run_status outcome;
	int status;

	if (!emulated_files_create(request->setup, request->runtime.emulated_files,
				   sizeof(request->runtime.emulated_files), &run.error)) {
		cli_error("%s", run.error.message);
		return STATUS_OUR_FAILURE;
	}
	outcome = supervisor_run(request, &run);
	emulated_files_remove(request->runtime.emulated_files);
	if (outcome != RUN_OK)
		cli_error("%s", run.error.message);
	for (size_t i = 0; outcome == RUN_OK && i < run.nr_notes; i++)
		if (run.notes[i].kind == NOTE_NOT_COUNTED)
			cli_error("%s ran without a modelled PMU: %s", run.notes[i].program,
				  run.notes[i].reason);
	status =
		outcome == RUN_OK ? cli_status_of_run(&run, false) : cli_status_of_failure(outcome);
	measurement_free(&run);
	return status;
}

int run_main(int argc, char **argv)
{
	struct cpu_options cpu = { .part = DEFAULT_PART };
	struct cpu_setup setup;
	struct supervisor_options request = { .setup = &setup, .runtime.emulates_part = true };
	bool wants_help = false;
	struct sink *trace;
	int status;

	if (!take_options(&cpu, &wants_help, argc, argv))
		return STATUS_USAGE;
	if (wants_help)
		return cli_print(help);
	request.argv = argv + optind;
	if (!cpu_options_apply(&cpu, &setup, &request.isa))
		return STATUS_USAGE;
	if (!cli_open_trace(cpu.trace, false, &trace))
		return STATUS_OUR_FAILURE;
	request.on_access = trace ? cli_trace_access : NULL;
	request.context = trace;
	status = run_emulating(&request);
	return cli_close_sink(trace, cpu.trace, true) ? status : STATUS_OUR_FAILURE;
}
