/* SPDX-License-Identifier: MIT */
/* Periods, overflow, frequency mode and throttling. */
#include "support.h"

#define NEVER_THROTTLE .driver.max_sample_rate = PMUKIT_NEVER_THROTTLE

static struct pmukit_event *start_sampling(struct rig *rig, uint64_t period)
{
	struct pmukit_event_attr attr = rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS);

	attr.period = period;
	return rig_start(rig, attr);
}

static uint64_t counter_0(struct rig *rig)
{
	return rig_msr(rig, rig->part->vendor == PMUKIT_MODEL_INTEL ? PMC : 0xC0010201);
}

static void run_late(struct rig *rig, uint64_t branches)
{
	rig->hold_interrupts = true;
	run_branches(rig, branches);
	rig->hold_interrupts = false;
}

TEST(an_interrupt_seven_events_late_shortens_the_next_period)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *event = start_sampling(rig, 1000);

		assert_int_equal(counter_0(rig), 0xFFFFFFFFFC18);
		run_late(rig, 1007);
		rig->ip = 0x401234;
		rig_deliver(rig);
		assert_int_equal(rig->nr_samples, 1);
		assert_int_equal(rig_sample(rig, 0)->ip, 0x401234);
		assert_int_equal(rig_sample(rig, 0)->period, 1000);
		assert_int_equal(rig_sample(rig, 0)->flags, 0);
		assert_int_equal(count_of(rig, event), 1007);
		assert_int_equal(counter_0(rig), 0xFFFFFFFFFC1F);
		rig_close(rig);
	}
}

TEST(an_overshoot_of_whole_periods_gives_one_sample_and_a_fresh_period)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *event = start_sampling(rig, 1000);

		run_late(rig, 3500);
		rig_deliver(rig);
		assert_int_equal(rig->nr_samples, 1);
		assert_int_equal(counter_0(rig), NEGATIVE(1000));
		assert_int_equal(count_of(rig, event), 3500);
		rig_close(rig);
	}
}

TEST(counts_are_64_bits_wide_over_48_bit_counters)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *counting =
			rig_start(rig, rig_generic(rig, PMUKIT_INSTRUCTIONS));
		struct pmukit_event *sampling = start_sampling(rig, BIT(49));

		run_branches(rig, BIT(49) - 1);
		assert_int_equal(rig->nr_samples, 0);
		run_branches(rig, BIT(49) + 6);
		assert_int_equal(rig->nr_samples, 2);
		assert_int_equal(count_of(rig, counting), BIT(50) + 5);
		assert_int_equal(count_of(rig, sampling), BIT(50) + 5);
		assert_int_equal(rig->nr_unclaimed, 0);
		rig_close(rig);
	}
}

TEST(period_one_loads_two_and_some_parts_refuse_short_periods)
{
	struct rig *rig = rig_open("skylake", NULL);

	start_sampling(rig, 1);
	assert_int_equal(counter_0(rig), NEGATIVE(2));
	assert_int_equal(rig_refusal(rig, ATTR(.config = BRANCHES, .period = BIT(63)), NULL),
			 PMUKIT_EPERIOD);
	rig_close(rig);

	rig = rig_open("haswell", NULL);
	assert_int_equal(rig_refusal(rig, ATTR(.config = BRANCHES, .period = 31), NULL),
			 PMUKIT_EPERIOD);
	assert_int_equal(rig_refusal(rig, ATTR(.config = BRANCHES, .period = 32), NULL), 0);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x01C0, .period = 127), NULL),
			 PMUKIT_EPERIOD);
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x01C0, .period = 128), NULL), 0);
	rig_close(rig);

	rig = rig_open("sapphirerapids", NULL);
	for (uint32_t level = 0; level <= 3; level++)
		assert_int_equal(
			rig_refusal(rig, ATTR(.config = BRANCHES, .period = 127, .precise = level),
				    NULL),
			level == 3 ? PMUKIT_EPERIOD : 0);
	rig_close(rig);
}

