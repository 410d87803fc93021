// SPDX-License-Identifier: MIT
/* What a program learns when it asks about itself. What is printed must match the native run. */
#include "case.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

extern const ElfW(Ehdr) __ehdr_start;
extern char _start[];

static char text[1 << 17];

static void check_link_to_program(int directory, const char *path)
{
	struct stat wanted, named, opened;
	char target[PATH_MAX] = "";

	CHECK(readlinkat(directory, path, target, sizeof(target)) == (ssize_t)strlen(own_path));
	CHECK(!strcmp(target, own_path) && readlinkat(directory, path, target, 3) == 3);
	CHECK(!stat(own_path, &wanted) && !fstatat(directory, path, &named, 0));
	CHECK(!fstat(openat(directory, path, O_RDONLY), &opened));
	CHECK(named.st_ino == wanted.st_ino && opened.st_ino == wanted.st_ino);
}

CASE(proc_exe_is_the_program)
{
	check_link_to_program(AT_FDCWD, "/proc/self/exe");
	check_link_to_program(AT_FDCWD, "/proc/thread-self/exe");
	snprintf(text, sizeof(text), "/proc/%d/exe", getpid());
	check_link_to_program(AT_FDCWD, text);
	CHECK(realpath("/proc/self/exe", text) && !strcmp(text, own_path));
}

CASE(proc_exe_is_the_program_from_a_directory_descriptor)
{
	check_link_to_program(open("/proc/self", O_PATH), "exe");
}

static void check_strings(const char *path, char **strings)
{
	size_t size = read_file(path, text, sizeof(text)), at = 0;

	for (; *strings; at += strlen(*strings++) + 1)
		CHECK(at < size && !strcmp(text + at, *strings));
	CHECK(at == size);
}

CASE(command_line_and_name_are_the_programs)
{
	check_strings("/proc/self/cmdline", arguments);
	arguments[1][0] = 'X';
	check_strings("/proc/self/cmdline", arguments);
	read_file("/proc/self/comm", text, sizeof(text));
	printf("%s %s %s", arguments[0], (const char *)getauxval(AT_EXECFN), text);
	CHECK(!prctl(PR_GET_NAME, text));
	puts(text);
}

CASE(environment_is_the_callers)
{
	check_strings("/proc/self/environ", environ);
	for (char **setting = environ; *setting; setting++)
		if (strncmp(*setting, "PMUKIT_TUNE=", 12) != 0) /* no values: logs may be public */
			printf("%.*s %zu\n", (int)strcspn(*setting, "="), *setting,
			       strlen(*setting));
}

CASE(auxiliary_vector_describes_the_program)
{
	size_t size = read_file("/proc/self/auxv", text, sizeof(text));
	char **after_environment = environ;

	while (*after_environment++)
		continue;
	CHECK(size > 100 && !memcmp(text, after_environment, size));
	CHECK(getauxval(AT_ENTRY) == (uintptr_t)_start);
	CHECK(getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
	CHECK(getauxval(AT_PHNUM) == __ehdr_start.e_phnum && getauxval(AT_RANDOM));
	CHECK(!getauxval(AT_BASE) || !memcmp((void *)getauxval(AT_BASE), ELFMAG, SELFMAG));
	printf("%lu %lu %lu %lu %lu %s\n", getauxval(AT_PAGESZ), getauxval(AT_CLKTCK),
	       getauxval(AT_UID), getauxval(AT_SECURE), getauxval(AT_HWCAP2),
	       (const char *)getauxval(AT_PLATFORM));
}

static int print_object(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)size, (void)unused;
	return puts(object->dlpi_name) < 0;
}

CASE(loaded_objects_are_the_programs)
{
	CHECK(!dl_iterate_phdr(print_object, NULL));
}

static void print_directory(const char *path, bool names)
{
	DIR *directory = opendir(path);

	CHECK(directory);
	for (const struct dirent *entry; (entry = readdir(directory));)
		puts(names ? entry->d_name : "entry");
	closedir(directory);
}

CASE(limits_descriptors_threads_and_signals_start_as_natively)
{
	read_file("/proc/self/limits", text, sizeof(text));
	puts(text);
	print_directory("/proc/self/fd", true);
	print_directory("/proc/self/task", false);
	for (int signal = 1; signal <= SIGRTMAX; signal++) {
		struct sigaction action = { 0 };

		sigaction(signal, NULL, &action);
		printf("%d %p %d\n", signal, (void *)action.sa_handler, is_blocked(signal));
	}
}

CASE(any_descriptor_can_be_replaced)
{
	struct rlimit limit;

	CHECK(!getrlimit(RLIMIT_NOFILE, &limit));
	for (int descriptor = 3; descriptor < 1024 && (rlim_t)descriptor < limit.rlim_cur;
	     descriptor++)
		CHECK(dup2(STDIN_FILENO, descriptor) == descriptor);
	run_fresh_code(1);
	closefrom(3);
	CHECK(dup(STDIN_FILENO) == 3);
}

CASE(first_threads_stack_is_where_the_library_finds_it)
{
	pthread_attr_t attributes;
	size_t size;
	void *low;

	CHECK(!pthread_getattr_np(pthread_self(), &attributes));
	CHECK(!pthread_attr_getstack(&attributes, &low, &size));
	CHECK((size_t)((char *)&size - (char *)low) < size && size > 4 * MB);
}

CASE(break_moves_both_ways)
{
	char *start = sbrk(0), *page = (char *)(((uintptr_t)start + PAGE) & -PAGE);

	CHECK(!brk(page + 300 * MB));
	page[0] = page[300 * MB - 1] = 1;
	CHECK(!brk(page) && !brk(page + PAGE) && !*(volatile char *)page);
	CHECK(syscall(SYS_brk, 1) == (long)(page + PAGE));
	CHECK(syscall(SYS_brk, 1UL << 60) == (long)(page + PAGE));
}

