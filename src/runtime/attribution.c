/* SPDX-License-Identifier: MIT */
/* Sends counts by instruction. Misses add up in a cache first, since few places cause most. */
#include "base/array.h"
#include "base/text.h"
#include "runtime/ring_writer.h"
#include "runtime/runtime.h"

#include <string.h>

#define ADDRESS_OF(record) ((record) & ((UINT64_C(1) << PMUKIT_TOUCH_ADDRESS_BITS) - 1))
#define TARGET_RECORD	   PMUKIT_TOUCH_BRANCH(PMUKIT_TOUCH_TARGET)

_Static_assert(PMUKIT_WORK_KINDS <= 1 << MISS_KIND_BITS, "a miss has room for its kind");

/* One call of the simulator. */
struct feeding {
	struct runtime_thread *state;
	const uint64_t *records;
	uint64_t fetch_before;
	uint32_t epoch;
};

/* Set by a program's first thread, before there is a second. */
static bool wanted[PMUKIT_WORK_KINDS], wanted_is_known;

static uint64_t number_of(const struct runtime_thread *state)
{
	return shm_index(shm, POOL_THREADS, state->record);
}

static void send(struct runtime_thread *state, const struct runtime_thread *owner, uint32_t kind,
		 const void *items, size_t count, size_t item_size)
{
	size_t most = (RING_MAX_BODY - sizeof(struct batch)) / item_size;

	for (size_t done = 0; done < count; done += most) {
		size_t size = MIN(count - done, most) * item_size;
		struct batch *batch = ring_reserve(state, sizeof(*batch) + size);

		if (!batch)
			return;
		batch->owner = number_of(owner);
		memcpy(batch->items, (const char *)items + done * item_size, size);
		ring_commit(state, kind, sizeof(*batch) + size);
	}
}

static bool has_misses(const struct runtime_thread *state)
{
	return shm->setup.simulate && state->record->counted;
}

static void send_waiting(struct runtime_thread *state, struct runtime_thread *owner)
{
	struct attribution *own = &owner->attribution;

	send(state, owner, RING_MISSES, own->waiting, own->nr_waiting, sizeof(*own->waiting));
	own->nr_waiting = 0;
}

static void evict(struct runtime_thread *state, struct runtime_thread *owner, struct miss *miss)
{
	struct attribution *own = &owner->attribution;

	if (!miss->times)
		return;
	own->waiting[own->nr_waiting++] = *miss;
	miss->times = 0;
	if (own->nr_waiting == WAITING_MISSES)
		send_waiting(state, owner);
}

static void send_misses(struct runtime_thread *state, struct runtime_thread *owner)
{
	struct attribution *own = &owner->attribution;

	/* Until its thread starts, the memory is still an earlier one's. */
	if (!has_misses(owner) || !own->tid || own->tid != owner->record->tid)
		return;
	lock_take(&own->lock);
	for (size_t i = 0; own->has_recent && i < ARRAY_SIZE(own->recent); i++)
		evict(state, owner, &own->recent[i]);
	send_waiting(state, owner);
	own->has_recent = false;
	lock_release(&own->lock);
}

void attribution_start(struct runtime_thread *state)
{
	uint64_t number = number_of(state);

	ring_write(state, RING_OWNER, &number, sizeof(number));
	if (!has_misses(state))
		return;
	memset(&state->attribution, 0, sizeof(state->attribution));
	state->attribution.tid = state->record->tid;
	if (!wanted_is_known) {
		size_t size;
		const void *reply = ring_ask(state, RING_WANTED_KINDS, NULL, 0, &size);

		if (size == sizeof(wanted))
			memcpy(wanted, reply, size);
		wanted_is_known = true;
	}
}

void attribution_executed(struct runtime_thread *state, struct runtime_thread *owner,
			  const struct execution *executions, size_t count)
{
	if (!owner->record->counted)
		return;
	send(state, owner, RING_EXECUTIONS, executions, count, sizeof(*executions));
	if (owner != state && owner->record->process == state->record->process)
		send_misses(state, owner);
}

static void count_miss(const struct feeding *feeding, uint64_t fetch, unsigned int kind)
{
	struct runtime_thread *state = feeding->state;
	uint64_t what = ADDRESS_OF(fetch) << MISS_KIND_BITS | kind;
	struct miss *miss =
		&state->attribution.recent[what * 0x9e3779b97f4a7c15 >> (64 - RECENT_MISS_BITS)];

	if (miss->what != what || miss->epoch != feeding->epoch || miss->times == UINT32_MAX) {
		evict(state, state, miss);
		miss->what = what;
		miss->epoch = feeding->epoch;
	}
	miss->times++;
}

/* Return: the fetch of the instruction that the record before @end belongs to. */
static uint64_t fetch_before(const struct feeding *feeding, size_t end)
{
	while (end--) {
		uint64_t record = feeding->records[end];

		if ((record & PMUKIT_TOUCH_FETCH) && (record & TARGET_RECORD) != TARGET_RECORD)
			return record;
	}
	return feeding->fetch_before;
}

static void on_miss(void *context, size_t record, unsigned int kind)
{
	const struct feeding *feeding = context;
	uint64_t cause = feeding->records[record], owner = cause >> REFERENCE_OWNER_SHIFT, fetch;

	if (!wanted[kind])
		return;
	fetch = fetch_before(feeding, record + 1);
	if (owner && !(cause & PMUKIT_TOUCH_FETCH))
		fetch = fetch - fetch % PMUKIT_SIMULATOR_LINE + owner;
	count_miss(feeding, fetch, kind);
}

void attribution_take_references(struct runtime_thread *state, struct pmukit_simulator *simulator,
				 enum stream stream, const uint64_t *records, size_t count,
				 uint64_t *work)
{
	uint64_t *last_fetch = &state->attribution.last_fetch[stream];
	struct feeding feeding = { state, records, *last_fetch, engine_epoch() };

	lock_take(&state->attribution.lock);
	state->attribution.has_recent = true;
	if (stream == STREAM_MEMORY)
		pmukit_simulator_explain(simulator, records, count, work, PMUKIT_WORK_KINDS,
					 on_miss, &feeding);
	else
		pmukit_simulator_explain_branches(simulator, records, count, work,
						  PMUKIT_WORK_KINDS, on_miss, &feeding);
	if (stream == STREAM_MEMORY && wanted[PMUKIT_WORK_LOADS_FROM_L1])
		for (size_t i = 0; i < count; i++)
			if (records[i] & PMUKIT_TOUCH_FIRST_LOAD)
				on_miss(&feeding, i, PMUKIT_WORK_LOADS_FROM_L1);
	*last_fetch = fetch_before(&feeding, count);
	lock_release(&state->attribution.lock);
}

void attribution_mapped(struct runtime_thread *state)
{
	size_t size;

	ring_ask(state, RING_CATCH_UP, NULL, 0, &size);
}

void attribution_zeroed(struct runtime_thread *state, struct runtime_thread *owner)
{
	uint64_t zeroings = shm_process_of(shm, owner->record)->zeroings;

	send_misses(state, owner);
	send(state, owner, RING_ZERO, &zeroings, 1, sizeof(zeroings));
}

void attribution_ended_early(struct runtime_thread *state)
{
	uint64_t zeroings = state->record->zeroings;

	send(state, state, RING_ENDED_EARLY, &zeroings, 1, sizeof(zeroings));
}

void attribution_flush(struct runtime_thread *state)
{
	send_misses(state, state);
}
