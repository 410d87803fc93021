/* SPDX-License-Identifier: MIT */
/* All that the commands know of each of the model's parts, and which processors have its PMU. */
#include "events/parts.h"

#include "base/array.h"
#include "events/cores.h"

#include <cpuid.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INTEL_VENDOR "GenuineIntel"
#define AMD_VENDOR   "AuthenticAMD"
#define HYGON_VENDOR "HygonGenuine"

/* Hygon's is Zen 1 under another name. */
#define HYGON_FAMILY 0x18

#define MAX_PROCESSORS 6

#define LEVEL_1	     "slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound"
#define LEVEL_2	     "topdown-heavy-ops,topdown-br-mispredict,topdown-fetch-lat,topdown-mem-bound"
#define DROPPING     ",int_misc.uop_dropping"
#define ICE_LAKE_TMA LEVEL_1 DROPPING ",int_misc.clears_count"
#define RAPIDS_TMA   LEVEL_1 "," LEVEL_2 DROPPING
#define GRACEMONT_TMA \
	"topdown_retiring.all,topdown_fe_bound.all,topdown_be_bound.all,cpu_clk_unhalted.core"
#define CRESTMONT_TMA                                                                  \
	"topdown_be_bound.all_p,topdown_bad_speculation.all_p,topdown_fe_bound.all_p," \
	"topdown_retiring.all_p,cpu_clk_unhalted.core"
#define SKYMONT_TMA                                                                  \
	"topdown_be_bound.all_p,topdown_bad_speculation.all_p,topdown_fe_bound.all," \
	"topdown_retiring.all,cpu_clk_unhalted.core"

/* A range of models in the part's family. Its names stand for the first, at this stepping. */
struct processor {
	uint8_t model, last_model, stepping;
	const char *names[4];
	const char *pfm; /* in place of the part's */
};

/*
 * A part is one row, and parts are suggested in this order. Where ranges overlap the first holds,
 * so a hybrid's CPUID stands for its P-cores.
 */
