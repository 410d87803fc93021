/* SPDX-License-Identifier: MIT */
/* Runs the simulator, and turns its notes into the details of stepped instructions. */
#include "runtime/runtime.h"

#include <string.h>

struct explanation {
	struct simulation *simulation;
	uint8_t stream;
	bool followed;
};

void simulation_start(struct simulation *simulation)
{
	struct pmukit_simulator_options options = shm->setup.simulator;
	size_t size;

	if (simulation->started)
		return;
	/* A later event may want the other half, which costs nothing while it is not fed. */
	options.flags |= PMUKIT_SIMULATE_CACHES | PMUKIT_SIMULATE_BRANCHES;
	size = page_up(pmukit_simulator_size(&options));
	if (simulation->simulator)
		engine_wipe(simulation->simulator, size);
	else
		simulation->simulator = engine_allocate(size);
	if (!simulation->simulator)
		shm_fail(shm, "not enough address space for the simulator; is ulimit -v set?");
	else if (pmukit_simulator_init(simulation->simulator, size, &options))
		shm_fail(shm, "the simulator refused its geometry");
	else
		simulation->started = true;
}

static void note(void *context, size_t record, unsigned int kind)
{
	const struct explanation *explanation = context;
	struct simulation *simulation = explanation->simulation;

	simulation->caused[kind]++;
	simulation->missed = true;
	if (!explanation->followed || simulation->nr_notes == SIMULATION_NOTES)
		return;
	simulation->notes[simulation->nr_notes].record = (uint16_t)record;
	simulation->notes[simulation->nr_notes].stream = explanation->stream;
	simulation->notes[simulation->nr_notes++].kind = (uint8_t)kind;
}

static void simulate(struct runtime_thread *state, enum stream stream, const uint64_t *records,
		     size_t count, uint64_t *work, bool followed)
{
	struct simulation *simulation = &state->feed.simulation;
	struct explanation explanation = { simulation, (uint8_t)stream, followed };
	uint64_t cost = work[PMUKIT_WORK_COST], hits = work[PMUKIT_WORK_LOADS_FROM_L1];
	bool memory = stream == STREAM_MEMORY, counting = engine_is_counting();

	if (!simulation->started)
		return;
	if (counting && shm->options.profile)
		attribution_take_references(state, simulation->simulator, stream, records, count,
					    work);
	else if (counting && (followed || (state->feed.follows && state->feed.plan.samples_misses)))
		(memory ? pmukit_simulator_explain : pmukit_simulator_explain_branches)(
			simulation->simulator, records, count, work, PMUKIT_WORK_KINDS, note,
			&explanation);
	else
		(memory ? pmukit_simulator_feed : pmukit_simulator_feed_branches)(
			simulation->simulator, records, count, work, PMUKIT_WORK_KINDS);
	if (!counting)
		return;
	simulation->caused[PMUKIT_WORK_COST] += work[PMUKIT_WORK_COST] - cost;
	if (state->feed.follows)
		simulation->caused[PMUKIT_WORK_LOADS_FROM_L1] +=
			work[PMUKIT_WORK_LOADS_FROM_L1] - hits;
}

void simulation_take_references(void *state, enum stream stream, const uint64_t *records,
				size_t count, uint64_t *work)
{
	struct feed *feed = &((struct runtime_thread *)state)->feed;
	uint64_t room[COUNTDOWNS], *penalties = &feed->simulation.caused[PMUKIT_WORK_COST];

	simulate(state, stream, records, count, work, false);
	if (!*penalties)
		return;
	/* They bring the timer nearer, and no countdown sees them. */
	memcpy(room, feed->room, sizeof(room));
	room[0] -= MIN(room[0], *penalties);
	engine_set_deadline(room, feed->follows);
}

void simulation_explain(struct runtime_thread *state, const struct interval *interval)
{
	for (enum stream stream = 0; stream < STREAMS; stream++)
		if (interval->nr_records[stream])
			simulate(state, stream, interval->records[stream],
				 interval->nr_records[stream], interval->simulated, true);
}

bool simulation_mispredicted(const struct simulation *simulation, const struct retired *branch)
{
	/* A direct jump has no record, so the one at its index is a later branch's. */
	if (branch->branch == PMUKIT_WORK_JUMP || branch->branch == PMUKIT_WORK_FAR_BRANCH)
		return false;
	for (uint32_t i = 0; i < simulation->nr_notes; i++)
		if (simulation->notes[i].stream == STREAM_BRANCHES &&
		    simulation->notes[i].record == branch->first_record[STREAM_BRANCHES])
			return true;
	return false;
}

