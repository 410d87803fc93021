/* SPDX-License-Identifier: MIT */
/* Short names for what the model's tests do on every line. */
#include "chip.h"

static void *memory_at(struct chip *chip, uint64_t address, size_t size)
{
	uint64_t offset = address - MEMORY_ADDRESS;

	if (offset > sizeof(chip->memory) || size > sizeof(chip->memory) - offset)
		return NULL;
	return (char *)chip->memory + offset;
}

static bool read_memory(void *context, uint64_t address, void *data, size_t size)
{
	void *memory = memory_at(context, address, size);

	return memory && memcpy(data, memory, size);
}

static bool write_memory(void *context, uint64_t address, const void *data, size_t size)
{
	void *memory = memory_at(context, address, size);

	return memory && memcpy(memory, data, size);
}

void power_on_with(struct chip *chip, const char *part, struct pmukit_model_options options)
{
	options.size = sizeof(options);
	options.part = pmukit_model_part_named(part);
	options.read_memory = read_memory;
	options.write_memory = write_memory;
	options.context = chip;
	memset(chip->memory, 0, sizeof(chip->memory));
	chip->model = (struct pmukit_model *)chip->storage;
	assert_int_equal(pmukit_model_init(chip->model, sizeof(chip->storage), &options), 0);
	assert_int_equal(pmukit_model_write_apic(chip->model, 0x340, 0x400), 0);
	if (options.part->vendor == PMUKIT_MODEL_AMD)
		assert_int_equal(pmukit_model_write_apic(chip->model, 0x510, 0x400), 0);
}

void power_on(struct chip *chip, const char *part)
{
	power_on_with(chip, part, OPTIONS(0));
}

void give_buffer(struct chip *chip, uint64_t bytes)
{
	chip->memory[DS_INDEX] = BUFFER_ADDRESS;
	chip->memory[DS_MAXIMUM] = BUFFER_ADDRESS + bytes;
	chip->memory[DS_THRESHOLD] = BUFFER_ADDRESS + bytes;
	wrmsr(chip, 0x600, MEMORY_ADDRESS);
}

uint64_t rdmsr(struct chip *chip, uint32_t msr)
{
	uint64_t value;

	if (pmukit_model_read_msr(chip->model, msr, &value))
		fail_msg("reading %#x faults", msr);
	return value;
}

void wrmsr(struct chip *chip, uint32_t msr, uint64_t value)
{
	if (pmukit_model_write_msr(chip->model, msr, value))
		fail_msg("writing %#llx to %#x faults", (unsigned long long)value, msr);
}

static bool faulted(struct chip *chip, int error)
{
	if (!error)
		return false;
	assert_int_equal(error, -PMUKIT_MODEL_EFAULT);
	assert_int_equal(problem(chip), PMUKIT_MODEL_FAULT);
	return true;
}

bool read_faults(struct chip *chip, uint32_t msr)
{
	uint64_t value;

	return faulted(chip, pmukit_model_read_msr(chip->model, msr, &value));
}

bool write_faults(struct chip *chip, uint32_t msr, uint64_t value)
{
	return faulted(chip, pmukit_model_write_msr(chip->model, msr, value));
}

void run(struct chip *chip, unsigned int kind, uint64_t count)
{
	uint64_t work[KINDS] = { 0 };

	work[kind] = count;
	work[PMUKIT_WORK_INSTRUCTIONS] = count;
	work[PMUKIT_WORK_COST] = count * PMUKIT_COST_PER_CYCLE;
	pmukit_model_retire(chip->model, work, KINDS);
}

void run_instructions(struct chip *chip, uint64_t count)
{
	run(chip, PMUKIT_WORK_INSTRUCTIONS, count);
}

void step(struct chip *chip, struct pmukit_model_instruction instruction)
{
	instruction.size = sizeof(instruction);
	pmukit_model_step(chip->model, &instruction);
}

void branch(struct chip *chip, unsigned int kind, uint64_t from, uint64_t to)
{
	step(chip, INSTRUCTION(.address = from, .next = to, .branch = (uint16_t)kind,
			       .cost = PMUKIT_COST_PER_CYCLE));
}

bool took_nmi(struct chip *chip)
{
	if (pmukit_model_take_interrupt(chip->model) != PMUKIT_MODEL_NMI)
		return false;
	assert_int_equal(pmukit_model_write_apic(chip->model, 0x340, 0x400), 0);
	return true;
}

unsigned int problem(struct chip *chip)
{
	const struct pmukit_model_diagnostic *diagnostic = pmukit_model_diagnostic(chip->model);
	unsigned int found = diagnostic ? diagnostic->problem : 0;

	pmukit_model_clear_diagnostic(chip->model);
	return found;
}
