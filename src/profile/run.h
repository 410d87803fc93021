/* SPDX-License-Identifier: MIT */
/* Runs a program and fills in its profile, with notes on how it was measured. */
#ifndef PROFILE_RUN_H
#define PROFILE_RUN_H

#include "profile/profile.h"
#include "profile/regions.h"

/*
 * @profile has its events, and @request its program and CPU, whose ISA is called @isa_name.
 * Return: whether there is a profile. @status is the exit status either way.
 */
bool profile_run(struct profile *profile, struct supervisor_options request, const char *isa_name,
		 struct regions *regions, int *status, struct error *error);

#endif