TEST(legacy_writes_split_a_long_period_into_three_loads_and_one_sample)
{
	struct rig *rig = rig_open("skylake", OPTIONS(.model.flags = PMUKIT_MODEL_LEGACY_WRITES));
	struct pmukit_event *event = start_sampling(rig, 5000000000);

	run_branches(rig, 5000000000);
	assert_int_equal(rig_written(rig, PMC, 0), NEGATIVE(2147483647));
	assert_int_equal(rig_written(rig, PMC, 1), NEGATIVE(2147483647));
	assert_int_equal(rig_written(rig, PMC, 2), NEGATIVE(705032706));
	assert_int_equal(rig->nr_nmis, 3);
	assert_int_equal(rig->nr_samples, 1);
	assert_int_equal(count_of(rig, event), 5000000000);
	rig_close(rig);

	rig = rig_open("skylake", NULL);
	start_sampling(rig, 5000000000);
	run_branches(rig, 5000000000);
	assert_int_equal(rig_written(rig, A_PMC, 0), NEGATIVE(5000000000));
	assert_int_equal(rig->nr_nmis, 1);
	rig_close(rig);
}

TEST(only_a_period_above_the_maximum_is_short)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		for (uint32_t flags = 0; flags <= PMUKIT_CPU_LEGACY_WRITES; flags++) {
			struct rig *rig = rig_open(part->name, OPTIONS(.driver.flags = flags));
			uint64_t max = BIT(flags ? 31 : 47) - 1;
			uint64_t periods[] = { 32, 33, 1000, 1001, max - 1, max, max + 1 };

			assert_int_equal(rig_info(rig).max_period, max);
			for (size_t i = 0; i < ARRAY_SIZE(periods); i++) {
				struct pmukit_event *event = start_sampling(rig, periods[i]);

				assert_int_equal(counter_0(rig),
						 NEGATIVE(periods[i] > max ? max : periods[i]));
				remove_group(rig, event);
			}
			rig_close(rig);
		}
	}
}

TEST(broadwell_rounds_its_loads_down_and_samples_no_earlier_for_it)
{
	struct rig *rig = rig_open("broadwell", NULL);
	struct pmukit_event *event = rig_start(rig, ATTR(.config = 0x01C0, .period = 1000));

	assert_int_equal(rig_msr(rig, PMC + 1), NEGATIVE(960));
	run_instructions(rig, 999);
	assert_int_equal(rig->nr_nmis, 1);
	assert_int_equal(rig->nr_samples, 0);
	run_instructions(rig, 9200);
	assert_int_equal(rig->nr_samples, 10);
	assert_int_equal(count_of(rig, event), 10199);
	rig_close(rig);
}

TEST(the_first_short_overflow_comes_after_13_hours_or_with_legacy_writes_after_a_second)
{
	for (uint32_t flags = 0; flags <= PMUKIT_CPU_LEGACY_WRITES; flags++) {
		struct rig *rig = rig_open("icelake", OPTIONS(.driver.flags = flags));
		uint64_t step = flags ? 30000000 : 3600 * UINT64_C(3000000000), steps = 0;

		rig_start(rig, ATTR(.config = CYCLES, .period = BIT(62), .precise = 1));
		for (; !rig->nr_nmis; steps++)
			run_instructions(rig, step);
		assert_int_equal(steps, flags ? 72 : 14);
		assert_int_equal(rig_info(rig).pebs_assists_saved, 1);
		assert_int_equal(rig->nr_samples, 0);
		rig_close(rig);
	}
}

TEST(a_period_that_ends_as_its_event_is_stopped_is_reported_after_the_restart)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *event = start_sampling(rig, 1000), *other;

		run_late(rig, 1005);
		remove_group(rig, event);
		other = start_sampling(rig, 5000);
		assert_int_equal(rig_deliver(rig), 1);
		assert_int_equal(rig->nr_unclaimed, 0);
		assert_int_equal(rig->nr_samples, 0);
		assert_false(rig_nmi(rig));
		remove_group(rig, other);
		add(rig, NULL, event);
		run_branches(rig, 995);
		assert_int_equal(rig->nr_samples, 2);
		assert_int_equal(count_of(rig, event), 2000);
		rig_close(rig);
	}
}

static void deliver_now(struct rig *rig, const struct rig_access *access __attribute__((unused)))
{
	rig_deliver(rig);
}

