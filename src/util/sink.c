/* SPDX-License-Identifier: MIT */
/* Output files: a stdio stream over a descriptor, with an account of what reached it. */
#include "util/sink.h"

#include "util/draft.h"
#include "util/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FLAGS	  (O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY)
#define BUFFER_SIZE	  (64 << 10)
#define DRAFT_BUFFER_SIZE (256 << 10)
#define APPEND_SIZE	  (1 << 20) /* up to this much is added in one piece */
#define SHRINK_US	  10000

struct sink {
	FILE *stream;
	int descriptor;
	unsigned int flags;
	bool owned;
	bool is_draft; /* @descriptor is, and not yet the file itself */
	bool discarding;
	int error;
	off_t start; /* of our first byte */
	off_t written;
	char *path;    /* as it was given */
	char *target;  /* where that leads, if it is or will be a regular file */
	char *earlier; /* the copy that SINK_LIVE makes */
	char buffer[];
};

static void fail(struct sink *sink, int error)
{
	sink->error = sink->error ? sink->error : error;
}

/* With standard error closed, our messages would end up in the file. @descriptor may be -1. */
static int above_standard(int descriptor)
{
	int low = descriptor;

	if (low >= 0 && low <= STDERR_FILENO) {
		descriptor = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low);
	}
	return descriptor;
}

static void write_some(struct sink *sink, const char **data, size_t *size)
{
	struct pollfd writable = { .fd = sink->descriptor, .events = POLLOUT };
	ssize_t done = write(sink->descriptor, *data, *size);

	if (done >= 0) {
		if (!sink->written)
			sink->start = lseek(sink->descriptor, 0, SEEK_CUR) - done;
		sink->written += done;
		*data += done;
		*size -= (size_t)done;
	} else if (errno == EAGAIN) {
		/* The program shares our standard error, and may have made it non-blocking. */
		poll(&writable, 1, -1);
	} else if (errno != EINTR) {
		sink->error = errno;
	}
}

static void write_all(struct sink *sink, const char *data, size_t size)
{
	while (size && !sink->error)
		write_some(sink, &data, &size);
}

/* Goes on in the file itself, with what the draft holds. */
static void leave_draft(struct sink *sink)
{
	bool appends = sink->flags & SINK_APPEND;
	int draft = sink->descriptor, file;
	char *piece;
	ssize_t got;

	if (!appends)
		fail(sink, draft_copy_earlier(sink->target, &sink->earlier));
	if (sink->error)
		return;
	file = above_standard(open(sink->path, OPEN_FLAGS | (appends ? O_APPEND : O_TRUNC), 0666));
	if (file < 0) {
		fail(sink, errno);
		return;
	}
	/* tail -f starts again only if it sees the file shrink. */
	if (sink->earlier)
		usleep(SHRINK_US);
	sink->descriptor = file;
	sink->is_draft = false;
	sink->written = 0;
	piece = memory_zeroed(APPEND_SIZE, 1);
	while (!sink->error && (got = pread(draft, piece, APPEND_SIZE, sink->written))) {
		if (got < 0)
			fail(sink, errno);
		write_all(sink, piece, (size_t)got);
	}
	free(piece);
	close(draft);
}

static ssize_t write_stream(void *cookie, const char *data, size_t size)
{
	struct sink *sink = cookie;

	if (sink->discarding)
		return (ssize_t)size;
	write_all(sink, data, size);
	if (sink->is_draft && (sink->flags & SINK_LIVE) && !sink->error)
		leave_draft(sink);
	errno = sink->error ? sink->error : errno;
	return sink->error ? 0 : (ssize_t)size;
}

static int seek(void *cookie, off64_t *offset, int whence)
{
	*offset = lseek(((struct sink *)cookie)->descriptor, *offset, whence);
	return *offset < 0 ? -1 : 0;
}

static struct sink *sink_new(int descriptor, size_t buffer_size)
{
	struct sink *sink = memory_zeroed(1, sizeof(*sink) + buffer_size);
	const cookie_io_functions_t functions = { .write = write_stream, .seek = seek };

	sink->descriptor = descriptor;
	sink->stream = memory_checked(fopencookie(sink, "w", functions));
	setvbuf(sink->stream, sink->buffer, _IOFBF, buffer_size);
	return sink;
}

/* Takes over @descriptor, which may be -1, and @target, which is NULL unless that is a draft. */
static struct sink *sink_adopt(int descriptor, const char *path, char *target, size_t buffer_size)
{
	struct sink *sink;

	descriptor = above_standard(descriptor);
	if (descriptor < 0) {
		free(target);
		return NULL;
	}
	sink = sink_new(descriptor, buffer_size);
	sink->owned = true;
	sink->is_draft = target;
	sink->path = memory_format("%s", path);
	sink->target = target;
	return sink;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return S_ISREG(a->st_mode) && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

struct sink *sink_open(const char *path, unsigned int flags)
{
	struct stat file, other;
	bool exists = !stat(path, &file);
	struct sink *sink;
	char *target;
	int draft;

