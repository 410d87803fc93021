/* SPDX-License-Identifier: MIT */
/* The vendors' names, as perf spells them, for the events that the model can count. */
#include "events/names.h"

#include "support/array.h"

#include <string.h>

/* Parts whose cores name these events alike share a bit. */
enum {
	SNB = 1 << 0,
	BDW = 1 << 1,
	SKL = 1 << 2,
	SKX = 1 << 3,
	ICL = 1 << 4,
	GLC = 1 << 5,
	SPR = 1 << 6,
	GRT = 1 << 7,
	F15H = 1 << 8,
	ZEN1 = 1 << 9,
	ZEN2 = 1 << 10,
	ZEN3 = 1 << 11,
	ZEN4 = 1 << 12,
	ZEN5 = 1 << 13,

	UP_TO_SKL = SNB | BDW | SKL | SKX,
	FROM_ICL = ICL | GLC | SPR,
	FROM_SKL = SKL | SKX | FROM_ICL,
	FROM_BDW = BDW | FROM_SKL,
	AVX512 = SKX | ICL | SPR,
	BIG_CORE = UP_TO_SKL | FROM_ICL,
	INTEL = BIG_CORE | GRT,
	FROM_ZEN2 = ZEN2 | ZEN3 | ZEN4 | ZEN5,
	ZEN = ZEN1 | FROM_ZEN2,
	AMD = F15H | ZEN,
};

/* In the order in which they are suggested. */
static const struct {
	const char *name;
	unsigned int core;
} parts[] = {
	{ "sapphirerapids", SPR }, { "graniterapids", SPR }, { "alderlake-p", GLC },
	{ "icelake-sp", ICL },	   { "icelake", ICL },	     { "skylake", SKL },
	{ "skylake-sp", SKX },	   { "broadwell", BDW },     { "haswell", SNB },
	{ "ivybridge", SNB },	   { "sandybridge", SNB },   { "sandybridge-ep", SNB },
	{ "alderlake-e", GRT },	   { "zen5", ZEN5 },	     { "zen4", ZEN4 },
	{ "zen3", ZEN3 },	   { "zen2", ZEN2 },	     { "zen1", ZEN1 },
	{ "fam15h", F15H },
};

