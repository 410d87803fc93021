/* SPDX-License-Identifier: MIT */
/* System calls that change mappings, and what they mean for translated code. */
#include "engine/linux/file_watch.h"
#include "engine/linux/io_uring.h"
#include "engine/linux/layout.h"
#include "engine/linux/syscall.h"
#include "engine/linux/views.h"
#include "engine/overhead.h"
#include "engine/share/sources.h"
#include "engine/translate/code_map.h"

#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/shm.h>

#define MAX_STACK_BYTES (4UL << 30)

#define DONT_NEED_LOCKED 24  /* MADV_DONTNEED_LOCKED */
#define INSTALL_GUARD	 102 /* MADV_GUARD_INSTALL */

struct program_layout layout;

static bool reading_implies_executing;
static atomic_bool forks_leave_holes;

static long make_call(long number, const uint64_t *arguments)
{
	long a = (long)arguments[0], b = (long)arguments[1], c = (long)arguments[2];
	long d = (long)arguments[3], e = (long)arguments[4], f = (long)arguments[5];
	struct thread *thread = thread_current();
	long result = thread->seccomp.refers
			      ? sys_call_as_is(number, a, b, c, d, e, f)
			      : sys(number, a, b, c, d, e, number == SYS_mmap ? f : 0);

	overhead_begin(thread); /* the records that change next may be an image's */
	return result;
}

static uint64_t end_of(uint64_t start, uint64_t size)
{
	return start + page_up(size);
}

static bool is_served(uint64_t start, uint64_t size)
{
	return engine.has_served_memory && code_map_has(start, end_of(start, size), VMA_SERVED);
}

/* A call that unmaps served memory waits until its server, which may need the lock, has heard. */
static long make_call_that_unmaps(long number, const uint64_t *arguments, bool served)
{
	long result;

	if (!served)
		return make_call(number, arguments);
	engine_unlock();
	result = make_call(number, arguments);
	engine_lock();
	return result;
}

/* With randomisation on, a fixed address would not have hit the stack, or its next megabyte. */
static void note_fixed_mapping(uint64_t start, uint64_t size)
{
	uint64_t sp = thread_current()->registers.gpr[RSP], top = layout.environment.end;

	if (start < top && start + size + MIB > sp && top - sp < MAX_STACK_BYTES)
		layout.stack_was_mapped_over = true;
}

struct range layout_ours_within(uint64_t start, uint64_t end)
{
	const struct engine_options *options = &engine.options;
	const struct range ours[] = {
		{ (uint64_t)cache.base, (uint64_t)cache.base + CACHE_BYTES },
		{ ENGINE_ADDRESS - cache_state.reserved, ENGINE_MEMORY + engine.reserved },
		{ options->client_memory, options->client_memory + options->client_memory_size },
	};
	struct range lowest = { end, end };

	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		if (ours[i].start < lowest.start && ours[i].end > start)
			lowest = ours[i];
	return lowest;
}

static bool hits_ours(uint64_t start, uint64_t size)
{
	return layout_ours_within(start, start + size).start < start + size;
}

bool engine_owns_memory(uint64_t address)
{
	return hits_ours(address, 1);
}

static bool executes(uint64_t protection)
{
	return protection & (reading_implies_executing ? PROT_EXEC | PROT_READ : PROT_EXEC);
}

static uint64_t flags_of(uint64_t protection)
{
	bool only_executes = (protection & (PROT_READ | PROT_WRITE | PROT_EXEC)) == PROT_EXEC;
	uint64_t flags = (executes(protection) ? VMA_EXECUTABLE : 0) |
			 (protection & PROT_WRITE ? VMA_WRITABLE : 0) |
			 (only_executes ? VMA_EXECUTE_ONLY : 0);

	/* Lifting write protection would leave it readable. */
	if ((protection & (PROT_READ | PROT_WRITE)) == PROT_WRITE)
		flags |= VMA_UNPROTECTABLE;
	return flags | (executes(protection) && (protection & PROT_WRITE) ? VMA_GENERATED : 0);
}

uint64_t layout_place_library(uint64_t size)
{
	if (size > layout.libraries - LAYOUT_LOWEST_LIBRARY)
		return 0;
	layout.libraries -= page_up(size);
	return layout.libraries;
}