static void interrupt_always(struct rig *rig,
			     const struct rig_access *access __attribute__((unused)))
{
	if (!rig->in_nmi)
		rig_nmi(rig);
}

TEST(an_nmi_within_a_call_is_served_as_the_call_ends)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *event = start_sampling(rig, 1000);

		run_late(rig, 1000);
		rig->before_access = deliver_now;
		rig->ip = 0x1234;
		assert_int_equal(count_of(rig, event), 1000);
		assert_int_equal(rig->nr_samples, 1);
		assert_int_equal(rig_sample(rig, 0)->flags, PMUKIT_SAMPLE_DEFERRED);
		assert_int_equal(rig_sample(rig, 0)->ip, 0x1234);

		rig->before_access = interrupt_always;
		assert_int_equal(count_of(rig, event), 1000);
		rig->before_access = NULL;
		run_branches(rig, 1000);
		assert_int_equal(rig->nr_samples, 2);
		rig_close(rig);
	}
}

TEST(setting_the_period_starts_a_whole_new_one)
{
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_event *event = start_sampling(rig, 1000),
			    *counting = start_raw(rig, BRANCHES);

	run_branches(rig, 900);
	assert_int_equal(pmukit_event_set_period(&rig->cpu, event, 31), -PMUKIT_EPERIOD);
	assert_int_equal(pmukit_event_set_period(&rig->cpu, event, 0), -PMUKIT_EPERIOD);
	assert_int_equal(pmukit_event_set_period(&rig->cpu, counting, 500), -PMUKIT_EPERIOD);
	assert_int_equal(pmukit_event_set_period(&rig->cpu, event, 500), 0);
	run_branches(rig, 499);
	assert_int_equal(rig->nr_samples, 0);
	run_branches(rig, 1);
	assert_int_equal(rig_sample(rig, 0)->period, 500);
	assert_int_equal(count_of(rig, event), 1400);
	rig_close(rig);
}

/* Checks that the periods so far add up to the count, and makes the next one longer. */
static void lengthen(struct rig *rig, const struct pmukit_sample *sample)
{
	uint64_t *total = rig->user;

	*total += sample->period;
	assert_int_equal(count_of(rig, sample->event), *total);
	assert_int_equal(pmukit_event_set_period(&rig->cpu, sample->event, sample->period + 100),
			 0);
	assert_int_equal(pmukit_group_remove(&rig->cpu, sample->event), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_cpu_tick(&rig->cpu), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_cpu_pause(&rig->cpu), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_cpu_idle(&rig->cpu, true), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_cpu_reserve(&rig->cpu, 1, NULL), -PMUKIT_ESTATE);
}

TEST(a_callback_can_read_its_event_and_choose_the_next_period)
{
	for_each_part(part, -1) {
		for (uint32_t precise = 0; precise <= (part->vendor == PMUKIT_MODEL_INTEL);
		     precise++) {
			struct rig *rig = rig_open(part->name, NULL);
			struct pmukit_event_attr attr =
				rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS);
			uint64_t total = 0;

			attr.period = 1000;
			attr.precise = precise;
			rig->on_sample = lengthen;
			rig->user = &total;
			rig_start(rig, attr);
			run_branches(rig, 5000);
			assert_int_equal(total, 1000 + 1100 + 1200 + 1300);
			rig_close(rig);
		}
	}
}

static uint64_t period_after_one_sample(uint64_t ns)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *event =
		rig_start(rig, ATTR(.config = BRANCHES, .period = 1000, .frequency = 1000));
	uint64_t period;

	pmukit_model_idle(rig->model, ns);
	rig_inject(rig, BRANCHES, 0, 1000);
	assert_int_equal(rig_sample(rig, 0)->period, 1000);
	period = rig_read(rig, event).period;
	rig_close(rig);
	return period;
}

TEST(frequency_mode_moves_an_eighth_of_the_way_to_its_estimate)
{
	assert_int_equal(period_after_one_sample(500000), 1125);
	assert_int_equal(period_after_one_sample(999000), 1001);
	assert_int_equal(period_after_one_sample(1001000), 999);
	assert_int_equal(period_after_one_sample(8000000), 1000);
}

