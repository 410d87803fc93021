/* SPDX-License-Identifier: MIT */
/* Enters and leaves the program's handlers, with frames laid out as the kernel's are. */
#include "engine/instrument/timing.h"
#include "engine/linux/process.h"
#include "engine/linux/syscall.h"
#include "engine/linux/vector_state.h"
#include "engine/repeatable/ids.h"
#include "engine/segments.h"
#include "engine/thread.h"

#include <string.h>
#include <sys/ucontext.h>

#define RED_ZONE	    128
#define AUTO_DISARM	    INT32_MIN
#define MIN_ALTERNATE_STACK 2048
#define USER_SEGMENTS	    0x002b000000000033
#define CONTEXT_STRICT_SS   4
#define CONTEXT_XSTATE	    1
#define CONTEXT_SS	    6

struct kernel_context {
	uint64_t flags;
	uint64_t link;
	stack_t stack;
	mcontext_t machine;
	uint64_t mask;
};

struct signal_frame {
	uint64_t return_address;
	struct kernel_context context;
	siginfo_t info;
};

static const struct pending_signal bad_frame = {
	.info = { .si_signo = SIGSEGV, .si_code = SI_KERNEL },
	.forced = true,
};

/* The registers in the order of a context's first entries. */
static const enum gpr context_order[GPRS] = { R8,  R9,	R10, R11, R12, R13, R14, R15,
					      RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP };

void signal_load_registers(struct thread *thread, const long long *context)
{
	for (int i = 0; i < GPRS; i++)
		thread->registers.gpr[context_order[i]] = (uint64_t)context[i];
}

static bool within(const stack_t *stack, uint64_t sp)
{
	return sp > (uint64_t)stack->ss_sp && sp - (uint64_t)stack->ss_sp <= stack->ss_size;
}

static bool in_use(const stack_t *stack, uint64_t sp)
{
	return !(stack->ss_flags & AUTO_DISARM) && within(stack, sp);
}

static long change_alternate(stack_t *current, stack_t wanted, uint64_t sp)
{
	int mode = wanted.ss_flags & ~AUTO_DISARM;

	if (in_use(current, sp))
		return -EPERM;
	if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
		return -EINVAL;
	if (mode == SS_DISABLE)
		wanted = (stack_t){ .ss_flags = wanted.ss_flags };
	else if (wanted.ss_size < MIN_ALTERNATE_STACK)
		return -ENOMEM;
	*current = wanted;
	return 0;
}

long signal_sys_alternate_stack(struct thread *thread, const uint64_t *arguments)
{
	stack_t *current = &thread->signals.alternate, old = *current, wanted;
	uint64_t sp = thread->registers.gpr[RSP];
	long error = 0;

	old.ss_flags &= AUTO_DISARM;
	old.ss_flags |= !old.ss_size ? SS_DISABLE : in_use(current, sp) ? SS_ONSTACK : 0;
	if (arguments[0])
		error = guest_read(&wanted, arguments[0], sizeof(wanted))
				? -EFAULT
				: change_alternate(current, wanted, sp);
	return error || !arguments[1] ? error : guest_write(arguments[1], &old, sizeof(old));
}

static void describe(const struct thread *thread, const struct pending_signal *signal,
		     struct signal_frame *frame)
{
	const struct registers *registers = &thread->registers;
	greg_t *saved = frame->context.machine.gregs;
	int number = signal->info.si_signo;

	frame->context.flags = CONTEXT_SS | (vector_state_library_features() ? CONTEXT_XSTATE : 0);
	frame->context.stack = thread->signals.alternate;
	if (!frame->context.stack.ss_size)
		frame->context.stack.ss_flags |= SS_DISABLE;
	frame->context.mask = thread->signals.mask;
	for (int i = 0; i < GPRS; i++)
		saved[i] = (greg_t)registers->gpr[context_order[i]];
	saved[REG_RIP] = (greg_t)registers->pc;
	saved[REG_EFL] = (greg_t)registers->flags;
	if (signal->forced && number != SIGTRAP && number != SIGSYS)
		saved[REG_EFL] |= FLAG_RESUME;
	saved[REG_CSGSFS] = USER_SEGMENTS;
	saved[REG_ERR] = (greg_t)signal->error_code;
	saved[REG_TRAPNO] = (greg_t)signal->trap_number;
	saved[REG_OLDMASK] = (greg_t)thread->signals.mask;
	saved[REG_CR2] = (greg_t)signal->fault_address;
	frame->info = signal->info;
	engine_reveal_signal(&frame->info);
	if (engine.options.repeatable.on)
		ids_show_in_siginfo(&frame->info);
	/* These name the instruction, and the kernel saw ours. */
	if (signal->forced && number != SIGSEGV && number != SIGBUS && signal->info.si_addr)
		frame->info.si_addr = (void *)registers->pc;
	if (number == SIGSYS && signal->info.si_code > 0)
		frame->info.si_call_addr = (void *)registers->pc;
}

