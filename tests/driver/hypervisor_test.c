/* SPDX-License-Identifier: MIT */
/* Sharing the PMU: guest and host filters, reserved counters, and a guest that has it all. */
#include "support.h"

/* What someone else, who does not use the driver, needs to know to count branches. */
struct raw_counter {
	uint32_t control;
	uint32_t counter;
	uint32_t global; /* 0 if there is none */
	uint64_t select;
};

static struct raw_counter raw_counter(struct rig *rig, uint32_t index)
{
	bool global = rig_info(rig).features & PMUKIT_HAS_GLOBAL_CONTROL;

	if (rig->part->vendor == PMUKIT_MODEL_INTEL)
		return (struct raw_counter){ PERFEVTSEL + index, PMC + index, GLOBAL_CTRL,
					     0x4300C4 };
	return (struct raw_counter){ 0xC0010200 + 2 * index, 0xC0010201 + 2 * index,
				     global ? 0xC0000301 : 0, 0x4300C2 };
}

static struct raw_counter count_branches_directly(struct rig *rig, uint32_t index)
{
	struct raw_counter raw = raw_counter(rig, index);

	rig_set_msr(rig, raw.counter, 0);
	rig_set_msr(rig, raw.control, raw.select);
	if (raw.global)
		rig_set_msr(rig, raw.global, rig_msr(rig, raw.global) | BIT(index));
	return raw;
}

static struct pmukit_event *start_branches(struct rig *rig, uint64_t period, uint32_t flags)
{
	struct pmukit_event_attr attr = rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS);

	attr.period = period;
	attr.flags = flags;
	return rig_start(rig, attr);
}

static void enter(struct rig *rig, struct pmukit_guest *guest)
{
	assert_int_equal(pmukit_guest_enter(&rig->cpu, guest), 0);
	pmukit_model_set_mode(rig->model, PMUKIT_MODEL_SVM_ON | PMUKIT_MODEL_IN_GUEST);
}

static void leave(struct rig *rig)
{
	pmukit_model_set_mode(rig->model, PMUKIT_MODEL_SVM_ON);
	assert_int_equal(pmukit_guest_exit(&rig->cpu), 0);
}

TEST(events_count_in_the_guest_the_host_both_or_neither)
{
	static const uint64_t expected[4] = { 111, 101, 10, 0 };

	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *events[4];

		for (uint32_t i = 0; i < 4; i++)
			events[i] = start_branches(rig, 0, i * PMUKIT_EXCLUDE_GUEST);
		run_branches(rig, 1);
		enter(rig, NULL);
		assert_int_equal(pmukit_guest_enter(&rig->cpu, NULL), -PMUKIT_ESTATE);
		assert_int_equal(pmukit_cpu_release(&rig->cpu), -PMUKIT_ESTATE);
		run_branches(rig, 10);
		leave(rig);
		assert_int_equal(pmukit_guest_exit(&rig->cpu), -PMUKIT_ESTATE);
		run_branches(rig, 100);
		for (size_t i = 0; i < 4; i++)
			assert_int_equal(count_of(rig, events[i]), expected[i]);
		rig_close(rig);
	}
}

TEST(entering_a_guest_costs_nothing_unless_an_event_cares)
{
	struct rig *rig = rig_open("icelake", NULL);
	struct pmukit_event *precise;

	start_branches(rig, 0, 0);
	rig_forget(rig);
	enter(rig, NULL);
	leave(rig);
	assert_int_equal(rig->nr_accesses, 0);

	precise = rig_start(rig, ATTR(.config = BRANCHES, .period = 100, .precise = 1));
	enter(rig, NULL);
	run_branches(rig, 1000);
	leave(rig);
	assert_int_equal(count_of(rig, precise), 0);
	rig_close(rig);
}

