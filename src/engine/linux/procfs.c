/* SPDX-License-Identifier: MIT */
/* Emulates the files in /proc that would show the runtime instead of the program. */
#include "base/text.h"
#include "engine/linux/layout.h"
#include "engine/linux/syscall.h"
#include "engine/translate/code_map.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum proc_file {
	PROC_EXE,
	PROC_MEM,
	PROC_CMDLINE,
	PROC_ENVIRON,
	PROC_AUXV,
	PROC_OTHER
};

static enum proc_file file_named(const char *path, size_t *directory_length)
{
	static const char *const names[] = { "exe", "mem", "cmdline", "environ", "auxv" };
	enum proc_file file = 0;

	*directory_length = (size_t)(text_basename(path) - path);
	while (file < PROC_OTHER && strcmp(path + *directory_length, names[file]) != 0)
		file++;
	return file;
}

bool procfs_path_of(int fd, char *path)
{
	char link[32] = "/proc/self/fd/";
	long length;

	text_append_number(link, sizeof(link), (uint64_t)fd, 10);
	length = sys(SYS_readlink, link, path, PATH_MAX - 1);
	path[MAX(length, 0)] = '\0';
	return length > 0;
}

/* Return: the process that the directory describes, or 0. The kernel resolves the spelling. */
static int owner_of(int directory, const char *path, size_t length)
{
	char parent[PATH_MAX];
	const char *rest;
	long fd;

	if (text_after(path, "/proc/self/") == path + length)
		return (int)sys(SYS_getpid);
	text_copy(parent, length + 1, path);
	fd = sys(SYS_openat, directory, length ? parent : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	procfs_path_of((int)fd, parent);
	sys(SYS_close, fd);
	rest = text_after(parent, "/proc/");
	return rest ? (int)text_read_number(&rest) : 0;
}

static bool is_ours(int pid)
{
	return pid && !sys(SYS_tgkill, sys(SYS_getpid), pid, 0);
}

/* No descriptor of the executable is kept, so one that was replaced is shown as deleted. */
static const char *own_executable(void)
{
	static const char deleted[] = " (deleted)";
	static char lost[PATH_MAX + sizeof(deleted)];
	size_t length = strlen(layout.executable), suffix = sizeof(deleted) - 1;
	struct stat now = { 0 };
	long error = sys(SYS_stat, layout.executable, &now);

	if (error ? error != -ENOENT
		  : now.st_dev == layout.file.st_dev && now.st_ino == layout.file.st_ino)
		return layout.executable;
	if (length > suffix && !strcmp(layout.executable + length - suffix, deleted))
		return layout.executable;
	memcpy(lost, layout.executable, length);
	memcpy(lost + length, deleted, sizeof(deleted));
	return lost;
}

const char *procfs_executable(int directory, const char *path)
{
	size_t length;
	int pid = file_named(path, &length) == PROC_EXE ? owner_of(directory, path, length) : 0;

	if (!pid)
		return NULL;
	return is_ours(pid) ? own_executable() : engine.client->program_of(pid);
}

static long read_link(const char *target, uint64_t buffer, int size)
{
	size_t length = MIN(strlen(target), (size_t)size);

	if (size <= 0)
		return -EINVAL;
	return guest_write(buffer, target, length) ? -EFAULT : (long)length;
}

static long open_snapshot(enum proc_file file, uint64_t flags)
{
	struct range range = file == PROC_CMDLINE   ? layout.arguments
			     : file == PROC_ENVIRON ? layout.environment
						    : layout.auxiliary;
	long fd = sys(SYS_memfd_create, "proc", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);

	if (fd >= 0)
		sys(SYS_pwrite64, fd, range.start, range.end - range.start, 0);
	return fd;
}

static bool opens(long number)
{
	return number == SYS_open || number == SYS_openat || number == SYS_openat2;
}

static uint64_t open_flags(long number, const uint64_t *arguments)
{
	uint64_t flags = 0;

	if (number != SYS_openat2)
		return arguments[number == SYS_open ? 1 : 2];
	guest_read(&flags, arguments[2], sizeof(flags));
	return flags;
}

static bool follows_links(long number, const uint64_t *arguments)
{
	if (opens(number))
		return !(open_flags(number, arguments) & O_NOFOLLOW);
	return number == SYS_stat ||
	       !(arguments[number == SYS_statx ? 2 : 3] & AT_SYMLINK_NOFOLLOW);
}

long procfs_syscall(struct thread *thread, long number, uint64_t *arguments)
{
	bool at = number != SYS_open && number != SYS_readlink && number != SYS_stat;
	int directory = at ? (int)arguments[0] : AT_FDCWD;
	enum proc_file file = PROC_OTHER;
	char path[PATH_MAX];
	size_t length = 0;

	if (arguments[at] && guest_read_string(path, arguments[at], sizeof(path)) > 0)
		file = file_named(path, &length);
	if (file == PROC_EXE) {
		const char *target = procfs_executable(directory, path);

		if (target && (number == SYS_readlink || number == SYS_readlinkat))
			return read_link(target, arguments[at + 1], (int)arguments[at + 2]);
		if (target && follows_links(number, arguments))
			arguments[at] = (uint64_t)target;
	} else if (file != PROC_OTHER && opens(number) &&
		   is_ours(owner_of(directory, path, length))) {
		uint64_t flags = open_flags(number, arguments);

		if (file != PROC_MEM && (!layout.kernel_informed ||
					 (thread_confinement(thread) & CONFINED_AS_OTHER_USER)))
			return open_snapshot(file, flags);
		/* Writes to this file ignore the protection of a page. */
		if (file == PROC_MEM && (flags & O_ACCMODE) != O_RDONLY) {
			engine_lock();
			code_map_distrust_all();
			engine_unlock();
		}
	}
	return guest_syscall(thread, number, arguments);
}
