/* SPDX-License-Identifier: MIT */
/* Registers, diagnostics, growing structs and names, as both models treat them. */
#include "common.h"

bool pmodel_access_plain(struct access *access, uint64_t *content, uint64_t writable)
{
	if (!access->write)
		access->value = *content;
	else if (access->value & ~writable)
		access->fault = "a reserved bit is set";
	else
		*content = access->value;
	return true;
}

bool pmodel_access_read_only(struct access *access, uint64_t value)
{
	if (access->write)
		return access_refuse(access, "the register is read-only");
	access->value = value;
	return true;
}

uint64_t pmodel_access_command(struct access *access, uint64_t allowed)
{
	uint64_t ones = 0;

	pmodel_access_plain(access, &ones, allowed);
	return ones;
}

void pmodel_keep_problem(struct pmukit_model_diagnostic *first, enum pmukit_model_problem problem,
			 uint32_t address, uint64_t value, const char *text)
{
	if (!first->problem)
		*first = (struct pmukit_model_diagnostic){ text, value, address, problem };
}

bool pmodel_is_known(const void *from, size_t given, size_t known)
{
	for (size_t i = known; i < given; i++)
		if (((const unsigned char *)from)[i])
			return false;
	return true;
}

bool pmodel_import(void *to, size_t size, const void *from)
{
	size_t given = from ? *(const size_t *)from : 0;

	__builtin_memset(to, 0, size);
	if (given)
		__builtin_memcpy(to, from, at_most(given, size));
	return pmodel_is_known(from, given, size);
}

static int lower_case(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool pmodel_is_called(const char *name, const char *typed)
{
	if (!typed)
		return false;
	while (*name && lower_case(*typed) == *name) {
		typed++;
		name++;
	}
	return !*typed && !*name;
}

uint32_t pmodel_signature(uint32_t family, uint32_t model, uint32_t stepping)
{
	uint32_t base_family = family < 0xf ? family : 0xf;

	return (family - base_family) << 20 | (model >> 4) << 16 | base_family << 8 |
	       (model & 0xf) << 4 | stepping;
}

void pmodel_name_vendor(uint32_t vendor, uint32_t registers[4])
{
	/* The middle of the name is in the last register. */
	__builtin_memcpy(&registers[1],
			 vendor == PMUKIT_MODEL_AMD ? "AuthcAMDenti" : "GenuntelineI", 12);
}
