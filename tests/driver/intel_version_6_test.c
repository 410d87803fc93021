/* SPDX-License-Identifier: MIT */
/* Version 6: blocks of registers, more counters, the second unit mask, architectural PEBS. */
#include "driver/support.h"

#define GP_CTR(n)   (0x1900 + 4 * (n))
#define GP_CFG_A(n) (0x1901 + 4 * (n))
#define GP_CFG_B(n) (0x1902 + 4 * (n))
#define GP_CFG_C(n) (0x1903 + 4 * (n))
#define FX_CTR(i)   (0x1980 + 4 * (i))
#define PEBS_BASE   0x3F4
#define PEBS_INDEX  0x3F5

#define PAGE	   UINT64_C(4096)
#define BASIC_SIZE 64

#define PRECISE(every, ...) ATTR(.config = BRANCHES, .period = (every), .precise = 1, __VA_ARGS__)

TEST(ten_counters_run_at_once_through_their_blocks)
{
	struct rig *rig = rig_open("lunarlake-p", NULL);
	struct pmukit_event *events[10], *cycles = start_raw(rig, CYCLES);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = start_raw(rig, BRANCHES);
	run_branches(rig, 100);
	for (uint32_t i = 0; i < ARRAY_SIZE(events); i++) {
		assert_int_equal(count_of(rig, events[i]), 100);
		assert_int_equal(rig_written(rig, GP_CFG_A(i), 0), 0x5300C4);
		assert_int_equal(rig_writes(rig, GP_CTR(i)), 1);
		assert_int_equal(rig_writes(rig, PERFEVTSEL + i) + rig_writes(rig, A_PMC + i), 0);
	}
	assert_int_equal(count_of(rig, cycles), 100);
	assert_int_equal(rig_writes(rig, FX_CTR(1)), 1);
	assert_false(runs(rig, start_raw(rig, BRANCHES)));
	rig_close(rig);
}

TEST(legacy_writes_still_go_to_the_legacy_register)
{
	struct rig *rig =
		rig_open("lunarlake-p", OPTIONS(.driver.flags = PMUKIT_CPU_LEGACY_WRITES));

	start_raw(rig, BRANCHES);
	assert_int_equal(rig_written(rig, PMC, 0), NEGATIVE(BIT(31) - 1));
	rig_close(rig);
}

TEST(the_second_unit_mask_is_part_of_the_event_where_cpuid_offers_it)
{
	const uint64_t conditional = BIT(40) | 0x11C4;
	struct rig *rig = rig_open("arrowlake-p", NULL);
	struct pmukit_event *event = start_raw(rig, conditional);

	run_branches(rig, 10);
	rig_run(rig, PMUKIT_WORK_JUMP, 5);
	assert_int_equal(count_of(rig, event), 10);
	assert_int_equal(rig_refusal(rig, ATTR(.config = BIT(36) | BIT(24) | CYCLES), NULL), 0);
	rig_close(rig);

	rig = rig_open("meteorlake-p", NULL);
	assert_int_equal(rig_refusal(rig, ATTR(.config = conditional), NULL), PMUKIT_ECONFIG);
	assert_int_equal(rig_refusal(rig, ATTR(.config = BIT(36) | CYCLES), NULL), PMUKIT_ECONFIG);
	rig_close(rig);
}

TEST(skymonts_topdown_events_take_fixed_counters_4_to_6_and_there_is_no_3)
{
	static const uint16_t topdown[] = { 0x0073, 0x019C, 0x02C2 };
	struct rig *rig = rig_open("lunarlake-e", NULL), *older = rig_open("sierraforest", NULL);

	for (unsigned int i = 0; i < ARRAY_SIZE(topdown); i++) {
		struct pmukit_event *event =
			rig_start(rig, ATTR(.config = topdown[i], .period = 50));

		assert_int_equal(counter_of(rig, event), PMUKIT_COUNTER_FIXED(4 + i));
		rig_inject(rig, topdown[i], 0, 120);
		assert_int_equal(count_of(rig, event), 120);
		assert_int_equal(rig_samples_of(rig, event), 2);
		assert_int_equal(mask_of(older, ATTR(.config = topdown[i])), 0xFF);
	}
	assert_int_equal(rig_refusal(rig, ATTR(.config = SLOTS), NULL), PMUKIT_ENOEVENT);
	rig_close(rig);
	rig_close(older);
}

TEST(what_the_last_owner_left_in_a_block_does_not_disturb_a_count)
{
	struct rig *rig = rig_open("pantherlake-e", NULL);
	struct pmukit_event *events[3];

	rig_set_msr(rig, GP_CFG_B(2), FIXED(1));
	rig_set_msr(rig, GP_CFG_C(2), BIT(63) | 0xFFFFFF00);
	rig_start(rig, ATTR(.config = CYCLES, .period = 100));
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = rig_start(rig, ATTR(.config = BRANCHES, .period = 300));
	run_branches(rig, 1000);
	assert_int_equal(counter_of(rig, events[2]), 2);
	assert_int_equal(count_of(rig, events[2]), 1000);
	assert_int_equal(rig_samples_of(rig, events[2]), 3);
	rig_close(rig);
}

