/* SPDX-License-Identifier: MIT */
/* The modelled machine's registers and time, and the commands that run on it. */
#include "machine_files.h"

#include "cli/cli.h"
#include "hardware/hardware.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu"

struct machine *machine;

/* Registers */

static void note_problem(const struct pmukit_model_diagnostic *found)
{
	if (found && !machine->problem[0])
		snprintf(machine->problem, sizeof(machine->problem), "register %#x: %s",
			 found->address, found->text);
}

/* Return: whether there is such a register, and it takes the value. */
static bool ask_models(struct pmukit_uncore_access *access)
{
	struct pmukit_model *cpu = machine->cpus[access->cpu];
	uint32_t msr = (uint32_t)access->address;

	access->package = access->cpu / (CPUS / PACKAGES);
	note_problem(pmukit_model_diagnostic(cpu));
	if (access->space == PMUKIT_UNCORE_MODEL_MSR) {
		if (!(access->write ? pmukit_model_write_msr(cpu, msr, access->value)
				    : pmukit_model_read_msr(cpu, msr, &access->value)))
			return true;
		pmukit_model_clear_diagnostic(cpu);
	}
	return machine->uncore && !pmukit_uncore_model_access(machine->uncore, access);
}

uint64_t machine_access(struct pmukit_uncore_access access)
{
	if (!ask_models(&access))
		note_problem(&(struct pmukit_model_diagnostic){
			"the test's access faults", .address = (uint32_t)access.address });
	return access.value;
}

uint64_t machine_msr(uint32_t cpu, uint32_t msr)
{
	return machine_access((struct pmukit_uncore_access){ .cpu = cpu, .address = msr });
}

void machine_set_msr(uint32_t cpu, uint32_t msr, uint64_t value)
{
	machine_access((struct pmukit_uncore_access){
		.write = true, .cpu = cpu, .address = msr, .value = value });
}

static bool was_written(const struct pmukit_uncore_access *access)
{
	for (size_t i = 0; i < machine->nr_written; i++) {
		const struct pmukit_uncore_access *known = &machine->written[i];

		if (known->space == access->space && known->cpu == access->cpu &&
		    known->address == access->address)
			return true;
	}
	return false;
}

bool machine_was_written(uint32_t cpu, uint32_t msr)
{
	return was_written(&(struct pmukit_uncore_access){ .cpu = cpu, .address = msr });
}

size_t machine_left_changed(void)
{
	size_t changed = 0;

	for (size_t i = 0; i < machine->nr_written; i++) {
		const struct pmukit_uncore_access *before = &machine->written[i];

		if (machine_access(*before) == before->value)
			continue;
		print_message("register %#" PRIx64 " was %#" PRIx64 " and is %#" PRIx64 "\n",
			      before->address, before->value, machine_access(*before));
		changed++;
	}
	return changed;
}

static void retire(uint32_t cpu, uint32_t mode, uint64_t instructions, uint64_t branches)
{
	uint64_t work[PMUKIT_WORK_KINDS] = {
		[PMUKIT_WORK_COST] = 2 * instructions * PMUKIT_COST_PER_CYCLE,
		[PMUKIT_WORK_INSTRUCTIONS] = instructions,
		[PMUKIT_WORK_COND_TAKEN] = branches,
	};

	pmukit_model_set_mode(machine->cpus[cpu], mode);
	if (!machine->counters_are_dead)
		pmukit_model_retire(machine->cpus[cpu], work, PMUKIT_WORK_KINDS);
	machine->nr_interrupts += pmukit_model_take_interrupt(machine->cpus[cpu]) != 0;
}

int command_access(struct pmukit_uncore_access *access)
{
	struct pmukit_uncore_access before = *access;
	int error = 0;

	machine->nr_accesses++;
	machine->nr_uncore_accesses += access->space != PMUKIT_UNCORE_MODEL_MSR;
	if (machine->before_access)
		error = machine->before_access(machine->nr_accesses, access->write);
	if (error)
		return error;
	if (machine->access_costs_an_instruction) {
		retire(access->cpu, PMUKIT_MODEL_IN_KERNEL, 1, 0);
		machine->now++;
	}
	before.write = false;
	if (access->write && !was_written(access) && ask_models(&before)) {
		/* Above 48 bits, the even counter of a pair shows the odd one. */
		if (before.address >> 4 == PERF_CTR >> 4 && before.address % 2)
			before.value %= UINT64_C(1) << 48;
		machine->written[machine->nr_written++] = before;
	}
	if (!ask_models(access))
		return EIO;
	machine->nr_writes += access->write;
	if (access->write && machine->after_write)
		machine->after_write(machine->nr_writes);
	return 0;
}

/* CPUs and time */

