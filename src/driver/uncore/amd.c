/* SPDX-License-Identifier: MIT */
/* AMD's shared counters: the northbridge or data fabric, the L3 and the memory controllers. */
#include "types.h"

#define HAS_FABRIC_COUNTERS BIT(24)
#define HAS_L3_COUNTERS	    BIT(28)

#define FAMILY_BULLDOZER 0x15
#define FAMILY_ZEN	 0x17
#define FAMILY_ZEN_3	 0x19

/* clang-format off */
#define AMD_BOX(msr) .control = (msr), .counter = (msr) + 1, .control_stride = 2, \
	.counter_stride = 2, .width = 48, .top_rate = TOP_RATE(8)

#define FABRIC_BOX AMD_BOX(0xC0010240), .max_boxes = 1, .nr_counters = 4, \
	.enable = EVENT_ENABLE, .quirks = QUIRK_NO_FIXED_NAME

#define L3_BOX AMD_BOX(0xC0010230), .name = "amd_l3", .census = CENSUS_AMD_L3, .max_boxes = 1, \
	.nr_counters = 6, .enable = EVENT_ENABLE, .quirks = QUIRK_NO_FIXED_NAME
/* clang-format on */

static const struct pmukit_uncore_field northbridge_fields[] = {
	{ .name = "event", .mask = EVENT_CODE | BITS(35, 32) },
	FIELD("umask", 15, 8),
	END,
};

static const struct box_type northbridge = {
	.name = "amd_nb",
	FABRIC_BOX,
	.fields = northbridge_fields,
};

static const struct pmukit_uncore_field fabric_fields[] = {
	{ .name = "event", .mask = EVENT_CODE | BITS(35, 32) | BITS(60, 59) },
	FIELD("umask", 15, 8),
	END,
};

static const struct box_type fabric = {
	.name = "amd_df",
	FABRIC_BOX,
	.fields = fabric_fields,
};

static const struct pmukit_uncore_field fabric_v2_fields[] = {
	{ .name = "event", .mask = EVENT_CODE | BITS(37, 32) },
	{ .name = "umask", .mask = BITS(15, 8) | BITS(27, 24) },
	END,
};

static const struct box_type fabric_v2 = {
	.name = "amd_df",
	FABRIC_BOX,
	.census = CENSUS_AMD_FABRIC,
	.fields = fabric_v2_fields,
};

static const struct pmukit_uncore_field zen_l3_fields[] = {
	EVENT_AND_UMASK,
	FIELD("slicemask", 51, 48),
	FIELD("threadmask", 63, 56),
	END,
};

/* An empty mask would count nothing. */
static const struct box_type zen_l3 = {
	L3_BOX,
	.defaults = { { BITS(51, 48), BITS(51, 48) }, { BITS(63, 56), BITS(63, 56) } },
	.fields = zen_l3_fields,
};

static const struct pmukit_uncore_field zen3_l3_fields[] = {
	EVENT_AND_UMASK,
	FIELD("coreid", 44, 42),
	FIELD("enallslices", 46, 46),
	FIELD("enallcores", 47, 47),
	FIELD("sliceid", 50, 48),
	FIELD("threadmask", 57, 56),
	END,
};

static const struct box_type zen3_l3 = {
	L3_BOX,
	.defaults = { { BITS(57, 56), BITS(57, 56) | BITS(47, 46) } },
	.fields = zen3_l3_fields,
};

static const struct pmukit_uncore_field umc_fields[] = {
	FIELD("event", 7, 0),
	FIELD("rdwrmask", 9, 8),
	END,
};

static const struct box_type umc = {
	.name = "amd_umc",
	AMD_BOX(0xC0010800),
	.census = CENSUS_AMD_UMC,
	.max_boxes = 32,
	.enable = BIT(31),
	.quirks = QUIRK_NO_FIXED_NAME | QUIRK_SATURATES,
	.fields = umc_fields,
};

bool pk_amd_uncore(struct part *part, uint32_t family, uint32_t features, bool perfmon_v2)
{
	bool zen = family >= FAMILY_ZEN;
	unsigned int count = 0;

	if (!zen && family != FAMILY_BULLDOZER)
		return false;
	part->name = zen ? "zen" : "fam15h";
	if (features & HAS_FABRIC_COUNTERS)
		part->types[count++] = perfmon_v2 ? &fabric_v2 : zen ? &fabric : &northbridge;
	if (zen && (features & HAS_L3_COUNTERS))
		part->types[count++] = family >= FAMILY_ZEN_3 ? &zen3_l3 : &zen_l3;
	if (perfmon_v2)
		part->types[count++] = &umc;
	return count > 0;
}
