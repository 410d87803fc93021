/* SPDX-License-Identifier: MIT */
/* The timing model follows the rules of docs/timing.md, with the figures of each part's core. */
#include "model/timing/charge.h"
#include "model/timing/misses.h"
#include "simulated.h"

#define INSTR(...)  ((struct timing_instruction){ __VA_ARGS__ })
#define SLOTS(name) work[PMUKIT_WORK_SLOTS_##name]

#define for_each_part(index) for (size_t(index) = 0; choose_part(index); (index)++)

#define CODE	  UINT64_C(0x400000)
#define DATA	  UINT64_C(0x10000000)
#define SCATTERED 4160 /* a stride that no prefetcher follows */

/* Units and bandwidth are settled once in an epoch, so a pace is measured over many. */
#define WARM_UP	  1200
#define MEASURED  9600
#define TOLERANCE 0.05

enum {
	A = TIMING_GPRS,
	B,
	C
};

static const struct timing_instruction nop = { .class = CLASS_NOTHING };
static const struct timing_instruction fence = { .class = CLASS_FENCE };
static const struct timing_instruction add = { .class = CLASS_SIMPLE, .operands.results = { C } };
static const struct timing_instruction load = {
	.loads = true, .loads_address = true, .operands = { .address = { B }, .results = { A } }
};
static const struct timing_instruction chase = {
	.loads = true, .loads_address = true, .operands = { .address = { A }, .results = { A } }
};
static const struct timing_instruction store = {
	.stores = true, .stores_address = true, .operands = { .address = { B }, .sources = { A } }
};
static const struct timing_instruction conditional = { .class = CLASS_CONDITIONAL,
						       .is_branch = true,
						       .operands.sources = { TIMING_FLAGS } };

static const struct pmukit_model_part *part;
static struct timing_core core;
static struct timing timing;
static int32_t ready[TIMING_REGISTERS];
static uint64_t pc, work[KINDS];

static void restart(void)
{
	memset(&timing, 0, sizeof(timing));
	memset(work, 0, sizeof(work));
	memset(ready, 0, sizeof(ready));
	pmodel_timing_start(&timing, &core, ready);
	pc = CODE;
}

static bool choose_part(size_t index)
{
	part = pmukit_model_part_at(index);
	if (!part)
		return false;
	pmodel_timing_core(part, &core);
	restart();
	return true;
}

static struct timing_instruction placed(struct timing_instruction instruction)
{
	if (!instruction.addressing && (instruction.loads_address || instruction.stores_address))
		instruction.addressing = ADDRESS_COMPUTED;
	instruction.size = instruction.size ? instruction.size : 8;
	instruction.pc = pc;
	instruction.length = 4;
	pc += instruction.length;
	return instruction;
}

/* Return: a schedule that lasts until the next call. */
static const struct timing_schedule *alone(struct timing_instruction instruction)
{
	static union timing_single single;

	pmodel_timing_schedule_one(&core, &single, &instruction);
	return &single.schedule;
}

static void execute(struct timing_instruction instruction, uint64_t address)
{
	pmodel_timing_run_one(&timing, alone(placed(instruction)), address);
}

static void execute_nops(unsigned int count)
{
	while (count--)
		execute(nop, 0);
}

/* Return: the cycles since the last call. */
static double elapsed(void)
{
	return (double)pmodel_timing_report(&timing, work);
}

/* The line of @record is found at @level. One instruction makes all such misses. */
static void note_miss(const struct timing_op *op, uint64_t record, enum memory_level level)
{
	const uint32_t first = record & PMUKIT_TOUCH_FETCH   ? PMUKIT_WORK_L1_FETCH_MISSES
			       : record & PMUKIT_TOUCH_STORE ? PMUKIT_WORK_L1_STORE_MISSES
							     : PMUKIT_WORK_L1_LOAD_MISSES;
	const uint32_t kinds[] = { first, first + 1, first + 2 };

	pmodel_timing_miss(&timing, op, CODE, record, kinds, (unsigned int)level + 1);
}

static void miss(struct timing_instruction instruction, uint64_t address, enum memory_level level)
{
	const struct timing_schedule *schedule = alone(placed(instruction));

	note_miss(schedule->ops, instruction.loads ? LOAD(address, 8) : STORE(address, 8), level);
	pmodel_timing_run_one(&timing, schedule, address);
}

static double larger(double one, double other)
{
	return one > other ? one : other;
}

static double in_cycles(unsigned int ticks)
{
	return (double)ticks / TICKS_PER_CYCLE;
}

