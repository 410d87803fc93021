# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for pmukit. It holds no list of its own: a command's options come from its
# --list-options (src/cli/options.h), and the names of parts, events and metrics from `pmukit list`.

# Offers those lines of standard input that start with $1. compgen -W would expand them.
_pmukit_offer() {
	local line

	while IFS= read -r line; do
		[[ ! $line || $line != "$1"* ]] || COMPREPLY+=("${2:-}$line")
	done
}

# _pmukit_value PMUKIT VALUES TYPED [OPTION_FOR_LIST...]
_pmukit_value() {
	local last=${3##*[,\{]}

	case $2 in
	parts | events | metrics)
		_pmukit_offer "$last" "${3%"$last"}" < <("$1" list --raw-dump "${@:4}" "$2" 2>/dev/null)
		;;
	*\|*) _pmukit_offer "$3" <<<"${2//|/$'\n'}" ;;
	DIR) compopt -o dirnames 2>/dev/null ;;
	FILE) compopt -o default 2>/dev/null ;;
	esac
}

# The program to be measured starts at word $1, and has a completion of its own.
_pmukit_program() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
		return
	fi
	compopt -o default -o filenames 2>/dev/null
	(($1 != COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[$1]}")
}

_pmukit() {
	local pmukit=${1/#\~\//$HOME/} typed=$2 rows option shown values word i
	local pending='' runs_program='' offered='' for_list=()
	local -A values_of=()

	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && ${COMP_WORDS[1]} == help ]]; then
		_pmukit_offer "$typed" < <("$pmukit" --list-commands 2>/dev/null |
			if [[ $typed == -* ]]; then cat; else grep -v '^-'; fi)
		return
	fi
	[[ ${COMP_WORDS[1]} != -* && ${COMP_WORDS[1]} != version ]] &&
		rows=$("$pmukit" "${COMP_WORDS[1]}" --list-options 2>/dev/null) || return 0
	while read -r option shown values; do
		values_of[$option]=$values
		[[ $shown != shown ]] || offered+=$option$'\n'
		[[ $option != -- ]] || runs_program=yes
	done <<<"$rows"

	# Bash splits words at = and :, as in --event=cycles:u, so those join their neighbours.
	for ((i = 2; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $pending && $word == = ]]; then
			continue
		elif [[ $pending ]]; then
			[[ $pending != --cpu && $pending != --event-dir ]] || for_list+=("$pending" "$word")
			pending=
		elif [[ $word == [=:]* ]]; then
			pending=${option:-$word}
		elif [[ $word == -?* && $word != -- ]]; then
			option=$word
			[[ ! ${values_of[$option]:-} ]] || pending=$option
		elif [[ $runs_program ]]; then
			[[ $word != -- ]] || i=$((i + 1))
			_pmukit_program "$i"
			return
		fi
	done

	if [[ $pending ]]; then
		_pmukit_value "$pmukit" "${values_of[$pending]:-}" "$typed" "${for_list[@]}"
	elif [[ $typed == -* ]]; then
		_pmukit_offer "$typed" <<<"$offered"
	elif [[ ${COMP_WORDS[COMP_CWORD]} == [=:] ]]; then
		return 0
	elif [[ $runs_program ]]; then
		_pmukit_program "$COMP_CWORD"
	else
		compopt -o default 2>/dev/null
	fi
}

complete -F _pmukit pmukit
