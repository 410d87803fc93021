/* SPDX-License-Identifier: MIT */
/* Runs QEMU. All that passes between it and us is in memory, so that nothing can be left behind. */
#include "vm/vm.h"

#include "base/array.h"
#include "base/minmax.h"
#include "supervisor/child.h"
#include "util/clock.h"
#include "util/escape.h"
#include "util/memory.h"
#include "util/sink.h"
#include "vm/contents.h"
#include "vm/libarchive.h"
#include "vm/qemu_flags.h"
#include "vm/returned.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define BOOT_DIRECTORY "/boot"
#define BASE_MEMORY_MB 512
#define PANIC	       "Kernel panic - "
#define LAST_LINES     25
#define TAIL_SIZE      (1 << 16)
#define GRACE_NS       (2 * NS_PER_SECOND) /* for QEMU to finish the trace */

/*
 * The file of --console or --trace. QEMU writes to memory, since it would empty a file that it
 * opens. A regular file changes once QEMU has run. Anything else, and our own output, follows as it
 * goes.
 */
struct guest_log {
	const char *path; /* or NULL */
	struct sink *sink;
	int descriptor;
	off_t copied;
};

struct qemu_run {
	struct vm_files files;
	int messages; /* QEMU's own */
	char **argv;
	pid_t parent;
	struct guest_log console, trace;
	int opened[CHANNELS + 4];
	size_t nr_opened;
};

/* Keeps @descriptor clear of the standard three, one of which our caller may have closed. */
static bool keep(struct qemu_run *run, int *kept, int descriptor)
{
	*kept = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (*kept >= 0) {
		run->opened[run->nr_opened++] = *kept;
		close(descriptor);
	}
	return *kept >= 0;
}

static int copy_of_output(int descriptor)
{
	int copy = dup(descriptor);

	return copy < 0 ? open("/dev/null", O_WRONLY) : copy;
}

static bool open_log(struct qemu_run *run, struct guest_log *log, const char *path,
		     struct error *error)
{
	*log = (struct guest_log){ .path = path, .sink = path ? sink_open(path, 0) : NULL };
	if (path && !log->sink)
		return error_set(error, "cannot write '%s': %s", path, strerror(errno));
	return keep(run, &log->descriptor, memfd_create("pmukit", 0)) ||
	       error_set(error, "cannot make files for the guest: %s", strerror(errno));
}

static void copy_log(struct guest_log *log)
{
	char piece[BUFSIZ];

	for (ssize_t got; (got = pread(log->descriptor, piece, sizeof(piece), log->copied)) > 0;
	     log->copied += got)
		fwrite(piece, 1, (size_t)got, sink_stream(log->sink));
	fflush(sink_stream(log->sink));
}

static void follow_log(struct guest_log *log)
{
	if (log->sink && sink_direct_descriptor(log->sink) >= 0)
		copy_log(log);
}

static bool close_log(struct guest_log *log, bool booted, struct error *error)
{
	int reason;

	if (booted && log->sink)
		copy_log(log);
	reason = sink_close(log->sink, booted);
	return !reason || error_set(error, "cannot write '%s': %s", log->path, strerror(reason));
}

static bool open_files(struct qemu_run *run, const struct vm_options *options, struct error *error)
{
	struct vm_files *files = &run->files;
	int *const in_memory[] = { &files->initramfs, &files->channels[CHANNEL_FILES],
				   &files->channels[CHANNEL_STATUS], &run->messages };
	bool opened = keep(run, &files->channels[CHANNEL_STDOUT], copy_of_output(STDOUT_FILENO)) &&
		      keep(run, &files->channels[CHANNEL_STDERR], copy_of_output(STDERR_FILENO));

	for (size_t i = 0; opened && i < ARRAY_SIZE(in_memory); i++)
		opened = keep(run, in_memory[i], memfd_create("pmukit", 0));
	if (!opened)
		return error_set(error, "cannot make files for the guest: %s", strerror(errno));
	if (!open_log(run, &run->console, options->console, error) ||
	    (options->machine.trace && !open_log(run, &run->trace, options->machine.trace, error)))
		return false;
	if (run->console.sink && run->trace.sink &&
	    sinks_share_a_file(run->console.sink, run->trace.sink))
		return error_set(error, "--console and --trace cannot both be '%s'",
				 options->console);
	files->console = run->console.descriptor;
	files->trace = run->trace.descriptor;
	return true;
}