struct range layout_stack_below(uint64_t top)
{
	struct rlimit limit = { MAX_STACK_BYTES, 0 };

	sys(SYS_getrlimit, RLIMIT_STACK, &limit);
	return (struct range){ top - page_up(MIN(limit.rlim_cur, MAX_STACK_BYTES)), top };
}

/* Return: the flags that say what else may write to a new mapping. */
static uint64_t flags_of_source(const uint64_t *arguments, uint64_t address)
{
	uint64_t flags = arguments[3];
	bool by_loader = flags & MAP_DENYWRITE;

	if ((flags & MAP_TYPE) != MAP_PRIVATE)
		return VMA_ALIASED | views_flags_of(arguments, address);
	/* A stack grows with the protection that its lowest page has. */
	if (flags & MAP_ANONYMOUS)
		return flags & MAP_GROWSDOWN ? VMA_UNPROTECTABLE : 0;
	/* Data seldom becomes code, so its file is not worth watching. */
	if (!executes(arguments[2]))
		return by_loader ? 0 : VMA_ALIASED;
	return file_watch_code((int)arguments[4], by_loader ? MAPPED_BY_LOADER : MAPPED_BY_PROGRAM);
}

static void announce_code(uint64_t start, uint64_t end, enum mapping_kind kind)
{
	if (!engine.options.mappings)
		return;
	engine.client->mapped(thread_current()->client_state, start, end, kind, ++engine.epoch);
}

void memory_announce_code(void)
{
	engine_lock();
	for (const struct vma *vma = code_map_next(0); vma; vma = code_map_next(vma->end))
		if (vma->flags & VMA_EXECUTABLE)
			announce_code(vma->start, vma->end, MAPPING_CODE);
	engine_unlock();
}

/*
 * Only a dynamic loader still passes MAP_DENYWRITE. For a library that is aligned to more than a
 * page, glibc's first reserves room, and then maps the file over that.
 */
bool layout_is_for_library(const uint64_t *arguments)
{
	const uint64_t pc = thread_current()->registers.pc;

	return (arguments[3] & MAP_DENYWRITE) ||
	       (pc > layout.glibc_loader.start && pc <= layout.glibc_loader.end && !arguments[0] &&
		arguments[2] == PROT_NONE && arguments[3] == (MAP_PRIVATE | MAP_ANONYMOUS));
}

/* A mere hint is passed over for a file of 2 MiB or more, unless there is room to align it. */
static long map_library(uint64_t *arguments)
{
	uint64_t exact[6];
	long address;

	arguments[0] = layout_place_library(arguments[1]);
	if (!arguments[0] || thread_current()->seccomp.refers)
		return make_call(SYS_mmap, arguments);
	__builtin_memcpy(exact, arguments, sizeof(exact));
	exact[3] |= MAP_FIXED_NOREPLACE;
	address = make_call(SYS_mmap, exact);
	return address == -EEXIST ? make_call(SYS_mmap, arguments) : address;
}

static long map(uint64_t *arguments)
{
	uint64_t size = arguments[1], flags = arguments[3];
	long address;

	if ((flags & MAP_FIXED) && hits_ours(arguments[0], size))
		return -ENOMEM;
	if (flags & MAP_FIXED)
		note_fixed_mapping(arguments[0], size);
	if (!arguments[0] && !(flags & (MAP_FIXED | MAP_32BIT)) && layout_is_for_library(arguments))
		address = map_library(arguments);
	else
		address = make_call_that_unmaps(
			SYS_mmap, arguments, (flags & MAP_FIXED) && is_served(arguments[0], size));
	if (!sys_failed(address))
		code_map_change((uint64_t)address, end_of((uint64_t)address, size), VMA_ALL,
				flags_of(arguments[2]) |
					(flags & MAP_ANONYMOUS ? 0U : VMA_OF_FILE) |
					flags_of_source(arguments, (uint64_t)address));
	if (!sys_failed(address) && !(flags & MAP_ANONYMOUS) && (int)arguments[4] >= 0)
		sources_add_mapping((uint64_t)address, end_of((uint64_t)address, size),
				    (int)arguments[4], arguments[5]);
	return address;
}

