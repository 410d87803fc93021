/* SPDX-License-Identifier: MIT */
/* Owner CPUs, packages and hot-plug. */
#include "support.h"

#define IMC "uncore_imc_0"

static uint32_t cpumask(struct rig *rig, const char *pmu)
{
	uint32_t mask = 0;

	for (uint32_t cpu = 0; cpu < rig->board.nr_cpus; cpu++)
		if (pmukit_uncore_owner(rig->board.driver, rig_pmu(rig, pmu), cpu) == (int)cpu)
			mask |= 1U << cpu;
	return mask;
}

TEST(the_box_follows_the_events_cpu_not_the_calling_one)
{
	static const char *const pmus[] = { CBOX, IMC };
	struct rig *rig = rig_open_packages("sandybridge-ep", 2);

	rig->board.cpu = RIG_CPU(0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(pmus); i++) {
		struct pmukit_uncore_attr attr = { .cpu = RIG_CPU(1, 2), .config = FREE_CODE };
		struct pmukit_uncore_event *event = rig_start(rig, pmus[i], attr);

		rig_inject(rig, pmus[i], attr, 70);
		rig_inject(rig, pmus[i], ATTR(.config = FREE_CODE), 5);
		assert_int_equal(count_of(event), 70);
	}
	assert_true(rig->nr_accesses > 0);
	for (size_t i = 0; i < rig->nr_accesses; i++)
		assert_int_equal(rig->accesses[i].package, 1);
	rig_close(rig);
}

TEST(events_opened_on_two_cpus_of_a_package_compete_on_its_owner)
{
	struct rig *rig = rig_open_packages("sandybridge-ep", 2);
	struct pmukit_uncore_event *first = rig_start(rig, CBOX, ATTR(.cpu = 1, .config = 0x11));
	struct pmukit_uncore_event *second = rig_start(rig, CBOX, ATTR(.cpu = 3, .config = 0x11));

	assert_int_equal(rig_read(first).cpu, 0);
	assert_int_equal(rig_read(second).cpu, 0);
	assert_int_equal(counter_of(first), 0);
	assert_int_equal(why_it_waits(second).error, PMUKIT_ECOUNTERS);
	assert_ptr_equal(why_it_waits(second).rival, first);
	assert_int_equal(cpumask(rig, CBOX), 0x11);
	rig_close(rig);
}

TEST(events_and_the_timer_migrate_at_unplug_and_do_not_come_back)
{
	struct rig *rig = rig_open("skylake-sp", NULL);
	struct pmukit_uncore_attr attr = { .config = CAS_READS };
	struct pmukit_uncore_event *event = rig_start(rig, IMC, attr);
	uint64_t deadline = rig->board.deadlines[0];

	assert_int_not_equal(deadline, PMUKIT_UNCORE_NEVER);
	rig_inject(rig, IMC, attr, 1000);
	rig_offline(rig, 0);
	rig_inject(rig, IMC, attr, 500);
	assert_int_equal(count_of(event), 1500);
	assert_int_equal(cpumask(rig, IMC), 0x2);
	assert_int_equal(rig->board.deadlines[1], deadline);

	rig_online(rig, 0);
	assert_int_equal(cpumask(rig, IMC), 0x2);
	assert_int_equal(rig->board.deadlines[0], PMUKIT_UNCORE_NEVER);
	rig_close(rig);
}

TEST(a_handover_never_stops_the_counters)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	struct pmukit_uncore_event *event = rig_start(rig, CBOX, ATTR(.config = FREE_CODE));

	rig_forget(rig);
	rig_offline(rig, 2);
	assert_int_equal(rig_read(event).cpu, 0);
	rig_offline(rig, 0);
	rig_offline(rig, 1);
	assert_int_equal(rig_read(event).cpu, 3);
	assert_int_equal(rig_writes(rig, RIG_ANY_ADDRESS), 0);
	rig_close(rig);
}

