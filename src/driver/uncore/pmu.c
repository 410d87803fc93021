/* SPDX-License-Identifier: MIT */
/* PMUs: their numbers and names, and the box that each stands for on a given CPU. */
#include "state.h"

#define NAME_SIZE sizeof(((struct pmukit_uncore_info *)0)->name)

static bool is_published(const struct pmukit_uncore *uncore, const struct box *box)
{
	for (uint32_t i = 0; i < uncore->nr_pmus; i++) {
		const struct box *example = uncore->pmus[i].example;

		if (example->type == box->type && example->number == box->number)
			return true;
	}
	return false;
}

/* Gives a number to every box that some package has. Like boxes are in the same slot in all. */
void pk_uncore_publish(struct pmukit_uncore *uncore)
{
	for (uint16_t slot = 0; slot < MAX_BOXES; slot++) {
		for (uint32_t i = 0; i < uncore->nr_domains; i++) {
			const struct domain *domain = &uncore->domains[i];
			const struct box *box =
				slot < domain->end - domain->boxes ? &domain->boxes[slot] : NULL;

			if (box && box->type && !is_published(uncore, box))
				uncore->pmus[uncore->nr_pmus++] = (struct pmu){
					.example = box,
					.domain = i < uncore->nr_packages ? PACKAGE : L3,
					.slot = slot,
				};
		}
	}
}

int pk_uncore_locate(const struct pmukit_uncore *uncore, uint32_t pmu, uint32_t cpu,
		     struct box **box)
{
	const struct domain *domain;

	if (cpu >= uncore->nr_cpus)
		return -PMUKIT_EINVAL;
	if (pmu >= uncore->nr_pmus)
		return -PMUKIT_ENOEVENT;
	domain = uncore->cpus[cpu].domains[uncore->pmus[pmu].domain];
	if (domain->owner == NO_CPU)
		return -PMUKIT_EOFFLINE;
	*box = &domain->boxes[uncore->pmus[pmu].slot];
	return (*box)->type ? 0 : -PMUKIT_ENOEVENT;
}

int pmukit_uncore_owner(const struct pmukit_uncore *uncore, uint32_t pmu, uint32_t cpu)
{
	struct box *box;
	int error = pk_uncore_locate(uncore, pmu, cpu, &box);

	return error ? error : box->domain->owner;
}

static void write_name(const struct box *box, char name[NAME_SIZE])
{
	const char *type = box->type->name;

	while (*type)
		*name++ = *type++;
	if (box->type->max_boxes > 1 && !(box->type->quirks & QUIRK_UNNUMBERED)) {
		*name++ = '_';
		if (box->number >= 100)
			*name++ = (char)('0' + box->number / 100);
		if (box->number >= 10)
			*name++ = (char)('0' + box->number / 10 % 10);
		*name++ = (char)('0' + box->number % 10);
	}
	*name = '\0';
}

int pmukit_uncore_find(const struct pmukit_uncore *uncore, const char *name)
{
	for (uint32_t pmu = 0; pmu < uncore->nr_pmus; pmu++) {
		char ours[NAME_SIZE];
		size_t i = 0;

		write_name(uncore->pmus[pmu].example, ours);
		while (ours[i] && ours[i] == name[i])
			i++;
		if (ours[i] == name[i])
			return (int)pmu;
	}
	return -PMUKIT_ENOEVENT;
}

int pmukit_uncore_describe(const struct pmukit_uncore *uncore, uint32_t pmu,
			   struct pmukit_uncore_info *their_info)
{
	static const struct pmukit_uncore_alias no_aliases[] = { END };
	struct pmukit_uncore_info info;
	const struct box_type *type;
	const struct box *box;

	if (pmu >= uncore->nr_pmus)
		return -PMUKIT_ENOEVENT;
	box = uncore->pmus[pmu].example;
	type = box->type;
	info = (struct pmukit_uncore_info){
		.box = box->number,
		.type = type->name,
		.part = uncore->part.name,
		.fields = type->fields,
		.aliases = type->aliases,
		.counters = box->counters,
		.width = type->width,
		.fixed_width = box->counters & BIT(FIXED) ? type->fixed_width : 0,
		.poll_ns = poll_interval(type),
	};
	/* A box that lacks its type's one fixed counter has no name for it either. */
	if (!info.aliases || ((type->quirks & QUIRK_ONE_FIXED) && !info.fixed_width))
		info.aliases = no_aliases;
	write_name(box, info.name);
	return pk_copy_out(their_info, &info, sizeof(info));
}
