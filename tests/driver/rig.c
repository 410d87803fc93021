/* SPDX-License-Identifier: MIT */
/* The rig: a board's hooks, and the calls that tests make on it. */
#include "rig.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define INTERRUPT_STORM 1000
#define MAX_PARTS	64

struct rig_allocation {
	struct rig_allocation *next;
	_Alignas(64) unsigned char bytes[];
};

void *rig_allocate(struct rig *rig, size_t size)
{
	size_t whole = sizeof(struct rig_allocation) + (size + 63) / 64 * 64;
	struct rig_allocation *allocation = aligned_alloc(64, whole);

	if (!allocation)
		abort();
	memset(allocation, 0, whole);
	allocation->next = rig->allocations;
	rig->allocations = allocation;
	return allocation->bytes;
}

/* Makes room for one more. An array's capacity is the power of two at or above its length. */
static void *grown(void *array, size_t length, size_t size)
{
	if (length & (length - 1))
		return array;
	array = realloc(array, (length ? 2 * length : 1) * size);
	if (!array)
		abort();
	return array;
}

static void announce(struct rig *rig, struct rig_access access)
{
	if (rig->before_access)
		rig->before_access(rig, &access);
}

static void log_access(struct rig *rig, struct rig_access access)
{
	if (rig->no_logs)
		return;
	rig->accesses = grown(rig->accesses, rig->nr_accesses, sizeof(access));
	rig->accesses[rig->nr_accesses++] = access;
}

static void host_access(void *context, struct pmukit_access *asked)
{
	static const enum rig_access_kind kinds[] = {
		[PMUKIT_ACCESS_READ_MSR] = RIG_READ,
		[PMUKIT_ACCESS_WRITE_MSR] = RIG_WRITE,
		[PMUKIT_ACCESS_WRITE_APIC] = RIG_APIC_WRITE,
	};
	struct rig_access access = { kinds[asked->kind], asked->address, asked->value };
	struct rig *rig = context;

	announce(rig, access);
	pmukit_model_access(rig->model, asked);
	if (access.kind == RIG_READ && rig->after_read)
		rig->after_read(rig, asked->address, &asked->value);
	access.value = asked->value;
	log_access(rig, access);
}

static void *copied(void *to, const void *from, size_t size)
{
	return from ? memcpy(to, from, size) : NULL;
}

static void keep_sample(struct rig *rig, const struct pmukit_sample *sample)
{
	struct rig_sample *kept = rig_allocate(rig, sizeof(*kept));
	struct pmukit_sample *copy = &kept->sample;

	assert_in_range(sample->nr_branches, 0, RIG_MAX_BRANCHES);
	*copy = *sample;
	copy->branches = copied(kept->branches, sample->branches,
				sample->nr_branches * sizeof(*sample->branches));
	copy->registers = copied(kept->registers, sample->registers, sizeof(kept->registers));
	copy->xmm = copied(kept->xmm, sample->xmm, sizeof(kept->xmm));
	copy->raw = copied(kept->raw, sample->raw,
			   sizeof(uint64_t) *
				   (sample->nr_raw < RIG_MAX_RAW ? sample->nr_raw : RIG_MAX_RAW));
	rig->samples = grown(rig->samples, rig->samples_kept, sizeof(struct rig_sample *));
	rig->samples[rig->samples_kept++] = kept;
}

static void host_sample(void *context, const struct pmukit_sample *sample)
{
	struct rig *rig = context;

	if (!rig->no_logs)
		keep_sample(rig, sample);
	rig->nr_samples++;
	if (rig->on_sample)
		rig->on_sample(rig, sample);
}

static uint32_t host_read_code(void *context, uint64_t address, void *bytes, uint32_t size)
{
	const struct rig *rig = context;
	uint64_t offset = address - RIG_CODE;

	if (offset >= rig->code_size)
		return 0;
	if (size > rig->code_size - offset)
		size = (uint32_t)(rig->code_size - offset);
	memcpy(bytes, rig->code + offset, size);
	return size;
}

static struct rig *build(const char *part, const struct rig_options *options)
{
	struct rig_options chosen = options ? *options : (struct rig_options){ 0 };
	struct rig *rig = calloc(1, sizeof(*rig));

	if (!rig)
		abort();
	rig->part = pmukit_model_part_named(part);
	chosen.model.part = rig->part;
	assert_int_equal(pmukit_board_init(&rig->board, chosen.model), 0);
	rig->board.context = rig;
	rig->board.access = host_access;
	rig->board.sample = host_sample;
	rig->board.read_code = chosen.no_code ? NULL : host_read_code;
	rig->model = rig->board.model;

	rig->config = chosen.driver;
	rig->config.size = sizeof(rig->config);
	if (!rig->config.pebs_memory && !chosen.no_pebs_memory) {
		if (!rig->config.pebs_memory_size)
			rig->config.pebs_memory_size = RIG_DS_AREA + RIG_PEBS_BUFFER;
		rig->config.pebs_memory = rig_allocate(rig, rig->config.pebs_memory_size);
	}
	return rig;
}

