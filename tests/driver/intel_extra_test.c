/* SPDX-License-Identifier: MIT */
/* Intel's extra registers: who has them, which bits they take, and perf's values for them. */
#include "driver/support.h"

#define OFFCORE	     0x1A6
#define FIRST_ONLY   BIT(63)
#define ANY_RESPONSE 0x10000

TEST(a_part_with_no_table_refuses_a_value_that_it_could_not_write)
{
	struct rig *rig = rig_open("sapphirerapids", OPTIONS(.model.signature = 0xF06F0));

	assert_string_equal(rig_info(rig).part, "intel");
	assert_int_equal(rig_refusal(rig, ATTR(.config = 0x012A, .config1 = 0x10001), NULL),
			 PMUKIT_EEXTRA);
	assert_int_equal(rig_refusal(rig, ATTR(.config = BRANCHES), NULL), 0);
	rig_close(rig);
}

TEST(under_kvm_no_extra_register_is_touched_and_their_events_are_refused)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig =
			rig_open(part->name, OPTIONS(.model.flags = PMUKIT_MODEL_UNDER_KVM));
		struct pmukit_event *branches = start_raw(rig, BRANCHES);

		assert_int_equal(rig_refusal(rig, rig_generic(rig, PMUKIT_MEM_LOADS), NULL),
				 PMUKIT_EHIDDEN);
		assert_int_equal(
			rig_refusal(
				rig,
				rig_generic(rig, PMUKIT_CACHE_EVENT(PMUKIT_CACHE_LAST_LEVEL, 0, 0)),
				NULL),
			PMUKIT_EHIDDEN);
		assert_int_equal(pmukit_guest_enter(&rig->cpu,
						    rig_allocate(rig, sizeof(struct pmukit_guest))),
				 0);
		assert_int_equal(pmukit_guest_exit(&rig->cpu), 0);
		run_branches(rig, 10);
		assert_int_equal(count_of(rig, branches), 10);
		rig_close(rig);
	}
}

static void claim_a_hypervisor(void *rig, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	(void)rig;
	(void)subleaf;
	if (leaf == 1)
		registers[2] |= (uint32_t)BIT(31);
}

static void forget_the_second_offcore_register(struct rig *rig, uint32_t msr, uint64_t *value)
{
	(void)rig;
	if (msr == OFFCORE + 1)
		*value = 0;
}

static int offcore_refusal(struct rig *rig)
{
	rig_probe_again(rig);
	return rig_refusal(rig, ATTR(.config = 0x012A, .config1 = ANY_RESPONSE | 1), NULL);
}

TEST(in_a_guest_each_extra_register_is_tried_and_left_as_it_was)
{
	struct rig *rig = rig_open("sapphirerapids", NULL);

	rig->board.cpuid = claim_a_hypervisor;
	rig_set_msr(rig, OFFCORE, 0x10002);
	assert_int_equal(offcore_refusal(rig), 0);
	assert_int_equal(rig_msr(rig, OFFCORE), 0x10002);
	assert_int_equal(rig_msr(rig, OFFCORE + 1), 0);

	rig->after_read = forget_the_second_offcore_register;
	assert_int_equal(offcore_refusal(rig), PMUKIT_EHIDDEN);
	assert_int_equal(rig_refusal(rig, rig_generic(rig, PMUKIT_MEM_LOADS), NULL), 0);
	rig_close(rig);
}

TEST(gracemonts_first_offcore_register_has_a_bit_that_the_second_lacks)
{
	static const struct {
		uint16_t config;
		uint64_t valid;
	} registers[] = { { 0x01B7, 0x8003F03FFFFFFFFF }, { 0x02B7, 0x3F03FFFFFFFFF } };
	struct rig *rig = rig_open("alderlake-e", NULL);

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		struct pmukit_event_attr attr = { .config = registers[i].config };

		for (unsigned int bit = 0; bit < 64; bit++) {
			attr.config1 = BIT(bit);
			assert_int_equal(rig_refusal(rig, attr, NULL),
					 registers[i].valid & BIT(bit) ? 0 : PMUKIT_EEXTRA);
		}
		attr.config1 = registers[i].valid;
		rig_start(rig, attr);
		assert_int_equal(rig_msr(rig, OFFCORE + (uint32_t)i), registers[i].valid);
	}
	rig_close(rig);
}

