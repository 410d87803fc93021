/* SPDX-License-Identifier: MIT */
/*
 * The start and end of threads and processes. Every child starts on a runtime stack of its own,
 * with counters that its parent got for it.
 */
#include "engine/fork_hints.h"
#include "engine/linux/layout.h"
#include "engine/linux/process.h"
#include "engine/linux/syscall.h"
#include "engine/linux/views.h"
#include "engine/overhead.h"
#include "engine/segments.h"
#include "engine/share/sharing.h"
#include "engine/sparse_counters.h"

#include <linux/sched.h>
#include <string.h>

#define CLONE_ARGUMENTS_ROOM 256
#define MAX_COUNTERS_AHEAD   (1U << 16)

struct clone_call {
	long number;
	uint64_t arguments[6];
	uint64_t flags;
	uint64_t stack; /* the child's stack pointer, or 0 for the parent's */
	long real_id;	/* or a negated errno */
	union {
		struct clone_args args;
		uint8_t bytes[CLONE_ARGUMENTS_ROOM];
	} extended;
};

static struct process *processes;

static void start_afresh(struct process *process)
{
	process->lock.state = LOCK_FREE;
	process->last_thread = 0;
	process->traced = false;
}

struct process *process_allocate(const struct process *parent)
{
	struct process *process = processes;

	while (process && process->nr_threads)
		process = process->next_allocated;
	if (!process) {
		process = engine_allocate(sizeof(*process));
		if (!process)
			return NULL;
		process->next_allocated = processes;
		processes = process;
	}
	if (parent)
		memcpy(process, parent, offsetof(struct process, nr_threads));
	start_afresh(process);
	return process;
}

void *engine_process_state(const void *client_state)
{
	return thread_of_client(client_state)->process->client_state;
}

/* The parent forked with the lock held, so everything is consistent, and none of it is in use. */
static void adopt_address_space(struct thread *thread)
{
	sparse_counters_unmap(NULL, engine.shared_table);
	engine.shared_table = thread->forked_table;
	thread_forget_others(thread);
	write_protect_forked();
	memory_forked();
	fork_hints_start_child();
	sharing_forked();
	for (struct process *process = processes; process; process = process->next_allocated)
		process->nr_threads = process == thread->process;
	start_afresh(thread->process);
	engine_unlock();
}

/* Shared pages are not mapped in a new address space. */
static void map_counters_ahead(const struct thread *thread)
{
	sys_map_ahead(&thread->counted->values[COUNTERS_FIRST_BLOCK],
		      MIN(engine.table->used[COUNTERS_BLOCKS], MAX_COUNTERS_AHEAD) *
			      sizeof(uint64_t));
}

void thread_main(struct thread *thread)
{
	thread->tid = (int)sys(SYS_gettid);
	if (thread->forked_table || thread->is_first)
		map_counters_ahead(thread);
	segments_start_thread(thread);
	if (thread->forked_table)
		adopt_address_space(thread);
	if (thread->clone_flags & CLONE_CLEAR_SIGHAND)
		signal_clear_handlers(thread->process);
	signal_start_thread(thread);
	if (engine.options.repeatable.on)
		turns_start_thread(thread);
	engine.client->thread_start(thread->client_state);
	if (thread->is_first)
		memory_announce_code();
	if (engine_has_shadow_stacks())
		shadow_stack_begin(thread);
	overhead_touch_own_memory(thread);
	signal_resume(thread, thread->signals.mask);
	if (engine.options.repeatable.on && !thread->is_first)
		identity_start_child(thread);
	dispatch(thread);
}

static long read_call(long number, const uint64_t *arguments, struct clone_call *call)
{
	struct clone_args *args = &call->extended.args;

	memset(call, 0, sizeof(*call));
	call->number = number == SYS_clone3 ? SYS_clone3 : SYS_clone;
	if (number == SYS_fork || number == SYS_vfork)
		call->arguments[0] = SIGCHLD | (number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0);
	else
		memcpy(call->arguments, arguments, sizeof(call->arguments));
	if (number != SYS_clone3) {
		call->flags = (uint32_t)call->arguments[0];
		call->stack = call->arguments[1];
		return 0;
	}
	if (arguments[1] < CLONE_ARGS_SIZE_VER0)
		return -EINVAL;
	if (arguments[1] > CLONE_ARGUMENTS_ROOM)
		return -E2BIG;
	if (guest_read(args, arguments[0], arguments[1]))
		return -EFAULT;
	if (!args->stack != !args->stack_size)
		return -EINVAL;
	call->arguments[0] = (uint64_t)args;
	call->flags = args->flags;
	call->stack = args->stack + args->stack_size;
	return 0;
}

