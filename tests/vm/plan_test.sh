#!/bin/bash
# SPDX-License-Identifier: MIT
# What `pmukit plan` predicts for seeded event lists is what stock perf prints under Linux, within 2
# points. A test is named as its part, with the machine's options.
# shellcheck source=tests/vm/common.sh
. "$(dirname "$0")/common.sh"

lists=${VM_LISTS:-18}

# Encodings, which any version of perf reads alike. Those that lack some counter, or need an extra
# register, are what makes shares uneven, so they are drawn more often.
event_pool() {
	"$pmukit" list --json --cpu "$1" --smt "$2" events | jq -r '
		[.events[] | select(.kind == "core" and .counters and .encoding) |
			select(.encoding | test("event=0x?0?[,/]|any=|in_tx") | not)] | unique_by(.encoding) |
		(map([.counters[] | select(test("^[0-9]"))] | length) | max) as $all | .[] |
		(if .config1 != "0x0" then "extra"
		elif .encoding | test("event=0xd[0-3],") then "memory"
		elif ([.counters[] | select(test("^[0-9]"))] | length) < $all then "constrained"
		else "free" end) + " " + .encoding'
	printf 'generic %s\n' cycles instructions branches
}

# Each line has a number, "task" or "cpu", the watchdog's state, and a list.
draw_lists() {
	awk -v seed="$(cksum <<<"$1" | cut -d' ' -f1)" -v lists="$lists" '
		function draw(limit) { seed = (seed % 2147483647) * 16807 % 2147483647; return seed % limit }
		function event(    class) {
			class = classes[draw(nr_classes)]
			return pool[class, draw(size[class])]
		}
		function group(    members, text, kind) {
			if (draw(5) < 3)
				return draw(12) ? event() : "{" event() "}:D"
			for (members = 2 + draw(4); members; members--)
				text = text (text ? "," : "") event()
			return "{" text "}" (draw(4) ? "" : ":W")
		}
		!size[$1] { classes[nr_classes++] = $1 }
		{ pool[$1, size[$1]++] = $2 }
		END {
			for (list = 0; list < lists; list++) {
				text = group()
				for (groups = 2 + draw(7); groups; groups--)
					text = text "," group()
				print list, draw(3) ? "task" : "cpu", draw(3) ? "off" : "on", text
			}
		}'
}

# A run has about 400 turns. The sibling stays idle, as plan assumes. perf 6.1's CSV drops decimals.
guest_script() {
	cat <<-'END'
		taskset -p 1 $$ >/dev/null
		while read -r number scope watchdog list; do
			[ $watchdog = on ] && state=1 || state=0
			echo $state >/proc/sys/kernel/nmi_watchdog
			[ $scope = cpu ] && target='-C 0' || target=
			perf stat --no-big-num $target -o linux.$number -e "$list" workload slow 450000 2>/dev/null ||
				echo exits >linux.$number
		done <lists
	END
}

predict() {
	local all=
	[[ $3 == task ]] || all=-a
	"$pmukit" plan --json --cpu "$1" --smt "$2" $all --watchdog "$4" -e "$5" | jq -r '
		if .perf_exits then "exits" else .events[] |
			if .state == "not supported" then "refused" else .linux_percent end end'
}

shares_in() {
	awk '/^exits/ { print }
		/<not supported>/ { print "refused" }
		/<not counted>/ { print 0 }
		/^ *[0-9]+ +[a-z]/ { print match($0, /[0-9.]+%\)$/) ? substr($0, RSTART) + 0 : 100 }' "$1"
}

agrees_with_linux() {
	local part=${1%-smt-off} smt=on cpus=2 number scope watchdog list

	[[ $part == "$1" ]] || smt=off
	# Only the erratum that couples siblings makes Linux ask whether there are any.
	[[ $1 =~ ^(sandybridge|ivybridge|haswell)$ ]] || cpus=1
	event_pool "$part" $smt | draw_lists "$1" >lists
	boots --qemu "$here/slow-qemu" --cpu "$part" --smt $smt --cpus $cpus --simulator off \
		--add lists < <(guest_script)
	while read -r number scope watchdog list; do
		shares_in "linux.$number" >seen
		predict "$part" $smt "$scope" "$watchdog" "$list" | paste - seen | awk -v list="$scope $watchdog $list" '
			{ ours = ours " " $1; linux = linux " " $2 }
			NF != 2 || ($1 $2 ~ /[a-z]/ ? $1 != $2 : $1 - $2 > 2 || $2 - $1 > 2) { wrong = 1 }
			$1 $2 !~ /[a-z]/ && ($1 - $2) ^ 2 > worst ^ 2 { worst = $1 - $2 }
			END {
				if (wrong || !NR) print list "\n  plan: " ours "\n  Linux:" linux
				print (worst < 0 ? -worst : worst + 0) >>"errors"
			}' >>differences
	done <lists
	echo "$1: $(wc -l <errors) lists, worst difference $(sort -n errors | tail -n 1)" >>"${VM_LOG:-/dev/null}"
	[[ ! -s differences ]] || fail "$(<differences)"
}

for_each agrees_with_linux sandybridge haswell haswell-smt-off broadwell skylake skylake-smt-off icelake \
	sapphirerapids graniterapids zen1 zen3 zen4
run_tests "$@"
