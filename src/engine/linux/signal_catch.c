/* SPDX-License-Identifier: MIT */
/* The engine's signal handler, and faults that the engine raises. */
#include "engine/instrument/plain_miss.h"
#include "engine/instrument/simulation_abi.h"
#include "engine/thread.h"
#include "engine/translate/check.h"
#include "engine/translate/locate.h"
#include "engine/translate/pairing.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/ucontext.h>

enum trap {
	TRAP_DEBUG = 1,
	TRAP_OPCODE = 6,
	TRAP_ABSENT_SEGMENT = 11,
	TRAP_PROTECTION = 13,
	TRAP_PAGE = 14
};

#define PAGE_ERROR_PRESENT 0x01
#define PAGE_ERROR_WRITE   0x02
#define PAGE_ERROR_USER	   0x04
#define PAGE_ERROR_FETCH   0x10
#define PAGE_ERROR_KEY	   0x20
#define TRAP_FROM_PERF	   6
#define REQUEST_MARK	   0x706d756b /* in si_errno, which programs leave at zero */
#define DISGUISE_MARK	   0x706d7600 /* likewise, with the true code in its low byte */

void signal_start_thread(struct thread *thread)
{
	stack_t ours = { .ss_sp = thread_signal_stack(thread),
			 .ss_size = THREAD_SIGNAL_STACK_BYTES };

	sys(SYS_sigaltstack, &ours, NULL);
}

static siginfo_t request_info(enum signal_request request)
{
	siginfo_t info = { .si_signo = REQUEST_SIGNAL,
			   .si_errno = REQUEST_MARK,
			   .si_code = SI_QUEUE };

	info.si_int = (int)request;
	return info;
}

void signal_send_request(int tid, enum signal_request request)
{
	siginfo_t info = request_info(request);

	if (engine.options.repeatable.on && request == REQUEST_END_PROTECTION)
		turns_request_sent(tid);
	if (sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), tid, REQUEST_SIGNAL, &info))
		sys(SYS_rt_sigqueueinfo, tid, REQUEST_SIGNAL, &info);
}

bool engine_send_request(int pid, int tid)
{
	siginfo_t info = request_info(REQUEST_CALL_CLIENT);

	if (engine.options.repeatable.on)
		turns_request_sent(tid);
	return !sys(SYS_rt_tgsigqueueinfo, pid, tid, REQUEST_SIGNAL, &info);
}

void engine_await_others(long ns)
{
	if (!engine.options.repeatable.on || !turns_let_others_run(thread_current()))
		sys(SYS_nanosleep, &(struct timespec){ .tv_nsec = ns }, NULL);
}

void engine_disguise_signal(siginfo_t *info)
{
	info->si_errno = DISGUISE_MARK | info->si_code;
	info->si_code = SI_SIGIO;
}

bool engine_reveal_signal(siginfo_t *info)
{
	if (info->si_code != SI_SIGIO || (info->si_errno & ~0xff) != DISGUISE_MARK)
		return false;
	info->si_code = info->si_errno & 0xff;
	info->si_errno = 0;
	return true;
}

bool engine_blocks_signal(const void *client_state, int number)
{
	return thread_of_client(client_state)->signals.hidden & SIGNAL_BIT(number);
}

enum signal_request signal_request_of(const siginfo_t *info)
{
	return info->si_signo == REQUEST_SIGNAL && info->si_errno == REQUEST_MARK
		       ? (enum signal_request)info->si_int
		       : REQUEST_NONE;
}

/* As in the kernel, a signal that an instruction raised is delivered first. */
static void add_pending(struct thread *thread, const struct pending_signal *signal)
{
	struct pending_signal *pending = thread->signals.pending;
	uint32_t at = thread->nr_pending;

	for (uint32_t i = 0; i < at; i++)
		if (pending[i].info.si_signo == signal->info.si_signo)
			return;
	for (; signal->forced && at; at--)
		pending[at] = pending[at - 1];
	pending[at] = *signal;
	thread->nr_pending++;
}