static int probe(struct rig *rig)
{
	rig->probe_error = pmukit_board_probe(&rig->board, &rig->cpu, &rig->config);
	rig_forget(rig);
	return rig->probe_error;
}

void rig_probe_again(struct rig *rig)
{
	assert_int_equal(probe(rig), 0);
}

struct rig *rig_try_open(const char *part, const struct rig_options *options)
{
	struct rig *rig = build(part, options);

	probe(rig);
	return rig;
}

struct rig *rig_open(const char *part, const struct rig_options *options)
{
	struct rig *rig = rig_try_open(part, options);

	assert_int_equal(rig->probe_error, 0);
	return rig;
}

struct rig *rig_open_without(const char *part, uint64_t workarounds)
{
	return rig_open(part, &(struct rig_options){ .driver.workarounds_off = workarounds });
}

void rig_open_siblings(struct rig *threads[2], const char *part, const struct rig_options *options)
{
	struct pmukit_core *core;

	threads[0] = build(part, options);
	threads[1] = build(part, options);
	assert_int_equal(pmukit_model_join(threads[0]->model, threads[1]->model), 0);
	core = rig_allocate(threads[0], sizeof(*core));
	for (uint32_t i = 0; i < 2; i++) {
		threads[i]->config.core = core;
		threads[i]->config.thread = i;
		assert_int_equal(probe(threads[i]), 0);
	}
}

void rig_close(struct rig *rig)
{
	const struct pmukit_model_diagnostic *problem = pmukit_model_diagnostic(rig->model);

	if (problem)
		fail_msg("%s: register %#x, value %#" PRIx64 ": %s", rig->part->name,
			 problem->address, problem->value, problem->text);
	while (rig->allocations) {
		struct rig_allocation *next = rig->allocations->next;

		free(rig->allocations);
		rig->allocations = next;
	}
	free(rig->samples);
	free(rig->accesses);
	free(rig);
}

void rig_expect_problem(struct rig *rig, enum pmukit_model_problem problem)
{
	const struct pmukit_model_diagnostic *found = pmukit_model_diagnostic(rig->model);

	assert_int_equal(found ? found->problem : 0, problem);
	pmukit_model_clear_diagnostic(rig->model);
}

struct pmukit_event *rig_event(struct rig *rig, struct pmukit_event_attr attr,
			       struct pmukit_event *leader)
{
	struct pmukit_event *event = rig_allocate(rig, sizeof(*event));
	int error;

	attr.size = sizeof(attr);
	error = pmukit_event_open(&rig->cpu, event, &attr, leader, NULL);
	if (error)
		fail_msg("%s: event %#" PRIx64 ": %s", rig->part->name, attr.config,
			 pmukit_strerror(error));
	return event;
}

int rig_refusal(struct rig *rig, struct pmukit_event_attr attr, struct pmukit_event *leader)
{
	attr.size = sizeof(attr);
	return -pmukit_event_open(&rig->cpu, rig_allocate(rig, sizeof(struct pmukit_event)), &attr,
				  leader, NULL);
}

struct pmukit_event *rig_start(struct rig *rig, struct pmukit_event_attr attr)
{
	struct pmukit_event *event = rig_event(rig, attr, NULL);

	assert_int_equal(pmukit_group_add(&rig->cpu, NULL, event, NULL), 0);
	return event;
}

struct pmukit_event_attr rig_generic(struct rig *rig, uint32_t generic)
{
	struct pmukit_event_attr attr = { .size = sizeof(attr) };

	assert_int_equal(pmukit_event_encode(&rig->cpu, generic, &attr), 0);
	return attr;
}

struct pmukit_reading rig_read(struct rig *rig, struct pmukit_event *event)
{
	struct pmukit_reading reading = { .size = sizeof(reading) };

	assert_int_equal(pmukit_event_read(&rig->cpu, event, &reading), 0);
	return reading;
}

struct pmukit_cpu_info rig_info(struct rig *rig)
{
	struct pmukit_cpu_info info = { .size = sizeof(info) };

	assert_int_equal(pmukit_cpu_describe(&rig->cpu, &info), 0);
	return info;
}

bool rig_nmi(struct rig *rig)
{
	bool claimed;

	assert_false(rig->in_nmi);
	rig->in_nmi = true;
	claimed = pmukit_cpu_interrupt(&rig->cpu, rig->ip);
	rig->in_nmi = false;
	rig->nr_nmis++;
	rig->nr_unclaimed += !claimed;
	return claimed;
}

unsigned int rig_deliver(struct rig *rig)
{
	unsigned int delivered = 0;

	/* As on a CPU, an NMI waits while the handler of another runs. */
	while (!rig->in_nmi && pmukit_model_pending_interrupt(rig->model)) {
		assert_int_equal(pmukit_model_take_interrupt(rig->model), PMUKIT_MODEL_NMI);
		rig_nmi(rig);
		assert_in_range(++delivered, 1, INTERRUPT_STORM);
	}
	return delivered;
}