static const struct part {
	const char *name;    /* as the model has it */
	unsigned int core;   /* whose event names it has */
	const char *pfm;     /* libpfm4's PMU, if any release has one */
	const char *topdown; /* the events of perf stat's default metrics */
	struct processor processors[MAX_PROCESSORS];
} parts[] = {
	/* clang-format off */
	{ "sapphirerapids", SPR, "spr", RAPIDS_TMA, {
		{ 0x8f, 0x8f, 8, { "spr" }, NULL },
		{ 0xcf, 0xcf, 2, { "emeraldrapids", "emr" }, NULL } } },
	{ "graniterapids", GNR, "gnr", RAPIDS_TMA, {
		{ 0xad, 0xae, 1, { "gnr" }, NULL } } },
	{ "alderlake-p", GLC, "adl_glc", LEVEL_1 DROPPING, {
		{ 0x97, 0x97, 2, { "alderlake", "adl", "goldencove" }, NULL },
		{ 0x9a, 0x9a, 3, { NULL }, NULL },
		{ 0xb7, 0xb7, 1, { "raptorlake", "rpl", "raptorcove" }, NULL },
		{ 0xba, 0xba, 2, { NULL }, NULL },
		{ 0xbf, 0xbf, 2, { NULL }, NULL },
		{ 0xd7, 0xd7, 0, { "bartlettlake" }, NULL } } },
	{ "icelake-sp", ICX, "icx", ICE_LAKE_TMA, {
		{ 0x6a, 0x6a, 6, { "icelakex", "icx", "icelake-server" }, NULL },
		{ 0x6c, 0x6c, 1, { "icelake-d" }, NULL } } },
	{ "icelake", ICL, "icl", ICE_LAKE_TMA, {
		{ 0x7e, 0x7e, 5, { "icl", "icelake-client" }, NULL },
		{ 0x7d, 0x7d, 5, { NULL }, NULL },
		{ 0x8c, 0x8d, 1, { "tigerlake", "tgl" }, NULL },
		{ 0xa7, 0xa7, 1, { "rocketlake", "rkl" }, NULL } } },
	{ "skylake", SKL, "skl", NULL, {
		{ 0x5e, 0x5e, 3, { "skl" }, NULL },
		{ 0x4e, 0x4e, 3, { NULL }, NULL },
		{ 0x9e, 0x9e, 9, { "kabylake", "kbl", "coffeelake", "cfl" }, NULL },
		{ 0x8e, 0x8e, 11, { "whiskeylake", "amberlake" }, NULL },
		{ 0xa5, 0xa6, 3, { "cometlake", "cml" }, NULL } } },
	{ "skylake-sp", SKX, "skx", NULL, {
		{ 0x55, 0x55, 4, { "skylakex", "skx", "skylake-avx512" }, NULL },
		{ 0x55, 0x55, 7, { "cascadelake", "cascadelakex", "clx" }, "clx" },
		{ 0x55, 0x55, 11, { "cooperlake", "cpx" }, "clx" } } },
	{ "broadwell", BDW, "bdw", NULL, {
		{ 0x3d, 0x3d, 4, { "bdw" }, NULL },
		{ 0x47, 0x47, 1, { NULL }, NULL },
		{ 0x4f, 0x4f, 1, { "broadwell-ep", "broadwellx", "bdx" }, "bdw_ep" },
		{ 0x56, 0x56, 2, { "broadwell-de" }, NULL } } },
	{ "haswell", HSW, "hsw", NULL, {
		{ 0x3c, 0x3c, 3, { "hsw" }, NULL },
		{ 0x3f, 0x3f, 2, { "haswell-ep", "haswellx", "hsx" }, "hsw_ep" },
		{ 0x45, 0x46, 1, { NULL }, NULL } } },
	{ "ivybridge", IVB, "ivb", NULL, {
		{ 0x3a, 0x3a, 9, { "ivb" }, NULL },
		{ 0x3e, 0x3e, 4, { "ivytown", "ivt", "ivybridge-ep" }, "ivb_ep" } } },
	{ "sandybridge", SNB, "snb", NULL, {
		{ 0x2a, 0x2a, 7, { "snb" }, NULL } } },
	{ "sandybridge-ep", JKT, "snb_ep", NULL, {
		{ 0x2d, 0x2d, 7, { "jaketown", "jkt", "snb-ep" }, NULL } } },
	{ "meteorlake-p", MTL, NULL, LEVEL_1 DROPPING, {
		{ 0xaa, 0xaa, 4, { "meteorlake", "mtl", "redwoodcove" }, NULL },
		{ 0xac, 0xac, 0, { NULL }, NULL },
		{ 0xb5, 0xb5, 0, { "arrowlake-u" }, NULL } } },
	{ "lunarlake-p", LNL, NULL, LEVEL_1, {
		{ 0xbd, 0xbd, 1, { "lunarlake", "lnl", "lioncove" }, NULL } } },
	{ "arrowlake-p", ARL, NULL, LEVEL_1, {
		{ 0xc6, 0xc6, 2, { "arrowlake", "arl" }, NULL },
		{ 0xc5, 0xc5, 2, { "arrowlake-h" }, NULL } } },
	{ "pantherlake-p", PTL, NULL, NULL, {
		{ 0xcc, 0xcc, 3, { "pantherlake", "ptl", "cougarcove" }, NULL },
		{ 0xd5, 0xd5, 1, { "wildcatlake" }, NULL },
		{ 0xe5, 0xe5, 0, { NULL }, NULL } } },
	{ "alderlake-e", GRT, "adl_grt", GRACEMONT_TMA, {
		{ 0x97, 0x97, 2, { "gracemont" }, NULL },
		{ 0xbe, 0xbe, 0, { "alderlake-n" }, NULL } } },
	{ "sierraforest", SRF, NULL, NULL, {
		{ 0xaf, 0xaf, 3, { "srf" }, NULL },
		{ 0xb6, 0xb6, 4, { "grandridge" }, NULL } } },
	{ "meteorlake-e", MTE, NULL, CRESTMONT_TMA, {
		{ 0xaa, 0xaa, 4, { "crestmont" }, NULL } } },
	{ "lunarlake-e", LNE, NULL, SKYMONT_TMA, {
		{ 0xbd, 0xbd, 1, { "skymont" }, NULL } } },
	{ "arrowlake-e", ARE, NULL, SKYMONT_TMA, {
		{ 0xc6, 0xc6, 2, { NULL }, NULL } } },
	{ "pantherlake-e", PTE, NULL, NULL, {
		{ 0xcc, 0xcc, 3, { "darkmont" }, NULL } } },
	{ "zen5", ZEN5, "amd64_fam1ah_zen5", NULL, {
		{ 0x02, 0x02, 1, { "turin", "znver5" }, NULL },
		{ 0x44, 0x44, 0, { "graniteridge" }, NULL },
		{ 0x00, 0x2f, 0, { NULL }, NULL },
		{ 0x40, 0x4f, 0, { NULL }, NULL },
		{ 0x60, 0x7f, 0, { NULL }, NULL },
		{ 0xd0, 0xd7, 0, { NULL }, NULL } } },
	{ "zen4", ZEN4, "amd64_fam19h_zen4", NULL, {
		{ 0x11, 0x11, 1, { "genoa", "znver4" }, NULL },
		{ 0x61, 0x61, 2, { "raphael" }, NULL },
		{ 0xa0, 0xaf, 2, { "bergamo", "siena" }, NULL },
		{ 0x10, 0x1f, 0, { NULL }, NULL },
		{ 0x60, 0xaf, 0, { NULL }, NULL } } },
	{ "zen3", ZEN3, "amd64_fam19h_zen3", NULL, {
		{ 0x01, 0x01, 1, { "milan", "znver3" }, NULL },
		{ 0x21, 0x21, 0, { "vermeer" }, NULL },
		{ 0x50, 0x50, 0, { "cezanne" }, NULL },
		{ 0x00, 0x0f, 0, { NULL }, NULL },
		{ 0x20, 0x5f, 0, { NULL }, NULL } } },
	{ "zen2", ZEN2, "amd64_fam17h_zen2", NULL, {
		{ 0x31, 0x31, 0, { "rome", "znver2" }, NULL },
		{ 0x71, 0x71, 0, { "matisse" }, NULL },
		{ 0x30, 0x4f, 0, { NULL }, NULL },
		{ 0x60, 0xff, 0, { NULL }, NULL } } },
	{ "zen1", ZEN1, "amd64_fam17h_zen1", NULL, {
		{ 0x01, 0x01, 2, { "zen", "naples", "znver1" }, NULL },
		{ 0x00, 0x2f, 0, { NULL }, NULL },
		{ 0x50, 0x5f, 0, { NULL }, NULL } } },
	{ "zen6", ZEN6, NULL, NULL, {
		{ 0x50, 0x5f, 0, { "znver6" }, NULL },
		{ 0x80, 0xaf, 0, { NULL }, NULL },
		{ 0xc0, 0xcf, 0, { NULL }, NULL },
		{ 0xd8, 0xef, 0, { NULL }, NULL } } },
	{ "fam15h", F15H, "amd64_fam15h_interlagos", NULL, {
		{ 0x01, 0x01, 2, { "bulldozer", "interlagos" }, NULL },
		{ 0x02, 0x02, 0, { "piledriver" }, NULL },
		{ 0x30, 0x3f, 1, { "steamroller" }, NULL },
		{ 0x60, 0x7f, 1, { "excavator" }, NULL },
		{ 0x00, 0xff, 0, { NULL }, NULL } } },
	/* clang-format on */
};