static bool between(greg_t address, const char *start, const char *end)
{
	return address >= (greg_t)start && address < (greg_t)end;
}

/* Makes the handler return to the dispatcher, as if translated code had left. */
static void capture(struct thread *thread, greg_t *context)
{
	uint32_t offset = (uint32_t)((uint64_t)context[REG_RIP] - (uint64_t)cache.base);

	signal_load_registers(thread, context);
	thread->registers.flags = (uint64_t)context[REG_EFL] & ~(FLAG_RESUME | thread->trap);
	context[REG_RAX] = exit_code(EXIT_SIGNAL, offset);
	context[REG_RSP] = (greg_t)thread->host_sp;
	context[REG_RIP] = (greg_t)engine_return;
	context[REG_EFL] = FLAGS_CLEAN;
}

/* Between two restore points our code is half done, so the thread single-steps to the next. */
static void head_for_boundary(struct thread *thread, greg_t *context)
{
	greg_t rip = context[REG_RIP];
	struct code_position position;

	thread->signals.stalled_at = 0;
	if (cache_contains((uint64_t)rip)) {
		if (!thread->flags_clobbered &&
		    locate((uint32_t)((uint64_t)rip - (uint64_t)cache.base), &position) &&
		    position_is_clean(&position))
			capture(thread, context);
		else
			context[REG_EFL] |= FLAG_TRAP;
		return;
	}
	context[REG_EFL] &= ~FLAG_TRAP;
	if (between(rip, engine_enter_registers, engine_enter_end) ||
	    between(rip, simulation_returns_start, simulation_returns_end) ||
	    between(rip, plain_miss_start, plain_miss_end)) {
		context[REG_EFL] |= FLAG_TRAP;
	} else if (between(rip, engine_enter_flags, engine_enter_registers)) {
		context[REG_RIP] = (greg_t)engine_enter_flags;
		context[REG_RSP] = (greg_t)thread->host_sp;
	} else if (between(rip, guest_syscall_check, guest_syscall_return)) {
		context[REG_RAX] = context[REG_RCX] == (greg_t)guest_syscall_return
					   ? SYSCALL_RESTART
					   : SYSCALL_NOT_STARTED;
		context[REG_RIP] = (greg_t)guest_syscall_return;
	} else if (between(rip, guest_syscall_32_check, guest_syscall_32_return)) {
		context[REG_RAX] = SYSCALL_NOT_STARTED;
		context[REG_RIP] = (greg_t)guest_syscall_32_return;
	}
}

/* A program can also send itself a fault's siginfo, but that arrives just after a system call. */
static bool raised_by_instruction(int number, const siginfo_t *info, greg_t rip)
{
	if (!(SIGNAL_BIT(number) & FAULT_SIGNALS) || info->si_code <= 0 ||
	    (number == SIGBUS && info->si_code == BUS_MCEERR_AO) ||
	    (number == SIGTRAP && info->si_code == TRAP_FROM_PERF))
		return false;
	return cache_contains((uint64_t)rip) || rip < (greg_t)PAGE_BYTES ||
	       (memcmp((const char *)rip - 2, "\x0f\x05", 2) != 0 &&
		rip != (greg_t)guest_syscall_instruction);
}

static void note_signal(struct thread *thread, const siginfo_t *info, ucontext_t *context,
			bool forced)
{
	const greg_t *registers = context->uc_mcontext.gregs;
	uint64_t *mask = (uint64_t *)&context->uc_sigmask;

	if (!thread->nr_pending && !thread->signals.is_resuming)
		thread->signals.mask = *mask;
	*mask = ~FAULT_SIGNALS;
	add_pending(thread, &(struct pending_signal){
				    .info = *info,
				    .error_code = (uint64_t)registers[REG_ERR],
				    .trap_number = (uint64_t)registers[REG_TRAPNO],
				    .fault_address = (uint64_t)registers[REG_CR2],
				    .forced = forced,
			    });
}

