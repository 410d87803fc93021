/* SPDX-License-Identifier: MIT */
/* What is written reads back the same, and nothing damaged is read as whole or does harm. */
#include "support/testing.h"

#include "profile/profile.h"
#include "profile/results.h"
#include "symbols/binaries.h"
#include "symbols/code_history.h"
#include "symbols/function_name.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FUNCTIONS 12
#define EVENTS	  3

struct sample {
	char *text;
	size_t size;
	uint64_t sums[FUNCTIONS][EVENTS];
};

static uint32_t numbered(struct names *names, const char *stem, uint32_t number)
{
	char text[32];

	snprintf(text, sizeof(text), "%s%u", stem, number);
	return names_add(names, text);
}

static void write_sample(struct sample *sample, uint64_t seed)
{
	static struct profile profile;
	static char *const command[] = { "./a", "two\nlines", NULL };
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 };
	FILE *file = open_memstream(&sample->text, &sample->size);

	profile = (struct profile){
		.events = { { .name = "Ir" }, { .name = "b" }, { .name = "c" } },
		.nr_events = EVENTS,
		.lines = { .width = EVENTS },
		.command = command,
	};
	for (int i = 0; i < 40; i++) {
		uint32_t function = draw(&seed, FUNCTIONS);
		struct location location = { numbered(&profile.names, "f", function), NAME_NONE,
					     numbered(&profile.names, "file", draw(&seed, 3)),
					     draw(&seed, 5) };
		uint64_t counts[EVENTS];

		for (int event = 0; event < EVENTS; event++) {
			counts[event] = (uint64_t)(1 + draw(&seed, 1000)) << draw(&seed, 46);
			sample->sums[function][event] += counts[event];
			work[event] += counts[event];
			profile.events[event].weights[event] = 1;
		}
		count_table_add(&profile.lines, location, counts);
	}
	assert_false(profile_balance(&profile, work));
	profile_write_cachegrind(file, &profile);
	fclose(file);
	profile_free(&profile);
}

/* Return: whether it was accepted. If @exact, it must then have the sample's counts. */
static bool read_back(const struct sample *sample, char *text, size_t size, bool exact)
{
	static struct results results;
	FILE *file = fmemopen(text, size, "r");
	struct names names = { 0 };
	bool accepted = results_read(&results, file, &names);

	assert_int_equal(accepted, !results.error[0]);
	for (uint32_t i = 0; accepted && exact && i < FUNCTIONS; i++)
		assert_memory_equal(
			count_table_at(&results.functions,
				       (struct location){ numbered(&names, "f", i), 0, 0, 0 }),
			sample->sums[i], sizeof(sample->sums[i]));
	fclose(file);
	results_free(&results);
	names_free(&names);
	return accepted;
}

TEST(random_profiles_read_back_the_same)
{
	for (uint64_t seed = 0; seed < 30; seed++) {
		struct sample sample = { 0 };

		write_sample(&sample, seed);
		assert_true(read_back(&sample, sample.text, sample.size, true));
		free(sample.text);
	}
}

TEST(a_profile_cut_at_any_byte_is_refused)
{
	struct sample sample = { 0 };

	write_sample(&sample, 1);
	for (size_t size = 1; size < sample.size - 1; size += size + 200 < sample.size ? 7 : 1)
		assert_false(read_back(&sample, sample.text, size, true));
	free(sample.text);
}

TEST(a_changed_byte_is_refused_or_read_without_harm)
{
	struct sample sample = { 0 };
	size_t refused = 0;
	uint64_t seed = 2;

	write_sample(&sample, seed);
	for (int i = 0; i < 300; i++) {
		char *byte = sample.text + draw(&seed, sample.size), before = *byte;

		*byte = "\n\r -.9([#=:\xff"[draw(&seed, 12)];
		refused += !read_back(&sample, sample.text, sample.size, false);
		*byte = before;
	}
	assert_in_range(refused, 100, 299);
	free(sample.text);
}

TEST(symbols_become_the_names_that_programmers_gave)
{
	static const char *const pairs[][2] = {
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
		  "std::vector<int, std::allocator<int> >::push_back(int const&)" },
		{ "_Z1fi.cold", "f(int) [clone .cold]" },
		{ "_ZN4core3ptr13drop_in_place17h1a2b3c4d5e6f7a8bE", "core::ptr::drop_in_place" },
		{ "_ZN3app10$LT$T$GT$x3run17h1a2b3c4d5e6f7a8bE.llvm.123", "app::<T>x::run" },
		{ "_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example" },
		{ "_Znot mangled", "_Znot mangled" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		char *name = function_name_of(pairs[i][0]);

		assert_string_equal(name, pairs[i][1]);
		free(name);
	}
}

TEST(a_function_goes_by_its_name_as_written)
{
	static const char *const pairs[][2] = {
		{ "_Z3sumIiET_S0_", "sum" },
		{ "_ZN12_GLOBAL__N_16helperEi.constprop.0", "helper" },
		{ "_Z4nameB5cxx11v", "name" },
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back" },
		{ "_ZN3boxIiElsEi", "box::operator<<" },
		{ "_RINvCs15kBYyAo9fc_3app3summE", "app::sum" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		char *spellings[SPELLINGS];
		bool found = false;

		for (size_t count = function_name_spellings(pairs[i][0], spellings); count--;) {
			found |= strcmp(spellings[count], pairs[i][1]) == 0;
			free(spellings[count]);
		}
		if (!found)
			fail_msg("%s does not go by %s", pairs[i][0], pairs[i][1]);
	}
}

TEST(history_agrees_with_painting_every_address)
{
	enum {
		ADDRESSES = 40,
		EPOCHS = 60
	};
	static struct code_mapping painted[EPOCHS][ADDRESSES];
	static uint64_t files[2];
	struct code_history history = { 0 };
	uint64_t seed = 3;

	for (uint32_t epoch = 1; epoch < EPOCHS; epoch++) {
		uint32_t start = draw(&seed, ADDRESSES), file = draw(&seed, 3);
		struct code_mapping mapping = {
			{ start, start + 1 + draw(&seed, ADDRESSES - start) / 2 },
			draw(&seed, 2),
			epoch,
			file < 2 ? (struct binary *)&files[file] : NULL,
		};

		code_history_map(&history, &mapping);
		for (uint64_t at = 0; at < ADDRESSES; at++)
			painted[epoch][at] =
				span_holds(mapping.span, at) ? mapping : painted[epoch - 1][at];
	}
	for (uint32_t i = 0; i < EPOCHS * ADDRESSES; i++) {
		struct code_span span;
		const struct code_mapping *found =
			code_history_find(&history, i % ADDRESSES, i / ADDRESSES, &span);

		assert_true(span_holds(span, i % ADDRESSES));
		for (uint64_t at = span.start; at < span.end && at < ADDRESSES; at++) {
			assert_ptr_equal(found ? found->binary : NULL,
					 painted[i / ADDRESSES][at].binary);
			assert_true(!found || found->bias == painted[i / ADDRESSES][at].bias);
		}
	}
	code_history_free(&history);
}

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_profiles_read_back_the_same),
		cmocka_unit_test(a_profile_cut_at_any_byte_is_refused),
		cmocka_unit_test(a_changed_byte_is_refused_or_read_without_harm),
		cmocka_unit_test(symbols_become_the_names_that_programmers_gave),
		cmocka_unit_test(a_function_goes_by_its_name_as_written),
		cmocka_unit_test(history_agrees_with_painting_every_address),
		cmocka_unit_test(a_damaged_program_still_gives_every_address_a_place),
		cmocka_unit_test(no_section_is_read_beyond_its_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
