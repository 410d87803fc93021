/* SPDX-License-Identifier: MIT */
/* Finds the user's command and our runtime, and prepares the exec that starts one in the other. */
#ifndef SUPERVISOR_COMMAND_H
#define SUPERVISOR_COMMAND_H

#include "engine/linux/launch.h"
#include "supervisor/supervisor.h"

#include <linux/limits.h>

struct command {
	char path[PATH_MAX];
	struct program program;
	struct launch launch;
	char **shell_arguments;
	const char **runtime_arguments, **runtime_variables;
};

/* Searches PATH as execvp() does. On success, the command must be closed. */
enum run_status command_open(struct command *command, char *const *argv, const char *token,
			     char *error, size_t error_size);
void command_close(struct command *command);

bool runtime_find(char path[PATH_MAX], char *error, size_t error_size);

#endif
