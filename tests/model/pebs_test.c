/* SPDX-License-Identifier: MIT */
/* PEBS: arming, the buffer, each record format, data sources and errata. */
#include "chip.h"

#include <pmukit/simulator.h>

#define WORD(offset) (chip.memory[BUFFER_WORD + (offset) / 8])

static struct chip chip;

/* RAX is 100, RCX 101, and so on in the order of their encoding; RFLAGS is 116. */
static const uint64_t registers[PMUKIT_MODEL_REGISTERS] = { 100, 101, 102, 103, 104, 105,
							    106, 107, 108, 109, 110, 111,
							    112, 113, 114, 115, 116 };

static uint64_t bytes_written(void)
{
	return chip.memory[DS_INDEX] - BUFFER_ADDRESS;
}

static void start(uint32_t counter, uint64_t event, uint64_t period)
{
	give_buffer(&chip, 4000);
	chip.memory[DS_RESET(counter)] = MINUS(period);
	wrmsr(&chip, WIDE_PMC(counter), MINUS(period));
	wrmsr(&chip, SELECT(counter), USER | event);
	wrmsr(&chip, PEBS_ENABLE, rdmsr(&chip, PEBS_ENABLE) | BIT(counter));
}

/* With a period of 1, the first arms the counter and the second is recorded. */
static void step_twice(struct pmukit_model_instruction instruction)
{
	step(&chip, instruction);
	step(&chip, instruction);
}

static void sample_a_load(void)
{
	static const uint64_t xmm[32] = { 1, [31] = 32 };

	step_twice(INSTRUCTION(.address = 0x401000, .next = 0x401004, .data_address = 0x7000,
			       .flags = PMUKIT_MODEL_LOAD, .cost = 40, .registers = registers,
			       .xmm = xmm));
}

TEST(overflow_arms_and_the_next_occurrence_is_recorded)
{
	power_on(&chip, "skylake");
	start(0, 0xc0, 100);
	run_instructions(&chip, 100);
	assert_int_equal(bytes_written(), 0);
	assert_int_equal(rdmsr(&chip, STATUS), 1);
	run_instructions(&chip, 1);
	assert_int_equal(bytes_written(), 200);
	assert_int_equal(rdmsr(&chip, STATUS), 0);
	assert_int_equal(rdmsr(&chip, PMC(0)), MINUS(100));
	run_instructions(&chip, 3 * 101 + 7);
	assert_int_equal(bytes_written(), 800);
	assert_int_equal(rdmsr(&chip, PMC(0)), MINUS(93));
	assert_false(took_nmi(&chip));
}

TEST(precise_distribution_records_the_occurrence_that_overflows)
{
	power_on(&chip, "sapphirerapids");
	start(0, 0xc4, 100);
	run(&chip, PMUKIT_WORK_JUMP, 1000);
	assert_int_equal(bytes_written(), 10 * 32);

	power_on(&chip, "sapphirerapids");
	start(1, 0xc4, 100);
	run(&chip, PMUKIT_WORK_JUMP, 1000);
	assert_int_equal(bytes_written(), 9 * 32);
}

TEST(writing_the_counter_or_clearing_its_enable_disarms_it)
{
	power_on(&chip, "skylake");
	start(0, 0xc0, 5);
	run_instructions(&chip, 5);
	wrmsr(&chip, WIDE_PMC(0), MINUS(5));
	run_instructions(&chip, 5);
	wrmsr(&chip, PEBS_ENABLE, 0);
	wrmsr(&chip, PEBS_ENABLE, 1);
	run_instructions(&chip, 5);
	assert_int_equal(bytes_written(), 0);
}

TEST(threshold_interrupts_and_a_full_buffer_skips_without_reload)
{
	power_on(&chip, "skylake");
	start(0, 0xc0, 9);
	chip.memory[DS_THRESHOLD] = BUFFER_ADDRESS + 400;
	chip.memory[DS_MAXIMUM] = BUFFER_ADDRESS + 599;
	run_instructions(&chip, 19);
	assert_false(took_nmi(&chip));
	run_instructions(&chip, 1);
	assert_true(took_nmi(&chip));
	assert_int_equal(rdmsr(&chip, STATUS), BIT(62));

	run_instructions(&chip, 1000);
	assert_false(took_nmi(&chip));
	assert_int_equal(bytes_written(), 400);
	assert_int_equal(rdmsr(&chip, PMC(0)), 991);
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_PEBS_ASSISTS), 3);
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_PEBS_SKIPPED), 1);
}

