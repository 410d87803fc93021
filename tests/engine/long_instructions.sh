#!/bin/bash
# SPDX-License-Identifier: MIT
# long_instructions.sh PMUKIT PROGRAM: an instruction that holds several periods gives as many samples.
set -euo pipefail

pmukit=$1 program=$2 period=3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for event in cycles cache-misses L1-dcache-load-misses l2_rqsts.demand_data_rd_hit; do
	total=$("$pmukit" stat -x, -e $event -- "$program" 2>&1 >/dev/null | cut -d, -f1)
	samples=$("$pmukit" record -e $event -c $period -o "$scratch/data" -- "$program" 2>&1 >/dev/null |
		sed -n 's/.*(\([0-9]*\) samples).*/\1/p')
	echo "$event: $samples samples of $total"
	((total > 1000 && samples == total / period)) || exit 1
done
