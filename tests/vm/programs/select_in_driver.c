/* SPDX-License-Identifier: MIT */
/* select_in_driver PART: does with our driver what select_in_linux does, and prints the trace. */
#include "selection.h"

#include "output/register_trace.h"
#include "vpmu/encode.h"

#include <pmukit/board.h>

static struct pmukit_board board;

static void trace(void *unused, struct pmukit_access *access)
{
	(void)unused;
	pmukit_model_access(board.model, access);
	register_trace_print(stdout, 0, access);
}

/* On a CPU just out of reset, so that the driver leaves out no write as already made. */
static void run(const struct pmukit_model_part *part, struct selection selection)
{
	static _Alignas(64) char pebs_memory[1 << 16];
	static struct pmukit_cpu driver;
	const struct pmukit_cpu_config config = { .size = sizeof(config),
						  .pebs_memory = pebs_memory,
						  .pebs_memory_size = sizeof(pebs_memory) };
	struct pmukit_event_attr attr = {
		.size = sizeof(attr),
		.period = selection.precise ? SELECTION_PERIOD : 0,
		.precise = (uint32_t)selection.precise,
		.flags = PMUKIT_EXCLUDE_KERNEL,
	};
	struct pmukit_event event;

	if (pmukit_board_init(&board, (struct pmukit_model_options){ .part = part }) ||
	    pmukit_board_probe(&board, &driver, &config))
		abort();
	board.access = trace;
	if (!encode_event(&driver, (uint32_t)selection.type, selection.config, selection.config1,
			  &attr) &&
	    !pmukit_event_open(&driver, &event, &attr, NULL, NULL))
		pmukit_group_add(&driver, NULL, &event, NULL);
}

int main(int argc, char **argv)
{
	const struct pmukit_model_part *part = pmukit_model_part_named(argv[argc > 1]);
	struct selection selection;

	run(part, SEPARATOR(0));
	for (unsigned long n = 1; read_selection(&selection); n++) {
		run(part, selection);
		run(part, SEPARATOR(n));
	}
	return EXIT_SUCCESS;
}
