/* SPDX-License-Identifier: MIT */
/* sigsuspend(), ppoll(), pselect() and epoll_pwait() take a pending signal at
 * once, run its handler under their own mask, then put the old mask back. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>

static const char *const names[] = { "sigsuspend", "ppoll", "pselect", "epoll_pwait" };
static volatile int calls, during;

/* Bit 0: SIGUSR1 is blocked. Bit 1: SIGUSR2 is. */
static int blocked(void)
{
	sigset_t now;

	sigprocmask(SIG_BLOCK, NULL, &now);
	return sigismember(&now, SIGUSR1) | sigismember(&now, SIGUSR2) << 1;
}

static void on_usr1(int sig)
{
	(void)sig;
	calls++;
	during = blocked();
}

static int wait_under(int how, const sigset_t *mask)
{
	struct timespec patience = { 2, 0 };
	struct epoll_event event;

	if (how == 0)
		return sigsuspend(mask);
	if (how == 1)
		return ppoll(NULL, 0, &patience, mask);
	if (how == 2)
		return pselect(0, NULL, NULL, NULL, &patience, mask);
	return epoll_pwait(epoll_create1(0), &event, 1, 2000, mask);
}

int main(void)
{
	sigset_t usr1 = { 0 }, usr2 = { 0 };
	int failed = 0;

	sigaddset(&usr1, SIGUSR1);
	sigaddset(&usr2, SIGUSR2);
	signal(SIGUSR1, on_usr1);
	sigprocmask(SIG_SETMASK, &usr1, NULL);
	for (int how = 0; how < 4; how++) {
		int early, error;

		calls = during = 0;
		raise(SIGUSR1);
		early = calls;
		error = wait_under(how, &usr2) < 0 ? errno : 0;
		if (!early && error == EINTR && calls == 1 && during == 3 && blocked() == 1)
			continue;
		printf("%s: errno %d, %d calls (%d early), mask %d inside, %d after\n", names[how],
		       error, calls, early, during, blocked());
		failed = 1;
	}
	return failed;
}
