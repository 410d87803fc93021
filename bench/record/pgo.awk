# SPDX-License-Identifier: MIT
# Reads "counts PROGRAM INSTRUCTIONS TAKEN" and, several times each, "time LAYOUT PROGRAM CPU".

$1 == "counts" { names[++count] = $2; instructions[$2] = $3; taken[$2] = $4 }
$1 == "time" && (!(($2, $3) in best) || $4 < best[$2, $3]) { best[$2, $3] = $4; layouts = $2 }

function add_up(name,    layout, gain) {
	for (layout = 1; layout <= layouts; layout++) {
		gain = 100 * (best[layout, "plain"] / best[layout, name] - 1)
		sum[name] += gain
		squares[name] += gain * gain
	}
}

function mean(name) {
	return sum[name] / layouts
}

function error(name) {
	return layouts > 1 ? sqrt((squares[name] / layouts - mean(name) ^ 2) / (layouts - 1)) : 0
}

function fewer(counts, name) {
	return 100 * (1 - counts[name] / counts["plain"])
}

function target(what, ours, theirs) {
	printf "  %-44s %7.2f  >= 0.9   %s\n", what, ours / theirs, (ours / theirs >= 0.9) ? "met" : "MISSED"
}

function compare(tool,    ours, theirs) {
	ours = tool "-sampled"
	theirs = tool "-instrumented"
	if (mean(theirs) > 3 * error(theirs))
		target(tool ": share of the instrumented speed-up", mean(ours), mean(theirs))
	else
		printf "  %s: even the instrumented speed-up is within the noise\n", tool
	target(tool ": share of the taken branches saved", fewer(taken, ours), fewer(taken, theirs))
}

END {
	for (i = 2; i <= count; i++)
		add_up(names[i])
	printf "Lua against its plain build: best of 4 runs, mean of %d layouts, and its standard error\n", layouts
	printf "%-20s %17s %19s %21s\n", "", "speed-up", "fewer instructions", "fewer taken branches"
	for (i = 2; i <= count; i++)
		printf "%-20s %8.1f%% +- %3.1f%% %18.1f%% %20.1f%%\n", names[i], mean(names[i]),
			error(names[i]), fewer(instructions, names[i]), fewer(taken, names[i])
	printf "\n"
	compare("clang")
	compare("bolt")
}
