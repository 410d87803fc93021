/* SPDX-License-Identifier: MIT */
/* Feeding in bulk must give what feeding one instruction at a time gives. */
#include "chip.h"

#define SEEDS		12
#define STREAM		3000
#define DEEPEST_RECORDS 33 /* one more than the stack, for the oldest entry's cycles */

static struct chip bulk, single;
static struct pmukit_model_instruction stream[STREAM];

static const uint8_t sources[] = { PMUKIT_MODEL_FROM_L1, PMUKIT_MODEL_FROM_L2, PMUKIT_MODEL_FROM_L3,
				   PMUKIT_MODEL_FROM_DRAM };

static void make_stream(uint64_t *seed)
{
	for (uint64_t i = 0; i < STREAM; i++) {
		struct pmukit_model_instruction *instruction = &stream[i];

		*instruction = INSTRUCTION(.size = sizeof(*instruction), .address = 0x1000 + i,
					   .next = 0x1001 + i, .data_address = draw(seed, 0x10000),
					   .cost = draw(seed, 20), .flags = draw(seed, 256),
					   .source = sources[draw(seed, 4)]);
		if (!draw(seed, 3))
			instruction->branch = (uint16_t)(PMUKIT_WORK_COND_TAKEN + draw(seed, 7));
		else if (!draw(seed, 3))
			instruction->fp =
				(uint16_t)(PMUKIT_WORK_FP_FIRST +
					   draw(seed, PMUKIT_FP_OPERATIONS * PMUKIT_FP_SHAPES));
		/* A work vector has no kind for a miss of these. */
		if (instruction->branch == PMUKIT_WORK_JUMP ||
		    instruction->branch == PMUKIT_WORK_CALL)
			instruction->flags &= ~(uint32_t)PMUKIT_MODEL_MISPREDICTED;
	}
}

static void add_misses(uint64_t *work, const struct pmukit_model_instruction *instruction)
{
	bool load = instruction->flags & PMUKIT_MODEL_LOAD;
	bool store = !load && instruction->flags & PMUKIT_MODEL_STORE;
	bool walk = instruction->flags & PMUKIT_MODEL_STLB_MISS;
	bool tlb_miss = walk || instruction->flags & PMUKIT_MODEL_DTLB_MISS;
	unsigned int missed =
		instruction->flags & PMUKIT_MODEL_MISPREDICTED ? instruction->branch : 0;

	for (size_t level = 0; level < 3; level++) {
		work[PMUKIT_WORK_L1_LOAD_MISSES + level] +=
			load && instruction->source > sources[level];
		work[PMUKIT_WORK_L1_STORE_MISSES + level] +=
			store && instruction->source > sources[level];
	}
	for (size_t level = 0; level < 4; level++)
		work[PMUKIT_WORK_LOADS_FROM_L1 + level] +=
			load && instruction->source == sources[level];
	work[PMUKIT_WORK_L1_FETCH_MISSES] += !!(instruction->flags & PMUKIT_MODEL_ICACHE_MISS);
	work[PMUKIT_WORK_TLB_LOAD_MISSES] += load && tlb_miss;
	work[PMUKIT_WORK_LOAD_WALKS] += load && walk;
	work[PMUKIT_WORK_TLB_STORE_MISSES] += store && tlb_miss;
	work[PMUKIT_WORK_STORE_WALKS] += store && walk;
	work[PMUKIT_WORK_COND_TAKEN_MISSES] += missed == PMUKIT_WORK_COND_TAKEN;
	work[PMUKIT_WORK_COND_NOT_TAKEN_MISSES] += missed == PMUKIT_WORK_COND_NOT_TAKEN;
	work[PMUKIT_WORK_INDIRECT_JUMP_MISSES] += missed == PMUKIT_WORK_INDIRECT_JUMP;
	work[PMUKIT_WORK_INDIRECT_CALL_MISSES] += missed == PMUKIT_WORK_INDIRECT_CALL;
	work[PMUKIT_WORK_RETURN_MISSES] += missed == PMUKIT_WORK_RETURN;
}

