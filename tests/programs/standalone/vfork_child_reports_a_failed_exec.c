/* SPDX-License-Identifier: MIT */
/* A vfork() or posix_spawn() child shares its parent's memory, so the parent
 * learns why an exec failed; it does not share the parent's signal handlers. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static char *const args[] = { "sh", "-c", "exit 9", NULL };
static volatile int child_errno, handled;

static void on_usr1(int sig)
{
	(void)sig;
	handled++;
}

static int differs(const char *what, int got, int want)
{
	if (got != want)
		printf("%s: %d, not %d\n", what, got, want);
	return got != want;
}

static int exit_code(pid_t pid)
{
	int status;

	return waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static int spawn(pid_t *pid, const char *path)
{
	return posix_spawn(pid, path, NULL, NULL, args, environ);
}

int main(void)
{
	pid_t pid;
	int failed;

	signal(SIGUSR1, on_usr1);
	pid = vfork();
	if (!pid) {
		signal(SIGUSR1, SIG_IGN);
		execv("/dev/null/sh", args);
		child_errno = errno;
		_exit(3);
	}
	failed = differs("errno left by the vfork child", child_errno, ENOTDIR);
	failed |= differs("its exit code", exit_code(pid), 3);
	failed |= differs("spawning a missing file", spawn(&pid, "/no/such/file"), ENOENT);
	failed |= differs("spawning a non-executable", spawn(&pid, "/etc/passwd"), EACCES);
	failed |= differs("spawning a shell", spawn(&pid, "/bin/sh"), 0);
	failed |= differs("its exit code", exit_code(pid), 9);
	raise(SIGUSR1);
	return failed | differs("runs of the parent's handler", handled, 1);
}
