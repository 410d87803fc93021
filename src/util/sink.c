/* SPDX-License-Identifier: MIT */
/* Output files: a stdio stream over a descriptor, with an account of what reached it. */
#include "util/sink.h"

#include "util/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FLAGS	  (O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY)
#define BUFFER_SIZE	  (64 << 10)
#define DRAFT_BUFFER_SIZE (256 << 10)

struct sink {
	FILE *stream;
	int descriptor;
	bool owned;
	bool discarding;
	int error;
	off_t start; /* of our first byte */
	off_t written;
	char *path;  /* where a draft is to go */
	char *draft; /* NULL if the destination is written directly */
	char buffer[];
};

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

static ssize_t write_all(void *cookie, const char *data, size_t size)
{
	struct sink *sink = cookie;

	for (size_t left = size; left && !sink->error && !sink->discarding;)
		write_some(sink, &data, &left);
	errno = sink->error ? sink->error : errno;
	return sink->error ? 0 : (ssize_t)size;
}

static int seek(void *cookie, off64_t *offset, int whence)
{
	*offset = lseek(((struct sink *)cookie)->descriptor, *offset, whence);
	return *offset < 0 ? -1 : 0;
}

static struct sink *sink_new(int descriptor, bool owned, size_t buffer_size)
{
	struct sink *sink = memory_zeroed(1, sizeof(*sink) + buffer_size);
	const cookie_io_functions_t functions = { .write = write_all, .seek = seek };

	sink->descriptor = descriptor;
	sink->owned = owned;
	sink->stream = memory_checked(fopencookie(sink, "w", functions));
	setvbuf(sink->stream, sink->buffer, _IOFBF, buffer_size);
	return sink;
}

/* Takes over @descriptor, which may be -1. */
static struct sink *sink_adopt(int descriptor, size_t buffer_size)
{
	/* With standard error closed, our messages would end up in the file. */
	if (descriptor >= 0 && descriptor <= STDERR_FILENO) {
		int low = descriptor;

		descriptor = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low);
	}
	return descriptor < 0 ? NULL : sink_new(descriptor, true, buffer_size);
}

static bool is_open_on(int descriptor, const struct stat *file)
{
	struct stat open_file;

	return S_ISREG(file->st_mode) && !fstat(descriptor, &open_file) &&
	       open_file.st_dev == file->st_dev && open_file.st_ino == file->st_ino;
}

struct sink *sink_open(const char *path, bool append)
{
	struct stat file;

	/* Opening /dev/stdout afresh would write over what the program puts in that file. */
	if (!stat(path, &file))
		for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++)
			if (is_open_on(standard, &file))
				return sink_borrow(standard);
	return sink_adopt(open(path, OPEN_FLAGS | (append ? O_APPEND : O_TRUNC), 0666),
			  BUFFER_SIZE);
}

static int open_seekable(const char *path)
{
	struct stat file;
	/* Opening a named pipe would wait for a reader. */
	bool is_pipe = !stat(path, &file) && S_ISFIFO(file.st_mode);
	int descriptor = is_pipe ? -1 : open(path, OPEN_FLAGS | O_TRUNC, 0600);

	if (descriptor >= 0 ? lseek(descriptor, 0, SEEK_SET) == 0 : !is_pipe)
		return descriptor;
	if (descriptor >= 0)
		close(descriptor);
	errno = ESPIPE;
	return -1;
}

struct sink *sink_open_draft(const char *path)
{
	struct stat file;
	/* What a link names is replaced, and not the link, which may be /dev/stdout. */
	char *target = !lstat(path, &file) && S_ISLNK(file.st_mode) ? realpath(path, NULL) : NULL;
	char *draft = NULL;
	struct sink *sink;

	target = target ? target : memory_format("%s", path);
	if (*path && (lstat(target, &file) || S_ISREG(file.st_mode)))
		draft = memory_format("%s.part-XXXXXX", target);
	sink = sink_adopt(draft ? mkostemp(draft, O_CLOEXEC) : open_seekable(path),
			  DRAFT_BUFFER_SIZE);
	if (!sink) {
		free(target);
		free(draft);
		return NULL;
	}
	sink->path = target;
	sink->draft = draft;
	return sink;
}

struct sink *sink_borrow(int descriptor)
{
	int flags = fcntl(descriptor, F_GETFL);

	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
		errno = EBADF;
		return NULL;
	}
	return sink_new(descriptor, false, BUFFER_SIZE);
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
	struct stat file;

	return a->owned && b->owned && !fstat(a->descriptor, &file) &&
	       is_open_on(b->descriptor, &file);
}

/* A file that someone else has added to since is left alone: cutting it would lose their part. */
static void take_back(struct sink *sink)
{
	struct stat file;

	if (!sink->written || fstat(sink->descriptor, &file) || !S_ISREG(file.st_mode) ||
	    file.st_size != sink->start + sink->written)
		return;
	if (ftruncate(sink->descriptor, sink->start) && !sink->error)
		sink->error = errno;
}

static void close_file(struct sink *sink)
{
	/* NFS reports a full disk at any close, and we need the file open to take it back. */
	int copy = dup(sink->descriptor);

	if (copy >= 0 && close(copy) && !sink->error)
		sink->error = errno;
	if (sink->discarding || sink->error)
		take_back(sink);
	close(sink->descriptor);
}

static void finish(struct sink *sink, bool complete)
{
	sink->discarding = !complete;
	fclose(sink->stream);
	if (sink->owned)
		close_file(sink);
	if (sink->draft && (!complete || sink->error))
		unlink(sink->draft);
}

static int sink_free(struct sink *sink)
{
	int error = sink->error;

	free(sink->path);
	free(sink->draft);
	free(sink);
	return error;
}

int sink_close(struct sink *sink, bool complete)
{
	if (!sink)
		return 0;
	finish(sink, complete && !sink->draft);
	return sink_free(sink);
}

static bool set_older_aside(const char *path)
{
	char *older = memory_format("%s.old", path);
	struct stat file;
	bool done = stat(path, &file) || !file.st_size || !rename(path, older);

	free(older);
	return done;
}

static bool put_in_place(const struct sink *sink, bool keep_older, struct error *error)
{
	if (sink->error)
		return error_set(error, "cannot write to %s: %s", sink->path,
				 strerror(sink->error));
	if (!sink->draft)
		return true;
	if (access(sink->draft, F_OK))
		return error_set(error, "%s was removed while it was being written", sink->draft);
	if (keep_older && !set_older_aside(sink->path))
		return error_set(error, "cannot rename %s to %s.old: %s; the result is in %s",
				 sink->path, sink->path, strerror(errno), sink->draft);
	return !rename(sink->draft, sink->path) ||
	       error_set(error, "cannot write to %s: %s; the result is in %s", sink->path,
			 strerror(errno), sink->draft);
}

bool sink_commit(struct sink *sink, bool keep_older, struct error *error)
{
	bool done;

	finish(sink, true);
	done = put_in_place(sink, keep_older, error);
	sink_free(sink);
	return done;
}