static void add_work(uint64_t *work, const struct pmukit_model_instruction *instruction)
{
	work[PMUKIT_WORK_COST] += instruction->cost;
	work[PMUKIT_WORK_INSTRUCTIONS]++;
	work[PMUKIT_WORK_LOADS] += !!(instruction->flags & PMUKIT_MODEL_LOAD);
	work[PMUKIT_WORK_STORES] += !!(instruction->flags & PMUKIT_MODEL_STORE);
	if (instruction->branch)
		work[instruction->branch]++;
	if (instruction->fp)
		work[instruction->fp]++;
	add_misses(work, instruction);
}

static void program_intel(struct chip *chip, const struct pmukit_model_part *part, uint64_t seed)
{
	static const uint16_t events[] = { 0x00c0, 0x00c4, 0x20c4, 0x81d0, 0x82d0, 0xffc7, 0x003c,
					   0x013c, 0x00c5, 0x08d1, 0xc124, 0x412e, 0x11d0, 0xe424 };
	bool architectural = !read_faults(chip, 0x14ce);
	uint64_t pebs = 0;

	give_buffer(chip, 7000);
	chip->memory[DS_THRESHOLD] = BUFFER_ADDRESS + draw(&seed, 3000);
	for (uint32_t i = 0; i < 3; i++) {
		uint32_t choice = draw(&seed, ARRAY_SIZE(events));
		bool precise = choice < 5 && !draw(&seed, 3);

		pebs |= (uint64_t)precise << i;
		chip->memory[DS_RESET(i)] = MINUS(20 + draw(&seed, 400));
		wrmsr(chip, WIDE_PMC(i), MINUS(1 + draw(&seed, 900)));
		wrmsr(chip, SELECT(i), USER | (precise ? 0 : INTERRUPT) | events[choice]);
		wrmsr(chip, FIXED(i), MINUS(1 + draw(&seed, 9000)));
	}
	if (read_faults(chip, PEBS_ENABLE)) {
		wrmsr(chip, 0x3f4, MEMORY_ADDRESS | 1);
		wrmsr(chip, 0x3f5, (uint64_t)draw(&seed, 200) << 36 | BIT(32));
		for (uint32_t i = 0; i < 3; i++)
			wrmsr(chip, 0x1903 + 4 * i,
			      (pebs >> i) << 63 | (uint32_t)chip->memory[DS_RESET(i)]);
	} else {
		wrmsr(chip, PEBS_ENABLE, pebs);
	}
	wrmsr(chip, FIXED_CTRL, part->facilities & PMUKIT_MODEL_HAS_TOPDOWN ? 0x2aaa : 0xaaa);
	wrmsr(chip, GLOBAL_CTRL,
	      part->facilities & PMUKIT_MODEL_HAS_TOPDOWN ? 0xf00000007 : 0x700000007);
	if (draw(&seed, 2))
		wrmsr(chip, architectural ? 0x14ce : DEBUGCTL, architectural ? 0x7f0005 : 1);
}

