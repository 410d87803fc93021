/* SPDX-License-Identifier: MIT */
/* The uncore driver's host on the uncore model: its registers, its CPUs and their timers. */
#ifndef VPMU_UNCORE_BOARD_H
#define VPMU_UNCORE_BOARD_H

#include <pmukit/uncore.h>
#include <pmukit/uncore_model.h>

#define BOARD_CPUS (4 * PMUKIT_UNCORE_MODEL_MAX_PACKAGES)

struct uncore_access {
	enum pmukit_uncore_model_space space;
	bool write;
	uint32_t cpu;	  /* that makes it */
	uint32_t package; /* of that CPU */
	uint32_t bytes;
	uint64_t address; /* for PCI, a PMUKIT_UNCORE_MODEL_PCI_ADDRESS() */
	uint64_t value;
};

/* The context of uncore_board_host. The owner fills in the first two fields, and zeros the rest. */
struct uncore_board {
	/* Makes each of the driver's accesses, by way of uncore_model_access(). */
	void (*access)(struct uncore_board *board, struct uncore_access *access);
	uint32_t cpus_a_package; /* up to 4; a package's CPUs are numbered in a row */

	struct pmukit_uncore_model *model;
	struct pmukit_uncore *driver;
	uint32_t nr_packages;
	uint32_t nr_cpus;
	uint32_t cpu; /* the one that is running */
	uint64_t deadlines[BOARD_CPUS];
};

extern const struct pmukit_uncore_host uncore_board_host;

/* Return: 0, or the model's error, which also leaves a diagnostic there. */
int uncore_model_access(struct pmukit_uncore_model *model, struct uncore_access *access);

/* Makes the model. Return: NULL, or what is wrong. Either way, the board must be freed. */
const char *uncore_board_init(struct uncore_board *board,
			      const struct pmukit_uncore_model_options *options);

/*
 * Probes the driver with @host, which is uncore_board_host or a variation of it. The board fills
 * in the size, CPUs and cores of @config. Return: what the probe did.
 */
int uncore_board_probe(struct uncore_board *board, const struct pmukit_uncore_host *host,
		       struct pmukit_uncore_config config, uint32_t cores);

void uncore_board_free(struct uncore_board *board);

/* Return: the CPU whose deadline is the earliest. */
uint32_t uncore_board_next_timer(const struct uncore_board *board);
void uncore_board_fire_timer(struct uncore_board *board, uint32_t cpu);

#endif
