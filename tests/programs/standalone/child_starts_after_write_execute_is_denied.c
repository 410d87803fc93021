/* SPDX-License-Identifier: MIT */
/* A process that has given up memory that is both writable and executable (PR_SET_MDWE, Linux 6.3)
 * can still start programs. */
#include <stdlib.h>
#include <sys/prctl.h>

#define SET_MDWE	 65
#define REFUSE_EXEC_GAIN 1

int main(void)
{
	if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0))
		return 0;
	return system("true") != 0;
}
