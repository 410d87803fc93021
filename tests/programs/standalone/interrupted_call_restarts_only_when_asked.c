/* SPDX-License-Identifier: MIT */
/* A blocked read() runs the handler and restarts under SA_RESTART, else gives
 * EINTR; a sleep never restarts; an ignored signal interrupts nothing. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile int ticks_to_data;
static int ends[2];

static void on_tick(int sig)
{
	(void)sig;
	if (ticks_to_data && !--ticks_to_data && write(ends[1], "x", 1) != 1)
		_exit(1);
}

static void handle(void (*handler)(int), int flags)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

static int differs(const char *what, long result, long want)
{
	long got = result < 0 ? -errno : result;

	if (got != want)
		printf("%s gave %ld, not %ld\n", what, got, want);
	return got != want;
}

int main(void)
{
	struct timespec minute = { 60, 0 }, moment = { 0, 20000000 };
	int failed = differs("pipe", pipe(ends), 0);
	char byte;

	handle(on_tick, 0);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
	failed |= differs("read without SA_RESTART", read(ends[0], &byte, 1), -EINTR);

	handle(on_tick, SA_RESTART);
	ticks_to_data = 10;
	failed |= differs("read with SA_RESTART", read(ends[0], &byte, 1), 1);
	failed |= differs("sleep with SA_RESTART", nanosleep(&minute, NULL), -EINTR);

	handle(SIG_IGN, 0);
	failed |= differs("sleep with the signal ignored", nanosleep(&moment, NULL), 0);
	return failed;
}
