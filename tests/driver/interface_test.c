/* SPDX-License-Identifier: MIT */
/* The public interface: struct growth, misuse, probing, and generic events. */
#include "support.h"

#include <stdlib.h>

/* A host on a model, whose CPUID the test can change. */
struct patched_host {
	struct rig *rig;
	struct {
		uint32_t leaf;
		uint32_t subleaf;
		uint32_t index; /* of EAX to EDX */
		uint32_t value;
	} patches[6];
	size_t nr_patches;
};

static void patched_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	const struct patched_host *host = context;

	pmukit_model_cpuid(host->rig->model, leaf, subleaf, registers);
	for (size_t i = 0; i < host->nr_patches; i++)
		if (host->patches[i].leaf == leaf && host->patches[i].subleaf == subleaf)
			registers[host->patches[i].index] = host->patches[i].value;
}

static uint64_t patched_read(void *context, uint32_t msr)
{
	return rig_msr(((struct patched_host *)context)->rig, msr);
}

static void patched_write(void *context, uint32_t msr, uint64_t value)
{
	rig_set_msr(((struct patched_host *)context)->rig, msr, value);
}

static uint64_t patched_now(void *context)
{
	return pmukit_model_time(((struct patched_host *)context)->rig->model);
}

static const struct pmukit_host least_host = { .size = sizeof(least_host),
					       .cpuid = patched_cpuid,
					       .read_msr = patched_read,
					       .write_msr = patched_write,
					       .now_ns = patched_now };

static int reprobe(struct patched_host *host, const struct pmukit_cpu_config *config)
{
	return -pmukit_cpu_probe(&host->rig->cpu, &least_host, host, config);
}

/* On the heap and of the exact size, so that the sanitizer sees any access beyond it. */
static void *resized(const void *original, size_t size, uint32_t new_size)
{
	void *copy = calloc(1, new_size);

	if (!copy)
		abort();
	memcpy(copy, original, size < new_size ? size : new_size);
	memcpy(copy, &new_size, sizeof(new_size));
	return copy;
}

TEST(the_first_releases_layout_never_changes)
{
	assert_int_equal(sizeof(struct pmukit_cpu), 5120);
	assert_int_equal(sizeof(struct pmukit_event), 512);
	assert_int_equal(sizeof(struct pmukit_task), 1280);
	assert_int_equal(sizeof(struct pmukit_core), 128);
	assert_int_equal(sizeof(struct pmukit_guest), 2048);
	assert_int_equal(sizeof(struct pmukit_branch), 24);
	assert_int_equal(offsetof(struct pmukit_host, sample), 48);
	assert_int_equal(offsetof(struct pmukit_cpu_config, thread), 56);
	assert_int_equal(offsetof(struct pmukit_cpu_info, moves), 128);
	assert_int_equal(offsetof(struct pmukit_event_attr, branches), 52);
	assert_int_equal(offsetof(struct pmukit_reading, lost_samples), 56);
	assert_int_equal(offsetof(struct pmukit_refusal, msr), 32);
	assert_int_equal(offsetof(struct pmukit_sample, page_size), 132);
}

TEST(an_older_callers_short_structs_work)
{
	struct patched_host patched = { .rig = rig_open("zen3", NULL) };
	struct rig *rig = patched.rig;
	struct pmukit_host *host =
		resized(&least_host, sizeof(*host), offsetof(struct pmukit_host, write_apic));
	struct pmukit_cpu_config *config = resized("", 0, 8);
	struct pmukit_event_attr *attr = resized("", 0, offsetof(struct pmukit_event_attr, period));
	struct pmukit_reading *reading =
		resized("", 0, offsetof(struct pmukit_reading, enabled_ns));
	struct pmukit_refusal *why = resized("", 0, 8);
	struct pmukit_cpu_info *info = resized("", 0, 8);
	struct pmukit_event event;

	assert_int_equal(pmukit_cpu_probe(&rig->cpu, host, &patched, config), 0);
	assert_int_equal(pmukit_cpu_describe(&rig->cpu, info), 0);
	assert_int_equal(pmukit_event_encode(&rig->cpu, PMUKIT_INSTRUCTIONS, attr), 0);
	assert_int_equal(pmukit_event_open(&rig->cpu, &event, attr, NULL, why), 0);
	assert_int_equal(pmukit_group_add(&rig->cpu, NULL, &event, why), 0);
	assert_int_equal(pmukit_group_add(&rig->cpu, NULL, &event, why), -PMUKIT_ESTATE);
	run_instructions(rig, 42);
	assert_int_equal(pmukit_event_read(&rig->cpu, &event, reading), 0);
	assert_int_equal(((const uint64_t *)reading)[1], 42);
	assert_int_equal(((const uint32_t *)why)[1], PMUKIT_ESTATE);
	assert_int_equal(((const uint32_t *)info)[1], PMUKIT_VENDOR_AMD);
	free(host);
	free(config);
	free(attr);
	free(reading);
	free(why);
	free(info);
	rig_close(rig);
}

