/* SPDX-License-Identifier: MIT */
/* Memory samples on Intel, decoded with the kernel's own definition of a data source. */
#include "support.h"

#include <linux/perf_event.h>

#define MEMORY_FIELDS	      (PMUKIT_SAMPLE_ADDRESS | PMUKIT_SAMPLE_DATA_SOURCE | PMUKIT_SAMPLE_LATENCY)
#define LEVEL_NUMBER_UNCACHED 8

static struct pmukit_event *start_memory_event(struct rig *rig, struct pmukit_event_attr attr)
{
	struct pmukit_event *leader = NULL, *event;

	attr.period = 50;
	attr.precise = 2;
	attr.sample = MEMORY_FIELDS;
	if (rig_refusal(rig, attr, NULL) == PMUKIT_EAUXILIARY)
		leader = rig_event(rig, rig_generic(rig, PMUKIT_MEM_LOADS_AUX), NULL);
	event = rig_event(rig, attr, leader);
	add(rig, NULL, leader ? leader : event);
	return event;
}

static union perf_mem_data_src sample_access(struct rig *rig, uint32_t flags, uint8_t source)
{
	rig_forget(rig);
	for (unsigned int i = 0; i < 100 && !rig->nr_samples; i++)
		rig_step(rig, INSTRUCTION(.address = 0x1000, .next = 0x1004, .data_address = 0xD000,
					  .flags = flags, .source = source, .latency = 77));
	assert_int_equal(rig_sample(rig, 0)->address, 0xD000);
	return (union perf_mem_data_src){ .val = rig_sample(rig, 0)->data_source };
}

static bool has_code_for(struct rig *rig, uint8_t source)
{
	bool hybrid = rig->part->facilities & PMUKIT_MODEL_HAS_HYBRID;

	if (source == PMUKIT_MODEL_FROM_REMOTE_DRAM)
		return !hybrid;
	if (source == PMUKIT_MODEL_FROM_REMOTE_CACHE)
		return !hybrid && strcmp(rig->part->name, "sierraforest") != 0;
	/* The P-cores with ten counters have none for I/O. */
	return source < PMUKIT_MODEL_FROM_IO || !(rig_info(rig).counters & BIT(9));
}

TEST(a_load_sample_says_where_its_data_came_from)
{
	static const struct {
		uint8_t source;
		uint8_t level;
		bool remote;
	} cases[] = {
		{ PMUKIT_MODEL_FROM_L1, PERF_MEM_LVLNUM_L1, false },
		{ PMUKIT_MODEL_FROM_FILL_BUFFER, PERF_MEM_LVLNUM_LFB, false },
		{ PMUKIT_MODEL_FROM_L2, PERF_MEM_LVLNUM_L2, false },
		{ PMUKIT_MODEL_FROM_L3, PERF_MEM_LVLNUM_L3, false },
		{ PMUKIT_MODEL_FROM_PEER_CACHE, PERF_MEM_LVLNUM_L3, false },
		{ PMUKIT_MODEL_FROM_DRAM, PERF_MEM_LVLNUM_RAM, false },
		{ PMUKIT_MODEL_FROM_REMOTE_CACHE, PERF_MEM_LVLNUM_ANY_CACHE, true },
		{ PMUKIT_MODEL_FROM_REMOTE_DRAM, PERF_MEM_LVLNUM_RAM, true },
		{ PMUKIT_MODEL_FROM_IO, PERF_MEM_LVLNUM_IO, false },
		{ PMUKIT_MODEL_FROM_UNCACHED, LEVEL_NUMBER_UNCACHED, false },
	};

	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig = rig_open(part->name, NULL);

		start_memory_event(rig, rig_generic(rig, PMUKIT_MEM_LOADS));
		assert_int_equal(rig_msr(rig, 0x3F6), 3);
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			union perf_mem_data_src source =
				sample_access(rig, PMUKIT_MODEL_LOAD, cases[i].source);

			if (!has_code_for(rig, cases[i].source))
				continue;

			assert_int_equal(source.mem_op, PERF_MEM_OP_LOAD);
			assert_int_equal(source.mem_lvl_num, cases[i].level);
			assert_int_equal(source.mem_remote, cases[i].remote);
			if (!cases[i].remote)
				assert_int_equal(source.mem_snoop == PERF_MEM_SNOOP_HITM,
						 cases[i].source == PMUKIT_MODEL_FROM_PEER_CACHE);
			assert_int_equal(rig_sample(rig, 0)->latency, 77);
			assert_int_equal(rig_sample(rig, 0)->valid, MEMORY_FIELDS);
		}
		rig_close(rig);
	}
}

