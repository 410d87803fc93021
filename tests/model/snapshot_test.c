/* SPDX-License-Identifier: MIT */
/* Saving and restoring a model: today's snapshots, damaged ones, and those of earlier releases. */
#include "scenes.h"

#include <stdio.h>

#define HEADER_WORDS	   ((size_t)9)
#define TAG_GENERAL_COUNTS 6

static struct chip chip, other;

TEST(a_restored_snapshot_goes_on_as_the_original_does)
{
	unsigned char saved[PMUKIT_MODEL_MAX_SIZE], again[PMUKIT_MODEL_MAX_SIZE];
	size_t size;

	power_on(&chip, "zen3");
	wrmsr(&chip, CTR(0), MINUS(10));
	wrmsr(&chip, CTL(0), USER | INTERRUPT | 0xc4);
	wrmsr(&chip, DEBUG_EXTN, 0x1c);
	run(&chip, PMUKIT_WORK_JUMP, 15);
	size = pmukit_model_save(chip.model, saved, sizeof(saved));

	power_on(&other, "zen3");
	assert_int_equal(pmukit_model_restore(other.model, saved, size), 0);
	run(&other, PMUKIT_WORK_JUMP, 10);
	assert_false(took_nmi(&other));
	run(&other, PMUKIT_WORK_JUMP, 1);
	assert_true(took_nmi(&other));

	run(&chip, PMUKIT_WORK_JUMP, 11);
	assert_true(took_nmi(&chip));
	pmukit_model_save(chip.model, saved, sizeof(saved));
	pmukit_model_save(other.model, again, sizeof(again));
	assert_memory_equal(saved, again, size);
}

TEST(a_snapshot_keeps_the_depth_of_the_branch_records)
{
	unsigned char saved[PMUKIT_MODEL_MAX_SIZE];

	power_on(&chip, "alderlake-p");
	wrmsr(&chip, 0x14cf, 8);
	pmukit_model_save(chip.model, saved, sizeof(saved));
	power_on(&other, "alderlake-p");
	assert_int_equal(pmukit_model_restore(other.model, saved, sizeof(saved)), 0);
	assert_int_equal(rdmsr(&other, 0x14cf), 8);
}

TEST(a_damaged_or_foreign_snapshot_changes_nothing)
{
	unsigned char saved[PMUKIT_MODEL_MAX_SIZE] = { 0 };
	size_t size;

	power_on(&chip, "icelake");
	wrmsr(&chip, PMC(0), 7);
	size = pmukit_model_save(chip.model, NULL, 0);
	assert_int_equal(pmukit_model_save(chip.model, saved, size - 1), size);
	assert_int_equal(saved[0], 0);
	pmukit_model_save(chip.model, saved, size);

	wrmsr(&chip, PMC(0), 8);
	assert_int_equal(pmukit_model_restore(chip.model, saved, size - 1),
			 -PMUKIT_MODEL_ESNAPSHOT);
	for (size_t i = 0; i < size; i++) {
		saved[i] ^= 0x10;
		assert_int_equal(pmukit_model_restore(chip.model, saved, size),
				 -PMUKIT_MODEL_ESNAPSHOT);
		saved[i] ^= 0x10;
	}
	assert_int_equal(rdmsr(&chip, PMC(0)), 8);

	power_on(&other, "icelake-sp");
	assert_int_equal(pmukit_model_restore(other.model, saved, size), -PMUKIT_MODEL_ESNAPSHOT);
	power_on_with(&other, "icelake", OPTIONS(.flags = PMUKIT_MODEL_LEGACY_WRITES));
	assert_int_equal(pmukit_model_restore(other.model, saved, size), -PMUKIT_MODEL_ESNAPSHOT);
	assert_int_equal(pmukit_model_restore(chip.model, saved, size), 0);
	assert_int_equal(rdmsr(&chip, PMC(0)), 7);
}

/* The header ends with the records' size, and an FNV-1a of the identity before it and of them. */
static void seal(uint64_t *snapshot, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 16; i < size; i++)
		if (i < 8 * (HEADER_WORDS - 2) || i >= 8 * HEADER_WORDS)
			hash = (hash ^ ((const uint8_t *)snapshot)[i]) * 0x100000001b3;
	snapshot[HEADER_WORDS - 2] = size - 8 * HEADER_WORDS;
	snapshot[HEADER_WORDS - 1] = hash;
}

