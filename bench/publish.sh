#!/bin/bash
# SPDX-License-Identifier: MIT
# publish.sh DIRECTORY: puts the results of `run.sh -o DIRECTORY` into the README and docs/.
set -euo pipefail

results=$(realpath "${1:?usage: bench/publish.sh DIRECTORY}")
cd "$(dirname "$0")/.."

for name in stat profile record stat-simulating cachegrind cachegrind-simulating; do
	if ! grep -q "^$name " "$results/figures.txt"; then
		echo "publish: that run did not measure '$name'; nothing was changed" >&2
		exit 1
	fi
done

awk -v form=table -f bench/headline.awk "$results/figures.txt" >"$results/table.md"
sed -i -e "/^| CPU time over native /r $results/table.md" -e '/^| CPU time over native /,/^$/{/^|/d}' README.md
sed -i '/^## Results$/q' docs/performance.md
{ echo && sed 's/^./    &/' "$results/bench.txt"; } >>docs/performance.md
cp "$results/speed.svg" docs
echo "Updated README.md, docs/performance.md and docs/speed.svg."
