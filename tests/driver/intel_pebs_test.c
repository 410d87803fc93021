/* SPDX-License-Identifier: MIT */
/* PEBS: arming, short periods, auto-reload, batches and collisions. */
#include "support.h"

enum ds_offset {
	DS_BASE = 0x20,
	DS_INDEX = 0x28,
	DS_MAXIMUM = 0x30,
	DS_THRESHOLD = 0x38,
	DS_RESET = 0x40,
};

#define PRECISE(event, every, ...) \
	ATTR(.config = (event), .period = (every), .precise = 1, __VA_ARGS__)

static uint64_t ds(struct rig *rig, size_t offset)
{
	return ((const uint64_t *)rig_msr(rig, DS_AREA))[offset / 8];
}

static uint64_t assists(const struct rig *rig)
{
	return pmukit_model_statistic(rig->model, PMUKIT_MODEL_PEBS_ASSISTS);
}

TEST(short_stretches_take_a_plain_interrupt_instead_of_an_assist)
{
	static const uint64_t events[] = { BRANCHES, INSTRUCTIONS };

	for (size_t i = 0; i < 4; i++) {
		bool optimised = i % 2;
		struct rig *rig =
			rig_open("icelake", OPTIONS(.model.flags = PMUKIT_MODEL_LEGACY_WRITES,
						    .driver.workarounds_off =
							    optimised ? 0 : PMUKIT_FIX_SHORT_PEBS));
		struct pmukit_event *event = rig_start(rig, PRECISE(events[i / 2], 5000000000));

		assert_int_equal(counter_of(rig, event), i / 2 ? 32 : 0);
		run_branches(rig, 4999999990);
		assert_int_equal(rig->nr_samples, 0);
		for (uint64_t address = 0x1000; !rig->nr_samples; address++)
			rig_branch(rig, PMUKIT_WORK_JUMP, address, address + 1);
		assert_int_equal(rig->nr_nmis, 3);
		assert_int_equal(assists(rig), optimised ? 1 : 3);
		assert_int_equal(rig_info(rig).pebs_assists_saved, optimised ? 2 : 0);
		assert_int_equal(rig_info(rig).pebs_records_dropped, optimised ? 0 : 2);
		assert_int_equal(rig_sample(rig, 0)->period, 5000000000);
		assert_int_equal(count_of(rig, event), 5000000000);
		/* Each assist costs the event that it is armed for. */
		assert_int_equal(rig_sample(rig, 0)->ip, 0x1000 + 9 + assists(rig));
		rig_close(rig);
	}
}

TEST(above_the_maximum_period_there_is_no_auto_reload_and_no_early_sample)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *event =
			rig_start(rig, PRECISE(BRANCHES, BIT(49), .flags = PMUKIT_BATCH_SAMPLES));

		run_branches(rig, BIT(49) - 1);
		assert_int_equal(rig->nr_samples, 0);
		if (rig_info(rig).pebs_format == 15)
			assert_int_equal((uint32_t)rig_msr(rig, 0x1903), 0);
		else
			assert_int_equal(ds(rig, DS_RESET), 0);
		assert_int_equal(count_of(rig, event), BIT(49) - 1);
		run_branches(rig, 40);
		assert_int_equal(rig->nr_samples, 1);
		assert_int_equal(assists(rig), 1);
		rig_close(rig);
	}
}