static void program_amd(struct chip *chip, const struct pmukit_model_part *part, uint64_t seed)
{
	static const uint16_t events[] = { 0x76, 0xc0, 0xc2,   0xc4,   0xc8,  0x40,
					   0xc3, 0x82, 0xff45, 0x0243, 0xff64 };

	for (uint32_t i = 0; i < 3; i++) {
		wrmsr(chip, CTR(i), MINUS(1 + draw(&seed, 900)));
		wrmsr(chip, CTL(i), USER | INTERRUPT | events[draw(&seed, ARRAY_SIZE(events))]);
	}
	if (part->facilities & PMUKIT_MODEL_HAS_PAIRS) {
		wrmsr(chip, CTL(5), 0xf004000ff);
		wrmsr(chip, CTR(5), 0xffff);
		wrmsr(chip, CTR(4), MINUS(1 + draw(&seed, 2000)));
		wrmsr(chip, CTL(4), USER | INTERRUPT | 0x0f03);
	}
	wrmsr(chip, FETCH_CTL, 0);
	wrmsr(chip, FETCH_CTL, BIT(48) | (1 + draw(&seed, 100)));
	wrmsr(chip, OP_CTL, BIT(17) | (uint64_t)draw(&seed, 2) << 19 | (9 + draw(&seed, 100)));
	if (part->facilities & PMUKIT_MODEL_HAS_BRS)
		wrmsr(chip, DEBUG_EXTN, 0x1c);
	if (part->facilities & PMUKIT_MODEL_HAS_LBR)
		wrmsr(chip, DEBUG_EXTN, draw(&seed, 2) << 6);
}

static void program(const struct pmukit_model_part *part, uint64_t seed)
{
	struct chip *chips[] = { &bulk, &single };

	for (size_t i = 0; i < 2; i++) {
		if (part->vendor == PMUKIT_MODEL_INTEL)
			program_intel(chips[i], part, seed);
		else
			program_amd(chips[i], part, seed);
	}
}

static void assert_same_state(void)
{
	static unsigned char first[PMUKIT_MODEL_MAX_SIZE], second[PMUKIT_MODEL_MAX_SIZE];
	size_t size = pmukit_model_save(bulk.model, first, sizeof(first));

	pmukit_model_save(single.model, second, sizeof(second));
	if (memcmp(first, second, size) != 0)
		assert_memory_equal(first, second, size);
	assert_int_equal(memcmp(bulk.memory, single.memory, sizeof(bulk.memory)), 0);
}

/* The end of the longest stretch from @first that the model has room for. */
static size_t end_of_room(size_t first)
{
	uint64_t work[KINDS] = { 0 };
	size_t end = first;

	for (; end < STREAM; end++) {
		add_work(work, &stream[end]);
		if (!pmukit_model_room(bulk.model, work, KINDS))
			break;
	}
	return end;
}

/* Feeds the stretch in bulk, but for the branches that will still be recorded at its end. */
static size_t feed_lazily(size_t first, size_t end)
{
	uint64_t work[KINDS] = { 0 };
	size_t stepped_from = end;

	if (pmukit_model_needs(bulk.model) & PMUKIT_MODEL_NEEDS_BRANCHES)
		for (int taken = 0; stepped_from > first && taken < DEEPEST_RECORDS;) {
			unsigned int kind = stream[--stepped_from].branch;

			taken += kind && kind != PMUKIT_WORK_COND_NOT_TAKEN;
		}
	for (size_t i = first; i < stepped_from; i++)
		add_work(work, &stream[i]);
	assert_false(pmukit_model_retire_to_interrupt(bulk.model, work, KINDS));
	for (size_t i = stepped_from; i < end; i++)
		pmukit_model_step(bulk.model, &stream[i]);
	return stepped_from - first;
}

TEST(bulk_within_the_room_ends_in_the_same_state_as_one_by_one)
{
	const struct pmukit_model_part *part;
	size_t in_bulk = 0, interrupts = 0, runs = 0;

	for (size_t index = 0; (part = pmukit_model_part_at(index)); index++) {
		for (uint64_t round = 0; round < SEEDS; round++, runs++) {
			uint64_t seed = 1000 * index + round;

			power_on(&bulk, part->name);
			power_on(&single, part->name);
			make_stream(&seed);
			program(part, seed);
			for (size_t next = 0; next < STREAM; next++) {
				size_t end = end_of_room(next);

				in_bulk += feed_lazily(next, end);
				for (; next < end; next++)
					pmukit_model_step(single.model, &stream[next]);
				if (next < STREAM) {
					pmukit_model_step(bulk.model, &stream[next]);
					pmukit_model_step(single.model, &stream[next]);
				}
				assert_same_state();
				if (took_nmi(&bulk) && took_nmi(&single)) {
					interrupts++;
					if (draw(&seed, 2))
						program(part, seed);
				}
			}
		}
	}
	assert_true(in_bulk > runs * STREAM / 2);
	assert_true(interrupts > 4 * runs);
}

