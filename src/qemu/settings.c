/* SPDX-License-Identifier: MIT */
/* Reads the plugin's options. */
#include "qemu/settings.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static bool parse_channels(struct plugin_settings *settings, const char *text)
{
	for (int i = 0; i < CHANNELS; i++) {
		char *end;

		settings->channels[i] = (int)strtol(text, &end, 10);
		if (end == text || *end != (i + 1 < CHANNELS ? ':' : '\0'))
			return false;
		text = end + 1;
	}
	return settings->has_channels = true;
}

/* @flag is set if the option's value is @sets. */
static bool parse_switch(const char *option, const char *name, const char *sets, bool *flag)
{
	const char *value = text_after(option, name);

	if (!value || (strcmp(value, "on") != 0 && strcmp(value, "off") != 0))
		return false;
	*flag = strcmp(value, sets) == 0;
	return true;
}

static bool parse_option(struct plugin_settings *settings, const char *option)
{
	const char *part = text_after(option, "cpu="), *trace = text_after(option, "trace=");
	const char *channels = text_after(option, "channels=");

	if (part)
		return settings->nr_parts < MAX_KINDS_OF_CORE &&
		       (settings->parts[settings->nr_parts++] = pmukit_model_part_named(part));
	if (trace)
		return (settings->trace = trace);
	if (channels)
		return parse_channels(settings, channels);
	return parse_switch(option, "smt=", "off", &settings->smt_off) ||
	       parse_switch(option, "errata=", "off", &settings->errata_off) ||
	       parse_switch(option, "legacy-writes=", "on", &settings->legacy_writes) ||
	       parse_switch(option, "simulator=", "off", &settings->simulator_off) ||
	       parse_switch(option, "strict=", "on", &settings->strict);
}

bool plugin_settings_parse(struct plugin_settings *settings, int argc, char **argv,
			   struct error *error)
{
	for (int i = 0; i < argc; i++)
		if (!parse_option(settings, argv[i]))
			return error_set(error, "the plugin cannot use the option '%s'", argv[i]);
	return settings->nr_parts || error_set(error, "the plugin needs the option cpu=PART");
}