TEST(switching_fixed_counter_1_to_pebs_changes_two_bits_before_counting_resumes)
{
	struct rig *rig = rig_open("icelake", OPTIONS(.driver.flags = PMUKIT_CPU_LEGACY_WRITES));
	uint64_t control, enable;

	rig_start(rig, PRECISE(INSTRUCTIONS, 2000000000));
	start_raw(rig, 0x0400);
	rig_start(rig, PRECISE(CYCLES, 3000000000));
	control = rig_msr(rig, FIXED_CTRL);
	enable = rig_msr(rig, PEBS_ENABLE);
	assert_int_equal(enable, FIXED(0));
	rig_forget(rig);
	rig_inject(rig, CYCLES, 0, 2147483647);
	assert_int_equal(rig_msr(rig, FIXED_CTRL), control ^ BIT(7));
	assert_int_equal(rig_msr(rig, PEBS_ENABLE), enable ^ BIT(33));
	assert_true(rig_write_position(rig, PEBS_ENABLE, enable ^ BIT(33)) <
		    rig_write_position(rig, GLOBAL_CTRL, FIXED(0) | FIXED(1) | FIXED(3)));
	rig_inject(rig, CYCLES, 0, 900000000);
	assert_int_equal(rig->nr_samples, 1);
	assert_int_equal(rig_msr(rig, FIXED_CTRL), control);
	assert_int_equal(rig_msr(rig, PEBS_ENABLE), enable);
	rig_close(rig);
}

TEST(under_auto_reload_the_count_is_the_readings_plus_a_period_per_record)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *event =
		rig_start(rig, PRECISE(BRANCHES, 1000, .flags = PMUKIT_BATCH_SAMPLES));

	assert_int_equal(ds(rig, DS_RESET), NEGATIVE(1000));
	run_branches(rig, 3603);
	assert_int_equal(rig_msr(rig, PMC), NEGATIVE(400));
	assert_int_equal(rig->nr_samples, 0);
	assert_int_equal(count_of(rig, event), 3600);
	assert_int_equal(rig->nr_samples, 3);
	assert_true(rig_sample(rig, 0)->flags & PMUKIT_SAMPLE_DEFERRED);
	assert_int_equal(count_of(rig, event), 3600);

	/* What remains of the period survives time off the counter. */
	remove_group(rig, event);
	add(rig, NULL, event);
	assert_int_equal(rig_msr(rig, PMC), NEGATIVE(400));
	rig_close(rig);
}

TEST(an_armed_pebs_counter_gives_no_sample_in_a_plain_counters_interrupt)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *plain =
			rig_start(rig, ATTR(.config = BRANCHES, .period = 1000));
		struct pmukit_event *precise;

		/* Counters 0 and 1 may record the very branch that overflows them. */
		rig_start(rig, PRECISE(BRANCHES, 50000));
		precise = rig_start(rig, PRECISE(BRANCHES, 1000));
		run_branches(rig, 1000);
		assert_int_equal(rig->nr_samples, 1);
		assert_ptr_equal(rig_sample(rig, 0)->event, plain);
		run_branches(rig, 1);
		assert_ptr_equal(rig_sample(rig, 1)->event, precise);
		rig_close(rig);
	}
}

static void check_collision(const char *part, uint32_t second_level, uint32_t flags,
			    uint64_t samples, uint64_t lost)
{
	struct rig *rig = rig_open(part, NULL);
	struct pmukit_event *first = rig_start(rig, PRECISE(BRANCHES, 1000, .flags = flags));

	rig_start(rig, ATTR(.config = BRANCHES, .period = 1000, .precise = second_level,
			    .flags = flags));
	rig->hold_interrupts = true;
	run_branches(rig, 1001);
	assert_int_equal(((const uint64_t *)ds(rig, DS_BASE))[0x90 / 8] & 3, 3);
	rig_deliver(rig);
	assert_int_equal(rig_samples_of(rig, first), samples);
	assert_int_equal(rig_read(rig, first).lost_samples, lost);
	run_branches(rig, 500);
	assert_int_equal(count_of(rig, first), 1500);
	rig_close(rig);
}

TEST(a_record_for_two_counters_is_lost_on_haswell_and_two_samples_on_skylake)
{
	check_collision("haswell", 1, 0, 0, 1);
	check_collision("haswell", 1, PMUKIT_NO_AUTO_RELOAD, 0, 1);
	check_collision("skylake", 1, 0, 1, 0);
	check_collision("haswell", 0, 0, 1, 0);
}

