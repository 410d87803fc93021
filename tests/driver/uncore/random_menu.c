/* SPDX-License-Identifier: MIT */
/* For each box type, events that are counted, constrained, or at odds over a filter. */
#include "random_menu.h"

#include <fnmatch.h>

#define EP     "sandybridge-ep"
#define SKX    "skylake-sp"
#define TABLES "*@(rapids|forest)"

static const struct candidate {
	const char *part, *type;
	uint64_t config, config1, config2;
} candidates[] = {
	{ "sandybridge", "*cbox", 0x8f34, 0, 0 },
	{ "sandybridge", "*cbox", 0x1834, 0, 0 },
	{ "sandybridge", "*arb", 0x0180, 0, 0 },
	{ "sandybridge", "*arb", 0x0181, 0, 0 },
	{ "sandybridge", "*arb", 0x0183, 0, 0 },
	{ EP, "*cbox", 0x0111, 0, 0 },
	{ EP, "*cbox", 0x0112, 0, 0 },
	{ EP, "*cbox", 0x011b, 0, 0 },
	{ EP, "*cbox", 0x001f, 0, 0 },
	{ EP, "*cbox", 0x0334, 0x7c0000, 0 },
	{ EP, "*cbox", 0x0334, 0x040000, 0 },
	{ EP, "*cbox", 0x4134, 0x7c0400, 0 },
	{ EP, "*cbox", 0x0135, 0xc1000000, 0 },
	{ EP, "*cbox", 0x0136, 0xc0000000, 0 },
	{ EP, "*cbox", 0x4037, 0x800, 0 },
	{ EP, "*cbox", 0x80040, 3, 0 },
	{ EP, "*cbox", 0x80040, 5, 0 },
	{ EP, "*_ha", 0x0301, 0, 0 },
	{ EP, "*_qpi", 0x200038, 0x100000002, 0x300000004 },
	{ EP, "*_qpi", 0x200038, 0x100000002, 0x500000004 },
	{ EP, "*_qpi", 0x200038, 0x100000006, 0x300000004 },
	{ EP, "*r[23]*", 0x0110, 0, 0 },
	{ EP, "*r[23]*", 0x0112, 0, 0 },
	{ EP, "*r[23]*", 0x0113, 0, 0 },
	{ "!(" TABLES ")", "*pcu", 0x0b, 20, 0 },
	{ "!(" TABLES ")", "*pcu", 0x0b, 30, 0 },
	{ "!(" TABLES ")", "*pcu", 0x0c, 12 << 8, 0 },
	{ "!(" TABLES ")", "*pcu", 0x0e, 40 << 24, 0 },
	{ "!(" TABLES ")", "*pcu", 0x0e, 41 << 24, 0 },
	{ SKX, "*cha", 0x0111, 0, 0 },
	{ SKX, "*cha", 0x0334, 0xf1 << 17, 0 },
	{ SKX, "*cha", 0x0334, 0x01 << 17, 0 },
	{ SKX, "*cha", 0x2135, 0x4043300000000, 0 },
	{ SKX, "*cha", 0x1135, 0x4003300000000, 0 },
	{ SKX, "*cha", 0x2136, 0x4043300000000, 0 },
	{ SKX, "*cha", 0x0350, 0, 0 },
	{ SKX, "*cha", 0x80040, 0x101, 0 },
	{ SKX, "*iio", 0x701000000483, 0, 0 },
	{ SKX, "*iio", 0x7010000004c0, 0, 0 },
	{ SKX, "*iio", 0x7020000004c0, 0, 0 },
	{ SKX, "*m2m", 0x0437, 0, 0 },
	{ SKX, "*_upi", 0x200100000804, 0, 0 },
	{ SKX, "*_upi", 0x0804, 0, 0 },
	{ SKX, "*m2pcie", 0x0123, 0, 0 },
	{ SKX, "*m3upi", 0x011d, 0, 0 },
	{ SKX, "*m3upi", 0x011e, 0, 0 },
	{ TABLES, "*cha", 0xc817fe00000135, 0, 0 },
	{ TABLES, "*cha", 0xc817fe00000136, 0, 0 },
	{ TABLES, "*cha", 0xc807fe00000136, 0, 0 },
	{ TABLES, "*cha", 0x10040, 0x101, 0 },
	{ TABLES, "*cha", 0x10040, 0x202, 0 },
	{ TABLES, "*iio", 0x7001000000483, 0, 0 },
	{ TABLES, "*iio", 0x70010000004c0, 0, 0 },
	{ TABLES, "*b2cmi", 0x100000424, 0, 0 },
	{ TABLES, "*m2m", 0x300002024, 0, 0 },
	{ "*", "amd_nb", 0x40000f7e1, 0, 0 },
	{ "zen[123]", "amd_df", 0x100003847, 0, 0 },
	{ "zen[45]", "amd_df", 0x10700fe5f, 0, 0 },
	{ "*", "amd_l3", 0xff04, 0, 0 },
	{ "zen[12]", "amd_l3", 0x0301000000000106, 0, 0 },
	{ "zen[345]", "amd_l3", 0x0102040000000104, 0, 0 },
	{ "*", "amd_umc", 0x10a, 0, 0 },
	{ "*", "amd_umc", 0x20a, 0, 0 },
};

