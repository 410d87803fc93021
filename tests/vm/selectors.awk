# SPDX-License-Identifier: MIT
# Reduces the trace of a select_in_* program on `cpu` to a line for each event: what selects it, on
# whichever counter. The interrupt bit is left out, since Linux sets it for events that only count.

function fields(    i, text) {
	for (i = 6; i <= NF; i++)
		if ($i !~ /^(int|en|adaptive)[0-9]?($|=)/)
			text = text (text ? "," : "") $i
	return text
}

$1 != cpu || $2 != "wrmsr" { next }

# Architectural PEBS has a control for each counter, which Linux leaves set for the next event.
$5 ~ /_CFG_C/ { precise[substr($5, 1, 2) substr($5, 9)] = / pebs/ }
$5 ~ /^GP_CFG_A/ && / en/ && !/cmask=0xf[ef]/ && precise["GP" substr($5, 9)] { pebs = 1 }
$5 == "FIXED_CTR_CTRL" && match($0, / usr[0-9]/) && precise["FX" substr($0, RSTART + 4, 1)] { pebs = 1 }

$4 == "0x0" { next }

/ (PERFEVTSEL|GP_CFG_A|PERF_CTL)[0-9].* event=0xc4 .* en cmask=0xf[ef]/ {
	if ($NF == separator)
		next
	separator = $NF
	if (started++)
		print (select ? select extra (pebs ? ",pebs" : "") : "refused")
	select = extra = pebs = ""
	next
}

/ (PERFEVTSEL|GP_CFG_A|PERF_CTL)[0-9].* en( |$)/ && !/event=0xfff/ { select = fields() }
$5 == "FIXED_CTR_CTRL" && fields() { select = "fixed:" fields() }
$5 == "IBS_OP_CTL" && / en/ { select = "ibs" (/ ops/ ? ",ops" : "") }
$5 ~ /^(OFFCORE_RSP|SNOOP_RSP|PEBS_LD_LAT|PEBS_FRONTEND)/ { extra = "," $5 "=" $4 }
$5 == "PEBS_ENABLE" || ($5 ~ /_CFG_C/ && / pebs/) { pebs = 1 }
