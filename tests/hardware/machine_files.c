/* SPDX-License-Identifier: MIT */
/* Answers the commands' file operations from the modelled machine. */
#include "machine_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_DESCRIPTOR 3

static struct open_file {
	enum {
		CLOSED,
		TEXT,
		MSR,
		PCI,
		MEMORY
	} kind;
	bool writable;
	uint32_t unit;
} open_files[256];

static int fail_with(int error)
{
	errno = error;
	return -1;
}

static struct machine_file *find_file(const char *path)
{
	for (size_t i = 0; i < machine->nr_files; i++)
		if (strcmp(machine->files[i].path, path) == 0)
			return &machine->files[i];
	return NULL;
}

void machine_set_file(const char *path, const char *text)
{
	struct machine_file *file = find_file(path);

	if (!file)
		file = &machine->files[machine->nr_files++];
	snprintf(file->path, sizeof(file->path), "%s", path);
	snprintf(file->text, sizeof(file->text), "%s\n", text);
}

static bool function_exists(uint32_t function)
{
	uint32_t identity = UINT32_MAX;

	if (machine->uncore && function >> 16 < machine->nr_segments)
		pmukit_uncore_model_read_pci(machine->uncore, function << 12, &identity);
	return identity != UINT32_MAX;
}

/* @text is "SSSS:BB". */
static uint32_t bus_in(const char *text)
{
	return (uint32_t)(strtoul(text, NULL, 16) << 8 | strtoul(text + 5, NULL, 16));
}

/* Return: what follows @start in @path, or NULL. */
static const char *after(const char *start, const char *path)
{
	return strncmp(path, start, strlen(start)) == 0 ? path + strlen(start) : NULL;
}

/* Return: 0, or an errno. */
static int look_up(const char *path, bool writable, struct open_file *file)
{
	const char *cpu = after("/dev/cpu/", path), *pci = after("/sys/bus/pci/devices/", path);
	const struct machine_file *text = find_file(path);

	if (text) {
		*file = (struct open_file){ TEXT, writable, (uint32_t)(text - machine->files) };
		return 0;
	}
	if (cpu) {
		*file = (struct open_file){ MSR, writable, (uint32_t)strtoul(cpu, NULL, 10) };
		return machine->msr_error ? machine->msr_error
		       : writable	  ? machine->msr_write_error
					  : 0;
	}
	if (pci) {
		*file = (struct open_file){
			PCI, writable,
			PMUKIT_PCI_ADDRESS(bus_in(pci), strtoul(pci + 8, NULL, 16), pci[11] - '0')
		};
		return function_exists(file->unit) ? 0 : ENOENT;
	}
	*file = (struct open_file){ MEMORY, writable, 0 };
	return strcmp(path, "/dev/mem") == 0 ? machine->memory_error : ENOENT;
}

static int open_file(const char *path, int flags)
{
	struct open_file file;
	int error = look_up(path, (flags & O_ACCMODE) != O_RDONLY, &file);

	if (error)
		return fail_with(error);
	machine->nr_opened_for_writing += file.writable;
	for (int i = FIRST_DESCRIPTOR; i < (int)ARRAY_SIZE(open_files); i++) {
		if (open_files[i].kind == CLOSED) {
			open_files[i] = file;
			return i;
		}
	}
	return fail_with(EMFILE);
}

static int close_file(int descriptor)
{
	open_files[descriptor].kind = CLOSED;
	return 0;
}

static int access_file(const char *path, int mode)
{
	const char *bus = after("/sys/class/pci_bus/", path);
	struct open_file file;
	int error = look_up(path, mode & W_OK, &file);

	for (uint32_t slot = 0; bus && error && slot < 256; slot++)
		if (function_exists(bus_in(bus) << 8 | slot))
			error = 0;
	return error ? fail_with(error) : 0;
}

static ssize_t transfer(int descriptor, uint64_t *value, size_t size, off_t offset, bool write)
{
	const struct open_file *file = &open_files[descriptor];
	struct pmukit_uncore_access access = { .write = write,
					       .address = (uint64_t)offset,
					       .value = *value };
	int error;

	if ((file->kind != MSR && file->kind != PCI) || (write && !file->writable))
		return fail_with(EBADF);
	if (size != (file->kind == MSR ? 8 : 4))
		return fail_with(EINVAL);
	if (file->kind == PCI && (size_t)offset >= machine->pci_visible)
		return 0;
	if (file->kind == PCI) {
		access.space = PMUKIT_UNCORE_MODEL_PCI;
		access.address |= file->unit << 12;
	} else {
		access.cpu = file->unit;
	}
	error = command_access(&access);
	*value = access.value;
	return error ? fail_with(error) : (ssize_t)size;
}

static ssize_t read_file(int descriptor, void *data, size_t size, off_t offset)
{
	uint64_t value = 0;
	ssize_t length;

	if (open_files[descriptor].kind == TEXT)
		return snprintf(data, size, "%s", machine->files[open_files[descriptor].unit].text);
	length = transfer(descriptor, &value, size, offset, false);
	if (length > 0)
		memcpy(data, &value, size);
	return length;
}

static ssize_t write_file(int descriptor, const void *data, size_t size, off_t offset)
{
	uint64_t value = 0;

	memcpy(&value, data, size);
	return transfer(descriptor, &value, size, offset, true);
}

/* A page is "mapped" at twice its physical address, and a page further if it can be written. */
static void *map_page(int descriptor, uint64_t address, bool writable)
{
	errno = EACCES;
	if (open_files[descriptor].kind != MEMORY || writable > open_files[descriptor].writable)
		return NULL;
	return (void *)(uintptr_t)(2 * address + (writable ? SYSTEM_PAGE : 0));
}

static void unmap_page(void *page)
{
	(void)page;
}

static uint64_t access_mapped(const void *mapped, uint32_t bytes, bool write, uint64_t value)
{
	uint64_t page = (uintptr_t)mapped / SYSTEM_PAGE;
	struct pmukit_uncore_access access = {
		.space = PMUKIT_UNCORE_MODEL_MMIO,
		.write = write,
		.bytes = bytes,
		.address = page / 2 * SYSTEM_PAGE + (uintptr_t)mapped % SYSTEM_PAGE,
		.value = value,
	};

	if (write && page % 2 == 0)
		abort();
	command_access(&access);
	return access.value;
}

static uint64_t load(const void *mapped, uint32_t bytes)
{
	return access_mapped(mapped, bytes, false, 0);
}

static void store(void *mapped, uint32_t bytes, uint64_t value)
{
	access_mapped(mapped, bytes, true, value);
}

void use_machine_files(struct system *system)
{
	system->open = open_file;
	system->close = close_file;
	system->access = access_file;
	system->pread = read_file;
	system->pwrite = write_file;
	system->map = map_page;
	system->unmap = unmap_page;
	system->load = load;
	system->store = store;
}

bool a_file_is_open(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(open_files); i++)
		if (open_files[i].kind != CLOSED)
			return true;
	return false;
}