static void check_between(double value, double least, double most, int line)
{
	if (value < least || value > most)
		fail_msg("line %d, %s: %g is not from %g to %g", line, part->name, value, least,
			 most);
}

#define assert_between(value, least, most) check_between(value, least, most, __LINE__)
#define assert_pace(value, wanted) \
	assert_between(value, (wanted) * (1 - TOLERANCE), (wanted) * (1 + TOLERANCE))
/* Dispatch starts within the first cycle, and only whole cycles are reported. */
#define assert_cycles(value, wanted) assert_between(value, wanted, (wanted) + 1)

/* Return: the cycles that each round of the @count instructions takes, in the long run. */
static double pace_of_loop(const struct timing_instruction *body, const uint64_t *addresses,
			   size_t count)
{
	restart();
	for (int round = -WARM_UP; round < MEASURED; round++) {
		if (!round)
			elapsed();
		for (size_t i = 0; i < count; i++)
			execute(body[i], addresses[i]);
	}
	return elapsed() / MEASURED;
}

static double pace(struct timing_instruction instruction)
{
	return pace_of_loop(&instruction, (const uint64_t[]){ DATA }, 1);
}

static double pace_of_misses(struct timing_instruction instruction, uint64_t stride,
			     enum memory_level level)
{
	restart();
	for (uint64_t i = 0; i < WARM_UP + MEASURED; i++) {
		if (i == WARM_UP)
			elapsed();
		miss(instruction, DATA + i * stride, level);
	}
	return elapsed() / MEASURED;
}

static struct timing_instruction chained(uint8_t class)
{
	return INSTR(.class = class, .operands = { .sources = { A }, .results = { A } });
}

TEST(a_dependent_chain_takes_its_latencies)
{
	for_each_part(nth) {
		const uint8_t latencies[][2] = {
			{ CLASS_SIMPLE, 1 },
			{ CLASS_MOVE, core.move },
			{ CLASS_BITS, core.bits },
			{ CLASS_MULTIPLY, core.multiply },
			{ CLASS_DIVIDE_32, core.divide_32 },
			{ CLASS_DIVIDE_64, core.divide_64 },
			{ CLASS_VECTOR, core.vector },
			{ CLASS_VECTOR_MULTIPLY, core.vector_multiply },
			{ CLASS_FP_ADD, core.fp_add },
			{ CLASS_FP_MULTIPLY, core.fp_multiply },
			{ CLASS_FP_FUSED, core.fp_fused },
			{ CLASS_FP_DIVIDE, core.fp_divide },
		};

		for (size_t i = 0; i < ARRAY_SIZE(latencies); i++) {
			restart();
			for (int link = 0; link < 200; link++)
				execute(chained(latencies[i][0]), 0);
			if (latencies[i][1])
				assert_between(elapsed(), 200 * latencies[i][1],
					       201 * latencies[i][1]);
			else
				assert_between(elapsed(), 200.0 / core.width - 1,
					       200.0 / core.width);
		}
		assert_pace(pace(chase), core.l1);
	}
}

TEST(every_operand_is_waited_for_and_no_other_register)
{
	for_each_part(nth) {
		for (size_t result = 0; result < TIMING_RESULTS; result++) {
			for (size_t source = 0; source <= TIMING_SOURCES; source++) {
				struct timing_instruction first = { .class = CLASS_DIVIDE_64 };
				struct timing_instruction second = { .class = CLASS_MULTIPLY };
				const bool depends = source < TIMING_SOURCES;
				double alone;

				memset(first.operands.results, C, result);
				first.operands.results[result] = A;
				memset(second.operands.sources, B, source);
				if (depends)
					second.operands.sources[source] = A;
				restart();
				execute(first, 0);
				alone = elapsed();
				execute(second, 0);
				assert_true(alone >= core.divide_64);
				assert_int_equal((int)elapsed(), depends ? core.multiply : 0);
			}
		}
	}
}

TEST(independent_operations_take_the_width_or_their_units)
{
	for_each_part(nth) {
		const struct timing_instruction compare_and_branch[] = { add, conditional };
		const double slot = 1.0 / core.width;

		assert_pace(pace(add), slot);
		assert_int_equal(SLOTS(RETIRING), WARM_UP + MEASURED);
		assert_pace(pace_of_loop(compare_and_branch, (const uint64_t[2]){ 0 }, 2), slot);
		assert_pace(pace(load), larger(slot, 1.0 / core.loads));
		assert_pace(pace(store), larger(slot, 1.0 / core.stores));
		assert_pace(pace(INSTR(.class = CLASS_MULTIPLY)), 1.0 / core.multiplies);
		assert_true(SLOTS(CORE_BOUND) > 0);
		assert_int_equal(SLOTS(MEMORY_BOUND) + SLOTS(FETCH_LATENCY), 0);
	}
}

