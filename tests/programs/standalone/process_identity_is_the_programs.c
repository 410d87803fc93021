/* SPDX-License-Identifier: MIT */
/* /proc/self/exe, cmdline, environ and auxv and AT_EXECFN describe the program
 * itself, also after it execs /proc/self/exe with a chosen name and environment. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define EXPECT(holds) ((holds) ? 0 : (printf("not so: %s\n", #holds), failed = 1))

extern char _start[], __ehdr_start[];
static char buffer[1 << 21];
static int failed;

static size_t load(const char *path)
{
	FILE *file = fopen(path, "re");

	return file ? fread(buffer, 1, sizeof(buffer) - 1, file) : 0;
}

static int lists(const char *path, char **strings)
{
	size_t size = load(path), at = 0;

	for (; *strings; at += strlen(*strings++) + 1)
		if (at >= size || strcmp(buffer + at, *strings) != 0)
			return 0;
	return at == size;
}

int main(int argc, char **argv)
{
	char *execfn = (char *)getauxval(AT_EXECFN), **end = environ;
	char target[4096] = "", real[4096] = "";
	size_t size;

	while (*end++)
		;
	EXPECT(readlink("/proc/self/exe", target, sizeof(target) - 1) > 0);
	EXPECT(realpath(execfn, real) && !strcmp(target, real));
	EXPECT(load("/proc/self/exe") && !memcmp(buffer, __ehdr_start, sizeof(Elf64_Ehdr)));
	EXPECT(lists("/proc/self/cmdline", argv));
	EXPECT(lists("/proc/self/environ", environ));
	EXPECT((size = load("/proc/self/auxv")) && !memcmp(buffer, end, size));
	EXPECT(getauxval(AT_ENTRY) == (unsigned long)_start);
	if (argc > 1) {
		EXPECT(!strcmp(argv[0], "another name") && !strcmp(execfn, "/proc/self/exe"));
		EXPECT(environ[0] && !strcmp(environ[0], "ONLY=this") && !environ[1]);
	} else if (!failed) {
		EXPECT(!execle("/proc/self/exe", "another name", "", NULL,
			       (char *[]){ "ONLY=this", NULL }));
	}
	return failed;
}
