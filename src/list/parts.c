/* SPDX-License-Identifier: MIT */
/* The parts, with their other names and what they have. */
#include "list/listing.h"

#include "base/array.h"
#include "events/parts.h"

#include <string.h>

static json_t *facilities_of(const struct pmukit_model_part *part)
{
	static const struct {
		enum pmukit_model_facility bit;
		const char *name;
	} facilities[] = {
		{ PMUKIT_MODEL_HAS_SMT, "SMT" },	 { PMUKIT_MODEL_HAS_PEBS, "PEBS" },
		{ PMUKIT_MODEL_HAS_LBR, "LBR" },	 { PMUKIT_MODEL_HAS_BRS, "BRS" },
		{ PMUKIT_MODEL_HAS_IBS, "IBS" },	 { PMUKIT_MODEL_HAS_TSX, "TSX" },
		{ PMUKIT_MODEL_HAS_TOPDOWN, "topdown" },
	};
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(facilities); i++)
		if (part->facilities & facilities[i].bit)
			json_array_append_new(names, json_string(facilities[i].name));
	return names;
}

static json_t *describe(const struct pmukit_model_part *part, const struct pmukit_model_part *host)
{
	char text[CPU_ID_TEXT_SIZE];
	json_t *aliases = json_array();
	const char *alias;
	struct cpu_id id;

	for (size_t i = 0; (alias = part_alias_at(part, i)); i++)
		json_array_append_new(aliases, json_string(alias));
	cpu_id_named(part->name, &id);
	return json_pack("{ss ss ss so so sb}", "name", part->name, "description", part->title,
			 "cpuid", cpu_id_text(&id, text), "aliases", aliases, "facilities",
			 facilities_of(part), "this_machine", part == host);
}

static bool is_wanted(const struct listing *listing, const struct pmukit_model_part *part)
{
	const char *alias;
	struct cpu_id id;

	for (size_t i = 0; (alias = part_alias_at(part, i)); i++)
		if (listing_matches(listing, alias, strlen(alias)))
			return true;
	for (size_t i = 0; i < listing->nr_patterns; i++)
		if (cpu_id_named(listing->patterns[i], &id) && part_of(&id) == part)
			return true;
	return listing_matches(listing, part->name, strlen(part->name));
}

json_t *list_parts(const struct listing *listing)
{
	const struct pmukit_model_part *part;
	json_t *parts = json_array();
	struct cpu_id host;

	cpu_id_of_this_machine(&host);
	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++)
		if (is_wanted(listing, part))
			json_array_append_new(parts, describe(part, part_of(&host)));
	return parts;
}
