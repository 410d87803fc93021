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

struct shm *shm;
static const char *our_program;
static struct thread_record *predecessor;

static size_t thread_state_size(void)
{
	return sizeof(struct runtime_thread);
}

/* Then fetching one again changes nothing: it is still the newest of its set. */
static bool lines_of_a_page_share_no_set(const struct pmukit_simulator_cache *cache)
{
	return cache->ways && cache->bytes / cache->ways % PMUKIT_SIMULATOR_PAGE == 0;
}

static void end_predecessor(void)
{
	predecessor->continued = true;
	shm_process_of(shm, predecessor)->state = PROCESS_REPLACED;
	predecessor = NULL;
}

static bool attach(const char *token, const char *program, struct engine_options *options)
{
	const struct runtime_options *features;
	uint32_t thread;

	shm = shm_attach(token, &thread);
	if (!shm)
		return false;
	our_program = program;
	if (thread != SHM_NONE)
		predecessor = shm_item(shm, POOL_THREADS, thread);
	if (shm->closed) {
		if (predecessor)
			end_predecessor();
		return false;
	}
	features = &shm->options;
	*options = (struct engine_options){
		.runtime = shm->runtime,
		.isa = shm->isa,
		.instruments = feeder_attach(),
		.mappings = shm->has_rings,
		.attributes = features->profile,
		.attributes_runs = features->profile_runs,
		.call_chains = features->call_chains,
		.regions = features->regions || features->toggles || features->starts_idle ||
			   features->starts_stopped,
		.toggles = features->toggles,
		.starts_idle = features->starts_idle,
		.starts_stopped = features->starts_stopped,
		.fetch_once_a_page = lines_of_a_page_share_no_set(&shm->setup.simulator.l1i),
		.hot_threshold = shm->hot_threshold,
		.cache_kib = shm->cache_kib,
		.client_memory = (uint64_t)shm,
		.client_memory_size = shm->size,
	};
	return true;
}

static const char *program_of(int pid)
{
	for (uint32_t i = 0; i < shm->pools[POOL_PROCESSES].ever_used; i++) {
		const struct process_record *process = shm_item(shm, POOL_PROCESSES, i);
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
	if (!shm->closed && sys(SYS_kill, shm->supervisor, 0) == -ESRCH)
		shm->closed = true;
	if (shm->closed && !atomic_exchange(&shm->sweeping, true)) {
		shm_sweep(shm, NULL);
		shm->sweeping = false;
	}
}

static void pause_briefly(void)
{
	sys(SYS_nanosleep, &(struct timespec){ .tv_nsec = 1000000 }, NULL);
}

static bool take(enum pool pool, uint32_t *index)
{
	for (int waited = 0; waited < PATIENCE_MS; waited++) {
		*index = shm_take(shm, pool);
		if (*index != SHM_NONE)
			return true;
		pause_briefly();
	}
	shm_fail(shm, "too many threads and processes at once; is ulimit -v set?");
	return false;
}

/* Return: a record that is not yet live, or NULL. A new table is taken if *@table is NULL. */
static struct process_record *new_process(struct counter_table **table, bool counted)
{
	struct process_record *process;
	uint32_t index, table_index;

	if (*table)
		table_index = shm_index(shm, POOL_TABLES, *table);
	else if (!take(POOL_TABLES, &table_index))
		return NULL;
	if (!take(POOL_PROCESSES, &index))
		return NULL;
	*table = shm_item(shm, POOL_TABLES, table_index);
	shm->table_users[table_index]++;
	process = memset(shm_item(shm, POOL_PROCESSES, index), 0,
			 offsetof(struct process_record, next_program));
	process->table = table_index;
	process->counted = counted;
	process->pid = -1 - (int)(shm->nr_births++ % INT32_MAX);
	text_copy(process->program, sizeof(process->program), our_program);
	process->state = PROCESS_RUNNING;
	return process;
}

static struct thread_counters *thread_prepare(void *opaque, void *parent_state, bool is_process,
					      struct counter_table **table)
{
	struct runtime_thread *state = opaque, *parent = parent_state;
	struct process_record *process = parent ? shm_process_of(shm, parent->record) : NULL;
	bool counted = !parent || !shm->no_inherit, new_address_space = !*table;
	struct thread_record *record;
	uint32_t index, sheet;

	if (process)
		stand_in_for_supervisor(process);
	while (parent && shm->has_rings && shm->nr_done > BACKLOG_TO_WAIT &&
	       runtime_wait(parent->record))
		;
	if (!take(POOL_THREADS, &index) || !take(POOL_COUNTERS, &sheet))
		return NULL;
	if (is_process)
		process = new_process(table, counted);
	if (!process)
		return NULL;
	record = memset(shm_item(shm, POOL_THREADS, index), 0,
			offsetof(struct thread_record, published[1]));
	record->accesses_written = record->accesses_read = 0;
	record->process = shm_index(shm, POOL_PROCESSES, process);
	record->sheet = sheet;
	record->counted = counted;
	if (counted)
		record->cpu = predecessor ? predecessor->cpu : shm->nr_cpus++;
	process->nr_threads++;
	state->record = record;
	recorder_prepare(state, parent, predecessor);
	record->state = THREAD_LIVE;
	if (predecessor) {
		process->other_namespace = shm_process_of(shm, predecessor)->other_namespace;
		process->pid = shm_process_of(shm, predecessor)->pid;
		end_predecessor();
	}
	perf_thread_prepare(state, parent, is_process, new_address_space);
	if (parent) {
		parent->child = record;
		parent->child_process = is_process ? process : NULL;
		parent->child_ticket = process->pid;
	}
	return shm_item(shm, POOL_COUNTERS, sheet);
}

/* A child can be killed before it says who it is. It can also have come and gone by now. */
static void thread_created(void *opaque, long tid)
{
	struct runtime_thread *parent = opaque;

	perf_thread_created(parent, tid);
	if (tid < 0)
		shm_release_thread(shm, parent->child);
	if (!parent->child_process)
		return;
	if (tid < 0)
		shm_release_process(shm, parent->child_process);
	else if (!shm_process_of(shm, parent->record)->other_namespace)
		atomic_compare_exchange_strong(&parent->child_process->pid, &parent->child_ticket,
					       (int)tid);
}

bool runtime_wait(struct thread_record *thread)
{
	stand_in_for_supervisor(shm_process_of(shm, thread));
	if (shm->closed)
		return false;
	shm_wake_supervisor(shm);
	pause_briefly();
	return true;
}

static void log_access(void *context, const struct pmukit_access *access)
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
	struct runtime_thread *state = opaque;
	struct thread_record *record = state->record;
	struct process_record *process = shm_process_of(shm, record);

	record->tid = (int)sys(SYS_gettid);
	sys(SYS_prctl, PR_GET_NAME, record->name);
	if (record->tid == sys(SYS_getpid)) {
		process->other_namespace = pid_namespace() != shm->pid_namespace;
		process->pid = record->tid;
	}
	modelled_cpu_start(cpu_of(state), &shm->setup,
			   shm->tracing && record->counted ? log_access : NULL, record);
	feeder_start(state);
	recorder_start(state);
	if (shm->options.profile)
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
	if (shm->options.profile && !shm->options.toggles && kind == MAPPING_CODE)
		attribution_mapped(state);
	if (shm->options.toggles && kind != MAPPING_DATA)
		toggles_mapped(state, start, end);
}

