// SPDX-License-Identifier: MIT
/* Programs that confine themselves: seccomp, MDWE, Landlock, namespaces and other users. */
#include "case.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <ucontext.h>

#define NOBODY	 65534
#define SET_MDWE 65
#define GET_MDWE 66

#define EXEC_CHECK_ONLY 0x10000 /* AT_EXECVE_CHECK */

#define LOAD(member)	   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(verdict)	   BPF_STMT(BPF_RET | BPF_K, verdict)
#define ON(value, verdict) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), RETURN(verdict)
#define ALLOW(call)	   ON(SYS_##call, SECCOMP_RET_ALLOW)
#define DENY(call)	   ON(SYS_##call, SECCOMP_RET_ERRNO | EDOM)
#define THE_REST	   RETURN(SECCOMP_RET_ALLOW)

#define FILTER(flags, ...)                                    \
	install(flags, (struct sock_filter[]){ __VA_ARGS__ }, \
		ARRAY_SIZE(((struct sock_filter[]){ __VA_ARGS__ })))

static int install(unsigned int flags, struct sock_filter *rules, size_t length)
{
	struct sock_fprog program = { (unsigned short)length, rules };
	long result;

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
	CHECK(result >= 0);
	return (int)result;
}

static void say(const char *text)
{
	CHECK(write(STDOUT_FILENO, text, strlen(text)) > 0);
}

/* Enough for the runtime to translate, allocate, sample and send. */
static void work(void)
{
	for (volatile int i = 0; i < 3000000; i++)
		;
}

static void exec_again(void)
{
	CHECK(!execv(own_path, arguments_again()));
}

static bool is_static(void)
{
	return !getauxval(AT_BASE);
}

static void need_root(void)
{
	if (geteuid())
		skip_case("only root can become another user");
}

static void unshare_or_skip(int flags)
{
	if (unshare(flags))
		skip_case("no user namespaces here");
}

static uint32_t verdict;
static siginfo_t trapped;
static mcontext_t trapped_machine;

static void note_trap(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	trapped = *info;
	trapped_machine = ((ucontext_t *)context)->uc_mcontext;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = -EDOM;
}

static void work_under_an_allow_list(void)
{
	catch_signal(SIGSYS, note_trap, 0);
	FILTER(0, LOAD(nr), ALLOW(write), ALLOW(exit_group), ALLOW(rt_sigreturn), RETURN(verdict));
	work();
	say("worked\n");
	/* The engine would answer the second itself, and make the third under its lock. */
	FAILS_WITH(syscall(SYS_getpid), EDOM);
	FAILS_WITH(sigaltstack(NULL, &(stack_t){ 0 }), EDOM);
	FAILS_WITH(mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), EDOM);
	FAILS_WITH(execv(own_path, arguments_again()), EDOM);
	FAILS_WITH(fork(), EDOM);
}

CASE(allow_list_judges_only_the_programs_calls)
{
	verdict = SECCOMP_RET_ERRNO | EDOM;
	CHECK(!status_in_child(work_under_an_allow_list));
	verdict = SECCOMP_RET_TRAP;
	CHECK(!status_in_child(work_under_an_allow_list));
	verdict = SECCOMP_RET_KILL_PROCESS;
	CHECK(died_of(status_in_child(work_under_an_allow_list), SIGSYS));
	verdict = SECCOMP_RET_KILL_THREAD;
	CHECK(died_of(status_in_child(work_under_an_allow_list), SIGSYS));
}

extern const char after_the_call[];

static __attribute__((noinline)) long call_from_one_place(long number)
{
	__asm__ volatile("syscall; .globl after_the_call; after_the_call:"
			 : "+a"(number)
			 : "D"(SIGCHLD), "S"(0)
			 : "rcx", "r11", "memory");
	return number;
}

static void trap_while_blocked(void)
{
	change_mask(SIG_BLOCK, SIGSYS);
	call_from_one_place(SYS_clone);
}

