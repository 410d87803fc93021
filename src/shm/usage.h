/* SPDX-License-Identifier: MIT */
/* The kernel's accounting of a thread: CPU time, page faults, context switches, migrations. */
#ifndef SHM_USAGE_H
#define SHM_USAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

#define USAGE_UNKNOWN UINT64_MAX

/* It includes the translator's own share. */
struct kernel_usage {
	uint64_t user_ns;
	uint64_t system_ns;
	uint64_t minor_faults;
	uint64_t major_faults;
	uint64_t context_switches;
	uint64_t migrations; /* USAGE_UNKNOWN if not asked for, or if the kernel does not tell */
};

struct thread_record;

/* These update the record's usage and name. What cannot be read stays as it was. */
void usage_read_self(struct thread_record *thread, bool migrations);
void usage_read(struct thread_record *thread, int pid, bool migrations);

/* Return: whether the kernel reports migrations. */
bool usage_has_migrations(void);

void usage_add(struct kernel_usage *sum, const struct kernel_usage *more);
struct kernel_usage usage_from_rusage(const struct rusage *rusage);

#endif
