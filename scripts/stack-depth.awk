# SPDX-License-Identifier: MIT
# Prints the deepest chain of calls and its bytes of stack, or fails if there is no bound.
# Input: gcc's -fcallgraph-info=su files (*.ci), and the sources that they were made from.
#
# A call through a member, as in `vendor->stop(...)`, may reach any function that some source gives
# that member in an initialiser, as in `.stop = stop,`. Members that none gives are the host's.

function quoted(key,    rest) {
	rest = substr($0, index($0, key ": \"") + length(key) + 3)
	return substr(rest, 1, index(rest, "\"") - 1)
}

function give_up(reason) {
	print reason
	failed = 1
	exit 1
}

function source_line(place,    parts, line, n) {
	split(place, parts, ":")
	for (n = 0; n < parts[2] + 0; n++)
		getline line <parts[1]
	close(parts[1])
	return line
}

function add_indirect_calls(caller, place,    line, member, found) {
	line = source_line(place)
	while (match(line, /(->|\.)[a-z_0-9]+\(/)) {
		member = substr(line, RSTART, RLENGTH - 1)
		sub(/^(->|\.)/, "", member)
		callees[caller] = callees[caller] " " targets[member]
		line = substr(line, RSTART + RLENGTH)
		found = 1
	}
	if (!found)
		give_up("the call at " place " is not through a member")
}

function depth(name,    list, n, i, below) {
	if (name in deepest)
		return deepest[name]
	if (name in visiting)
		give_up(name " is recursive")
	visiting[name] = 1
	n = split(callees[name], list, " ")
	for (i = 1; i <= n; i++) {
		if (depth(list[i]) > below + 0) {
			below = depth(list[i])
			next_in_chain[name] = list[i]
		}
	}
	return deepest[name] = frame[name] + below
}

FILENAME ~ /\.ci$/ && /^node:/ && match($0, /[0-9]+ bytes \([a-z,]+\)/) {
	usage = substr($0, RSTART, RLENGTH)
	if (usage ~ /\(dynamic\)/)
		give_up(quoted("title") " has a frame of variable size")
	frame[quoted("title")] = usage + 0
}

FILENAME ~ /\.ci$/ && /^edge:/ {
	if (quoted("targetname") == "__indirect_call")
		indirect[quoted("sourcename") " " quoted("label")] = 1
	else
		callees[quoted("sourcename")] = callees[quoted("sourcename")] " " quoted("targetname")
}

FILENAME ~ /\.c$/ && /^\t\.[a-z_0-9]+ = [a-z_0-9]+,$/ {
	sub(/,$/, "", $3)
	targets[substr($1, 2)] = targets[substr($1, 2)] " " ((FILENAME ":" $3) in frame ? FILENAME ":" $3 : $3)
}

END {
	if (failed)
		exit 1
	for (call in indirect) {
		split(call, site, " ")
		add_indirect_calls(site[1], site[2])
	}
	for (name in frame)
		names[++count] = name
	if (!count)
		give_up("no call graph")
	top = names[1]
	for (i = 1; i <= count; i++)
		if (depth(names[i]) > depth(top))
			top = names[i]
	printf "%d bytes in", depth(top)
	for (name = top; name != ""; name = next_in_chain[name]) {
		short = name
		sub(/.*:/, "", short)
		printf "%s %s", name == top ? "" : ",", short
	}
	print ""
}
