/* SPDX-License-Identifier: MIT */
/* One modelled uncore with no driver. */
#include "board.h"

#include <stdlib.h>

struct pmukit_uncore_model *board;
uint32_t board_package;

const uint64_t board_work[PMUKIT_WORK_KINDS] = {
	[PMUKIT_WORK_L1_LOAD_MISSES] = 7777777,
	[PMUKIT_WORK_L2_FETCH_MISSES] = FETCH_HITS + FETCH_MISSES,
	[PMUKIT_WORK_L2_LOAD_MISSES] = LOAD_HITS + LOAD_MISSES,
	[PMUKIT_WORK_L2_STORE_MISSES] = STORE_HITS + STORE_MISSES,
	[PMUKIT_WORK_LLC_FETCH_MISSES] = FETCH_MISSES,
	[PMUKIT_WORK_LLC_LOAD_MISSES] = LOAD_MISSES,
	[PMUKIT_WORK_LLC_STORE_MISSES] = STORE_MISSES,
	[PMUKIT_WORK_L2_WRITEBACKS] = WRITEBACKS,
	[PMUKIT_WORK_LLC_WRITEBACKS] = WRITES,
};

static int discard(void **state)
{
	const struct pmukit_model_diagnostic *found =
		board ? pmukit_uncore_model_diagnostic(board) : NULL;

	(void)state;
	if (found)
		print_error("register %#x: %s\n", found->address, found->text);
	free(board);
	board = NULL;
	return found ? -1 : 0;
}

/* The storage has just the size asked for, so that the sanitizer sees any step beyond it. */
void board_reset_with(const char *part, struct pmukit_uncore_model_options options)
{
	size_t size;

	assert_int_equal(discard(NULL), 0);
	options.size = sizeof(options);
	options.part = pmukit_uncore_model_part_named(part);
	size = pmukit_uncore_model_size(&options);
	board = malloc(size);
	board_package = 0;
	assert_int_equal(pmukit_uncore_model_init(board, size, &options), 0);
}

void board_reset(const char *part)
{
	board_reset_with(part, OPTIONS(0));
}

int board_run_tests(const char *name, const struct CMUnitTest *tests, size_t count)
{
	struct CMUnitTest checked[64];

	if (count > ARRAY_SIZE(checked))
		abort();
	for (size_t i = 0; i < count; i++) {
		checked[i] = tests[i];
		checked[i].teardown_func = discard;
	}
	return _cmocka_run_group_tests(name, checked, count, NULL, NULL);
}

uint64_t board_read(uint32_t space, uint64_t address, uint32_t bytes)
{
	struct pmukit_uncore_access access = { space, false, 0, board_package, bytes, address, 0 };

	if (pmukit_uncore_model_access(board, &access))
		fail_msg("reading %#x faults", (uint32_t)address);
	return access.value;
}

int board_try_write(uint32_t space, uint64_t address, uint32_t bytes, uint64_t value)
{
	return pmukit_uncore_model_access(
		board, &(struct pmukit_uncore_access){ space, true, 0, board_package, bytes,
						       address, value });
}

void board_write(uint32_t space, uint64_t address, uint32_t bytes, uint64_t value)
{
	if (board_try_write(space, address, bytes, value))
		fail_msg("writing %#x faults", (uint32_t)address);
}

void board_inject(const struct pmukit_uncore_model_event *event, uint64_t count)
{
	assert_int_equal(pmukit_uncore_model_inject(board, board_package, event, count), 0);
}

void board_retire(void)
{
	pmukit_uncore_model_retire(board, board_package, board_work, PMUKIT_WORK_KINDS);
}

void board_expect(enum pmukit_model_problem problem, uint64_t address)
{
	const struct pmukit_model_diagnostic *found = pmukit_uncore_model_diagnostic(board);

	assert_int_equal(found ? found->problem : 0, problem);
	assert_int_equal(found ? found->address : 0, (uint32_t)address);
	pmukit_uncore_model_clear_diagnostic(board);
}

void board_expect_fault(int error, uint64_t address)
{
	assert_int_equal(error, -PMUKIT_MODEL_EFAULT);
	board_expect(PMUKIT_MODEL_FAULT, address);
}
