/* SPDX-License-Identifier: MIT */
/* Finds a processor's files in Intel's perfmon layout or Linux's pmu-events layout. */
#include "events/event_file.h"

#include "base/array.h"
#include "base/text.h"
#include "util/memory.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_PATTERN 200
#define MAP_LIMIT_MIB	1

enum {
	MODEL,
	VERSION,
	FILENAME,
	TYPE,
	CORE_TYPE,
	NATIVE_MODEL,
	ROLE,
	COLUMNS
};

struct dir_search {
	struct event_table *table;
	const struct cpu_id *id;
	struct error *error;
};

static bool cannot_read(struct dir_search *search, const char *path)
{
	return error_set(search->error, "cannot read %s: %s", path, strerror(errno));
}

/* A path that is too long is cut to PATH_MAX characters, which is one more than Linux opens. */
static const char *join(char path[PATH_MAX + 1], const char *directory, const char *name)
{
	if (snprintf(path, PATH_MAX + 1, "%s/%s", directory, name + (*name == '/')) < 0)
		*path = '\0';
	return path;
}

static bool is_directory(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

static bool exists(const char *path)
{
	return access(path, F_OK) == 0 || errno != ENOENT;
}

/* Return: the text to free(), with a zero after it; or NULL. */
static char *load(struct dir_search *search, const char *path, int limit_mib, size_t *size)
{
	struct stat file;
	char *text;
	long length;

	if (stat(path, &file)) {
		cannot_read(search, path);
	} else if (!S_ISREG(file.st_mode)) {
		error_set(search->error, "%s is not a regular file", path);
	} else if (file.st_size > limit_mib << 20) {
		error_set(search->error, "%s is larger than %d MiB", path, limit_mib);
	} else {
		text = memory_zeroed((size_t)file.st_size + 1, 1);
		length = text_read_file(path, text, (size_t)file.st_size + 1);
		*size = (size_t)length;
		if (length >= 0)
			return text;
		errno = (int)-length;
		cannot_read(search, path);
		free(text);
	}
	return NULL;
}

static bool read_file(struct dir_search *search, const char *path)
{
	size_t size;
	char *text = load(search, path, EVENT_FILE_LIMIT_MIB, &size);
	bool sound = text && event_file_parse(search->table, path, text, size, search->id->e_core,
					      search->error);

	free(text);
	return sound;
}

static int is_json(const struct dirent *entry)
{
	const char *dot = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && dot && strcasecmp(dot, ".json") == 0;
}

static bool read_directory(struct dir_search *search, const char *directory)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, is_json, alphasort);
	char path[PATH_MAX + 1];
	bool sound = true;

	if (count < 0)
		return cannot_read(search, directory);
	for (int i = 0; i < count; i++) {
		sound = sound && read_file(search, join(path, directory, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return sound;
}

/* A tree may hold only some of its files, or only the copy of the metrics in perf's syntax. */
static bool read_intel_row(struct dir_search *search, char *const *row, const char *path)
{
	static const char *const not_lists[] = { "offcore", "fp_arith_inst", "retire latency" };
	const char *name = strrchr(path, '/') + 1;
	char copy[PATH_MAX + 1];

	for (size_t i = 0; i < ARRAY_SIZE(not_lists); i++)
		if (strcasecmp(row[TYPE], not_lists[i]) == 0)
			return true;
	if (*row[ROLE] && strcasecmp(row[ROLE], search->id->e_core ? "Atom" : "Core") != 0)
		return true;
	if (exists(path))
		return read_file(search, path);
	if (strcasecmp(row[TYPE], "metrics") != 0 ||
	    snprintf(copy, sizeof(copy), "%.*sperf/%.*s_perf.json", (int)(name - path), path,
		     (int)strcspn(name, "."), name) < 0)
		return true;
	return !exists(copy) || read_file(search, copy);
}

/*
 * A pattern names the stepping only where that matters. Repeat counts, back references and
 * repeats of repeats, which no map has, could take regcomp() a very long time.
 * Return: 1 if it matches, 0 if not, or -1 if it is unusable.
 */
static int matches(const char *pattern, const struct cpu_id *id)
{
	char anchored[LONGEST_PATTERN + sizeof("^()(-[0-9A-F])?$")], text[CPU_ID_TEXT_SIZE];
	regex_t regex;
	int found;

	if (strncasecmp(pattern, id->vendor, strlen(id->vendor)) != 0)
		return 0;
	for (const char *repeat = pattern; (repeat = strpbrk(repeat + 1, "*+"));)
		if (strchr(")*+?", repeat[-1]))
			return -1;
	if (strlen(pattern) > LONGEST_PATTERN || strpbrk(pattern, "{\\"))
		return -1;
	snprintf(anchored, sizeof(anchored), "^(%s)(-[0-9A-F])?$", pattern);
	if (regcomp(&regex, anchored, REG_EXTENDED | REG_ICASE | REG_NOSUB))
		return -1;
	found = regexec(&regex, cpu_id_text(id, text), 0, NULL, 0) == 0;
	regfree(&regex);
	return found;
}

/* No field has a comma of its own. Return: the number of fields. */
static size_t split_row(char *line, char *row[COLUMNS])
{
	static const char padding[] = " \t\"\xef\xbb\xbf";
	size_t count = 0;

	for (size_t i = 0; i < COLUMNS; i++) {
		char *field = strsep(&line, ","), *end;

		row[i] = field ? field + strspn(field, padding) : "";
		for (end = strchr(row[i], '\0'); end > row[i] && strchr(padding, end[-1]);)
			*--end = '\0';
		count += field != NULL;
	}
	return count;
}

/* Return: the next line, which may end in LF, CRLF or CR; or NULL. */
static char *next_line(char **text)
{
	char *end = *text ? strpbrk(*text, "\r\n") : NULL;

	if (end && end[0] == '\r' && end[1] == '\n')
		*end = ' ';
	return strsep(text, "\r\n");
}

static bool names_a_cpu(const char *field)
{
	const char *dash = strchr(field, '-');

	return dash && isdigit((unsigned char)dash[1]);
}

/* Linux's first matching row names a directory. Each of Intel's names a file. */
static bool follow_map(struct dir_search *search, const char *directory, const char *map,
		       char *text)
{
	char path[PATH_MAX + 1], *row[COLUMNS];
	size_t number = 1, rows = 0;

	for (char *line; (line = next_line(&text)); number++) {
		size_t fields = split_row(line, row);
		int match = matches(row[MODEL], search->id);

		rows += fields > TYPE && names_a_cpu(row[MODEL]);
		if (match < 0)
			return error_set(search->error,
					 "%s:%zu: '%.60s' is not a pattern for a CPUID", map,
					 number, row[MODEL]);
		if (!match)
			continue;
		if (fields <= TYPE || !*row[FILENAME])
			return error_set(search->error, "%s:%zu: expected CPUID,version,file,type",
					 map, number);
		join(path, directory, row[FILENAME]);
		if (!strchr(row[FILENAME], '.') || is_directory(path))
			return !exists(path) || read_directory(search, path);
		if (!read_intel_row(search, row, path))
			return false;
	}
	return rows || error_set(search->error,
				 "%s:1: expected rows of CPUID,version,file,type in UTF-8", map);
}

bool event_dir_read(struct event_table *table, const char *directory, const struct cpu_id *id,
		    struct error *error)
{
	static const char *const subdirectories[] = { "", "/x86", "/arch/x86",
						      "/tools/perf/pmu-events/arch/x86" };
	struct dir_search search = { table, id, error };
	char base[PATH_MAX], map[PATH_MAX + 1];

	for (size_t i = 0; i < ARRAY_SIZE(subdirectories) && is_directory(directory); i++) {
		size_t size;
		char *text;
		bool sound;

		snprintf(base, sizeof(base), "%s%s", directory, subdirectories[i]);
		if (!exists(join(map, base, "mapfile.csv")))
			continue;
		text = load(&search, map, MAP_LIMIT_MIB, &size);
		sound = text && follow_map(&search, base, map, text);
		free(text);
		return sound;
	}
	if (!(is_directory(directory) ? read_directory : read_file)(&search, directory))
		return false;
	return table->nr_events || table->nr_metrics ||
	       error_set(error, "%s has no mapfile.csv, and no events or metrics in JSON",
			 directory);
}