static long start_child(struct clone_call *call, struct thread *child)
{
	if (call->number == SYS_clone3) {
		call->extended.args.stack = (uint64_t)child - THREAD_STACK_BYTES;
		call->extended.args.stack_size = THREAD_STACK_BYTES;
	} else {
		call->arguments[1] = (uint64_t)child;
	}
	call->arguments[5] = seccomp_pass(thread_current());
	return engine_clone(call->number, call->arguments, child);
}

/* Under --repeatable. The kernel would write real ids to the words that the call names. */
static long start_child_with_identity(struct thread *parent, struct clone_call *call,
				      struct thread *child)
{
	const uint64_t writes =
		parent->identity.has_own_ids ? 0 : CLONE_PARENT_SETTID | CLONE_CHILD_SETTID;
	struct clone_args *args = &call->extended.args;
	const bool is_extended = call->number == SYS_clone3;
	struct identity_birth birth = { .shares_memory = call->flags & CLONE_VM };

	if (call->flags & writes & CLONE_PARENT_SETTID)
		birth.words[0] = is_extended ? args->parent_tid : call->arguments[2];
	if (call->flags & writes & CLONE_CHILD_SETTID)
		birth.words[1] = is_extended ? args->child_tid : call->arguments[3];
	if (is_extended)
		args->flags &= ~writes;
	else
		call->arguments[0] &= ~writes;
	identity_before_clone(parent, child, &birth);
	turns_prepare_child(parent, child, call->flags);
	call->real_id = start_child(call, child);
	return identity_after_clone(&birth, call->real_id);
}

