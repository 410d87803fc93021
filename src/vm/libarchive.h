/* SPDX-License-Identifier: MIT */
/* libarchive, loaded when it is needed: linked, it and its libraries would slow every command's
 * start. */
#ifndef VM_LIBARCHIVE_H
#define VM_LIBARCHIVE_H

#include "util/error.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(F) \
	F(entry_copy_pathname) F(entry_copy_stat) F(entry_copy_symlink) F(entry_free) F(entry_mode) \
	F(entry_new) F(entry_pathname) F(error_string) F(read_data) F(read_free) F(read_new) \
	F(read_next_header) F(read_open_fd) F(read_support_filter_all) F(read_support_format_cpio) \
	F(read_support_format_raw) F(write_close) F(write_data) F(write_free) F(write_header) \
	F(write_new) F(write_open_fd) F(write_set_format_cpio_newc)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define LIBARCHIVE_MEMBER(name) __typeof__(archive_##name) *name;

extern struct libarchive {
	LIBARCHIVE_FUNCTIONS(LIBARCHIVE_MEMBER)
} libarchive;

bool libarchive_load(struct error *error);

/* Copies the rest of @reader's current entry to @file. Return: false if it cannot be read. */
bool libarchive_copy_data(struct archive *reader, FILE *file);

#endif