static int cpuid(uint32_t cpu, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	uint32_t uncore[4] = { 0 };

	pmukit_model_cpuid(machine->cpus[cpu], leaf, subleaf, registers);
	if (machine->uncore && (leaf == 0x80000001 || leaf == 0x80000022))
		pmukit_uncore_model_cpuid(machine->uncore, leaf, subleaf, uncore);
	registers[1] |= uncore[1];
	registers[2] |= uncore[2] | (uint32_t)(leaf == 1 && machine->in_guest) << 31;
	if (leaf == 0x8000001E && machine->packages_are_nodes)
		registers[2] = (PACKAGES - 1) << 8 | cpu / (CPUS / PACKAGES);
	if (leaf == 0x40000000)
		memcpy(&registers[1], "KVMKVMKVM\0\0", 12);
	return 0;
}

static int try_perf_event(void)
{
	errno = ENOENT;
	return machine->in_guest ? -1 : 0;
}

static uint64_t now_ns(void)
{
	return machine->now;
}

static void run_until(uint64_t then)
{
	uint64_t us = then / NS_PER_US - machine->now / NS_PER_US;
	const uint64_t traffic[PMUKIT_WORK_KINDS] = {
		[PMUKIT_WORK_L1_LOAD_MISSES] = us * LINES_READ,
		[PMUKIT_WORK_L2_LOAD_MISSES] = us * LINES_READ,
		[PMUKIT_WORK_LLC_LOAD_MISSES] = us * LINES_READ,
	};

	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		retire(cpu, 0, us * (cpu + 1) * USER_INSTRUCTIONS, us * (cpu + 1) * USER_BRANCHES);
		retire(cpu, PMUKIT_MODEL_IN_KERNEL, us * KERNEL_INSTRUCTIONS, 0);
	}
	for (uint32_t package = 0; machine->uncore && package < machine->nr_packages; package++)
		pmukit_uncore_model_retire(machine->uncore, package, traffic, PMUKIT_WORK_KINDS);
	if (machine->uncore)
		pmukit_uncore_model_elapse(machine->uncore, then - machine->now);
	machine->now = then;
}

/* Real signals are looked at only from the end on, so that a run's length is exact. */
static bool wait_for_signal(const sigset_t *signals, uint64_t deadline_ns, siginfo_t *info)
{
	uint64_t until = deadline_ns < machine->ends_at ? deadline_ns : machine->ends_at;
	uint64_t span = deadline_ns > machine->now ? deadline_ns - machine->now : 0;

	if (machine->ended) {
		struct timespec timeout = timespec_of(span);

		machine->now += span;
		return sigtimedwait(signals, info, &timeout) > 0;
	}
	if (machine->event && machine->event_at < until) {
		run_until(machine->event_at);
		machine->event();
		machine->event = NULL;
	}
	if (until > machine->now)
		run_until(until);
	if (machine->now < machine->ends_at)
		return false;
	machine->ended = true;
	if (machine->end_signal)
		raise(machine->end_signal);
	return sigwaitinfo(signals, info) > 0;
}

static bool is_amd(uint32_t cpu)
{
	uint32_t registers[4];

	pmukit_model_cpuid(machine->cpus[cpu], 0, 0, registers);
	return memcmp(&registers[1], "Auth", 4) == 0;
}

void machine_set_cpu(uint32_t cpu, const char *part, uint32_t signature)
{
	const struct pmukit_model_options options = {
		.size = sizeof(options),
		.part = pmukit_model_part_named(part),
		.signature = signature,
	};

	machine->cpus[cpu] = (void *)((char *)machine->storage + cpu * PMUKIT_MODEL_MAX_SIZE);
	assert_int_equal(pmukit_model_init(machine->cpus[cpu], PMUKIT_MODEL_MAX_SIZE, &options), 0);
	pmukit_model_write_apic(machine->cpus[cpu], 0x340, 0x400);
	for (uint32_t i = 0; i < 4; i++) {
		machine_set_msr(cpu, is_amd(cpu) ? PERF_CTL + 2 * i : PERFEVTSEL + i, 0x1300c0 + i);
		machine_set_msr(cpu, is_amd(cpu) ? PERF_CTR + 2 * i : A_PMC + i, 0x123456789a + i);
	}
}

static void describe_cpu(uint32_t cpu, const char *name, uint32_t number)
{
	char path[sizeof(machine->files->path)], text[16];

	snprintf(path, sizeof(path), CPU_DIRECTORY "/cpu%u/%s", cpu, name);
	snprintf(text, sizeof(text), "%u", number);
	machine_set_file(path, text);
}

void machine_boot(const char *part)
{
	machine_boot_with(part, 0);
}

