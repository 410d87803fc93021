/* SPDX-License-Identifier: MIT */
/* Events and their descriptors across dup, clone, fork and exec. */
#include "runtime/support.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define TURNS  1000000UL
#define LOADER 1000000 /* more instructions than it takes to start this program */

/* How many more branch events would run: a closed event must have given its counter back. */
static int free_counters(void)
{
	struct perf_event_attr attr = branches();
	int fds[16], count = 0;
	uint64_t value;

	attr.pinned = 1;
	attr.disabled = 0;
	do
		fds[count] = open_alone(attr);
	while (read(fds[count], &value, sizeof(value)) > 0 && ++count < 15);
	for (int i = 0; i <= count; i++)
		close(fds[i]);
	return count;
}

static int open_holding_a_counter(unsigned long flags)
{
	struct perf_event_attr attr = branches();

	attr.pinned = 1;
	attr.disabled = 0;
	return try_open(&attr, 0, -1, -1, flags);
}

static _Noreturn void become(const char *role, int fd, uint64_t number)
{
	char words[2][24];

	snprintf(words[0], sizeof(words[0]), "%d", fd);
	snprintf(words[1], sizeof(words[1]), "%lu", number);
	execl("/proc/self/exe", "helper", role, words[0], words[1], NULL);
	_exit(2);
}

static int play(const char *role, int fd, uint64_t number)
{
	uint64_t before = 0, after = 0;

	if (!strcmp(role, "closed"))
		return read(fd, &before, sizeof(before)) != -1 || free_counters() != (int)number;
	if (!strcmp(role, "spin")) {
		spin(number);
		return 0;
	}
	if (read(fd, &before, sizeof(before)) != sizeof(before))
		return 3;
	if (!strcmp(role, "has"))
		return before != number;
	spin(TURNS);
	return read(fd, &after, sizeof(after)) < 0 || before < number ||
	       after - before - 2 * TURNS > SLACK;
}

TEST(an_event_lasts_until_its_last_descriptor_closes)
{
	int all = free_counters(), fd = open_holding_a_counter(0);
	int copies[] = { dup(fd), fcntl(fd, F_DUPFD_CLOEXEC, 50), dup2(fd, 60), dup3(fd, 61, 0) };

	close(fd);
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
		assert_int_equal(free_counters(), all - 1);
		assert_true(count_of(copies[i]) > 0);
		close(copies[i]);
	}
	assert_int_equal(free_counters(), all);

	dup2(STDERR_FILENO, open_holding_a_counter(0));
	assert_int_equal(free_counters(), all);
	fd = open_holding_a_counter(0);
	if (!syscall(SYS_close_range, fd, fd, 0))
		assert_int_equal(free_counters(), all);
}

TEST(a_mapping_keeps_its_event)
{
	int all = free_counters(), fd = open_holding_a_counter(0);
	struct perf_event_mmap_page *page = map_event(fd, 0, PROT_READ);
	uint64_t before = count_in_page(page);

	close(fd);
	spin(TURNS);
	assert_near(count_in_page(page) - before, TURNS);
	assert_int_equal(free_counters(), all - 1);
	munmap(page, PAGE);
	assert_int_equal(free_counters(), all);
}

TEST(a_reused_descriptor_is_an_ordinary_one)
{
	int fd = open_alone(instructions()), ends[2];

	close(fd);
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(ends[0], fd);
	send_byte(ends[1]);
	await_byte(ends[0]);
	assert_int_equal(outcome(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)), -ENOTTY);
}

TEST(a_child_keeps_an_event_that_its_parent_has_closed)
{
	int all = free_counters(), fd = open_holding_a_counter(0), ends[2];
	pid_t child;

	assert_int_equal(pipe(ends), 0);
	child = fork();
	if (!child)
		_exit(read(ends[0], &all, 1) < 0);
	close(fd);
	assert_int_equal(free_counters(), all - 1);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_int_equal(free_counters(), all);
}

TEST(a_child_reads_its_parents_count_after_an_exec)
{
	int fd = open_alone(instructions());
	pid_t child;

	counted_loop(fd, TURNS, 0);
	child = fork();
	if (!child)
		become("has", fd, LOOP_INSTRUCTIONS(TURNS));
	await_success(child);
}

TEST(counting_goes_on_through_an_exec)
{
	pid_t child = fork();

	if (!child) {
		int fd = open_inherited();

		spin(TURNS);
		become("counts", fd, 2 * TURNS);
	}
	await_success(child);
}

TEST(close_on_exec_frees_the_counter)
{
	int all = free_counters();
	pid_t child = fork();

	if (!child)
		become("closed", open_holding_a_counter(PERF_FLAG_FD_CLOEXEC), (uint64_t)all);
	await_success(child);
}