static long unmap(uint64_t start, uint64_t size)
{
	uint64_t end = end_of(start, size);
	bool served = is_served(start, size);

	if (start % PAGE_BYTES || end <= start)
		return -EINVAL;
	/* Once the lock is released, the range may be another thread's. */
	if (served)
		code_map_change(start, end, VMA_ALL, 0);
	/* To the program our memory is a hole, and unmapping a hole is no error. */
	for (uint64_t at = start; at < end;) {
		struct range ours = layout_ours_within(at, end);
		long error = ours.start > at
				     ? make_call_that_unmaps(SYS_munmap,
							     (uint64_t[6]){ at, ours.start - at },
							     served)
				     : 0;

		if (error)
			return error;
		at = ours.end;
	}
	if (!served)
		code_map_change(start, end, VMA_ALL, 0);
	if (start == layout.libraries)
		layout.libraries = MIN(end, LAYOUT_CACHE);
	return 0;
}

static uint64_t first_hole(uint64_t start, uint64_t end)
{
	while (start < end) {
		uint64_t half = page_up((end - start) / 2);

		if (sys(SYS_msync, start, half, MS_ASYNC) != -ENOMEM)
			start += half;
		else
			end = start + half - PAGE_BYTES;
	}
	return start;
}

/* Code that checks itself finds out that it is gone. Any other must be translated anew to do so. */
void memory_forked(void)
{
	uint64_t end;

	for (const struct vma *vma = forks_leave_holes ? code_map_next(0) : NULL; vma;
	     vma = code_map_next(end)) {
		end = vma->end;
		if ((vma->flags & VMA_EXECUTABLE) && !code_map_may_be_stored_to(vma->flags) &&
		    sys(SYS_msync, vma->start, end - vma->start, MS_ASYNC) == -ENOMEM)
			code_map_change(vma->start, end, 0, 0);
	}
}

static bool is_in_main_stack(uint64_t start, uint64_t end)
{
	struct range stack = layout_stack_below(page_up(layout.environment.end));

	return start < stack.end && end > stack.start;
}

static long protect(long number, const uint64_t *arguments)
{
	uint64_t start = arguments[0], end = end_of(start, arguments[1]), changed;
	int key = number == SYS_pkey_mprotect ? (int)arguments[3] : -1;
	uint64_t flags = flags_of(arguments[2]) | (key > 0 ? VMA_KEYED : 0);
	long error;

	if (hits_ours(start, arguments[1]))
		return -ENOMEM;
	write_protect_lift(start, end);
	error = make_call(number, arguments);
	/* Stopped by a hole, it has still changed the pages before it. */
	changed = error == -ENOMEM ? first_hole(start, end) : end;
	if (error && changed == end)
		return error;
	end = changed;
	if (arguments[2] & PROT_GROWSDOWN)
		start = layout_stack_below(end).start;
	if ((flags & VMA_GENERATED) && is_in_main_stack(start, end))
		flags |= VMA_UNPROTECTABLE;
	code_map_change(start, end,
			VMA_EXECUTABLE | VMA_WRITABLE | VMA_EXECUTE_ONLY |
				(key < 0 ? 0 : VMA_KEYED),
			flags);
	return error;
}

/* mremap() can make aliases, and a view's flags hold only at its address. */
static uint64_t flags_to_move(uint64_t start, uint64_t end)
{
	if (code_map_has(start, end, VMA_VIEW))
		views_distrust();
	return code_map_flags_at(start);
}

static long remap(const uint64_t *arguments)
{
	uint64_t start = arguments[0], end = end_of(start, arguments[1]);
	uint64_t flags = flags_to_move(start, MAX(end, start + 1)),
		 gone = arguments[3] & MREMAP_DONTUNMAP ? 0 : VMA_ALL;
	bool fixed = arguments[3] & MREMAP_FIXED;
	bool served = (flags & VMA_SERVED) || (fixed && is_served(arguments[4], arguments[2]));
	long address;

	if (fixed && hits_ours(arguments[4], arguments[2]))
		return -ENOMEM;
	if (fixed)
		note_fixed_mapping(arguments[4], arguments[2]);
	write_protect_lift(start, end);
	if (served)
		code_map_change(start, end, gone, 0);
	address = make_call_that_unmaps(SYS_mremap, arguments, served);
	if (sys_failed(address)) {
		if (served)
			code_map_change(start, end, 0, flags);
		return address;
	}
	if (!served)
		code_map_change(start, end, gone, 0);
	code_map_change((uint64_t)address, end_of((uint64_t)address, arguments[2]), VMA_ALL, flags);
	return address;
}

