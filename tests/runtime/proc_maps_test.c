/* SPDX-License-Identifier: MIT */
/* The parser of /proc/PID/maps, on seeded files in the kernel's format and on the kernel's own. */
#include "runtime/proc_maps.h"
#include "support/testing.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINES 300

static struct proc_maps maps;

static struct mapping random_mapping(uint64_t *seed, uint64_t above, char *path)
{
	struct mapping mapping = { .start = above + 4096UL * draw(seed, 1 << 24), .path = path };
	size_t length = draw(seed, 3) ? draw(seed, 60) : PATH_MAX - 1 - draw(seed, 9);

	mapping.end = mapping.start + 4096UL * (1 + draw(seed, 100));
	mapping.offset = 4096UL * draw(seed, UINT32_MAX);
	mapping.inode = (uint64_t)draw(seed, UINT32_MAX) << draw(seed, 32);
	mapping.major = draw(seed, 4096);
	mapping.minor = draw(seed, 1 << 20);
	mapping.protection = draw(seed, 8);
	mapping.is_shared = draw(seed, 2);
	for (size_t i = 0; i < length; i++)
		path[i] = "/a (deleted)"[i % 12];
	path[length] = '\0';
	return mapping;
}

TEST(every_field_of_every_line_is_read)
{
	char name[32], path[PATH_MAX];
	struct mapping wanted = { 0 }, got;
	FILE *file = tmpfile();
	uint64_t seed = 1;

	for (int i = 0; i < LINES; i++) {
		wanted = random_mapping(&seed, wanted.end, path);
		fprintf(file,
			"%08" PRIx64 "-%08" PRIx64 " %c%c%c%c %08" PRIx64 " %02x:%02x %" PRIu64
			" %*s%s\n",
			wanted.start, wanted.end, wanted.protection & PROT_READ ? 'r' : '-',
			wanted.protection & PROT_WRITE ? 'w' : '-',
			wanted.protection & PROT_EXEC ? 'x' : '-', wanted.is_shared ? 's' : 'p',
			wanted.offset, wanted.major, wanted.minor, wanted.inode, i % 20, "", path);
	}
	fflush(file);
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fileno(file));
	assert_true(proc_maps_open(&maps, name));
	seed = 1;
	wanted.end = 0;
	for (int i = 0; i < LINES; i++) {
		wanted = random_mapping(&seed, wanted.end, path);
		if (i % 7 == 3)
			continue;
		assert_true(proc_maps_next(&maps, wanted.start, &got));
		assert_true(got.start == wanted.start && got.end == wanted.end);
		assert_true(got.offset == wanted.offset && got.inode == wanted.inode);
		assert_true(got.major == wanted.major && got.minor == wanted.minor);
		assert_int_equal(got.protection, wanted.protection);
		assert_int_equal(got.is_shared, wanted.is_shared);
		assert_string_equal(got.path, path);
	}
	assert_false(proc_maps_next(&maps, 0, &got));
	proc_maps_close(&maps);
	fclose(file);
}

TEST(a_mapping_is_as_it_was_made)
{
	int fd = memfd_create("a name", 0);
	void *start = mmap(NULL, 8192, PROT_READ, MAP_SHARED, fd, 4096);
	struct mapping got;
	struct stat file;

	assert_int_equal(fstat(fd, &file), 0);
	assert_true(proc_maps_open(&maps, "/proc/self/maps"));
	assert_true(proc_maps_next(&maps, (uintptr_t)start, &got));
	assert_true(got.start == (uintptr_t)start && got.end == got.start + 8192);
	assert_true(got.offset == 4096 && got.inode == file.st_ino);
	assert_true(got.is_shared && got.protection == PROT_READ);
	assert_string_equal(got.path, "/memfd:a name (deleted)");
	proc_maps_close(&maps);
	munmap(start, 8192);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_of_every_line_is_read),
		cmocka_unit_test(a_mapping_is_as_it_was_made),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
