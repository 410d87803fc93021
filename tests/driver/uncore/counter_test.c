/* SPDX-License-Identifier: MIT */
/* Baselines, wraps, polling, freezing, and fixed and free-running counters. */
#include "support.h"

#define IIO_FREE "uncore_iio_free_running_0"
#define IMC_FREE "uncore_imc_free_running_0"

/* An event that occurs steadily while time passes. */
struct stream {
	const char *pmu;
	struct pmukit_uncore_attr attr;
	uint64_t per_microsecond;
	uint64_t total;
};

static void flow(struct rig *rig, uint64_t nanoseconds)
{
	struct stream *stream = rig->user;
	uint64_t count = nanoseconds / 1000 * stream->per_microsecond;

	rig_inject(rig, stream->pmu, stream->attr, count);
	stream->total += count;
}

static struct pmukit_uncore_event *start_stream(struct rig *rig, struct stream *stream)
{
	rig->user = stream;
	rig->after_stretch = flow;
	return rig_start(rig, stream->pmu, stream->attr);
}

static uint64_t wraps(const struct rig *rig)
{
	return pmukit_uncore_model_statistic(rig->board.model, PMUKIT_UNCORE_MODEL_WRAPS);
}

TEST(the_timer_accumulates_three_wraps_of_44_bits_and_sampling_is_refused)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct stream occupancy = { CBOX, { .config = 0x0136 }, 20 * 3000, 0 };
	struct pmukit_uncore_event *event = start_stream(rig, &occupancy);

	rig_elapse(rig, 900 * SECOND);
	assert_int_equal(wraps(rig), 3);
	assert_true(occupancy.total > 3 * BIT(44));
	assert_int_equal(count_of(event), occupancy.total);
	assert_int_equal(rig_read(event).flags, 0);
	/* Bit 20 would ask for an interrupt. */
	assert_int_equal(rig_msr(rig, 0, CBOX_CONTROL(0)), ENABLE | 0x0136);
	assert_int_equal(rig_refusal(rig, CBOX, ATTR(.config = FREE_CODE, .period = 100000), NULL),
			 PMUKIT_EPERIOD);
	rig_close(rig);
}

TEST(a_count_is_the_growth_from_a_baseline_modulo_the_width)
{
	static const uint64_t starts[] = { 0xFFFFFFFFFF0, 12345 };
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr attr = { .config = FREE_CODE };

	/* The first use of a box resets it. */
	take_away(rig_start(rig, CBOX, attr));
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		struct pmukit_uncore_event *event;

		rig_set_msr(rig, 0, CBOX_COUNTER(0), starts[i]);
		event = rig_start(rig, CBOX, attr);
		assert_int_equal(count_of(event), 0);
		rig_inject(rig, CBOX, attr, 0x20);
		assert_int_equal(rig_msr(rig, 0, CBOX_COUNTER(0)), i ? 12345 + 0x20 : 0x10);
		assert_int_equal(count_of(event), 0x20);
		take_away(event);
	}
	assert_int_equal(rig_writes(rig, CBOX_COUNTER(0)), 0);
	rig_close(rig);
}

TEST(a_fixed_counter_wraps_at_its_own_width)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_attr attr = { .config = 0xFF };
	struct pmukit_uncore_event *event = rig_start(rig, "uncore_ubox", attr);

	for (uint64_t i = 1; i <= 3; i++) {
		rig_inject(rig, "uncore_ubox", attr, BIT(47) + 1);
		assert_int_equal(count_of(event), i * (BIT(47) + 1));
	}
	rig_close(rig);
}

static void expect_freezing(const char *part, const char *pmu, uint32_t box, uint32_t control,
			    const uint64_t values[3])
{
	struct rig *rig = rig_open(part, NULL);
	struct pmukit_uncore_attr attr = { .config = FREE_CODE };
	struct pmukit_uncore_event *event = rig_start(rig, pmu, attr);
	uint64_t box_control = 0;

	assert_int_equal(rig->accesses[0].address, box);
	assert_int_equal(rig->accesses[0].value, values[0]);
	rig_inject(rig, pmu, attr, 100);
	rig_forget(rig);
	rig_start(rig, pmu, attr);
	assert_int_equal(rig_writes(rig, control + 1), 1);
	for (size_t i = 0; i < rig->nr_accesses; i++) {
		if (rig->accesses[i].address == box)
			box_control = rig->accesses[i].value;
		else
			assert_int_equal(box_control, values[1]);
	}
	assert_int_equal(rig_msr(rig, 0, box), values[2]);
	assert_int_equal(count_of(event), 100);

	rig_set_msr(rig, 0, box, values[1]);
	assert_int_equal(rig_msr(rig, 0, box), values[1]);
	rig_inject(rig, pmu, attr, 20);
	rig_set_msr(rig, 0, box, 0x100);
	rig_inject(rig, pmu, attr, 3);
	assert_int_equal(count_of(event), values[1] == 0x100 ? 100 : 103);
	pmukit_uncore_model_clear_diagnostic(rig->board.model);
	rig_close(rig);
}

