/* SPDX-License-Identifier: MIT */
/* Gives each new thread its records and its modelled CPU, and publishes its counts as it ends. */
#include "runtime/lifecycle.h"

#include "base/proc.h"
#include "base/text.h"
#include "runtime/confinement.h"
#include "runtime/kills.h"
#include "runtime/proc_maps.h"
#include "runtime/runtime.h"
#include "runtime/traced_calls.h"
#include "shm/access.h"
#include "shm/sparse.h"
#include "shm/trusted.h"

#include <string.h>
#include <sys/prctl.h>
#include <time.h>

/* How long a new thread waits, a millisecond at a time, for records to be collected. */
#define PATIENCE_MS 2000

/* An ended thread holds memory until it is collected, and with rings that takes a while. */
#define BACKLOG_TO_WAKE 32
#define BACKLOG_TO_WAIT 64

/* Without rings the wait is short, and is given up on a supervisor that has been stopped. */
#define BACKLOG_TO_GIVE_UP 256
#define SHORT_WAIT_MS	   10

/* A thread gives its counters back just before it ends, so a few free ones can be in use. */
#define MAX_COUNTERS_PASSED 512

static const char *our_program;
static struct shm_heritage heritage;

/* The thread that execed this program, until the first thread here has a record. */
static struct thread_record *predecessor;

/* The supervisor may collect @record from here on. */
static void mark_done(struct thread_record *record)
{
	record->state = THREAD_DONE;
	if (++shm->nr_done == BACKLOG_TO_WAKE)
		shm_wake_supervisor(shm);
}

/* Its counters go back at once: a parent keeps a mapping for each place that a child's have had. */
static void end_predecessor(void)
{
	struct process_record *process = shm_process_of(shm, predecessor);
	const uint32_t counters = predecessor->counters;

	predecessor->continued = true;
	if (!shm->is_sparse && !shm->has_rings && !shm->closed) {
		mark_done(predecessor);
		shm_release_counters(shm, shm_item(shm, POOL_TABLES, process->table), counters);
	}
	process->state = PROCESS_REPLACED;
	predecessor = NULL;
}

bool lifecycle_attach(const char *token, const char *program)
{
	shm = shm_attach(token, &heritage);
	if (!shm)
		return false;
	our_program = program;
	if (heritage.thread != SHM_NONE)
		predecessor = shm_item(shm, POOL_THREADS, heritage.thread);
	if (predecessor)
		attribution_execed(predecessor);
	if (!shm->closed)
		return true;
	if (predecessor)
		end_predecessor();
	return false;
}

const struct thread_record *lifecycle_predecessor(void)
{
	return predecessor;
}

static const char *recorded_program_of(int pid)
{
	for (uint32_t i = 0; i < shm_used(shm, POOL_PROCESSES); i++) {
		const struct process_record *process = shm_item(shm, POOL_PROCESSES, i);
		uint32_t state = process->state;

		if (process->pid != pid || process->other_namespace)
			continue;
		if (state == PROCESS_RUNNING)
			return process->program;
		if (state == PROCESS_EXECING && !process->native)
			return process->next_program;
	}
	return NULL;
}

static bool has_mapped(int pid, const char *path)
{
	struct proc_maps maps;
	struct mapping mapping;
	bool found = false;

	if (!proc_maps_open(&maps, PROC_PATH("%/maps", pid)))
		return false;
	while (!found && proc_maps_next(&maps, 0, &mapping)) {
		const char *rest = text_after(mapping.path, path);

		found = mapping.inode && rest && (!*rest || text_equal(rest, " (deleted)"));
	}
	proc_maps_close(&maps);
	return found;
}

bool lifecycle_program_of(int pid, char *path)
{
	const char *recorded = recorded_program_of(pid);

	if (!recorded || !path)
		return recorded;
	memcpy(path, recorded, PATH_MAX - 1);
	path[PATH_MAX - 1] = '\0';
	/* The caller may execute it, so the word of a confined process is not enough. */
	return shm_none_is_confined(shm) || has_mapped(pid, path);
}

static bool take_or_wait(enum shm_pool pool, uint32_t *index)
{
	for (int waited = 0; waited < PATIENCE_MS; waited++) {
		*index = shm_take(shm, pool);
		if (*index != SHM_NONE)
			return true;
		sys(SYS_nanosleep, &(struct timespec){ .tv_nsec = 1000000 }, NULL);
	}
	shm_fail(shm, "too many threads and processes at once; is ulimit -v set?");
	return false;
}

/* Two threads here must not get the same slots, whatever another process has marked as free. */
/* NOLINTNEXTLINE(misc-no-recursion): to a bounded depth */
static bool take_counters(uint32_t *index, unsigned int nr_passed)
{
	uint32_t in_use;
	bool taken;

	if (nr_passed == MAX_COUNTERS_PASSED || !take_or_wait(POOL_COUNTERS, index))
		return false;
	if (!engine_uses_counters(shm_item(shm, POOL_COUNTERS, *index)))
		return true;
	in_use = *index;
	taken = take_counters(index, nr_passed + 1);
	shm_give_back(shm, POOL_COUNTERS, in_use);
	return taken;
}

