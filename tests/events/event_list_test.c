/* SPDX-License-Identifier: MIT */
/* Event lists: what they mean, how they are labelled, and how their errors are reported. */
#include "support/testing.h"

#include "events/event_list.h"

#include <stdio.h>
#include <stdlib.h>

#define INTEL "sapphirerapids"

static struct event_list list;
static struct event_error error;

static bool try_parse(const char *part, const char *text)
{
	list.count = 0;
	return event_list_parse(&list, text, part, &error);
}

static struct event *parse(const char *part, const char *text)
{
	if (!try_parse(part, text))
		fail_msg("%s: %s", text, error.why.message);
	return list.events;
}

TEST(terms_fill_the_fields_of_the_select_register)
{
	static const struct {
		const char *part, *text;
		uint64_t config, config1;
	} cases[] = {
		{ INTEL, "r1a8", 0x1a8, 0 },
		{ INTEL, "r0x20C4", 0x20c4, 0 },
		{ INTEL, "cpu/r1a8/", 0x1a8, 0 },
		{ INTEL, "cpu/event=0xc4,umask=32/", 0x20c4, 0 },
		{ INTEL, "cpu/event=010/", 10, 0 },
		{ INTEL, "cpu/event=0xc0,inv,cmask=16,edge=1,any=0/", 0x108400c0, 0 },
		{ INTEL, "cpu/event=0x3c,in_tx,in_tx_cp,pc/", 0x30008003c, 0 },
		{ INTEL, "cpu/event=0xcd,umask=1,ldlat=30/", 0x01cd, 30 },
		{ INTEL, "cpu_core/config=0x12a,offcore_rsp=0x3fffc00001/", 0x12a, 0x3fffc00001 },
		{ INTEL, "cpu/umask=8,config=0x20c4/", 0x08c4, 0 },
		{ INTEL, "cpu/br_inst_retired.near_call,umask=8/", 0x08c4, 0 },
		{ INTEL, "cpu/cmask=1,inst_retired.any/", 0x010000c0, 0 },
		{ INTEL, "inst_retired.any/cmask=1/", 0x010000c0, 0 },
		{ "zen4", "cpu/event=0x120,umask=1/", 0x100000120, 0 },
		{ INTEL, "br_inst_retired.cond", 0x11c4, 0 },
		{ "skylake", "BR_INST_RETIRED.COND", 0x01c4, 0 },
		{ "zen3", "fp_ret_sse_avx_ops.all", 0xff03, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct event *event = parse(cases[i].part, cases[i].text);

		assert_int_equal(list.count, 1);
		assert_int_equal(event->code.type, PERF_TYPE_RAW);
		assert_int_equal(event->code.config, cases[i].config);
		assert_int_equal(event->config1, cases[i].config1);
	}
}

TEST(labels_gain_the_privilege_levels_that_are_counted)
{
	static const char *const cases[][2] = {
		{ "instructions", "instructions:u" },
		{ "instructions:u", "instructions:u" },
		{ "instructions:k", "instructions:k" },
		{ "cycles:ppD", "cycles:ppDu" },
		{ "l1-DCACHE-Loads:U", "L1-dcache-loads:u" },
		{ "R00C0", "r00C0:u" },
		{ "INST_RETIRED.ANY", "INST_RETIRED.ANY:u" },
		{ "cpu/event=0xc0/", "cpu/event=0xc0/u" },
		{ "CPU / Event = 0xc0 , umask=0 /:k", "cpu/event=0xc0,umask=0/k" },
		{ "cpu/event=0xc0,name=retired/", "retired:u" },
		{ "cpu/name='a,b=/',event=0xc0/D", "a,b=/:u" },
		{ "cycles/period=1000,name=ticks/u", "ticks" },
		{ "cpu/event=0xc0,metric-id=cpu!3event!20xc0!3/", "cpu/event=0xc0/u" },
		{ "cpu/Metric-ID=a:k,event=0xc0,inv/k", "cpu/event=0xc0,inv/k" },
		{ "{inst_retired.any/metric-id=inst_retired.any/}:W", "inst_retired.any//u" },
		{ "{cycles,branches}:uk", "cycles:uk" },
		{ "{cycles,branches}:W", "cycles:u" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct event *event = parse(INTEL, cases[i][0]);

		event_label_privileges(event);
		assert_string_equal(event->label, cases[i][1]);
	}
}

TEST(a_group_joins_its_members_and_lends_them_its_modifiers)
{
	const struct event *events = parse(INTEL, "cs,first{cycles:pp,branches}:WD,{r1},faults");

	assert_int_equal(list.count, 5);
	for (size_t i = 0; i < list.count; i++)
		assert_int_equal(events[i].joins_group, i == 2);
	assert_int_equal(events[1].modifiers, MODIFIER_PRECISE | MODIFIER_WEAK | MODIFIER_PINNED);
	assert_int_equal(events[1].precise, 2);
	assert_int_equal(events[2].modifiers, MODIFIER_WEAK | MODIFIER_PINNED);
	assert_int_equal(events[3].modifiers, 0);
}

TEST(a_list_as_people_type_it_reads_like_a_clean_one)
{
	static const char *const typed[] = {
		"Instructions, { CYCLES , Branches }:U , Task-Clock",
		"\xef\xbb\xbfinstructions\r\n{cycles,\r\n branches}:u\r\n\r\ntask-clock\r\n",
		",instructions,,{cycles,branches,}:u,task-clock,",
		"instructions\xc2\xa0{cycles\tbranches}: u task-clock",
		"instructions{cycles,branches}:u,task-clock",
	};
	struct event clean[4];

	memcpy(clean, parse(INTEL, "instructions,{cycles,branches}:u,task-clock"), sizeof(clean));
	for (size_t i = 0; i < ARRAY_SIZE(typed); i++) {
		parse(INTEL, typed[i]);
		assert_int_equal(list.count, ARRAY_SIZE(clean));
		for (size_t j = 0; j < list.count; j++) {
			assert_string_equal(list.events[j].label, clean[j].label);
			assert_int_equal(list.events[j].code.config, clean[j].code.config);
			assert_int_equal(list.events[j].modifiers, clean[j].modifiers);
			assert_int_equal(list.events[j].joins_group, clean[j].joins_group);
		}
	}
}

TEST(an_error_points_at_its_cause)
{
	/* Each text, what is left of it from the error on, and some of the message. */
	static const char *const cases[][3] = {
		{ " ", " ", "empty" },
		{ "cycles,instrutcions", "instrutcions", "did you mean instructions?" },
		{ "L1-dcache-lods", "L1-dcache-lods", "did you mean L1-dcache-loads" },
		{ "near_call", "near_call", "br_inst_retired.near_call" },
		{ "ex_ret_instr", "ex_ret_instr", "try --cpu zen5" },
		{ "r12345678901234567", "r12345678901234567", "unknown event" },
		{ "sched:sched_switch", "sched:sched_switch", "no tracepoints" },
		{ "cycles;branches", ";branches", "expected an event" },
		{ "cycles:", "", "expected modifiers" },
		{ "cycles:uz", "z", "unknown modifier 'z'" },
		{ "cycles:pppp", "p", "highest precision" },
		{ "cs,{cycles", "{cycles", "no closing '}'" },
		{ "{cs,{cycles}}", "{cycles}}", "do not nest" },
		{ "cs,{}", "{}", "group is empty" },
		{ "cs}", "}", "expected an event" },
		{ "cpu/event=c0/", "c0/", "start with 0x" },
		{ "cpu/event=-1/", "-1/", "not a number" },
		{ "cpu/event=0x1c0/", "0x1c0/", "at most 0xff" },
		{ "cpu/config=0x10000000000000000/", "0x10000000000000000/", "at most" },
		{ "cpu/event=0xc0", "", "closing '/'" },
		{ "cpu/event=1,umsk=1/", "umsk=1/", "did you mean umask" },
		{ "cpu/name='open/", "", "closing '" },
		{ "cycles/metric-id=cycles", "", "closing '/'" },
		{ "cpu/r1,r2/", "r2/", "only one event" },
		{ "cycles/cmask=1/", "cmask=1/", "takes no term" },
		{ "cpu/cmask=1,cycles/", "cycles/", "no fields to set" },
		{ "cpu//", "/", "needs event=" },
		{ "gpu/event=1/", "gpu/event=1/", "unknown PMU" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(try_parse(INTEL, cases[i][0]));
		assert_contains(error.why.message, cases[i][2]);
		assert_string_equal(cases[i][0] + error.offset, cases[i][1]);
		assert_int_equal(list.count, 0);
	}
}

TEST(a_list_may_reach_its_limits_but_not_pass_them)
{
	char text[3 * (EVENT_LIST_LIMIT + 1) + 1] = "", *end = text;

	for (size_t i = 0; i < EVENT_LIST_LIMIT; i++)
		end = stpcpy(end, "cs,");
	parse(INTEL, text);
	assert_false(event_list_parse(&list, "cs", INTEL, &error));
	assert_contains(error.why.message, "more than 256 events");
	assert_int_equal(list.count, EVENT_LIST_LIMIT);

	snprintf(text, sizeof(text), "{r%0*d}:ukh", EVENT_LABEL_SIZE - 2, 1);
	event_label_privileges(parse(INTEL, text));
	assert_int_equal(strlen(list.events->label), EVENT_LABEL_SIZE - 1 + strlen(":ukh"));
	snprintf(text, sizeof(text), "r%0*d", EVENT_LABEL_SIZE - 1, 1);
	assert_false(try_parse(INTEL, text));
	assert_contains(error.why.message, "longer than 255");
}

static void assert_label_means_the_same(const struct event *event)
{
	static struct event_list again;

	again.count = 0;
	if (event->renamed)
		return;
	if (!event_list_parse(&again, event->label, INTEL, &error))
		fail_msg("%s: %s", event->label, error.why.message);
	assert_int_equal(again.count, 1);
	assert_int_equal(again.events->code.type, event->code.type);
	assert_int_equal(again.events->code.config, event->code.config);
}

TEST(any_jumble_is_refused_or_gives_labels_that_parse_again)
{
	static const char *const pieces[] = {
		",",	      ",",
		",",	      "{",
		"}",	      ":",
		"/",	      "/",
		"=",	      " ",
		"'",	      "u",
		"pW",	      "cycles",
		"cycles",     "cs",
		"r1c4",	      "cpu/",
		"event=0xc4", "umask=",
		"7",	      "name=",
		"LLC",	      "-miss",
		"\xff",	      "inst_retired.any",
	};
	size_t accepted = 0;
	uint64_t seed = 1;

	for (int round = 0; round < 6000; round++) {
		char text[256] = "", *end = text;

		for (uint32_t n = 1 + draw(&seed, 6); n; n--)
			end = stpcpy(end, pieces[draw(&seed, ARRAY_SIZE(pieces))]);
		if (!try_parse(INTEL, text))
			assert_in_range(error.offset, 0, strlen(text));
		accepted += list.count != 0;
		for (size_t i = 0; i < list.count; i++)
			assert_label_means_the_same(&list.events[i]);
	}
	assert_true(accepted > 200);
}

/* The first attribute that perf shows is the one it was asked for. It leaves out what is zero. */
static bool ask_perf(const char *text, struct event_code *code)
{
	char line[256];
	int attributes = 0;
	FILE *perf;

	snprintf(line, sizeof(line), "perf stat -vv -e %s true 2>&1", text);
	perf = popen(line, "r");
	assert_non_null(perf);
	*code = (struct event_code){ 0 };
	while (fgets(line, sizeof(line), perf)) {
		attributes += strcmp(line, "perf_event_attr:\n") == 0;
		if (attributes == 1 && strncmp(line, "  type ", 7) == 0)
			code->type = (uint32_t)strtoul(line + 7, NULL, 0);
		if (attributes == 1 && strncmp(line, "  config ", 9) == 0)
			code->config = strtoull(line + 9, NULL, 0);
	}
	pclose(perf);
	return attributes;
}

TEST(names_mean_what_they_mean_to_stock_perf)
{
	char names[] =
		"cycles cpu-cycles instructions cache-references cache-misses branches "
		"branch-instructions branch-misses bus-cycles stalled-cycles-frontend "
		"idle-cycles-backend ref-cycles cpu-clock task-clock faults minor-faults "
		"major-faults cs migrations alignment-faults emulation-faults dummy "
		"L1-dcache-loads L1-dcache-store-misses L1-icache-load-misses LLC-prefetches "
		"dTLB-stores iTLB-load-misses branch-loads node-misses l1d-read-miss r1a8 "
		"software/config=5/";
	struct event_code code;

	/* A machine with two kinds of core, or with sysfs names for them, encodes them otherwise.
	 */
	if (!ask_perf("instructions", &code) || code.type != PERF_TYPE_HARDWARE || code.config != 1)
		skip_because("perf is absent, or encodes generic events otherwise here");
	for (char *rest = names, *name; (name = strsep(&rest, " "));) {
		const struct event *event = parse(INTEL, name);

		if (!ask_perf(name, &code) || (code.type == PERF_TYPE_RAW && name[1] != '1'))
			continue;
		assert_int_equal(event->code.type, code.type);
		assert_int_equal(event->code.config, code.config);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(terms_fill_the_fields_of_the_select_register),
		cmocka_unit_test(labels_gain_the_privilege_levels_that_are_counted),
		cmocka_unit_test(a_group_joins_its_members_and_lends_them_its_modifiers),
		cmocka_unit_test(a_list_as_people_type_it_reads_like_a_clean_one),
		cmocka_unit_test(an_error_points_at_its_cause),
		cmocka_unit_test(a_list_may_reach_its_limits_but_not_pass_them),
		cmocka_unit_test(any_jumble_is_refused_or_gives_labels_that_parse_again),
		cmocka_unit_test(names_mean_what_they_mean_to_stock_perf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
