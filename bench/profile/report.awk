# SPDX-License-Identifier: MIT
# Turns the timer's log, "WORKLOAD WAY CPU WALL PEAK", into profile's cost over stat's.

{ read_timing() }

END {
	printf "%-8s %10s %10s %10s %10s %14s\n", "", "native", "stat", "profile", "over stat", "MB beyond stat"
	for (i = 1; i <= count; i++) {
		name = names[i]
		ratio[name] = cpu[name, "profile"] / cpu[name, "stat"]
		printf "%-8s %7.0f ms %7.0f ms %7.0f ms %9.2fx %+14.0f\n", name, 1000 * cpu[name, "native"],
			1000 * cpu[name, "stat"], 1000 * cpu[name, "profile"], ratio[name],
			peak[name, "profile"] - peak[name, "stat"]
		over_stat += log(ratio[name])
		if (table == "short")
			figure("ms." name ".profile", 1000 * cpu[name, "profile"])
		if (ratio[name] > worst)
			worst = ratio[name]
	}
	if (table == "long") {
		target("profile over stat, geometric mean", exp(over_stat / count), "<=", 1.2)
		target("profile over stat, worst", worst, "<=", 1.2)
		ratio_figures("profile", "profile", "native")
	} else if (table == "simulated") {
		target("simulating: profile over stat, geometric mean",
			figure("profile-over-stat.simulated", exp(over_stat / count)), "<=", 1.2)
	} else if ("gcc" in ratio) {
		target("profile over stat, gcc", ratio["gcc"], "<=", 1.2)
	}
}
