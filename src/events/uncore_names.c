/* SPDX-License-Identifier: MIT */
/* Uncore PMUs and events by name: the driver's, and the vendors' for what the model counts. */
#include "events/uncore_names.h"

#include "base/array.h"
#include "events/cores.h"
#include "util/pool.h"
#include "vpmu/modelled_uncore.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define PREFIX	  "uncore_"
#define MAX_BOXES 288

/* What perf adds to cas_count_read or cas_count_write for each of a memory channel's two
 * sub-channels. */
#define SUM_PREFIX  "cas_count_"
#define FIRST_HALF  "_sch0"
#define SECOND_HALF "_sch1"

#define SUB_CHANNELS (GNR | SRF)
#define WITH_TABLES  (RAPIDS | SRF)

static const struct {
	const char *name;
	const char *type;
	uint64_t config;
	unsigned int cores;
} vendors[] = {
	{ "unc_m_cas_count.rd", "uncore_imc", 0x0304, JKT | SKX },
	{ "unc_m_cas_count.wr", "uncore_imc", 0x0c04, JKT | SKX },
	{ "unc_m_cas_count.all", "uncore_imc", 0x0f04, JKT | SKX },
	{ "unc_m_cas_count.rd", "uncore_imc", 0x0f04, ICX },
	{ "unc_m_cas_count.wr", "uncore_imc", 0x3004, ICX },
	{ "unc_m_cas_count.all", "uncore_imc", 0x3f04, ICX },
	{ "unc_cha_requests.reads", "uncore_cha", 0x0350, SKX | WITH_TABLES },
	{ "unc_cha_requests.writes", "uncore_cha", 0x0c50, SKX | WITH_TABLES },
	{ "unc_m_cas_count.rd", "uncore_imc", 0xcf05, SPR },
	{ "unc_m_cas_count.wr", "uncore_imc", 0xf005, SPR },
	{ "unc_m_cas_count.all", "uncore_imc", 0xff05, SPR },
	{ "unc_m_cas_count_sch0.rd", "uncore_imc", 0xcf05, SUB_CHANNELS },
	{ "unc_m_cas_count_sch0.wr", "uncore_imc", 0xf005, SUB_CHANNELS },
	{ "unc_m_cas_count_sch0.all", "uncore_imc", 0xff05, SUB_CHANNELS },
	{ "unc_m_cas_count_sch1.rd", "uncore_imc", 0xcf06, SUB_CHANNELS },
	{ "unc_m_cas_count_sch1.wr", "uncore_imc", 0xf006, SUB_CHANNELS },
	{ "unc_m_cas_count_sch1.all", "uncore_imc", 0xff06, SUB_CHANNELS },
	{ "unc_cha_tor_inserts.ia_miss", "uncore_cha", 0xc001fe00000135, WITH_TABLES },
	{ "unc_cha_tor_inserts.ia_miss_crd", "uncore_cha", 0xc80ffe00000135, WITH_TABLES },
	{ "unc_cha_tor_inserts.ia_miss_rfo", "uncore_cha", 0xc807fe00000135, WITH_TABLES },
	{ "unc_cha_tor_inserts.ia_miss_drd", "uncore_cha", 0xc817fe00000135, RAPIDS },
	{ "unc_cha_tor_inserts.ia_miss_drd_opt", "uncore_cha", 0xc827fe00000135, SRF },
	{ "unc_arb_trk_requests.all", "uncore_arb", 0x0181, SNB },
	{ "unc_arb_trk_requests.writes", "uncore_arb", 0x2081, SNB },

	{ "l3_lookup_state.all_l3_req_typs", "amd_l3", 0xff04, ZEN1 | ZEN2 | ZEN3 },
	{ "l3_comb_clstr_state.request_miss", "amd_l3", 0x0106, ZEN1 | ZEN2 },
	{ "l3_lookup_state.all_coherent_accesses_to_l3", "amd_l3", 0xff04, ZEN4 | ZEN5 },
	{ "l3_lookup_state.l3_hit", "amd_l3", 0xfe04, ZEN4 | ZEN5 },
	{ "l3_lookup_state.l3_miss", "amd_l3", 0x0104, ZEN4 | ZEN5 },
	{ "umc_cas_cmd.all", "amd_umc", 0x00a, ZEN4 | ZEN5 },
	{ "umc_cas_cmd.rd", "amd_umc", 0x10a, ZEN4 | ZEN5 },
	{ "umc_cas_cmd.wr", "amd_umc", 0x20a, ZEN4 | ZEN5 },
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
	box_lister *box_at;
	void *context;
} declared;

void uncore_boxes_declare(const char *part, box_lister *box_at, void *context)
{
	declared.part = part;
	declared.box_at = box_at;
	declared.context = context;
}

