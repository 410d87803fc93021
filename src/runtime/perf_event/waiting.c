/* SPDX-License-Identifier: MIT */
/*
 * Emulates polling an event.
 *
 * The kernel waits for a datagram on the event's socket. What an event reports differs from what a
 * socket would: it is never writable, it can hang up, and saying that it is readable uses that up.
 */
#include "base/nanoseconds.h"
#include "base/proc.h"
#include "engine/services.h"
#include "runtime/perf_event/buffer.h"
#include "runtime/perf_event/descriptors.h"
#include "runtime/perf_event/handlers.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>

#define MAX_POLLED	  4096
#define MAX_SELECTED	  32768
#define MAX_REGISTRATIONS 65536

/* In an epoll entry's data, above the number of its registration. It is no address. */
#define EPOLL_MARK 0x706d756b65700000UL

#define FOREVER INT64_MAX

/* A process that is killed cannot hang its events up, so whoever waits looks this often. */
#define LOOK_AFTER_NS (200 * (int64_t)NS_PER_MS)

#define DEATH_WAIT_NS 100000
#define DEATH_WAITS   5000

/* A system call that may have to be made again, with what is left of its time-out. */
struct timed_call {
	long number;
	uint64_t arguments[6];
	unsigned int timeout; /* which of them that is */
	bool takes_timespec;
	int64_t left_ns;
	struct timespec slice; /* of that, for one attempt */
};

/* What the program gave epoll_ctl() for an event. */
static struct epoll_registration {
	struct epoll_event interest;
	int epoll, fd;
	bool used;
} * _Atomic registrations;

static bool watches_others;

void waiting_note_other_process(void)
{
	watches_others = true;
}

/* Return: false if the time-out is one that the kernel will refuse. */
static bool begin_call(struct timed_call *call, long number, const uint64_t *arguments)
{
	const unsigned int which = number == SYS_poll || number == SYS_ppoll ? 2 : 3;
	const uint64_t given = arguments[which];
	struct timespec time;

	*call = (struct timed_call){ .number = number,
				     .timeout = which,
				     .takes_timespec =
					     number == SYS_ppoll || number == SYS_epoll_pwait2,
				     .left_ns = FOREVER };
	memcpy(call->arguments, arguments, sizeof(call->arguments));
	if (!call->takes_timespec && (int)given >= 0)
		call->left_ns = (int)given * (int64_t)NS_PER_MS;
	if (!call->takes_timespec || !given)
		return true;
	if (guest_read(&time, given, sizeof(time)) || time.tv_sec < 0 || time.tv_nsec < 0 ||
	    time.tv_nsec >= (long)NS_PER_SECOND)
		return false;
	if (time.tv_sec < FOREVER / (long)NS_PER_SECOND - 1)
		call->left_ns = (int64_t)ns_of(time);
	return true;
}

static long wait_once(struct runtime_thread *state, struct timed_call *call)
{
	const int64_t slice = watches_others ? MIN(call->left_ns, LOOK_AFTER_NS) : call->left_ns;
	const uint64_t start =
		slice && call->left_ns != FOREVER ? sys_clock_ns(CLOCK_MONOTONIC) : 0;
	long result;

	call->slice = timespec_of((uint64_t)slice);
	if (call->takes_timespec)
		call->arguments[call->timeout] = slice == FOREVER ? 0 : (uint64_t)&call->slice;
	else
		call->arguments[call->timeout] =
			slice == FOREVER ? UINT64_MAX
					 : ((uint64_t)slice + NS_PER_MS - 1) / NS_PER_MS;
	result = engine_syscall(call->number, call->arguments);
	if (start)
		call->left_ns -=
			result ? MIN(slice, (int64_t)(sys_clock_ns(CLOCK_MONOTONIC) - start))
			       : slice;
	if (!result && slice && watches_others) {
		store_lock(state);
		store_remove_dead_tasks();
		store_unlock();
	}
	return result;
}

static struct shared_event *lock_event(struct runtime_thread *state, int fd)
{
	struct shared_event *event;

	if (!descriptor_hint((uint64_t)fd))
		return NULL;
	store_lock(state);
	event = descriptor_event(state, (uint64_t)fd);
	if (event && has_our_buffer(event))
		return event;
	store_unlock();
	return NULL;
}

/* Return: the socket to wait on in place of @fd; or -1 if that is not one of our events. */
static int arm(struct runtime_thread *state, int fd)
{
	struct shared_event *event = lock_event(state, fd);
	int socket;

	if (!event)
		return -1;
	socket = descriptor_socket(event, fd);
	event->polled = true;
	if (buffer_of(event))
		buffer_of(event)->polled = true;
	if (socket >= 0 && !buffer_readiness(event) && event->wakeup_sent)
		descriptor_lower(event, socket);
	else if (socket >= 0 && buffer_readiness(event) && !event->wakeup_sent)
		descriptor_raise(event);
	store_unlock();
	return socket;
}