TEST(a_box_is_frozen_while_it_changes_and_thawing_resets_nothing)
{
	expect_freezing("sandybridge-ep", CBOX, CBOX_BOX, CBOX_CONTROL(0),
			(const uint64_t[]){ 0x10003, 0x10100, 0x10000 });
	expect_freezing("skylake-sp", "uncore_cha_0", 0xE00, 0xE01,
			(const uint64_t[]){ 0x3, 0x100, 0 });
}

TEST(sandy_bridges_global_control_never_pauses_one_box)
{
	struct rig *rig = rig_open("sandybridge", NULL);

	take_away(rig_start(rig, CBOX, ATTR(.config = FREE_CODE)));
	take_away(rig_start(rig, "uncore_arb", ATTR(.config = FREE_CODE)));
	assert_int_equal(rig_writes(rig, 0x391), 1);
	assert_int_equal(rig_written(rig, 0x391), 0x2000000F);
	rig_close(rig);
}

TEST(config_0xff_is_the_fixed_counter_of_the_boxes_that_have_one)
{
	struct rig *rig = rig_open("nehalem", NULL);
	struct pmukit_uncore_attr attr = { .config = 0xFF };
	struct pmukit_uncore_event *event = rig_start(rig, "uncore", attr);

	rig_inject(rig, "uncore", attr, 9);
	assert_int_equal(count_of(event), 9);
	assert_int_equal(counter_of(event), PMUKIT_COUNTER_FIXED(0));
	assert_int_equal(rig_written(rig, 0x395), 1);
	assert_int_equal(rig_written(rig, 0x391), 0x1000000FF);
	assert_int_equal(rig_reads(rig, 0x394), rig_reads(rig, RIG_ANY_ADDRESS));
	rig_close(rig);

	rig = rig_open("sandybridge", NULL);
	event = rig_start(rig, CBOX, attr);
	rig_inject(rig, CBOX, attr, 9);
	assert_int_equal(count_of(event), 9);
	assert_int_equal(rig_written(rig, 0x394), 0x400000);
	assert_int_equal(rig_reads(rig, 0x395), rig_reads(rig, RIG_ANY_ADDRESS));
	assert_int_equal(rig_refusal(rig, "uncore_cbox_1", attr, NULL), PMUKIT_ENOEVENT);
	assert_int_equal(rig_refusal(rig, "uncore_arb", attr, NULL), PMUKIT_ENOEVENT);
	assert_int_equal(alias(rig, CBOX, "clockticks").config, 0xFF);
	assert_null(rig_info(rig, "uncore_cbox_1").aliases->name);
	rig_close(rig);
}

static void carry_in_time(struct rig *rig, const struct rig_access *access)
{
	int *accesses_left = rig->user;

	if (!access->write && (*accesses_left)-- == 0)
		rig_inject(rig, "uncore_imc_0", ATTR(.config = CAS_READS), 1);
}

TEST(a_carry_between_the_halves_of_a_pci_counter_does_not_tear_it)
{
	struct rig *rig = rig_open("skylake-sp", NULL);
	struct pmukit_uncore_attr attr = { .config = CAS_READS };
	struct pmukit_uncore_event *event = rig_start(rig, "uncore_imc_0", attr);
	int accesses_left;

	rig->user = &accesses_left;
	for (int before = 0; before < 3; before++) {
		uint64_t carried = (uint64_t)(before + 1) << 32;

		rig_inject(rig, "uncore_imc_0", attr, carried - 1 - count_of(event));
		assert_int_equal(count_of(event), carried - 1);
		accesses_left = before;
		rig->before_access = carry_in_time;
		assert_in_range(count_of(event), carried - 1, carried);
		rig->before_access = NULL;
		assert_true(accesses_left < 0);
		assert_int_equal(count_of(event), carried);
	}
	rig_close(rig);
}

TEST(ten_events_share_a_free_running_counter_and_write_nothing)
{
	struct rig *rig = rig_open("icelake-sp", NULL);
	struct pmukit_uncore_attr attr = { .config = 0x20FF };
	struct pmukit_uncore_event *events[10];

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		events[i] = rig_start(rig, IMC_FREE, attr);
		rig_inject(rig, IMC_FREE, attr, 100);
	}
	rig_elapse(rig, SECOND);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		assert_int_equal(counter_of(events[i]), PMUKIT_COUNTER_NONE);
		take_away(events[i]);
		assert_int_equal(count_of(events[i]), 1000 - 100 * i);
		assert_int_equal(rig_read(events[i]).running_ns, SECOND);
	}
	assert_int_equal(rig_writes(rig, RIG_ANY_ADDRESS), 0);
	assert_int_equal(rig_refusal(rig, IMC_FREE, ATTR(.config = 0x22FF), NULL), PMUKIT_ENOEVENT);
	assert_int_equal(rig_refusal(rig, IMC_FREE, ATTR(.config = 0xFF), NULL), PMUKIT_ENOEVENT);
	rig_close(rig);
}