static void exec_qemu(void *context)
{
	const struct qemu_run *run = context;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != run->parent)
		return;
	for (size_t i = 0; i < run->nr_opened; i++)
		fcntl(run->opened[i], F_SETFD, 0);
	dup2(run->messages, STDOUT_FILENO);
	dup2(run->messages, STDERR_FILENO);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	execvp(run->argv[0], run->argv);
}

/* Return: the end of a file, with no carriage returns. The caller frees it. */
static char *read_tail(int descriptor)
{
	char *text = memory_zeroed(TAIL_SIZE + 1, 1), *end = text;
	struct stat file;
	off_t size = fstat(descriptor, &file) ? 0 : file.st_size;
	ssize_t got = pread(descriptor, text, TAIL_SIZE, MAX(size - TAIL_SIZE, 0));

	for (ssize_t i = 0; i < got; i++)
		if (text[i] && text[i] != '\r')
			*end++ = text[i];
	*end = '\0';
	return text;
}

/* A panic that comes before the kernel has read its command line does not reboot, but spins. */
static bool has_halted(int console)
{
	char *text = read_tail(console);
	bool halted = strstr(text, "---[ end " PANIC) || strstr(text, "PANIC: early exception");

	free(text);
	return halted;
}

/* Return: false if it was still running at @deadline_ns. */
static bool wait_until(struct child *child, struct qemu_run *run, uint64_t deadline_ns)
{
	enum child_event event;

	while ((event = child_wait(child, deadline_ns)) != CHILD_ENDED) {
		if (child->interrupted_by)
			child_forward_interruption(child);
		else if (child->elapsed_ns >= deadline_ns)
			return false;
		else if (event == CHILD_INTERVAL && has_halted(run->files.console))
			kill(child->pid, SIGTERM);
		follow_log(&run->console);
		follow_log(&run->trace);
	}
	return true;
}

static char *start_of_line(const char *text, char *within, int lines_before)
{
	while (within > text && (within[-1] != '\n' || lines_before--))
		within--;
	return within;
}

/* Return: the last lines of @text, which is freed, made safe to print; or NULL if it is empty. */
static char *last_lines_of(char *text)
{
	char *lines = NULL, *rest;
	size_t size;
	FILE *file = memory_checked(open_memstream(&lines, &size));

	for (char *line =
		     strtok_r(start_of_line(text, text + strlen(text), LAST_LINES), "\n", &rest);
	     line; line = strtok_r(NULL, "\n", &rest)) {
		fputs("  ", file);
		print_plain(file, line);
		fputc('\n', file);
	}
	fclose(file);
	free(text);
	if (size)
		return lines;
	free(lines);
	return NULL;
}

static enum vm_outcome explain_guest(const struct qemu_run *run, bool timed_out, uint64_t seconds,
				     struct vm_result *result)
{
	char *console = read_tail(run->files.console);
	const char *panic = strstr(console, PANIC);

	if (timed_out)
		error_set(&result->error, "the guest did not finish within %" PRIu64 " s", seconds);
	else if (panic)
		error_set(&result->error, "the guest's kernel panicked: %.*s",
			  (int)strcspn(panic + strlen(PANIC), "\n"), panic + strlen(PANIC));
	else
		error_set(&result->error, "the guest stopped before the command had finished");
	result->last_lines = last_lines_of(console);
	error_append(&result->error, "; %s",
		     result->last_lines ? "its console ends with:"
					: "its console is empty (--console FILE gets all of it)");
	return timed_out ? VM_TIMED_OUT : VM_FAILED;
}

static enum vm_outcome explain_qemu(const struct qemu_run *run, int status,
				    struct vm_result *result)
{
	result->last_lines = last_lines_of(read_tail(run->messages));
	if (WIFSIGNALED(status))
		error_set(&result->error, "%s was killed: %s", run->argv[0],
			  strsignal(WTERMSIG(status)));
	else
		error_set(&result->error, "%s failed with exit status %d", run->argv[0],
			  WEXITSTATUS(status));
	return VM_FAILED;
}

