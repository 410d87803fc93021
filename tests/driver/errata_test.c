/* SPDX-License-Identifier: MIT */
/*
 * Each erratum of the counters, first with the driver's workaround off and then with it on. Those
 * of branch records and IBS are tested with their facility.
 */
#include "driver/amd.h"

#define LOADS	     0x81d0
#define CHECKPOINTED BIT(33)

static struct rig *open_with(const char *part, enum pmukit_workaround workaround, bool on)
{
	return rig_open_without(part, on ? 0 : workaround);
}

/* The model reports an erratum exactly when its workaround is off. */
static void close_expecting(struct rig *rig, enum pmukit_model_problem problem, bool cured)
{
	pmukit_cpu_release(&rig->cpu);
	if (!cured)
		rig_expect_problem(rig, problem);
	rig_close(rig);
}

TEST(smt_corruption_moves_counts_to_the_sibling_unless_its_counter_is_kept_free)
{
	static const char *const parts[] = { "sandybridge", "ivybridge", "haswell" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(parts); i++) {
		bool cured = i % 2;
		struct rig_options options = { .driver.workarounds_off =
						       cured ? 0 : PMUKIT_FIX_SMT_CORRUPTION };
		struct pmukit_event *loads, *branches;
		struct rig *threads[2];

		rig_open_siblings(threads, parts[i / 2], &options);
		loads = rig_start(threads[0], ATTR(.config = LOADS));
		branches = rig_start(threads[1], ATTR(.config = 0xc4));
		rig_run(threads[0], PMUKIT_WORK_LOADS, 1000);
		rig_run(threads[1], PMUKIT_WORK_JUMP, 10);
		assert_int_equal(rig_read(threads[0], loads).count, cured ? 1000 : 750);
		assert_int_equal(rig_read(threads[1], branches).count, cured ? 10 : 260);
		close_expecting(threads[1], 0, true);
		close_expecting(threads[0], PMUKIT_MODEL_ERRATUM, cured);
	}
}

TEST(counter_3_is_wrong_unless_transactions_are_forced_to_abort)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_with("skylake", PMUKIT_FIX_TSX_FORCE_ABORT, cured);
		struct pmukit_event *last = NULL;

		for (int i = 0; i < 4; i++)
			last = rig_start(rig, ATTR(.config = LOADS));
		rig_run(rig, PMUKIT_WORK_LOADS, 1000);
		assert_int_equal(rig_read(rig, last).count, cured ? 1000 : 0);
		close_expecting(rig, PMUKIT_MODEL_ERRATUM, cured);
	}
}

TEST(an_abort_hides_the_checkpointed_overflow_unless_the_counter_is_examined)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_with("haswell", PMUKIT_FIX_TSX_CHECKPOINT, cured);
		struct pmukit_event *event =
			rig_start(rig, ATTR(.config = CHECKPOINTED | 0xc4, .period = BIT(32)));

		rig_run(rig, PMUKIT_WORK_JUMP, BIT(32) - 10);
		pmukit_model_set_mode(rig->model, PMUKIT_MODEL_IN_TRANSACTION);
		rig_run(rig, PMUKIT_WORK_JUMP, 10);
		assert_int_equal(rig->nr_nmis, 1);
		assert_int_equal(rig->nr_unclaimed, !cured);
		assert_int_equal(rig_read(rig, event).count, BIT(32) - 10);
		rig_close(rig);
	}
}

TEST(a_short_period_doubles_haswells_records_unless_it_is_refused)
{
	struct pmukit_event_attr attr = { .config = 0x01c0, .period = 100, .precise = 2 };
	struct rig *rig = open_with("haswell", PMUKIT_FIX_PERIOD_LIMIT, false);

	rig_start(rig, attr);
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 101);
	assert_int_equal(rig->nr_samples, 2);
	close_expecting(rig, PMUKIT_MODEL_ERRATUM, false);

	rig = rig_open("haswell", NULL);
	assert_int_equal(rig_refusal(rig, attr, NULL), PMUKIT_EPERIOD);
	rig_close(rig);
}

TEST(low_period_bits_double_broadwells_records_unless_they_are_cleared)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_with("broadwell", PMUKIT_FIX_PERIOD_LIMIT, cured);

		rig_start(rig, ATTR(.config = 0x01c0, .period = 1000, .precise = 2));
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 10500);
		assert_int_equal(rig->nr_samples, cured ? 10 : 20);
		close_expecting(rig, PMUKIT_MODEL_ERRATUM, cured);
	}
}

