/* SPDX-License-Identifier: MIT */
/* What the tables of Intel's server parts have in common. */
#ifndef DRIVER_UNCORE_SERVER_H
#define DRIVER_UNCORE_SERVER_H

#include "types.h"

#define BOX_RESET	  BITS(1, 0)
#define BOX_FREEZE	  BIT(8)
#define BOX_FREEZE_ENABLE BIT(16)

#define THREAD_FILTER_ENABLE 0x80000

/* clang-format off */
#define WITH_CODE(code, fields)		{ 0xFF, code, fields }
#define WITH_EVENT(code, umask, fields)	{ 0xFFFF, EVENT(code, umask), fields }
#define WITH_THREAD_FILTER(fields)	{ THREAD_FILTER_ENABLE, THREAD_FILTER_ENABLE, fields }

#define MSR_BOX .control_stride = 1, .counter_stride = 1, .enable = EVENT_ENABLE

#define PCI_BOX .space = SPACE_PCI, .census = CENSUS_SITES, .counter_stride = 8, \
	.enable = EVENT_ENABLE, .top_rate = TOP_RATE(8)

#define USUAL_PCI_REGISTERS .box_control = 0xF4, .control = 0xD8, .control_stride = 4, \
	.counter = 0xA0

#define FIXED_COUNTER(control, counter) .fixed_width = 48, .fixed_control = (control), \
	.fixed_counter = (counter), .fixed_enable = EVENT_ENABLE

#define BAND_FILTER(msr) { \
	.registers = { msr }, \
	.fields = { BITS(7, 0), BITS(15, 8), BITS(23, 16), BITS(31, 24) }, \
	.first_band = 0x0B, \
}
/* clang-format on */

extern const struct pmukit_uncore_field pk_server_fields[], pk_ubox_fields[], pk_pcu_fields[];

/* From Skylake-SP on. */
extern const struct box_control pk_server_control;

#endif