TEST(formats_1_to_3_grow_at_the_end)
{
	static const char *const parts[] = { "sandybridge", "haswell", "skylake" };
	static const uint64_t first[] = {
		116, 0x401004, 100, 103, 101, 102, 106, 107, 105, 104, 108
	};
	static const uint64_t sizes[] = { 176, 192, 200 };

	for (size_t i = 0; i < 3; i++) {
		power_on(&chip, parts[i]);
		start(0, 0x81d0, 1);
		wrmsr(&chip, WIDE_PMC(1), MINUS(1));
		wrmsr(&chip, SELECT(1), USER | 0xc0);
		assert_int_equal(pmukit_model_needs(chip.model),
				 PMUKIT_MODEL_NEEDS_DATA | PMUKIT_MODEL_NEEDS_REGISTERS);
		sample_a_load();
		assert_int_equal(bytes_written(), sizes[i]);
		assert_memory_equal(&WORD(0), first, sizeof(first));
		assert_int_equal(WORD(0x88), 115);
		assert_int_equal(WORD(0x90), i < 2 ? 3 : 1);
		assert_int_equal(WORD(0x98), i >= 1 ? 0x7000 : 0);
		assert_int_equal(WORD(0xb0), i >= 1 ? 0x401000 : 0);
		assert_int_equal(WORD(0xc0), i == 2 ? 20 : 0);
	}
}

TEST(adaptive_record_holds_the_groups_asked_for)
{
	power_on(&chip, "graniterapids");
	wrmsr(&chip, 0x14cf, 8);
	wrmsr(&chip, 0x14ce, 0x7f0005);
	branch(&chip, PMUKIT_WORK_JUMP, 0x500, 0x600);
	start(1, BIT(34) | 0x81d0, 1);
	wrmsr(&chip, PEBS_DATA_CFG, 0x0800000f);
	assert_int_equal(pmukit_model_needs(chip.model), 7);
	sample_a_load();

	assert_int_equal(bytes_written(), 32 + 32 + 144 + 256 + 9 * 24);
	assert_int_equal(WORD(0), bytes_written() << 48 | UINT64_C(10) << 32 | 0x0800000f);
	assert_int_equal(WORD(0x08), 0x401000);
	assert_int_equal(WORD(0x10), 2);
	assert_int_equal(WORD(0x18), 21);
	assert_int_equal(WORD(0x20), 0x7000);
	assert_int_equal(WORD(0x40), 116);
	assert_int_equal(WORD(0x48), 0x401004);
	assert_memory_equal(&WORD(0x50), registers, 16 * sizeof(registers[0]));
	assert_int_equal(WORD(0xd0), 1);
	assert_int_equal(WORD(0x1c8), 32);
	assert_int_equal(WORD(0x1d0), 0x500);
	assert_int_equal(WORD(0x1d8), 0x600);
	assert_int_equal(WORD(0x1d0 + 8 * 24), 0);
}

TEST(a_counter_without_its_adaptive_bit_writes_the_basic_group)
{
	power_on(&chip, "icelake");
	start(1, 0x81d0, 1);
	wrmsr(&chip, PEBS_DATA_CFG, 3);
	assert_int_equal(pmukit_model_needs(chip.model), 0);
	sample_a_load();
	assert_int_equal(WORD(0), UINT64_C(32) << 48);
}

TEST(fixed_counters_reload_from_their_formats_place)
{
	static const char *const parts[] = { "icelake", "graniterapids", "skylake" };
	static const uint64_t after[] = { MINUS(0x80), MINUS(0x140), 1 };

	for (size_t i = 0; i < 3; i++) {
		power_on(&chip, parts[i]);
		give_buffer(&chip, 4000);
		chip.memory[0x88 / 8] = MINUS(0x80);
		chip.memory[0x148 / 8] = MINUS(0x140);
		wrmsr(&chip, FIXED(1), MINUS(3));
		wrmsr(&chip, FIXED_CTRL, 0x20);
		wrmsr(&chip, PEBS_ENABLE, BIT(33));
		wrmsr(&chip, GLOBAL_CTRL, BIT(33));
		run_instructions(&chip, 4);
		assert_int_equal(rdmsr(&chip, FIXED(1)), after[i]);
	}
}

