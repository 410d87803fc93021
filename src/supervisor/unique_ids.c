/* SPDX-License-Identifier: MIT */
/* Remembers which thread has each id. Only the pages that are used cost memory. */
#include "supervisor/unique_ids.h"

#include "util/memory.h"

#include <stdlib.h>

#define KERNEL_IDS (1U << 22) /* Linux's PID_MAX_LIMIT */
#define CPU_MASK   ((1U << 30) - 1)

struct id_owner {
	uint32_t cpu : 30;
	uint32_t exists : 1;
	uint32_t other_namespace : 1;
};

int32_t unique_id(struct unique_ids *ids, int32_t tid, uint32_t cpu, bool other_namespace)
{
	struct id_owner *owner;

	if (!ids->owners)
		ids->owners = memory_zeroed(KERNEL_IDS, sizeof(*ids->owners));
	owner = &ids->owners[(uint32_t)tid % KERNEL_IDS];
	cpu &= CPU_MASK;
	/* Within our own namespace, an id is used again only when it is free. */
	if (owner->exists && owner->cpu != cpu && (other_namespace || owner->other_namespace))
		return (int32_t)(KERNEL_IDS + cpu);
	*owner = (struct id_owner){ cpu & CPU_MASK, true, other_namespace };
	return tid;
}

void unique_ids_free(struct unique_ids *ids)
{
	free(ids->owners);
}