static void fake_source(struct rig *rig, const struct rig_access *access)
{
	/* The source word of the first record, just before the handler looks. */
	if (access->address == GLOBAL_STATUS)
		((uint64_t *)rig->config.pebs_memory)[(RIG_DS_AREA + 0xA0) / 8] = 0x9;
}

TEST(one_code_means_the_fourth_level_on_clients_and_persistent_memory_on_servers)
{
	for (unsigned int server = 0; server <= 1; server++) {
		struct rig *rig = rig_open(server ? "skylake-sp" : "skylake", NULL);
		union perf_mem_data_src source;

		start_memory_event(rig, rig_generic(rig, PMUKIT_MEM_LOADS));
		rig->before_access = fake_source;
		source = sample_access(rig, PMUKIT_MODEL_LOAD, PMUKIT_MODEL_FROM_L1);
		assert_int_equal(source.mem_lvl_num,
				 server ? PERF_MEM_LVLNUM_PMEM : PERF_MEM_LVLNUM_L4);
		assert_true(source.mem_remote);
		rig_close(rig);
	}
}

TEST(a_locked_load_and_a_tlb_miss_are_told_apart_although_small_cores_swap_their_bits)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig = rig_open(part->name, NULL);
		union perf_mem_data_src source;

		start_memory_event(rig, rig_generic(rig, PMUKIT_MEM_LOADS));
		source = sample_access(rig, PMUKIT_MODEL_LOAD | PMUKIT_MODEL_LOCKED,
				       PMUKIT_MODEL_FROM_L1);
		assert_int_equal(source.mem_lock, PERF_MEM_LOCK_LOCKED);
		assert_true(source.mem_dtlb & PERF_MEM_TLB_HIT);
		source = sample_access(rig, PMUKIT_MODEL_LOAD | PMUKIT_MODEL_STLB_MISS,
				       PMUKIT_MODEL_FROM_L1);
		assert_int_equal(source.mem_lock, 0);
		assert_int_equal(source.mem_dtlb, PERF_MEM_TLB_MISS | PERF_MEM_TLB_L2);
		rig_close(rig);
	}
}

static bool hit_l1(union perf_mem_data_src source)
{
	assert_int_equal(source.mem_op, PERF_MEM_OP_STORE);
	return source.mem_lvl == (PERF_MEM_LVL_L1 | PERF_MEM_LVL_HIT);
}

TEST(a_store_sample_says_whether_it_hit_the_first_level)
{
	for_each_part(part, PMUKIT_MODEL_INTEL) {
		struct rig *rig = rig_open(part->name, NULL);

		start_memory_event(rig, rig_generic(rig, PMUKIT_MEM_STORES));
		assert_true(hit_l1(sample_access(rig, PMUKIT_MODEL_STORE, PMUKIT_MODEL_FROM_L1)));
		assert_false(hit_l1(sample_access(rig, PMUKIT_MODEL_STORE, PMUKIT_MODEL_FROM_L2)));
		rig_close(rig);
	}
}

TEST(an_ordinary_load_event_has_an_address_but_claims_no_level_or_latency)
{
	struct rig *rig = rig_open("skylake", NULL);

	start_memory_event(rig, ATTR(.config = LOADS));
	assert_int_equal(sample_access(rig, PMUKIT_MODEL_LOAD, PMUKIT_MODEL_FROM_L2).mem_lvl,
			 PERF_MEM_LVL_NA);
	assert_false(rig_sample(rig, 0)->valid & PMUKIT_SAMPLE_LATENCY);
	rig_close(rig);
}

