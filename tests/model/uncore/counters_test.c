/* SPDX-License-Identifier: MIT */
/* The model's counters and controls, at addresses worked out by hand. */
#include "board.h"

#define SNB_EP "sandybridge-ep"
#define SKX    "skylake-sp"

/* The last counter of the last box of each type, in package 0. */
static const struct last_counter {
	const char *part, *type;
	uint32_t box, space;
	uint64_t control, counter;
	unsigned int width;
	uint64_t fields; /* all that the control keeps */
} last_counters[] = {
	{ "nehalem", "uncore", 0, IN_MSR, 0x3c7, 0x3b7, 48, 0xffc4ffff },
	{ "westmere", "uncore", 0, IN_MSR, 0x3c7, 0x3b7, 48, 0xffc4ffff },
	{ "sandybridge", "uncore_cbox", 3, IN_MSR, 0x731, 0x737, 44, 0x1fc4ffff },
	{ "sandybridge", "uncore_arb", 0, IN_MSR, 0x3b3, 0x3b1, 44, 0x1fc4ffff },
	{ SNB_EP, "uncore_ubox", 0, IN_MSR, 0xc11, 0xc17, 44, 0x1fc4ffff },
	{ SNB_EP, "uncore_cbox", 7, IN_MSR, 0xdf3, 0xdf9, 44, 0xffccffff },
	{ SNB_EP, "uncore_pcu", 0, IN_MSR, 0xc33, 0xc39, 48, 0xdfc4c0ff },
	{ SNB_EP, "uncore_ha", 0, IN_PCI, PCI(0, 14, 1, 0xe4), PCI(0, 14, 1, 0xb8), 48,
	  0xffc4ffff },
	{ SNB_EP, "uncore_imc", 3, IN_PCI, PCI(0, 16, 5, 0xe4), PCI(0, 16, 5, 0xb8), 48,
	  0xffc4ffff },
	{ SNB_EP, "uncore_qpi", 1, IN_PCI, PCI(0, 9, 2, 0xe4), PCI(0, 9, 2, 0xb8), 48, 0xffe4ffff },
	{ SNB_EP, "uncore_r2pcie", 0, IN_PCI, PCI(0, 19, 1, 0xe4), PCI(0, 19, 1, 0xb8), 44,
	  0xffc4ffff },
	{ SNB_EP, "uncore_r3qpi", 1, IN_PCI, PCI(0, 19, 6, 0xe0), PCI(0, 19, 6, 0xb0), 44,
	  0xffc4ffff },
	{ SKX, "uncore_ubox", 0, IN_MSR, 0x706, 0x70a, 48, 0x1fc4ffff },
	{ SKX, "uncore_cha", 27, IN_MSR, 0xfb4, 0xfbb, 48, 0xffccffff },
	{ SKX, "uncore_iio", 5, IN_MSR, 0xaeb, 0xae4, 48, 0x7fffffc4ffff },
	{ SKX, "uncore_irp", 5, IN_MSR, 0xafc, 0xafa, 48, 0xffc4ffff },
	{ SKX, "uncore_pcu", 0, IN_MSR, 0x714, 0x71a, 48, 0xffc4c0ff },
	{ SKX, "uncore_imc", 5, IN_PCI, PCI(63, 13, 2, 0xe4), PCI(63, 13, 2, 0xb8), 48,
	  0xffc4ffff },
	{ SKX, "uncore_m2m", 1, IN_PCI, PCI(63, 9, 0, 0x240), PCI(63, 9, 0, 0x218), 48,
	  0xffc4ffff },
	{ SKX, "uncore_upi", 2, IN_PCI, PCI(63, 16, 0, 0x368), PCI(63, 16, 0, 0x330), 48,
	  0xffc4ffff },
	{ SKX, "uncore_m2pcie", 3, IN_PCI, PCI(63, 21, 5, 0xe4), PCI(63, 21, 5, 0xb8), 48,
	  0xffc4ffff },
	{ SKX, "uncore_m3upi", 2, IN_PCI, PCI(63, 18, 5, 0xe0), PCI(63, 18, 5, 0xb0), 48,
	  0xffc4ffff },
	{ "icelake-sp", "uncore_imc", 11, IN_MMIO, 0xfbbaa84c, 0xfbbaa820, 48, 0xffc4ffff },
	{ "fam15h", "amd_nb", 0, IN_MSR, 0xc0010246, 0xc0010247, 48, 0xf0040ffff },
	{ "zen2", "amd_df", 0, IN_MSR, 0xc0010246, 0xc0010247, 48, 0x1800000f0040ffff },
	{ "zen4", "amd_df", 0, IN_MSR, 0xc001025e, 0xc001025f, 48, 0x3f0f40ffff },
	{ "zen1", "amd_l3", 0, IN_MSR, 0xc001023a, 0xc001023b, 48, 0xff0f00000040ffff },
	{ "zen3", "amd_l3", 0, IN_MSR, 0xc001023a, 0xc001023b, 48, 0x0307dc000040ffff },
};

