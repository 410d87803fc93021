/* SPDX-License-Identifier: MIT */
/* Creating an uncore, and its diagnostics. */
#include "machine.h"

#define MAX_CORES	    64	/* unless the part has more */
#define MAX_BOXES_A_PACKAGE 182 /* Granite Rapids' */
#define KNOWN_FLAGS	    (2 * PMUKIT_UNCORE_MODEL_SEGMENT_PER_PACKAGE - 1)

_Static_assert(sizeof(struct pmukit_uncore_model) + sizeof(struct box) * MAX_BOXES_A_PACKAGE *
							    PMUKIT_UNCORE_MODEL_MAX_PACKAGES <=
		       PMUKIT_UNCORE_MODEL_MAX_SIZE,
	       "callers rely on this bound");

static const struct uncore_part *import_options(struct pmukit_uncore_model_options *to,
						const struct pmukit_uncore_model_options *from)
{
	const struct uncore_part *part;

	if (!pmodel_import(to, sizeof(*to), from))
		return NULL;
	part = pmodel_uncore_part(to->part);
	if (!part || to->flags & ~(uint32_t)KNOWN_FLAGS ||
	    to->packages > PMUKIT_UNCORE_MODEL_MAX_PACKAGES ||
	    (to->cores > MAX_CORES && to->cores > part->public.cores) ||
	    to->present & ~part->present)
		return NULL;
	if (to->flags & PMUKIT_UNCORE_MODEL_LISTS_ABSENT_CHAS &&
	    (part->design != DESIGN_SAPPHIRE_RAPIDS || part->hides_agent_count))
		return NULL;
	/* Without a node map, nothing would tell. */
	if (to->flags & PMUKIT_UNCORE_MODEL_REVERSED_NODES && part->design == DESIGN_GRANITE_RAPIDS)
		return NULL;
	to->packages = to->packages ? to->packages : 1;
	to->cores = to->cores ? to->cores : part->public.cores;
	to->present = to->present ? to->present : part->present;
	return part;
}

uint32_t pmodel_uncore_population(const struct pmukit_uncore_model_options *options,
				  const struct box_type *type)
{
	if (type->population == BOXES_PRESENT)
		return count_ones(options->present);
	if (type->population == BOXES_ONE_A_CORE)
		return (uint32_t)at_most(options->cores, type->boxes);
	if (type->population == BOXES_ONE_A_MODULE)
		return (options->cores + 3) / 4;
	return type->boxes;
}

static size_t boxes_a_package(const struct uncore_part *part,
			      const struct pmukit_uncore_model_options *options)
{
	size_t boxes = 0;

	for (size_t i = 0; part->types[i]; i++)
		boxes += pmodel_uncore_population(options, part->types[i]);
	return boxes;
}

size_t pmukit_uncore_model_size(const struct pmukit_uncore_model_options *options)
{
	struct pmukit_uncore_model_options known;
	const struct uncore_part *part = import_options(&known, options);

	if (!part)
		return 0;
	return sizeof(struct pmukit_uncore_model) +
	       sizeof(struct box) * boxes_a_package(part, &known) * known.packages;
}

static void lay_out_package(struct pmukit_uncore_model *model, uint32_t package)
{
	struct box *box = &model->boxes[package * model->boxes_a_package];

	for (const struct box_type *const *type = model->part->types; *type; type++) {
		uint32_t boxes = pmodel_uncore_population(&model->options, *type);

		for (uint32_t number = 0; number < boxes; number++, box++) {
			box->type = *type;
			box->package = package;
			box->number = number;
			box->base = pmodel_uncore_base(model, box);
		}
	}
}

int pmukit_uncore_model_init(struct pmukit_uncore_model *model, size_t size,
			     const struct pmukit_uncore_model_options *options)
{
	struct pmukit_uncore_model_options known;
	const struct uncore_part *part = import_options(&known, options);
	size_t needed = pmukit_uncore_model_size(options);

	if (!part)
		return -PMUKIT_MODEL_EOPTIONS;
	if (!model || size < needed || (uintptr_t)model % _Alignof(struct pmukit_uncore_model))
		return -PMUKIT_MODEL_ESTORAGE;

	__builtin_memset(model, 0, needed);
	model->part = part;
	model->options = known;
	model->boxes_a_package = boxes_a_package(part, &known);
	for (uint32_t package = 0; package < known.packages; package++)
		lay_out_package(model, package);
	return 0;
}

uint32_t pmukit_uncore_model_boxes(const struct pmukit_uncore_model *model, const char *type)
{
	const struct box_type *known = pmodel_uncore_type(model->part, type);

	return known ? pmodel_uncore_population(&model->options, known) : 0;
}

uint64_t pmukit_uncore_model_time(const struct pmukit_uncore_model *model)
{
	return model->packages[0].totals.nanoseconds;
}

void pmodel_uncore_diagnose(struct pmukit_uncore_model *model, enum pmukit_model_problem problem,
			    uint64_t address, uint64_t value, const char *text)
{
	pmodel_keep_problem(&model->diagnostic, problem, (uint32_t)address, value, text);
}

const struct pmukit_model_diagnostic *
pmukit_uncore_model_diagnostic(const struct pmukit_uncore_model *model)
{
	return model->diagnostic.problem ? &model->diagnostic : NULL;
}

void pmukit_uncore_model_clear_diagnostic(struct pmukit_uncore_model *model)
{
	model->diagnostic.problem = 0;
}

uint64_t pmukit_uncore_model_statistic(const struct pmukit_uncore_model *model,
				       enum pmukit_uncore_model_statistic statistic)
{
	return (size_t)statistic < LENGTH(model->statistics) ? model->statistics[statistic] : 0;
}