/* As in the kernel, the frame may be under any protection key. */
static bool write_frame(struct thread *thread, uint64_t at, uint64_t end,
			const struct signal_frame *frame)
{
	uint32_t rights = keys_read(thread);
	bool written;

	write_protect_stage(thread, at, end - at);
	write_protect_claim(thread);
	keys_write(thread, 0);
	written = vector_state_save((uint64_t)frame->context.machine.fpregs, rights) &&
		  !guest_write(at, frame, sizeof(*frame));
	if (written)
		vector_state_reset(&rights);
	keys_write(thread, rights);
	write_protect_release(&thread->claims);
	return written;
}

static bool enter_handler(struct thread *thread, const struct pending_signal *signal,
			  const struct signal_action *action)
{
	struct registers *registers = &thread->registers;
	stack_t *alternate = &thread->signals.alternate;
	struct signal_frame frame = { .return_address = action->restorer };
	uint64_t sp = registers->gpr[RSP] - RED_ZONE, vectors, at, pc;
	bool on_alternate = in_use(alternate, registers->gpr[RSP]);

	if ((action->flags & SA_ONSTACK) && alternate->ss_size && !in_use(alternate, sp)) {
		sp = (uint64_t)alternate->ss_sp + alternate->ss_size;
		on_alternate = true;
	}
	vectors = vector_state_place(sp);
	at = ((vectors - sizeof(frame)) & -16UL) - 8;
	if (!(action->flags & ACTION_RESTORER) || (on_alternate && !within(alternate, at)))
		return false;
	describe(thread, signal, &frame);
	frame.context.machine.fpregs = (fpregset_t)vectors;
	if (!write_frame(thread, at, sp, &frame))
		return false;
	if (alternate->ss_flags & AUTO_DISARM)
		*alternate = (stack_t){ .ss_flags = SS_DISABLE };
	registers->gpr[RDI] = (uint64_t)signal->info.si_signo;
	registers->gpr[RSI] = at + offsetof(struct signal_frame, info);
	registers->gpr[RDX] = at + offsetof(struct signal_frame, context);
	registers->gpr[RAX] = 0;
	sp = registers->gpr[RSP];
	pc = registers->pc;
	registers->gpr[RSP] = at;
	registers->pc = action->handler;
	registers->flags &= ~(uint64_t)(FLAG_DIRECTION | FLAG_TRAP | FLAG_RESUME);
	if (engine_has_shadow_stacks())
		shadow_stack_enter_handler(thread, sp, pc, action->restorer);
	timing_forget_flags(thread);
	return true;
}

/* Hands the signals from @first on back to the kernel. All are left blocked. */
static void hand_back(struct thread *thread, uint32_t first)
{
	signal_set_mask(~0UL);
	for (uint32_t i = first; i < thread->nr_pending; i++) {
		siginfo_t *info = &thread->signals.pending[i].info;

		sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), thread->tid, info->si_signo, info);
	}
	thread->nr_pending = 0;
	thread->trap = 0;
	thread->signals.stalled_at = 0;
	thread->signals.has_wait_mask = false;
}

static void finish(struct thread *thread, uint32_t first, uint64_t mask)
{
	if (first == 1 && signal_resume_after_last(thread, mask))
		return;
	hand_back(thread, first);
	signal_resume(thread, mask);
}

/* The program blocks this signal, so it waits in the kernel or goes to another thread. */
static void turn_away(struct thread *thread, const siginfo_t *info)
{
	bool for_thread = info->si_code == SI_TKILL;

	hand_back(thread, !for_thread);
	if (!for_thread)
		sys(SYS_rt_sigqueueinfo, thread->tid, info->si_signo, info);
	thread->signals.is_revealed = true;
	write_protect_give_way();
	signal_set_mask(thread->signals.mask);
}

static void serve_request(struct thread *thread, enum signal_request request)
{
	hand_back(thread, 1);
	if (request == REQUEST_RUN_NATIVELY)
		ptrace_leave_engine(thread);
	if (request == REQUEST_END_PROTECTION)
		write_protect_end();
	if (request == REQUEST_CALL_CLIENT && engine.client->requested)
		engine.client->requested(thread->client_state);
	signal_resume(thread, thread->signals.mask);
}

