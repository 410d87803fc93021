/* SPDX-License-Identifier: MIT */
/* flags: -fexceptions */
/* From inside a handler, backtrace() finds the interrupted callers, and
 * pthread_cancel() unwinds through the signal frame and runs their cleanups. */
#include <execinfo.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void *volatile return_address;
static volatile int found, cleaned;
static sem_t parked;

static void on_usr1(int sig)
{
	void *frames[32];
	int depth = backtrace(frames, 32);

	(void)sig;
	while (depth--)
		found |= frames[depth] == return_address;
	sem_post(&parked);
	for (;;)
		pause();
}

static __attribute__((noipa)) int interrupted(void)
{
	return_address = __builtin_return_address(0);
	return raise(SIGUSR1) + 1;
}

static void clean(int *token)
{
	cleaned = *token;
}

static void *worker(void *unused)
{
	int token __attribute__((cleanup(clean))) = 42;

	(void)unused;
	/* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): clean() reads it */
	token = interrupted();
	return NULL;
}

int main(void)
{
	pthread_t thread;
	void *result;

	backtrace(&result, 1); /* loads the unwinder, which a handler must not do */
	sem_init(&parked, 0, 0);
	signal(SIGUSR1, on_usr1);
	pthread_create(&thread, NULL, worker, NULL);
	sem_wait(&parked);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	if (found && cleaned == 42 && result == PTHREAD_CANCELED)
		return 0;
	printf("caller found: %d, cleanup saw %d, thread result %p\n", found, cleaned, result);
	return 1;
}
