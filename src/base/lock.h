/* SPDX-License-Identifier: MIT */
/* A mutex that needs no thread library. Zero is unlocked. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include "base/sys.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <time.h>

enum {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_CONTENDED
};

struct lock {
	atomic_uint state;
};

static inline bool lock_try(struct lock *lock)
{
	unsigned int expected = LOCK_FREE;

	return atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD);
}

/* Return: false if a wait of @patience, which may be NULL, passed in vain. */
static inline bool lock_take_within(struct lock *lock, const struct timespec *patience)
{
	if (lock_try(lock))
		return true;
	/* Most holders are translating one block, which is quicker than sleeping. */
	for (int spin = 0; spin < 100; spin++) {
		__builtin_ia32_pause();
		if (atomic_load(&lock->state) == LOCK_FREE && lock_try(lock))
			return true;
	}
	while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
		if (sys(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED, patience) ==
		    -ETIMEDOUT)
			return false;
	return true;
}

static inline void lock_take(struct lock *lock)
{
	lock_take_within(lock, NULL);
}

static inline void lock_release(struct lock *lock)
{
	if (atomic_exchange(&lock->state, LOCK_FREE) == LOCK_CONTENDED)
		sys(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

#endif
