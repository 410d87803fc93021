/* SPDX-License-Identifier: MIT */
/*
 * A client of the engine that stops a single-threaded program at a list of instruction counts,
 * and writes what it finds each time to a descriptor.
 */
#include "stop_client.h"

#include "engine/base/sys.h"
#include "engine/base/text.h"

#include <string.h>
#include <sys/mman.h>

static struct stop_plan plan;
static int output;
static size_t next_stop;

static size_t no_state(void)
{
	return 0;
}

/* The token is the descriptor of a file that holds the plan. The stops are appended to it. */
static bool attach(const char *token, const char *program, struct engine_options *options)
{
	(void)program;
	output = (int)text_read_number(&token);
	if (sys(SYS_pread64, output, &plan, sizeof(plan), 0) != sizeof(plan))
		return false;
	options->paced = true;
	options->hot_threshold = plan.hot_threshold;
	return true;
}

static void *map(size_t size)
{
	return (void *)sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
}

static struct tally_sheet *prepare(void *state, void *parent, bool new_process,
				   struct tally_table **table)
{
	(void)state, (void)parent, (void)new_process;
	*table = map(sizeof(**table));
	return map(sizeof(struct tally_sheet));
}

static struct deadline next_deadline(void *state)
{
	(void)state;
	if (next_stop == STOPS)
		return (struct deadline){ PMUKIT_WORK_INSTRUCTIONS, ENGINE_NEVER, 1 };
	return (struct deadline){ PMUKIT_WORK_INSTRUCTIONS, plan.at[next_stop], plan.slack };
}

static struct deadline reached(void *state, const uint64_t *work, const struct registers *registers)
{
	struct stop stop = { 0 };

	memcpy(stop.work, work, sizeof(stop.work));
	if (registers)
		stop.registers = *registers;
	sys(SYS_write, output, &stop, sizeof(stop));
	next_stop++;
	return next_deadline(state);
}

static void ended(void *state, const uint64_t *work, bool process_ends, int signal)
{
	(void)state, (void)work, (void)process_ends, (void)signal;
}

static void failed(const char *message)
{
	sys(SYS_write, 2, message, strlen(message));
}

int main(int argc, char **argv)
{
	static const struct engine_client client = {
		.thread_state_size = no_state,
		.attach = attach,
		.thread_prepare = prepare,
		.thread_start = next_deadline,
		.deadline_reached = reached,
		.thread_end = ended,
		.failed = failed,
	};

	engine_main(argc, argv, &client);
}
