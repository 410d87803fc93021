/* SPDX-License-Identifier: MIT */
/* The driver and the model as one CPU, fed with work whose totals are known. */
#include "support/testing.h"

#include "output/register_trace.h"
#include "support/capture.h"
#include "vpmu/cpu_trial.h"
#include "vpmu/modelled_cpu.h"

#include <linux/perf_event.h>

#define INSTRUCTIONS 0xc0
#define AMD_BRANCHES 0xc2
#define AMD_FLOPS    0xff03

/* One turn of a loop: ten instructions, of which one is a branch. */
static const uint64_t loop[PMUKIT_WORK_KINDS] = {
	[PMUKIT_WORK_COST] = 16,
	[PMUKIT_WORK_INSTRUCTIONS] = 10,
	[PMUKIT_WORK_COND_TAKEN] = 1,
	[PMUKIT_WORK_LOADS] = 3,
	[PMUKIT_WORK_FP(PMUKIT_FP_FMA, PMUKIT_FP_256_DOUBLE)] = 2,
};

static struct cpu_setup setup;
static struct cpu_trial trial;
static struct modelled_cpu cpu[1];
static struct event_reading readings[CPU_SETUP_EVENTS];

static void begin(const char *part, bool watchdog, bool legacy_writes)
{
	const char *problem;

	setup = (struct cpu_setup){
		.smt = pmukit_model_part_named(part)->facilities & PMUKIT_MODEL_HAS_SMT,
		.watchdog = watchdog,
		.legacy_writes = legacy_writes,
	};
	snprintf(setup.part, sizeof(setup.part), "%s", part);
	problem = cpu_trial_start(&trial, &setup);
	if (problem)
		fail_msg("%s: %s", part, problem);
}

static void add(struct setup_event event, int times)
{
	while (times--)
		assert_int_equal(cpu_trial_add(&trial, &event).error, 0);
}

static void add_generic(uint64_t generic)
{
	struct setup_event event = { 0 };

	assert_int_equal(cpu_trial_encode(&trial, PERF_TYPE_HARDWARE, generic, 0, &event), 0);
	add(event, 1);
}

static void start(register_observer *observer, void *context)
{
	memset(cpu, 0xa5, sizeof(*cpu));
	modelled_cpu_start(cpu, &setup, observer, context);
}

static void retire(uint64_t turns)
{
	uint64_t work[PMUKIT_WORK_KINDS];

	for (size_t i = 0; i < PMUKIT_WORK_KINDS; i++)
		work[i] = loop[i] * turns;
	modelled_cpu_retire(cpu, work);
}

/* Return: the turns of the loop that it took. */
static uint64_t run_rotations(int rotations)
{
	uint64_t turns = 0;

	while (rotations--) {
		uint64_t budget = cpu->until_timer / loop[PMUKIT_WORK_COST];

		assert_true(cpu->until_timer != MODELLED_CPU_NO_TIMER);
		retire(budget);
		turns += budget;
	}
	return turns;
}

static void read_all(void)
{
	modelled_cpu_read(cpu, readings);
	if (modelled_cpu_problem(cpu))
		fail_msg("%s: %s", setup.part, modelled_cpu_problem(cpu));
}

static void assert_every_part_counts(uint64_t turns, bool watchdog, bool legacy_writes)
{
	const struct pmukit_model_part *part;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		begin(part->name, watchdog, legacy_writes);
		add_generic(PERF_COUNT_HW_INSTRUCTIONS);
		add_generic(PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
		add_generic(PERF_COUNT_HW_CPU_CYCLES);
		start(NULL, NULL);
		assert_true(cpu->until_timer == MODELLED_CPU_NO_TIMER);
		retire(turns);
		read_all();
		assert_int_equal(readings[0].count, 10 * turns);
		assert_int_equal(readings[1].count, turns);
		assert_int_equal(readings[2].count, 4 * turns);
		assert_int_equal(readings[2].enabled, 4 * turns * 1000 / part->mhz);
		assert_int_equal(readings[2].running, readings[2].enabled);
	}
}

