/* SPDX-License-Identifier: MIT */
/* The parts whose uncore is modelled. */
#include "machine.h"

#define PART(name_, title_, vendor_, family_, model_, stepping_, cores_)            \
	.public = { { name_ }, { title_ }, PMUKIT_MODEL_##vendor_, family_, model_, \
		    stepping_, cores_ }
#define INTEL(name_, title_, model_, stepping_, cores_, design_) \
	PART(name_, "Intel " title_, INTEL, 6, model_, stepping_, cores_), .design = (design_)
#define AMD(name_, title_, family_, model_, stepping_) \
	PART(name_, "AMD " title_, AMD, family_, model_, stepping_, 8), .design = DESIGN_AMD

static const struct uncore_part parts[] = {
	{ INTEL("nehalem", "Nehalem", 0x1a, 5, 4, DESIGN_NEHALEM), .types = pmodel_nehalem_boxes },
	{ INTEL("westmere", "Westmere", 0x2c, 2, 6, DESIGN_NEHALEM),
	  .types = pmodel_nehalem_boxes },
	{ INTEL("sandybridge", "Sandy Bridge", 0x2a, 7, 4, DESIGN_SANDY_BRIDGE),
	  .types = pmodel_sandy_bridge_boxes },
	{ INTEL("sandybridge-ep", "Sandy Bridge-EP", 0x2d, 7, 8, DESIGN_SANDY_BRIDGE_EP),
	  .types = pmodel_sandy_bridge_ep_boxes },
	{ INTEL("skylake-sp", "Skylake-SP", 0x55, 4, 28, DESIGN_SKYLAKE_SP), .present = BITS(27, 0),
	  .types = pmodel_skylake_sp_boxes },
	{ INTEL("icelake-sp", "Ice Lake-SP", 0x6a, 6, 32, DESIGN_ICE_LAKE_SP),
	  .types = pmodel_ice_lake_sp_boxes },
	{ INTEL("sapphirerapids", "Sapphire Rapids", 0x8f, 8, 56, DESIGN_SAPPHIRE_RAPIDS),
	  .types = pmodel_sapphire_rapids_boxes },
	{ INTEL("emeraldrapids", "Emerald Rapids", 0xcf, 2, 64, DESIGN_SAPPHIRE_RAPIDS),
	  .hides_agent_count = true, .types = pmodel_sapphire_rapids_boxes },
	{ INTEL("graniterapids", "Granite Rapids", 0xad, 1, 128, DESIGN_GRANITE_RAPIDS),
	  .types = pmodel_granite_rapids_boxes },
	{ INTEL("sierraforest", "Sierra Forest", 0xaf, 3, 144, DESIGN_GRANITE_RAPIDS),
	  .types = pmodel_sierra_forest_boxes },
	{ AMD("fam15h", "family 15h", 0x15, 0x02, 0), .types = pmodel_bulldozer_boxes },
	{ AMD("zen1", "Zen 1", 0x17, 0x01, 2), .channels = 8, .types = pmodel_zen1_boxes },
	{ AMD("zen2", "Zen 2", 0x17, 0x31, 0), .channels = 8, .types = pmodel_zen1_boxes },
	{ AMD("zen3", "Zen 3", 0x19, 0x01, 1), .channels = 8, .types = pmodel_zen3_boxes },
	{ AMD("zen4", "Zen 4", 0x19, 0x11, 1), .present = BITS(11, 0), .types = pmodel_zen4_boxes },
	{ AMD("zen5", "Zen 5", 0x1a, 0x02, 1), .present = BITS(11, 0), .types = pmodel_zen4_boxes },
};

const struct pmukit_uncore_model_part *pmukit_uncore_model_part_at(size_t index)
{
	return index < LENGTH(parts) ? &parts[index].public : NULL;
}

const struct pmukit_uncore_model_part *pmukit_uncore_model_part_named(const char *name)
{
	for (size_t i = 0; i < LENGTH(parts); i++)
		if (pmodel_is_called(parts[i].public.name, name))
			return &parts[i].public;
	return NULL;
}

const struct uncore_part *pmodel_uncore_part(const struct pmukit_uncore_model_part *public)
{
	for (size_t i = 0; i < LENGTH(parts); i++)
		if (public == &parts[i].public)
			return &parts[i];
	return NULL;
}

const struct pmukit_uncore_model_type *
pmukit_uncore_model_type_at(const struct pmukit_uncore_model_part *part, size_t index)
{
	const struct uncore_part *known = pmodel_uncore_part(part);

	for (size_t i = 0; known && known->types[i]; i++)
		if (i == index)
			return &known->types[i]->public;
	return NULL;
}

const struct box_type *pmodel_uncore_type(const struct uncore_part *part, const char *name)
{
	for (size_t i = 0; part->types[i]; i++)
		if (pmodel_is_called(part->types[i]->public.name, name))
			return part->types[i];
	return NULL;
}
