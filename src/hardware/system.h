/* SPDX-License-Identifier: MIT */
/* All that this directory asks of Linux, as a table, so that the model can answer instead. */
#ifndef HARDWARE_SYSTEM_H
#define HARDWARE_SYSTEM_H

#include "util/clock.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define SYSTEM_PAGE 4096

/* Each fails as the call that it is named for does, and sets errno. */
struct system {
	int (*open)(const char *path, int flags);
	int (*close)(int descriptor);
	int (*access)(const char *path, int mode);
	ssize_t (*pread)(int descriptor, void *data, size_t size, off_t offset);
	ssize_t (*pwrite)(int descriptor, const void *data, size_t size, off_t offset);
	/* One page. Return: NULL on failure. */
	void *(*map)(int descriptor, uint64_t address, bool writable);
	void (*unmap)(void *page);
	/* One access of 4 or 8 @bytes. */
	uint64_t (*load)(const void *mapped, uint32_t bytes);
	void (*store)(void *mapped, uint32_t bytes, uint64_t value);
	int (*cpuid)(uint32_t cpu, uint32_t leaf, uint32_t subleaf, uint32_t registers[4]);
	/* Whether the kernel will count this process's user-mode instructions. */
	int (*try_perf_event)(void);
	uint64_t (*now_ns)(void);
	/* For one of the blocked @signals, by that clock; NULL if the clock is the real one. */
	bool (*wait)(const sigset_t *signals, uint64_t deadline_ns, siginfo_t *info);
};

extern const struct system linux_system;

/* Reads a file's first line. Return: false, with @text empty, if it cannot, or it is too long. */
bool system_read_line(const struct system *system, const char *path, char *text, size_t size);

#endif
