/* SPDX-License-Identifier: MIT */
/* perf stat's own command line: the list of its options, and the reading of a pasted one. */
#ifndef CLI_PERF_COMMAND_H
#define CLI_PERF_COMMAND_H

#include "plan/settings.h"

/*
 * Every option of perf stat in Linux 6.12, as the last rows of a table: they take those that no
 * earlier row has. The arguments say what happens to them.
 */
/* clang-format off */
#define PERF_STAT_OPTIONS(...) \
	{ "-a -A -B -d -i -j -n -S -T -v --all-cpus --all-kernel --all-user --append --big-num " \
	  "--bpf-counters --detailed --hybrid-merge --interval-clear --json-output " \
	  "--metric-no-group --metric-no-merge --metric-no-threshold --metric-only --no-aggr " \
	  "--no-big-num --no-csv-summary --no-inherit --no-merge --no-scale --null " \
	  "--per-cluster --per-core --per-die --per-node --per-socket --per-thread " \
	  "--percore-show-thread --quiet --record-tpebs --scale --smi-cost --summary --sync " \
	  "--table --topdown --transaction --verbose", __VA_ARGS__ }, \
	{ "-b -C -D -e -G -I -M -o -p -r -t -x --bpf-attr-map --bpf-prog --cgroup --control " \
	  "--cpu --cputype --delay --event --field-separator --filter --for-each-cgroup " \
	  "--interval-count --interval-print --log-fd --metrics --output --pfm-events --pid " \
	  "--post --pre --repeat --td-level --tid --timeout VALUE", __VA_ARGS__ }, \
	{ "--iostat --per-cache [VALUE]", __VA_ARGS__ }
/* clang-format on */

/* @argv is a perf stat in words, or in one piece. Return: false, having said what is wrong. */
bool perf_command_parse(struct plan_settings *settings, int argc, char **argv, struct pool *pool);

#endif