TEST(the_auxiliary_event_cannot_be_closed_before_the_event_that_needs_it)
{
	struct rig *rig = rig_open("sapphirerapids", NULL);
	struct pmukit_event *leader = rig_event(rig, ATTR(.config = CYCLES), NULL);
	struct pmukit_event *auxiliary = rig_event(rig, ATTR(.config = 0x8203), leader);
	struct pmukit_event *loads = rig_event(
		rig, ATTR(.config = 0x01CD, .period = 100, .precise = 1, .sample = MEMORY_FIELDS),
		leader);

	assert_int_equal(pmukit_event_close(auxiliary), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_event_close(loads), 0);
	assert_int_equal(pmukit_event_close(auxiliary), 0);
	rig_close(rig);
}

static void fake_adaptive_source(struct rig *rig, const struct rig_access *access)
{
	if (access->address == GLOBAL_STATUS)
		((uint64_t *)rig->config.pebs_memory)[(RIG_DS_AREA + 0x28) / 8] =
			*(uint64_t *)rig->user;
}

/* The words, and what they mean, are as Linux 7.2 decodes them. */
TEST(the_newer_cores_have_their_own_codes_and_flags)
{
	enum {
		HIT = PERF_MEM_TLB_HIT | PERF_MEM_TLB_L1 | PERF_MEM_TLB_L2,
		MISS = PERF_MEM_TLB_MISS | PERF_MEM_TLB_L2
	};
	static const struct {
		const char *part;
		uint64_t word;
		uint8_t level, tlb, lock, blocked;
	} cases[] = {
		{ "lunarlake-p", 0x02, PERF_MEM_LVLNUM_L1, HIT, 0, PERF_MEM_BLK_NA },
		{ "lunarlake-p", 0x06 | BIT(10), 5, MISS, 0, PERF_MEM_BLK_NA },
		{ "lunarlake-p", 0x10 | BIT(11), 6, HIT, PERF_MEM_LOCK_LOCKED, PERF_MEM_BLK_NA },
		{ "lunarlake-p", 0x11 | BIT(12), PERF_MEM_LVLNUM_RAM, HIT, 0, PERF_MEM_BLK_DATA },
		{ "lunarlake-p", 0x04 | BIT(13), PERF_MEM_LVLNUM_NA, HIT, 0, PERF_MEM_BLK_ADDR },
		{ "lunarlake-p", 0xF1, PERF_MEM_LVLNUM_NA, HIT, 0, PERF_MEM_BLK_NA },
		{ "meteorlake-p", 0x03 | BIT(4) | BIT(7), PERF_MEM_LVLNUM_L2, MISS, 0,
		  PERF_MEM_BLK_ADDR },
		{ "meteorlake-e", 0x03 | BIT(6), PERF_MEM_LVLNUM_L2, MISS, 0, PERF_MEM_BLK_NA },
		{ "sierraforest", 0x0C | BIT(5), PERF_MEM_LVLNUM_RAM, HIT, PERF_MEM_LOCK_LOCKED,
		  PERF_MEM_BLK_NA },
		{ "arrowlake-e", 0x08 | BIT(7), PERF_MEM_LVLNUM_L3, HIT, 0, PERF_MEM_BLK_DATA },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);
		uint64_t word = cases[i].word;
		union perf_mem_data_src source;

		start_memory_event(rig, rig_generic(rig, PMUKIT_MEM_LOADS));
		rig->user = &word;
		rig->before_access = fake_adaptive_source;
		source = sample_access(rig, PMUKIT_MODEL_LOAD, PMUKIT_MODEL_FROM_L1);
		assert_int_equal(source.mem_lvl_num, cases[i].level);
		assert_int_equal(source.mem_dtlb, cases[i].tlb);
		assert_int_equal(source.mem_lock, cases[i].lock);
		assert_int_equal(source.mem_blk, cases[i].blocked);
		rig_close(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_load_sample_says_where_its_data_came_from),
		cmocka_unit_test(
			one_code_means_the_fourth_level_on_clients_and_persistent_memory_on_servers),
		cmocka_unit_test(
			a_locked_load_and_a_tlb_miss_are_told_apart_although_small_cores_swap_their_bits),
		cmocka_unit_test(a_store_sample_says_whether_it_hit_the_first_level),
		cmocka_unit_test(
			an_ordinary_load_event_has_an_address_but_claims_no_level_or_latency),
		cmocka_unit_test(
			the_auxiliary_event_cannot_be_closed_before_the_event_that_needs_it),
		cmocka_unit_test(the_newer_cores_have_their_own_codes_and_flags),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