TEST(a_guest_keeps_its_blocks_and_its_buffer_and_the_host_sees_none_of_them)
{
	static const struct {
		uint32_t msr;
		uint64_t value;
	} registers[] = { { GP_CFG_B(7), 0x4 },	  { GP_CFG_C(0), BIT(63) | 5 },
			  { GP_CTR(7), BIT(40) }, { FX_CTR(6), 6 },
			  { PEBS_BASE, 0x5003 },  { PEBS_INDEX, BIT(32) | 0x40 },
			  { 0x1329, 9 },	  { GLOBAL_STATUS, BIT(54) } };
	struct rig *rig = rig_open("pantherlake-e", NULL);
	struct pmukit_guest *guest = rig_allocate(rig, sizeof(*guest));

	rig_start(rig, PRECISE(100));
	assert_int_equal(pmukit_guest_enter(&rig->cpu, guest), 0);
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		rig_set_msr(rig, registers[i].msr == GLOBAL_STATUS ? 0x391 : registers[i].msr,
			    registers[i].value);
	assert_int_equal(pmukit_guest_exit(&rig->cpu), 0);
	run_branches(rig, 1000);
	assert_int_equal(rig->nr_samples, 10);
	assert_int_equal(rig_msr(rig, GP_CFG_B(7)), 0);
	assert_int_equal(pmukit_guest_enter(&rig->cpu, guest), 0);
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		assert_int_equal(rig_msr(rig, registers[i].msr), registers[i].value);
	rig_close(rig);
}

/* With @size bytes of PEBS memory, from @offset bytes into a page. */
static struct rig *open_with_memory(uint64_t offset, uint64_t size)
{
	static _Alignas(PAGE) uint8_t memory[8 * PAGE];

	return rig_open("pantherlake-p", OPTIONS(.driver.pebs_memory = memory + offset,
						 .driver.pebs_memory_size = size));
}

TEST(the_buffer_is_the_largest_power_of_two_of_whole_pages)
{
	static const struct {
		uint64_t offset, size, order;
	} cases[] = {
		{ 0, PAGE, 0 }, { 64, 2 * PAGE, 0 }, { 0, 3 * PAGE, 1 }, { 64, 5 * PAGE - 64, 2 }
	};
	struct rig *rig;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rig = open_with_memory(cases[i].offset, cases[i].size);
		rig_start(rig, PRECISE(100));
		assert_int_equal(rig_msr(rig, PEBS_BASE),
				 ((uintptr_t)rig->config.pebs_memory + PAGE - 1) / PAGE * PAGE |
					 cases[i].order);
		pmukit_cpu_release(&rig->cpu);
		assert_int_equal(rig_msr(rig, PEBS_BASE) | rig_msr(rig, GP_CFG_C(0)), 0);
		rig_close(rig);
	}
	rig = open_with_memory(64, 2 * PAGE - 128);
	assert_int_equal(rig_refusal(rig, PRECISE(100), NULL), PMUKIT_ENOMEMORY);
	rig_close(rig);
}

TEST(a_host_that_gives_no_physical_address_is_refused_only_where_one_is_needed)
{
	for (int architectural = 0; architectural < 2; architectural++) {
		struct rig *rig = rig_open(architectural ? "pantherlake-p" : "lunarlake-p", NULL);

		rig->config.size = offsetof(struct pmukit_cpu_config, pebs_physical_address);
		rig_probe_again(rig);
		assert_int_equal(rig_refusal(rig, PRECISE(100), NULL),
				 architectural ? PMUKIT_ENOMEMORY : 0);
		rig_close(rig);
	}
}

TEST(each_counters_records_have_only_its_own_groups)
{
	uint64_t registers[PMUKIT_MODEL_REGISTERS] = { 10, 11, 12, 13 }, xmm[32] = { [31] = 7 };
	struct rig *rig = rig_open("pantherlake-p", NULL);
	const struct pmukit_sample *sample;

	rig_start(rig, PRECISE(2, .flags = PMUKIT_BATCH_SAMPLES));
	rig_start(rig, PRECISE(3, .flags = PMUKIT_BATCH_SAMPLES, .branches = PMUKIT_BRANCHES_ANY,
			       .sample = PMUKIT_SAMPLE_REGISTERS | PMUKIT_SAMPLE_XMM |
					 PMUKIT_SAMPLE_TSC | PMUKIT_SAMPLE_TRANSACTION));
	for (uint64_t address = 1; address <= 4; address++)
		rig_step(rig, INSTRUCTION(.address = address, .next = address + 1,
					  .branch = PMUKIT_WORK_JUMP, .cost = PMUKIT_COST_PER_CYCLE,
					  .registers = registers, .xmm = xmm));
	switch_to(rig, NULL);
	assert_int_equal(rig->nr_samples, 3);
	assert_int_equal(rig_sample(rig, 0)->ip, 2);
	assert_int_equal(rig_sample(rig, 0)->nr_raw * 8, BASIC_SIZE);
	assert_int_equal(rig_sample(rig, 2)->ip, 4);
	sample = rig_sample(rig, 1);
	assert_int_equal(sample->ip, 3);
	assert_int_equal(sample->tsc, 3);
	assert_int_equal(sample->registers[1], 13);
	assert_int_equal(sample->xmm[31], 7);
	assert_int_equal(sample->nr_branches, 3);
	assert_int_equal(sample->branches[2].from, 1);
	rig_close(rig);
}