TEST(a_vector_wider_than_the_units_takes_them_twice)
{
	for_each_part(nth) {
		struct timing_instruction fused = { .class = CLASS_FP_FUSED, .vector_bytes = 16 };
		const double narrow = pace(fused);

		fused.vector_bytes = core.vector_bytes;
		assert_pace(pace(fused), narrow);
		if (core.vector_bytes == 64)
			continue;
		fused.vector_bytes *= 2;
		assert_pace(pace(fused), 2 * narrow);
	}
}

TEST(divisions_take_turns_at_one_divider)
{
	for_each_part(nth) {
		const struct timing_instruction both[] = { { .class = CLASS_DIVIDE_64 },
							   { .class = CLASS_FP_DIVIDE } };
		const double integer = pace(both[0]), floating = pace(both[1]);

		assert_between(integer, 2, core.divide_64);
		assert_between(floating, 2, core.fp_divide);
		assert_pace(pace_of_loop(both, (const uint64_t[2]){ 0 }, 2), integer + floating);
	}
}

TEST(taken_branches_are_bound_by_the_front_end)
{
	for_each_part(nth) {
		struct timing_instruction jump = { .is_branch = true, .taken = true };
		const double wanted = larger(in_cycles(core.taken_ticks),
					     in_cycles(core.bubble_ticks) + 1.0 / core.width);

		assert_pace(pace(jump), wanted);
		assert_int_equal(SLOTS(RETIRING), WARM_UP + MEASURED);
		assert_true(SLOTS(FETCH_BANDWIDTH) > 0);
		assert_int_equal(SLOTS(CORE_BOUND) + SLOTS(MEMORY_BOUND), 0);

		jump.class = CLASS_INDIRECT;
		assert_true(pace(jump) > wanted * (1 + TOLERANCE));
	}
}

TEST(a_load_waits_for_a_store_to_its_address_and_for_no_other)
{
	for_each_part(nth) {
		struct timing_instruction body[] = { store, load };

		assert_pace(pace_of_loop(body, (const uint64_t[]){ DATA, DATA }, 2), core.renamed);
		assert_pace(pace_of_loop(body, (const uint64_t[]){ DATA, DATA + 8 }, 2),
			    larger(1.0 / core.stores, 2.0 / core.width));
		body[0].operands.address[1] = C;
		assert_pace(pace_of_loop(body, (const uint64_t[]){ DATA, DATA }, 2), core.forward);
	}
}

/* Return: whether a load waits for the store before it. They have these displacements too. */
static bool is_forwarded(enum addressing addressing, uint8_t size, uint64_t stored, uint64_t loaded)
{
	struct timing_instruction body[] = { chained(CLASS_DIVIDE_64), store, load };
	const uint64_t addresses[] = { 0, stored, loaded };

	for (size_t i = 1; i < ARRAY_SIZE(body); i++) {
		body[i].addressing = (uint8_t)addressing;
		body[i].size = size;
		body[i].displacement = (uint16_t)addresses[i];
	}
	return pace_of_loop(body, addresses, ARRAY_SIZE(body)) > core.divide_64 - 0.5;
}

TEST(each_byte_has_its_own_place_however_it_is_addressed)
{
	choose_part(0);
	core.divide_64_held = 1;
	for (enum addressing way = ADDRESS_COMPUTED; way < ADDRESS_PUSHED; way++)
		for (uint64_t offset = 0; offset < 12; offset++)
			assert_int_equal(is_forwarded(way, 1, DATA + 5, DATA + offset),
					 offset == 5);
	assert_true(is_forwarded(ADDRESS_COMPUTED, 8, DATA, DATA + 65536));
	assert_true(is_forwarded(ADDRESS_PUSHED, 8, DATA, DATA + 8));
}

TEST(a_chain_outlasts_the_range_of_its_times)
{
	const uint64_t bytes = UINT64_C(1) << 38;

	for_each_part(nth) {
		for (int round = 0; round < 3; round++) {
			execute(store, DATA);
			timing.repeated_bytes = bytes;
			execute(INSTR(.class = CLASS_REPEAT), 0);
			assert_pace(elapsed(), (double)bytes / core.repeat_bytes);
			execute(load, DATA);
			execute(chained(CLASS_MULTIPLY), 0);
			assert_cycles(elapsed(), core.l1 + core.multiply);
		}
	}
}

