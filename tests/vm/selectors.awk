# SPDX-License-Identifier: MIT
# Reduces the trace of a select_in_* program on `cpu` to a line for each event: what selects it, on
# whichever counter. The interrupt bit is left out, since Linux sets it for events that only count.

function fields(    i, text) {
	for (i = 6; i <= NF; i++)
		if ($i !~ /^(int|en|adaptive)[0-9]?($|=)/)
			text = text (text ? "," : "") $i
	return text
}

$1 != cpu || $2 != "wrmsr" || $4 == "0x0" { next }

/ (PERFEVTSEL|PERF_CTL)[0-9].* event=0xc4 .* en cmask=0xfe/ {
	if (started++)
		print (select ? select extra pebs : "refused")
	select = extra = pebs = ""
	next
}

/ (PERFEVTSEL|PERF_CTL)[0-9].* en( |$)/ && !/event=0xfff/ { select = fields() }
$5 == "FIXED_CTR_CTRL" && fields() { select = "fixed:" fields() }
$5 == "IBS_OP_CTL" && / en/ { select = "ibs" (/ ops/ ? ",ops" : "") }
$5 ~ /^(OFFCORE_RSP|PEBS_LD_LAT|PEBS_FRONTEND)/ { extra = "," $5 "=" $4 }
$5 == "PEBS_ENABLE" { pebs = ",pebs" }