	if (exists && !S_ISREG(file.st_mode))
		return sink_adopt(open(path, OPEN_FLAGS, 0666), path, NULL, BUFFER_SIZE);
	/* Opening /dev/stdout afresh would write over what the program puts in that file. */
	for (int standard = STDOUT_FILENO; exists && standard <= STDERR_FILENO; standard++)
		if (!fstat(standard, &other) && is_same_file(&file, &other))
			return sink_borrow(standard);
	if (exists ? eaccess(path, W_OK) : errno != ENOENT)
		return NULL;
	if ((flags & SINK_LOG) && (!exists || !file.st_size))
		flags |= SINK_LIVE;
	target = draft_target(path);
	draft = target ? draft_open(target, 0666) : -1;
	/* A file may be ours to write although its directory is not, or is gone. */
	if (draft < 0 && exists) {
		draft = memfd_create("pmukit", MFD_CLOEXEC);
		target = target ? target : memory_format("%s", path);
	}
	sink = sink_adopt(draft, path, target, BUFFER_SIZE);
	if (sink)
		sink->flags = flags;
	return sink;
}

static int open_seekable(const char *path, const struct stat *file)
{
	/* Opening a named pipe would wait for a reader. */
	int descriptor = S_ISFIFO(file->st_mode) ? -1 : open(path, OPEN_FLAGS | O_TRUNC, 0600);

	if (descriptor >= 0 ? lseek(descriptor, 0, SEEK_SET) == 0 : !S_ISFIFO(file->st_mode))
		return descriptor;
	if (descriptor >= 0)
		close(descriptor);
	errno = ESPIPE;
	return -1;
}

struct sink *sink_open_draft(const char *path)
{
	struct stat file;
	bool exists = !stat(path, &file);
	char *target;

	if (!exists && errno != ENOENT)
		return NULL;
	/* A file that has no name, as /dev/fd/3 may have none, cannot be replaced. */
	if (exists && (!S_ISREG(file.st_mode) || !file.st_nlink))
		return sink_adopt(open_seekable(path, &file), path, NULL, DRAFT_BUFFER_SIZE);
	target = draft_target(path);
	return sink_adopt(target ? draft_open(target, 0600) : -1, path, target, DRAFT_BUFFER_SIZE);
}

struct sink *sink_borrow(int descriptor)
{
	int flags = fcntl(descriptor, F_GETFL);

	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
		errno = EBADF;
		return NULL;
	}
	return sink_new(descriptor, BUFFER_SIZE);
}

int sink_direct_descriptor(const struct sink *sink)
{
	return sink->is_draft ? -1 : sink->descriptor;
}

FILE *sink_stream(const struct sink *sink)
{
	return sink->stream;
}

bool sink_failed(const struct sink *sink)
{
	return sink->error;
}

bool sinks_share_a_file(const struct sink *a, const struct sink *b)
{
	struct stat file, other;

	return a->target && b->target &&
	       (!strcmp(a->target, b->target) ||
		(!stat(a->path, &file) && !stat(b->path, &other) && is_same_file(&file, &other)));
}

/* NFS reports a full disk at any close, and the file has to stay open. */
static void check_written(struct sink *sink)
{
	int copy = dup(sink->descriptor);

	if (copy >= 0 && close(copy))
		fail(sink, errno);
}

/* A file that someone else has added to since is left alone: cutting it would lose their part. */
static void take_back(struct sink *sink)
{
	struct stat file;

	if (!sink->written || fstat(sink->descriptor, &file) || !S_ISREG(file.st_mode) ||
	    file.st_size != sink->start + sink->written)
		return;
	if (ftruncate(sink->descriptor, sink->start))
		fail(sink, errno);
}

/* Ends the stream, and holds signals back until sink_free(), so that none leaves half a file. */
static void finish(struct sink *sink, bool complete, sigset_t *mask)
{
	sigset_t held;

	sink->discarding = !complete;
	fclose(sink->stream);
	(sink->target ? sigfillset : sigemptyset)(&held);
	sigprocmask(SIG_BLOCK, &held, mask);
	if (sink->owned)
		check_written(sink);
}

static int sink_free(struct sink *sink, const sigset_t *mask)
{
	int error = sink->error;

	if (sink->owned)
		close(sink->descriptor);
	free(sink->path);
	free(sink->target);
	free(sink->earlier);
	free(sink);
	sigprocmask(SIG_SETMASK, mask, NULL);
	return error;
}

int sink_close(struct sink *sink, bool complete)
{
	sigset_t mask;

	if (!sink)
		return 0;
	finish(sink, complete, &mask);
	if (sink->is_draft && complete && !sink->error && (sink->flags & SINK_APPEND)) {
		leave_draft(sink);
		check_written(sink);
	} else if (sink->is_draft && complete && !sink->error) {
		sink->error = draft_replace(sink->descriptor, sink->path, sink->target);
	}
	if (sink->owned && !sink->is_draft && (!complete || sink->error))
		take_back(sink);
	if (sink->earlier && (!complete || sink->error))
		rename(sink->earlier, sink->target);
	else if (sink->earlier)
		unlink(sink->earlier);
	return sink_free(sink, &mask);
}

static bool set_older_aside(const char *path)
{
	char *older = memory_format("%s.old", path);
	struct stat file;
	bool done = stat(path, &file) || !file.st_size || !rename(path, older);

	free(older);
	return done;
}

static bool put_in_place(const struct sink *sink, const char *draft, bool keep_older,
			 struct error *error)
{
	if (keep_older && !set_older_aside(sink->target))
		return error_set(error, "cannot rename %s to %s.old: %s; the result is in %s",
				 sink->path, sink->path, strerror(errno), draft);
	return !rename(draft, sink->target) ||
	       error_set(error, "cannot write to %s: %s; the result is in %s", sink->path,
			 strerror(errno), draft);
}

bool sink_commit(struct sink *sink, bool keep_older, struct error *error)
{
	char *draft = NULL;
	sigset_t mask;
	bool done;

	finish(sink, true, &mask);
	if (sink->is_draft && !sink->error && !(draft = draft_name(sink->descriptor, sink->target)))
		fail(sink, errno);
	if (sink->error)
		done = error_set(error, "cannot write to %s: %s", sink->path,
				 strerror(sink->error));
	else
		done = !draft || put_in_place(sink, draft, keep_older, error);
	free(draft);
	sink_free(sink, &mask);
	return done;
}