/* A memory channel's 25.6 GB/s in lines, 12 GB/s in dwords, or an occupancy of 20 at 3 GHz. */
static uint64_t top_rate(const struct menu *menu, uint64_t config)
{
	if (!menu->info.counters)
		return menu->info.width == 36 ? 3000 : 400;
	return config == 0xff || !fnmatch("amd_umc", menu->info.type, 0) ? 400 : 57000;
}

static void offer(struct menu *menu, uint64_t config, uint64_t config1, uint64_t config2)
{
	struct dish *dish = menu->dishes;

	for (; dish < menu->dishes + menu->nr_dishes; dish++)
		if (dish->event.config == config && !config1 && !dish->event.config1)
			return;
	assert_true(menu->nr_dishes < MENU_SIZE);
	*dish = (struct dish){
		.event = { sizeof(dish->event), menu->info.type, config, config1, config2,
			   menu->info.box, 0 },
		/* No two alike, so that a count which goes to the wrong event shows. */
		.per_microsecond = top_rate(menu, config) - menu->nr_dishes,
		.width = config == 0xff ? menu->info.fixed_width : menu->info.width,
	};
	menu->nr_dishes++;
}

void menu_write(struct menu *menu, struct rig *rig, const char *part, uint32_t pmu)
{
	static const uint8_t anywhere[] = { 0x00, 0x71, 0x72 };
	/* There a control of 0 counts nothing, and the clock is code 1. */
	bool has_tables = !fnmatch(TABLES, part, FNM_EXTMATCH);

	*menu = (struct menu){ .info.size = sizeof(menu->info) };
	assert_int_equal(pmukit_uncore_describe(rig->board.driver, pmu, &menu->info), 0);
	for (const struct pmukit_uncore_alias *alias = menu->info.aliases; alias && alias->name;
	     alias++)
		if (alias->config != 0xff)
			offer(menu, alias->config, 0, 0);
	if (menu->info.fixed_width)
		offer(menu, 0xff, 0, 0);
	for (size_t i = 0; menu->info.counters && i < sizeof(anywhere); i++)
		offer(menu, anywhere[i] ? anywhere[i] : has_tables, 0, 0);
	for (size_t i = 0; i < sizeof(candidates) / sizeof(candidates[0]); i++) {
		const struct candidate *row = &candidates[i];

		if (!fnmatch(row->part, part, FNM_EXTMATCH) &&
		    !fnmatch(row->type, menu->info.type, 0))
			offer(menu, row->config, row->config1, row->config2);
	}
	assert_true(menu->nr_dishes >= 2);
}
