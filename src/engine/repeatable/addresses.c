/* SPDX-License-Identifier: MIT */
/*
 * Keeps a list of free ranges, and gives the highest that fits to the kernel as a hint. The list
 * need not be complete, since the kernel takes no hint that would replace a mapping.
 */
#include "engine/repeatable/addresses.h"

#include "base/range.h"
#include "engine/linux/layout.h"
#include "engine/linux/syscall.h"
#include "engine/repeatable/outside.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define STACK_MARGIN (32UL << 10) /* that is mapped on each side of the first stack pointer */
#define LOWEST	     0x700000000000UL
#define HIGHEST	     ADDRESSES_VDSO
#define LOW_START    (1UL << 30)
#define LOW_END	     (2UL << 30)
#define MAX_FREE     32768 /* a range that would be one more is forgotten */
#define MAX_TRIES    4

/* Highest first. They are under the engine's lock. */
static struct range *free_ranges;
static size_t nr_free;

void addresses_start(void)
{
	free_ranges = engine_reserve(MAX_FREE * sizeof(*free_ranges));
	free_ranges[nr_free++] = (struct range){ LOWEST, HIGHEST };
}

uint64_t addresses_map_stack(uint64_t size)
{
	const uint64_t start = ADDRESSES_STACK - STACK_MARGIN, end = ADDRESSES_STACK + STACK_MARGIN;
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;

	/* A large environment lies in a mapping of its own, and takes none of the stack's limit. */
	if (sys_failed(sys(SYS_mmap, start, end - start, PROT_READ | PROT_WRITE,
			   flags | MAP_GROWSDOWN, -1, 0)) ||
	    (size > STACK_MARGIN && sys_failed(sys(SYS_mmap, end, size - STACK_MARGIN,
						   PROT_READ | PROT_WRITE, flags, -1, 0))))
		return 0;
	return end;
}

