// SPDX-License-Identifier: MIT
/* Programs that want most of the address space, or are allowed little of anything. */
#include "case.h"

#include <sys/resource.h>

#define GB	    (1024 * MB)
#define UNCOMMITTED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static void claim(uintptr_t from, uintptr_t to, int flags)
{
	volatile char *low =
		mmap((void *)from, to - from, PROT_READ | PROT_WRITE, UNCOMMITTED | flags, -1, 0);

	if (low == MAP_FAILED && errno == ENOMEM)
		skip_case("memory cannot be overcommitted here");
	CHECK(low == (char *)from);
	low[0] = low[to - from - 1] = 1;
	run_fresh_code((unsigned int)(from / GB));
}

CASE(terabytes_can_be_mapped_at_fixed_addresses)
{
	claim(0x7fff7000, 0x10007fff8000, MAP_FIXED); /* AddressSanitizer's shadow */
	claim(0x200000000000, 0x500000000000, MAP_FIXED_NOREPLACE);
	claim(0x600000000000, 0x640000000000, MAP_FIXED); /* and its heap */
}

CASE(low_addresses_are_free)
{
	claim(0x10000, 0x400000, MAP_FIXED_NOREPLACE);
	claim(GB, 4 * GB, MAP_FIXED_NOREPLACE);
}

CASE(tens_of_thousands_of_mappings_hold_code)
{
	enum {
		COUNT = 15000
	};
	uint8_t *pages = map_pages(2 * PAGE * COUNT, PROT_READ | PROT_WRITE);

	for (size_t i = 0; i < COUNT; i++) {
		uint8_t *code = pages + 2 * PAGE * i;

		if (i % 10 == 0)
			*code = 0xc3;
		CHECK(!mprotect(code, PAGE, PROT_READ | PROT_EXEC));
		if (i % 10 == 0)
			((void (*)(void))code)();
	}
	for (size_t i = 0; i < COUNT; i++)
		CHECK(!munmap(pages + 2 * PAGE * i, 2 * PAGE));
}

static void lower(__rlimit_resource_t resource, rlim_t value)
{
	CHECK(!setrlimit(resource, &(struct rlimit){ value, value }));
}

static void *work(void *unused)
{
	run_fresh_code(1);
	return unused;
}

static void work_with_a_thread(void)
{
	join_thread(start_thread(work, NULL));
}

/* Lowers the limit, and then starts a thread, forks and execs under it. */
static void live_within(__rlimit_resource_t resource, rlim_t value)
{
	struct rlimit limit;

	if (!is_second_life())
		lower(resource, value);
	CHECK(!getrlimit(resource, &limit) && limit.rlim_cur == value && limit.rlim_max == value);
	CHECK(status_in_child(work_with_a_thread) == 0);
	work_with_a_thread();
	if (!is_second_life())
		CHECK(!execv(own_path, arguments_again()));
}

CASE(program_lives_within_a_gigabyte_of_addresses)
{
	live_within(RLIMIT_AS, GB);
	CHECK(mmap(NULL, GB, PROT_NONE, UNCOMMITTED, -1, 0) == MAP_FAILED);
	map_pages(GB / 4, PROT_NONE);
}

CASE(program_lives_within_a_small_data_limit)
{
	live_within(RLIMIT_DATA, 128 * MB);
	CHECK(mmap(NULL, 128 * MB, PROT_WRITE, UNCOMMITTED, -1, 0) == MAP_FAILED);
	map_pages(32 * MB, PROT_WRITE);
}

static void *take_most_of_eight_megabytes(void *unused)
{
	CHECK(!munmap(map_pages(6 * MB, PROT_WRITE), 6 * MB));
	return unused;
}

/* The runtime's own variables, or one thread's simulator, would leave too little. */
CASE(program_has_all_of_a_tiny_data_limit)
{
	pthread_attr_t small;

	CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, MB / 8));
	CHECK(!pthread_setattr_default_np(&small));
	if (!is_second_life())
		lower(RLIMIT_DATA, 8 * MB);
	take_most_of_eight_megabytes(NULL);
	join_thread(start_thread(take_most_of_eight_megabytes, NULL));
	live_within(RLIMIT_DATA, 8 * MB);
}

CASE(program_lives_with_a_small_stack)
{
	live_within(RLIMIT_STACK, MB / 4);
}

CASE(program_lives_with_one_spare_descriptor)
{
	closefrom(3);
	live_within(RLIMIT_NOFILE, 4);
}

CASE(program_lives_without_writing_files)
{
	live_within(RLIMIT_FSIZE, 0);
}

static void use_stack(size_t size)
{
	volatile char *low = __builtin_alloca(size);

	for (size_t at = size; at >= PAGE; at -= PAGE)
		low[at - 1] = 1;
}

static void use_12_mb_of_stack(void)
{
	use_stack(12 * MB);
}

CASE(stack_grows_to_its_limit_and_follows_a_raised_one)
{
	struct rlimit limit;

	CHECK(!getrlimit(RLIMIT_STACK, &limit));
	if (limit.rlim_cur != 8 * MB || limit.rlim_max < 32 * MB)
		skip_case("the stack limit is not the usual one");
	use_stack(7 * MB);
	CHECK(died_of(status_in_child(use_12_mb_of_stack), SIGSEGV));
	limit.rlim_cur = 32 * MB;
	CHECK(!setrlimit(RLIMIT_STACK, &limit));
	use_12_mb_of_stack();
}