/* Linux hangs up just before the parent gets SIGCHLD, and programs that poll rely on that. */
static void await_death(int pid)
{
	for (int waits = 0; pid > 0 && waits < DEATH_WAITS; waits++) {
		const char progress = proc_state_of((uint32_t)pid);

		if (!progress || progress == 'Z' || progress == 'X' || progress == 't')
			return;
		sys(SYS_nanosleep, &(struct timespec){ .tv_nsec = DEATH_WAIT_NS }, NULL);
	}
}

/* For a descriptor whose socket was found readable. Return: what it really is. */
static short consume(struct runtime_thread *state, int fd)
{
	struct shared_event *event = lock_event(state, fd);
	short readiness;
	int dying = 0;

	if (!event)
		return POLLNVAL;
	readiness = buffer_readiness(event);
	if (readiness != POLLHUP) {
		event_in_slot(event->output)->buffer.ready = false;
		descriptor_lower(event, descriptor_socket(event, fd));
	} else {
		dying = event->dying_pid;
		event->dying_pid = 0;
	}
	store_unlock();
	await_death(dying);
	return readiness;
}

/* An entry of ours has this for its events, so that it can be told from the program's. */
#define POLL_OF_EVENT (POLLIN | 0x4000)

static long report(struct runtime_thread *state, const struct pollfd *ours, size_t count,
		   uint64_t theirs)
{
	long ready = 0;

	for (size_t i = 0; i < count; i++, theirs += sizeof(*ours)) {
		struct pollfd entry;

		if (guest_read(&entry, theirs, sizeof(entry)))
			return -EFAULT;
		entry.revents = ours[i].revents;
		if (ours[i].events == POLL_OF_EVENT && descriptor_hint((uint64_t)entry.fd) &&
		    (entry.revents & POLLIN))
			entry.revents = (short)(consume(state, entry.fd) &
						(entry.events | POLLHUP | POLLNVAL));
		if (guest_write(theirs, &entry, sizeof(entry)))
			return -EFAULT;
		ready += entry.revents != 0;
	}
	return ready;
}

/* Return: whether any of the program's entries is one of our events. */
static bool arm_entries(struct runtime_thread *state, struct pollfd *entries, size_t count,
			uint64_t theirs)
{
	bool any = false;

	if (guest_read(entries, theirs, count * sizeof(*entries)))
		return false;
	for (size_t i = 0; i < count; i++) {
		const int socket = arm(state, entries[i].fd);

		if (socket >= 0)
			entries[i] = (struct pollfd){ socket, POLL_OF_EVENT, 0 };
		any |= socket >= 0;
	}
	return any;
}

bool waiting_poll(struct runtime_thread *state, long number, const uint64_t *arguments,
		  long *result)
{
	struct pollfd entries[MAX_POLLED];
	const size_t count = (uint32_t)arguments[1];
	struct timed_call call;
	struct timespec left;

	if (count > MAX_POLLED || !begin_call(&call, number, arguments))
		return false;
	call.arguments[0] = (uint64_t)entries;
	do {
		if (!arm_entries(state, entries, count, arguments[0]))
			return false;
		*result = wait_once(state, &call);
		if (*result >= 0)
			*result = report(state, entries, count, arguments[0]);
	} while (!*result && call.left_ns);
	left = timespec_of((uint64_t)call.left_ns);
	if (call.takes_timespec && call.left_ns != FOREVER)
		guest_write(arguments[2], &left, sizeof(left));
	return true;
}

static bool take_bit(uint64_t *set, int fd)
{
	const bool was_set = set[fd / 64] >> fd % 64 & 1;

	set[fd / 64] &= ~(1UL << fd % 64);
	return was_set;
}

static void put_bit(uint64_t *set, int fd)
{
	set[fd / 64] |= 1UL << fd % 64;
}

/* Return: as arm(), without the arming. */
static int socket_of(struct runtime_thread *state, int fd)
{
	struct shared_event *event = lock_event(state, fd);
	const int socket = event ? descriptor_socket(event, fd) : -1;

	if (event)
		store_unlock();
	return socket;
}