static uint64_t read_counter(uint32_t space, uint64_t address)
{
	return space == IN_PCI ? pci(address + 4) << 32 | pci(address)
			       : board_read(space, address, 8);
}

static void switch_on(const char *part)
{
	uint32_t model = pmukit_uncore_model_part_named(part)->model;

	board_reset(part);
	if (pmukit_uncore_model_boxes(board, "uncore"))
		set_msr(0x391, 0x1000000ff);
	else if (model == 0x2a)
		set_msr(0x391, 0x2000000f);
}

TEST(each_type_counts_in_its_last_counter_and_wraps_at_its_width)
{
	for (size_t i = 0; i < ARRAY_SIZE(last_counters); i++) {
		const struct last_counter *row = &last_counters[i];
		uint64_t config = 0x77 | (row->fields >> 56 & 3 ? row->fields >> 40 << 40 : 0);
		const struct pmukit_uncore_model_event *event =
			EVENT(row->type, .config = config, .box = row->box);

		switch_on(row->part);
		assert_int_equal(pmukit_uncore_model_boxes(board, row->type), row->box + 1);
		board_write(row->space, row->control, 4, config);
		board_inject(event, 5);
		board_write(row->space, row->control, 4, config | ENABLE);
		board_inject(event, BIT(row->width) - 0x10);
		assert_int_equal(read_counter(row->space, row->counter), BIT(row->width) - 0x10);
		board_inject(event, 0x20 + BIT(row->width));
		assert_int_equal(read_counter(row->space, row->counter), 0x10);
		assert_int_equal(pmukit_uncore_model_statistic(board, PMUKIT_UNCORE_MODEL_WRAPS),
				 2);
		assert_int_equal(pmukit_uncore_model_statistic(board, PMUKIT_UNCORE_MODEL_COUNTED),
				 2 * BIT(row->width) + 0x10);
	}
}

TEST(a_control_keeps_its_fields_and_faults_on_other_bits)
{
	for (size_t i = 0; i < ARRAY_SIZE(last_counters); i++) {
		const struct last_counter *row = &last_counters[i];

		board_reset(row->part);
		for (unsigned int bit = 0; bit < (row->space == IN_MSR ? 64 : 32); bit++) {
			if (row->fields & BIT(bit) || bit == 17)
				continue;
			board_write(row->space, row->control, 4, row->fields);
			board_expect_fault(board_try_write(row->space, row->control, 4, BIT(bit)),
					   row->control);
			assert_int_equal(board_read(row->space, row->control, 4), row->fields);
		}
	}
}

TEST(a_counter_takes_any_value_that_fits_it)
{
	board_reset(SNB_EP);
	set_msr(0xd16, 0xfffffffffff);
	board_expect_fault(board_try_write(IN_MSR, 0xd16, 8, BIT(44)), 0xd16);
	assert_int_equal(msr(0xd16), 0xfffffffffff);

	set_pci(PCI(0, 16, 0, 0xa4), 0xffff);
	set_pci(PCI(0, 16, 0, 0xa0), 7);
	board_expect_fault(board_try_write(IN_PCI, PCI(0, 16, 0, 0xa4), 4, 0x10000),
			   PCI(0, 16, 0, 0xa4));
	assert_int_equal(read_counter(IN_PCI, PCI(0, 16, 0, 0xa0)), 0xffff00000007);
}

TEST(a_carry_between_two_dword_reads_tears_the_value)
{
	uint64_t low;

	board_reset(SNB_EP);
	set_pci(PCI(0, 16, 0, 0xd8), 0x400304);
	board_inject(EVENT("uncore_imc", .config = 0x304), 0xffffffff);
	low = pci(PCI(0, 16, 0, 0xa0));
	board_inject(EVENT("uncore_imc", .config = 0x304), 1);
	assert_int_equal(pci(PCI(0, 16, 0, 0xa4)) << 32 | low, 0x1ffffffff);
}

