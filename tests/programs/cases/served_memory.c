// SPDX-License-Identifier: MIT
/* Memory whose page faults the program serves itself, through userfaultfd. */
#include "case.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>

#define PAGES	     4
#define FRESH_BLOCKS 30000 /* more than a small code cache holds */

static int faults;
static uint8_t *served;
static _Alignas(PAGE) uint8_t contents[PAGES * PAGE];
static atomic_int nr_served, nr_unmapped;
static void (*before_serving)(void);

static void *serve(void *unused)
{
	struct uffd_msg message;

	for (;;) {
		struct uffdio_copy copy = { .len = PAGE };

		CHECK(poll(&(struct pollfd){ .fd = faults, .events = POLLIN }, 1, -1) == 1);
		run_fresh_code(1);
		if (read(faults, &message, sizeof(message)) != sizeof(message))
			continue;
		if (message.event == UFFD_EVENT_UNMAP) {
			nr_unmapped++;
			continue;
		}
		if (before_serving)
			before_serving();
		before_serving = NULL;
		copy.dst = message.arg.pagefault.address & -PAGE;
		copy.src = (uint64_t)contents + (copy.dst - (uint64_t)served);
		nr_served++;
		CHECK(!ioctl(faults, UFFDIO_COPY, &copy) || errno == EEXIST);
	}
	return unused;
}

static void start_serving(int protection)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_EVENT_UNMAP };
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };

	faults = (int)syscall(SYS_userfaultfd, O_NONBLOCK | UFFD_USER_MODE_ONLY);
	if (faults < 0)
		skip_case("userfaultfd is not allowed");
	served = map_pages(sizeof(contents), protection);
	range.range = (struct uffdio_range){ (uint64_t)served, sizeof(contents) };
	CHECK(!ioctl(faults, UFFDIO_API, &api) && !ioctl(faults, UFFDIO_REGISTER, &range));
	start_thread(serve, NULL);
}

static void run_served_code(int protection)
{
	write_answer(contents + PAGE - ANSWER_BYTES, 1);
	write_answer(contents + 3 * PAGE - 2, 2);
	start_serving(protection);
	for (int turn = 0; turn < HOT; turn++)
		CHECK(call_code(served + PAGE - ANSWER_BYTES) == 1);
	CHECK(nr_served == 1);
	CHECK(call_code(served + 3 * PAGE - 2) == 2 && nr_served == 3);
	write_answer(contents + PAGE - ANSWER_BYTES, 3);
	CHECK(!madvise(served, PAGE, MADV_DONTNEED));
	CHECK(call_code(served + PAGE - ANSWER_BYTES) == 3);
}

CASE(code_is_served_page_by_page)
{
	run_served_code(PROT_READ | PROT_EXEC);
}

CASE(writable_code_is_served_too)
{
	run_served_code(PROT_READ | PROT_WRITE | PROT_EXEC);
}

CASE(server_hears_of_unmapping)
{
	start_serving(PROT_READ | PROT_EXEC);
	CHECK(!munmap(served, PAGE));
	CHECK(mmap(served + PAGE, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		   0) == served + PAGE);
	while (nr_unmapped != 2)
		sched_yield();
}

static void fill_the_cache(void)
{
	uint8_t *code =
		map_pages((size_t)FRESH_BLOCKS * ANSWER_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);

	for (int i = 0; i < FRESH_BLOCKS; i++, code += ANSWER_BYTES) {
		write_answer(code, i);
		CHECK(call_code(code) == i);
	}
}

static int answer(void)
{
	return 4;
}

CASE(thread_in_a_page_fault_holds_up_no_translation)
{
	int (*const target)(void) = answer;
	int result;

	memcpy(contents + PAGE, &target, sizeof(target));
	contents[0] = 5;
	start_serving(PROT_READ);
	before_serving = fill_the_cache;
	CHECK(*(volatile uint8_t *)served == 5);
	/* This one waits in the middle of what it is translated into. */
	before_serving = fill_the_cache;
	__asm__ volatile("sub $128, %%rsp; call *(%1); add $128, %%rsp"
			 : "=a"(result)
			 : "b"(served + PAGE)
			 : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc", "memory");
	CHECK(result == 4);
}
