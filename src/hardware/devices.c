/* SPDX-License-Identifier: MIT */
/* Reads and writes registers through Linux's device files, and says why it could not. */
#include "hardware/devices.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Higher ones are closed after each use, so that a large machine stays within the usual limit. */
#define KEPT_DESCRIPTORS 512

const char *devices_path(const struct device_register *reg, char path[DEVICE_PATH_SIZE])
{
	uint32_t unit = reg->unit;

	if (reg->space == IN_MSR)
		snprintf(path, DEVICE_PATH_SIZE, "/dev/cpu/%u/msr", unit);
	else if (reg->space == IN_PCI)
		snprintf(path, DEVICE_PATH_SIZE, "/sys/bus/pci/devices/%04x:%02x:%02x.%u/config",
			 unit >> 16, unit >> 8 & 0xFF, unit >> 3 & 31, unit & 7);
	else
		snprintf(path, DEVICE_PATH_SIZE, MEMORY_PATH);
	return path;
}

static const char *cause_of(const struct device_register *reg, int error)
{
	if (reg->space == IN_MSR && error == EIO)
		return "the CPU refuses it";
	if (reg->space == IN_MSR && error == ENXIO)
		return "the CPU is offline";
	return error ? strerror(error) : "only root sees that far into the file";
}

static bool fail(struct devices *devices, const struct device_register *reg, bool write, int error)
{
	char path[DEVICE_PATH_SIZE];

	return devices_fail(devices, "cannot %s register %#" PRIx64 " in %s: %s",
			    write ? "write" : "read", reg->address, devices_path(reg, path),
			    cause_of(reg, error));
}

static void close_file(const struct devices *devices, struct device_file *file)
{
	if (file->open)
		devices->system->close(file->descriptor);
	file->open = false;
}

static bool is_identity(const struct device_register *reg)
{
	return reg->space == IN_PCI && !reg->address;
}

static bool transfer(struct devices *devices, const struct device_register *reg, bool write,
		     uint64_t *value)
{
	const struct system *system = devices->system;
	struct device_file *file =
		reg->space == IN_MSR ? &devices->cpus[reg->unit] : &devices->functions[reg->unit];
	char path[DEVICE_PATH_SIZE];
	int descriptor, error;
	ssize_t length;

	if (write && !file->writable)
		close_file(devices, file);
	descriptor = file->open ? file->descriptor
				: system->open(devices_path(reg, path), write ? O_RDWR : O_RDONLY);
	if (descriptor < 0 && errno == ENOENT && is_identity(reg)) {
		*value = UINT32_MAX;
		return true;
	}
	if (descriptor < 0)
		return fail(devices, reg, write, errno);

	length = write ? system->pwrite(descriptor, value, reg->bytes, (off_t)reg->address)
		       : system->pread(descriptor, value, reg->bytes, (off_t)reg->address);
	error = length < 0 ? errno : 0;
	if (!file->open && descriptor < KEPT_DESCRIPTORS && !is_identity(reg))
		*file = (struct device_file){ (short)descriptor, true, write };
	else if (!file->open)
		system->close(descriptor);
	if (file->open && reg->space == IN_PCI && reg->unit >= devices->functions_end)
		devices->functions_end = reg->unit + 1;
	return length == reg->bytes || fail(devices, reg, write, error);
}

static char *map_page(const struct system *system, uint64_t address, bool writable)
{
	/* O_SYNC makes the mapping uncached. */
	int descriptor = system->open(MEMORY_PATH, (writable ? O_RDWR : O_RDONLY) | O_SYNC);
	char *mapped;
	int error;

	if (descriptor < 0)
		return NULL;
	mapped = system->map(descriptor, address, writable);
	error = errno;
	system->close(descriptor);
	errno = error;
	return mapped;
}

static char *find_page(struct devices *devices, uint64_t address, bool writable)
{
	struct device_page *page = devices->pages, *end = page + devices->nr_pages;

	for (; page < end; page++)
		if (page->address == address && (page->writable || !writable))
			return page->mapped;
	errno = ENOMEM;
	if (devices->nr_pages == DEVICES_PAGES)
		return NULL;
	*page = (struct device_page){ address, map_page(devices->system, address, writable),
				      writable };
	devices->nr_pages += page->mapped != NULL;
	return page->mapped;
}

