/* SPDX-License-Identifier: MIT */
/* scenes NAME [ARGUMENT...]: small programs in which the spinning functions' counts are known. */
#include "spin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>
#endif

/* Not inlined, and calls from it are not jumps. */
#define WHOLE	__attribute__((noinline, used))
#define NO_TAIL __asm__ volatile("")

#define SKIPPED 77

SPIN(large);
SPIN(small);
SPIN(inside);
SPIN(outside);

static jmp_buf escape;
static pthread_barrier_t barrier;

static void check(int good, const char *what)
{
	if (!good) {
		perror(what);
		exit(EXIT_FAILURE);
	}
}

static void grow(char **arguments)
{
	large(6000000);
	small(strtol(arguments[0], NULL, 10));
}

static void *spin_and_end(void *unused)
{
	small(1000);
	return unused;
}

static void *spin_and_stay(void *unused)
{
	inside(3000);
	pthread_barrier_wait(&barrier);
	pause();
	return unused;
}

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, function, NULL), "pthread_create");
	return thread;
}

/* One thread outlives main(), one child forks, and one goes on to another program. */
static void family(char **arguments)
{
	(void)arguments;
	outside(100);
	for (int child = 0; child < 2; child++) {
		if (fork() == 0) {
			large(2000);
			if (child)
				execl("/proc/self/exe", "scenes", "once", NULL);
			_exit(0);
		}
		wait(NULL);
	}
	for (int i = 0; i < 3; i++)
		pthread_join(start(spin_and_end), NULL);
	pthread_barrier_init(&barrier, NULL, 2);
	start(spin_and_stay);
	pthread_barrier_wait(&barrier);
}

static void once(char **arguments)
{
	(void)arguments;
	large(500);
}

static void *spin_for_ever(void *unused)
{
	pthread_barrier_wait(&barrier);
	for (;;)
		inside(5000);
	return unused;
}

static void busy_at_exit(char **arguments)
{
	(void)arguments;
	pthread_barrier_init(&barrier, NULL, 2);
	start(spin_for_ever);
	pthread_barrier_wait(&barrier);
	large(200000);
}

static void killed(char **arguments)
{
	large(5000);
	raise((int)strtol(arguments[0], NULL, 10));
}

static void run_plugin(const char *path, long turns, int deletes)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*const *entry)(long) = library ? dlsym(library, "plugin_entry") : NULL;

	if (!entry)
		exit(EXIT_FAILURE);
	if (deletes)
		unlink(path);
	(*entry)(turns);
	dlclose(library);
}

static void copy_to(int target, const char *path)
{
	int source = open(path, O_RDONLY);
	char buffer[4096];
	ssize_t size;

	check(source >= 0 && target >= 0, path);
	while ((size = read(source, buffer, sizeof(buffer))) > 0)
		check(write(target, buffer, (size_t)size) == size, "write");
	close(source);
}

/* Each is written over the one before, in the same file; the nth turns 1000 * n times. */
static void plugins(char **paths)
{
	for (long i = 0; paths[i]; i++) {
		int file = open("plugin.so", O_WRONLY | O_CREAT | O_TRUNC, 0700);

		copy_to(file, paths[i]);
		close(file);
		run_plugin("./plugin.so", 1000 * (i + 1), !paths[i + 1]);
	}
}

static void nameless_plugin(char **paths)
{
	int file = memfd_create("plugin", 0);
	char path[32];

	copy_to(file, paths[0]);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	run_plugin(path, 1000, 0);
}

/* Three copies of a spinning function, of which the map names two. It prints the map's path. */
static void generate(char **arguments)
{
	static const unsigned char spin[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	(void)arguments;
	check(code != MAP_FAILED, "mmap");
	for (long i = 0; i < 3; i++) {
		memcpy(code + 64 * i, spin, sizeof(spin));
		((void (*)(long))(code + 64 * i))(1000 * (i + 1));
	}
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map)
		exit(SKIPPED);
	fprintf(map, "%lx 6 replaced\nnot a line\n%lx 6 JS:*first a.js:1\r\n%p 0x6 second",
		(unsigned long)code, (unsigned long)code, (void *)(code + 64));
	fclose(map);
	puts(path);
}

