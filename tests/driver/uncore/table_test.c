/* SPDX-License-Identifier: MIT */
/* The parts with discovery tables: their registers, and tables that are odd, damaged or absent. */
#include "support.h"

#define SAPPHIRE "sapphirerapids"
#define GRANITE	 "graniterapids"
#define SEGMENTS PMUKIT_UNCORE_MODEL_SEGMENT_PER_PACKAGE

#define CHA_BOX(n)     (0x2000 + 0x10 * (n))
#define CHA_CONTROL(n) (CHA_BOX(n) + 2)
#define CHA_FILTER(n)  (CHA_BOX(n) + 0xE)
#define GLOBAL_CONTROL 0x2FF0
#define READS	       0xCF05

/* Where the model puts package 0's table, and which entries its boxes have on Sapphire Rapids. */
#define TABLE		  UINT64_C(0xFB800000)
#define WORD(entry, word) (TABLE + UINT64_C(32) * (entry) + UINT64_C(8) * (word))
#define CHA_ENTRY(n)	  (1 + (n))
#define IMC_ENTRY(n)	  (94 + (n))
#define M2M_ENTRY(n)	  (102 + (n))
#define NR_ENTRIES	  111
#define IMC_BOX(n)	  (TABLE + 0x222800 + UINT64_C(0x8000) * (n))
#define FUNCTION(offset)  PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 29, 1, offset)

#define MAX_DAMAGE 4
#define MAX_RANGES 64

/* The @mask bits of a word in the table, or of a PCI dword, read as @value. */
struct damage {
	uint64_t address;
	uint64_t mask;
	uint64_t value;
};

/* A host that damages what the driver reads, and lets it go astray only where it may. */
static struct {
	struct damage damage[MAX_DAMAGE];
	uint64_t unmappable;
	size_t nr_ranges;
	struct {
		uint64_t first, end;
	} ranges[MAX_RANGES];
	size_t nr_writes;
} faulty;

static uint64_t damaged(uint64_t address, uint64_t value, uint64_t word_size)
{
	uint64_t shift = address % word_size * 8;

	for (const struct damage *row = faulty.damage; row < faulty.damage + MAX_DAMAGE; row++)
		if (row->address == address - address % word_size)
			value = (value & ~(row->mask >> shift)) | (row->value & row->mask) >> shift;
	return value;
}

/* What the model lacks reads as all ones. */
static uint64_t forgiving(struct rig *rig, struct pmukit_uncore_access access)
{
	int error = pmukit_uncore_model_access(rig->board.model, &access);

	pmukit_uncore_model_clear_diagnostic(rig->board.model);
	faulty.nr_writes += access.write;
	return error ? UINT64_MAX : access.value;
}

static uint64_t read_msr(void *rig, uint32_t cpu, uint32_t msr)
{
	assert_in_range(msr, 0x2000, 0xFFFF);
	return forgiving(rig, (struct pmukit_uncore_access){ .package = cpu / RIG_CPUS_A_PACKAGE,
							     .address = msr });
}

static void write_msr(void *rig, uint32_t cpu, uint32_t msr, uint64_t value)
{
	(void)rig;
	(void)cpu;
	(void)value;
	assert_in_range(msr, 0x2000, 0xFFFF);
	faulty.nr_writes++;
}

static uint32_t read_pci(void *rig, uint32_t function, uint32_t offset)
{
	uint32_t address = PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 0, function, offset);

	if (function > 0xFFFF || offset >= 0x1000 || offset % 4)
		fail_msg("PCI function %#x has no dword %#x", function, offset);
	/* Only these buses have functions, and the others would take most of the test's time. */
	if (((function >> 8) + 1) % 0x40 > 1)
		return UINT32_MAX;
	return (uint32_t)damaged(
		address,
		forgiving(rig, (struct pmukit_uncore_access){ .space = PMUKIT_UNCORE_MODEL_PCI,
							      .address = address }),
		4);
}

