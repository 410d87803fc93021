/* SPDX-License-Identifier: MIT */
/* What the search of PCI space and the reader of discovery tables share. */
#ifndef DRIVER_UNCORE_DISCOVER_H
#define DRIVER_UNCORE_DISCOVER_H

#include "state.h"

#define NOT_INTEL 0

/* A type of box, and its places in one package. */
struct row {
	const struct box_type *type;
	struct box *boxes;
};

/* Visits a package's types. Each has max_boxes places, which are the same in every package. */
#define for_each_row(row, package)                                                                \
	for (struct row row = { (package)->uncore->part.types[0], (package)->boxes }; (row).type; \
	     (row) = next_row(row, &(package)->uncore->part))

static inline unsigned int index_of(struct row row, const struct part *part)
{
	unsigned int i = 0;

	while (part->types[i] != row.type)
		i++;
	return i;
}

static inline struct row next_row(struct row row, const struct part *part)
{
	return (struct row){ part->types[index_of(row, part) + 1],
			     row.boxes + row.type->max_boxes };
}

static inline uint32_t read_pci(const struct pmukit_uncore *uncore, uint32_t address,
				uint32_t offset)
{
	return uncore->host.read_pci(uncore->context, address, offset);
}

/* discover.c */
/* Return: the function's device id, or NOT_INTEL. */
uint32_t pk_intel_device(const struct pmukit_uncore *uncore, uint32_t address);
void pk_box_found(struct row row, unsigned int number, uint64_t base, unsigned int nr_counters);
void pk_box_found_in_mmio(const struct pmukit_uncore *uncore, struct row row, unsigned int number,
			  uint64_t base);

/* table.c */
void pk_tables_begin(struct pmukit_uncore *uncore);
/* Reads the tables that the PCI function at @address points to. @package is NULL if unknown. */
void pk_tables_follow(struct pmukit_uncore *uncore, struct domain *package, uint32_t address);
/* Withdraws the boxes that damage has put in doubt. It runs on @cpu. */
void pk_tables_end(struct pmukit_uncore *uncore, uint32_t cpu);

#endif