TEST(bulk_past_overflows_gives_the_same_counts_status_and_time)
{
	static const char *const parts[] = { "sapphirerapids", "zen5" };
	static const uint32_t registers[2][8] = {
		{ PMC(0), PMC(1), PMC(2), FIXED(0), FIXED(1), FIXED(2), FIXED(3), STATUS },
		{ CTR(0), CTR(1), CTR(2), CTR(4), CTR(5), V2_STATUS, 0x10, 0x10 },
	};

	for (uint64_t round = 0; round < 100; round++) {
		uint64_t work[KINDS] = { 0 }, seed = round;

		power_on(&bulk, parts[round % 2]);
		power_on(&single, parts[round % 2]);
		make_stream(&seed);
		program(pmukit_model_part_named(parts[round % 2]), seed);
		if (round % 2 == 0) {
			/* The order of events decides which records are shared, and so when it
			 * fills. */
			wrmsr(&bulk, PEBS_ENABLE, rdmsr(&bulk, PEBS_ENABLE) & 2);
			wrmsr(&single, PEBS_ENABLE, rdmsr(&bulk, PEBS_ENABLE));
		}
		for (size_t i = 0; i < STREAM; i++) {
			add_work(work, &stream[i]);
			pmukit_model_step(single.model, &stream[i]);
		}
		pmukit_model_retire(bulk.model, work, KINDS);
		for (size_t i = 0; i < 8; i++)
			assert_int_equal(rdmsr(&bulk, registers[round % 2][i]),
					 rdmsr(&single, registers[round % 2][i]));
		assert_int_equal(bulk.memory[DS_INDEX], single.memory[DS_INDEX]);
		assert_int_equal(pmukit_model_time(bulk.model), pmukit_model_time(single.model));
	}
}

TEST(room_is_the_last_repeat_before_the_overflow)
{
	static const uint16_t events[] = { 0x003c, 0x013c, 0x01a4, 0x00c0, 0x81d0 };
	uint64_t seed = 7;

	for (int round = 0; round < 500; round++) {
		uint64_t body[KINDS] = { 1 + draw(&seed, 300),
					 1 + draw(&seed, 9), [PMUKIT_WORK_LOADS] = 3 };
		uint64_t all[KINDS], room;

		power_on(&bulk, "icelake");
		step(&bulk, INSTRUCTION(.cost = draw(&seed, 1000)));
		assert_int_equal(pmukit_model_room(bulk.model, body, KINDS),
				 PMUKIT_MODEL_UNLIMITED);
		wrmsr(&bulk, WIDE_PMC(0), MINUS(1 + draw(&seed, BIT(round % 32))));
		wrmsr(&bulk, SELECT(0), USER | INTERRUPT | events[round % 5]);
		room = pmukit_model_room(bulk.model, body, KINDS);
		for (size_t kind = 0; kind < KINDS; kind++)
			all[kind] = room * body[kind];
		assert_false(pmukit_model_retire_to_interrupt(bulk.model, all, KINDS));
		assert_true(pmukit_model_retire_to_interrupt(bulk.model, body, KINDS));
	}
}

TEST(a_vector_is_cut_at_the_overflow_in_proportion)
{
	for (uint64_t scale = 1; scale < BIT(36); scale *= 1000) {
		uint64_t work[KINDS] = { 4000 * scale, 1000 * scale, 500 * scale };

		power_on(&bulk, "zen2");
		wrmsr(&bulk, CTR(0), MINUS(100 * scale));
		wrmsr(&bulk, CTL(0), USER | INTERRUPT | 0xc0);
		assert_true(pmukit_model_retire_to_interrupt(bulk.model, work, KINDS));
		assert_int_equal(work[PMUKIT_WORK_COST], 3600 * scale);
		assert_int_equal(work[PMUKIT_WORK_INSTRUCTIONS], 900 * scale);
		assert_int_equal(work[PMUKIT_WORK_COND_TAKEN], 450 * scale);
		assert_int_equal(rdmsr(&bulk, CTR(0)), 0);
	}
}