TEST(haswell_sends_a_spurious_nmi_unless_the_apic_is_unmasked_last)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_with("haswell", PMUKIT_FIX_LATE_UNMASK, cured);

		rig_start(rig, ATTR(.config = 0xc0, .period = 1000));
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1000);
		assert_int_equal(rig->nr_samples, 1);
		assert_int_equal(rig->nr_nmis, cured ? 1 : 2);
		rig_close(rig);
	}
}

TEST(load_latency_has_no_source_unless_the_auxiliary_event_is_required)
{
	struct pmukit_event_attr loads = { .config = 0x01cd,
					   .config1 = 3,
					   .period = 10,
					   .precise = 2,
					   .sample = PMUKIT_SAMPLE_DATA_SOURCE };
	uint64_t level_2_hit = 0x22;

	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig =
			open_with("sapphirerapids", PMUKIT_FIX_LOAD_LATENCY_AUXILIARY, cured);
		struct pmukit_event *leader;

		if (cured) {
			assert_int_equal(rig_refusal(rig, loads, NULL), PMUKIT_EAUXILIARY);
			leader = rig_event(rig, ATTR(.config = 0x8203), NULL);
			rig_event(rig, loads, leader);
		} else {
			leader = rig_event(rig, loads, NULL);
		}
		assert_int_equal(pmukit_group_add(&rig->cpu, NULL, leader, NULL), 0);
		for (int i = 0; i < 11; i++)
			rig_step(rig, INSTRUCTION(.flags = PMUKIT_MODEL_LOAD,
						  .source = PMUKIT_MODEL_FROM_L2, .latency = 14));
		assert_int_equal((rig_sample(rig, 0)->data_source >> 5 & 0x3fff) == level_2_hit,
				 cured);
		close_expecting(rig, PMUKIT_MODEL_ERRATUM, cured);
	}
}

TEST(old_microcode_gives_no_precise_sample_unless_it_is_refused)
{
	struct pmukit_event_attr attr = { .config = 0x04c4, .period = 100, .precise = 1 };
	struct rig_options options = { .model.microcode = 0x27,
				       .driver.workarounds_off = PMUKIT_FIX_PEBS_MICROCODE };
	struct rig *rig = rig_open("sandybridge", &options);

	rig_start(rig, attr);
	rig_run(rig, PMUKIT_WORK_JUMP, 1000);
	assert_int_equal(rig->nr_samples, 0);
	close_expecting(rig, PMUKIT_MODEL_ERRATUM, false);

	options.driver.workarounds_off = 0;
	rig = rig_open("sandybridge", &options);
	assert_int_equal(rig_refusal(rig, attr, NULL), PMUKIT_EMICROCODE);
	rig_close(rig);

	options.model.microcode = 0x28;
	rig = rig_open("sandybridge", &options);
	rig_start(rig, attr);
	rig_run(rig, PMUKIT_WORK_JUMP, 1010);
	assert_int_equal(rig->nr_samples, 10);
	rig_close(rig);
}

TEST(an_nmi_whose_counter_was_served_is_unclaimed_unless_it_is_expected)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_with("zen2", PMUKIT_FIX_LATE_NMI, cured);

		rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 1000));
		rig_start(rig, ATTR(.config = BRANCHES, .period = 1000));
		rig->hold_interrupts = true;
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1000);
		assert_int_equal(pmukit_model_take_interrupt(rig->model), PMUKIT_MODEL_NMI);
		rig_run(rig, PMUKIT_WORK_JUMP, 1000);
		assert_true(rig_nmi(rig));
		assert_int_equal(rig->nr_samples, 2);
		assert_int_equal(rig_deliver(rig), 1);
		assert_int_equal(rig->nr_unclaimed, !cured);
		rig_close(rig);
	}
}

static void set_a_reserved_status_bit(struct rig *rig, uint32_t msr, uint64_t *value)
{
	(void)rig;
	if (msr == 0xc0000300)
		*value |= BIT(60);
}

