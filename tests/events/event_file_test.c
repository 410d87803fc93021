/* SPDX-License-Identifier: MIT */
/* Event directories in both layouts: the events and metrics in them, and how damage is reported. */
#include "support/testing.h"

#include "events/catalogue.h"
#include "events/event_file.h"
#include "events/metric_list.h"

#include <pmukit/pmukit.h>
#include <sys/mman.h>
#include <unistd.h>

#define PERFMON	   SAMPLES "/perfmon"
#define PMU_EVENTS SAMPLES "/pmu-events"

static struct event_list list;
static struct metric_list metrics;
static struct event_error error;
static struct metric_machine machine;

static void choose(const char *name, const char *directory)
{
	struct cpu_id id;

	metric_list_free(&metrics);
	assert_true(cpu_id_named(name, &id));
	catalogue_choose(&id, directory);
	machine = (struct metric_machine){ .part = part_of(&id) ? part_of(&id)->name : "intel",
					   .smt = true,
					   .packages = 2 };
}

static int choose_text(const char *text)
{
	static char path[32];
	static int file;

	if (!file)
		file = memfd_create("events", 0);
	assert_int_equal(ftruncate(file, 0), 0);
	assert_int_equal(pwrite(file, text, strlen(text), 0), strlen(text));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	choose("zen3", path);
	return file;
}

static bool try_parse(const char *text)
{
	list.count = 0;
	return event_list_parse(&list, text, machine.part, &error);
}

static const struct event *parse(const char *text)
{
	if (!try_parse(text))
		fail_msg("%s: %s", text, error.why.message);
	return list.events;
}

static void assert_means(const char *name, const char *terms)
{
	struct event named = *parse(name);

	if (!events_count_alike(&named, parse(terms)))
		fail_msg("%s is %#lx, %#lx and not %s", name, named.code.config, named.config1,
			 terms);
}

static bool try_metrics(const char *names)
{
	metric_list_free(&metrics);
	return metric_list_parse(&metrics, names, &machine, &error);
}

static const struct metric *metric(const char *names)
{
	if (!try_metrics(names))
		fail_msg("%s: %s", names, error.why.message);
	return metrics.metrics;
}

static const char *events_of(const char *name)
{
	static char text[1024];
	const struct event_list *events = &metric(name)->events;
	char *end = text;

	for (size_t i = 0; i < events->count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), events->events[i].spelling);
	*end = '\0';
	return text;
}

TEST(intels_fields_become_perfs_terms)
{
	choose("skylake-sp", PERFMON);
	assert_means("inst_retired.any", "rc0");
	assert_means("Sample.Idle", "cpu/event=0xe,umask=1,cmask=10,inv,edge,any/");
	assert_means("SAMPLE.OFFCORE", "cpu/event=0xb7,umask=1,offcore_rsp=0x3f84000002/");
	assert_means("cpu/offcore_rsp=1,sample.offcore/", "cpu/event=0xb7,umask=1,offcore_rsp=1/");
	assert_means("sample:taken:u", "r20c4:u");
	assert_int_equal(parse("sample.taken")->listed_counters[true], 0x0f);
	assert_int_equal(parse("sample.taken")->listed_counters[false], 0xff);
	assert_int_equal(parse("inst_retired.any")->listed_counters[false],
			 1ULL << PMUKIT_COUNTER_FIXED(0));
}

TEST(uncore_events_use_the_fields_of_their_box)
{
	choose("skylake-sp", PERFMON);
	assert_means("unc_m_act_count.wr", "uncore_imc/event=1,umask=2/");
	assert_means("imc_1/unc_m_act_count.wr,thresh=3/", "imc_1/event=1,umask=2,thresh=3/");
	assert_means("unc_m_act_count.wr/edge/", "imc/event=1,umask=2,edge/");
	assert_means("unc_m_sample_ticks", "imc/event=0xff/");
	assert_means("unc_cha_tor_inserts.ia_miss",
		     "cha/event=0x35,umask=0x21,config1=0x4043300000000/");
	assert_means("unc_p_sample", "pcu/event=0x80,occ_sel=3/");
	assert_means("unc_iio_sample", "iio/event=0x83,umask=4,ch_mask=2,fc_mask=7/");
	assert_false(try_parse("unc_e_sample"));
	assert_contains(error.why.message, "needs uncore_elsewhere");
	assert_false(try_parse("cha/unc_m_act_count.wr/"));
}

