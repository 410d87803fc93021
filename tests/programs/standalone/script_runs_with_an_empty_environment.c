/* SPDX-License-Identifier: MIT */
/* Exec of a #! script gives its interpreter the line's one argument, the
 * script's path and the caller's arguments; an empty environment stays empty. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

static int differs(const char *what, const char *got, const char *want)
{
	if (got && !strcmp(got, want))
		return 0;
	printf("%s is \"%s\", not \"%s\"\n", what, got ?: "(null)", want);
	return 1;
}

static int interpret(char **argv)
{
	return differs("argv[0]", argv[0], "./interpreter") ||
	       differs("argv[1]", argv[1], "-a -b") || differs("argv[2]", argv[2], "./script") ||
	       differs("argv[3]", argv[3], "last") ||
	       differs("argv[4]", argv[4] ?: "absent", "absent") ||
	       differs("AT_EXECFN", (char *)getauxval(AT_EXECFN), "./script") ||
	       differs("environ[0]", environ[0] ?: "absent", "absent");
}

int main(int argc, char **argv)
{
	char dir[] = P_tmpdir "/script.XXXXXX", self[4096];
	int fd, status = -1;

	if (argc > 1)
		return interpret(argv);
	if (!realpath("/proc/self/exe", self) || !mkdtemp(dir) || chdir(dir) ||
	    symlink(self, "interpreter") || (fd = creat("script", 0700)) < 0) {
		perror("making the script");
		return 1;
	}
	dprintf(fd, "#! ./interpreter  -a -b \n");
	close(fd);
	if (!fork()) {
		execve("./script", (char *[]){ "dropped", "last", NULL }, (char *[]){ NULL });
		perror("execve");
		_exit(1);
	}
	wait(&status);
	unlink("script");
	unlink("interpreter");
	rmdir(dir);
	if (status)
		printf("the script ended with wait status %#x\n", status);
	return !!status;
}