static void describe_miss(struct pmukit_model_instruction *instruction, unsigned int kind)
{
	static const struct {
		uint16_t flags;
		uint8_t load_source, store_source;
	} meanings[PMUKIT_WORK_KINDS] = {
		[PMUKIT_WORK_L1_FETCH_MISSES].flags = PMUKIT_MODEL_ICACHE_MISS,
		[PMUKIT_WORK_TLB_LOAD_MISSES].flags = PMUKIT_MODEL_DTLB_MISS,
		[PMUKIT_WORK_TLB_STORE_MISSES].flags = PMUKIT_MODEL_DTLB_MISS,
		[PMUKIT_WORK_LOAD_WALKS].flags = PMUKIT_MODEL_STLB_MISS,
		[PMUKIT_WORK_STORE_WALKS].flags = PMUKIT_MODEL_STLB_MISS,
		[PMUKIT_WORK_LOADS_FROM_L2].load_source = PMUKIT_MODEL_FROM_L2,
		[PMUKIT_WORK_LOADS_FROM_LLC].load_source = PMUKIT_MODEL_FROM_L3,
		[PMUKIT_WORK_LOADS_FROM_MEMORY].load_source = PMUKIT_MODEL_FROM_DRAM,
		[PMUKIT_WORK_L1_STORE_MISSES].store_source = PMUKIT_MODEL_FROM_L2,
		[PMUKIT_WORK_L2_STORE_MISSES].store_source = PMUKIT_MODEL_FROM_L3,
		[PMUKIT_WORK_LLC_STORE_MISSES].store_source = PMUKIT_MODEL_FROM_DRAM,
	};
	uint8_t source = instruction->flags & PMUKIT_MODEL_LOAD ? meanings[kind].load_source
								: meanings[kind].store_source;

	instruction->flags |= meanings[kind].flags;
	if (kind >= PMUKIT_WORK_COND_TAKEN_MISSES && kind <= PMUKIT_WORK_RETURN_MISSES)
		instruction->flags |= PMUKIT_MODEL_MISPREDICTED;
	instruction->source = MAX(instruction->source, source);
}

/* The first access stands for the instruction. Return: its record, or 0. */
static uint64_t first_access(const uint64_t *records, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		if (!(records[i] & PMUKIT_TOUCH_FETCH))
			return records[i];
	return 0;
}

void simulation_describe(const struct simulation *simulation, const struct interval *interval,
			 const struct retired *retired, const struct retired *next,
			 struct pmukit_model_instruction *instruction, uint64_t *work)
{
	const uint64_t address_mask = (1UL << PMUKIT_TOUCH_ADDRESS_BITS) - 1, size_mask = 63;
	size_t end[STREAMS];
	uint64_t access;

	for (enum stream stream = 0; stream < STREAMS; stream++)
		end[stream] = next && interval->nr_records[stream] ? next->first_record[stream]
								   : interval->nr_records[stream];
	for (uint32_t i = 0; i < simulation->nr_notes; i++) {
		unsigned int stream = simulation->notes[i].stream, at = simulation->notes[i].record;

		if (at >= retired->first_record[stream] && at < end[stream]) {
			describe_miss(instruction, simulation->notes[i].kind);
			work[simulation->notes[i].kind]++;
		}
	}
	access = first_access(interval->records[STREAM_MEMORY],
			      retired->first_record[STREAM_MEMORY], end[STREAM_MEMORY]);
	if (!access)
		return;
	instruction->data_address = access & address_mask;
	instruction->data_size = (uint8_t)((access >> PMUKIT_TOUCH_ADDRESS_BITS & size_mask) + 1);
	if (!(access & PMUKIT_TOUCH_FIRST_LOAD))
		return;
	instruction->latency = (uint16_t)pmukit_simulator_latency(instruction->source);
	work[PMUKIT_WORK_LOADS_FROM_L1] += instruction->source == PMUKIT_MODEL_FROM_L1;
}

void simulation_end_interval(struct simulation *simulation)
{
	if (simulation->missed)
		memset(&simulation->caused[EXACT_KINDS], 0,
		       (PMUKIT_WORK_KINDS - EXACT_KINDS) * sizeof(simulation->caused[0]));
	simulation->caused[PMUKIT_WORK_COST] = 0;
	simulation->caused[PMUKIT_WORK_LOADS_FROM_L1] = 0;
	simulation->missed = false;
	simulation->nr_notes = 0;
}
