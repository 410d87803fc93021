/* SPDX-License-Identifier: MIT */
/* Spells out QEMU's flags: those that make the PMU, and those of the machine around it. */
#include "vm/qemu_flags.h"

#include "supervisor/command.h"
#include "util/escape.h"
#include "vm/guest.h"

#include <inttypes.h>
#include <unistd.h>

#define PLUGIN	      "pmukit-qemu.so"
#define MAX_ARGUMENTS 48

/* docs/vm.md gives the reason for each. */
#define KERNEL_ARGUMENTS                                                                       \
	"console=ttyS0 earlyprintk=serial panic=-1 reboot=t rdinit=" GUEST_INIT                \
	" nmi_watchdog=0 nokaslr "                                                             \
	"mitigations=off cryptomgr.notests no_timer_check tsc=reliable tsc_early_khz=1000000 " \
	"nohugeiomap initcall_blacklist=jent_mod_init,amd_pstate_init"

/* The serial port is slow, so by default it gets only warnings and worse. */
#define QUIET "loglevel=5"

struct arguments {
	struct pool *pool;
	const char *words[MAX_ARGUMENTS];
	size_t count;
};

static void add(struct arguments *arguments, const char *flag, const char *value)
{
	arguments->words[arguments->count++] = flag;
	if (value)
		arguments->words[arguments->count++] = value;
}

/* A comma ends a value in QEMU's option lists, unless it is doubled. */
static void print_value(FILE *file, const char *value)
{
	for (; *value; value++)
		fprintf(file, *value == ',' ? "%c," : "%c", *value);
}

static const char *plugin_option(struct pool *pool, const char *path,
				 const struct vm_machine *machine, const int *channels)
{
	struct text text;
	FILE *file = text_begin(&text);

	fputs("file=", file);
	print_value(file, path);
	for (size_t i = 0; i < machine->nr_parts; i++)
		fprintf(file, ",cpu=%s", machine->parts[i]->name);
	fputs(machine->smt_off ? ",smt=off" : "", file);
	fputs(machine->errata_off ? ",errata=off" : "", file);
	fputs(machine->simulator_off ? ",simulator=off" : "", file);
	fputs(machine->legacy_writes ? ",legacy-writes=on" : "", file);
	fputs(machine->strict ? ",strict=on" : "", file);
	if (machine->trace) {
		fputs(",trace=", file);
		print_value(file, machine->trace);
	}
	for (size_t i = 0; channels && i < CHANNELS; i++)
		fprintf(file, i ? ":%d" : ",channels=%d", channels[i]);
	return text_end(&text, pool);
}

/* QEMU gives every core as many threads, so a hybrid has one on each. */
static uint64_t threads_of(const struct vm_machine *machine)
{
	bool paired = machine->nr_parts == 1 && !machine->smt_off &&
		      machine->parts[0]->facilities & PMUKIT_MODEL_HAS_SMT;

	return paired && machine->cpus / machine->packages % 2 == 0 ? 2 : 1;
}

bool vm_check_machine(const struct vm_machine *machine, struct error *error)
{
	if (machine->cpus % machine->packages)
		return error_set(error,
				 "%" PRIu64 " CPUs cannot be dealt evenly to %" PRIu64 " packages",
				 machine->cpus, machine->packages);
	if (machine->cpus / machine->packages < machine->nr_parts)
		return error_set(error, "a package needs a CPU for each of its %zu kinds of core",
				 machine->nr_parts);
	return true;
}

static bool add_pmu(struct arguments *arguments, const struct vm_machine *machine,
		    const int *channels, struct error *error)
{
	const bool intel = machine->parts[0]->vendor == PMUKIT_MODEL_INTEL;
	const uint64_t threads = threads_of(machine);
	char plugin[PATH_MAX];

	if (!helper_find(PLUGIN, R_OK, plugin, error))
		return false;
	add(arguments, "-accel", "tcg");
	/* An instruction takes a nanosecond, however long we take over it, and idle time is
	 * skipped. */
	add(arguments, "-icount", "shift=0,sleep=off");
	/* AMD's caches and topology are in extended leaves. Linux finds MTRRs unequal, and warns.
	 */
	add(arguments, "-cpu",
	    intel ? "max,mtrr=off,vendor=GenuineIntel"
		  : "max,mtrr=off,vendor=AuthenticAMD,xlevel=0x8000001e");
	add(arguments, "-smp",
	    pool_printf(arguments->pool,
			"%" PRIu64 ",sockets=%" PRIu64 ",cores=%" PRIu64 ",threads=%" PRIu64,
			machine->cpus, machine->packages,
			machine->cpus / machine->packages / threads, threads));
	add(arguments, "-plugin", plugin_option(arguments->pool, plugin, machine, channels));
	return true;
}

bool vm_print_qemu_flags(FILE *file, const struct vm_machine *machine, struct error *error)
{
	struct pool pool = { 0 };
	struct arguments arguments = { .pool = &pool };
	bool found;

	add(&arguments, "-machine", "q35");
	found = add_pmu(&arguments, machine, NULL, error);
	for (size_t i = 0; found && i < arguments.count; i++) {
		print_shell_word(file, arguments.words[i]);
		fputc(i + 1 < arguments.count ? ' ' : '\n', file);
	}
	pool_free(&pool);
	return found;
}

char **qemu_arguments(struct pool *pool, const struct vm_options *options, const char *kernel,
		      uint64_t memory_mb, const struct vm_files *files, struct error *error)
{
	struct arguments arguments = { .pool = pool };
	struct vm_machine machine = options->machine;

	if (machine.trace)
		machine.trace = pool_printf(pool, "/proc/self/fd/%d", files->trace);
	add(&arguments, options->qemu, NULL);
	if (!add_pmu(&arguments, &machine, files->channels, error))
		return NULL;
	add(&arguments, "-machine", "q35,sata=off,smbus=off,smm=off,i8042=off");
	add(&arguments, "-m", pool_printf(pool, "%" PRIu64, memory_mb));
	add(&arguments, "-nodefaults", NULL);
	add(&arguments, "-no-user-config", NULL);
	add(&arguments, "-no-reboot", NULL);
	add(&arguments, "-nic", "none");
	add(&arguments, "-display", "none");
	add(&arguments, "-rtc", "clock=vm");
	add(&arguments, "-serial", pool_printf(pool, "file:/proc/self/fd/%d", files->console));
	add(&arguments, "-kernel", kernel);
	add(&arguments, "-initrd", pool_printf(pool, "/proc/self/fd/%d", files->initramfs));
	add(&arguments, "-append",
	    pool_printf(pool, KERNEL_ARGUMENTS " %s %s", options->console ? "" : QUIET,
			options->append ? options->append : ""));
	return pool_copy(pool, arguments.words, arguments.count + 1, sizeof(*arguments.words));
}
