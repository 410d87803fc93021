/* SPDX-License-Identifier: MIT */
/* What some editors put before UTF-8 text, and people paste along with it. */
#ifndef UTIL_BYTE_ORDER_MARK_H
#define UTIL_BYTE_ORDER_MARK_H

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#endif
