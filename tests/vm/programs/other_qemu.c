/* SPDX-License-Identifier: MIT */
/* other_qemu MAJOR MINOR PLUGIN: loads the plugin as a QEMU of that version with no internals
 * would. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int64_t number[3];

const void *qmp_query_version(void *error);

const void *qmp_query_version(void *error)
{
	static const int64_t *const version = number;

	(void)error;
	return &version;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	number[0] = strtol(argv[1], NULL, 10);
	number[1] = strtol(argv[2], NULL, 10);
	puts(dlopen(argv[3], RTLD_LAZY) ? "loaded" : dlerror());
	return 0;
}
