/* SPDX-License-Identifier: MIT */
/* Strings and numbers without stdio. */
#include "base/text.h"

#include "base/sys.h"

#include <fcntl.h>
#include <string.h>

void text_copy(char *buffer, size_t size, const char *text)
{
	size_t length = 0;

	for (; length + 1 < size && text[length]; length++)
		buffer[length] = text[length];
	buffer[length] = '\0';
}

void text_append(char *buffer, size_t size, const char *text)
{
	size_t used = strlen(buffer);

	text_copy(buffer + used, size - used, text);
}

void text_append_number(char *buffer, size_t size, uint64_t number, unsigned int base)
{
	char digits[24];
	char *first = digits + sizeof(digits) - 1;

	*first = '\0';
	do {
		*--first = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	text_append(buffer, size, first);
}

uint64_t text_read_number(const char **cursor)
{
	uint64_t number = 0;

	for (; **cursor >= '0' && **cursor <= '9'; ++*cursor)
		number = number * 10 + (uint64_t)(**cursor - '0');
	return number;
}

uint64_t text_read_hex(const char **cursor)
{
	for (uint64_t number = 0;; ++*cursor) {
		const char c = **cursor;

		if (c >= '0' && c <= '9')
			number = number << 4 | (uint64_t)(c - '0');
		else if (c >= 'a' && c <= 'f')
			number = number << 4 | (uint64_t)(c - 'a' + 10);
		else
			return number;
	}
}

void text_write_list(char *buffer, size_t size, const uint64_t *numbers, size_t count)
{
	buffer[0] = '\0';
	for (size_t i = 0; i < count; i++) {
		text_append_number(buffer, size, numbers[i], 10);
		text_append(buffer, size, ",");
	}
}

const char *text_read_list(const char *text, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		numbers[i] = text_read_number(&text);
		if (*text++ != ',')
			return NULL;
	}
	return text;
}

const char *text_after(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++)
		if (*text != *prefix)
			return NULL;
	return text;
}

const char *text_basename(const char *path)
{
	const char *name = path + strlen(path);

	while (name > path && name[-1] != '/')
		name--;
	return name;
}

bool text_equal(const char *a, const char *b)
{
	const char *rest = text_after(a, b);

	return rest && !*rest;
}

long text_read_file(const char *path, char *buffer, size_t size)
{
	long fd = sys(SYS_open, path, O_RDONLY | O_CLOEXEC);
	long length;

	buffer[0] = '\0';
	if (fd < 0)
		return fd;
	length = sys(SYS_read, fd, buffer, size - 1);
	sys(SYS_close, fd);
	if (length > 0)
		buffer[length] = '\0';
	return length;
}

const char *text_until(const char *text, char end)
{
	while (*text && *text != end)
		text++;
	return text;
}
