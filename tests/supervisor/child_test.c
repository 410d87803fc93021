/* SPDX-License-Identifier: MIT */
/* Starting and awaiting a child. Deadlines are tried on a clock that jumps, so nothing is timed. */
#include "supervisor/child.h"
#include "support/testing.h"
#include "util/clock.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t jumping_ns;

static uint64_t jumping_now(void)
{
	return jumping_ns;
}

/* It sees no SIGCHLD, so the child seems to run on whatever is sent to it. */
static bool jumping_wait(const sigset_t *signals, uint64_t deadline_ns, siginfo_t *info)
{
	sigset_t others = *signals;

	sigdelset(&others, SIGCHLD);
	if (sigtimedwait(&others, info, &(struct timespec){ 0 }) > 0)
		return true;
	jumping_ns = deadline_ns > jumping_ns ? deadline_ns : jumping_ns;
	return false;
}

static void exec_shell(void *script)
{
	execl("/bin/sh", "sh", "-c", script, NULL);
}

static void exec_nothing(void *unused)
{
	(void)unused;
	execl("/no/such/program", "program", NULL);
}

static void run_to_end(struct child *child, const char *script)
{
	child_begin(child);
	assert_int_equal(child_start(child, exec_shell, (void *)script), 0);
	while (child_wait(child, INT64_MAX) != CHILD_ENDED)
		;
	child_end(child);
	assert_false(child->running);
}

TEST(the_status_is_collected_even_if_sigchld_was_ignored)
{
	struct child child = { 0 };

	signal(SIGCHLD, SIG_IGN);
	run_to_end(&child, "exit 7");
	assert_ptr_equal(signal(SIGCHLD, SIG_DFL), SIG_IGN);
	assert_int_equal(WEXITSTATUS(child.wait_status), 7);
	assert_int_equal(child.interrupted_by, 0);
}

TEST(an_exec_that_fails_gives_its_errno_and_leaves_no_child)
{
	struct child child = { 0 };

	child_begin(&child);
	assert_int_equal(child_start(&child, exec_nothing, NULL), ENOENT);
	child_end(&child);
	assert_false(child.running);
	assert_int_equal(waitpid(child.pid, NULL, WNOHANG), -1);
}

TEST(a_signal_sent_to_us_alone_is_passed_on)
{
	struct child child = { 0 };

	run_to_end(&child, "kill -TERM $PPID; exec sleep 100");
	assert_int_equal(child.interrupted_by, SIGTERM);
	assert_int_equal(WTERMSIG(child.wait_status), SIGTERM);
}

TEST(a_child_that_ignores_it_is_given_up_on_and_can_be_killed)
{
	struct child child = { .now_ns = jumping_now, .wait = jumping_wait };

	child_begin(&child);
	assert_int_equal(child_start(&child, exec_shell, "exec sleep 100"), 0);
	raise(SIGTERM);
	assert_int_equal(child_wait(&child, INT64_MAX), CHILD_INTERRUPTED);
	while (child_wait(&child, INT64_MAX) != CHILD_ENDED)
		;
	assert_int_equal(child.elapsed_ns, 3 * NS_PER_SECOND);
	assert_true(child.running);
	child_kill(&child);
	child_end(&child);
	assert_false(child.running);
	assert_true(WIFSIGNALED(child.wait_status));
}

TEST(intervals_keep_their_beat_between_deadlines_and_after_a_delay)
{
	struct child child = { .interval_ns = 100, .now_ns = jumping_now, .wait = jumping_wait };

	child_begin(&child);
	assert_int_equal(child_start(&child, NULL, NULL), 0);
	assert_int_equal(child_wait(&child, 30), CHILD_NO_NEWS);
	assert_int_equal(child.elapsed_ns, 30);
	assert_int_equal(child_wait(&child, 1000), CHILD_INTERVAL);
	assert_int_equal(child.elapsed_ns, 100);
	jumping_ns += 250;
	assert_int_equal(child_wait(&child, 1000), CHILD_INTERVAL);
	assert_int_equal(child_wait(&child, 1000), CHILD_INTERVAL);
	assert_int_equal(child.elapsed_ns, 400);
	child_end(&child);
}

TEST(a_restorers_pid_that_has_become_anothers_is_left_alone)
{
	struct restorer restorer = { .pid = getpid(), .lifeline = dup(STDERR_FILENO) };

	restorer_stop(&restorer);
	assert_int_equal(restorer.pid, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_restorers_pid_that_has_become_anothers_is_left_alone),
		cmocka_unit_test(the_status_is_collected_even_if_sigchld_was_ignored),
		cmocka_unit_test(an_exec_that_fails_gives_its_errno_and_leaves_no_child),
		cmocka_unit_test(a_signal_sent_to_us_alone_is_passed_on),
		cmocka_unit_test(a_child_that_ignores_it_is_given_up_on_and_can_be_killed),
		cmocka_unit_test(intervals_keep_their_beat_between_deadlines_and_after_a_delay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
