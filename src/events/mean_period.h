/* SPDX-License-Identifier: MIT */
/* Turns a sampling frequency into a period. */
#ifndef EVENTS_MEAN_PERIOD_H
#define EVENTS_MEAN_PERIOD_H

#include "vpmu/cpu_setup.h"

/* Return: the period at which a typical program would be sampled @frequency times a second. */
uint64_t mean_period(const struct cpu_setup *setup, const struct setup_event *event,
		     uint64_t frequency);

#endif
