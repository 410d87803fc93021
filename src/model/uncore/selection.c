/* SPDX-License-Identifier: MIT */
/* From an encoding and its filter to the lines or the clock that it counts. */
#include "machine.h"

#define FIRST_BAND_CODE	  0x0b
#define BANDS		  4
#define PACKET_MATCH_CODE 0x38
#define CHANNEL_IN_CODE	  (BITS(7, 6) | BITS(37, 32))

static uint64_t fields_used(const struct box_type *type, uint64_t config)
{
	uint64_t fields = 0;

	for (const struct filter_use *use = type->filter_uses; use && use->fields; use++)
		if ((config & use->mask) == use->config)
			fields |= use->fields;
	return fields;
}

struct selection pmodel_uncore_select(const struct box_type *type, uint64_t config, uint64_t filter,
				      uint64_t mask)
{
	uint64_t code = config & CONTROL_CODE;
	uint64_t band = code - FIRST_BAND_CODE;

	config &= ~(type->enable | type->reset);
	if (type->traits & TRAIT_BANDS && band < BANDS)
		return (struct selection){ config - band, filter >> 8 * band & 0xff, 0 };
	if (type->traits & TRAIT_PACKET_MATCH && code == PACKET_MATCH_CODE)
		return (struct selection){ config, filter, mask };
	if (type->traits & TRAIT_L3_NUMBERS) {
		if (config & L3_19H_ALL_CORES)
			config &= ~L3_19H_CORE;
		if (config & L3_19H_ALL_SLICES)
			config &= ~L3_19H_SLICE;
	}
	return (struct selection){ config, filter & fields_used(type, config), 0 };
}

struct selection pmodel_uncore_select_event(const struct box_type *type,
					    const struct pmukit_uncore_model_event *event)
{
	uint64_t config = event->config;

	if (type->traits & TRAIT_L3_MASKS) {
		config |= config & L3_17H_SLICES ? 0 : L3_17H_SLICES;
		config |= config & L3_17H_THREADS ? 0 : L3_17H_THREADS;
	}
	if (type->traits & TRAIT_L3_NUMBERS && !(config & L3_19H_THREADS))
		config |= L3_19H_WHOLE;
	if (type->traits & TRAIT_NUMBERED_COUNTERS && config - 1 < type->public.free_running)
		config = pmodel_uncore_free_config(type, (unsigned int)config - 1);
	return pmodel_uncore_select(type, config, event->config1, event->config2);
}

uint64_t pmodel_uncore_free_config(const struct box_type *type, unsigned int counter)
{
	const struct free_run *run = type->free_runs;

	for (; counter >= run->count; run++)
		counter -= run->count;
	return FREE_CONFIG(run->umask + counter);
}

/* The data fabric is one box, whose events each watch one channel. */
static bool choose_channel(const struct pmukit_uncore_model *model, uint64_t config,
			   struct feed *feed)
{
	uint64_t channel = FIELD(config, 37, 32) << 2 | FIELD(config, 7, 6);
	uint64_t present = model->options.present | (BIT(model->part->channels) - 1);

	if (channel >= 32 || !(present & BIT(channel)))
		return false;
	feed->first_lane = count_ones(present & (BIT(channel) - 1));
	feed->lanes = count_ones(present);
	return true;
}

bool pmodel_uncore_feed(const struct pmukit_uncore_model *model, const struct box_type *type,
			uint32_t number, const struct selection *selection, struct feed *feed)
{
	uint32_t own = type->channels ? type->channels : 1;
	uint64_t config = selection->config;

	*feed = (struct feed){ .first_lane = number * own,
			       .own_lanes = own,
			       .lanes = pmodel_uncore_population(&model->options, type) * own };
	if (config == FIXED_CONFIG && !has_fixed_counter(type, number))
		return false;
	if (type->traits & TRAIT_CHANNEL_IN_CODE) {
		if (!choose_channel(model, config, feed))
			return false;
		config &= ~CHANNEL_IN_CODE;
	}
	for (const struct box_event *row = type->events; row && (row->streams || row->mhz); row++) {
		if (row->config == config &&
		    row->filter == (selection->filter & ~row->filter_idle)) {
			feed->streams = row->streams;
			feed->mhz = row->mhz;
			if (row->lane) {
				feed->first_lane += row->lane - 1U;
				feed->own_lanes = 1;
			}
			return true;
		}
	}
	return false;
}

/* Line n goes to lane n modulo the number of lanes. */
static uint64_t share(const struct feed *feed, uint64_t lines)
{
	uint64_t last_round = lines % feed->lanes;

	return lines / feed->lanes * feed->own_lanes +
	       at_most(last_round - at_most(last_round, feed->first_lane), feed->own_lanes);
}

uint64_t pmodel_uncore_amount(const struct feed *feed, const struct totals *totals)
{
	uint64_t amount = rescale(totals->nanoseconds, feed->mhz, 1000);

	for (unsigned int stream = 0; stream < STREAMS; stream++)
		if (feed->streams & BIT(stream))
			amount += share(feed, totals->lines[stream]);
	return amount;
}
