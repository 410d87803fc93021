/* SPDX-License-Identifier: MIT */
/* Finds the ELF file that an exec would run, and whether we can translate it. */
#include "base/sys.h"
#include "engine/linux/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

const char *obstacle_text(enum obstacle obstacle)
{
	static const char *const texts[] = {
		[OBSTACLE_NONE] = "can be translated",
		[OBSTACLE_MISSING] = "was not found",
		[OBSTACLE_INACCESSIBLE] = "cannot be reached: permission denied, or a bad path",
		[OBSTACLE_DIRECTORY] = "is a directory",
		[OBSTACLE_NOT_EXECUTABLE] = "is not executable: permission denied",
		[OBSTACLE_UNREADABLE] = "is executable but not readable",
		[OBSTACLE_PRIVILEGED] = "is setuid or setgid, or has file capabilities",
		[OBSTACLE_UNKNOWN_FORMAT] = "is neither an ELF program nor a #! script",
		[OBSTACLE_TRUNCATED] = "is truncated",
		[OBSTACLE_DAMAGED] = "has damaged ELF headers",
		[OBSTACLE_NOT_A_PROGRAM] = "is an object file or a library, not a program",
		[OBSTACLE_32_BIT] = "is a 32-bit program",
		[OBSTACLE_FOREIGN] = "is for another architecture than x86-64",
		[OBSTACLE_NESTED_SCRIPTS] = "is the end of a chain of more than 5 scripts",
		[OBSTACLE_NO_DESCRIPTOR] = "cannot be opened: too many open files",
	};

	return texts[obstacle];
}

static bool is_privileged(const char *path, const struct stat *file)
{
	bool sets_user = (file->st_mode & S_ISUID) && file->st_uid != sys(SYS_geteuid);
	bool sets_group = (file->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP) &&
			  file->st_gid != sys(SYS_getegid);

	if ((sets_user || sets_group) && sys(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1)
		return true;
	return sys(SYS_getxattr, path, "security.capability", NULL, 0) > 0 && sys(SYS_geteuid);
}

static enum obstacle open_executable(const char *path, int *fd, bool *privileged)
{
	struct stat file = { 0 };
	long result = sys(SYS_stat, path, &file);

	if (result)
		return result == -ENOENT || result == -ENOTDIR ? OBSTACLE_MISSING
							       : OBSTACLE_INACCESSIBLE;
	if (S_ISDIR(file.st_mode))
		return OBSTACLE_DIRECTORY;
	result = sys(SYS_faccessat2, AT_FDCWD, path, X_OK, AT_EACCESS);
	if (result == -ENOSYS || result == -EPERM)
		result = sys(SYS_access, path, X_OK);
	if (result || !S_ISREG(file.st_mode))
		return OBSTACLE_NOT_EXECUTABLE;
	*privileged = is_privileged(path, &file);
	result = sys(SYS_open, path, O_RDONLY);
	if (result == -EMFILE || result == -ENFILE)
		return OBSTACLE_NO_DESCRIPTOR;
	if (result < 0)
		return *privileged ? OBSTACLE_PRIVILEGED : OBSTACLE_UNREADABLE;
	*fd = (int)result;
	return OBSTACLE_NONE;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* As the kernel does: the interpreter, then the rest of the line as one argument. */
static const char *split_script_line(char *line, struct program *program)
{
	char *name = line + 2, *end = name, *argument;

	while (*end && *end != '\n')
		end++;
	while (is_blank(*name))
		name++;
	for (argument = name; argument < end && !is_blank(*argument);)
		argument++;
	/* A name that fills the buffer may have been cut short. */
	if (name == end || argument == line + SCRIPT_LINE_BYTES)
		return NULL;
	if (end == line + SCRIPT_LINE_BYTES)
		end--;
	while (is_blank(end[-1]))
		end--;
	*end = '\0';
	while (argument < end && is_blank(*argument))
		*argument++ = '\0';
	if (argument < end)
		program->words[program->nr_words++] = argument;
	program->words[program->nr_words++] = name;
	return name;
}

static enum obstacle check_elf(struct program *program, bool privileged)
{
	struct elf_headers elf;
	enum obstacle obstacle =
		elf_read(program->fd, &elf, program->loader, sizeof(program->loader));
	char its_loader[SCRIPT_LINE_BYTES];
	int fd;

	if (obstacle || privileged)
		return obstacle ? obstacle : OBSTACLE_PRIVILEGED;
	if (!program->loader[0])
		return OBSTACLE_NONE;
	program->culprit = program->loader;
	obstacle = open_executable(program->loader, &fd, &privileged);
	if (obstacle)
		return obstacle;
	obstacle = elf_read(fd, &elf, its_loader, sizeof(its_loader));
	sys(SYS_close, fd);
	return obstacle == OBSTACLE_UNKNOWN_FORMAT ? OBSTACLE_DAMAGED : obstacle;
}

enum obstacle program_open(const char *path, const char *name, struct program *program)
{
	program->culprit = NULL;
	program->nr_words = 0;
	for (int depth = 0;; depth++) {
		char *line = memset(program->lines[depth], 0, sizeof(program->lines[0]));
		bool privileged;
		enum obstacle obstacle = open_executable(path, &program->fd, &privileged);

		if (obstacle)
			return obstacle;
		sys(SYS_pread64, program->fd, line, SCRIPT_LINE_BYTES, 0);
		if (line[0] != '#' || line[1] != '!') {
			obstacle = check_elf(program, privileged);
			if (obstacle)
				sys(SYS_close, program->fd);
			return obstacle;
		}
		sys(SYS_close, program->fd);
		if (depth == SCRIPT_DEPTH)
			return OBSTACLE_NESTED_SCRIPTS;
		if (!depth)
			program->words[program->nr_words++] = name;
		path = split_script_line(line, program);
		if (!path)
			return OBSTACLE_UNKNOWN_FORMAT;
		program->culprit = path;
	}
}
