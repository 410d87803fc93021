/* SPDX-License-Identifier: MIT */
/* Copies the host's files into a cpio archive, with the links and libraries that they need. */
#include "vm/initramfs.h"

#include "base/array.h"
#include "base/text.h"
#include "supervisor/command.h"
#include "util/memory.h"
#include "vm/libarchive.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define MAX_LINKS   40 /* in one path, as in Linux */
#define SCRIPT_LINE 256

static void fail(struct initramfs *initramfs, const char *path)
{
	error_set_first(initramfs->error, "cannot give '%s' to the guest: %s", path,
			strerror(errno));
}

static void check(struct initramfs *initramfs, bool succeeded, const char *path)
{
	if (!succeeded)
		error_set_first(initramfs->error, "cannot put '%s' in the initramfs: %s", path,
				libarchive.error_string(initramfs->archive));
}

void initramfs_begin(struct initramfs *initramfs, int descriptor, struct error *error)
{
	*initramfs = (struct initramfs){ memory_checked(libarchive.write_new()), .error = error };
	libarchive.write_set_format_cpio_newc(initramfs->archive);
	check(initramfs, libarchive.write_open_fd(initramfs->archive, descriptor) == ARCHIVE_OK,
	      "/");
}

bool initramfs_end(struct initramfs *initramfs)
{
	check(initramfs, libarchive.write_close(initramfs->archive) == ARCHIVE_OK, "/");
	libarchive.write_free(initramfs->archive);
	return !error_is_set(initramfs->error);
}

void initramfs_free(struct initramfs *initramfs)
{
	for (size_t i = 0; i < initramfs->nr_programs; i++)
		free(initramfs->programs[i]);
	free(initramfs->programs);
	free(initramfs->change_times);
	names_free(&initramfs->paths);
}

bool initramfs_has(const struct initramfs *initramfs, const char *path)
{
	return names_find(&initramfs->paths, path) != NAME_NONE;
}

bool initramfs_has_latest(const struct initramfs *initramfs, const char *path,
			  const struct stat *now)
{
	const uint32_t name = names_find(&initramfs->paths, path);

	return name != NAME_NONE &&
	       initramfs->change_times[name - 1].tv_sec == now->st_ctim.tv_sec &&
	       initramfs->change_times[name - 1].tv_nsec == now->st_ctim.tv_nsec;
}

/* Return: whether the entry is new, and now takes its data. All is root's, with one link. */
static bool add_entry(struct initramfs *initramfs, const char *path, const struct stat *file,
		      const char *target)
{
	const struct stat kept = { .st_mode = file->st_mode,
				   .st_nlink = 1,
				   .st_rdev = file->st_rdev,
				   .st_size = S_ISREG(file->st_mode) ? file->st_size : 0,
				   .st_mtime = file->st_mtime };
	struct archive_entry *entry;

	if (error_is_set(initramfs->error) || initramfs_has(initramfs, path))
		return false;
	names_add(&initramfs->paths, path);
	*APPEND(initramfs->change_times, initramfs->nr_change_times) = file->st_ctim;
	entry = memory_checked(libarchive.entry_new());
	libarchive.entry_copy_stat(entry, &kept);
	libarchive.entry_copy_pathname(entry, path + strlen("/"));
	libarchive.entry_copy_symlink(entry, target);
	check(initramfs, libarchive.write_header(initramfs->archive, entry) >= ARCHIVE_WARN, path);
	libarchive.entry_free(entry);
	return !error_is_set(initramfs->error);
}

static void add_data(struct initramfs *initramfs, const char *path, const void *data, size_t size)
{
	check(initramfs, libarchive.write_data(initramfs->archive, data, size) >= 0, path);
}

void initramfs_add_node(struct initramfs *initramfs, const char *path, mode_t mode, dev_t device)
{
	add_entry(initramfs, path, &(struct stat){ .st_mode = mode, .st_rdev = device }, NULL);
}

void initramfs_add_bytes(struct initramfs *initramfs, const char *path, const void *bytes,
			 size_t size)
{
	if (add_entry(initramfs, path,
		      &(struct stat){ .st_mode = S_IFREG | 0644, .st_size = (off_t)size }, NULL))
		add_data(initramfs, path, bytes, size);
}

/* @line follows the "#!". With env, the interpreter is the next word that is no option. */
static void add_interpreter(struct initramfs *initramfs, char *line)
{
	char found[PATH_MAX], *word, *rest;

	line[strcspn(line, "\n")] = '\0';
	for (word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
		if (word[0] == '/' ? !access(word, X_OK) : command_search_path(word, found))
			initramfs_add_host(initramfs, word[0] == '/' ? word : found,
					   DIRECTORY_ALONE);
		if (word[0] != '-' && strcmp(basename(word), "env") != 0)
			break;
	}
}

