/* SPDX-License-Identifier: MIT */
/* Reads and writes a box's registers, wherever they are. */
#include "state.h"

#define DWORD	  4
#define MAX_TRIES 8

/*
 * The halves are read apart, so a carry can fall between them. The low one counts only if the high
 * one is the same before and after it. A third try takes a host that stalls for 2^32 counts.
 */
static uint64_t read_pci_counter(const struct pmukit_uncore *uncore, uint32_t site, uint32_t offset)
{
	uint32_t high = uncore->host.read_pci(uncore->context, site, offset + DWORD), before, low;
	unsigned int tries = 0;

	do {
		before = high;
		low = uncore->host.read_pci(uncore->context, site, offset);
		high = uncore->host.read_pci(uncore->context, site, offset + DWORD);
	} while (high != before && ++tries < MAX_TRIES);
	return (uint64_t)high << 32 | low;
}

static uint64_t read_register(const struct box *box, uint32_t offset, uint32_t bytes)
{
	const struct pmukit_uncore *uncore = box->domain->uncore;
	uint32_t base = (uint32_t)box->base;

	offset += box->pci_offset;
	if (box->type->space == SPACE_PCI)
		return bytes > DWORD ? read_pci_counter(uncore, base, offset)
				     : uncore->host.read_pci(uncore->context, base, offset);
	if (box->type->space == SPACE_MMIO)
		return uncore->host.read_mmio(uncore->context, box->base + offset, bytes);
	return uncore->host.read_msr(uncore->context, (uint32_t)box->domain->owner, base + offset);
}

uint64_t pk_box_read_control(const struct box *box, uint32_t offset)
{
	return read_register(box, offset, DWORD);
}

uint64_t pk_box_read_counter(const struct box *box, uint32_t offset)
{
	return read_register(box, offset, box->type->width > 32 ? 2 * DWORD : DWORD);
}

/* Only an MSR takes more than a dword. */
void pk_box_write(const struct box *box, uint32_t offset, uint64_t value)
{
	const struct pmukit_uncore *uncore = box->domain->uncore;
	uint32_t base = (uint32_t)box->base;

	if (box->type->space == SPACE_PCI)
		uncore->host.write_pci(uncore->context, base, box->pci_offset + offset,
				       (uint32_t)value);
	else if (box->type->space == SPACE_MMIO)
		uncore->host.write_mmio(uncore->context, box->base + offset, DWORD, value);
	else
		uncore->host.write_msr(uncore->context, (uint32_t)box->domain->owner, base + offset,
				       value);
}

void pk_box_write_filter(const struct box *box, uint32_t offset, uint32_t value)
{
	const struct pmukit_uncore *uncore = box->domain->uncore;

	if (box->has_filter_site)
		uncore->host.write_pci(uncore->context, box->filter_site, offset, value);
	else
		pk_box_write(box, offset, value);
}

void pk_domain_enable(struct domain *domain, bool on)
{
	const struct pmukit_uncore *uncore = domain->uncore;
	uint32_t owner = (uint32_t)domain->owner, msr = uncore->part.global_control;
	uint64_t value = on ? uncore->part.global_enable : 0;

	if (domain->enabled == on)
		return;
	domain->enabled = on;
	/* Whoever came before may have left every box frozen. */
	for (unsigned int i = 0; on && i < domain->nr_tables; i++)
		if (domain->global_freezes[i])
			uncore->host.write_msr(uncore->context, owner, domain->global_freezes[i],
					       0);
	if (!msr)
		return;
	if (uncore->reserves_busy)
		value |= uncore->host.read_msr(uncore->context, owner, msr);
	uncore->host.write_msr(uncore->context, owner, msr, value);
}
