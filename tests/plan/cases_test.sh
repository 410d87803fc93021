#!/bin/bash
# SPDX-License-Identifier: MIT
# cases_test.sh PMUKIT DIR: compares plan with what perf printed on real hardware (DIR/observed.json),
# and --pack with the best packings that are known (DIR/packing.json).
# shellcheck disable=SC2016 # the dollars are jq's
set -euo pipefail

pmukit=$1 cases=$2 checks=0 failures=0

# check ID WHAT FILTER CASE OUTPUT
check() {
	checks=$((checks + 1))
	if jq -e --argjson case "$4" "$3" <<<"$5" >/dev/null; then
		echo "ok      $1 $2"
	else
		echo "FAILED  $1 $2: $5"
		failures=$((failures + 1))
	fi
}

# each FILE LIST: a line for each case, with its id, part, settings, list and itself.
each() {
	jq -r 'def switch: if . then "on" else "off" end;
		.[] | "\(.id) \(.cpu) \(.smt | switch) \(.watchdog | switch) \('"$2"') \(tojson)"' "$1"
}

while read -r id cpu smt watchdog list case; do
	check "$id" "is predicted" '[.events, $case.observed] | transpose | all(
		.[0].event == .[1].event and .[0].state == (.[1].state // "counted") and
		(.[0].linux_percent - (.[1].percent // 0) | fabs) <= 2)' "$case" \
		"$("$pmukit" plan -j --cpu "$cpu" --smt "$smt" --watchdog "$watchdog" -e "$list")"
done < <(each "$cases/observed.json" .events)

while read -r id cpu smt watchdog list case; do
	plan=("$pmukit" plan -j --cpu "$cpu" --smt "$smt" --watchdog "$watchdog")
	packed=$("${plan[@]}" --pack -e "$list")
	check "$id" "is packed" '.groups as $groups | ($groups | length) as $count |
		$count <= $case.attained and .lower_bound <= $count and
		all($case.sets[]; . as $set | any($groups[]; $set - . == []))' "$case" "$packed"
	check "$id" runs 'all(.events[]; .state == "counted")' null \
		"$("${plan[@]}" -e "$(jq -r '.groups | map("{\(join(","))}") | join(",")' <<<"$packed")")"
done < <(each "$cases/packing.json" '.sets | map("{" + join(",") + "}") | join(",")')

((checks && failures == 0))
