/* SPDX-License-Identifier: MIT */
/* A program named perf, for scripts that insist on that name. pmukit does its stat and record. */
#include "util/own_path.h"

#include <alloca.h>
#include <errno.h>
#include <libgen.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INSTALLED_IN	 "/libexec/pmukit/bin"
#define BUILT_IN	 "/perf-stand-in"
#define STATUS_NOT_FOUND 127

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static int run_pmukit(char *self, char **arguments)
{
	const char *directory = dirname(self);
	/* Trying both would run whatever lies three levels above a build tree. */
	bool is_installed = ends_with(directory, INSTALLED_IN);
	char path[2 * PATH_MAX];

	if (!is_installed && !ends_with(directory, BUILT_IN)) {
		fprintf(stderr,
			"perf: pmukit's stand-in has been moved to %s, and cannot find pmukit; "
			"link to it instead\n",
			directory);
		return STATUS_NOT_FOUND;
	}
	arguments[0] = "pmukit";
	snprintf(path, sizeof(path), "%s/%s", directory,
		 is_installed ? "../../../bin/pmukit" : "../pmukit");
	execv(path, arguments);
	fprintf(stderr, "perf: pmukit's stand-in cannot run %s: %s\n", path, strerror(errno));
	return STATUS_NOT_FOUND;
}

static bool is_our_directory(const char *directory, const char *self)
{
	char path[PATH_MAX], resolved[PATH_MAX];

	return snprintf(path, sizeof(path), "%s/perf", *directory ? directory : ".") < PATH_MAX &&
	       realpath(path, resolved) && !strcmp(resolved, self);
}

/* Takes our directory out of PATH: the next perf may be a stand-in too, and must not find us. */
static bool leave_path(const char *self)
{
	const char *old = getenv("PATH");
	char *rest, *kept, *end;

	if (!old)
		return true;
	rest = strdupa(old);
	end = kept = alloca(strlen(old) + 2);
	for (const char *directory; (directory = strsep(&rest, ":"));)
		if (!is_our_directory(directory, self))
			end = stpcpy(stpcpy(end, ":"), directory);
	return end == kept ? !unsetenv("PATH") : !setenv("PATH", kept + 1, 1);
}

int main(int argc, char **argv)
{
	char self[PATH_MAX];
	int command = 1;

	if (argc < 1 || !own_path(self)) {
		perror("perf: pmukit's stand-in cannot find its own file");
		return STATUS_NOT_FOUND;
	}
	while (command < argc && !strcmp(argv[command], "--no-pager"))
		command++;
	if (command < argc && (!strcmp(argv[command], "stat") || !strcmp(argv[command], "record")))
		return run_pmukit(self, argv + command - 1);
	argv[0] = "perf";
	if (leave_path(self))
		execvp("perf", argv);
	fprintf(stderr,
		"perf: pmukit stands in for stat and record only, and cannot run the real perf: "
		"%s\n",
		errno == ENOENT ? "it is not in PATH" : strerror(errno));
	return STATUS_NOT_FOUND;
}
