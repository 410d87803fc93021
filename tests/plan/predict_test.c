/* SPDX-License-Identifier: MIT */
/* Whole predictions on real parts. The expected shares are worked out by hand from the rules. */
#include "plan/asking.h"
#include "plan/remedies.h"

#define FOUR  "r1c4,r2c4,r4c4,r8c4"
#define FIVE  FOUR ",r10c4"
#define SIX   FIVE ",r20c4"
#define SEVEN SIX ",r40c4"

/* Return: whole percentages, with n for <not counted> and s for <not supported>. */
static const char *shares_of(const struct prediction *prediction, bool best, struct pool *pool)
{
	const char *text = "";

	for (size_t i = 0; i < prediction->request->count; i++) {
		const struct outcome *outcome = &prediction->outcomes[i];
		const char *share = outcome->state == STATE_NOT_COUNTED ? "n" : "s";

		if (best || outcome->state == STATE_COUNTED)
			share = pool_printf(pool, "%.0f",
					    best ? outcome->best_percent : outcome->percent);
		text = pool_printf(pool, "%s%s%s", text, i ? " " : "", share);
	}
	return text;
}

/* @best may be NULL. Some event's reason must have @cause in it. */
static void expect(const char *part, unsigned int settings, const char *list, const char *shares,
		   const char *best, const char *cause)
{
	struct prediction prediction;
	const char *reasons = "";
	struct asker asker;

	asker_start(&asker, part, settings);
	prediction = predict(ask(&asker, list), true, &asker.pool);
	predict_best(&prediction, &asker.pool);
	assert_string_equal(shares_of(&prediction, false, &asker.pool), shares);
	if (best)
		assert_string_equal(shares_of(&prediction, true, &asker.pool), best);
	for (size_t i = 0; i < prediction.request->count; i++)
		reasons = pool_printf(&asker.pool, "%s%s", reasons, prediction.outcomes[i].reason);
	if (*cause)
		assert_contains(reasons, cause);
	else
		assert_string_equal(reasons, "");
	asker_stop(&asker);
}

TEST(interchangeable_events_share_evenly)
{
	expect("zen2", 0, SIX, "100 100 100 100 100 100", "100 100 100 100 100 100", "");
	expect("zen2", 0, SEVEN, "86 86 86 86 86 86 86", "86 86 86 86 86 86 86",
	       "7 events compete for the 6 general counters");
	expect("zen2", WATCHDOG, SIX, "83 83 83 83 83 83", "83 83 83 83 83 83", "and the watchdog");
	expect("skylake", NO_SMT, SEVEN, "100 100 100 100 100 100 100", NULL, "");
}

TEST(the_first_failure_ends_a_pass)
{
	expect("haswell", 0, "r148,r8a3,r1c4", "67 33 67", "50 50 100",
	       "r148 and r8a3 can use only counter 2");
	expect("haswell", 0, "r148,r8a3,r1c4,r2c4", "75 25 50 75", "50 50 100 100", "it would fit");
	expect("skylake", 0, "cycles,instructions," FIVE, "71 86 86 86 86 86 57",
	       "100 100 80 80 80 80 80", "Linux stops");
	expect("skylake", WATCHDOG, "cycles,instructions," FOUR, "67 83 83 83 83 83",
	       "80 100 80 80 80 80", "counters 0-3,F1");
	expect("zen4", 0, "{" FOUR "},{" FOUR "},cycles", "67 67 67 67 33 33 33 33 67",
	       "50 50 50 50 50 50 50 50 100", "9 events");
}

