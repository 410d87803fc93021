/* SPDX-License-Identifier: MIT */
/* What a driver can learn from the model's CPUID and PCI functions, and how a model is made. */
#include "board.h"

static uint32_t cpuid(uint32_t leaf, uint32_t subleaf, unsigned int which)
{
	uint32_t registers[4];

	pmukit_uncore_model_cpuid(board, leaf, subleaf, registers);
	return registers[which];
}

TEST(parts_with_a_core_model_have_its_identity)
{
	static uint64_t storage[PMUKIT_MODEL_MAX_SIZE / 8];
	const struct pmukit_uncore_model_part *part;
	size_t compared = 0;

	for (size_t i = 0; (part = pmukit_uncore_model_part_at(i)); i++) {
		struct pmukit_model_options options = {
			.size = sizeof(options), .part = pmukit_model_part_named(part->name)
		};
		uint32_t vendor[4], features[4];

		if (pmukit_model_init((void *)storage, sizeof(storage), &options))
			continue;
		board_reset(part->name);
		pmukit_model_cpuid((void *)storage, 0, 0, vendor);
		pmukit_model_cpuid((void *)storage, 1, 0, features);
		for (unsigned int which = 1; which < 4; which++)
			assert_int_equal(cpuid(0, 0, which), vendor[which]);
		assert_int_equal(cpuid(1, 0, 0), features[0]);
		compared++;
	}
	assert_true(compared >= 12);
	board_reset("NEHALEM");
	assert_int_equal(cpuid(1, 0, 0), 0x106a5);
}

TEST(other_names_find_no_part)
{
	assert_null(pmukit_uncore_model_part_named("skylake"));
	assert_null(pmukit_uncore_model_part_named("zen44"));
	assert_null(pmukit_uncore_model_part_named(NULL));
	assert_null(pmukit_uncore_model_type_at(NULL, 0));
}

TEST(a_part_lists_its_box_types)
{
	const struct pmukit_uncore_model_part *part = pmukit_uncore_model_part_named("skylake-sp");
	const struct pmukit_uncore_model_type *type;
	uint32_t boxes = 0, counters = 0;

	board_reset("skylake-sp");
	for (size_t i = 0; (type = pmukit_uncore_model_type_at(part, i)); i++) {
		boxes += pmukit_uncore_model_boxes(board, type->name);
		counters += type->counters + type->free_running + !!type->fixed_width;
	}
	assert_int_equal(boxes, 1 + 28 + 6 + 6 + 6 + 1 + 6 + 2 + 3 + 4 + 3);
	assert_int_equal(counters, 3 + 4 + 4 + 17 + 2 + 4 + 5 + 4 + 4 + 4 + 3);
	assert_int_equal(pmukit_uncore_model_boxes(board, "uncore_cbox"), 0);
}

TEST(bad_storage_and_options_are_refused)
{
	static uint64_t storage[PMUKIT_UNCORE_MODEL_MAX_SIZE / 8];
	struct pmukit_uncore_model *model = (void *)storage;
	const struct pmukit_uncore_model_part *part = pmukit_uncore_model_part_named("skylake-sp");
	const size_t size = sizeof(struct pmukit_uncore_model_options);
	const struct pmukit_uncore_model_options bad[] = {
		{ .size = size },
		{ .size = 0, .part = part },
		{ .size = size, .part = part, .flags = 1U << 31 },
		{ .size = size, .part = part, .flags = PMUKIT_UNCORE_MODEL_LISTS_ABSENT_CHAS },
		{ .size = size, .part = part, .packages = 9 },
		{ .size = size, .part = part, .cores = 65 },
		{ .size = size, .part = part, .present = 1 << 28 },
	};
	struct {
		struct pmukit_uncore_model_options known;
		uint64_t later;
	} newer = { { .size = sizeof(newer), .part = part, .packages = 8 }, 0 };
	size_t needed = pmukit_uncore_model_size(&newer.known);

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(pmukit_uncore_model_size(&bad[i]), 0);
		assert_int_equal(pmukit_uncore_model_init(model, sizeof(storage), &bad[i]),
				 -PMUKIT_MODEL_EOPTIONS);
	}
	assert_int_equal(pmukit_uncore_model_size(NULL), 0);
	assert_int_equal(pmukit_uncore_model_init(model, sizeof(storage), &newer.known), 0);
	assert_int_equal(pmukit_uncore_model_init(model, needed - 1, &newer.known),
			 -PMUKIT_MODEL_ESTORAGE);
	assert_int_equal(
		pmukit_uncore_model_init((void *)((char *)model + 4), needed, &newer.known),
		-PMUKIT_MODEL_ESTORAGE);
	newer.later = 1;
	assert_int_equal(pmukit_uncore_model_init(model, needed, &newer.known),
			 -PMUKIT_MODEL_EOPTIONS);
}

