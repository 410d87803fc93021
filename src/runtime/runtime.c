/* SPDX-License-Identifier: MIT */
/*
 * pmukit-runtime: the engine's client inside each measured process. It gives every thread a
 * modelled CPU, feeds it, and publishes what its driver reads.
 */
#include "runtime/runtime.h"
#include "base/sys.h"
#include "base/text.h"
#include "shm/usage.h"

#include <string.h>

#include <sys/prctl.h>
#include <sys/shm.h>
#include <time.h>

/* How long a new thread waits, a millisecond at a time, for records to be collected. */
#define PATIENCE_MS 2000

/* An ended thread holds memory until it is collected, and with a journal that takes a while. */
#define BACKLOG_TO_REPORT 32
#define BACKLOG_TO_WAIT	  64

struct arena *arena;
static const char *our_program;
static struct thread_record *predecessor;

static size_t thread_state_size(void)
{
	return sizeof(struct measured_state) + modelled_cpu_size();
}

/* Then fetching one again changes nothing: it is still the newest of its set. */
static bool lines_of_a_page_share_no_set(const struct pmukit_simulator_cache *cache)
{
	return cache->ways && cache->bytes / cache->ways % PMUKIT_SIMULATOR_PAGE == 0;
}

static void end_predecessor(void)
{
	predecessor->continued = true;
	arena_process_of(arena, predecessor)->state = PROCESS_REPLACED;
	predecessor = NULL;
}

static bool attach(const char *token, const char *program, struct engine_options *options)
{
	const struct measure_features *features;
	uint32_t thread;

	arena = arena_attach(token, &thread);
	if (!arena)
		return false;
	our_program = program;
	if (thread != ARENA_NONE)
		predecessor = arena_item(arena, POOL_THREADS, thread);
	if (arena->closed) {
		if (predecessor)
			end_predecessor();
		return false;
	}
	if (!feed_plan_start(&current_plan, &arena->setup, arena->paced))
		arena_fail(arena, "too many unlike events are sampled at once; 15 kinds of work "
				  "are the most");
	features = &arena->features;
	*options = (struct engine_options){
		.runtime = arena->runtime,
		.isa = arena->isa,
		.mode = current_plan.mode,
		.mappings = arena->journal,
		.attributes = features->profile,
		.attributes_runs = features->profile_runs,
		.call_chains = features->call_chains,
		.regions = features->regions || features->toggles || features->starts_idle ||
			   features->starts_stopped,
		.toggles = features->toggles,
		.starts_idle = features->starts_idle,
		.starts_stopped = features->starts_stopped,
		.fetch_once_a_page = lines_of_a_page_share_no_set(&arena->setup.simulator.l1i),
		.hot_threshold = arena->hot_threshold,
		.cache_kib = arena->cache_kib,
		.client_memory = (uint64_t)arena,
		.client_memory_size = arena->size,
	};
	return true;
}

static const char *program_of(int pid)
{
	for (uint32_t i = 0; i < arena->pools[POOL_PROCESSES].ever_used; i++) {
		const struct process_record *process = arena_item(arena, POOL_PROCESSES, i);
		uint32_t state = process->state;

		if (process->pid != pid || process->other_namespace)
			continue;
		if (state == PROCESS_RUNNING)
			return process->program;
		if (state == PROCESS_EXECING && !process->native)
			return process->next_program;
	}
	return NULL;
}

/* A process that outlives the supervisor has to tidy up for itself. */
static void stand_in_for_supervisor(const struct process_record *self)
{
	if (self->other_namespace)
		return;
	if (!arena->closed && sys(SYS_kill, arena->supervisor, 0) == -ESRCH)
		arena->closed = true;
	if (arena->closed && !atomic_exchange(&arena->sweeping, true)) {
		arena_sweep(arena, NULL);
		arena->sweeping = false;
	}
}

static void pause_briefly(void)
{
	sys(SYS_nanosleep, &(struct timespec){ .tv_nsec = 1000000 }, NULL);
}

static bool take(enum pool pool, uint32_t *index)
{
	for (int waited = 0; waited < PATIENCE_MS; waited++) {
		*index = arena_take(arena, pool);
		if (*index != ARENA_NONE)
			return true;
		pause_briefly();
	}
	arena_fail(arena, "too many threads and processes at once; is ulimit -v set?");
	return false;
}

/* Return: a record that is not yet live, or NULL. A new table is taken if *@table is NULL. */
static struct process_record *new_process(struct tally_table **table, bool counted)
{
	struct process_record *process;
	uint32_t index, table_index;

