/* SPDX-License-Identifier: MIT */
/* Each thread's simulator: its memory, and its hand-over between the dispatcher and translated
 * code. */
#include "engine/instrument/misses.h"

#include "engine/instrument/batch.h"
#include "engine/instrument/miss_path.h"
#include "engine/instrument/replay.h"
#include "engine/instrument/timing.h"
#include "engine/overhead.h"

#include <sys/mman.h>

/* To clear more of an earlier thread's pages is slower than to give them back. */
#define MAX_PAGES_KEPT 128

/* Of the directory: enough for the lines of 50 MiB. */
#define FIRST_PAGES_BYTES MIB

/* The clock is first wound back this soon, so that short runs test that too. */
#define FIRST_TICKS (1U << 20)

static const struct reference *references_of(const struct fragment *fragment)
{
	return (const struct reference *)(cache.base + fragment->references);
}

bool set_has_backlog(const struct instrument_set *set)
{
	return !set->traceable && !set->timed && !engine.options.call_chains &&
	       !engine.options.call_events;
}

void simulation_enter(struct thread *thread)
{
	struct pmukit_simulator *simulator = thread->simulation.simulator;
	uint64_t *gpr = thread->registers.gpr;

	for (unsigned int reg = R8; reg <= R11; reg++)
		*thread_slot(thread, home_slot(reg)) = gpr[reg];
	miss_path_enter(thread);
	*thread_slot(thread, SLOT_ODD_FLAGS) =
		!!(thread->registers.flags & (FLAG_DIRECTION | FLAG_ALIGNMENT));
	gpr[R9] = *thread_slot(thread, SLOT_SIMULATOR) = (uint64_t)simulator;
	if (simulates_memory(thread))
		gpr[R10] = simulator->now;
	/* The program may have moved it while nothing was simulated. */
	if (engine.has_fsgsbase)
		__asm__ volatile("rdfsbase %0" : "=r"(*thread_slot(thread, SLOT_GUEST_FS)));
}

void simulation_settle(struct thread *thread)
{
	struct pmukit_simulator *simulator = thread->simulation.simulator;

	backlog_take(simulator);
	miss_path_report_in_bulk(thread);
	if (simulator->page_faults)
		overhead_add_faults(thread, simulator->page_faults);
	simulator->page_faults = 0;
}

static void give_back_registers(struct thread *thread, unsigned int lent)
{
	const unsigned int taken = thread->instrumentation->taken_registers & ~lent;
	struct pmukit_simulator *simulator = thread->simulation.simulator;
	uint64_t *gpr = thread->registers.gpr;
	const uint32_t clock = backlog_close(
		simulator,
		(uint32_t)(lent & 1U << R10 ? *thread_slot(thread, SLOT_CLOCK) : gpr[R10]));

	if (simulates_memory(thread))
		simulator->now = clock;
	for (unsigned int reg = R8; reg <= R11; reg++)
		if (taken & 1U << reg)
			gpr[reg] = *thread_slot(thread, home_slot(reg));
}

void simulation_leave(struct thread *thread)
{
	give_back_registers(thread, 0);
	simulation_settle(thread);
	if (thread_set(thread)->timed)
		timing_publish(thread);
}

void simulation_entry_check_failed(struct thread *thread, const struct fragment *fragment)
{
	(void)fragment;
	backlog_make_room(thread->simulation.simulator);
}

/* Finishes the references of the instructions that have run. One that has faulted has none. */
void simulation_abandon(struct thread *thread, const struct code_position *position,
			const uint64_t *correction)
{
	const struct reference *first = references_of(position->fragment);
	const unsigned int steps = position_steps(position);
	const bool was_traced = thread->countdowns.first.point;
	const bool is_listed = position->fragment->references;

	(void)correction;
	if (!is_listed && simulates_memory(thread))
		backlog_abandon(thread->simulation.simulator, position);
	give_back_registers(thread, (unsigned int)position->point->lent << R8);
	if (thread_set(thread)->timed)
		timing_begin_abandon(thread, end_of_list(first)->schedule, position);
	if (is_listed)
		replay_until(thread, first, position);
	simulation_settle(thread);
	if (thread_set(thread)->timed)
		timing_abandon(thread, steps);
	if (!was_traced && thread->countdowns.first.point)
		countdowns_set_traced_length(thread, steps);
}

