/* SPDX-License-Identifier: MIT */
/* Translates the events in Intel's metrics from the syntax of Intel's tools into perf's. */
#include "events/metric_names.h"

#include "base/array.h"
#include "events/catalogue.h"

#include <ctype.h>
#include <string.h>

static const char *const renamed[][2] = {
	{ "TOPDOWN.SLOTS", "slots" },
	{ "PERF_METRICS.RETIRING", "topdown-retiring" },
	{ "PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec" },
	{ "PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound" },
	{ "PERF_METRICS.BACKEND_BOUND", "topdown-be-bound" },
	{ "PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops" },
	{ "PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict" },
	{ "PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat" },
	{ "PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound" },
	{ "TSC", "msr/tsc/" },
	{ "FREERUN_PKG_ENERGY_STATUS", "power/energy-pkg/" },
	{ "FREERUN_DRAM_ENERGY_STATUS", "power/energy-ram/" },
};

/* What stands before the number, and perf's term. */
static const char *const numbered[][2] = {
	{ "c", "cmask" },
	{ "e", "edge" },
	{ "i", "inv" },
	{ "u", "umask" },
	{ "ocr_msr_val=", "offcore_rsp" },
};

struct spelling {
	char terms[EVENT_LABEL_SIZE];
	const char *privilege;
	bool one_box;
	bool in_uncore;
};

static void add_term(struct spelling *spelling, const char *name, const char *value)
{
	size_t used = strlen(spelling->terms);

	snprintf(spelling->terms + used, sizeof(spelling->terms) - used, ",%s%s%s", name,
		 *value ? "=" : "", value);
}

/* One that is not known becomes a term, so that the event is refused rather than miscounted. */
static void take_modifier(struct spelling *spelling, const char *modifier)
{
	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++) {
		size_t length = strlen(numbered[i][0]);

		if (strncasecmp(modifier, numbered[i][0], length) != 0 ||
		    !isdigit((unsigned char)modifier[length]))
			continue;
		add_term(spelling, i == 0 && spelling->in_uncore ? "thresh" : numbered[i][1],
			 modifier + length);
		return;
	}
	if (strcasecmp(modifier, "SUP") == 0)
		spelling->privilege = "k";
	else if (strcasecmp(modifier, "USER") == 0)
		spelling->privilege = "u";
	else if (strcasecmp(modifier, "one_unit") == 0)
		spelling->one_box = true;
	else if (strcasecmp(modifier, "perf_metrics") != 0 && strcasecmp(modifier, "percore") != 0)
		add_term(spelling, modifier, "");
}

void metric_respell_event(const char *part, const char *intel, char perf[EVENT_LABEL_SIZE])
{
	const struct event_table *files = catalogue_files(part);
	struct spelling spelling = { .privilege = "" };
	char copy[EVENT_LABEL_SIZE], *rest = copy;
	const struct listed_event *listed;
	const char *name, *pmu = part_pmu_name(part);
	int length;

	snprintf(copy, sizeof(copy), "%s", intel);
	name = strsep(&rest, ":");
	listed = files ? event_table_event(files, name) : NULL;
	spelling.in_uncore = listed && listed->pmu;
	if (spelling.in_uncore)
		pmu = listed->pmu;
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (strcasecmp(name, renamed[i][0]) == 0)
			name = renamed[i][1];
	while (rest)
		take_modifier(&spelling, strsep(&rest, ":"));

	spelling.one_box &= spelling.in_uncore;
	if (*spelling.terms || spelling.one_box)
		length = snprintf(perf, EVENT_LABEL_SIZE, "%s%s/%s%s/%s", pmu,
				  spelling.one_box ? "_0" : "", name, spelling.terms,
				  spelling.privilege);
	else
		length = snprintf(perf, EVENT_LABEL_SIZE, "%s%s%s", name,
				  *spelling.privilege ? ":" : "", spelling.privilege);
	/* What was cut short must not pass for another event. */
	if (length >= EVENT_LABEL_SIZE || strlen(intel) >= sizeof(copy))
		memcpy(perf + 40, "...", sizeof("..."));
}