CASE(trap_on_clone_describes_the_call)
{
	catch_signal(SIGSYS, note_trap, 0);
	FILTER(0, LOAD(nr), ON(SYS_clone, SECCOMP_RET_TRAP | 77), THE_REST);
	CHECK(call_from_one_place(SYS_clone) == -EDOM);
	CHECK(trapped.si_code == 1 && trapped.si_errno == 77 && trapped.si_syscall == SYS_clone);
	CHECK(trapped.si_arch == AUDIT_ARCH_X86_64 && trapped.si_call_addr == after_the_call);
	CHECK(trapped_machine.gregs[REG_RIP] == (greg_t)after_the_call);
	CHECK(trapped_machine.gregs[REG_RCX] == (greg_t)after_the_call);
	CHECK(trapped_machine.gregs[REG_RAX] == SYS_clone);
	/* The engine makes a clone of this. */
	pid_t child = (pid_t)syscall(SYS_fork);

	if (!child)
		trap_while_blocked();
	CHECK(died_of(wait_status(child), SIGSYS));
}

CASE(filter_sees_the_programs_address)
{
	pid_t parent = getppid();

	FILTER(0, LOAD(instruction_pointer),
	       ON((uint32_t)(uintptr_t)after_the_call, SECCOMP_RET_ALLOW), LOAD(nr), DENY(getppid),
	       THE_REST);
	CHECK(call_from_one_place(SYS_getppid) == parent);
	FAILS_WITH(syscall(SYS_getppid), EDOM);
}

static void random_filter_answers(void)
{
	static const uint16_t operations[] = { BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_AND,
					       BPF_OR,	BPF_XOR, BPF_LSH, BPF_RSH };
	static const uint16_t tests[] = { BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET };
	struct sock_filter rules[64] = {
		LOAD(nr),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
		THE_REST,
		BPF_STMT(BPF_ST, 0),
		BPF_STMT(BPF_ST, 1),
		BPF_STMT(BPF_LDX | BPF_IMM, 3),
	};
	size_t length = 6;

	while (length < 50) {
		uint32_t k = (uint32_t)random() % 31 + 1;
		uint16_t source = random() % 2 ? BPF_X : BPF_K;
		const struct sock_filter choices[] = {
			BPF_STMT(BPF_ALU | operations[random() % 9] | source, k),
			BPF_STMT(BPF_ALU | operations[random() % 3] | source, (uint32_t)random()),
			BPF_JUMP(BPF_JMP | tests[random() % 4] | source, k, random() % 2 != 0, 0),
			BPF_STMT(BPF_JMP | BPF_JA, k % 2),
			BPF_STMT(BPF_ALU | BPF_NEG, 0),
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16 + k % 12 * 4),
			BPF_STMT(source == BPF_X ? BPF_ST : BPF_STX, k % 2),
			BPF_STMT((source == BPF_X ? BPF_LD : BPF_LDX) | BPF_MEM, k % 2),
			BPF_STMT(BPF_LDX | BPF_W | BPF_LEN, 0),
			BPF_STMT(BPF_MISC | (source == BPF_X ? BPF_TAX : BPF_TXA), 0),
		};

		rules[length++] = choices[(size_t)random() % ARRAY_SIZE(choices)];
	}
	rules[length++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0);
	rules[length++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0x7ff);
	rules[length++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO);
	rules[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_A, 0);
	install(0, rules, length);
	errno = 0;
	syscall(SYS_getppid, -1L, 2L, 0x300000005L, 7L << 40, 11L, -13L);
	dprintf(STDOUT_FILENO, "%d ", errno);
}

/* The native run's output is the kernel's word on each. */
CASE(random_filters_give_the_kernels_verdicts)
{
	for (unsigned int seed = 1; seed <= 60; seed++) {
		srandom(seed);
		dprintf(STDOUT_FILENO, "%d\n", status_in_child(random_filter_answers));
	}
}

CASE(severest_of_stacked_filters_stands)
{
	FILTER(0, LOAD(nr), DENY(getppid), ON(SYS_getuid, SECCOMP_RET_ERRNO | 1), THE_REST);
	FILTER(0, LOAD(nr), ON(SYS_getppid, SECCOMP_RET_TRACE), DENY(getuid),
	       ON(SYS_sigaltstack, SECCOMP_RET_TRACE), ON(SYS_getrlimit, SECCOMP_RET_USER_NOTIF),
	       THE_REST);
	FAILS_WITH(syscall(SYS_getppid), EDOM);
	FAILS_WITH(syscall(SYS_getuid), EDOM);
	FAILS_WITH(sigaltstack(NULL, &(stack_t){ 0 }), ENOSYS);
	FAILS_WITH(syscall(SYS_getrlimit, RLIMIT_AS, &(struct rlimit){ 0 }), ENOSYS);
	if (!is_second_life())
		exec_again();
}

