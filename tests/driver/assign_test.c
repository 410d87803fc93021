/* SPDX-License-Identifier: MIT */
/* Counter assignment against brute force. */
#include "driver/core/assign.h"
#include "support.h"

#define MAX_EVENTS 7
#define IMPOSSIBLE 1000

struct problem {
	struct request requests[MAX_REQUESTS];
	unsigned int count;
	unsigned int max_general;
};

static uint64_t occupies(const struct request *request, unsigned int counter)
{
	return BIT(counter) | (request->pair ? BIT(counter + 1) : 0);
}

static unsigned int fewest_moves(const struct problem *problem, unsigned int index, uint64_t taken,
				 unsigned int general)
{
	const struct request *request = &problem->requests[index];
	unsigned int best = IMPOSSIBLE;

	if (general > problem->max_general)
		return IMPOSSIBLE;
	if (index == problem->count)
		return 0;
	for (uint64_t rest = request->allowed; rest; rest &= rest - 1) {
		unsigned int counter = (unsigned int)__builtin_ctzll(rest), moves;

		if (taken & occupies(request, counter))
			continue;
		moves = fewest_moves(problem, index + 1, taken | occupies(request, counter),
				     general + (counter < 32));
		moves += request->running && counter != request->previous;
		if (moves < best)
			best = moves;
	}
	return best;
}

/* Returns the moves that it needed. */
static unsigned int check(struct problem *problem)
{
	unsigned int best = fewest_moves(problem, 0, 0, 0), moves = 0, general = 0;
	bool found = pk_assign(problem->requests, problem->count, problem->max_general);
	uint64_t taken = 0;

	assert_int_equal(found, best < IMPOSSIBLE);
	for (unsigned int i = 0; found && i < problem->count; i++) {
		const struct request *request = &problem->requests[i];

		assert_true(request->allowed & BIT(request->counter));
		assert_false(taken & occupies(request, request->counter));
		taken |= occupies(request, request->counter);
		general += request->counter < 32;
		moves += request->running && request->counter != request->previous;
	}
	assert_in_range(general, 0, problem->max_general);
	assert_int_equal(found ? moves : IMPOSSIBLE, best);
	return best;
}

/* Events that run have distinct counters, though not always ones that they may still use. */
static void make_problem(struct problem *problem, uint64_t *seed, bool pairs, bool limited)
{
	uint64_t taken = 0;

	problem->count = 1 + draw(seed, limited ? 5 : MAX_EVENTS);
	problem->max_general = limited ? 1 + draw(seed, 4) : 64;
	for (unsigned int i = 0; i < problem->count; i++) {
		struct request *request = &problem->requests[i];
		uint64_t bits = draw(seed, BIT(32));
		unsigned int place = draw(seed, 8);

		*request = (struct request){ .previous = NO_COUNTER };
		request->pair = pairs && draw(seed, 4) == 0;
		if (request->pair) {
			request->allowed = (bits | bits >> 8) & 0x15;
			place = place % 3 * 2;
		} else {
			request->allowed = (bits & 0x3F) | (bits >> 8 & bits >> 16 & 3) << 32;
			place = place < 6 ? place : 26 + place;
		}
		if (draw(seed, 4) == 0)
			continue;
		request->previous = (uint8_t)place;
		request->running = !(taken & occupies(request, place));
		if (request->running)
			taken |= occupies(request, place);
		if (draw(seed, 8))
			request->allowed |= BIT(place);
	}
}

static void check_random_problems(uint64_t seed, bool pairs, bool limited)
{
	unsigned int refused = 0, chains = 0;

	for (unsigned int i = 0; i < 30000; i++) {
		struct problem problem;
		unsigned int moves;

		make_problem(&problem, &seed, pairs, limited);
		moves = check(&problem);
		refused += moves == IMPOSSIBLE;
		chains += moves >= 2 && moves < IMPOSSIBLE;
	}
	/* The problems must be hard enough to mean something. */
	assert_in_range(refused, 300, 27000);
	assert_in_range(chains, 100, 27000);
}

TEST(random_masks_are_placed_when_possible_with_fewest_moves)
{
	check_random_problems(1, false, false);
}

TEST(so_are_pairs)
{
	check_random_problems(2, true, false);
}

TEST(so_are_events_under_a_limit_on_general_counters)
{
	check_random_problems(3, false, true);
}

TEST(every_set_of_four_masks_on_four_counters_agrees_with_brute_force)
{
	for (uint32_t masks = 0; masks < 1 << 16; masks++) {
		struct problem problem = { .max_general = 64 };

		/* They arrive one by one, and those that got a counter are running. */
		for (unsigned int i = 0; i < 4; i++) {
			problem.requests[problem.count++] =
				(struct request){ .allowed = masks >> 4 * i & 0xF,
						  .previous = NO_COUNTER };
			if (check(&problem) == IMPOSSIBLE)
				problem.count--;
			for (unsigned int j = 0; j < problem.count; j++) {
				problem.requests[j].previous = problem.requests[j].counter;
				problem.requests[j].running = true;
			}
		}
	}
}

TEST(a_chain_through_every_counter_is_found)
{
	struct problem problem = { .count = MAX_REQUESTS, .max_general = 64 };

	for (unsigned int i = 0; i < MAX_REQUESTS - 1; i++)
		problem.requests[i] = (struct request){ .allowed = UINT64_C(3) << i,
							.previous = (uint8_t)i,
							.running = true };
	problem.requests[MAX_REQUESTS - 1] =
		(struct request){ .allowed = 1, .previous = NO_COUNTER };
	assert_int_equal(check(&problem), MAX_REQUESTS - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_masks_are_placed_when_possible_with_fewest_moves),
		cmocka_unit_test(so_are_pairs),
		cmocka_unit_test(so_are_events_under_a_limit_on_general_counters),
		cmocka_unit_test(every_set_of_four_masks_on_four_counters_agrees_with_brute_force),
		cmocka_unit_test(a_chain_through_every_counter_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
