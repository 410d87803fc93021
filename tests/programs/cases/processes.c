// SPDX-License-Identifier: MIT
/* Fork, vfork, spawn and exec. Files are made in the current directory. */
#include "case.h"

#include <elf.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

static volatile int shared;

static void make_file(const char *name, const char *text, mode_t mode)
{
	int file;

	unlink(name);
	file = open(name, O_WRONLY | O_CREAT, mode);
	CHECK(file >= 0 && dprintf(file, "%s", text) >= 0 && !close(file));
}

static void copy_program(int to)
{
	int from = open(own_path, O_RDONLY);

	CHECK(from >= 0 && to >= 0);
	while (sendfile(to, from, NULL, MB) > 0)
		continue;
	close(from);
}

static void note_signal(int signal, siginfo_t *info, void *context)
{
	(void)info, (void)context;
	shared = signal;
}

static void fork_deeper(void)
{
	run_fresh_code((unsigned int)shared);
	if (++shared < 6)
		CHECK(status_in_child(fork_deeper) == 0);
}

CASE(fork_copies_memory_through_generations)
{
	fork_deeper();
	CHECK(shared == 1);
	FAILS_WITH(waitpid(-1, NULL, __WALL), ECHILD);
}

/* These do in a vfork child what the standard forbids and real programs rely on. */
/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
CASE(vfork_shares_memory_and_holds_the_parent)
{
	for (volatile int i = 1; i <= 50; i++) {
		pid_t pid = vfork();

		if (!pid) {
			if (i == 1)
				usleep(5000);
			shared = i;
			_exit(i);
		}
		CHECK(shared == i && wait_status(pid) == W_EXITCODE(i, 0));
	}
}

CASE(vfork_child_has_its_own_handlers_and_may_be_killed)
{
	pid_t pid;

	catch_signal(SIGUSR1, note_signal, 0);
	pid = vfork();
	if (!pid) {
		signal(SIGUSR1, SIG_DFL);
		change_mask(SIG_BLOCK, SIGUSR2);
		kill(getpid(), SIGUSR1);
		_exit(0);
	}
	CHECK(died_of(wait_status(pid), SIGUSR1) && !is_blocked(SIGUSR2));
	raise(SIGUSR1);
	CHECK(shared == SIGUSR1);
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

static int answer_the_parent(void *unused)
{
	(void)unused;
	while (shared != 1)
		syscall(SYS_sched_yield);
	shared = 2;
	return 9;
}

CASE(process_can_share_memory_and_run_alongside)
{
	char *stack = map_pages(16 * PAGE, PROT_READ | PROT_WRITE);
	pid_t pid = clone(answer_the_parent, stack + 16 * PAGE, CLONE_VM | SIGCHLD, NULL);

	shared = 1;
	CHECK(wait_status(pid) == W_EXITCODE(9, 0) && shared == 2);
}

static void *spawn_several(void *unused)
{
	for (int i = 0; i < 4; i++) {
		pid_t pid;

		CHECK(posix_spawn(&pid, "./absent", NULL, NULL, arguments, environ) == ENOENT);
		CHECK(!posix_spawn(&pid, own_path, NULL, NULL, arguments_again(), environ));
		CHECK(wait_status(pid) == W_EXITCODE(3, 0));
	}
	return unused;
}

CASE(threads_spawn_at_once_and_hear_of_failures)
{
	pthread_t thread;

	if (is_second_life())
		exit(3);
	thread = start_thread(spawn_several, NULL);
	spawn_several(NULL);
	join_thread(thread);
}

CASE(failed_exec_gives_the_kernels_reason_and_changes_nothing)
{
	char *huge = memset(map_pages(MB, PROT_READ | PROT_WRITE), 'x', MB - 1);
	char *too_long[] = { huge, NULL }, *unreadable[] = { (char *)8, NULL };
	int closed_by_exec = open("/dev/null", O_RDONLY | O_CLOEXEC);

	catch_signal(SIGUSR1, note_signal, 0);
	make_file("plain", "#!/bin/sh\n", 0644);
	make_file("text", "echo\n", 0755);
	make_file("empty", "", 0755);
	make_file("stub", ELFMAG "\2\1\1", 0755);
	make_file("orphan", "#!/absent/interpreter\n", 0755);
	make_file("circle", "#!./circle\n", 0755);
	FAILS_WITH(execv("absent", arguments), ENOENT);
	FAILS_WITH(execv("", arguments), ENOENT);
	FAILS_WITH(execv("plain/below", arguments), ENOTDIR);
	FAILS_WITH(execv("plain", arguments), EACCES);
	FAILS_WITH(execv(".", arguments), EACCES);
	FAILS_WITH(execv("text", arguments), ENOEXEC);
	FAILS_WITH(execv("empty", arguments), ENOEXEC);
	FAILS_WITH(execv("stub", arguments), ENOEXEC);
	FAILS_WITH(execv("orphan", arguments), ENOENT);
	FAILS_WITH(execv("circle", arguments), ELOOP);
	FAILS_WITH(execv(own_path, too_long), E2BIG);
	FAILS_WITH(execv(own_path, unreadable), EFAULT);
	FAILS_WITH(syscall(SYS_execve, 8, arguments, environ), EFAULT);
	CHECK(fcntl(closed_by_exec, F_GETFD) == FD_CLOEXEC);
	raise(SIGUSR1);
	CHECK(shared == SIGUSR1);
}

CASE(exec_needs_no_descriptor_environment_or_directory)
{
	if (is_second_life()) {
		CHECK(!environ[0] && open("/dev/null", O_RDONLY) == 0);
		return;
	}
	for (int descriptor = 0; descriptor < 1100; descriptor++)
		close(descriptor);
	CHECK(!mkdir("gone", 0700) && !chdir("gone") && !rmdir("../gone"));
	CHECK(!syscall(SYS_execve, own_path, arguments_again(), NULL));
}

CASE(exec_works_with_every_descriptor_in_use)
{
	if (is_second_life())
		return;
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 }));
	while (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0)
		continue;
	CHECK(!execv(own_path, arguments_again()));
}

