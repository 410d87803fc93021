/* SPDX-License-Identifier: MIT */
/* Placeholder. */
#include "events/metric_list.h"

#include <stdio.h>

bool metric_list_parse(struct metric_list *list, const char *names,
		       const struct metric_machine *machine, struct event_error *error)
{
	(void)list;
	(void)names;
	(void)machine;
	error->offset = 0;
	snprintf(error->message, sizeof(error->message), "metrics are not built yet");
	return false;
}

void metric_list_free(struct metric_list *list)
{
	(void)list;
}
