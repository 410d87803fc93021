/* SPDX-License-Identifier: MIT */
/* Says why a call fails where a kernel with the real part would have let it through. */
#ifndef RUNTIME_PERF_EVENT_WARNING_H
#define RUNTIME_PERF_EVENT_WARNING_H

#include <stdint.h>

enum warning {
	WARNING_OTHER_PROCESS,
	WARNING_WHOLE_CPU,
	WARNING_RAW_EVENT,
	WARNING_NO_SOURCE,
	WARNING_REGISTERS,
	WARNING_NO_ROOM,
};

/* Each is printed once in a measurement. @config is for WARNING_NO_SOURCE. Return: @error. */
long refuse(enum warning warning, uint64_t config, long error);

#endif
