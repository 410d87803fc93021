/* SPDX-License-Identifier: MIT */
/* The names of parts, beside what the driver and Linux make of the same processors. */
#include "support/testing.h"

#include "events/cores.h"
#include "events/event_list.h"
#include "events/parts.h"

#include <pmukit/board.h>
#include <stdio.h>
#include <stdlib.h>

static const char *part_named(const char *name)
{
	struct cpu_id id;

	if (!cpu_id_named(name, &id))
		return "unknown";
	return part_of(&id) ? part_of(&id)->name : "no model";
}

TEST(code_names_and_cpuid_strings_name_a_part)
{
	static const char *const cases[][2] = {
		{ "KabyLake", "skylake" },
		{ "cascadelake", "skylake-sp" },
		{ "SPR", "sapphirerapids" },
		{ " Sapphire Rapids\r\n", "sapphirerapids" },
		{ "skylake_sp", "skylake-sp" },
		{ "milan", "zen3" },
		{ "gracemont", "alderlake-e" },
		{ "GenuineIntel-6-55", "skylake-sp" },
		{ "genuineintel-6-8f-8", "sapphirerapids" },
		{ "GenuineIntel-6-97", "alderlake-p" },
		{ "GenuineIntel-6-BE", "alderlake-e" },
		{ "AuthenticAMD-25-21", "zen3" },
		{ "AuthenticAMD-25-61-2", "zen4" },
		{ "AuthenticAMD-23-8", "zen1" },
		{ "Lunar Lake", "lunarlake-p" },
		{ "skymont", "lunarlake-e" },
		{ "GenuineIntel-6-B5", "meteorlake-p" },
		{ "AuthenticAMD-26-50", "zen6" },
		{ "AuthenticAMD-26-D0", "zen5" },
		{ "HygonGenuine-24-1", "zen1" },
		{ "clearwaterforest", "no model" },
		{ "GenuineIntel-6-1A", "no model" },
		{ "AuthenticAMD-6-55", "no model" },
		{ "GenuineIntel-6", "unknown" },
		{ "GenuineIntel-6-155", "unknown" },
		{ "GenuineIntel-6-55-4-1", "unknown" },
		{ "", "unknown" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(part_named(cases[i][0]), cases[i][1]);
}

static const char *drivers_name(const struct pmukit_model_part *part, const struct cpu_id *id)
{
	static struct pmukit_board board;
	uint32_t family = id->family < 0xf ? id->family << 8 : 0xf00 | (id->family - 0xf) << 20;
	const struct pmukit_model_options options = {
		.part = part,
		.signature =
			family | (id->model & 0xf0) << 12 | (id->model & 0xf) << 4 | id->stepping,
	};
	struct pmukit_cpu_info info = { .size = sizeof(info) };
	struct pmukit_cpu cpu;

	assert_int_equal(pmukit_board_init(&board, options), 0);
	assert_int_equal(pmukit_board_probe(&board, &cpu, NULL), 0);
	pmukit_cpu_describe(&cpu, &info);
	return info.part;
}

/* The driver has a table of its own, in which some servers are parts apart. */
TEST(the_driver_takes_each_code_name_for_the_same_part)
{
	const struct pmukit_model_part *part;
	const char *alias;
	struct cpu_id id;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		assert_string_equal(part_named(part->name), part->name);
		for (size_t j = 0; (alias = part_alias_at(part, j)); j++) {
			assert_string_equal(part_named(alias), part->name);
			assert_true(cpu_id_named(alias, &id));
			if (strncmp(drivers_name(part, &id), part->name, strlen(part->name)) != 0)
				fail_msg("%s is %s to the driver", alias, drivers_name(part, &id));
		}
	}
}

TEST(this_machine_is_what_linux_says)
{
	FILE *file = fopen("/proc/cpuinfo", "r");
	size_t checked = 0;
	struct cpu_id id;
	char line[256];

	if (!file)
		skip_because("/proc/cpuinfo cannot be read");
	assert_true(cpu_id_named("host", &id));
	while (checked < 3 && fgets(line, sizeof(line), file)) {
		const char *value = strchrnul(line, ':') + 1;

		if (strncmp(line, "vendor_id\t", 10) == 0)
			assert_contains(value, id.vendor);
		else if (strncmp(line, "cpu family\t", 11) == 0)
			assert_int_equal(strtoul(value, NULL, 10), id.family);
		else if (strncmp(line, "model\t", 6) == 0)
			assert_int_equal(strtoul(value, NULL, 10), id.model);
		else
			continue;
		checked++;
	}
	fclose(file);
	assert_int_equal(checked, 3);
}

TEST(the_table_has_one_row_for_each_part_of_the_model)
{
	const struct pmukit_model_part *part;
	size_t count;

	for (count = 0; (part = pmukit_model_part_at(count)); count++) {
		const char *topdown = part_default_topdown(part->name);
		struct event_list list = { 0 };
		struct event_error error;

		assert_non_null(suggested_part_at(count));
		assert_int_equal(!!(core_of(part->name) & INTEL),
				 part->vendor == PMUKIT_MODEL_INTEL);
		assert_int_equal(!!(core_of(part->name) & AMD), part->vendor == PMUKIT_MODEL_AMD);
		assert_int_equal(!!part_other_half(part),
				 !!(part->facilities & PMUKIT_MODEL_HAS_HYBRID));
		assert_true(!topdown || event_list_parse(&list, topdown, part->name, &error));
		event_list_free(&list);
	}
	assert_null(suggested_part_at(count));
}

/* Neither table may take a model of a part's family for another part than the other does. */
TEST(the_driver_knows_the_same_processors)
{
	const struct pmukit_model_part *part;
	struct cpu_id id;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		assert_true(cpu_id_named(part->name, &id));
		for (id.model = 0; id.model <= 0xff && !id.e_core; id.model++) {
			bool is_ours = part_of(&id) == part;
			const char *name = drivers_name(part, &id);

			if (is_ours ? strncmp(name, part->name, strlen(part->name)) != 0
				    : !part_of(&id) && !strcmp(name, part->name))
				fail_msg("model %#x of %s is %s to the driver", id.model,
					 part->name, name);
		}
	}
}

TEST(libpfm4_has_servers_apart)
{
	static const char *const cases[][2] = {
		{ "haswell", "hsw" },
		{ "hsx", "hsw_ep" },
		{ "GenuineIntel-6-55-3", "skx" },
		{ "GenuineIntel-6-55-5", "clx" },
		{ "GenuineIntel-6-55-F", "clx" },
		{ "gracemont", "adl_grt" },
	};
	struct cpu_id id;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(cpu_id_named(cases[i][0], &id));
		assert_string_equal(part_pfm_name(&id), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(code_names_and_cpuid_strings_name_a_part),
		cmocka_unit_test(the_driver_takes_each_code_name_for_the_same_part),
		cmocka_unit_test(this_machine_is_what_linux_says),
		cmocka_unit_test(the_table_has_one_row_for_each_part_of_the_model),
		cmocka_unit_test(the_driver_knows_the_same_processors),
		cmocka_unit_test(libpfm4_has_servers_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
