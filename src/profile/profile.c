/* SPDX-License-Identifier: MIT */
/* Completes a profile: its notes, its totals, and which of its functions share a name. */
#include "profile/profile.h"

#include "symbols/function_name.h"
#include "util/memory.h"

#include <stdlib.h>
#include <string.h>

#define UNATTRIBUTED "<unattributed>"

void profile_note(struct profile *profile, const char *key, const char *text)
{
	*APPEND(profile->notes, profile->nr_notes) =
		(struct profile_note){ key, names_text(&profile->names,
						       names_add(&profile->names, text)) };
}

/*
 * A location's count can be below zero if a process died between two reports, of which the second
 * would have made up for the first. The totals are then left to be the sums, if those are larger.
 */
bool profile_balance(struct profile *profile, const uint64_t work[PMUKIT_WORK_KINDS])
{
	uint64_t rest[PROFILE_EVENTS] = { 0 };
	bool unbalanced = false;

	memcpy(profile->work, work, PMUKIT_WORK_KINDS * sizeof(*work));
	for (size_t i = 0; i < profile->lines.nr_rows; i++) {
		uint64_t *counts = count_table_row(&profile->lines, i)->counts;

		for (size_t event = 0; event < profile->nr_events; event++) {
			if ((int64_t)counts[event] < 0)
				counts[event] = 0;
			profile->totals[event] += counts[event];
		}
	}
	for (size_t event = 0; event < profile->nr_events; event++) {
		uint64_t total = 0;

		for (size_t kind = 0; kind < EXECUTION_KINDS; kind++)
			total += profile->events[event].weights[kind] * profile->work[kind];
		unbalanced |= total != profile->totals[event];
		rest[event] = total > profile->totals[event] ? total - profile->totals[event] : 0;
		profile->totals[event] += rest[event];
	}
	if (unbalanced)
		count_table_add(
			&profile->lines,
			(struct location){ .function = names_add(&profile->names, UNATTRIBUTED) },
			rest);
	return unbalanced;
}

static uint32_t stem_of(struct names *names, uint32_t function)
{
	const char *name = names_text(names, function);
	size_t length = function_name_stem(name);

	return name[length] ? names_format(names, "%.*s", (int)length, name) : function;
}

bool *profile_shared_names(struct profile *profile)
{
	size_t count = profile->names.count + 1;
	/* Each name may add its stem to the names. */
	struct usage {
		uint32_t stem, home;
		bool seen, shared;
	} *usage = memory_zeroed(2 * count, sizeof(*usage));
	bool *shared = memory_zeroed(count, sizeof(*shared));

	for (size_t i = 0; i < profile->lines.nr_rows; i++) {
		const struct location *location = &count_table_row(&profile->lines, i)->location;
		struct usage *family;

		if (usage[location->function].stem == NAME_NONE)
			usage[location->function].stem =
				stem_of(&profile->names, location->function);
		family = &usage[usage[location->function].stem];
		family->shared |= family->seen && family->home != location->home;
		family->home = location->home;
		family->seen = true;
	}
	for (size_t name = 0; name < count; name++)
		shared[name] = usage[usage[name].stem].shared;
	free(usage);
	return shared;
}

void profile_free(struct profile *profile)
{
	free(profile->notes);
	count_table_free(&profile->lines);
	names_free(&profile->names);
}
