/* SPDX-License-Identifier: MIT */
/* Compares the driver with Intel's event lists, where a copy lies beside the checkout. */
#include "driver/support.h"
#include "support/intel_lists.h"

#include <inttypes.h>
#include <unistd.h>

/* From here on the lists and Linux agree, so that the driver can follow the lists to the letter. */
#define FIRST_EXACT "sapphirerapids"

static struct rig *rig_for(const char *part)
{
	static struct rig *rig;

	if (rig && (!part || strcmp(rig->part->name, part) != 0)) {
		rig_close(rig);
		rig = NULL;
	}
	if (!rig && part) {
		rig = rig_open(part, OPTIONS(.model.flags = PMUKIT_MODEL_SMT_OFF));
		rig->no_logs = true;
	}
	return rig;
}

static void check_all(const char *first, void (*check)(const char *, const struct listed_event *))
{
	for_each_listed_event(first, check);
	rig_for(NULL);
}

static struct pmukit_event_attr attr_of(const struct listed_event *event, uint32_t precise)
{
	return ATTR(.config = event->config, .config1 = event->extra, .precise = precise,
		    .period = precise ? 100000 : 0);
}

/*
 * The lists name a fixed counter's event twice, once for each kind of counter, and the driver lets
 * either name have both. So only the kind that is listed is compared.
 */
static void expect_counters(const char *part, const struct listed_event *event, uint32_t precise,
			    uint64_t listed)
{
	uint64_t kind =
		listed & PMUKIT_FIXED_COUNTERS ? PMUKIT_FIXED_COUNTERS : PMUKIT_GENERAL_COUNTERS;
	uint64_t allowed = mask_of(rig_for(part), attr_of(event, precise)) & kind;

	if (allowed != listed)
		fail_msg("%s: %s at level %u has counters %#" PRIx64 ", not %#" PRIx64, part,
			 event->name, precise, allowed, listed);
}

static void check_counters(const char *part, const struct listed_event *event)
{
	expect_counters(part, event, 0, event->counters);
}

TEST(every_event_is_allowed_on_exactly_its_listed_counters)
{
	check_all(FIRST_EXACT, check_counters);
}

static void check_precise(const char *part, const struct listed_event *event)
{
	expect_counters(part, event, 2, event->precise);
}

TEST(every_event_is_precise_on_exactly_its_listed_counters)
{
	check_all("meteorlake-p", check_precise);
}

/* Some events are listed for counters that cannot count them at all. */
static void check_distributed(const char *part, const struct listed_event *event)
{
	uint64_t listed = event->distributed & event->counters;

	if (listed && event->config != INSTRUCTIONS)
		expect_counters(part, event, 3, listed);
}

TEST(precise_distribution_has_exactly_its_listed_counters)
{
	check_all("meteorlake-p", check_distributed);
}

static void check_on_the_model(const char *part, const struct listed_event *event)
{
	struct rig *rig = rig_for(part);
	struct pmukit_event *running = rig_start(rig, attr_of(event, 0));

	rig_inject(rig, event->config, event->extra, 7);
	if (count_of(rig, running) != 7 ||
	    (event->extra_msr && rig_msr(rig, (uint32_t)event->extra_msr) != event->extra))
		fail_msg("%s: %s is not programmed as listed", part, event->name);
	remove_group(rig, running);
}

TEST(every_event_counts_with_its_listed_extra_register)
{
	check_all(FIRST_EXACT, check_on_the_model);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_is_allowed_on_exactly_its_listed_counters),
		cmocka_unit_test(every_event_is_precise_on_exactly_its_listed_counters),
		cmocka_unit_test(precise_distribution_has_exactly_its_listed_counters),
		cmocka_unit_test(every_event_counts_with_its_listed_extra_register),
	};

	if (chdir(INTEL_EVENT_LISTS))
		return skip_without_intel_lists();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
