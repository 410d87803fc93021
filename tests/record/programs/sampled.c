/* SPDX-License-Identifier: MIT */
/* sampled MODE ROUNDS: work in known proportions, for the tests to find in a profile. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART	   __attribute__((noinline))
#define TABLE_SIZE (8 << 20)
#define THREADS	   4

static volatile uint64_t sink;
static volatile uint8_t large_table[TABLE_SIZE];
static long rounds;

/* The two are alike but for a constant, which keeps the compiler from merging them. */
static APART void hot(void)
{
	for (int i = 0; i < 5; i++)
		sink += 3;
}

static APART void warm(void)
{
	for (int i = 0; i < 5; i++)
		sink += 7;
}

static APART void three_to_one(void)
{
	for (long i = 0; i < rounds; i++) {
		hot();
		hot();
		hot();
		warm();
	}
}

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

/* Every round takes the same path, which a fixed period could fall in step with. */
static APART void varied_branches(void)
{
	for (long i = 0; i < rounds; i++) {
		uint32_t random = 1;
		int numbers[24];
		char text[64];

		for (size_t n = 0; n < sizeof(numbers) / sizeof(*numbers); n++) {
			random = random * 1664525 + 1013904223;
			numbers[n] = (int)(random >> 16);
			(random >> 30 ? hot : warm)();
		}
		qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
		sink += (uint64_t)snprintf(text, sizeof(text), "%d %x", numbers[3], numbers[20]);
	}
}

static APART void walk_table(void)
{
	uint32_t random = 1;

	for (long i = 0; i < rounds; i++) {
		random = random * 1664525 + 1013904223;
		large_table[(random >> 8) % TABLE_SIZE] += 1;
	}
}

static APART void coin_tosses(void)
{
	uint64_t random = 1;

	for (long i = 0; i < rounds; i++) {
		random = random * 6364136223846793005U + 1442695040888963407U;
		if (random >> 63)
			hot();
	}
}

static void *worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	three_to_one();
	return unused;
}

static void threads(void)
{
	pthread_t ids[THREADS];

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&ids[i], NULL, worker, NULL))
			exit(1);
	for (int i = 0; i < THREADS; i++)
		pthread_join(ids[i], NULL);
}

static void only_in_a_child(void)
{
	if (!fork()) {
		three_to_one();
		_exit(0);
	}
	wait(NULL);
}

static void killed(void)
{
	three_to_one();
	raise(SIGKILL);
}

static void crashed(void)
{
	three_to_one();
	raise(SIGSEGV);
}

static void until_interrupted(void)
{
	three_to_one();
	close(STDOUT_FILENO);
	pause();
}

/* dec %rdi; jnz to the start; ret */
static void generated_code(void)
{
	static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
	void *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		exit(1);
	printf("%d %lx %zx generated_loop\n", getpid(), (unsigned long)code, sizeof(loop));
	((void (*)(long))memcpy(code, loop, sizeof(loop)))(rounds);
}

/* Each is unloaded before the next, which so gets its address. */
static void libraries(char **paths)
{
#ifndef STATIC
	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);
		void (*spin)(long) = library ? (void (*)(long))dlsym(library, "spin") : NULL;

		if (!spin)
			exit(1);
		spin(rounds);
		dlclose(library);
	}
#endif
	(void)paths;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "calls", three_to_one },	{ "varied", varied_branches },
		{ "table", walk_table },	{ "coins", coin_tosses },
		{ "threads", threads },		{ "child", only_in_a_child },
		{ "killed", killed },		{ "crashed", crashed },
		{ "waits", until_interrupted }, { "generated", generated_code },
	};

	if (argc < 3)
		return 2;
	rounds = strtol(argv[2], NULL, 10);
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(argv[1], modes[i].name))
			modes[i].run();
	libraries(argv + 3);
	return 0;
}
