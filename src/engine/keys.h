/* SPDX-License-Identifier: MIT */
/*
 * Protection keys. The CPU holds the program's rights, except that key 0 stays open: counters and
 * the engine's memory are under it. A thread that restricts key 0 runs by single steps, and the
 * dispatcher judges each access.
 */
#ifndef ENGINE_KEYS_H
#define ENGINE_KEYS_H

#include <stdbool.h>
#include <stdint.h>

struct shape;
struct thread;

struct thread_keys {
	uint8_t key_0;		  /* its two bits of PKRU, as the program set them */
	bool stepping;		  /* they are set, or the next instruction will set them */
	uint64_t unreadable_code; /* where a check of code has just been denied, or 0 */
};

/* The program's PKRU. Without protection keys these, and the next two, do nothing. */
uint32_t keys_read(const struct thread *thread);
void keys_write(struct thread *thread, uint32_t rights);

/* No key restricts a fetch, so the engine reads code between these. */
uint32_t keys_open(void);
void keys_close(uint32_t rights);

/* Runs rdpkru or wrpkru. Return: false if it raised a fault. */
bool keys_emulate(struct thread *thread, const struct shape *shape);

/* Needs the lock. Return: whether key 0 denies the next instruction an access, and which. */
bool keys_deny(struct thread *thread, const struct shape *shape, uint64_t *address, bool *writing);

/* Needs the lock. If a check was denied, those of its page will open the keys from now on. */
void keys_note_unreadable_code(struct thread *thread);

#endif
