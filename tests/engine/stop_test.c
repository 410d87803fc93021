// SPDX-License-Identifier: MIT
/* The engine stops where it is told to, with the state that single-stepping finds there. */
#include "engine/linux/launch.h"
#include "engine/translate/path.h"
#include "random/random_program.h"
#include "runs.h"
#include "stepper.h"
#include "stop_client.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_FLAGS 0x8d5UL

/* A stepped program finds the trap flag in whatever it copied from its flags. */
#define TRAP_FLAG 0x100UL

static char path[sizeof(PROGRAMS) + 32];
static char *const arguments[] = { path, NULL };

struct reference {
	const uint64_t *at;
	struct stop stops[STOPS];
	size_t count;
};

static void note_stop(void *context, const uint64_t *work, const struct user_regs_struct *r)
{
	struct reference *reference = context;
	struct stop *stop = &reference->stops[reference->count];

	if (reference->count == STOPS ||
	    work[PMUKIT_WORK_INSTRUCTIONS] != reference->at[reference->count])
		return;
	memcpy(stop->work, work, sizeof(stop->work));
	stop->registers = (struct registers){
		{ r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi, r->r8, r->r9,
		  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 },
		r->eflags,
		r->rip,
	};
	reference->count++;
}

static void step_to(const uint64_t *at, struct reference *reference)
{
	struct step_request request = {
		.argv = arguments,
		.stop_after = at[STOPS - 1],
		.on_retire = note_stop,
		.context = reference,
	};
	struct step_result result;
	enum step_status status;

	*reference = (struct reference){ .at = at };
	status = stepper_run(&request, &result);
	if (status == STEP_DENIED)
		skip();
	assert_int_equal(status, STEP_OK);
	assert_int_equal(reference->count, STOPS);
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
		execve(STOP_CLIENT, (char *const *)argv, (char *const *)variables);
	}
	_exit(1);
}

static void run_to(const struct stop_plan *plan, struct stop *stops)
{
	int file = memfd_create("stops", 0), status;
	pid_t child;

	assert_int_equal(write(file, plan, sizeof(*plan)), sizeof(*plan));
	child = fork();
	if (!child)
		exec_client(file);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_int_equal(pread(file, stops, STOPS * sizeof(*stops), sizeof(*plan)),
			 STOPS * sizeof(*stops));
	close(file);
}

static void assert_same_work(const struct stop *stop, const struct stop *expected)
{
	for (int kind = PMUKIT_WORK_INSTRUCTIONS; kind <= PMUKIT_WORK_FAR_BRANCH; kind++)
		assert_int_equal(stop->work[kind], expected->work[kind]);
}

/* Every third gap is a few instructions, so that stops also come while stepping. */
static void make_program_and_plan(unsigned int seed, unsigned int shortest_gap,
				  struct stop_plan *plan)
{
	uint64_t at = 0;

	unlink(path);
	assert_true(random_program_write(&(struct program_shape){ seed, 40 + seed % 4 * 60, 4000 },
					 path));
	memset(plan, 0, sizeof(*plan));
	plan->hot_threshold = seed % 2 ? 5 : 0;
	for (int i = 0; i < STOPS; i++) {
		at += shortest_gap + (unsigned int)rand_r(&seed) % (i % 3 ? 4000 : 4);
		plan->at[i] = at;
	}
}

static void stops_at_the_exact_instruction_with_the_exact_state(void **state)
{
	static struct reference reference;
	struct stop stops[STOPS];
	struct stop_plan plan;

	(void)state;
	for (unsigned int seed = 1; seed <= 6; seed++) {
		make_program_and_plan(seed, 1, &plan);
		step_to(plan.at, &reference);
		run_to(&plan, stops);
		for (int i = 0; i < STOPS; i++) {
			const struct registers *got = &stops[i].registers,
					       *want = &reference.stops[i].registers;

			assert_same_work(&stops[i], &reference.stops[i]);
			assert_int_equal(got->pc, want->pc);
			assert_int_equal(got->flags & STATUS_FLAGS, want->flags & STATUS_FLAGS);
			for (int reg = 0; reg < GPRS; reg++)
				assert_int_equal(got->gpr[reg] | TRAP_FLAG,
						 want->gpr[reg] | TRAP_FLAG);
		}
	}
}

static void deadline_with_slack_is_met_repeatably_with_true_counts(void **state)
{
	static struct reference reference;
	struct stop stops[STOPS], again[STOPS];
	struct stop_plan plan;
	uint64_t reached[STOPS];

	(void)state;
	for (unsigned int seed = 7; seed <= 10; seed++) {
		make_program_and_plan(seed, 1000, &plan);
		plan.slack = 500;
		run_to(&plan, stops);
		run_to(&plan, again);
		assert_memory_equal(stops, again, sizeof(stops));
		for (int i = 0; i < STOPS; i++) {
			reached[i] = stops[i].work[PMUKIT_WORK_INSTRUCTIONS];
			assert_in_range(reached[i], plan.at[i],
					plan.at[i] + plan.slack + 3 * PATH_MAX_STEPS);
		}
		step_to(reached, &reference);
		for (int i = 0; i < STOPS; i++)
			assert_same_work(&stops[i], &reference.stops[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stops_at_the_exact_instruction_with_the_exact_state),
		cmocka_unit_test(deadline_with_slack_is_met_repeatably_with_true_counts),
	};
	int failures;

	snprintf(path, sizeof(path), "%s/stopped-%d", PROGRAMS, getpid());
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	unlink(path);
	return failures;
}
