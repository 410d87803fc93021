/* SPDX-License-Identifier: MIT */
/* Reads a perf map. Each line is "START SIZE NAME", with the numbers in hexadecimal. */
#include "symbols/perf_map.h"

#include "symbols/span.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The rest of a longer line is dropped. */
#define LINE_SIZE 8192

static FILE *open_map(int pid, time_t since)
{
	struct stat status;
	char path[32];
	int descriptor;
	FILE *file;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (descriptor < 0)
		return NULL;
	if (!fstat(descriptor, &status) && S_ISREG(status.st_mode) && status.st_mtime >= since &&
	    status.st_uid == geteuid() && (file = fdopen(descriptor, "r")))
		return file;
	close(descriptor);
	return NULL;
}

static bool take_number(char **text, uint64_t *number)
{
	*text += strspn(*text, " \t");
	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, text, 16);
	return **text == ' ' || **text == '\t';
}

static void apply_line(char *line, struct generated_code *code, size_t count, struct names *names)
{
	uint32_t function = NAME_NONE;
	uint64_t start, size;

	if (!take_number(&line, &start) || !take_number(&line, &size))
		return;
	line = name_trim(line);
	for (size_t i = start ? count_up_to(code, count, sizeof(*code), start - 1) : 0;
	     *line && i < count && code[i].address - start < size; i++) {
		if (function == NAME_NONE)
			function = names_add(names, line);
		code[i].function = function;
	}
}

bool perf_map_apply(int pid, time_t since, struct generated_code *code, size_t count,
		    struct names *names)
{
	FILE *file = open_map(pid, since);
	bool starts_line = true;
	char line[LINE_SIZE];

	if (!file)
		return false;
	while (count && fgets(line, sizeof(line), file)) {
		bool ends_line = strchr(line, '\n');

		if (starts_line)
			apply_line(line, code, count, names);
		starts_line = ends_line;
	}
	fclose(file);
	return true;
}
