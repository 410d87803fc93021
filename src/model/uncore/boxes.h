/* SPDX-License-Identifier: MIT */
/* How the tables describe a part's uncore: its box types, their registers and their events. */
#ifndef MODEL_UNCORE_BOXES_H
#define MODEL_UNCORE_BOXES_H

#include "../common.h"

#include <pmukit/uncore_model.h>

#pragma GCC visibility push(hidden)

#define FIXED_CONFIG	     0xff
#define FREE_CONFIG(umask)   ((umask) << 8 | FIXED_CONFIG)
#define CONTROL_CODE	     BITS(7, 0)
#define CONTROL_EVENT	     BITS(15, 0)
#define CONTROL_RESET	     BIT(17)
#define CONTROL_THREAD	     BIT(19)
#define CONTROL_COMPARE(top) (SELECT_EDGE | SELECT_INVERT | BITS(top, 24))
#define CONTROL_USUAL	     (CONTROL_EVENT | CONTROL_COMPARE(31))
#define CONTROL_POWER	     (CONTROL_CODE | BITS(15, 14) | CONTROL_COMPARE(28) | BITS(31, 30))

#define BOX_RESET_CONTROLS BIT(0)
#define BOX_RESET_COUNTERS BIT(1)
#define BOX_FREEZE	   BIT(8)
#define BOX_FREEZE_ENABLE  BIT(16)

/* The box control of a unit: a box that a discovery table lists. */
#define UNIT_FREEZE	    BIT(0)
#define UNIT_RESET_CONTROLS BIT(8)
#define UNIT_RESET_COUNTERS BIT(9)

#define L3_17H_SLICES	  BITS(51, 48)
#define L3_17H_THREADS	  BITS(63, 56)
#define L3_19H_CORE	  BITS(44, 42)
#define L3_19H_ALL_SLICES BIT(46)
#define L3_19H_ALL_CORES  BIT(47)
#define L3_19H_SLICE	  BITS(50, 48)
#define L3_19H_THREADS	  BITS(57, 56)
#define L3_19H_WHOLE	  (L3_19H_ALL_SLICES | L3_19H_ALL_CORES | L3_19H_THREADS)

#define UNCORE_MHZ   3000
#define FILTER_WORDS 4

/* The lines that pass through a package. Each stream is dealt out on its own. */
enum stream {
	STREAM_FETCH_HITS,
	STREAM_LOAD_HITS,
	STREAM_STORE_HITS,
	STREAM_FETCH_MISSES,
	STREAM_LOAD_MISSES,
	STREAM_STORE_MISSES,
	STREAM_WRITEBACKS, /* from an L2 */
	STREAM_READS,
	STREAM_WRITES,
	STREAMS
};

#define LINES(stream)	(1 << STREAM_##stream)
#define LOOKUPS(asker)	(LINES(asker##_HITS) | LINES(asker##_MISSES))
#define ALL_HITS	(LINES(FETCH_HITS) | LINES(LOAD_HITS) | LINES(STORE_HITS))
#define ALL_MISSES	(LINES(FETCH_MISSES) | LINES(LOAD_MISSES) | LINES(STORE_MISSES))
#define ALL_REQUESTS	(ALL_HITS | ALL_MISSES)
#define MEMORY_ACCESSES (LINES(READS) | LINES(WRITES))

/* Each list below ends with a row of zeros. */

/* An encoding that the model can count: either streams, or a clock. */
struct box_event {
	uint64_t config;
	uint16_t streams;
	uint16_t mhz;
	uint8_t lane;	      /* from 1, if it sees only one of the box's channels */
	uint64_t filter;      /* the value of the fields that the event uses */
	uint64_t filter_idle; /* bits of those that make no difference */
};

#define TRAFFIC(config_, streams_)                         \
	{                                                  \
		.config = (config_), .streams = (streams_) \
	}
#define FILTERED(config_, filter_, streams_)                                    \
	{                                                                       \
		.config = (config_), .streams = (streams_), .filter = (filter_) \
	}
#define CLOCK(config_, mhz_)                       \
	{                                          \
		.config = (config_), .mhz = (mhz_) \
	}

struct box_constraint {
	uint8_t first_code;
	uint8_t last_code;
	uint8_t counters;
};

/* A control whose @mask bits are @config looks at these fields of the filter. */
struct filter_use {
	uint32_t config;
	uint32_t mask;
	uint64_t fields;
};

/* Free-running counters with consecutive unit masks and addresses. */
struct free_run {
	uint8_t count;
	uint8_t umask;
	uint16_t address;
	uint8_t box_stride;
};

struct pci_function {
	uint16_t id;
	uint8_t device;
	uint8_t function;
};

enum box_population {
	BOXES_ALL,
	BOXES_ONE_A_CORE,
	BOXES_ONE_A_MODULE, /* of four cores */
	BOXES_PRESENT,
};

enum box_trait {
	TRAIT_BANDS = 1 << 0,		  /* codes 0x0B to 0x0E each compare with a filter byte */
	TRAIT_PACKET_MATCH = 1 << 1,	  /* code 0x38 uses a match and a mask */
	TRAIT_L3_MASKS = 1 << 2,	  /* slices and threads are chosen by masks */
	TRAIT_L3_NUMBERS = 1 << 3,	  /* or by number, with a bit for all */
	TRAIT_CHANNEL_IN_CODE = 1 << 4,	  /* the code, from bit 6 up, names a channel */
	TRAIT_SATURATES = 1 << 5,	  /* a full counter sticks, and sets the bit above it */
	TRAIT_FIXED_IN_FIRST = 1 << 6,	  /* only box 0 has the fixed counter */
	TRAIT_NUMBERED_COUNTERS = 1 << 7, /* configs from 1 also name the free-running ones */
};