TEST(a_newer_callers_long_structs_work_until_it_uses_a_new_field)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct {
		struct pmukit_event_attr attr;
		uint64_t later;
	} in = { { .size = sizeof(in), .config = INSTRUCTIONS }, 1 };
	struct {
		struct pmukit_reading reading;
		uint64_t later;
	} out = { { .size = sizeof(out) }, 1 };
	struct pmukit_event event;

	assert_int_equal(pmukit_event_open(&rig->cpu, &event, &in.attr, NULL, NULL), -PMUKIT_ESIZE);
	in.later = 0;
	assert_int_equal(pmukit_event_open(&rig->cpu, &event, &in.attr, NULL, NULL), 0);
	assert_int_equal(pmukit_event_read(&rig->cpu, &event, &out.reading), 0);
	assert_int_equal(out.reading.size, sizeof(out));
	assert_int_equal(out.later, 0);

	assert_int_equal(rig_refusal(rig, ATTR(.flags = 1U << 31), NULL), PMUKIT_EINVAL);
	assert_int_equal(rig_refusal(rig, ATTR(.sample = 1U << 31), NULL), PMUKIT_EINVAL);
	assert_int_equal(rig_refusal(rig, ATTR(.unit = 99), NULL), PMUKIT_EINVAL);
	assert_int_equal(rig_refusal(rig, ATTR(.precise = 4), NULL), PMUKIT_EINVAL);
	rig_close(rig);
}

TEST(a_forgotten_or_absurd_size_is_refused_by_every_call)
{
	static const uint32_t sizes[] = { 0, 4, 20, 1 << 20 };
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *event = rig_event(rig, ATTR(.config = CYCLES), NULL), other;
	struct pmukit_cpu *cpu = &rig->cpu;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct pmukit_event_attr attr = { .size = sizes[i] },
					 good = { .size = sizeof(good) };
		struct pmukit_refusal why = { .size = sizes[i] };

		assert_int_equal(pmukit_cpu_probe(cpu, &(struct pmukit_host){ .size = sizes[i] },
						  NULL, NULL),
				 -PMUKIT_ESIZE);
		assert_int_equal(
			pmukit_cpu_describe(cpu, &(struct pmukit_cpu_info){ .size = sizes[i] }),
			-PMUKIT_ESIZE);
		assert_int_equal(pmukit_cpu_reserve(cpu, 1, &why), -PMUKIT_ESIZE);
		assert_int_equal(pmukit_event_encode(cpu, PMUKIT_CYCLES, &attr), -PMUKIT_ESIZE);
		assert_int_equal(pmukit_event_open(cpu, &other, &attr, NULL, NULL), -PMUKIT_ESIZE);
		assert_int_equal(pmukit_event_open(cpu, &other, &good, NULL, &why), -PMUKIT_ESIZE);
		assert_int_equal(pmukit_group_add(cpu, NULL, event, &why), -PMUKIT_ESIZE);
		assert_int_equal(pmukit_group_why(event, &why), -PMUKIT_ESIZE);
		assert_int_equal(
			pmukit_event_read(cpu, event, &(struct pmukit_reading){ .size = sizes[i] }),
			-PMUKIT_ESIZE);
	}
	assert_int_equal(rig->nr_accesses, 0);
	rig_close(rig);
}