bool devices_map(struct devices *devices, uint64_t address, uint32_t bytes)
{
	for (uint64_t page = address - address % SYSTEM_PAGE; page < address + bytes;
	     page += SYSTEM_PAGE)
		if (!find_page(devices, page, false))
			return devices_fail(devices, "cannot map %#" PRIx64 " of %s: %s", page,
					    MEMORY_PATH, strerror(errno));
	return true;
}

static bool transfer_mapped(struct devices *devices, const struct device_register *reg, bool write,
			    uint64_t *value)
{
	uint64_t offset = reg->address % SYSTEM_PAGE;
	char *page = find_page(devices, reg->address - offset, write);

	if (!page)
		return fail(devices, reg, write, errno);
	if (write)
		devices->system->store(page + offset, reg->bytes, *value);
	else
		*value = devices->system->load(page + offset, reg->bytes);
	return true;
}

static bool make_access(struct devices *devices, const struct device_register *reg, bool write,
			uint64_t *value)
{
	bool done = reg->space == IN_MMIO ? transfer_mapped(devices, reg, write, value)
					  : transfer(devices, reg, write, value);

	/* The scan of the buses would bury all else. */
	if (done && devices->observer && !(is_identity(reg) && *value == UINT32_MAX))
		devices->observer(devices->context, reg, write, *value);
	return done;
}

/* The driver looks at every function of every bus, and most buses do not exist. */
static bool bus_is_absent(struct devices *devices, uint32_t bus)
{
	char path[DEVICE_PATH_SIZE];

	if (devices->buses[bus] == BUS_UNKNOWN) {
		snprintf(path, sizeof(path), "/sys/class/pci_bus/%04x:%02x", bus / SEGMENT_BUSES,
			 bus % SEGMENT_BUSES);
		devices->buses[bus] =
			devices->system->access(path, F_OK) ? BUS_ABSENT : BUS_PRESENT;
	}
	return devices->buses[bus] == BUS_ABSENT;
}

uint64_t devices_pci_segments(struct devices *devices)
{
	uint64_t segments = 0;

	for (uint32_t bus = 0; bus < PCI_BUSES; bus++)
		if (!bus_is_absent(devices, bus))
			segments |= UINT64_C(1) << bus / SEGMENT_BUSES;
	return segments;
}

bool devices_read(struct devices *devices, const struct device_register *reg, uint64_t *value)
{
	if (is_identity(reg) && bus_is_absent(devices, reg->unit >> 8)) {
		*value = UINT32_MAX;
		return true;
	}
	*value = 0;
	if (make_access(devices, reg, false, value))
		return true;
	*value = 0;
	return false;
}

bool devices_have(struct devices *devices, const struct device_register *reg)
{
	const struct error before = devices->error;
	bool readable = devices_read(devices, reg, &(uint64_t){ 0 });

	devices->error = before;
	return readable;
}

bool devices_write(struct devices *devices, const struct device_register *reg, uint64_t value)
{
	return make_access(devices, reg, true, &value);
}

void devices_cpuid(struct devices *devices, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
		   uint32_t registers[4])
{
	if (devices->system->cpuid(cpu, leaf, subleaf, registers) == 0)
		return;
	devices_fail(devices, "cannot run on CPU %u to ask what it is: %s", cpu,
		     errno == EINVAL ? "it is offline, or outside this process's cpuset"
				     : strerror(errno));
	memset(registers, 0, 4 * sizeof(*registers));
}

void devices_close(struct devices *devices)
{
	for (size_t i = 0; i < PMUKIT_UNCORE_MAX_CPUS; i++)
		close_file(devices, &devices->cpus[i]);
	for (uint32_t i = 0; i < devices->functions_end; i++)
		close_file(devices, &devices->functions[i]);
	while (devices->nr_pages)
		devices->system->unmap(devices->pages[--devices->nr_pages].mapped);
}
