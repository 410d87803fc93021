/* SPDX-License-Identifier: MIT */
/* The terms of each PMU, and the bits that they stand for. */
#ifndef EVENTS_TERM_TABLE_H
#define EVENTS_TERM_TABLE_H

#include "events/event.h"

#include <pmukit/uncore.h>
#include <stddef.h>

enum {
	ON_NARROW_INTEL = 1 << 0,
	ON_WIDE_INTEL = 1 << 7, /* with a second byte of unit mask */
	ON_INTEL = ON_NARROW_INTEL | ON_WIDE_INTEL,
	ON_AMD = 1 << 1,
	ON_CORE = ON_INTEL | ON_AMD,
	ON_SOFTWARE = 1 << 2,
	ON_GENERIC = 1 << 3,
	ON_UNCORE = 1 << 4, /* beside the fields that the driver gives */
	ON_IBS_FETCH = 1 << 5,
	ON_IBS_OP = 1 << 6,
	ON_IBS = ON_IBS_FETCH | ON_IBS_OP,
	ON_ALL = ON_CORE | ON_SOFTWARE | ON_GENERIC | ON_IBS,
};

#define TERM_CONFIG  offsetof(struct event, code.config)
#define TERM_CONFIG1 offsetof(struct event, config1)
#define TERM_CONFIG2 offsetof(struct event, config2)

/* A term's value is spread over the bits of its mask, lowest first. */
struct term {
	const char *name;
	size_t field;
	uint64_t mask;
	unsigned int where;
};

/* Return: the ON_ bit for the core PMU of @part, or for @event's PMU. */
unsigned int term_core_scope(const char *part);
unsigned int term_scope(const char *part, const struct event *event);

/* Lists the terms of @where, and first those of @box unless it is NULL. False past the last. */
bool term_at(unsigned int where, const struct pmukit_uncore_info *box, size_t index,
	     struct term *term);

/* Return: @value in the bits of @mask. */
uint64_t term_spread(uint64_t value, uint64_t mask);

/* Writes the encoding of a raw or uncore @event as perf's -e takes it: cpu/event=0xc0/. */
void term_spell_event(const char *part, const struct event *event, char text[EVENT_LABEL_SIZE]);

#endif
