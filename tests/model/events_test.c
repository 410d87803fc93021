/* SPDX-License-Identifier: MIT */
/* What each encoding counts, and how it is graded. */
#include "chip.h"

#define EXACT	  PMUKIT_GRADE_EXACT
#define ESTIMATED PMUKIT_GRADE_ESTIMATED
#define NONE	  PMUKIT_GRADE_NOT_SUPPORTED

static struct chip chip;

/* Each kind has a decimal digit of its own, so a total shows what went into it. */
static const uint64_t digits[KINDS] = {
	[PMUKIT_WORK_COST] = 4803,	[PMUKIT_WORK_INSTRUCTIONS] = 5,
	[PMUKIT_WORK_COND_TAKEN] = 1,	[PMUKIT_WORK_COND_NOT_TAKEN] = 10,
	[PMUKIT_WORK_JUMP] = 100,	[PMUKIT_WORK_INDIRECT_JUMP] = 1000,
	[PMUKIT_WORK_CALL] = 10000,	[PMUKIT_WORK_INDIRECT_CALL] = 100000,
	[PMUKIT_WORK_RETURN] = 1000000, [PMUKIT_WORK_FAR_BRANCH] = 10000000,
	[PMUKIT_WORK_LOADS] = 7,	[PMUKIT_WORK_STORES] = 20,
};

struct expectation {
	const char *part;
	uint64_t config;
	enum pmukit_grade grade;
	uint64_t total;
};

static void check(const struct expectation *rows, size_t nr_rows, const uint64_t *work)
{
	for (const struct expectation *row = rows; row < rows + nr_rows; row++) {
		const struct pmukit_model_part *part = pmukit_model_part_named(row->part);
		enum pmukit_grade grade = pmukit_model_grade(part, row->config, 0);
		uint64_t total = pmukit_model_total(part, row->config, 0, work, KINDS);

		if (grade != row->grade || total != row->total)
			fail_msg("%s %#llx: grade %d, total %llu", row->part,
				 (unsigned long long)row->config, grade, (unsigned long long)total);
	}
}

TEST(branches_are_counted_by_kind)
{
	static const struct expectation rows[] = {
		{ "skylake", 0x00c4, EXACT, 11111111 },
		{ "skylake", 0x01c4, EXACT, 11 },
		{ "icelake", 0x01c4, EXACT, 1 },
		{ "icelake", 0x11c4, EXACT, 11 },
		{ "haswell", 0x02c4, EXACT, 110000 },
		{ "haswell", 0x04c4, EXACT, 11111111 },
		{ "icelake", 0x04c4, NONE, 0 },
		{ "sandybridge", 0x08c4, EXACT, 1000000 },
		{ "sapphirerapids", 0x20c4, EXACT, 1111101 },
		{ "sapphirerapids", 0x22c4, EXACT, 1111101 },
		{ "sapphirerapids", 0x40c4, EXACT, 10000000 },
		{ "sapphirerapids", 0x80c4, EXACT, 101000 },
		{ "skylake", 0x80c4, NONE, 0 },
		{ "alderlake-e", 0x80c4, EXACT, 11111101 },
		{ "alderlake-e", 0xc0c4, EXACT, 1111101 },
		{ "alderlake-e", 0xf9c4, EXACT, 110000 },
		{ "alderlake-e", 0x20c4, NONE, 0 },
		{ "zen3", 0xc2, EXACT, 11111111 },
		{ "zen3", 0xc4, EXACT, 11111101 },
		{ "zen3", 0xc6, EXACT, 10000000 },
		{ "zen3", 0xc8, EXACT, 1000000 },
		{ "zen3", 0xcc, EXACT, 101000 },
		{ "zen2", 0xcc, NONE, 0 },
		{ "zen1", 0xd1, EXACT, 11 },
		{ "fam15h", 0xd1, NONE, 0 },
	};

	check(rows, ARRAY_SIZE(rows), digits);
}

