/* SPDX-License-Identifier: MIT */
/* A stdio stream over a descriptor, with an account of what reached it. */
#include "util/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE 65536

struct sink {
	FILE *stream;
	int descriptor;
	bool owned;
	bool discarding;
	int error;
	off_t start; /* of our first byte */
	off_t written;
	char buffer[BUFFER_SIZE];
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
	return (ssize_t)size;
}

static struct sink *sink_new(int descriptor, bool owned)
{
	struct sink *sink = calloc(1, sizeof(*sink));

	if (!sink)
		return NULL;
	sink->descriptor = descriptor;
	sink->owned = owned;
	sink->stream = fopencookie(sink, "w", (cookie_io_functions_t){ .write = write_all });
	if (!sink->stream) {
		free(sink);
		return NULL;
	}
	setvbuf(sink->stream, sink->buffer, _IOFBF, sizeof(sink->buffer));
	return sink;
}

static bool is_open_on(int descriptor, const struct stat *file)
{
	struct stat open_file;

	return S_ISREG(file->st_mode) && !fstat(descriptor, &open_file) &&
	       open_file.st_dev == file->st_dev && open_file.st_ino == file->st_ino;
}

struct sink *sink_open(const char *path, bool append)
{
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (append ? O_APPEND : O_TRUNC);
	struct stat file;
	struct sink *sink;
	int descriptor;

	/* Opening /dev/stdout afresh would write over what the program puts in that file. */
	if (!stat(path, &file))
		for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++)
			if (is_open_on(standard, &file))
				return sink_borrow(standard);

	descriptor = open(path, flags, 0666);
	/* With standard error closed, our messages would end up in the file. */
	if (descriptor >= 0 && descriptor <= STDERR_FILENO) {
		int low = descriptor;

		descriptor = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low);
	}
	if (descriptor < 0)
		return NULL;
	sink = sink_new(descriptor, true);
	if (!sink)
		close(descriptor);
	return sink;
}

struct sink *sink_borrow(int descriptor)
{
	int flags = fcntl(descriptor, F_GETFL);

	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
		errno = EBADF;
		return NULL;
	}
	return sink_new(descriptor, false);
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

int sink_close(struct sink *sink, bool complete)
{
	int error;

	if (!sink)
		return 0;
	sink->discarding = !complete;
	fclose(sink->stream);
	if (sink->owned)
		close_file(sink);
	error = sink->error;
	free(sink);
	return error;
}