/* Return: a record with no thread yet, or NULL. A new table is taken if *@table is NULL. */
static struct process_record *new_process(struct counter_table **table, bool counted)
{
	struct process_record *process;
	uint32_t index, table_index;

	if (*table)
		table_index = shm_index(shm, POOL_TABLES, *table);
	else if (!take_or_wait(POOL_TABLES, &table_index))
		return NULL;
	if (!take_or_wait(POOL_PROCESSES, &index))
		return NULL;
	*table = shm_item(shm, POOL_TABLES, table_index);
	shm->table_users[table_index]++;
	process = memset(shm_item(shm, POOL_PROCESSES, index), 0,
			 offsetof(struct process_record, next_program));
	process->table = table_index;
	process->counted = counted;
	process->id = ++shm->nr_births;
	process->pid = -1 - (int)(process->id % INT32_MAX);
	text_copy(process->program, sizeof(process->program), our_program);
	process->state = PROCESS_RUNNING;
	return process;
}

static bool map_item(enum shm_pool pool, uint32_t index)
{
	return shm_map_range(shm, shm_item(shm, pool, index), shm->pools[pool].stride);
}

/* Return: false, with the record given back, if no addresses are left for its rings. */
static bool map_beside_record(uint32_t index)
{
	if (map_item(POOL_RINGS, index) &&
	    (!shm->options.profile || map_item(POOL_MISSES, index)) &&
	    (!predecessor || map_item(POOL_RINGS, shm_index(shm, POOL_THREADS, predecessor))))
		return true;
	shm_give_back(shm, POOL_THREADS, index);
	return false;
}

static void await_collection(const struct thread_record *self)
{
	for (int waited = 0;
	     shm->nr_done > (shm->has_rings ? BACKLOG_TO_WAIT : 2 * BACKLOG_TO_WAIT); waited++) {
		if (!shm->has_rings &&
		    (waited == SHORT_WAIT_MS || shm->nr_done > BACKLOG_TO_GIVE_UP))
			return;
		if (!shm_wait_for_supervisor(shm, self))
			return;
	}
}

struct thread_counters *lifecycle_thread_prepare(void *opaque, void *parent_state, bool is_process,
						 struct counter_table **table)
{
	struct runtime_thread *state = opaque, *parent = parent_state;
	struct process_record *process = parent ? shm_process_of(shm, parent->record) : NULL;
	bool counted = !parent || !shm->no_inherit, new_address_space = !*table;
	struct thread_record *record;
	uint32_t index, counters;

	if (process)
		shm_stand_in_for_supervisor(shm, process);
	if (parent)
		await_collection(parent->record);
	if (!take_or_wait(POOL_THREADS, &index) || !map_beside_record(index) ||
	    !take_counters(&counters, 0))
		return NULL;
	if (is_process)
		process = new_process(table, counted);
	if (!process)
		return NULL;
	if (is_process && (parent || predecessor)) {
		const struct process_record *from =
			shm_process_of(shm, parent ? parent->record : predecessor);

		confinement_inherit(parent ? parent : state, process, from,
				    parent ? NULL : &heritage);
		kills_inherit(process, from, !parent);
	}
	record = memset(shm_item(shm, POOL_THREADS, index), 0,
			offsetof(struct thread_record, published[1]));
	record->accesses_written = record->accesses_read = 0;
	record->process = shm_index(shm, POOL_PROCESSES, process);
	record->counters = counters;
	record->counted = counted;
	if (counted)
		record->cpu = predecessor ? predecessor->cpu : shm->nr_cpus++;
	process->nr_threads++;
	state->record = record;
	state->own = (struct counters_view){ .table = *table,
					     .counters = shm_item(shm, POOL_COUNTERS, counters) };
	state->leads = is_process;
	sideband_prepare(state, parent);
	traced_calls_prepare(state, parent);
	windows_prepare(state, parent, predecessor);
	if (shm->has_rings)
		samples_prepare(state, parent, predecessor);
	perf_thread_prepare(state, parent, is_process, new_address_space);
	record->state = THREAD_LIVE;
	if (predecessor) {
		process->other_namespace = shm_process_of(shm, predecessor)->other_namespace;
		process->pid = shm_process_of(shm, predecessor)->pid;
		record->overhead = predecessor->overhead;
		end_predecessor();
	}
	if (parent) {
		parent->child = record;
		parent->child_process = is_process ? process : NULL;
		parent->child_placeholder = process->pid;
	}
	return state->own.counters;
}

/*
 * The parent records the pid too, since a child can be killed before it does. If the child has
 * already come and gone, the placeholder no longer matches.
 */
