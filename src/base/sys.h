/* SPDX-License-Identifier: MIT */
/* Raw system calls. The C library's wrappers would write errno through the program's FS. */
#ifndef BASE_SYS_H
#define BASE_SYS_H

#include "base/array.h"
#include "base/minmax.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#define PAGE_BYTES 4096UL
#define MIB	   (1UL << 20)

/*
 * What takes our own calls past a program's seccomp filters; zero until it installs one. It travels
 * where the kernel does not look, so a call with a sixth argument of its own goes without.
 */
struct sys_key {
	uint64_t last; /* as the sixth argument */
	uint64_t mmap; /* in the upper half of mmap()'s descriptor */
};

extern struct sys_key sys_key;

static inline long sys_call_as_is(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_mmap && sys_key.mmap)
		e = (long)((uint32_t)e | sys_key.mmap);
	else if (number != SYS_mmap && !f)
		f = (long)sys_key.last;
	return sys_call_as_is(number, a, b, c, d, e, f);
}

#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
	sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* In the kernel's sets of signals. */
#define SIGNAL_BIT(number) (1UL << ((number)-1))

/* sys(SYS_name, arguments...) returns the result, or a negated errno. */
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool sys_failed(long result)
{
	return (unsigned long)result > -PAGE_BYTES;
}

/* Return: the flags of PR_SET_MDWE, which denies new memory that is writable and executable. */
static inline long sys_mdwe_flags(void)
{
	const int get_mdwe = 66; /* since Linux 6.3 */
	const long flags = sys(SYS_prctl, get_mdwe);

	return MAX(flags, 0);
}

static inline uint64_t sys_clock_ns(int clock)
{
	int64_t seconds_and_ns[2] = { 0 };

	sys(SYS_clock_gettime, clock, seconds_and_ns);
	return (uint64_t)(seconds_and_ns[0] * 1000000000 + seconds_and_ns[1]);
}

/* Return: which argument is the path that a call opens or asks about; or -1. */
int sys_looked_up_argument(long number);

struct rlimit;

/*
 * RLIMIT_FSIZE binds a memfd too. This raises it as far as it goes, and the caller restores @old.
 * Return: false, with nothing changed, if that is less than @size.
 */
bool sys_lift_file_limit(uint64_t size, struct rlimit *old);

/* Maps pages of shared memory. A write would fault for each, but a read brings its neighbours. */
static inline void sys_map_ahead(const void *start, size_t size)
{
	const uint64_t fault_around = 16 * PAGE_BYTES, end = (uint64_t)start + size;

	/* At a mapping's start the kernel maps into the next window too, but never its last page.
	 */
	for (uint64_t at = (uint64_t)start; at < end; at = (at | (fault_around - 1)) + 1)
		(void)*(const volatile char *)MIN(at | (fault_around - 1), end - 1);
}

static inline uint64_t page_down(uint64_t address)
{
	return address & -PAGE_BYTES;
}

static inline uint64_t page_up(uint64_t address)
{
	return page_down(address + PAGE_BYTES - 1);
}

#endif
