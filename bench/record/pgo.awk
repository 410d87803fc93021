# SPDX-License-Identifier: MIT
# Reads "counts PROGRAM INSTRUCTIONS TAKEN" and, round after round, "time PROGRAM CPU".

$1 == "counts" { names[++count] = $2; instructions[$2] = $3; taken[$2] = $4 }

# Each time is set against the plain build's of the same round, which takes out slow drift.
$1 == "time" && $2 == "plain" { plain = $3; rounds++ }
$1 == "time" { gain = 100 * (plain / $3 - 1); sum[$2] += gain; squares[$2] += gain * gain }

function mean(name) {
	return sum[name] / rounds
}

function error(name) {
	return rounds > 1 ? sqrt((squares[name] / rounds - mean(name) ^ 2) / (rounds - 1)) : 0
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
	printf "Lua against its plain build: mean of %d rounds, and its standard error\n", rounds
	printf "%-20s %17s %19s %21s\n", "", "speed-up", "fewer instructions", "fewer taken branches"
	for (i = 2; i <= count; i++)
		printf "%-20s %8.1f%% +- %3.1f%% %18.1f%% %20.1f%%\n", names[i], mean(names[i]),
			error(names[i]), fewer(instructions, names[i]), fewer(taken, names[i])
	printf "\n"
	compare("clang")
	compare("bolt")
}