void simulation_fetch(struct thread *thread, uint64_t pc, const struct shape *shape,
		      unsigned int step)
{
	struct pmukit_simulator *simulator = thread->simulation.simulator;
	const struct reference alone[] = { { pc, .step = (uint8_t)step },
					   { .kind = REFERENCE_END } };

	if (!simulates_memory(thread))
		return;
	miss_path_enter(thread);
	area_of(simulator)->schedule = 0;
	/* A line at a time, as in a fragment: timing must know which has missed. */
	for (uint64_t line = pc & -(uint64_t)PMUKIT_SIMULATOR_LINE; line < pc + shape->length;
	     line += PMUKIT_SIMULATOR_LINE)
		miss_path_touch(simulator, alone, (line & RECORD_MASK) | PMUKIT_TOUCH_FETCH);
	miss_path_report_in_bulk(thread);
}

void simulation_add_emulated(struct thread *thread, uint64_t pc, const struct shape *shape)
{
	const struct reference alone[] = { { .record = pc }, { .kind = REFERENCE_END } };

	if (simulates_memory(thread) && shape->work.kinds[PMUKIT_WORK_LOADS])
		replay_no_load(thread->simulation.simulator, alone);
	if (thread_set(thread)->timed)
		timing_add_emulated(thread, pc, shape);
}

void simulation_begin_report(struct thread *thread, struct interval *interval)
{
	for (enum stream stream = 0; stream < STREAMS; stream++) {
		if (!thread_set(thread)->streams[stream])
			continue;
		interval->records[stream] = area_of(thread->simulation.simulator)->accesses;
		interval->nr_records[stream] = interval->length;
	}
}

void simulation_list_accesses(const struct thread *thread, const struct fragment *fragment)
{
	const struct reference *next = fragment ? references_of(fragment) : NULL;
	uint64_t *accesses;

	if (!simulates_memory(thread))
		return;
	accesses = area_of(thread->simulation.simulator)->accesses;
	for (unsigned int step = 0; step < thread->countdowns.reporting->length; step++) {
		uint64_t record = PMUKIT_TOUCH_FETCH;

		for (; next && next->step == step; next++)
			if (next->is_first_access)
				record = next->kind == REFERENCE_ACCESS
						 ? (accesses[step] & RECORD_MASK) | tag_of(next)
						 : accesses[step];
		accesses[step] = record;
	}
}

/* The backlog comes first, and then what timing needs. */
static size_t bytes_before_area(void)
{
	return page_up(sizeof(struct backlog)) +
	       (engine.options.timing.width ? TIMING_AREA_SIZE : 0);
}