TEST(a_descriptor_can_be_sent)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control_data = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	char byte = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control_data,
				  .msg_controllen = sizeof(control_data) };
	int ends[2], fd;
	pid_t child;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	child = fork();
	if (!child) {
		fd = open_alone(instructions());
		counted_loop(fd, TURNS, 0);
		memcpy(CMSG_DATA(&control_data.header), &fd, sizeof(fd));
		_exit(sendmsg(ends[0], &message, 0) != 1);
	}
	await_success(child);
	assert_int_equal(recvmsg(ends[1], &message, 0), 1);
	memcpy(&fd, CMSG_DATA(&control_data.header), sizeof(fd));
	assert_int_equal(count_of(fd), LOOP_INSTRUCTIONS(TURNS));
}

static void *spin_in_thread(void *unused)
{
	spin(TURNS);
	return unused;
}

static void run_a_thread_and_a_child(void)
{
	pthread_t thread;
	pid_t child = fork();

	if (!child) {
		spin(10 * TURNS);
		_exit(0);
	}
	pthread_create(&thread, NULL, spin_in_thread, NULL);
	pthread_join(thread, NULL);
	await_success(child);
}

TEST(inherit_adds_threads_and_children)
{
	struct perf_event_attr attr = instructions();
	int all = open_inherited(), own, threads;

	attr.disabled = 0;
	own = open_alone(attr);
	attr.inherit = attr.inherit_thread = 1;
	threads = open_alone(attr);
	run_a_thread_and_a_child();
	assert_near(count_of(all), 22 * TURNS);
	assert_near(count_of(threads), 2 * TURNS);
	assert_near(count_of(own), 0);
	control(all, PERF_EVENT_IOC_RESET, 0);
	assert_near(count_of(all), 0);
}

TEST(enable_on_exec_counts_only_the_new_program)
{
	struct perf_event_attr attr = instructions();
	char *arguments[] = { "helper", "spin", "0", "10000000", NULL };
	pid_t child;
	int fd;

	attr.inherit = attr.enable_on_exec = 1;
	fd = open_alone(attr);
	run_a_thread_and_a_child();
	assert_int_equal(count_of(fd), 0);
	assert_int_equal(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, NULL), 0);
	await_success(child);
	assert_in_range(count_of(fd), 20 * TURNS, 20 * TURNS + LOADER);
}

TEST(remove_on_exec_leaves_the_new_program_out)
{
	struct perf_event_attr attr = instructions();
	pid_t child;
	int fd;

	attr.inherit = attr.remove_on_exec = 1;
	attr.disabled = 0;
	fd = open_alone(attr);
	child = fork();
	if (!child) {
		spin(TURNS);
		become("spin", 0, 10 * TURNS);
	}
	await_success(child);
	assert_near(count_of(fd), 2 * TURNS);
}

TEST(a_waiting_child_is_read_and_switched_exactly)
{
	int fd = open_inherited(), ends[2];
	pid_t child;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	child = fork();
	for (int round = 0; !child && round < 3; round++) {
		spin(TURNS);
		send_byte(ends[1]);
		await_byte(ends[1]);
	}
	if (!child)
		_exit(0);
	for (uint64_t round = 0; round < 3; round++) {
		await_byte(ends[0]);
		assert_near(count_of(fd), (round / 2 + 1) * 2 * TURNS);
		control(fd, round ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
		send_byte(ends[0]);
	}
	await_success(child);
}

TEST(a_killed_child_leaves_what_it_had_counted)
{
	int fd = open_inherited();
	pid_t child = fork();

	if (!child)
		spin(UINT64_MAX);
	for (int waits = 0; waits < 3000 && count_of(fd) < 100 * TURNS; waits++)
		usleep(10000);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_true(count_of(fd) >= 100 * TURNS);
}

TEST(other_processes_and_whole_cpus_are_refused)
{
	struct perf_event_attr attr = instructions();

	assert_int_equal(try_open(&attr, getppid(), -1, -1, 0), -EACCES);
	assert_int_equal(try_open(&attr, -1, 0, -1, 0), -EACCES);
	assert_true(try_open(&attr, getpid(), -1, -1, 0) >= 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		RUN_TEST(an_event_lasts_until_its_last_descriptor_closes),
		RUN_TEST(a_mapping_keeps_its_event),
		RUN_TEST(a_reused_descriptor_is_an_ordinary_one),
		RUN_TEST(a_child_keeps_an_event_that_its_parent_has_closed),
		RUN_TEST(a_child_reads_its_parents_count_after_an_exec),
		RUN_TEST(counting_goes_on_through_an_exec),
		RUN_TEST(close_on_exec_frees_the_counter),
		RUN_TEST(a_descriptor_can_be_sent),
		RUN_TEST(inherit_adds_threads_and_children),
		RUN_TEST(enable_on_exec_counts_only_the_new_program),
		RUN_TEST(remove_on_exec_leaves_the_new_program_out),
		RUN_TEST(a_waiting_child_is_read_and_switched_exactly),
		RUN_TEST(a_killed_child_leaves_what_it_had_counted),
		RUN_TEST(other_processes_and_whole_cpus_are_refused),
	};

	if (argc == 4)
		return play(argv[1], (int)strtol(argv[2], NULL, 10), strtoul(argv[3], NULL, 10));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