TEST(clocks_are_estimates_and_retirement_is_exact)
{
	static const struct expectation rows[] = {
		{ "skylake", 0x00c0, EXACT, 5 },
		{ "skylake", 0x5300c0, EXACT, 5 },
		{ "icelake", 0x0100, EXACT, 5 },
		{ "skylake", 0x81d0, EXACT, 7 },
		{ "alderlake-e", 0x82d0, EXACT, 20 },
		{ "sandybridge", 0xf1d0, EXACT, 7 },
		{ "skylake", 0x003c, ESTIMATED, 1200 },
		{ "skylake", 0x0100003c, ESTIMATED, 1200 },
		{ "skylake", 0x0300, ESTIMATED, 1200 },
		{ "haswell", 0x013c, ESTIMATED, 40 },
		{ "skylake", 0x013c, ESTIMATED, 10 },
		{ "sapphirerapids", 0x013c, ESTIMATED, 1200 },
		{ "icelake", 0x0400, ESTIMATED, 6000 },
		{ "sapphirerapids", 0x01a4, ESTIMATED, 7200 },
		{ "haswell", 0x108001c2, ESTIMATED, 1200 },
		{ "skylake", 0x108000c0, ESTIMATED, 1200 },
		{ "zen3", 0xc0, EXACT, 5 },
		{ "zen3", 0x76, ESTIMATED, 1200 },
		{ "zen4", 0x100000120, ESTIMATED, 1200 },
		{ "zen3", 0x0129, ESTIMATED, 7 },
		{ "zen3", 0x0229, ESTIMATED, 20 },
		{ "zen3", 0x0040, ESTIMATED, 27 },
	};

	check(rows, ARRAY_SIZE(rows), digits);
}

TEST(an_event_with_no_source_is_not_supported)
{
	static const struct expectation rows[] = {
		{ "skylake", 0x00c5, NONE, 0 },	    { "skylake", 0x412e, NONE, 0 },
		{ "skylake", 0x83d0, NONE, 0 },	    { "skylake", 0x01cd, NONE, 0 },
		{ "skylake", 0x0400, NONE, 0 },	    { "skylake", 0x010000c0, NONE, 0 },
		{ "skylake", 0x018000c0, NONE, 0 }, { "skylake", 0x0104003c, NONE, 0 },
		{ "skylake", 0x0020003c, NONE, 0 }, { "skylake", 0x1000000c0, NONE, 0 },
		{ "icelake", 0x8000, NONE, 0 },	    { "zen3", 0xc3, NONE, 0 },
		{ "zen3", 0x0429, NONE, 0 },	    { "zen3", 0x010000c0, NONE, 0 },
		{ "zen3", 0x1000000c0, NONE, 0 },   { "zen3", 0x100000120, NONE, 0 },
	};

	check(rows, ARRAY_SIZE(rows), digits);
}

TEST(floating_point_follows_each_vendors_definition)
{
	static const uint64_t work[KINDS] = {
		[PMUKIT_WORK_FP(PMUKIT_FP_ADD, PMUKIT_FP_SCALAR_DOUBLE)] = 1,
		[PMUKIT_WORK_FP(PMUKIT_FP_MUL, PMUKIT_FP_128_SINGLE)] = 10,
		[PMUKIT_WORK_FP(PMUKIT_FP_DIV, PMUKIT_FP_256_DOUBLE)] = 100,
		[PMUKIT_WORK_FP(PMUKIT_FP_OTHER, PMUKIT_FP_SCALAR_SINGLE)] = 1000,
		[PMUKIT_WORK_FP(PMUKIT_FP_FMA, PMUKIT_FP_512_SINGLE)] = 10000,
	};
	static const struct expectation rows[] = {
		{ "sapphirerapids", 0xffc7, EXACT, 21111 },
		{ "sapphirerapids", 0x80c7, EXACT, 20000 },
		{ "skylake", 0x03c7, EXACT, 1001 },
		{ "broadwell", 0x18c7, EXACT, 110 },
		{ "skylake", 0x80c7, NONE, 0 },
		{ "haswell", 0x01c7, NONE, 0 },
		{ "alderlake-e", 0x01c7, NONE, 0 },
		{ "zen3", 0x0f03, EXACT, 320441 },
		{ "zen2", 0xff03, EXACT, 320441 },
		{ "zen4", 0x0803, EXACT, 320000 },
		{ "zen4", 0x1003, NONE, 0 },
		{ "zen1", 0x0f03, EXACT, 320040 },
		{ "fam15h", 0xf003, EXACT, 401 },
		{ "zen5", 0x0f03, EXACT, 320441 },
		{ "zen5", 0x6203, EXACT, 40 },
		{ "zen5", 0xa003, EXACT, 400 },
		{ "zen5", 0x2f03, NONE, 0 },
		{ "zen3", 0x0003, NONE, 0 },
	};

	check(rows, ARRAY_SIZE(rows), work);
}