TEST(only_the_owner_touches_a_box_so_it_needs_no_lock)
{
	struct rig *rig = rig_open_packages("sandybridge-ep", 2);
	struct pmukit_uncore_event *events[8];

	for (uint32_t cpu = 0; cpu < ARRAY_SIZE(events); cpu++) {
		rig->board.cpu = cpu;
		events[cpu] = rig_start(rig, cpu % 2 ? CBOX : IMC, ATTR(.cpu = 6, .config = 0x11));
	}
	rig_elapse(rig, 20 * MILLISECOND);
	for (uint32_t cpu = 0; cpu < ARRAY_SIZE(events); cpu++) {
		rig->board.cpu = 7 - cpu;
		rig_read(events[cpu]);
		take_away(events[cpu]);
	}
	assert_true(rig_writes(rig, RIG_ANY_ADDRESS) > 30);
	for (size_t i = 0; i < rig->nr_accesses; i++)
		assert_int_equal(rig->accesses[i].cpu, RIG_CPU(1, 0));
	rig_close(rig);
}

TEST(one_pmu_has_an_independent_box_in_each_package)
{
	struct rig *rig = rig_open_packages("skylake-sp", 2);
	struct pmukit_uncore_attr near = { .cpu = RIG_CPU(0, 0), .config = CAS_READS };
	struct pmukit_uncore_attr far = { .cpu = RIG_CPU(1, 0), .config = CAS_READS };
	struct pmukit_uncore_event *first = rig_start(rig, IMC, near);
	struct pmukit_uncore_event *second = rig_start(rig, IMC, far);

	rig_inject(rig, IMC, near, 11);
	rig_inject(rig, IMC, far, 2200);
	assert_int_equal(counter_of(first), 0);
	assert_int_equal(counter_of(second), 0);
	assert_int_equal(count_of(first), 11);
	assert_int_equal(count_of(second), 2200);
	assert_int_equal(rig_refusal(rig, IMC, far, rig_event(rig, IMC, near, NULL)),
			 PMUKIT_EINVAL);
	rig_close(rig);
}

TEST(without_a_cpu_events_keep_their_counts_and_wait_for_the_next)
{
	struct rig *rig = rig_open_packages("sandybridge-ep", 2);
	struct pmukit_uncore_attr attr = { .cpu = RIG_CPU(1, 0), .config = FREE_CODE };
	struct pmukit_uncore_event *event = rig_start(rig, CBOX, attr);
	struct pmukit_uncore_event *leaver = rig_start(rig, CBOX, attr);
	struct pmukit_uncore_event *late = rig_event(rig, CBOX, attr, NULL);

	rig_inject(rig, CBOX, attr, 1000);
	rig_elapse(rig, SECOND);
	for (uint32_t nth = 0; nth < RIG_CPUS_A_PACKAGE; nth++)
		rig_offline(rig, RIG_CPU(1, nth));
	rig_forget(rig);
	rig_elapse(rig, 2 * SECOND);
	assert_int_equal(cpumask(rig, CBOX), 0x1);
	assert_int_equal(rig_refusal(rig, CBOX, attr, NULL), PMUKIT_EOFFLINE);
	assert_int_equal(pmukit_uncore_group_add(late, NULL), -PMUKIT_EOFFLINE);
	assert_int_equal(why_it_waits(event).error, PMUKIT_EOFFLINE);
	assert_int_equal(rig_read(event).cpu, -1);
	assert_int_equal(count_of(event), 1000);
	take_away(leaver);
	assert_int_equal(rig->nr_accesses, 0);

	/* A package that was off may come back with anything in its registers. */
	rig_set_msr(rig, 1, CBOX_COUNTER(0), 777);
	rig_set_msr(rig, 1, CBOX_FILTER, 0x1F);
	rig_online(rig, RIG_CPU(1, 2));
	rig_inject(rig, CBOX, attr, 500);
	rig_elapse(rig, SECOND);
	assert_int_equal(rig_msr(rig, 1, CBOX_FILTER), 0);
	assert_int_equal(count_of(event), 1500);
	assert_int_equal(count_of(leaver), 1000);
	assert_int_equal(rig_read(event).enabled_ns, 4 * SECOND);
	assert_int_equal(rig_read(event).running_ns, 2 * SECOND);
	rig_close(rig);
}

TEST(the_first_cpu_to_come_online_is_the_owner)
{
	struct rig *rig = rig_open("skylake-sp", &(struct rig_options){ .all_offline = true });

	assert_int_equal(pmukit_uncore_owner(rig->board.driver, 0, 0), -PMUKIT_EOFFLINE);
	rig_online(rig, 2);
	rig_online(rig, 0);
	assert_int_equal(cpumask(rig, IMC), 0x4);
	assert_int_equal(rig_read(rig_start(rig, IMC, ATTR(.cpu = 3, .config = CAS_READS))).cpu, 2);
	rig_close(rig);
}

