/* SPDX-License-Identifier: MIT */
/* workload KIND N: loops for a guest to measure. Each says what one of its N iterations does. */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

#define PAGE 4096
#define LINE 64

void leaf(int signal);
void spin(long n);
void rough(long n, char *pages, char *scratch);
void slow(long n);

#define FUNCTION(name, body)                                                            \
	__asm__(".text\n.type " #name ", @function\n" #name ":\n" body "\n.size " #name \
		", . - " #name)

FUNCTION(leaf, "ret");

/* 4 instructions, and 3 taken branches. RDI counts down. */
FUNCTION(spin, "1: call leaf; dec %rdi; jnz 1b; ret");

/*
 * 15 instructions, among them all that leave one of QEMU's blocks early: a page fault, a system
 * call, a repeated store, CPUID, and INT3. Its handler returns in 1, and glibc's restorer in 2.
 */
FUNCTION(rough, "push %rbx; mov %rdi, %r10; mov %rsi, %r8; mov %rdx, %r9\n"
		"1: add $4096, %r8; mov %al, -1(%r8)\n"
		"mov $110, %eax; syscall\n"
		"mov %r9, %rdi; mov $100, %ecx; rep stosb\n"
		"xor %eax, %eax; cpuid; int3\n"
		"dec %r10; jnz 1b; pop %rbx; ret");

/* About 3,000 modelled cycles in 102 instructions. */
FUNCTION(slow, "1: .rept 100; mfence; .endr; dec %rdi; jnz 1b; ret");

static char *fresh_pages(long count)
{
	char *pages = mmap(NULL, (size_t)count * PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		abort();
	madvise(pages, (size_t)count * PAGE, MADV_NOHUGEPAGE);
	return pages;
}

/* A load from each of the 64 lines of a page that no cache has. */
static __attribute__((noinline)) void walk(long n)
{
	const volatile char *pages = fresh_pages(n);

	for (long i = 0; i < n * PAGE; i += LINE)
		(void)pages[i];
}

/* A load that misses, from a line that was flushed. */
static void flush(long n)
{
	static volatile char line[LINE] __attribute__((aligned(LINE)));

	while (n--) {
		_mm_clflush((const void *)line);
		(void)line[0];
	}
}

/* A multiplication of scalar doubles. */
static void multiply(long n)
{
	for (double x = 1; n; n--)
		__asm__ volatile("mulsd %0, %0" : "+x"(x));
}

static __attribute__((noinline)) uint64_t spin_between_reads(int counter, long n)
{
	uint64_t before = __rdpmc(counter);

	spin(n);
	return (__rdpmc(counter) - before) & 0xffffffffffff;
}

/* Prints how many instructions RDPMC finds in N more iterations of spin(). */
static int read_in_user_mode(long n)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = PERF_COUNT_HW_INSTRUCTIONS,
					.exclude_kernel = 1 };
	const int event = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	const volatile struct perf_event_mmap_page *page =
		mmap(NULL, PAGE, PROT_READ, MAP_SHARED, event, 0);

	if (page == MAP_FAILED || !page->cap_user_rdpmc || !page->index)
		return EXIT_FAILURE;
	printf("%lu\n", spin_between_reads((int)page->index - 1, 2 * n) -
				spin_between_reads((int)page->index - 1, n));
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	const long n = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	static char scratch[PAGE];

	if (n < 1)
		return EXIT_FAILURE;
	sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = leaf }, NULL);
	if (!strcmp(argv[1], "spin"))
		spin(n);
	else if (!strcmp(argv[1], "rough"))
		rough(n, fresh_pages(n), scratch);
	else if (!strcmp(argv[1], "slow"))
		slow(n);
	else if (!strcmp(argv[1], "walk"))
		walk(n);
	else if (!strcmp(argv[1], "flush"))
		flush(n);
	else if (!strcmp(argv[1], "multiply"))
		multiply(n);
	else
		return strcmp(argv[1], "rdpmc") ? EXIT_FAILURE : read_in_user_mode(n);
	return EXIT_SUCCESS;
}