TEST(cboxes_follow_the_cores_up_to_a_limit)
{
	board_reset_with("sandybridge-ep", OPTIONS(.cores = 6));
	assert_int_equal(pmukit_uncore_model_boxes(board, "uncore_cbox"), 6);
	assert_int_equal(cpuid(4, 0, 0) >> 26, 5);
	assert_int_equal(cpuid(4, 4, 0), 0);
	assert_int_equal(cpuid(0xb, 0, 1), 2);
	assert_int_equal(cpuid(0xb, 1, 0), 4);
	assert_int_equal(cpuid(0xb, 1, 1), 12);
	assert_int_equal(cpuid(0xb, 2, 2), 2);
	board_reset_with("sandybridge", OPTIONS(.cores = 6));
	assert_int_equal(pmukit_uncore_model_boxes(board, "uncore_cbox"), 4);
}

TEST(amd_announces_its_units_in_cpuid)
{
	board_reset("fam15h");
	assert_int_equal(cpuid(0x80000001, 0, 2) & 0x11000000, 0x01000000);
	board_reset("zen3");
	assert_int_equal(cpuid(0x80000001, 0, 2) & 0x11000000, 0x11000000);
	assert_int_equal(cpuid(0x80000000, 0, 0), 0x8000001e);
	assert_int_equal(cpuid(0x8000001d, 3, 0), 15 << 14 | 0x63);
	assert_int_equal(cpuid(0x80000022, 0, 0), 0);
	board_reset_with("zen4", OPTIONS(.present = 0x30c));
	assert_int_equal(cpuid(0x80000000, 0, 0), 0x80000022);
	assert_int_equal(cpuid(0x80000022, 0, 0), 1);
	assert_int_equal(cpuid(0x80000022, 0, 1) >> 10, 16 << 6 | 16);
	assert_int_equal(cpuid(0x80000022, 0, 2), 0x30c);
	set_msr(0xc001081e, 0);
	board_expect_fault(board_try_write(IN_MSR, 0xc0010820, 8, 0), 0xc0010820);
}

/* Return: how many functions of @bus have @id. @found is the last. */
static unsigned int scan_bus(uint32_t bus, uint32_t id, uint32_t *found)
{
	unsigned int count = 0;

	for (uint32_t device = 0; device < 32; device++) {
		if (pci(PCI(bus, device, 0, 0)) == UINT32_MAX)
			continue;
		assert_true(pci(PCI(bus, device, 0, 0x0c)) & BIT(23));
		for (uint32_t function = 0; function < 8; function++) {
			if (pci(PCI(bus, device, function, 0)) == (id << 16 | 0x8086)) {
				*found = PCI(bus, device, function, 0);
				count++;
			}
		}
	}
	return count;
}