TEST(a_reserved_status_bit_claims_a_foreign_nmi_unless_it_is_masked)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_with("zen4", PMUKIT_FIX_RESERVED_STATUS, cured);

		rig_start(rig, ATTR(.config = INSTRUCTIONS, .period = 1000));
		rig->after_read = set_a_reserved_status_bit;
		assert_int_equal(rig_nmi(rig), !cured);
		assert_int_equal(rig->nr_samples, 0);
		rig_close(rig);
	}
}

TEST(floating_point_operations_are_lost_unless_counters_are_merged)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_with("zen3", PMUKIT_FIX_MERGE, cured);
		struct pmukit_event *event = rig_start(rig, ATTR(.config = FLOPS));

		rig_run(rig, WIDEST_FMA, 100);
		assert_int_equal(rig_read(rig, event).count, cured ? 3200 : 1500);
		close_expecting(rig, PMUKIT_MODEL_MISUSE, cured);
	}
}

TEST(a_hybrids_p_core_has_no_topdown_unless_its_denial_is_overruled)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_with("alderlake-p", PMUKIT_FIX_HIDDEN_METRICS, cured);
		struct pmukit_event *slots = rig_event(rig, ATTR(.config = 0x0400), NULL);

		assert_false(rig_msr(rig, 0x345) & BIT(15));
		if (cured) {
			struct pmukit_event *retiring =
				rig_event(rig, ATTR(.config = 0x8000), slots);

			assert_int_equal(pmukit_group_add(&rig->cpu, NULL, slots, NULL), 0);
			rig_inject(rig, 0x8000, 0, 2550);
			assert_int_equal(rig_read(rig, retiring).count, 2550);
		} else {
			assert_int_equal(rig_refusal(rig, ATTR(.config = 0x8000), slots),
					 PMUKIT_ENOEVENT);
		}
		rig_close(rig);
	}
}

TEST(a_hypervisor_that_denies_topdown_is_believed)
{
	struct rig *rig = rig_open("alderlake-p",
				   &(struct rig_options){ .model.flags = PMUKIT_MODEL_UNDER_KVM });

	assert_false(rig_info(rig).features & PMUKIT_HAS_TOPDOWN);
	rig_close(rig);
}

/* The counter has overflowed as the guest is entered, and its record is due. */
static void enter_a_guest_armed(const char *part, uint32_t microcode, bool cured, bool leaks)
{
	struct rig_options options = { .model.microcode = microcode,
				       .driver.workarounds_off =
					       cured ? 0 : PMUKIT_FIX_PEBS_ISOLATION };
	struct rig *rig = rig_open(part, &options);
	struct pmukit_event *event =
		rig_start(rig, ATTR(.config = 0x04c4, .period = 100, .precise = 1));

	rig_run(rig, PMUKIT_WORK_JUMP, 100);
	assert_int_equal(pmukit_guest_enter(&rig->cpu, NULL), 0);
	assert_int_equal(rig_msr(rig, 0x3f1), !cured);
	pmukit_model_set_mode(rig->model, PMUKIT_MODEL_IN_GUEST);
	rig_run(rig, PMUKIT_WORK_JUMP, 1000);
	pmukit_model_set_mode(rig->model, 0);
	assert_int_equal(pmukit_guest_exit(&rig->cpu), 0);
	rig_run(rig, PMUKIT_WORK_JUMP, 50);
	assert_int_equal(rig->nr_samples, !leaks);
	/* The occurrence that writes a record is lost in the reload. */
	assert_int_equal(rig_read(rig, event).count, 150 - rig->nr_samples);
	close_expecting(rig, PMUKIT_MODEL_ERRATUM, !leaks);
}