TEST(misses_overlap_up_to_the_fill_buffers_but_a_chase_does_not)
{
	for_each_part(nth) {
		for (enum memory_level level = LEVEL_L2; level < OUTER_LEVELS; level++) {
			const double in_buffer = core.latency[level] - core.l1;

			assert_pace(pace_of_misses(chase, SCATTERED, level), core.latency[level]);
			assert_true(SLOTS(MEMORY_BOUND) > 10 * SLOTS(CORE_BOUND));
			assert_pace(pace_of_misses(load, SCATTERED, level),
				    larger(in_buffer / core.fill_buffers,
					   in_cycles(core.line_ticks[level])));
		}
	}
}

TEST(misses_overlap_only_within_the_window)
{
	for_each_part(nth) {
		const double latency = core.latency[LEVEL_MEMORY];
		const unsigned int near = core.window / 2U, far = core.window * 2U;

		miss(load, DATA, LEVEL_MEMORY);
		execute_nops(near);
		miss(load, DATA + SCATTERED, LEVEL_MEMORY);
		assert_between(elapsed(), latency, latency + (near + 2.0) / core.width);

		restart();
		miss(load, DATA, LEVEL_MEMORY);
		execute_nops(far);
		miss(load, DATA + SCATTERED, LEVEL_MEMORY);
		assert_between(elapsed(), 2 * latency, 2 * latency + (double)far / core.width);
	}
}

TEST(a_later_load_waits_for_the_line_and_nothing_waits_for_a_store)
{
	for_each_part(nth) {
		struct timing_instruction first = load;

		first.operands.results[0] = C;
		for (uint64_t offset = 56; offset <= 64; offset += 8) {
			restart();
			miss(first, DATA, LEVEL_MEMORY);
			execute(load, DATA + offset);
			execute(chained(CLASS_MULTIPLY), 0);
			assert_cycles(elapsed(), core.latency[LEVEL_MEMORY] +
							 (offset < 64 ? core.multiply : 0));
		}
		restart();
		miss(store, DATA, LEVEL_MEMORY);
		execute(add, 0);
		assert_cycles(elapsed(), 1);
	}
}

TEST(a_load_takes_the_time_of_its_tlb_miss)
{
	static const uint32_t kinds[] = { PMUKIT_WORK_TLB_LOAD_MISSES, PMUKIT_WORK_LOAD_WALKS,
					  PMUKIT_WORK_L1_LOAD_MISSES, PMUKIT_WORK_LOADS_FROM_L2 };

	for_each_part(nth) {
		const int wanted[] = { core.l1 + core.stlb, core.l1 + core.stlb + core.walk,
				       core.latency[LEVEL_L2] + core.stlb + core.walk,
				       core.latency[LEVEL_L2] + core.stlb + core.walk };

		for (unsigned int i = 0; i < ARRAY_SIZE(kinds); i++) {
			restart();
			pmodel_timing_miss(&timing, alone(placed(load))->ops, pc, LOAD(DATA, 8),
					   kinds, i + 1);
			execute(load, DATA);
			assert_cycles(elapsed(), wanted[i]);
		}
	}
}

TEST(streams_and_strides_cost_only_bandwidth)
{
	for_each_part(nth) {
		const double latency = core.latency[LEVEL_MEMORY];
		const double line = in_cycles(core.line_ticks[LEVEL_MEMORY]);

		for (enum memory_level level = LEVEL_L2; level < OUTER_LEVELS; level++)
			assert_pace(pace_of_misses(load, 64, level),
				    in_cycles(core.line_ticks[level]));
		assert_pace(pace_of_misses(store, 64, LEVEL_MEMORY), line);
		assert_pace(pace_of_misses(chase, 2048, LEVEL_MEMORY), line);
		assert_pace(pace_of_misses(chase, -UINT64_C(2048), LEVEL_MEMORY), line);
		assert_pace(pace_of_misses(chase, 2048 + 64, LEVEL_MEMORY), latency);

		for (int lines = -3; lines <= 3; lines += lines == -1 ? 2 : 1) {
			restart();
			miss(chase, DATA + 2048, LEVEL_MEMORY);
			miss(chase, DATA + (uint64_t)(2048 + 64 * lines), LEVEL_MEMORY);
			assert_cycles(elapsed(), latency + (abs(lines) <= 2 ? core.l1 : latency));
		}
	}
}

