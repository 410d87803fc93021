/* SPDX-License-Identifier: MIT */
/* The vendors' event names that libpfm4 knows. */
#ifndef EVENTS_PFM_NAMES_H
#define EVENTS_PFM_NAMES_H

#include "events/event_table.h"
#include "events/parts.h"

/* Adds those of @id, if it has any, to @table. Return: false if libpfm4 cannot be loaded. */
bool pfm_names_read(struct event_table *table, const struct cpu_id *id);

#endif