const struct pmukit_uncore_info *uncore_box_at(const char *part, size_t index)
{
	const struct pmukit_model_part *modelled = pmukit_model_part_named(part);
	const struct probed_uncore *uncore;

	if (declared.part && strcmp(declared.part, part) == 0)
		return declared.box_at(declared.context, index);
	uncore = modelled ? probed_uncore(modelled) : NULL;
	return uncore && index < uncore->nr_boxes ? &uncore->boxes[index] : NULL;
}

static bool starts_with(const char *text, const char *start)
{
	return strncasecmp(text, start, strlen(start)) == 0;
}

/* As imc and imc_0 are, for uncore_imc. */
static bool is_short_for(const char *type, const char *name)
{
	if (!starts_with(type, PREFIX) || !starts_with(name, type + strlen(PREFIX)))
		return false;
	name += strlen(type + strlen(PREFIX));
	return !name[strspn(name, "_0123456789")];
}

bool uncore_name_is_reserved(const char *part, const char *name)
{
	const struct pmukit_uncore_model_part *modelled = pmukit_uncore_model_part_named(part);
	const struct pmukit_uncore_model_type *type;

	for (size_t i = 0; (type = pmukit_uncore_model_type_at(modelled, i)); i++)
		if (is_short_for(type->name, name))
			return true;
	for (size_t row = 0; row < ARRAY_SIZE(vendors); row++)
		if (strcasecmp(vendors[row].name, name) == 0)
			return true;
	return starts_with(name, "unc") || starts_with(name, "amd_") ||
	       starts_with(name, SUM_PREFIX);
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
	return (vendors[row].cores & core_of(part)) && strcmp(vendors[row].type, type) == 0;
}

static const struct pmukit_uncore_alias *find_alias(const struct pmukit_uncore_info *box,
						    const char *name, const char *suffix)
{
	for (const struct pmukit_uncore_alias *alias = box->aliases; alias->name; alias++)
		if (strncmp(alias->name, name, strlen(name)) == 0 &&
		    strcmp(alias->name + strlen(name), suffix) == 0)
			return alias;
	return NULL;
}

/* Where perf names only a channel's two halves, its older name stands for their sum. */
static bool sum_of_halves(const struct pmukit_uncore_info *box, const char *name,
			  struct uncore_name *found)
{
	const struct pmukit_uncore_alias *first = find_alias(box, name, FIRST_HALF);
	const struct pmukit_uncore_alias *second = find_alias(box, name, SECOND_HALF);

	if (first && second)
		*found = (struct uncore_name){ name, box->type, first->config,
					       first->config ^ second->config, first->bytes };
	return first && second;
}

bool uncore_name_at(const char *part, const struct pmukit_uncore_info *box, size_t index,
		    struct uncore_name *found)
{
	static const char *const sums[] = { SUM_PREFIX "read", SUM_PREFIX "write" };

	for (const struct pmukit_uncore_alias *alias = box->aliases; alias->name; alias++) {
		*found = (struct uncore_name){ alias->name, box->type, alias->config, 0,
					       alias->bytes };
		if (!index--)
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		if (sum_of_halves(box, sums[i], found) && !index--)
			return true;
	for (size_t row = 0; row < ARRAY_SIZE(vendors); row++) {
		*found = (struct uncore_name){ vendors[row].name, box->type, vendors[row].config, 0,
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
	const char *last = NULL;
	size_t types = 0;

	if (box)
		return find_in_box(part, box, name, found);
	for (size_t i = 0; (box = uncore_box_at(part, i)); last = box->type, i++)
		types += box->type != last && find_in_box(part, box, name, found);
	return types == 1;
}

/* @text has @size bytes. A label that a name= term has replaced stays. */
static void name_half(char *text, size_t size, const char *suffix)
{
	char rest[EVENT_LABEL_SIZE + EVENT_SUFFIX_SIZE], *end = strcasestr(text, SUM_PREFIX);

	if (!end)
		return;
	for (end += strlen(SUM_PREFIX); isalpha((unsigned char)*end);)
		end++;
	snprintf(rest, sizeof(rest), "%s", end);
	snprintf(end, size - (size_t)(end - text), "%s%s", suffix, rest);
}

size_t event_split_twins(const struct event *event, struct event *halves)
{
	halves[0] = *event;
	if (!event->twin)
		return 1;
	halves[1] = *event;
	halves[1].code.config ^= event->twin;
	halves[1].joins_group = event->in_braces || event->joins_group;
	for (size_t i = 0; i < 2; i++) {
		const char *suffix = i ? SECOND_HALF : FIRST_HALF;

		halves[i].twin = 0;
		name_half(halves[i].label, sizeof(halves[i].label), suffix);
		name_half(halves[i].spelling, sizeof(halves[i].spelling), suffix);
	}
	return 2;
}