TEST(a_reserved_counter_keeps_counting_for_its_owner_through_everything)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, OPTIONS(.driver.reserved_counters = 0x2));
		struct raw_counter theirs = count_branches_directly(rig, 1);

		for (unsigned int i = 0; i < 9; i++)
			start_branches(rig, 5000000, 0);
		run_ticks(rig, 5);
		pmukit_cpu_pause(&rig->cpu);
		run_branches(rig, 7);
		pmukit_cpu_resume(&rig->cpu);
		assert_int_equal(pmukit_cpu_release(&rig->cpu), 0);
		run_branches(rig, 70);
		assert_int_not_equal(rig->nr_samples, 0);
		assert_int_equal(rig_writes(rig, theirs.control), 0);
		assert_int_equal(rig_msr(rig, theirs.counter), 5 * TICK_CYCLES + 77);
		rig_close(rig);
	}
}

TEST(a_reserved_fixed_counter_keeps_its_control_and_its_overflow)
{
	struct rig *rig = rig_open("icelake", OPTIONS(.driver.reserved_counters = BIT(33)));

	rig_set_msr(rig, FIXED_CTR + 1, NEGATIVE(10));
	rig_set_msr(rig, FIXED_CTRL, 0x30);
	rig_set_msr(rig, GLOBAL_CTRL, BIT(33));
	assert_int_equal(counter_of(rig, start_raw(rig, CYCLES)), 0);
	rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 100));
	run_instructions(rig, 1000);
	assert_int_equal(rig->nr_samples, 10);
	assert_int_equal(rig_msr(rig, FIXED_CTR + 1), 990);
	assert_int_equal(rig_msr(rig, GLOBAL_STATUS), BIT(33));
	rig_close(rig);
}

TEST(reserving_a_counter_moves_its_event_and_hands_it_over_idle)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *event = start_branches(rig, 0, PMUKIT_PINNED), *flexible;
		struct raw_counter raw = raw_counter(rig, 0);
		struct pmukit_refusal why = REFUSAL;

		run_branches(rig, 5);
		assert_int_equal(pmukit_cpu_reserve(&rig->cpu, UINT64_MAX, &why),
				 -PMUKIT_ERESERVED);
		assert_ptr_equal(why.event, event);
		assert_int_equal(counter_of(rig, event), 0);
		assert_int_equal(pmukit_cpu_reserve(&rig->cpu, ~UINT64_C(2), &why), 0);
		assert_false(rig_msr(rig, raw.control) & BIT(22));
		count_branches_directly(rig, 0);
		flexible = start_branches(rig, 0, 0);
		assert_int_equal(why_waiting(flexible).error, PMUKIT_ERESERVED);
		run_branches(rig, 50);
		assert_int_equal(pmukit_cpu_reserve(&rig->cpu, 0x1, NULL), 0);
		run_branches(rig, 500);
		assert_int_equal(count_of(rig, event), 555);
		assert_int_equal(count_of(rig, flexible), 500);
		assert_int_equal(rig_msr(rig, raw.counter), 550);
		rig_close(rig);
	}
}

TEST(a_counter_that_comes_back_enabled_does_not_count_during_a_pause)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, OPTIONS(.driver.reserved_counters = 0x2));
		struct pmukit_event *event;

		count_branches_directly(rig, 1);
		start_branches(rig, 0, 0);
		pmukit_cpu_pause(&rig->cpu);
		assert_int_equal(pmukit_cpu_reserve(&rig->cpu, 0, NULL), 0);
		event = start_branches(rig, 0, 0);
		assert_int_equal(counter_of(rig, event), 1);
		run_branches(rig, 5);
		pmukit_cpu_resume(&rig->cpu);
		run_branches(rig, 50);
		assert_int_equal(count_of(rig, event), 50);
		rig_close(rig);
	}
}