TEST(a_bad_host_or_configuration_is_refused)
{
	struct patched_host host = { .rig = rig_open("skylake", NULL) };
	char *memory = rig_allocate(host.rig, 8192);
	struct pmukit_cpu_config configs[] = {
		{ .flags = 1U << 31 },
		{ .workarounds_off = BIT(63) },
		{ .thread = 2 },
		{ .pebs_memory_size = 4096 },
		{ .pebs_memory = memory, .pebs_memory_size = 4095 },
		{ .pebs_memory = memory + 8, .pebs_memory_size = 4096 },
	};
	struct pmukit_host timeless = least_host;

	for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
		configs[i].size = sizeof(configs[i]);
		assert_int_equal(reprobe(&host, &configs[i]), PMUKIT_EINVAL);
	}
	timeless.now_ns = NULL;
	assert_int_equal(pmukit_cpu_probe(&host.rig->cpu, &timeless, &host, NULL), -PMUKIT_EINVAL);
	assert_int_equal(reprobe(&host, NULL), 0);
	assert_int_equal(rig_refusal(host.rig, ATTR(.config = CYCLES, .period = 1000), NULL),
			 PMUKIT_EINVAL);
	rig_close(host.rig);
}

TEST(groups_can_change_only_while_they_are_not_added)
{
	struct rig *rig = rig_open("skylake", NULL);
	struct pmukit_event *leader = rig_event(rig, ATTR(.config = CYCLES), NULL);
	struct pmukit_event *middle = rig_event(rig, ATTR(.config = BRANCHES), leader);
	struct pmukit_event *last = rig_event(rig, ATTR(.config = INSTRUCTIONS), leader);
	struct pmukit_reading reading = { .size = sizeof(reading) };

	assert_int_equal(rig_refusal(rig, ATTR(.config = CYCLES), middle), PMUKIT_ESTATE);
	assert_int_equal(rig_refusal(rig, ATTR(.flags = PMUKIT_PINNED), leader), PMUKIT_EINVAL);
	assert_int_equal(pmukit_group_add(&rig->cpu, NULL, middle, NULL), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_group_remove(&rig->cpu, leader), -PMUKIT_ESTATE);
	add(rig, NULL, leader);
	assert_int_equal(rig_refusal(rig, ATTR(.config = CYCLES), leader), PMUKIT_ESTATE);
	assert_int_equal(pmukit_event_close(middle), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_group_remove(&rig->cpu, middle), -PMUKIT_ESTATE);
	remove_group(rig, leader);
	assert_int_equal(pmukit_event_close(leader), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_event_close(middle), 0);
	assert_int_equal(pmukit_event_read(&rig->cpu, middle, &reading), -PMUKIT_ESTATE);
	assert_int_equal(pmukit_event_set_period(&rig->cpu, middle, 1), -PMUKIT_ESTATE);
	memset(middle, 0xFF, sizeof(*middle));
	add(rig, NULL, leader);
	run_instructions(rig, 9);
	assert_int_equal(count_of(rig, last), 9);
	rig_close(rig);
}

TEST(every_error_has_a_sentence_of_its_own)
{
	const char *unknown = pmukit_strerror(INT32_MIN);

	for (int error = 1; error < 100; error++) {
		bool known = error <= PMUKIT_ESTATE ||
			     (error >= PMUKIT_ENOPMU && error <= PMUKIT_EHIDDEN) ||
			     (error >= PMUKIT_ECOUNTERS && error <= PMUKIT_ERESERVED);

		assert_int_equal(strcmp(pmukit_strerror(-error), unknown) != 0, known);
		for (int other = 0; known && other < error; other++)
			assert_string_not_equal(pmukit_strerror(error), pmukit_strerror(other));
	}
}

