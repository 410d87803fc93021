/* SPDX-License-Identifier: MIT */
/*
 * Adds up threads. What a thread had not yet fed to its own CPU, because it was killed or is
 * still running, goes through a model and driver of ours.
 */
#include "supervisor/collector.h"

#include "base/sys.h"
#include "base/text.h"
#include "shm/usage.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CPU_ALIGNMENT 64

/* How long to wait for a child that was forked just before the end to say who it is. */
#define NEWBORN_WAIT_MS 100

bool collector_start(struct collector *collector)
{
	struct shm *shm = collector->shm;
	char text[4096];

	collector->cpu = aligned_alloc(CPU_ALIGNMENT, (modelled_cpu_size() + CPU_ALIGNMENT - 1) &
							      -(size_t)CPU_ALIGNMENT);
	if (shm->has_rings)
		collector->journal = ring_reader_new(shm, collector->request->on_entry,
						     collector->request->entry_context);
	if (!collector->cpu || (shm->has_rings && !collector->journal)) {
		shm_fail(shm, "out of memory");
		return false;
	}
	modelled_cpu_start(collector->cpu, &shm->setup, NULL, NULL);
	shm->multiplexed = modelled_cpu_until_timer(collector->cpu) != MODELLED_CPU_NO_TIMER;
	shm->migrations = collector->request->migrations &&
			  text_read_file("/proc/self/sched", text, sizeof(text)) > 0 &&
			  strstr(text, "se.nr_migrations");
	collector->knows_migrations = shm->migrations;
	return true;
}

void collector_stop(struct collector *collector)
{
	ring_reader_free(collector->journal);
	free(collector->cpu);
	for (size_t i = 0; i < collector->ended_room; i++)
		ended_threads_free(collector->ended[i]);
	free(collector->ended);
}

/* Return: @items with room for @count of them, the new ones zero; or NULL. */
static void *grow(struct collector *collector, void *items, size_t *room, size_t count, size_t size)
{
	char *larger;

	if (count <= *room)
		return items;
	larger = reallocarray(items, 2 * count, size);
	if (!larger) {
		shm_fail(collector->shm, "out of memory");
		return NULL;
	}
	memset(larger + *room * size, 0, (2 * count - *room) * size);
	*room = 2 * count;
	return larger;
}

static void pass_access_on(void *context, const struct register_access *access)
{
	const struct collector *collector = context;

	collector->request->on_access(collector->request->context, collector->traced_cpu, access);
}

static void drain_accesses(struct collector *collector, struct thread_record *thread)
{
	collector->traced_cpu = thread->cpu;
	for (int left = ACCESS_RING; left && thread->accesses_read != thread->accesses_written;
	     left--) {
		pass_access_on(collector, &thread->accesses[thread->accesses_read % ACCESS_RING]);
		thread->accesses_read++;
	}
}

static void add_readings(struct event_reading *sum, const struct event_reading *more,
			 uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		sum[i].count += more[i].count;
		sum[i].enabled += more[i].enabled;
		sum[i].running += more[i].running;
	}
}

static void add_remainder(struct collector *collector, struct thread_record *thread, bool traced,
			  struct published_counts *counts)
{
	struct shm *shm = collector->shm;
	struct event_reading readings[CPU_SETUP_EVENTS];
	uint64_t work[PMUKIT_WORK_KINDS];

	counters_read(shm_table_of(shm, thread), shm_item(shm, POOL_COUNTERS, thread->sheet), work);
	/* If it ended as we read, the sheet may be another's by now. */
	if (thread->state != THREAD_LIVE)
		return;
	for (int kind = 0; kind < PMUKIT_WORK_KINDS; kind++) {
		work[kind] = (int64_t)(work[kind] - counts->work[kind]) > 0
				     ? work[kind] - counts->work[kind]
				     : 0;
		counts->work[kind] += work[kind];
	}
	if (!work[PMUKIT_WORK_INSTRUCTIONS])
		return;
	collector->traced_cpu = thread->cpu;
	modelled_cpu_start(collector->cpu, collector->request->setup,
			   traced ? pass_access_on : NULL, collector);
	modelled_cpu_retire(collector->cpu, work);
	modelled_cpu_read(collector->cpu, readings);
	if (modelled_cpu_problem(collector->cpu))
		shm_fail(shm, modelled_cpu_problem(collector->cpu));
	add_readings(counts->readings, readings, collector->request->setup->nr_events);
}

