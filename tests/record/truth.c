/* SPDX-License-Identifier: MIT */
/* Keeps what the single-stepper sees. A frame is left when the stack pointer rises past it. */
#include "truth.h"

#include "engine/classify.h"
#include "engine/stepper.h"
#include "support/testing.h"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_STEPS 1000000

struct learner {
	struct truth *truth;
	ZydisDecoder decoder;
	uint64_t work[PMUKIT_WORK_KINDS];
	uint64_t pc, after_pc;
	long rax;
	size_t frame, frame_at_branch;
};

static void leave_frames(struct learner *learner, uint64_t stack)
{
	const struct frame *frames = learner->truth->frames;

	while (learner->frame && frames[learner->frame].slot < stack)
		learner->frame = frames[learner->frame].caller;
}

static void before_step(void *context, const uint8_t *code,
			const struct user_regs_struct *registers)
{
	struct learner *learner = context;
	ZydisDecodedInstruction instruction = { 0 };

	ZydisDecoderDecodeInstruction(&learner->decoder, NULL, code, ZYDIS_MAX_INSTRUCTION_LENGTH,
				      &instruction);
	learner->pc = registers->rip;
	learner->after_pc = registers->rip + instruction.length;
	learner->rax = instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL ? (long)registers->rax : -1;
}

static void on_retire(void *context, const uint64_t work[PMUKIT_WORK_KINDS],
		      const struct user_regs_struct *registers)
{
	struct learner *learner = context;
	struct truth *truth = learner->truth;
	struct step step = { .pc = learner->pc,
			     .next = registers->rip,
			     .system_call = learner->rax,
			     .frame_before = learner->frame,
			     .frame_at_branch = learner->frame_at_branch };

	for (int kind = 0; kind <= PMUKIT_WORK_STORES; kind++) {
		step.kinds |= (uint32_t)(work[kind] != learner->work[kind]) << kind;
		learner->work[kind] = work[kind];
	}
	leave_frames(learner, registers->rsp);
	/* A call of the next instruction only fetches its address. */
	if ((step.kinds & (KIND(CALL) | KIND(INDIRECT_CALL))) && step.next != learner->after_pc) {
		truth->frames[truth->nr_frames] =
			(struct frame){ learner->after_pc, registers->rsp, learner->frame };
		learner->frame = truth->nr_frames++;
	}
	step.frame_after = learner->frame;
	if (step.next != learner->after_pc)
		learner->frame_at_branch = learner->frame;
	truth->steps[truth->nr_steps++] = step;
}

bool truth_learn(struct truth *truth, char *const *argv)
{
	struct learner learner = { .truth = truth };
	const struct step_request request = {
		.argv = argv,
		.output = open("/dev/null", O_WRONLY | O_CLOEXEC),
		.stop_after = MAX_STEPS,
		.on_retire = on_retire,
		.before_step = before_step,
		.context = &learner,
	};
	struct step_result result;
	enum step_status status;

	*truth = (struct truth){ .steps = calloc(MAX_STEPS, sizeof(*truth->steps)),
				 .frames = calloc(MAX_STEPS + 1, sizeof(*truth->frames)),
				 .nr_frames = 1 };
	assert_true(truth->steps && truth->frames);
	ZydisDecoderInit(&learner.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	status = stepper_run(&request, &result);
	close(request.output);
	if (status == STEP_DENIED) {
		truth_free(truth);
		return false;
	}
	assert_int_equal(status, STEP_OK);
	assert_false(result.stopped);
	return true;
}

void truth_free(struct truth *truth)
{
	free(truth->steps);
	free(truth->frames);
}