TEST(a_counter_that_was_merely_armed_in_a_collision_is_not_counted_twice)
{
	for (unsigned int late = 0; late <= 1; late++) {
		struct rig *rig = rig_open("broadwell", NULL);
		struct pmukit_event *branches = rig_start(rig, PRECISE(BRANCHES, 1000));
		struct pmukit_event *loads = rig_start(rig, PRECISE(LOADS, 1000));

		rig->hold_interrupts = late;
		rig_run(rig, PMUKIT_WORK_LOADS, 1000);
		run_branches(rig, 1001);
		rig_run(rig, PMUKIT_WORK_LOADS, 11);
		rig_deliver(rig);
		assert_int_equal(count_of(rig, branches), 1000);
		assert_int_equal(count_of(rig, loads), 1010);
		assert_int_equal(rig_samples_of(rig, loads), 1);
		rig_close(rig);
	}
}

TEST(an_old_record_that_names_nobody_goes_to_the_only_precise_event_or_is_dropped)
{
	for (unsigned int others = 0; others <= 1; others++) {
		struct rig *rig = rig_open("haswell", NULL);

		rig_start(rig, PRECISE(BRANCHES, 1000));
		if (others)
			rig_start(rig, PRECISE(BRANCHES, 5000));
		rig->hold_interrupts = true;
		run_branches(rig, 1001);
		((uint64_t *)ds(rig, DS_BASE))[0x90 / 8] = 0;
		rig_deliver(rig);
		assert_int_equal(rig->nr_samples, !others);
		assert_int_equal(rig_info(rig).pebs_records_dropped, others);
		rig_close(rig);
	}
}

TEST(large_pebs_interrupts_near_the_end_of_the_buffer_while_every_event_can_wait)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *other;

	rig_start(rig, PRECISE(BRANCHES, 99, .flags = PMUKIT_BATCH_SAMPLES));
	assert_int_equal(ds(rig, DS_MAXIMUM) - ds(rig, DS_BASE), 65400);
	assert_int_equal(ds(rig, DS_THRESHOLD) - ds(rig, DS_BASE), 64600);
	run_branches(rig, 32299);
	assert_int_equal(rig->nr_nmis, 0);
	run_branches(rig, 1);
	assert_int_equal(rig->nr_nmis, 1);
	assert_int_equal(rig->nr_samples, 323);

	other = rig_start(rig, ATTR(.config = LOADS, .frequency = 1000, .precise = 1,
				    .flags = PMUKIT_BATCH_SAMPLES));
	assert_int_equal(ds(rig, DS_THRESHOLD) - ds(rig, DS_BASE), 200);
	remove_group(rig, other);
	assert_int_equal(ds(rig, DS_THRESHOLD) - ds(rig, DS_BASE), 64600);
	run_branches(rig, 200);
	switch_to(rig, NULL);
	assert_int_equal(rig->nr_samples, 325);
	rig_close(rig);
}

TEST(a_buffer_that_fills_up_loses_samples_but_no_count)
{
	struct rig *rig = rig_open("skylake", OPTIONS(.driver.pebs_memory_size = 4096));
	struct pmukit_event *event =
		rig_start(rig, PRECISE(BRANCHES, 99, .flags = PMUKIT_BATCH_SAMPLES));

	rig->hold_interrupts = true;
	run_branches(rig, 10000);
	rig->hold_interrupts = false;
	rig_deliver(rig);
	assert_int_equal(rig->nr_samples, 17);
	assert_int_equal(count_of(rig, event), 10000 - 17);
	assert_int_equal(rig_read(rig, event).lost_samples, 82);
	run_branches(rig, 1000);
	assert_in_range(rig_read(rig, event).samples, 17 + 9, 17 + 10);
	assert_int_equal(count_of(rig, event) + rig_read(rig, event).samples, 11000);
	rig_close(rig);
}