TEST(an_early_or_stale_timer_does_no_harm)
{
	struct rig *rig = rig_open("sandybridge-ep", NULL);
	uint64_t deadline;

	rig_start(rig, CBOX, ATTR(.config = FREE_CODE));
	deadline = rig->board.deadlines[0];
	rig_forget(rig);
	for (rig->board.cpu = 0; rig->board.cpu < 2; rig->board.cpu++) {
		rig->board.deadlines[rig->board.cpu] = PMUKIT_UNCORE_NEVER;
		assert_int_equal(pmukit_uncore_timer(rig->board.driver, rig->board.cpu), 0);
	}
	assert_int_equal(rig->nr_accesses, 0);
	assert_int_equal(rig->board.deadlines[0], deadline);
	assert_int_equal(rig->board.deadlines[1], PMUKIT_UNCORE_NEVER);
	rig_close(rig);
}

TEST(a_release_stops_everything_and_the_driver_can_start_again)
{
	struct rig *rig = rig_open("sandybridge", NULL);
	struct pmukit_uncore_attr attr = { .config = FREE_CODE };
	struct pmukit_uncore_event *event = rig_start(rig, CBOX, attr);

	rig_inject(rig, CBOX, attr, 40);
	assert_int_equal(rig_msr(rig, 0, 0x391), 0x2000000F);
	assert_int_equal(pmukit_uncore_release(rig->board.driver), 0);
	assert_int_equal(rig_msr(rig, 0, 0x391), 0);
	assert_int_equal(rig_msr(rig, 0, 0x700), 0);
	assert_int_equal(rig->board.deadlines[0], PMUKIT_UNCORE_NEVER);
	assert_int_equal(pmukit_uncore_group_remove(event), -PMUKIT_ESTATE);
	add(event);
	rig_inject(rig, CBOX, attr, 2);
	assert_int_equal(count_of(event), 42);
	rig_close(rig);
}

TEST(a_box_that_someone_else_uses_is_reserved_also_after_an_unplug)
{
	struct rig *rig =
		rig_open("sandybridge-ep",
			 &(struct rig_options){ .driver.flags = PMUKIT_UNCORE_RESERVE_BUSY });
	struct pmukit_uncore_event *event = rig_event(rig, CBOX, ATTR(.config = FREE_CODE), NULL);

	rig_set_msr(rig, 0, CBOX_CONTROL(3), ENABLE);
	assert_int_equal(pmukit_uncore_group_add(event, NULL), -PMUKIT_ERESERVED);
	assert_int_equal(rig_writes(rig, RIG_ANY_ADDRESS), 0);

	rig_set_msr(rig, 0, CBOX_CONTROL(3), 0);
	rig_set_msr(rig, 0, CBOX_COUNTER(3), 77);
	add(event);
	rig_inject(rig, CBOX, ATTR(.config = FREE_CODE), 5);
	assert_int_equal(count_of(event), 5);
	assert_int_equal(rig_msr(rig, 0, CBOX_COUNTER(3)), 77);

	for (uint32_t cpu = 0; cpu < RIG_CPUS_A_PACKAGE; cpu++)
		rig_offline(rig, cpu);
	rig_set_msr(rig, 0, CBOX_CONTROL(0), ENABLE);
	rig_online(rig, 0);
	assert_int_equal(why_it_waits(event).error, PMUKIT_ERESERVED);
	assert_int_equal(rig_msr(rig, 0, CBOX_CONTROL(0)), ENABLE);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_box_follows_the_events_cpu_not_the_calling_one),
		cmocka_unit_test(events_opened_on_two_cpus_of_a_package_compete_on_its_owner),
		cmocka_unit_test(events_and_the_timer_migrate_at_unplug_and_do_not_come_back),
		cmocka_unit_test(a_handover_never_stops_the_counters),
		cmocka_unit_test(only_the_owner_touches_a_box_so_it_needs_no_lock),
		cmocka_unit_test(one_pmu_has_an_independent_box_in_each_package),
		cmocka_unit_test(without_a_cpu_events_keep_their_counts_and_wait_for_the_next),
		cmocka_unit_test(the_first_cpu_to_come_online_is_the_owner),
		cmocka_unit_test(an_early_or_stale_timer_does_no_harm),
		cmocka_unit_test(a_release_stops_everything_and_the_driver_can_start_again),
		cmocka_unit_test(a_box_that_someone_else_uses_is_reserved_also_after_an_unplug),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