TEST(the_probe_names_each_part_finds_its_facilities_and_writes_nothing)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_cpu_info info = rig_info(rig);

		assert_string_equal(info.part, part->name);
		assert_int_equal(info.family, part->family);
		assert_int_equal(info.model, part->model);
		assert_int_equal(!(info.features & PMUKIT_HAS_PEBS),
				 !(part->facilities & PMUKIT_MODEL_HAS_PEBS));
		assert_int_equal(!(info.features & PMUKIT_HAS_TOPDOWN),
				 !(part->facilities & PMUKIT_MODEL_HAS_TOPDOWN));
		assert_int_equal(!(info.features & PMUKIT_HAS_PAIRS),
				 !(part->facilities & PMUKIT_MODEL_HAS_PAIRS));
		assert_int_equal(!(info.features & PMUKIT_HAS_IBS),
				 !(part->facilities & PMUKIT_MODEL_HAS_IBS));
		assert_int_equal(!info.branch_depth, !(part->facilities & (PMUKIT_MODEL_HAS_LBR |
									   PMUKIT_MODEL_HAS_BRS)));
		assert_false(rig_nmi(rig));
		switch_to(rig, NULL);
		assert_int_equal(pmukit_cpu_release(&rig->cpu), 0);
		assert_int_equal(pmukit_model_statistic(rig->model, PMUKIT_MODEL_WRITES), 0);
		rig_close(rig);
	}
}

