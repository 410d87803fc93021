/* SPDX-License-Identifier: MIT */
/* The driver on the model, which the kernel feeds with its own instructions by single-stepping. */
#include "kernel.h"

#include <pmukit/board.h>

#define PERIOD	    101
#define LIGHT_TURNS 2500
#define HEAVY_TURNS 7500

static struct pmukit_board board;
static struct pmukit_cpu cpu;
static struct pmukit_event event;

static uint64_t last_ip; /* 0 before the first trap */
static uint64_t light_samples, heavy_samples;

static void take_sample(void *context, const struct pmukit_sample *sample)
{
	(void)context;
	if (sample->ip >= (uintptr_t)light_loop && sample->ip < (uintptr_t)heavy_loop)
		light_samples++;
	else if (sample->ip >= (uintptr_t)heavy_loop && sample->ip < (uintptr_t)loops_end)
		heavy_samples++;
}

/* An instruction has run, and @ip is the next. */
void modelled_pmu_single_step(uint64_t ip)
{
	struct pmukit_model_instruction instruction = {
		.size = sizeof(instruction),
		.address = last_ip,
		.next = ip,
		.cost = PMUKIT_COST_PER_CYCLE,
	};

	last_ip = ip;
	pmukit_board_step(&board, &instruction);
}

static int start_sampling(void)
{
	/* This kernel has no timer, whose tick would release a throttled event. */
	struct pmukit_cpu_config config = {
		.size = sizeof(config),
		.max_sample_rate = PMUKIT_NEVER_THROTTLE,
	};
	struct pmukit_event_attr attr = {
		.size = sizeof(attr),
		.period = PERIOD,
		.flags = PMUKIT_EXCLUDE_USER,
	};
	int error = pmukit_board_probe(&board, &cpu, &config);

	if (!error)
		error = pmukit_event_encode(&cpu, PMUKIT_INSTRUCTIONS, &attr);
	if (!error)
		error = pmukit_event_open(&cpu, &event, &attr, NULL, NULL);
	return error ? error : pmukit_group_add(&cpu, NULL, &event, NULL);
}

bool profile_on_modelled_pmu(const char *part)
{
	struct pmukit_model_options options = { .part = pmukit_model_part_named(part) };
	struct pmukit_reading reading = { .size = sizeof(reading) };
	const struct pmukit_model_diagnostic *problem;
	int error;

	if (pmukit_board_init(&board, options))
		return false;
	board.sample = take_sample;
	pmukit_model_set_mode(board.model, PMUKIT_MODEL_IN_KERNEL);
	error = start_sampling();
	if (error) {
		print("modelled %s: %s\n", part, pmukit_strerror(error));
		return false;
	}

	last_ip = light_samples = heavy_samples = 0;
	call_stepping(light_loop, LIGHT_TURNS);
	call_stepping(heavy_loop, HEAVY_TURNS);
	pmukit_event_read(&cpu, &event, &reading);
	pmukit_cpu_release(&cpu);
	print("modelled %s: %u instructions, %u samples in light_loop, %u in heavy_loop\n", part,
	      reading.count, light_samples, heavy_samples);

	problem = pmukit_model_diagnostic(board.model);
	if (problem)
		print("register 0x%x: %s\n", (uint64_t)problem->address, problem->text);
	return !problem;
}
