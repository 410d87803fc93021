/* SPDX-License-Identifier: MIT */
/* Opens an event list, for any command and on any PMU, before anything runs. */
#ifndef EVENTS_OPEN_H
#define EVENTS_OPEN_H

#include "events/cache_geometry.h"
#include "events/event_list.h"
#include "events/refusal.h"
#include "vpmu/cpu_setup.h"
#include "vpmu/uncore_sums.h"

enum open_purpose {
	OPEN_TO_COUNT,
	OPEN_TO_SAMPLE,
	OPEN_TO_PROFILE, /* each event is tried alone, and keeps no counter */
};

/* perf's default, and Linux's usual limit, which is what --freq=max means. */
#define DEFAULT_FREQUENCY 4000
#define HIGHEST_FREQUENCY 100000

/* How to sample. An event's own period or frequency term comes first. */
struct sampling {
	uint64_t period;    /* 0 unless it is exact */
	uint64_t frequency; /* if it is not */
	uint32_t branches;  /* as in struct pmukit_event_attr */
	bool data, weight;
};

/* A real machine's drivers; see hardware/. */
struct real_pmus {
	/* Tries @event as the cores' event @index, with the group flags of @role. */
	enum refusal_cause (*try_core)(void *context, const struct event *event,
				       const struct setup_event *role, uint32_t index,
				       struct driver_refusal *why);
	void *context;
	struct uncore_sums *uncore;
};

/* Where a list is opened, and for what. The setups' events are replaced by those that open. */
struct open_target {
	enum open_purpose purpose;
	struct cpu_setup *setup;
	struct uncore_setup *uncore;  /* needed only to count */
	const struct real_pmus *real; /* NULL on the model */
	struct sampling sampling;
	bool spare_pmus; /* to count: what does not fit goes to further modelled PMUs */
	const struct cache_geometry
		*cache; /* of --cache, which must suit an advised part; or NULL */
};

enum event_source {
	SOURCE_NONE,
	SOURCE_KERNEL,
	SOURCE_DRIVER,
	SOURCE_LEFT_OUT, /* its group does not fit, so only --truth has a total for it */
	SOURCE_REFUSED,	 /* likewise, and it is a member that found no room */
};

struct opened_event {
	const struct event *event;
	enum event_source source;
	enum pmukit_grade grade;
	struct refusal refusal;
	struct setup_event encoding; /* of a core's event */
	uint32_t pmu;		   /* of a core's event: 0 is the setup's, and the rest are spare */
	uint32_t index;		   /* among that PMU's events, or in the uncore's setup */
	unsigned int precise;	   /* the level that a sampled event got */
	uint32_t ibs_capabilities; /* which a sampled one's raw records need */
};

/*
 * Fills one of @opened for each of @events, with perf's outcomes: an event that is refused for
 * its own sake leaves its group, and a group that does not fit is left out, or if weak split up.
 * With spare PMUs, all events count all the time, so groups and pinning make no difference.
 * Return: false only if the model does not start.
 */
bool events_open(const struct open_target *target, const struct event_list *events,
		 struct opened_event *opened, struct error *error);

/* Return: the first of @count that was refused, or NULL. */
const struct opened_event *first_refused(const struct opened_event *opened, size_t count);

/* advice.c says what would make a refused event open. Nothing is advised before it is tried. */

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
