# SPDX-License-Identifier: MIT
# Turns a page of docs/ into a manual page. It knows the Markdown that those pages use: headings,
# paragraphs, lists, tables, code, emphasis and links.
#
# Variables: name, section, summary (default: the page's title), version, date, and pages, which
# says what each page is called in the manual: "stat.md=pmukit-stat(1) parts.md=pmukit-parts(7)".

BEGIN {
	WIDEST_GRID = 70
	count = split(pages, pairs, " ")
	for (i = 1; i <= count; i++) {
		split(pairs[i], pair, "=")
		reference[pair[1]] = pair[2]
	}
}

# Text that troff will print as it is. In code, quotes and hyphens must also survive copying.
function literal(text, is_code,    result, c, i) {
	for (i = 1; i <= length(text); i++) {
		c = substr(text, i, 1)
		if (c == "\\")
			c = "\\e"
		else if (c == "\"")
			c = "\\(dq"
		else if (is_code && c == "-")
			c = "\\-"
		else if (is_code && c == "'")
			c = "\\(aq"
		else if (is_code && c == "`")
			c = "\\(ga"
		else if (c == "~")
			c = "\\(ti"
		else if (c == "^")
			c = "\\(ha"
		result = result c
	}
	return result
}

function link(markup,    label, target, file, page) {
	label = substr(markup, 2, index(markup, "](") - 2)
	file = target = substr(markup, length(label) + 4, length(markup) - length(label) - 4)
	sub(/#.*/, "", file)
	if (target ~ /^https?:/)
		return inline(label) " <" literal(target, 1) ">"
	if (!(file in reference))
		return inline(label)
	page = "\\fB" literal(reference[file], 1)
	sub(/\(/, "\\fR(", page)
	if (!(file in is_cited))
		cited[++nr_cited] = page
	is_cited[file]
	if (label == file || index(reference[file], "pmukit-" label "("))
		return page
	return inline(label) " (" page ")"
}

function inline(text,    result, span) {
	while (match(text, /`[^`]+`|\*\*[^*]+\*\*|\*[A-Za-z][^*`]*\*|!?\[[^]]+\]\([^)]+\)/)) {
		result = result literal(substr(text, 1, RSTART - 1))
		span = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		if (span ~ /^`/)
			result = result "\\fB" literal(substr(span, 2, length(span) - 2), 1) "\\fR"
		else if (span ~ /^\*\*/)
			result = result "\\fB" inline(substr(span, 3, length(span) - 4)) "\\fR"
		else if (span ~ /^\*/)
			result = result "\\fI" inline(substr(span, 2, length(span) - 2)) "\\fR"
		else if (span ~ /^\[/)
			result = result link(span)
	}
	return result literal(text)
}

function put(line) {
	print (line ~ /^[.']/ ? "\\&" : "") line
}

function heading(macro, text) {
	print macro " \"" text "\""
	under_heading = 1
	in_section = 1
}

function start_paragraph() {
	if (!under_heading)
		print ".PP"
	under_heading = 0
}

function put_code(    i) {
	while (lines[nr_lines] == "" && nr_lines > 1)
		nr_lines--
	start_paragraph()
	print ".in +4n\n.EX"
	for (i = 1; i <= nr_lines; i++)
		put(literal(lines[i], 1))
	print ".EE\n.in"
}

# Fills cell[row, column], leaving out the rule under the header. Returns the width as a grid.
function read_table(    row, column, fields, width, total, text) {
	nr_rows = 0
	for (row = 1; row <= nr_lines; row++) {
		if (row == 2)
			continue
		gsub(/\\\|/, "\001", lines[row])
		nr_columns = split(lines[row], fields, / *\| */) - 2
		nr_rows++
		for (column = 1; column <= nr_columns; column++) {
			text = fields[column + 1]
			gsub(/\001/, "|", text)
			cell[nr_rows, column] = inline(text)
			if (length(text) > width[column])
				width[column] = length(text)
		}
	}
	for (column = 1; column <= nr_columns; column++)
		total += width[column] + 3
	return total
}

function put_grid(    row, column, head, body, line) {
	start_paragraph()
	for (column = 1; column <= nr_columns; column++) {
		head = head " lI"
		body = body " l"
	}
	# Without the room, tbl warns whenever a row happens to fall at the end of a page.
	print ".ne " nr_rows + 3
	print ".TS\n" substr(head, 2) "\n" substr(body, 2) "."
	for (row = 1; row <= nr_rows; row++) {
		line = "\\&" cell[row, 1]
		for (column = 2; column <= nr_columns; column++)
			line = line "\t\\&" cell[row, column]
		print line
	}
	print ".TE"
}

# A table too wide for a terminal: each row is an entry under its first cell.
function put_entries(    row, column, breaks) {
	under_heading = 0
	if (nr_columns == 2 && cell[1, 1] != "Option" && cell[1, 1] cell[1, 2] != "")
		print ".TP\n\\fI" cell[1, 1] "\\fR\n\\fI" cell[1, 2] "\\fR"
	for (row = 2; row <= nr_rows; row++) {
		if (cell[row, 1] == "") {
			print ".IP"
		} else {
			print ".TP"
			put(cell[row, 1])
		}
		breaks = 0
		for (column = 2; column <= nr_columns; column++) {
			if (cell[row, column] == "")
				continue
			if (breaks++)
				print ".br"
			put((nr_columns > 2 ? "\\fI" cell[1, column] ":\\fR " : "") cell[row, column])
		}
	}
}

function put_text(    i, text, marker) {
	for (i = 1; i <= nr_lines; i++) {
		sub(/^ +/, "", lines[i])
		text = text (i > 1 ? " " : "") lines[i]
	}
	if (block == "item") {
		marker = substr(text, 1, index(text, " ") - 1)
		text = substr(text, length(marker) + 2)
		print marker ~ /^[0-9]/ ? ".IP " marker " 4" : ".IP \\(bu 2"
		under_heading = 0
	} else if ((text = inline(text)) == "") {
		return
	} else {
		start_paragraph()
	}
	put(block == "item" ? inline(text) : text)
}

function end_block() {
	if (!block)
		return
	if (!in_section && block == "code" && section == 1 && !has_synopsis++) {
		heading(".SH", "SYNOPSIS")
		in_section = 0
	} else if (!in_section) {
		heading(".SH", "DESCRIPTION")
	}
	if (block == "code")
		put_code()
	else if (block != "table")
		put_text()
	else if (read_table() <= WIDEST_GRID && cell[1, 1] != "Option")
		put_grid()
	else
		put_entries()
	block = ""
	nr_lines = 0
}

function add(kind, line) {
	if (block != kind)
		end_block()
	block = kind
	lines[++nr_lines] = line
}

NR == 1 {
	sub(/^# /, "")
	print "'\\\" t\n.nr HY 0"
	printf ".TH %s %s %s \"pmukit %s\" \"pmukit manual\"\n", toupper(name), section, date, version
	print ".nh\n.ad l\n.SH NAME"
	print literal(name, 1) " \\- " inline(summary ? summary : $0)
	next
}

/^ *```/ { end_block(); fenced = !fenced; next }
fenced { add("code", $0); next }
/^ *$/ { if (block == "code") add("code", ""); else end_block(); next }
/^    / && block != "item" && block != "text" { add("code", substr($0, 5)); next }
/^## / { end_block(); gsub(/`/, ""); heading(".SH", inline(toupper(substr($0, 4)))); next }
/^###+ / { end_block(); sub(/^#+ /, ""); heading(".SS", inline($0)); next }
/^\|/ { add("table", $0); next }
/^ *([-*]|[0-9]+\.) / && (block != "text" || /^(-|1\.) /) { end_block(); add("item", $0); next }
{ add(block == "item" ? "item" : "text", $0) }

END {
	end_block()
	heading(".SH", "SEE ALSO")
	if (name != "pmukit" && !("pmukit.md" in is_cited))
		cited[++nr_cited] = "\\fBpmukit\\fR(1)"
	for (i = 1; i <= nr_cited; i++)
		print cited[i] (i < nr_cited ? "," : "")
}