TEST(the_map_chooses_the_files)
{
	choose("milan", PMU_EVENTS);
	assert_means("sample_wide", "r20000078f");
	assert_means("sample_l3", "amd_l3/event=4,umask=0xff/");
	choose("zen4", PMU_EVENTS);
	assert_false(try_parse("sample_wide"));
	assert_contains(error.why.message, "has no events for zen4");
	choose("zen4", PMU_EVENTS "/amdzen3");
	assert_means("sample_taken", "rc4");

	/* Its own files are absent, so those of its part serve. */
	choose("cascadelake", PERFMON);
	assert_means("sample.taken", "r20c4");
	choose("GenuineIntel-6-DD", PERFMON);
	assert_means("sample.taken", "r20c4");
	assert_null(event_table_event(catalogue_files("intel"), "unc_p_sample"));
}

TEST(each_kind_of_core_has_its_own_events)
{
	choose("alderlake-e", PMU_EVENTS);
	assert_means("sample.hybrid", "rc0c4");
	assert_false(try_metrics("retiring"));
	choose("alderlake-p", PMU_EVENTS);
	assert_means("cpu_core/sample.hybrid/", "r20c4");
	assert_means("cpu_clk_unhalted.thread", "r3c");
	assert_false(try_parse("cpu_atom/sample.hybrid/"));
	assert_contains(error.why.message, "try --cpu alderlake-e");
	list.is_lenient = true;
	assert_int_equal(parse("cpu_atom/sample.hybrid/,sample.hybrid")[0].code.config, 0xc0c4);
	assert_int_equal(list.events[1].code.config, 0x20c4);
	list.is_lenient = false;
}

TEST(a_metric_needs_the_events_of_its_machine)
{
	choose("skylake-sp", PERFMON);
	assert_string_equal(events_of("tma_retiring"),
			    "cpu/UOPS_RETIRED.MACRO_FUSED,cmask=1,edge=1/k "
			    "CPU_CLK_UNHALTED.THREAD_ANY");
	machine.smt = false;
	assert_string_equal(events_of("topdownl1"), "cpu/UOPS_RETIRED.MACRO_FUSED,cmask=1,edge=1/k "
						    "CPU_CLK_UNHALTED.THREAD");
	assert_string_equal(events_of("write_rate"),
			    "uncore_imc_0/UNC_M_ACT_COUNT.WR,thresh=2/ duration_time");
	assert_float_equal(metric_evaluate(metrics.metrics, (double[]){ 6000, 2 }), 3, 0);
	metric("Summary, ipc,flow");
	assert_int_equal(metrics.count, 3);
	assert_true(metric("TopdownL1")->ungrouped);
	assert_false(metric("tma_retiring")->ungrouped);

	choose("alderlake", PMU_EVENTS);
	assert_string_equal(events_of("retiring"),
			    "slots cpu_core/topdown-retiring/ cpu_core/SAMPLE.HYBRID,cmask=2/");
	assert_false(metric("tight")->ungrouped);
	assert_true(metric("TopdownL1")->ungrouped);
	machine.watchdog = true;
	assert_true(metric("tight")->ungrouped);
}

TEST(a_metric_uses_others_before_their_scale)
{
	choose("zen3", PMU_EVENTS);
	assert_string_equal(events_of("other_share"), "sample_taken instructions");
	assert_float_equal(metric_evaluate(metrics.metrics, (double[]){ 1, 4 }), 750, 0);
	assert_string_equal(events_of("guarded"), "");
	assert_float_equal(metric_evaluate(metrics.metrics, NULL), 14, 0);
	assert_string_equal(metric("lacking")->problem, "zen3 has no event no_such_event");
	assert_string_equal(metric_unknown_at(metrics.metrics, 1), "#num_cores");
	assert_false(try_metrics("flow,taken_shar"));
	assert_int_equal(error.offset, 5);
	assert_contains(error.why.message, "did you mean taken_share");
}

TEST(a_file_as_people_save_it_reads_like_a_clean_one)
{
	choose_text("\xef\xbb\xbf[\r\n{\"EventName\": \" mine \", \"EventCode\": 196,\r\n"
		    "\"UMask\": \" 0X2a \", \"Invert\": null, \"Extra\": [{}]}]\r\n");
	assert_means("MINE", "r2ac4");
}

