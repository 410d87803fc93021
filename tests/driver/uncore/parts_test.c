/* SPDX-License-Identifier: MIT */
/* The driver's tables and discovery, against the model's and against known addresses. */
#include "support.h"

#include <stdio.h>

static uint32_t (*real_read_pci)(void *context, uint32_t address, uint32_t offset);
static uint64_t (*real_read_mmio)(void *context, uint64_t address, uint32_t bytes);

TEST(every_part_has_the_boxes_counters_and_widths_of_the_model)
{
	const struct pmukit_uncore_model_part *part;

	for (size_t i = 0; (part = pmukit_uncore_model_part_at(i)); i++) {
		struct rig *rig = rig_open(part->name, NULL);
		const struct pmukit_uncore_model_type *type;
		struct pmukit_uncore_info info;
		uint32_t total = 0;

		assert_int_equal(
			pmukit_uncore_model_statistic(rig->board.model, PMUKIT_UNCORE_MODEL_WRITES),
			0);
		for (size_t t = 0; (type = pmukit_uncore_model_type_at(part, t)); t++) {
			assert_int_equal(count_boxes(rig, type->name),
					 pmukit_uncore_model_boxes(rig->board.model, type->name));
			for (uint32_t pmu = 0; describe(rig, pmu, &info); pmu++) {
				if (strcmp(info.type, type->name) != 0)
					continue;
				assert_int_equal(pmukit_uncore_find(rig->board.driver, info.name),
						 pmu);
				assert_int_equal(info.counters & ~FIXED_BIT,
						 BIT(type->counters) - 1);
				assert_int_equal(info.width, type->width);
				assert_true(info.box || info.fixed_width == type->fixed_width);
				total++;
			}
		}
		assert_true(total > 0);
		assert_false(describe(rig, total, &info));
		rig_close(rig);
	}
}

struct probe {
	struct pmukit_uncore_info info;
	struct pmukit_uncore_attr attr;
	struct pmukit_uncore_event *event;
};

/* Lists an event for each counter of a box. */
static size_t fill_box(struct probe *probes, const struct pmukit_uncore_info *info, uint32_t cpu)
{
	size_t count = 0;

	for (uint64_t n = 0; info->counters >> n & 1; n++)
		probes[count++] =
			(struct probe){ *info, { .cpu = cpu, .config = FREE_CODE + n }, 0 };
	if (info->fixed_width)
		probes[count++] = (struct probe){ *info, { .cpu = cpu, .config = 0xFF }, 0 };
	for (const struct pmukit_uncore_alias *row = info->aliases; !info->counters && row->name;
	     row++)
		probes[count++] = (struct probe){ *info, { .cpu = cpu, .config = row->config }, 0 };
	return count;
}

/* All run at once and get different counts, so any two that shared a register would show. */
TEST(every_counter_of_every_box_counts_its_own_event_through_a_wrap)
{
	const struct pmukit_uncore_model_part *part;

	for (size_t i = 0; (part = pmukit_uncore_model_part_at(i)); i++) {
		struct rig *rig = rig_open_packages(part->name, 2);
		struct probe *probes = rig_allocate(rig, 2048 * sizeof(*probes));
		struct pmukit_uncore_info info;
		size_t count = 0;

		for (uint32_t package = 0; package < 2; package++)
			for (uint32_t pmu = 0; describe(rig, pmu, &info); pmu++)
				count += fill_box(probes + count, &info, RIG_CPU(package, 1));
		for (size_t n = 0; n < count; n++)
			probes[n].event = rig_start(rig, probes[n].info.name, probes[n].attr);
		for (uint64_t round = 1; round <= 3; round++) {
			for (size_t n = 0; n < count; n++)
				rig_inject(rig, probes[n].info.name, probes[n].attr,
					   BIT(probes[n].info.width - 1) + n);
			for (size_t n = 0; n < count; n++)
				assert_int_equal(count_of(probes[n].event),
						 round * (BIT(probes[n].info.width - 1) + n));
		}
		rig_close(rig);
	}
}

