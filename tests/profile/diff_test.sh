#!/bin/bash
# SPDX-License-Identifier: MIT
# diff, on files whose differences are known.
# shellcheck source=tests/profile/common.sh
. "$(dirname "$0")/common.sh"

compare() {
	"$pmukit" diff "$@"
}

# write FILE [FUNCTION COUNT]...
write() {
	local file=$1 total=0
	shift
	{
		printf 'desc: %s\n' 'pmukit profile format: 1' "Part: ${part:-zen3}" "ISA: ${isa:-host}" \
			'Complete: yes'
		printf 'cmd: ./bench\nevents: %s\n' "${event:-Ir}"
		while (($#)); do
			[[ $1 != *$'\t'* ]] || echo "fl=home: ${1#*$'\t'}"
			printf 'fl=%s/a.c\nfn=%s\n1 %s\n' "$file" "${1%$'\t'*}" "$2"
			total=$((total + $2))
			shift 2
		done
		echo "summary: $total"
	} >"$file"
}

# row EVENT COUNT [MORE KEYS]
row() {
	echo "{\"counter-value\" : \"$2\", \"event\" : \"$1\", \"grade\" : \"exact\"${3:+, $3}}"
}

changed() {
	jq -r '[.events[0].functions[] | "\(.function) \(.change)"] | join(", ")' out
}

test_the_largest_change_comes_first() {
	write old same 5000 grows 100 shrinks 9000 goes 70
	write new same 5000 grows 400 shrinks 8000 comes 20
	exits 0 compare old new
	diff - out <<-'END'
		Ir:
		     old     new  change   percent  function
		  14,170  13,420    -750    -5.29%  Total
		   9,000   8,000  -1,000   -11.11%  shrinks
		     100     400    +300  +300.00%  grows
		      70       0     -70  -100.00%  goes
		       0      20     +20       new  comes
	END
	same "$(<err)" ''
	exits 0 compare --format JSON old - <new
	same "$(changed)" 'shrinks -1000, grows 300, goes -70, comes 20'
	rows '.[0].events[0] | .old == 14170 and .functions[3].percent == null' out
}

test_the_limit_is_exact() {
	write old f 1000000000000000000
	write new f 1001000000000000000
	write over f 1001000000000000001
	exits 0 compare old new --fail-above 0.1%
	exits 1 compare old over --fail-above ' 0.1 % '
	exits 0 compare over old --fail-above 0
	exits 0 compare old old --fail-above 0
	exits 0 compare old over -j
	says '"new": 1001000000000000001,' out
}

test_the_limit_holds_for_the_total_and_for_functions_that_reach_the_minimum() {
	write old large 1000000 small 900
	write new large 1000000 small 999
	exits 0 compare old new --fail-above 1%
	exits 1 compare old new --fail-above 1% --min-count 999
	exits 1 compare old new --fail-above 0.001%
	write new large 900000 small 900 comes 1000 'table::operator[](int)' 2000
	exits 1 compare old new --fail-above 1% --top 1
	says 'new  comes  <- above the limit' out
	exits 1 compare old new --fail-above 1% --ignore 'com*'
	exits 0 compare old new --fail-above 1% --ignore 'com*' --ignore '*operator[](*'
}

test_suffixes_and_hashes_do_not_split_a_function() {
	write old f 3000 'g(int)' 3000 'app::run::h0123456789abcdef' 3000 h.llvm.123 3000 \
		'app[0123456789abcdef]::walk' 3000 _ZN3app4step17h0123456789abcdefE 3000 main.part 1
	write new f.constprop.0.isra.0 1000 f.part.3 1000 f.cold 1000 'g(int) [clone .cold]' 1000 \
		'g(int) [clone .isra.0] [clone .cold]' 2000 'app::run::hfedcba9876543210' 3000 \
		h.__uniq.77.llvm.456 3000 'app[fedcba9876543210]::walk' 3000 \
		_ZN3app4step17hfedcba9876543210E 3000 main.part 1
	exits 0 compare old new -j --fail-above 0
	same "$(changed)" ''
	write new main.first 1 main.second 2 'g(long)' 3
	exits 0 compare old new -j
	says 'main.second 2.*main.first 1' <(changed)
	says 'g\(long\) 3' <(changed)
}

test_a_renamed_object_or_file_is_still_the_same() {
	write old '[bench-old]' 5000 '[libz.so]' 2000 $'f\ta.c' 2000 $'f\tb.c' 3000
	write new '[bench-new]' 5000 '[libz.so]' 2010 $'f\ta.c' 2020 $'f\tc.c' 3000
	exits 0 compare old new -j
	same "$(changed)" 'f (a.c) 20, [libz.so] 10'
}

test_it_warns_of_what_differs() {
	write old f 1
	part=skylake isa=x86-64-v3 write new f 1
	exits 0 compare old new --format markdown
	says 'the part differs: zen3 in old, skylake in new'
	says 'the ISA differs: host in old, x86-64-v3 in new'
	says '^> .*the part differs' out
	sed 's/^events: Ir/& Dr/' old >new
	exits 0 compare old new
	says 'only new counts Dr'
	exits 2 compare old new -e Dr
	exits 0 compare old new -e instructions
	event=Dr write new f 1
	exits 2 compare old new
	says 'no event is counted in both'
}

test_names_stay_text() {
	write old f 1
	write new $'operator|(`a`, <b>"\\\e[2J)' 1
	exits 0 compare old new --format markdown
	# shellcheck disable=SC2016
	grep -qF '| `` operator\|(`a`, <b>"\?[2J) `` | 0 | 1 | +1 | new |' out || fail "not escaped"
	exits 0 compare old new -j
	same "$(changed)" $'operator|(`a`, <b>"\\\e[2J) 1, f -1'
}

test_a_file_from_an_editor_reads_the_same() {
	write old f 1000 g 2000
	{ printf '\xef\xbb\xbf' && sed 's/$/ \r/; 8s/^/\r\n# a comment\r\n/' old | head -c -2; } >new
	exits 0 compare old new -j
	same "$(changed)$(<err)" ''
}

test_damaged_files_are_refused_with_the_cause() {
	local edit message
	write old f 1000 g 2000
	while IFS='|' read -r edit message; do
		sed "$edit" old >new
		exits 2 compare old new
		says "cannot compare new: .*$message"
	done <<-'END'
		$d|truncated
		/^1 1000/d|add up to 2000
		s/yes/no/|incomplete
		/Complete/d|damaged
		s/format: 1/format: 2/|version 2
		s/^1 1000/1 -1000/|line 9: a negative count
		s/^1 1000/1 1,000/|line 9: not a 64-bit count
		s/^1 1000/1 18446744073709551616/|not a 64-bit count
		s/^1 1000/1 18446744073709551615/|exceeds 64 bits
		s/^1 1000/& 1/|more counts than events
		/fn=f/d|before any fn=
		$p|more follows the total
		d|empty
		1s/^/hello\n/|not a profile
	END
	exits 2 compare old /dev/zero
	exits 2 compare old absent
	exits 2 compare old .
	exits 2 compare old
	exits 2 compare old old --fail-above 1,5%
	exits 2 compare old old --fail-above -1%
	exits 2 sh -c "'$pmukit' diff old old >/dev/full"
}

test_stat_files_are_judged_without_the_times() {
	local overhead='"note" : "includes pmukit'\''s own overhead"'
	{ row instructions:u 1000.000000 && row task-clock 1.50 "$overhead" && row r1:u '<not counted>'; } >old
	{ row instructions:u 1010.000000 && row task-clock 3.25 "$overhead" && row r1:u 5; } >new
	exits 0 compare old new --fail-above 1%
	says '1.50 +3.25 +\+1.75 +\+116.67%  task-clock  <- not judged' out
	says 'only new counts r1:u'
	exits 1 compare old new --fail-above 0.9% -e Instructions
	exits 1 compare old new --fail-above 1% -e task-clock
	exits 2 compare <(sed -n 2p old) new --fail-above 1%
	write profile f 1
	exits 2 compare old profile
	says 'profile is a profile, and old is the output of stat'
}

test_threads_and_intervals_add_up() {
	row e 60 >old
	{ row e 10 '"thread" : "a-1"' && row e 20 '"thread" : "a-2"' && row e 30 '"interval" : 1.5'; } >new
	exits 0 compare old new --fail-above 0 -j
	rows '.[0].events | length == 1 and .[0].new == 60' out
}

test_it_reads_what_stat_writes() {
	exits 0 stat -j -o old -e instructions,branches scenes grow 1000
	exits 0 stat -j -o new -e instructions,branches --cpu zen3 scenes grow 9000
	exits 1 compare old new --fail-above 0.1% -j
	says 'the part differs'
	rows '.[0].events | map(.event, (.change / 100 | floor)) == ["branches:u", 80, "instructions:u", 160]' out
	exits 2 compare old <(sed '$d' new)
	says truncated
	exits 2 compare old <(cat new new)
	says 'several runs'
	exits 137 stat -j -o new -e instructions scenes killed 9
	exits 2 compare old new
	says 'incomplete: .*killed'
	exits 0 stat -x, -o new -e instructions scenes once
	exits 2 compare old new
	says 'stat -j'
}

run_tests "$@"
