/* SPDX-License-Identifier: MIT */
/* Connects the uncore model, if the part has one, to the guest's MSRs, PCI buses and memory. */
#ifndef QEMU_UNCORE_H
#define QEMU_UNCORE_H

#include "qemu/machine.h"

bool uncore_start(struct error *error);
void uncore_reset(void);

/* The work vector to which a package's simulators add their misses. */
uint64_t *uncore_traffic(unsigned int package);

void uncore_merge_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t answer[4]);

/* For RDMSR, WRMSR and RDPMC. An access gives false if it faults. */
bool uncore_has_register(const struct vcpu *vcpu, const struct pmukit_access *access);
bool uncore_access_register(struct vcpu *vcpu, struct pmukit_access *access);

#endif
