// SPDX-License-Identifier: MIT
/*
 * Modelled cycles and slots depend on the program alone, and not on how it was translated.
 * For a longer search: engine-timing-test TIMES_AS_MANY
 */
#include "engine/translate/dataflow.h"
#include "engine/translate/path.h"
#include "generated.h"
#include "model/timing/misses.h"
#include "simulation_records.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static struct run first, run;
static uint64_t effort = 1;

/* With the first nearly every op misses, and with the second few do. */
static struct pmukit_simulator_options simulators[2];

static bool tunings_agree(char *program, const struct pmukit_simulator_options *simulator)
{
	return simulated_tunings_agree(program, simulator, &first) &&
	       first.work[PMUKIT_WORK_SLOTS_RETIRING] > 0;
}

static void tuning_changes_no_cycle_of_a_random_program(void **state)
{
	static const unsigned int sizes[][2] = { { 400, 12 }, { 30, 2000 }, { 500, 200 } };

	(void)state;
	for (uint64_t seed = 0; seed < 12 * effort; seed++) {
		generate(seed, sizes[seed % LENGTH(sizes)][0], sizes[seed % LENGTH(sizes)][1]);
		if (!tunings_agree(generated, &simulators[seed % 4 != 0]))
			fail_msg("seed %lu", seed);
	}
}

static void tuning_changes_no_cycle_of_a_handwritten_program(void **state)
{
	static char *const programs[] = {
		PROGRAMS "/known_loop",	    PROGRAMS "/changing_habits", PROGRAMS "/strings",
		PROGRAMS "/far_transfers",  PROGRAMS "/page_edges",	 PROGRAMS "/self_modifying",
		PROGRAMS "/generated_code", PROGRAMS "/faults",		 PROGRAMS "/hot_fault",
		PROGRAMS "/signals",	    PROGRAMS "/crash",		 PROGRAMS "/floating_point",
	};
	int failures = 0;

	(void)state;
	for (size_t i = 0; i < LENGTH(programs); i++)
		failures += !tunings_agree(programs[i], &simulators[1]);
	assert_int_equal(failures, 0);
}

static void misses_in_machine_code_take_the_same_cycles(void **state)
{
	struct pmukit_simulator_options options = small_simulator(8);

	(void)state;
	options.flags = simulators[0].flags;
	assert_true(tunings_agree(PROGRAMS "/missing", &options));
}

static void chains_take_the_same_cycles_in_line(void **state)
{
	struct pmukit_simulator_options small = small_simulator(8);

	(void)state;
	small.flags = simulators[0].flags;
	small.stlb = simulators[1].stlb; /* machine code takes a miss only if this has the page */
	assert_true(tunings_agree(PROGRAMS "/chains", &simulators[1]));
	assert_true(run_translated(
		(char *[]){ PROGRAMS "/chains", NULL },
		&(struct tuning){ "hot=3,no-pext=1", .simulator = &simulators[1] }, &run));
	assert_true(runs_agree(&first, &run));
	assert_true(tunings_agree(PROGRAMS "/chains", &small));
	assert_true(tunings_agree(PROGRAMS "/near_accesses", &small));
	assert_true(tunings_agree(PROGRAMS "/unusual_accesses", &simulators[1]));
}

/* The model without the engine: one op at a time, as a program is single-stepped. */
static struct {
	struct timing timing;
	int32_t ready[TIMING_REGISTERS];
	uint64_t pc, address;
	bool has_op, has_address;
} stepped;
static union timing_single stepped_op;

static void finish_instruction(void)
{
	if (stepped.has_op)
		pmodel_timing_run_one(&stepped.timing, &stepped_op.schedule, stepped.address);
	stepped.has_op = false;
}

static void begin_instruction(const uint8_t *code, uint64_t pc, unsigned int branch)
{
	struct dataflow dataflow = { 0 };
	struct timing_instruction instruction;
	struct shape shape;
	struct step step = { .pc = pc, .shape = &shape };

	finish_instruction();
	memcpy(step.bytes, code, MAX_INSTRUCTION_BYTES);
	assert_true(shape_decode(step.bytes, MAX_INSTRUCTION_BYTES, 0, &shape, &dataflow));
	instruction = dataflow_instruction(&step, &dataflow);
	if (shape.operation >= OP_CPUID)
		instruction = (struct timing_instruction){ .class = dataflow.class };
	instruction.taken = branch && branch != PMUKIT_WORK_COND_NOT_TAKEN;
	pmodel_timing_schedule_one(&stepped.timing.core, &stepped_op, &instruction);
	stepped.pc = pc;
	stepped.has_op = true;
	stepped.has_address = false;
}