/* The model faults on a reserved bit. */
TEST(every_bit_of_every_field_is_taken_by_the_hardware_and_no_other_by_the_driver)
{
	const struct pmukit_uncore_model_part *part;

	for (size_t i = 0; (part = pmukit_uncore_model_part_at(i)); i++) {
		struct rig *rig = rig_open(part->name, NULL);
		struct pmukit_uncore_info info;

		for (uint32_t pmu = 0; describe(rig, pmu, &info); pmu++) {
			uint64_t words[3] = { 0 };
			struct pmukit_uncore_attr attr;

			if (info.box || !info.counters)
				continue;
			for (const struct pmukit_uncore_field *term = info.fields; term->name;
			     term++)
				words[term->word] |= term->mask;
			attr = ATTR(.config = words[0] & ~UINT64_C(1), .config1 = words[1],
				    .config2 = words[2]);
			assert_int_equal(counter_of(rig_start(rig, info.name, attr)), 0);
			for (int bit = 0; bit < 64; bit++)
				assert_int_equal(
					rig_refusal(rig, info.name, ATTR(.config = BIT(bit)), NULL),
					words[0] >> bit & 1 ? 0 : PMUKIT_ECONFIG);
		}
		rig_close(rig);
	}
}

TEST(skylake_boxes_are_known_by_id_and_slot_and_chas_by_their_bitmap)
{
	struct rig *rig = rig_open("skylake-sp", &(struct rig_options){ .model.present = 0xF0FF });

	for (uint64_t n = 0; n < 2; n++) {
		rig_start(rig, "uncore_imc_3", ATTR(.config = FREE_CODE + n));
		rig_start(rig, "uncore_upi_0", ATTR(.config = 0x02 + n));
	}
	assert_int_equal(rig_pci(rig, rig_pci_address(rig, 0, 12, 2, 0xDC) - 0xDC), 0x20428086);
	assert_int_equal(rig_pci(rig, rig_pci_address(rig, 0, 12, 2, 0xDC)),
			 ENABLE | (FREE_CODE + 1));
	assert_int_equal(rig_pci(rig, rig_pci_address(rig, 0, 14, 0, 0x358)), ENABLE | 0x03);
	assert_int_equal(count_boxes(rig, "uncore_cha"), 12);
	assert_int_equal(rig_info(rig, "uncore_cha_11").box, 11);
	assert_int_equal(pmukit_uncore_find(rig->board.driver, "uncore_cha_12"), -PMUKIT_ENOEVENT);
	rig_close(rig);
}

TEST(upis_extended_unit_mask_reaches_the_second_dword)
{
	struct rig *rig = rig_open("skylake-sp", NULL);
	uint32_t control = rig_pci_address(rig, 0, 15, 0, 0x350);

	take_away(rig_start(rig, "uncore_upi_1", ATTR(.config = 0x0080010100000F05)));
	assert_int_equal(address_given(rig, 0x00800101), control + 4);
	assert_int_equal(address_given(rig, ENABLE | 0x0F05), control);
	assert_int_equal(rig_pci(rig, control + 4), 0);
	rig_close(rig);
}

static uint64_t bus_of_imc(struct rig *rig, uint32_t package)
{
	rig_start(rig, "uncore_imc_0", ATTR(.cpu = RIG_CPU(package, 0), .config = CAS_READS));
	return address_given(rig, ENABLE | CAS_READS) >> 20;
}

TEST(a_bus_without_a_ubox_goes_with_the_next_higher_one_on_sandy_bridge_ep)
{
	struct rig *rig = rig_open_packages("sandybridge-ep", 2);
	uint32_t uboxes = 0;

	for (uint32_t address = 0; address < 1U << 28; address += 1U << 12) {
		if (rig_pci(rig, address) != 0x3CE08086)
			continue;
		assert_int_equal(address >> 20, uboxes ? 0x7F : 0x3F);
		assert_int_equal(rig_pci(rig, address + 0x40) & 7, uboxes++);
		assert_int_equal(rig_pci(rig, address + 0x54) & 0x3F, 0x8);
	}
	assert_int_equal(uboxes, 2);
	assert_int_equal(bus_of_imc(rig, 1), 0x40);
	rig_close(rig);
}