static void zeroed(void *state, void *owner)
{
	if (owner == state)
		shm_process_of(shm, ((struct runtime_thread *)state)->record)->zeroings++;
	feeder_zero(owner);
	if (shm->options.profile)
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

static void finish_counting(struct runtime_thread *state, const uint64_t *work)
{
	feeder_finish(state, work);
	if (shm->options.profile)
		attribution_flush(state);
	recorder_end(state);
}

/* The kernel is about to kill the other threads, and their accounts will go with them. */
static void sample_siblings(const struct thread_record *self)
{
	const struct process_record *process = shm_process_of(shm, self);

	if (!shm->thread_usage || process->nr_threads == 1 || process->other_namespace)
		return;
	for (uint32_t i = 0; i < shm->pools[POOL_THREADS].ever_used; i++) {
		struct thread_record *other = shm_item(shm, POOL_THREADS, i);

		if (other != self && other->state == THREAD_LIVE && other->process == self->process)
			usage_sample(other, process->pid, shm->migrations);
	}
}

static void thread_end(void *opaque, const uint64_t *work, bool process_ends, int signal)
{
	struct runtime_thread *state = opaque;
	struct thread_record *record = state->record;
	struct process_record *process = shm_process_of(shm, record);
	struct counter_table *table = shm_table_of(shm, record);
	uint32_t sheet = record->sheet;

	perf_thread_end(state, process_ends);
	finish_counting(state, work);
	if (shm->thread_usage)
		usage_sample_self(record, shm->migrations);
	if (process_ends) {
		sample_siblings(record);
		process->signal = signal;
		process->state = PROCESS_ENDING;
	} else if (shm->options.regions) {
		record->zeroings = process->zeroings;
		record->ended_early = true;
		if (shm->options.profile)
			attribution_ended_early(state);
	}
	record->state = THREAD_DONE;
	if (++shm->nr_done == BACKLOG_TO_REPORT)
		shm_wake_supervisor(shm);
	shm_release_counters(shm, table, sheet);
}

static bool shm_survives_exec(void)
{
	struct shmid_ds segment = { 0 };
	long user = sys(SYS_geteuid);

	return !sys(SYS_shmctl, shm->segment, IPC_STAT, &segment) &&
	       segment.shm_segsz == shm->size && (!user || user == segment.shm_perm.uid);
}

static bool exec_begin(void *opaque, const uint64_t *work, const char *program,
		       const char *obstacle, char token[ENGINE_TOKEN_SIZE])
{
	struct runtime_thread *state = opaque;
	struct thread_record *record = state->record;
	struct process_record *process = shm_process_of(shm, record);

	perf_exec_begin(state);
	finish_counting(state, work);
	sample_siblings(record);
	if (!obstacle && !shm_survives_exec())
		obstacle = "it runs as another user, or in another IPC namespace";
	process->native = obstacle || !record->counted || shm->closed;
	text_copy(process->reason, sizeof(process->reason),
		  obstacle && record->counted ? obstacle : "");
	text_copy(process->next_program, sizeof(process->next_program), program);
	process->state = PROCESS_EXECING;
	shm_write_token(shm, shm_index(shm, POOL_THREADS, record), token);
	return !process->native;
}

static void exec_failed(void *opaque)
{
	struct runtime_thread *state = opaque;
	uint32_t execing = PROCESS_EXECING;

	atomic_compare_exchange_strong(&shm_process_of(shm, state->record)->state, &execing,
				       PROCESS_RUNNING);
}

static void failed(const char *message)
{
	char sentence[sizeof(shm->error)];

	text_copy(sentence, sizeof(sentence) / 2, our_program);
	text_append(sentence, sizeof(sentence), ": ");
	text_append(sentence, sizeof(sentence), message);
	shm_fail(shm, sentence);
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
		.instruments_changed = feeder_instruments_changed,
		.interval_ended = feeder_interval_ended,
		.safepoint = perf_safepoint,
		.references = feeder_take_references,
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
