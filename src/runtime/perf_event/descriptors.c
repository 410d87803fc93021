/* SPDX-License-Identifier: MIT */
/*
 * Makes, recognises and retires the descriptors of the program's events.
 *
 * An event's descriptor is a datagram socket with an abstract name. So the kernel itself does dup,
 * fork, close-on-exec and polling; its inode identifies it; any process can wake it by name; and
 * the name comes free exactly when the last descriptor anywhere is closed.
 */
#include "runtime/perf_event/descriptors.h"

#include "base/text.h"
#include "engine/services.h"
#include "runtime/perf_event/buffer.h"
#include "runtime/perf_event/kernel_events.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define NETWORK_COOKIE 71 /* SO_NETNS_COOKIE */

uint16_t *_Atomic descriptor_hints;

bool descriptors_start(void)
{
	uint16_t *none = NULL;

	if (!descriptor_hints)
		atomic_compare_exchange_strong(
			&descriptor_hints, &none,
			engine_allocate(MAX_DESCRIPTORS * sizeof(*descriptor_hints)));
	return descriptor_hints;
}

static size_t name_of(const struct shared_event *event, struct sockaddr_un *address)
{
	char *name = address->sun_path + 1;
	size_t room = sizeof(address->sun_path) - 1;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	text_copy(name, room, "pmukit-event-");
	text_append_number(name, room, shm->cookie, 16);
	text_append(name, room, "-");
	text_append_number(name, room, event->id, 16);
	return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
}

static long new_socket(bool close_on_exec)
{
	return sys(SYS_socket, AF_UNIX, SOCK_DGRAM | (close_on_exec ? SOCK_CLOEXEC : 0), 0);
}

static long take_name(long fd, const struct shared_event *event)
{
	struct sockaddr_un address;
	size_t size = name_of(event, &address);

	return sys(SYS_bind, fd, &address, size);
}

/* Names belong to a network namespace. Return: what identifies the socket's, or 0. */
static uint64_t network_of(long fd)
{
	uint64_t cookie = 0;
	socklen_t size = sizeof(cookie);

	sys(SYS_getsockopt, fd, SOL_SOCKET, NETWORK_COOKIE, &cookie, &size);
	return cookie;
}

void descriptor_identify(int fd, struct shared_event *draft)
{
	struct stat file = { 0 };

	sys(SYS_fstat, fd, &file);
	draft->device = file.st_dev;
	draft->inode = file.st_ino;
}

long descriptor_create(struct shared_event *draft, bool close_on_exec)
{
	long fd = new_socket(close_on_exec), error;

	if (fd < 0)
		return fd;
	error = fd < MAX_DESCRIPTORS ? take_name(fd, draft) : -EMFILE;
	if (error) {
		sys(SYS_close, fd);
		return error;
	}
	/* A child that runs natively reads the socket itself, and must not wait for ever. */
	sys(SYS_setsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_usec = 1 },
	    sizeof(struct timeval));
	draft->network = network_of(fd);
	descriptor_identify((int)fd, draft);
	return fd;
}

void descriptor_note(int fd, struct shared_event *event)
{
	if ((uint32_t)fd >= MAX_DESCRIPTORS)
		return;
	descriptor_hints[fd] = (uint16_t)event_slot(event);
	event->fd = fd;
	store->highest_fd = MAX(store->highest_fd, fd);
}

/* The kernel's events all share one inode. */
static bool is_file_of(const struct shared_event *event, int fd, const struct stat *file)
{
	return event->id && event->inode == file->st_ino && event->device == file->st_dev &&
	       (!event->in_kernel || kernel_event_id(fd) == event->id);
}

static struct shared_event *find_event(int fd)
{
	uint32_t hint = descriptor_hint((uint64_t)fd);
	struct stat file = { 0 };

	if (sys(SYS_fstat, fd, &file))
		return NULL;
	if (hint && is_file_of(&store->events[hint], fd, &file))
		return &store->events[hint];
	for_each_event(event)
		if (is_file_of(event, fd, &file))
			return event;
	return NULL;
}

static struct shared_event *look_up(int fd)
{
	struct shared_event *event = find_event(fd);

	if (event && event_slot(event) != descriptor_hint((uint64_t)fd))
		descriptor_note(fd, event);
	return event;
}

struct shared_event *descriptor_event(const struct runtime_thread *state, uint64_t fd)
{
	struct shared_event *event = look_up((int)fd);

	if (!event && descriptor_hint(fd) && !state->perf.borrows)
		descriptor_hints[(uint32_t)fd] = 0;
	return event;
}

static bool is_descriptor_of(const struct shared_event *event, int fd)
{
	struct stat file = { 0 };

	return descriptor_hint((uint64_t)fd) == event_slot(event) && !sys(SYS_fstat, fd, &file) &&
	       is_file_of(event, fd, &file);
}

int descriptor_of(struct shared_event *event)
{
	if (is_descriptor_of(event, event->fd))
		return event->fd;
	for (int fd = 0; fd <= store->highest_fd; fd++)
		if (fd != event->fd && is_descriptor_of(event, fd))
			return event->fd = fd;
	return -1;
}

