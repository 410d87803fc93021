/* SPDX-License-Identifier: MIT */
/* What `pmukit record` says on standard error: before, during and after the run. */
#ifndef CLI_RECORD_MESSAGES_H
#define CLI_RECORD_MESSAGES_H

#include "record/writer.h"
#include "supervisor/supervisor.h"

struct progress {
	bool wanted, shown;
	uint64_t next_ms;
};

void warn_of_setup(const struct samplers *samplers, const struct record_settings *settings);

/* Progress shows only on a terminal. */
void progress_begin(struct progress *progress, bool quiet);
void progress_update(struct progress *progress, const struct record_writer *writer);
void progress_erase(struct progress *progress);

void warn_of_result(const struct record_writer *writer, const struct measurement *run);
void print_summary(const struct record_writer *writer, const char *path);

#endif