static void write_pci(void *rig, uint32_t function, uint32_t offset, uint32_t value)
{
	(void)value;
	assert_in_range(offset, 0x40, 0xFFC);
	assert_int_equal(read_pci(rig, function, 0) & 0xFFFF, 0x8086);
	faulty.nr_writes++;
}

static bool map_mmio(void *rig, uint64_t address, uint32_t bytes)
{
	(void)rig;
	assert_in_range(address, BIT(20), BIT(52));
	assert_true(faulty.nr_ranges < MAX_RANGES);
	if (address == faulty.unmappable)
		return false;
	faulty.ranges[faulty.nr_ranges].first = address;
	faulty.ranges[faulty.nr_ranges++].end = address + bytes;
	return true;
}

static void expect_mapped(uint64_t address, uint32_t bytes)
{
	assert_int_equal(address % bytes, 0);
	for (size_t i = 0; i < faulty.nr_ranges; i++)
		if (address >= faulty.ranges[i].first && address + bytes <= faulty.ranges[i].end)
			return;
	fail_msg("%#llx was never mapped", (unsigned long long)address);
}

static uint64_t read_mmio(void *rig, uint64_t address, uint32_t bytes)
{
	struct pmukit_uncore_access access = { .space = PMUKIT_UNCORE_MODEL_MMIO,
					       .bytes = bytes,
					       .address = address };

	expect_mapped(address, bytes);
	return damaged(address, forgiving(rig, access), 8) & (UINT64_MAX >> (64 - 8 * bytes));
}

static void write_mmio(void *rig, uint64_t address, uint32_t bytes, uint64_t value)
{
	(void)rig;
	(void)value;
	expect_mapped(address, bytes);
	faulty.nr_writes++;
}

static void make_faulty(struct pmukit_uncore_host *host)
{
	host->read_msr = read_msr;
	host->write_msr = write_msr;
	host->read_pci = read_pci;
	host->write_pci = write_pci;
	host->read_mmio = read_mmio;
	host->write_mmio = write_mmio;
	host->map_mmio = map_mmio;
	faulty.nr_ranges = faulty.nr_writes = 0;
}

static struct rig *open_damaged(struct damage damage, uint32_t packages)
{
	memset(&faulty, 0, sizeof(faulty));
	faulty.damage[0] = damage;
	return rig_try_open(SAPPHIRE, &(struct rig_options){ .model.packages = packages,
							     .edit_host = make_faulty });
}

static const char *problem_of(const struct rig *rig)
{
	const char *problem = pmukit_uncore_problem(rig->board.driver);

	return problem ? problem : "none";
}

static void expect_refusal(struct rig *rig, const char *reason)
{
	assert_int_equal(rig->probe_error, -PMUKIT_ENOPMU);
	assert_contains(problem_of(rig), reason);
	rig_close(rig);
}

TEST(a_unit_is_reset_by_bits_9_and_8_and_frozen_by_bit_0_and_its_controls_have_no_enable)
{
	struct rig *rig = rig_open(SAPPHIRE, NULL);
	const uint64_t expected[][2] = {
		{ IMC_BOX(3), 0x300 },	      { GLOBAL_CONTROL, 0 }, { IMC_BOX(3), 1 },
		{ IMC_BOX(3) + 0x40, READS }, { IMC_BOX(3), 0 },
	};
	size_t count = 0;

	assert_null(pmukit_uncore_problem(rig->board.driver));
	rig_start(rig, "uncore_imc_3",
		  ATTR(.config = alias(rig, "uncore_imc_3", "cas_count_read").config));
	for (size_t i = 0; i < rig->nr_accesses && count < ARRAY_SIZE(expected); i++) {
		if (!rig->accesses[i].write)
			continue;
		assert_int_equal(rig->accesses[i].address, expected[count][0]);
		assert_int_equal(rig->accesses[i].value, expected[count++][1]);
	}
	assert_int_equal(rig_writes(rig, RIG_ANY_ADDRESS), ARRAY_SIZE(expected));
	rig_start(rig, "uncore_imc_3", ATTR(.config = 0xFF));
	assert_int_equal(rig_mmio(rig, IMC_BOX(3) + 0x54, 4), ENABLE);

	rig_start(rig, "uncore_cha_55", ATTR(.config = 0xC817FE00010135, .config1 = 0x3FF));
	assert_int_equal(rig_msr(rig, 0, CHA_CONTROL(55)), 0xC817FE00010135);
	assert_int_equal(rig_msr(rig, 0, CHA_FILTER(55)), 0x3FF);
	rig_start(rig, "uncore_m2m_1", ATTR(.config = 0x300002024));
	assert_int_equal(rig_pci(rig, rig_pci_address(rig, 0, 13, 0, 0x468)), 0x2024);
	assert_int_equal(rig_pci(rig, rig_pci_address(rig, 0, 13, 0, 0x46C)), 3);
	rig_close(rig);
}