TEST(a_line_alone_is_noted_as_its_list_of_misses_is)
{
	static struct timing listed;

	for_each_part(nth) {
		for (uint64_t i = 0, seed = nth; i < 200; i++) {
			const uint64_t address = DATA + 64 * (uint64_t)draw(&seed, 512);
			const uint64_t records[] = { LOAD(address, 8), STORE(address, 8),
						     FETCH(address, 1) };
			const enum memory_level level =
				(enum memory_level)draw(&seed, LEVEL_MEMORY);
			const struct timing_op *op = alone(placed(load))->ops;
			const struct timing before = timing;

			note_miss(op, records[i % 3], level);
			listed = timing;
			timing = before;
			if (!pmodel_timing_hide_line(&timing, records[i % 3], level + 1))
				pmodel_timing_miss_line(&timing, op, CODE, records[i % 3],
							level + 1, false);
			assert_memory_equal(&timing, &listed, sizeof(listed));
			execute(load, address);
		}
	}
}

TEST(write_backs_to_memory_take_bandwidth)
{
	static const uint32_t kind = PMUKIT_WORK_LLC_WRITEBACKS;

	for_each_part(nth) {
		const double line = in_cycles(core.line_ticks[LEVEL_MEMORY]);

		for (uint64_t i = 0; i < MEASURED; i++) {
			pmodel_timing_miss(&timing, NULL, pc, STORE(DATA, 8), &kind, 1);
			miss(load, DATA + 64 * i, LEVEL_MEMORY);
		}
		assert_between(elapsed() / MEASURED, 1.25 * line, 2 * line);
	}
}

static void mispredict(void)
{
	execute(conditional, 0);
	pmodel_timing_mispredict(&timing, PMUKIT_WORK_COND_TAKEN_MISSES);
}

TEST(a_misprediction_costs_its_penalty_after_its_inputs)
{
	for_each_part(nth) {
		mispredict();
		execute(add, 0);
		assert_cycles(elapsed(), core.l1 + core.mispredict + 1);
		assert_between((double)(SLOTS(BAD_SPECULATION) + SLOTS(FETCH_LATENCY)),
			       (core.l1 + core.mispredict) * core.width - 1,
			       (core.l1 + core.mispredict) * core.width);

		restart();
		miss(load, DATA, LEVEL_MEMORY);
		execute(INSTR(.operands = { .sources = { A }, .results = { TIMING_FLAGS } }), 0);
		mispredict();
		execute(add, 0);
		assert_cycles(elapsed(), core.latency[LEVEL_MEMORY] + core.mispredict + 1);
		assert_true(SLOTS(MEMORY_BOUND) > 0);
	}
}

/* Return: whether the last of a dozen mispredictions, each @growth further apart, cost anything. */
static bool still_mispredicts(unsigned int distance, unsigned int growth)
{
	uint64_t before = 0;

	restart();
	for (unsigned int i = 0; i < 12; i++) {
		execute_nops(distance + i * growth - 1);
		elapsed();
		before = SLOTS(BAD_SPECULATION);
		mispredict();
	}
	elapsed();
	return SLOTS(BAD_SPECULATION) > before;
}

TEST(a_misprediction_that_recurs_within_the_history_is_free)
{
	for_each_part(nth) {
		assert_false(still_mispredicts(20, 0));
		assert_true(still_mispredicts(20, 1));
		assert_false(still_mispredicts(core.history, 0));
		assert_true(still_mispredicts(core.history + 1U, 0));
	}
}

/* Return: the cycles for which it holds dispatch. */
static double miss_fetch(uint64_t address, enum memory_level level)
{
	const uint64_t before = SLOTS(FETCH_LATENCY);

	note_miss(NULL, FETCH(address, 1), level);
	execute(nop, 0);
	elapsed();
	return (double)(SLOTS(FETCH_LATENCY) - before) / core.width;
}

TEST(a_fetch_holds_dispatch_for_a_part_of_its_latency)
{
	for_each_part(nth) {
		double nearer = 0;

		for (enum memory_level level = LEVEL_L2; level < OUTER_LEVELS; level++) {
			double held;

			restart();
			held = miss_fetch(CODE, level);
			assert_between(held, nearer + 1, core.latency[level] - 1);
			assert_between((double)timing.clock, held - 1, held + 1);
			assert_between(miss_fetch(CODE + 64, level), 0.1, held - 1);
			nearer = held;
		}
	}
}

static double repeat(uint8_t class, uint64_t bytes)
{
	timing.repeated_bytes = bytes;
	execute(INSTR(.class = class), DATA);
	return elapsed();
}