TEST(guests_and_host_each_count_their_own_work_on_one_counter)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_guest *guests = rig_allocate(rig, 2 * sizeof(*guests));
		struct pmukit_event *host = start_branches(rig, 1000, PMUKIT_PINNED);
		struct raw_counter raw = raw_counter(rig, 0);

		for (uint64_t round = 0; round < 6; round++) {
			run_branches(rig, 600);
			enter(rig, &guests[round % 2]);
			assert_int_equal(why_waiting(host).error, PMUKIT_ERESERVED);
			if (round < 2) {
				assert_int_equal(
					rig_msr(rig, raw.control) | rig_msr(rig, raw.counter), 0);
				count_branches_directly(rig, 0);
			}
			run_branches(rig, round % 2 ? 3000 : 30);
			tick(rig);
			assert_int_equal(rig_msr(rig, raw.counter),
					 (round / 2 + 1) * (round % 2 ? 3000 : 30));
			leave(rig);
		}
		assert_int_equal(count_of(rig, host), 3600);
		assert_int_equal(rig_read(rig, host).running_ns, 1200);
		assert_int_equal(rig->nr_samples, 3);
		rig_close(rig);
	}
}

static void step_branches(struct rig *rig, uint64_t first, uint64_t count)
{
	for (uint64_t from = first; from < first + count; from++)
		rig_branch(rig, PMUKIT_WORK_JUMP, from, from + 1);
}

static struct pmukit_event_attr richest_sampler(struct rig *rig)
{
	struct pmukit_event_attr attr = rig_generic(rig, PMUKIT_TAKEN_BRANCHES);

	attr.period = 200;
	attr.precise = rig->part->vendor == PMUKIT_MODEL_INTEL;
	attr.branches = rig_info(rig).branch_depth ? PMUKIT_BRANCHES_ANY : 0;
	return attr;
}

/* One rig runs a driver undisturbed. In the other, a hypervisor keeps taking the PMU away. */
TEST(a_guests_driver_cannot_tell_that_the_host_has_used_the_pmu)
{
	for_each_part(part, -1) {
		struct rig *plain = rig_open(part->name, NULL), *rig = rig_open(part->name, NULL);
		struct pmukit_guest *guest = rig_allocate(rig, sizeof(*guest));
		struct rig *host = rig_open(part->name, NULL);
		struct pmukit_model *own_model = host->model;
		struct pmukit_event_attr attr = richest_sampler(host);
		struct pmukit_event *event, *twin = rig_start(plain, richest_sampler(plain)),
					    *hosts;

		host->model = rig->model;
		attr.precise = 0;
		attr.period = 50;
		hosts = rig_start(host, attr);
		assert_int_equal(pmukit_guest_enter(&host->cpu, guest), 0);
		event = rig_start(rig, richest_sampler(rig));
		for (uint64_t round = 0; round < 6; round++) {
			step_branches(plain, 1 + 70 * round, 70);
			step_branches(rig, 1 + 70 * round, 70);
			assert_int_equal(pmukit_guest_exit(&host->cpu), 0);
			step_branches(host, 0x9000, 100);
			assert_int_equal(pmukit_guest_enter(&host->cpu, guest), 0);
		}
		assert_int_equal(count_of(rig, event), count_of(plain, twin));
		assert_int_equal(count_of(host, hosts), 600);
		assert_int_equal(host->nr_samples, 12);
		assert_int_equal(rig->nr_samples, 2);
		for (size_t i = 0; i < 2; i++) {
			const struct pmukit_sample *got = rig_sample(rig, i),
						   *wanted = rig_sample(plain, i);

			assert_int_equal(got->ip, wanted->ip);
			assert_int_equal(got->nr_branches, wanted->nr_branches);
			for (uint32_t j = 0; j < got->nr_branches; j++)
				assert_int_equal(got->branches[j].from, wanted->branches[j].from);
		}
		host->model = own_model;
		rig_close(host);
		rig_close(rig);
		rig_close(plain);
	}
}