/* Later ones of Intel's family 6. They have event files, but no model. */
static const struct {
	const char *name;
	uint8_t model;
} unmodelled[] = { { "clearwaterforest", 0xdd } };

#define for_each_part(row) \
	for (const struct part *(row) = parts; (row) < parts + ARRAY_SIZE(parts); (row)++)
#define for_each_processor(each, row)                            \
	for (const struct processor *(each) = (row)->processors; \
	     (each) < (row)->processors + MAX_PROCESSORS && (each)->last_model; (each)++)

static const struct part *row_named(const char *name)
{
	static const struct part none;

	for_each_part(row)
		if (strcmp(name, row->name) == 0)
			return row;
	return &none;
}

unsigned int core_of(const char *part)
{
	return row_named(part)->core;
}

const char *part_default_topdown(const char *part)
{
	return row_named(part)->topdown;
}

const char *suggested_part_at(size_t index)
{
	return index < ARRAY_SIZE(parts) ? parts[index].name : NULL;
}

/* The two types of core in a hybrid are two parts with one identity. */
const struct pmukit_model_part *part_other_half(const struct pmukit_model_part *part)
{
	const struct pmukit_model_part *other = NULL;

	for (size_t i = 0; part && (other = pmukit_model_part_at(i)); i++)
		if (other != part && other->family == part->family && other->model == part->model)
			break;
	return other;
}

bool part_is_e_core(const char *part)
{
	return (core_of(part) & SMALL_CORE) && part_other_half(pmukit_model_part_named(part));
}

const char *part_pmu_name(const char *part)
{
	if (!part_other_half(pmukit_model_part_named(part)))
		return "cpu";
	return part_is_e_core(part) ? "cpu_atom" : "cpu_core";
}

const char *cpu_id_text(const struct cpu_id *id, char text[CPU_ID_TEXT_SIZE])
{
	snprintf(text, CPU_ID_TEXT_SIZE, "%s-%u-%X-%X", id->vendor, id->family, id->model,
		 id->stepping);
	return text;
}

void cpu_id_decode(struct cpu_id *id, const uint32_t leaf_0[4], uint32_t signature)
{
	const uint32_t vendor[] = { leaf_0[1], leaf_0[3], leaf_0[2] };

	*id = (struct cpu_id){
		.family = signature >> 8 & 0xf,
		.model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0),
		.stepping = signature & 0xf,
	};
	if (id->family == 0xf)
		id->family += signature >> 20 & 0xff;
	memcpy(id->vendor, vendor, sizeof(vendor));
}

void cpu_id_of_this_machine(struct cpu_id *id)
{
	uint32_t leaf_0[4], leaf_1[4];

	__cpuid(0, leaf_0[0], leaf_0[1], leaf_0[2], leaf_0[3]);
	__cpuid(1, leaf_1[0], leaf_1[1], leaf_1[2], leaf_1[3]);
	cpu_id_decode(id, leaf_0, leaf_1[0]);
}