TEST(boxes_that_someone_left_frozen_count)
{
	struct rig *rig = rig_open(GRANITE, NULL);
	struct pmukit_uncore_event *event;

	rig_set_msr(rig, 0, GLOBAL_CONTROL, 1);
	event = rig_start(rig, "uncore_imc_0", ATTR(.config = READS));
	rig_inject(rig, "uncore_imc_0", ATTR(.config = READS), 77);
	assert_int_equal(count_of(event), 77);
	rig_close(rig);
}

TEST(any_control_but_zero_shows_that_someone_else_uses_the_box)
{
	struct rig *rig = rig_open(
		SAPPHIRE, &(struct rig_options){ .driver.flags = PMUKIT_UNCORE_RESERVE_BUSY });

	rig_set_msr(rig, 0, CHA_CONTROL(1) + 3, 0x0350);
	assert_int_equal(pmukit_uncore_group_add(
				 rig_event(rig, "uncore_cha_1", ATTR(.config = 1), NULL), NULL),
			 -PMUKIT_ERESERVED);
	rig_start(rig, "uncore_cha_2", ATTR(.config = 1));
	rig_close(rig);
}

TEST(names_have_up_to_three_digits_and_a_lone_box_none)
{
	struct rig *rig = rig_open(GRANITE, NULL);

	rig_start(rig, "uncore_cha_107", ATTR(.config = 1));
	assert_int_equal(rig_msr(rig, 0, CHA_CONTROL(107)), 1);
	assert_int_equal(rig_info(rig, "uncore_pcu_4").box, 4);
	assert_int_equal(rig_info(rig, "uncore_ubox").counters, 0x3);
	rig_close(rig);
	rig = rig_open(SAPPHIRE, NULL);
	assert_int_equal(rig_info(rig, "uncore_pcu").counters, 0xF);
	rig_close(rig);
}

