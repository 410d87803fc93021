/* SPDX-License-Identifier: MIT */
/* Makes a fragment's schedule. */
#include "engine/instrument/timing.h"

#include "engine/thread.h"
#include "engine/translate/builder.h"
#include "engine/translate/dataflow.h"

uint32_t schedule_path(struct builder *builder)
{
	const struct path *path = builder->path;
	const uint32_t alignment = _Alignof(struct timing_schedule);
	const uint32_t offset = (cache_offset(builder->cold) + alignment - 1) & -alignment;
	struct schedule *schedule = (struct schedule *)(cache.base + offset);
	struct timing_schedule *ops = ops_of(schedule);

	*schedule =
		(struct schedule){ .fragment = (uint32_t)(builder->fragment - cache.fragments) };
	*ops = (struct timing_schedule){ 0 };
	for (unsigned int i = 0; i < path->length; i++) {
		const struct timing_instruction instruction = dataflow_instruction(
			&path->steps[i], &dataflows[path->steps[i].shape - shapes]);

		pmodel_timing_schedule(&engine.options.timing, ops, i, &instruction);
	}
	builder->cold = (uint8_t *)&ops->ops[path->length];
	schedule->pcs = (uint16_t)(builder->cold - (uint8_t *)schedule);
	for (unsigned int i = 0; engine.options.attributes && i < path->length; i++)
		builder->cold = emit_64(builder->cold, path->steps[i].pc);
	if (path->kind != FRAGMENT_TRACE)
		return offset;
	schedule->done_at = (uint16_t)(builder->cold - (uint8_t *)schedule);
	memset(builder->cold, UINT8_MAX, path->length * sizeof(uint16_t));
	builder->cold += path->length * sizeof(uint16_t);
	if (engine.options.attributes && !path->instrumentation->set.traceable)
		builder->cold += pmodel_timing_list_owners(&engine.options.timing, ops,
							   path->length, builder->cold);
	return offset;
}