bool waiting_select(struct runtime_thread *state, long number, const uint64_t *arguments,
		    long *result)
{
	uint64_t wanted[MAX_SELECTED / 64] = { 0 }, set[ARRAY_SIZE(wanted)], changed[6];
	const int count = (int)arguments[0];
	const size_t size = ((size_t)count + 63) / 64 * sizeof(*set);
	int end = 0;

	if (count <= 0 || count > MAX_SELECTED || !arguments[1] ||
	    guest_read(wanted, arguments[1], size))
		return false;
	for (int fd = count; fd % 64; fd++)
		take_bit(wanted, fd);
	memcpy(set, wanted, sizeof(set));
	for (int fd = 0; fd < count; fd++) {
		const int socket = take_bit(wanted, fd) ? arm(state, fd) : -1;

		if (socket < 0 || socket >= MAX_SELECTED)
			continue;
		take_bit(set, fd);
		put_bit(set, socket);
		put_bit(wanted, fd);
		end = MAX(end, MAX(count, socket + 1));
	}
	/* The other sets would be read beyond their ends. */
	if (!end || (end > count && (arguments[2] || arguments[3]) && end > FD_SETSIZE))
		return false;
	memcpy(changed, arguments, sizeof(changed));
	changed[0] = (uint64_t)end;
	changed[1] = (uint64_t)set;
	*result = engine_syscall(number, changed);
	for (int fd = 0; *result > 0 && fd < count; fd++) {
		const int socket = take_bit(wanted, fd) ? socket_of(state, fd) : -1;

		if (socket >= 0 && socket < end && take_bit(set, socket)) {
			consume(state, fd);
			put_bit(set, fd);
		}
	}
	if (*result >= 0 && guest_write(arguments[1], set, size))
		*result = -EFAULT;
	return true;
}

/* With the store's lock. An entry stays for the next event that gets these two descriptors. */
static struct epoll_registration *registration_of(int epoll, int fd)
{
	const uint64_t first = (uint64_t)epoll * 4099 + (uint64_t)fd;

	if (!registrations)
		registrations = engine_allocate(MAX_REGISTRATIONS * sizeof(*registrations));
	for (uint64_t i = first; registrations && i - first < MAX_REGISTRATIONS; i++) {
		struct epoll_registration *entry = &registrations[i % MAX_REGISTRATIONS];

		if (!entry->used)
			*entry = (struct epoll_registration){ .epoll = epoll,
							      .fd = fd,
							      .used = true };
		if (entry->epoll == epoll && entry->fd == fd)
			return entry;
	}
	return NULL;
}

static long tell_epoll(const struct epoll_registration *entry, int operation, int socket,
		       uint32_t events)
{
	struct epoll_event ours = {
		EPOLLIN | (events & ((uint32_t)EPOLLET | EPOLLONESHOT | EPOLLEXCLUSIVE)),
		{ .u64 = EPOLL_MARK + (uint64_t)(entry - registrations) },
	};

	return sys(SYS_epoll_ctl, entry->epoll, operation, socket, &ours);
}

bool waiting_epoll_control(struct runtime_thread *state, const uint64_t *arguments, long *result)
{
	const int operation = (int)arguments[1], fd = (int)arguments[2], socket = arm(state, fd);
	struct epoll_event interest = { 0 };
	struct epoll_registration *entry;

	if (socket < 0 ||
	    (operation != EPOLL_CTL_DEL && guest_read(&interest, arguments[3], sizeof(interest))))
		return false;
	store_lock(state);
	entry = registration_of((int)arguments[0], fd);
	*result = entry ? tell_epoll(entry, operation, socket, interest.events) : -ENOMEM;
	if (!*result)
		entry->interest = interest;
	store_unlock();
	return true;
}

/* Return: false if the entry is for an event that has nothing to say. */
static bool unmark(struct runtime_thread *state, struct epoll_event *ready)
{
	const uint64_t number = ready->data.u64 - EPOLL_MARK;
	const struct epoll_registration *entry;

	if (number >= MAX_REGISTRATIONS)
		return true;
	entry = &registrations[number];
	*ready = entry->interest;
	/* The descriptor may have been closed, with a copy of it left. */
	ready->events = (uint16_t)consume(state, entry->fd);
	ready->events = ready->events == POLLNVAL
				? EPOLLIN
				: ready->events & (entry->interest.events | EPOLLHUP);
	if (!ready->events && (entry->interest.events & EPOLLONESHOT))
		tell_epoll(entry, EPOLL_CTL_MOD, socket_of(state, entry->fd),
			   entry->interest.events);
	return ready->events;
}

bool waiting_epoll(struct runtime_thread *state, long number, const uint64_t *arguments,
		   long *result)
{
	struct timed_call call;

	if (!registrations || !begin_call(&call, number, arguments))
		return false;
	do {
		const long count = wait_once(state, &call);
		struct epoll_event ready;

		*result = MIN(count, 0);
		for (uint64_t i = 0; (long)i < count; i++)
			if (!guest_read(&ready, arguments[1] + i * sizeof(ready), sizeof(ready)) &&
			    unmark(state, &ready))
				guest_write(arguments[1] + (uint64_t)(*result)++ * sizeof(ready),
					    &ready, sizeof(ready));
	} while (!*result && call.left_ns);
	return true;
}
