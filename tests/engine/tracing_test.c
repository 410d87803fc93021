// SPDX-License-Identifier: MIT
/* The engine meets deadlines, and a followed thread's instructions are those of single-stepping. */
#include "engine/linux/launch.h"
#include "tracing_client.h"
#include "random/random_program.h"
#include "runs.h"
#include "stepper.h"
#include "support/testing.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_INSTRUCTIONS 40000

static char path[sizeof(PROGRAMS) + 32];
static char *const arguments[] = { path, NULL };

/* What each instruction left behind, by its number. */
static struct {
	uint64_t pc;
	uint64_t kinds[PMUKIT_WORK_FAR_BRANCH + 1];
} after[MAX_INSTRUCTIONS + 1];

static void note_instruction(void *context, const uint64_t *work,
			     const struct user_regs_struct *registers)
{
	uint64_t number = work[PMUKIT_WORK_INSTRUCTIONS];

	(void)context;
	after[number].pc = registers->rip;
	memcpy(after[number].kinds, work, sizeof(after[number].kinds));
}

static void single_step(void)
{
	struct step_request request = {
		.argv = arguments,
		.stop_after = MAX_INSTRUCTIONS,
		.on_retire = note_instruction,
	};
	struct step_result result;
	enum step_status status = stepper_run(&request, &result);

	if (status == STEP_DENIED)
		skip_because("ptrace is denied here");
	assert_int_equal(status, STEP_OK);
	assert_true(result.stopped);
}

static _Noreturn void exec_client(int file)
{
	static struct program program;
	char token[16];
	struct launch launch = {
		.program = &program,
		.name = path,
		.token = token,
		.arguments = arguments,
		.nr_arguments = 1,
		.variables = environ,
	};
	const char **argv;

	while (environ[launch.nr_variables])
		launch.nr_variables++;
	snprintf(token, sizeof(token), "%d", file);
	argv = program_open(path, path, &program) ? NULL : malloc(launch_size(&launch));
	if (argv) {
		const char **variables = launch_arguments(&launch, argv);

		personality(ADDR_NO_RANDOMIZE);
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
		execve(TRACING_CLIENT, (char *const *)argv, (char *const *)variables);
	}
	_exit(1);
}

static FILE *follow(const struct follow_plan *plan)
{
	int file = memfd_create("followed", 0), status;
	pid_t child;

	assert_int_equal(write(file, plan, sizeof(*plan)), sizeof(*plan));
	child = fork();
	if (!child)
		exec_client(file);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	lseek(file, sizeof(*plan), SEEK_SET);
	return fdopen(file, "r");
}

static void assert_as_stepped(const struct followed *followed)
{
	const uint64_t *now = after[followed->number].kinds,
		       *was = after[followed->number - 1].kinds;
	uint64_t taken = now[PMUKIT_WORK_COND_TAKEN];
	int branch = 0;

	for (int kind = PMUKIT_WORK_COND_TAKEN; kind <= PMUKIT_WORK_FAR_BRANCH; kind++) {
		branch = now[kind] != was[kind] ? kind : branch;
		taken += kind >= PMUKIT_WORK_JUMP && kind <= PMUKIT_WORK_RETURN ? now[kind] : 0;
	}
	assert_int_equal(followed->retired.pc, after[followed->number - 1].pc);
	assert_int_equal(followed->retired.next, after[followed->number].pc);
	assert_int_equal(followed->retired.branch, branch);
	if (followed->taken_branches)
		assert_int_equal(followed->taken_branches, taken);
}

/* Return: how many of the planned instructions were among those followed. */
static uint64_t check(const struct follow_plan *plan)
{
	FILE *file = follow(plan);
	struct followed followed;
	uint64_t planned = 0;

	while (fread(&followed, sizeof(followed), 1, file) == 1) {
		assert_in_range(followed.number, 2, MAX_INSTRUCTIONS);
		assert_as_stepped(&followed);
		for (int i = 0; i < STRETCHES; i++)
			planned += followed.number - 1 - plan->starts[i] < plan->length;
	}
	fclose(file);
	return planned;
}

static void followed_instructions_are_those_of_single_stepping(void **state)
{
	const uint64_t spacing = MAX_INSTRUCTIONS / (STRETCHES + 2);

	(void)state;
	for (unsigned int seed = 1; seed <= 4; seed++) {
		unsigned int random = seed;

		unlink(path);
		assert_true(random_program_write(
			&(struct program_shape){ seed, 40 + seed % 4 * 60, 4000 }, path));
		single_step();
		for (unsigned int variant = 0; variant < 8; variant++) {
			struct follow_plan plan = { .length = variant & 1 ? 1 : spacing / 2,
						    .hot_threshold = variant & 2 ? 5 : 0,
						    .records = variant & 4 };

			for (unsigned int i = 0; i < STRETCHES; i++)
				plan.starts[i] = (i + 1) * spacing +
						 (unsigned int)rand_r(&random) % (spacing / 2);
			assert_int_equal(check(&plan), STRETCHES * plan.length);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(followed_instructions_are_those_of_single_stepping),
	};
	int failures;

	snprintf(path, sizeof(path), "%s/followed-%d", PROGRAMS, getpid());
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	unlink(path);
	return failures;
}
