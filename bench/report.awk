# SPDX-License-Identifier: MIT
# Turns the timer's log, "WORKLOAD WAY CPU WALL PEAK", into the table that "table" names.

{ read_timing() }

function long_table(    ways, i, w, name, way, ratio, extra, mean, worst, memory) {
	split("cachegrind pmukit rotating", ways)
	printf "%-8s %17s %17s %17s %17s\n", "", "native", "Cachegrind", "pmukit", "rotating"
	for (i = 1; i <= count; i++) {
		name = names[i]
		printf "%-8s %7.2fs %5.0f MB", name, cpu[name, "native"], peak[name, "native"]
		for (w = 1; w <= 3; w++) {
			way = ways[w]
			if (!((name, way) in cpu)) {
				printf " %17s", "-"
				continue
			}
			ratio = cpu[name, way] / cpu[name, "native"]
			extra = peak[name, way] - peak[name, "native"]
			printf " %7.2fx %+5.0f MB", ratio, extra
			if (ratio > worst[way])
				worst[way] = ratio
			if (extra > memory[way])
				memory[way] = extra
		}
		printf "\n"
	}
	printf "%-17s", "geometric mean"
	for (w = 1; w <= 3; w++) {
		way = ways[w]
		mean[way] = ratio_figures(way == "pmukit" ? "stat" : way, way, "native")
		printf " %17s", mean[way] ? sprintf("%.2fx", mean[way]) : "-"
	}
	printf "\n\n"
	if (mean["pmukit"]) {
		target("time over native, geometric mean", mean["pmukit"], "<=", 1.5)
		target("time over native, worst", worst["pmukit"], "<=", 2.5)
		target("MB beyond native, worst", figure("memory.beyond-native", memory["pmukit"]), "<=", 64)
	}
	if (mean["rotating"])
		target("rotating: time over native, geometric mean", mean["rotating"], "<=", 2)
}

function simulated_table(    i, name, native, ours, theirs) {
	printf "%-8s %17s %17s %17s %13s %14s\n", "", "native", "Cachegrind", "pmukit", "times faster",
		"branches only"
	for (i = 1; i <= count; i++) {
		name = names[i]
		if (!((name, "simulating") in cpu))
			return
		native = cpu[name, "native"]
		ours = cpu[name, "simulating"]
		printf "%-8s %7.2fs %5.0f MB", name, native, peak[name, "native"]
		theirs = (name, "cachegrind-simulating") in cpu ? cpu[name, "cachegrind-simulating"] : 0
		if (theirs)
			printf " %7.2fx %+5.0f MB", theirs / native,
				peak[name, "cachegrind-simulating"] - peak[name, "native"]
		else
			printf " %17s", "-"
		printf " %7.2fx %+5.0f MB", ours / native, peak[name, "simulating"] - peak[name, "native"]
		printf " %13s %13.2fx\n", theirs ? sprintf("%.2f", theirs / ours) : "-",
			cpu[name, "predicting"] / native
	}
	printf "\n"
	ratio_figures("predicting", "predicting", "native")
	ours = ratio_figures("simulating", "simulating", "native")
	if ((theirs = ratio_figures("cachegrind-simulating", "cachegrind-simulating", "native")))
		target("times faster than Cachegrind, geometric mean", theirs / ours, ">=", 3)
	target("goal: time over native, geometric mean", ours, "<=", 5)
}

function milliseconds(name, way) {
	if (!((name, way) in cpu))
		return "-"
	return sprintf("%.1f ms", figure("ms." name "." way, 1000 * cpu[name, way]))
}

function short_table(    i, name) {
	printf "%-8s %17s %17s %17s\n", "", "native", "Cachegrind", "pmukit"
	for (i = 1; i <= count; i++)
		printf "%-8s %17s %17s %17s\n", names[i], milliseconds(names[i], "native"),
			milliseconds(names[i], "cachegrind"), milliseconds(names[i], "pmukit")
	printf "\n"
	for (i = 1; i <= count; i++) {
		name = names[i]
		if ((name, "cachegrind") in cpu && (name, "pmukit") in cpu)
			target(name ": times faster than Cachegrind",
				cpu[name, "cachegrind"] / cpu[name, "pmukit"], ">=", 10)
	}
}

function threads_table() {
	printf "  %-44s %7.2f\n", "natively", figure("threads.native", wall[2, "native"] / wall[1, "native"])
	if ((1, "pmukit") in wall && (2, "pmukit") in wall)
		target("under pmukit", figure("threads.pmukit", wall[2, "pmukit"] / wall[1, "pmukit"]), "<=", 1.15)
}

# The workloads come in pairs, NAME*1 and NAME*10.
function memory_table(    ways, i, w, way, once, longer, growth, worst) {
	split("native pmukit record profile", ways)
	printf "%-8s %17s %17s %17s %17s\n", "MB", "native", "stat", "record -j any,u", "profile"
	for (i = 1; i < count; i += 2) {
		printf "%-8s", substr(names[i], 1, length(names[i]) - 2)
		for (w = 1; w <= 4; w++) {
			way = ways[w]
			if (!((names[i], way) in cpu && (names[i + 1], way) in cpu)) {
				printf " %17s", "-"
				continue
			}
			once = peak[names[i], way]
			longer = peak[names[i + 1], way]
			printf " %17s", sprintf("%.1f -> %.1f", once, longer)
			if (!(way in growth) || longer - once > growth[way])
				growth[way] = longer - once
		}
		printf "\n"
	}
	printf "\n"
	for (w = 2; w <= 4; w++) {
		if (!(ways[w] in growth))
			continue
		target((w == 2 ? "stat" : ways[w]) ": MB more for ten times as long, worst",
			growth[ways[w]], "<=", 1)
		if (growth[ways[w]] > worst)
			worst = growth[ways[w]]
	}
	figure("memory.growth", worst + 0)
}

END {
	if (table == "long")
		long_table()
	else if (table == "simulated")
		simulated_table()
	else if (table == "short")
		short_table()
	else if (table == "memory")
		memory_table()
	else
		threads_table()
}
