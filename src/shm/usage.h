/* SPDX-License-Identifier: MIT */
/* The kernel's accounting of one thread. The runtime uses this too. */
#ifndef SHM_USAGE_H
#define SHM_USAGE_H

#include "shm/shm.h"

#include <sys/resource.h>

/* These update the record's usage and name. What cannot be read stays as it was. */
void usage_sample_self(struct thread_record *thread, bool migrations);
void usage_sample(struct thread_record *thread, int pid, bool migrations);

void usage_add(struct kernel_usage *sum, const struct kernel_usage *more);
struct kernel_usage usage_from_rusage(const struct rusage *rusage);

#endif
