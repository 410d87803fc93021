/* SPDX-License-Identifier: MIT */
/* `pmukit vm`: boots Linux on a modelled PMU, and runs a command in it. */
#include "cli/cli.h"

#include "cli/cpu_options.h"
#include "util/memory.h"
#include "vm/vm.h"

#include <pmukit/uncore_model.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CPUS	 64
#define MAX_MEMORY_MB	 (1 << 20)
#define MAX_TIMEOUT	 1000000
#define STATUS_TIMED_OUT 124 /* as from timeout(1) */

static const char usage[] =
	"usage: pmukit vm [OPTIONS] [--] COMMAND [ARGUMENTS]\n"
	"       pmukit vm [OPTIONS] --print-qemu-args\n"
	"\n"
	"Boots Linux under QEMU's emulator on a modelled PMU, and runs COMMAND in it as root.\n"
	"The guest has busybox, COMMAND, the files that its arguments name, and their libraries.\n"
	"Its output, its exit status and the new files in the working directory come back.\n";

static const char examples[] =
	"  pmukit vm --cpu icelake -- perf stat -e instructions:u,branches:u ./app\n"
	"  pmukit vm --cpu zen4 --kernel arch/x86/boot/bzImage -- perf record -j any ./app\n"
	"  pmukit vm --cpu alderlake --strict --add tests -- tests/run.sh\n"
	"\n"
	"Exits as COMMAND did; 123 for a diagnostic under --strict, 124 after --timeout, 129 for "
	"a\n"
	"bad option, and 125 if the guest panicked or pmukit itself failed.\n";

struct vm_flags {
	struct vm_options run;
	struct cpu_options cpu;
	unsigned int errata, simulator; /* enum option_switch */
	bool print;
};

static char **parse(struct vm_flags *flags, int argc, char **argv, int *status)
{
	struct vm_options *run = &flags->run;
	const struct option_row rows[] = {
		OPTION_HEADING("The machine:"),
		OPTION_CPU(flags->cpu,
			   "such as zen3, or alderlake for a hybrid (default: " DEFAULT_PART ")"),
		{ "--cpus N", "default: one for each package and kind of core",
		  TO_NUMBER(run->machine.cpus, 1, MAX_CPUS) },
		{ "--packages N", "default: 1",
		  TO_NUMBER(run->machine.packages, 1, PMUKIT_UNCORE_MODEL_MAX_PACKAGES) },
		OPTION_SMT(flags->cpu,
			   "whether CPUs pair up as siblings (default: on where the part has it)"),
		{ "--errata on|off", "whether the part has its errata (default: on)",
		  .choice = &flags->errata },
		{ "--simulator on|off",
		  "whether caches and branches are simulated when needed (default: on)",
		  .choice = &flags->simulator },
		{ "--legacy-writes", "do without Intel's full-width counter writes",
		  .set = &run->machine.legacy_writes },
		{ "--memory MB", "default: 512, and room for the files",
		  TO_NUMBER(run->memory_mb, 64, MAX_MEMORY_MB) },
		{ "--qemu FILE", "QEMU 7.2 or 10.0 (default: " VM_QEMU ")", .text = &run->qemu },
		{ "--print-qemu-args",
		  "print the flags that give your own guest this PMU, and exit",
		  .set = &flags->print },
		OPTION_HEADING("The guest:"),
		{ "--kernel FILE", "a bzImage or vmlinux (default: the newest in /boot)",
		  .text = &run->kernel },
		{ "--append ARGS", "add to the kernel's command line", .text = &run->append },
		{ "--add FILE", "give it this file or directory too; may be repeated",
		  TO_LIST(run->added, run->nr_added) },
		{ "--kallsyms", "show all of /proc/kallsyms, which slows perf record",
		  .set = &run->all_kallsyms },
		{ "--timeout SECONDS", "give up after so long",
		  TO_NUMBER(run->timeout_seconds, 1, MAX_TIMEOUT) },
		OPTION_HEADING("What it does to the PMU:"),
		{ "--strict", "fail if the model has a diagnostic", .set = &run->machine.strict },
		{ "--trace FILE", "log every register access", .text = &run->machine.trace },
		{ "--console FILE", "save the kernel's messages", .text = &run->console },
	};
	const struct option_table table = { usage, OPTION_ROWS(rows), examples,
					    .runs_program = true, .program_is_optional = true };

	return options_parse(&table, argc, argv, status);
}

