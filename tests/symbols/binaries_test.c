/* SPDX-License-Identifier: MIT */
/* ELF files are read as the loader reads them, and a damaged one does no harm. */
#include "support/testing.h"

#include "symbols/binaries.h"
#include "symbols/objects.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every offset must have a location, and one that holds for its whole span. Return: lines found. */
static size_t walk(int file, size_t size)
{
	static const char *const everything = "*";
	char path[32];
	struct mapping mapping = { .path = path };
	struct names names = { 0 };
	bool matched;
	struct binaries binaries = { &names, { &everything, &matched, 1 }, true, NULL, 0 };
	struct code_span span, other;
	struct binary *binary;
	struct stat status;
	size_t lines = 0;

	assert_int_equal(fstat(file, &status), 0);
	mapping.inode = status.st_ino;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	binary = binaries_add(&binaries, getpid(), &mapping);
	for (uint64_t offset = 0; binary && offset < size; offset = span.end) {
		struct location location = binary_locate(binary, offset, &span), last;

		assert_true(span_holds(span, offset));
		assert_int_not_equal(location.function, NAME_NONE);
		last = binary_locate(binary, span.end - 1, &other);
		assert_int_equal(location.function, last.function);
		lines += location.line != 0;
	}
	binaries_free(&binaries);
	names_free(&names);
	return lines;
}

static const char *const sample_programs[] = { PROGRAMS "/bare-4", PROGRAMS "/bare-5" };

struct image {
	unsigned char bytes[1 << 16];
	size_t size;
};

static size_t walk_image(const struct image *image)
{
	int file = memfd_create("damaged", 0);
	size_t lines;

	assert_int_equal(write(file, image->bytes, image->size), image->size);
	lines = walk(file, image->size);
	close(file);
	return lines;
}

static void load(struct image *image, const char *path)
{
	int file = open(path, O_RDONLY);

	image->size = (size_t)read(file, image->bytes, sizeof(image->bytes));
	close(file);
	assert_in_range(image->size, 4096, sizeof(image->bytes) - 1);
	assert_true(walk_image(image) > 20);
}

TEST(a_damaged_program_still_gives_every_address_a_place)
{
	static struct image whole, damaged;
	uint64_t seed = 4;

	for (size_t i = 0; i < ARRAY_SIZE(sample_programs); i++) {
		load(&whole, sample_programs[i]);
		for (int round = 0; round < 200; round++) {
			damaged = whole;
			/* The tables and the headers of sections come last. */
			for (int j = 0; j < 8; j++)
				damaged.bytes[whole.size - 1 - draw(&seed, 4000)] =
					(unsigned char)draw(&seed, 256);
			walk_image(&damaged);
		}
	}
}

/* A cut within a string leaves it without an end. ASan sees a read beyond that. */
TEST(no_section_is_read_beyond_its_end)
{
	static struct image whole, damaged;
	Elf64_Ehdr file;
	Elf64_Shdr section;
	Elf64_Word type;

	for (size_t i = 0; i < ARRAY_SIZE(sample_programs); i++) {
		load(&whole, sample_programs[i]);
		memcpy(&file, whole.bytes, sizeof(file));
		for (size_t at = file.e_shoff; at < whole.size; at += sizeof(section)) {
			damaged = whole;
			memcpy(&section, whole.bytes + at, sizeof(section));
			type = section.sh_type;
			for (int cut = 0; cut < 8 && section.sh_size; cut++) {
				section.sh_size -= section.sh_size / 4 + 1;
				section.sh_type = cut % 2 ? SHT_NOTE : type;
				memcpy(damaged.bytes + at, &section, sizeof(section));
				walk_image(&damaged);
			}
		}
	}
}

TEST(an_object_has_the_build_id_of_its_note_and_the_newest_at_a_path_holds)
{
	static const unsigned char note[] = { 20,  0,	0,   0, NT_GNU_BUILD_ID, 0, 0, 0,
					      'G', 'N', 'U', 0 };
	static struct image image;
	struct mapping mapping = { .path = sample_programs[0], .inode = 1 };
	struct objects objects = { 0 };
	const struct object *first = objects_add(&objects, &mapping);
	const unsigned char *found;
	struct build_id *ids;
	size_t count;

	assert_false(objects_add(&objects, &mapping)->moves);
	mapping.start = 4096;
	assert_ptr_equal(objects_add(&objects, &mapping), first);
	assert_true(first->moves);
	mapping.inode = 2;
	assert_ptr_not_equal(objects_add(&objects, &mapping), first);
	objects_add(&objects, &(struct mapping){ .path = "/dev/null" });
	ids = objects_build_ids(&objects, &count);

	load(&image, sample_programs[0]);
	found = memmem(image.bytes, image.size, note, sizeof(note));
	assert_non_null(found);
	assert_int_equal(count, 1);
	assert_int_equal(ids->size, 20);
	assert_memory_equal(ids->bytes, found + sizeof(note), 20);
	free(ids);
	objects_free(&objects);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_damaged_program_still_gives_every_address_a_place),
		cmocka_unit_test(no_section_is_read_beyond_its_end),
		cmocka_unit_test(
			an_object_has_the_build_id_of_its_note_and_the_newest_at_a_path_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
