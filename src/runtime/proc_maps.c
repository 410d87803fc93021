/* SPDX-License-Identifier: MIT */
/* The parser of lines like "7f00-7f80 r-xp 0002c000 fe:01 1234   /usr/lib/libc.so.6". */
#include "runtime/proc_maps.h"

#include "base/sys.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LINE_BREAK "\\012"

/* The kernel writes only the lines that a read needs, and the newest library's come first. */
#define FIRST_PORTION 512

bool proc_maps_open(struct proc_maps *maps, const char *path)
{
	maps->fd = sys(SYS_open, path, O_RDONLY | O_CLOEXEC);
	maps->next = maps->filled = 0;
	maps->portion = FIRST_PORTION;
	return maps->fd >= 0;
}

void proc_maps_close(struct proc_maps *maps)
{
	sys(SYS_close, maps->fd);
}

/* Return: the next line, or NULL. One too long for any path ends the file. */
static const char *next_line(struct proc_maps *maps)
{
	for (size_t at = maps->next;; at++) {
		if (at == maps->filled) {
			long got;

			at -= maps->next;
			memmove(maps->text, maps->text + maps->next, at);
			maps->next = 0;
			got = sys(SYS_read, maps->fd, maps->text + at,
				  MIN(sizeof(maps->text) - at, maps->portion));
			maps->portion = MIN(2 * maps->portion, sizeof(maps->text));
			if (got <= 0)
				return NULL;
			maps->filled = at + (size_t)got;
		}
		if (maps->text[at] == '\n') {
			const char *line = maps->text + maps->next;

			maps->text[at] = '\0';
			maps->next = at + 1;
			return line;
		}
	}
}

/* Leaves @cursor after the separator that ends the number, or at the end of the line. */
static uint64_t read_hex(const char **cursor)
{
	const uint64_t number = text_read_hex(cursor);

	*cursor += **cursor != '\0';
	return number;
}

/* The kernel writes a line break as \012, and leaves a name that has those very characters alone.
 */
static void restore_line_breaks(char *path, uint64_t inode)
{
	struct stat file = { 0 };
	const char *from = path;

	while (*from && !text_after(from, LINE_BREAK))
		from++;
	if (!*from || (!sys(SYS_stat, path, &file) && (uint32_t)file.st_ino == (uint32_t)inode))
		return;
	for (from = path; *from; path++) {
		const char *after = text_after(from, LINE_BREAK);

		*path = (char)(after ? '\n' : *from);
		from = after ? after : from + 1;
	}
	*path = '\0';
}

bool proc_maps_next(struct proc_maps *maps, uint64_t address, struct mapping *mapping)
{
	const char *line;

	do {
		line = next_line(maps);
		if (!line)
			return false;
		mapping->start = read_hex(&line);
		mapping->end = read_hex(&line);
	} while (mapping->end <= address || strlen(line) < sizeof("rwxp"));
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
	restore_line_breaks(maps->text + (line - maps->text), mapping->inode);
	mapping->path = line;
	return true;
}
