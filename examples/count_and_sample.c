/* SPDX-License-Identifier: MIT */
/*
 * The driver on the model, in an ordinary program. It counts a group of events and samples one
 * more, while two imaginary loops run. Usage: count-and-sample [PART]
 */
#include <inttypes.h>
#include <pmukit/board.h>
#include <stdio.h>
#include <stdlib.h>

#define PERIOD		 1009 /* a prime, which cannot fall into step with a loop */
#define INSTRUCTION_SIZE 4

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Each ends with a conditional branch to its start. */
static struct loop {
	const char *name;
	uint64_t address;
	uint64_t instructions;
	uint64_t turns;
	unsigned int samples;
} loops[] = {
	{ "parse", 0x401000, 10, 25000, 0 },
	{ "solve", 0x402000, 6, 125000, 0 },
};

static struct count {
	const char *name;
	enum pmukit_generic_event generic;
	struct pmukit_event event;
} counts[] = {
	{ .name = "instructions", .generic = PMUKIT_INSTRUCTIONS },
	{ .name = "branches", .generic = PMUKIT_BRANCH_INSTRUCTIONS },
};

static struct pmukit_board board;
static struct pmukit_cpu cpu;
static struct pmukit_event sampler;

static void check(int error, const char *what)
{
	if (error) {
		fprintf(stderr, "cannot %s: %s\n", what, pmukit_strerror(error));
		exit(1);
	}
}

static void take_sample(void *context, const struct pmukit_sample *sample)
{
	(void)context;
	for (struct loop *loop = loops; loop < loops + LENGTH(loops); loop++)
		if (sample->ip - loop->address < loop->instructions * INSTRUCTION_SIZE)
			loop->samples++;
}

static void open_event(struct pmukit_event *event, enum pmukit_generic_event generic,
		       uint64_t period, struct pmukit_event *leader)
{
	struct pmukit_event_attr attr = {
		.size = sizeof(attr),
		.period = period,
		.flags = PMUKIT_EXCLUDE_KERNEL,
	};

	check(pmukit_event_encode(&cpu, generic, &attr), "encode an event");
	check(pmukit_event_open(&cpu, event, &attr, leader, NULL), "open an event");
}

/* One instruction at a time, so that an interrupt comes at the right address. */
static void step_one_turn(const struct loop *loop, bool last_turn)
{
	for (uint64_t i = 0; i < loop->instructions; i++) {
		struct pmukit_model_instruction instruction = {
			.size = sizeof(instruction),
			.address = loop->address + i * INSTRUCTION_SIZE,
			.next = loop->address + (i + 1) * INSTRUCTION_SIZE,
			.cost = PMUKIT_COST_PER_CYCLE,
		};

		if (i + 1 == loop->instructions && last_turn) {
			instruction.branch = PMUKIT_WORK_COND_NOT_TAKEN;
		} else if (i + 1 == loop->instructions) {
			instruction.branch = PMUKIT_WORK_COND_TAKEN;
			instruction.next = loop->address;
		}
		pmukit_board_step(&board, &instruction);
	}
}

/* Retires at once all the turns that the model has room for, and steps through the next. */
static void run(const struct loop *loop)
{
	const uint64_t turn[] = {
		[PMUKIT_WORK_COST] = loop->instructions * PMUKIT_COST_PER_CYCLE,
		[PMUKIT_WORK_INSTRUCTIONS] = loop->instructions,
		[PMUKIT_WORK_COND_TAKEN] = 1,
	};

	for (uint64_t left = loop->turns; left; left--) {
		uint64_t room = pmukit_model_room(board.model, turn, LENGTH(turn));
		uint64_t turns = room < left ? room : left - 1;
		uint64_t work[LENGTH(turn)];

		for (size_t kind = 0; kind < LENGTH(turn); kind++)
			work[kind] = turns * turn[kind];
		pmukit_model_retire(board.model, work, LENGTH(work));
		left -= turns;
		step_one_turn(loop, left == 1);
	}
}

static void report(void)
{
	for (struct count *count = counts; count < counts + LENGTH(counts); count++) {
		struct pmukit_reading reading = { .size = sizeof(reading) };

		check(pmukit_event_read(&cpu, &count->event, &reading), "read an event");
		printf("%8" PRIu64 " %s\n", reading.count, count->name);
	}
	for (const struct loop *loop = loops; loop < loops + LENGTH(loops); loop++)
		printf("%8u samples in %s\n", loop->samples, loop->name);
}

static int refuse_part(const char *name)
{
	fprintf(stderr, "there is no part '%s'; the parts are:", name);
	for (size_t i = 0; pmukit_model_part_at(i); i++)
		fprintf(stderr, " %s", pmukit_model_part_at(i)->name);
	fputc('\n', stderr);
	return 2;
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "skylake";
	struct pmukit_model_options options = { .part = pmukit_model_part_named(name) };
	/* A kernel limits the rate of samples, and calls pmukit_cpu_tick() to lift that again. */
	struct pmukit_cpu_config config = {
		.size = sizeof(config),
		.max_sample_rate = PMUKIT_NEVER_THROTTLE,
	};
	const struct pmukit_model_diagnostic *problem;

	if (pmukit_board_init(&board, options))
		return refuse_part(name);
	board.sample = take_sample;
	check(pmukit_board_probe(&board, &cpu, &config), "probe");

	open_event(&sampler, PMUKIT_CYCLES, PERIOD, NULL);
	for (struct count *count = counts; count < counts + LENGTH(counts); count++)
		open_event(&count->event, count->generic, 0, &sampler);
	check(pmukit_group_add(&cpu, NULL, &sampler, NULL), "add the group");

	for (size_t i = 0; i < LENGTH(loops); i++)
		run(&loops[i]);
	puts(options.part->title);
	report();
	check(pmukit_cpu_release(&cpu), "release the PMU");

	problem = pmukit_model_diagnostic(board.model);
	if (problem)
		fprintf(stderr, "register %#" PRIx32 ": %s\n", problem->address, problem->text);
	return problem ? 1 : 0;
}
