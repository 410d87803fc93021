/* SPDX-License-Identifier: MIT */
/* Compares the driver with Intel's uncore event lists, where a copy lies beside the checkout. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NINTH_CODE_BIT 21

struct listed {
	char name[128];
	char unit[128];
	uint64_t counters;
	struct pmukit_uncore_attr attr;
};

struct unit {
	const char *name, *pmu;
};

/* On the parts with discovery tables, the unit mask goes on from bit 32, over the IIO's masks. */
static bool has_tables;

static void take_field(struct listed *event, const char *key, const char value[128])
{
	static const struct {
		const char *key;
		unsigned int shift;
	} fields[] = {
		{ "EventCode", 0 },	      { "UMask", 8 },	{ "EdgeDetect", 18 },
		{ "ExtSel", NINTH_CODE_BIT }, { "Invert", 23 }, { "CounterMask", 24 },
		{ "PortMask", 36 },	      { "FCMask", 44 },
	};

	if (!strcmp(key, "EventName"))
		memcpy(event->name, value, sizeof(event->name));
	if (!strcmp(key, "Unit"))
		memcpy(event->unit, value, sizeof(event->unit));
	if (has_tables && (!strcmp(key, "UMaskExt") || !strcmp(key, "FCMask"))) {
		event->attr.config |= strtoull(value, NULL, 0) << (key[0] == 'U' ? 32 : 48);
		return;
	}
	if (!strcmp(key, "CounterType") && !strcmp(value, "FREERUN"))
		event->counters = 0;
	if (!strcmp(key, "FILTER_VALUE"))
		event->attr.config1 = strtoull(value, NULL, 0) << 32;
	for (const char *c = value; !strcmp(key, "Counter") && *c; c++)
		if (*c >= '0' && *c <= '9')
			event->counters |= BIT(*c - '0');
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!strcmp(key, fields[i].key))
			event->attr.config |= strtoull(value, NULL, 0) << fields[i].shift;
}

/* Each field has a line of its own, and so has the brace that ends an event. */
static bool read_event(FILE *file, struct listed *event)
{
	char line[8192], key[128], value[128];

	memset(event, 0, sizeof(*event));
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, " \"%127[^\"]\": \"%127[^\"]", key, value) == 2)
			take_field(event, key, value);
		else if (event->name[0] && strchr(line, '}'))
			return true;
	}
	return false;
}

static void check_event(struct rig *rig, const char *pmu, const struct listed *event)
{
	uint64_t counters;

	/* The lists use the ninth bit on the PCU and the Ubox too, where writing it may fault. */
	if ((event->attr.config & BIT(NINTH_CODE_BIT)) && !strstr(pmu, "qpi")) {
		assert_int_equal(rig_refusal(rig, pmu, event->attr, NULL), PMUKIT_ECONFIG);
		return;
	}
	counters = rig_read(rig_event(rig, pmu, event->attr, NULL)).counters;
	if (counters & ~event->counters)
		fail_msg("%s may get a counter that Intel's list denies it", event->name);
	if (has_tables && counters != event->counters)
		fail_msg("%s is denied a counter that Intel's list gives it", event->name);
	take_away(rig_start(rig, pmu, event->attr));
}

static void check_list(const char *part, const char *path, const struct unit *units, int expected)
{
	struct rig *rig = rig_open(part, NULL);
	FILE *file = fopen(path, "r");
	struct listed event;
	int checked = 0;

	assert_non_null(file);
	while (read_event(file, &event)) {
		for (const struct unit *unit = units; event.counters && unit->name; unit++) {
			if (strcmp(unit->name, event.unit) != 0)
				continue;
			check_event(rig, unit->pmu, &event);
			checked++;
		}
	}
	assert_true(checked >= expected);
	fclose(file);
	rig_close(rig);
}

TEST(every_listed_event_runs_and_only_on_counters_that_the_list_allows)
{
	static const struct unit client[] = { { "CBO", CBOX }, { "ARB", "uncore_arb" }, { 0 } };
	static const struct unit icelake[] = { { "iMC", "uncore_imc_0" }, { 0 } };
	static const struct unit jaketown[] = {
		{ "CBO", CBOX },
		{ "HA", "uncore_ha" },
		{ "PCU", "uncore_pcu" },
		{ "QPI LL", "uncore_qpi_0" },
		{ "R2PCIe", "uncore_r2pcie" },
		{ "R3QPI", "uncore_r3qpi_0" },
		{ "UBOX", "uncore_ubox" },
		{ "iMC", "uncore_imc_0" },
		{ 0 },
	};
	static const struct unit skylake[] = {
		{ "CHA", "uncore_cha_0" },     { "IIO", "uncore_iio_0" },
		{ "IRP", "uncore_irp_0" },     { "M2M", "uncore_m2m_0" },
		{ "M3UPI", "uncore_m3upi_0" }, { "UPI LL", "uncore_upi_0" },
		{ "iMC", "uncore_imc_0" },     { 0 },
	};

	check_list("sandybridge", INTEL_EVENT_LISTS "/SNB/events/sandybridge_uncore.json", client,
		   33);
	check_list("sandybridge-ep", INTEL_EVENT_LISTS "/JKT/events/Jaketown_uncore.json", jaketown,
		   503);
	check_list("skylake-sp", INTEL_EVENT_LISTS "/SKX/events/skylakex_uncore.json", skylake,
		   269);
	check_list("icelake-sp", INTEL_EVENT_LISTS "/ICX/events/icelakex_uncore.json", icelake, 33);
}

TEST(with_a_discovery_table_every_listed_event_may_use_exactly_the_listed_counters)
{
	static const struct unit sapphire[] = {
		{ "CHA", "uncore_cha_0" },
		{ "IIO", "uncore_iio_0" },
		{ "IRP", "uncore_irp_0" },
		{ "M2PCIe", "uncore_m2pcie_0" },
		{ "PCU", "uncore_pcu" },
		{ "iMC", "uncore_imc_0" },
		{ "M2M", "uncore_m2m_0" },
		{ "UPI LL", "uncore_upi_0" },
		{ 0 },
	};
	static const struct unit granite[] = {
		{ "CHA", "uncore_cha_0" },     { "IIO", "uncore_iio_0" },
		{ "IRP", "uncore_irp_0" },     { "PCU", "uncore_pcu_0" },
		{ "UBOX", "uncore_ubox" },     { "IMC", "uncore_imc_0" },
		{ "UPI LL", "uncore_upi_0" },  { "B2CMI", "uncore_b2cmi_0" },
		{ "B2UPI", "uncore_b2upi_0" }, { 0 },
	};

	has_tables = true;
	check_list("sapphirerapids", INTEL_EVENT_LISTS "/SPR/events/sapphirerapids_uncore.json",
		   sapphire, 277);
	check_list("graniterapids", INTEL_EVENT_LISTS "/GNR/events/graniterapids_uncore.json",
		   granite, 367);
	check_list("sierraforest", INTEL_EVENT_LISTS "/SRF/events/sierraforest_uncore.json",
		   granite, 337);
	has_tables = false;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_listed_event_runs_and_only_on_counters_that_the_list_allows),
		cmocka_unit_test(
			with_a_discovery_table_every_listed_event_may_use_exactly_the_listed_counters),
	};

	if (access(INTEL_EVENT_LISTS, R_OK))
		return skip_without_intel_lists();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