	if (*table)
		table_index = arena_index(arena, POOL_TABLES, *table);
	else if (!take(POOL_TABLES, &table_index))
		return NULL;
	if (!take(POOL_PROCESSES, &index))
		return NULL;
	*table = arena_item(arena, POOL_TABLES, table_index);
	arena->table_users[table_index]++;
	process = memset(arena_item(arena, POOL_PROCESSES, index), 0,
			 offsetof(struct process_record, next_program));
	process->table = table_index;
	process->counted = counted;
	process->pid = -1 - (int)(arena->nr_births++ % INT32_MAX);
	text_copy(process->program, sizeof(process->program), our_program);
	process->state = PROCESS_RUNNING;
	return process;
}

static struct tally_sheet *thread_prepare(void *opaque, void *parent_state, bool is_process,
					  struct tally_table **table)
{
	struct measured_state *state = opaque, *parent = parent_state;
	struct process_record *process = parent ? arena_process_of(arena, parent->record) : NULL;
	bool counted = !parent || !arena->no_inherit, new_address_space = !*table;
	struct thread_record *record;
	uint32_t index, sheet;

	if (process)
		stand_in_for_supervisor(process);
	while (parent && arena->journal && arena->nr_done > BACKLOG_TO_WAIT &&
	       runtime_wait(parent->record))
		;
	if (!take(POOL_THREADS, &index) || !take(POOL_SHEETS, &sheet))
		return NULL;
	if (is_process)
		process = new_process(table, counted);
	if (!process)
		return NULL;
	record = memset(arena_item(arena, POOL_THREADS, index), 0,
			offsetof(struct thread_record, published[1]));
	record->accesses_written = record->accesses_read = 0;
	record->process = arena_index(arena, POOL_PROCESSES, process);
	record->sheet = sheet;
	record->counted = counted;
	if (counted)
		record->cpu = predecessor ? predecessor->cpu : arena->nr_cpus++;
	process->nr_threads++;
	state->record = record;
	recorder_prepare(state, parent, predecessor);
	record->state = THREAD_LIVE;
	if (predecessor) {
		process->other_namespace = arena_process_of(arena, predecessor)->other_namespace;
		process->pid = arena_process_of(arena, predecessor)->pid;
		end_predecessor();
	}
	perf_thread_prepare(state, parent, is_process, new_address_space);
	if (parent) {
		parent->child = record;
		parent->child_process = is_process ? process : NULL;
		parent->child_ticket = process->pid;
	}
	return arena_item(arena, POOL_SHEETS, sheet);
}

/* A child can be killed before it says who it is. It can also have come and gone by now. */
static void thread_created(void *opaque, long tid)
{
	struct measured_state *parent = opaque;

	perf_thread_created(parent, tid);
	if (tid < 0)
		arena_release_thread(arena, parent->child);
	if (!parent->child_process)
		return;
	if (tid < 0)
		arena_release_process(arena, parent->child_process);
	else if (!arena_process_of(arena, parent->record)->other_namespace)
		atomic_compare_exchange_strong(&parent->child_process->pid, &parent->child_ticket,
					       (int)tid);
}

bool runtime_wait(struct thread_record *thread)
{
	stand_in_for_supervisor(arena_process_of(arena, thread));
	if (arena->closed)
		return false;
	arena_ring_doorbell(arena);
	pause_briefly();
	return true;
}

static void log_access(void *context, const struct register_access *access)
{
	struct thread_record *record = context;

	while (record->accesses_written - record->accesses_read == ACCESS_RING)
		if (!runtime_wait(record))
			return;
	record->accesses[record->accesses_written % ACCESS_RING] = *access;
	record->accesses_written++;
}

static void thread_start(void *opaque)
{
	struct measured_state *state = opaque;
	struct thread_record *record = state->record;
	struct process_record *process = arena_process_of(arena, record);

	record->tid = (int)sys(SYS_gettid);
	sys(SYS_prctl, PR_GET_NAME, record->name);
	if (record->tid == sys(SYS_getpid)) {
		process->other_namespace = pid_namespace() != arena->pid_namespace;
		process->pid = record->tid;
	}
	modelled_cpu_start(cpu_of(state), &arena->setup,
			   arena->tracing && record->counted ? log_access : NULL, record);
	feed_start(state);
	recorder_start(state);
	if (arena->features.profile)
		attribution_start(state);
	perf_thread_start(state);
}

static void executed(void *state, void *owner, const struct execution *executions, size_t count)
{
	attribution_executed(state, owner, executions, count);
}

static void mapped(void *state, uint64_t start, uint64_t end, enum mapping_kind kind,
		   uint32_t epoch)
{
	recorder_mapped(state, start, end, kind, epoch);
	if (arena->features.profile && !arena->features.toggles && kind == MAPPING_CODE)
		attribution_mapped(state);
	if (arena->features.toggles && kind != MAPPING_DATA)
		toggles_mapped(state, start, end);
}

static void zeroed(void *state, void *owner)
{
	if (owner == state)
		arena_process_of(arena, ((struct measured_state *)state)->record)->zeroings++;
	feed_zero(owner);
	if (arena->features.profile)
		attribution_zeroed(state, owner);
}

