/* SPDX-License-Identifier: MIT */
/* ioctl(), fcntl() and prctl() on events: each changes the store, and then updates the threads. */
#include "engine/services.h"
#include "runtime/perf_event/attr.h"
#include "runtime/perf_event/buffer.h"
#include "runtime/perf_event/descriptors.h"
#include "runtime/perf_event/handlers.h"
#include "runtime/perf_event/kernel_events.h"
#include "runtime/perf_event/tasks.h"
#include "vpmu/modelled_cpu.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>

static void switch_events(struct shared_event *event, uint64_t flags, bool on)
{
	struct shared_event *leader = leader_of(event);

	for_each_member(member, leader)
		if (member == event || (flags & PERF_IOC_FLAG_GROUP))
			event_set_enabled(member, on);
	leader->waits = false;
	kernel_follow_group(leader);
}

static long reset(struct runtime_thread *state, struct shared_event *event, uint64_t flags)
{
	if (!tasks_read_group(state, event))
		return -EBADF;
	for_each_member(member, leader_of(event)) {
		if (member != event && !(flags & PERF_IOC_FLAG_GROUP))
			continue;
		if (member->in_kernel) {
			kernel_ioctl(member, PERF_EVENT_IOC_RESET);
			continue;
		}
		member->count_at_reset += event_total(member).count;
		buffer_update_page(member);
	}
	return 0;
}

static long refresh(struct shared_event *event, int overflows)
{
	if (event->attr.inherit || !event->attr.sample_period)
		return -EINVAL;
	event->overflows_left += (uint64_t)overflows;
	switch_events(event, 0, true);
	return 0;
}

static long set_period(struct runtime_thread *state, struct shared_event *event, uint64_t from)
{
	struct pmukit_event_attr attr = event->encoded;
	struct pmukit_event trial;
	uint64_t value;

	if (guest_read(&value, from, sizeof(value)))
		return -EFAULT;
	*(event->attr.freq ? &attr.frequency : &attr.period) = value;
	if (!event->attr.sample_period || !value || (event->attr.freq && value > MAX_SAMPLE_RATE) ||
	    pmukit_event_open(&cpu_of(state)->driver, &trial, &attr, NULL, NULL))
		return -EINVAL;
	event->attr.sample_period = value;
	event->encoded = attr;
	for_each_instance(instance, event) {
		instance->period = attr.period;
		instance->restarts = instance->new_period = true;
	}
	event_request(event, TASK_CHANGED);
	return 0;
}

long control_redirect(struct shared_event *event, const struct shared_event *to)
{
	if (event->buffer.start)
		return -EINVAL;
	if (to && (to == event || to->in_kernel || !to->output || to->cpu != event->cpu ||
		   (to->cpu < 0 && to->target_tid != event->target_tid) ||
		   clock_of(to) != clock_of(event) ||
		   to->attr.write_backward != event->attr.write_backward))
		return -EINVAL;
	event->output = to ? to->output : 0;
	return 0;
}

static long set_output(struct runtime_thread *state, struct shared_event *event, int fd)
{
	const struct shared_event *to = fd == -1 ? NULL : descriptor_event(state, (uint64_t)fd);

	return !to && fd != -1 ? -EBADF : control_redirect(event, to);
}

static long pause_output(const struct shared_event *event, bool paused)
{
	struct perf_buffer *buffer = buffer_of(event);

	if (!buffer || !buffer->data_bytes)
		return -EINVAL;
	buffer->paused = paused;
	return 0;
}

static void set_async(struct shared_event *event, int fd, bool on)
{
	if (on && !event->notification.on)
		event->notification.fd = fd;
	event->notification.on = on;
}

static long set_async_from(struct shared_event *event, int fd, uint64_t from)
{
	int on;

	if (guest_read(&on, from, sizeof(on)))
		return -EFAULT;
	set_async(event, fd, on);
	return 0;
}

/* Only breakpoints can be modified. */
static long modify_attributes(uint64_t from)
{
	struct perf_event_attr attr;
	long error = attr_read(&attr, from);

	return error ? error : -EOPNOTSUPP;
}

