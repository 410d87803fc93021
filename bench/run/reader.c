/* SPDX-License-Identifier: MIT */
/*
 * A library to preload, which interrupts any program 1,000 times a second. If BENCH_READS is set,
 * it counts the program's instructions, and reads them each time.
 */
#include "event.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

static int fd = -1;

static void on_timer(int signal)
{
	uint64_t count = 0;

	(void)signal;
	if (fd >= 0 && (read(fd, &count, sizeof(count)) < 0 || !count))
		_exit(1);
}

__attribute__((constructor)) static void start(void)
{
	const struct timeval millisecond = { .tv_usec = 1000 };

	if (getenv("BENCH_READS")) {
		fd = open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
		if (fd < 0)
			_exit(1);
	}
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_timer, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ millisecond, millisecond }, NULL);
}
