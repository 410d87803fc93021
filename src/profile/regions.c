/* SPDX-License-Identifier: MIT */
/* Reads --toggle-collect and the like, which mean what they do to Callgrind. */
#include "profile/regions.h"

#include "cli/cli.h"
#include "profile/observer.h"
#include "util/memory.h"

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
	size_t used = (size_t)snprintf(options->text, size, "--collect-atstart=%s%s",
				       starts_idle(options) ? "no" : "yes",
				       options->starts_stopped ? " --instr-atstart=no" : "");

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

static bool take_answer(const char *option, const char *value, const char *meant, bool *is_meant)
{
	*is_meant = strcasecmp(value, meant) == 0;
	return strcasecmp(value, "yes") == 0 || strcasecmp(value, "no") == 0 ||
	       cli_error("%s takes yes or no, not '%s'", option, value);
}

bool region_options_take(struct region_options *options, int option, const char *value)
{
	bool taken;

	options->atstart_given |= option == OPTION_COLLECT_ATSTART;
	if (option == OPTION_TOGGLE_COLLECT)
		taken = take_toggle(options, value);
	else if (option == OPTION_COLLECT_ATSTART)
		taken = take_answer("--collect-atstart", value, "yes", &options->atstart);
	else
		taken = take_answer("--instr-atstart", value, "no", &options->starts_stopped);
	return taken && describe(options);
}

void region_options_apply(struct region_options *options, struct supervisor_options *request)
{
	if (!options->text[0])
		return;
	request->runtime.regions = true;
	request->runtime.toggles = options->nr_toggles > 0;
	request->runtime.starts_idle = starts_idle(options);
	request->runtime.starts_stopped = options->starts_stopped;
	if (!options->nr_toggles || request->on_entry)
		return;
	if (!options->observer)
		options->observer = observer_new(NULL, region_options_globs(options));
	request->on_entry = observer_take;
	request->entry_context = options->observer;
}

struct globs region_options_globs(struct region_options *options)
{
	return (struct globs){ options->toggles, options->matched, options->nr_toggles };
}

void region_options_free(struct region_options *options)
{
	observer_free(options->observer);
	options->observer = NULL;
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
			 "inlined, or its symbol stripped.",
			 first, missed > 1 ? " or some of the other globs" : "");
	return missed > 0;
}
