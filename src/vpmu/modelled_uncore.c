/* SPDX-License-Identifier: MIT */
/* Makes the modelled uncore, and asks its model and its driver about events. */
#include "vpmu/modelled_uncore.h"

#define ABSENT_FUNCTION UINT32_MAX
#define PCI_OFFSETS	4096

static void observe_access(void *context, struct pmukit_uncore_access *access)
{
	const struct modelled_uncore *uncore = context;

	pmukit_uncore_model_access(uncore->board.model, access);
	/* The probe's scan of every PCI bus would bury all other accesses. */
	if (access->space != PMUKIT_UNCORE_MODEL_PCI || access->address % PCI_OFFSETS ||
	    access->value != ABSENT_FUNCTION)
		uncore->observer(uncore->context, access);
}

static struct pmukit_uncore_model_event in_box(const struct uncore_event *event,
					       const struct pmukit_uncore_info *box)
{
	return (struct pmukit_uncore_model_event){
		.size = sizeof(struct pmukit_uncore_model_event),
		.type = box->type,
		.config = event->config,
		.config1 = event->config1,
		.config2 = event->config2,
		.box = box->box,
	};
}

static enum pmukit_grade grade_in(const struct modelled_uncore *uncore,
				  const struct uncore_event *event,
				  const struct pmukit_uncore_info *box)
{
	struct pmukit_uncore_model_event asked = in_box(event, box);

	return pmukit_uncore_model_grade(uncore->board.model, &asked);
}

static bool has_source(void *uncore, const struct uncore_event *event,
		       const struct pmukit_uncore_info *box)
{
	return grade_in(uncore, event, box) != PMUKIT_GRADE_NOT_SUPPORTED;
}

static const char *power_on(struct modelled_uncore *uncore, struct allocator memory)
{
	const struct pmukit_uncore_model_options options = {
		.size = sizeof(options),
		.part = pmukit_uncore_model_part_named(uncore->setup->part),
		.packages = uncore->setup->packages,
	};
	struct pmukit_uncore_config config = { .rotation_ns = MODELLED_CPU_ROTATION_NS };
	struct pmukit_uncore_board *board = &uncore->board;
	size_t size = pmukit_uncore_model_size(&options);
	int status;

	if (!options.part)
		return "its uncore is not modelled";
	if (pmukit_uncore_board_init(board, memory.zeroed(memory.owner, size), size, &options, 1))
		return "it cannot have so many packages";
	board->context = uncore;
	board->access = uncore->observer ? observe_access : NULL;
	pmukit_uncore_board_configure(board, &config);
	size = pmukit_uncore_size(&config);
	status = pmukit_uncore_board_probe(board, memory.zeroed(memory.owner, size), size, NULL,
					   &config);
	for (uint32_t cpu = 0; cpu < board->nr_cpus && !status; cpu++)
		status = pmukit_uncore_cpu_online(board->driver, cpu);
	if (pmukit_uncore_model_diagnostic(board->model))
		return "a register access faulted during the probe";
	return status ? pmukit_strerror(status) : NULL;
}

struct modelled_uncore *modelled_uncore_new(const struct uncore_setup *setup,
					    struct allocator memory, uncore_observer *observer,
					    void *context, const char **problem)
{
	struct modelled_uncore *uncore = memory.zeroed(memory.owner, sizeof(*uncore));

	uncore->setup = setup;
	uncore->observer = observer;
	uncore->context = context;
	*problem = power_on(uncore, memory);
	uncore->sums = (struct uncore_sums){
		.memory = memory,
		.driver = uncore->board.driver,
		.nr_cpus = uncore->board.nr_cpus,
		.setup = setup,
		.wanted = has_source,
		.context = uncore,
	};
	return *problem ? NULL : uncore;
}

bool modelled_uncore_describe(const struct modelled_uncore *uncore, uint32_t index,
			      struct pmukit_uncore_info *info)
{
	*info = (struct pmukit_uncore_info){ .size = sizeof(*info) };
	return pmukit_uncore_describe(uncore->board.driver, index, info) == 0;
}

enum pmukit_grade modelled_uncore_grade(const struct modelled_uncore *uncore,
					const struct uncore_event *event)
{
	struct pmukit_uncore_info box;
	uint32_t pmu = 0;

	return uncore_sums_find(&uncore->sums, event, &pmu, &box) ? grade_in(uncore, event, &box)
								  : PMUKIT_GRADE_NOT_SUPPORTED;
}

uint64_t modelled_uncore_true_total(const struct modelled_uncore *uncore,
				    const struct uncore_event *event)
{
	const struct pmukit_uncore_model *model = uncore->board.model;
	uint64_t total = 0, now = pmukit_uncore_model_time(model);
	struct pmukit_uncore_info box;

	for (uint32_t pmu = 0; uncore_sums_find(&uncore->sums, event, &pmu, &box); pmu++) {
		struct pmukit_uncore_model_event asked = in_box(event, &box);

		do {
			for (uint32_t package = 0; package < uncore->setup->packages; package++)
				total += pmukit_uncore_model_total(model, &asked,
								   uncore->retired[package],
								   PMUKIT_WORK_KINDS, now);
			asked.config ^= event->twin;
		} while (asked.config != event->config);
	}
	return total;
}

const char *modelled_uncore_problem(const struct modelled_uncore *uncore)
{
	const struct pmukit_model_diagnostic *diagnostic =
		pmukit_uncore_model_diagnostic(uncore->board.model);

	if (uncore->sums.may_be_short)
		return "a counter may have wrapped unseen";
	return uncore->sums.problem ? uncore->sums.problem : diagnostic ? diagnostic->text : NULL;
}
