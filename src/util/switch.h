/* SPDX-License-Identifier: MIT */
/* The value of an option that takes on|off or yes|no: its position there, from 1. */
#ifndef UTIL_SWITCH_H
#define UTIL_SWITCH_H

enum option_switch {
	SWITCH_NOT_GIVEN,
	SWITCH_ON,
	SWITCH_OFF
};

#endif