/* Return: the index of the first free range that starts below @address. */
static size_t first_below(uint64_t address)
{
	size_t low = 0, high = nr_free;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (free_ranges[middle].start < address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Puts @count ranges in place of those from @first up to @last. */
static void splice_ranges(size_t first, size_t last, const struct range *ranges, size_t count)
{
	count = MIN(count, MAX_FREE - (nr_free - (last - first)));
	memmove(&free_ranges[first + count], &free_ranges[last],
		(nr_free - last) * sizeof(*ranges));
	memcpy(&free_ranges[first], ranges, count * sizeof(*ranges));
	nr_free += count - (last - first);
}

static void mark_taken(uint64_t start, uint64_t end)
{
	const size_t first = first_below(end);
	size_t last = first, count = 0;
	struct range left[2];

	while (last < nr_free && free_ranges[last].end > start)
		last++;
	if (last == first)
		return;
	if (free_ranges[first].end > end)
		left[count++] = (struct range){ end, free_ranges[first].end };
	if (free_ranges[last - 1].start < start)
		left[count++] = (struct range){ free_ranges[last - 1].start, start };
	splice_ranges(first, last, left, count);
}

static void mark_free(uint64_t start, uint64_t end)
{
	struct range merged = { MAX(start, LOWEST), MIN(end, HIGHEST) };
	const size_t first = first_below(merged.end + 1);
	size_t last = first;

	if (merged.start >= merged.end)
		return;
	for (; last < nr_free && free_ranges[last].end >= merged.start; last++)
		merged = (struct range){ MIN(merged.start, free_ranges[last].start),
					 MAX(merged.end, free_ranges[last].end) };
	splice_ranges(first, last, &merged, 1);
}

static void mark(uint64_t start, uint64_t size, bool is_free)
{
	engine_lock();
	(is_free ? mark_free : mark_taken)(start, start + page_up(size));
	engine_unlock();
}

static uint64_t take_highest(uint64_t size)
{
	uint64_t start = 0;

	size = page_up(size);
	engine_lock();
	for (size_t i = 0; size && !start && i < nr_free; i++) {
		const uint64_t alignment = size % HUGE_PAGE ? PAGE_BYTES : HUGE_PAGE;
		const struct range *range = &free_ranges[i];

		if (range->end - range->start >= size &&
		    ((range->end - size) & -alignment) >= range->start)
			start = (range->end - size) & -alignment;
	}
	if (start)
		mark_taken(start, start + size);
	engine_unlock();
	return start;
}

static void note_kernels_choice(void)
{
	outside_note(OUTSIDE_KERNEL, "its choice of an address");
}

/* Some hint of the program's or ours was not taken, and the kernel's choice may be random. */
static bool was_ignored(uint64_t hint, long address)
{
	return !sys_failed(address) && (uint64_t)address != page_down(hint) &&
	       (uint64_t)address > UINT32_MAX;
}

static long map_anywhere(struct thread *thread, uint64_t *arguments)
{
	const uint64_t size = arguments[1];
	bool is_ours = !page_down(arguments[0]);

	for (int tries = 1;; tries++, is_ours = true) {
		const uint64_t hint = is_ours ? take_highest(size) : arguments[0];
		long address;

		arguments[0] = hint;
		address = syscall_make(thread, SYS_mmap, arguments);
		if (sys_failed(address) && is_ours && hint)
			mark(hint, size, true);
		/* The rings of an io_uring take no hint. */
		if (address == -EINVAL && is_ours && hint) {
			arguments[0] = 0;
			address = syscall_make(thread, SYS_mmap, arguments);
			tries = MAX_TRIES;
		}
		if (!was_ignored(hint, address))
			return address;
		if (!hint || tries == MAX_TRIES) {
			note_kernels_choice();
			return address;
		}
		syscall_make(thread, SYS_munmap, (uint64_t[6]){ (uint64_t)address, size });
	}
}

/* MAP_32BIT is rare, and its range is only gone through once. */
static uint64_t take_low(uint64_t size)
{
	static uint64_t next = LOW_START;

	if (size > LOW_END - next) {
		note_kernels_choice();
		return 0;
	}
	next += page_up(size);
	return next - page_up(size);
}

/* The engine itself places the loader's libraries, while it has room near its cache. */
static long map_with_libraries(struct thread *thread, uint64_t *arguments)
{
	const uint64_t hint = arguments[0];
	const long address = syscall_make(thread, SYS_mmap, arguments);

	if (!was_ignored(hint, address) ||
	    ((uint64_t)address >= LAYOUT_LOWEST_LIBRARY && (uint64_t)address < LAYOUT_CACHE))
		return address;
	syscall_make(thread, SYS_munmap, (uint64_t[6]){ (uint64_t)address, arguments[1] });
	arguments[0] = 0;
	return map_anywhere(thread, arguments);
}

static long map(struct thread *thread, uint64_t *arguments)
{
	const bool is_fixed = arguments[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE);
	const bool is_low = arguments[3] & MAP_32BIT;
	long address;

	if (is_low && !is_fixed && !arguments[0])
		arguments[0] = take_low(arguments[1]);
	if (is_fixed || is_low)
		address = syscall_make(thread, SYS_mmap, arguments);
	else if (layout_is_for_library(arguments))
		address = map_with_libraries(thread, arguments);
	else
		address = map_anywhere(thread, arguments);
	if (!sys_failed(address))
		mark((uint64_t)address, arguments[1], false);
	return address;
}

/* Return: an address with nothing mapped for @size bytes, which count as taken; or 0. */
static uint64_t find_vacancy(uint64_t size)
{
	const uint64_t hint = take_highest(size);
	const long address = sys(SYS_mmap, hint, size, PROT_NONE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (sys_failed(address)) {
		mark(hint, hint ? size : 0, true);
		return 0;
	}
	sys(SYS_munmap, address, size);
	return (uint64_t)address == hint ? hint : 0;
}

/* The mapping stays where it is if it can. */
static long remap_anywhere(struct thread *thread, uint64_t *arguments)
{
	const uint64_t flags = arguments[3];
	long address = -ENOMEM;

	if (arguments[1] && !(flags & MREMAP_DONTUNMAP)) {
		arguments[3] = flags & ~(uint64_t)MREMAP_MAYMOVE;
		address = syscall_make(thread, SYS_mremap, arguments);
	}
	if (address != -ENOMEM)
		return address;
	arguments[4] = find_vacancy(arguments[2]);
	arguments[3] = flags | (arguments[4] ? MREMAP_FIXED : 0);
	address = syscall_make(thread, SYS_mremap, arguments);
	if (sys_failed(address) && arguments[4])
		mark(arguments[4], arguments[2], true);
	else if (!sys_failed(address) && !arguments[4])
		note_kernels_choice();
	return address;
}

static long remap(struct thread *thread, uint64_t *arguments)
{
	const long address = (arguments[3] & (MREMAP_MAYMOVE | MREMAP_FIXED)) == MREMAP_MAYMOVE
				     ? remap_anywhere(thread, arguments)
				     : syscall_make(thread, SYS_mremap, arguments);

	if (sys_failed(address))
		return address;
	if (!(arguments[3] & MREMAP_DONTUNMAP))
		mark(arguments[0], arguments[1], true);
	mark((uint64_t)address, arguments[2], false);
	return address;
}

/* A segment's range is never used again, since shmdt() does not say how long it was. */
static long attach_segment(struct thread *thread, uint64_t *arguments)
{
	struct shmid_ds segment = { 0 };

	if (!arguments[1] && !(arguments[2] & SHM_REMAP) &&
	    !sys(SYS_shmctl, arguments[0], IPC_STAT, &segment))
		arguments[1] = find_vacancy(segment.shm_segsz);
	return syscall_make(thread, SYS_shmat, arguments);
}

bool addresses_syscall(struct thread *thread, uint32_t number, uint64_t *arguments, long *result)
{
	switch (number) {
	case SYS_mmap:
		*result = map(thread, arguments);
		return true;
	case SYS_mremap:
		*result = remap(thread, arguments);
		return true;
	case SYS_shmat:
		*result = attach_segment(thread, arguments);
		return true;
	case SYS_munmap:
		*result = syscall_make(thread, number, arguments);
		if (!*result)
			mark(arguments[0], arguments[1], true);
		return true;
	default:
		return false;
	}
}
