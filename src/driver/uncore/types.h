/* SPDX-License-Identifier: MIT */
/* The language in which the tables describe parts and their types of box. */
#ifndef DRIVER_UNCORE_TYPES_H
#define DRIVER_UNCORE_TYPES_H

#include "../core/bits.h"

#include <pmukit/uncore.h>

#define BITS(high, low) ((UINT64_MAX >> (63 - (high))) & (UINT64_MAX << (low)))

#define EVENT(code, umask) ((code) | (umask) << 8)
#define EVENT_CODE	   BITS(7, 0)
#define EVENT_ENABLE	   BIT(22)
#define FIXED_CONFIG	   0xFF
#define CACHE_LINE	   64

#define MAX_TYPES	  12  /* of a part */
#define MAX_BOXES	  280 /* of a package */
#define MAX_TABLES	  8   /* discovery tables of a package: one for each die */
#define MAX_GENERAL	  16  /* counters of a box */
#define FILTER_WORDS	  2
#define MAX_FILTER_FIELDS 4

/*
 * Top rates are in millions a second. No uncore clock reaches 5 GHz, and in one cycle an event adds
 * no more than its threshold field could be compared with.
 */
#define TOP_CLOCK		 5000
#define TOP_RATE(threshold_bits) (TOP_CLOCK << (threshold_bits))

/* clang-format off */
#define FIELD(term, high, low)	{ .name = (term), .mask = BITS(high, low) }
#define FILTER(term, high, low)	{ .name = (term), .mask = BITS(high, low), .word = 1 }
#define ALIAS(term, value)	{ .name = (term), .config = (value) }
#define TRAFFIC(term, value, n)	{ .name = (term), .config = (value), .bytes = (n) }
#define END			{ 0 }
/* clang-format on */

#define EVENT_AND_UMASK FIELD("event", 7, 0), FIELD("umask", 15, 8)
#define EDGE_AND_INVERT FIELD("edge", 18, 18), FIELD("inv", 23, 23)

enum space {
	SPACE_MSR,
	SPACE_PCI,
	SPACE_MMIO,
};

/* How the boxes of a type are found. */
enum census {
	CENSUS_ALL,	   /* every package has max_boxes */
	CENSUS_CORES,	   /* one for each core */
	CENSUS_BITMAP,	   /* one for each bit of a register at the first site */
	CENSUS_SITES,	   /* box b is the PCI function at site b */
	CENSUS_CLIENT_BAR, /* the first site holds the address of the one box */
	CENSUS_SERVER_BAR, /* the first site holds an address for each memory controller */
	CENSUS_TABLE,	   /* the discovery tables list them, with their registers */
	CENSUS_AMD_FABRIC, /* one, with as many counters as CPUID says */
	CENSUS_AMD_L3,	   /* one in each L3 cache, not in each package */
	CENSUS_AMD_UMC,	   /* as many as the package's CPUID says */
};

enum quirk {
	QUIRK_ONE_FIXED = 1 << 0,     /* the package has one fixed counter, which box 0 offers */
	QUIRK_WIDE_CONTROL = 1 << 1,  /* a PCI control register has a second dword */
	QUIRK_SATURATES = 1 << 2,     /* a counter stops at its top, and sets the next bit */
	QUIRK_NO_FIXED_NAME = 1 << 3, /* 0xFF is a code like any other */
	QUIRK_UNNUMBERED = 1 << 4,    /* there is room for several boxes, but only one was listed */
};

#define ANY_SLOT	       0xFFFF
#define SLOT(device, function) ((device) << 3 | (function))

struct site {
	uint16_t id;
	uint16_t slot;	    /* device and function, where the id alone does not tell boxes apart */
	uint16_t filter_id; /* another function, which holds the box's filter */
};

/* The first that matches counts. */
struct constraint {
	uint8_t first_code;
	uint8_t last_code;
	uint8_t counters;
};

/* An event whose config has @value in the bits of @mask obeys these fields of the filter. */
struct filter_use {
	uint32_t mask;
	uint32_t value;
	uint64_t fields;
};

struct filter {
	uint32_t registers[2 * FILTER_WORDS]; /* the dwords of config1, then of config2 */
	uint64_t fields[MAX_FILTER_FIELDS];   /* of config1; each is shared whole */
	const struct filter_use *uses;
	bool has_config2; /* which goes with the first field */
	/* If not 0, the fields are interchangeable bytes, and code first_band + n obeys byte n. */
	uint8_t first_band;
};

/* The values of the register that governs a whole box. */
struct box_control {
	uint64_t reset; /* or 0 */
	uint64_t frozen;
	uint64_t running;
};

/* @count adjacent counters, whose configs differ by one step in the byte that selects them. */
struct free_run {
	uint32_t config;
	uint32_t count;
	uint32_t offset;
	uint32_t box_stride;
};

/* If an event sets none of @unless, it gets @bits. */
struct default_bits {
	uint64_t unless;
	uint64_t bits;
};

/* Registers are offsets from a box's base, which for MSRs is box_stride times its number. */
struct box_type {
	const char *name;
	enum space space;
	enum census census;
	uint32_t quirks;
	uint32_t top_rate;
	uint8_t max_boxes;
	uint8_t nr_counters; /* 0 if they are free-running */
	uint8_t width;
	uint8_t fixed_width; /* 0 if there is no fixed counter */
	uint8_t control_stride;
	uint8_t counter_stride;
	uint8_t channels;    /* boxes in one memory controller */
	uint16_t table_type; /* its number in a discovery table */
	uint32_t count_msr;  /* corrects the table's number of boxes; or 0 */
	uint32_t box_stride;
	uint32_t box_control;
	uint32_t control;
	uint32_t counter;
	uint32_t fixed_control;
	uint32_t fixed_counter;
	uint32_t first_block; /* the offset of a memory controller's first box */
	uint32_t window;      /* the extent of a box in MMIO, or of one that a table lists */
	uint64_t enable;      /* with 0, any control but 0 runs its counter */
	uint64_t fixed_enable;
	struct default_bits defaults[2];
	const struct box_control *box_values; /* NULL if a box can be neither frozen nor reset */
	const struct site *sites;
	const struct constraint *constraints;
	const struct filter *filter;
	const struct free_run *free_runs;
	const struct pmukit_uncore_field *fields; /* config can have no other bits */
	const struct pmukit_uncore_alias *aliases;
};

/* The function that tells which package a PCI bus belongs to. */
struct ubox {
	uint16_t id;
	uint16_t node_id;
	uint16_t node_map;     /* with 0, packages are in the order of their buses */
	bool owns_buses_above; /* the buses without one that follow it, not those before it */
};

struct part {
	const char *name;
	struct ubox ubox;
	uint16_t table_function; /* the id of the PCI functions with discovery tables, or 0 */
	uint32_t global_control; /* an MSR that enables all of a package's MSR boxes, or 0 */
	uint64_t global_enable;
	const struct box_type *types[MAX_TYPES + 1]; /* NULL ends them */
};

extern const struct part pk_nehalem_uncore, pk_sandybridge_uncore, pk_sandybridge_ep_uncore,
	pk_skylake_sp_uncore, pk_icelake_sp_uncore, pk_sapphire_rapids_uncore,
	pk_granite_rapids_uncore, pk_sierra_forest_uncore;

/* Fills @part from the family and CPUID's feature bits. Returns whether it has any boxes. */
bool pk_amd_uncore(struct part *part, uint32_t family, uint32_t features, bool perfmon_v2);

#endif
