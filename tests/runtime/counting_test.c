/* SPDX-License-Identifier: MIT */
/* Counts through read() and rdpmc, against loops of known length. */
#include "runtime/support.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <x86intrin.h>

#define TOO_MANY 16
#define MASK_48	 ((1UL << 48) - 1)

struct timed_count {
	uint64_t count, enabled, running;
};

static struct timed_count timed_count_of(int fd)
{
	struct timed_count reading = { 0 };

	assert_int_equal(read(fd, &reading, sizeof(reading)), sizeof(reading));
	return reading;
}

TEST(a_loop_counts_exactly)
{
	for (uint64_t turns = 1; turns <= 10000000; turns *= 10) {
		int fd = open_alone(instructions());

		assert_int_equal(count_of(fd), 0);
		counted_loop(fd, turns, 0);
		assert_int_equal(count_of(fd), LOOP_INSTRUCTIONS(turns));
		close(fd);
	}
}

TEST(read_and_rdpmc_are_exact_and_agree)
{
	int fd = open_alone(instructions());
	struct perf_event_mmap_page *page = map_event(fd, 0, PROT_READ);
	uint64_t values[2], raw[2];

	assert_true(page->cap_user_rdpmc);
	assert_int_equal(page->index, 0);
	control(fd, PERF_EVENT_IOC_ENABLE, 0);
	assert_int_not_equal(page->index, 0);
	for (uint64_t turns = 1; turns <= 1000000; turns *= 100) {
		loop_between_reads(fd, turns, values);
		assert_int_equal(values[1] - values[0], LOOP_INSTRUCTIONS(turns));
		loop_between_rdpmcs(page->index - 1, turns, raw);
		assert_int_equal((raw[1] - raw[0]) & MASK_48, 2 * turns + 4);
	}
	values[0] = count_of(fd);
	values[1] = count_in_page(page);
	assert_in_range(values[1], values[0] + 1, values[0] + 100);
	assert_in_range(count_of(fd), values[1] + 1, values[1] + 200);
	control(fd, PERF_EVENT_IOC_DISABLE, 0);
	assert_int_equal(page->index, 0);
	assert_int_equal(count_in_page(page), count_of(fd));
	control(fd, PERF_EVENT_IOC_RESET, 0);
	assert_int_equal(count_in_page(page), 0);
	munmap(page, PAGE);
}

/* PAPI keeps only 48 bits of the offset, and its later versions subtract raw values. */
TEST(the_register_goes_on_from_where_it_was_stopped)
{
	int fd = open_alone(branches());
	struct perf_event_mmap_page *page = map_event(fd, 0, PROT_READ);
	uint64_t first = 0;

	for (uint64_t round = 0; round < 3; round++) {
		uint64_t raw;

		control(fd, PERF_EVENT_IOC_ENABLE, 0);
		raw = __rdpmc((int)page->index - 1);
		first = round ? first : raw;
		assert_in_range(page->offset, 0, MASK_48 / 2);
		assert_near(raw - first, round * 100000);
		spin(100000);
		control(fd, PERF_EVENT_IOC_DISABLE, 0);
	}
	munmap(page, PAGE);
}

