# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for pmukit. It holds no list of its own: commands and options are read from
# --help, and the names of parts, events and metrics from `pmukit list`.

# Prints each option of a --help text as "OPTION VALUE", where VALUE is what the text calls it.
_pmukit_options() {
	awk '/^ +-/ {
		sub(/^ +/, "")
		sub(/  .*/, "")
		count = split($0, words, /,? +/)
		value = words[count] ~ /^-/ ? "" : words[count]
		for (i = 1; i <= count; i++) {
			if (match(words[i], /^--?[A-Za-z][-A-Za-z0-9]*/))
				print substr(words[i], 1, RLENGTH),
					substr(words[i], RLENGTH + 1, 1) == "=" ? substr(words[i], RLENGTH + 2) : value
		}
	}'
}

# Offers those lines of standard input that start with $1. compgen -W would expand them.
_pmukit_offer() {
	local line

	while IFS= read -r line; do
		[[ $line != "$1"* ]] || COMPREPLY+=("${2:-}$line")
	done
}

# _pmukit_value PMUKIT OPTION VALUE_NAME TYPED [OPTION_FOR_LIST...]
_pmukit_value() {
	local names last=${4##*[,\{]}

	case $2:$3 in
	--cpu:*) names=parts ;;
	-e:* | --event:*) names=events ;;
	-M:* | --metrics:*) names=metrics ;;
	*:*\|*) _pmukit_offer "$4" <<<"${3//|/$'\n'}" ;;
	*:DIR) compopt -o dirnames 2>/dev/null ;;
	*:FILE) compopt -o default 2>/dev/null ;;
	esac
	[[ ${names:-} ]] || return 0
	_pmukit_offer "$last" "${4%"$last"}" < <("$1" list --raw-dump "${@:5}" "$names" 2>/dev/null)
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
	local pmukit=${1/#\~\//$HOME/} typed=$2 help option value word i pending='' for_list=()
	local -A value_of=()

	COMPREPLY=()
	if ((COMP_CWORD == 1)) && [[ $typed == -* ]]; then
		help=$("$pmukit" --help 2>/dev/null)
	elif ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && ${COMP_WORDS[1]} == help ]]; then
		_pmukit_offer "$typed" < <("$pmukit" --help 2>/dev/null |
			sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
		return
	else
		help=$("$pmukit" help "${COMP_WORDS[1]}" 2>/dev/null) || return 0
	fi
	while read -r option value; do
		value_of[$option]=$value
	done < <(_pmukit_options <<<"$help")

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
			[[ ! ${value_of[$option]:-} ]] || pending=$option
		elif [[ ${help%%$'\n'*} == *COMMAND* ]]; then
			[[ $word != -- ]] || i=$((i + 1))
			_pmukit_program "$i"
			return
		fi
	done

	if [[ $pending ]]; then
		_pmukit_value "$pmukit" "$pending" "${value_of[$pending]:-}" "$typed" "${for_list[@]}"
	elif [[ $typed == -* ]]; then
		_pmukit_offer "$typed" < <(printf '%s\n' "${!value_of[@]}" --help | sort -u)
	elif [[ ${COMP_WORDS[COMP_CWORD]} == [=:] ]]; then
		return 0
	elif [[ ${help%%$'\n'*} == *COMMAND* ]]; then
		_pmukit_program "$COMP_CWORD"
	else
		compopt -o default 2>/dev/null
	fi
}

complete -F _pmukit pmukit
