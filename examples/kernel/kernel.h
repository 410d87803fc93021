/* SPDX-License-Identifier: MIT */
/* What the kernel's files share. */
#ifndef EXAMPLES_KERNEL_KERNEL_H
#define EXAMPLES_KERNEL_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct trap {
	uint64_t vector, error_code, ip, cs, flags, sp, ss;
};

/* kernel.c, for boot.S */
void kernel_main(void);
void handle_trap(struct trap *trap);

/* support.c. The format knows %s, and %u and %x for a uint64_t. */
void print(const char *format, ...);
_Noreturn void power_off(bool success);
/* All that the driver and the model need to link. */
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *first, const void *second, size_t size);

/* real_pmu.c */
void report_real_pmu(void);
bool real_pmu_nmi(uint64_t ip);
bool real_pmu_protection_fault(struct trap *trap);

/* modelled_pmu.c */
bool profile_on_modelled_pmu(const char *part);
void modelled_pmu_single_step(uint64_t ip);

/* workload.S: loops of two instructions a turn, which lie in this order. */
void light_loop(uint64_t turns);
void heavy_loop(uint64_t turns);
extern const char loops_end[];
/* Calls @function with the trap flag set. */
void call_stepping(void (*function)(uint64_t), uint64_t argument);

#endif
