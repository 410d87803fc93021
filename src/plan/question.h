/* SPDX-License-Identifier: MIT */
/* Turns the options into a request: the machine, and the events that perf stat would open. */
#ifndef PLAN_QUESTION_H
#define PLAN_QUESTION_H

#include "events/metric_list.h"
#include "plan/request.h"
#include "plan/settings.h"

enum origin {
	ORIGIN_GIVEN,
	ORIGIN_THIS_MACHINE,
	ORIGIN_ASSUMED, /* this machine would not say */
};

/* It starts all zero, and must not move. */
struct question {
	struct machine machine;
	struct plan_request request;
	enum origin part_origin;
	enum origin smt_origin;
	enum origin watchdog_origin;
	struct words notes; /* sentences on what the prediction leaves out */
	struct metric_list metrics;
};

/* Return: 0, or an exit status, having said what is wrong. */
int question_ask(struct question *question, const struct plan_options *options, struct pool *pool);
void question_free(struct question *question);

/* The first step of question_ask(), which leaves a request without events. */
int question_set_up_machine(struct question *question, const struct plan_options *options,
			    struct pool *pool);

#endif
