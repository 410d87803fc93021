# SPDX-License-Identifier: MIT
# Turns the timer's log into the table that "table" names.

{ read_timing() }

# Leaves each way's geometric mean in mean[].
function ratios(way_list, title_list, figure_list,    ways, titles, figures, n, i, w) {
	n = split(way_list, ways)
	split(title_list, titles, "|")
	split(figure_list, figures)
	printf "%-14s %8s", "", "native"
	for (w = 1; w <= n; w++)
		printf " %13s", titles[w]
	for (i = 1; i <= count; i++) {
		printf "\n%-14s %7.2fs", names[i], cpu[names[i], "native"]
		for (w = 1; w <= n; w++)
			printf " %12.2fx", cpu[names[i], ways[w]] / cpu[names[i], "native"]
	}
	printf "\n%-23s", "geometric mean"
	for (w = 1; w <= n; w++)
		printf " %12.2fx", mean[ways[w]] = ratio_figures(figures[w], ways[w], "native")
	printf "\n\n"
}

END {
	if (table == "rates") {
		ratios("default chains max dense", "default rate|with -g|--freq=max|-c 10000",
			"record record-chains record-max record-dense")
		target("record: time over native, geometric mean", mean["default"], "<=", 2.5)
		target("goal: record's time over native", mean["default"], "<=", 1.3)
	} else {
		ratios("default bolt", "pmukit record|-instrument", "bolt-record bolt-instrumented")
	}
}
