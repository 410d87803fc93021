/* SPDX-License-Identifier: MIT */
/* What perf stat will print for each event of a request, over a long run. */
#ifndef PLAN_PREDICT_H
#define PLAN_PREDICT_H

#include "plan/pmu_context.h"

#define ALL_THE_TIME 100.0 /* percent */

enum event_state {
	STATE_COUNTED,
	STATE_NOT_COUNTED,
	STATE_NOT_SUPPORTED,
};

struct outcome {
	enum event_state state;
	double percent; /* 0 unless it is counted */
	/* These are left out of a prediction without causes. */
	const char *reason;
	double best_percent; /* see predict_best() */
};

struct prediction {
	const struct plan_request *request;
	struct outcome *outcomes; /* one for each evsel */
	struct pmu_context *contexts;
	size_t nr_contexts;
	const struct evsel *fatal; /* a leader whose refusal makes perf give up; or NULL */
};

/* @request and @pool must outlive the result. */
struct prediction predict(const struct plan_request *request, bool with_causes, struct pool *pool);

/* Adds the shares under the driver's own scheduler. */
void predict_best(struct prediction *prediction, struct pool *pool);

const char *event_state_name(enum event_state state);

#endif
