# SPDX-License-Identifier: MIT
# Turns the timer's log, "WORKLOAD WAY CPU WALL PEAK", into the table that "table" names.

!($1 in seen) { seen[$1]; names[++count] = $1 }
!(($1, $2) in cpu) || $3 < cpu[$1, $2] { cpu[$1, $2] = $3 }

function target(what, value, limit) {
	printf "  %-44s %7.2f  <= %-4s  %s\n", what, value, limit, value <= limit ? "met" : "MISSED"
}

# Leaves each way's geometric mean in mean[].
function ratios(way_list, title_list,    ways, titles, n, i, w, ratio, logs) {
	n = split(way_list, ways)
	split(title_list, titles, "|")
	printf "%-14s %8s", "", "native"
	for (w = 1; w <= n; w++)
		printf " %13s", titles[w]
	for (i = 1; i <= count; i++) {
		printf "\n%-14s %7.2fs", names[i], cpu[names[i], "native"]
		for (w = 1; w <= n; w++) {
			ratio = cpu[names[i], ways[w]] / cpu[names[i], "native"]
			logs[w] += log(ratio)
			printf " %12.2fx", ratio
		}
	}
	printf "\n%-23s", "geometric mean"
	for (w = 1; w <= n; w++)
		printf " %12.2fx", mean[ways[w]] = exp(logs[w] / count)
	printf "\n\n"
}

END {
	if (table == "rates") {
		ratios("default chains max dense", "default rate|with -g|--freq=max|-c 10000")
		target("record: time over native, geometric mean", mean["default"], 2.5)
		target("goal: record's time over native", mean["default"], 1.3)
		print "record", mean["default"] >>figures
	} else {
		ratios("default bolt", "pmukit record|-instrument")
		print "record-beside-bolt", mean["default"] >>figures
		print "bolt-instrumented", mean["bolt"] >>figures
	}
}
