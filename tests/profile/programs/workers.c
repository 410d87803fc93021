/* SPDX-License-Identifier: MIT */
/* Starts a worker, lets it work, and has it end in the way that the argument names. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *how;

static int is(const char *name)
{
	return !strcmp(how, name);
}

__attribute__((noinline)) static void in_worker(void)
{
	long turns = 1000000;

	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
}

static int work(int ready, int orders)
{
	char byte = 0;

	setpgid(0, 0);
	if (is("parent-death") || is("suicide-of-dependant"))
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	in_worker();
	if (write(ready, &byte, 1) != 1)
		return 1;
	if (is("crash") || is("suicide") || is("suicide-of-dependant"))
		kill(getpid(), is("crash") ? SIGUSR1 : SIGKILL);
	if (!is("pipe") || read(orders, &byte, 1))
		return pause();
	in_worker();
	return 0;
}

static long end(pid_t worker)
{
	FILE *file;

	if (is("kill") || is("unwaited"))
		return kill(worker, SIGKILL);
	if (is("term"))
		return kill(worker, SIGTERM);
	if (is("group"))
		return kill(-worker, SIGKILL);
	if (is("pidfd"))
		return syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, worker, 0), SIGKILL,
			       NULL, 0);
	if (!is("stranger"))
		return 0;
	file = fopen("pid", "w");
	return !file || fprintf(file, "%d\n", worker) < 0 || fclose(file);
}

int main(int argc, char **argv)
{
	int ready[2], orders[2];
	pid_t worker;
	char byte;

	if (argc != 2 || pipe(ready) || pipe(orders))
		return 2;
	how = argv[1];
	worker = fork();
	if (!worker)
		return close(orders[1]) || work(ready[1], orders[0]);
	if (worker < 0 || read(ready[0], &byte, 1) != 1 || end(worker))
		return 1;
	return !is("unwaited") && !is("parent-death") && !is("pipe") && wait(NULL) != worker;
}