void lifecycle_thread_created(void *opaque, long tid)
{
	struct runtime_thread *parent = opaque;

	perf_thread_created(parent, tid);
	if (tid < 0)
		shm_release_thread(shm, parent->child);
	if (!parent->child_process)
		return;
	if (tid < 0)
		shm_release_process(shm, parent->child_process);
	else if (!shm_process_of(shm, parent->record)->other_namespace)
		atomic_compare_exchange_strong(&parent->child_process->pid,
					       &parent->child_placeholder, (int)tid);
}

void lifecycle_thread_start(void *opaque)
{
	struct runtime_thread *state = opaque;
	struct thread_record *record = state->record;
	struct process_record *process = shm_process_of(shm, record);

	record->tid = (int)sys(SYS_gettid);
	if (shm->thread_usage)
		sys(SYS_prctl, PR_GET_NAME, record->name);
	if (state->leads) {
		shm_introduce(shm, process, confinement_state(state)->kept);
		if (record->tid == 1)
			process->init = process->id;
		process->pid = record->tid;
	}
	feeder_start(state);
	windows_start(state);
	traced_calls_start(state);
	sideband_start(state);
	if (shm->options.samples && record->counted)
		samples_start(state);
	if (shm->options.profile)
		attribution_start(state);
	perf_thread_start(state);
}

static void finish_counting(struct runtime_thread *state, const uint64_t *work)
{
	feeder_finish(state, work);
	windows_finish(state, work);
	if (shm->options.profile)
		attribution_flush(state);
	sideband_end(state);
}

/* The kernel is about to kill the other threads, and its accounting of them goes with them. */
static void read_siblings_usage(const struct thread_record *self)
{
	const struct process_record *process = shm_process_of(shm, self);

	if (!shm->thread_usage || process->nr_threads == 1 || process->other_namespace)
		return;
	for (uint32_t i = 0; i < shm_used(shm, POOL_THREADS); i++) {
		struct thread_record *other = shm_item(shm, POOL_THREADS, i);

		if (other != self && other->state == THREAD_LIVE && other->process == self->process)
			usage_read(other, process->pid, shm->migrations);
	}
}

void lifecycle_thread_end(void *opaque, const uint64_t *work, bool process_ends, int signal)
{
	struct runtime_thread *state = opaque;
	struct thread_record *record = state->record;
	struct process_record *process = shm_process_of(shm, record);

	perf_thread_end(state, process_ends);
	finish_counting(state, work);
	if (shm->thread_usage)
		usage_read_self(record, shm->migrations,
				shm->descriptor && !confinement_state(state)->kinds);
	if (process_ends) {
		attribution_exiting(state, signal);
		read_siblings_usage(record);
		process->signal = signal;
		process->state = PROCESS_ENDING;
	} else if (shm->options.regions) {
		record->zeroings = process->zeroings;
		record->ended_early = true;
		if (shm->options.profile)
			attribution_ended_early(state);
	}
	kills_note_end(process, process_ends);
	mark_done(record);
	shm_release_counters(shm, state->own.table,
			     shm_index(shm, POOL_COUNTERS, state->own.counters));
}

bool lifecycle_exec_begin(void *opaque, const uint64_t *work, const char *program,
			  const char *obstacle, char token[ENGINE_TOKEN_SIZE])
{
	struct runtime_thread *state = opaque;
	struct thread_record *record = state->record;
	struct process_record *process = shm_process_of(shm, record);
	const bool wanted = record->counted && attribution_follows(state, program);
	const struct confinement_state *own = confinement_state(state);
	bool native;

	perf_exec_begin(state);
	finish_counting(state, work);
	read_siblings_usage(record);
	if (!obstacle && !shm_is_reachable(shm, own->kept))
		obstacle = "pmukit's shared memory is out of its reach";
	process->native = native = obstacle || !wanted || shm->closed;
	/* The exec ends the other threads, whose table of descriptors may be the lock's owner. */
	if (process->other_namespace)
		shm_introduce(shm, process, own->kept);
	confinement_pass_on(state, !native);
	text_copy(process->reason, sizeof(process->reason), obstacle && wanted ? obstacle : "");
	text_copy(process->next_program, sizeof(process->next_program), program);
	if (native && !text_equal(program, our_program))
		sideband_leaves_for(state, program);
	process->state = PROCESS_EXECING;
	shm_write_token(shm,
			(struct shm_heritage){ shm_index(shm, POOL_THREADS, record), own->kept,
					       own->kinds, shm->trusted.is_shared },
			token);
	return !native;
}

void lifecycle_exec_failed(void *opaque)
{
	struct runtime_thread *state = opaque;
	struct process_record *process = shm_process_of(shm, state->record);
	uint32_t execing = PROCESS_EXECING;

	confinement_pass_on(state, false);
	state->record->perf_execing = false;
	atomic_compare_exchange_strong(&process->state, &execing, PROCESS_RUNNING);
}

void lifecycle_failed(const char *message)
{
	char sentence[sizeof(shm->error)];

	text_copy(sentence, sizeof(sentence) / 2, our_program);
	text_append(sentence, sizeof(sentence), ": ");
	text_append(sentence, sizeof(sentence), message);
	shm_fail(shm, sentence);
}