TEST(work_that_wraps_the_counters_many_times_is_counted_exactly)
{
	assert_every_part_counts((1ULL << 48) + 12345, false, false);
}

TEST(legacy_writes_and_the_watchdog_lose_nothing)
{
	assert_every_part_counts((1ULL << 36) + 12345, true, true);
}

static void assert_equal_shares(int events, uint64_t turns, uint64_t counters)
{
	read_all();
	for (int i = 0; i < events; i++) {
		assert_int_equal(readings[i].running * (uint64_t)events,
				 readings[i].enabled * counters);
		assert_int_equal(readings[i].count * (uint64_t)events, turns * counters);
	}
}

TEST(eight_events_share_six_counters_in_turns_of_four_milliseconds)
{
	begin("zen3", false, false);
	add((struct setup_event){ .config = AMD_BRANCHES }, 8);
	start(NULL, NULL);
	assert_equal_shares(8, run_rotations(16), 6);
	assert_int_equal(readings[0].enabled, 16 * 4000000);
}

TEST(the_watchdog_keeps_one_counter)
{
	begin("zen3", true, false);
	add((struct setup_event){ .config = AMD_BRANCHES }, 8);
	start(NULL, NULL);
	assert_equal_shares(8, run_rotations(16), 5);
}

TEST(a_floating_point_event_takes_two_counters)
{
	begin("zen3", false, false);
	add((struct setup_event){ .config = AMD_FLOPS }, 4);
	start(NULL, NULL);
	assert_equal_shares(4, 2 * 4 * 2 * run_rotations(8), 3);
}

TEST(less_than_a_nanosecond_still_shows_who_missed_it)
{
	const uint64_t one[PMUKIT_WORK_KINDS] = {
		[PMUKIT_WORK_COST] = 1, [PMUKIT_WORK_INSTRUCTIONS] = 1
	};

	begin("zen3", false, false);
	add((struct setup_event){ .config = INSTRUCTIONS }, 7);
	start(NULL, NULL);
	modelled_cpu_retire(cpu, one);
	read_all();
	for (int i = 0; i < 7; i++) {
		assert_int_equal(readings[i].enabled, 1);
		assert_int_equal(readings[i].running, i < 6);
		assert_int_equal(readings[i].count, i < 6);
	}
}

TEST(pinned_events_go_first_and_one_too_many_never_runs)
{
	begin("zen3", false, false);
	add((struct setup_event){ .config = INSTRUCTIONS }, 1);
	add((struct setup_event){ .config = INSTRUCTIONS, .pinned = true }, 7);
	start(NULL, NULL);
	retire(1000);
	read_all();
	for (int i = 0; i < 8; i++)
		assert_int_equal(readings[i].count, i >= 1 && i <= 6 ? 10000 : 0);
	assert_true(readings[0].enabled > 0);
	assert_int_equal(readings[7].enabled, 0);
}

TEST(a_group_is_refused_the_member_that_cannot_fit)
{
	const struct setup_event member = { .config = INSTRUCTIONS, .joins_group = true };
	struct pmukit_refusal why;

	begin("zen3", false, false);
	add((struct setup_event){ .config = INSTRUCTIONS }, 1);
	add(member, 5);
	why = cpu_trial_add(&trial, &member);
	assert_int_equal(why.error, PMUKIT_ECOUNTERS);
	assert_int_equal(cpu_trial_index(&trial, why.event), setup.nr_events);
	assert_in_range(cpu_trial_index(&trial, why.rival), 0, setup.nr_events - 1);
	assert_int_equal(why.counters, 0x3f);
	assert_int_equal(setup.nr_events, 6);
}

