/* SPDX-License-Identifier: MIT */
/* One modelled uncore with no driver, for tests that work its registers by hand. */
#ifndef TESTS_MODEL_UNCORE_BOARD_H
#define TESTS_MODEL_UNCORE_BOARD_H

#include "driver/bit.h"
#include "support/testing.h"
#include <pmukit/uncore_board.h>

#include <pmukit/uncore_model.h>

#define ENABLE	  BIT(22)
#define PCI	  PMUKIT_UNCORE_MODEL_PCI_ADDRESS
#define ALL_BOXES PMUKIT_UNCORE_MODEL_ALL_BOXES

#define OPTIONS(...) ((struct pmukit_uncore_model_options){ __VA_ARGS__ })
#define EVENT(type_, ...)                     \
	(&(struct pmukit_uncore_model_event){ \
		.size = sizeof(struct pmukit_uncore_model_event), .type = (type_), __VA_ARGS__ })

extern struct pmukit_uncore_model *board;
/* The one that MSR accesses, work and injected events go to. A reset makes it 0. */
extern uint32_t board_package;
/* Each kind of traffic in it has a total of its own, so that a sum tells what was counted. */
extern const uint64_t board_work[PMUKIT_WORK_KINDS];

enum {
	FETCH_HITS = 100003,
	LOAD_HITS = 2000003,
	STORE_HITS = 40000003,
	FETCH_MISSES = 11,
	LOAD_MISSES = 211,
	STORE_MISSES = 4001,
	WRITEBACKS = 800000011,
	WRITES = 30011,
	READS = FETCH_MISSES + LOAD_MISSES + STORE_MISSES,
	HITS = FETCH_HITS + LOAD_HITS + STORE_HITS,
};

/* Each fails the test if the model before had a diagnostic. */
void board_reset(const char *part);
void board_reset_with(const char *part, struct pmukit_uncore_model_options options);
int board_run_tests(const char *name, const struct CMUnitTest *tests, size_t count);

/* These must not fault. MSRs and PCI dwords have their one size, whatever @bytes says. */
uint64_t board_read(uint32_t space, uint64_t address, uint32_t bytes);
void board_write(uint32_t space, uint64_t address, uint32_t bytes, uint64_t value);
int board_try_write(uint32_t space, uint64_t address, uint32_t bytes, uint64_t value);

#define IN_MSR	PMUKIT_UNCORE_MODEL_MSR
#define IN_PCI	PMUKIT_UNCORE_MODEL_PCI
#define IN_MMIO PMUKIT_UNCORE_MODEL_MMIO

#define msr(address)		board_read(IN_MSR, address, 8)
#define set_msr(address, value) board_write(IN_MSR, address, 8, value)
#define pci(address)		board_read(IN_PCI, address, 4)
#define set_pci(address, value) board_write(IN_PCI, address, 4, value)

void board_inject(const struct pmukit_uncore_model_event *event, uint64_t count);
void board_retire(void);
/* Fails unless the diagnostic is @problem at @address, and clears it. */
void board_expect(enum pmukit_model_problem problem, uint64_t address);
void board_expect_fault(int error, uint64_t address);

#endif
