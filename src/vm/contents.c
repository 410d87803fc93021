/* SPDX-License-Identifier: MIT */
/* Fills the initramfs. */
#include "vm/contents.h"

#include "base/array.h"
#include "supervisor/command.h"
#include "util/memory.h"
#include "util/pool.h"
#include "vm/guest.h"
#include "vm/libarchive.h"

#include <errno.h>
#include <fcntl.h>
#include <pmukit/uncore_model.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#define INIT "pmukit-guest-init"

/* Between the names in an option such as --input=FILE, or in a line for sh -c. */
#define WORD_BREAKS " \t\n=,;|&<>()'\"`"

static void add_skeleton(struct initramfs *initramfs)
{
	static const char *const directories[] = { "/proc",    "/sys",	    "/dev",
						   GUEST_ROOT, GUEST_TOOLS, GUEST_HOME };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		initramfs_add_node(initramfs, directories[i], S_IFDIR | 0755, 0);
	initramfs_add_host(initramfs, "/tmp", DIRECTORY_ALONE);
	/* For a kernel without devtmpfs. */
	initramfs_add_node(initramfs, "/dev/console", S_IFCHR | 0600, makedev(5, 1));
	initramfs_add_node(initramfs, "/dev/null", S_IFCHR | 0666, makedev(1, 3));
	initramfs_add_node(initramfs, "/dev/zero", S_IFCHR | 0666, makedev(1, 5));
}

static void add_helpers(struct initramfs *initramfs)
{
	struct error error;
	char path[PATH_MAX];

	if (helper_find(INIT, X_OK, path, &error))
		initramfs_add_program(initramfs, GUEST_INIT, path);
	else
		error_set_first(initramfs->error, "%s", error.message);
	if (command_search_path("busybox", path))
		initramfs_add_program(initramfs, GUEST_BUSYBOX, path);
	else
		error_set_first(
			initramfs->error,
			"the guest needs busybox, which is not in PATH; install busybox-static");
}

/* The kernel may lack the decompressor for its own modules, so that is done here. */
static void add_module(struct initramfs *initramfs, const char *path)
{
	struct archive *reader = memory_checked(libarchive.read_new());
	const int file = open(path, O_RDONLY | O_CLOEXEC), reason = errno;
	struct archive_entry *entry;
	struct pool pool = { 0 };
	struct text text;
	FILE *bytes = text_begin(&text);

	libarchive.read_support_filter_all(reader);
	libarchive.read_support_format_raw(reader);
	if (file < 0 || libarchive.read_open_fd(reader, file, BUFSIZ) != ARCHIVE_OK ||
	    libarchive.read_next_header(reader, &entry) != ARCHIVE_OK ||
	    !libarchive_copy_data(reader, bytes))
		error_set_first(initramfs->error, "cannot read '%s': %s", path,
				file < 0 ? strerror(reason) : libarchive.error_string(reader));
	fflush(bytes);
	initramfs_add_bytes(initramfs, GUEST_MODULE, text.buffer, text.length);
	text_end(&text, &pool);
	pool_free(&pool);
	libarchive.read_free(reader);
	if (file >= 0)
		close(file);
}

static bool needs_intel_uncore(const struct pmukit_model_part *part)
{
	return part->vendor == PMUKIT_MODEL_INTEL && pmukit_uncore_model_part_named(part->name);
}

/* Return: whether the host has it. A file that is yet to be written gets its directory. */
static bool add_if_named(struct initramfs *initramfs, char *word)
{
	char found[PATH_MAX], *slash = strrchr(word, '/');
	struct stat file;
	bool exists = !eaccess(word, R_OK);

	if (exists)
		initramfs_add_host(initramfs, word, DIRECTORY_ALONE);
	if (!slash && command_search_path(word, found) && !eaccess(found, R_OK))
		initramfs_add_host(initramfs, found, DIRECTORY_ALONE);
	if (!exists && slash) {
		*slash = '\0';
		if (!stat(word, &file) && S_ISDIR(file.st_mode))
			initramfs_add_host(initramfs, word, DIRECTORY_ALONE);
		*slash = '/';
	}
	return exists;
}

