/* SPDX-License-Identifier: MIT */
/*
 * Served memory: that whose page faults the program serves itself, through userfaultfd. The thread
 * that serves them may need the engine's lock, so the lock's holder never waits for such a fault:
 * it translates from a copy that was made without the lock, and rouses threads that hold up a
 * flush.
 */
#ifndef ENGINE_LINUX_USERFAULTFD_H
#define ENGINE_LINUX_USERFAULTFD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct thread;

/* Enough for a block. */
struct code_copy {
	uint64_t start;
	size_t size;
	uint32_t changes; /* code_map_served_changes(), before it was made */
	uint8_t bytes[512];
};

/* For every ioctl(). */
long userfaultfd_ioctl(struct thread *thread, const uint64_t *arguments);

/*
 * Copies the code from @pc on, to at least @wanted. The lock is released meanwhile.
 * Return: false if reading it faults.
 */
bool userfaultfd_copy(struct code_copy *copy, uint64_t pc, uint64_t wanted);

/* Needs the lock. Return: false if @copy is NULL, is out of date, or lacks these bytes. */
bool userfaultfd_fetch(const struct code_copy *copy, void *to, uint64_t from, size_t size);

/* Asks a busy thread to leave its fragment, if it sleeps. That may have to be repeated. */
void userfaultfd_rouse(const struct thread *thread);

#endif
