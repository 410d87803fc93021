/* SPDX-License-Identifier: MIT */
/*
 * The boxes that the probe finds for the CPUID values of real chips. Intel's are then looked for in
 * the model of that uncore; AMD's follow from CPUID alone.
 */
#include "support.h"

#include <stdio.h>

#define INTEL "GenuineIntel"
#define AMD   "AuthenticAMD"

#define NEHALEM	     "nehalem", "nehalem: 1 uncore 8"
#define SANDY_BRIDGE "sandybridge", "sandybridge: 4 cbox 2, 1 arb 2, 1 imc 0"
#define SANDY_BRIDGE_EP                                                                   \
	"sandybridge-ep",                                                                 \
		"sandybridge-ep: 1 ubox 2, 8 cbox 4, 1 pcu 4, 1 ha 4, 4 imc 4, 2 qpi 4, " \
		"1 r2pcie 4, 2 r3qpi 3"
#define SKYLAKE_SP                                                                               \
	"skylake-sp", "skylake-sp: 1 ubox 2, 28 cha 4, 6 iio 4, 6 iio_free_running 0, 6 irp 2, " \
		      "1 pcu 4, 6 imc 4, 2 m2m 4, 3 upi 4, 4 m2pcie 4, 3 m3upi 3"
#define ICE_LAKE_SP "icelake-sp", "icelake-sp: 12 imc 4, 4 imc_free_running 0"
#define SAPPHIRE(chas)                                                               \
	"sapphirerapids: " chas " cha 4, 12 iio 4, 12 irp 2, 12 m2pcie 4, 1 pcu 4, " \
	"8 imc 4, 4 m2m 4, 4 upi 4"
#define GRANITE(chas, channels)                                                                    \
	chas " cha 4, 8 iio 4, 8 irp 4, 5 pcu 4, 1 ubox 2, " channels " imc 4, 4 upi 4, " channels \
	     " b2cmi 4, 4 b2upi 4"
#define BULLDOZER		  "fam15h", "fam15h: 1 nb 4"
#define ZEN			  "zen3", "zen: 1 df 4, 1 l3 6"
#define ZEN_4(fabric, umcs, each) "zen4", "zen: 1 df " #fabric ", " #umcs " umc " #each ", 1 l3 6"
#define NONE			  "skylake-sp", "none"

static const struct chip {
	const char *name, *vendor;
	uint32_t signature;
	const char *model;
	const char *boxes; /* the part; then of each type the boxes, its name, and their counters */
	uint32_t last_leaf, features; /* EAX of leaf 0x80000000, and ECX of 0x80000001 */
	uint32_t perfmon[3];	      /* leaf 0x80000022 */
	bool guest;
} chips[] = {
/* clang-format off */
#define INTEL_CHIP(name, signature, ...) { name, INTEL, signature, __VA_ARGS__, 0, 0, { 0 }, false }
#define AMD_CHIP(name, signature, boxes, last_leaf, features, ...) \
	{ name, AMD, signature, boxes, 0x80000000 + (last_leaf), features, { __VA_ARGS__ }, false }
	INTEL_CHIP("Clarkdale", 0x20652, NEHALEM),
	INTEL_CHIP("Gulftown", 0x206C2, NEHALEM),
	INTEL_CHIP("Beckton", 0x206E5, NONE),
	INTEL_CHIP("Sandy Bridge", 0x206A7, SANDY_BRIDGE),
	INTEL_CHIP("Sandy Bridge-EP", 0x206D5, SANDY_BRIDGE_EP),
	INTEL_CHIP("Sandy Bridge-E", 0x206D7, SANDY_BRIDGE_EP),
	INTEL_CHIP("Ivy Bridge", 0x306A9, NONE),
	INTEL_CHIP("Skylake-D", 0x50654, SKYLAKE_SP),
	INTEL_CHIP("Cascade Lake-SP", 0x50657, SKYLAKE_SP),
	INTEL_CHIP("Ice Lake-SP", 0x606A6, ICE_LAKE_SP),
	INTEL_CHIP("Ice Lake-D", 0x606C1, ICE_LAKE_SP),
	{ "Ice Lake-D in a guest", INTEL, 0x606C1, "icelake-sp", "none", .guest = true },
	INTEL_CHIP("Sapphire Rapids", 0x806F8, "sapphirerapids", SAPPHIRE("56")),
	INTEL_CHIP("Emerald Rapids", 0xC06F2, "emeraldrapids", SAPPHIRE("64")),
	INTEL_CHIP("Granite Rapids", 0xA06D1, "graniterapids", "graniterapids: " GRANITE("128", "12")),
	/* These have only the model number, from Intel's map of event lists. */
	INTEL_CHIP("Bloomfield", 0x106A0, NEHALEM),
	INTEL_CHIP("Lynnfield", 0x106E0, NEHALEM),
	INTEL_CHIP("Granite Rapids-D", 0xA06E0, "graniterapids", "graniterapids: " GRANITE("128", "12")),
	INTEL_CHIP("Sierra Forest", 0xA06F0, "sierraforest", "sierraforest: " GRANITE("36", "8")),

	AMD_CHIP("Bulldozer", 0x600F01, BULLDOZER, 0x1E, 0x01C9BFFF, 0),
	AMD_CHIP("Piledriver", 0x610F01, BULLDOZER, 0x1E, 0x01ABBFFF, 0),
	AMD_CHIP("Carrizo", 0x660F01, BULLDOZER, 0x1E, 0x2FEBBFFF, 0),
	AMD_CHIP("Kabini", 0x700F01, NONE, 0x1E, 0x154037FF, 0),
	AMD_CHIP("Zen", 0x800F00, ZEN, 0x1F, 0x35C237FF, 0),
	{ "Hygon", "HygonGenuine", 0x900F02, ZEN, 0x8000001F, 0x35C233FF, { 0 }, false },
	AMD_CHIP("Castle Peak", 0x830F10, ZEN, 0x20, 0x75C237FF, 0),
	AMD_CHIP("Milan", 0xA00F11, ZEN, 0x23, 0x75C237FF, 0),
	AMD_CHIP("Genoa", 0xA10F11, ZEN_4(16, 12, 4), 0x28, 0x75C237FF, 7, 0x304106, 0xFFF),
	AMD_CHIP("Genoa, one channel", 0xA10F11, ZEN_4(16, 1, 4), 0x28, 0x75C237FF, 7, 0x44106, 8),
	AMD_CHIP("Storm Peak", 0xA10F81, ZEN_4(16, 8, 4), 0x28, 0x75C237FF, 3, 0x204106, 0x6DB),
	AMD_CHIP("Raphael", 0xA60F12, ZEN_4(16, 2, 4), 0x28, 0x75C237FF, 7, 0x84106, 3),
	AMD_CHIP("Phoenix", 0xA70F41, ZEN_4(4, 2, 4), 0x28, 0x75C237FF, 7, 0x81106, 3),
	AMD_CHIP("Bergamo", 0xAA0F02, ZEN_4(16, 12, 2), 0x28, 0x75C237FF, 3, 0x204106, 0xFFF),
	AMD_CHIP("Turin", 0xB00F21, ZEN_4(16, 12, 4), 0x28, 0x75C237FF, 7, 0x304106, 0xFFF),
	AMD_CHIP("Gorgon Point", 0xB20F40, ZEN_4(8, 4, 4), 0x28, 0x75C237FF, 7, 0x102106, 0xF),
	/* Its 64 counters need all eight bits of their field. */
	AMD_CHIP("Strix Halo", 0xB70F00, ZEN_4(8, 16, 4), 0x28, 0x75C237FF, 7, 0x402106, 0xFFFF),
	/* clang-format on */
};

