/* SPDX-License-Identifier: MIT */
/* Register layouts that several of Intel's server parts use. */
#include "server.h"

const struct pmukit_uncore_field pk_server_fields[] = {
	EVENT_AND_UMASK,
	EDGE_AND_INVERT,
	FIELD("thresh", 31, 24),
	END,
};

const struct pmukit_uncore_field pk_ubox_fields[] = {
	EVENT_AND_UMASK,
	EDGE_AND_INVERT,
	FIELD("thresh", 28, 24),
	END,
};

const struct pmukit_uncore_field pk_pcu_fields[] = {
	FIELD("event", 7, 0),
	FIELD("occ_sel", 15, 14),
	EDGE_AND_INVERT,
	FIELD("thresh", 28, 24),
	FIELD("occ_invert", 30, 30),
	FIELD("occ_edge_det", 31, 31),
	FILTER("filter_band0", 7, 0),
	FILTER("filter_band1", 15, 8),
	FILTER("filter_band2", 23, 16),
	FILTER("filter_band3", 31, 24),
	END,
};

const struct box_control pk_server_control = { .reset = BOX_RESET, .frozen = BOX_FREEZE };