TEST(adaptive_records_hold_what_any_event_needs_and_are_drained_before_that_changes)
{
	static const uint64_t registers[PMUKIT_MODEL_REGISTERS] = { [1] = 0xC0FFEE };
	struct rig *rig = rig_open("icelake", NULL);

	rig_start(rig, PRECISE(BRANCHES, 10, .flags = PMUKIT_BATCH_SAMPLES,
			       .sample = PMUKIT_SAMPLE_REGISTERS));
	run_branches(rig, 32);
	rig_start(rig, PRECISE(LOADS, 1000, .flags = PMUKIT_BATCH_SAMPLES,
			       .sample = PMUKIT_SAMPLE_ADDRESS));
	assert_int_equal(rig->nr_samples, 2);
	assert_int_equal(rig_sample(rig, 1)->nr_raw, 176 / 8);
	assert_int_equal(rig_msr(rig, PEBS_DATA_CFG), 0x3);

	while (ds(rig, DS_INDEX) == ds(rig, DS_BASE))
		rig_step(rig, INSTRUCTION(.branch = PMUKIT_WORK_JUMP, .registers = registers));
	assert_int_equal(ds(rig, DS_INDEX) - ds(rig, DS_BASE), 208);
	assert_int_equal(((const uint64_t *)ds(rig, DS_BASE))[0x58 / 8], 0xC0FFEE);
	switch_to(rig, NULL);
	assert_int_equal(rig_sample(rig, 2)->registers[2], 0xC0FFEE);
	assert_int_equal(rig_sample(rig, 2)->valid, PMUKIT_SAMPLE_REGISTERS);
	rig_close(rig);
}

TEST(fixed_counter_0_reloads_from_the_place_that_its_format_gives)
{
	for (uint32_t format = 4; format <= 5; format++) {
		struct rig *rig = rig_open(format == 4 ? "sapphirerapids" : "graniterapids", NULL);
		struct pmukit_event *event = rig_start(rig, PRECISE(0x0100, 1000));

		assert_int_equal(rig_info(rig).pebs_format, format);
		assert_int_equal(ds(rig, format == 4 ? 0x80 : 0x140), NEGATIVE(1000));
		run_instructions(rig, 5500);
		assert_int_equal(rig->nr_samples, 5);
		assert_int_equal(count_of(rig, event), 5500);
		rig_close(rig);
	}
}

TEST(every_format_gives_the_instruction_and_its_registers)
{
	/* From a sample's order to the model's. */
	static const uint8_t order[18] = { 0,  3, 1, 2,	 6,  7,	 5,  4,	 0,
					   16, 8, 9, 10, 11, 12, 13, 14, 15 };
	const uint32_t wanted = PMUKIT_SAMPLE_REGISTERS | PMUKIT_SAMPLE_XMM | PMUKIT_SAMPLE_TSC;
	uint64_t registers[PMUKIT_MODEL_REGISTERS], xmm[32];

	for (size_t i = 0; i < ARRAY_SIZE(xmm); i++)
		xmm[i] = registers[i % ARRAY_SIZE(registers)] = 0x100 + i;
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig = rig_open(part->name, NULL);
		uint32_t format = rig_info(rig).pebs_format;
		const struct pmukit_sample *sample;

		rig_start(rig, PRECISE(BRANCHES, 100, .sample = wanted));
		while (!rig->nr_samples)
			rig_step(rig, INSTRUCTION(.address = 0x1000, .next = 0x2000, .cost = 4,
						  .branch = PMUKIT_WORK_JUMP,
						  .registers = registers, .xmm = xmm));
		sample = rig_sample(rig, 0);
		assert_int_equal(sample->ip, format == 1 ? 0x2000 : 0x1000);
		assert_int_equal(sample->flags, format == 1 ? 0 : PMUKIT_SAMPLE_EXACT_IP);
		assert_int_equal(sample->valid, PMUKIT_SAMPLE_REGISTERS |
							(format >= 3 ? PMUKIT_SAMPLE_TSC : 0) |
							(format >= 4 ? PMUKIT_SAMPLE_XMM : 0));
		for (size_t i = 0; i < ARRAY_SIZE(order); i++)
			assert_int_equal(sample->registers[i],
					 i == 8 ? 0x2000 : registers[order[i]]);
		if (format >= 3)
			assert_in_range(sample->tsc, 99, 101);
		if (format >= 4)
			assert_memory_equal(sample->xmm, xmm, sizeof(xmm));
		rig_close(rig);
	}
}