TEST(a_record_lands_in_the_guest_unless_pebs_is_switched_off_for_it)
{
	static const struct {
		const char *part;
		uint32_t microcode;
		bool isolates;
	} cases[] = {
		{ "sandybridge", 0, false },  { "ivybridge", 0, false },
		{ "haswell", 0x1e, false },   { "haswell", 0x1f, true },
		{ "broadwell", 0x22, false }, { "skylake", 0x7b, false },
		{ "skylake", 0x7c, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		enter_a_guest_armed(cases[i].part, cases[i].microcode, false, !cases[i].isolates);
		enter_a_guest_armed(cases[i].part, cases[i].microcode, true, false);
	}
}

static struct rig *open_without_tsx(const char *part, bool cured)
{
	return rig_open(part, &(struct rig_options){ .model.flags = PMUKIT_MODEL_TSX_OFF,
						     .driver.workarounds_off =
							     cured ? 0 : PMUKIT_FIX_LBR_SIGN });
}

TEST(without_tsx_a_kernel_call_stack_faults_on_its_return_unless_the_sign_is_extended)
{
	for (int i = 0; i < 4; i++) {
		bool cured = i % 2;
		struct rig *rig = open_without_tsx(i < 2 ? "haswell" : "broadwell", cured);
		struct pmukit_task *task = rig_allocate(rig, sizeof(*task));

		rig_start(rig, ATTR(.config = 0xc0, .period = 100,
				    .branches = PMUKIT_BRANCHES_CALL_STACK));
		pmukit_model_set_mode(rig->model, PMUKIT_MODEL_IN_KERNEL);
		assert_int_equal(pmukit_task_switch(&rig->cpu, task), 0);
		rig_branch(rig, PMUKIT_WORK_CALL, KERNEL_ADDRESS, KERNEL_ADDRESS + 0x100);
		assert_int_equal(pmukit_task_switch(&rig->cpu, NULL), 0);
		assert_int_equal(pmukit_task_switch(&rig->cpu, task), 0);
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 99);
		assert_int_equal(rig_sample(rig, 0)->nr_branches, cured);
		if (cured) {
			assert_int_equal(rig_sample(rig, 0)->branches[0].from, KERNEL_ADDRESS);
			assert_int_equal(rig_sample(rig, 0)->branches[0].flags,
					 PMUKIT_BRANCH_PREDICTED);
		}
		close_expecting(rig, PMUKIT_MODEL_FAULT, cured);
	}
}

TEST(without_tsx_a_guests_branches_fault_on_its_return_unless_the_sign_is_extended)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_without_tsx("haswell", cured);
		struct pmukit_guest *guest = rig_allocate(rig, sizeof(*guest));

		assert_int_equal(pmukit_guest_enter(&rig->cpu, guest), 0);
		rig_set_msr(rig, 0x1d9, 1);
		pmukit_model_set_mode(rig->model, PMUKIT_MODEL_IN_KERNEL);
		rig_branch(rig, PMUKIT_WORK_JUMP, KERNEL_ADDRESS, KERNEL_ADDRESS + 8);
		assert_int_equal(pmukit_guest_exit(&rig->cpu), 0);
		rig_set_msr(rig, 0x681, 0);
		assert_int_equal(pmukit_guest_enter(&rig->cpu, guest), 0);
		assert_int_equal(rig_msr(rig, 0x681), cured ? KERNEL_ADDRESS & ~BIT(63) : 0);
		assert_int_equal(pmukit_guest_exit(&rig->cpu), 0);
		close_expecting(rig, PMUKIT_MODEL_FAULT, cured);
	}
}

TEST(haswell_reports_an_abort_twice_unless_the_copy_is_dropped)
{
	static const char *const parts[] = { "haswell", "broadwell", "skylake", "sapphirerapids" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(parts); i++) {
		struct rig *rig = open_with(parts[i / 2], PMUKIT_FIX_LBR_DOUBLE_ABORT, i % 2);
		const struct pmukit_branch *abort;

		rig_start(rig,
			  ATTR(.config = 0xc0, .period = 100, .branches = PMUKIT_BRANCHES_ANY));
		rig_jumps(rig, 1, 1);
		pmukit_model_set_mode(rig->model, PMUKIT_MODEL_IN_TRANSACTION);
		pmukit_model_abort_at(rig->model, 0x500, 0x600);
		rig_jumps(rig, 2, 2);
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 98);
		assert_int_equal(rig_sample(rig, 0)->nr_branches, i ? 3 : 4);
		assert_int_equal(rig_sample(rig, 0)->branches[0].from, 2);
		abort = &rig_sample(rig, 0)->branches[i ? 1 : 2];
		assert_int_equal(abort->from, 0x500);
		assert_int_equal(abort->to, 0x600);
		assert_true(abort->flags & PMUKIT_BRANCH_ABORT);
		rig_close(rig);
	}
}

