/* SPDX-License-Identifier: MIT */
/* What raw system calls need besides their header. */
#include "base/sys.h"

#include <sys/resource.h>

struct sys_key sys_key;

bool sys_lift_file_limit(uint64_t size, struct rlimit *old)
{
	struct rlimit lifted = { 0 };

	sys(SYS_getrlimit, RLIMIT_FSIZE, &lifted);
	*old = lifted;
	lifted.rlim_cur = lifted.rlim_max;
	return size <= lifted.rlim_max && !sys(SYS_setrlimit, RLIMIT_FSIZE, &lifted);
}
