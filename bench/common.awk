# SPDX-License-Identifier: MIT
# What the reports share. Those that read the timer's log, "WORKLOAD WAY CPU WALL PEAK", call
# read_timing() for each line.

function read_timing() {
	if (!($1 in seen)) {
		seen[$1]
		names[++count] = $1
	}
	if (!(($1, $2) in cpu) || $3 < cpu[$1, $2])
		cpu[$1, $2] = $3
	if (!(($1, $2) in wall) || $4 < wall[$1, $2])
		wall[$1, $2] = $4
	if ($5 / 1024 > peak[$1, $2])
		peak[$1, $2] = $5 / 1024
}

function target(what, value, relation, limit) {
	printf "  %-44s %7.2f  %s %-4s  %s\n", what, value, relation, limit,
		(relation == "<=" ? value <= limit : value >= limit) ? "met" : "MISSED"
}

# Keeps a value for the manual's tables: see figures.awk.
function figure(name, value) {
	if ("BENCH_FIGURES" in ENVIRON)
		print name, value >>ENVIRON["BENCH_FIGURES"]
	return value
}

# Keeps PREFIX.WORKLOAD, the CPU time of one way over another's, and returns PREFIX.mean, their
# geometric mean; or 0 if none was timed.
function ratio_figures(prefix, way, base,    i, logs, timed) {
	for (i = 1; i <= count; i++) {
		if ((names[i], way) in cpu && (names[i], base) in cpu) {
			logs += log(figure(prefix "." names[i], cpu[names[i], way] / cpu[names[i], base]))
			timed++
		}
	}
	return timed ? figure(prefix ".mean", exp(logs / timed)) : 0
}