static void add_contents(struct initramfs *initramfs, const char *path, const char *host_path)
{
	char start[SCRIPT_LINE + 1] = "", *buffer;
	const size_t buffer_size = 1 << 20;
	int file = open(host_path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	ssize_t size;

	if (file < 0 || fstat(file, &status) || pread(file, start, SCRIPT_LINE, 0) < 0) {
		fail(initramfs, host_path);
	} else if (add_entry(initramfs, path, &status, NULL)) {
		buffer = memory_checked(malloc(buffer_size));
		while ((size = read(file, buffer, buffer_size)) > 0)
			add_data(initramfs, path, buffer, (size_t)size);
		if (size < 0)
			fail(initramfs, host_path);
		free(buffer);
		if (text_after(start, ELFMAG))
			*APPEND(initramfs->programs, initramfs->nr_programs) =
				memory_format("%s", host_path);
		else if (text_after(start, "#!"))
			add_interpreter(initramfs, start + strlen("#!"));
	}
	if (file >= 0)
		close(file);
}

void initramfs_add_program(struct initramfs *initramfs, const char *path, const char *host_path)
{
	add_contents(initramfs, path, host_path);
}

static bool is_the_guests_own(const char *path)
{
	static const char *const roots[] = { "/proc", "/sys", "/dev" };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		const char *rest = text_after(path, roots[i]);

		if (rest && (!*rest || *rest == '/'))
			return true;
	}
	return false;
}

/*
 * Follows @path from the directory @at, as the kernel would, and adds each step. @at goes through
 * no link, and is empty for the root. Return: whether @at is now where @path leads.
 */
static bool add_steps(struct initramfs *initramfs, char at[PATH_MAX], const char *path, int *links)
{
	if (*path == '/')
		*at = '\0';
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		char target[PATH_MAX] = "", *end = at + strlen(at);
		struct stat file;

		length = strcspn(path, "/");
		if (!strncmp(path, "..", length)) {
			if (length == strlen("..") && *at)
				*strrchr(at, '/') = '\0';
			continue;
		}
		snprintf(end, (size_t)(at + PATH_MAX - end), "/%.*s", (int)length, path);
		if (is_the_guests_own(at) || lstat(at, &file))
			return false;
		if (S_ISDIR(file.st_mode))
			add_entry(initramfs, at, &file, NULL);
		else if (S_ISREG(file.st_mode))
			add_contents(initramfs, at, at);
		if (!S_ISLNK(file.st_mode))
			continue;
		if (++*links > MAX_LINKS || readlink(at, target, sizeof(target) - 1) < 0)
			return false;
		add_entry(initramfs, at, &file, target);
		*end = '\0';
		if (!add_steps(initramfs, at, target, links))
			return false;
	}
	return true;
}

/* A link within the directory brings its target, but not the contents of a directory there. */
static void add_directory(struct initramfs *initramfs, const char *path)
{
	DIR *directory = opendir(*path ? path : "/");

	if (!directory) {
		if (errno != ENOTDIR)
			fail(initramfs, path);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(directory));) {
		char *child = memory_format("%s/%s", path, entry->d_name);
		struct stat file;

		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    !lstat(child, &file))
			initramfs_add_host(initramfs, child,
					   S_ISDIR(file.st_mode) ? DIRECTORY_WITH_CONTENTS
								 : DIRECTORY_ALONE);
		free(child);
	}
	closedir(directory);
}

void initramfs_add_host(struct initramfs *initramfs, const char *path, enum initramfs_depth depth)
{
	char at[PATH_MAX] = "";
	int links = 0;

	if (*path != '/' && !getcwd(at, sizeof(at)))
		fail(initramfs, ".");
	if (strcmp(at, "/") == 0)
		*at = '\0';
	if (!error_is_set(initramfs->error) && add_steps(initramfs, at, path, &links) &&
	    depth == DIRECTORY_WITH_CONTENTS)
		add_directory(initramfs, at);
}

/* Return: what ldd says of the programs, or NULL. It complains of static ones, which is no matter.
 */
static FILE *start_ldd(const struct initramfs *initramfs, pid_t *pid)
{
	const char **argv = memory_zeroed(initramfs->nr_programs + 2, sizeof(*argv));
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC)) {
		free(argv);
		return NULL;
	}
	argv[0] = "ldd";
	memcpy(argv + 1, initramfs->programs, initramfs->nr_programs * sizeof(*argv));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	errno = posix_spawnp(pid, argv[0], &actions, NULL, (char **)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	free(argv);
	close(ends[1]);
	if (!errno)
		return memory_checked(fdopen(ends[0], "r"));
	close(ends[0]);
	return NULL;
}

/* A library's line is "\tNAME => PATH (0x...)", and the loader's "\tPATH (0x...)". */
void initramfs_add_libraries(struct initramfs *initramfs)
{
	char *line = NULL;
	size_t size = 0;
	pid_t pid;
	FILE *report = start_ldd(initramfs, &pid);

	if (!report) {
		error_set_first(initramfs->error, "cannot run ldd to find libraries: %s",
				strerror(errno));
		return;
	}
	while (getline(&line, &size, report) > 0) {
		char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

		if (line[0] != '\t' || !address || !text_after(address - 1, " (0x"))
			continue;
		address[-1] = '\0';
		initramfs_add_host(initramfs, arrow ? arrow + strlen(" => ") : line + 1,
				   DIRECTORY_ALONE);
	}
	free(line);
	fclose(report);
	waitpid(pid, NULL, 0);
	initramfs_add_host(initramfs, "/etc/ld.so.cache", DIRECTORY_ALONE);
}
