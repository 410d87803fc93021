/* SPDX-License-Identifier: MIT */
/*
 * Follows an exec by starting the runtime anew. Whatever we cannot translate is left to the
 * kernel, which also gives the right error for what cannot run at all.
 */
#include "base/proc.h"
#include "base/text.h"
#include "engine/linux/file_watch.h"
#include "engine/linux/layout.h"
#include "engine/linux/process.h"
#include "engine/linux/snapshot.h"
#include "engine/linux/syscall.h"
#include "engine/overhead.h"
#include "engine/share/sharing.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXEC_CHECK_ONLY 0x10000 /* AT_EXECVE_CHECK */
#define MDWE_INHERITED	1	/* PR_MDWE_REFUSE_EXEC_GAIN alone */
#define FEW_ARGUMENTS	128

#define NO_SNAPSHOT "it is confined, and cannot start pmukit's runtime from a memfd"
#define NO_ROOM	    "its arguments and environment leave no room for pmukit's"

struct exec {
	long number;
	const uint64_t *arguments;
	int directory;
	int flags;
	uint64_t variables;
	long snapshot; /* a descriptor to start instead of the runtime's file, or negative */
	char path[PATH_MAX];
	char name[LAUNCH_NAME_BYTES]; /* as the kernel would show it */
	char path_of_file[PATH_MAX];
	char token[ENGINE_TOKEN_SIZE];
	char obstacle[128];
	struct executable own_file;
	struct program program;
	struct launch launch;
};

static long count_list(uint64_t list, char *const **items, size_t *count)
{
	uint64_t item = 0;

	*items = (char *const *)list;
	for (*count = 0; list; ++*count) {
		if (guest_read(&item, list + *count * sizeof(item), sizeof(item)))
			return -EFAULT;
		if (!item)
			break;
	}
	return 0;
}

static bool is_relative_to_descriptor(const struct exec *exec)
{
	return exec->directory != AT_FDCWD && exec->path[0] != '/';
}

static void name_through(const struct exec *exec, const char *descriptors, char *name)
{
	name[0] = '\0';
	if (is_relative_to_descriptor(exec)) {
		text_append(name, LAUNCH_NAME_BYTES, descriptors);
		text_append_number(name, LAUNCH_NAME_BYTES, (uint64_t)exec->directory, 10);
		text_append(name, LAUNCH_NAME_BYTES, exec->path[0] ? "/" : "");
	}
	text_append(name, LAUNCH_NAME_BYTES, exec->path);
}

static long read_call(struct exec *exec)
{
	bool at = exec->number == SYS_execveat;
	const uint64_t *rest = exec->arguments + at;
	struct launch *launch = memset(&exec->launch, 0, sizeof(exec->launch));
	long length = guest_read_string(exec->path, rest[0], sizeof(exec->path));

	exec->directory = at ? (int)exec->arguments[0] : AT_FDCWD;
	exec->flags = at ? (int)exec->arguments[4] : 0;
	if (length < 0)
		return length;
	name_through(exec, "/dev/fd/", exec->name);
	launch->program = &exec->program;
	launch->runtime = layout.runtime;
	launch->name = exec->name;
	launch->token = exec->token;
	exec->variables = rest[2];
	return count_list(rest[1], &launch->arguments, &launch->nr_arguments);
}

/* Cases in which the file is fine, but the kernel refuses the call. */
static bool call_is_refused(const struct exec *exec)
{
	struct stat file = { 0 };

	if ((exec->flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)) ||
	    file_watch_is_being_written(exec->program.fd))
		return true;
	if (sys(SYS_newfstatat, exec->directory, exec->path, &file, exec->flags) ||
	    S_ISLNK(file.st_mode))
		return true;
	return exec->program.nr_words && is_relative_to_descriptor(exec) &&
	       (sys(SYS_fcntl, exec->directory, F_GETFD) & FD_CLOEXEC);
}

