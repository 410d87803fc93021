/* SPDX-License-Identifier: MIT */
/* Says what would make a refused event open. Nothing is advised before it has been tried. */
#ifndef EVENTS_ADVICE_H
#define EVENTS_ADVICE_H

#include "events/open.h"

/*
 * Puts the refusal of @opened, one of @events, into words, and adds advice if any works. To count,
 * the advice must make that event open; to sample or profile, the whole list.
 * Return: @text's message.
 */
const char *refusal_explain(const struct open_target *target, const struct event_list *events,
			    const struct opened_event *opened, struct error *text);

/* Whether all of @events, which are @part's, open if --cpu names it in place of @target's. */
bool events_open_on(const struct open_target *target, const struct event_list *events,
		    const struct pmukit_model_part *part);

#endif
