/* SPDX-License-Identifier: MIT */
/* From the runtime's main() to the program's first instruction. */
#include "base/proc.h"
#include "base/text.h"
#include "engine/linux/file_watch.h"
#include "engine/linux/layout.h"
#include "engine/linux/process.h"
#include "engine/linux/snapshot.h"
#include "engine/linux/syscall.h"
#include "engine/linux/vector_state.h"
#include "engine/repeatable/addresses.h"
#include "engine/repeatable/vdso.h"
#include "engine/share/sharing.h"
#include "engine/translate/code_map.h"

#include <asm/hwcap2.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#define MAX_HOT_THRESHOLD (1U << 24)

struct start {
	struct handoff handoff;
	struct stack_contents stack;
	struct thread *thread;
};

static _Noreturn void refuse_direct_use(void)
{
	static const char message[] = "pmukit-runtime is part of pmukit, and is not run directly\n";

	sys(SYS_write, 2, message, sizeof(message) - 1);
	for (;;)
		sys(SYS_exit_group, 125);
}

/* The measurement is over, and this process has outlived it. */
static _Noreturn void run_natively(struct start *start)
{
	int fd = (int)start->handoff.fd;

	limits_apply(start->handoff.limits, false);
	sys(SYS_fcntl, fd, F_SETFD, FD_CLOEXEC);
	sys(SYS_execveat, fd, "", start->stack.arguments, start->stack.variables, AT_EMPTY_PATH);
	for (;;)
		sys(SYS_exit_group, 126);
}

static void load_program(struct start *start)
{
	static struct loaded_elf program, interpreter;
	struct registers *registers = &start->thread->registers;
	uint64_t vdso = auxiliary_value(start->stack.auxiliary, AT_SYSINFO_EHDR);

	load_elf((int)start->handoff.fd, layout.executable, LAYOUT_PIE, &program);
	sys(SYS_close, start->handoff.fd);
	start->stack.program = &program;
	layout.first_page = page_down(program.headers);
	registers->pc = program.entry;
	if (program.interpreter[0]) {
		int fd = (int)sys(SYS_open, program.interpreter, O_RDONLY | O_CLOEXEC);

		load_elf(fd, program.interpreter, 0, &interpreter);
		sys(SYS_close, fd);
		if (text_after(text_basename(program.interpreter), "ld-linux"))
			layout.glibc_loader = interpreter.code;
		start->stack.interpreter = &interpreter;
		registers->pc = interpreter.entry;
	}
	if (engine.options.repeatable.on) {
		identity_start_program(start->thread, &start->handoff.identity);
		addresses_start();
		vdso = (uint64_t)vdso_replace(vdso);
	}
	if (vdso)
		load_adopt_vdso((const Elf64_Ehdr *)vdso,
				engine.options.repeatable.on ? REPEATABLE_VDSO : "[vdso]");
	start->stack.vdso = vdso;
	start->stack.thread = start->thread;
	layout.heap.start = layout.heap.end = page_up(program.end);
	registers->gpr[RSP] = stack_build(&start->stack);
	registers->flags = FLAGS_CLEAN;
}

static void start_program(void *argument)
{
	struct start *start = argument;

	sharing_start(start->thread, &start->handoff.store);
	load_program(start);
	limits_apply(start->thread->process->limits, true);
	thread_main(start->thread);
}

static struct thread *make_first_thread(const struct handoff *handoff,
					const struct snapshot_handoff *sandbox)
{
	struct thread *thread = thread_allocate();
	struct thread_counters *counters;

	if (thread)
		thread->process = process_allocate(NULL);
	if (!thread || !thread->process)
		engine_fail("not enough memory for the translator");
	counters = engine.client->thread_prepare(thread->client_state, NULL, true,
						 &engine.shared_table);
	if (!counters)
		engine_fail("too many threads and processes at once");
	if (!thread_take_counters(thread, counters, engine.shared_table))
		engine_fail("not enough address space for the translator; is ulimit -v set?");
	engine.table = engine_reserve(counter_table_size(engine.options.attributes));
	shapes_init();
	code_map_init(engine.options.mappings ? VMA_ALL : VMA_ALL & ~VMA_OF_FILE);
	cache_init(LAYOUT_CACHE, sandbox->has_cache);
	thread_equip(thread, NULL, false);
	thread->is_first = true;
	thread->seccomp.filter = sandbox->filter;
	thread->process->region.stopped = engine.options.starts_stopped;
	memcpy(thread->process->limits, handoff->limits, sizeof(handoff->limits));
	thread->process->nr_threads = 1;
	thread_enlist(thread, engine.shared_table);
	signal_hold(thread);
	signal_start_process(thread->process);
	return thread;
}

/*
 * The slower a block is than a trace, the sooner one pays: a simulating block is twice as slow,
 * without the backlog three times, and a timed one five times. With windows, most code is not
 * timed.
 */
static void choose_hot_threshold(struct engine_options *options)
{
	const struct instrument_set *set = &options->instruments;
	const bool is_timed = set->timed && !set->sums_long_repeats;
	const uint32_t simulating = set->timed || set_has_backlog(set) ? 64 : 160;

	options->hot_threshold = is_timed ? 60 : set_simulates(set) ? 200 : 1000;
	engine.fragments_per_run = is_timed ? 512 : set_simulates(set) ? simulating : 4;
}

void engine_main(int argc, char **argv, const struct engine_client *client)
{
	static uint64_t thread_block[8]; /* for Zydis's stack protector */
	static struct start start;
	const struct snapshot_handoff sandbox = snapshot_start();
	struct engine_options *options = &engine.options;
	char **variables = argv + argc + 1, **end = variables;

	if (argc <= LAUNCH_FIRST_ARGUMENT ||
	    !launch_read_handoff(argv[LAUNCH_HANDOFF], &start.handoff))
		refuse_direct_use();
	while (*end++)
		;
	start.stack = (struct stack_contents){
		.arguments = argv + LAUNCH_FIRST_ARGUMENT,
		.variables = variables,
		.nr_arguments = (size_t)argc - LAUNCH_FIRST_ARGUMENT,
		.nr_variables = (size_t)(end - variables - 1),
		.name = argv[LAUNCH_NAME],
		.old_sp = (uint64_t)(argv - 1),
		.auxiliary = (const Elf64_auxv_t *)end,
	};
	engine.client = client;
	text_copy(layout.runtime, sizeof(layout.runtime), argv[LAUNCH_SELF]);
	layout.libraries = LAYOUT_CACHE;
	if (!proc_name_of((int)start.handoff.fd, layout.executable, PATH_MAX))
		text_copy(layout.executable, sizeof(layout.executable), start.stack.name);
	sys(SYS_fstat, start.handoff.fd, &layout.file);
	sys(SYS_prctl, PR_SET_NAME, text_basename(start.stack.name));
	if (!client->attach(argv[LAUNCH_TOKEN], layout.executable, options))
		run_natively(&start);
	if (!options->hot_threshold)
		choose_hot_threshold(options);
	options->hot_threshold = MIN(options->hot_threshold, MAX_HOT_THRESHOLD);
	engine.common_set = options->instruments;
	engine.has_fsgsbase = auxiliary_value(start.stack.auxiliary, AT_HWCAP2) & HWCAP2_FSGSBASE;
	engine.runtime_fs = (uint64_t)thread_block;
	cpuid_memo_use(options->cpuid_memo);
	vector_state_init();
	file_watch_start();
	start.thread = make_first_thread(&start.handoff, &sandbox);
	engine_call_on_stack(start.thread, start_program, &start);
}
