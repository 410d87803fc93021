/* SPDX-License-Identifier: MIT */
/*
 * The main() of pmukit-runtime, the engine's client inside each measured process. It hands each of
 * the engine's calls to the part of the runtime that it concerns.
 */
#include "runtime/runtime.h"

#include "runtime/commands.h"
#include "runtime/confinement.h"
#include "runtime/kills.h"
#include "runtime/lifecycle.h"
#include "runtime/traced_calls.h"
#include "shm/sparse.h"

#include <sys/prctl.h>

struct shm *shm;

static bool map_shared(void *start, size_t size)
{
	return shm_map_range(shm, start, size);
}

static bool attach(const char *token, const char *program, struct engine_options *options)
{
	const struct runtime_options *wanted;

	if (!lifecycle_attach(token, program))
		return false;
	wanted = &shm->options;
	*options = (struct engine_options){
		.isa = shm->isa,
		.repeatable = wanted->repeatable,
		.repeatable_run = &shm->repeatable_run,
		.trusted_ids = &shm->trusted.ids,
		.only_instructions = wanted->only_instructions,
		.mappings = shm->has_rings || wanted->emulates_part,
		.attributes = wanted->profile,
		.attributes_runs = wanted->profile_runs,
		.attributes_rounds = wanted->profile_rounds,
		.call_events = wanted->call_events,
		.system_calls = wanted->system_calls || wanted->traced_calls,
		.traces_calls = wanted->traced_calls,
		.system_time_ns = wanted->system_time_ns,
		.dumps = wanted->dumps,
		.as_valgrind = wanted->as_valgrind,
		.call_chains = wanted->call_chains,
		.regions = wanted->regions || wanted->toggles || wanted->starts_idle ||
			   wanted->starts_stopped,
		.marks_overhead = wanted->marks_overhead,
		.toggles = wanted->toggles,
		.starts_idle = wanted->starts_idle,
		.starts_stopped = wanted->starts_stopped,
		.simulator = shm->setup.simulator,
		.hot_threshold = shm->hot_threshold,
		.cache_kib = shm->cache_kib,
		.no_pext = shm->no_pext,
		.no_bmi2 = shm->no_bmi2,
		.cpuid_memo = &shm->trusted.cpuid_memo,
		.file_watch = &shm->file_watch,
		.client_memory = (uint64_t)shm,
		.client_memory_size = shm->size,
		.client_memory_mapped = shm->runtime_size,
		.map_counters = shm->is_sparse ? map_shared : NULL,
	};
	feeder_attach();
	perf_attach(lifecycle_predecessor(), options);
	options->instruments = feeder_instruments();
	if (wanted->windows)
		options->instruments = windows_attach(lifecycle_predecessor());
	if (options->instruments.timed || wanted->windows ||
	    (wanted->emulates_part && shm->setup.models_timing))
		pmodel_timing_core(pmukit_model_part_named(shm->setup.part), &options->timing);
	return true;
}

static void mapped(void *state, uint64_t start, uint64_t end, enum mapping_kind kind,
		   uint32_t epoch)
{
	const bool has_boundaries = shm->options.toggles || shm->options.call_events;
	bool may_change = sideband_mapped(state, start, end, kind, epoch);

	if (!shm->has_rings)
		return;
	/* The supervisor can follow a confined process's paths only while it lives. */
	may_change |= kind == MAPPING_CODE && confinement_state(state)->kinds;
	/* record only needs the build ID, and a system's files are replaced, never written over. */
	if (!has_boundaries && (shm->options.profile ? kind == MAPPING_CODE : may_change))
		attribution_mapped(state);
	if (has_boundaries && kind != MAPPING_DATA)
		boundaries_mapped(state, start, end);
}

static void zeroed(void *state, void *owner)
{
	if (owner == state)
		shm_process_of(shm, ((struct runtime_thread *)state)->record)->zeroings++;
	feeder_zero(owner);
	if (shm->options.profile)
		attribution_zeroed(state, owner);
}

static void faulted(void *opaque, unsigned int faults)
{
	((struct runtime_thread *)opaque)->record->overhead.sum.minor_faults += faults;
}

static bool overhead(void *opaque, bool follows, bool was_long)
{
	struct runtime_thread *state = opaque;

	return usage_mark_overhead(&state->record->overhead, follows, was_long);
}

static bool system_call(void *state, long number, uint64_t arguments[6], long *result)
{
	struct runtime_thread *thread = state;

	kills_note(shm_process_of(shm, thread->record), number, arguments);
	if (sideband_is_wanted(thread))
		code_files_note_call(&thread->sideband.clues, number, arguments);
	if (confinement_syscall(state, number, arguments, result))
		return true;
	if (shm->options.control_inode &&
	    commands_syscall(thread->record, number, arguments, result))
		return true;
	if (number == SYS_write && sideband_is_name_file(thread, (int)arguments[0])) {
		*result = engine_syscall(number, arguments);
		if (*result >= 0)
			sideband_name_written(thread);
		return true;
	}
	if (number != SYS_prctl || (int)arguments[0] != PR_SET_NAME)
		return perf_syscall(state, number, arguments, result);
	*result = engine_syscall(number, arguments);
	sideband_renamed(state);
	return true;
}

int main(int argc, char **argv)
{
	static const struct engine_client client = {
		.thread_state_size = sizeof(struct runtime_thread),
		.attach = attach,
		.program_of = lifecycle_program_of,
		.thread_prepare = lifecycle_thread_prepare,
		.thread_created = lifecycle_thread_created,
		.thread_start = lifecycle_thread_start,
		.instruments_changed = feeder_instruments_changed,
		.interval_ended = feeder_interval_ended,
		.safepoint = perf_safepoint,
		.missed = feeder_missed,
		.missed_in_bulk = feeder_missed_in_bulk,
		.timed = attribution_timed,
		.executed = attribution_executed,
		.mapped = mapped,
		.overhead = overhead,
		.faulted = faulted,
		.extent_at = boundaries_extent_at,
		.call_memory = attribution_call_memory,
		.called = attribution_called,
		.dump = attribution_dump,
		.zeroed = zeroed,
		.syscall = system_call,
		.traced_call = traced_calls_count,
		.syscall_done = perf_syscall_done,
		.requested = perf_requested,
		.breakpoint = perf_breakpoint,
		.denies_by_bus_error = perf_is_ring_data,
		.cpuid = perf_cpuid,
		.read_counter = perf_read_counter,
		.confinement = confinement_of,
		.thread_end = lifecycle_thread_end,
		.exec_begin = lifecycle_exec_begin,
		.exec_failed = lifecycle_exec_failed,
		.failed = lifecycle_failed,
	};

	engine_main(argc, argv, &client);
}
