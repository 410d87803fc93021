/* SPDX-License-Identifier: MIT */
/* Makes and reads the runtime's command line, which carries the program's own. */
#include "engine/linux/launch.h"

#include "base/text.h"

#include <string.h>

#define HANDOFF_NUMBERS (sizeof(struct handoff) / sizeof(uint64_t))

size_t launch_size(const struct launch *launch)
{
	size_t empty_name_and_end = 2;

	return (LAUNCH_FIRST_ARGUMENT + launch->program->nr_words + launch->nr_arguments +
		empty_name_and_end) *
	       sizeof(char *);
}

void launch_arguments(struct launch *launch, const char **argv)
{
	const struct program *program = launch->program;
	const char **next = argv + LAUNCH_FIRST_ARGUMENT;
	uint64_t numbers[HANDOFF_NUMBERS];

	for (size_t i = program->nr_words; i--;)
		*next++ = program->words[i];
	if (!program->nr_words)
		*next++ = launch->nr_arguments ? launch->arguments[0] : "";
	for (size_t i = 1; i < launch->nr_arguments; i++)
		*next++ = launch->arguments[i];
	launch->handoff.fd = (uint64_t)program->fd;
	*next = NULL;

	memcpy(numbers, &launch->handoff, sizeof(numbers));
	text_write_list(launch->handoff_text, sizeof(launch->handoff_text), numbers,
			HANDOFF_NUMBERS);
	argv[LAUNCH_SELF] = launch->runtime;
	argv[LAUNCH_HANDOFF] = launch->handoff_text;
	argv[LAUNCH_TOKEN] = launch->token;
	argv[LAUNCH_NAME] = launch->name;
}

bool launch_read_handoff(const char *text, struct handoff *handoff)
{
	uint64_t numbers[HANDOFF_NUMBERS];

	text = text_read_list(text, numbers, HANDOFF_NUMBERS);
	if (!text)
		return false;
	memcpy(handoff, numbers, sizeof(numbers));
	return !*text;
}