CASE(bad_filters_are_refused)
{
	struct sock_filter endless[] = { LOAD(nr) };

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	FAILS_WITH(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL), EFAULT);
	FAILS_WITH(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 0, endless }),
		   EINVAL);
	FAILS_WITH(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, endless }),
		   EINVAL);
	FAILS_WITH(prctl(PR_SET_SECCOMP, 0, NULL), EINVAL);
	FAILS_WITH(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL), EINVAL);
	FILTER(0, THE_REST);
	FAILS_WITH(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), EINVAL);
}

static atomic_bool is_filtered;

static void *wait_for_the_filter(void *unused)
{
	while (!is_filtered)
		;
	work();
	FAILS_WITH(sigaltstack(NULL, &(stack_t){ 0 }), EDOM);
	syscall(SYS_getppid);
	say("the thread has outlived its filter\n");
	return unused;
}

CASE(synchronised_filter_binds_every_thread)
{
	pthread_t thread = start_thread(wait_for_the_filter, NULL);

	FILTER(SECCOMP_FILTER_FLAG_TSYNC, LOAD(nr), DENY(sigaltstack), ALLOW(futex), ALLOW(write),
	       ALLOW(exit_group), ALLOW(rt_sigprocmask), ALLOW(set_robust_list), ALLOW(rseq),
	       RETURN(SECCOMP_RET_KILL_THREAD));
	is_filtered = true;
	join_thread(thread);
	say("joined\n");
}

CASE(listener_answers_for_a_call)
{
	int listener = FILTER(SECCOMP_FILTER_FLAG_NEW_LISTENER, LOAD(nr),
			      ON(SYS_getppid, SECCOMP_RET_USER_NOTIF),
			      ON(SYS_pkey_mprotect, SECCOMP_RET_USER_NOTIF), THE_REST);
	pid_t child = fork();

	if (!child) {
		CHECK(syscall(SYS_getppid) == 4242);
		CHECK(syscall(SYS_pkey_mprotect, 0, 0, PROT_EXEC, -1) == 4242);
		_exit(0);
	}
	for (int i = 0; i < 2; i++) {
		struct seccomp_notif call = { 0 };

		CHECK(!ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call));
		CHECK(!ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
			     &(struct seccomp_notif_resp){ .id = call.id, .val = 4242 }));
	}
	CHECK(!wait_status(child));
}

static long last_call;

static void work_in_strict_mode(void)
{
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
		_exit(errno == EINVAL ? 0 : 1); /* a container's filter rules it out */
	work();
	say("worked\n");
	syscall(last_call, 7);
}

CASE(strict_mode_allows_four_calls)
{
	last_call = SYS_exit;
	dprintf(STDOUT_FILENO, "%d\n", status_in_child(work_in_strict_mode));
	last_call = SYS_exit_group;
	dprintf(STDOUT_FILENO, "%d\n", status_in_child(work_in_strict_mode));
}

CASE(filter_outlives_two_execs)
{
	static char *third[] = { own_path, "filter_outlives_two_execs", "again", "third", NULL };

	if (!is_second_life()) {
		FILTER(0, LOAD(nr), DENY(getppid), ON(SYS_shmat, SECCOMP_RET_KILL_PROCESS),
		       ON(SYS_open, SECCOMP_RET_KILL_PROCESS),
		       ON(SYS_execveat, SECCOMP_RET_KILL_PROCESS), THE_REST);
		/* A static program needs neither call, where the runtime's dynamic loader would. */
		if (is_static())
			FILTER(0, LOAD(nr), ON(SYS_openat, SECCOMP_RET_KILL_PROCESS),
			       ON(SYS_mmap, SECCOMP_RET_KILL_PROCESS), THE_REST);
		exec_again();
	}
	work();
	FAILS_WITH(syscall(SYS_getppid), EDOM);
	if (!arguments[3])
		CHECK(!execv(own_path, third));
}