static enum vm_outcome collect(const struct qemu_run *run, int qemu_status,
			       const struct initramfs *given, struct vm_result *result)
{
	const int *channels = run->files.channels;
	const bool diagnosed =
		WIFEXITED(qemu_status) && WEXITSTATUS(qemu_status) == QEMU_EXIT_DIAGNOSED;
	unsigned char status;

	if (qemu_status && !diagnosed)
		return explain_qemu(run, qemu_status, result);
	if (pread(channels[CHANNEL_STATUS], &status, sizeof(status), 0) != sizeof(status))
		return explain_guest(run, false, 0, result);
	result->status = status;
	lseek(channels[CHANNEL_FILES], 0, SEEK_SET);
	if (!returned_unpack(channels[CHANNEL_FILES], given, &result->error))
		return VM_FAILED;
	return diagnosed ? VM_DIAGNOSED : VM_FINISHED;
}

static enum vm_outcome boot(struct qemu_run *run, uint64_t seconds, const struct initramfs *given,
			    struct vm_result *result)
{
	struct child child = { .interval_ns = NS_PER_SECOND / 4 };
	enum vm_outcome outcome = VM_FAILED;
	bool timed_out = false;
	int reason;

	run->parent = getpid();
	child_begin(&child);
	reason = child_start(&child, exec_qemu, run);
	if (!reason && !wait_until(&child, run, seconds ? seconds * NS_PER_SECOND : INT64_MAX)) {
		timed_out = true;
		kill(child.pid, SIGTERM);
		wait_until(&child, run, child.elapsed_ns + GRACE_NS);
	}
	child_kill(&child);

	/* Signals are still held, so that none cuts a returned file short. */
	if (reason)
		error_set(&result->error, "cannot run %s: %s%s", run->argv[0], strerror(reason),
			  reason == ENOENT ? "; install qemu-system-x86" : "");
	else if (timed_out)
		outcome = explain_guest(run, true, seconds, result);
	else if (!child.interrupted_by)
		outcome = collect(run, child.wait_status, given, result);
	child_end(&child);
	if (!child.interrupted_by)
		return outcome;
	result->status = child.interrupted_by;
	return VM_INTERRUPTED;
}

/* The archive is in the guest's memory beside what is unpacked from it, and rootfs may take half.
 */
static uint64_t memory_for(const struct vm_options *options, int initramfs)
{
	const uint64_t files_mb = (uint64_t)lseek(initramfs, 0, SEEK_END) >> 20;

	return options->memory_mb ? options->memory_mb : BASE_MEMORY_MB + 3 * files_mb;
}

static bool input_waits(void)
{
	struct stat input;
	int bytes;

	return !fstat(STDIN_FILENO, &input) && S_ISFIFO(input.st_mode) &&
	       !ioctl(STDIN_FILENO, FIONREAD, &bytes) && bytes;
}

enum vm_outcome vm_run(const struct vm_options *options, struct vm_result *result)
{
	struct error *error = &result->error;
	enum vm_outcome outcome = VM_FAILED;
	struct initramfs initramfs = { 0 };
	struct qemu_run run = { 0 };
	struct pool pool = { 0 };
	struct kernel kernel;
	bool booted;

	*result = (struct vm_result){ 0 };
	if (kernel_find(&kernel, options->kernel, BOOT_DIRECTORY, error) &&
	    libarchive_load(error) && open_files(&run, options, error)) {
		initramfs_begin(&initramfs, run.files.initramfs, error);
		contents_add(&initramfs, options, &kernel);
		if (initramfs_end(&initramfs))
			run.argv = qemu_arguments(&pool, options, kernel.path,
						  memory_for(options, run.files.initramfs),
						  &run.files, error);
	}
	if (run.argv)
		outcome = boot(&run, options->timeout_seconds, &initramfs, result);
	booted = run.argv && (outcome != VM_FAILED || lseek(run.files.console, 0, SEEK_END) > 0);
	result->input_waits = booted && input_waits();
	if (!close_log(&run.console, booted, error))
		outcome = VM_FAILED;
	if (!close_log(&run.trace, booted, error))
		outcome = VM_FAILED;
	while (run.nr_opened)
		close(run.opened[--run.nr_opened]);
	initramfs_free(&initramfs);
	pool_free(&pool);
	return outcome;
}