TEST(frequency_mode_settles_at_the_rate_asked_for)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event_attr attr = rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS);
		struct pmukit_event *event;

		rig->no_logs = true;
		attr.frequency = 100001;
		assert_int_equal(rig_refusal(rig, attr, NULL), PMUKIT_EPERIOD);
		attr.frequency = 4000;
		event = rig_start(rig, attr);
		assert_true(pmukit_cpu_needs_tick(&rig->cpu));
		run_ticks(rig, 10);
		rig_forget(rig);
		run_ticks(rig, 25);
		assert_in_range(rig->nr_samples, 398, 402);
		assert_int_equal(pmukit_event_set_period(&rig->cpu, event, 1000), 0);
		run_ticks(rig, 15);
		rig_forget(rig);
		run_ticks(rig, 25);
		assert_in_range(rig->nr_samples, 98, 102);
		assert_int_equal(count_of(rig, event), 75 * TICK_CYCLES);
		rig_close(rig);
	}
}

TEST(in_frequency_mode_the_samples_periods_add_up_to_the_count)
{
	struct rig *rig = rig_open("zen4", NULL);
	struct pmukit_event *event =
		rig_start(rig, ATTR(.config = 0xC2, .period = 100000, .frequency = 4000));
	uint64_t total = 0;

	run_ticks(rig, 5);
	for (size_t i = 0; i < rig->nr_samples; i++)
		total += rig_sample(rig, i)->period;
	assert_int_equal(count_of(rig, event), 5 * TICK_CYCLES);
	assert_int_equal(rig_sample(rig, rig->nr_samples - 1)->time_ns, total / 3);
	rig_close(rig);
}

TEST(the_tick_brings_down_a_period_that_is_far_too_long)
{
	struct rig *rig = rig_open("zen4", NULL);

	rig_start(rig, ATTR(.config = 0xC2, .period = BIT(62), .frequency = 1000));
	run_ticks(rig, 250);
	rig_forget(rig);
	run_ticks(rig, 25);
	assert_in_range(rig->nr_samples, 98, 102);
	rig_close(rig);
}

TEST(the_frequency_estimate_survives_products_beyond_64_bits)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *event =
		rig_start(rig, ATTR(.config = BRANCHES, .period = BIT(46), .frequency = 1));

	/* 2^45 events in a second: an eighth of the way from 2^46 to 2^45. */
	pmukit_model_idle(rig->model, 1000000000);
	rig_inject(rig, BRANCHES, 0, BIT(45));
	tick(rig);
	assert_int_equal(rig_read(rig, event).period >> 24, (BIT(46) - BIT(42)) >> 24);
	rig_close(rig);
}

TEST(the_400th_sample_in_a_tick_throttles_and_no_count_is_lost)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *event = start_sampling(rig, 100);

		run_branches(rig, 39900);
		assert_false(pmukit_cpu_needs_tick(&rig->cpu));
		run_branches(rig, 60100);
		assert_int_equal(rig->nr_nmis, 400);
		assert_int_equal(rig_sample(rig, 398)->flags, 0);
		assert_int_equal(rig_sample(rig, 399)->flags, PMUKIT_SAMPLE_THROTTLED);
		assert_true(pmukit_cpu_needs_tick(&rig->cpu));
		tick(rig);
		run_branches(rig, 1000);
		assert_int_equal(rig->nr_samples, 410);
		assert_int_equal(count_of(rig, event), 101000);
		assert_int_equal(share_of(rig, event), 10000);
		rig_close(rig);
	}
}

TEST(a_slow_sampler_is_not_throttled_although_the_host_never_ticks)
{
	struct rig *rig = rig_open("zen2", NULL);

	start_sampling(rig, 100000);
	run_branches(rig, 100000000);
	assert_int_equal(rig->nr_samples, 1000);
	rig_close(rig);

	rig = rig_open("zen2", OPTIONS(NEVER_THROTTLE));
	start_sampling(rig, 10);
	run_branches(rig, 10000);
	assert_int_equal(rig->nr_samples, 1000);
	rig_close(rig);
}

