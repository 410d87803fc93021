/* SPDX-License-Identifier: MIT */
/* Shorthand for the tests of the uncore driver. */
#ifndef TESTS_DRIVER_UNCORE_SUPPORT_H
#define TESTS_DRIVER_UNCORE_SUPPORT_H

#include "rig.h"

#define FIXED_BIT   BIT(PMUKIT_COUNTER_FIXED(0))
#define MILLISECOND UINT64_C(1000000)
#define SECOND	    UINT64_C(1000000000)

#define ENABLE	  0x400000
#define CAS_READS 0x0304

/* Sandy Bridge-EP's cbox 0. Only injection makes FREE_CODE occur, and any counter can count it. */
#define CBOX		"uncore_cbox_0"
#define CBOX_BOX	0xD04
#define CBOX_CONTROL(n) (0xD10 + (n))
#define CBOX_COUNTER(n) (0xD16 + (n))
#define CBOX_FILTER	0xD14
#define FREE_CODE	0x60

static inline uint64_t count_of(struct pmukit_uncore_event *event)
{
	return rig_read(event).count;
}

static inline int32_t counter_of(struct pmukit_uncore_event *event)
{
	return rig_read(event).counter;
}

static inline void add(struct pmukit_uncore_event *leader)
{
	assert_int_equal(pmukit_uncore_group_add(leader, NULL), 0);
}

static inline void take_away(struct pmukit_uncore_event *leader)
{
	assert_int_equal(pmukit_uncore_group_remove(leader), 0);
}

static inline struct pmukit_uncore_refusal why_it_waits(struct pmukit_uncore_event *leader)
{
	struct pmukit_uncore_refusal why = { .size = sizeof(why) };

	assert_int_equal(pmukit_uncore_group_why(leader, &why), 0);
	return why;
}

static inline struct pmukit_uncore_alias alias(struct rig *rig, const char *pmu, const char *name)
{
	const struct pmukit_uncore_alias *row = rig_info(rig, pmu).aliases;

	while (row->name && strcmp(row->name, name) != 0)
		row++;
	assert_non_null(row->name);
	return *row;
}

static inline bool describe(struct rig *rig, uint32_t pmu, struct pmukit_uncore_info *info)
{
	info->size = sizeof(*info);
	return pmukit_uncore_describe(rig->board.driver, pmu, info) == 0;
}

static inline uint32_t count_boxes(struct rig *rig, const char *type)
{
	struct pmukit_uncore_info info;
	uint32_t count = 0;

	for (uint32_t pmu = 0; describe(rig, pmu, &info); pmu++)
		count += !strcmp(info.type, type);
	return count;
}

/* The address of the driver's last write of @value. */
static inline uint64_t address_given(const struct rig *rig, uint64_t value)
{
	for (size_t i = rig->nr_accesses; i-- > 0;)
		if (rig->accesses[i].write && rig->accesses[i].value == value)
			return rig->accesses[i].address;
	fail_msg("the driver has not written that value");
	return 0;
}

#endif