TEST(a_counter_agrees_with_the_total_for_every_encoding)
{
	static const uint8_t codes[] = {
		0x03, 0x29, 0x3c, 0x76, 0xc0, 0xc2, 0xc4, 0xc7, 0xd0, 0xd1
	};
	const struct pmukit_model_part *part;
	uint64_t work[KINDS], seed = 1;

	for (size_t kind = 0; kind < KINDS; kind++)
		work[kind] = draw(&seed, 1000000);
	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		bool intel = part->vendor == PMUKIT_MODEL_INTEL;

		for (uint64_t n = 0; n < 256 * sizeof(codes); n++) {
			uint64_t config = n % 256 << 8 | codes[n / 256];
			uint32_t counter = intel					 ? 1
					   : part->family == 0x15 && codes[n / 256] == 3 ? 3
											 : 0;
			uint64_t count;

			power_on(&chip, part->name);
			if (!intel && part->family > 0x15)
				wrmsr(&chip, CTL(1), 0xf004000ff);
			wrmsr(&chip, intel ? SELECT(counter) : CTL(counter), USER | config);
			pmukit_model_retire(chip.model, work, KINDS);
			assert_int_equal(pmukit_model_read_pmc(chip.model, counter, &count), 0);
			assert_int_equal(count, pmukit_model_total(part, config, 0, work, KINDS));
			assert_int_equal(count != 0, pmukit_model_grade(part, config, 0) != NONE);
		}
	}
}

TEST(vectors_of_other_releases_are_accepted)
{
	const struct pmukit_model_part *part = pmukit_model_part_named("zen3");
	uint64_t shorter[] = { 40, 3 }, longer[KINDS + 2] = { 40, 3, [KINDS + 1] = 9 };

	assert_int_equal(pmukit_model_total(part, 0xc0, 0, shorter, 2), 3);
	assert_int_equal(pmukit_model_total(part, 0xc2, 0, shorter, 2), 0);
	power_on(&chip, "zen3");
	wrmsr(&chip, CTL(0), USER | 0xc0);
	assert_false(pmukit_model_retire_to_interrupt(chip.model, shorter, 2));
	assert_false(pmukit_model_retire_to_interrupt(chip.model, longer, KINDS + 2));
	step(&chip, INSTRUCTION(.branch = 999, .fp = 999, .source = 99));
	assert_int_equal(rdmsr(&chip, CTR(0)), 7);
	assert_int_equal(shorter[1] | longer[1] | longer[KINDS + 1], 0);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(branches_are_counted_by_kind),
		cmocka_unit_test(clocks_are_estimates_and_retirement_is_exact),
		cmocka_unit_test(an_event_with_no_source_is_not_supported),
		cmocka_unit_test(floating_point_follows_each_vendors_definition),
		cmocka_unit_test(a_counter_agrees_with_the_total_for_every_encoding),
		cmocka_unit_test(vectors_of_other_releases_are_accepted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