static bool faulted_in_check(greg_t rip)
{
	struct code_position position;

	return locate((uint32_t)((uint64_t)rip - (uint64_t)cache.base), &position) &&
	       (position.point->flags & POINT_CHECK);
}

/* Return: where to go on if an out-of-line check could not read the program's code, or 0. */
static uint32_t failure_of_cold_check(greg_t rip)
{
	return cache_contains((uint64_t)rip) &&
			       !cache_fragment_at((uint32_t)((uint64_t)rip - (uint64_t)cache.base))
		       ? check_failure_of((const uint8_t *)rip)
		       : 0;
}

bool signal_is_denied_write(const siginfo_t *info, uint64_t error_code)
{
	return info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR &&
	       (error_code & PAGE_ERROR_WRITE);
}

static void catch_fault(struct thread *thread, siginfo_t *info, ucontext_t *context)
{
	greg_t *registers = context->uc_mcontext.gregs, rip = registers[REG_RIP];
	bool single_step = info->si_signo == SIGTRAP && info->si_code == TRAP_TRACE;
	bool key_fault = info->si_signo == SIGSEGV && info->si_code == SEGV_PKUERR;

	if (single_step && thread->trap) {
		head_for_boundary(thread, registers);
	} else if (between(rip, guest_access_start, guest_access_end)) {
		registers[REG_RIP] = (greg_t)guest_access_fault;
	} else if (between(rip, guest_syscall_32_check, guest_syscall_32_return)) {
		/* This kernel has no 32-bit calls. */
		note_signal(thread, info, context, true);
		head_for_boundary(thread, registers);
	} else if (key_fault && !info->si_pkey) {
		engine_fail(
			"the program restricts protection key 0 by xrstor, which is not supported");
	} else if (!single_step && failure_of_cold_check(rip)) {
		if (key_fault)
			thread->keys.unreadable_code = (uint64_t)info->si_addr;
		registers[REG_RIP] = (greg_t)cache.base + failure_of_cold_check(rip);
	} else if (cache_contains((uint64_t)rip)) {
		if (signal_is_denied_write(info, (uint64_t)registers[REG_ERR]) &&
		    write_protect_try_fault(thread, (uint64_t)info->si_addr))
			return;
		if (!single_step && cache.is_tallying && pairing_recover(registers))
			return;
		if (key_fault && faulted_in_check(rip))
			thread->keys.unreadable_code = (uint64_t)info->si_addr;
		/*
		 * A step trap here follows the program's popf, and the dispatcher takes over.
		 * Behind another signal a fault can be dropped: the instruction will run again.
		 */
		if (!single_step && !thread->nr_pending &&
		    (info->si_signo == SIGTRAP || !faulted_in_check(rip)))
			note_signal(thread, info, context, true);
		capture(thread, registers);
	} else {
		engine_fail_at("the translator crashed, which is a bug in pmukit; its code faulted",
			       (uint64_t)rip);
	}
}

/*
 * A thread that sleeps in a page fault cannot be stepped to a boundary. If a second request finds
 * that it has not moved, it is at the program's own access, and leaves as if that had faulted.
 */
static void leave_on_request(struct thread *thread, greg_t *context)
{
	uint64_t rip = (uint64_t)context[REG_RIP];

	if (rip == thread->signals.stalled_at && cache_contains(rip)) {
		capture(thread, context);
		return;
	}
	head_for_boundary(thread, context);
	thread->signals.stalled_at = rip;
}

void signal_catch(int number, siginfo_t *info, void *opaque)
{
	struct thread *thread = thread_current();
	ucontext_t *context = opaque;
	greg_t *registers = context->uc_mcontext.gregs;

	/* The kernel leaves the program's alignment check on. */
	if (registers[REG_EFL] & FLAG_ALIGNMENT)
		__builtin_ia32_writeeflags_u64(FLAGS_CLEAN);
	if (raised_by_instruction(number, info, registers[REG_RIP])) {
		catch_fault(thread, info, context);
		return;
	}
	note_signal(thread, info, context, false);
	/* The program's popf has just set the flag, and its own trap will bring the thread out. */
	if (!thread->trap && (registers[REG_EFL] & FLAG_TRAP))
		return;
	thread->trap = FLAG_TRAP;
	if (signal_request_of(info) == REQUEST_LEAVE_FRAGMENT)
		leave_on_request(thread, registers);
	else
		head_for_boundary(thread, registers);
}

