/* SPDX-License-Identifier: MIT */
/* Finds metrics by name and by group. */
#include "events/metric_names.h"

#include "base/array.h"
#include "events/catalogue.h"
#include "events/cores.h"

#include <string.h>

#define TMA_PREFIX "tma_"

#define METRIC(parts, metric, in_groups, expression, times, in_unit, text)                      \
	{                                                                                       \
		parts,                                                                          \
		{                                                                               \
			.key.name = (metric), .description = (text), .groups = (in_groups),     \
			.formula = (expression), .unit = (in_unit), .scale = (times),           \
			.constraint = "", .loose_groups = "", .origin = "", .is_built_in = true \
		}                                                                               \
	}

#define ALL	      (INTEL | AMD)
#define FP(umask)     "fp_arith_inst_retired." #umask
#define FP_OPS(umask) "fp_arith_ops_retired." #umask
#define FLOPS_TO_256(fp)                                                                \
	fp(scalar) " + 2 * " fp(128b_packed_double) " + 4 * " fp(4_flops) " + 8 * " fp( \
		256b_packed_single)
#define FLOPS_512 " + 8 * " FP(512b_packed_double) " + 16 * " FP(512b_packed_single)

#define XEON			  (JKT | SKX | ICX | RAPIDS | SRF)
#define CAS(direction)		  "uncore_imc@cas_count_" #direction "@"
#define MEGABYTES_A_SECOND(lines) "(" lines ") * 64 / 1000000 / duration_time"

static const struct {
	unsigned int cores;
	struct listed_metric metric;
} built_in[] = {
	METRIC(ALL, "ipc", "Summary", "instructions / cycles", 1, "", "Instructions per cycle"),
	METRIC(ALL, "cpi", "Summary", "cycles / instructions", 1, "", "Cycles per instruction"),
	METRIC(ALL, "insn_per_branch", "Branches", "instructions / branches", 1, "",
	       "Instructions per branch"),
	METRIC(ALL, "branch_miss_rate", "Branches", "branch\\-misses / branches", 100, "%",
	       "Share of branches that were mispredicted"),
	METRIC(ALL, "branch_mpki", "Branches", "branch\\-misses / instructions", 1000, "",
	       "Mispredicted branches per thousand instructions"),
	METRIC(BIG_CORE | ZEN, "l1d_mpki", "Caches", "L1\\-dcache\\-load\\-misses / instructions",
	       1000, "", "L1-dcache-load-misses per thousand instructions"),
	METRIC(INTEL | ZEN, "cache_mpki", "Caches", "cache\\-misses / instructions", 1000, "",
	       "cache-misses per thousand instructions"),
	METRIC(INTEL | ZEN, "cache_miss_rate", "Caches", "cache\\-misses / cache\\-references", 100,
	       "%", "Share of cache-references that missed"),
	METRIC(XEON, "memory_bandwidth_read", "Memory", MEGABYTES_A_SECOND(CAS(read)), 1, "MB/s",
	       "Bytes read from memory each second"),
	METRIC(XEON, "memory_bandwidth_write", "Memory", MEGABYTES_A_SECOND(CAS(write)), 1, "MB/s",
	       "Bytes written to memory each second"),
	METRIC(XEON, "memory_bandwidth_total", "Memory",
	       MEGABYTES_A_SECOND(CAS(read) " + " CAS(write)), 1, "MB/s",
	       "Bytes read from and written to memory each second"),
	METRIC(FROM_BDW & ~AVX512 & ~PTL, "flop_count", "Flops", FLOPS_TO_256(FP), 1, "",
	       "Floating-point operations"),
	METRIC(PTL, "flop_count", "Flops", FLOPS_TO_256(FP_OPS), 1, "",
	       "Floating-point operations"),
	METRIC(AVX512, "flop_count", "Flops", FLOPS_TO_256(FP) FLOPS_512, 1, "",
	       "Floating-point operations"),
	METRIC(ZEN, "flop_count", "Flops", "fp_ret_sse_avx_ops.all", 1, "",
	       "Floating-point operations"),
};

/* A file's metric hides a built-in one of the same name. */
static const struct listed_metric *built_in_at(const char *part, const struct event_table *files,
					       size_t index)
{
	unsigned int core = core_of(part);

	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (((built_in[i].cores & core) || built_in[i].cores == ALL) &&
		    !event_table_metric(files, built_in[i].metric.key.name) && !index--)
			return &built_in[i].metric;
	return NULL;
}

const struct listed_metric *metric_at(const char *part, size_t index)
{
	const struct event_table *files = catalogue_files(part);

	if (!files)
		return NULL;
	return index < files->nr_metrics ? &files->metrics[index]
					 : built_in_at(part, files, index - files->nr_metrics);
}

const struct listed_metric *metric_named(const char *part, const char *name)
{
	const struct event_table *files = catalogue_files(part);
	const struct listed_metric *metric = files ? event_table_metric(files, name) : NULL;

	if (metric || !files)
		return metric;
	if (strncasecmp(name, TMA_PREFIX, strlen(TMA_PREFIX)) == 0) {
		metric = event_table_metric(files, name + strlen(TMA_PREFIX));
		return metric && metric->is_tma ? metric : NULL;
	}
	for (size_t i = 0; (metric = built_in_at(part, files, i)); i++)
		if (strcasecmp(name, metric->key.name) == 0)
			break;
	return metric;
}

size_t metric_next_group(const char **groups, size_t length)
{
	*groups += length;
	*groups += strspn(*groups, ";, ");
	return strcspn(*groups, ";, ");
}

bool metric_groups_have(const char *groups, const char *group)
{
	for (size_t length = 0; (length = metric_next_group(&groups, length));)
		if (strncasecmp(groups, group, length) == 0 && !group[length])
			return true;
	return false;
}