TEST(each_fixed_counter_counts_its_clock_in_48_bits)
{
	static const struct {
		const char *part, *type;
		uint32_t space;
		uint64_t control, counter, enable, mhz;
	} rows[] = {
		{ "nehalem", "uncore", IN_MSR, 0x395, 0x394, 1, 3000 },
		{ "sandybridge", "uncore_cbox", IN_MSR, 0x394, 0x395, ENABLE, 3000 },
		{ SNB_EP, "uncore_ubox", IN_MSR, 0xc08, 0xc09, ENABLE, 3000 },
		{ SNB_EP, "uncore_imc", IN_PCI, PCI(0, 16, 0, 0xf0), PCI(0, 16, 0, 0xd0), ENABLE,
		  800 },
		{ SKX, "uncore_ubox", IN_MSR, 0x703, 0x704, ENABLE, 3000 },
		{ SKX, "uncore_imc", IN_PCI, PCI(63, 10, 2, 0xf0), PCI(63, 10, 2, 0xd0), ENABLE,
		  1333 },
		{ "icelake-sp", "uncore_imc", IN_MMIO, 0xfba22854, 0xfba22838, ENABLE, 800 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		switch_on(rows[i].part);
		pmukit_uncore_model_elapse(board, 5000);
		board_expect_fault(board_try_write(rows[i].space, rows[i].control, 4, 0xff),
				   rows[i].control);
		board_write(rows[i].space, rows[i].control, 4, rows[i].enable);
		for (unsigned int step = 0; step < 1000; step++)
			pmukit_uncore_model_elapse(board, 1);
		board_inject(EVENT(rows[i].type, .config = 0xff), BIT(48) + BIT(47));
		assert_int_equal(read_counter(rows[i].space, rows[i].counter),
				 BIT(47) + rows[i].mhz);
		assert_int_equal(pmukit_uncore_model_time(board), 6000);
	}
}

TEST(the_fixed_counters_name_in_a_general_control_is_a_misuse)
{
	board_reset(SKX);
	set_msr(0x705, 0x4000ff);
	pmukit_uncore_model_elapse(board, 1000);
	board_expect(PMUKIT_MODEL_MISUSE, 0x705);
	assert_int_equal(msr(0x709), 0);
}

TEST(nehalem_needs_a_global_bit_for_each_counter)
{
	board_reset("nehalem");
	set_msr(0x3c0, 0x400f2c);
	set_msr(0x3c1, 0x400f2c);
	set_msr(0x395, 1);
	set_msr(0x391, 0x2);
	board_retire();
	pmukit_uncore_model_elapse(board, 1000);
	assert_int_equal(msr(0x3b0), 0);
	assert_int_equal(msr(0x3b1), READS);
	assert_int_equal(msr(0x394), 0);
	board_expect_fault(board_try_write(IN_MSR, 0x391, 8, BIT(29)), 0x391);
}

TEST(one_global_bit_runs_all_of_sandy_bridge_but_its_memory_counters)
{
	board_reset("sandybridge");
	set_msr(0x3b2, 0x408081);
	set_msr(0x391, 0xf);
	board_retire();
	assert_int_equal(msr(0x3b0), 0);
	set_msr(0x391, BIT(29));
	board_retire();
	assert_int_equal(msr(0x3b0), WRITES);
	assert_int_equal(board_read(IN_MMIO, 0xfed15054, 4), 2 * WRITES);
}

static uint64_t counted_under(uint32_t box_control, uint32_t counter, uint64_t value)
{
	uint64_t before = msr(counter);

	set_msr(box_control, value);
	assert_int_equal(msr(box_control), value);
	pmukit_uncore_model_elapse(board, 1);
	return msr(counter) - before;
}

TEST(sandy_bridge_ep_freezes_only_with_freeze_enable)
{
	board_reset(SNB_EP);
	set_msr(0xd10, ENABLE);
	set_msr(0xd30, ENABLE);
	assert_int_equal(counted_under(0xd04, 0xd16, 0x10000), 3);
	assert_int_equal(counted_under(0xd04, 0xd16, 0x10100), 0);
	assert_int_equal(counted_under(0xd04, 0xd16, 0x100), 3);
	board_expect(PMUKIT_MODEL_MISUSE, 0xd04);
	assert_int_equal(msr(0xd16), 6);
	assert_int_equal(msr(0xd36), 9);
}

TEST(skylake_sp_freezes_with_one_bit)
{
	board_reset(SKX);
	set_msr(0xe01, ENABLE);
	assert_int_equal(counted_under(0xe00, 0xe08, 0), 3);
	assert_int_equal(counted_under(0xe00, 0xe08, 0x100), 0);
	assert_int_equal(counted_under(0xe00, 0xe08, 0), 3);
	board_expect_fault(board_try_write(IN_MSR, 0xe00, 8, 0x10000), 0xe00);
}

TEST(reset_bits_act_once_and_read_as_zero)
{
	board_reset(SKX);
	set_msr(0xe01, ENABLE);
	set_msr(0xe08, 5);
	set_msr(0xe09, 6);
	set_msr(0xe02, BIT(17) | 0x13);
	assert_int_equal(msr(0xe02), 0x13);
	assert_int_equal(msr(0xe09), 0);
	set_msr(0xe00, 0x1);
	assert_int_equal(msr(0xe01), 0);
	assert_int_equal(msr(0xe08), 5);
	set_msr(0xe01, ENABLE);
	set_msr(0xe00, 0x102);
	assert_int_equal(msr(0xe01), ENABLE);
	assert_int_equal(msr(0xe08), 0);
	assert_int_equal(msr(0xe00), 0x100);
}

TEST(an_event_on_a_forbidden_counter_counts_nothing)
{
	static const uint8_t rows[][2] = { { 0x11, 0x1 }, { 0x12, 0x3 }, { 0x1c, 0xc },
					   { 0x1f, 0xe }, { 0x36, 0x1 }, { 0x40, 0xf } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		for (uint32_t counter = 0; counter < 4; counter++) {
			bool allowed = rows[i][1] >> counter & 1;

			board_reset(SNB_EP);
			set_msr(0xd10 + counter, ENABLE | rows[i][0]);
			board_inject(EVENT("uncore_cbox", .config = rows[i][0]), 9);
			assert_int_equal(msr(0xd16 + counter), allowed ? 9 : 0);
			if (!allowed)
				board_expect(PMUKIT_MODEL_WRONG_COUNTER, 0xd10 + counter);
		}
	}
}

TEST(each_free_running_counter_is_always_on_and_read_only)
{
	static const struct {
		const char *part, *type;
		uint32_t box, config, space;
		uint32_t address, width;
	} rows[] = {
		{ "sandybridge", "uncore_imc", 0, 1, IN_MMIO, 0xfed15050, 32 },
		{ "sandybridge", "uncore_imc", 0, 0x20ff, IN_MMIO, 0xfed15054, 32 },
		{ "sandybridge", "uncore_imc", 0, 3, IN_MMIO, 0xfed15040, 32 },
		{ "sandybridge", "uncore_imc", 0, 4, IN_MMIO, 0xfed15044, 32 },
		{ "sandybridge", "uncore_imc", 0, 5, IN_MMIO, 0xfed15048, 32 },
		{ SKX, "uncore_iio_free_running", 5, 0x10ff, IN_MSR, 0xae5, 36 },
		{ SKX, "uncore_iio_free_running", 5, 0x27ff, IN_MSR, 0xb57, 36 },
		{ SKX, "uncore_iio_free_running", 1, 0x31ff, IN_MSR, 0xb19, 36 },
		{ "icelake-sp", "uncore_imc_free_running", 0, 0x10ff, IN_MMIO, 0xfba022b0, 48 },
		{ "icelake-sp", "uncore_imc_free_running", 1, 0x20ff, IN_MMIO, 0xfba82290, 48 },
		{ "icelake-sp", "uncore_imc_free_running", 3, 0x31ff, IN_MMIO, 0xfbb822a8, 48 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		uint32_t bytes = rows[i].width > 32 ? 8 : 4;

		board_reset(rows[i].part);
		board_inject(EVENT(rows[i].type, .config = rows[i].config, .box = rows[i].box),
			     BIT(rows[i].width) * 3 / 2);
		board_expect_fault(board_try_write(rows[i].space, rows[i].address, bytes, 0),
				   rows[i].address);
		assert_int_equal(board_read(rows[i].space, rows[i].address, bytes),
				 BIT(rows[i].width - 1));
	}
}

TEST(an_amd_memory_counter_saturates_until_it_is_written)
{
	const struct pmukit_uncore_model_event *reads =
		EVENT("amd_umc", .config = 0x10a, .box = 11);

	board_reset("zen4");
	board_expect_fault(board_try_write(IN_MSR, 0xc001085e, 8, ENABLE), 0xc001085e);
	set_msr(0xc001085e, 0x8000010a);
	board_inject(reads, BIT(48) - 1);
	assert_int_equal(msr(0xc001085f), BIT(48) - 1);
	board_inject(reads, 1);
	board_inject(reads, 100);
	assert_int_equal(msr(0xc001085f), BIT(49) - 1);
	assert_int_equal(pmukit_uncore_model_statistic(board, PMUKIT_UNCORE_MODEL_WRAPS), 1);
	set_msr(0xc001085f, 0);
	board_inject(reads, 100);
	assert_int_equal(msr(0xc001085f), 100);
}

TEST(rdpmc_reads_the_fabric_on_both_sides_of_the_l3)
{
	static const uint32_t rows[][2] = { { 6, 0xc0010241 },	{ 9, 0xc0010247 },
					    { 10, 0xc0010231 }, { 15, 0xc001023b },
					    { 16, 0xc0010249 }, { 27, 0xc001025f } };
	uint64_t value;

	board_reset_with("zen5", OPTIONS(.packages = 2));
	board_package = 1;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		set_msr(rows[i][1], 100 + i);
		assert_int_equal(pmukit_uncore_model_read_pmc(board, 1, rows[i][0], &value), 0);
		assert_int_equal(value, 100 + i);
	}
	board_expect_fault(pmukit_uncore_model_read_pmc(board, 1, 28, &value), 28);
	board_expect_fault(pmukit_uncore_model_read_pmc(board, 1, 0, &value), 0);
}

TEST(a_missing_register_or_a_wrong_size_faults)
{
	uint64_t value = 1;

	board_reset_with(SNB_EP, OPTIONS(.cores = 6));
	board_expect_fault(pmukit_uncore_model_read_msr(board, 0, 0xdc4, &value), 0xdc4);
	assert_int_equal(value, 0);
	board_expect_fault(pmukit_uncore_model_read_msr(board, 0, 0x391, &value), 0x391);
	board_expect_fault(pmukit_uncore_model_read_msr(board, 1, 0xd04, &value), 0xd04);
	board_expect_fault(board_try_write(IN_PCI, PCI(0, 14, 1, 0xf0), 4, 0), PCI(0, 14, 1, 0xf0));
	board_expect_fault(board_try_write(IN_PCI, PCI(0, 14, 1, 0xda), 4, 0), PCI(0, 14, 1, 0xda));
	board_expect_fault(board_try_write(IN_PCI, PCI(1, 14, 1, 0xd8), 4, 0), PCI(1, 14, 1, 0xd8));
	assert_int_equal(pmukit_uncore_model_statistic(board, PMUKIT_UNCORE_MODEL_READS), 3);
	assert_int_equal(pmukit_uncore_model_statistic(board, PMUKIT_UNCORE_MODEL_WRITES), 3);
	assert_int_equal(pmukit_uncore_model_statistic(board, PMUKIT_UNCORE_MODEL_FAULTS), 6);
	assert_int_equal(pmukit_uncore_model_statistic(board, 99), 0);

	board_reset("sandybridge");
	board_expect_fault(pmukit_uncore_model_read_mmio(board, 0xfed15050, 8, &value), 0xfed15050);
	board_expect_fault(pmukit_uncore_model_read_msr(board, 0, 0x3a4, &value), 0x3a4);
	board_reset("icelake-sp");
	board_expect_fault(pmukit_uncore_model_read_mmio(board, 0xfba22808, 4, &value), 0xfba22808);
	board_expect_fault(pmukit_uncore_model_read_mmio(board, 0xfba22840, 8, &value), 0xfba22840);
	board_expect_fault(pmukit_uncore_model_read_mmio(board, 0xfba22830, 8, &value), 0xfba22830);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_type_counts_in_its_last_counter_and_wraps_at_its_width),
		cmocka_unit_test(a_control_keeps_its_fields_and_faults_on_other_bits),
		cmocka_unit_test(a_counter_takes_any_value_that_fits_it),
		cmocka_unit_test(a_carry_between_two_dword_reads_tears_the_value),
		cmocka_unit_test(each_fixed_counter_counts_its_clock_in_48_bits),
		cmocka_unit_test(the_fixed_counters_name_in_a_general_control_is_a_misuse),
		cmocka_unit_test(nehalem_needs_a_global_bit_for_each_counter),
		cmocka_unit_test(one_global_bit_runs_all_of_sandy_bridge_but_its_memory_counters),
		cmocka_unit_test(sandy_bridge_ep_freezes_only_with_freeze_enable),
		cmocka_unit_test(skylake_sp_freezes_with_one_bit),
		cmocka_unit_test(reset_bits_act_once_and_read_as_zero),
		cmocka_unit_test(an_event_on_a_forbidden_counter_counts_nothing),
		cmocka_unit_test(each_free_running_counter_is_always_on_and_read_only),
		cmocka_unit_test(an_amd_memory_counter_saturates_until_it_is_written),
		cmocka_unit_test(rdpmc_reads_the_fabric_on_both_sides_of_the_l3),
		cmocka_unit_test(a_missing_register_or_a_wrong_size_faults),
	};

	return board_run_tests("uncore counters", tests, ARRAY_SIZE(tests));
}