static int signal_from_rdpmc(bool mapped, int index)
{
	pid_t child = fork();
	int status = 0;

	if (!child) {
		signal(SIGSEGV, SIG_DFL);
		prctl(PR_SET_DUMPABLE, 0);
		if (mapped)
			map_event(open_alone(instructions()), 0, PROT_READ);
		__rdpmc(index);
		_exit(0);
	}
	waitpid(child, &status, 0);
	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

TEST(rdpmc_needs_a_mapping_and_a_counter)
{
	assert_int_equal(signal_from_rdpmc(true, 0), 0);
	assert_int_equal(signal_from_rdpmc(false, 0), SIGSEGV);
	assert_int_equal(signal_from_rdpmc(true, 99), SIGSEGV);
}

TEST(a_group_is_read_at_once)
{
	struct perf_event_attr attr = instructions();
	uint64_t words[8], ids[2];
	int leader, member;

	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | BOTH_TIMES;
	leader = open_alone(attr);
	member = open_member(branches(), leader);
	control(leader, PERF_EVENT_IOC_ID, (uint64_t)&ids[0]);
	control(member, PERF_EVENT_IOC_ID, (uint64_t)&ids[1]);
	counted_loop(leader, 5000, 0);
	assert_int_equal(read(leader, words, sizeof(words)), 7 * sizeof(*words));
	assert_int_equal(words[0], 2);
	assert_true(words[1] > 0 && words[1] == words[2]);
	assert_int_equal(words[3], LOOP_INSTRUCTIONS(5000));
	assert_int_equal(words[4], ids[0]);
	assert_int_equal(words[5], LOOP_BRANCHES(5000));
	assert_int_equal(words[6], ids[1]);
	assert_int_not_equal(ids[0], ids[1]);
	assert_int_equal(readv(member, &(struct iovec){ words, sizeof(words) }, 1), 8);
	assert_int_equal(words[0], LOOP_BRANCHES(5000));
}

/* Each event's count is worked out by the manual's rules, for a random series of calls. */
TEST(switches_and_resets_follow_the_rules_of_groups)
{
	enum {
		MEMBERS = 3
	};
	uint64_t seed = 9, expected[MEMBERS] = { 0 };
	bool enabled[MEMBERS] = { false, true, true };
	int fds[MEMBERS] = { open_alone(instructions()) };

	for (int i = 1; i < MEMBERS; i++)
		fds[i] = open_member(instructions(), fds[0]);
	for (int step = 0; step < 400; step++) {
		uint32_t action = draw(&seed, 4), flags = draw(&seed, 4) == 0;
		uint32_t which = draw(&seed, MEMBERS), turns = 1 + draw(&seed, 3000);

		if (action == 0)
			counted_loop(fds[0], turns, flags);
		else if (action == 1)
			control(fds[which], PERF_EVENT_IOC_RESET, flags);
		else if (action == 2)
			control(fds[which], PERF_EVENT_IOC_DISABLE, flags);
		else if (which)
			control(fds[which], PERF_EVENT_IOC_ENABLE, 0);
		for (uint32_t i = 0; i < MEMBERS; i++) {
			if (action == 0 && (!i || flags || enabled[i]))
				expected[i] += LOOP_INSTRUCTIONS(turns);
			if (action == 1 && (i == which || flags))
				expected[i] = 0;
			if ((action == 0 && flags) || (action == 2 && (i == which || flags)))
				enabled[i] = false;
			enabled[i] |= action == 3 && which && i == which;
			assert_int_equal(count_of(fds[i]), expected[i]);
		}
	}
}

TEST(a_group_must_fit_the_counters)
{
	struct perf_event_attr attr = branches();
	int leader = open_alone(attr), size = 1, fd;

	attr.disabled = 0;
	while ((fd = try_open(&attr, 0, -1, leader, 0)) >= 0)
		size++;
	assert_int_equal(fd, -EINVAL);
	assert_in_range(size, 4, 8);
	counted_loop(leader, 100, 0);
	assert_int_equal(count_of(leader + size - 1), LOOP_BRANCHES(100));
}

TEST(members_outlive_their_leader)
{
	int leader = open_alone(instructions()), member = open_member(instructions(), leader);

	counted_loop(leader, 100, PERF_IOC_FLAG_GROUP);
	close(leader);
	counted_loop(member, 100, 0);
	assert_int_equal(count_of(member), 2 * LOOP_INSTRUCTIONS(100));
}

TEST(events_take_turns_and_scale_to_the_truth)
{
	const uint64_t turns = 300000000;
	struct perf_event_attr attr = branches();
	int fds[TOO_MANY], pinned;

	attr.read_format = BOTH_TIMES;
	for (int i = 0; i < TOO_MANY; i++)
		fds[i] = open_alone(attr);
	attr.pinned = 1;
	pinned = open_alone(attr);
	prctl(PR_TASK_PERF_EVENTS_ENABLE);
	spin(turns);
	prctl(PR_TASK_PERF_EVENTS_DISABLE);
	for (int i = 0; i < TOO_MANY; i++) {
		struct timed_count part = timed_count_of(fds[i]);

		assert_in_range(part.running, part.enabled / 16, part.enabled * 3 / 4);
		assert_in_range(part.count * part.enabled / part.running, turns - turns / 1000,
				turns + turns / 1000);
	}
	assert_near(count_of(pinned), turns);
	assert_int_equal(timed_count_of(pinned).running, timed_count_of(pinned).enabled);
}

/* Return: the estimate of a reader that scales by the page's times; 0 without a counter. */
static uint64_t scaled_in_page(const volatile struct perf_event_mmap_page *page)
{
	uint64_t enabled, running, count;
	uint32_t sequence;

	do {
		sequence = page->lock;
		enabled = page->time_enabled;
		running = page->time_running;
		count = page->index ? count_in_page(page) : 0;
	} while (page->lock != sequence);
	return count ? count * enabled / running : 0;
}

TEST(the_pages_times_scale_what_rdpmc_reads)
{
	const uint64_t turns = 110000000;
	struct perf_event_mmap_page *pages[TOO_MANY];
	int scaled = 0;

	for (int i = 0; i < TOO_MANY; i++)
		pages[i] = map_event(open_alone(branches()), 0, PROT_READ);
	prctl(PR_TASK_PERF_EVENTS_ENABLE);
	assert_near(scaled_in_page(pages[0]), 0);
	spin(turns);
	for (int i = 0; i < TOO_MANY; i++) {
		uint64_t estimate = scaled_in_page(pages[i]);

		if (estimate)
			assert_in_range(estimate, turns - turns / 1000, turns + turns / 1000);
		scaled += estimate != 0;
		munmap(pages[i], PAGE);
	}
	assert_true(scaled > 0);
}

TEST(a_pinned_event_without_room_is_at_its_end_of_file)
{
	struct perf_event_attr attr = branches();
	int first, last;
	uint64_t count;

	attr.pinned = 1;
	attr.disabled = 0;
	last = first = open_alone(attr);
	while (read(last, &count, sizeof(count)) > 0 && last < first + TOO_MANY)
		last = open_alone(attr);
	assert_int_equal(read(last, &count, sizeof(count)), 0);
	close(first);
	counted_loop(last, 100, 0);
	assert_int_equal(count_of(last), LOOP_BRANCHES(100));
}

TEST(an_exclusive_group_waits_to_be_alone)
{
	struct perf_event_attr attr = branches();
	int other = open_alone(attr), fd;

	attr.exclusive = 1;
	fd = open_alone(attr);
	control(other, PERF_EVENT_IOC_ENABLE, 0);
	counted_loop(fd, 100, 0);
	assert_int_equal(count_of(fd), 0);
	close(other);
	counted_loop(fd, 100, 0);
	assert_int_equal(count_of(fd), LOOP_BRANCHES(100));
}

TEST(kernel_mode_adds_nothing)
{
	struct perf_event_attr attr = instructions();
	int both, kernel;

	attr.exclude_kernel = 0;
	attr.exclude_guest = 1;
	both = open_alone(attr);
	attr.exclude_user = 1;
	kernel = open_member(attr, both);
	counted_loop(both, 100, 0);
	assert_int_equal(count_of(both), LOOP_INSTRUCTIONS(100));
	assert_int_equal(count_of(kernel), 0);
}

/* Return: how many CPUs the thread may use. @cpus gets the highest, the highest first. */
static size_t allowed_cpus(size_t cpus[TOO_MANY])
{
	size_t count = 0;
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (size_t cpu = CPU_SETSIZE; cpu-- && count < TOO_MANY;)
		if (CPU_ISSET(cpu, &allowed))
			cpus[count++] = cpu;
	return count;
}

TEST(one_event_for_each_cpu_counts_once_in_all)
{
	struct perf_event_attr attr = instructions();
	size_t cpus[TOO_MANY], count = allowed_cpus(cpus);
	int fds[TOO_MANY];

	attr.read_format = BOTH_TIMES;
	for (size_t i = 0; i < count; i++)
		fds[i] = try_open(&attr, 0, (int)cpus[i], -1, 0);
	for (size_t i = 0; i < count; i++) {
		counted_loop(fds[i], 1000, 0);
		assert_true(timed_count_of(fds[i]).enabled > 0);
		assert_int_equal(count_of(fds[i]), i ? 0 : LOOP_INSTRUCTIONS(1000));
	}
}

TEST(an_event_on_one_cpu_follows_the_threads_affinity)
{
	struct perf_event_attr attr = instructions();
	size_t cpus[TOO_MANY] = { 0 };
	cpu_set_t before, one;
	int fd;

	if (allowed_cpus(cpus) < 2)
		skip_because("there is one CPU");
	sched_getaffinity(0, sizeof(before), &before);
	attr.disabled = 0;
	attr.read_format = BOTH_TIMES;
	fd = try_open(&attr, 0, (int)cpus[0], -1, 0);
	for (size_t move = 0; move < 4; move++) {
		CPU_ZERO(&one);
		CPU_SET(cpus[move % 2], &one);
		sched_setaffinity(0, sizeof(one), &one);
		spin(1000000);
	}
	sched_setaffinity(0, sizeof(before), &before);
	assert_near(count_of(fd), 4000000);
	assert_in_range(timed_count_of(fd).enabled * 100 / timed_count_of(fd).running, 198, 201);
}

static void walk(const volatile char *memory, size_t lines)
{
	for (size_t i = 0; i < lines; i++)
		(void)memory[64 * i];
}

/* Last, since simulation stays on. The buffer fits the cache, and was just read. */
TEST(simulation_starts_cold_when_an_event_needs_it)
{
	static char memory[128 * 64];
	uint64_t first;
	int fd;

	walk(memory, 128);
	fd = open_alone(
		event_attr(PERF_TYPE_HW_CACHE,
			   PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_RESULT_MISS << 16));
	control(fd, PERF_EVENT_IOC_ENABLE, 0);
	walk(memory, 128);
	first = count_of(fd);
	walk(memory, 128);
	assert_in_range(first, 127, 160);
	assert_in_range(count_of(fd) - first, 0, 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN_TEST(a_loop_counts_exactly),
		RUN_TEST(read_and_rdpmc_are_exact_and_agree),
		RUN_TEST(the_register_goes_on_from_where_it_was_stopped),
		RUN_TEST(rdpmc_needs_a_mapping_and_a_counter),
		RUN_TEST(a_group_is_read_at_once),
		RUN_TEST(switches_and_resets_follow_the_rules_of_groups),
		RUN_TEST(a_group_must_fit_the_counters),
		RUN_TEST(members_outlive_their_leader),
		RUN_TEST(events_take_turns_and_scale_to_the_truth),
		RUN_TEST(the_pages_times_scale_what_rdpmc_reads),
		RUN_TEST(a_pinned_event_without_room_is_at_its_end_of_file),
		RUN_TEST(an_exclusive_group_waits_to_be_alone),
		RUN_TEST(kernel_mode_adds_nothing),
		RUN_TEST(one_event_for_each_cpu_counts_once_in_all),
		RUN_TEST(an_event_on_one_cpu_follows_the_threads_affinity),
		RUN_TEST(simulation_starts_cold_when_an_event_needs_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
