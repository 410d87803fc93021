/* SPDX-License-Identifier: MIT */
/*
 * A case is a small program that checks itself. It passes natively, and must pass and print the
 * same when translated. Each runs in a process of its own: PROGRAM NAME [ARGUMENT...].
 */
#ifndef TESTS_PROGRAMS_CASE_H
#define TESTS_PROGRAMS_CASE_H

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE ((size_t)4096)
#define MB   ((size_t)1 << 20)
#define HOT  5000 /* turns, well past the point where the engine optimises */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

struct test_case {
	const char *name;
	void (*run)(void);
};

#define CASE(name)                                                                           \
	static void name(void);                                                              \
	static const struct test_case name##_case                                            \
		__attribute__((used, section("test_cases"), aligned(16))) = { #name, name }; \
	static void name(void)

#define CHECK(holds)		((holds) ? (void)0 : check_failed(__FILE__, __LINE__, #holds))
#define FAILS_WITH(call, error) CHECK((long)(call) == -1 && errno == (error))

extern char **arguments; /* main()'s */
extern char own_path[];	 /* absolute, and found without /proc */

_Noreturn void check_failed(const char *file, int line, const char *condition);
_Noreturn void skip_case(const char *reason);

/* For a case that execs itself: the arguments that do so, and whether this is the second life. */
char **arguments_again(void);
bool is_second_life(void);

typedef void signal_handler(int signal, siginfo_t *info, void *context);

void catch_signal(int signal, signal_handler *handler, int flags);
void change_mask(int how, int signal);
bool is_blocked(int signal);
void start_timer(long microseconds); /* a repeating SIGALRM; 0 stops it */

/* Return: what the kernel said of the fault that @run ended in; its si_signo is 0 if none. */
siginfo_t fault_of(void (*run)(void *), void *argument);

#define ANSWER_BYTES 6
void *write_answer(void *code, int answer); /* a function that returns it */
int call_code(const void *code);

void *map_pages(size_t size, int protection);
pthread_t start_thread(void *(*run)(void *), void *argument);
void *join_thread(pthread_t thread);
int wait_status(pid_t pid);
int status_in_child(void (*run)(void));
bool died_of(int status, int signal);
size_t read_file(const char *path, char *buffer, size_t size); /* and ends it with a NUL */
long status_field(pid_t pid, const char *name);		       /* from /proc/PID/status */
void run_fresh_code(unsigned int seed); /* some of the C library, which needs translating */

#endif
