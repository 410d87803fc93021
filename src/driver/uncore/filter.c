/* SPDX-License-Identifier: MIT */
/* A box has one filter for all its counters, which events share field by field. */
#include "state.h"

#define NR_BANDS  4
#define BAND_BITS 8

/* A filter in a PCI function of its own may be hidden by the firmware. */
static const struct filter *filter_of(const struct box *box)
{
	const struct box_type *type = box->type;
	bool apart = type->census == CENSUS_SITES && type->sites[box->number].filter_id;

	return apart && !box->has_filter_site ? NULL : type->filter;
}

/* The byte that the event's code compares with, or NR_BANDS and more if it has none. */
static unsigned int band_of(const struct event *event)
{
	const struct filter *filter = event->box->type->filter;

	if (!filter || !filter->first_band)
		return NR_BANDS;
	return (unsigned int)(event->config & EVENT_CODE) - filter->first_band;
}

/* The tables may not know every event that obeys a field, so a value that is given counts too. */
static uint64_t fields_obeyed(const struct filter *filter, const struct pmukit_uncore_attr *attr)
{
	uint64_t fields = attr->config2 ? filter->fields[0] : 0;

	for (const struct filter_use *use = filter->uses; use->mask; use++)
		if ((attr->config & use->mask) == use->value)
			fields |= use->fields;
	for (unsigned int i = 0; i < MAX_FILTER_FIELDS; i++)
		if (attr->config1 & filter->fields[i])
			fields |= filter->fields[i];
	return fields;
}

bool pk_filter_prepare(struct event *event, const struct pmukit_uncore_attr *attr,
		       struct obstacle *obstacle)
{
	const struct filter *filter = event->box->type->filter;
	uint64_t known = 0;

	for (unsigned int i = 0; filter && i < MAX_FILTER_FIELDS; i++)
		known |= filter->fields[i];
	obstacle->bits = attr->config1 & ~known;
	if (!obstacle->bits && !(filter && filter->has_config2))
		obstacle->bits = attr->config2;
	if (obstacle->bits) {
		obstacle->error = PMUKIT_EEXTRA;
		return false;
	}
	if (band_of(event) < NR_BANDS) {
		event->filter[0] = attr->config1 & filter->fields[band_of(event)];
	} else if (filter && filter->uses) {
		event->filter_mask = fields_obeyed(filter, attr);
		event->filter[0] = attr->config1;
		event->filter[1] = attr->config2;
	}
	if (event->filter_mask && !filter_of(event->box))
		obstacle->error = PMUKIT_ENOEVENT;
	return !obstacle->error;
}

uint64_t pk_filter_clash(const struct event *event, const struct event *other)
{
	uint64_t common = event->filter_mask & other->filter_mask;
	uint64_t bits = (event->filter[0] ^ other->filter[0]) & common;

	return bits ? bits : (event->filter[1] ^ other->filter[1]) & common;
}

/* The box has as many bands as counters, so one is always usable. */
static void choose_band(struct event *event, uint64_t in_use, uint64_t merged)
{
	const struct filter *filter = event->box->type->filter;
	unsigned int band = band_of(event);
	uint64_t value = event->filter[0] >> BAND_BITS * band;

	while ((in_use & BIT(band)) && (merged & filter->fields[band]) != value << BAND_BITS * band)
		band = (band + 1) % NR_BANDS;
	event->config = (event->config & ~EVENT_CODE) | (filter->first_band + band);
	event->filter[0] = value << BAND_BITS * band;
}

/* Running events go first, which lets them keep their bands. */
static void merge(const struct box *box, bool running, uint64_t *bands, uint64_t *merged)
{
	for_each_group(leader, box) {
		for_each_member(event, leader) {
			if (event->target == NO_COUNTER || event->running != running)
				continue;
			if (band_of(event) < NR_BANDS) {
				choose_band(event, *bands, merged[0]);
				*bands |= BIT(band_of(event));
			}
			for (unsigned int word = 0; word < FILTER_WORDS; word++)
				merged[word] |= event->filter[word];
		}
	}
}

void pk_filter_commit(struct box *box, bool force)
{
	const struct filter *filter = filter_of(box);
	uint64_t merged[FILTER_WORDS] = { 0 }, bands = 0;

	if (!filter)
		return;
	merge(box, true, &bands, merged);
	merge(box, false, &bands, merged);
	for (unsigned int i = 0; i < ARRAY_SIZE(filter->registers) && filter->registers[i]; i++) {
		uint32_t value = (uint32_t)(merged[i / 2] >> i % 2 * 32);

		if (force || value != (uint32_t)(box->filter[i / 2] >> i % 2 * 32))
			pk_box_write_filter(box, filter->registers[i], value);
	}
	__builtin_memcpy(box->filter, merged, sizeof(merged));
}