TEST(rep_takes_its_start_and_its_length_or_until_its_lines_have_come)
{
	for_each_part(nth) {
		const double long_copy = core.repeat_start + 65536.0 / core.repeat_bytes;

		assert_pace(repeat(CLASS_REPEAT, 65536), long_copy);
		assert_cycles(repeat(CLASS_REPEAT, 0), core.repeat_start);
		assert_true(repeat(CLASS_REPEAT_COMPARE, 65536) > 2 * long_copy);
		for (uint64_t line = 0; line < 1024; line++)
			note_miss(NULL, STORE(DATA + 64 * line, 64), LEVEL_MEMORY);
		assert_pace(repeat(CLASS_REPEAT, 65536),
			    1024 * in_cycles(core.line_ticks[LEVEL_MEMORY]));
	}
}

TEST(fences_wait_for_all_before_them_and_locks_and_pauses_hold_dispatch)
{
	for_each_part(nth) {
		const double slot = 1.0 / core.width;

		miss(load, DATA, LEVEL_MEMORY);
		execute(fence, 0);
		miss(load, DATA + SCATTERED, LEVEL_MEMORY);
		assert_cycles(elapsed(), 2 * core.latency[LEVEL_MEMORY]);
		assert_pace(pace(INSTR(.class = CLASS_SLOW_FENCE)), 30);
		assert_pace(pace(INSTR(.class = CLASS_LOCKED)), core.locked + slot);
		assert_pace(pace(INSTR(.class = CLASS_PAUSE)), core.pause + slot);
	}
}

#define BATCHES 96

/* As many ops as a schedule can have, and what the simulator has found for each. */
struct batch {
	struct timing_instruction instructions[TIMING_OPS];
	uint64_t addresses[TIMING_OPS];
	struct finding {
		uint64_t fetch, access; /* records that miss, or 0 */
		enum memory_level level;
		bool mispredicts;
	} findings[TIMING_OPS];
};

static void draw_batch(uint64_t *seed, struct batch *batch)
{
	/* In the others, dispatch is seldom what moves the time. */
	const bool is_calm = draw(seed, 2);

	for (size_t i = 0; i < TIMING_OPS; i++) {
		const uint64_t address = DATA + UINT64_C(8) * draw(seed, BIT(draw(seed, 20)));
		struct timing_instruction instruction = { 0 };
		struct finding finding = { .level = (enum memory_level)draw(seed, OUTER_LEVELS) };

		instruction.class =
			(uint8_t)draw(seed, draw(seed, 4) ? CLASS_BITS : TIMING_CLASSES);
		instruction.vector_bytes = (uint8_t)(draw(seed, 4) ? 0 : 16U << draw(seed, 3));
		instruction.loads = instruction.loads_address = !draw(seed, 3);
		instruction.stores = instruction.stores_address = !draw(seed, 5);
		instruction.addressing =
			(uint8_t)draw(seed, draw(seed, 2) ? 1 : ADDRESS_PUSHED + 1);
		instruction.displacement = (uint16_t)address;
		instruction.size = (uint8_t)(1U << draw(seed, 4));
		instruction.is_branch = !draw(seed, 6);
		instruction.taken = instruction.is_branch && draw(seed, 2);
		instruction.operands.address[0] = (uint8_t)(A + draw(seed, 16));
		instruction.operands.sources[0] = (uint8_t)(A + draw(seed, 16));
		instruction.operands.results[0] = (uint8_t)(A + draw(seed, 16));
		if (!draw(seed, 30))
			finding.fetch = FETCH(pc, 1);
		if ((instruction.loads || instruction.stores) && !draw(seed, 6))
			finding.access = instruction.loads ? LOAD(address, 8) : STORE(address, 8);
		finding.mispredicts = instruction.is_branch && !draw(seed, 5);
		if (is_calm) {
			instruction = INSTR(.class = instruction.class % CLASS_COMPOUND,
					    .is_branch = instruction.is_branch,
					    .taken = instruction.taken);
			finding = (struct finding){ 0 };
		}
		batch->instructions[i] = placed(instruction);
		batch->addresses[i] = address;
		batch->findings[i] = finding;
	}
}

static void note(const struct timing_op *op, const struct finding *finding)
{
	if (finding->fetch)
		note_miss(op, finding->fetch, finding->level);
	if (finding->access)
		note_miss(op, finding->access, finding->level);
}