TEST(a_value_that_needs_the_first_offcore_register_moves_its_users_to_the_second)
{
	struct rig *rig = rig_open("alderlake-e", NULL);
	struct pmukit_event_attr plain = { .config = 0x01B7, .config1 = ANY_RESPONSE | 1 };
	struct pmukit_event *early[] = { rig_start(rig, plain), rig_start(rig, plain) };
	struct pmukit_event *late, *third;

	rig_inject(rig, 0x01B7, plain.config1, 5);
	late = rig_start(rig, ATTR(.config = 0x01B7, .config1 = FIRST_ONLY | 2));
	rig_inject(rig, 0x01B7, plain.config1, 10);
	rig_inject(rig, 0x01B7, FIRST_ONLY | 2, 100);
	assert_int_equal(count_of(rig, early[0]), 15);
	assert_int_equal(count_of(rig, early[1]), 15);
	assert_int_equal(count_of(rig, late), 100);

	remove_group(rig, early[0]);
	remove_group(rig, early[1]);
	third = rig_start(rig, ATTR(.config = 0x01B7, .config1 = FIRST_ONLY | 4));
	assert_int_equal(why_waiting(third).error, PMUKIT_EREGISTER);
	assert_ptr_equal(why_waiting(third).rival, late);
	rig_close(rig);
}

