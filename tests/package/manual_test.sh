#!/bin/bash
# SPDX-License-Identifier: MIT
# The help, the pages of docs/ and the manual pages that are made from them agree.
# shellcheck disable=SC2016 source=tests/package/common.sh
. "$(dirname "$0")/common.sh"

rendered() {
	LC_ALL=C.UTF-8 MANWIDTH=300 man --warnings -l "$1"
}

words() {
	tr -cs 'A-Za-z0-9' '\n' | tr '[:upper:]' '[:lower:]' | sort -u
}

test_every_command_has_help_with_examples() {
	local command
	for command in $(commands); do
		exits 0 "$pmukit" "$command" --help
		says "^usage: pmukit $command" out
		says '^Examples?:' out
		same "$("$pmukit" help "$command")" "$(<out)"
	done
	exits 129 "$pmukit" help stats
	says "did you mean '?stat"
}

test_every_option_in_the_help_is_in_the_manual_page() {
	local command option missing=
	for command in $(commands); do
		sed 's/\\f[BIR]//g; s/\\-/-/g' "$build/man/man1/pmukit-$command.1" >page
		says '^.SH "SYNOPSIS"' page
		while read -r option _; do
			[[ $option == -h || $option == --help ]] || grep -qE -- "(^|[^-a-z])$option([^-a-z]|$)" page ||
				missing+=" $command:$option"
		done < <("$pmukit" "$command" --list-options | grep ' shown ')
	done
	same "$missing" ""
}

test_a_manual_page_has_every_word_of_its_source() {
	local source name
	needs man
	needs groff
	for source in "$root"/docs/*.md; do
		name=$(basename "$source" .md | sed 's/^events$/list/; s/^hardware$/probe/')
		[[ $name == pmukit ]] || name=pmukit-$name
		exits 0 rendered "$build"/man/man?/"$name".?
		same "$name: $(<err)" "$name: "
		# Less the title, pictures, the targets of links and the heads of tables.
		tac "$source" | sed -E '$d; /^\|[-|: ]*$/{N;d}; /^!\[/d; /^ *```/d; s/\[[a-z-]+\.md\]\([^)]*\)//g' |
			sed -E 's/\]\([^)]*\)/ /g' | tr -d '`*' | words >written
		same "$name: $(tr -d '`*' <out | words | comm -13 - written | xargs)" "$name: "
	done
}

test_text_that_troff_would_obey_stays_text() {
	needs man
	needs groff
	cat >page.md <<-'END'
		# A title

		    .so 'quoted' --flag \t

		.B starts `a|b\n` with "this", see [the parts](parts.md#x).

		| Option | Meaning |
		|---|---|
		| `--smt on\|off` | 'Tis **so** |
	END
	awk -f "$root/packaging/man.awk" -v name=pmukit-x -v section=1 -v version=1 -v date=2026-01-01 \
		-v pages='parts.md=pmukit-parts(7)' page.md >page.1
	exits 0 rendered page.1
	same "$(sed '1d;$d' out | xargs -d '\n' | tr -s ' ')" " NAME pmukit-x - A title SYNOPSIS \
.so 'quoted' --flag \\t DESCRIPTION .B starts a|b\\n with \"this\", see the parts (pmukit-parts(7)). \
--smt on|off 'Tis so SEE ALSO pmukit-parts(7), pmukit(1) "
}

test_links_lead_somewhere_and_the_readme_lists_every_page() {
	local page target file broken=
	for page in "$root"/README.md "$root"/docs/*.md; do
		while read -r target; do
			file=${target%%#*}
			file=${file:+${page%/*}/$file}
			if [[ ! -e ${file:=$page} ]]; then
				broken+=" ${page##*/}:$target"
			elif [[ $target == *#* ]]; then
				sed -n 's/^#\+ //p' "$file" | tr '[:upper:] ' '[:lower:]-' | tr -cd 'a-z0-9_\n-' |
					grep -qxF -- "${target#*#}" || broken+=" ${page##*/}:$target"
			fi
		done < <(sed '/^    /d; s/`[^`]*`//g' "$page" | grep -oE '\]\([^):]+\)' | tr -d ']()')
		[[ $page == */README.md ]] || grep -qF "(docs/${page##*/})" "$root/README.md" ||
			broken+=" unlisted:${page##*/}"
	done
	same "$broken" ""
}

run_tests "$@"