/* Return: its cycles. */
static uint32_t run_alone(const struct batch *batch, unsigned int index)
{
	const struct timing_schedule *schedule = alone(batch->instructions[index]);
	uint32_t cycles;

	note(schedule->ops, &batch->findings[index]);
	cycles = pmodel_timing_run_one(&timing, schedule, batch->addresses[index]);
	if (batch->findings[index].mispredicts)
		pmodel_timing_mispredict(&timing, batch->findings[index].level);
	return cycles + pmodel_timing_charge_stop(&timing);
}

/* The schedule has the last op the other way, as for a trace that leaves its path. */
static const struct timing_schedule *schedule_of(const struct batch *batch)
{
	static union {
		struct timing_schedule schedule;
		uint8_t room[sizeof(struct timing_schedule) + sizeof(struct timing_op[TIMING_OPS]) +
			     MAX_OWNERS];
	} made;

	memset(&made, 0, sizeof(made));
	for (unsigned int i = 0; i < TIMING_OPS; i++) {
		struct timing_instruction instruction = batch->instructions[i];

		instruction.taken ^= i + 1 == TIMING_OPS;
		pmodel_timing_schedule(&core, &made.schedule, i, &instruction);
	}
	pmodel_timing_list_owners(&core, &made.schedule, TIMING_OPS,
				  (uint8_t *)&made.schedule.ops[TIMING_OPS]);
	return &made.schedule;
}

static void keep_cycles(void *cycles, unsigned int index, uint32_t own)
{
	((uint32_t *)cycles)[index] += own;
}

/* Takes as many ops at once as it can, and charges them unless @cycles is NULL. */
static void run_together(const struct batch *batch, uint32_t *cycles)
{
	const struct timing_schedule *schedule = schedule_of(batch);

	note(schedule->ops, batch->findings);
	for (unsigned int first = 0, end = 1; end <= TIMING_OPS; end++) {
		const struct finding *last = &batch->findings[end - 1];
		const bool strays = end == TIMING_OPS;
		const bool ends_run = pmodel_ends_run(schedule, end - 1, strays);

		if (!strays && !ends_run && !last->mispredicts && !last[1].fetch && !last[1].access)
			continue;
		pmodel_timing_follow(&timing, schedule, batch->addresses, first, end);
		pmodel_timing_dispatch(&timing, pmodel_usage_until(schedule, end - 1, strays));
		if (cycles)
			pmodel_timing_charge(&timing, schedule, first, end, strays, keep_cycles,
					     cycles);
		if (ends_run &&
		    (pmodel_timing_is_at_limit(&timing) || schedule->ops[end - 1].hazard))
			pmodel_timing_end_run(&timing, &schedule->ops[end - 1]);
		if (last->mispredicts)
			pmodel_timing_mispredict(&timing, last->level);
		if (cycles)
			cycles[end - 1] += pmodel_timing_charge_stop(&timing);
		if (strays)
			break;
		note(&schedule->ops[end], last + 1);
		pmodel_timing_take_back(&timing, pmodel_usage_waiting(schedule, end, false));
		first = end;
	}
}

enum cutting {
	ALONE,
	TOGETHER,
	UNCHARGED, /* together too */
	CUTTINGS
};

TEST(taking_ops_together_changes_no_cycle_and_no_slot)
{
	static uint32_t cycles[CUTTINGS][BATCHES][TIMING_OPS];
	static uint64_t totals[CUTTINGS][KINDS];
	static struct batch batch;

	for_each_part(nth) {
		memset(cycles, 0, sizeof(cycles));
		for (enum cutting cutting = ALONE; cutting < CUTTINGS; cutting++) {
			uint64_t seed = nth;

			restart();
			for (size_t i = 0; i < BATCHES; i++) {
				draw_batch(&seed, &batch);
				if (cutting != ALONE)
					run_together(&batch, cutting == TOGETHER
								     ? cycles[cutting][i]
								     : NULL);
				for (unsigned int op = 0; cutting == ALONE && op < TIMING_OPS; op++)
					cycles[cutting][i][op] = run_alone(&batch, op);
			}
			execute(INSTR(.class = CLASS_SLOW_FENCE), 0);
			elapsed();
			memcpy(totals[cutting], work, sizeof(work));
			assert_memory_equal(totals[cutting], totals[ALONE], sizeof(work));
		}
		assert_memory_equal(cycles[TOGETHER], cycles[ALONE], sizeof(cycles[ALONE]));
	}
}

