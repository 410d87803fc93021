/* SPDX-License-Identifier: MIT */
/* Says in perf's terms what the events are, and what each journal entry means. */
#include "record/writer.h"

#include "record/branch_filter.h"

#include <errno.h>
#include <stdlib.h>

/* Each thread is a CPU of its own, and perf has room for only so many. */
#define MAX_CPUS 1024

#define SOURCE_UNKNOWN                                                                             \
	(PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) | \
	 PERF_MEM_S(TLB, NA))

static uint32_t type_in_file(const struct event *event)
{
	if (!event_is_ibs(event))
		return event->code.type;
	return event->code.type == EVENT_TYPE_IBS_OP ? PERF_DATA_TYPE_IBS_OP
						     : PERF_DATA_TYPE_IBS_FETCH;
}

static struct perf_event_attr attr_of(const struct record_writer *transcript,
				      const struct sampler *sampler)
{
	const struct record_settings *settings = transcript->settings;
	const struct samplers *samplers = transcript->samplers;
	const struct event *event = sampler->event;
	bool tracks = sampler == samplers->list;

	return (struct perf_event_attr){
		.type = type_in_file(event),
		.config = event->code.config,
		.config1 = event->config1,
		.sample_period = sampler_amount(samplers, sampler,
						samplers->setup.events[sampler->index].period),
		.sample_type = PERF_DATA_COMMON_FIELDS |
			       (settings->chain_depth ? PERF_SAMPLE_CALLCHAIN : 0U) |
			       (settings->branch_filter ? PERF_SAMPLE_BRANCH_STACK : 0U) |
			       (event_is_ibs(event) ? PERF_SAMPLE_RAW : 0U) |
			       (sampler->data ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC : 0U) |
			       (sampler->weight ? PERF_SAMPLE_WEIGHT : 0U),
		.branch_sample_type = branch_filter_for_file(settings->branch_filter),
		.sample_max_stack = (uint16_t)settings->chain_depth,
		.precise_ip = sampler->precise & 3,
		.inherit = !settings->no_inherit,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
		.mmap = tracks,
		.mmap2 = tracks,
		.mmap_data = sampler->data,
		.comm = tracks,
		.comm_exec = tracks,
		.task = tracks,
	};
}

void record_writer_begin(struct record_writer *transcript, const struct record_settings *settings,
			 struct samplers *samplers, FILE *file)
{
	*transcript = (struct record_writer){
		.settings = settings,
		.samplers = samplers,
		.data = { .file = file,
			  .events = transcript->events,
			  .nr_events = samplers->count },
		.maps = { .data = &transcript->data, .for_branches = settings->branch_filter },
		.nr_cpus = 1,
	};
	for (size_t i = 0; i < samplers->count; i++) {
		transcript->events[i].attr = attr_of(transcript, &samplers->list[i]);
		transcript->events[i].name = samplers->list[i].event->label;
	}
	perf_data_begin(&transcript->data);
}

static void start_thread(struct record_writer *transcript, const struct ring_entry *entry,
			 const struct perf_data_origin *origin)
{
	const struct ring_thread *thread = entry->thread;

	if (origin->cpu >= transcript->nr_cpus)
		transcript->nr_cpus = origin->cpu + 1;
	if (thread->parent_tid)
		perf_data_fork(&transcript->data, origin, thread->parent_pid, thread->parent_tid);
	perf_data_name(&transcript->data, origin, thread->name, !thread->parent_tid);
	if (thread->tid == origin->pid)
		address_space_repeat_all(entry->process->user, &transcript->maps, origin);
}

/* A level can be given in two ways at once, which some versions of perf print as "L1 or L1". */
static uint64_t name_level_once(uint64_t bits)
{
	union perf_mem_data_src source = { .val = bits };

	if (source.mem_lvl & (PERF_MEM_LVL_L1 | PERF_MEM_LVL_LFB | PERF_MEM_LVL_L2 |
			      PERF_MEM_LVL_L3 | PERF_MEM_LVL_LOC_RAM))
		source.mem_lvl_num = 0;
	return source.val;
}

/*
 * A precise sample of a branch has that branch as its IP and as its newest record. The call chain
 * then starts from the target, as it does on hardware, where llvm-profgen expects it.
 */
static uint64_t leaf_of(const struct perf_data_sample *sample)
{
	return sample->exact_ip && sample->nr_branches && sample->branches->from == sample->ip
		       ? sample->branches->to
		       : sample->ip;
}