TEST(precise_cycles_become_a_retiring_event_before_ice_lake)
{
	static const struct {
		const char *part;
		uint32_t level;
		uint64_t select;
	} cases[] = { { "sandybridge", 2, 0x108001C2 },
		      { "haswell", 1, 0x108001C2 },
		      { "skylake", 2, 0x108000C0 },
		      { "ivybridge", 3, 0x108001C0 },
		      { "skylake", 3, 0x108001C0 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);
		struct pmukit_event *event = rig_start(
			rig, ATTR(.config = CYCLES, .period = 1000, .precise = cases[i].level));
		uint32_t counter = cases[i].level == 3;

		assert_int_equal(counter_of(rig, event), counter);
		assert_int_equal(rig_msr(rig, PERFEVTSEL + counter), cases[i].select | 0x430000);
		run_instructions(rig, 3500);
		assert_int_equal(rig->nr_samples, 3);
		assert_int_equal(rig_refusal(rig, PRECISE(cases[i].select, 1000), NULL), 0);
		rig_close(rig);
	}
}

TEST(precise_events_have_their_own_counters)
{
	static const struct {
		const char *part;
		uint64_t config;
		uint32_t level;
		uint64_t counters; /* 0 if refused */
	} cases[] = {
		{ "sandybridge", INSTRUCTIONS, 3, 0 },
		{ "sandybridge", 0x02CD, 1, 0x8 },
		{ "skylake", INSTRUCTIONS, 1, 0xF },
		{ "skylake", 0x0300, 1, 0 },
		{ "skylake", 0x08A3, 1, 0 },
		{ "skylake", 0x010000C4, 1, 0 },
		{ "skylake", BRANCHES | BIT(32), 1, 0 },
		{ "icelake", 0x010000C4, 1, 0xFF },
		{ "icelake", 0x01C0, 1, FIXED(0) },
		{ "icelake", INSTRUCTIONS, 2, 0xFF | FIXED(0) },
		{ "icelake", INSTRUCTIONS, 3, FIXED(0) },
		{ "icelake", BRANCHES, 3, 0xFF },
		{ "sapphirerapids", INSTRUCTIONS, 2, 0xFE },
		{ "sapphirerapids", INSTRUCTIONS, 3, FIXED(0) },
		{ "sapphirerapids", 0x0100, 3, FIXED(0) },
		{ "sapphirerapids", BRANCHES, 3, 0x1 },
		{ "sapphirerapids", 0x02CD, 1, 0x1 },
		{ "sapphirerapids", 0x01CD, 3, 0 },
		{ "alderlake-e", INSTRUCTIONS, 3, 0x1 | FIXED(0) },
		{ "alderlake-e", 0x05D0, 1, 0x3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);
		struct pmukit_event_attr attr = { .config = cases[i].config,
						  .period = 1000,
						  .precise = cases[i].level };

		if (cases[i].counters)
			assert_int_equal(mask_of(rig, attr), cases[i].counters);
		else
			assert_int_equal(rig_refusal(rig, attr, NULL), PMUKIT_EPRECISE);
		rig_close(rig);
	}
}

