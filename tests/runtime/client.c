/* SPDX-License-Identifier: MIT */
/*
 * run-client cpuid: prints what CPUID says, as glibc and the compiler read it.
 * run-client read: passes an event to a child that reads it, and prints the child's outcome.
 * run-client watch: prints a few readings while another thread spins, and leaves it running.
 * run-client count TYPE CONFIG COPIES: prints the count of a loop for so many pinned events.
 */
#include "runtime/support.h"

#include <cpuid.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

static int describe(void)
{
	unsigned int vendor[4] = { 0 }, signature = 0, pmu = 0, unused;

	__get_cpuid(0, &unused, &vendor[0], &vendor[2], &vendor[1]);
	__get_cpuid(1, &signature, &unused, &unused, &unused);
	__get_cpuid(0xa, &pmu, &unused, &unused, &unused);
	printf("%s %x counters=%u l1d=%ld l2=%ld l3=%ld avx2=%d\n", (const char *)vendor, signature,
	       pmu >> 8 & 0xff, sysconf(_SC_LEVEL1_DCACHE_SIZE) >> 10,
	       sysconf(_SC_LEVEL2_CACHE_SIZE) >> 10, sysconf(_SC_LEVEL3_CACHE_SIZE) >> 10,
	       __builtin_cpu_supports("avx2") != 0);
	return 0;
}

static int count(uint32_t type, uint64_t config, long copies)
{
	struct perf_event_attr attr = event_attr(type, config);
	int leader;

	attr.pinned = 1;
	leader = try_open(&attr, 0, -1, -1, 0);
	if (leader < 0) {
		puts(strerror(-leader));
		return 1;
	}
	attr.pinned = 0;
	while (--copies > 0)
		open_member(attr, leader);
	counted_loop(leader, 10000000, 0);
	printf("%lu\n", count_of(leader));
	return 0;
}

static int pass_on(const char *self)
{
	int fd = open_alone(instructions()), status;

	counted_loop(fd, 1000, 0);
	dup2(fd, STDIN_FILENO);
	if (!fork())
		_exit(execl(self, self, "child", NULL));
	return wait(&status) < 0 || status;
}

static int read_inherited(void)
{
	uint64_t value = 0;

	alarm(20);
	if (read(STDIN_FILENO, &value, sizeof(value)) < 0)
		return puts(strerror(errno)) < 0;
	return printf("%lu\n", value) < 0;
}

static void *spin_for_ever(void *unused)
{
	spin(UINT64_MAX);
	return unused;
}

static int watch(void)
{
	int fd = open_inherited();
	pthread_t thread;

	pthread_create(&thread, NULL, spin_for_ever, NULL);
	for (int i = 0; i < 3; i++) {
		usleep(10000);
		printf("%lu\n", count_of(fd));
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "read"))
		return pass_on("/proc/self/exe");
	if (argc == 2 && !strcmp(argv[1], "child"))
		return read_inherited();
	if (argc == 2 && !strcmp(argv[1], "watch"))
		return watch();
	if (argc < 5)
		return describe();
	return count((uint32_t)strtoul(argv[2], NULL, 0), strtoul(argv[3], NULL, 0),
		     strtol(argv[4], NULL, 0));
}