/* Landlock may let a file be read, which is all that we do, and yet not be executed. */
static bool kernel_would_execute(const struct exec *exec)
{
	static const char *const arguments[] = { "", NULL };
	const struct program *program = &exec->program;

	return !sys(SYS_execveat, exec->directory, exec->path, arguments, NULL,
		    exec->flags | EXEC_CHECK_ONLY) &&
	       !sys(SYS_execveat, program->fd, "", arguments, NULL,
		    AT_EMPTY_PATH | EXEC_CHECK_ONLY) &&
	       (!program->loader[0] ||
		!sys(SYS_execveat, AT_FDCWD, program->loader, arguments, NULL, EXEC_CHECK_ONLY));
}

/* Return: why the next runtime cannot be started, or NULL. */
static const char *prepare_runtime(const struct thread *thread, struct exec *exec)
{
	const struct snapshot_handoff handoff = {
		.filter = thread->seccomp.filter,
		.has_cache = sys_mdwe_flags() == MDWE_INHERITED,
	};
	unsigned int confinement = thread_confinement(thread);
	bool other_user = confinement & CONFINED_AS_OTHER_USER;
	bool needs_snapshot = handoff.filter || handoff.has_cache || other_user;
	long spare;

	if (thread->seccomp.refers)
		return "its seccomp filter shows the exec to another process";
	if ((confinement & CONFINED_BY_LANDLOCK) && !kernel_would_execute(exec))
		return "this kernel does not tell whether Landlock lets it run";
	if (needs_snapshot || confinement)
		exec->snapshot = snapshot_make(&handoff, other_user);
	if (exec->snapshot >= 0)
		return NULL;
	if (needs_snapshot)
		return exec->snapshot == -EFBIG
			       ? "it is confined, and its ulimit -f is too low for pmukit's runtime"
			       : NO_SNAPSHOT;
	spare = sys(SYS_open, layout.runtime, O_RDONLY | O_CLOEXEC);
	if (spare < 0)
		return "pmukit's runtime is out of its reach";
	sys(SYS_close, spare);
	return NULL;
}

/* Return: why the program cannot be translated, or NULL with it open. */
static const char *open_program(const struct thread *thread, struct exec *exec,
				const char *real_path)
{
	char path[LAUNCH_NAME_BYTES];
	enum obstacle obstacle;
	const char *reason;

	name_through(exec, "/proc/self/fd/", path);
	obstacle = program_open(real_path ? real_path : path, exec->name, &exec->program);
	if (obstacle) {
		text_copy(exec->obstacle, sizeof(exec->obstacle),
			  exec->program.culprit ? "its interpreter " : "it ");
		text_append(exec->obstacle, sizeof(exec->obstacle), obstacle_text(obstacle));
		return exec->obstacle;
	}
	reason = call_is_refused(exec) ? "the kernel refuses the exec"
				       : prepare_runtime(thread, exec);
	if (reason)
		sys(SYS_close, exec->program.fd);
	return reason;
}

void exec_release_arguments(struct thread *thread)
{
	if (thread->exec_arguments)
		sys(SYS_munmap, thread->exec_arguments, thread->exec_arguments_size);
	thread->exec_arguments = NULL;
}

/* Return: room for a long argv, or NULL. */
static const char **map_arguments(struct thread *thread, size_t size)
{
	long address =
		sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (sys_failed(address))
		return NULL;
	thread->exec_arguments = (void *)address;
	thread->exec_arguments_size = size;
	return thread->exec_arguments;
}

static long exec_runtime(struct thread *thread, struct exec *exec)
{
	size_t size = launch_size(&exec->launch);
	const char *few[FEW_ARGUMENTS];
	const char **argv = size <= sizeof(few) ? few : map_arguments(thread, size);
	long result;

	if (!argv)
		return -ENOMEM;
	memcpy(exec->launch.handoff.limits, thread->process->limits,
	       sizeof(thread->process->limits));
	exec->launch.handoff.store = sharing_pass_on(thread);
	exec->launch.handoff.identity = thread->identity;
	launch_arguments(&exec->launch, argv);
	if (exec->snapshot >= 0)
		result = snapshot_exec(thread, exec->snapshot, argv, exec->variables);
	else
		result = guest_syscall(
			thread, SYS_execve,
			(uint64_t[6]){ (uint64_t)layout.runtime, (uint64_t)argv, exec->variables });
	exec_release_arguments(thread);
	return result;
}

