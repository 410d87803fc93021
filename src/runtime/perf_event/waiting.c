/* SPDX-License-Identifier: MIT */
/*
 * Emulates polling an event.
 *
 * The kernel waits for a datagram on the event's socket. What an event reports differs from what a
 * socket would: it is never writable, and saying that it is readable uses that up.
 */
#include "engine/services.h"
#include "runtime/perf_event/buffer.h"
#include "runtime/perf_event/descriptors.h"
#include "runtime/perf_event/handlers.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>

#define MAX_POLLED 4096

static struct shared_event *lock_event(struct runtime_thread *state, int fd)
{
	struct shared_event *event;

	if (!descriptor_hint((uint64_t)fd))
		return NULL;
	store_lock(state);
	event = descriptor_event(state, (uint64_t)fd);
	if (event && !event->in_kernel)
		return event;
	store_unlock();
	return NULL;
}

/* Return: whether @fd is one of our events. */
static bool arm(struct runtime_thread *state, int fd)
{
	struct shared_event *event = lock_event(state, fd);

	if (!event)
		return false;
	event->polled = true;
	if (buffer_readiness(event))
		descriptor_raise(event);
	else if (event->wakeup_sent && !event->in_epoll)
		descriptor_lower(event, fd);
	store_unlock();
	return true;
}

/* For a descriptor that was found readable. Return: what it really is, or -1 if it is no event. */
static short consume(struct runtime_thread *state, int fd)
{
	struct shared_event *event = lock_event(state, fd);
	bool hung_up;

	if (!event)
		return -1;
	hung_up = buffer_readiness(event) == POLLHUP;
	if (!hung_up)
		buffer_of(event)->ready = false;
	descriptor_lower(event, fd);
	store_unlock();
	return hung_up ? POLLHUP : POLLIN | POLLRDNORM;
}

static long report(struct runtime_thread *state, const struct pollfd *ours, size_t count,
		   uint64_t theirs)
{
	long ready = 0;

	for (size_t i = 0; i < count; i++, theirs += sizeof(*ours)) {
		struct pollfd entry;
		short real = (short)(ours[i].revents & POLLIN ? consume(state, ours[i].fd) : -1);

		if (guest_read(&entry, theirs, sizeof(entry)))
			return -EFAULT;
		entry.revents =
			(short)(real < 0 ? ours[i].revents : real & (entry.events | POLLHUP));
		if (guest_write(theirs, &entry, sizeof(entry)))
			return -EFAULT;
		ready += entry.revents != 0;
	}
	return ready;
}

bool waiting_poll(struct runtime_thread *state, long number, const uint64_t *arguments,
		  long *result)
{
	struct pollfd entries[MAX_POLLED];
	size_t count = (uint32_t)arguments[1];
	uint64_t changed[6];
	long woken;

	if (count > MAX_POLLED || guest_read(entries, arguments[0], count * sizeof(*entries)))
		return false;
	memcpy(changed, arguments, sizeof(changed));
	changed[0] = (uint64_t)entries;
	do {
		bool any = false;

		for (size_t i = 0; i < count; i++) {
			if (!arm(state, entries[i].fd))
				continue;
			entries[i].events = POLLIN;
			any = true;
		}
		if (!any)
			return false;
		woken = engine_syscall(number, changed);
		*result = woken < 0 ? woken : report(state, entries, count, arguments[0]);
	} while (woken > 0 && !*result);
	return true;
}

static bool is_set(uint64_t set, int fd)
{
	uint8_t byte = 0;

	return descriptor_hint((uint64_t)fd) && !guest_read(&byte, set + (uint64_t)fd / 8, 1) &&
	       (byte >> fd % 8 & 1);
}

bool waiting_select(struct runtime_thread *state, long number, const uint64_t *arguments,
		    long *result)
{
	int end = MIN((int)arguments[0], store->highest_fd + 1);
	bool any = false;

	for (int fd = 0; fd < end && arguments[1]; fd++)
		any |= is_set(arguments[1], fd) && arm(state, fd);
	if (!any)
		return false;
	*result = engine_syscall(number, arguments);
	for (int fd = 0; *result > 0 && fd < end; fd++)
		if (is_set(arguments[1], fd))
			consume(state, fd);
	return true;
}

/* We cannot tell what epoll_wait() reports, so each wakeup is an edge, and uses itself up. */
bool waiting_epoll_control(struct runtime_thread *state, const uint64_t *arguments, long *result)
{
	int fd = (int)arguments[2];
	struct epoll_event interest;
	struct shared_event *event;

	if ((int)arguments[1] == EPOLL_CTL_DEL || !descriptor_hint(arguments[2]) ||
	    guest_read(&interest, arguments[3], sizeof(interest)) || !arm(state, fd))
		return false;
	interest.events = (interest.events & ~(uint32_t)(EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND)) |
			  (uint32_t)EPOLLET;
	event = lock_event(state, fd);
	if (!event)
		return false;
	event->in_epoll = true;
	*result = sys(SYS_epoll_ctl, arguments[0], arguments[1], fd, &interest);
	store_unlock();
	return true;
}
