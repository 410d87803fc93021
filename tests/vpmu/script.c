/* SPDX-License-Identifier: MIT */
/* Draws random instructions, with the records that the simulator needs of them. */
#include "script.h"

#include "support/testing.h"

#define CODE		 0x400000
#define CODE_BYTES	 4096
#define DATA		 0x10000000
#define DATA_WORDS	 12000 /* more than a first-level cache holds */
#define INSTRUCTION_SIZE 4UL

static void add_record(struct script_block *block, enum stream stream, uint64_t record)
{
	block->records[stream][block->nr_records[stream]++] = record;
}

static void draw_branch(struct script_block *block, struct retired *branch, uint64_t *seed)
{
	const uint64_t fetch = PMUKIT_TOUCH_FETCH | PMUKIT_TOUCH_SIZE(INSTRUCTION_SIZE);
	unsigned int kind = PMUKIT_WORK_COND_TAKEN +
			    draw(seed, PMUKIT_WORK_FAR_BRANCH - PMUKIT_WORK_COND_TAKEN);

	branch->branch = (uint8_t)kind;
	if (kind != PMUKIT_WORK_COND_NOT_TAKEN)
		branch->next = CODE + INSTRUCTION_SIZE * draw(seed, CODE_BYTES / INSTRUCTION_SIZE);
	if (kind != PMUKIT_WORK_JUMP)
		add_record(block, STREAM_BRANCHES,
			   branch->pc | fetch | kind * PMUKIT_TOUCH_BRANCH(1));
	if (kind == PMUKIT_WORK_INDIRECT_JUMP || kind >= PMUKIT_WORK_INDIRECT_CALL)
		add_record(block, STREAM_BRANCHES,
			   branch->next | PMUKIT_TOUCH_FETCH |
				   PMUKIT_TOUCH_BRANCH(PMUKIT_TOUCH_TARGET));
}

static void draw_operation(struct script_block *block, struct retired *retired, uint64_t *seed)
{
	uint64_t access = (DATA + 8UL * draw(seed, DATA_WORDS)) | PMUKIT_TOUCH_SIZE(8);
	uint32_t choice = draw(seed, 8);

	retired->loads = choice < 2;
	retired->stores = choice == 2;
	if (choice == 3)
		retired->fp_kind = (uint8_t)(PMUKIT_WORK_FP_FIRST +
					     draw(seed, EXACT_KINDS - PMUKIT_WORK_FP_FIRST));
	if (retired->loads)
		add_record(block, STREAM_MEMORY,
			   access | PMUKIT_TOUCH_LOAD | PMUKIT_TOUCH_FIRST_LOAD);
	if (retired->stores)
		add_record(block, STREAM_MEMORY, access | PMUKIT_TOUCH_STORE);
}

void script_draw(struct script_block blocks[SCRIPT_BLOCKS], uint64_t *seed)
{
	uint64_t pc = CODE;

	for (struct script_block *block = blocks; block < blocks + SCRIPT_BLOCKS; block++) {
		*block = (struct script_block){ .length = 1 + draw(seed, SCRIPT_BLOCK_LENGTH) };
		for (size_t i = 0; i < block->length; i++) {
			struct retired *retired = &block->instructions[i];

			retired->pc = pc;
			retired->next = pc + INSTRUCTION_SIZE;
			retired->cost = (uint16_t)(1 + draw(seed, PMUKIT_COST_PER_CYCLE));
			for (enum stream stream = 0; stream < STREAMS; stream++)
				retired->first_record[stream] = (uint16_t)block->nr_records[stream];
			if (i + 1 == block->length && draw(seed, 8))
				draw_branch(block, retired, seed);
			else
				draw_operation(block, retired, seed);
			pc = retired->next;
		}
	}
}

void script_add_work(const struct retired *retired, uint64_t *work)
{
	work[PMUKIT_WORK_COST] += retired->cost;
	work[PMUKIT_WORK_INSTRUCTIONS]++;
	work[retired->branch] += retired->branch != 0;
	work[retired->fp_kind] += retired->fp_kind != 0;
	work[PMUKIT_WORK_LOADS] += retired->loads;
	work[PMUKIT_WORK_STORES] += retired->stores;
}