static void take_record(uint64_t record, const uint64_t *added)
{
	const uint64_t address = record % (UINT64_C(1) << PMUKIT_TOUCH_ADDRESS_BITS);
	unsigned int count = 0;
	uint32_t kinds[64];

	if (!(record & PMUKIT_TOUCH_FETCH) && !stepped.has_address) {
		stepped.address = address;
		stepped.has_address = true;
	}
	for (uint32_t kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		for (uint64_t i = 0; kind != PMUKIT_WORK_LOADS_FROM_L1 && i < added[kind]; i++)
			kinds[count++] = kind;
	if (count && record >= PMUKIT_TOUCH_BRANCH(1)) {
		finish_instruction();
		pmodel_timing_mispredict(
			&stepped.timing,
			pmodel_outcome_of(stepped.pc,
					  record >= PMUKIT_TOUCH_BRANCH(PMUKIT_TOUCH_TARGET)
						  ? address
						  : kinds[0]));
	} else if (count) {
		pmodel_timing_miss(&stepped.timing, stepped_op.schedule.ops, stepped.pc, record,
				   kinds, count);
	}
}

static void take_repeat(uint64_t bytes)
{
	stepped.timing.repeated_bytes += bytes;
}

static void random_programs_equal_the_model_fed_by_single_stepping(void **state)
{
	static const struct step_listener listener = { begin_instruction, take_record,
						       take_repeat };
	char *argv[] = { generated, NULL };
	struct timing_core core;

	(void)state;
	pmodel_timing_core(pmukit_model_part_named("sapphirerapids"), &core);
	/* The first has an emulated instruction across two lines. */
	for (uint64_t seed = 116; seed < 116 + 8 * effort; seed++) {
		const struct tuning tuning = { .settings = "hot=3",
					       .simulator = &simulators[seed % 2] };

		generate(seed, 300, 10);
		assert_true(run_translated(argv, &tuning, &run));
		first = run;
		first.kinds_from = PMUKIT_WORK_L1_FETCH_MISSES;
		memset(first.work, 0, sizeof(first.work));
		memset(&stepped, 0, sizeof(stepped));
		pmodel_timing_start(&stepped.timing, &core, stepped.ready);
		simulate_stepped(argv, tuning.simulator, first.work, &listener);
		finish_instruction();
		pmodel_timing_report(&stepped.timing, first.work);
		if (!runs_agree(&first, &run))
			fail_msg("seed %lu", seed);
		assert_int_equal(run.work[PMUKIT_WORK_COST], first.work[PMUKIT_WORK_COST]);
	}
}

static void the_slots_add_up_to_the_cycles(void **state)
{
	const uint64_t width = 6;
	uint64_t slots = 0, cycles;

	(void)state;
	generate(1, 500, 200);
	assert_true(run_translated((char *[]){ generated, NULL },
				   &(struct tuning){ .simulator = &simulators[1] }, &run));
	for (int kind = PMUKIT_WORK_SLOTS_RETIRING; kind <= PMUKIT_WORK_SLOTS_CORE_BOUND; kind++)
		slots += run.work[kind];
	cycles = run.work[PMUKIT_WORK_COST] / PMUKIT_COST_PER_CYCLE;
	/* All but the bubbles of the last epoch. */
	assert_in_range(slots, width * (cycles - 64), width * (cycles + 1));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tuning_changes_no_cycle_of_a_random_program),
		cmocka_unit_test(tuning_changes_no_cycle_of_a_handwritten_program),
		cmocka_unit_test(misses_in_machine_code_take_the_same_cycles),
		cmocka_unit_test(chains_take_the_same_cycles_in_line),
		cmocka_unit_test(random_programs_equal_the_model_fed_by_single_stepping),
		cmocka_unit_test(the_slots_add_up_to_the_cycles),
	};

	if (argc == 2)
		effort = strtoull(argv[1], NULL, 0);
	simulators[0] = simulators[1] = tiny_simulator;
	pmukit_simulator_defaults(pmukit_model_part_named("sapphirerapids"), &simulators[1]);
	simulators[0].flags |= PMUKIT_SIMULATE_TIMING;
	simulators[1].flags |= PMUKIT_SIMULATE_TIMING;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