/* Changes a quarter of the values, and now and then a record's tag or length. */
static void forge(uint64_t *snapshot, size_t size, uint64_t *seed)
{
	for (size_t word = HEADER_WORDS, next_record = word; word < size / 8; word++) {
		bool is_tag = word == next_record;

		if (is_tag)
			next_record += 1 + (snapshot[word] >> 32);
		if (!draw(seed, is_tag ? 400 : 4))
			snapshot[word] = (uint64_t)draw(seed, BIT(31)) << draw(seed, 34) ^
					 (draw(seed, 2) ? UINT64_MAX : 0);
	}
	seal(snapshot, size);
}

TEST(a_forged_snapshot_keeps_the_model_within_its_storage)
{
	static uint64_t snapshot[PMUKIT_MODEL_MAX_SIZE / 8];
	static const uint64_t untouched[PMUKIT_MODEL_MAX_SIZE / 8];
	size_t parts = 0, accepted = 0;

	while (pmukit_model_part_at(parts))
		parts++;
	for (uint64_t round = 0; round < 40 * parts; round++) {
		uint64_t seed = round;
		size_t size;

		power_on(&chip, pmukit_model_part_at(round % parts)->name);
		size = pmukit_model_save(chip.model, snapshot, sizeof(snapshot));
		forge(snapshot, size, &seed);
		if (pmukit_model_restore(chip.model, snapshot, size))
			continue;
		accepted++;
		for (unsigned int kind = PMUKIT_WORK_COND_TAKEN; kind <= PMUKIT_WORK_LOADS;
		     kind++) {
			run(&chip, kind, 100);
			branch(&chip, kind, 0x1000, 0x2000);
			pmukit_model_inject(chip.model, 0x8000, 0, 100);
			pmukit_model_take_interrupt(chip.model);
		}
		assert_int_equal(memcmp((char *)chip.storage + pmukit_model_size(), untouched,
					sizeof(chip.storage) - pmukit_model_size()),
				 0);
	}
	assert_true(accepted > 20 * parts);
}

TEST(what_a_snapshot_lacks_is_as_after_reset)
{
	static uint64_t snapshot[PMUKIT_MODEL_MAX_SIZE / 8];
	size_t size = 8 * (HEADER_WORDS + 2);

	power_on(&chip, "icelake");
	pmukit_model_save(chip.model, snapshot, sizeof(snapshot));
	snapshot[HEADER_WORDS] = BIT(32) | TAG_GENERAL_COUNTS;
	snapshot[HEADER_WORDS + 1] = 77;
	seal(snapshot, size);

	wrmsr(&chip, PMC(1), 5);
	wrmsr(&chip, GLOBAL_CTRL, 0);
	assert_int_equal(pmukit_model_restore(chip.model, snapshot, size), 0);
	assert_int_equal(rdmsr(&chip, PMC(0)), 77);
	assert_int_equal(rdmsr(&chip, PMC(1)), 0);
	assert_int_equal(rdmsr(&chip, GLOBAL_CTRL), 0xff);
}

TEST(state_from_a_later_release_is_refused)
{
	static const uint64_t records[] = { BIT(32) | 9999, 100 * BIT(32) | TAG_GENERAL_COUNTS };

	for (size_t i = 0; i < 2; i++) {
		uint64_t snapshot[PMUKIT_MODEL_MAX_SIZE / 8] = { 0 };
		size_t size = 8 * (HEADER_WORDS + 1 + (records[i] >> 32));

		power_on(&chip, "icelake");
		pmukit_model_save(chip.model, snapshot, sizeof(snapshot));
		snapshot[HEADER_WORDS] = records[i];
		seal(snapshot, size);
		assert_int_equal(pmukit_model_restore(chip.model, snapshot, size),
				 -PMUKIT_MODEL_ESNAPSHOT);
	}
}

/* Return: what restoring snapshots/@part.@version into a chip with @options gives. */
static int load_sample(const char *part, int version, struct pmukit_model_options options)
{
	unsigned char bytes[PMUKIT_MODEL_MAX_SIZE];
	char path[sizeof(SNAPSHOTS) + 40];
	FILE *file;
	size_t size;

	snprintf(path, sizeof(path), SNAPSHOTS "/%s.%d", part, version);
	file = fopen(path, "rb");
	assert_non_null(file);
	size = fread(bytes, 1, sizeof(bytes), file);
	fclose(file);
	power_on_with(&chip, part, options);
	return pmukit_model_restore(chip.model, bytes, size);
}

