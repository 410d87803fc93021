/* SPDX-License-Identifier: MIT */
/* What a sink leaves in its file when all goes well, and when it does not. */
#include "support/testing.h"

#include "util/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char path[] = "sink-test-XXXXXX";

static void put(struct sink *sink, const char *text)
{
	fputs(text, sink_stream(sink));
	fflush(sink_stream(sink));
}

static struct sink *open_and_put(unsigned int flags, const char *text)
{
	struct sink *sink = sink_open(path, flags);

	assert_non_null(sink);
	put(sink, text);
	return sink;
}

static void assert_file_holds(const char *wanted)
{
	int descriptor = open(path, O_RDONLY);
	char text[64] = "";

	assert_true(read(descriptor, text, sizeof(text) - 1) >= 0);
	close(descriptor);
	assert_string_equal(text, wanted);
}

TEST(a_file_is_replaced_or_added_to)
{
	assert_int_equal(sink_close(open_and_put(0, "an old result\n"), true), 0);
	assert_int_equal(sink_close(open_and_put(0, "one\n"), true), 0);
	assert_int_equal(sink_close(open_and_put(SINK_APPEND, "two\n"), true), 0);
	assert_file_holds("one\ntwo\n");
}

TEST(an_incomplete_result_is_taken_back)
{
	sink_close(open_and_put(0, "whole\n"), true);
	sink_close(open_and_put(SINK_APPEND, "half"), false);
	assert_file_holds("whole\n");
	sink_close(open_and_put(0, "half"), false);
	assert_file_holds("whole\n");
	sink_close(open_and_put(SINK_LIVE, "half"), false);
	sink_close(open_and_put(SINK_LIVE | SINK_APPEND, "half"), false);
	assert_file_holds("whole\n");
}

TEST(taking_back_spares_what_another_writer_added)
{
	struct sink *sink;

	sink_close(open_and_put(0, ""), true);
	sink = open_and_put(SINK_LIVE | SINK_APPEND, "ours\n");
	sink_close(open_and_put(SINK_APPEND, "theirs\n"), true);
	sink_close(sink, false);
	assert_file_holds("ours\ntheirs\n");
}

TEST(a_write_that_is_cut_short_is_an_error_and_leaves_nothing)
{
	struct rlimit before, small;
	struct sink *sink;

	sink_close(open_and_put(0, "whole\n"), true);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	small = (struct rlimit){ 10, before.rlim_max };
	setrlimit(RLIMIT_FSIZE, &small);
	sink = open_and_put(SINK_LIVE | SINK_APPEND, "more than there is room for\n");
	setrlimit(RLIMIT_FSIZE, &before);

	assert_true(sink_failed(sink));
	assert_int_equal(sink_close(sink, true), EFBIG);
	assert_file_holds("whole\n");
}

static _Noreturn void read_slowly(int descriptor, size_t wanted)
{
	char buffer[4096];
	ssize_t size;

	usleep(20000);
	while ((size = read(descriptor, buffer, sizeof(buffer))) > 0)
		wanted -= (size_t)size;
	_exit(wanted != 0);
}

TEST(a_full_non_blocking_pipe_loses_nothing)
{
	const int size = 1 << 20;
	struct sink *sink;
	int ends[2], status;

	assert_int_equal(pipe(ends), 0);
	if (fork() == 0) {
		close(ends[1]);
		read_slowly(ends[0], (size_t)size);
	}
	assert_null(sink_borrow(ends[0]));
	close(ends[0]);
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	sink = sink_borrow(ends[1]);
	fprintf(sink_stream(sink), "%*s", size, "");
	assert_int_equal(sink_close(sink, true), 0);
	assert_int_equal(close(ends[1]), 0);
	wait(&status);
	assert_int_equal(status, 0);
}

static struct sink *draft_of(const char *text)
{
	struct sink *sink = sink_open_draft(path);

	assert_non_null(sink);
	put(sink, text);
	return sink;
}

static void assert_no_draft_is_left(void)
{
	char pattern[sizeof(path) + 8];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s.part*", path);
	assert_int_equal(glob(pattern, 0, NULL, &found), GLOB_NOMATCH);
	globfree(&found);
}

TEST(a_draft_replaces_the_file_only_when_it_is_committed)
{
	struct error error;
	struct sink *sink;

	sink_close(open_and_put(0, "old\n"), true);
	sink_close(draft_of("dropped\n"), false);
	sink = draft_of("?ew\n");
	assert_int_equal(fseek(sink_stream(sink), 0, SEEK_SET), 0);
	put(sink, "n");
	assert_file_holds("old\n");
	assert_true(sink_commit(sink, false, &error));
	assert_file_holds("new\n");
	assert_no_draft_is_left();
}

TEST(a_draft_that_is_cut_short_leaves_the_old_file)
{
	struct rlimit before, small;
	struct error error;
	struct sink *sink;

	sink_close(open_and_put(0, "old\n"), true);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	small = (struct rlimit){ 4, before.rlim_max };
	setrlimit(RLIMIT_FSIZE, &small);
	sink = draft_of("too long\n");
	setrlimit(RLIMIT_FSIZE, &before);
	assert_false(sink_commit(sink, true, &error));
	assert_contains(error.message, "File too large");
	assert_file_holds("old\n");
	assert_no_draft_is_left();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_replaced_or_added_to),
		cmocka_unit_test(an_incomplete_result_is_taken_back),
		cmocka_unit_test(taking_back_spares_what_another_writer_added),
		cmocka_unit_test(a_write_that_is_cut_short_is_an_error_and_leaves_nothing),
		cmocka_unit_test(a_full_non_blocking_pipe_loses_nothing),
		cmocka_unit_test(a_draft_replaces_the_file_only_when_it_is_committed),
		cmocka_unit_test(a_draft_that_is_cut_short_leaves_the_old_file),
	};
	int failures;

	close(mkstemp(path));
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	unlink(path);
	return failures;
}
