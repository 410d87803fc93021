/* SPDX-License-Identifier: MIT */
/* Sends itself SIGKILL, after which nothing of ours can run in the process. */
#include "common.inc"

	start
	spin 1500
	system __NR_getpid
	system __NR_kill, %rax, $SIGKILL
	ud2