void machine_boot_with(const char *part, uint32_t uncore_flags)
{
	const struct pmukit_uncore_model_options options = {
		.size = sizeof(options),
		.part = pmukit_uncore_model_part_named(part),
		.flags = uncore_flags,
		.packages = strcmp(part, "sandybridge") == 0 ? 1 : PACKAGES,
	};

	if (machine)
		munmap(machine, sizeof(*machine));
	machine = mmap(NULL, sizeof(*machine), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	assert_ptr_not_equal(machine, MAP_FAILED);
	machine->ends_at = NS_PER_SECOND;
	machine->end_signal = SIGINT;
	machine->pci_visible = 4096;
	machine->nr_packages = options.packages;
	machine->nr_segments =
		uncore_flags & PMUKIT_UNCORE_MODEL_SEGMENT_PER_PACKAGE ? options.packages : 1;
	machine_set_file(CPU_DIRECTORY "/online", options.packages == 1 ? "0-1" : "0-3");
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		machine_set_cpu(cpu, part, 0);
		describe_cpu(cpu, "topology/physical_package_id", cpu / (CPUS / PACKAGES));
		describe_cpu(cpu, "topology/thread_siblings_list", cpu);
	}
	if (!options.part)
		return;
	machine->uncore = (void *)((char *)machine->storage + CPUS * PMUKIT_MODEL_MAX_SIZE);
	assert_int_equal(
		pmukit_uncore_model_init(machine->uncore, PMUKIT_UNCORE_MODEL_MAX_SIZE, &options),
		0);
}

void machine_start_watchdog(void)
{
	machine_set_file("/proc/sys/kernel/nmi_watchdog", "1");
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		machine_set_msr(cpu, is_amd(cpu) ? PERF_CTR : FIXED_CTR + 1, 0);
		machine_set_msr(cpu, is_amd(cpu) ? PERF_CTL : FIXED_CTRL,
				is_amd(cpu) ? 0x530076 : 0xB0);
		if (!is_amd(cpu))
			machine_set_msr(cpu, GLOBAL_CTRL, 0x70000000F);
		else if (pmukit_model_write_msr(machine->cpus[cpu], 0xC0000301, 0x3F))
			pmukit_model_clear_diagnostic(machine->cpus[cpu]);
	}
}

/* The command */

static _Noreturn void become_pmukit(const char *line, int output)
{
	static struct system system = { .cpuid = cpuid,
					.try_perf_event = try_perf_event,
					.now_ns = now_ns,
					.wait = wait_for_signal };
	static char text[1024], *words[64];
	char *rest = text;
	int count = 0, status;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	prctl(PR_SET_DUMPABLE, 0);
	setpgid(0, 0);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	snprintf(text, sizeof(text), "%s", line);
	while (rest)
		words[count++] = strsep(&rest, " ");
	use_machine_files(&system);
	hardware_system = &system;
	status = (strcmp(words[0], "probe") == 0 ? probe_main : stat_main)(count, words);
	if (a_file_is_open())
		note_problem(&(struct pmukit_model_diagnostic){ .text = "a file is left open" });
	_exit(status);
}

int machine_run(const char *line)
{
	int ends[2], status;
	FILE *output;
	pid_t pid;

	fflush(NULL);
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	pid = fork();
	if (!pid)
		become_pmukit(line, ends[1]);
	close(ends[1]);
	output = fdopen(ends[0], "r");
	assert_non_null(output);
	machine->output[fread(machine->output, 1, sizeof(machine->output) - 1, output)] = '\0';
	fclose(output);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		note_problem(pmukit_model_diagnostic(machine->cpus[cpu]));
	if (machine->uncore)
		note_problem(pmukit_uncore_model_diagnostic(machine->uncore));
	if (machine->problem[0])
		fail_msg("%s: %s", line, machine->problem);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Return: the number in the field that is @distance fields after the event's name. */
static uint64_t field_of(const char *event, int distance)
{
	const char *field = NULL;
	char name[128], *end;
	uint64_t number;

	snprintf(name, sizeof(name), ",%s,", event);
	for (const char *next = machine->output; (next = strstr(next, name)); next++)
		field = next + 1;
	if (!field) {
		fail_msg("no %s in: %s", event, machine->output);
		return 0;
	}
	for (; distance > 0; distance--)
		field = strchr(field, ',') + 1;
	for (; distance < 0; distance++)
		for (field--; field > machine->output && !strchr(",\n", field[-1]);)
			field--;
	number = strtoull(field, &end, 10);
	if (end == field)
		fail_msg("no count of %s in: %s", event, machine->output);
	return number;
}

uint64_t count_of(const char *event)
{
	return field_of(event, -2);
}

uint64_t percent_of(const char *event)
{
	return field_of(event, 2);
}
