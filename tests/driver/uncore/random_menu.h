/* SPDX-License-Identifier: MIT */
/* The events from which the random test picks. */
#ifndef TESTS_DRIVER_UNCORE_RANDOM_MENU_H
#define TESTS_DRIVER_UNCORE_RANDOM_MENU_H

#include "rig.h"

#define MENU_SIZE 32

struct dish {
	struct pmukit_uncore_model_event event;
	uint64_t per_microsecond; /* how often the test makes it occur */
	uint32_t width;
};

/* Events of one PMU, no two of them the same to the hardware. */
struct menu {
	struct pmukit_uncore_info info;
	size_t nr_dishes;
	struct dish dishes[MENU_SIZE];
};

void menu_write(struct menu *menu, struct rig *rig, const char *part, uint32_t pmu);

#endif