TEST(a_guests_pending_overflow_is_hidden_from_the_host_and_comes_back)
{
	static const char *const parts[] = { "skylake", "zen4" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct rig *rig = rig_open(parts[i], NULL);
		struct pmukit_guest *guest = rig_allocate(rig, sizeof(*guest));
		uint32_t status = i ? 0xC0000300 : GLOBAL_STATUS;

		enter(rig, guest);
		rig_set_msr(rig, count_branches_directly(rig, 1).counter,
			    i ? NEGATIVE(5) : 0xFFFFFFFB);
		run_branches(rig, 10);
		leave(rig);
		assert_int_equal(rig_msr(rig, status) & 0xF, 0);
		enter(rig, guest);
		assert_int_equal(rig_msr(rig, status) & 0xF, 0x2);
		rig_close(rig);
	}
}

TEST(a_guest_cannot_have_a_pmu_that_is_partly_reserved_or_of_another_kind)
{
	struct rig *big = rig_open("alderlake-p", NULL), *small = rig_open("alderlake-e", NULL);
	struct pmukit_guest *guest = rig_allocate(big, sizeof(*guest));

	enter(big, guest);
	leave(big);
	assert_int_equal(pmukit_guest_enter(&small->cpu, guest), -PMUKIT_ECORETYPE);
	assert_int_equal(pmukit_cpu_reserve(&big->cpu, 1, NULL), 0);
	assert_int_equal(pmukit_guest_enter(&big->cpu, guest), -PMUKIT_ERESERVED);
	rig_close(small);
	rig_close(big);
}

TEST(release_leaves_nothing_running_and_the_groups_can_be_added_again)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_task *task = rig_allocate(rig, sizeof(*task));
		struct pmukit_event *sampler = rig_start(rig, richest_sampler(rig));
		struct pmukit_event *own =
			rig_event(rig, rig_generic(rig, PMUKIT_INSTRUCTIONS), NULL);
		uint64_t work[PMUKIT_WORK_KINDS] = {
			[PMUKIT_WORK_INSTRUCTIONS] = 1, [PMUKIT_WORK_JUMP] = 1
		};

		add(rig, task, own);
		switch_to(rig, task);
		rig->hold_interrupts = true;
		step_branches(rig, 1, 210);
		assert_int_equal(pmukit_cpu_release(&rig->cpu), 0);
		assert_int_equal(rig_deliver(rig), 1);
		assert_int_equal(rig->nr_unclaimed, 0);
		assert_int_equal(pmukit_model_room(rig->model, work, PMUKIT_WORK_KINDS),
				 PMUKIT_MODEL_UNLIMITED);
		assert_int_equal(pmukit_model_needs(rig->model), 0);
		if (part->vendor == PMUKIT_MODEL_INTEL)
			assert_int_equal(rig_msr(rig, DS_AREA), 0);

		rig->hold_interrupts = false;
		add(rig, NULL, sampler);
		switch_to(rig, task);
		step_branches(rig, 1, 210);
		assert_int_equal(count_of(rig, own), 420);
		assert_int_equal(rig->nr_samples, 2);
		rig_close(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_count_in_the_guest_the_host_both_or_neither),
		cmocka_unit_test(entering_a_guest_costs_nothing_unless_an_event_cares),
		cmocka_unit_test(
			a_reserved_counter_keeps_counting_for_its_owner_through_everything),
		cmocka_unit_test(a_reserved_fixed_counter_keeps_its_control_and_its_overflow),
		cmocka_unit_test(reserving_a_counter_moves_its_event_and_hands_it_over_idle),
		cmocka_unit_test(a_counter_that_comes_back_enabled_does_not_count_during_a_pause),
		cmocka_unit_test(guests_and_host_each_count_their_own_work_on_one_counter),
		cmocka_unit_test(a_guests_driver_cannot_tell_that_the_host_has_used_the_pmu),
		cmocka_unit_test(a_guests_pending_overflow_is_hidden_from_the_host_and_comes_back),
		cmocka_unit_test(
			a_guest_cannot_have_a_pmu_that_is_partly_reserved_or_of_another_kind),
		cmocka_unit_test(release_leaves_nothing_running_and_the_groups_can_be_added_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