static void add_random_events(uint64_t *seed)
{
	static const uint8_t codes[] = {
		0x00, 0x03, 0x3c, 0x76, 0xc0, 0xc2, 0xc4, 0xc7, 0xc8, 0xd0
	};
	static const uint8_t masks[] = { 0, 0, 0, 1, 2, 3, 4, 8, 0x10, 0x20, 0x81, 0x82, 0xff };

	for (uint32_t tries = draw(seed, CPU_SETUP_EVENTS); tries; tries--) {
		struct setup_event event = { .config = codes[draw(seed, sizeof(codes))] };

		event.config |= (uint64_t)masks[draw(seed, sizeof(masks))] << 8;
		event.config |= draw(seed, 8) ? 0 : 1ULL << draw(seed, 48);
		event.joins_group = setup.nr_events && !draw(seed, 3);
		event.pinned = !event.joins_group && !draw(seed, 12);
		event.exclusive = !event.joins_group && !draw(seed, 12);
		if (cpu_setup_grade(&setup, &event) != PMUKIT_GRADE_NOT_SUPPORTED)
			cpu_trial_add(&trial, &event);
	}
}

TEST(whatever_a_trial_accepts_counts_its_share_of_the_truth)
{
	const struct pmukit_model_part *part;
	uint64_t seed = 1, events = 0;

	for (size_t round = 0; (part = pmukit_model_part_at(round / 20)); round++) {
		uint64_t total[PMUKIT_WORK_KINDS], turns = 0;

		begin(part->name, draw(&seed, 2), draw(&seed, 2));
		add_random_events(&seed);
		start(NULL, NULL);
		for (int i = 0; i < 12; i++) {
			uint64_t more = 1000000 + draw(&seed, 9000000);

			retire(more);
			turns += more;
		}
		read_all();
		for (size_t i = 0; i < PMUKIT_WORK_KINDS; i++)
			total[i] = loop[i] * turns;
		for (uint32_t i = 0; i < setup.nr_events; i++, events++) {
			uint64_t truth = cpu_setup_true_total(&setup, &setup.events[i], total);
			const struct event_reading *got = &readings[i];
			uint64_t share = got->running ? truth * got->running / got->enabled : 0;
			uint64_t slack = got->running == got->enabled ? 0 : truth / 100000;

			assert_in_range(got->count + slack, share, share + 2 * slack);
		}
	}
	assert_true(events > 1000);
}

static void trace(void *file, const struct pmukit_access *access)
{
	register_trace_print(file, 0, access);
}

TEST(the_trace_names_every_register_that_the_driver_touches)
{
	const struct pmukit_model_part *part;

	for (size_t i = 0; (part = pmukit_model_part_at(i)); i++) {
		FILE *file = capture();

		begin(part->name, true, true);
		add((struct setup_event){ .config = INSTRUCTIONS }, 2);
		start(trace, file);
		retire(1ULL << 28);
		read_all();
		fclose(file);
		assert_contains(captured, " event=0xc0 usr int en\n");
		if (strstr(captured, "UNKNOWN"))
			fail_msg("%s:\n%s", part->name, captured);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(work_that_wraps_the_counters_many_times_is_counted_exactly),
		cmocka_unit_test(legacy_writes_and_the_watchdog_lose_nothing),
		cmocka_unit_test(eight_events_share_six_counters_in_turns_of_four_milliseconds),
		cmocka_unit_test(the_watchdog_keeps_one_counter),
		cmocka_unit_test(a_floating_point_event_takes_two_counters),
		cmocka_unit_test(less_than_a_nanosecond_still_shows_who_missed_it),
		cmocka_unit_test(pinned_events_go_first_and_one_too_many_never_runs),
		cmocka_unit_test(a_group_is_refused_the_member_that_cannot_fit),
		cmocka_unit_test(whatever_a_trial_accepts_counts_its_share_of_the_truth),
		cmocka_unit_test(the_trace_names_every_register_that_the_driver_touches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
