/* SPDX-License-Identifier: MIT */
/* Fields that the model has no source for are empty, as they are in Linux. */
#include "runtime/perf_event/sample.h"

#include "runtime/perf_event/buffer.h"
#include "runtime/perf_event/reading.h"

#define MAX_BRANCHES	 32
#define MAX_RECORD_WORDS (MAX_READ_WORDS + 3 * MAX_BRANCHES + 32)
#define IDENTITY_WORDS	 6
#define NS_PER_SECOND	 1000000000UL

#define NO_DATA_SOURCE                                                                             \
	(PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) | \
	 PERF_MEM_S(TLB, NA) | PERF_MEM_S(LVLNUM, NA))

struct writer {
	uint64_t *next;
	uint64_t type;
};

/* What says where and when a record was made. */
struct origin {
	uint64_t thread, time, id, cpu;
};

static void put(struct writer *writer, uint64_t field, uint64_t value)
{
	if (writer->type & field)
		*writer->next++ = value;
}

static uint64_t time_of(const struct shared_event *event, const struct pmukit_sample *sample)
{
	struct timespec now = { 0 };

	if (!event->attr.use_clockid)
		return sample->time_ns;
	sys(SYS_clock_gettime, event->attr.clockid, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static size_t write_identity(const struct shared_event *event, const struct origin *origin,
			     uint64_t *words)
{
	struct writer writer = { words, event->attr.sample_id_all ? event->attr.sample_type : 0 };

	put(&writer, PERF_SAMPLE_TID, origin->thread);
	put(&writer, PERF_SAMPLE_TIME, origin->time);
	put(&writer, PERF_SAMPLE_ID, origin->id);
	put(&writer, PERF_SAMPLE_STREAM_ID, origin->id);
	put(&writer, PERF_SAMPLE_CPU, origin->cpu);
	put(&writer, PERF_SAMPLE_IDENTIFIER, origin->id);
	return (size_t)(writer.next - words);
}

/* The callers are not known, so the chain ends at the sample itself. */
static uint64_t *put_call_chain(uint64_t *next, const struct perf_event_attr *attr, uint64_t ip)
{
	*next++ = attr->exclude_callchain_user ? 0 : 2;
	if (!attr->exclude_callchain_user) {
		*next++ = PERF_CONTEXT_USER;
		*next++ = ip;
	}
	return next;
}

/* The first four flags have perf's places. */
static uint64_t branch_flags(const struct pmukit_branch *branch, uint64_t filter)
{
	uint64_t flags = branch->flags & (2 * PMUKIT_BRANCH_ABORT - 1);

	return (filter & PERF_SAMPLE_BRANCH_NO_FLAGS ? 0 : flags) |
	       (filter & PERF_SAMPLE_BRANCH_NO_CYCLES ? 0 : (uint64_t)branch->cycles << 4) |
	       (filter & PERF_SAMPLE_BRANCH_TYPE_SAVE ? (branch->type & 0xfUL) << 20 : 0);
}

static uint64_t *put_branches(uint64_t *next, uint64_t filter, const struct pmukit_sample *sample)
{
	uint32_t count = MIN(sample->nr_branches, MAX_BRANCHES);

	*next++ = count;
	if (filter & PERF_SAMPLE_BRANCH_HW_INDEX)
		*next++ = UINT64_MAX;
	for (uint32_t i = 0; i < count; i++) {
		*next++ = sample->branches[i].from;
		*next++ = sample->branches[i].to;
		*next++ = branch_flags(&sample->branches[i], filter);
	}
	return next;
}

static void put_memory_fields(struct writer *writer, const struct pmukit_sample *sample)
{
	uint64_t latency = sample->valid & PMUKIT_SAMPLE_LATENCY ? sample->latency : 0;

	put(writer, PERF_SAMPLE_WEIGHT, latency);
	put(writer, PERF_SAMPLE_WEIGHT_STRUCT,
	    latency | (uint64_t)(uint16_t)sample->instruction_latency << 32);
	put(writer, PERF_SAMPLE_DATA_SRC,
	    sample->valid & PMUKIT_SAMPLE_DATA_SOURCE ? sample->data_source : NO_DATA_SOURCE);
	put(writer, PERF_SAMPLE_TRANSACTION, 0);
	put(writer, PERF_SAMPLE_PHYS_ADDR, 0);
	put(writer, PERF_SAMPLE_CGROUP, 0);
	put(writer, PERF_SAMPLE_DATA_PAGE_SIZE, 0);
	put(writer, PERF_SAMPLE_CODE_PAGE_SIZE, 0);
	put(writer, PERF_SAMPLE_AUX, 0);
}

void record_sample(struct shared_event *event, const struct instance *instance,
		   const struct pmukit_sample *sample, uint64_t period)
{
	const struct shared_task *task = task_at(instance->task);
	const struct perf_event_attr *attr = &event->attr;
	const struct origin origin = {
		.thread = (uint64_t)task->tid << 32 | (uint32_t)task->pid,
		.time = attr->sample_type & PERF_SAMPLE_TIME ? time_of(event, sample) : 0,
		.id = event->id,
		.cpu = (uint64_t)task->cpu,
	};
	uint64_t words[MAX_RECORD_WORDS], identity[IDENTITY_WORDS], misc = PERF_RECORD_MISC_USER;
	struct writer writer = { words + 1, attr->sample_type };
	size_t count;

	put(&writer, PERF_SAMPLE_IDENTIFIER, origin.id);
	put(&writer, PERF_SAMPLE_IP, sample->ip);
	put(&writer, PERF_SAMPLE_TID, origin.thread);
	put(&writer, PERF_SAMPLE_TIME, origin.time);
	put(&writer, PERF_SAMPLE_ADDR, sample->valid & PMUKIT_SAMPLE_ADDRESS ? sample->address : 0);
	put(&writer, PERF_SAMPLE_ID, origin.id);
	put(&writer, PERF_SAMPLE_STREAM_ID, origin.id);
	put(&writer, PERF_SAMPLE_CPU, origin.cpu);
	put(&writer, PERF_SAMPLE_PERIOD, period);
	if (writer.type & PERF_SAMPLE_READ)
		writer.next += reading_format(event, writer.next);
	if (writer.type & PERF_SAMPLE_CALLCHAIN)
		writer.next = put_call_chain(writer.next, attr, sample->ip);
	put(&writer, PERF_SAMPLE_RAW, sizeof(uint32_t)); /* a size, and that much padding */
	if (writer.type & PERF_SAMPLE_BRANCH_STACK)
		writer.next = put_branches(writer.next, attr->branch_sample_type, sample);
	put_memory_fields(&writer, sample);

	if (sample->flags & PMUKIT_SAMPLE_EXACT_IP)
		misc |= PERF_RECORD_MISC_EXACT_IP;
	count = (size_t)(writer.next - words);
	words[0] = PERF_RECORD_SAMPLE | misc << 32 | count * sizeof(*words) << 48;
	buffer_write(event, words, count, identity, write_identity(event, &origin, identity));
}