static void check_skylake(void)
{
	assert_int_equal(rdmsr(&chip, PMC(0)), 1005);
	assert_int_equal(rdmsr(&chip, FIXED(0)), 2005);
	assert_int_equal(rdmsr(&chip, FIXED(2)), 3005);
	assert_int_equal(rdmsr(&chip, 0x1a6), 0x10001);
	assert_int_equal(rdmsr(&chip, 0x10), 3005);
	assert_int_equal(rdmsr(&chip, 0x680 + (uint32_t)rdmsr(&chip, 0x1c9)), 0x1004);
	give_buffer(&chip, 1000);
	take_jumps(&chip, 1);
	assert_int_equal(pmukit_model_statistic(chip.model, PMUKIT_MODEL_PEBS_ASSISTS), 1);
}

static void check_sapphirerapids(void)
{
	assert_int_equal(rdmsr(&chip, PMC(7)), 3);
	assert_int_equal(rdmsr(&chip, FIXED(3)), 23 * 6);
	assert_int_equal(rdmsr(&chip, STATUS), BIT(7));
	assert_int_equal(rdmsr(&chip, PEBS_DATA_CFG), 3);
	assert_int_equal(rdmsr(&chip, 0x14cf), 16);
	assert_int_equal(rdmsr(&chip, 0x1500 + 15), 0x1007);
	assert_int_equal(rdmsr(&chip, 0x1600), 0x2016);
	assert_true(took_nmi(&chip));
}

static void check_zen3(void)
{
	take_jumps(&chip, 10);
	assert_false(took_nmi(&chip));
	take_jumps(&chip, 1);
	assert_true(took_nmi(&chip));
	assert_int_equal(rdmsr(&chip, BRANCH_FROM(0)), 0x100a);
}

static void check_zen4(void)
{
	assert_int_equal(rdmsr(&chip, CTR(5)), 40);
	assert_int_equal(rdmsr(&chip, BRANCH_FROM(0)), 0x1027);
	assert_int_equal(rdmsr(&chip, OP_CTL + 1), 0x101f);
	assert_true(took_nmi(&chip));
	take_jumps(&chip, 23);
	assert_false(took_nmi(&chip));
	take_jumps(&chip, 1);
	assert_true(took_nmi(&chip));
}

/* Version 0 was saved by release 0.1.0. The scene, played afresh, must pass the same checks. */
TEST(stored_snapshots_of_every_version_go_on_where_they_stopped)
{
	static const struct {
		const char *part;
		void (*play)(struct chip *chip);
		void (*check)(void);
	} scenes[] = {
		{ "skylake", play_skylake, check_skylake },
		{ "sapphirerapids", play_sapphirerapids, check_sapphirerapids },
		{ "zen3", play_zen3, check_zen3 },
		{ "zen4", play_zen4, check_zen4 },
	};

	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
		power_on(&chip, scenes[i].part);
		scenes[i].play(&chip);
		scenes[i].check();
		for (int version = 0; version <= 1; version++) {
			assert_int_equal(load_sample(scenes[i].part, version, OPTIONS(0)), 0);
			scenes[i].check();
		}
	}
}

TEST(stored_snapshots_need_the_same_options)
{
	for (int version = 0; version <= 1; version++) {
		assert_int_not_equal(load_sample("zen3", version, OPTIONS(.errata_off = ~0u)), 0);
		assert_int_not_equal(load_sample("zen3", version, OPTIONS(.microcode = 5)), 0);
		assert_int_not_equal(load_sample("zen3", version, OPTIONS(.signature = 5)), 0);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_restored_snapshot_goes_on_as_the_original_does),
		cmocka_unit_test(a_snapshot_keeps_the_depth_of_the_branch_records),
		cmocka_unit_test(a_damaged_or_foreign_snapshot_changes_nothing),
		cmocka_unit_test(a_forged_snapshot_keeps_the_model_within_its_storage),
		cmocka_unit_test(what_a_snapshot_lacks_is_as_after_reset),
		cmocka_unit_test(state_from_a_later_release_is_refused),
		cmocka_unit_test(stored_snapshots_of_every_version_go_on_where_they_stopped),
		cmocka_unit_test(stored_snapshots_need_the_same_options),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
