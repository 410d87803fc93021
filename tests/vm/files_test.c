/* SPDX-License-Identifier: MIT */
/* Finding a kernel and its module, and unpacking what a guest sends back. */
#include "support/testing.h"

#include "vm/kernel.h"
#include "vm/libarchive.h"
#include "vm/returned.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/mman.h>

static struct error error;
static char scratch[32];

static int enter_scratch(void **state)
{
	(void)state;
	error = (struct error){ 0 };
	return !libarchive_load(&error) || !mkdtemp(strcpy(scratch, "/tmp/pmukit-vm-XXXXXX")) ||
	       chdir(scratch);
}

static int remove_one(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	(void)file, (void)type, (void)walk;
	return remove(path);
}

static int remove_scratch(void **state)
{
	(void)state;
	return nftw(scratch, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* With the directories on its way. */
static FILE *create(const char *path)
{
	char directory[PATH_MAX];
	FILE *file;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(directory, sizeof(directory), "%.*s", (int)(slash - path), path);
		mkdir(directory, 0777);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	return file;
}

static void write_file(const char *path, const char *text)
{
	FILE *file = create(path);

	fputs(text, file);
	fclose(file);
}

static void assert_holds(const char *path, const char *expected)
{
	FILE *file = fopen(path, "r");
	char text[64];

	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	assert_string_equal(text, expected);
}

static void make_bzimage(const char *path, const char *version, unsigned int version_offset)
{
	FILE *file = create(path);

	fseek(file, 0x202, SEEK_SET);
	fputs("HdrS", file);
	fseek(file, 0x20e, SEEK_SET);
	fwrite(&version_offset, 2, 1, file);
	fseek(file, 0x200 + version_offset, SEEK_SET);
	fputs(version, file);
	fclose(file);
}

TEST(the_newest_kernel_is_taken_with_its_own_module)
{
	struct kernel kernel;

	assert_false(kernel_find(&kernel, NULL, "a[b]/boot", &error));
	assert_contains(error.message, "install linux-image-amd64");
	make_bzimage("a[b]/boot/vmlinuz-6.9.0", "6.9.0 (builder)", 0x100);
	make_bzimage("a[b]/boot/vmlinuz-6.12.1", "6.12.1 (builder)", 0x100);
	fclose(create("a[b]/lib/modules/6.9.0/kernel/arch/x86/events/intel/intel-uncore.ko"));
	assert_true(kernel_find(&kernel, NULL, "a[b]/boot", &error));
	assert_string_equal(kernel.path, "a[b]/boot/vmlinuz-6.12.1");
	assert_string_equal(kernel.uncore_module, "");

	fclose(create(
		"a[b]/usr/lib/modules/6.12.1/kernel/arch/x86/events/intel/intel-uncore.ko.xz"));
	assert_true(kernel_find(&kernel, NULL, "a[b]/boot", &error));
	assert_contains(kernel.uncore_module,
			"/6.12.1/kernel/arch/x86/events/intel/intel-uncore.ko.xz");
}

TEST(a_build_tree_has_its_module_beside_its_sources)
{
	struct kernel kernel;

	make_bzimage("arch/x86/boot/bzImage", "", 0xffff);
	fclose(create("arch/x86/events/intel/intel-uncore.ko"));
	assert_true(kernel_find(&kernel, "arch/x86/boot/bzImage", "/boot", &error));
	assert_int_equal(access(kernel.uncore_module, R_OK), 0);
	assert_false(
		kernel_find(&kernel, "arch/x86/events/intel/intel-uncore.ko", "/boot", &error));
	assert_contains(error.message, "not an x86 Linux kernel");
	assert_false(kernel_find(&kernel, "arch", "/boot", &error));
	assert_contains(error.message, "Is a directory");
}

/* Unpacks files that each hold their own name, from an archive that ends at @cut unless that is 0.
 */
static bool unpack(const char *const *names, off_t cut)
{
	const int file = memfd_create("archive", 0);
	struct initramfs archive;
	char path[PATH_MAX];
	bool unpacked;

	initramfs_begin(&archive, file, &error);
	for (; *names; names++) {
		snprintf(path, sizeof(path), "/%s", *names);
		initramfs_add_bytes(&archive, path, *names, strlen(*names));
	}
	assert_true(initramfs_end(&archive));
	assert_int_equal(ftruncate(file, cut ? cut : lseek(file, 0, SEEK_END)), 0);
	lseek(file, 0, SEEK_SET);
	unpacked = returned_unpack(file, &archive, &error);
	initramfs_free(&archive);
	close(file);
	return unpacked;
}

TEST(no_file_is_written_outside_the_directory)
{
	char absolute[PATH_MAX];

	snprintf(absolute, sizeof(absolute), "%s/outside", scratch);
	assert_int_equal(mkdir("work", 0777) || chdir("work") || symlink("..", "up") ||
				 symlink("../outside", "link"),
			 0);
	assert_false(unpack(
		(const char *[]){ "../outside", absolute, "up/outside", "link", "inside", NULL },
		0));
	assert_contains(error.message, "'../outside' is not written");
	assert_int_equal(access(absolute, F_OK), -1);
	assert_int_equal(access("inside", F_OK), 0);
	assert_holds("link", "link");
}

TEST(whatever_is_in_the_way_is_kept)
{
	write_file("log", "first");
	write_file("log.old", "second");
	assert_int_equal(mkfifo("pipe", 0600), 0);
	assert_true(unpack((const char *[]){ "log", "log.old", "pipe", NULL }, 0));
	assert_holds("log", "log");
	assert_holds("log.old", "log.old");
	assert_holds("log.old.2", "first");
	assert_holds("log.old.old", "second");
	assert_holds("pipe", "pipe");
	assert_int_equal(access("pipe.old", F_OK), 0);
}

TEST(a_given_file_is_kept_if_the_host_has_changed_it_since)
{
	const int file = memfd_create("given", 0), sent = memfd_create("sent", 0);
	struct initramfs given, back;
	struct stat before, after;

	write_file("same", "given");
	write_file("edited", "given");
	initramfs_begin(&given, file, &error);
	initramfs_add_host(&given, ".", DIRECTORY_WITH_CONTENTS);
	assert_true(initramfs_end(&given));
	assert_int_equal(stat("edited", &before), 0);
	do
		write_file("edited", "later");
	while (!stat("edited", &after) && after.st_ctim.tv_nsec == before.st_ctim.tv_nsec &&
	       after.st_ctim.tv_sec == before.st_ctim.tv_sec);

	initramfs_begin(&back, sent, &error);
	initramfs_add_bytes(&back, "/same", "guest", 5);
	initramfs_add_bytes(&back, "/edited", "guest", 5);
	assert_true(initramfs_end(&back));
	lseek(sent, 0, SEEK_SET);
	assert_true(returned_unpack(sent, &given, &error));
	assert_holds("same", "guest");
	assert_int_equal(access("same.old", F_OK), -1);
	assert_holds("edited", "guest");
	assert_holds("edited.old", "later");
	initramfs_free(&given);
	initramfs_free(&back);
	close(file);
	close(sent);
}

TEST(a_file_that_is_cut_short_replaces_nothing)
{
	const off_t within_the_data = 110 + sizeof("a-long-name") + 6;
	struct stat file;

	fclose(create("a-long-name"));
	assert_false(unpack((const char *[]){ "a-long-name", NULL }, within_the_data));
	assert_contains(error.message, "only part of 'a-long-name'");
	assert_int_equal(stat("a-long-name", &file), 0);
	assert_int_equal(file.st_size, 0);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, remove_scratch)

int main(void)
{
	static const struct CMUnitTest tests[] = {
		IN_SCRATCH(the_newest_kernel_is_taken_with_its_own_module),
		IN_SCRATCH(a_build_tree_has_its_module_beside_its_sources),
		IN_SCRATCH(no_file_is_written_outside_the_directory),
		IN_SCRATCH(whatever_is_in_the_way_is_kept),
		IN_SCRATCH(a_given_file_is_kept_if_the_host_has_changed_it_since),
		IN_SCRATCH(a_file_that_is_cut_short_replaces_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
