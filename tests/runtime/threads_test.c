/* SPDX-License-Identifier: MIT */
/* Threads read and switch each other's events at any moment, and every count stays exact. */
#include "runtime/support.h"

#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define TURNS	   1000000UL
#define PERIOD	   1001
#define RING_PAGES 64
#define RING_ROOM  (RING_PAGES * PAGE / sizeof(struct sample))

struct sample {
	struct perf_event_header header;
	uint64_t ip;
};

struct worker {
	pthread_t thread;
	struct perf_event_attr attr;
	_Atomic int fd;
	_Atomic bool done;
	volatile uint64_t turns[2];
	int wrong;
};

static struct perf_event_attr sampler(void)
{
	struct perf_event_attr attr = instructions();

	attr.sample_period = PERIOD;
	attr.sample_type = PERF_SAMPLE_IP;
	return attr;
}

static const struct sample *samples_of(const struct perf_event_mmap_page *page)
{
	return (const struct sample *)((const char *)page + page->data_offset);
}

static void *serve(void *ends)
{
	int fd = ((const int *)ends)[1];
	pid_t tid = gettid();

	assert_int_equal(write(fd, &tid, sizeof(tid)), sizeof(tid));
	for (int round = 0; round < 2; round++) {
		await_byte(fd);
		spin(TURNS);
		send_byte(fd);
	}
	return NULL;
}

TEST(one_thread_watches_another)
{
	struct perf_event_attr attr = instructions();
	pthread_t thread;
	int ends[2], fd;
	pid_t tid = 0;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	pthread_create(&thread, NULL, serve, ends);
	assert_int_equal(read(ends[0], &tid, sizeof(tid)), sizeof(tid));
	fd = try_open(&attr, tid, -1, -1, 0);
	control(fd, PERF_EVENT_IOC_ENABLE, 0);
	spin(10 * TURNS);
	send_byte(ends[0]);
	await_byte(ends[0]);
	assert_near(count_of(fd), 2 * TURNS);
	send_byte(ends[0]);
	pthread_join(thread, NULL);
	assert_near(count_of(fd), 4 * TURNS);
	assert_int_equal(try_open(&attr, 0, -1, fd, 0), -EINVAL);
}

static void *count_own_loops(void *wrong)
{
	for (uint64_t turns = 1; turns < 200; turns++) {
		int fd = open_alone(instructions());

		counted_loop(fd, turns, 0);
		*(int *)wrong += count_of(fd) != LOOP_INSTRUCTIONS(turns);
		close(fd);
	}
	return NULL;
}

TEST(threads_count_at_once_while_they_are_read)
{
	pthread_t threads[4];
	int wrong[4] = { 0 }, all = open_inherited();
	uint64_t last = 0;

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, count_own_loops, &wrong[i]);
	for (int i = 0; i < 500; i++) {
		uint64_t now = count_of(all);

		assert_true(now > last);
		last = now;
	}
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(wrong[0] + wrong[1] + wrong[2] + wrong[3], 0);
}

static void *turn_until_stopped(void *opaque)
{
	struct worker *worker = opaque;

	worker->fd = open_alone(worker->attr);
	count_turns(worker->fd, worker->turns);
	return NULL;
}

static void await_turns(const struct worker *worker, uint64_t more)
{
	for (uint64_t start = worker->turns[0]; worker->turns[0] - start < more;)
		usleep(100);
}

static void stop_turning(struct worker *worker)
{
	worker->turns[1] = 1;
	pthread_join(worker->thread, NULL);
}

/* On one processor the thread makes no headway during a read, which would hide a lag. */
TEST(a_running_thread_is_read_exactly)
{
	struct worker worker = { .attr = instructions() };
	cpu_set_t all, one = { 0 };

	assert_int_equal(sched_getaffinity(0, sizeof(all), &all), 0);
	CPU_SET((size_t)sched_getcpu(), &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
	pthread_create(&worker.thread, NULL, turn_until_stopped, &worker);
	for (int round = 0; round < 20; round++) {
		uint64_t before, count;

		await_turns(&worker, 1000);
		before = worker.turns[0];
		count = count_of(worker.fd);
		/* It may have been within a turn. */
		worker.wrong += count < 3 * (before - 1) || count > 3 * worker.turns[0];
	}
	stop_turning(&worker);
	sched_setaffinity(0, sizeof(all), &all);
	assert_int_equal(worker.wrong, 0);
}

static void *spin_and_fault(void *page)
{
	spin(TURNS);
	return (void *)*(volatile uintptr_t *)page;
}

/* Return: the descriptor whose closing lets the thread go on, or -1. */
static int stall_a_thread(pthread_t *thread)
{
	void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { .range = { (uint64_t)page, PAGE },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
	struct uffd_msg message;

	if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) ||
	    ioctl(faults, UFFDIO_REGISTER, &range))
		return -1;
	pthread_create(thread, NULL, spin_and_fault, page);
	return read(faults, &message, sizeof(message)) > 0 ? faults : -1;
}