static uintptr_t base_of(int which)
{
	uintptr_t base = 1;

	CHECK(!syscall(SYS_arch_prctl, which, &base));
	return base;
}

static long second_word_at_gs(void)
{
	long word;

	__asm__ volatile("mov %%gs:8, %0" : "=r"(word) : : "memory");
	return word;
}

static void *change_gs(void *words)
{
	CHECK(second_word_at_gs() == 2 && !syscall(SYS_arch_prctl, ARCH_SET_GS, words));
	return (void *)second_word_at_gs();
}

CASE(segment_bases_are_the_programs)
{
	static long words[] = { 1, 2, 3 };
	long word, index = 1;

	CHECK(base_of(ARCH_GET_FS) == pthread_self() && base_of(ARCH_GET_GS) == 0);
	CHECK(!syscall(SYS_arch_prctl, ARCH_SET_GS, words));
	CHECK((long)join_thread(start_thread(change_gs, words + 1)) == 3);
	for (int i = 0; i < HOT; i++)
		CHECK(second_word_at_gs() == 2);
	__asm__ volatile("mov %%gs:8(,%1,8), %0" : "=r"(word) : "r"(index));
	CHECK(word == 3);
	FAILS_WITH(syscall(SYS_arch_prctl, ARCH_SET_GS, 1UL << 63), EPERM);
}

CASE(string_instruction_can_read_through_gs)
{
	static long words[] = { 1, 2 };
	long word, offset = 8;

	CHECK(!syscall(SYS_arch_prctl, ARCH_SET_GS, words));
	__asm__ volatile("gs lodsq" : "=a"(word), "+S"(offset));
	CHECK(word == 2 && offset == 16);
}

CASE(segment_bases_can_be_written_directly)
{
	static long words[] = { 1, 2 };
	uintptr_t gs, fs;
	long word;

	if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
		skip_case("no FSGSBASE here");
	__asm__ volatile("wrgsbase %1; rdgsbase %0" : "=r"(gs) : "r"(words));
	CHECK(gs == (uintptr_t)words && base_of(ARCH_GET_GS) == gs && second_word_at_gs() == 2);
	__asm__ volatile(
		"rdfsbase %0; wrfsbase %2; mov %3, %%eax; syscall; mov %%fs:8, %1; wrfsbase %0"
		: "=&r"(fs), "=&r"(word)
		: "r"(words), "i"(SYS_getpid)
		: "rax", "rcx", "r11");
	CHECK(fs == pthread_self() && word == 2);
}

CASE(unknown_calls_pass_through_and_bad_pointers_are_refused)
{
	void *bad = map_pages(PAGE, PROT_NONE);

	CHECK(syscall(1000) == -1);
	printf("%d\n", errno);
	FAILS_WITH(syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8), EFAULT);
	FAILS_WITH(syscall(SYS_rt_sigaction, SIGUSR1, NULL, bad, 8), EFAULT);
	FAILS_WITH(syscall(SYS_rt_sigaction, 65, NULL, text, 8), EINVAL);
	FAILS_WITH(syscall(SYS_rt_sigaction, SIGKILL, text, NULL, 8), EINVAL);
	FAILS_WITH(syscall(SYS_rt_sigaction, SIGUSR1, NULL, text, 4), EINVAL);
	FAILS_WITH(syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, 8), EFAULT);
	FAILS_WITH(syscall(SYS_rt_sigprocmask, 9, text, NULL, 8), EINVAL);
	FAILS_WITH(syscall(SYS_rt_sigsuspend, bad, 8), EFAULT);
	FAILS_WITH(syscall(SYS_sigaltstack, bad, NULL), EFAULT);
	FAILS_WITH(syscall(SYS_arch_prctl, ARCH_GET_GS, bad), EFAULT);
	FAILS_WITH(syscall(SYS_readlink, bad, text, 10), EFAULT);
	FAILS_WITH(syscall(SYS_readlink, "/proc/self/exe", bad, 10), EFAULT);
	FAILS_WITH(syscall(SYS_openat, AT_FDCWD, bad, O_RDONLY), EFAULT);
	FAILS_WITH(syscall(SYS_mprotect, (char *)bad + 1, PAGE, PROT_EXEC), EINVAL);
	FAILS_WITH(syscall(SYS_munmap, bad, 0), EINVAL);
	CHECK(syscall(SYS_clone3, bad, 88) == -1);
}

static void get_pid_the_old_way(void)
{
	long result = 20; /* getpid in the 32-bit table */

	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11");
	CHECK(result == getpid());
}

CASE(interrupt_80_does_what_it_does_natively)
{
	printf("%#x\n", (unsigned int)status_in_child(get_pid_the_old_way));
}

CASE(clocks_in_the_vdso_agree_with_the_kernel)
{
	for (int i = 0; i < HOT; i++) {
		struct timespec times[3];
		int64_t last = 0;

		clock_gettime(CLOCK_MONOTONIC, &times[0]);
		syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &times[1]);
		clock_gettime(CLOCK_MONOTONIC, &times[2]);
		for (size_t j = 0; j < ARRAY_SIZE(times); j++) {
			CHECK(times[j].tv_sec * 1000000000 + times[j].tv_nsec >= last);
			last = times[j].tv_sec * 1000000000 + times[j].tv_nsec;
		}
	}
	CHECK(labs(time(NULL) - syscall(SYS_time, NULL)) < 5);
}
