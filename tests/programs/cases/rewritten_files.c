// SPDX-License-Identifier: MIT
/* A private mapping that was never written shows what is later written to its file. */
#include "case.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>

#define NAME "code"

static void put_answer(int fd, int answer)
{
	uint8_t code[ANSWER_BYTES];

	write_answer(code, answer);
	CHECK(pwrite(fd, code, sizeof(code), 0) == sizeof(code));
}

static int create(void)
{
	int writer = open(NAME, O_RDWR | O_CREAT, 0600);

	put_answer(writer, 1);
	return writer;
}

static void check_answer(const void *code, int answer)
{
	for (int turn = 0; turn < HOT; turn++)
		CHECK(call_code(code) == answer);
}

static void *map_and_run(const char *path, int protection)
{
	int reader = open(path, O_RDONLY);
	void *code = mmap(NULL, PAGE, protection, MAP_PRIVATE, reader, 0);

	CHECK(!close(reader) && !mprotect(code, PAGE, PROT_READ | PROT_EXEC));
	check_answer(code, 1);
	return code;
}

CASE(writer_was_open_before)
{
	int writer = create();
	void *code = map_and_run(NAME, PROT_READ | PROT_EXEC),
	     *later = map_and_run(NAME, PROT_READ);

	put_answer(writer, 2);
	check_answer(code, 2);
	check_answer(later, 2);
}

CASE(writer_is_a_shared_mapping)
{
	int writer = create();
	void *shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, writer, 0), *code;

	close(writer);
	code = map_and_run(NAME, PROT_READ | PROT_EXEC);
	write_answer(shared, 2);
	check_answer(code, 2);
}

CASE(writer_is_a_memfd)
{
	int writer = memfd_create(NAME, 0);
	char path[32];
	void *code;

	put_answer(writer, 1);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", writer);
	code = map_and_run(path, PROT_READ | PROT_EXEC);
	put_answer(writer, 2);
	check_answer(code, 2);
}

static void rewrite(void)
{
	put_answer(creat(NAME, 0600), 2);
}

CASE(writer_opens_it_later)
{
	void *code;
	int writer;

	close(create());
	code = map_and_run(NAME, PROT_READ | PROT_EXEC);
	writer = open(NAME, O_WRONLY);
	for (int answer = 2; answer < 5; answer++) {
		put_answer(writer, answer);
		check_answer(code, answer);
	}
}

CASE(writer_is_another_process)
{
	void *code;

	close(create());
	code = map_and_run(NAME, PROT_READ | PROT_EXEC);
	CHECK(!status_in_child(rewrite));
	check_answer(code, 2);
}

static void run(void *code)
{
	call_code(code);
}

CASE(truncated_code_is_gone)
{
	void *code;

	close(create());
	code = map_and_run(NAME, PROT_READ | PROT_EXEC);
	CHECK(!truncate(NAME, 0) && fault_of(run, code).si_signo == SIGBUS);
}

static void copy_over(int writer, const char *path)
{
	int reader = open(path, O_RDONLY);

	CHECK(!lseek(writer, 0, SEEK_SET) && sendfile(writer, reader, NULL, MB) > 0);
}

CASE(loaded_library_is_written_over)
{
	int writer = open(NAME, O_WRONLY | O_CREAT, 0700);
	int (*answer)(void);

	copy_over(writer, PLUGIN_1);
	answer = dlsym(dlopen("./" NAME, RTLD_NOW), "answer");
	check_answer(answer, 1);
	copy_over(writer, PLUGIN_2);
	check_answer(answer, 2);
}
