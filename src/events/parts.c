/* SPDX-License-Identifier: MIT */
/* Which of the model's parts has the PMU of each processor that was sold. */
#include "events/parts.h"

#include "base/array.h"

#include <cpuid.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INTEL  "GenuineIntel"
#define AMD    "AuthenticAMD"
#define E_CORE "alderlake-e"

/* The first row that fits a CPUID holds. A name stands for its row's first model. */
static const struct processor {
	const char *part;
	uint8_t family, model, last_model, stepping;
	const char *names[4];
} processors[] = {
	{ "sandybridge", 6, 0x2a, 0x2a, 7, { "snb" } },
	{ "sandybridge-ep", 6, 0x2d, 0x2d, 7, { "jaketown", "jkt", "snb-ep" } },
	{ "ivybridge", 6, 0x3a, 0x3a, 9, { "ivb" } },
	{ "ivybridge", 6, 0x3e, 0x3e, 4, { "ivytown", "ivt", "ivybridge-ep" } },
	{ "haswell", 6, 0x3c, 0x3c, 3, { "hsw" } },
	{ "haswell", 6, 0x3f, 0x3f, 2, { "haswell-ep", "haswellx", "hsx" } },
	{ "haswell", 6, 0x45, 0x46, 1, { NULL } },
	{ "broadwell", 6, 0x3d, 0x3d, 4, { "bdw" } },
	{ "broadwell", 6, 0x47, 0x47, 1, { NULL } },
	{ "broadwell", 6, 0x4f, 0x4f, 1, { "broadwell-ep", "broadwellx", "bdx" } },
	{ "broadwell", 6, 0x56, 0x56, 2, { "broadwell-de" } },
	{ "skylake", 6, 0x5e, 0x5e, 3, { "skl" } },
	{ "skylake", 6, 0x4e, 0x4e, 3, { NULL } },
	{ "skylake", 6, 0x9e, 0x9e, 9, { "kabylake", "kbl", "coffeelake", "cfl" } },
	{ "skylake", 6, 0x8e, 0x8e, 11, { "whiskeylake", "amberlake" } },
	{ "skylake", 6, 0xa5, 0xa6, 3, { "cometlake", "cml" } },
	{ "skylake-sp", 6, 0x55, 0x55, 4, { "skylakex", "skx", "skylake-avx512" } },
	{ "skylake-sp", 6, 0x55, 0x55, 7, { "cascadelake", "cascadelakex", "clx" } },
	{ "skylake-sp", 6, 0x55, 0x55, 11, { "cooperlake", "cpx" } },
	{ "icelake", 6, 0x7e, 0x7e, 5, { "icl", "icelake-client" } },
	{ "icelake", 6, 0x7d, 0x7d, 5, { NULL } },
	{ "icelake", 6, 0x8c, 0x8d, 1, { "tigerlake", "tgl" } },
	{ "icelake", 6, 0xa7, 0xa7, 1, { "rocketlake", "rkl" } },
	{ "icelake-sp", 6, 0x6a, 0x6a, 6, { "icelakex", "icx", "icelake-server" } },
	{ "icelake-sp", 6, 0x6c, 0x6c, 1, { "icelake-d" } },
	{ "sapphirerapids", 6, 0x8f, 0x8f, 8, { "spr" } },
	{ "sapphirerapids", 6, 0xcf, 0xcf, 2, { "emeraldrapids", "emr" } },
	{ "graniterapids", 6, 0xad, 0xae, 1, { "gnr" } },
	{ "alderlake-p", 6, 0x97, 0x97, 2, { "alderlake", "adl", "goldencove" } },
	{ "alderlake-p", 6, 0x9a, 0x9a, 3, { NULL } },
	{ "alderlake-p", 6, 0xb7, 0xb7, 1, { "raptorlake", "rpl", "raptorcove" } },
	{ "alderlake-p", 6, 0xba, 0xba, 2, { NULL } },
	{ "alderlake-p", 6, 0xbf, 0xbf, 2, { NULL } },
	{ E_CORE, 6, 0x97, 0x97, 2, { "gracemont" } },
	{ E_CORE, 6, 0xbe, 0xbe, 0, { "alderlake-n" } },

	{ "fam15h", 0x15, 0x01, 0x01, 2, { "bulldozer", "interlagos" } },
	{ "fam15h", 0x15, 0x02, 0x02, 0, { "piledriver" } },
	{ "fam15h", 0x15, 0x30, 0x3f, 1, { "steamroller" } },
	{ "fam15h", 0x15, 0x60, 0x7f, 1, { "excavator" } },
	{ "fam15h", 0x15, 0x00, 0xff, 0, { NULL } },
	{ "zen1", 0x17, 0x01, 0x01, 2, { "zen", "naples", "znver1" } },
	{ "zen1", 0x17, 0x00, 0x2f, 0, { NULL } },
	{ "zen2", 0x17, 0x31, 0x31, 0, { "rome", "znver2" } },
	{ "zen2", 0x17, 0x71, 0x71, 0, { "matisse" } },
	{ "zen2", 0x17, 0x30, 0xff, 0, { NULL } },
	{ "zen3", 0x19, 0x01, 0x01, 1, { "milan", "znver3" } },
	{ "zen3", 0x19, 0x21, 0x21, 0, { "vermeer" } },
	{ "zen3", 0x19, 0x50, 0x50, 0, { "cezanne" } },
	{ "zen3", 0x19, 0x00, 0x0f, 0, { NULL } },
	{ "zen3", 0x19, 0x20, 0x5f, 0, { NULL } },
	{ "zen4", 0x19, 0x11, 0x11, 1, { "genoa", "znver4" } },
	{ "zen4", 0x19, 0x61, 0x61, 2, { "raphael" } },
	{ "zen4", 0x19, 0xa0, 0xaf, 2, { "bergamo", "siena" } },
	{ "zen4", 0x19, 0x10, 0xff, 0, { NULL } },
	{ "zen5", 0x1a, 0x02, 0x02, 1, { "turin", "znver5" } },
	{ "zen5", 0x1a, 0x44, 0x44, 0, { "graniteridge" } },
	{ "zen5", 0x1a, 0x00, 0x4f, 0, { NULL } },
	{ "zen5", 0x1a, 0x60, 0x7f, 0, { NULL } },
};

