/* SPDX-License-Identifier: MIT */
/* Reads a thread's accounting from getrusage(), or from the files in /proc/PID/task/TID. */
#include "shm/usage.h"

#include "base/proc.h"
#include "base/sys.h"
#include "base/text.h"
#include "shm/shm.h"

#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#define FILE_BYTES 4096

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

struct kernel_usage usage_from_rusage(const struct rusage *rusage)
{
	return (struct kernel_usage){
		.user_ns = nanoseconds(rusage->ru_utime),
		.system_ns = nanoseconds(rusage->ru_stime),
		.minor_faults = (uint64_t)rusage->ru_minflt,
		.major_faults = (uint64_t)rusage->ru_majflt,
		.context_switches = (uint64_t)(rusage->ru_nvcsw + rusage->ru_nivcsw),
	};
}

void usage_add(struct kernel_usage *sum, const struct kernel_usage *more)
{
	sum->user_ns += more->user_ns;
	sum->system_ns += more->system_ns;
	sum->minor_faults += more->minor_faults;
	sum->major_faults += more->major_faults;
	sum->context_switches += more->context_switches;
	sum->migrations += more->migrations;
}

void usage_take_out(struct kernel_usage *usage, const struct kernel_usage *overhead)
{
	usage->minor_faults -= MIN(usage->minor_faults, overhead->minor_faults);
	usage->major_faults -= MIN(usage->major_faults, overhead->major_faults);
	usage->context_switches -= MIN(usage->context_switches, overhead->context_switches);
}

void usage_raise_counts(struct kernel_usage *usage, const struct kernel_usage *other)
{
	usage->minor_faults = MAX(usage->minor_faults, other->minor_faults);
	usage->major_faults = MAX(usage->major_faults, other->major_faults);
	usage->context_switches = MAX(usage->context_switches, other->context_switches);
}

struct kernel_usage usage_overhead(const struct overhead_account *account,
				   const struct kernel_usage *usage)
{
	struct kernel_usage overhead = { 0 };

	if (!account->has_ended) {
		usage_raise_counts(&overhead, usage);
		usage_take_out(&overhead, &account->mark);
	}
	usage_add(&overhead, &account->sum);
	return overhead;
}

static void move_mark(struct overhead_account *account)
{
	struct rusage rusage = { 0 };
	struct kernel_usage now;

	if (sys(SYS_getrusage, RUSAGE_THREAD, &rusage))
		return;
	now = usage_from_rusage(&rusage);
	account->sum = usage_overhead(account, &now);
	account->mark = now;
}

bool usage_mark_overhead(struct overhead_account *account, bool follows, bool may_have_moved)
{
	const uint64_t faults = account->mark.minor_faults;

	if (may_have_moved)
		move_mark(account);
	atomic_store_explicit(&account->has_ended, !follows, memory_order_release);
	return account->mark.minor_faults != faults;
}

/* Return: the number on the line that starts with @label, or @otherwise. */
static uint64_t labelled_or(const char *text, const char *label, uint64_t otherwise)
{
	for (const char *line = text; *line; line++) {
		const char *rest =
			line == text || line[-1] == '\n' ? text_after(line, label) : NULL;

		if (!rest)
			continue;
		while (*rest && (*rest < '0' || *rest > '9'))
			rest++;
		return text_read_number(&rest);
	}
	return otherwise;
}

bool usage_has_migrations(void)
{
	char text[FILE_BYTES];

	return text_read_file("/proc/self/sched", text, sizeof(text)) > 0 &&
	       labelled_or(text, "se.nr_migrations", USAGE_UNKNOWN) != USAGE_UNKNOWN;
}

static bool read_task_file(int pid, int tid, const char *pattern, char *text)
{
	return text_read_file(PROC_PATH(pattern, pid, tid), text, FILE_BYTES) > 0;
}

void usage_read_self(struct thread_record *thread, bool migrations, bool proc_has_its_tid)
{
	struct rusage rusage = { 0 };
	struct timespec unused;
	char text[FILE_BYTES];

	/* Reading the clock brings the kernel's own sum up to date. */
	sys(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &unused);
	sys(SYS_getrusage, RUSAGE_THREAD, &rusage);
	sys(SYS_prctl, PR_GET_NAME, thread->name);
	thread->usage = usage_from_rusage(&rusage);
	/* Each name on the way costs the kernel a new inode. To move, a thread must be switched
	 * out. */
	if (migrations && thread->usage.context_switches &&
	    text_read_file(
		    PROC_PATH(proc_has_its_tid ? "%/sched" : "thread-self/sched", thread->tid),
		    text, sizeof(text)) > 0)
		thread->usage.migrations = labelled_or(text, "se.nr_migrations", 0);
}

/* The fields of the stat file, numbered from 1 as its manual page does. */
enum {
	STAT_STATE = 3,
	STAT_MINOR = 10,
	STAT_MAJOR = 12,
	STAT_USER = 14,
	STAT_SYSTEM = 15
};

static void read_stat(char *text, struct thread_record *thread, uint64_t *fields)
{
	char *name = text, *end = text + strlen(text);
	const char *cursor;

	while (name < end && *name++ != '(')
		;
	while (end > name && *end != ')')
		end--;
	if (*end != ')')
		return;
	*end = '\0';
	text_copy(thread->name, sizeof(thread->name), name);
	cursor = end + 1;
	for (int field = STAT_STATE; field <= STAT_SYSTEM && *cursor++; field++) {
		fields[field] = text_read_number(&cursor);
		while (*cursor && *cursor != ' ')
			cursor++;
	}
}

void usage_read(struct thread_record *thread, int pid, bool migrations)
{
	const uint64_t tick_ns = 10000000;
	struct kernel_usage *usage = &thread->usage;
	uint64_t fields[STAT_SYSTEM + 1] = { 0 }, total;
	char text[FILE_BYTES];

	if (!read_task_file(pid, thread->tid, "%/task/%/stat", text))
		return;
	read_stat(text, thread, fields);
	usage->minor_faults = fields[STAT_MINOR];
	usage->major_faults = fields[STAT_MAJOR];
	/* The split is known only to a tick, but the sum to a nanosecond. */
	total = (fields[STAT_USER] + fields[STAT_SYSTEM]) * tick_ns;
	if (read_task_file(pid, thread->tid, "%/task/%/schedstat", text))
		total = MAX(total, labelled_or(text, "", 0));
	usage->system_ns = fields[STAT_SYSTEM] * tick_ns;
	usage->user_ns = total - usage->system_ns;
	if (read_task_file(pid, thread->tid, "%/task/%/status", text))
		usage->context_switches = labelled_or(text, "voluntary_ctxt_switches", 0) +
					  labelled_or(text, "nonvoluntary_ctxt_switches", 0);
	if (migrations && read_task_file(pid, thread->tid, "%/task/%/sched", text))
		usage->migrations = labelled_or(text, "se.nr_migrations", 0);
}

void usage_raise(struct kernel_usage *usage, const struct kernel_usage *other)
{
	/* The kernel may divide the same time differently later, so only the sum never falls. */
	if (other->user_ns + other->system_ns > usage->user_ns + usage->system_ns) {
		usage->user_ns = other->user_ns;
		usage->system_ns = other->system_ns;
	}
	usage_raise_counts(usage, other);
}