TEST(a_chain_that_is_not_charged_is_waited_for_at_an_epoch_or_a_drain)
{
	const struct timing_instruction update = { .class = CLASS_SIMPLE,
						   .loads = true,
						   .stores = true,
						   .loads_address = true,
						   .stores_address = true };
	const uint64_t address = DATA;

	for_each_part(nth) {
		for (int through_memory = 0; through_memory < 2; through_memory++) {
			const struct timing_instruction link = through_memory ? update : chase;
			const double charged = pace(link) * MEASURED;

			restart();
			for (int i = 0; i < MEASURED; i++) {
				const struct timing_schedule *schedule = alone(placed(link));

				pmodel_timing_follow(&timing, schedule, &address, 0, 1);
				pmodel_timing_dispatch(&timing, schedule->ops->usage);
				if (pmodel_run_ends(schedule))
					pmodel_timing_end_run(&timing, schedule->ops);
			}
			pmodel_timing_advance(&timing);
			assert_pace((double)timing.clock, charged);
			pmodel_timing_drain(&timing);
			assert_between((double)timing.clock, charged - core.forward,
				       charged + core.forward);
		}
	}
}

TEST(no_count_goes_back_and_the_slots_add_up_to_the_cycles)
{
	static struct batch batch;

	for_each_part(nth) {
		uint64_t seed = 1000 + nth, of_ops = 0, slots = 0, all;

		for (size_t i = 0; i < BATCHES; i++) {
			draw_batch(&seed, &batch);
			for (unsigned int op = 0; op < TIMING_OPS; op++) {
				uint64_t before[KINDS];
				uint32_t cycles;

				memcpy(before, work, sizeof(work));
				cycles = run_alone(&batch, op);
				assert_int_equal(pmodel_timing_report(&timing, work), cycles);
				of_ops += cycles;
				for (size_t kind = PMUKIT_WORK_SLOTS_RETIRING; kind < KINDS; kind++)
					assert_in_range(work[kind], before[kind], UINT32_MAX);
			}
		}
		assert_int_equal(work[PMUKIT_WORK_COST], of_ops * PMUKIT_COST_PER_CYCLE);

		/* Slots are counted at dispatch, and a taken branch's when its epoch ends. */
		execute_nops(core.window);
		execute(fence, 0);
		elapsed();
		for (size_t use = 0; use < SLOT_USES; use++) {
			assert_true(work[PMUKIT_WORK_SLOTS_RETIRING + use] > 0);
			slots += work[PMUKIT_WORK_SLOTS_RETIRING + use];
		}
		all = timing.clock * core.width;
		assert_in_range(slots, all - SLOT_USES, all + core.width);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dependent_chain_takes_its_latencies),
		cmocka_unit_test(every_operand_is_waited_for_and_no_other_register),
		cmocka_unit_test(independent_operations_take_the_width_or_their_units),
		cmocka_unit_test(a_vector_wider_than_the_units_takes_them_twice),
		cmocka_unit_test(divisions_take_turns_at_one_divider),
		cmocka_unit_test(taken_branches_are_bound_by_the_front_end),
		cmocka_unit_test(a_load_waits_for_a_store_to_its_address_and_for_no_other),
		cmocka_unit_test(each_byte_has_its_own_place_however_it_is_addressed),
		cmocka_unit_test(a_chain_outlasts_the_range_of_its_times),
		cmocka_unit_test(misses_overlap_up_to_the_fill_buffers_but_a_chase_does_not),
		cmocka_unit_test(misses_overlap_only_within_the_window),
		cmocka_unit_test(a_later_load_waits_for_the_line_and_nothing_waits_for_a_store),
		cmocka_unit_test(a_load_takes_the_time_of_its_tlb_miss),
		cmocka_unit_test(streams_and_strides_cost_only_bandwidth),
		cmocka_unit_test(a_line_alone_is_noted_as_its_list_of_misses_is),
		cmocka_unit_test(write_backs_to_memory_take_bandwidth),
		cmocka_unit_test(a_misprediction_costs_its_penalty_after_its_inputs),
		cmocka_unit_test(a_misprediction_that_recurs_within_the_history_is_free),
		cmocka_unit_test(a_fetch_holds_dispatch_for_a_part_of_its_latency),
		cmocka_unit_test(rep_takes_its_start_and_its_length_or_until_its_lines_have_come),
		cmocka_unit_test(
			fences_wait_for_all_before_them_and_locks_and_pauses_hold_dispatch),
		cmocka_unit_test(taking_ops_together_changes_no_cycle_and_no_slot),
		cmocka_unit_test(a_chain_that_is_not_charged_is_waited_for_at_an_epoch_or_a_drain),
		cmocka_unit_test(no_count_goes_back_and_the_slots_add_up_to_the_cycles),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
