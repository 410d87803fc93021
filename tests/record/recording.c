/* SPDX-License-Identifier: MIT */
/* A reader of perf.data, as far as the tests need one. */
#include "recording.h"

#include "support/testing.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_WORDS 32

enum header_word {
	ATTRS_OFFSET = 3,
	DATA_OFFSET = 5,
	DATA_SIZE = 6
};

static void run(const char *options, char *path, char *const *argv)
{
	char *words[MAX_WORDS] = { PMUKIT, "record", "-q", "-o", path }, copy[256], *rest = copy;
	posix_spawn_file_actions_t actions;
	size_t count = 5;
	int status;
	pid_t pid;

	snprintf(copy, sizeof(copy), "%s", options);
	while (rest)
		words[count++] = strsep(&rest, " ");
	while (*argv)
		words[count++] = *argv++;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	assert_int_equal(posix_spawn(&pid, PMUKIT, &actions, NULL, words, environ), 0);
	posix_spawn_file_actions_destroy(&actions);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static uint64_t *read_whole(const char *path)
{
	FILE *file = fopen(path, "rb");
	uint64_t *words;
	size_t size;

	assert_non_null(file);
	fseek(file, 0, SEEK_END);
	size = (size_t)ftell(file);
	fseek(file, 0, SEEK_SET);
	words = malloc(size);
	assert_non_null(words);
	assert_int_equal(fread(words, 1, size, file), size);
	fclose(file);
	return words;
}

static struct recorded_sample parse(const struct perf_event_header *header, uint64_t fields)
{
	const uint64_t *word = (const uint64_t *)(header + 1);
	struct recorded_sample sample = { .id = word[0],
					  .ip = word[1],
					  .exact = header->misc & PERF_RECORD_MISC_EXACT_IP };

	word += 4;
	if (fields & PERF_SAMPLE_ADDR)
		sample.address = *word++;
	sample.period = word[1];
	word += 2;
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		assert_int_equal(word[1], PERF_CONTEXT_USER);
		sample.chain_length = word[0] - 1;
		sample.chain = word + 2;
		word += 1 + word[0];
	}
	if (fields & PERF_SAMPLE_RAW)
		word += (sizeof(uint32_t) + (uint32_t)*word) / sizeof(*word);
	if (fields & PERF_SAMPLE_BRANCH_STACK) {
		sample.nr_branches = word[0];
		sample.branches = (const struct recorded_branch *)(word + 1);
		word += 1 + 3 * word[0];
	}
	word += !!(fields & PERF_SAMPLE_WEIGHT) + !!(fields & PERF_SAMPLE_DATA_SRC);
	assert_ptr_equal(word, (const char *)header + header->size);
	return sample;
}

void recording_make(struct recording *recording, const char *options, char *const *argv)
{
	const struct perf_event_attr *attr;
	const char *at, *end;
	char path[64];

	snprintf(path, sizeof(path), "recording-%d.data", getpid());
	run(options, path, argv);
	*recording = (struct recording){ .file = read_whole(path) };
	unlink(path);
	attr = (const void *)((const char *)recording->file + recording->file[ATTRS_OFFSET]);
	at = (const char *)recording->file + recording->file[DATA_OFFSET];
	end = at + recording->file[DATA_SIZE];
	recording->samples =
		calloc(recording->file[DATA_SIZE] / 56 + 1, sizeof(*recording->samples));
	assert_non_null(recording->samples);
	while (at < end) {
		const struct perf_event_header *header = (const void *)at;

		if (header->type == PERF_RECORD_SAMPLE)
			recording->samples[recording->count++] = parse(header, attr->sample_type);
		at += header->size;
	}
}

void recording_free(struct recording *recording)
{
	free(recording->file);
	free(recording->samples);
}