static WHOLE void region_recursive(int depth)
{
	inside(10);
	if (depth)
		region_recursive(depth - 1);
	inside(10);
	NO_TAIL;
}

static WHOLE void jump_away(void)
{
	longjmp(escape, 1);
}

static WHOLE void region_jumping(void)
{
	inside(100);
	jump_away();
	outside(1);
	NO_TAIL;
}

/* Deeper in the stack than the region was. */
static WHOLE void after_the_jump(void)
{
	volatile char room[1024] = "";

	outside(100 + room[0]);
	NO_TAIL;
}

static WHOLE void region_waiting(void)
{
	pthread_barrier_wait(&barrier);
	inside(1000);
	pthread_barrier_wait(&barrier);
	NO_TAIL;
}

static void *spin_meanwhile(void *unused)
{
	pthread_barrier_wait(&barrier);
	outside(1000);
	pthread_barrier_wait(&barrier);
	region_recursive(0);
	return unused;
}

/* Often enough for traces. */
static void recursion(char **arguments)
{
	(void)arguments;
	for (int i = 0; i < 2000; i++) {
		outside(10);
		region_recursive(3);
	}
}

static void jumps(char **arguments)
{
	(void)arguments;
	for (volatile int i = 0; i < 5; i++) {
		if (!setjmp(escape))
			region_jumping();
		after_the_jump();
	}
}

static void two_threads(char **arguments)
{
	pthread_t thread;

	(void)arguments;
	pthread_barrier_init(&barrier, NULL, 2);
	thread = start(spin_meanwhile);
	region_waiting();
	pthread_join(thread, NULL);
}

#ifdef CALLGRIND_ZERO_STATS
static void *spin_once(void *unused)
{
	outside(1000);
	return unused;
}

static void *spin_around_zero(void *unused)
{
	outside(1000);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	small(50);
	return unused;
}

/* Each letter is a request, or a function to spin in. cachegrind.h came with Valgrind 3.22. */
static void requests(char **arguments)
{
	pthread_t thread = 0;

	pthread_barrier_init(&barrier, NULL, 2);
	for (const char *step = arguments[0]; *step; step++) {
		if (*step == 'i' || *step == 'o')
			(*step == 'i' ? inside : outside)(1000);
		else if (*step == '[')
			CALLGRIND_START_INSTRUMENTATION;
		else if (*step == ']')
			CALLGRIND_STOP_INSTRUMENTATION;
		else if (*step == '(' || *step == ')')
			VALGRIND_DO_CLIENT_REQUEST_STMT(
				VG_USERREQ_TOOL_BASE('C', 'G') + (*step == ')'), 0, 0, 0, 0, 0);
		else if (*step == 't')
			CALLGRIND_TOGGLE_COLLECT;
		else if (*step == 'z')
			CALLGRIND_ZERO_STATS;
		else if (*step == 'j')
			pthread_join(start(spin_once), NULL);
		else if (*step == '<')
			thread = start(spin_around_zero);
		if (*step == '<' || *step == '>')
			pthread_barrier_wait(&barrier);
	}
	if (thread)
		pthread_join(thread, NULL);
}
#else
static void requests(char **arguments)
{
	(void)arguments;
	exit(SKIPPED);
}
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(char **arguments);
	} scenes[] = {
		{ "grow", grow },
		{ "family", family },
		{ "once", once },
		{ "busy-at-exit", busy_at_exit },
		{ "killed", killed },
		{ "plugins", plugins },
		{ "nameless-plugin", nameless_plugin },
		{ "generate", generate },
		{ "recursion", recursion },
		{ "jumps", jumps },
		{ "two-threads", two_threads },
		{ "requests", requests },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].play(argv + 2);
			return EXIT_SUCCESS;
		}
	}
	return EXIT_FAILURE;
}
