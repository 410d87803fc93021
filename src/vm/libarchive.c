/* SPDX-License-Identifier: MIT */
/* Loads libarchive. */
#include "vm/libarchive.h"

#include <dlfcn.h>

#define LIBRARY "libarchive.so.13"

struct libarchive libarchive;

bool libarchive_load(struct error *error)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);

	if (!library)
		return error_set(error, "%s; install libarchive13", dlerror());
#define BIND(name) libarchive.name = dlsym(library, "archive_" #name);
	LIBARCHIVE_FUNCTIONS(BIND)
	return true;
}

bool libarchive_copy_data(struct archive *reader, FILE *file)
{
	char buffer[1 << 16];
	ssize_t size;

	while ((size = libarchive.read_data(reader, buffer, sizeof(buffer))) > 0)
		fwrite(buffer, 1, (size_t)size, file);
	return !size;
}