/* The rig fails a test that reaches another package's box. */
TEST(packages_follow_the_node_map_not_the_order_of_the_buses)
{
	static const char *const parts[] = { "sandybridge-ep", "skylake-sp", "icelake-sp" };
	struct rig_options options = {
		.model = { .packages = 4, .flags = PMUKIT_UNCORE_MODEL_REVERSED_NODES },
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct rig *rig = rig_open(parts[i], &options);

		for (uint32_t package = 0; package < 4; package++) {
			struct pmukit_uncore_attr attr = { .cpu = RIG_CPU(package, 0),
							   .config = FREE_CODE };
			struct pmukit_uncore_event *event = rig_start(rig, "uncore_imc_1", attr);

			rig_inject(rig, "uncore_imc_1", attr, 10 + package);
			assert_int_equal(count_of(event), 10 + package);
		}
		rig_close(rig);
	}
}

TEST(ice_lakes_boxes_lie_where_two_configuration_dwords_say)
{
	struct rig *rig = rig_open("icelake-sp", NULL);
	const char *free_running = "uncore_imc_free_running_1";

	rig_start(rig, "uncore_imc_4", ATTR(.config = FREE_CODE));
	assert_int_equal(address_given(rig, 0x3), 0xFBAA6800);
	rig_forget(rig);
	rig_start(rig, free_running, ATTR(.config = alias(rig, free_running, "read").config));
	assert_int_equal(rig->nr_accesses, 1);
	assert_int_equal(rig_reads(rig, 0xFBA82290), 1);
	rig_close(rig);
}