void signal_deliver(struct thread *thread)
{
	struct thread_signals *signals = &thread->signals;
	struct pending_signal *signal = &signals->pending[0];
	uint64_t mask = signal_mask_in_force(thread);
	int number = signal->info.si_signo;
	struct signal_action action, old;

	signals->mask |= signals->hidden;
	if (signal_request_of(&signal->info)) {
		serve_request(thread, signal_request_of(&signal->info));
		return;
	}
	if (signal->forced && signal_is_denied_write(&signal->info, signal->error_code) &&
	    write_protect_fault(thread, (uint64_t)signal->info.si_addr)) {
		finish(thread, 1, signals->mask);
		return;
	}
	if (signal->forced && signal_is_denied_write(&signal->info, signal->error_code) &&
	    engine.client->denies_by_bus_error &&
	    engine.client->denies_by_bus_error(thread->client_state,
					       (uint64_t)signal->info.si_addr)) {
		number = signal->info.si_signo = SIGBUS;
		signal->info.si_code = BUS_ADRERR;
	}
	if (!signal->forced && (mask & FAULT_SIGNALS & SIGNAL_BIT(number))) {
		turn_away(thread, &signal->info);
		return;
	}
	if (engine.options.repeatable.on)
		turns_signal_arrived(thread, &signal->info, signal->forced);
	signal_change_action(thread->process, number, NULL, &action);
	if (signal->forced && (action.handler <= ACTION_IGNORE || (mask & SIGNAL_BIT(number))))
		process_die(thread, number);
	if (action.handler == ACTION_DEFAULT && signal_is_watched(number)) {
		/* The first process of a namespace gets only the signals that it handles. */
		if (sys(SYS_getpid) != 1)
			process_die(thread, number);
		action.handler = ACTION_IGNORE;
	}
	if (action.handler <= ACTION_IGNORE) {
		/* If another thread has just removed the handler, the kernel knows what to do. */
		finish(thread, action.handler == ACTION_IGNORE, signals->mask);
		return;
	}
	if (action.flags & SA_RESETHAND) {
		struct signal_action reset = action;

		reset.handler = ACTION_DEFAULT;
		signal_change_action(thread->process, number, &reset, &old);
	}
	if (enter_handler(thread, signal, &action)) {
		finish(thread, 1,
		       mask | action.mask | (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number)));
		return;
	}
	if (number == SIGSEGV)
		process_die(thread, number);
	*signal = bad_frame;
}

/* Return: false if the kernel could not return to the context's segments. */
static bool has_our_segments(const struct kernel_context *context)
{
	uint64_t segments = (uint64_t)context->machine.gregs[REG_CSGSFS];
	uint64_t pc = (uint64_t)context->machine.gregs[REG_RIP];

	return segments_accept_code((uint16_t)segments | 3, pc) &&
	       (!(context->flags & CONTEXT_STRICT_SS) ||
		segments_accept_stack((uint16_t)(segments >> 48) | 3, pc));
}

bool signal_sys_return(struct thread *thread)
{
	struct registers *registers = &thread->registers;
	struct kernel_context context;
	const greg_t *saved = context.machine.gregs;
	bool readable = !guest_read(&context, registers->gpr[RSP], sizeof(context));
	uint32_t rights = keys_read(thread);
	bool sound = readable && vector_state_restore((uint64_t)context.machine.fpregs, &rights);
	bool resumes = sound && has_our_segments(&context);

	/* If a signal came first, this call is made again after it, from the same frame. */
	if (!(resumes ? signal_change_mask(thread, context.mask) : signal_hold(thread)))
		return false;
	countdowns_release_call(thread);
	if (readable) {
		change_alternate(&thread->signals.alternate, context.stack, registers->gpr[RSP]);
		signal_load_registers(thread, saved);
		registers->pc = (uint64_t)saved[REG_RIP];
		registers->flags = FLAGS_CLEAN | ((uint64_t)saved[REG_EFL] & FLAGS_USER_MAY_SET);
		if (thread_set(thread)->nr_breakpoints)
			registers->flags |= (uint64_t)saved[REG_EFL] & FLAG_RESUME;
		if (engine_has_shadow_stacks())
			shadow_stack_leave_handler(thread);
	}
	if (readable && !sound)
		vector_state_reset(&rights);
	if (!sound)
		registers->gpr[RAX] = 0;
	keys_write(thread, rights);
	if (readable && !resumes) {
		thread->signals.mask = context.mask;
		thread->signals.hidden = 0;
	}
	if (!resumes)
		signal_force(thread, &bad_frame);
	return true;
}
