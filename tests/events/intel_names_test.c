/* SPDX-License-Identifier: MIT */
/* Intel's own lists beside libpfm4, the built-in names and the driver; see docs/events.md. */
#include "support/testing.h"

#include "events/catalogue.h"
#include "events/cores.h"
#include "events/grade.h"
#include "events/metric_names.h"
#include "events/names.h"
#include "events/term_table.h"
#include "vpmu/cpu_trial.h"

#include <pmukit/pmukit.h>
#include <unistd.h>

#define FIXED(i) (1ULL << PMUKIT_COUNTER_FIXED(i))
#define GENERAL	 0xffULL

static struct event_list list;

static const char *intel_part_at(size_t index)
{
	const struct pmukit_model_part *part;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++)
		if (part->vendor == PMUKIT_MODEL_INTEL && !index--)
			return part->name;
	return NULL;
}

static const struct event *parse(const char *part, const char *text)
{
	struct event_error error;

	list.count = 0;
	if (!event_list_parse(&list, text, part, &error))
		fail_msg("%s on %s: %s", text, part, error.why.message);
	return list.events;
}

static const struct event_table *lists_of(const char *part)
{
	const struct event_table *table = catalogue_files(part);

	if (!table)
		fail_msg("%s", catalogue_problem());
	else
		assert_true(table->nr_events > 200);
	return table;
}

TEST(every_core_event_encodes_and_its_terms_mean_the_same)
{
	size_t count = 0;
	const char *part;

	for (size_t i = 0; (part = intel_part_at(i)); i++) {
		const struct event_table *table = lists_of(part);

		for (size_t j = 0; j < table->nr_events; j++) {
			char terms[EVENT_LABEL_SIZE];
			struct event event;

			if (table->events[j].pmu)
				continue;
			event = *parse(part, table->events[j].key.name);
			term_spell_event(part, &event, terms);
			assert_true(events_count_alike(&event, parse(part, terms)));
			if (!part_counters(part, false, event.code.config, event.config1))
				fail_msg("the driver refuses %s on %s", event.label, part);
			count++;
		}
	}
	print_message("%zu core events\n", count);
}

static bool is_built_in(const char *part, const char *name)
{
	for (size_t i = 0; i < nr_amended_names; i++)
		if (strcasecmp(name, amended_names[i].name) == 0 &&
		    (core_of(part) & amended_names[i].cores))
			return true;
	for (size_t i = 0; i < nr_vendor_names; i++)
		if (strcasecmp(name, vendor_names[i].name) == 0 &&
		    (core_of(part) & vendor_names[i].cores))
			return true;
	return false;
}

static bool same_encoding(const struct listed_event *listed, uint64_t config, uint64_t config1)
{
	return listed->config == config && listed->config1 == config1;
}

static void assert_built_in_agrees(const char *part, const char *name, uint64_t config,
				   uint64_t config1, unsigned int cores)
{
	const struct listed_event *listed = event_table_event(lists_of(part), name);

	if (listed && (core_of(part) & cores) && !same_encoding(listed, config, config1))
		fail_msg("%s on %s is built in as %#lx, but listed as %#lx, %#lx", name, part,
			 config, listed->config, listed->config1);
}

TEST(built_in_names_agree_with_the_lists)
{
	const char *part;

	for (size_t i = 0; (part = intel_part_at(i)); i++) {
		for (size_t j = 0; j < nr_vendor_names; j++)
			assert_built_in_agrees(part, vendor_names[j].name, vendor_names[j].config,
					       vendor_names[j].config1, vendor_names[j].cores);
		for (size_t j = 0; j < nr_amended_names; j++)
			assert_built_in_agrees(part, amended_names[j].name, amended_names[j].config,
					       amended_names[j].config1, amended_names[j].cores);
	}
}

TEST(libpfm4_agrees_with_the_lists_wherever_it_is_believed)
{
	size_t same = 0, amended = 0;
	const char *part;

	if (!catalogue_pfm("skylake"))
		skip_because("libpfm4 is not installed");
	for (size_t i = 0; (part = intel_part_at(i)); i++) {
		const struct event_table *pfm = catalogue_pfm(part);

		for (size_t j = 0; j < pfm->nr_events; j++) {
			const struct listed_event *theirs = &pfm->events[j];
			const struct listed_event *listed =
				event_table_event(lists_of(part), theirs->key.name);

			if (listed && same_encoding(listed, theirs->config, theirs->config1))
				same++;
			else if (listed && is_built_in(part, theirs->key.name))
				amended++;
			else if (listed)
				fail_msg("%s on %s is %#lx in libpfm4, but listed as %#lx",
					 theirs->key.name, part, theirs->config, listed->config);
		}
	}
	print_message("%zu agree, and %zu are amended\n", same, amended);
	assert_true(same > 2000);
}

