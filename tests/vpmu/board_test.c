/* SPDX-License-Identifier: MIT */
/* What the two public boards promise, beyond what the drivers' own tests need of them. */
#include "support/testing.h"

#include <pmukit/board.h>
#include <pmukit/uncore_board.h>

#define ZEN_SELECT_0 0xc0010200

static struct pmukit_board board;
static struct pmukit_cpu driver;
static struct pmukit_event event;

static void start(uint64_t period)
{
	struct pmukit_event_attr attr = { .size = sizeof(attr), .config = 0xc0, .period = period };

	assert_int_equal(pmukit_board_probe(&board, &driver, NULL), 0);
	assert_int_equal(pmukit_event_open(&driver, &event, &attr, NULL, NULL), 0);
	assert_int_equal(pmukit_group_add(&driver, NULL, &event, NULL), 0);
}

static void init(void)
{
	const struct pmukit_model_options options = { .part = pmukit_model_part_named("zen2") };

	memset(&board, 0xa5, sizeof(board));
	assert_int_equal(pmukit_board_init(&board, options), 0);
}

static struct pmukit_reading run(uint64_t instructions)
{
	uint64_t work[] = { [PMUKIT_WORK_INSTRUCTIONS] = instructions };
	struct pmukit_reading reading = { .size = sizeof(reading) };

	pmukit_board_retire(&board, work, ARRAY_SIZE(work), 0x1234);
	assert_int_equal(pmukit_event_read(&driver, &event, &reading), 0);
	return reading;
}

static void count_sample(void *count, const struct pmukit_sample *sample)
{
	assert_int_equal(sample->ip, 0x1234);
	++*(int *)count;
}

TEST(bulk_work_gives_a_sample_for_each_period_once_there_is_a_hook)
{
	int count = 0;

	init();
	start(1000);
	assert_int_equal(run(2000).samples, 2);
	board.context = &count;
	board.sample = count_sample;
	assert_int_equal(run(5500).count, 7500);
	assert_int_equal(count, 5);
}

static void lose_selector(void *context, struct pmukit_access *access)
{
	(void)context;
	if (access->address != ZEN_SELECT_0)
		pmukit_model_access(board.model, access);
}

TEST(an_access_that_the_hook_keeps_never_reaches_the_model)
{
	init();
	board.access = lose_selector;
	start(0);
	assert_int_equal(run(1000).count, 0);
}

TEST(the_drivers_clock_can_be_put_ahead_of_the_models)
{
	init();
	start(0);
	board.earliest_ns = 700;
	assert_int_equal(run(1).enabled_ns, 700);
	pmukit_model_idle(board.model, 900);
	assert_int_equal(run(1).enabled_ns, 900);
}

TEST(bad_options_are_refused)
{
	static uint64_t memory[PMUKIT_UNCORE_MODEL_MAX_SIZE / sizeof(uint64_t)];
	const struct pmukit_uncore_model_options options = {
		.size = sizeof(options),
		.part = pmukit_uncore_model_part_named("skylake-sp"),
		.packages = PMUKIT_UNCORE_MODEL_MAX_PACKAGES,
	};
	struct pmukit_uncore_board uncore;

	assert_int_equal(pmukit_board_init(&board, (struct pmukit_model_options){ 0 }),
			 -PMUKIT_MODEL_EOPTIONS);
	for (uint32_t cpus = 0; cpus <= 5; cpus++)
		assert_int_equal(pmukit_uncore_board_init(&uncore, (void *)memory, sizeof(memory),
							  &options, cpus),
				 cpus >= 1 && cpus <= 4 ? 0 : -PMUKIT_MODEL_EOPTIONS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bulk_work_gives_a_sample_for_each_period_once_there_is_a_hook),
		cmocka_unit_test(an_access_that_the_hook_keeps_never_reaches_the_model),
		cmocka_unit_test(the_drivers_clock_can_be_put_ahead_of_the_models),
		cmocka_unit_test(bad_options_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