TEST(a_hidden_or_foreign_pmu_is_refused)
{
	struct patched_host hosts[] = {
		{ rig_open("skylake", NULL), { { 0xA, 0, 0, 0 } }, 1 },
		{ rig_open("skylake", NULL), { { 0xA, 0, 0, 0x07280201 } }, 1 },
		{ rig_open("skylake", NULL), { { 0, 0, 0, 9 } }, 1 },
		{ rig_open("skylake", NULL), { { 0, 0, 1, 0x746E6543 } }, 1 },
		{ rig_open("zen3", NULL), { { 0x80000001, 0, 2, 0 } }, 1 },
		{ rig_open("zen4", NULL), { { 0x80000022, 0, 1, 0 } }, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		assert_int_equal(reprobe(&hosts[i], NULL), PMUKIT_ENOPMU);
		rig_close(hosts[i].rig);
	}
}

TEST(an_unknown_later_cpu_works_with_what_cpuid_describes)
{
	static const struct {
		const char *like;
		uint32_t signature;
		const char *name;
	} cases[] = { { "graniterapids", 0x000F06F0, "intel" },
		      { "graniterapids", 0x00400F10, "intel" },
		      { "zen5", 0x00D00F00, "amd" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig =
			rig_open(cases[i].like, OPTIONS(.model.signature = cases[i].signature));
		struct pmukit_event_attr attr = rig_generic(rig, PMUKIT_BRANCH_INSTRUCTIONS);
		struct pmukit_event *instructions =
			rig_start(rig, rig_generic(rig, PMUKIT_INSTRUCTIONS));

		assert_string_equal(rig_info(rig).part, cases[i].name);
		attr.period = 100;
		attr.precise = rig->part->vendor == PMUKIT_MODEL_INTEL;
		attr.branches = PMUKIT_BRANCHES_ANY;
		rig_start(rig, attr);
		for (uint64_t from = 1; from <= 150; from++)
			rig_branch(rig, PMUKIT_WORK_JUMP, from, from + 1);
		assert_int_equal(rig_sample(rig, 0)->branches[0].from, 100);
		assert_int_equal(count_of(rig, instructions), 150);
		rig_close(rig);
	}
}

TEST(cpuid_can_take_away_counters_events_and_branch_records)
{
	struct patched_host host = { rig_open("graniterapids", NULL),
				     { { 0x23, 1, 0, 0xB },
				       { 0x23, 1, 1, 0x5 },
				       { 0xA, 0, 1, 0x20 },
				       { 0x1C, 0, 1, 0 } },
				     4 };
	struct pmukit_event_attr attr = { .size = sizeof(attr) };

	assert_int_equal(reprobe(&host, NULL), 0);
	assert_int_equal(rig_info(host.rig).counters, 0x50000000B);
	assert_int_equal(mask_of(host.rig, ATTR(.config = CYCLES)), 0xB);
	assert_int_equal(pmukit_event_encode(&host.rig->cpu, PMUKIT_BRANCH_INSTRUCTIONS, &attr),
			 -PMUKIT_ENOEVENT);
	assert_int_equal(
		rig_refusal(host.rig,
			    ATTR(.config = CYCLES, .period = 1000, .branches = PMUKIT_BRANCHES_ANY),
			    NULL),
		PMUKIT_ENOBRANCHES);
	rig_close(host.rig);
}

TEST(generic_events_have_each_parts_encoding)
{
	static const struct {
		const char *part;
		uint32_t generic;
		int error;
		uint64_t config;
		uint64_t config1;
	} cases[] = {
#define CACHE(cache, operation, miss) \
	PMUKIT_CACHE_EVENT(PMUKIT_CACHE_##cache, PMUKIT_CACHE_##operation, miss)
		{ "skylake", PMUKIT_REF_CYCLES, 0, 0x0300, 0 },
		{ "sapphirerapids", PMUKIT_REF_CYCLES, 0, 0x013C, 0 },
		{ "skylake", PMUKIT_SLOTS, PMUKIT_ENOEVENT, 0, 0 },
		{ "icelake", PMUKIT_TOPDOWN_MEMORY_BOUND, PMUKIT_ENOEVENT, 0, 0 },
		{ "alderlake-p", PMUKIT_TOPDOWN_MEMORY_BOUND, 0, 0x8700, 0 },
		{ "ivybridge", CACHE(DTLB, LOAD, 1), 0, 0x8108, 0 },
		{ "icelake", CACHE(ITLB, LOAD, 0), PMUKIT_ENOEVENT, 0, 0 },
		{ "sandybridge", CACHE(LAST_LEVEL, LOAD, 1), PMUKIT_ENOEVENT, 0, 0 },
		{ "sandybridge-ep", CACHE(LAST_LEVEL, LOAD, 1), 0, 0x01B7, 0x3FFFC00081 },
		{ "sapphirerapids", CACHE(LAST_LEVEL, STORE, 0), 0, 0x012A, 0x3F3FFC0002 },
		{ "skylake-sp", CACHE(NODE, STORE, 1), 0, 0x01B7, 0x1FF8000002 },
		{ "alderlake-e", CACHE(NODE, LOAD, 0), PMUKIT_ENOEVENT, 0, 0 },
		{ "alderlake-e", PMUKIT_MEM_LOADS, 0, 0x05D0, 3 },
		{ "zen1", PMUKIT_STALLED_CYCLES_BACKEND, 0, 0x0187, 0 },
		{ "zen3", PMUKIT_REF_CYCLES, PMUKIT_ENOEVENT, 0, 0 },
		{ "zen4", PMUKIT_REF_CYCLES, 0, 0x100000120, 0 },
		{ "fam15h", CACHE(LAST_LEVEL, LOAD, 1), 0, 0x037E, 0 },
		{ "zen3", CACHE(L1I, STORE, 0), PMUKIT_EINVAL, 0, 0 },
		{ "zen3", CACHE(BRANCH, PREFETCH, 0), PMUKIT_EINVAL, 0, 0 },
		{ "skylake", CACHE(L1D, LOAD, 2), PMUKIT_EINVAL, 0, 0 },
		{ "skylake", 10, PMUKIT_EINVAL, 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);
		struct pmukit_event_attr attr = { .size = sizeof(attr) };

		assert_int_equal(-pmukit_event_encode(&rig->cpu, cases[i].generic, &attr),
				 cases[i].error);
		assert_int_equal(attr.config, cases[i].config);
		assert_int_equal(attr.config1, cases[i].config1);
		rig_close(rig);
	}
}

TEST(whatever_encodes_also_opens_and_runs)
{
	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		unsigned int found = 0;

		for (uint32_t i = 0; i < PMUKIT_TOPDOWN_RETIRING + 42; i++) {
			uint32_t cache = i - PMUKIT_TOPDOWN_RETIRING;
			uint32_t generic =
				i < PMUKIT_TOPDOWN_RETIRING
					? i
					: PMUKIT_CACHE_EVENT(cache / 6, cache / 2 % 3, cache % 2);
			struct pmukit_event_attr attr = { .size = sizeof(attr) };
			struct pmukit_event *event;

			if (pmukit_event_encode(&rig->cpu, generic, &attr))
				continue;
			event = rig_start(rig, attr);
			run_instructions(rig, 1);
			assert_true(runs(rig, event));
			remove_group(rig, event);
			found++;
		}
		assert_in_range(found, 18, 40);
		rig_close(rig);
	}
}

TEST(a_member_cannot_join_its_own_group_twice)
{
	struct rig *rig = rig_open("zen3", NULL);
	struct pmukit_event_attr attr = { .size = sizeof(attr), .config = INSTRUCTIONS };
	struct pmukit_event *leader = rig_event(rig, attr, NULL);
	struct pmukit_event *member = rig_event(rig, attr, leader);

	assert_int_equal(pmukit_event_open(&rig->cpu, member, &attr, leader, NULL), -PMUKIT_ESTATE);
	add(rig, NULL, leader);
	run_instructions(rig, 10);
	assert_int_equal(count_of(rig, member), 10);
	rig_close(rig);
}

TEST(other_models_with_the_same_core_get_its_tables)
{
	static const struct {
		const char *part;
		uint32_t signature;
	} cases[] = { { "icelake", 0x806C1 }, { "icelake", 0xA0671 }, { "alderlake-e", 0xB06E0 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig =
			rig_open(cases[i].part, OPTIONS(.model.signature = cases[i].signature));

		assert_string_equal(rig_info(rig).part, cases[i].part);
		rig_close(rig);
	}
}

TEST(the_library_is_of_its_headers_release)
{
	assert_string_equal(pmukit_version(), PMUKIT_VERSION);
}

TEST(generic_branch_events_count_all_branches_or_all_taken_ones_on_every_part)
{
	const uint64_t work[PMUKIT_WORK_KINDS] = { [PMUKIT_WORK_COND_TAKEN] = 1,
						   [PMUKIT_WORK_COND_NOT_TAKEN] = 10,
						   [PMUKIT_WORK_JUMP] = 100,
						   [PMUKIT_WORK_RETURN] = 1000,
						   [PMUKIT_WORK_COND_TAKEN_MISSES] = 1,
						   [PMUKIT_WORK_RETURN_MISSES] = 20 };

	for_each_part(part, -1) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_event *all = rig_start(
			rig, rig_generic(rig, PMUKIT_CACHE_EVENT(PMUKIT_CACHE_BRANCH, 0, 0)));
		struct pmukit_event *missed = rig_start(
			rig, rig_generic(rig, PMUKIT_CACHE_EVENT(PMUKIT_CACHE_BRANCH, 0, 1)));
		struct pmukit_event *taken =
			rig_start(rig, rig_generic(rig, PMUKIT_TAKEN_BRANCHES));

		rig_retire(rig, work);
		assert_int_equal(count_of(rig, all), 1111);
		assert_int_equal(count_of(rig, missed), 21);
		assert_int_equal(count_of(rig, taken), 1101);
		rig_close(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_releases_layout_never_changes),
		cmocka_unit_test(an_older_callers_short_structs_work),
		cmocka_unit_test(a_newer_callers_long_structs_work_until_it_uses_a_new_field),
		cmocka_unit_test(a_forgotten_or_absurd_size_is_refused_by_every_call),
		cmocka_unit_test(a_bad_host_or_configuration_is_refused),
		cmocka_unit_test(groups_can_change_only_while_they_are_not_added),
		cmocka_unit_test(every_error_has_a_sentence_of_its_own),
		cmocka_unit_test(the_probe_names_each_part_finds_its_facilities_and_writes_nothing),
		cmocka_unit_test(a_hidden_or_foreign_pmu_is_refused),
		cmocka_unit_test(an_unknown_later_cpu_works_with_what_cpuid_describes),
		cmocka_unit_test(cpuid_can_take_away_counters_events_and_branch_records),
		cmocka_unit_test(generic_events_have_each_parts_encoding),
		cmocka_unit_test(whatever_encodes_also_opens_and_runs),
		cmocka_unit_test(a_member_cannot_join_its_own_group_twice),
		cmocka_unit_test(other_models_with_the_same_core_get_its_tables),
		cmocka_unit_test(the_library_is_of_its_headers_release),
		cmocka_unit_test(
			generic_branch_events_count_all_branches_or_all_taken_ones_on_every_part),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