TEST(a_scan_finds_each_function_once_in_each_package)
{
	static const struct {
		const char *part;
		uint32_t ids[28];
	} rows[] = {
		{ "sandybridge", { 0x0100 } },
		{ "sandybridge-ep",
		  { 0x3ce0, 0x3c46, 0x3cb0, 0x3cb1, 0x3cb4, 0x3cb5, 0x3c41, 0x3c42, 0x3c86, 0x3c96,
		    0x3c43, 0x3c44, 0x3c45 } },
		{ "skylake-sp", { 0x2014, 0x2083, 0x2042, 0x2042, 0x2046, 0x2046, 0x204a,
				  0x204a, 0x2066, 0x2066, 0x2058, 0x2058, 0x2058, 0x2088,
				  0x2088, 0x2088, 0x2088, 0x204d, 0x204d, 0x204e } },
		{ "icelake-sp", { 0x3450, 0x3451 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		board_reset_with(rows[i].part, OPTIONS(.packages = 3));
		for (const uint32_t *id = rows[i].ids; *id; id++) {
			unsigned int expected = 0, seen = 0;
			uint32_t found = 0;

			for (const uint32_t *same = rows[i].ids; *same; same++)
				expected += *same == *id ? 3 : 0;
			for (uint32_t bus = 0; bus < 256; bus++)
				seen += scan_bus(bus, *id, &found);
			assert_int_equal(seen, expected);
			assert_int_equal(pci(found + 8) >> 16, 0x1101);
		}
	}
}

static int package_by_the_map(uint32_t bus, int direction, uint32_t ubox, uint32_t node_offset)
{
	uint32_t found = 0;
	int package = 0;

	while (!scan_bus(bus, ubox, &found)) {
		bus += (uint32_t)direction;
		assert_true(bus < 256);
	}
	while (package < 8 && (pci(found + node_offset + 0x14) >> 3 * package & 7) !=
				      (pci(found + node_offset) & 7))
		package++;
	return package;
}

TEST(the_node_map_leads_from_a_box_to_its_package)
{
	static const struct {
		const char *part;
		uint32_t box, ubox, node_offset;
		int direction;
	} rows[] = {
		{ "sandybridge-ep", 0x3cb5, 0x3ce0, 0x40, 1 },
		{ "skylake-sp", 0x204a, 0x2014, 0xc0, -1 },
	};

	for (uint32_t i = 0; i < 2 * 2 * 8; i++) {
		uint32_t row = i % 2, packages = i / 4 + 1, seen = 0, box = 0;

		board_reset_with(rows[row].part, OPTIONS(.packages = packages, .flags = i / 2 % 2));
		for (uint32_t bus = 0; bus < 256; bus++) {
			if (!scan_bus(bus, rows[row].box, &box))
				continue;
			board_package = (uint32_t)package_by_the_map(
				bus, rows[row].direction, rows[row].ubox, rows[row].node_offset);
			assert_int_equal(board_package, i / 2 % 2 ? packages - 1 - seen : seen);
			assert_int_equal(pmukit_uncore_model_package_at(board, IN_PCI, box + 0xd8),
					 board_package);
			set_pci(box + 0xd8, 0x400077);
			board_inject(EVENT("uncore_imc", .config = 0x77, .box = ALL_BOXES), 9);
			assert_int_equal(pci(box + 0xa0), 9);
			seen++;
		}
		assert_int_equal(seen, packages);
	}
}

TEST(two_sandy_bridge_ep_packages_have_the_usual_buses)
{
	board_reset_with("sandybridge-ep", OPTIONS(.packages = 2));
	assert_int_equal(pci(PCI(0x3f, 11, 0, 0)), 0x3ce08086);
	assert_int_equal(pci(PCI(0x7f, 11, 0, 0x40)) & 7, 1);
	assert_int_equal(pci(PCI(0x7f, 11, 0, 0x54)), 0x8);
	assert_int_equal(pmukit_uncore_model_package_at(board, IN_PCI, PCI(0x40, 16, 0, 0xf4)), 1);
	assert_int_equal(pmukit_uncore_model_package_at(board, IN_PCI, PCI(0x7f, 11, 0, 0x40)), -1);
	board_expect_fault(board_try_write(IN_PCI, PCI(0x7f, 11, 0, 0x40), 4, 0),
			   PCI(0x7f, 11, 0, 0x40));
	board_expect_fault(board_try_write(IN_PCI, PCI(0x40, 8, 6, 0xf4), 4, 0),
			   PCI(0x40, 8, 6, 0xf4));
}

TEST(a_bitmap_gives_the_number_of_caching_agents)
{
	board_reset_with("skylake-sp", OPTIONS(.present = 0xf0ff));
	assert_int_equal(pci(PCI(0x3f, 30, 3, 0x9c)), 0xf0ff);
	set_msr(0xeb0, 0);
	board_expect_fault(board_try_write(IN_MSR, 0xec0, 8, 0), 0xec0);
}

TEST(memory_windows_are_where_their_functions_say)
{
	board_reset_with("icelake-sp", OPTIONS(.packages = 4));
	assert_int_equal(pci(PCI(0, 0, 1, 0xd0)), 0x1f7);
	assert_int_equal(pci(PCI(0, 0, 1, 0xdc)), 0x280);
	for (uint32_t i = 0; i < 4 * 12; i++) {
		uint32_t function = PCI(i / 12 * 0x40, 0, 1, 0), box = i % 12;
		uint64_t block = ((pci(function + 0xd0) & 0x1fffffff) << 23 |
				  (pci(function + 0xd8 + box / 3 * 4) & 0x7ff) << 12) +
				 0x22800 + box % 3 * 0x4000;

		board_package = i / 12;
		board_write(IN_MMIO, block + 0x40, 4, 0x400077);
		board_inject(EVENT("uncore_imc", .config = 0x77, .box = box), i + 1);
		assert_int_equal(board_read(IN_MMIO, block + 8, 8), i + 1);
	}

	board_reset_with("sandybridge", OPTIONS(.packages = 2));
	board_package = 1;
	board_retire();
	assert_int_equal(board_read(IN_MMIO,
				    (pci(PCI(0x40, 0, 0, 0x4c)) << 32 |
				     (pci(PCI(0x40, 0, 0, 0x48)) & 0xfffff000)) +
					    0x5050,
				    4),
			 READS);
	assert_int_equal(board_read(IN_MMIO, 0xfed15050, 4), 0);
}

/* As Linux does it: the capability, the BAR that it names, the header, and an entry. */
TEST(a_capability_leads_to_the_discovery_table)
{
	uint32_t function = PCI(0, 29, 1, 0), capability = 0x100;
	uint64_t table, value;

	board_reset("sapphirerapids");
	assert_int_equal(pci(function), 0x09a78086);
	assert_int_equal(pci(function + (uint32_t)pci(function + 0x34)) & 0xff, 0x10);
	while ((pci(function + capability + 8) & 0xffff) != 1)
		capability = (uint32_t)pci(function + capability) >> 20;
	assert_int_equal(pci(function + capability) & 0xffff, 0x23);
	table = pci(function + 0x10 + 4 * (uint32_t)pci(function + capability + 0xc)) & ~0xfU;
	assert_int_equal(board_read(IN_MMIO, table, 8), 110 << 16 | 4 << 8);
	assert_int_equal(board_read(IN_MMIO, table + 8, 8), 0x2ff0);

	/* CHA 1: an MSR box with 4 counters of 48 bits at 8, and their controls at 2. */
	assert_int_equal(board_read(IN_MMIO, table + 64, 8), 0x08300204);
	assert_int_equal(board_read(IN_MMIO, table + 66, 1), 48);
	assert_int_equal(board_read(IN_MMIO, table + 72, 4), 0x2010);
	assert_int_equal(board_read(IN_MMIO, table + 80, 8), 1 << 16);
	assert_int_equal(msr(0x2ffe), 56);
	assert_int_equal(pmukit_uncore_model_write_mmio(board, table, 4, 0), -PMUKIT_MODEL_EFAULT);
	assert_int_equal(pmukit_uncore_model_read_mmio(board, table + 2, 4, &value),
			 -PMUKIT_MODEL_EFAULT);
	pmukit_uncore_model_clear_diagnostic(board);
}

TEST(a_unit_counts_without_an_enable_bit_until_it_or_its_package_is_frozen)
{
	board_reset("sapphirerapids");
	set_msr(0x2012, 0x01);
	pmukit_uncore_model_elapse(board, 1000);
	assert_int_equal(msr(0x2018), 3000);
	for (int global = 0; global < 2; global++) {
		set_msr(global ? 0x2ff0 : 0x2010, 1);
		pmukit_uncore_model_elapse(board, 1000);
		set_msr(global ? 0x2ff0 : 0x2010, 0);
	}
	assert_int_equal(msr(0x2018), 3000);
	set_msr(0x2010, 0x200);
	assert_int_equal(msr(0x2018), 0);
	assert_int_equal(msr(0x2012), 0x01);
	set_msr(0x2010, 0x100);
	assert_int_equal(msr(0x2012) | msr(0x2010), 0);
	assert_int_equal(pmukit_uncore_model_write_msr(board, 0, 0x2012, ENABLE | 1),
			 -PMUKIT_MODEL_EFAULT);
	pmukit_uncore_model_clear_diagnostic(board);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parts_with_a_core_model_have_its_identity),
		cmocka_unit_test(other_names_find_no_part),
		cmocka_unit_test(a_part_lists_its_box_types),
		cmocka_unit_test(bad_storage_and_options_are_refused),
		cmocka_unit_test(cboxes_follow_the_cores_up_to_a_limit),
		cmocka_unit_test(amd_announces_its_units_in_cpuid),
		cmocka_unit_test(a_scan_finds_each_function_once_in_each_package),
		cmocka_unit_test(the_node_map_leads_from_a_box_to_its_package),
		cmocka_unit_test(two_sandy_bridge_ep_packages_have_the_usual_buses),
		cmocka_unit_test(a_bitmap_gives_the_number_of_caching_agents),
		cmocka_unit_test(memory_windows_are_where_their_functions_say),
		cmocka_unit_test(a_capability_leads_to_the_discovery_table),
		cmocka_unit_test(
			a_unit_counts_without_an_enable_bit_until_it_or_its_package_is_frozen),
	};

	return board_run_tests("uncore discovery", tests, ARRAY_SIZE(tests));
}