TEST(a_throttled_precise_event_stops_its_assists_and_keeps_counting)
{
	for (uint32_t flags = 0; flags <= PMUKIT_NO_AUTO_RELOAD; flags += PMUKIT_NO_AUTO_RELOAD) {
		struct rig *rig = rig_open("icelake", NULL);
		struct pmukit_event *event = rig_start(rig, PRECISE(BRANCHES, 99, .flags = flags));

		run_branches(rig, 100000);
		assert_int_equal(assists(rig), 400);
		tick(rig);
		run_branches(rig, 1000);
		assert_int_equal(rig->nr_samples, 410);
		assert_int_equal(count_of(rig, event), 101000 - 410);
		rig_close(rig);
	}
}

TEST(a_precise_event_needs_memory_and_the_host)
{
	struct rig *rig = rig_open("skylake", OPTIONS(.no_pebs_memory = true));

	assert_int_equal(rig_refusal(rig, PRECISE(BRANCHES, 1000), NULL), PMUKIT_ENOMEMORY);
	assert_int_equal(
		rig_refusal(rig, PRECISE(BRANCHES, 1000, .flags = PMUKIT_EXCLUDE_HOST), NULL),
		PMUKIT_EFILTER);
	assert_int_equal(rig_refusal(rig, PRECISE(BRANCHES, 0), NULL), 0);
	rig_close(rig);
}

/* With legacy writes a counter holds at most 2^31 - 1. One event more is the shortest short period.
 */
TEST(a_period_is_short_from_one_event_above_the_maximum)
{
	for (uint64_t above = 0; above < 2; above++) {
		struct rig *rig =
			rig_open("skylake", OPTIONS(.driver.flags = PMUKIT_CPU_LEGACY_WRITES));

		rig_start(rig, ATTR(.config = 0x04C4, .period = BIT(31) - 1 + above, .precise = 1));
		assert_int_equal(rig_msr(rig, PEBS_ENABLE), !above);
		run_branches(rig, BIT(31) + 10);
		assert_int_equal(rig->nr_samples, 1);
		assert_int_equal(rig_info(rig).pebs_assists_saved, above);
		assert_int_equal(pmukit_model_statistic(rig->model, PMUKIT_MODEL_PEBS_ASSISTS), 1);
		rig_close(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_stretches_take_a_plain_interrupt_instead_of_an_assist),
		cmocka_unit_test(
			above_the_maximum_period_there_is_no_auto_reload_and_no_early_sample),
		cmocka_unit_test(
			switching_fixed_counter_1_to_pebs_changes_two_bits_before_counting_resumes),
		cmocka_unit_test(
			under_auto_reload_the_count_is_the_readings_plus_a_period_per_record),
		cmocka_unit_test(
			an_armed_pebs_counter_gives_no_sample_in_a_plain_counters_interrupt),
		cmocka_unit_test(
			a_record_for_two_counters_is_lost_on_haswell_and_two_samples_on_skylake),
		cmocka_unit_test(
			a_counter_that_was_merely_armed_in_a_collision_is_not_counted_twice),
		cmocka_unit_test(
			an_old_record_that_names_nobody_goes_to_the_only_precise_event_or_is_dropped),
		cmocka_unit_test(
			large_pebs_interrupts_near_the_end_of_the_buffer_while_every_event_can_wait),
		cmocka_unit_test(a_buffer_that_fills_up_loses_samples_but_no_count),
		cmocka_unit_test(
			adaptive_records_hold_what_any_event_needs_and_are_drained_before_that_changes),
		cmocka_unit_test(fixed_counter_0_reloads_from_the_place_that_its_format_gives),
		cmocka_unit_test(every_format_gives_the_instruction_and_its_registers),
		cmocka_unit_test(precise_cycles_become_a_retiring_event_before_ice_lake),
		cmocka_unit_test(precise_events_have_their_own_counters),
		cmocka_unit_test(a_throttled_precise_event_stops_its_assists_and_keeps_counting),
		cmocka_unit_test(a_precise_event_needs_memory_and_the_host),
		cmocka_unit_test(a_period_is_short_from_one_event_above_the_maximum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