static long exec_natively(struct thread *thread, const struct exec *exec, const char *real_path)
{
	uint64_t arguments[6];

	memcpy(arguments, exec->arguments, sizeof(arguments));
	if (real_path)
		arguments[exec->number == SYS_execveat] = (uint64_t)real_path;
	limits_apply(thread->process->limits, false);
	return guest_syscall(thread, exec->number, arguments);
}

/* If the exec succeeds, a process that shares this memory must not touch our counters again. */
static void park(struct thread *thread, bool parked)
{
	engine_lock();
	if (parked)
		thread_delist(thread);
	else
		thread_enlist(thread, engine.shared_table);
	engine_shut_out_siblings(thread, parked);
	engine_unlock();
}

/* The program is open unless there is an @obstacle. Return: the error, with it closed. */
static long attempt(struct thread *thread, struct exec *exec, const uint64_t *work,
		    const char *obstacle, const char *real_path)
{
	const bool is_followed = engine.client->exec_begin(
		thread->client_state, work, exec->path_of_file, obstacle, exec->token);
	long result;

	if (engine.options.repeatable.on)
		turns_begin_exec(thread, is_followed);
	if (is_followed) {
		result = exec_runtime(thread, exec);
		sys(SYS_close, exec->program.fd);
	} else {
		if (!obstacle)
			sys(SYS_close, exec->program.fd);
		overhead_end(thread);
		result = exec_natively(thread, exec, real_path);
	}
	if (engine.options.repeatable.on)
		turns_exec_failed(thread);
	engine.client->exec_failed(thread->client_state);
	return result;
}

long exec_syscall(struct thread *thread, long number, const uint64_t *arguments)
{
	uint64_t work[PMUKIT_WORK_KINDS];
	const char *obstacle, *real_path;
	struct stat file;
	struct exec exec;
	long result;

	overhead_begin(thread);
	exec.number = number;
	exec.snapshot = -1;
	exec.arguments = arguments;
	result = read_call(&exec);
	if (result)
		return result;
	/* A search of PATH makes most calls fail, and that need not disturb the client. */
	if (exec.path[0] && sys(SYS_newfstatat, exec.directory, exec.path, &file, 0) == -ENOENT)
		return -ENOENT;
	if (exec.flags & EXEC_CHECK_ONLY)
		return guest_syscall(thread, number, arguments);
	limits_lend_for_exec(thread->process->limits);
	real_path = procfs_executable(exec.directory, exec.path, &exec.own_file);
	obstacle = thread->process->traced ? "it runs under a debugger"
					   : open_program(thread, &exec, real_path);
	if (obstacle || !proc_name_of(exec.program.fd, exec.path_of_file, PATH_MAX))
		text_copy(exec.path_of_file, sizeof(exec.path_of_file), exec.name);
	sharing_finish(thread, false);
	totals_finish(thread, work);
	park(thread, true);
	signal_reveal_ignored(thread->process, true);
	signal_reveal_mask(thread);
	result = attempt(thread, &exec, work, obstacle, real_path);
	/* A security module may forbid the exec of a memfd. */
	if (exec.snapshot >= 0 && (result == -EACCES || result == -EPERM))
		result = attempt(thread, &exec, work, NO_SNAPSHOT, real_path);
	if (!obstacle && result == -E2BIG)
		result = attempt(thread, &exec, work, NO_ROOM, real_path);
	if (exec.snapshot >= 0)
		sys(SYS_close, exec.snapshot);
	executable_close(&exec.own_file);
	signal_reveal_ignored(thread->process, false);
	park(thread, false);
	limits_apply(thread->process->limits, true);
	return result;
}
