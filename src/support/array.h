/* SPDX-License-Identifier: MIT */
/* The length of an array. */
#ifndef SUPPORT_ARRAY_H
#define SUPPORT_ARRAY_H

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#endif
