# SPDX-License-Identifier: MIT
# Turns the timer's log, "WORKLOAD WAY CPU WALL PEAK", into profile's cost over stat's.

!($1 in seen) { seen[$1]; names[++count] = $1 }
!(($1, $2) in cpu) || $3 < cpu[$1, $2] { cpu[$1, $2] = $3 }
$5 / 1024 > peak[$1, $2] { peak[$1, $2] = $5 / 1024 }

function target(what, value) {
	printf "  %-44s %7.2f  <= 1.2   %s\n", what, value, value <= 1.2 ? "met" : "MISSED"
}

END {
	printf "%-8s %10s %10s %10s %10s %14s\n", "", "native", "stat", "profile", "over stat", "MB beyond stat"
	for (i = 1; i <= count; i++) {
		name = names[i]
		ratio[name] = cpu[name, "profile"] / cpu[name, "stat"]
		printf "%-8s %7.0f ms %7.0f ms %7.0f ms %9.2fx %+14.0f\n", name, 1000 * cpu[name, "native"],
			1000 * cpu[name, "stat"], 1000 * cpu[name, "profile"], ratio[name],
			peak[name, "profile"] - peak[name, "stat"]
		over_stat += log(ratio[name])
		over_native += log(cpu[name, "profile"] / cpu[name, "native"])
		if (ratio[name] > worst)
			worst = ratio[name]
	}
	if (table == "long") {
		target("profile over stat, geometric mean", exp(over_stat / count))
		target("profile over stat, worst", worst)
		if ("BENCH_FIGURES" in ENVIRON)
			print "profile", exp(over_native / count) >>ENVIRON["BENCH_FIGURES"]
	} else if (table == "simulated") {
		target("simulating: profile over stat, geometric mean", exp(over_stat / count))
	} else if ("gcc" in ratio) {
		target("profile over stat, gcc", ratio["gcc"])
	}
}
