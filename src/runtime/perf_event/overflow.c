/* SPDX-License-Identifier: MIT */
/* What follows an overflow: a record, a signal, and perhaps the end of the event's allowance. */
#include "runtime/perf_event/buffer.h"
#include "runtime/perf_event/kernel_events.h"
#include "runtime/perf_event/reading.h"
#include "runtime/perf_event/schedule.h"
#include "vpmu/modelled_cpu.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#define TRAP_FROM_PERF	 6
#define MAX_BRANCHES	 32
#define MAX_SAMPLE_WORDS (MAX_READ_WORDS + 3 * MAX_BRANCHES + 32)

static uint64_t time_of(const struct shared_event *event, const struct pmukit_sample *sample)
{
	struct timespec now = { 0 };

	if (!event->attr.use_clockid)
		return sample->time_ns;
	sys(SYS_clock_gettime, event->attr.clockid, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static size_t read_counts(void *event, uint64_t *words)
{
	return reading_format(event, words);
}

/* The callers are not known, so the call chain ends at the sample itself. */
static void write_sample(struct shared_event *event, const struct shared_task *task,
			 const struct pmukit_sample *sample, uint64_t period)
{
	const struct perf_origin origin = {
		.attr = &event->attr,
		.id = event->id,
		.pid = task->pid,
		.tid = task->tid,
		.time_ns = event->attr.sample_type & PERF_SAMPLE_TIME ? time_of(event, sample) : 0,
		.cpu = (uint32_t)task->cpu,
	};
	struct perf_sample_fields fields = {
		.taken = *sample, .leaf = sample->ip, .read_counts = read_counts, .context = event
	};
	uint64_t words[MAX_SAMPLE_WORDS];

	fields.taken.period = period;
	fields.taken.nr_branches = MIN(sample->nr_branches, MAX_BRANCHES);
	fields.taken.nr_raw = 0;
	buffer_write(event, &origin, words, perf_encode_sample(words, &origin, &fields));
}

/* A thread may give a signal one of the kernel's own codes only if it sends that to itself. */
static void send_to_owner(const struct shared_event *event, const struct shared_task *task,
			  siginfo_t *info)
{
	const struct f_owner_ex *owner = &event->notification.owner;
	long self = sys(SYS_gettid);

	if (owner->type == F_OWNER_PGRP) {
		sys(SYS_kill, -owner->pid, info->si_signo);
	} else if (owner->type == F_OWNER_TID) {
		info->si_code = owner->pid == self ? info->si_code : SI_SIGIO;
		if (sys(SYS_rt_tgsigqueueinfo, task->pid, owner->pid, info->si_signo, info) ==
		    -ESRCH)
			sys(SYS_rt_tgsigqueueinfo, event->opener_pid, owner->pid, info->si_signo,
			    info);
	} else {
		/* Any thread's id stands for its process here. */
		info->si_code = owner->pid == task->pid ? info->si_code : SI_SIGIO;
		sys(SYS_rt_sigqueueinfo, owner->pid == task->pid ? self : owner->pid,
		    info->si_signo, info);
	}
}

static void notify(const struct shared_event *event, const struct shared_task *task, bool last)
{
	const struct notification *notification = &event->notification;
	siginfo_t info = { .si_signo = SIGIO, .si_code = SI_KERNEL };

	if (!notification->on || !notification->owner.pid)
		return;
	if (notification->signal) {
		info.si_signo = notification->signal;
		info.si_code = last ? POLL_HUP : POLL_IN;
		info.si_band = last ? POLLHUP | POLLERR : POLLIN | POLLRDNORM;
		info.si_fd = notification->fd;
	}
	send_to_owner(event, task, &info);
}

static void trap(const struct shared_event *event, const struct shared_task *task)
{
	/* The C library does not name these, which follow the address. */
	const uint64_t data_and_type[] = { event->attr.sig_data, event->attr.type };
	siginfo_t info = { .si_signo = SIGTRAP, .si_code = TRAP_FROM_PERF };

	memcpy((char *)&info + offsetof(siginfo_t, si_addr) + sizeof(void *), data_and_type,
	       sizeof(data_and_type));
	if (task->tid != sys(SYS_gettid))
		info.si_code = SI_SIGIO;
	sys(SYS_rt_tgsigqueueinfo, task->pid, task->tid, SIGTRAP, &info);
}

static void publish_group(struct runtime_thread *state, struct shared_task *task,
			  const struct instance *member)
{
	for_each_in_task(instance, task)
		if (instance->head == member->head)
			schedule_publish(state, instance);
}

/* The driver cannot drop a group from within its callback, so what it counts next is ignored. */
static void stop(struct shared_event *event, struct shared_task *task, struct instance *last)
{
	for_each_in_task(instance, task) {
		if (instance != last && (instance->head != last->head || leader_of(event) != event))
			continue;
		instance->frozen = true;
		instance->index = 0;
		if (instance->event)
			buffer_update_page(event_at(instance->event));
	}
	event_set_enabled(event, false);
	kernel_follow_group(leader_of(event));
}

/* Return: the length of the period that has ended. */
static uint64_t start_next_period(struct runtime_thread *state, struct instance *instance,
				  const struct pmukit_sample *sample)
{
	bool was_shortened = instance->shortened;

	instance->shortened = false;
	if (was_shortened)
		pmukit_event_set_period(&cpu_of(state)->driver, sample->event, instance->period);
	instance->next_overflow += instance->period;
	if (instance->next_overflow <= instance->now.count)
		instance->next_overflow = instance->now.count + instance->period;
	return was_shortened ? instance->period : sample->period;
}

static void overflow(struct runtime_thread *state, struct instance *instance,
		     const struct pmukit_sample *sample)
{
	struct shared_event *event = &store->events[instance->event];
	struct shared_task *task = task_at(instance->task);
	bool last = event->overflows_left && !--event->overflows_left;
	uint64_t period;

	publish_group(state, task, instance);
	period = start_next_period(state, instance, sample);
	if (buffer_of(event) && buffer_of(event)->data_bytes)
		write_sample(event, task, sample, period);
	if (last)
		stop(event, task, instance);
	notify(event, task, last);
	if (event->attr.sigtrap)
		trap(event, task);
}

void perf_sample(struct runtime_thread *state, const struct pmukit_sample *sample)
{
	struct instance *instance = (struct instance *)sample->event;
	bool locks = !state->perf.in_store;

	if (locks)
		store_lock(state);
	state->perf.in_store = true;
	if (instance->event && !instance->frozen)
		overflow(state, instance, sample);
	state->perf.in_store = !locks;
	if (locks)
		store_unlock();
}