static void deliver_unless_held(struct rig *rig)
{
	if (!rig->hold_interrupts)
		rig_deliver(rig);
}

void rig_retire(struct rig *rig, const uint64_t work[PMUKIT_WORK_KINDS])
{
	uint64_t left[PMUKIT_WORK_KINDS];

	memcpy(left, work, sizeof(left));
	do
		deliver_unless_held(rig);
	while (pmukit_model_retire_to_interrupt(rig->model, left, PMUKIT_WORK_KINDS));
}

void rig_run(struct rig *rig, enum pmukit_work_kind kind, uint64_t count)
{
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 };

	work[kind] = count;
	work[PMUKIT_WORK_INSTRUCTIONS] = count;
	work[PMUKIT_WORK_COST] = count * PMUKIT_COST_PER_CYCLE;
	rig_retire(rig, work);
}

void rig_step(struct rig *rig, struct pmukit_model_instruction instruction)
{
	instruction.size = sizeof(instruction);
	deliver_unless_held(rig);
	pmukit_model_step(rig->model, &instruction);
	rig->ip = instruction.next;
	deliver_unless_held(rig);
}

void rig_branch(struct rig *rig, enum pmukit_work_kind kind, uint64_t from, uint64_t to)
{
	rig_step(rig, INSTRUCTION(.address = from, .next = to, .branch = (uint16_t)kind,
				  .cost = PMUKIT_COST_PER_CYCLE));
}

void rig_jumps(struct rig *rig, uint64_t first, uint64_t last)
{
	for (uint64_t number = first; number <= last; number++)
		rig_branch(rig, PMUKIT_WORK_JUMP, number, number + 1);
}

void rig_inject(struct rig *rig, uint64_t config, uint64_t extra, uint64_t count)
{
	deliver_unless_held(rig);
	while (count) {
		count = pmukit_model_inject(rig->model, config, extra, count);
		deliver_unless_held(rig);
	}
}

uint64_t rig_msr(struct rig *rig, uint32_t msr)
{
	uint64_t value;

	assert_int_equal(pmukit_model_read_msr(rig->model, msr, &value), 0);
	return value;
}

void rig_set_msr(struct rig *rig, uint32_t msr, uint64_t value)
{
	assert_int_equal(pmukit_model_write_msr(rig->model, msr, value), 0);
}

void rig_forget(struct rig *rig)
{
	rig->nr_accesses = 0;
	rig->nr_samples = 0;
	rig->samples_kept = 0;
}

static bool is_write_to(const struct rig_access *access, uint32_t msr)
{
	return access->kind == RIG_WRITE && access->address == msr;
}

size_t rig_writes(const struct rig *rig, uint32_t msr)
{
	size_t writes = 0;

	for (size_t i = 0; i < rig->nr_accesses; i++)
		writes += is_write_to(&rig->accesses[i], msr);
	return writes;
}

uint64_t rig_written(const struct rig *rig, uint32_t msr, int nth)
{
	int skip = nth < 0 ? (int)rig_writes(rig, msr) + nth : nth;

	for (size_t i = 0; i < rig->nr_accesses; i++)
		if (is_write_to(&rig->accesses[i], msr) && skip-- == 0)
			return rig->accesses[i].value;
	fail_msg("register %#x has no write number %d", msr, nth);
	return 0;
}

size_t rig_write_position(const struct rig *rig, uint32_t msr, uint64_t value)
{
	for (size_t i = 0; i < rig->nr_accesses; i++)
		if (is_write_to(&rig->accesses[i], msr) && rig->accesses[i].value == value)
			return i;
	fail_msg("%#" PRIx64 " was never written to register %#x", value, msr);
	return 0;
}

const struct pmukit_sample *rig_sample(const struct rig *rig, size_t index)
{
	if (index >= rig->samples_kept)
		fail_msg("there is no sample %zu among %zu", index, rig->samples_kept);
	return &rig->samples[index]->sample;
}

size_t rig_samples_of(const struct rig *rig, const struct pmukit_event *event)
{
	size_t found = 0;

	for (size_t i = 0; i < rig->samples_kept; i++)
		found += rig->samples[i]->sample.event == event;
	return found;
}

int rig_test_each_part(const char *behaviour, void (*test)(void **state))
{
	const struct pmukit_model_part *part;
	struct CMUnitTest tests[MAX_PARTS];
	size_t parts = 0;

	for (; parts < MAX_PARTS && (part = pmukit_model_part_at(parts)); parts++)
		tests[parts] = (struct CMUnitTest){ .name = part->name,
						    .test_func = test,
						    .initial_state = (void *)part };
	return pmukit_model_part_at(parts) ||
	       _cmocka_run_group_tests(behaviour, tests, parts, NULL, NULL);
}