void signal_force(struct thread *thread, const struct pending_signal *signal)
{
	add_pending(thread, signal);
	signal_set_mask(~FAULT_SIGNALS);
}

bool signal_raise(struct thread *thread, const struct pending_signal *signal)
{
	if (!signal_hold(thread) && signal->trap_number != TRAP_DEBUG)
		return false;
	signal_force(thread, signal);
	return true;
}

static void raise_fault(struct thread *thread, int number, int code, enum trap trap,
			uint64_t address, uint64_t error_code)
{
	struct pending_signal signal = {
		.error_code = error_code,
		.trap_number = trap,
		.fault_address = address,
		.forced = true,
	};

	signal.info.si_signo = number;
	signal.info.si_code = code;
	signal.info.si_addr = (void *)address;
	signal_raise(thread, &signal);
}

static void raise_page_fault(struct thread *thread, uint64_t address, uint64_t error_code)
{
	unsigned char resident = 0;
	bool mapped = !sys(SYS_mincore, page_down(address), PAGE_BYTES, &resident);

	if ((uint64_t)((int64_t)(address << 16) >> 16) != address)
		signal_raise_protection_fault(thread);
	else
		raise_fault(thread, SIGSEGV, mapped ? SEGV_ACCERR : SEGV_MAPERR, TRAP_PAGE, address,
			    error_code | PAGE_ERROR_USER | (resident & PAGE_ERROR_PRESENT));
}

void signal_raise_fetch_fault(struct thread *thread, uint64_t address, bool mapped_executable)
{
	/* It is beyond the end of its file, unless a fork has left the mapping out. */
	if (mapped_executable && !sys(SYS_msync, page_down(address), PAGE_BYTES, MS_ASYNC))
		raise_fault(thread, SIGBUS, BUS_ADRERR, TRAP_PAGE, address,
			    PAGE_ERROR_USER | PAGE_ERROR_FETCH);
	else
		raise_page_fault(thread, address, PAGE_ERROR_FETCH);
}

void signal_raise_data_fault(struct thread *thread, uint64_t address)
{
	raise_page_fault(thread, address, 0);
}

void signal_raise_unmapped_write(struct thread *thread, uint64_t address)
{
	raise_fault(thread, SIGSEGV, SEGV_MAPERR, TRAP_PAGE, address,
		    PAGE_ERROR_USER | PAGE_ERROR_WRITE);
}

void signal_raise_key_fault(struct thread *thread, uint64_t address, bool writing)
{
	raise_fault(thread, SIGSEGV, SEGV_PKUERR, TRAP_PAGE, address,
		    PAGE_ERROR_KEY | PAGE_ERROR_USER | PAGE_ERROR_PRESENT |
			    (writing ? PAGE_ERROR_WRITE : 0));
}

void signal_raise_segment_fault(struct thread *thread, uint16_t selector, bool is_absent)
{
	raise_fault(thread, is_absent ? SIGBUS : SIGSEGV, SI_KERNEL,
		    is_absent ? TRAP_ABSENT_SEGMENT : TRAP_PROTECTION, 0, selector & ~3U);
}

void signal_raise_protection_fault(struct thread *thread)
{
	raise_fault(thread, SIGSEGV, SI_KERNEL, TRAP_PROTECTION, 0, 0);
}

void signal_raise_invalid_opcode(struct thread *thread)
{
	raise_fault(thread, SIGILL, ILL_ILLOPN, TRAP_OPCODE, thread->registers.pc, 0);
}

void signal_raise_step_trap(struct thread *thread)
{
	raise_fault(thread, SIGTRAP, TRAP_TRACE, TRAP_DEBUG, thread->registers.pc, 0);
}