/* The program may have moved its heap with prctl(), so only the kernel knows where it ends. */
static long move_kernels_break(uint64_t wanted)
{
	uint64_t old = (uint64_t)sys(SYS_brk, 0), new = (uint64_t)sys(SYS_brk, wanted);

	code_map_change(page_up(new), page_up(old), VMA_ALL, 0);
	return (long)new;
}

static long move_emulated_break(uint64_t wanted)
{
	uint64_t old = page_up(layout.heap.end), new = page_up(wanted);

	if (wanted < layout.heap.start || new < wanted)
		return (long)layout.heap.end;
	if (new > old && sys_failed(sys(SYS_mmap, old, new - old, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)))
		return (long)layout.heap.end;
	if (new < old)
		sys(SYS_munmap, new, old - new);
	code_map_change(new, old, VMA_ALL, 0);
	layout.heap.end = wanted;
	return (long)wanted;
}

static long attach_segment(const uint64_t *arguments)
{
	long address = make_call(SYS_shmat, arguments);
	struct shmid_ds segment = { 0 };

	if (sys_failed(address))
		return address;
	sys(SYS_shmctl, arguments[0], IPC_STAT, &segment);
	code_map_change((uint64_t)address, end_of((uint64_t)address, segment.shm_segsz), VMA_ALL,
			VMA_ALIASED | (arguments[2] & SHM_EXEC ? VMA_EXECUTABLE : 0U));
	return address;
}

/* The call does not say how long the segment was, so the hole that it left is measured. */
static long detach_segment(uint64_t start)
{
	const struct vma *vma = code_map_next(start);
	long error = sys(SYS_shmdt, start);
	uint64_t end = start;

	if (error || !(code_map_flags_at(start) & VMA_EXECUTABLE))
		return error;
	while (end < vma->end && sys(SYS_msync, end, PAGE_BYTES, MS_ASYNC) == -ENOMEM)
		end += PAGE_BYTES;
	code_map_change(start, end, VMA_ALL, 0);
	return 0;
}

static long change_mappings(long number, uint64_t *arguments)
{
	switch (number) {
	case SYS_brk:
		return layout.kernel_informed ? move_kernels_break(arguments[0])
					      : move_emulated_break(arguments[0]);
	case SYS_mmap:
		return map(arguments);
	case SYS_munmap:
		return unmap(arguments[0], arguments[1]);
	case SYS_mremap:
		return remap(arguments);
	case SYS_shmat:
		return attach_segment(arguments);
	case SYS_shmdt:
		return detach_segment(arguments[0]);
	default:
		return protect(number, arguments);
	}
}

/* Other threads may have to serve these calls' page faults, so they run without the lock. */
static long advise(struct thread *thread, const uint64_t *arguments)
{
	long result = guest_syscall(thread, SYS_madvise, arguments);
	int advice = (int)arguments[2];

	if (advice == MADV_REMOVE) {
		engine_lock();
		if (code_map_has(arguments[0], end_of(arguments[0], arguments[1]), VMA_VIEW))
			views_distrust();
		engine_unlock();
	}
	if (advice == MADV_DONTFORK)
		forks_leave_holes = true;
	if (advice == MADV_DONTNEED || advice == DONT_NEED_LOCKED || advice == INSTALL_GUARD ||
	    (advice == MADV_WIPEONFORK && !result)) {
		engine_lock();
		code_map_change(arguments[0], end_of(arguments[0], arguments[1]), 0,
				advice == MADV_WIPEONFORK ? VMA_ALIASED : 0);
		engine_unlock();
	}
	return result;
}

static bool is_untracked(uint64_t start, uint64_t size)
{
	const struct vma *vma = code_map_next(start);

	return (!vma || vma->start >= end_of(start, size)) && !hits_ours(start, size) &&
	       start != layout.libraries;
}