/* A hybrid is named as its parts are, without their endings such as "-p". */
static void find_hybrid(struct vm_machine *machine, const char *name)
{
	const struct pmukit_model_part *part;
	const size_t length = strlen(name);

	for (size_t i = 0;
	     (part = pmukit_model_part_at(i)) && machine->nr_parts < MAX_KINDS_OF_CORE; i++)
		if (part->facilities & PMUKIT_MODEL_HAS_HYBRID &&
		    !strncasecmp(part->name, name, length) && part->name[length] == '-')
			machine->parts[machine->nr_parts++] = part;
}

static bool choose_machine(struct vm_flags *flags)
{
	struct vm_machine *machine = &flags->run.machine;
	struct error error;
	bool smt;

	if (flags->cpu.part)
		find_hybrid(machine, flags->cpu.part);
	if (!machine->nr_parts &&
	    !(machine->parts[machine->nr_parts++] = cpu_options_choose_part(&flags->cpu)))
		return false;
	if (!cpu_options_smt(&flags->cpu, machine->parts[0], &smt))
		return false;
	machine->smt_off = flags->cpu.smt == SWITCH_OFF;
	machine->simulator_off = flags->simulator == SWITCH_OFF;
	machine->errata_off = flags->errata == SWITCH_OFF;
	if (!machine->cpus)
		machine->cpus = machine->packages * machine->nr_parts;
	return vm_check_machine(machine, &error) || cli_error("%s", error.message);
}

static int print_flags(const struct vm_machine *machine)
{
	struct error error;

	if (vm_print_qemu_flags(stdout, machine, &error))
		return cli_print("");
	cli_error("%s", error.message);
	return STATUS_OUR_FAILURE;
}

static int run_guest(const struct vm_options *options)
{
	struct vm_result result;
	const enum vm_outcome outcome = vm_run(options, &result);

	if (result.input_waits)
		cli_error("the guest got no input: it can read a file, as with <FILE, but no pipe");
	if (outcome == VM_TIMED_OUT || outcome == VM_FAILED) {
		cli_error("%s", result.error.message);
		fputs(result.last_lines ? result.last_lines : "", stderr);
	}
	free(result.last_lines);
	switch (outcome) {
	case VM_FINISHED:
		return result.status;
	case VM_DIAGNOSED:
		cli_error("the model had diagnostics, so --strict fails the run");
		return QEMU_EXIT_DIAGNOSED;
	case VM_INTERRUPTED:
		return STATUS_SIGNAL_BASE + result.status;
	case VM_TIMED_OUT:
		return STATUS_TIMED_OUT;
	default:
		return STATUS_OUR_FAILURE;
	}
}

static int act(struct vm_flags *flags)
{
	if (flags->print == (flags->run.argv[0] != NULL)) {
		cli_error(flags->print ? "--print-qemu-args runs no command"
				       : "no command to run; see pmukit vm --help");
		return STATUS_USAGE;
	}
	if (!choose_machine(flags))
		return STATUS_USAGE;
	return flags->print ? print_flags(&flags->run.machine) : run_guest(&flags->run);
}

int vm_main(int argc, char **argv)
{
	struct vm_flags flags = { .run = { .machine.packages = 1, .qemu = VM_QEMU } };
	int status;

	flags.run.argv = parse(&flags, argc, argv, &status);
	if (flags.run.argv)
		status = act(&flags);
	free(flags.run.added);
	return status;
}