TEST(a_period_of_one_samples_every_event_only_without_the_shortest_distance)
{
	for (int on = 0; on < 2; on++) {
		struct rig *rig = rig_open_without("zen2", on ? 0 : PMUKIT_FIX_SHORTEST_DISTANCE);

		rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 1));
		run_instructions(rig, 100);
		assert_int_equal(rig->nr_samples, on ? 50 : 100);
		rig_close(rig);
	}
}

TEST(an_overshoot_of_exactly_one_period_gives_a_fresh_period_too)
{
	struct rig *rig = rig_open("skylake", NULL);

	start_sampling(rig, 1000);
	run_late(rig, 2000);
	rig_deliver(rig);
	assert_int_equal(counter_0(rig), NEGATIVE(1000));
	rig_close(rig);
}

static void set_period_500(struct rig *rig, const struct pmukit_sample *sample)
{
	assert_int_equal(pmukit_event_set_period(&rig->cpu, sample->event, 500), 0);
}

TEST(the_overshoot_comes_off_a_period_that_the_callback_chose)
{
	struct rig *rig = rig_open("skylake", NULL);

	rig->on_sample = set_period_500;
	start_sampling(rig, 1000);
	run_late(rig, 1007);
	rig_deliver(rig);
	assert_int_equal(counter_0(rig), NEGATIVE(493));
	rig_close(rig);
}

TEST(an_nmi_that_comes_after_the_release_leaves_the_apic_entry_unmasked)
{
	struct rig *rig = rig_open("skylake", NULL);
	uint32_t entry;

	start_sampling(rig, 1000);
	run_late(rig, 1000);
	pmukit_cpu_release(&rig->cpu);
	rig_forget(rig);
	assert_true(rig_nmi(rig));
	assert_int_equal(rig->nr_accesses, 1);
	assert_int_equal(rig->accesses[0].kind, RIG_APIC_WRITE);
	assert_int_equal(pmukit_model_read_apic(rig->model, 0x340, &entry), 0);
	assert_int_equal(entry, 0x400);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_interrupt_seven_events_late_shortens_the_next_period),
		cmocka_unit_test(an_overshoot_of_whole_periods_gives_one_sample_and_a_fresh_period),
		cmocka_unit_test(counts_are_64_bits_wide_over_48_bit_counters),
		cmocka_unit_test(period_one_loads_two_and_some_parts_refuse_short_periods),
		cmocka_unit_test(legacy_writes_split_a_long_period_into_three_loads_and_one_sample),
		cmocka_unit_test(only_a_period_above_the_maximum_is_short),
		cmocka_unit_test(broadwell_rounds_its_loads_down_and_samples_no_earlier_for_it),
		cmocka_unit_test(
			the_first_short_overflow_comes_after_13_hours_or_with_legacy_writes_after_a_second),
		cmocka_unit_test(
			a_period_that_ends_as_its_event_is_stopped_is_reported_after_the_restart),
		cmocka_unit_test(an_nmi_within_a_call_is_served_as_the_call_ends),
		cmocka_unit_test(setting_the_period_starts_a_whole_new_one),
		cmocka_unit_test(a_callback_can_read_its_event_and_choose_the_next_period),
		cmocka_unit_test(frequency_mode_moves_an_eighth_of_the_way_to_its_estimate),
		cmocka_unit_test(frequency_mode_settles_at_the_rate_asked_for),
		cmocka_unit_test(in_frequency_mode_the_samples_periods_add_up_to_the_count),
		cmocka_unit_test(the_tick_brings_down_a_period_that_is_far_too_long),
		cmocka_unit_test(the_frequency_estimate_survives_products_beyond_64_bits),
		cmocka_unit_test(the_400th_sample_in_a_tick_throttles_and_no_count_is_lost),
		cmocka_unit_test(a_slow_sampler_is_not_throttled_although_the_host_never_ticks),
		cmocka_unit_test(
			a_period_of_one_samples_every_event_only_without_the_shortest_distance),
		cmocka_unit_test(an_overshoot_of_exactly_one_period_gives_a_fresh_period_too),
		cmocka_unit_test(the_overshoot_comes_off_a_period_that_the_callback_chose),
		cmocka_unit_test(
			an_nmi_that_comes_after_the_release_leaves_the_apic_entry_unmasked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