TEST(zen_5s_latency_filter_passes_quick_loads_unless_the_l3_filter_is_on_too)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig *rig = open_with("zen5", PMUKIT_FIX_IBS_LATENCY, cured);

		rig_start(rig, ATTR(.unit = PMUKIT_UNIT_IBS_OP, .config = BIT(19), .config1 = 256,
				    .period = 160));
		for (int i = 0; i < 160; i++)
			rig_step(rig, INSTRUCTION(.flags = PMUKIT_MODEL_LOAD, .latency = 5));
		assert_int_equal(rig->nr_samples, !cured);
		rig_forget(rig);
		for (int i = 0; i < 160 && !rig->nr_samples; i++)
			rig_step(rig, INSTRUCTION(.flags = PMUKIT_MODEL_LOAD, .latency = 300,
						  .source = PMUKIT_MODEL_FROM_DRAM));
		assert_int_equal(rig->nr_samples, 1);
		rig_close(rig);
	}
}

TEST(hygons_zen_1_has_the_fetch_count_erratum_and_its_cure)
{
	for (int cured = 0; cured < 2; cured++) {
		struct rig_options options = { .model.signature = 0x900f02,
					       .driver.workarounds_off =
						       cured ? 0 : PMUKIT_FIX_IBS_FETCH_RESET };
		struct rig *rig = rig_open("zen1", &options);
		uint32_t name[4];

		pmukit_model_cpuid(rig->model, 0, 0, name);
		assert_memory_equal(((uint32_t[]){ name[1], name[3], name[2] }), "HygonGenuine",
				    12);
		assert_string_equal(rig_info(rig).part, "zen1");
		rig_start(rig, ATTR(.unit = PMUKIT_UNIT_IBS_FETCH, .period = 160));
		rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 200);
		assert_int_equal(rig->nr_samples == 1, cured);
		close_expecting(rig, PMUKIT_MODEL_ERRATUM, cured);
	}
}

TEST(a_checkpointed_event_that_has_gone_claims_no_foreign_nmi)
{
	struct rig *rig = rig_open("haswell", NULL);
	struct pmukit_event *event =
		rig_start(rig, ATTR(.config = CHECKPOINTED | 0xc4, .period = BIT(32)));

	rig_start(rig, ATTR(.config = INSTRUCTIONS));
	assert_int_equal(pmukit_group_remove(&rig->cpu, event), 0);
	assert_false(rig_nmi(rig));
	rig_close(rig);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			smt_corruption_moves_counts_to_the_sibling_unless_its_counter_is_kept_free),
		cmocka_unit_test(counter_3_is_wrong_unless_transactions_are_forced_to_abort),
		cmocka_unit_test(
			an_abort_hides_the_checkpointed_overflow_unless_the_counter_is_examined),
		cmocka_unit_test(a_short_period_doubles_haswells_records_unless_it_is_refused),
		cmocka_unit_test(low_period_bits_double_broadwells_records_unless_they_are_cleared),
		cmocka_unit_test(haswell_sends_a_spurious_nmi_unless_the_apic_is_unmasked_last),
		cmocka_unit_test(load_latency_has_no_source_unless_the_auxiliary_event_is_required),
		cmocka_unit_test(old_microcode_gives_no_precise_sample_unless_it_is_refused),
		cmocka_unit_test(
			an_nmi_whose_counter_was_served_is_unclaimed_unless_it_is_expected),
		cmocka_unit_test(a_reserved_status_bit_claims_a_foreign_nmi_unless_it_is_masked),
		cmocka_unit_test(floating_point_operations_are_lost_unless_counters_are_merged),
		cmocka_unit_test(a_hybrids_p_core_has_no_topdown_unless_its_denial_is_overruled),
		cmocka_unit_test(a_hypervisor_that_denies_topdown_is_believed),
		cmocka_unit_test(a_record_lands_in_the_guest_unless_pebs_is_switched_off_for_it),
		cmocka_unit_test(
			without_tsx_a_kernel_call_stack_faults_on_its_return_unless_the_sign_is_extended),
		cmocka_unit_test(
			without_tsx_a_guests_branches_fault_on_its_return_unless_the_sign_is_extended),
		cmocka_unit_test(haswell_reports_an_abort_twice_unless_the_copy_is_dropped),
		cmocka_unit_test(
			zen_5s_latency_filter_passes_quick_loads_unless_the_l3_filter_is_on_too),
		cmocka_unit_test(hygons_zen_1_has_the_fetch_count_erratum_and_its_cure),
		cmocka_unit_test(a_checkpointed_event_that_has_gone_claims_no_foreign_nmi),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
