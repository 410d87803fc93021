/* SPDX-License-Identifier: MIT */
/*
 * How the guest's init writes to the host, far faster than a serial port and with no driver. It
 * runs CPUID with CHANNEL_LEAF in EAX, a channel in ECX, and RDX bytes at RSI, whose pages must be
 * present. EAX becomes 0 or an errno. The plugin's `channels` option gives each channel's
 * descriptor.
 */
#ifndef QEMU_CHANNEL_H
#define QEMU_CHANNEL_H

#define CHANNEL_LEAF	 0x4f504d55
#define CHANNEL_MAX_SIZE 65536

enum channel {
	CHANNEL_STDOUT,
	CHANNEL_STDERR,
	CHANNEL_FILES,	/* a cpio archive */
	CHANNEL_STATUS, /* the exit status, as one byte */
	CHANNELS
};

/* How often the plugin takes the option `cpu`. */
#define MAX_KINDS_OF_CORE 4

/* QEMU's exit status after a diagnostic, with the plugin's `strict` option. */
#define QEMU_EXIT_DIAGNOSED 123

#endif
