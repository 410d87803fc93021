/* SPDX-License-Identifier: MIT */
/* `pmukit probe`: says what this machine offers, and what stands in the way. */
#include "cli/cli.h"

#include "cli/cpu_options.h"
#include "hardware/findings.h"

static const char usage[] =
	"usage: pmukit probe [OPTIONS]\n"
	"\n"
	"Says what counters this machine has, who uses them, and what stands in the way of\n"
	"pmukit stat --hardware: a hypervisor, a missing module, permission or lockdown. It only\n"
	"reads, and as root it sees more. Counting on the model needs none of this.\n";

static const char examples[] =
	"  pmukit probe\n"
	"  sudo pmukit probe -j | jq .ready\n"
	"\n"
	"Exits with 0 whatever it finds, 129 for a bad option, and 125 if pmukit itself failed.\n";

static const char *best_isa(void)
{
	for (enum isa isa = ISA_X86_64_V4; isa >= ISA_X86_64_V2; isa--)
		if (!isa_missing_feature(isa))
			return cpu_options_isa_name(isa);
	return "x86-64";
}

static int report(bool json)
{
	static struct findings findings;
	bool found;

	findings.hardware = hardware_new();
	findings.best_isa = best_isa();
	found = findings_gather(&findings);
	if (found)
		(json ? findings_print_json : findings_print_text)(stdout, &findings);
	else
		cli_error("%s", findings.hardware->devices.error.message);
	hardware_free(findings.hardware);
	return found ? cli_print("") : STATUS_OUR_FAILURE;
}

int probe_main(int argc, char **argv)
{
	bool json = false;
	const struct option_row rows[] = {
		OPTION_HEADING("Options:"),
		{ "-j --json-output", "one JSON object", .set = &json },
	};
	const struct option_table table = { usage, OPTION_ROWS(rows), examples };
	int status;
	char **operands = options_parse(&table, argc, argv, &status);

	if (!operands)
		return status;
	if (!*operands)
		return report(json);
	return cli_fail(STATUS_USAGE, "probe takes no argument, but was given '%s'", *operands);
}