static void inherit(struct thread *child, struct thread *parent, const struct clone_call *call)
{
	child->registers = parent->registers;
	child->registers.gpr[RAX] = 0;
	if (call->stack)
		child->registers.gpr[RSP] = call->stack;
	child->clone_flags = call->flags;
	child->keys = parent->keys;
	child->claims = (struct thread_claims){ .tid_word = parent->claims.childs_tid_word };
	child->gs_selector = parent->gs_selector;
	child->seccomp.filter = parent->seccomp.filter;
	child->seccomp.refers = false;
	child->signals.mask = parent->signals.mask;
	if ((call->flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM)
		child->signals.alternate = parent->signals.alternate;
	*thread_slot(child, SLOT_GUEST_GS) = *thread_slot(parent, SLOT_GUEST_GS);
}

/* Needs the lock. Return: NULL if memory or counters have run out. */
static struct thread *prepare_child(struct thread *parent, const struct clone_call *call)
{
	bool same_process = call->flags & CLONE_THREAD,
	     forks = !same_process && !(call->flags & CLONE_VM);
	/* A forked child has a copy of its parent's record anyway. */
	struct process *process =
		same_process || forks ? parent->process : process_allocate(parent->process);
	struct thread *child = process ? thread_allocate() : NULL;
	struct counter_table *table = forks ? NULL : engine.shared_table;
	struct thread_counters *counters;

	if (!child)
		return NULL;
	counters = engine.client->thread_prepare(child->client_state, parent->client_state,
						 !same_process, &table);
	if (counters && !thread_take_counters(child, counters, forks ? table : NULL)) {
		engine.client->thread_created(parent->client_state, -EAGAIN);
		counters = NULL;
	}
	if (!counters) {
		child->in_use = 0;
		return NULL;
	}
	thread_equip(child, parent, !call->stack);
	if (forks)
		counter_table_copy(table, engine.shared_table, engine.table->listed);
	child->forked_table = forks ? table : NULL;
	child->process = process;
	if (!forks)
		process->nr_threads++;
	inherit(child, parent, call);
	thread_enlist(child, table);
	return child;
}

/* Needs the lock. The child never ran here, or no longer does. */
static void release_child(struct thread *child)
{
	thread_delist(child);
	exec_release_arguments(child);
	if (child->forked_table)
		sparse_counters_unmap(child->counted, child->forked_table);
	else
		child->process->nr_threads--;
	child->in_use = 0;
}

long clone_syscall(struct thread *thread, long number, const uint64_t *arguments)
{
	struct clone_call call;
	long result = read_call(number, arguments, &call);
	bool shares_memory = call.flags & CLONE_VM;
	struct thread *child;

	if (result)
		return result;
	overhead_begin(thread);
	if (!shares_memory && !thread->signals.may_block_faults) {
		engine_lock();
		fork_hints_before_fork(thread);
		engine_unlock();
	}
	if (!signal_hold(thread))
		return SYSCALL_NOT_STARTED;
	engine_lock();
	thread->forks = !shares_memory;
	if (!shares_memory) {
		/* In the child, the mappings that protection has split would never merge again. */
		write_protect_lift_all();
		views_before_fork();
	}
	child = prepare_child(thread, &call);
	result = -EAGAIN;
	if (child) {
		/* A forked child must get a copy of the cache that nobody was changing. */
		if (shares_memory)
			engine_unlock();
		if (shares_memory && (call.flags & CLONE_VFORK))
			overhead_end(thread); /* the wait is the program's own */
		if (engine.options.repeatable.on)
			result = start_child_with_identity(thread, &call, child);
		else
			result = call.real_id = start_child(&call, child);
		overhead_begin(thread);
		if (shares_memory)
			engine_lock();
		engine.client->thread_created(thread->client_state, call.real_id);
		if (result < 0)
			shadow_stack_disown(child);
		if (result < 0 || !shares_memory || (call.flags & CLONE_VFORK))
			release_child(child);
	}
	thread->forks = false;
	engine_unlock();
	if (!shares_memory)
		overhead_touch_own_memory(thread);
	if (child && engine.options.repeatable.on)
		turns_child_made(thread, call.flags, call.real_id);
	signal_resume(thread, thread->signals.mask);
	return result;
}

/* A vfork parent releases its child, since only it learns of an exec. */
static bool releases_itself(const struct thread *thread)
{
	return (thread->clone_flags & (CLONE_VM | CLONE_VFORK)) != (CLONE_VM | CLONE_VFORK);
}

/* Needs signals blocked. Return: whether it was the last thread of its process. */
static bool leave(struct thread *thread, uint64_t *work, bool with_siblings)
{
	bool last;

	overhead_begin(thread);
	if (engine.options.repeatable.on)
		turns_release_futexes(thread, with_siblings);
	totals_finish(thread, work);
	shadow_stack_end(thread);
	engine_lock();
	thread_delist(thread);
	shadow_stack_disown(thread);
	last = thread->process->nr_threads == 1;
	if (with_siblings)
		engine_shut_out_siblings(thread, true);
	if (releases_itself(thread))
		thread->process->nr_threads--;
	engine_unlock();
	return last;
}

long exit_syscall(struct thread *thread, long number, long status)
{
	uint64_t work[PMUKIT_WORK_KINDS];
	_Atomic uint32_t unwatched;
	bool last;

	if (!signal_hold(thread))
		return SYSCALL_NOT_STARTED;
	overhead_begin(thread);
	if (number == SYS_exit_group)
		sharing_finish(thread, true);
	last = leave(thread, work, number == SYS_exit_group);
	engine.client->thread_end(thread->client_state, work, last || number == SYS_exit_group, 0);
	if (engine.options.repeatable.on)
		turns_end_thread(thread, last || number == SYS_exit_group);
	engine_exit_thread(number, status, releases_itself(thread) ? &thread->in_use : &unwatched);
}

void process_die(struct thread *thread, int signal)
{
	uint64_t work[PMUKIT_WORK_KINDS];

	signal_set_mask(~0UL);
	if (signal == SIGSEGV && layout.stack_was_mapped_over)
		engine_fail(
			"the program crashed after mapping over its stack, which lies at the top "
			"of memory because pmukit turns address randomisation off");
	leave(thread, work, true);
	engine.client->thread_end(thread->client_state, work, true, signal);
	if (engine.options.repeatable.on)
		turns_end_thread(thread, true);
	sys(SYS_rt_sigaction, signal, &(struct signal_action){ 0 }, NULL, sizeof(uint64_t));
	if (signal == SIGSYS && sys(SYS_getpid) == 1)
		seccomp_kill_process();
	sys(SYS_tkill, thread->tid, signal);
	signal_set_mask(~SIGNAL_BIT(signal));
	/* The first process of a namespace is deaf to its own signals, though not to a fault. */
	__builtin_trap();
}
