/* SPDX-License-Identifier: MIT */
/* Emulates resource limits, so that the runtime's memory and descriptors do not count. */
#include "engine/linux/process.h"
#include "engine/linux/syscall.h"
#include "engine/translate/cache.h"

#include <sys/resource.h>

#define SPARE_DESCRIPTORS 2

/* A hard limit cannot be raised again, so it leaves room for the stacks of threads to come. */
#define FUTURE_THREADS (4096 * MIB)

/* Why the kernel's limit is not the one shown. */
#define SET_BY_PROGRAM 1UL
#define LENT_FOR_EXEC  2UL

static const int resources[SHOWN_LIMITS] = { RLIMIT_AS, RLIMIT_DATA, RLIMIT_NOFILE };

/* Whether any process in this address space has a limit of its own on memory. */
static bool gives_room;

static uint64_t room_for(int which)
{
	if (which == LIMIT_DESCRIPTORS)
		return SPARE_DESCRIPTORS;
	return engine.reserved - engine.unmapped + cache_state.reserved + cache.mapped_bytes +
	       (ENGINE_MEMORY - (uint64_t)runtime_start) +
	       (which == LIMIT_ADDRESS_SPACE ? engine.options.client_memory_mapped : 0);
}

static uint64_t raised(uint64_t limit, uint64_t room)
{
	return limit + room < limit ? RLIM_INFINITY : limit + room;
}

/* The room is given as far as the hard limit in force allows. */
static long set_with_room(int which, uint64_t soft, uint64_t hard)
{
	struct rlimit now = { 0 }, wanted;
	uint64_t room = room_for(which);

	gives_room |= which != LIMIT_DESCRIPTORS;
	sys(SYS_getrlimit, resources[which], &now);
	wanted.rlim_max =
		MIN(raised(hard, room + (which == LIMIT_DESCRIPTORS ? 0 : FUTURE_THREADS)),
		    MAX(hard, now.rlim_max));
	wanted.rlim_cur =
		which == LIMIT_DESCRIPTORS ? soft : MIN(raised(soft, room), wanted.rlim_max);
	return sys(SYS_setrlimit, resources[which], &wanted);
}

void limits_apply(struct shown_limit *limits, bool with_room)
{
	for (int which = 0; which < SHOWN_LIMITS; which++) {
		struct shown_limit *limit = &limits[which];
		struct rlimit shown = { limit->soft, limit->hard };

		if (limit->differs && with_room)
			set_with_room(which, limit->soft, limit->hard);
		else if (limit->differs)
			sys(SYS_setrlimit, resources[which], &shown);
		if (limit->differs & LENT_FOR_EXEC)
			limit->differs &= ~LENT_FOR_EXEC;
	}
}

void limits_make_room(void)
{
	for (int which = 0; gives_room && which < SHOWN_LIMITS; which++) {
		const struct shown_limit *limit = &thread_current()->process->limits[which];

		if (limit->differs && which != LIMIT_DESCRIPTORS)
			set_with_room(which, limit->soft, limit->hard);
	}
}

static void lend(struct shown_limit *limit, int which)
{
	struct rlimit now = { 0 };

	sys(SYS_getrlimit, resources[which], &now);
	if (now.rlim_cur == now.rlim_max)
		return;
	if (!limit->differs)
		*limit = (struct shown_limit){ .soft = now.rlim_cur, .hard = now.rlim_max };
	limit->differs |= LENT_FOR_EXEC;
	now.rlim_cur = now.rlim_max;
	sys(SYS_setrlimit, resources[which], &now);
}

void limits_lend_for_exec(struct shown_limit *limits)
{
	for (int which = 0; which < SHOWN_LIMITS; which++)
		if (which == LIMIT_DESCRIPTORS || limits[which].differs)
			lend(&limits[which], which);
}

static long change(struct shown_limit *limit, int which, uint64_t from, const struct rlimit *old)
{
	struct rlimit wanted, now = { 0 };
	long error;

	if (guest_read(&wanted, from, sizeof(wanted)))
		return -EFAULT;
	if (wanted.rlim_cur > wanted.rlim_max)
		return -EINVAL;
	/* Raising a hard limit takes privilege, even into our room: let the kernel judge that. */
	sys(SYS_getrlimit, resources[which], &now);
	if (wanted.rlim_max > old->rlim_max && wanted.rlim_max <= now.rlim_max &&
	    now.rlim_max != RLIM_INFINITY) {
		now.rlim_max++;
		if (sys(SYS_setrlimit, resources[which], &now))
			return -EPERM;
	}
	error = set_with_room(which, wanted.rlim_cur, wanted.rlim_max);
	if (!error)
		*limit = (struct shown_limit){ wanted.rlim_cur, wanted.rlim_max, SET_BY_PROGRAM };
	return error;
}

long limits_syscall(struct thread *thread, long number, const uint64_t *arguments)
{
	bool both = number == SYS_prlimit64;
	uint64_t from = both ? arguments[2] : number == SYS_setrlimit ? arguments[1] : 0;
	uint64_t to = both ? arguments[3] : number == SYS_getrlimit ? arguments[1] : 0;
	int which = 0, pid = both ? (int)arguments[0] : 0;
	struct shown_limit *limit;
	struct rlimit old = { 0 };
	long error = 0;

	while (which < SHOWN_LIMITS && resources[which] != (int)arguments[both])
		which++;
	if (which == SHOWN_LIMITS || (!from && !to) || (pid && pid != sys(SYS_getpid)))
		return guest_syscall(thread, number, arguments);
	limit = &thread->process->limits[which];
	lock_take(&thread->process->lock);
	if (limit->differs)
		old = (struct rlimit){ limit->soft, limit->hard };
	else
		sys(SYS_getrlimit, resources[which], &old);
	if (from)
		error = change(limit, which, from, &old);
	lock_release(&thread->process->lock);
	return error || !to ? error : guest_write(to, &old, sizeof(old));
}
