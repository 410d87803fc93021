/* SPDX-License-Identifier: MIT */
/* What `stat --hardware` does in target of running the command on the model. */
#ifndef STAT_HARDWARE_RUN_H
#define STAT_HARDWARE_RUN_H

#include "hardware/hardware.h"
#include "stat/reporter.h"
#include "util/sink.h"

#define HARDWARE_DEFAULT_EVENTS "cpu-clock,cycles,instructions,branches,branch-misses"

/*
 * As supervisor_run(), but the command runs natively. Without one, it counts until a signal comes
 * or @output fails. The uncore's counts and the warnings go to @reporter.
 */
enum run_status hardware_measure(struct hardware *hardware,
				 const struct supervisor_options *options,
				 struct reporter *reporter, const struct sink *output,
				 struct sink *trace, struct measurement *result);

#endif
