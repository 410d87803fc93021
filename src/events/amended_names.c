/* SPDX-License-Identifier: MIT */
/* Event names that libpfm4 4.13 encodes otherwise than Intel's lists, or lacks. */
#include "events/names.h"

#include "base/array.h"
#include "events/cores.h"

#define HLE (WELLS | SKYLAKES | ICX)
#define RTM (HLE | RAPIDS)

#define CMASK(n) ((uint64_t)(n) << 24)
#define EDGE	 (1 << 18)
#define ANY	 (1 << 21)
#define INVERT	 (1 << 23)
#define IN_TX	 (1ULL << 32)
#define IN_TX_CP (1ULL << 33)

/* clang-format off */
#define FETCH_LATENCY(n) { "frontend_retired.latency_ge_" #n, 0x01c6, 0x400006 | (n) << 8, SKYLAKES }
#define PORT(n) { "uops_dispatched_port.port_" #n, 0xa1 | 0x100 << (n), 0, BDW }
/* clang-format on */

const struct vendor_name amended_names[] = {
	/* libpfm4 has these with another encoding; docs/events.md gives each. */
	{ "move_elimination.int_eliminated", 0x0158, 0, IVB },
	{ "move_elimination.int_not_eliminated", 0x0458, 0, IVB },
	{ "l2_rqsts.l2_pf_hit", 0xd024, 0, WELLS },
	{ "l2_rqsts.l2_pf_miss", 0x3024, 0, WELLS },
	{ "uops_retired.stall_cycles", 0x02c2 | INVERT | CMASK(1), 0, SKYLAKES },
	{ "mem_load_misc_retired.uc", 0x04d4, 0, FROM_ICL },
	{ "topdown.backend_bound_slots", 0x02a4, 0, FROM_ICL },
	{ "topdown.bad_spec_slots", 0x04a4, 0, FROM_GLC },
	{ "topdown.br_mispredict_slots", 0x08a4, 0, FROM_GLC },
	{ "topdown.memory_bound_slots", 0x10a4, 0, FROM_GLC },
	{ "int_misc.unknown_branch_cycles", 0x40ad, 7, FROM_GLC },
	{ "uops_retired.ms", 0x04c2, 8, FROM_GLC },
	{ "arith.idiv_active", 0x08b0 | CMASK(1), 0, FROM_GLC },
	{ "arith.int_divider_active", 0x08b0 | CMASK(1), 0, GLC | RAPIDS },
	{ "exe.amx_busy", 0x02b7, 0, RAPIDS },

	/* It lacks these on some part, or spells them its own way. */
	{ "cpu_clk_unhalted.thread_any", 0x003c | ANY, 0, UP_TO_SKL },
	{ "cpu_clk_unhalted.thread_p_any", 0x003c | ANY, 0, UP_TO_SKL },
	{ "cpu_clk_unhalted.ref_xclk_any", 0x013c | ANY, 0, UP_TO_SKL },
	{ "cpu_clk_unhalted.one_thread_active", 0x023c, 0, UP_TO_MTL },
	{ "inst_retired.nop", 0x02c0, 0, FROM_SKL },
	{ "uops_retired.macro_fused", 0x04c2, 0, SKYLAKES },
	{ "int_misc.clears_count", 0x010d | EDGE | CMASK(1), 0, SKYLAKES },
	{ "baclears.any", 0x0160, 0, FROM_GLC },
	{ "br_misp_exec.indirect", 0xe489, 0, UP_TO_SKL },

	{ "decode.lcp", 0x0187, 0, FROM_SKL },
	{ "dsb2mite_switches.count", 0x01ab, 0, SKYLAKES },
	{ "icache_data.stalls", 0x0480, 0, FROM_ICL },
	{ "icache_tag.stalls", 0x0483, 0, FROM_SKL },
	{ "idq.mite_cycles", 0x0479 | CMASK(1), 0, UP_TO_SKL },
	{ "idq.dsb_cycles", 0x0879 | CMASK(1), 0, UP_TO_SKL },
	{ "idq.ms_cycles", 0x3079 | CMASK(1), 0, UP_TO_SKL },
	{ "idq.dsb_cycles_any", 0x1879 | CMASK(1), 0, SKYLAKES },
	{ "idq.dsb_cycles_ok", 0x1879 | CMASK(4), 0, SKYLAKES },
	{ "idq.all_dsb_cycles_any_uops", 0x1879 | CMASK(1), 0, BRIDGES },
	{ "idq.all_mite_cycles_any_uops", 0x2479 | CMASK(1), 0, BRIDGES },
	{ "idq_uops_not_delivered.cycles_le_3_uop_deliv.core", 0x019c | CMASK(1), 0, UP_TO_SKL },
	{ "idq_uops_not_delivered.cycles_le_2_uop_deliv.core", 0x019c | CMASK(2), 0, UP_TO_SKL },
	{ "idq_uops_not_delivered.cycles_le_1_uop_deliv.core", 0x019c | CMASK(3), 0, UP_TO_SKL },
	{ "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x019c | CMASK(4), 0, UP_TO_SKL },
	{ "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x019c | CMASK(5), 0, ICE_LAKES },
	{ "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x019c | CMASK(6), 0, GLC_TO_MTL },
	{ "lsd.cycles_active", 0x01a8 | CMASK(1), 0, UP_TO_BDW | MTL | FROM_LNL },
	{ "lsd.cycles_ok", 0x01a8 | CMASK(4), 0, SKYLAKES },
	FETCH_LATENCY(1),
	FETCH_LATENCY(2),
	FETCH_LATENCY(4),
	FETCH_LATENCY(8),
	FETCH_LATENCY(16),
	FETCH_LATENCY(32),
	FETCH_LATENCY(64),
	FETCH_LATENCY(128),
	FETCH_LATENCY(256),
	FETCH_LATENCY(512),
	{ "frontend_retired.latency_ge_2_bubbles_ge_1", 0x01c6, 0x100206, SKYLAKES },
	{ "frontend_retired.latency_ge_2_bubbles_ge_2", 0x01c6, 0x200206, SKYLAKES },
	{ "frontend_retired.latency_ge_2_bubbles_ge_3", 0x01c6, 0x300206, SKYLAKES },

	{ "cycle_activity.cycles_l2_miss", 0x01a3 | CMASK(1), 0, IVB | BDW | MTL },
	{ "cycle_activity.cycles_mem_any", 0x02a3 | CMASK(2), 0, IVB | BDW },
	{ "cycle_activity.stalls_total", 0x04a3 | CMASK(4), 0, IVB | BDW | MTL | FROM_LNL },
	{ "cycle_activity.stalls_l2_miss", 0x05a3 | CMASK(5), 0, IVB | BDW | MTL },
	{ "cycle_activity.stalls_mem_any", 0x06a3 | CMASK(6), 0, IVB | BDW },
	{ "cycle_activity.cycles_l1d_miss", 0x08a3 | CMASK(8), 0, IVB | BDW | MTL },
	{ "cycle_activity.stalls_l1d_miss", 0x0ca3 | CMASK(12), 0, IVB | BDW | MTL },
	{ "uops_executed.cycles_ge_1_uop_exec", 0x01b1 | CMASK(1), 0, SKYLAKES },
	{ "uops_executed.cycles_ge_2_uops_exec", 0x01b1 | CMASK(2), 0, SKYLAKES },
	{ "uops_executed.cycles_ge_3_uops_exec", 0x01b1 | CMASK(3), 0, SKYLAKES },
	{ "uops_executed.cycles_ge_4_uops_exec", 0x01b1 | CMASK(4), 0, SKYLAKES },
	{ "exe_activity.2_3_ports_util", 0x0ca6, 0, FROM_GLC },
	{ "exe_activity.exe_bound_0_ports", 0x80a6, 0, FROM_GLC },
	{ "rs.empty_resource", 0x01a5, 0, FROM_GLC },
	PORT(0),
	PORT(1),
	PORT(2),
	PORT(3),
	PORT(4),
	PORT(5),
	PORT(6),
	PORT(7),

	{ "l1d_pend_miss.pending_cycles_any", 0x0148 | ANY | CMASK(1), 0, HSW },
	{ "sw_prefetch_access.any", 0x0f32, 0, LAKES },
	{ "sw_prefetch_access.any", 0x0f40, 0, FROM_GLC },
	{ "mem_load_l3_hit_retired.xsnp_no_fwd", 0x02d2, 0, ICX | MTL | FROM_LNL },
	{ "mem_load_l3_hit_retired.xsnp_fwd", 0x04d2, 0, ICX | MTL },
	{ "offcore_requests.all_requests", 0x80b0, 0, BDW },
	{ "offcore_requests.demand_rfo", 0x0421, 0, FROM_GLC },
	{ "offcore_requests.l3_miss_demand_data_rd", 0x1021, 0, FROM_GLC },
	{ "offcore_requests_outstanding.demand_data_rd", 0x0120, 0, FROM_GLC },
	{ "offcore_requests_outstanding.l3_miss_demand_data_rd", 0x1020, 0, FROM_GLC },
	{ "offcore_requests_outstanding.cycles_with_demand_code_rd", 0x0220 | CMASK(1), 0,
	  RAPIDS | MTL | FROM_LNL },
	{ "offcore_requests_outstanding.cycles_with_demand_data_rd", 0x0120 | CMASK(1), 0,
	  RAPIDS | MTL | FROM_LNL },
	{ "offcore_requests_outstanding.cycles_with_demand_data_rd", 0x0160 | CMASK(1), 0,
	  UP_TO_BDW },
	{ "offcore_requests_outstanding.cycles_with_demand_rfo", 0x0460 | CMASK(1), 0, UP_TO_BDW },
	{ "offcore_requests_outstanding.cycles_with_data_rd", 0x0860 | CMASK(1), 0, UP_TO_SKL },
	{ "offcore_response.demand_rfo.l3_hit.snoop_hitm", 0x01b7, 0x10001c0002, SKL },
	{ "ocr.demand_data_rd.l3_hit.snoop_hit_with_fwd", 0x01b7, 0x8003c0001, ICX | CRESTMONT },
	{ "ocr.demand_data_rd.l3_hit.snoop_hit_with_fwd", 0x012a, 0x8003c0001, GLC_TO_MTL },
	{ "ocr.demand_data_rd.l3_hit.snoop_hitm", 0x01b7, 0x10003c0001, ICE_LAKES | CRESTMONT },
	{ "ocr.demand_data_rd.l3_hit.snoop_hitm", 0x012a, 0x10003c0001, GLC_TO_MTL },
	{ "ocr.demand_rfo.l3_hit.snoop_hitm", 0x01b7, 0x10003c0002, ICE_LAKES | CRESTMONT },
	{ "ocr.demand_rfo.l3_hit.snoop_hitm", 0x012a, 0x10003c0002, GLC_TO_MTL },
	{ "ocr.streaming_wr.any_response", 0x01b7, 0x10800, ICE_LAKES | CRESTMONT | SKYMONT },
	{ "ocr.streaming_wr.any_response", 0x012a, 0x10800, FROM_GLC },

	/* Those of perf's default metrics. */
	{ "int_misc.clears_count", 0x104010d, 0, ICE_LAKES },
	{ "int_misc.uop_dropping", 0x100d, 0, ICE_LAKES },
	{ "int_misc.uop_dropping", 0x10ad, 0, FROM_GLC },
	{ "topdown_bad_speculation.all", 0x0073, 0, GRT | CRESTMONT },
	{ "topdown_bad_speculation.all", 0x0500, 0, SKYMONT | PTE },
	{ "topdown_bad_speculation.all_p", 0x0073, 0, FROM_CRESTMONT },
	{ "topdown_be_bound.all", 0x0074, 0, GRT | CRESTMONT },
	{ "topdown_be_bound.all", 0x02a4, 0, SKYMONT | PTE },
	{ "topdown_be_bound.all_p", 0x0074, 0, CRESTMONT },
	{ "topdown_be_bound.all_p", 0x02a4, 0, SKYMONT | PTE },
	{ "topdown_fe_bound.all", 0x0071, 0, GRT | CRESTMONT },
	{ "topdown_fe_bound.all", 0x0600, 0, SKYMONT | PTE },
	{ "topdown_fe_bound.all_p", 0x0071, 0, CRESTMONT },
	{ "topdown_fe_bound.all_p", 0x019c, 0, SKYMONT | PTE },
	{ "topdown_retiring.all", 0x0072, 0, CRESTMONT },
	{ "topdown_retiring.all", 0x00c2, 0, GRT },
	{ "topdown_retiring.all", 0x0700, 0, SKYMONT | PTE },
	{ "topdown_retiring.all_p", 0x0072, 0, CRESTMONT },
	{ "topdown_retiring.all_p", 0x02c2, 0, SKYMONT | PTE },

	/* Linux's own, from sysfs. The top-down ones are as it gives them with SMT on. */
	{ "topdown-total-slots", 0x003c | ANY, 0, UP_TO_SKL },
	{ "topdown-slots-issued", 0x010e, 0, UP_TO_SKL },
	{ "topdown-slots-retired", 0x02c2, 0, UP_TO_SKL },
	{ "topdown-fetch-bubbles", 0x019c, 0, UP_TO_SKL },
	{ "topdown-recovery-bubbles", 0x030d | ANY | CMASK(1), 0, UP_TO_BDW },
	{ "topdown-recovery-bubbles", 0x010d | ANY | CMASK(1), 0, SKYLAKES },
	{ "cycles-t", 0x003c | IN_TX, 0, RTM },
	{ "cycles-ct", 0x003c | IN_TX | IN_TX_CP, 0, RTM },
	{ "tx-start", 0x01c9, 0, RTM },
	{ "tx-commit", 0x02c9, 0, RTM },
	{ "tx-abort", 0x04c9, 0, RTM },
	{ "el-start", 0x01c8, 0, HLE },
	{ "el-commit", 0x02c8, 0, HLE },
	{ "el-abort", 0x04c8, 0, HLE },
};

const size_t nr_amended_names = ARRAY_SIZE(amended_names);