static void read_thread(struct collector *collector, struct thread_record *thread, bool last,
			struct published_counts *counts)
{
	uint32_t seen, state;

	do {
		state = thread->state;
		seen = thread->publications;
		*counts = thread->published[seen % 2];
		/*
		 * A paced thread publishes often, and its own rotation is the one to report. Nor
		 * can we take a sampling thread's interrupts for it.
		 */
		if (state == THREAD_LIVE && (last || !collector->shm->multiplexed) &&
		    !collector->shm->options.samples)
			add_remainder(collector, thread, last && collector->shm->tracing, counts);
	} while (thread->publications != seen || thread->state != state);
}

static void leave_out(struct published_counts *counts, const struct published_counts *zero)
{
	for (int kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		counts->work[kind] -= zero->work[kind];
	for (int i = 0; i < CPU_SETUP_EVENTS; i++) {
		counts->readings[i].count -= zero->readings[i].count;
		counts->readings[i].enabled -= zero->readings[i].enabled;
		counts->readings[i].running -= zero->readings[i].running;
	}
}

static void add_to(struct measured_counts *sum, const struct published_counts *counts,
		   const struct thread_record *thread, uint32_t nr_events)
{
	for (int kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		sum->work[kind] += counts->work[kind];
	/* Like the thread's own counter, the truth leaves out its last fraction of a cycle. */
	sum->work[PMUKIT_WORK_COST] -= counts->work[PMUKIT_WORK_COST] % PMUKIT_COST_PER_CYCLE;
	add_readings(sum->readings, counts->readings, nr_events);
	if (!thread->continued)
		usage_add(&sum->usage, &thread->usage);
}

/* Return: NULL if none of its process's threads has ended early, this one included. */
static struct ended_threads *ended_beside(struct collector *collector,
					  const struct thread_record *thread)
{
	struct shm *shm = collector->shm;
	const struct process_record *process = shm_process_of(shm, thread);
	size_t index = shm_index(shm, POOL_PROCESSES, process);
	struct ended_threads **all = collector->ended;

	if (thread->ended_early) {
		all = grow(collector, all, &collector->ended_room, index + 1,
			   sizeof(struct ended_threads *));
		if (!all)
			return NULL;
		collector->ended = all;
		if (!all[index] && !(all[index] = calloc(1, sizeof(**all))))
			shm_fail(shm, "out of memory");
	}
	if (index >= collector->ended_room || !all[index])
		return NULL;
	ended_threads_catch_up(all[index], process->zeroings, collector->result);
	return all[index];
}

static void remember(struct collector *collector, struct ended_threads *ended,
		     const struct thread_record *thread, const struct published_counts *counts,
		     uint32_t package)
{
	uint32_t *cpus;

	add_to(&ended->sum, counts, thread, collector->request->setup->nr_events);
	for (int kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		ended->package_work[package][kind] += counts->work[kind];
	if (thread->cpu >= collector->result->nr_threads)
		return;
	cpus = grow(collector, ended->cpus, &ended->cpus_room, ended->nr_cpus + 1, sizeof(*cpus));
	if (!cpus)
		return;
	ended->cpus = cpus;
	cpus[ended->nr_cpus++] = thread->cpu;
}

static void add_to_own_row(struct collector *collector, const struct thread_record *thread,
			   const struct published_counts *counts, struct measurement *into,
			   size_t *threads_room)
{
	struct measured_thread *threads =
		grow(collector, into->threads, threads_room, thread->cpu + 1UL, sizeof(*threads));

	if (!threads)
		return;
	into->threads = threads;
	into->nr_threads = MAX(into->nr_threads, thread->cpu + 1UL);
	add_to(&threads[thread->cpu].counts, counts, thread, collector->request->setup->nr_events);
	if (!thread->continued || !threads[thread->cpu].tid) {
		threads[thread->cpu].tid = thread->tid;
		text_copy(threads[thread->cpu].name, sizeof(threads->name), thread->name);
	}
}

static void add_thread(struct collector *collector, struct thread_record *thread, bool last,
		       struct measurement *into, size_t *threads_room)
{
	uint32_t nr_events = collector->request->setup->nr_events;
	uint32_t packages = MIN(MAX(collector->request->packages, 1), MEASUREMENT_PACKAGES);
	struct ended_threads *ended = last ? ended_beside(collector, thread) : NULL;
	struct published_counts counts;

	if (!thread->counted)
		return;
	if (collector->shm->tracing)
		drain_accesses(collector, thread);
	read_thread(collector, thread, last, &counts);
	leave_out(&counts, &thread->zero);
	if (ended && thread->ended_early && thread->zeroings != ended->zeroings)
		memset(&counts, 0, sizeof(counts));
	add_to(&into->total, &counts, thread, nr_events);
	for (int kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		into->package_work[thread->cpu % packages][kind] += counts.work[kind];
	if (collector->request->per_thread && thread->tid)
		add_to_own_row(collector, thread, &counts, into, threads_room);
	if (ended && thread->ended_early)
		remember(collector, ended, thread, &counts, thread->cpu % packages);
}

static void collect_thread(void *context, struct thread_record *thread)
{
	struct collector *collector = context;

	if (collector->journal)
		ring_reader_end_thread(collector->journal, thread);
	add_thread(collector, thread, true, collector->result, &collector->threads_room);
}

static struct process_note *add_note(struct collector *collector, enum process_note_kind kind,
				     const struct process_record *process)
{
	struct measurement *result = collector->result;
	struct process_note *notes = grow(collector, result->notes, &collector->notes_room,
					  result->nr_notes + 1, sizeof(*notes));

	if (!notes)
		return NULL;
	result->notes = notes;
	notes += result->nr_notes++;
	notes->kind = kind;
	notes->pid = MAX(process->pid, 0);
	text_copy(notes->program, sizeof(notes->program),
		  kind == NOTE_NOT_COUNTED ? process->next_program : process->program);
	if (kind == NOTE_NOT_COUNTED)
		text_copy(notes->reason, sizeof(notes->reason), process->reason);
	return notes;
}

static void note_killed(struct collector *collector, const struct process_record *process)
{
	bool is_command = process->pid == collector->command && !process->other_namespace;
	int status = collector->result->wait_status, signal = process->signal;
	struct process_note *note;

	if (is_command && WIFSIGNALED(status))
		signal = WTERMSIG(status);
	/* That is how the early members of a pipeline normally finish. */
	if (signal == SIGPIPE && !is_command)
		return;
	note = add_note(collector, NOTE_KILLED, process);
	if (note && signal)
		snprintf(note->reason, sizeof(note->reason), "signal %d, %s", signal,
			 strsignal(signal));
}

static void note_ending(struct collector *collector, const struct process_record *process)
{
	uint32_t state = process->state;

	if (!process->counted || state == PROCESS_REPLACED ||
	    (state == PROCESS_ENDING && !process->signal))
		return;
	if (state != PROCESS_EXECING || !process->native)
		note_killed(collector, process);
	else if (process->reason[0])
		add_note(collector, NOTE_NOT_COUNTED, process);
}

static void collect_process(void *context, const struct process_record *process)
{
	struct collector *collector = context;
	size_t index = shm_index(collector->shm, POOL_PROCESSES, process);

	if (index < collector->ended_room) {
		ended_threads_free(collector->ended[index]);
		collector->ended[index] = NULL;
	}
	if (collector->journal)
		ring_reader_end_process(collector->journal, process);
	note_ending(collector, process);
}

void collector_poll(struct collector *collector)
{
	struct shm *shm = collector->shm;

	for (uint32_t i = 0; shm->tracing && i < shm->pools[POOL_THREADS].ever_used; i++) {
		struct thread_record *thread = shm_item(shm, POOL_THREADS, i);

		if (thread->state != THREAD_FREE && thread->tid)
			drain_accesses(collector, thread);
	}
	if (collector->journal)
		ring_reader_drain(collector->journal);
	shm_sweep(shm, &(struct shm_collector){ collect_thread, collect_process, collector });
}

/* Return: the usage of the threads that are still there, which wait() has not seen. */
static struct kernel_usage add_live_threads(struct collector *collector, bool last,
					    struct measurement *into, size_t *threads_room)
{
	struct shm *shm = collector->shm;
	struct kernel_usage live = { 0 };

	for (uint32_t i = 0; i < shm->pools[POOL_THREADS].ever_used; i++) {
		struct thread_record *thread = shm_item(shm, POOL_THREADS, i);
		const struct process_record *process;

		if (thread->state == THREAD_FREE)
			continue;
		process = shm_process_of(shm, thread);
		if (thread->state == THREAD_LIVE && !thread->continued &&
		    !process->other_namespace) {
			usage_sample(thread, process->pid, shm->migrations);
			usage_add(&live, &thread->usage);
		}
		add_thread(collector, thread, last, into, threads_room);
	}
	return live;
}

static void finish_usage(const struct collector *collector, struct measurement *measurement)
{
	if (collector->knows_migrations)
		return;
	measurement->total.usage.migrations = USAGE_UNKNOWN;
	for (size_t i = 0; i < measurement->nr_threads; i++)
		measurement->threads[i].counts.usage.migrations = USAGE_UNKNOWN;
}

void collector_report_interval(struct collector *collector, uint64_t elapsed_ns)
{
	struct measurement so_far = *collector->result;
	size_t room = 0;

	so_far.elapsed_ns = elapsed_ns;
	so_far.threads =
		grow(collector, NULL, &room, so_far.nr_threads + 1, sizeof(*so_far.threads));
	if (!so_far.threads)
		return;
	for (size_t i = 0; i < so_far.nr_threads; i++)
		so_far.threads[i] = collector->result->threads[i];
	add_live_threads(collector, false, &so_far, &room);
	finish_usage(collector, &so_far);
	collector->request->on_interval(collector->request->context, &so_far);
	free(so_far.threads);
}

static bool is_zombie(const struct process_record *process)
{
	char state;

	if (process->other_namespace)
		return false;
	state = text_state_of((uint32_t)process->pid);
	if (!state)
		return kill(process->pid, 0) != 0;
	/* A first thread that has exited alone shows as a zombie too. */
	return state == 'Z' && process->nr_threads <= 1;
}

static void note_leftovers(struct collector *collector)
{
	struct shm *shm = collector->shm;
	int patience = NEWBORN_WAIT_MS;

	for (uint32_t i = 0; i < shm->pools[POOL_PROCESSES].ever_used; i++) {
		const struct process_record *process = shm_item(shm, POOL_PROCESSES, i);
		uint32_t state;

		while (process->state == PROCESS_RUNNING && process->pid < 0 && patience-- > 0)
			usleep(1000);
		state = process->state;
		if (state == PROCESS_FREE || !process->counted)
			continue;
		if ((state == PROCESS_RUNNING || (state == PROCESS_EXECING && !process->native)) &&
		    process->pid > 0 && !is_zombie(process))
			add_note(collector, NOTE_STILL_RUNNING, process);
		else
			note_ending(collector, process);
	}
}

/* Threads' own accounts miss what was killed or ran natively; wait() misses the unwaited for. */
static void take_larger(struct kernel_usage *usage, const struct kernel_usage *other)
{
	if (other->user_ns + other->system_ns > usage->user_ns + usage->system_ns) {
		usage->user_ns = other->user_ns;
		usage->system_ns = other->system_ns;
	}
	usage->minor_faults = MAX(usage->minor_faults, other->minor_faults);
	usage->major_faults = MAX(usage->major_faults, other->major_faults);
	usage->context_switches = MAX(usage->context_switches, other->context_switches);
}

void collector_finish(struct collector *collector)
{
	struct measurement *result = collector->result;
	struct kernel_usage live;

	collector_poll(collector);
	/* Notes first: what ends after this is at worst said to be incomplete when it is not. */
	note_leftovers(collector);
	live = add_live_threads(collector, true, result, &collector->threads_room);
	if (collector->journal)
		ring_reader_finish(collector->journal);
	collector->shm->closed = true;
	usage_add(&live, &collector->reaped);
	if (!collector->request->no_inherit)
		take_larger(&result->total.usage, &live);
	finish_usage(collector, result);
}