static void take_sample(struct record_writer *transcript, const struct ring_entry *entry,
			const struct perf_data_origin *origin)
{
	const struct ring_sample *taken = entry->body;
	struct samplers *samplers = transcript->samplers;
	struct sampler *sampler = samplers_find(samplers, taken->event);
	uint64_t most_callers = transcript->settings->chain_depth - 1;
	struct perf_data_sample sample;

	if (!sampler)
		return;
	sample = (struct perf_data_sample){
		.event = (size_t)(sampler - samplers->list),
		.exact_ip = taken->flags & PMUKIT_SAMPLE_EXACT_IP,
		.ip = taken->ip,
		.period = sampler_amount(samplers, sampler, taken->period),
		.address = taken->valid & PMUKIT_SAMPLE_ADDRESS ? taken->address : 0,
		.weight = taken->valid & PMUKIT_SAMPLE_LATENCY ? taken->latency : 0,
		.data_source = taken->valid & PMUKIT_SAMPLE_DATA_SOURCE
				       ? name_level_once(taken->data_source)
				       : SOURCE_UNKNOWN,
		.callers = ring_sample_callers(taken),
		.nr_callers = taken->nr_callers < most_callers ? taken->nr_callers : most_callers,
		.branches = ring_sample_branches(taken),
		.nr_branches = taken->nr_branches,
		.knows_mispredictions = samplers->setup.simulator.flags & PMUKIT_SIMULATE_BRANCHES,
		.ibs_registers = ring_sample_raw(taken),
		.nr_ibs_registers = taken->nr_raw,
		.ibs_capabilities = samplers->ibs_capabilities,
	};
	sample.leaf = leaf_of(&sample);
	address_space_repeat_moving(entry->process->user, &transcript->maps, origin, &sample);
	perf_data_sample(&transcript->data, origin, &sample);
	sampler->nr_samples++;
	transcript->nr_samples++;
}

static void take_from_thread(struct record_writer *transcript, const struct ring_entry *entry)
{
	const struct ring_thread *thread = entry->thread;
	const struct mapping *mapping = entry->body;
	const struct perf_data_origin origin = { entry->process->pid, thread->tid, entry->time_ns,
						 thread->cpu % MAX_CPUS };

	switch (entry->kind) {
	case RING_THREAD_START:
		start_thread(transcript, entry, &origin);
		break;
	case RING_THREAD_END:
		if (!thread->continued)
			perf_data_exit(&transcript->data, &origin, thread->parent_pid,
				       thread->parent_tid);
		break;
	case RING_NAME:
		perf_data_name(&transcript->data, &origin, thread->name, false);
		break;
	case RING_MAPPING:
		if (mapping->is_unknown)
			transcript->has_unknown_code = true;
		if (!address_space_map(entry->process->user, &transcript->maps, &origin, mapping))
			transcript->data.error = ENOMEM;
		break;
	case RING_SAMPLE:
		take_sample(transcript, entry, &origin);
		break;
	default:
		break;
	}
}

void record_writer_take(struct record_writer *transcript, const struct ring_entry *entry)
{
	struct ring_process *process = entry->process;

	if (entry->kind == RING_PROCESS_END) {
		address_space_free(process->user);
	} else if (entry->kind == RING_PROCESS_START) {
		process->user = address_space_new(entry->parent ? entry->parent->user : NULL);
		if (!process->user)
			transcript->data.error = ENOMEM;
	} else if (!transcript->data.error) {
		take_from_thread(transcript, entry);
	}
}

int record_writer_end(struct record_writer *transcript, char *const *command_line)
{
	const struct pmukit_model_part *part = transcript->samplers->part;
	char description[160], cpu_id[64];
	struct perf_data_features features = {
		.version = "pmukit " PMUKIT_VERSION,
		.cpu_description = description,
		.cpu_id = cpu_id,
		.command_line = command_line,
		.nr_cpus = transcript->nr_cpus,
		.has_ibs = part->facilities & PMUKIT_MODEL_HAS_IBS,
	};
	struct build_id *ids = objects_build_ids(&transcript->maps.objects, &features.nr_build_ids);
	int error = ENOMEM;

	snprintf(description, sizeof(description),
		 "%s, modelled by pmukit: no sample comes from hardware", part->title);
	snprintf(cpu_id, sizeof(cpu_id), "%s,%u,%u,%u",
		 part->vendor == PMUKIT_MODEL_AMD ? "AuthenticAMD" : "GenuineIntel", part->family,
		 part->model, part->stepping);
	features.build_ids = ids;
	if (transcript->settings->no_build_ids)
		features.nr_build_ids = 0;
	if (ids)
		error = perf_data_end(&transcript->data, &features);
	free(ids);
	objects_free(&transcript->maps.objects);
	return error;
}