CASE(write_execute_stays_denied_after_exec)
{
	if (!is_second_life()) {
		if (prctl(SET_MDWE, 1, 0, 0, 0))
			skip_case("this kernel has no PR_SET_MDWE");
		work();
		CHECK(!status_in_child(exec_again));
	}
	CHECK(prctl(GET_MDWE, 0, 0, 0, 0) == 1);
	FAILS_WITH(mmap(NULL, PAGE, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		   EACCES);
	FAILS_WITH(mprotect(map_pages(PAGE, PROT_READ), PAGE, PROT_READ | PROT_EXEC), EACCES);
}

static void forbid_everywhere(uint64_t access)
{
	struct landlock_ruleset_attr rules = { .handled_access_fs = access };
	long ruleset = syscall(SYS_landlock_create_ruleset, &rules, sizeof(access), 0);

	if (ruleset < 0 ||
	    syscall(SYS_execveat, AT_FDCWD, own_path, arguments_again(), NULL, EXEC_CHECK_ONLY))
		skip_case("this kernel has no Landlock, or no AT_EXECVE_CHECK");
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!syscall(SYS_landlock_restrict_self, ruleset, 0));
}

CASE(landlock_decides_about_an_exec)
{
	if (!is_second_life()) {
		forbid_everywhere(LANDLOCK_ACCESS_FS_WRITE_FILE);
		exec_again();
	}
	FAILS_WITH(open("/dev/null", O_WRONLY), EACCES);
	forbid_everywhere(LANDLOCK_ACCESS_FS_EXECUTE);
	FAILS_WITH(execl("/bin/false", "false", NULL), EACCES);
}

static void print_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");

	CHECK(directory);
	for (struct dirent *entry; (entry = readdir(directory));)
		dprintf(STDOUT_FILENO, "%s ", entry->d_name);
	closedir(directory);
	for (int fd = 3; fd < 1100; fd++)
		if (fcntl(fd, F_GETFD) >= 0 || !fstat(fd, &(struct stat){ 0 }))
			dprintf(STDOUT_FILENO, "open %d\n", fd);
}

static void claim_every_descriptor(void)
{
	for (int fd = 1023; fd > 1000; fd--)
		CHECK(dup2(STDIN_FILENO, fd) == fd);
	print_descriptors();
	for (int fd = 3; fd < 1100; fd++)
		close(fd);
	closefrom(3);
	work();
	exec_again();
}

CASE(new_namespaces_show_no_descriptor_of_ours)
{
	if (is_second_life()) {
		print_descriptors();
		return;
	}
	unshare_or_skip(CLONE_NEWUSER | CLONE_NEWIPC | CLONE_NEWPID | CLONE_NEWNET);
	CHECK(!status_in_child(claim_every_descriptor));
}

static void call_what_kills(void)
{
	FILTER(0, LOAD(nr), ON(SYS_getppid, SECCOMP_RET_KILL_PROCESS), THE_REST);
	syscall(SYS_getppid);
}

CASE(filter_kills_the_first_process_of_a_namespace)
{
	unshare_or_skip(CLONE_NEWUSER | CLONE_NEWPID);
	CHECK(died_of(status_in_child(call_what_kills), SIGSYS));
}

CASE(program_runs_in_a_root_that_holds_nothing_else)
{
	char *name = strrchr(own_path, '/');

	if (is_second_life()) {
		work();
		return;
	}
	unshare_or_skip(CLONE_NEWUSER);
	*name = '\0';
	CHECK(!chroot(own_path));
	*name = '/';
	execv(name, arguments_again());
	CHECK(!is_static() && errno == ENOENT);
}

CASE(another_user_sees_itself_as_dumpable)
{
	char text[64];
	int program;

	if (!is_second_life()) {
		need_root();
		program = open(own_path, O_RDONLY);
		CHECK(!setgid(NOBODY) && !setuid(NOBODY));
		CHECK(prctl(PR_GET_DUMPABLE) != 1);
		CHECK(!fexecve(program, arguments_again(), environ));
	}
	work();
	CHECK(prctl(PR_GET_DUMPABLE) == 1);
	CHECK(read_file("/proc/self/auxv", text, sizeof(text)));
	CHECK(!prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_GET_DUMPABLE));
	CHECK(!prctl(PR_SET_DUMPABLE, 1) && prctl(PR_GET_DUMPABLE) == 1);
	print_descriptors();
}
