/* SPDX-License-Identifier: MIT */
/* Every refusal has words of its own, also those that no modelled part gives to a command. */
#include "support/testing.h"

#include "events/refusal.h"

#include <string.h>

#define ERRORS 64

static struct error texts[REFUSAL_CAUSES + ERRORS];
static size_t nr_texts;

static void expect_new_words(const struct refusal *refusal)
{
	const char *text = refusal_text(refusal, &texts[nr_texts]);

	assert_true(strchr(text, ' '));
	for (size_t i = 0; i < nr_texts; i++)
		assert_string_not_equal(text, texts[i].message);
	nr_texts++;
}

TEST(no_two_refusals_read_alike)
{
	for (enum refusal_cause cause = REFUSAL_DRIVER + 1; cause < REFUSAL_CAUSES; cause++)
		expect_new_words(&(struct refusal){ .cause = cause });
	for (uint32_t error = 1; error < ERRORS; error++)
		if (strcmp(pmukit_strerror((int)error), "unknown error") != 0)
			expect_new_words(&(struct refusal){ .cause = REFUSAL_DRIVER,
							    .driver.error = error });
	assert_true(nr_texts > REFUSAL_CAUSES + PMUKIT_EOFFLINE - PMUKIT_ENOPMU);
}

TEST(every_conflict_names_the_event_that_found_no_room)
{
	const struct event loser = { .spelling = "the-loser" }, rival = { .spelling = "rival" };
	struct refusal refusal = { .cause = REFUSAL_DRIVER, .event = &loser, .rival = &rival };
	struct error text;

	for (uint32_t error = PMUKIT_ECOUNTERS; error <= PMUKIT_ERESERVED; error++) {
		refusal.driver = (struct driver_refusal){ .error = error, .counters = 1 };
		assert_contains(refusal_text(&refusal, &text), "the-loser");
		assert_contains(text.message, "rival");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_two_refusals_read_alike),
		cmocka_unit_test(every_conflict_names_the_event_that_found_no_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
