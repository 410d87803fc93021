/* SPDX-License-Identifier: MIT */
/* pfm-example EVENT...: lets libpfm4 encode each event, and counts a loop of a million turns. */
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <unistd.h>

void counted_loop(int fd, uint64_t turns, uint64_t flags);

int main(int argc, char **argv)
{
	int error = pfm_initialize();

	for (int i = 1; i < argc && !error; i++) {
		struct perf_event_attr attr = { .size = sizeof(attr) };
		char *name = NULL;
		pfm_perf_encode_arg_t request = { .attr = &attr,
						  .fstr = &name,
						  .size = sizeof(request) };
		uint64_t count;
		int fd;

		error = pfm_get_os_event_encoding(argv[i], PFM_PLM3, PFM_OS_PERF_EVENT, &request);
		if (error)
			break;
		attr.disabled = 1;
		fd = perf_event_open(&attr, 0, -1, -1, 0);
		if (fd >= 0)
			counted_loop(fd, 1000000, 0);
		if (fd < 0 || read(fd, &count, sizeof(count)) < 0) {
			perror(name);
			return 1;
		}
		printf("%" PRIu64 " %s\n", count, name);
		close(fd);
	}
	if (error)
		fprintf(stderr, "%s\n", pfm_strerror(error));
	return error != 0;
}