CASE(exec_runs_a_file_that_has_no_name)
{
	int file;

	if (is_second_life())
		return;
	file = memfd_create("program", MFD_CLOEXEC);
	copy_program(file);
	CHECK(!fexecve(file, arguments_again(), environ));
}

CASE(exec_is_relative_to_a_directory_descriptor)
{
	int directory, file;

	if (is_second_life())
		return;
	mkdir("elsewhere", 0700);
	directory = open("elsewhere", O_PATH | O_CLOEXEC);
	file = openat(directory, "copy", O_WRONLY | O_CREAT, 0755);
	copy_program(file);
	close(file);
	CHECK(!syscall(SYS_execveat, directory, "copy", arguments_again(), environ, 0));
}

CASE(program_can_exec_itself_through_proc)
{
	if (is_second_life())
		puts((const char *)getauxval(AT_EXECFN));
	else
		CHECK(!execv("/proc/self/exe", arguments_again()));
}

CASE(exec_keeps_masks_and_pending_signals_but_not_handlers)
{
	struct sigaction action;
	sigset_t pending;
	stack_t stack;

	if (!is_second_life()) {
		stack = (stack_t){ .ss_sp = map_pages(MB, PROT_WRITE), .ss_size = MB };
		CHECK(!sigaltstack(&stack, NULL));
		catch_signal(SIGUSR1, note_signal, 0);
		signal(SIGUSR2, SIG_IGN);
		signal(SIGBUS, SIG_IGN);
		change_mask(SIG_BLOCK, SIGTERM);
		change_mask(SIG_BLOCK, SIGSEGV);
		raise(SIGTERM);
		CHECK(!execv(own_path, arguments_again()));
	}
	CHECK(!sigaction(SIGUSR1, NULL, &action) && action.sa_handler == SIG_DFL);
	CHECK(!sigaction(SIGUSR2, NULL, &action) && action.sa_handler == SIG_IGN);
	CHECK(!sigaction(SIGBUS, NULL, &action) && action.sa_handler == SIG_IGN);
	CHECK(is_blocked(SIGTERM) && is_blocked(SIGSEGV) && !is_blocked(SIGUSR1));
	CHECK(!sigpending(&pending) && sigismember(&pending, SIGTERM));
	CHECK(!sigaltstack(NULL, &stack) && stack.ss_flags == SS_DISABLE);
}

CASE(exec_passes_odd_and_many_arguments_unchanged)
{
	static char *many[20001] = { "-not a path", NULL, "", "--help", "\n\xff" };
	char *settings[] = {
		"LD_LIBRARY_PATH=/absent",
		"LD_BIND_NOW=1",
		"no equals sign",
		"A=1",
		"A=2",
		"",
		NULL,
	};

	for (size_t i = 5; i < ARRAY_SIZE(many) - 1; i++)
		many[i] = "twenty bytes of text";
	many[1] = arguments[1];
	if (!is_second_life())
		CHECK(!execve(own_path, many, settings));
	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		CHECK(many[i] ? arguments[i] && !strcmp(many[i], arguments[i]) : !arguments[i]);
	for (char **setting = environ; *setting; setting++)
		puts(*setting);
}

CASE(script_can_be_another_scripts_interpreter)
{
	char *words[] = { "ignored", "last word", NULL };

	make_file("inner", "#! /bin/echo  one  argument \t\n", 0755);
	make_file("outer", "#!./inner flag", 0755);
	CHECK(!execv("./outer", words));
}

CASE(dynamic_loader_can_be_run_as_a_program)
{
	char *words[] = { "/lib64/ld-linux-x86-64.so.2", "/bin/echo", "loaded", NULL };

	CHECK(!execv(words[0], words));
}

static void be_the_first_process(void)
{
	CHECK(getpid() == 1);
	join_thread(start_thread(spawn_several, NULL));
}

CASE(children_run_in_new_user_and_pid_namespaces)
{
	if (is_second_life())
		exit(3);
	if (unshare(CLONE_NEWUSER | CLONE_NEWPID))
		skip_case("no user namespaces here");
	CHECK(status_in_child(be_the_first_process) == 0);
}

CASE(child_stops_and_continues)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		raise(SIGSTOP);
		_exit(4);
	}
	CHECK(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
	CHECK(!kill(pid, SIGCONT) && wait_status(pid) == W_EXITCODE(4, 0));
}

static void become_a_daemon(void)
{
	CHECK(setsid() > 0);
	if (!fork())
		execl("/bin/echo", "echo", "orphan", NULL);
}

CASE(orphan_in_a_new_session_runs_on)
{
	int ends[2];
	char text[16];

	CHECK(!pipe(ends) && dup2(ends[1], STDOUT_FILENO) >= 0 && !close(ends[1]));
	CHECK(status_in_child(become_a_daemon) == 0 && !close(STDOUT_FILENO));
	CHECK(read(ends[0], text, sizeof(text)) == 7);
	CHECK(read(ends[0], text, sizeof(text)) == 0);
}
