/* SPDX-License-Identifier: MIT */
/* Every descriptor above 2 is the program's to dup2() over and to close; then
 * none is left, the next open() gives 3, and starting a child still works. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

static int fail(const char *what, int number)
{
	printf("%s %d\n", what, number);
	return 1;
}

/* Return: an open descriptor above 2, or 0 if there is none. */
static int survivor(void)
{
	DIR *dir = opendir("/proc/self/fd");
	struct dirent *entry;
	int found = 0;

	while ((entry = readdir(dir)))
		if (atoi(entry->d_name) > 2 && atoi(entry->d_name) != dirfd(dir))
			found = atoi(entry->d_name);
	closedir(dir);
	return found;
}

int main(void)
{
	int limit = (int)MIN(sysconf(_SC_OPEN_MAX), 1 << 16), fd, status;

	for (fd = 3; fd < limit; fd++)
		if (dup2(1, fd) != fd)
			return fail("dup2() refused descriptor", fd);
	for (fd = 3; fd < limit; fd += 2)
		if (close(fd))
			return fail("close() refused descriptor", fd);
	if (close_range(3, ~0U, 0))
		return fail("close_range() failed from descriptor", 3);
	fd = survivor();
	if (fd)
		return fail("/proc/self/fd still lists descriptor", fd);
	fd = open("/dev/null", O_RDONLY);
	if (fd != 3)
		return fail("the next open() gave", fd);
	status = system("exit 5");
	return status == 5 << 8 ? 0 : fail("a child ended with wait status", status);
}
