/* SPDX-License-Identifier: MIT */
/* Takes eight counters for pinned events of its own, and then calls a function 1000 times. */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

static __attribute__((noinline)) void called(void)
{
	__asm__ volatile("");
}

int main(void)
{
	struct perf_event_attr branches = { .type = PERF_TYPE_HARDWARE,
					    .size = sizeof(branches),
					    .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
					    .pinned = 1,
					    .exclude_kernel = 1 };

	for (int i = 0; i < 8; i++)
		if (syscall(SYS_perf_event_open, &branches, 0, -1, -1, 0) < 0)
			return 1;
	for (int i = 0; i < 1000; i++)
		called();
	return 0;
}
