/* SPDX-License-Identifier: MIT */
/* Maps files: whatever they hold, each mapping comes from one line, and its path ends that line. */
#include "fuzz/fuzz.h"

#include "runtime/proc_maps.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct proc_maps maps;
	static int descriptor;
	struct mapping mapping;
	size_t lines = 0;
	char path[32];

	if (!descriptor)
		descriptor = memfd_create("maps", 0);
	fill_file(descriptor, data, size);
	for (size_t i = 0; i < size; i++)
		lines += data[i] == '\n';
	snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
	CHECK(proc_maps_open(&maps, path));
	while (proc_maps_next(&maps, 0x1000, &mapping)) {
		count_accepted();
		CHECK(lines-- > 0 && mapping.end > 0x1000);
		CHECK(mapping.path >= maps.text &&
		      mapping.path + strlen(mapping.path) < maps.text + maps.next);
	}
	proc_maps_close(&maps);
	return 0;
}
