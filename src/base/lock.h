/* SPDX-License-Identifier: MIT */
/* A mutex that needs no thread library. Zero is unlocked. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include "base/sys.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <time.h>

#define LOCK_SPINS 100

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

static inline void lock_take(struct lock *lock)
{
	if (lock_try(lock))
		return;
	/* Most holders are done in less time than it takes to sleep. */
	for (int spin = 0; spin < LOCK_SPINS; spin++) {
		__builtin_ia32_pause();
		if (atomic_load(&lock->state) == LOCK_FREE && lock_try(lock))
			return;
	}
	while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
		sys(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED, NULL);
}

static inline void lock_release(struct lock *lock)
{
	if (atomic_exchange(&lock->state, LOCK_FREE) == LOCK_CONTENDED)
		sys(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

#endif
