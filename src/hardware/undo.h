/* SPDX-License-Identifier: MIT */
/*
 * A log of what registers held before we wrote to them, which also notices other writers. Linux
 * does not know that we use a counter, so perf may take it at any time.
 */
#ifndef HARDWARE_UNDO_H
#define HARDWARE_UNDO_H

#include "hardware/devices.h"

/* What someone else has done since the log was last emptied, from the least to the worst. */
enum intrusion {
	INTRUSION_NONE,
	INTRUSION_NEARBY, /* changed a counter that we only watch */
	INTRUSION_TAKEN,  /* changed one of ours, so what it has counted means nothing */
};

struct undo_log;

/* The log is in shared memory, so that the restorer sees it. */
struct undo_log *undo_new(size_t capacity);
void undo_free(struct undo_log *log);

/* A control register that is read is watched from then on. */
uint64_t undo_read(struct undo_log *log, struct devices *devices,
		   const struct device_register *reg);

/* After an intrusion or a failure nothing is written, until the log has been restored. */
void undo_write(struct undo_log *log, struct devices *devices, const struct device_register *reg,
		uint64_t value);

/* Reads every watched register again. */
enum intrusion undo_check(struct undo_log *log, struct devices *devices);

/* What has been seen so far; it reads no register. */
enum intrusion undo_intrusion(const struct undo_log *log);

/* Masks of a core's counters, by the driver's numbers. */
struct intruded_counters {
	uint64_t used;	  /* someone else has written their controls */
	uint64_t spoiled; /* they may hold what is not our count */
};

struct intruded_counters undo_intruded_counters(const struct undo_log *log);

/*
 * Puts back all but what others have set since, and empties the log.
 * Return: false if a register keeps our value, because it could not be read or written. The log
 * then stays, for another try.
 */
bool undo_restore(struct undo_log *log, struct devices *devices);

#endif