/* These shares are from published outputs of perf stat. */
TEST(long_lists_rotate_as_on_real_machines)
{
	expect("sandybridge-ep", WATCHDOG | NO_SMT,
	       "cycles,stalled-cycles-frontend,stalled-cycles-backend,instructions,branches,"
	       "branch-misses,cache-references,cache-misses,node-load-misses,node-store-misses,"
	       "node-loads,node-stores",
	       "25 33 42 50 58 67 75 75 75 75 17 17", NULL, "offcore");
	expect("icelake", WATCHDOG,
	       "instructions,cycles,branches,branch-misses,slots,topdown-retiring,r100d,r104010d,"
	       "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	       "91 91 91 82 91 91 91 91 91 91 91 82", NULL, "the watchdog");
}

TEST(a_group_that_never_runs_still_takes_turns)
{
	expect("zen3", WATCHDOG, "{" SIX "},cycles", "n n n n n n 50", "0 0 0 0 0 0 100",
	       "opens but never gets on: 6 events and the watchdog");
	expect("zen3", WATCHDOG, "{" SIX "}:W,cycles,branches", "n n n n n n 33 67",
	       "0 0 0 0 0 0 100 100", ":W breaks up only");
	expect("ivybridge", 0, "{r81d0,r1c4,r2c4}", "n n n", "100 100 100", "only 2 general");
	expect("ivybridge", NO_SMT, "{r81d0,r1c4,r2c4}", "100 100 100", NULL, "");
}

TEST(a_refused_member_spoils_its_group)
{
	expect("zen3", 0, "{" SEVEN "}", "n n n n n n s", NULL, "since Linux refuses r40c4");
	expect("zen3", 0, "{cycles,task-clock,LLC-loads}:W,cs", "n n s 100", NULL, "no such event");
	expect("zen3", 0, "{cycles,branches:D}", "n s", NULL, "only a group's leader");
	expect("zen3", 0, "branches,{LLC-loads,cycles},cs", "n s n n", NULL, "perf exits");
}

TEST(a_weak_group_is_reopened_last)
{
	expect("zen3", 0, "{" SEVEN "}:W", "86 86 86 86 86 86 86", NULL, "weak group");
	/* In the order given it would be 75 75 25 50. */
	expect("haswell", 0, "r1c4,{r148,r8a3}:W,r2c4", "50 75 25 75", NULL, "weak group");
	expect("haswell", 0, "{r148,r8a3}:W,r1c4,r2c4", "75 25 50 75", NULL, "weak group");
	expect("haswell", 0, "r1c4,{r148,r8a3,r4c4}:W,r2c4", "60 80 20 40 80", NULL, "weak group");
	expect("ivybridge", 0, "{cycles,LLC-load-misses}:W", "100 s", NULL, "weak group");
	expect("skylake", 0, "{cycles,LLC-prefetches}:W", "n s", NULL, "no such event");
	expect("skylake", 0, "{cycles,iTLB-stores}:W", "100 s", NULL, "weak group");
}

TEST(family_15h_leaks_its_budget)
{
	expect("fam15h", 0, "r2e,r76,r80,r81,rc0,rc2", "83 83 83 83 83 83",
	       "100 100 100 100 100 100", "search");
	expect("fam15h", 0, "{r2e,r76,r80,r81,rc0,rc2}", "n n n n n s", "100 100 100 100 100 100",
	       "search");
	expect("fam15h", WATCHDOG, "r76,r80,r81", "67 67 67", NULL, "can use only counters 0-2");
	expect("fam15h", 0, "re0", "s", "0", "no counter");
}

TEST(pairs_take_two_counters)
{
	expect("zen2", 0, "r103,r203,r403,r803", "75 75 75 75", "75 75 75 75", "as a pair");
	expect("zen2", WATCHDOG, "r103,r203,r403", "67 67 67", "67 67 67", "as a pair");
}

TEST(only_sampling_events_are_precise_or_take_branches)
{
	expect("zen3", WATCHDOG, "branch-brs,branch-brs,cycles", "67 33 67", "50 50 100",
	       "only counter 0");
	expect("skylake", 0, "cycles:pp,cycles:P", "s 100", NULL, "precise");
	expect("zen3", 0, "ibs_op/period=4096/,cpu/event=0x76,period=4096/p," FIVE,
	       "50 50 100 100 100 100 100", "50 50 100 100 100 100 100", "IBS");
}

TEST(pinned_groups_go_first_or_never)
{
	expect("haswell", 0, "r148:D,r8a3:D,r1c4:D", "100 n n", "100 0 100", "stays off");
	expect("skylake", 0, FOUR ",{branches,cs}:D", "75 75 75 75 100 100", NULL, "5 events");
}

TEST(software_events_take_no_turn)
{
	expect("skylake", 0, "cs," FOUR ",{task-clock,branches,duration_time}",
	       "100 80 80 80 80 80 80 100", "100 80 80 80 80 80 80 100", "5 events");
}

TEST(extra_registers_cut_passes_short)
{
	expect("icelake", 0, "LLC-loads,LLC-load-misses,node-loads", "67 67 67", "67 67 67",
	       "3 different values are wanted in the 2 offcore");
	expect("icelake", 0, "LLC-loads,LLC-loads:k,LLC-stores", "100 100 100", NULL, "");
	expect("skylake", 0,
	       "cpu/event=0xc6,umask=1,frontend=0x11/,cpu/event=0xc6,umask=1,frontend=0x12/",
	       "50 50", "50 50", "front-end register");
	expect("skylake", 0, "{mem-loads,cpu/event=0xcd,umask=1,ldlat=30/}", "n s", NULL,
	       "load latency");
	expect("sandybridge", 0, "LLC-load-misses,node-loads", "s s", NULL, "no such event");
}

TEST(topdown_events_gather_behind_slots)
{
	expect("icelake", 0, "topdown-retiring,cycles,slots", "100 100 100", "100 100 100", "");
	expect("icelake", 0, "{cycles,topdown-retiring,slots}", "100 100 100", NULL, "");
	expect("icelake", 0, "{cycles,slots},topdown-retiring", "100 100 100", "100 100 100", "");
	expect("icelake", 0, "slots,{cycles,topdown-retiring}", "100 100 100", NULL, "");
	expect("icelake", 0, "{cycles,slots},cs,topdown-retiring", "100 100 100 s", NULL, "leads");
	expect("icelake", 0, "topdown-retiring,cycles", "s 100", NULL, "slots leads");
	expect("icelake", 0, "{slots,topdown-retiring},{slots,topdown-be-bound}", "50 50 50 50",
	       "50 50 50 50", "only counter F3");
	expect("icelake", 0, "{slots,topdown-retiring,r1d0,r2d0,r4d0,r8d0,r10d0}:W",
	       "83 83 83 83 83 83 67", NULL, "counters 0-3");
	expect("skylake", 0, "slots", "s", NULL, "no such event");
}

TEST(each_box_rotates_by_itself)
{
	expect("sandybridge-ep", 0, "uncore_cbox/event=0x11/,{cycles,uncore_cbox/event=0x36/}",
	       "50 100 50", "50 100 50", "only counter 0");
	expect("sandybridge-ep", 0, "uncore_cbox_0/event=0x11/,uncore_cbox_1/event=0x36/",
	       "100 100", "100 100", "");
	/* One of eight boxes has it for half of the time. */
	expect("sandybridge-ep", 0, "uncore_cbox/event=0x11/,uncore_cbox_1/event=0x36/", "94 50",
	       "94 50", "only counter 0");
	expect("sandybridge-ep", 0,
	       "uncore_cbox_0/event=0x34,umask=3,filter_state=1/,"
	       "uncore_cbox_0/event=0x34,umask=3,filter_state=2/",
	       "50 50", "50 50", "filter");
	expect("sandybridge", 0, "uncore_imc/data_reads/,uncore_imc/data_reads/", "100 100",
	       "100 100", "");
	expect("skylake-sp", 0, "uncore_imc/cas_count_read/u", "s", "0", "which mode");
}

TEST(raw_events_are_read_as_linux_reads_them)
{
	expect("skylake", 0, "r100,r200,r400,r8000,r1c4,r300", "83 83 83 83 67 83", NULL,
	       "5 events");
	expect("zen3", 0, "r10000000000c0", "100", NULL, "");
}

TEST(a_hybrid_has_two_pmus)
{
	expect("alderlake-p", 0, "cpu_atom/cycles/," SEVEN ",cpu_atom/r1c4/",
	       "78 100 100 100 100 100 100 100 67", NULL, "6 general");
}

static void assert_remedy_is_as_said(const struct menu *menu, unsigned int settings,
				     const char *list, const struct remedy *remedy)
{
	double least = ALL_THE_TIME;
	size_t uncounted = 0;
	struct asker asker;

	if (remedy->kind == REMEDY_WATCHDOG)
		settings &= ~(unsigned int)WATCHDOG;
	asker_start(&asker, menu->part, settings | (remedy->kind == REMEDY_SMT ? NO_SMT : 0));
	for (size_t run = 0; !run || run < remedy->lists.count; run++) {
		struct plan_request *request =
			ask(&asker, remedy->lists.count ? remedy->lists.list[run] : list);
		struct prediction prediction = predict(request, false, &asker.pool);

		for (size_t i = 0; i < request->count; i++) {
			double percent = prediction.outcomes[i].percent;

			uncounted += percent == 0;
			least = percent > 0 && percent < least ? percent : least;
		}
	}
	assert_int_equal(uncounted, remedy->score.uncounted);
	assert_float_equal(least, remedy->score.least, 0.001);
	asker_stop(&asker);
}

TEST(every_loss_has_a_cause_and_every_remedy_holds_when_read_back)
{
	unsigned int kinds = 0;
	uint64_t seed = 4;

	for (unsigned int trial = 0; trial < 80; trial++) {
		const struct menu *menu = &menus[trial % ARRAY_SIZE(menus)];
		unsigned int settings = draw(&seed, 2) ? WATCHDOG : 0;
		struct prediction prediction;
		struct remedies remedies;
		struct asker asker;
		const char *list;

		asker_start(&asker, menu->part, settings);
		list = random_list(menu, 2 + draw(&seed, 6), 1 + draw(&seed, 6), &seed,
				   &asker.pool);
		prediction = predict(ask(&asker, list), true, &asker.pool);
		predict_best(&prediction, &asker.pool);
		for (size_t i = 0; i < prediction.request->count; i++)
			assert_int_equal(prediction.outcomes[i].percent < ALL_THE_TIME,
					 *prediction.outcomes[i].reason != '\0');
		remedies = remedies_for(&prediction);
		for (size_t i = 0; i < remedies.count; i++) {
			assert_true(remedies.list[i].score.uncounted <= remedies.before.uncounted);
			assert_remedy_is_as_said(menu, settings, list, &remedies.list[i]);
			kinds |= 1U << remedies.list[i].kind;
		}
		asker_stop(&asker);
	}
	assert_int_equal(kinds, (1U << REMEDY_KINDS) - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interchangeable_events_share_evenly),
		cmocka_unit_test(the_first_failure_ends_a_pass),
		cmocka_unit_test(long_lists_rotate_as_on_real_machines),
		cmocka_unit_test(a_group_that_never_runs_still_takes_turns),
		cmocka_unit_test(a_refused_member_spoils_its_group),
		cmocka_unit_test(a_weak_group_is_reopened_last),
		cmocka_unit_test(family_15h_leaks_its_budget),
		cmocka_unit_test(pairs_take_two_counters),
		cmocka_unit_test(only_sampling_events_are_precise_or_take_branches),
		cmocka_unit_test(pinned_groups_go_first_or_never),
		cmocka_unit_test(software_events_take_no_turn),
		cmocka_unit_test(extra_registers_cut_passes_short),
		cmocka_unit_test(topdown_events_gather_behind_slots),
		cmocka_unit_test(each_box_rotates_by_itself),
		cmocka_unit_test(raw_events_are_read_as_linux_reads_them),
		cmocka_unit_test(a_hybrid_has_two_pmus),
		cmocka_unit_test(every_loss_has_a_cause_and_every_remedy_holds_when_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