/* As Linux 7.2 has them. 0 is an event that the part lacks. */
TEST(last_level_and_node_events_have_each_parts_own_responses)
{
	static const struct {
		const char *part;
		uint64_t last_level[4], node[4]; /* loads, their misses, stores, their misses */
	} parts[] = {
		{ "broadwell",
		  { 0x10001, 0x1FBC000001, 0x10002, 0x1FBC000002 },
		  { 0x1F84000001, 0x1FB8000001, 0x1F84000002, 0x1FB8000002 } },
		{ "icelake",
		  { 0x3FC0010001, 0x3FFC020001, 0x3FC0010002, 0x3FFC020002 },
		  { 0x1FC4000001, 0x1FF8000001, 0x1FC4000002, 0x1FF8000002 } },
		{ "icelake-sp",
		  { 0x10001, 0x3FBFC00001, 0x3F3FFC0002, 0x3F3FC00002 },
		  { 0x104000001, 0x730000001, 0x104000002, 0x730000002 } },
		{ "sapphirerapids",
		  { 0x10001, 0x3FBFC00001, 0x3F3FFC0002, 0x3F3FC00002 },
		  { 0x104000001, 0x730000001 } },
		{ "graniterapids",
		  { 0x10001, 0x3FBFC00001, 0x3F3FFC0002, 0x3F3FC00002 },
		  { 0x104000001, 0x730000001 } },
		{ "alderlake-p", { 0x10001, 0x3FBFC00001, 0x10002, 0x3FBFC00002 }, { 0 } },
		{ "alderlake-e", { 0x10001, 0x3F84400001, 0x10002, 0x3F84400002 }, { 0 } },
		{ "meteorlake-p", { 0x10001, 0x3FBFC00001, 0x10002, 0x3FBFC00002 }, { 0 } },
		{ "meteorlake-e", { 0x10001, 0x3FBFC00001, 0x10002, 0x3FBFC00002 }, { 0 } },
		{ "sierraforest", { 0x10001, 0x3FBFC00001, 0x10002, 0x3FBFC00002 }, { 0 } },
		{ "lunarlake-p", { 0x10001, 0x9E7FA000001, 0x10002, 0x9E7FA000002 }, { 0 } },
		{ "lunarlake-e", { 0x10001, 0x13FBFC00001, 0x10002, 0x13FBFC00002 }, { 0 } },
		{ "arrowlake-p", { 0x10001, 0xFE7F8000001, 0x10002, 0xFE7F8000002 }, { 0 } },
		{ "arrowlake-e", { 0x10001, 0x13FBFC00001, 0x10002, 0x13FBFC00002 }, { 0 } },
		{ "pantherlake-p", { 0x10001, 0x9E7FA000001, 0x10002, 0x9E7FA000002 }, { 0 } },
		{ "pantherlake-e", { 0x10001, 0x13FBFC00001, 0x10002, 0x13FBFC00002 }, { 0 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct rig *rig = rig_open(parts[i].part, NULL);

		for (uint32_t n = 0; n < 8; n++) {
			uint32_t cache = n < 4 ? PMUKIT_CACHE_LAST_LEVEL : PMUKIT_CACHE_NODE;
			uint64_t wanted = n < 4 ? parts[i].last_level[n] : parts[i].node[n - 4];
			struct pmukit_event_attr attr = { .size = sizeof(attr) };

			assert_int_equal(
				pmukit_event_encode(&rig->cpu,
						    PMUKIT_CACHE_EVENT(cache, n / 2 % 2, n % 2),
						    &attr),
				wanted ? 0 : -PMUKIT_ENOEVENT);
			assert_int_equal(attr.config1, wanted);
		}
		rig_close(rig);
	}
}

TEST(last_level_events_count_the_simulated_requests_and_misses)
{
	const uint64_t work[PMUKIT_WORK_KINDS] = {
		[PMUKIT_WORK_L1_LOAD_MISSES] = 900, [PMUKIT_WORK_L2_LOAD_MISSES] = 800,
		[PMUKIT_WORK_LLC_LOAD_MISSES] = 70, [PMUKIT_WORK_L1_STORE_MISSES] = 66,
		[PMUKIT_WORK_L2_STORE_MISSES] = 60, [PMUKIT_WORK_LLC_STORE_MISSES] = 5,
	};

	for_each_part(part, PMUKIT_MODEL_INTEL) {
		/* The clients' registers lack some bits of the values for misses. */
		if (!strcmp(part->name, "sandybridge") || !strcmp(part->name, "ivybridge"))
			continue;
		for (uint32_t n = 0; n < 4; n++) {
			static const uint64_t wanted[] = { 800, 70, 60, 5 };
			struct rig *rig = rig_open(part->name, NULL);
			struct pmukit_event *event = rig_start(
				rig, rig_generic(rig, PMUKIT_CACHE_EVENT(PMUKIT_CACHE_LAST_LEVEL,
									 n / 2, n % 2)));

			rig_retire(rig, work);
			/* With no L3, every request misses it. */
			assert_int_equal(count_of(rig, event),
					 wanted[strcmp(part->name, "lunarlake-e") ? n : n & 2]);
			rig_close(rig);
		}
	}
}

TEST(each_snoop_response_event_has_a_register_of_its_own)
{
	struct rig *rig = rig_open("sierraforest", NULL);
	struct pmukit_event *first = rig_start(rig, ATTR(.config = 0x0127, .config1 = 5));
	struct pmukit_event *second = rig_start(rig, ATTR(.config = 0x0227, .config1 = UINT64_MAX));

	assert_int_equal(why_waiting(rig_start(rig, ATTR(.config = 0x0127, .config1 = 6))).msr,
			 0x1328);
	rig_inject(rig, 0x0127, 5, 10);
	rig_inject(rig, 0x0227, UINT64_MAX, 20);
	assert_int_equal(count_of(rig, first), 10);
	assert_int_equal(count_of(rig, second), 20);
	rig_close(rig);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_part_with_no_table_refuses_a_value_that_it_could_not_write),
		cmocka_unit_test(
			under_kvm_no_extra_register_is_touched_and_their_events_are_refused),
		cmocka_unit_test(in_a_guest_each_extra_register_is_tried_and_left_as_it_was),
		cmocka_unit_test(gracemonts_first_offcore_register_has_a_bit_that_the_second_lacks),
		cmocka_unit_test(
			a_value_that_needs_the_first_offcore_register_moves_its_users_to_the_second),
		cmocka_unit_test(last_level_and_node_events_have_each_parts_own_responses),
		cmocka_unit_test(last_level_events_count_the_simulated_requests_and_misses),
		cmocka_unit_test(each_snoop_response_event_has_a_register_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