const struct vendor_name vendor_names[] = {
	{ "inst_retired.any", 0x00c0, INTEL },
	{ "inst_retired.any_p", 0x00c0, INTEL },
	{ "inst_retired.prec_dist", 0x01c0, UP_TO_SKL },
	{ "inst_retired.prec_dist", 0x0100, FROM_ICL },
	{ "cpu_clk_unhalted.thread", 0x003c, INTEL },
	{ "cpu_clk_unhalted.thread_p", 0x003c, INTEL },
	{ "cpu_clk_unhalted.core", 0x003c, GRT },
	{ "cpu_clk_unhalted.core_p", 0x003c, GRT },
	{ "cpu_clk_unhalted.ref_tsc", 0x0300, INTEL },

	{ "br_inst_retired.all_branches", 0x00c4, INTEL },
	{ "br_inst_retired.conditional", 0x01c4, UP_TO_SKL },
	{ "br_inst_retired.cond", 0x01c4, SKL | SKX },
	{ "br_inst_retired.cond", 0x11c4, FROM_ICL },
	{ "br_inst_retired.cond", 0x7ec4, GRT },
	{ "br_inst_retired.cond_taken", 0x01c4, FROM_ICL },
	{ "br_inst_retired.cond_taken", 0xfec4, GRT },
	{ "br_inst_retired.not_taken", 0x10c4, UP_TO_SKL },
	{ "br_inst_retired.cond_ntaken", 0x10c4, FROM_SKL },
	{ "br_inst_retired.near_call", 0x02c4, BIG_CORE },
	{ "br_inst_retired.near_call", 0xf9c4, GRT },
	{ "br_inst_retired.near_return", 0x08c4, BIG_CORE },
	{ "br_inst_retired.near_return", 0xf7c4, GRT },
	{ "br_inst_retired.near_taken", 0x20c4, BIG_CORE },
	{ "br_inst_retired.near_taken", 0xc0c4, GRT },
	{ "br_inst_retired.far_branch", 0x40c4, BIG_CORE },
	{ "br_inst_retired.far_branch", 0xbfc4, GRT },
	{ "br_inst_retired.indirect", 0x80c4, FROM_ICL },
	{ "br_inst_retired.indirect", 0xebc4, GRT },

	{ "mem_uops_retired.all_loads", 0x81d0, SNB | BDW | GRT },
	{ "mem_uops_retired.all_stores", 0x82d0, SNB | BDW | GRT },
	{ "mem_inst_retired.all_loads", 0x81d0, FROM_SKL },
	{ "mem_inst_retired.all_stores", 0x82d0, FROM_SKL },

	{ "fp_arith_inst_retired.scalar_double", 0x01c7, FROM_BDW },
	{ "fp_arith_inst_retired.scalar_single", 0x02c7, FROM_BDW },
	{ "fp_arith_inst_retired.scalar", 0x03c7, FROM_BDW },
	{ "fp_arith_inst_retired.128b_packed_double", 0x04c7, FROM_BDW },
	{ "fp_arith_inst_retired.128b_packed_single", 0x08c7, FROM_BDW },
	{ "fp_arith_inst_retired.256b_packed_double", 0x10c7, FROM_BDW },
	{ "fp_arith_inst_retired.256b_packed_single", 0x20c7, FROM_BDW },
	{ "fp_arith_inst_retired.512b_packed_double", 0x40c7, AVX512 },
	{ "fp_arith_inst_retired.512b_packed_single", 0x80c7, AVX512 },
	{ "fp_arith_inst_retired.4_flops", 0x18c7, FROM_BDW },
	{ "fp_arith_inst_retired.8_flops", 0x60c7, ICL | SPR },
	{ "fp_arith_inst_retired.vector", 0xfcc7, FROM_BDW },

	{ "ls_not_halted_cyc", 0x0076, ZEN },
	{ "ex_ret_instr", 0x00c0, ZEN },
	{ "ex_ret_brn", 0x00c2, ZEN },
	{ "ex_ret_brn_tkn", 0x00c4, ZEN },
	{ "branch-brs", 0x00c4, ZEN3 },
	{ "ex_ret_brn_far", 0x00c6, ZEN },
	{ "ex_ret_near_ret", 0x00c8, ZEN },
	{ "ex_ret_ind_brch_instr", 0x00cc, ZEN3 | ZEN4 | ZEN5 },
	{ "ex_ret_cond", 0x00d1, ZEN },
	{ "ls_dispatch.ld_dispatch", 0x0129, ZEN },
	{ "ls_dispatch.store_dispatch", 0x0229, ZEN },

	{ "fp_ret_sse_avx_ops.all", 0xff03, ZEN1 | ZEN2 | ZEN3 },
	{ "fp_ret_sse_avx_ops.all", 0x1f03, ZEN4 },
	{ "fp_ret_sse_avx_ops.all", 0x0f03, ZEN5 },
	{ "fp_ret_sse_avx_ops.add_sub_flops", 0x0103, FROM_ZEN2 },
	{ "fp_ret_sse_avx_ops.mult_flops", 0x0203, FROM_ZEN2 },
	{ "fp_ret_sse_avx_ops.div_flops", 0x0403, FROM_ZEN2 },
	{ "fp_ret_sse_avx_ops.mac_flops", 0x0803, FROM_ZEN2 },
	{ "fp_ret_sse_avx_ops.sp_add_sub_flops", 0x0103, ZEN1 },
	{ "fp_ret_sse_avx_ops.sp_mult_flops", 0x0203, ZEN1 },
	{ "fp_ret_sse_avx_ops.sp_div_flops", 0x0403, ZEN1 },
	{ "fp_ret_sse_avx_ops.sp_mult_add_flops", 0x0803, ZEN1 },
	{ "fp_ret_sse_avx_ops.dp_add_sub_flops", 0x1003, ZEN1 },
	{ "fp_ret_sse_avx_ops.dp_mult_flops", 0x2003, ZEN1 },
	{ "fp_ret_sse_avx_ops.dp_div_flops", 0x4003, ZEN1 },
	{ "fp_ret_sse_avx_ops.dp_mult_add_flops", 0x8003, ZEN1 },
};

const size_t nr_vendor_names = ARRAY_SIZE(vendor_names);

static unsigned int core_of(const char *part)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strcmp(part, parts[i].name) == 0)
			return parts[i].core;
	return 0;
}

bool part_has_name(const char *part, const struct vendor_name *name)
{
	return core_of(part) & name->cores;
}

bool part_is_amd(const char *part)
{
	return core_of(part) & AMD;
}

const struct vendor_name *vendor_name_find(const char *part, const char *name)
{
	for (size_t i = 0; i < nr_vendor_names; i++)
		if (strcasecmp(name, vendor_names[i].name) == 0 &&
		    part_has_name(part, &vendor_names[i]))
			return &vendor_names[i];
	return NULL;
}

const char *vendor_name_part(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (vendor_name_find(parts[i].name, name))
			return parts[i].name;
	return NULL;
}

void vendor_names_offer(const char *part, struct nearest *nearest)
{
	for (size_t i = 0; i < nr_vendor_names; i++)
		if (part_has_name(part, &vendor_names[i]))
			nearest_offer(nearest, vendor_names[i].name);
}
