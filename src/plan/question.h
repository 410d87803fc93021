/* SPDX-License-Identifier: MIT */
/* What the predictor is asked about: the machine, and the events that perf stat would open. */
#ifndef PLAN_QUESTION_H
#define PLAN_QUESTION_H

#include "events/metric_list.h"
#include "plan/request.h"
#include "plan/settings.h"

enum setting_origin {
	ORIGIN_GIVEN,
	ORIGIN_THIS_MACHINE,
	ORIGIN_ASSUMED, /* its file in /proc or /sys cannot be read */
};

/* It starts all zero, and must not move. */
struct question {
	struct machine machine;
	struct plan_request request;
	enum setting_origin part_origin;
	enum setting_origin smt_origin;
	enum setting_origin watchdog_origin;
	struct words notes;	    /* sentences on what the prediction leaves out */
	struct metric_list metrics; /* which the caller frees */

	/* Why a call failed. An offset in it is into @list, whose @list_kind is event or metric. */
	struct event_error error;
	const char *list, *list_kind;
};

/* The two steps that fill it in. Return: false, with the reason in it. */
bool question_start_machine(struct question *question, const struct plan_settings *settings,
			    struct pool *pool);
bool question_add_events(struct question *question, const struct plan_settings *settings);

#endif