static const char *vendor_of(const struct pmukit_model_part *part)
{
	return part->vendor == PMUKIT_MODEL_AMD ? AMD_VENDOR : INTEL_VENDOR;
}

static bool identify(struct cpu_id *id, const struct pmukit_model_part *part, unsigned int model,
		     unsigned int stepping)
{
	*id = (struct cpu_id){ .family = part->family, .model = model, .stepping = stepping };
	id->e_core = part_is_e_core(part->name);
	snprintf(id->vendor, sizeof(id->vendor), "%s", vendor_of(part));
	return true;
}

/* "Sapphire Rapids" and skylake_sp will do. */
static bool same_name(const char *a, const char *b)
{
	static const char ignored[] = " \t\r\n-_";

	for (;; a++, b++) {
		a += strspn(a, ignored);
		b += strspn(b, ignored);
		if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return !*a && !*b;
	}
}

static bool take_number(const char **text, int base, unsigned long most, unsigned int *number)
{
	unsigned long value;
	char *end;

	if (**text != '-' || !isxdigit((unsigned char)(*text)[1]))
		return false;
	value = strtoul(*text + 1, &end, base);
	if (end == *text + 1 || value > most)
		return false;
	*number = (unsigned int)value;
	*text = end;
	return true;
}

static bool parse_cpu_id(const char *text, const char *vendor, struct cpu_id *id)
{
	text += strspn(text, " \t");
	if (strncasecmp(text, vendor, strlen(vendor)) != 0)
		return false;
	text += strlen(vendor);
	*id = (struct cpu_id){ 0 };
	snprintf(id->vendor, sizeof(id->vendor), "%s", vendor);
	return take_number(&text, 10, 0x10e, &id->family) &&
	       take_number(&text, 16, 0xff, &id->model) &&
	       (*text != '-' || take_number(&text, 16, 0xf, &id->stepping)) && same_name(text, "");
}

bool cpu_id_named(const char *name, struct cpu_id *id)
{
	const struct pmukit_model_part *part;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++)
		if (same_name(name, part->name))
			return identify(id, part, part->model, part->stepping);
	for_each_part(row)
		for_each_processor(processor, row)
			for (size_t i = 0; i < ARRAY_SIZE(processor->names) && processor->names[i];
			     i++)
				if (same_name(name, processor->names[i]))
					return identify(id, pmukit_model_part_named(row->name),
							processor->model, processor->stepping);
	for (size_t i = 0; i < ARRAY_SIZE(unmodelled); i++) {
		*id = (struct cpu_id){ .vendor = INTEL_VENDOR,
				       .family = 6,
				       .model = unmodelled[i].model };
		if (same_name(name, unmodelled[i].name))
			return true;
	}
	if (!same_name(name, "host"))
		return parse_cpu_id(name, INTEL_VENDOR, id) || parse_cpu_id(name, AMD_VENDOR, id) ||
		       parse_cpu_id(name, HYGON_VENDOR, id);
	cpu_id_of_this_machine(id);
	return true;
}

static bool covers(const struct processor *processor, const struct cpu_id *id)
{
	return id->model >= processor->model && id->model <= processor->last_model;
}

const struct pmukit_model_part *part_of(const struct cpu_id *id)
{
	if (strcmp(id->vendor, HYGON_VENDOR) == 0)
		return id->family == HYGON_FAMILY ? pmukit_model_part_named("zen1") : NULL;
	for_each_part(row) {
		const struct pmukit_model_part *part = pmukit_model_part_named(row->name);

		if (strcmp(id->vendor, vendor_of(part)) != 0 || id->family != part->family)
			continue;
		for_each_processor(processor, row)
			if (covers(processor, id))
				return id->e_core && !(row->core & SMALL_CORE)
					       ? part_other_half(part)
					       : part;
	}
	return NULL;
}

/* Where a model has several rows, it has that of the nearest stepping at or above its own. */
const char *part_pfm_name(const struct cpu_id *id)
{
	const struct pmukit_model_part *part = part_of(id);
	const struct part *row = row_named(part ? part->name : "");
	const char *pfm = NULL;

	for_each_processor(processor, row) {
		if (!covers(processor, id))
			continue;
		pfm = processor->pfm;
		if (id->stepping <= processor->stepping)
			break;
	}
	return pfm ? pfm : row->pfm;
}

const char *part_alias_at(const struct pmukit_model_part *part, size_t index)
{
	const struct part *row = row_named(part->name);

	for_each_processor(processor, row)
		for (size_t i = 0; i < ARRAY_SIZE(processor->names) && processor->names[i]; i++)
			if (!index--)
				return processor->names[i];
	return NULL;
}
