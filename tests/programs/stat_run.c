// SPDX-License-Identifier: MIT
/* Runs a command, and reads what it printed. */
#include "stat_run.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 30000

static void read_back(int file, char *text, size_t size)
{
	ssize_t got = pread(file, text, size - 1, 0);

	close(file);
	assert_true(got >= 0);
	text[got] = '\0';
}

void run_command(char *const *argv, void (*prepare)(void), struct printed *printed)
{
	int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC), status;
	pid_t pid = fork();

	if (!pid) {
		setpgid(0, 0);
		signal(SIGINT, SIG_DFL); /* a shell's background jobs ignore it */
		dup2(out, STDOUT_FILENO);
		dup2(err, STDERR_FILENO);
		if (prepare)
			prepare();
		execv(argv[0], argv);
		_exit(127);
	}
	assert_true(pid > 0);
	for (int waited = 0; !waitpid(pid, &status, WNOHANG); waited++) {
		if (waited == PATIENCE_MS)
			kill(-pid, SIGKILL);
		usleep(1000);
	}
	printed->status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
	read_back(out, printed->out, sizeof(printed->out));
	read_back(err, printed->err, sizeof(printed->err));
}

uint64_t count_of(const struct printed *printed, const char *thread, const char *event)
{
	char label[64];

	snprintf(label, sizeof(label), ",,%s", event);
	for (const char *line = printed->err; *line; line += strspn(line, "\n")) {
		const char *field = *thread ? line + strcspn(line, ",\n") + 1 : line;
		char *rest;
		uint64_t count = strtoull(field, &rest, 10);

		if (!strncmp(line, thread, strlen(thread)) && rest != field &&
		    !strncmp(rest, label, strlen(label)))
			return count;
		line += strcspn(line, "\n");
	}
	fail_msg("no count of %s %s in:\n%s", thread, event, printed->err);
	return 0;
}

void assert_mentions(const char *text, const char *phrase)
{
	if (!strstr(text, phrase))
		fail_msg("no \"%s\" in:\n%s", phrase, text);
}