TEST(a_36_bit_bandwidth_counter_is_exact_over_two_minutes_at_16_gb_a_second)
{
	struct rig *rig = rig_open("skylake-sp", NULL);
	struct stream port = { IIO_FREE, { .config = 0x20FF }, 16000 / 4, 0 };
	struct pmukit_uncore_event *event = start_stream(rig, &port);

	assert_true(rig_info(rig, IIO_FREE).poll_ns < 17 * SECOND);
	rig_elapse(rig, 120 * SECOND);
	assert_in_range(port.total, 479999000000, 480000000000);
	assert_int_equal(count_of(event), port.total);
	rig_close(rig);
}

TEST(the_client_memory_controller_is_exact_at_its_full_bandwidth)
{
	struct rig *rig = rig_open("sandybridge", NULL);
	struct stream reads = { "uncore_imc", { .config = 1 }, 25600 / 64, 0 };
	struct pmukit_uncore_event *event = start_stream(rig, &reads);

	rig_elapse(rig, 60 * SECOND);
	assert_true(reads.total > 5 * BIT(32));
	assert_int_equal(count_of(event), reads.total);
	assert_int_equal(rig_writes(rig, RIG_ANY_ADDRESS), 0);
	rig_close(rig);
}

TEST(a_reading_says_when_the_timer_was_late_enough_to_miss_a_wrap)
{
	struct rig *rig = rig_open("skylake-sp", NULL);
	struct stream port = { IIO_FREE, { .config = 0x20FF }, 16000 / 4, 0 };
	struct pmukit_uncore_event *event = start_stream(rig, &port);

	rig->hold_timers = true;
	rig_elapse(rig, 13 * SECOND);
	assert_int_equal(count_of(event), port.total);
	assert_int_equal(rig_read(event).flags, 0);
	rig_elapse(rig, 18 * SECOND);
	assert_int_equal(count_of(event), port.total - BIT(36));
	assert_int_equal(rig_read(event).flags, PMUKIT_UNCORE_MAY_BE_SHORT);
	rig_close(rig);
}

TEST(frequent_changes_do_not_put_the_poll_off)
{
	struct rig *rig = rig_open("skylake-sp", NULL);
	struct stream port = { IIO_FREE, { .config = 0x20FF }, 16000 / 4, 0 };
	struct pmukit_uncore_event *event = start_stream(rig, &port);

	for (int i = 0; i < 60; i++) {
		take_away(rig_start(rig, IIO_FREE, port.attr));
		rig_elapse(rig, SECOND);
	}
	assert_int_equal(count_of(event), port.total);
	rig_close(rig);
}

TEST(one_wake_up_polls_all_boxes_of_a_type_and_an_idle_machine_has_none)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *first = rig_start(rig, CBOX, ATTR(.config = FREE_CODE)),
				   *second;

	rig_elapse(rig, MILLISECOND);
	second = rig_start(rig, "uncore_cbox_1", ATTR(.config = FREE_CODE));
	rig_forget(rig);
	rig_elapse(rig, 10 * rig_info(rig, CBOX).poll_ns);
	assert_int_equal(rig->nr_timers_fired, 10);
	assert_int_equal(rig->nr_accesses, 20);
	take_away(first);
	take_away(second);
	assert_int_equal(rig->board.deadlines[0], PMUKIT_UNCORE_NEVER);
	rig_close(rig);
}

TEST(a_change_does_not_cancel_a_poll_that_is_overdue)
{
	struct rig *rig = rig_open("skylake-sp", NULL);
	struct stream port = { IIO_FREE, { .config = 0x20FF }, 16000 / 4, 0 };
	uint64_t deadline;

	start_stream(rig, &port);
	deadline = rig->board.deadlines[0];
	rig->hold_timers = true;
	rig_elapse(rig, deadline + 1);
	rig_start(rig, IIO_FREE, port.attr);
	assert_int_equal(rig->board.deadlines[0], deadline);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			the_timer_accumulates_three_wraps_of_44_bits_and_sampling_is_refused),
		cmocka_unit_test(a_count_is_the_growth_from_a_baseline_modulo_the_width),
		cmocka_unit_test(a_fixed_counter_wraps_at_its_own_width),
		cmocka_unit_test(a_box_is_frozen_while_it_changes_and_thawing_resets_nothing),
		cmocka_unit_test(sandy_bridges_global_control_never_pauses_one_box),
		cmocka_unit_test(config_0xff_is_the_fixed_counter_of_the_boxes_that_have_one),
		cmocka_unit_test(a_carry_between_the_halves_of_a_pci_counter_does_not_tear_it),
		cmocka_unit_test(ten_events_share_a_free_running_counter_and_write_nothing),
		cmocka_unit_test(
			a_36_bit_bandwidth_counter_is_exact_over_two_minutes_at_16_gb_a_second),
		cmocka_unit_test(the_client_memory_controller_is_exact_at_its_full_bandwidth),
		cmocka_unit_test(a_reading_says_when_the_timer_was_late_enough_to_miss_a_wrap),
		cmocka_unit_test(frequent_changes_do_not_put_the_poll_off),
		cmocka_unit_test(
			one_wake_up_polls_all_boxes_of_a_type_and_an_idle_machine_has_none),
		cmocka_unit_test(a_change_does_not_cancel_a_poll_that_is_overdue),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
