/* SPDX-License-Identifier: MIT */
/* MIN() and MAX(). They evaluate an argument twice, so that they can size an array. */
#ifndef BASE_MINMAX_H
#define BASE_MINMAX_H

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#endif