TEST(counters_that_trigger_together_share_one_record)
{
	power_on(&chip, "skylake");
	start(0, 0xc0, 10);
	start(1, 0xc4, 10);
	run(&chip, PMUKIT_WORK_CALL, 11);
	assert_int_equal(bytes_written(), 200);
	assert_int_equal(WORD(0x90), 3);
}

TEST(only_precise_events_on_their_counters_write_records)
{
	static const struct {
		const char *part;
		uint64_t event;
		uint32_t counter;
		bool works;
	} rows[] = {
		{ "skylake", 0x003c, 0, false },    { "skylake", 0x108000c0, 0, true },
		{ "skylake", 0x108001c0, 0, true }, { "broadwell", 0x01c0, 0, false },
		{ "icelake", 0x003c, 7, true },	    { "sapphirerapids", 0x00c0, 0, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		power_on(&chip, rows[i].part);
		start(rows[i].counter, rows[i].event, 128);
		run_instructions(&chip, 200);
		assert_int_equal(bytes_written() != 0, rows[i].works);
		assert_int_equal(problem(&chip), rows[i].works ? 0 : PMUKIT_MODEL_WRONG_COUNTER);
	}
}

TEST(load_latency_counts_the_simulated_sources_above_its_threshold)
{
	static const uint64_t work[KINDS] = { [PMUKIT_WORK_LOADS_FROM_L1] = 1000, 200, 30, 4 };
	static const uint64_t totals[][2] = { { 0, 1234 }, { 4, 1234 }, { 5, 234 }, { 14, 234 },
					      { 15, 34 },  { 44, 34 },	{ 45, 4 },  { 204, 4 },
					      { 205, 0 },  { 65535, 0 } };
	static const char *const parts[] = { "ivybridge", "skylake", "sapphirerapids",
					     "alderlake-e" };

	assert_int_equal(pmukit_simulator_latency(PMUKIT_MODEL_FROM_L1), 5);
	assert_int_equal(pmukit_simulator_latency(PMUKIT_MODEL_FROM_L2), 15);
	assert_int_equal(pmukit_simulator_latency(PMUKIT_MODEL_FROM_L3), 45);
	assert_int_equal(pmukit_simulator_latency(PMUKIT_MODEL_FROM_DRAM), 205);
	for (size_t i = 0; i < ARRAY_SIZE(parts) * ARRAY_SIZE(totals); i++) {
		const char *name = parts[i / ARRAY_SIZE(totals)];
		const struct pmukit_model_part *part = pmukit_model_part_named(name);
		uint64_t event = strcmp(name, "alderlake-e") ? 0x01cd : 0x05d0;
		uint64_t threshold = totals[i % ARRAY_SIZE(totals)][0];
		uint64_t total = totals[i % ARRAY_SIZE(totals)][1];

		assert_int_equal(pmukit_model_grade(part, event, threshold),
				 PMUKIT_GRADE_SIMULATED);
		assert_int_equal(pmukit_simulator_needed(part, event, threshold),
				 PMUKIT_SIMULATE_CACHES);
		assert_int_equal(pmukit_model_total(part, event, threshold, work, KINDS), total);

		power_on(&chip, name);
		wrmsr(&chip, 0x3f6, threshold);
		wrmsr(&chip, WIDE_PMC(1), MINUS(10001));
		wrmsr(&chip, SELECT(1), USER | event);
		assert_int_equal(pmukit_model_room(chip.model, work, KINDS),
				 total ? 10000 / total : PMUKIT_MODEL_UNLIMITED);
		pmukit_model_retire(chip.model, work, KINDS);
		assert_int_equal(rdmsr(&chip, PMC(1)), MINUS(10001) + total);

		wrmsr(&chip, 0x3f6, 100);
		pmukit_model_retire(chip.model, work, KINDS);
		assert_int_equal(rdmsr(&chip, PMC(1)), MINUS(10001) + total + 4);
	}
}

TEST(a_step_with_its_own_work_counts_that_and_nothing_else)
{
	static const uint64_t work[KINDS] = { [PMUKIT_WORK_COST] = 7 * PMUKIT_COST_PER_CYCLE,
					      [PMUKIT_WORK_INSTRUCTIONS] = 1,
					      [PMUKIT_WORK_STORES] = 1,
					      [PMUKIT_WORK_LOADS_FROM_L2] = 1 };
	struct pmukit_model_instruction load = { .flags = PMUKIT_MODEL_LOAD,
						 .cost = 400,
						 .source = PMUKIT_MODEL_FROM_L2,
						 .latency = 15,
						 .work = work,
						 .kinds = KINDS };

	power_on(&chip, "ivybridge");
	wrmsr(&chip, 0x3f6, 10);
	wrmsr(&chip, SELECT(0), USER | 0x81d0);
	wrmsr(&chip, SELECT(1), USER | 0x01cd);
	wrmsr(&chip, SELECT(3), USER | 0x02cd);
	step(&chip, load);
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_CYCLES), 7);
	assert_int_equal(rdmsr(&chip, PMC(0)), 0);
	assert_int_equal(rdmsr(&chip, PMC(1)), 1);
	assert_int_equal(rdmsr(&chip, PMC(3)), 1);

	load.kinds = PMUKIT_WORK_STORES;
	step(&chip, load);
	assert_int_equal(rdmsr(&chip, PMC(1)), 1);
	assert_int_equal(rdmsr(&chip, PMC(3)), 1);

	load.work = NULL;
	load.flags |= PMUKIT_MODEL_STORE;
	step(&chip, load);
	assert_int_equal(rdmsr(&chip, PMC(0)), 1);
	assert_int_equal(rdmsr(&chip, PMC(1)), 2);
	assert_int_equal(rdmsr(&chip, PMC(3)), 2);
}

