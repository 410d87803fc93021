/* SPDX-License-Identifier: MIT */
/* The vendors' names, as perf spells them, for the events that the model can count. */
#include "events/names.h"

#include "base/array.h"
#include "events/cores.h"

#include <string.h>

/* In the order in which they are suggested. */
static const struct {
	const char *name;
	unsigned int core;
} parts[] = {
	{ "sapphirerapids", SPR }, { "graniterapids", SPR }, { "alderlake-p", GLC },
	{ "icelake-sp", ICX },	   { "icelake", ICL },	     { "skylake", SKL },
	{ "skylake-sp", SKX },	   { "broadwell", BDW },     { "haswell", HSW },
	{ "ivybridge", IVB },	   { "sandybridge", SNB },   { "sandybridge-ep", JKT },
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

	{ "mem_uops_retired.all_loads", 0x81d0, UP_TO_BDW | GRT },
	{ "mem_uops_retired.all_stores", 0x82d0, UP_TO_BDW | GRT },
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
	{ "fp_arith_inst_retired.8_flops", 0x60c7, ICL | ICX | SPR },
	{ "fp_arith_inst_retired.vector", 0xfcc7, FROM_BDW },

	{ "br_misp_retired.all_branches", 0x00c5, INTEL },
	{ "br_misp_retired.cond", 0x11c5, FROM_ICL },
	{ "br_misp_retired.cond", 0x7ec5, GRT },
	{ "br_misp_retired.cond_ntaken", 0x10c5, FROM_ICL },
	{ "br_misp_retired.cond_taken", 0x01c5, FROM_ICL },
	{ "br_misp_retired.cond_taken", 0xfec5, GRT },
	{ "br_misp_retired.conditional", 0x01c5, UP_TO_SKL },
	{ "br_misp_retired.indirect", 0x80c5, FROM_ICL },
	{ "br_misp_retired.indirect", 0xebc5, GRT },
	{ "br_misp_retired.near_taken", 0x20c5, FROM_HSW | IVB },
	{ "br_misp_retired.near_taken", 0x80c5, GRT },
	{ "br_misp_retired.ret", 0x08c5, FROM_ICL | BDW | SKX },
	{ "br_misp_retired.return", 0xf7c5, GRT },

	{ "dtlb_load_misses.stlb_hit", 0x045f, IVB },
	{ "dtlb_load_misses.stlb_hit", 0x1008, SNB | JKT },
	{ "dtlb_load_misses.stlb_hit", 0x2008, LAKES },
	{ "dtlb_load_misses.stlb_hit", 0x2012, GLC | SPR },
	{ "dtlb_load_misses.stlb_hit", 0x6008, WELLS },
	{ "dtlb_load_misses.walk_completed", 0x0208, SNB | JKT },
	{ "dtlb_load_misses.walk_completed", 0x0e08, LAKES | WELLS | GRT },
	{ "dtlb_load_misses.walk_completed", 0x0e12, GLC | SPR },
	{ "dtlb_load_misses.walk_completed", 0x8208, IVB },
	{ "dtlb_store_misses.stlb_hit", 0x1049, BRIDGES },
	{ "dtlb_store_misses.stlb_hit", 0x2013, GLC | SPR },
	{ "dtlb_store_misses.stlb_hit", 0x2049, LAKES },
	{ "dtlb_store_misses.stlb_hit", 0x6049, WELLS },
	{ "dtlb_store_misses.walk_completed", 0x0249, BRIDGES },
	{ "dtlb_store_misses.walk_completed", 0x0e13, GLC | SPR },
	{ "dtlb_store_misses.walk_completed", 0x0e49, LAKES | WELLS | GRT },

	{ "icache.misses", 0x0280, UP_TO_BDW | GRT },
	{ "icache_64b.iftag_miss", 0x0283, LAKES },
	{ "itlb_misses.stlb_hit", 0x1085, BRIDGES },
	{ "itlb_misses.stlb_hit", 0x2011, GLC | SPR },
	{ "itlb_misses.stlb_hit", 0x2085, LAKES },
	{ "itlb_misses.stlb_hit", 0x6085, WELLS },
	{ "itlb_misses.walk_completed", 0x0285, BRIDGES },
	{ "itlb_misses.walk_completed", 0x0e11, GLC | SPR },
	{ "itlb_misses.walk_completed", 0x0e85, LAKES | WELLS | GRT },

	{ "l1d.replacement", 0x0151, BIG_CORE },
	{ "l2_rqsts.all_demand_data_rd", 0x0324, BRIDGES },
	{ "l2_rqsts.all_demand_data_rd", 0xe124, FROM_HSW },
	{ "l2_rqsts.demand_data_rd_hit", 0x0124, BRIDGES },
	{ "l2_rqsts.demand_data_rd_hit", 0xc124, FROM_HSW },
	{ "l2_rqsts.demand_data_rd_miss", 0x2124, FROM_HSW },
	{ "l2_rqsts.miss", 0x3f24, WELLS | SKL | SKX | ICL | GLC | SPR },
	{ "l2_rqsts.references", 0xff24, WELLS | SKL | SKX | ICL | GLC | SPR },
	{ "longest_lat_cache.miss", 0x412e, INTEL },
	{ "longest_lat_cache.reference", 0x4f2e, UP_TO_SKL | ICX | GLC | SPR | GRT },

	{ "mem_load_retired.l1_hit", 0x01d1, FROM_SKL },
	{ "mem_load_retired.l1_miss", 0x08d1, FROM_SKL },
	{ "mem_load_retired.l2_hit", 0x02d1, FROM_SKL },
	{ "mem_load_retired.l2_miss", 0x10d1, FROM_SKL },
	{ "mem_load_retired.l3_hit", 0x04d1, FROM_SKL },
	{ "mem_load_retired.l3_miss", 0x20d1, FROM_SKL },
	{ "mem_load_uops_retired.dram_hit", 0x80d1, GRT },
	{ "mem_load_uops_retired.l1_hit", 0x01d1, UP_TO_BDW | GRT },
	{ "mem_load_uops_retired.l1_miss", 0x08d1, WELLS | IVB | GRT },
	{ "mem_load_uops_retired.l2_hit", 0x02d1, UP_TO_BDW | GRT },
	{ "mem_load_uops_retired.l2_miss", 0x10d1, WELLS | IVB | GRT },
	{ "mem_load_uops_retired.l3_hit", 0x04d1, WELLS | GRT },
	{ "mem_load_uops_retired.l3_miss", 0x20d1, WELLS },
	{ "mem_load_uops_retired.llc_hit", 0x04d1, BRIDGES },
	{ "mem_load_uops_retired.llc_miss", 0x20d1, JKT | IVB },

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

	{ "ex_ret_brn_misp", 0x00c3, ZEN },
	{ "ex_ret_brn_tkn_misp", 0x00c5, ZEN },
	{ "ex_ret_near_ret_mispred", 0x00c9, ZEN },
	{ "ex_ret_brn_ind_misp", 0x00ca, ZEN },
	{ "ic_cache_fill_l2", 0x0082, ZEN },
	{ "ic_cache_fill_sys", 0x0083, ZEN },
	{ "ls_l1_d_tlb_miss.all", 0xff45, ZEN },
	{ "l2_cache_req_stat.ic_dc_hit_in_l2", 0xf664, ZEN },
	{ "l2_cache_req_stat.ic_dc_miss_in_l2", 0x0964, ZEN },
	{ "ls_refills_from_sys.ls_mabresp_lcl_l2", 0x0143, ZEN2 },
	{ "ls_refills_from_sys.ls_mabresp_lcl_cache", 0x0243, ZEN2 },
	{ "ls_refills_from_sys.ls_mabresp_lcl_dram", 0x0843, ZEN2 },
	{ "ls_dmnd_fills_from_sys.lcl_l2", 0x0143, ZEN3 },
	{ "ls_dmnd_fills_from_sys.int_cache", 0x0243, ZEN3 },
	{ "ls_dmnd_fills_from_sys.mem_io_local", 0x0843, ZEN3 },
	{ "ls_dmnd_fills_from_sys.local_l2", 0x0143, ZEN4 | ZEN5 },
	{ "ls_dmnd_fills_from_sys.local_ccx", 0x0243, ZEN4 | ZEN5 },
	{ "ls_dmnd_fills_from_sys.dram_io_near", 0x0843, ZEN4 | ZEN5 },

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

unsigned int core_of(const char *part)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strcmp(part, parts[i].name) == 0)
			return parts[i].core;
	return 0;
}

bool part_is_amd(const char *part)
{
	return (core_of(part) & AMD) || strcmp(part, "amd") == 0;
}

const char *suggested_part_at(size_t index)
{
	return index < ARRAY_SIZE(parts) ? parts[index].name : NULL;
}
