/* SPDX-License-Identifier: MIT */
/* The tests spell registers out by themselves, and take nothing from the driver or the model. */
#ifndef TESTS_DRIVER_BIT_H
#define TESTS_DRIVER_BIT_H

#include <stdint.h>

#define BIT(n) (UINT64_C(1) << (n))

#endif
