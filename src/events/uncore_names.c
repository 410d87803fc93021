/* SPDX-License-Identifier: MIT */
/* Uncore PMUs and events by name: the driver's, and the vendors' for what the model counts. */
#include "events/uncore_names.h"

#include "base/array.h"
#include "util/pool.h"
#include "vpmu/modelled_uncore.h"

#include <string.h>

#define PREFIX	  "uncore_"
#define MAX_BOXES 288

#define DDR3_AND_4 "sandybridge-ep", "skylake-sp"
#define ZEN1_AND_2 "zen1", "zen2"
#define ZEN4_AND_5 "zen4", "zen5"

static const struct {
	const char *name;
	const char *type;
	uint64_t config;
	const char *parts[3];
} vendors[] = {
	{ "unc_m_cas_count.rd", "uncore_imc", 0x0304, { DDR3_AND_4 } },
	{ "unc_m_cas_count.wr", "uncore_imc", 0x0c04, { DDR3_AND_4 } },
	{ "unc_m_cas_count.all", "uncore_imc", 0x0f04, { DDR3_AND_4 } },
	{ "unc_m_cas_count.rd", "uncore_imc", 0x0f04, { "icelake-sp" } },
	{ "unc_m_cas_count.wr", "uncore_imc", 0x3004, { "icelake-sp" } },
	{ "unc_m_cas_count.all", "uncore_imc", 0x3f04, { "icelake-sp" } },
	{ "unc_cha_requests.reads", "uncore_cha", 0x0350, { "skylake-sp" } },
	{ "unc_cha_requests.writes", "uncore_cha", 0x0c50, { "skylake-sp" } },
	{ "unc_arb_trk_requests.all", "uncore_arb", 0x0181, { "sandybridge" } },
	{ "unc_arb_trk_requests.writes", "uncore_arb", 0x2081, { "sandybridge" } },

	{ "l3_lookup_state.all_l3_req_typs", "amd_l3", 0xff04, { ZEN1_AND_2, "zen3" } },
	{ "l3_comb_clstr_state.request_miss", "amd_l3", 0x0106, { ZEN1_AND_2 } },
	{ "l3_lookup_state.all_coherent_accesses_to_l3", "amd_l3", 0xff04, { ZEN4_AND_5 } },
	{ "l3_lookup_state.l3_hit", "amd_l3", 0xfe04, { ZEN4_AND_5 } },
	{ "l3_lookup_state.l3_miss", "amd_l3", 0x0104, { ZEN4_AND_5 } },
	{ "umc_cas_cmd.all", "amd_umc", 0x00a, { ZEN4_AND_5 } },
	{ "umc_cas_cmd.rd", "amd_umc", 0x10a, { ZEN4_AND_5 } },
	{ "umc_cas_cmd.wr", "amd_umc", 0x20a, { ZEN4_AND_5 } },
};

struct probed_uncore {
	struct probed_uncore *next;
	struct uncore_setup setup;
	struct modelled_uncore *model;
	const char *problem; /* if there is no model */
	uint32_t nr_boxes;
	struct pmukit_uncore_info boxes[MAX_BOXES];
};

/* A probe scans every PCI bus, so each part gets one, and only when it is asked about. */
static struct probed_uncore *probed_uncore(const struct pmukit_model_part *part)
{
	static struct probed_uncore *known;
	static struct pool pool;
	struct probed_uncore *uncore;

	for (uncore = known; uncore; uncore = uncore->next)
		if (uncore->setup.part == part->name)
			return uncore;
	uncore = pool_array(&pool, 1, sizeof(*uncore));
	uncore->next = known;
	known = uncore;
	uncore->setup = (struct uncore_setup){ .part = part->name, .packages = 1 };
	uncore->model = modelled_uncore_new(&uncore->setup, pool_allocator(&pool), NULL, NULL,
					    &uncore->problem);
	while (uncore->model && uncore->nr_boxes < MAX_BOXES &&
	       modelled_uncore_describe(uncore->model, uncore->nr_boxes,
					&uncore->boxes[uncore->nr_boxes]))
		uncore->nr_boxes++;
	return uncore;
}

struct modelled_uncore *uncore_to_try(const char *part, const char **problem)
{
	struct probed_uncore *uncore = probed_uncore(pmukit_model_part_named(part));

	*problem = uncore->problem;
	return uncore->model;
}

static struct {
	const char *part;
	const struct pmukit_uncore_info *boxes;
	size_t count;
} declared;

void uncore_boxes_declare(const char *part, const struct pmukit_uncore_info *boxes, size_t count)
{
	declared.part = part;
	declared.boxes = boxes;
	declared.count = count;
}

const struct pmukit_uncore_info *uncore_box_at(const char *part, size_t index)
{
	const struct pmukit_model_part *modelled = pmukit_model_part_named(part);
	const struct probed_uncore *uncore;

	if (declared.part && strcmp(declared.part, part) == 0)
		return index < declared.count ? &declared.boxes[index] : NULL;
	uncore = modelled ? probed_uncore(modelled) : NULL;
	return uncore && index < uncore->nr_boxes ? &uncore->boxes[index] : NULL;
}

static bool is_called(const char *full, const char *typed)
{
	return strcasecmp(full, typed) == 0 || (strncmp(full, PREFIX, strlen(PREFIX)) == 0 &&
						strcasecmp(full + strlen(PREFIX), typed) == 0);
}

const struct pmukit_uncore_info *uncore_pmu_find(const char *part, const char *name,
						 const char **pmu)
{
	const struct pmukit_uncore_info *box;

	for (size_t i = 0; (box = uncore_box_at(part, i)); i++) {
		*pmu = is_called(box->type, name) ? box->type : box->name;
		if (is_called(*pmu, name))
			return box;
	}
	return NULL;
}

static bool vendor_row_fits(size_t row, const char *part, const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(vendors[row].parts) && vendors[row].parts[i]; i++)
		if (strcmp(vendors[row].parts[i], part) == 0)
			return strcmp(vendors[row].type, type) == 0;
	return false;
}

bool uncore_name_at(const char *part, const struct pmukit_uncore_info *box, size_t index,
		    struct uncore_name *found)
{
	for (const struct pmukit_uncore_alias *alias = box->aliases; alias->name; alias++) {
		*found =
			(struct uncore_name){ alias->name, box->type, alias->config, alias->bytes };
		if (!index--)
			return true;
	}
	for (size_t row = 0; row < ARRAY_SIZE(vendors); row++) {
		*found = (struct uncore_name){ vendors[row].name, box->type, vendors[row].config,
					       0 };
		if (vendor_row_fits(row, part, box->type) && !index--)
			return true;
	}
	return false;
}

static bool find_in_box(const char *part, const struct pmukit_uncore_info *box, const char *name,
			struct uncore_name *found)
{
	struct uncore_name candidate;

	for (size_t i = 0; uncore_name_at(part, box, i, &candidate); i++) {
		if (strcasecmp(candidate.name, name) == 0) {
			*found = candidate;
			return true;
		}
	}
	return false;
}

bool uncore_name_find(const char *part, const struct pmukit_uncore_info *box, const char *name,
		      struct uncore_name *found)
{
	size_t types = 0;

	if (box)
		return find_in_box(part, box, name, found);
	for (size_t i = 0; (box = uncore_box_at(part, i)); i++)
		types += box->box == 0 && find_in_box(part, box, name, found);
	return types == 1;
}
