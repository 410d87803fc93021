/* SPDX-License-Identifier: MIT */
/* The struct system of a real Linux, and the reading of a line through any struct system. */
#include "hardware/system.h"

#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/perf_event.h>
#include <pmukit/uncore.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_file(const char *path, int flags)
{
	return open(path, flags | O_CLOEXEC);
}

static void *map_page(int descriptor, uint64_t address, bool writable)
{
	void *page = mmap(NULL, SYSTEM_PAGE, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED,
			  descriptor, (off_t)address);

	return page == MAP_FAILED ? NULL : page;
}

static void unmap_page(void *page)
{
	munmap(page, SYSTEM_PAGE);
}

static uint64_t load(const void *mapped, uint32_t bytes)
{
	return bytes == 8 ? *(const volatile uint64_t *)mapped : *(const volatile uint32_t *)mapped;
}

static void store(void *mapped, uint32_t bytes, uint64_t value)
{
	if (bytes == 8)
		*(volatile uint64_t *)mapped = value;
	else
		*(volatile uint32_t *)mapped = (uint32_t)value;
}

/* Moves this thread to @cpu and back, since /dev/cpu/N/cpuid would need another module. */
static int cpuid_on(uint32_t cpu, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	cpu_set_t before[PMUKIT_UNCORE_MAX_CPUS / CPU_SETSIZE];
	cpu_set_t there[PMUKIT_UNCORE_MAX_CPUS / CPU_SETSIZE];

	CPU_ZERO_S(sizeof(there), there);
	CPU_SET_S(cpu, sizeof(there), there);
	if (sched_getaffinity(0, sizeof(before), before) ||
	    sched_setaffinity(0, sizeof(there), there))
		return -1;
	__cpuid_count(leaf, subleaf, registers[0], registers[1], registers[2], registers[3]);
	return sched_setaffinity(0, sizeof(before), before);
}

/* The event is never enabled, so no counter is touched. */
static int try_perf_event(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	long descriptor = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return descriptor < 0 ? -1 : close((int)descriptor);
}

const struct system linux_system = {
	.open = open_file,
	.close = close,
	.access = eaccess,
	.pread = pread,
	.pwrite = pwrite,
	.map = map_page,
	.unmap = unmap_page,
	.load = load,
	.store = store,
	.cpuid = cpuid_on,
	.try_perf_event = try_perf_event,
	.now_ns = clock_now_ns,
};

bool system_read_line(const struct system *system, const char *path, char *text, size_t size)
{
	int descriptor = system->open(path, O_RDONLY), error;
	ssize_t length;

	text[0] = '\0';
	if (descriptor < 0)
		return false;
	length = system->pread(descriptor, text, size, 0);
	error = length < 0 ? errno : EFBIG;
	system->close(descriptor);
	if (length < 0 || (size_t)length == size) {
		text[0] = '\0';
		errno = error;
		return false;
	}
	text[length] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return true;
}
