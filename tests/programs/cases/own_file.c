// SPDX-License-Identifier: MIT
/* /proc/self/exe, once the program's file has no name or another one. */
#include "case.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define OWN_LINK "/proc/self/exe"

static int copy_self_to(int to)
{
	int from = open(OWN_LINK, O_RDONLY | O_CLOEXEC);

	CHECK(from >= 0 && to >= 0);
	while (sendfile(to, from, NULL, MB) > 0)
		;
	close(from);
	return to;
}

static char **next_life(char *which)
{
	char **again = arguments_again();

	again[2] = which;
	return again;
}

static void start_copy(void)
{
	close(copy_self_to(open("copy", O_WRONLY | O_CREAT, 0755)));
	CHECK(!execv("copy", next_life("second")));
}

/* With them, the kernel opens the file behind any mapping. */
static void drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };

	CHECK(!syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){ 0 }));
}

static void check_link(const char *end)
{
	char name[PATH_MAX] = "";
	size_t length = (size_t)readlink(OWN_LINK, name, sizeof(name) - 1);

	CHECK(length >= strlen(end) && !strcmp(name + length - strlen(end), end));
	CHECK(!strstr(name, "copy of"));
}

static void check_contents(void)
{
	int lowest = dup(0), original;
	struct statx extended;
	struct stat file;
	char *ours;

	close(lowest);
	CHECK(open(OWN_LINK, O_RDONLY) == lowest &&
	      (original = open(own_path, O_RDONLY)) == lowest + 1);
	CHECK(!stat(OWN_LINK, &file) && file.st_size == lseek(original, 0, SEEK_END));
	CHECK(!statx(AT_FDCWD, OWN_LINK, 0, STATX_BASIC_STATS, &extended));
	CHECK(extended.stx_ino == file.st_ino && extended.stx_mode == file.st_mode &&
	      !file.st_nlink);
	ours = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, lowest, 0);
	CHECK(!memcmp(ours, mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, original, 0),
		      (size_t)file.st_size));
	closefrom(lowest);
}

/* Lives once with whatever capabilities it has, and once more without. */
static void check_and_restart(const char *end)
{
	check_link(end);
	check_contents();
	drop_capabilities();
	check_contents();
	if (!strcmp(arguments[2], "second"))
		CHECK(!execv(OWN_LINK, next_life("third")));
}

CASE(deleted_program_reopens_and_restarts_itself)
{
	if (!is_second_life())
		start_copy();
	unlink("copy");
	check_and_restart("/copy (deleted)");
}

CASE(replaced_program_is_still_the_old_one)
{
	if (!is_second_life())
		start_copy();
	close(creat("new", 0755));
	CHECK(!rename("new", "copy"));
	check_and_restart("/copy (deleted)");
}

CASE(program_in_a_memfd_reopens_and_restarts_itself)
{
	if (!is_second_life())
		CHECK(!fexecve(copy_self_to(memfd_create("copy", MFD_CLOEXEC)), next_life("second"),
			       environ));
	check_and_restart("/memfd:copy (deleted)");
}

CASE(program_that_is_being_written_does_not_start)
{
	int writer;

	if (is_second_life())
		exit(!strcmp(arguments[2], "wrong"));
	writer = copy_self_to(open("copy", O_WRONLY | O_CREAT, 0755));
	FAILS_WITH(execv("copy", next_life("wrong")), ETXTBSY);
	close(writer);
	CHECK(!execv("copy", next_life("second")));
}

CASE(moved_program_has_its_new_name)
{
	struct stat file, moved;

	if (!is_second_life())
		start_copy();
	drop_capabilities();
	CHECK(!rename("copy", "moved"));
	check_link("/moved");
	CHECK(!fstat(open(OWN_LINK, O_RDONLY), &file) && !stat("moved", &moved));
	CHECK(file.st_ino == moved.st_ino);
	FAILS_WITH(open(OWN_LINK, O_WRONLY), ETXTBSY);
}