void descriptor_lower(struct shared_event *event, int fd)
{
	while (sys(SYS_recvfrom, fd, NULL, 0, MSG_DONTWAIT) >= 0)
		;
	event->wakeup_sent = false;
}

void descriptor_raise(struct shared_event *event)
{
	struct sockaddr_un address;
	const struct msghdr wakeup = {
		.msg_name = &address,
		.msg_namelen = (socklen_t)name_of(event, &address),
		.msg_iov = &(struct iovec){ .iov_base = "", .iov_len = 1 },
		.msg_iovlen = 1,
	};
	int own = descriptor_of(event);
	long fd = own >= 0 ? own : new_socket(true);

	if (own >= 0 && event->wakeup_sent)
		descriptor_lower(event, own);
	if (sys(SYS_sendmsg, fd, &wakeup, MSG_DONTWAIT) > 0)
		event->wakeup_sent = true;
	if (own < 0 && fd >= 0)
		sys(SYS_close, fd);
}

static bool name_is_free(const struct shared_event *event)
{
	long fd = new_socket(true);
	bool vacant = fd >= 0 && network_of(fd) == event->network && !take_name(fd, event);

	if (fd >= 0)
		sys(SYS_close, fd);
	return vacant;
}

static bool opener_is_gone(const struct shared_event *event)
{
	return event->pid_namespace == pid_namespace() &&
	       sys(SYS_kill, event->opener_pid, 0) == -ESRCH;
}

/* We cannot tell who else holds one of the kernel's events, so it is its opener's. */
static bool is_closed(const struct shared_event *event)
{
	if (!event->in_kernel)
		return event->closed || name_is_free(event);
	return event->opener_pid == sys(SYS_getpid) || opener_is_gone(event);
}

void descriptors_review(struct shared_event *event)
{
	struct shared_event *member;

	event->doubtful = descriptor_of(event) < 0;
	if (!event->doubtful || !is_closed(event))
		return;
	event->closed = true;
	if (event->buffer.nr_mappings && !opener_is_gone(event))
		return;
	member = leader_of(event) == event && event->mixed ? event_at(event->next_member) : NULL;
	for_each_member(orphan, member)
		if (orphan->in_kernel && !event->in_kernel)
			kernel_set_enabled(orphan, orphan->enabled);
	store_remove_event(event);
}

void descriptors_review_range(uint32_t first, uint32_t last)
{
	for (uint32_t fd = first; fd <= MIN(last, (uint32_t)store->highest_fd); fd++) {
		struct shared_event *event = event_at(descriptor_hint(fd));

		if (event && event->id)
			descriptors_review(event);
	}
}

void descriptors_sweep(bool thoroughly)
{
	if (thoroughly)
		store_remove_dead_tasks();
	for_each_event(event)
		if (thoroughly || event->doubtful)
			descriptors_review(event);
}

void descriptors_expose(void)
{
	for (int fd = 0; fd <= store->highest_fd; fd++) {
		struct shared_event *event = event_at(descriptor_hint((uint64_t)fd));

		if (!event || !event->id || event->exposed)
			continue;
		event->exposed = true;
		event_request(event, TASK_CHANGED);
	}
}

void descriptors_abandon(void)
{
	for (int fd = 0; fd <= store->highest_fd; fd++)
		if (descriptor_hint((uint64_t)fd))
			event_at(descriptor_hint((uint64_t)fd))->doubtful = true;
}

/* With the lock, which it drops for a moment: a process that holds no event needs no hints. */
static void adopt(struct runtime_thread *state, int fd)
{
	struct shared_event *event;

	if (!find_event(fd))
		return;
	store_unlock();
	descriptors_start();
	store_lock(state);
	event = descriptors_in_use() ? look_up(fd) : NULL;
	if (event && !event->exposed && event->opener_pid != sys(SYS_getpid)) {
		event->exposed = true;
		event_request(event, TASK_CHANGED);
	}
}

void descriptors_discover(struct runtime_thread *state)
{
	store_lock(state);
	for (int fd = 0; fd <= store->highest_fd; fd++)
		adopt(state, fd);
	/* The exec may have closed some, and it has ended every mapping. */
	for_each_event(event) {
		if (event->opener_pid != state->perf.tid)
			continue;
		buffer_free(event);
		descriptors_review(event);
	}
	store_unlock();
}

void descriptors_receive(struct runtime_thread *state, uint64_t message)
{
	struct msghdr header;
	struct cmsghdr control;

	if (guest_read(&header, message, sizeof(header)))
		return;
	for (uint64_t at = 0; at + sizeof(control) <= header.msg_controllen;
	     at += CMSG_ALIGN(control.cmsg_len)) {
		uint64_t start = (uint64_t)header.msg_control + at;
		int fd;

		if (guest_read(&control, start, sizeof(control)) ||
		    control.cmsg_len < sizeof(control) || control.cmsg_len > header.msg_controllen)
			return;
		if (control.cmsg_level != SOL_SOCKET || control.cmsg_type != SCM_RIGHTS)
			continue;
		for (uint64_t i = sizeof(control);
		     i < control.cmsg_len && !guest_read(&fd, start + i, sizeof(fd));
		     i += sizeof(fd)) {
			store_lock(state);
			adopt(state, fd);
			store_unlock();
		}
	}
}