static void add_named_files(struct initramfs *initramfs, const char *argument)
{
	char *copy = memory_format("%s", argument), *rest;

	if (!add_if_named(initramfs, copy))
		for (char *word = strtok_r(copy, WORD_BREAKS, &rest); word;
		     word = strtok_r(NULL, WORD_BREAKS, &rest))
			add_if_named(initramfs, word);
	free(copy);
}

static void add_strings(struct initramfs *initramfs, const char *path, const char *first,
			char *const *rest)
{
	struct pool pool = { 0 };
	struct text text;
	FILE *file = text_begin(&text);

	for (const char *string = first; string; string = *rest++)
		fwrite(string, 1, strlen(string) + 1, file);
	fflush(file);
	initramfs_add_bytes(initramfs, path, text.buffer, text.length);
	text_end(&text, &pool);
	pool_free(&pool);
}

/* Few variables pass, since most name what the guest lacks, and each changes a program's counts. */
static void add_environment(struct initramfs *initramfs)
{
	const char *path = getenv("PATH"), *libraries = getenv("LD_LIBRARY_PATH");
	char *variables[] = { memory_format("PATH=%s:" GUEST_TOOLS, path ? path : "/usr/bin:/bin"),
			      libraries ? memory_format("LD_LIBRARY_PATH=%s", libraries) : NULL,
			      NULL };

	add_strings(initramfs, GUEST_ENVIRONMENT, "HOME=" GUEST_HOME, variables);
	free(variables[0]);
	free(variables[1]);
}

static bool outputs_are_one_file(void)
{
	struct stat out, error;

	return !fstat(STDOUT_FILENO, &out) && !fstat(STDERR_FILENO, &error) &&
	       out.st_dev == error.st_dev && out.st_ino == error.st_ino;
}

/* Only a file passes, since a pipe or a terminal may never end. Its position stays as it is. */
static void add_input(struct initramfs *initramfs)
{
	const off_t start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	struct stat file;
	char *bytes;

	if (fstat(STDIN_FILENO, &file) || !S_ISREG(file.st_mode) || start >= file.st_size)
		return;
	bytes = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
	if (bytes == MAP_FAILED) {
		error_set_first(initramfs->error, "cannot give standard input to the guest: %s",
				strerror(errno));
		return;
	}
	initramfs_add_bytes(initramfs, GUEST_INPUT, bytes + start, (size_t)(file.st_size - start));
	munmap(bytes, (size_t)file.st_size);
}

static void add_command(struct initramfs *initramfs, const struct vm_options *options)
{
	char *directory = getcwd(NULL, 0);

	if (!directory) {
		error_set_first(initramfs->error, "cannot find the working directory: %s",
				strerror(errno));
		return;
	}
	initramfs_add_host(initramfs, directory, DIRECTORY_ALONE);
	if (strcmp(directory, "/") != 0 && !initramfs_has(initramfs, directory))
		error_set_first(initramfs->error,
				"the guest has its own '%s'; run from another directory",
				directory);
	add_strings(initramfs, GUEST_COMMAND, directory, options->argv);
	free(directory);
	for (char **argument = options->argv; *argument; argument++)
		add_named_files(initramfs, *argument);
	for (size_t i = 0; i < options->nr_added; i++) {
		if (eaccess(options->added[i], R_OK))
			error_set_first(initramfs->error, "cannot add '%s': %s", options->added[i],
					strerror(errno));
		initramfs_add_host(initramfs, options->added[i], DIRECTORY_WITH_CONTENTS);
	}
}

void contents_add(struct initramfs *initramfs, const struct vm_options *options,
		  const struct kernel *kernel)
{
	add_skeleton(initramfs);
	add_helpers(initramfs);
	if (kernel->uncore_module[0] && needs_intel_uncore(options->machine.parts[0]))
		add_module(initramfs, kernel->uncore_module);
	if (options->all_kallsyms)
		initramfs_add_bytes(initramfs, GUEST_ALL_KALLSYMS, "", 0);
	if (outputs_are_one_file())
		initramfs_add_bytes(initramfs, GUEST_ONE_OUTPUT, "", 0);
	add_environment(initramfs);
	add_input(initramfs);
	add_command(initramfs, options);
	if (!error_is_set(initramfs->error))
		initramfs_add_libraries(initramfs);
}