TEST(a_thread_in_a_page_fault_holds_up_no_read_and_no_exit)
{
	pthread_t thread = 0;
	int all = open_inherited(), faults = stall_a_thread(&thread);
	pid_t child;

	if (faults < 0)
		skip_because("userfaultfd is denied here");
	assert_near(count_of(all), 2 * TURNS);
	close(faults);
	pthread_join(thread, NULL);

	child = fork();
	if (!child)
		_exit(stall_a_thread(&thread) < 0);
	await_success(child);
	assert_near(count_of(all), 4 * TURNS);
}

static void *spin_and_end(void *done)
{
	spin(TURNS / 10);
	sem_post(done);
	return NULL;
}

TEST(a_thread_is_read_whole_while_it_ends)
{
	int all = open_inherited();
	sem_t done;

	sem_init(&done, 0, 0);
	for (int round = 0; round < 500; round++) {
		uint64_t before = count_of(all), after;
		pthread_t thread;

		pthread_create(&thread, NULL, spin_and_end, &done);
		sem_wait(&done);
		after = count_of(all);
		pthread_join(thread, NULL);
		assert_near(after - before, TURNS / 5);
	}
}

/* Each loop leaves its unrolled trace at another place, and gives back another amount. */
static void *count_short_windows(void *opaque)
{
	struct worker *worker = opaque;
	int fd = open_alone(worker->attr);
	uint64_t last = 0;

	for (uint64_t round = 0; round < 5000; round++) {
		uint64_t turns = 1 + round % 97, count;

		counted_loop(fd, turns, 0);
		count = count_of(fd);
		worker->wrong += count != last + LOOP_INSTRUCTIONS(turns);
		last = count;
	}
	worker->done = true;
	return NULL;
}

static int faults_while_read(struct worker worker, void *(*work)(void *))
{
	int all = open_inherited();

	pthread_create(&worker.thread, NULL, work, &worker);
	while (!worker.done)
		count_of(all);
	pthread_join(worker.thread, NULL);
	return worker.wrong;
}

TEST(being_read_leaves_a_threads_own_count_exact)
{
	struct worker worker = { .attr = instructions() };

	assert_int_equal(faults_while_read(worker, count_short_windows), 0);
}

static void *check_own_samples(void *opaque)
{
	struct worker *worker = opaque;
	int fd = open_alone(worker->attr);
	struct perf_event_mmap_page *page = map_event(fd, RING_PAGES, PROT_READ | PROT_WRITE);
	const uint64_t count = RING_ROOM - STRIDE;

	stride(fd, count * PERIOD / STRIDE);
	worker->wrong = page->data_head != count * sizeof(struct sample);
	/* The last one lies after the loop. */
	for (uint64_t i = 1; i < count; i++)
		worker->wrong += samples_of(page)[i - 1].ip !=
				 (uint64_t)stride_start + 4 * (i * PERIOD % STRIDE);
	munmap(page, (1 + RING_PAGES) * PAGE);
	worker->done = true;
	return NULL;
}

TEST(being_read_leaves_a_threads_samples_in_place)
{
	struct worker worker = { .attr = sampler() };

	assert_int_equal(faults_while_read(worker, check_own_samples), 0);
}

/* A period is no whole number of turns, so two samples in a row are at different instructions. */
TEST(a_running_thread_samples_truly_from_the_moment_it_is_enabled)
{
	struct worker worker = { .attr = sampler() };
	struct perf_event_mmap_page *page;
	uint64_t pairs = 0;

	pthread_create(&worker.thread, NULL, turn_until_stopped, &worker);
	await_turns(&worker, 1);
	control(worker.fd, PERF_EVENT_IOC_DISABLE, 0);
	page = map_event(worker.fd, RING_PAGES, PROT_READ | PROT_WRITE);
	for (int round = 0; round < 30; round++) {
		uint64_t first = page->data_head / sizeof(struct sample);

		control(worker.fd, PERF_EVENT_IOC_ENABLE, 0);
		await_turns(&worker, PERIOD);
		control(worker.fd, PERF_EVENT_IOC_DISABLE, 0);
		for (uint64_t i = first + 1; i < page->data_head / sizeof(struct sample);
		     i++, pairs++)
			worker.wrong += samples_of(page)[i % RING_ROOM].ip ==
					samples_of(page)[(i - 1) % RING_ROOM].ip;
		page->data_tail = page->data_head;
	}
	stop_turning(&worker);
	munmap(page, (1 + RING_PAGES) * PAGE);
	assert_true(pairs >= 30);
	assert_int_equal(worker.wrong, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN_TEST(a_thread_in_a_page_fault_holds_up_no_read_and_no_exit),
		RUN_TEST(a_running_thread_is_read_exactly),
		RUN_TEST(one_thread_watches_another),
		RUN_TEST(threads_count_at_once_while_they_are_read),
		RUN_TEST(a_thread_is_read_whole_while_it_ends),
		RUN_TEST(being_read_leaves_a_threads_own_count_exact),
		RUN_TEST(being_read_leaves_a_threads_samples_in_place),
		RUN_TEST(a_running_thread_samples_truly_from_the_moment_it_is_enabled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