static void prepare_mapping(void *memory, size_t size)
{
	if (!memory)
		engine_fail("not enough address space for the simulator; is ulimit -v or -d set?");
	/* A child starts cold, and its parent is spared the copying. */
	sys(SYS_madvise, memory, size, MADV_WIPEONFORK);
	sys(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
}

/* The simulator may grow to @size. */
static void allocate(struct thread *thread, const struct pmukit_simulator_options *options,
		     size_t size)
{
	const size_t before = bytes_before_area() + sizeof(struct simulation_area);
	size_t mapped = before + MIN(size, pmodel_size_before_pages(options) + FIRST_PAGES_BYTES);
	char *memory = engine_allocate_part(before + size, &mapped);

	prepare_mapping(memory, mapped);
	thread->simulation.simulator = (struct pmukit_simulator *)(memory + before);
	thread->simulation.mapped = mapped - before;
}

void simulation_map_more(struct thread *thread)
{
	struct pmukit_simulator *simulator = thread->simulation.simulator;
	const size_t mapped = thread->simulation.mapped;
	const size_t more =
		MIN(mapped - simulator->layout.pages, page_up(simulator->layout.size) - mapped);

	if (!more)
		return;
	prepare_mapping(engine_map_part((char *)simulator + mapped, more), more);
	thread->simulation.mapped += more;
}

/*
 * Nearly every thread uses these pages, and to take them together is quicker than to fault on each.
 * Where faults are counted, translated code must have none of which it cannot tell.
 */
static void touch_first_level(const struct thread *thread)
{
	struct pmukit_simulator *simulator = thread->simulation.simulator;
	struct extent extents[FIRST_LEVEL_EXTENTS];

	pmodel_first_level_extents(simulator, extents);
	extents[EXTENT_HEAD].offset -= 2 * PAGE_BYTES; /* the area and the top of its stack */
	extents[EXTENT_HEAD].size += 2 * PAGE_BYTES;
	if (engine.options.marks_overhead)
		overhead_touch(area_of(simulator)->backlog, sizeof(struct backlog));
	for (size_t i = 0; i < FIRST_LEVEL_EXTENTS; i++)
		if (engine.options.marks_overhead ||
		    thread_set(thread)
			    ->streams[i == EXTENT_PREDICTOR ? STREAM_BRANCHES : STREAM_MEMORY])
			overhead_touch((void *)((uintptr_t)simulator + extents[i].offset),
				       extents[i].size);
}

static void start(struct thread *thread)
{
	struct pmukit_simulator *simulator = thread->simulation.simulator;
	struct pmukit_simulator_options options = engine.options.simulator;
	struct simulation_area *area;
	size_t size;

	thread->simulation.started = true;
	thread->simulation.timing_started = false;
	/* After a fork it has no layout. */
	if (simulator && simulator->layout.size && simulator->nr_written <= MAX_PAGES_KEPT) {
		pmodel_make_cold(simulator);
		return;
	}
	/* A later set may want the other half. */
	options.flags |= PMUKIT_SIMULATE_CACHES | PMUKIT_SIMULATE_BRANCHES;
	size = page_up(pmukit_simulator_size(&options));
	if (simulator)
		engine_wipe(simulator, thread->simulation.mapped);
	else
		allocate(thread, &options, size);
	simulator = thread->simulation.simulator;
	if (pmukit_simulator_init(simulator, size, &options))
		engine_fail("the simulator refused its geometry");
	area = area_of(simulator);
	area->backlog = (struct backlog *)((char *)area - bytes_before_area());
	touch_first_level(thread);
	area->thread = thread;
	backlog_start(simulator);
	area->calls[CALL_BACKLOG] = simulation_call_backlog;
	area->hint_mask = (DATA_HINTS - 1UL) << LINE_BITS;
	area->calls[CALL_MISSED] = simulation_call_missed;
	area->calls[CALL_MISPREDICTED] = simulation_call_mispredicted;
	area->calls[CALL_SIMULATE] = simulation_call_simulate;
}

void simulation_switch_set(struct thread *thread)
{
	const struct instrument_set *set = thread_set(thread);

	thread->simulation.reports_in_bulk = false;
	if (thread->counted->simulates_loads != set->streams[STREAM_MEMORY]) {
		totals_accumulate(thread);
		counters_simulate_loads(thread->counted, set->streams[STREAM_MEMORY]);
	}
	if (!set_simulates(set)) {
		thread->simulation.in_gap = thread->simulation.started;
		return;
	}
	if (!thread->simulation.started) {
		start(thread);
		thread->simulation.simulator->now = CLOCK_LIMIT - FIRST_TICKS;
	} else if (set->timed && thread->simulation.timing_started && thread->simulation.in_gap) {
		timing_resume(thread);
	}
	thread->simulation.in_gap = false;
	if (set->timed && !thread->simulation.timing_started)
		timing_start(thread);
	thread->simulation.timing_started |= set->timed;
	if (set->timed)
		timing_switch_set(thread);
	miss_path_switch_set(thread);
}