/*
 * Most calls are about plain data, and run without the lock: they can take long, and with
 * userfaultfd they wait for another thread.
 */
static bool concerns_only_data(long number, const uint64_t *arguments)
{
	switch (number) {
	case SYS_mmap:
		return !executes(arguments[2]) && !layout_is_for_library(arguments) &&
		       (arguments[3] & (MAP_TYPE | MAP_ANONYMOUS | MAP_GROWSDOWN)) ==
			       (MAP_PRIVATE | MAP_ANONYMOUS) &&
		       (!(arguments[3] & MAP_FIXED) || is_untracked(arguments[0], arguments[1]));
	case SYS_mprotect:
		return !executes(arguments[2]) && !(arguments[2] & PROT_GROWSDOWN) &&
		       is_untracked(arguments[0], arguments[1]);
	case SYS_mremap:
		return is_untracked(arguments[0], MAX(arguments[1], 1)) &&
		       (!(arguments[3] & MREMAP_FIXED) || is_untracked(arguments[4], arguments[2]));
	case SYS_munmap:
		return is_untracked(arguments[0], arguments[1]);
	default:
		return false;
	}
}

/* Return: what a call that succeeded has mapped or protected, if anything. */
static struct range mapped_by(long number, const uint64_t *arguments, uint64_t result)
{
	const struct vma *vma;

	switch (number) {
	case SYS_mmap:
		return (struct range){ result, end_of(result, arguments[1]) };
	case SYS_mremap:
		return (struct range){ result, end_of(result, arguments[2]) };
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		return (struct range){ arguments[0], end_of(arguments[0], arguments[1]) };
	case SYS_shmat:
		vma = code_map_next(result);
		return (struct range){ result, vma ? vma->end : result };
	default:
		return (struct range){ 0, 0 };
	}
}

/* The lock is held if @may_be_code. */
static void announce(long number, const uint64_t *arguments, long result, bool may_be_code)
{
	struct range range;

	if (!engine.options.mappings || sys_failed(result))
		return;
	range = mapped_by(number, arguments, (uint64_t)result);
	if (range.start == range.end)
		return;
	if (may_be_code && (code_map_flags_at(range.start) & VMA_EXECUTABLE))
		announce_code(range.start, range.end,
			      code_map_has(range.start, range.end, VMA_OF_FILE)
				      ? MAPPING_CODE
				      : MAPPING_ANONYMOUS_CODE);
	else
		engine.client->mapped(thread_current()->client_state, range.start, range.end,
				      MAPPING_DATA, engine.epoch);
}

static long make_memory_call(struct thread *thread, long number, uint64_t *arguments)
{
	long result;

	if (number == SYS_madvise)
		return advise(thread, arguments);
	if (number == SYS_mlockall) {
		/* Without this flag the kernel would commit everything that we have reserved. */
		if (arguments[0] & (MCL_CURRENT | MCL_FUTURE))
			arguments[0] |= MCL_ONFAULT;
		return guest_syscall(thread, number, arguments);
	}
	if (number == SYS_personality) {
		result = guest_syscall(thread, number, arguments);
		if (result >= 0 && (uint32_t)arguments[0] != UINT32_MAX)
			reading_implies_executing = arguments[0] & READ_IMPLIES_EXEC;
		return result;
	}
	engine_lock();
	if (concerns_only_data(number, arguments)) {
		engine_unlock();
		result = guest_syscall(thread, number, arguments);
		announce(number, arguments, result, false);
		return result;
	}
	result = change_mappings(number, arguments);
	announce(number, arguments, result, true);
	engine_unlock();
	return result;
}

long memory_syscall(struct thread *thread, long number, uint64_t *arguments)
{
	long result;

	if (number == SYS_munmap)
		io_uring_unmapped(arguments[0]);
	result = make_memory_call(thread, number, arguments);
	/* Protected pages count towards the limit on mappings. */
	if ((result == -ENOMEM || (number == SYS_madvise && result == -EAGAIN)) &&
	    write_protect_give_way())
		result = make_memory_call(thread, number, arguments);
	if (number == SYS_mmap && !sys_failed(result))
		io_uring_mapped(arguments, (uint64_t)result);
	return result;
}
