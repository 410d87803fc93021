/* SPDX-License-Identifier: MIT */
/* Packings, against every partition of the sets, with the predictor as the judge of a group. */
#include "plan/pack.h"

#include "plan/asking.h"

#define MAX_SETS 7
#define TOO_MANY (MAX_SETS + 1)

/* Return: the events of a group of @request, as bits of @menu. */
static unsigned int events_in(const struct menu *menu, const struct plan_request *request,
			      size_t first)
{
	unsigned int events = 0;

	for (size_t i = first; i < request_group_end(request, first); i++)
		for (size_t j = 0; j < MENU_SIZE; j++)
			if (strcmp(request->evsels[i].constraints->spelling, menu->events[j]) == 0)
				events |= 1U << j;
	return events;
}

static bool runs_as_a_group(const struct plan_request *all, unsigned int events)
{
	struct evsel evsels[MENU_SIZE];
	struct plan_request group = { all->machine, all->watchdog, .evsels = evsels };
	struct pool pool = { 0 };
	bool runs;

	for (size_t i = 0; i < MENU_SIZE; i++) {
		evsels[group.count] = all->evsels[i];
		evsels[group.count].joins_group = group.count > 0;
		group.count += events >> i & 1;
	}
	runs = predict(&group, false, &pool).outcomes->percent == ALL_THE_TIME;
	pool_free(&pool);
	return runs;
}

/* Return: the fewest groups for @sets, or TOO_MANY if one of them fits in none. */
static size_t fewest_groups(const struct plan_request *all, const unsigned int *sets, size_t count)
{
	size_t fewest[1 << MAX_SETS] = { 0 };
	bool runs[1 << MAX_SETS];

	for (unsigned int chosen = 1; chosen < 1U << count; chosen++) {
		unsigned int events = 0;

		for (size_t i = 0; i < count; i++)
			events |= chosen >> i & 1 ? sets[i] : 0;
		runs[chosen] = runs_as_a_group(all, events);
		fewest[chosen] = TOO_MANY;
		for (unsigned int last = chosen; last; last = (last - 1) & chosen)
			if (runs[last] && fewest[chosen ^ last] + 1 < fewest[chosen])
				fewest[chosen] = fewest[chosen ^ last] + 1;
	}
	return fewest[(1U << count) - 1];
}

static void assert_sets_stay_together(const struct plan_request *request,
				      const struct packing *packing)
{
	for (size_t i = 0; i < request->count; i++) {
		size_t copy = packing->evsels[i].copy, other;

		assert_string_equal(packing->request.evsels[copy].constraints->spelling,
				    request->evsels[i].constraints->spelling);
		if (!request->evsels[i].joins_group || packing->evsels[i].as == PACKED_APART)
			continue;
		other = packing->evsels[i - 1].copy;
		assert_int_equal(request_group_end(&packing->request, copy),
				 request_group_end(&packing->request, other));
	}
}

static const struct plan_request *whole_menu(struct asker *asker, const struct menu *menu)
{
	const char *list = "";

	for (size_t i = 0; i < MENU_SIZE; i++)
		list = pool_printf(&asker->pool, "%s,%s", list, menu->events[i]);
	return ask(asker, list);
}

TEST(small_packings_are_legal_and_the_best_there_are)
{
	size_t nr_split = 0, nr_above_bound = 0;
	uint64_t seed = 5;

	for (unsigned int trial = 0; trial < 160; trial++) {
		const struct menu *menu = &menus[trial % ARRAY_SIZE(menus)];
		size_t count = 0, fewest;
		const struct plan_request *request, *all;
		unsigned int sets[MAX_SETS];
		struct packing packing;
		struct asker asker;
		bool split = false;

		asker_start(&asker, menu->part, draw(&seed, 2) ? WATCHDOG : 0);
		all = whole_menu(&asker, menu);
		request = ask(&asker,
			      random_list(menu, MAX_SETS, 2 + draw(&seed, 2), &seed, &asker.pool));
		for (size_t first = 0; first < request->count;
		     first = request_group_end(request, first))
			sets[count++] = events_in(menu, request, first);
		fewest = fewest_groups(all, sets, count);
		packing = pack(request);

		assert_sets_stay_together(request, &packing);
		for (size_t first = 0; first < packing.request.count;
		     first = request_group_end(&packing.request, first))
			assert_true(runs_as_a_group(all, events_in(menu, &packing.request, first)));
		for (size_t i = 0; i < request->count; i++)
			split |= packing.evsels[i].as == PACKED_APART;
		assert_int_equal(split, fewest == TOO_MANY);
		assert_in_range(packing.lower_bound, 1, packing.nr_groups);
		if (!split)
			assert_int_equal(packing.nr_groups, fewest);
		nr_split += split;
		nr_above_bound += packing.nr_groups > packing.lower_bound;
		asker_stop(&asker);
	}
	assert_true(nr_split > 0 && nr_above_bound > 0);
}

static void expect(const char *part, unsigned int settings, const char *list, const char *packed)
{
	struct packing packing;
	struct asker asker;

	asker_start(&asker, part, settings);
	packing = pack(ask(&asker, list));
	assert_string_equal(request_spell(&packing.request, 0, packing.request.count), packed);
	asker_stop(&asker);
}

TEST(sets_share_events_in_any_letter_case)
{
	expect("skylake", 0, "{cycles,r1c4,r2c4},{R1C4,r4c4,r8c4},CYCLES",
	       "{cycles,r1c4,r2c4,r4c4,r8c4}");
}

TEST(the_watchdog_and_pinned_events_keep_their_counters)
{
	expect("skylake", WATCHDOG, "{r1c4,r2c4,r4c4,r8c4},cycles", "{r1c4,r2c4,r4c4,r8c4},cycles");
	expect("skylake", 0, "{r1c4,r2c4},{r4c4,r8c4},branches:D",
	       "branches:D,{r1c4,r2c4},{r4c4,r8c4}");
}

TEST(slots_leads_topdown_metrics_even_unasked)
{
	expect("icelake", 0, "{cycles,topdown-retiring},topdown-fe-bound",
	       "{slots,topdown-retiring,topdown-fe-bound,cycles}");
}

TEST(events_keep_the_modifiers_of_their_sets)
{
	expect("zen3", 0, "{cycles,branches:k,cpu/event=0xc0/}:uW,cycles",
	       "{cycles:u,branches:ku,cpu/event=0xc0/u,cycles}");
}

TEST(each_pmu_has_groups_of_its_own)
{
	expect("skylake-sp", 0, "{cs,cycles,uncore_imc/cas_count_read/,duration_time},faults,slots",
	       "{cycles,cs},uncore_imc/cas_count_read/,duration_time,faults");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_packings_are_legal_and_the_best_there_are),
		cmocka_unit_test(sets_share_events_in_any_letter_case),
		cmocka_unit_test(the_watchdog_and_pinned_events_keep_their_counters),
		cmocka_unit_test(slots_leads_topdown_metrics_even_unasked),
		cmocka_unit_test(events_keep_the_modifiers_of_their_sets),
		cmocka_unit_test(each_pmu_has_groups_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