static bool system_call(void *state, long number, uint64_t arguments[6], long *result)
{
	if (number != SYS_prctl || (int)arguments[0] != PR_SET_NAME)
		return perf_syscall(state, number, arguments, result);
	*result = engine_syscall(number, arguments);
	recorder_renamed(state);
	return true;
}

static void cpuid(void *state, uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
	perf_cpuid(state, leaf, subleaf, answer);
}

static bool read_counter(void *state, uint32_t index, uint64_t *value)
{
	return perf_read_counter(state, index, value);
}

static void finish_counting(struct measured_state *state, const uint64_t *work)
{
	feed_finish(state, work);
	if (arena->features.profile)
		attribution_flush(state);
	recorder_end(state);
}

/* The kernel is about to kill the other threads, and their accounts will go with them. */
static void sample_siblings(const struct thread_record *self)
{
	const struct process_record *process = arena_process_of(arena, self);

	if (!arena->thread_usage || process->nr_threads == 1 || process->other_namespace)
		return;
	for (uint32_t i = 0; i < arena->pools[POOL_THREADS].ever_used; i++) {
		struct thread_record *other = arena_item(arena, POOL_THREADS, i);

		if (other != self && other->state == THREAD_LIVE && other->process == self->process)
			usage_sample(other, process->pid, arena->migrations);
	}
}

static void thread_end(void *opaque, const uint64_t *work, bool process_ends, int signal)
{
	struct measured_state *state = opaque;
	struct thread_record *record = state->record;
	struct process_record *process = arena_process_of(arena, record);
	struct tally_table *table = arena_table_of(arena, record);
	uint32_t sheet = record->sheet;

	perf_thread_end(state, process_ends);
	finish_counting(state, work);
	if (arena->thread_usage)
		usage_sample_self(record, arena->migrations);
	if (process_ends) {
		sample_siblings(record);
		process->signal = signal;
		process->state = PROCESS_ENDING;
	} else if (arena->features.regions) {
		record->zeroings = process->zeroings;
		record->ended_early = true;
		if (arena->features.profile)
			attribution_ended_early(state);
	}
	record->state = THREAD_DONE;
	if (++arena->nr_done == BACKLOG_TO_REPORT)
		arena_ring_doorbell(arena);
	arena_release_sheet(arena, table, sheet);
}

static bool arena_survives_exec(void)
{
	struct shmid_ds segment = { 0 };
	long user = sys(SYS_geteuid);

	return !sys(SYS_shmctl, arena->segment, IPC_STAT, &segment) &&
	       segment.shm_segsz == arena->size && (!user || user == segment.shm_perm.uid);
}

static bool exec_begin(void *opaque, const uint64_t *work, const char *program,
		       const char *obstacle, char token[ENGINE_TOKEN_SIZE])
{
	struct measured_state *state = opaque;
	struct thread_record *record = state->record;
	struct process_record *process = arena_process_of(arena, record);

	perf_exec_begin(state);
	finish_counting(state, work);
	sample_siblings(record);
	if (!obstacle && !arena_survives_exec())
		obstacle = "it runs as another user, or in another IPC namespace";
	process->native = obstacle || !record->counted || arena->closed;
	text_copy(process->reason, sizeof(process->reason),
		  obstacle && record->counted ? obstacle : "");
	text_copy(process->next_program, sizeof(process->next_program), program);
	process->state = PROCESS_EXECING;
	arena_write_token(arena, arena_index(arena, POOL_THREADS, record), token);
	return !process->native;
}

static void exec_failed(void *opaque)
{
	struct measured_state *state = opaque;
	uint32_t execing = PROCESS_EXECING;

	atomic_compare_exchange_strong(&arena_process_of(arena, state->record)->state, &execing,
				       PROCESS_RUNNING);
}

static void failed(const char *message)
{
	char sentence[sizeof(arena->error)];

	text_copy(sentence, sizeof(sentence) / 2, our_program);
	text_append(sentence, sizeof(sentence), ": ");
	text_append(sentence, sizeof(sentence), message);
	arena_fail(arena, sentence);
}

int main(int argc, char **argv)
{
	static const struct engine_client client = {
		.thread_state_size = thread_state_size,
		.attach = attach,
		.program_of = program_of,
		.thread_prepare = thread_prepare,
		.thread_created = thread_created,
		.thread_start = thread_start,
		.mode_changed = feed_mode_changed,
		.passed = feed_passed,
		.summoned = perf_summoned,
		.touched = simulation_touched,
		.executed = executed,
		.mapped = mapped,
		.is_toggle = toggles_contain,
		.zeroed = zeroed,
		.syscall = system_call,
		.cpuid = cpuid,
		.read_counter = read_counter,
		.thread_end = thread_end,
		.exec_begin = exec_begin,
		.exec_failed = exec_failed,
		.failed = failed,
	};

	engine_main(argc, argv, &client);
}
