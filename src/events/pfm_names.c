/* SPDX-License-Identifier: MIT */
/* Loads libpfm4, copies one PMU's events out of it, and lets it go again. */
#include "events/catalogue.h"

#include "base/array.h"

#include <ctype.h>
#include <dlfcn.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NAME_SIZE 200

/* Privilege levels, interrupt and enable, and AMD's guest and host. */
#define CONTROL_BITS (0x530000ULL | 3ULL << 40)

struct pfm {
	__typeof__(pfm_initialize) *initialize;
	__typeof__(pfm_terminate) *terminate;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_next) *get_event_next;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
	const char *pmu;
	struct event_table *table;
};

#define BIND(pfm, library, function) ((pfm)->function = dlsym(library, "pfm_" #function))

/* libpfm4 takes its PMU from the environment, and the measured program's must not change. */
static bool start(const struct pfm *pfm)
{
	char setting[NAME_SIZE], *private[] = { setting, NULL }, **real = environ;
	int status;

	snprintf(setting, sizeof(setting), "LIBPFM_FORCE_PMU=%s", pfm->pmu);
	environ = private;
	status = pfm->initialize();
	environ = real;
	return status == PFM_SUCCESS;
}

/* @umask may be empty. What libpfm4 cannot encode without more attributes is left out. */
static void add(const struct pfm *pfm, const char *event, const char *umask,
		const char *description)
{
	uint64_t codes[4] = { 0 };
	pfm_pmu_encode_arg_t encoding = { .codes = codes,
					  .count = ARRAY_SIZE(codes),
					  .size = sizeof(encoding) };
	struct listed_event listed = { 0 };
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "%s%s%s", event, *umask ? ":" : "", umask);
	if (pfm->get_os_event_encoding(name, PFM_PLM3, PFM_OS_NONE, &encoding) != PFM_SUCCESS)
		return;
	for (char *c = name; *c; c++)
		*c = (char)(*c == ':' ? '.' : tolower((unsigned char)*c));
	listed.key.name = pool_printf(&pfm->table->strings, "%s", name);
	listed.description =
		pool_printf(&pfm->table->strings, "%s", description ? description : "");
	listed.config = codes[0] & ~CONTROL_BITS;
	listed.config1 = codes[1];
	event_table_add_event(pfm->table, listed);
}

static void add_event(const struct pfm *pfm, int index)
{
	pfm_event_info_t event = { .size = PFM_EVENT_INFO_ABI0 };
	bool has_umasks = false;

	if (pfm->get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t attribute = { .size = PFM_ATTR_INFO_ABI0 };

		if (pfm->get_event_attr_info(index, i, PFM_OS_NONE, &attribute) != PFM_SUCCESS ||
		    attribute.type != PFM_ATTR_UMASK)
			continue;
		add(pfm, event.name, attribute.name, attribute.desc);
		has_umasks = true;
	}
	if (!has_umasks)
		add(pfm, event.name, "", event.desc);
}

/* A later release numbers its new PMUs beyond this header's PFM_PMU_MAX. */
static void add_events(const struct pfm *pfm)
{
	for (int number = 0; number < 4 * PFM_PMU_MAX; number++) {
		pfm_pmu_info_t pmu = { .size = PFM_PMU_INFO_ABI0 };

		if (pfm->get_pmu_info((pfm_pmu_t)number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    strcmp(pmu.name, pfm->pmu) != 0)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm->get_event_next(index))
			add_event(pfm, index);
	}
}

bool pfm_names_read(struct event_table *table, const struct cpu_id *id)
{
	struct pfm pfm = { .pmu = part_pfm_name(id), .table = table };
	void *library = pfm.pmu ? dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL) : NULL;
	bool bound;

	if (!library)
		return !pfm.pmu;
	bound = BIND(&pfm, library, initialize) && BIND(&pfm, library, terminate) &&
		BIND(&pfm, library, get_pmu_info) && BIND(&pfm, library, get_event_next) &&
		BIND(&pfm, library, get_event_info) && BIND(&pfm, library, get_event_attr_info) &&
		BIND(&pfm, library, get_os_event_encoding);
	if (bound && start(&pfm)) {
		add_events(&pfm);
		pfm.terminate();
	}
	dlclose(library);
	return bound;
}
