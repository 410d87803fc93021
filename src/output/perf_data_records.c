/* SPDX-License-Identifier: MIT */
/* The records in the data section of a perf.data file. */
#include "output/perf_data_bytes.h"

#include <sys/mman.h>

enum branch_bit {
	BRANCH_MISPREDICTED = 0,
	BRANCH_PREDICTED = 1,
	BRANCH_CYCLES = 4,
	BRANCH_TYPE = 20,
};

/* The end of each record that is not a sample. */
struct trailer {
	int32_t pid, tid;
	uint64_t time_ns;
	uint64_t cpu;
	uint64_t id;
};

static void put_trailer(struct perf_data *data, const struct perf_data_origin *origin)
{
	struct trailer trailer = { origin->pid, origin->tid, origin->time_ns, origin->cpu,
				   id_of_event(0) };

	put(data, &trailer, sizeof(trailer));
}

void perf_data_name(struct perf_data *data, const struct perf_data_origin *origin, const char *name,
		    bool after_exec)
{
	const int32_t ids[] = { origin->pid, origin->tid };

	put_record_header(data, PERF_RECORD_COMM, after_exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
			  sizeof(ids) + padded_length(name) + sizeof(struct trailer));
	put(data, ids, sizeof(ids));
	put_padded(data, name);
	put_trailer(data, origin);
}

static void put_task(struct perf_data *data, uint32_t type, const struct perf_data_origin *origin,
		     int32_t parent_pid, int32_t parent_tid)
{
	const struct {
		int32_t pid, parent_pid, tid, parent_tid;
		uint64_t time_ns;
	} body = { origin->pid, parent_pid, origin->tid, parent_tid, origin->time_ns };

	put_record_header(data, type, 0, sizeof(body) + sizeof(struct trailer));
	put(data, &body, sizeof(body));
	put_trailer(data, origin);
}

void perf_data_fork(struct perf_data *data, const struct perf_data_origin *child,
		    int32_t parent_pid, int32_t parent_tid)
{
	put_task(data, PERF_RECORD_FORK, child, parent_pid, parent_tid);
}

void perf_data_exit(struct perf_data *data, const struct perf_data_origin *origin,
		    int32_t parent_pid, int32_t parent_tid)
{
	put_task(data, PERF_RECORD_EXIT, origin, parent_pid, parent_tid);
}

void perf_data_map(struct perf_data *data, const struct perf_data_origin *origin,
		   const struct mapping *mapping)
{
	const struct {
		int32_t pid, tid;
		uint64_t start, length, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
	} body = {
		.pid = origin->pid,
		.tid = origin->tid,
		.start = mapping->start,
		.length = mapping->end - mapping->start,
		.offset = mapping->offset,
		.major = mapping->major,
		.minor = mapping->minor,
		.inode = mapping->inode,
		.protection = mapping->protection,
		.flags = mapping->is_shared ? MAP_SHARED : MAP_PRIVATE,
	};

	put_record_header(data, PERF_RECORD_MMAP2,
			  PERF_RECORD_MISC_USER |
				  (mapping->is_code ? 0 : PERF_RECORD_MISC_MMAP_DATA),
			  sizeof(body) + padded_length(mapping->path) + sizeof(struct trailer));
	put(data, &body, sizeof(body));
	put_padded(data, mapping->path);
	put_trailer(data, origin);
}

static uint64_t branch_flags(const struct pmukit_branch *branch, uint64_t filter,
			     bool knows_mispredictions)
{
	uint64_t flags = (uint64_t)branch->type << BRANCH_TYPE;

	if (!(filter & PERF_SAMPLE_BRANCH_NO_CYCLES))
		flags |= (uint64_t)branch->cycles << BRANCH_CYCLES;
	if (!knows_mispredictions || (filter & PERF_SAMPLE_BRANCH_NO_FLAGS))
		return flags;
	return flags |
	       (branch->flags & PMUKIT_BRANCH_MISPREDICTED ? 1U << BRANCH_MISPREDICTED : 0) |
	       (branch->flags & PMUKIT_BRANCH_PREDICTED ? 1U << BRANCH_PREDICTED : 0);
}

static void put_branches(struct perf_data *data, const struct perf_data_sample *sample)
{
	uint64_t filter = data->events[sample->event].attr.branch_sample_type;

	put_u64(data, sample->nr_branches);
	for (size_t i = 0; i < sample->nr_branches; i++) {
		const struct pmukit_branch *branch = &sample->branches[i];
		const uint64_t entry[] = { branch->from, branch->to,
					   branch_flags(branch, filter,
							sample->knows_mispredictions) };

		put(data, entry, sizeof(entry));
	}
}

static size_t words_in(const struct perf_data_sample *sample, uint64_t fields)
{
	/* Each field starts with one word, which for a list is its length. */
	return (size_t)__builtin_popcountl(fields) +
	       (fields & PERF_SAMPLE_CALLCHAIN ? 2 + sample->nr_callers : 0) +
	       (fields & PERF_SAMPLE_RAW ? sample->nr_ibs_registers : 0) +
	       (fields & PERF_SAMPLE_BRANCH_STACK ? 3 * sample->nr_branches : 0);
}

void perf_data_sample(struct perf_data *data, const struct perf_data_origin *origin,
		      const struct perf_data_sample *sample)
{
	uint64_t fields = data->events[sample->event].attr.sample_type;
	const struct {
		uint64_t id, ip;
		int32_t pid, tid;
		uint64_t time_ns;
	} head = { id_of_event(sample->event), sample->ip, origin->pid, origin->tid,
		   origin->time_ns };

	put_record_header(data, PERF_RECORD_SAMPLE,
			  PERF_RECORD_MISC_USER |
				  (sample->exact_ip ? PERF_RECORD_MISC_EXACT_IP : 0),
			  words_in(sample, fields) * sizeof(uint64_t));
	put(data, &head, sizeof(head));
	if (fields & PERF_SAMPLE_ADDR)
		put_u64(data, sample->address);
	put_u64(data, origin->cpu);
	put_u64(data, sample->period);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		put_u64(data, 2 + sample->nr_callers);
		put_u64(data, (uint64_t)PERF_CONTEXT_USER);
		put_u64(data, sample->leaf);
		put(data, sample->callers, sample->nr_callers * sizeof(uint64_t));
	}
	if (fields & PERF_SAMPLE_RAW) {
		put_u32(data,
			(uint32_t)(sizeof(uint32_t) + sample->nr_ibs_registers * sizeof(uint64_t)));
		put_u32(data, sample->ibs_capabilities);
		put(data, sample->ibs_registers, sample->nr_ibs_registers * sizeof(uint64_t));
	}
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		put_branches(data, sample);
	if (fields & PERF_SAMPLE_WEIGHT)
		put_u64(data, sample->weight);
	if (fields & PERF_SAMPLE_DATA_SRC)
		put_u64(data, sample->data_source);
}