/* Return: whether the rules of docs/events.md explain why the driver allows @ours. */
static bool is_explained(const char *part, bool smt, const struct event *event, uint64_t ours)
{
	uint64_t config = event->code.config, listed = event->listed_counters[smt];
	uint16_t code = (uint16_t)config;

	/* The lists have a name for each kind of counter, where one encoding can use both. */
	if (code == 0x00c0 || code == 0x003c || code == 0x013c)
		return (ours & listed) == listed ||
		       (strcmp(part, "sandybridge-ep") == 0 && listed == FIXED(2));
	if (core_of(part) & (SKYMONT | PTE) && (code == 0x0073 || code == 0x019c || code == 0x02c2))
		return (ours & GENERAL) == listed;
	/* The driver restricts an event as a whole, where the lists let one of its forms go free.
	 */
	if (strncmp(part, "sandybridge", 11) == 0 && config == 0x01000248)
		return ours == 0x4;
	if (strncmp(part, "skylake", 7) == 0 && config == 0x0a8001c0)
		return ours == 0x2;
	if (!smt && (code == 0x023c || code == 0x01b1 || (uint8_t)code == 0xa3))
		return ours == 0xf && listed == GENERAL;
	return false;
}

TEST(the_drivers_counters_are_the_lists_but_for_known_reasons)
{
	size_t same = 0, explained = 0;
	const char *part;

	for (size_t i = 0; (part = intel_part_at(i / 2)); i++) {
		const struct event_table *table = lists_of(part);
		bool smt = i % 2;

		for (size_t j = 0; j < table->nr_events; j++) {
			const struct event *event;
			uint64_t ours;

			if (table->events[j].pmu)
				continue;
			event = parse(part, table->events[j].key.name);
			ours = part_counters(part, smt, event->code.config, event->config1);
			if (ours == event->listed_counters[smt])
				same++;
			else if (is_explained(part, smt, event, ours))
				explained++;
			else
				fail_msg("%s on %s may use %#lx, but is listed with %#lx",
					 event->label, part, ours, event->listed_counters[smt]);
		}
	}
	print_message("%zu masks agree, and %zu are explained\n", same, explained);
}

TEST(every_metric_compiles_and_all_its_core_events_encode)
{
	size_t count = 0;
	const char *part;

	for (size_t i = 0; (part = intel_part_at(i)); i++) {
		const struct metric_machine machine = { .part = part, .smt = true, .packages = 1 };
		const struct listed_metric *listed;

		for (size_t j = 0; (listed = metric_at(part, j)); j++) {
			struct error problem;
			struct metric metric;
			const char *name;

			if (!metric_compile(&metric, listed, &machine, &problem))
				fail_msg("%s", problem.message);
			for (size_t k = 0; (name = metric_unknown_at(&metric, k)); k++)
				if (*name != '#' && !strstr(name, "UNC_"))
					fail_msg("%s on %s needs %s", metric.name, part, name);
			metric_free(&metric);
			count += !listed->is_built_in;
		}
	}
	print_message("%zu metrics\n", count);
	assert_true(count > 500);
}

TEST(whatever_the_model_counts_has_its_name_built_in)
{
	size_t count = 0, missing = 0;
	const char *part;

	for (size_t i = 0; (part = intel_part_at(i)); i++) {
		const struct event_table *table = lists_of(part);

		for (size_t j = 0; j < table->nr_events; j++) {
			const struct listed_event *event = &table->events[j];

			if (event->pmu || !pmukit_model_grade(pmukit_model_part_named(part),
							      event->config, event->config1))
				continue;
			count++;
			if (is_built_in(part, event->key.name))
				continue;
			print_error("%s lacks { \"%s\", %#06lx, %#lx }\n", part, event->key.name,
				    event->config, event->config1);
			missing++;
		}
	}
	print_message("%zu events are counted\n", count);
	assert_int_equal(missing, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_core_event_encodes_and_its_terms_mean_the_same),
		cmocka_unit_test(built_in_names_agree_with_the_lists),
		cmocka_unit_test(libpfm4_agrees_with_the_lists_wherever_it_is_believed),
		cmocka_unit_test(the_drivers_counters_are_the_lists_but_for_known_reasons),
		cmocka_unit_test(every_metric_compiles_and_all_its_core_events_encode),
		cmocka_unit_test(whatever_the_model_counts_has_its_name_built_in),
	};

	if (access(INTEL_EVENT_LISTS, R_OK))
		return skip_without_intel_lists();
	catalogue_choose(NULL, INTEL_EVENT_LISTS);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
