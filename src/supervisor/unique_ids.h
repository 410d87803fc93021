/* SPDX-License-Identifier: MIT */
/*
 * Keeps threads of different PID namespaces apart. The first to have an id keeps it, and another
 * gets one that is higher than any of the kernel's.
 */
#ifndef SUPERVISOR_UNIQUE_IDS_H
#define SUPERVISOR_UNIQUE_IDS_H

#include <stdbool.h>
#include <stdint.h>

/* It starts all zero. */
struct unique_ids {
	struct id_owner *owners;
};

/* @tid is as the thread sees it. Its @cpu is no other's, and stays through an exec. */
int32_t unique_id(struct unique_ids *ids, int32_t tid, uint32_t cpu, bool other_namespace);

void unique_ids_free(struct unique_ids *ids);

#endif