TEST(load_latency_counts_slow_loads_and_needs_its_enable_bit)
{
	struct pmukit_model_instruction load = { .data_address = 0x7000,
						 .flags = PMUKIT_MODEL_LOAD,
						 .latency = 30 };

	power_on(&chip, "sandybridge");
	start(3, 0x01cd, 1);
	wrmsr(&chip, 0x3f6, 30);
	step_twice(load);
	assert_int_equal(bytes_written(), 0);
	load.latency = 31;
	step_twice(load);
	assert_int_equal(WORD(0x98) | WORD(0xa0) | WORD(0xa8), 0);
	wrmsr(&chip, PEBS_ENABLE, BIT(35) | BIT(3));
	step_twice(load);
	assert_int_equal(WORD(176 + 0x98), 0x7000);
	assert_int_equal(WORD(176 + 0xa0), 1);
	assert_int_equal(WORD(176 + 0xa8), 31);
}

TEST(data_sources_use_each_cores_codes)
{
	enum {
		LOAD = PMUKIT_MODEL_LOAD,
		STORE = PMUKIT_MODEL_STORE,
		MISS = PMUKIT_MODEL_STLB_MISS
	};
	static const struct {
		const char *part;
		uint64_t event, enable;
		uint32_t counter, flags;
		uint8_t source;
		uint64_t offset, code;
	} rows[] = {
		{ "haswell", 0x01cd, BIT(35), 3, LOAD, PMUKIT_MODEL_FROM_REMOTE_CACHE, 0xa0, 0x08 },
		{ "skylake", 0x01cd, BIT(33), 1, LOAD, PMUKIT_MODEL_FROM_REMOTE_CACHE, 0xa0, 0x0c },
		{ "icelake", 0x4000001cd, 0, 1, LOAD | MISS, PMUKIT_MODEL_FROM_PEER_CACHE, 0x28,
		  0x17 },
		{ "alderlake-e", 0x4000005d0, 0, 1, LOAD | MISS, PMUKIT_MODEL_FROM_PEER_CACHE, 0x28,
		  0x26 },
		{ "sandybridge", 0x02cd, BIT(63), 3, STORE | MISS, PMUKIT_MODEL_FROM_L1, 0xa0,
		  0x11 },
		{ "sandybridge", 0x02cd, 0, 3, STORE, PMUKIT_MODEL_FROM_L1, 0xa0, 0 },
		{ "haswell", 0x82d0, 0, 0, STORE | MISS, PMUKIT_MODEL_FROM_L1, 0xa0, 0x01 },
		{ "sapphirerapids", 0x4000002cd, 0, 0, STORE, PMUKIT_MODEL_FROM_L2, 0x28, 0x03 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		power_on(&chip, rows[i].part);
		wrmsr(&chip, PEBS_ENABLE, rows[i].enable);
		if (rows[i].event & BIT(34))
			wrmsr(&chip, PEBS_DATA_CFG, 1);
		start(rows[i].counter, rows[i].event, 1);
		step_twice(INSTRUCTION(.flags = rows[i].flags, .source = rows[i].source,
				       .latency = 9));
		assert_int_not_equal(bytes_written(), 0);
		assert_int_equal(WORD(rows[i].offset), rows[i].code);
		assert_int_equal(problem(&chip), 0);
	}
}

TEST(sapphire_rapids_needs_the_helper_event_for_a_source)
{
	struct pmukit_model_instruction load = { .flags = PMUKIT_MODEL_LOAD,
						 .source = PMUKIT_MODEL_FROM_L2,
						 .latency = 14 };

	power_on(&chip, "sapphirerapids");
	wrmsr(&chip, PEBS_DATA_CFG, 1);
	start(1, BIT(34) | 0x01cd, 1);
	step_twice(load);
	assert_int_equal(WORD(0x28), 0);
	assert_int_equal(problem(&chip), PMUKIT_MODEL_ERRATUM);
	wrmsr(&chip, SELECT(0), USER | 0x8203);
	step_twice(load);
	assert_int_equal(WORD(64 + 0x28), 3);
	assert_int_equal(WORD(64 + 0x30), 0xe0000000e);
	assert_int_equal(problem(&chip), 0);
}

TEST(unlucky_periods_double_precise_instruction_records)
{
	static const struct {
		const char *part;
		uint64_t period, records;
	} rows[] = {
		{ "haswell", 127, 2 },	 { "haswell", 129, 1 },	  { "broadwell", 64, 2 },
		{ "broadwell", 129, 2 }, { "broadwell", 192, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		power_on(&chip, rows[i].part);
		start(1, 0x01c0, rows[i].period);
		run_instructions(&chip, rows[i].period + 1);
		assert_int_equal(bytes_written(), 192 * rows[i].records);
		assert_int_equal(problem(&chip), rows[i].records == 2 ? PMUKIT_MODEL_ERRATUM : 0);
	}
}

TEST(old_sandy_bridge_microcode_writes_no_record)
{
	power_on_with(&chip, "sandybridge-ep", OPTIONS(.microcode = 0x70b));
	start(0, 0xc0, 10);
	run_instructions(&chip, 100);
	assert_int_equal(bytes_written(), 0);
	assert_int_equal(problem(&chip), PMUKIT_MODEL_ERRATUM);
}

TEST(unreachable_memory_is_reported)
{
	power_on(&chip, "skylake");
	start(0, 0xc0, 10);
	wrmsr(&chip, 0x600, 0);
	run_instructions(&chip, 100);
	assert_int_equal(problem(&chip), PMUKIT_MODEL_MISUSE);

	start(0, 0xc0, 10);
	chip.memory[DS_INDEX] = 8;
	run_instructions(&chip, 100);
	assert_int_equal(problem(&chip), PMUKIT_MODEL_MISUSE);
	assert_int_equal(chip.memory[DS_INDEX], 8);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(overflow_arms_and_the_next_occurrence_is_recorded),
		cmocka_unit_test(precise_distribution_records_the_occurrence_that_overflows),
		cmocka_unit_test(writing_the_counter_or_clearing_its_enable_disarms_it),
		cmocka_unit_test(threshold_interrupts_and_a_full_buffer_skips_without_reload),
		cmocka_unit_test(formats_1_to_3_grow_at_the_end),
		cmocka_unit_test(adaptive_record_holds_the_groups_asked_for),
		cmocka_unit_test(a_counter_without_its_adaptive_bit_writes_the_basic_group),
		cmocka_unit_test(fixed_counters_reload_from_their_formats_place),
		cmocka_unit_test(counters_that_trigger_together_share_one_record),
		cmocka_unit_test(only_precise_events_on_their_counters_write_records),
		cmocka_unit_test(load_latency_counts_the_simulated_sources_above_its_threshold),
		cmocka_unit_test(a_step_with_its_own_work_counts_that_and_nothing_else),
		cmocka_unit_test(load_latency_counts_slow_loads_and_needs_its_enable_bit),
		cmocka_unit_test(data_sources_use_each_cores_codes),
		cmocka_unit_test(sapphire_rapids_needs_the_helper_event_for_a_source),
		cmocka_unit_test(unlucky_periods_double_precise_instruction_records),
		cmocka_unit_test(old_sandy_bridge_microcode_writes_no_record),
		cmocka_unit_test(unreachable_memory_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