/* The rig fails an access to a box of another package. */
TEST(each_package_gets_the_boxes_of_all_its_dies)
{
	static const struct {
		const char *part;
		uint32_t flags;
	} machines[] = {
		{ GRANITE, 0 },
		{ GRANITE, SEGMENTS },
		{ SAPPHIRE, PMUKIT_UNCORE_MODEL_REVERSED_NODES },
		{ SAPPHIRE, PMUKIT_UNCORE_MODEL_REVERSED_NODES | SEGMENTS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		struct rig_options options = {
			.model.packages = 8,
			.model.flags = machines[i].flags | PMUKIT_UNCORE_MODEL_TABLE_PER_DIE,
		};
		struct rig *rig = rig_open(machines[i].part, &options);

		assert_int_equal(count_boxes(rig, "uncore_cha"),
				 pmukit_uncore_model_boxes(rig->board.model, "uncore_cha"));
		for (uint32_t package = 0; package < 8; package++) {
			struct pmukit_uncore_attr attr = { .cpu = RIG_CPU(package, 2),
							   .config = READS };
			struct pmukit_uncore_event *event = rig_start(rig, "uncore_imc_7", attr);

			rig_start(rig, "uncore_upi_3", attr);
			rig_inject(rig, "uncore_imc_7", attr, 10 + package);
			assert_int_equal(count_of(event), 10 + package);
		}
		rig_close(rig);
	}
}

TEST(an_msr_corrects_sapphire_rapids_number_of_chas_unless_it_is_zero)
{
	struct rig *rig = rig_open(
		SAPPHIRE,
		&(struct rig_options){ .model.cores = 32,
				       .model.flags = PMUKIT_UNCORE_MODEL_LISTS_ABSENT_CHAS });

	assert_int_equal(rig_mmio(rig, WORD(NR_ENTRIES - 24 + 27 - 1, 1), 8), CHA_BOX(59));
	assert_int_equal(count_boxes(rig, "uncore_cha"), 32);
	rig_close(rig);

	rig = open_damaged((struct damage){ WORD(CHA_ENTRY(55), 0), UINT64_MAX, 0 }, 1);
	assert_int_equal(count_boxes(rig, "uncore_cha"), 56);
	rig_close(rig);

	rig = rig_open("emeraldrapids", NULL);
	assert_int_equal(rig_msr(rig, 0, 0x2FFE), 0);
	assert_int_equal(count_boxes(rig, "uncore_cha"), 64);
	rig_close(rig);
}

TEST(a_box_keeps_its_number_where_another_package_lacks_an_earlier_one)
{
	struct rig *rig = open_damaged((struct damage){ WORD(IMC_ENTRY(2), 1), UINT64_MAX, 0 }, 2);

	/* Package 0 numbers ids 0, 1 and 3 to 7; then package 1 adds id 2. */
	assert_string_equal(problem_of(rig), "none");
	assert_int_equal(count_boxes(rig, "uncore_imc"), 8);
	assert_int_equal(rig_refusal(rig, "uncore_imc_7", ATTR(.cpu = RIG_CPU(0, 0)), NULL),
			 PMUKIT_ENOEVENT);
	assert_int_equal(rig_refusal(rig, "uncore_imc_7", ATTR(.cpu = RIG_CPU(1, 0)), NULL), 0);
	assert_int_equal(rig_refusal(rig, "uncore_imc_2", ATTR(.cpu = RIG_CPU(0, 0)), NULL), 0);
	rig_close(rig);
}

TEST(unknown_types_hidden_functions_and_empty_entries_are_no_damage)
{
	static const struct damage cases[] = {
		{ WORD(M2M_ENTRY(1), 2), 0xFFFF, 0x1234 },
		{ WORD(M2M_ENTRY(1), 0), UINT64_MAX, UINT64_MAX },
		{ PMUKIT_UNCORE_MODEL_PCI_ADDRESS(0, 13, 0, 0), UINT32_MAX, UINT32_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = open_damaged(cases[i], 1);

		assert_string_equal(problem_of(rig), "none");
		assert_int_equal(count_boxes(rig, "uncore_m2m"), 3);
		rig_close(rig);
	}
}

TEST(a_damaged_entry_withdraws_its_whole_type_and_says_why)
{
	static const struct {
		struct damage damage;
		const char *type, *reason;
	} cases[] = {
		{ { WORD(IMC_ENTRY(0), 0), 0xFF, 17 }, "uncore_imc", "impossible number" },
		{ { WORD(IMC_ENTRY(0), 0), 0xFF, 0 }, "uncore_imc", "impossible number" },
		{ { WORD(IMC_ENTRY(0), 0), 0xFF0000, 64 << 16 }, "uncore_imc", "or width" },
		{ { WORD(IMC_ENTRY(0), 0), 0xFF0000, 8 << 16 }, "uncore_imc", "or width" },
		{ { WORD(IMC_ENTRY(0), 0), BIT(62), 0 }, "uncore_imc", "wrong kind of register" },
		{ { WORD(IMC_ENTRY(0), 0), 0xFF00, 0 }, "uncore_imc", "overlap" },
		{ { WORD(IMC_ENTRY(0), 0), 0xFF00, 0x4800 }, "uncore_imc", "overlap" },
		{ { WORD(IMC_ENTRY(0), 0), 0xFF00, 0x4200 }, "uncore_imc", "misaligned" },
		{ { WORD(IMC_ENTRY(7), 0), 0xFF, 3 }, "uncore_imc", "disagree" },
		{ { WORD(IMC_ENTRY(7), 1), UINT64_MAX, 0x1000 },
		  "uncore_imc",
		  "impossible address" },
		{ { WORD(IMC_ENTRY(7), 1), UINT64_MAX, IMC_BOX(0) + 8 },
		  "uncore_imc",
		  "same registers" },
		{ { WORD(CHA_ENTRY(9), 1), UINT64_MAX, 0x38F },
		  "uncore_cha",
		  "impossible address" },
		{ { WORD(CHA_ENTRY(9), 1), UINT64_MAX, CHA_BOX(8) },
		  "uncore_cha",
		  "same registers" },
		{ { WORD(M2M_ENTRY(1), 1), 0xFFF, 0x10 }, "uncore_m2m", "impossible address" },
		{ { WORD(M2M_ENTRY(1), 1), 0xFFF, 0xFF0 }, "uncore_m2m", "impossible address" },
		{ { WORD(M2M_ENTRY(1), 1), BIT(28), BIT(28) }, "uncore_m2m", "out of reach" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = open_damaged(cases[i].damage, 2);

		assert_int_equal(rig->probe_error, 0);
		assert_contains(problem_of(rig), cases[i].type);
		assert_contains(problem_of(rig), cases[i].reason);
		assert_int_equal(count_boxes(rig, cases[i].type), 0);
		assert_int_equal(count_boxes(rig, "uncore_iio"), 12);
		rig_close(rig);
	}
}

static void drop_mmio(struct pmukit_uncore_host *host)
{
	host->read_mmio = NULL;
	host->write_mmio = NULL;
}

static void make_unmappable(struct pmukit_uncore_host *host)
{
	memset(&faulty, 0, sizeof(faulty));
	faulty.unmappable = TABLE;
	make_faulty(host);
}

/* Package 1's table is sound, but its boxes alone would pass for the machine's. */
TEST(a_damaged_or_absent_table_is_refused_with_a_reason)
{
	static const struct {
		struct damage damage;
		const char *reason;
	} cases[] = {
		{ { FUNCTION(0), UINT32_MAX, UINT32_MAX }, "no discovery table" },
		{ { FUNCTION(0x100), UINT32_MAX, UINT32_MAX }, "no discovery table" },
		{ { FUNCTION(0x118), 0xFFFF, 7 }, "no discovery table" },
		{ { FUNCTION(0x100), 0xFFF00000, 0x10000000 }, "loop" },
		{ { FUNCTION(0x11C), UINT32_MAX, 6 }, "no memory BAR" },
		{ { FUNCTION(0x11C), 0x1000, 0x1000 }, "no memory BAR" },
		{ { FUNCTION(0x18), 1, 1 }, "no memory BAR" },
		{ { FUNCTION(0x18), 0xFFFFFFF0, 0 }, "no address" },
		{ { WORD(0, 0), UINT64_MAX, 0 }, "blank" },
		{ { WORD(0, 0), UINT64_MAX, UINT64_MAX }, "blank" },
		{ { WORD(0, 0), 0xFF00, 0x200 }, "impossible size" },
		{ { WORD(0, 0), 0x3FF0000, 0 }, "impossible size" },
		{ { WORD(0, 1), UINT64_MAX, 0x38F }, "impossible global control" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_refusal(open_damaged(cases[i].damage, 2), cases[i].reason);
	expect_refusal(rig_try_open(SAPPHIRE, &(struct rig_options){ .edit_host = drop_mmio }),
		       "memory-mapped access");
	expect_refusal(rig_try_open(GRANITE, &(struct rig_options){ .edit_host = make_unmappable }),
		       "cannot be mapped");
}

static uint32_t read_pci_without_the_last_ubox(void *rig, uint32_t function, uint32_t offset)
{
	if (function >> 8 == 0x13F)
		return UINT32_MAX;
	return pmukit_uncore_board_host().read_pci(rig, function, offset);
}

static void hide_the_last_ubox(struct pmukit_uncore_host *host)
{
	host->read_pci = read_pci_without_the_last_ubox;
}

/* It might be one of several dies' tables, and the other dies would pass for their package. */
TEST(a_table_that_no_package_claims_is_not_passed_over)
{
	const struct rig_options options = { .model = { .packages = 2, .flags = SEGMENTS },
					     .edit_host = hide_the_last_ubox };

	expect_refusal(rig_try_open(GRANITE, &options), "no Ubox says which package");
}

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> 32 | *state << 32;
}

static struct damage some_damage(uint64_t *state)
{
	static const uint32_t dwords[] = { 0x18, 0x1C, 0x100, 0x108, 0x110, 0x118, 0x11C };
	static const uint32_t entries[] = { 0, CHA_ENTRY(0), IMC_ENTRY(0), M2M_ENTRY(0) };
	uint64_t kind = next_random(state) % 8, which = next_random(state);
	uint64_t entry = kind < 4 ? entries[kind] : which % NR_ENTRIES;
	uint64_t bits = next_random(state) % 2 ? 1 : next_random(state) % 4 ? 0xFF : UINT64_MAX;
	uint64_t address = WORD(entry, next_random(state) % 3);

	if (kind == 7)
		address = FUNCTION(dwords[which % ARRAY_SIZE(dwords)]);
	return (struct damage){ address, bits << next_random(state) % (kind % 2 ? 32 : 64),
				next_random(state) };
}

static void use_every_counter(struct rig *rig)
{
	struct pmukit_uncore_info info = { .size = sizeof(info) };

	for (uint32_t pmu = 0; !pmukit_uncore_describe(rig->board.driver, pmu, &info); pmu++) {
		assert_int_equal(pmukit_uncore_find(rig->board.driver, info.name), pmu);
		assert_true(info.poll_ns > 0);
		for (uint64_t n = 0; info.counters >> n & 1; n++)
			rig_read(rig_start(rig, info.name, ATTR(.config = FREE_CODE)));
		if (info.fixed_width)
			rig_read(rig_start(rig, info.name, ATTR(.config = 0xFF)));
	}
}

/* The faulty host fails any access to a core's MSR, a PCI header or memory that is not mapped. */
TEST(no_damage_leads_the_driver_outside_the_uncore)
{
	unsigned int refused = 0, in_part = 0;

	for (uint64_t seed = 0; seed < 400; seed++) {
		uint64_t random = seed;
		struct rig *rig;

		memset(&faulty, 0, sizeof(faulty));
		for (uint64_t i = 0; i <= seed % MAX_DAMAGE; i++)
			faulty.damage[i] = some_damage(&random);
		rig = rig_try_open(SAPPHIRE, &(struct rig_options){ .edit_host = make_faulty });
		assert_int_equal(faulty.nr_writes, 0);
		if (rig->probe_error) {
			expect_refusal(rig, "discovery");
			refused++;
			continue;
		}
		in_part += pmukit_uncore_problem(rig->board.driver) != NULL;
		use_every_counter(rig);
		rig_close(rig);
	}
	assert_true(refused >= 20 && in_part >= 40);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_unit_is_reset_by_bits_9_and_8_and_frozen_by_bit_0_and_its_controls_have_no_enable),
		cmocka_unit_test(boxes_that_someone_left_frozen_count),
		cmocka_unit_test(any_control_but_zero_shows_that_someone_else_uses_the_box),
		cmocka_unit_test(names_have_up_to_three_digits_and_a_lone_box_none),
		cmocka_unit_test(each_package_gets_the_boxes_of_all_its_dies),
		cmocka_unit_test(an_msr_corrects_sapphire_rapids_number_of_chas_unless_it_is_zero),
		cmocka_unit_test(a_box_keeps_its_number_where_another_package_lacks_an_earlier_one),
		cmocka_unit_test(unknown_types_hidden_functions_and_empty_entries_are_no_damage),
		cmocka_unit_test(a_damaged_entry_withdraws_its_whole_type_and_says_why),
		cmocka_unit_test(a_damaged_or_absent_table_is_refused_with_a_reason),
		cmocka_unit_test(a_table_that_no_package_claims_is_not_passed_over),
		cmocka_unit_test(no_damage_leads_the_driver_outside_the_uncore),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
