/* SPDX-License-Identifier: MIT */
/* What the modelled machine and its files offer to each other. */
#ifndef TESTS_HARDWARE_MACHINE_FILES_H
#define TESTS_HARDWARE_MACHINE_FILES_H

#include "machine.h"

/* One of the command's accesses to a register. Return: 0, or an errno. */
int command_access(struct pmukit_uncore_access *access);

void use_machine_files(struct system *system);
bool a_file_is_open(void);

#endif
