# SPDX-License-Identifier: MIT
# Turns the headline figures, "NAME RATIO", into the README's chart or table, as "form" says.

{ ratio[$1] = $2 + 0 }

# A job that was not measured is left out, and so is a peer.
function job(title, name, peer_title, peer) {
	if (!(name in ratio))
		return
	titles[++count] = title
	ours[count] = ratio[name]
	peers[count] = peer_title
	theirs[count] = peer in ratio ? ratio[peer] : 0
	if (ours[count] > longest)
		longest = ours[count]
	if (theirs[count] > longest)
		longest = theirs[count]
}

function rounded(value) {
	return sprintf(value < 9.95 ? "%.1f×" : "%.0f×", value)
}

function table(    i) {
	print "| CPU time over native | pmukit | Peer |\n|---|---|---|"
	for (i = 1; i <= count; i++)
		printf "| %s | %s | %s |\n", titles[i], rounded(ours[i]),
			theirs[i] ? rounded(theirs[i]) " " peers[i] : "none"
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
	job("Count instructions and branches", "stat", "Cachegrind", "cachegrind")
	job("Count by function and line", "profile", "Cachegrind", "cachegrind")
	job("Sample with branch stacks", "record", "", "")
	job("Train for BOLT", "record-beside-bolt", "instrumented", "bolt-instrumented")
	job("Simulate caches and branches", "stat-simulating", "Cachegrind", "cachegrind-simulating")
	if (form == "table")
		table()
	else
		chart()
}
