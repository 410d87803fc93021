// SPDX-License-Identifier: MIT
/* Runs the case that the first argument names, or lists them all; and what the cases share. */
#include "case.h"

#include <fcntl.h>
#include <limits.h>
#include <regex.h>
#include <sys/resource.h>
#include <sys/time.h>

extern const struct test_case __start_test_cases[], __stop_test_cases[];

char **arguments;
char own_path[PATH_MAX];

void check_failed(const char *file, int line, const char *condition)
{
	dprintf(STDERR_FILENO, "%s:%d: not so: %s (errno %d)\n", file, line, condition, errno);
	_exit(1);
}

void skip_case(const char *reason)
{
	dprintf(STDERR_FILENO, "%s\n", reason);
	_exit(77);
}

char **arguments_again(void)
{
	static char *again[4];

	again[0] = own_path;
	again[1] = arguments[1];
	again[2] = "again";
	return again;
}

bool is_second_life(void)
{
	return arguments[2] != NULL;
}

void catch_signal(int signal, signal_handler *handler, int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	CHECK(!sigaction(signal, &action, NULL));
}

void change_mask(int how, int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	CHECK(!pthread_sigmask(how, &set, NULL));
}

bool is_blocked(int signal)
{
	sigset_t set;

	CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &set));
	return sigismember(&set, signal);
}

void start_timer(long microseconds)
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	CHECK(!setitimer(ITIMER_REAL, &timer, NULL));
}

static sigjmp_buf after_fault;
static siginfo_t last_fault;

static void leave_fault(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	last_fault = *info;
	siglongjmp(after_fault, 1);
}

siginfo_t fault_of(void (*run)(void *), void *argument)
{
	last_fault.si_signo = 0;
	catch_signal(SIGSEGV, leave_fault, 0);
	catch_signal(SIGBUS, leave_fault, 0);
	if (!sigsetjmp(after_fault, 1))
		run(argument);
	signal(SIGSEGV, SIG_DFL);
	signal(SIGBUS, SIG_DFL);
	return last_fault;
}

void *write_answer(void *code, int answer)
{
	uint8_t bytes[ANSWER_BYTES] = { 0xb8, [5] = 0xc3 }; /* mov $answer, %eax; ret */

	memcpy(bytes + 1, &answer, sizeof(answer));
	return memcpy(code, bytes, sizeof(bytes));
}

int call_code(const void *code)
{
	return ((int (*)(void))code)();
}

void *map_pages(size_t size, int protection)
{
	void *pages = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, run, argument));
	return thread;
}

void *join_thread(pthread_t thread)
{
	void *result;

	CHECK(!pthread_join(thread, &result));
	return result;
}

int wait_status(pid_t pid)
{
	int status;

	CHECK(pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) == pid);
	return status;
}

int status_in_child(void (*run)(void))
{
	pid_t pid = fork();

	if (!pid) {
		run();
		_exit(0);
	}
	return wait_status(pid);
}

bool died_of(int status, int signal)
{
	return WIFSIGNALED(status) && WTERMSIG(status) == signal;
}

size_t read_file(const char *path, char *buffer, size_t size)
{
	int file = open(path, O_RDONLY);
	size_t used = 0;
	ssize_t got;

	CHECK(file >= 0);
	while ((got = read(file, buffer + used, size - 1 - used)) > 0)
		used += (size_t)got;
	close(file);
	buffer[used] = '\0';
	return used;
}

long status_field(pid_t pid, const char *name)
{
	char path[64], text[8192], *field;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	read_file(path, text, sizeof(text));
	field = strstr(text, name);
	CHECK(field);
	return strtol(field + strlen(name), NULL, 10);
}

void run_fresh_code(unsigned int seed)
{
	regex_t pattern;
	char text[64];

	snprintf(text, sizeof(text), "%a", seed + 0.5);
	CHECK(strtod(text, NULL) == seed + 0.5);
	CHECK(!regcomp(&pattern, "^0x[0-9a-f.]+p[-+][0-9]+$", REG_EXTENDED));
	CHECK(!regexec(&pattern, text, 0, NULL, 0));
	regfree(&pattern);
}

int main(int argc, char **argv)
{
	struct rlimit no_core = { 0 };

	arguments = argv;
	if (!realpath(argv[0], own_path))
		own_path[0] = '\0';
	setrlimit(RLIMIT_CORE, &no_core);
	for (const struct test_case *each = __start_test_cases; each != __stop_test_cases; each++) {
		if (argc < 2) {
			puts(each->name);
		} else if (!strcmp(argv[1], each->name)) {
			each->run();
			return 0;
		}
	}
	if (argc >= 2)
		fprintf(stderr, "no case is called %s\n", argv[1]);
	return argc >= 2;
}