/* Later ones of Intel's family 6. They have event files, but no model. */
static const struct {
	const char *name;
	uint8_t model;
} unmodelled[] = {
	{ "meteorlake", 0xaa },	      { "lunarlake", 0xbd },	{ "arrowlake", 0xc6 },
	{ "pantherlake", 0xcc },      { "sierraforest", 0xaf }, { "grandridge", 0xb6 },
	{ "clearwaterforest", 0xdd },
};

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
	return part->vendor == PMUKIT_MODEL_AMD ? AMD : INTEL;
}

static bool identify(struct cpu_id *id, const struct pmukit_model_part *part, unsigned int model,
		     unsigned int stepping)
{
	*id = (struct cpu_id){ .family = part->family, .model = model, .stepping = stepping };
	id->e_core = strcmp(part->name, E_CORE) == 0;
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
	for (const struct processor *row = processors; row < processors + ARRAY_SIZE(processors);
	     row++)
		for (size_t i = 0; i < ARRAY_SIZE(row->names) && row->names[i]; i++)
			if (same_name(name, row->names[i]))
				return identify(id, pmukit_model_part_named(row->part), row->model,
						row->stepping);
	for (size_t i = 0; i < ARRAY_SIZE(unmodelled); i++) {
		*id = (struct cpu_id){ .vendor = INTEL, .family = 6, .model = unmodelled[i].model };
		if (same_name(name, unmodelled[i].name))
			return true;
	}
	if (!same_name(name, "host"))
		return parse_cpu_id(name, INTEL, id) || parse_cpu_id(name, AMD, id);
	cpu_id_of_this_machine(id);
	return true;
}

const struct pmukit_model_part *part_of(const struct cpu_id *id)
{
	for (size_t i = 0; i < ARRAY_SIZE(processors); i++) {
		const struct processor *row = &processors[i];
		const struct pmukit_model_part *part = pmukit_model_part_named(row->part);

		if (strcmp(id->vendor, vendor_of(part)) == 0 && id->family == row->family &&
		    id->model >= row->model && id->model <= row->last_model)
			return id->e_core ? pmukit_model_part_named(E_CORE) : part;
	}
	return NULL;
}

const char *part_alias_at(const struct pmukit_model_part *part, size_t index)
{
	for (const struct processor *row = processors; row < processors + ARRAY_SIZE(processors);
	     row++)
		for (size_t i = 0; i < ARRAY_SIZE(row->names) && row->names[i]; i++)
			if (strcmp(row->part, part->name) == 0 && !index--)
				return row->names[i];
	return NULL;
}
