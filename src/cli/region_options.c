/* SPDX-License-Identifier: MIT */
/* Reads --toggle-collect and --collect-atstart, which mean what they do to Callgrind. */
#include "cli/region_options.h"

#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool starts_idle(const struct region_options *options)
{
	return options->atstart_given ? !options->atstart : options->nr_toggles > 0;
}

static int compare_globs(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool describe(struct region_options *options)
{
	size_t size = sizeof(options->text);
	size_t used = (size_t)snprintf(options->text, size, "--collect-atstart=%s",
				       starts_idle(options) ? "no" : "yes");

	qsort(options->toggles, options->nr_toggles, sizeof(*options->toggles), compare_globs);
	for (size_t i = 0; i < options->nr_toggles && used < size; i++)
		used += (size_t)snprintf(options->text + used, size - used, " --toggle-collect=%s",
					 options->toggles[i]);
	return used < size || cli_error("the globs of --toggle-collect are too long: the limit for "
					"all of these options is %zu bytes",
					size - 1);
}

static bool take_toggle(struct region_options *options, const char *glob)
{
	if (!*glob)
		return cli_error("--toggle-collect needs a function's name, or a glob");
	for (size_t i = 0; i < options->nr_toggles; i++)
		if (strcmp(glob, options->toggles[i]) == 0)
			return true;
	if (options->nr_toggles == REGION_TOGGLES)
		return cli_error("--toggle-collect can be given at most %d times", REGION_TOGGLES);
	options->toggles[options->nr_toggles++] = glob;
	return true;
}

static bool take_atstart(struct region_options *options, const char *value)
{
	options->atstart_given = true;
	options->atstart = strcasecmp(value, "yes") == 0;
	return options->atstart || strcasecmp(value, "no") == 0 ||
	       cli_error("--collect-atstart takes yes or no, not '%s'", value);
}

bool region_options_take(struct region_options *options, int option, const char *value)
{
	bool taken = option == OPTION_TOGGLE_COLLECT ? take_toggle(options, value)
						     : take_atstart(options, value);

	return taken && describe(options);
}

void region_options_apply(struct region_options *options, struct measure_request *request)
{
	if (!options->text[0])
		return;
	request->features.regions = true;
	request->features.toggles = options->nr_toggles > 0;
	request->features.starts_idle = starts_idle(options);
}

bool region_options_warning(const struct region_options *options, char *text, size_t size)
{
	size_t missed = 0;
	const char *first = NULL;

	for (size_t i = 0; i < options->nr_toggles; i++)
		if (!options->matched[i] && !missed++)
			first = options->toggles[i];
	if (missed)
		snprintf(text, size,
			 "no function matches --toggle-collect '%.200s'%s; it may have been "
			 "inlined, "
			 "or its symbol stripped.",
			 first, missed > 1 ? " or some of the other globs" : "");
	return missed > 0;
}
