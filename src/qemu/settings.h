/* SPDX-License-Identifier: MIT */
/* The plugin's options, which follow its path in -plugin. docs/vm.md lists them. */
#ifndef QEMU_SETTINGS_H
#define QEMU_SETTINGS_H

#include "qemu/channel.h"
#include "util/error.h"

#include <pmukit/model.h>

struct plugin_settings {
	const struct pmukit_model_part *parts[MAX_KINDS_OF_CORE]; /* cores take them in turn */
	size_t nr_parts;
	bool smt_off, errata_off, simulator_off, legacy_writes, strict;
	const char *trace;
	bool has_channels;
	int channels[CHANNELS];
};

bool plugin_settings_parse(struct plugin_settings *settings, int argc, char **argv,
			   struct error *error);

#endif
