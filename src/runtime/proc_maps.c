/* SPDX-License-Identifier: MIT */
/* Turns lines of /proc/PID/maps into journal entries. */
#include "runtime/proc_maps.h"

#include "base/text.h"
#include "runtime/ring_writer.h"
#include "runtime/runtime.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

struct maps_file {
	long fd;
	char *text;
	size_t size, next, filled;
};

static _Atomic uint64_t data_generation;

static bool open_maps(struct runtime_thread *state, struct maps_file *file)
{
	/* The process's own file is empty once its first thread has gone. */
	*file = (struct maps_file){
		.fd = sys(SYS_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC),
		.text = state->recorder.mappings.text,
		.size = sizeof(state->recorder.mappings.text),
	};
	return file->fd >= 0;
}

/* Return: the next line, or NULL. One too long for any path ends the file. */
static const char *next_line(struct maps_file *file)
{
	for (size_t at = file->next;; at++) {
		if (at == file->filled) {
			long got;

			at -= file->next;
			memmove(file->text, file->text + file->next, at);
			file->next = 0;
			got = sys(SYS_read, file->fd, file->text + at, file->size - at);
			if (got <= 0)
				return NULL;
			file->filled = at + (size_t)got;
		}
		if (file->text[at] == '\n') {
			const char *line = file->text + file->next;

			file->text[at] = '\0';
			file->next = at + 1;
			return line;
		}
	}
}

/* It also steps over the separator. */
static uint64_t read_hex(const char **cursor)
{
	for (uint64_t number = 0;;) {
		char c = *(*cursor)++;

		if (c >= '0' && c <= '9')
			number = number << 4 | (uint64_t)(c - '0');
		else if (c >= 'a' && c <= 'f')
			number = number << 4 | (uint64_t)(c - 'a' + 10);
		else
			return number;
	}
}

/* Return: the path of the next mapping that ends above @address, or NULL. */
static const char *next_mapping(struct maps_file *file, uint64_t address, struct mapping *mapping)
{
	const char *line;

	do {
		line = next_line(file);
		if (!line)
			return NULL;
		mapping->start = read_hex(&line);
		mapping->end = read_hex(&line);
	} while (mapping->end <= address);
	mapping->protection = (line[0] == 'r' ? PROT_READ : 0U) |
			      (line[1] == 'w' ? PROT_WRITE : 0U) |
			      (line[2] == 'x' ? PROT_EXEC : 0U);
	mapping->is_shared = line[3] == 's';
	line += sizeof("rwxp");
	mapping->offset = read_hex(&line);
	mapping->major = (uint32_t)read_hex(&line);
	mapping->minor = (uint32_t)read_hex(&line);
	mapping->inode = text_read_number(&line);
	while (*line == ' ')
		line++;
	return line;
}

static void announce(struct runtime_thread *state, const struct mapping *mapping, const char *path)
{
	size_t length = strlen(path) + 1, size = sizeof(*mapping) + length;
	struct mapping *entry = ring_reserve(state, size);

	if (!entry)
		return;
	*entry = *mapping;
	memcpy(entry + 1, path, length);
	ring_fence_time(state);
	ring_commit(state, RING_MAPPING, size);
}

/* Return: false if /proc does not know the range. */
static bool announce_from_proc(struct runtime_thread *state, uint64_t start, uint64_t end,
			       uint32_t epoch)
{
	struct mapping mapping = { .epoch = epoch };
	struct maps_file file;
	const char *path;
	bool found = false;

	if (!open_maps(state, &file))
		return false;
	while (start < end && (path = next_mapping(&file, start, &mapping)) &&
	       mapping.start < end) {
		start = MAX(start, mapping.start);
		if (mapping.inode)
			mapping.offset += start - mapping.start;
		mapping.start = start;
		start = mapping.end = MIN(mapping.end, end);
		mapping.is_code = true;
		announce(state, &mapping, path);
		found = true;
	}
	sys(SYS_close, file.fd);
	return found;
}

void mappings_announce_code(struct runtime_thread *state, uint64_t start, uint64_t end,
			    bool anonymous, uint32_t epoch)
{
	const struct mapping nameless = {
		.start = start,
		.end = end,
		.protection = PROT_READ | PROT_EXEC,
		.is_code = true,
		.is_unknown = !anonymous,
		.epoch = epoch,
	};

	if (anonymous || !announce_from_proc(state, start, end, epoch))
		announce(state, &nameless, "");
}

static bool is_known(struct mappings *mappings, uint64_t address)
{
	uint64_t generation = data_generation;

	if (mappings->generation != generation)
		mappings->nr_known = 0;
	mappings->generation = generation;
	for (uint32_t i = 0; i < MIN(mappings->nr_known, KNOWN_DATA_RANGES); i++)
		if (address >= mappings->known[i].start && address < mappings->known[i].end)
			return true;
	return false;
}

void mappings_announce_data(struct runtime_thread *state, uint64_t address)
{
	struct mappings *mappings = &state->recorder.mappings;
	struct mapping mapping = { 0 };
	struct maps_file file;
	const char *path;

	if (is_known(mappings, address) || !open_maps(state, &file))
		return;
	path = next_mapping(&file, address, &mapping);
	if (path && mapping.start <= address) {
		uint32_t slot = mappings->nr_known++ % KNOWN_DATA_RANGES;

		mappings->known[slot].start = mapping.start;
		mappings->known[slot].end = mapping.end;
		if (!(mapping.protection & PROT_EXEC))
			announce(state, &mapping, path);
	}
	sys(SYS_close, file.fd);
}

void mappings_forget_data(void)
{
	data_generation++;
}
