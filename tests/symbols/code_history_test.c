/* SPDX-License-Identifier: MIT */
/* Which file was mapped where at each epoch, against brute force. */
#include "support/testing.h"

#include "symbols/code_history.h"

TEST(history_agrees_with_painting_every_address)
{
	enum {
		ADDRESSES = 40,
		EPOCHS = 60
	};
	static struct code_mapping painted[EPOCHS][ADDRESSES];
	static uint64_t files[2];
	struct code_history history = { 0 };
	uint64_t seed = 3;

	for (uint32_t epoch = 1; epoch < EPOCHS; epoch++) {
		uint32_t start = draw(&seed, ADDRESSES), file = draw(&seed, 3);
		struct code_mapping mapping = {
			{ start, start + 1 + draw(&seed, ADDRESSES - start) / 2 },
			draw(&seed, 2),
			epoch,
			file < 2 ? (struct binary *)&files[file] : NULL,
		};

		code_history_map(&history, &mapping);
		for (uint64_t at = 0; at < ADDRESSES; at++)
			painted[epoch][at] =
				span_holds(mapping.span, at) ? mapping : painted[epoch - 1][at];
	}
	for (uint32_t i = 0; i < EPOCHS * ADDRESSES; i++) {
		struct code_span span;
		const struct code_mapping *found =
			code_history_find(&history, i % ADDRESSES, i / ADDRESSES, &span);

		assert_true(span_holds(span, i % ADDRESSES));
		for (uint64_t at = span.start; at < span.end && at < ADDRESSES; at++) {
			assert_ptr_equal(found ? found->binary : NULL,
					 painted[i / ADDRESSES][at].binary);
			assert_true(!found || found->bias == painted[i / ADDRESSES][at].bias);
		}
	}
	code_history_free(&history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(history_agrees_with_painting_every_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