TEST(named_events_have_perfs_encodings_and_scales)
{
	static const struct {
		const char *part, *pmu, *name;
		uint64_t control;
		const char *mebibytes;
	} cases[] = {
		{ "skylake-sp", "uncore_imc_0", "cas_count_read", 0x400304, "1.00" },
		{ "skylake-sp", "uncore_imc_0", "cas_count_write", 0x400C04, "1.00" },
		{ "icelake-sp", "uncore_imc_0", "cas_count_read", 0x400F04, "1.00" },
		{ "icelake-sp", "uncore_imc_0", "cas_count_write", 0x403004, "1.00" },
		{ "sandybridge-ep", "uncore_imc_0", "cas_count_read", 0x400304, "1.00" },
		{ "sandybridge-ep", "uncore_qpi_0", "drs_data", 0x600802, "0.00" },
		{ "skylake-sp", "uncore_iio_free_running_5", "bw_out_port3", 0, "0.06" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig *rig = rig_open(cases[i].part, NULL);
		struct pmukit_uncore_alias row = alias(rig, cases[i].pmu, cases[i].name);
		struct pmukit_uncore_event *event =
			rig_start(rig, cases[i].pmu, ATTR(.config = row.config));
		char shown[32];

		if (cases[i].control)
			assert_int_equal(rig_writes(rig, address_given(rig, cases[i].control)), 1);
		else
			assert_int_equal(rig_reads(rig, 0xB57), 1);
		rig_inject(rig, cases[i].pmu, ATTR(.config = row.config), 16384);
		assert_int_equal(count_of(event), 16384);
		snprintf(shown, sizeof(shown), "%.2f", (double)(16384 * row.bytes) / (1 << 20));
		assert_string_equal(shown, cases[i].mebibytes);
		rig_close(rig);
	}
}

TEST(sandy_bridge_has_a_cbox_for_each_core)
{
	struct rig *rig = rig_open("sandybridge", &(struct rig_options){ .model.cores = 2 });

	assert_int_equal(count_boxes(rig, "uncore_cbox"), 2);
	rig_close(rig);
}

static void drop_pci(struct pmukit_uncore_host *host)
{
	host->read_pci = NULL;
	host->write_pci = NULL;
}

static void drop_mmio(struct pmukit_uncore_host *host)
{
	host->read_mmio = NULL;
	host->write_mmio = NULL;
}

TEST(a_host_without_pci_or_mmio_gets_the_boxes_that_it_can_reach)
{
	struct rig *rig = rig_open("skylake-sp", &(struct rig_options){ .edit_host = drop_pci });

	assert_int_equal(count_boxes(rig, "uncore_iio"), 6);
	assert_int_equal(count_boxes(rig, "uncore_imc") + count_boxes(rig, "uncore_cha"), 0);
	rig_close(rig);
	rig = rig_try_open("icelake-sp", &(struct rig_options){ .edit_host = drop_mmio });
	assert_int_equal(rig->probe_error, -PMUKIT_ENOPMU);
	rig_close(rig);
}

/* Package 1 shows neither its second memory channel nor its first link's filter. */
static uint32_t read_with_hidden_functions(void *context, uint32_t address, uint32_t offset)
{
	uint32_t id = real_read_pci(context, address, 0) >> 16;

	if (address >> 8 >= 0x40 && (id == 0x3CB1 || id == 0x3C86))
		return UINT32_MAX;
	return real_read_pci(context, address, offset);
}

static void hide_functions(struct pmukit_uncore_host *host)
{
	real_read_pci = host->read_pci;
	host->read_pci = read_with_hidden_functions;
}

TEST(what_the_firmware_hides_in_one_package_is_refused_only_there)
{
	struct rig *rig =
		rig_open("sandybridge-ep",
			 &(struct rig_options){ .model.packages = 2, .edit_host = hide_functions });

	for (uint32_t package = 0; package < 2; package++) {
		uint32_t cpu = RIG_CPU(package, 0);
		int error = package ? PMUKIT_ENOEVENT : 0;

		assert_int_equal(rig_refusal(rig, "uncore_imc_1", ATTR(.cpu = cpu), NULL), error);
		assert_int_equal(rig_refusal(rig, "uncore_qpi_0",
					     ATTR(.cpu = cpu, .config = 0x200038), NULL),
				 error);
		assert_int_equal(counter_of(rig_start(rig, "uncore_qpi_0",
						      ATTR(.cpu = cpu, .config = 0x14))),
				 0);
	}
	rig_close(rig);
}

static uint64_t read_with_an_empty_channel(void *context, uint64_t address, uint32_t bytes)
{
	return address == 0xFBAA6800 ? UINT32_MAX : real_read_mmio(context, address, bytes);
}

static bool map_all_but_one(void *context, uint64_t address, uint32_t bytes)
{
	(void)context;
	return 0xFBA82290 - address >= bytes;
}

static void lose_two_boxes(struct pmukit_uncore_host *host)
{
	real_read_mmio = host->read_mmio;
	host->read_mmio = read_with_an_empty_channel;
	host->map_mmio = map_all_but_one;
}

TEST(an_empty_channel_and_a_range_that_cannot_be_mapped_are_left_out)
{
	struct rig *rig =
		rig_open("icelake-sp", &(struct rig_options){ .edit_host = lose_two_boxes });

	assert_int_equal(pmukit_uncore_find(rig->board.driver, "uncore_imc_4"), -PMUKIT_ENOEVENT);
	assert_int_equal(pmukit_uncore_find(rig->board.driver, "uncore_imc_free_running_1"),
			 -PMUKIT_ENOEVENT);
	assert_int_equal(count_boxes(rig, "uncore_imc") + 1,
			 pmukit_uncore_model_boxes(rig->board.model, "uncore_imc"));
	assert_int_equal(count_boxes(rig, "uncore_imc_free_running"), 3);
	rig_close(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_part_has_the_boxes_counters_and_widths_of_the_model),
		cmocka_unit_test(every_counter_of_every_box_counts_its_own_event_through_a_wrap),
		cmocka_unit_test(
			every_bit_of_every_field_is_taken_by_the_hardware_and_no_other_by_the_driver),
		cmocka_unit_test(skylake_boxes_are_known_by_id_and_slot_and_chas_by_their_bitmap),
		cmocka_unit_test(upis_extended_unit_mask_reaches_the_second_dword),
		cmocka_unit_test(
			a_bus_without_a_ubox_goes_with_the_next_higher_one_on_sandy_bridge_ep),
		cmocka_unit_test(packages_follow_the_node_map_not_the_order_of_the_buses),
		cmocka_unit_test(ice_lakes_boxes_lie_where_two_configuration_dwords_say),
		cmocka_unit_test(named_events_have_perfs_encodings_and_scales),
		cmocka_unit_test(sandy_bridge_has_a_cbox_for_each_core),
		cmocka_unit_test(a_host_without_pci_or_mmio_gets_the_boxes_that_it_can_reach),
		cmocka_unit_test(what_the_firmware_hides_in_one_package_is_refused_only_there),
		cmocka_unit_test(an_empty_channel_and_a_range_that_cannot_be_mapped_are_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
