/* SPDX-License-Identifier: MIT */
/* A kernel's header: it is taken, or refused with a reason. */
#include "fuzz/fuzz.h"

#include "vm/kernel.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int file;
	struct error error = { 0 };
	struct kernel kernel;
	char path[32];

	file = file ? file : memfd_create("kernel", 0);
	fill_file(file, data, size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (kernel_find(&kernel, path, NULL, &error))
		count_accepted();
	else
		CHECK(strstr(error.message, "not an x86 Linux kernel") ||
		      strstr(error.message, "shorter than its header"));
	return 0;
}
