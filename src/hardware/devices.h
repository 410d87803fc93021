/* SPDX-License-Identifier: MIT */
/* Registers by way of /dev/cpu/N/msr, sysfs's PCI files and /dev/mem. */
#ifndef HARDWARE_DEVICES_H
#define HARDWARE_DEVICES_H

#include "hardware/system.h"
#include "util/error.h"

#include <pmukit/uncore.h>

#define DEVICES_PAGES 2048
#define SEGMENT_BUSES 256
#define PCI_BUSES     (PMUKIT_UNCORE_MAX_SEGMENTS * SEGMENT_BUSES)
#define PCI_FUNCTIONS (PCI_BUSES * 256)
#define MEMORY_PATH   "/dev/mem"

enum register_space {
	IN_MSR,
	IN_PCI,
	IN_MMIO,
};

struct device_register {
	enum register_space space;
	uint32_t unit; /* a CPU, a PMUKIT_PCI_ADDRESS(), or 0 */
	uint64_t address;
	uint32_t bytes;
	bool uncore;
};

typedef void device_observer(void *context, const struct device_register *reg, bool write,
			     uint64_t value);

/* A file is opened at its first use, and for writing only at its first write. */
struct device_file {
	short descriptor;
	bool open;
	bool writable;
};

/* The owner sets the first three fields, and starts the rest all zero. */
struct devices {
	const struct system *system;
	device_observer *observer; /* or NULL */
	void *context;

	struct error error; /* the first failure */
	struct device_file cpus[PMUKIT_UNCORE_MAX_CPUS];
	struct device_file functions[PCI_FUNCTIONS];
	uint32_t functions_end; /* none from here on has been kept open */
	enum {
		BUS_UNKNOWN,
		BUS_PRESENT,
		BUS_ABSENT
	} buses[PCI_BUSES];
	size_t nr_pages;
	struct device_page {
		uint64_t address;
		char *mapped;
		bool writable;
	} pages[DEVICES_PAGES];
};

/* A failure gives 0. An absent PCI function is none, and its identity reads as all ones. */
bool devices_read(struct devices *devices, const struct device_register *reg, uint64_t *value);
bool devices_write(struct devices *devices, const struct device_register *reg, uint64_t value);
bool devices_have(struct devices *devices, const struct device_register *reg); /* no failure */
uint64_t devices_pci_segments(struct devices *devices); /* a mask of those with a bus */
bool devices_map(struct devices *devices, uint64_t address, uint32_t bytes);
void devices_cpuid(struct devices *devices, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
		   uint32_t registers[4]);

/* The first failure stands. Return: false. */
#define devices_fail(devices, ...) error_set_first(&(devices)->error, __VA_ARGS__)

void devices_close(struct devices *devices);

#define DEVICE_PATH_SIZE 64
const char *devices_path(const struct device_register *reg, char path[DEVICE_PATH_SIZE]);

#endif