TEST(a_batch_interrupts_with_room_left_for_a_record_from_each_counter)
{
	struct rig *rig = open_with_memory(0, PAGE);
	struct pmukit_event *event = rig_start(rig, PRECISE(10, .flags = PMUKIT_BATCH_SAMPLES));
	const uint64_t batch = PAGE / BASIC_SIZE - 14;

	run_branches(rig, 10 * batch - 1);
	assert_int_equal(rig->nr_nmis, 0);
	run_branches(rig, 1);
	assert_int_equal(rig->nr_samples, batch);
	assert_int_equal(count_of(rig, event), 10 * batch);
	rig_close(rig);
}

TEST(sampling_goes_on_after_the_buffer_was_full)
{
	struct rig *rig = open_with_memory(0, PAGE);
	struct pmukit_event *event = rig_start(rig, PRECISE(10, .flags = PMUKIT_BATCH_SAMPLES));

	rig->hold_interrupts = true;
	run_branches(rig, 1000);
	assert_true(rig_msr(rig, PEBS_INDEX) & BIT(31));
	rig_deliver(rig);
	assert_int_equal(rig->nr_samples, PAGE / BASIC_SIZE);
	rig_forget(rig);
	run_branches(rig, 95);
	assert_int_equal(count_of(rig, event), 1095);
	assert_int_equal(rig->nr_samples, 10);
	rig_close(rig);
}

TEST(a_period_beyond_the_reload_field_is_reloaded_by_the_driver)
{
	for (uint64_t above = 0; above < 2; above++) {
		struct rig *rig = rig_open("pantherlake-p", NULL);
		struct pmukit_event *event = rig_start(rig, PRECISE(BIT(31) + above));

		assert_int_equal(rig_msr(rig, GP_CFG_C(0)), BIT(63) | (above ? 0 : BIT(31)));
		run_branches(rig, BIT(33) + 100);
		assert_int_equal(rig->nr_samples, 4);
		assert_int_equal(count_of(rig, event), BIT(33) + 100);
		rig_close(rig);
	}
}

TEST(padding_is_stepped_over_and_a_broken_header_ends_the_drain)
{
	static const struct {
		uint64_t header;
		size_t samples;
	} cases[] = { { BASIC_SIZE, 2 }, { BIT(63), 1 }, { BIT(63) | 0x1000, 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = open_with_memory(0, PAGE);

		rig_start(rig, PRECISE(2, .flags = PMUKIT_BATCH_SAMPLES));
		rig_jumps(rig, 1, 6);
		((uint64_t *)rig->config.pebs_memory)[BASIC_SIZE / 8] = cases[i].header;
		switch_to(rig, NULL);
		assert_int_equal(rig->nr_samples, cases[i].samples);
		assert_int_equal(rig_sample(rig, cases[i].samples - 1)->ip,
				 cases[i].samples == 2 ? 6 : 2);
		rig_close(rig);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(ten_counters_run_at_once_through_their_blocks),
		cmocka_unit_test(legacy_writes_still_go_to_the_legacy_register),
		cmocka_unit_test(the_second_unit_mask_is_part_of_the_event_where_cpuid_offers_it),
		cmocka_unit_test(
			skymonts_topdown_events_take_fixed_counters_4_to_6_and_there_is_no_3),
		cmocka_unit_test(what_the_last_owner_left_in_a_block_does_not_disturb_a_count),
		cmocka_unit_test(
			a_guest_keeps_its_blocks_and_its_buffer_and_the_host_sees_none_of_them),
		cmocka_unit_test(the_buffer_is_the_largest_power_of_two_of_whole_pages),
		cmocka_unit_test(
			a_host_that_gives_no_physical_address_is_refused_only_where_one_is_needed),
		cmocka_unit_test(each_counters_records_have_only_its_own_groups),
		cmocka_unit_test(a_batch_interrupts_with_room_left_for_a_record_from_each_counter),
		cmocka_unit_test(sampling_goes_on_after_the_buffer_was_full),
		cmocka_unit_test(a_period_beyond_the_reload_field_is_reloaded_by_the_driver),
		cmocka_unit_test(padding_is_stepped_over_and_a_broken_header_ends_the_drain),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
