# SPDX-License-Identifier: MIT
# Turns the benchmarks' figures, "NAME VALUE", into the chart. Given a page of the manual too, it
# prints that page instead, with new rows under each table heading that it knows.

NR == FNR { figures[$1] = substr($0, length($1) + 2); next }
/^\|/ && replacing { next }
{ print; replacing = 0 }
/^\|/ && (rows = rows_under($0)) {
	rule = $0
	gsub(/[^|]+/, "---", rule)
	printf "%s\n%s", rule, rows
	replacing = 1
}

function value_of(name) {
	if (!(name in figures)) {
		print "figures.awk: that run did not measure " name >"/dev/stderr"
		exit 1
	}
	return figures[name]
}

function rounded(value) {
	return sprintf(value < 9.95 ? "%.1f×" : "%.0f×", value)
}

# One cell for each of the figures in the list. The format "x" is a ratio's.
function cells(format, list,    names, n, i, value, line) {
	n = split(list, names)
	for (i = 1; i <= n; i++) {
		value = value_of(names[i])
		line = line " " (format != "x" ? sprintf(format, value) : \
			value + 0 < 2.995 ? sprintf("%.2f×", value) : rounded(value + 0)) " |"
	}
	return line
}

function row(title, format, list) {
	return "| " title " |" cells(format, list) "\n"
}

# A row for each key, which takes the place of every * in the list.
function row_for_each(key_list, format, list,    keys, n, i, names, lines) {
	n = split(key_list, keys)
	for (i = 1; i <= n; i++) {
		names = list
		gsub(/\*/, keys[i], names)
		lines = lines row(keys[i] == "mean" ? "**Geometric mean**" : keys[i], format, names)
	}
	return lines
}

function rows_under(heading,    long) {
	long = "gzip xz lua python perl sqlite matrix mean"
	if (heading ~ /^\| CPU time over native /)
		return headline_rows()
	if (heading ~ /^\| Measured on /)
		return "|" cells("%s", "machine.cpu machine.system machine.valgrind") "\n"
	if (heading ~ /^\| Long run /)
		return row_for_each(long, "x", "stat.* rotating.* profile.* record.* cachegrind.*")
	if (heading ~ /^\| Short run, /)
		return row_for_each("true imports gcc", "%.1f",
			"ms.*.native ms.*.pmukit ms.*.profile ms.*.cachegrind")
	if (heading ~ /^\| Simulated run /)
		return row_for_each(long, "x", "predicting.* simulating.* cachegrind-simulating.*")
	if (heading ~ /^\| Sampling with /)
		return row("`-j any,u -g`", "x", "record-chains.mean") \
			row("`-j any,u --freq=max`", "x", "record-max.mean") \
			row("`-j any,u -c 10000`", "x", "record-dense.mean")
	if (heading ~ /^\| Training run /)
		return row_for_each("sqlite matrix mean", "x", "bolt-record.* bolt-instrumented.*")
	if (heading ~ /^\| Other cost /)
		return other_rows()
	if (heading ~ /^\| Against Cachegrind /)
		return row("Instructions", "%.2f%%", "difference.instructions") \
			row("First-level misses", "%.2f%%", "difference.misses")
	if (heading ~ /^\| Driver operation /)
		return driver_rows()
	return ""
}

function other_rows() {
	return row("`stat`: memory beyond native, worst", "%.0f MB", "memory.beyond-native") \
		row("Memory added by a run ten times as long, worst", "%.1f MB", "memory.growth") \
		row("Wall time of two busy threads over one: natively", "x", "threads.native") \
		row("The same under `stat`", "x", "threads.pmukit") \
		row("`profile` over `stat`, simulating", "x", "profile-over-stat.simulated") \
		row("`run` with 1,000 reads a second over `stat`, worst", "x", "run.worst") \
		row("One `read` under `run`", "%d ns", "read.read") \
		row("One `rdpmc` under `run`", "%d ns", "read.rdpmc") \
		row("The kernel's `read` of a software event", "%d ns", "read.kernel") \
		row("`plan --pack`, slowest", "%.2f s", "pack.seconds") \
		row("`vm`: boot, `perf stat` and exit", "%.1f s", "vm.boot") \
		row("`vm`, counting, over QEMU alone with `-icount`: mean", "x", "vm.counting.mean") \
		row("The same, worst", "x", "vm.counting.worst") \
		row("The mean, simulating caches and branches", "x", "vm.simulating.mean")
}

function driver_rows(    i, lines) {
	for (i = 0; i == 0 || ("driver." i) in figures; i++)
		lines = lines value_of("driver." i) "\n"
	return lines
}

# A headline job that was not measured is left out, and so is a peer.
function job(title, name, peer_title, peer) {
	if (!(name in figures))
		return
	titles[++count] = title
	ours[count] = figures[name] + 0
	peers[count] = peer_title
	theirs[count] = peer in figures ? figures[peer] + 0 : 0
	if (ours[count] > longest)
		longest = ours[count]
	if (theirs[count] > longest)
		longest = theirs[count]
}

function headline_jobs() {
	job("Count instructions and branches", "stat.mean", "Cachegrind", "cachegrind.mean")
	job("Count by function and line", "profile.mean", "Cachegrind", "cachegrind.mean")
	job("Sample with branch stacks", "record.mean", "", "")
	job("Train for BOLT", "bolt-record.mean", "instrumented", "bolt-instrumented.mean")
	job("Simulate caches and branches", "simulating.mean", "Cachegrind", "cachegrind-simulating.mean")
}

function headline_rows(    i, lines) {
	headline_jobs()
	for (i = 1; i <= count; i++)
		lines = lines sprintf("| %s | %s | %s |\n", titles[i], rounded(ours[i]),
			theirs[i] ? rounded(theirs[i]) " " peers[i] : "none")
	return lines
}

function text(x, y, words, attributes) {
	printf "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, attributes, words
}

function bar(y, value, colour, label, attributes,    width) {
	width = value / longest * LONGEST_BAR
	printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"16\" fill=\"%s\"/>\n", LEFT, y, width, colour
	text(LEFT + width + 6, y + 13, rounded(value) " " label, attributes)
}

function chart(    height, i, y) {
	WIDTH = 800
	LEFT = 270
	LONGEST_BAR = 400
	height = 44 + 48 * count
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", WIDTH, height
	printf " viewBox=\"0 0 %d %d\" role=\"img\"", WIDTH, height
	print " font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2328\">"
	print "<title>CPU time over native</title>"
	print "<rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#ffffff\"/>"
	text(LEFT, 24, "CPU time over a native run (shorter is better)", " fill=\"#59636e\"")
	for (i = 1; i <= count; i++) {
		y = 48 * i - 8
		text(LEFT - 12, y + (theirs[i] ? 22 : 13), titles[i], " text-anchor=\"end\"")
		bar(y, ours[i], "#0969da", "pmukit", " font-weight=\"bold\"")
		if (theirs[i])
			bar(y + 18, theirs[i], "#afb8c1", peers[i], " fill=\"#59636e\"")
	}
	print "</svg>"
}

END {
	if (ARGC == 2) {
		headline_jobs()
		chart()
	}
}