TEST(random_register_writes_never_break_the_model)
{
	static const uint32_t bases[] = { 0xc1,	      0x186,	  0x1a6,      0x1c8,
					  0x1d9,      0x309,	  0x329,      0x38d,
					  0x3f1,      0x4c1,	  0x14ce,     0x1500,
					  0xc000010e, 0xc0000300, 0xc0010200, 0xc0010206,
					  0xc0010300, 0xc0011030, 0x3f4,      0x1900,
					  0x1908,     0x1980,	  0xc001103c };
	static const uint64_t typical[] = { USER | INTERRUPT | 0xc0,
					    USER | 0xc4,
					    MINUS(9),
					    0x1c,
					    8,
					    0x7f000f,
					    BIT(48) | 2,
					    BIT(17) | 3 };
	const struct pmukit_model_part *part;
	uint64_t seed = 3;

	make_stream(&seed);
	for (size_t index = 0; (part = pmukit_model_part_at(index)); index++) {
		power_on(&bulk, part->name);
		if (part->vendor == PMUKIT_MODEL_INTEL)
			give_buffer(&bulk, 4000);
		for (size_t i = 0; i < STREAM; i++) {
			uint32_t msr = bases[draw(&seed, ARRAY_SIZE(bases))] + draw(&seed, 6);
			uint64_t value = typical[draw(&seed, ARRAY_SIZE(typical))] ^
					 (uint64_t)draw(&seed, 4) << draw(&seed, 63);

			single = bulk;
			single.model = (struct pmukit_model *)single.storage;
			if (pmukit_model_write_msr(bulk.model, msr, value))
				assert_same_state();
			pmukit_model_step(bulk.model, &stream[i]);
			run(&bulk, PMUKIT_WORK_JUMP, draw(&seed, 40));
		}
	}
}

TEST(a_short_vector_acts_as_one_filled_up_with_zeros)
{
	const struct pmukit_model_part *part;

	for (size_t index = 0; (part = pmukit_model_part_at(index)); index++) {
		uint64_t seed = index;

		power_on(&bulk, part->name);
		power_on(&single, part->name);
		for (size_t kinds = 0; kinds <= KINDS; kinds++) {
			uint64_t padded[KINDS] = { 0 }, cut[KINDS];
			struct pmukit_model_instruction one = { .work = cut, .kinds = kinds };

			for (size_t kind = 0; kind < KINDS; kind++) {
				cut[kind] = 1 + draw(&seed, 200);
				padded[kind] = kind < kinds ? cut[kind] : 0;
			}
			program(part, seed);
			assert_int_equal(pmukit_model_room(bulk.model, cut, kinds),
					 pmukit_model_room(single.model, padded, KINDS));
			pmukit_model_retire(bulk.model, cut, kinds);
			pmukit_model_retire(single.model, padded, KINDS);
			step(&bulk, one);
			step(&single, INSTRUCTION(.work = padded, .kinds = KINDS));
			assert_same_state();
		}
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(bulk_within_the_room_ends_in_the_same_state_as_one_by_one),
		cmocka_unit_test(bulk_past_overflows_gives_the_same_counts_status_and_time),
		cmocka_unit_test(room_is_the_last_repeat_before_the_overflow),
		cmocka_unit_test(a_vector_is_cut_at_the_overflow_in_proportion),
		cmocka_unit_test(random_register_writes_never_break_the_model),
		cmocka_unit_test(a_short_vector_acts_as_one_filled_up_with_zeros),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