/* Addresses count from a box's base: a multiple of @stride, its PCI function, or its window. */
struct box_type {
	struct pmukit_uncore_model_type public;
	uint8_t boxes; /* at most */
	uint8_t population;
	uint8_t channels; /* behind each box, if more than one */
	uint8_t traits;
	uint8_t control_step;
	uint8_t counter_step;
	uint8_t first_pmc; /* RDPMC's index for counter 0, or 0 */
	bool unit;	   /* a discovery table lists it */
	bool broken_entry; /* there, its offsets are missing */
	uint16_t table_type;
	uint32_t first; /* a unit's box control: box 0's MSR or place in the package's region, or
			   its PCI offset */
	uint32_t stride;
	uint32_t box_control;
	uint32_t control;
	uint32_t counter;
	uint32_t fixed_control;
	uint32_t fixed_counter;
	uint32_t filter[FILTER_WORDS]; /* 32 bits each; 0 if absent */
	uint32_t filter_bits[FILTER_WORDS];
	uint32_t box_control_bits; /* 0 if there is no box control */
	uint64_t fields;	   /* of an event control, but for the next two */
	uint64_t enable;
	uint64_t reset;
	uint64_t fixed_enable;
	const struct pci_function *functions; /* one for each box */
	const struct box_event *events;
	const struct box_constraint *constraints;
	const struct filter_use *filter_uses;
	const struct free_run *free_runs;
};

#define LIST(tag, ...)       \
	(const struct tag[]) \
	{                    \
		__VA_ARGS__, \
		{            \
			0    \
		}            \
	}

#define BOX(name_, space_, boxes_, counters_, width_)                           \
	.public.name = { name_ }, .public.space = PMUKIT_UNCORE_MODEL_##space_, \
	.public.counters = (counters_), .public.width = (width_), .boxes = (boxes_)
#define REGISTERS(control_, control_step_, counter_, counter_step_)                    \
	.control = (control_), .control_step = (control_step_), .counter = (counter_), \
	.counter_step = (counter_step_)
#define FIXED(control_, counter_, enable_)                                                  \
	.public.fixed_width = 48, .fixed_control = (control_), .fixed_counter = (counter_), \
	.fixed_enable = (enable_)
#define SERVER_FIELDS(fields_) .fields = (fields_), .enable = SELECT_ENABLE, .reset = CONTROL_RESET

/* Each generation defines its own BOX_CONTROL(). */
#define PCI_REGISTERS BOX_CONTROL(0xf4), REGISTERS(0xd8, 4, 0xa0, 8)
#define PCI_MEMORY_CHANNEL(mhz_)                                                                 \
	PCI_REGISTERS, FIXED(0xf0, 0xd0, SELECT_ENABLE), SERVER_FIELDS(CONTROL_USUAL),           \
		.events = LIST(box_event, CLOCK(FIXED_CONFIG, mhz_), CLOCK(0x00, mhz_),          \
			       TRAFFIC(0x0104, LINES(READS)), TRAFFIC(0x0304, LINES(READS)),     \
			       TRAFFIC(0x0c04, LINES(WRITES)), TRAFFIC(0x0f04, MEMORY_ACCESSES), \
			       TRAFFIC(0x0010, LINES(READS)), TRAFFIC(0x0020, LINES(WRITES)))

enum uncore_design {
	DESIGN_NEHALEM,
	DESIGN_SANDY_BRIDGE,
	DESIGN_SANDY_BRIDGE_EP,
	DESIGN_SKYLAKE_SP,
	DESIGN_ICE_LAKE_SP,
	DESIGN_SAPPHIRE_RAPIDS,
	DESIGN_GRANITE_RAPIDS,
	DESIGN_AMD,
};

struct uncore_part {
	struct pmukit_uncore_model_part public;
	uint32_t design;
	uint32_t present;		     /* all that the option of that name may name */
	bool hides_agent_count;		     /* the MSR for it reads 0 */
	uint32_t channels;		     /* that the data fabric's events can name */
	const struct box_type *const *types; /* ends with NULL */
};

extern const struct box_type *const pmodel_nehalem_boxes[];
extern const struct box_type *const pmodel_sandy_bridge_boxes[];
extern const struct box_type *const pmodel_sandy_bridge_ep_boxes[];
extern const struct box_type *const pmodel_skylake_sp_boxes[];
extern const struct box_type *const pmodel_ice_lake_sp_boxes[];
extern const struct box_type *const pmodel_sapphire_rapids_boxes[];
extern const struct box_type *const pmodel_granite_rapids_boxes[];
extern const struct box_type *const pmodel_sierra_forest_boxes[];
extern const struct box_type *const pmodel_bulldozer_boxes[];
extern const struct box_type *const pmodel_zen1_boxes[];
extern const struct box_type *const pmodel_zen3_boxes[];
extern const struct box_type *const pmodel_zen4_boxes[];

#pragma GCC visibility pop

#endif
