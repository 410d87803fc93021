/* SPDX-License-Identifier: MIT */
/* Serves the system calls that read a clock, or the use of resources, from virtual time. */
#include "engine/repeatable/clocks.h"

#include "engine/repeatable/machine.h"
#include "engine/repeatable/outside.h"
#include "engine/thread.h"
#include "engine/turns/time.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

static bool is_wall_clock(int clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
	       clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
}

static bool is_uptime(int clock)
{
	return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
	       clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME ||
	       clock == CLOCK_BOOTTIME_ALARM;
}

uint64_t clocks_base_ns(int clock)
{
	if (is_wall_clock(clock))
		return engine.options.repeatable.epoch * NS_PER_SECOND;
	return is_uptime(clock) ? CLOCKS_UPTIME * NS_PER_SECOND : 0;
}

uint64_t clocks_uptime_ns(struct thread *thread)
{
	return clocks_base_ns(CLOCK_BOOTTIME) + turns_now_ns(thread);
}

/* Return: its reading, or -1 if it is not one of the run's. */
static int64_t read_clock(struct thread *thread, int clock)
{
	const bool is_own = clocks_is_of_task(clock) && !clocks_task_of(clock);

	if (is_wall_clock(clock) || is_uptime(clock))
		return (int64_t)(clocks_base_ns(clock) + turns_now_ns(thread));
	if (clock == CLOCK_THREAD_CPUTIME_ID || (is_own && (clock & CLOCKS_OF_THREAD)))
		return (int64_t)turns_thread_cpu_ns(thread);
	if (clock == CLOCK_PROCESS_CPUTIME_ID || is_own)
		return (int64_t)turns_process_cpu_ns(thread);
	if (clock >= 0 || sys(SYS_clock_getres, clock, NULL))
		return -1;
	return clocks_is_of_task(clock)
		       ? turns_cpu_ns_of(thread, clocks_task_of(clock), !(clock & CLOCKS_OF_THREAD))
		       : -1;
}

static long write_timespec(uint64_t to, uint64_t ns)
{
	const struct timespec time = timespec_of(ns);

	return guest_write(to, &time, sizeof(time));
}

static struct timeval timeval_of(uint64_t ns)
{
	return (struct timeval){ (time_t)(ns / NS_PER_SECOND),
				 (long)(ns % NS_PER_SECOND / NS_PER_US) };
}

static bool get_time(struct thread *thread, int clock, uint64_t to, long *result)
{
	const int64_t ns = read_clock(thread, clock);

	if (ns >= 0)
		*result = write_timespec(to, (uint64_t)ns);
	else if (!sys(SYS_clock_getres, clock, NULL))
		outside_note(clocks_is_of_task(clock) ? OUTSIDE_PROCESS : OUTSIDE_DEVICE,
			     "its clock");
	return ns >= 0;
}

static long get_time_of_day(struct thread *thread, uint64_t to, uint64_t zone_to)
{
	const struct timeval now = timeval_of((uint64_t)read_clock(thread, CLOCK_REALTIME));
	const struct timezone greenwich = { 0 };

	if (to && guest_write(to, &now, sizeof(now)))
		return -EFAULT;
	return zone_to ? guest_write(zone_to, &greenwich, sizeof(greenwich)) : 0;
}

static long get_seconds(struct thread *thread, uint64_t to)
{
	const long now = read_clock(thread, CLOCK_REALTIME) / (long)NS_PER_SECOND;

	return to && guest_write(to, &now, sizeof(now)) ? -EFAULT : now;
}

static long get_times(struct thread *thread, uint64_t to)
{
	const struct tms used = {
		.tms_utime = (clock_t)(turns_process_cpu_ns(thread) / CLOCKS_NS_PER_TICK),
		.tms_cutime = (clock_t)(turns_children_cpu_ns(thread) / CLOCKS_NS_PER_TICK),
	};

	if (to && guest_write(to, &used, sizeof(used)))
		return -EFAULT;
	return (long)(clocks_uptime_ns(thread) / CLOCKS_NS_PER_TICK);
}

/* All time is the user's, and there are no faults or context switches. */
static long write_usage(uint64_t to, uint64_t ns)
{
	const struct rusage usage = { .ru_utime = timeval_of(ns),
				      .ru_maxrss = MACHINE_RESIDENT_KIB };

	return guest_write(to, &usage, sizeof(usage));
}

static long get_usage(struct thread *thread, int who, uint64_t to)
{
	switch (who) {
	case RUSAGE_SELF:
		return write_usage(to, turns_process_cpu_ns(thread));
	case RUSAGE_THREAD:
		return write_usage(to, turns_thread_cpu_ns(thread));
	case RUSAGE_CHILDREN:
		return write_usage(to, turns_children_cpu_ns(thread));
	default:
		return -EINVAL;
	}
}

bool clocks_syscall(struct thread *thread, uint32_t number, const uint64_t *arguments, long *result)
{
	switch (number) {
	case SYS_clock_gettime:
		return get_time(thread, (int)arguments[0], arguments[1], result);
	case SYS_clock_getres: /* a coarse clock's depends on how the kernel was built */
		if (!clocks_base_ns((int)arguments[0]))
			return false;
		*result = arguments[1] ? write_timespec(arguments[1], 1) : 0;
		return true;
	case SYS_gettimeofday:
		*result = get_time_of_day(thread, arguments[0], arguments[1]);
		return true;
	case SYS_time:
		*result = get_seconds(thread, arguments[0]);
		return true;
	case SYS_times:
		*result = get_times(thread, arguments[0]);
		return true;
	case SYS_getrusage:
		*result = get_usage(thread, (int)arguments[0], arguments[1]);
		return true;
	case SYS_adjtimex:
	case SYS_clock_adjtime:
		outside_note(OUTSIDE_KERNEL, "adjtimex");
		return false;
	/* A program that means to nudge the clock would set the machine's to the run's epoch. */
	case SYS_settimeofday:
	case SYS_clock_settime:
		*result = -EPERM;
		return true;
	default:
		return false;
	}
}

void clocks_after_wait(struct thread *thread, uint32_t number, const uint64_t *arguments,
		       long result)
{
	const uint64_t usage = arguments[number == SYS_wait4 ? 3 : 4];
	int child = (int)result;

	if (!usage || result < 0)
		return;
	if (number == SYS_waitid && arguments[2])
		guest_read(&child, arguments[2] + offsetof(siginfo_t, si_pid), sizeof(child));
	if (child || (number == SYS_waitid && !arguments[2])) {
		const int64_t ns = child ? turns_cpu_ns_of(thread, child, true) : 0;

		write_usage(usage, (uint64_t)MAX(ns, 0));
	}
}