static const struct chip *chip;

static void cpuid(void *context, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
		  uint32_t registers[4])
{
	(void)context;
	(void)cpu;
	(void)subleaf;
	memset(registers, 0, 4 * sizeof(*registers));
	if (leaf == 0) {
		memcpy(&registers[1], chip->vendor, 4);
		memcpy(&registers[3], chip->vendor + 4, 4);
		memcpy(&registers[2], chip->vendor + 8, 4);
	} else if (leaf == 1) {
		registers[0] = chip->signature;
		registers[2] = (uint32_t)chip->guest << 31;
	} else if (leaf == 0x80000000) {
		registers[0] = chip->last_leaf;
	} else if (leaf == 0x80000001) {
		registers[2] = chip->features;
	} else if (leaf == 0x80000022) {
		memcpy(registers, chip->perfmon, sizeof(chip->perfmon));
	}
}

static void pose_as_chip(struct pmukit_uncore_host *host)
{
	host->cpuid = cpuid;
}

/* AMD's L3 has a box in each cache, so its place in the list varies; here it comes last. */
static void list_boxes(struct rig *rig, char *text, size_t size)
{
	struct pmukit_uncore_info info = { .size = sizeof(info) };
	size_t used = 0;

	for (int l3 = 0; l3 < 2; l3++) {
		for (uint32_t pmu = 0; !pmukit_uncore_describe(rig->board.driver, pmu, &info);
		     pmu++) {
			const char *name = strchr(info.type, '_');

			if (info.box || l3 != !strcmp(info.type, "amd_l3"))
				continue;
			used += (size_t)snprintf(text + used, size - used, "%s%s %u %s %d",
						 used ? "" : info.part, used ? "," : ":",
						 count_boxes(rig, info.type),
						 name ? name + 1 : info.type,
						 __builtin_popcountll(info.counters & ~FIXED_BIT));
		}
	}
}

TEST(real_chips_get_their_boxes)
{
	for (chip = chips; chip < chips + ARRAY_SIZE(chips); chip++) {
		struct rig *rig = rig_try_open(chip->model,
					       &(struct rig_options){ .edit_host = pose_as_chip });
		char found[256] = "none";

		if (!rig->probe_error)
			list_boxes(rig, found, sizeof(found));
		if (strcmp(found, chip->boxes) != 0)
			fail_msg("%s has %s, not %s", chip->name, found, chip->boxes);
		rig_close(rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(real_chips_get_their_boxes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