TEST(damage_is_named_with_its_line)
{
	static const char *const cases[][2] = {
		{ "[\n{\"EventName\": \"a\",\n}]", ":3: not JSON" },
		{ "", ":1: not JSON" },
		{ "[\n\"\xff\"]", ":2: not JSON in UTF-8" },
		{ "[]", "no events or metrics" },
		{ "{\"Header\": {\"x\": [{}, \"{\\\"\"]},\n\"Events\": [{\"y\": [{}]}, [{}],\n\n"
		  "{\"EventName\": \"b\", \"EventCode\": \"c4\"}]}",
		  ":4: the EventCode of b is not a number" },
		{ "[\n{\"EventName\": \"a\", \"EventCode\": \"1\", \"Invert\": \"2\"}]",
		  ":2: the Invert of a is out of range" },
		{ "[{\"EventName\": \"a\", \"EventCode\": -1}]", "out of range" },
		{ "[{\"EventCode\": 1}]", "MetricName of this entry is missing" },
		{ "[{\"EventName\": 7}]", "the EventName of this entry is not a string" },
		{ "[{\"EventName\": \"a\"}]", "the EventCode of a is missing" },
		{ "[{\"MetricName\": \"m\"}]", "Formula of m is missing" },
		{ "[{\"MetricName\": \"m\", \"Formula\": \"a\", \"Events\": [1]}]", "an Alias" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		choose_text(cases[i][0]);
		parse("cycles,rc0");
		assert_false(try_parse("ex_ret_instr"));
		assert_false(error.has_offset);
		assert_contains(error.why.message, catalogue_directory());
		assert_contains(error.why.message, cases[i][1]);
		assert_false(try_metrics("ipc"));
		assert_contains(error.why.message, cases[i][1]);
	}
	assert_int_equal(ftruncate(choose_text("[]"), (EVENT_FILE_LIMIT_MIB << 20) + 1), 0);
	assert_false(try_parse("ex_ret_instr"));
	assert_contains(error.why.message, "larger than 32 MiB");
}

TEST(a_file_beyond_a_limit_is_refused_for_that_reason)
{
	static char text[2 * EVENT_FILE_VALUES + 2] = "[";

	for (size_t at = 1; at < sizeof(text) - 1; at++)
		text[at] = at % 2 ? '0' : ',';
	text[sizeof(text) - 2] = ']';
	choose_text(text);
	assert_false(try_parse("ex_ret_instr"));
	assert_contains(error.why.message, "more than 1000000 JSON values");
	memset(text, '[', 3000);
	text[3000] = '\0';
	choose_text(text);
	assert_false(try_parse("ex_ret_instr"));
	assert_contains(error.why.message, "nested more than 2048");
}

TEST(a_damaged_formula_is_named_with_its_line_and_column)
{
	choose_text("[{\"MetricName\": \"outer\", \"MetricExpr\": \"2 * inner\"},\n"
		    "{\"MetricName\": \"inner\", \"MetricExpr\": \"cycles + )\"},\n"
		    "{\"MetricName\": \"hen\", \"MetricExpr\": \"egg\"},\n"
		    "{\"MetricName\": \"egg\", \"MetricExpr\": \"1 + hen\"}]");
	assert_false(try_metrics("outer"));
	assert_contains(error.why.message,
			":2: in the formula of inner, column 10: expected a number");
	assert_false(try_metrics("hen"));
	assert_contains(error.why.message,
			":4: in the formula of egg, column 5: hen depends on itself");
	metric("ipc");
}

TEST(metrics_that_double_each_other_take_no_time)
{
	char text[8192], *end = stpcpy(text, "[{\"MetricName\":\"m0\",\"MetricExpr\":\"cycles\"}");

	for (int i = 1; i <= 100; i++)
		end += sprintf(end, ",{\"MetricName\":\"m%d\",\"MetricExpr\":\"m%d + m%d\"}", i,
			       i - 1, i - 1);
	stpcpy(end, "]");
	choose_text(text);
	assert_true(metric_evaluate(metric("m100"), (double[]){ 1 }) == 0x1p100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intels_fields_become_perfs_terms),
		cmocka_unit_test(uncore_events_use_the_fields_of_their_box),
		cmocka_unit_test(the_map_chooses_the_files),
		cmocka_unit_test(each_kind_of_core_has_its_own_events),
		cmocka_unit_test(a_metric_needs_the_events_of_its_machine),
		cmocka_unit_test(a_metric_uses_others_before_their_scale),
		cmocka_unit_test(a_file_as_people_save_it_reads_like_a_clean_one),
		cmocka_unit_test(damage_is_named_with_its_line),
		cmocka_unit_test(a_file_beyond_a_limit_is_refused_for_that_reason),
		cmocka_unit_test(a_damaged_formula_is_named_with_its_line_and_column),
		cmocka_unit_test(metrics_that_double_each_other_take_no_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
