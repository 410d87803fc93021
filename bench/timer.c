// SPDX-License-Identifier: MIT
/*
 * bench-timer LOG LABEL COMMAND...: runs a command, and appends "LABEL CPU WALL PEAK" to LOG.
 * Times are seconds and the peak is KB; all three cover the whole process tree.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long process_peak_kb(long pid)
{
	static const char field[] = "VmHWM:";
	char line[256];
	long peak = 0;
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%ld/status", pid);
	status = fopen(line, "r");
	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, field, strlen(field)))
			peak = strtol(line + strlen(field), NULL, 10);
	fclose(status);
	return peak;
}

/* Pages that two processes share count twice, so this errs on the high side. */
static long descendants_peak_kb(long pid)
{
	char text[1024], *next = text;
	long child, sum = 0;
	FILE *children;

	snprintf(text, sizeof(text), "/proc/%ld/task/%ld/children", pid, pid);
	children = fopen(text, "r");
	if (!children)
		return 0;
	if (fgets(text, sizeof(text), children))
		while ((child = strtol(next, &next, 10)) > 0)
			sum += process_peak_kb(child) + descendants_peak_kb(child);
	fclose(children);
	return sum;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* The kernel reports only the largest single process, so the sum is sampled while we wait. */
static long wait_for_tree(pid_t command, const sigset_t *child_signal, int *command_status)
{
	const struct timespec interval = { .tv_nsec = 20000000 };
	long peak = 0;

	for (;;) {
		int status;
		pid_t pid = waitpid(-1, &status, WNOHANG);

		if (pid < 0)
			return peak;
		if (pid == command)
			*command_status = status;
		if (!pid && sigtimedwait(child_signal, NULL, &interval) < 0) {
			long sum = descendants_peak_kb(getpid());

			peak = sum > peak ? sum : peak;
		}
	}
}

int main(int argc, char **argv)
{
	sigset_t child_signal, original;
	struct rusage usage;
	double start, wall;
	int status = 0;
	pid_t command;
	FILE *log;
	long peak;

	if (argc < 4) {
		fputs("usage: bench-timer LOG LABEL COMMAND...\n", stderr);
		return 2;
	}
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, &original);

	start = now();
	command = fork();
	if (command <= 0) {
		sigprocmask(SIG_SETMASK, &original, NULL);
		if (!command)
			execvp(argv[3], argv + 3);
		perror(argv[3]);
		return 127;
	}
	peak = wait_for_tree(command, &child_signal, &status);
	wall = now() - start;
	if (status)
		return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);

	getrusage(RUSAGE_CHILDREN, &usage);
	log = fopen(argv[1], "a");
	if (!log) {
		perror(argv[1]);
		return 1;
	}
	fprintf(log, "%s %.6f %.6f %ld\n", argv[2],
		seconds(usage.ru_utime) + seconds(usage.ru_stime), wall,
		peak > usage.ru_maxrss ? peak : usage.ru_maxrss);
	return fclose(log) != 0;
}
