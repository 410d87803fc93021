/* SPDX-License-Identifier: MIT */
/* Writes the guest's file system, as a cpio archive. The host's files keep their paths. */
#ifndef VM_INITRAMFS_H
#define VM_INITRAMFS_H

#include "util/error.h"
#include "util/names.h"

#include <sys/stat.h>

/* After a failure, the calls that add do nothing. The first error stands. */
struct initramfs {
	struct archive *archive;
	struct names paths;	       /* of all that it holds */
	struct timespec *change_times; /* on the host, in the order of @paths */
	size_t nr_change_times;
	char **programs; /* of the host's files, those that may need libraries */
	size_t nr_programs;
	struct error *error;
};

/* libarchive must be loaded, and @error all zero. */
void initramfs_begin(struct initramfs *initramfs, int descriptor, struct error *error);

/* Return: false after any failure. What it holds can still be asked. */
bool initramfs_end(struct initramfs *initramfs);
void initramfs_free(struct initramfs *initramfs);

enum initramfs_depth {
	DIRECTORY_ALONE,
	DIRECTORY_WITH_CONTENTS,
};

/*
 * Adds what the host has at @path, the directories and links that lead to it, and a script's
 * interpreter. Devices, and all in /proc, /sys and /dev, are left out.
 */
void initramfs_add_host(struct initramfs *initramfs, const char *path, enum initramfs_depth depth);

/* These add what the host does not have there. The parent must have been added. */
void initramfs_add_node(struct initramfs *initramfs, const char *path, mode_t mode, dev_t device);
void initramfs_add_bytes(struct initramfs *initramfs, const char *path, const void *bytes,
			 size_t size);
void initramfs_add_program(struct initramfs *initramfs, const char *path, const char *host_path);

/* Adds the libraries of every program so far. */
void initramfs_add_libraries(struct initramfs *initramfs);

/* @path is absolute, and goes through no link. */
bool initramfs_has(const struct initramfs *initramfs, const char *path);

/* Whether it has the host's file at @path, and that has not changed since. @now is its status. */
bool initramfs_has_latest(const struct initramfs *initramfs, const char *path,
			  const struct stat *now);

#endif