static long hardware_ioctl(struct runtime_thread *state, struct shared_event *event,
			   const uint64_t *arguments)
{
	uint64_t value = arguments[2];

	switch ((uint32_t)arguments[1]) {
	case PERF_EVENT_IOC_REFRESH:
		return refresh(event, (int)value);
	case PERF_EVENT_IOC_PERIOD:
		return set_period(state, event, value);
	case PERF_EVENT_IOC_ID:
		return guest_write(value, &event->id, sizeof(event->id));
	case PERF_EVENT_IOC_SET_OUTPUT:
		return set_output(state, event, (int)value);
	case PERF_EVENT_IOC_PAUSE_OUTPUT:
		return pause_output(event, value);
	case PERF_EVENT_IOC_SET_FILTER:
		return guest_read(&(char){ 0 }, value, 1) ? -EFAULT : -EINVAL;
	case PERF_EVENT_IOC_SET_BPF:
	case PERF_EVENT_IOC_QUERY_BPF:
		return -EINVAL;
	case PERF_EVENT_IOC_MODIFY_ATTRIBUTES:
		return modify_attributes(value);
	case FIOASYNC:
		return set_async_from(event, (int)arguments[0], value);
	case FIOCLEX:
	case FIONCLEX:
	case FIONBIO:
		return sys(SYS_ioctl, arguments[0], arguments[1], value);
	default:
		return -ENOTTY;
	}
}

static long refresh_in_kernel(struct shared_event *event, const uint64_t *arguments)
{
	long error = sys(SYS_ioctl, arguments[0], arguments[1], arguments[2]);

	if (!error)
		switch_events(event, 0, true);
	return error;
}

bool control_ioctl(struct runtime_thread *state, struct shared_event *event,
		   const uint64_t *arguments, long *result)
{
	uint32_t request = (uint32_t)arguments[1];
	bool handled = !is_kernels_alone(event) || request == PERF_EVENT_IOC_REFRESH;

	*result = 0;
	if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
		switch_events(event, arguments[2], request == PERF_EVENT_IOC_ENABLE);
	else if (request == PERF_EVENT_IOC_RESET && handled)
		*result = reset(state, event, arguments[2]);
	else if (!event->in_kernel)
		*result = hardware_ioctl(state, event, arguments);
	else if (request == PERF_EVENT_IOC_REFRESH)
		*result = refresh_in_kernel(event, arguments);
	else
		handled = false;
	store_unlock();
	if (handled && request != PERF_EVENT_IOC_RESET)
		tasks_update(state);
	return handled;
}

/* We send the signals ourselves, so the socket never gets O_ASYNC; but it keeps the owner. */
static long hardware_fcntl(struct shared_event *event, int fd, int command, uint64_t value)
{
	struct notification *notification = &event->notification;
	long result = sys(SYS_fcntl, fd, command,
			  command == F_SETFL ? value & ~(uint64_t)O_ASYNC : value);

	if (result < 0)
		return result;
	if (command == F_GETFL)
		return result | (notification->on ? O_ASYNC : 0);
	if (command == F_SETFL)
		set_async(event, fd, value & O_ASYNC);
	else if (command == F_SETSIG)
		notification->signal = (int)value;
	else
		sys(SYS_fcntl, fd, F_GETOWN_EX, &notification->owner);
	return result;
}

bool control_fcntl(struct shared_event *event, const uint64_t *arguments, long *result)
{
	int fd = (int)arguments[0], command = (int)arguments[1];
	bool handled = true;

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) {
		*result = sys(SYS_fcntl, fd, command, arguments[2]);
		descriptor_note((int)*result, event);
	} else if (!event->in_kernel &&
		   (command == F_GETFL || command == F_SETFL || command == F_SETSIG ||
		    command == F_SETOWN || command == F_SETOWN_EX)) {
		*result = hardware_fcntl(event, fd, command, arguments[2]);
	} else {
		handled = false;
	}
	store_unlock();
	return handled;
}

static bool was_opened_by(const struct shared_event *event, int pid, int tid)
{
	return event->opener_pid == pid && event->opener_tid == tid;
}

long control_all(struct runtime_thread *state, int option)
{
	int pid = (int)sys(SYS_getpid);

	/* A kernel without perf events refuses, but ours are still there. */
	sys(SYS_prctl, option);
	store_lock(state);
	for_each_event(event)
		if (was_opened_by(event, pid, state->perf.tid))
			event_set_enabled(event, option == PR_TASK_PERF_EVENTS_ENABLE);
	for_each_event(event)
		if (was_opened_by(event, pid, state->perf.tid))
			kernel_follow_group(event);
	store_unlock();
	tasks_update(state);
	return 0;
}
