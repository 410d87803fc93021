/* SPDX-License-Identifier: MIT */
/* Looks up an event's name in each source of names, those that need no loading first. */
#include "events/names.h"

#include "events/catalogue.h"
#include "events/cores.h"
#include "events/uncore_names.h"

#include <string.h>

bool part_is_amd(const char *part)
{
	return (core_of(part) & AMD) || strcmp(part, "amd") == 0;
}

static const struct vendor_name *find_row(const struct vendor_name *rows, size_t count,
					  const char *part, const char *name)
{
	unsigned int core = core_of(part);

	for (size_t i = 0; i < count; i++)
		if ((rows[i].cores & core) && strcasecmp(name, rows[i].name) == 0)
			return &rows[i];
	return NULL;
}

static bool find_built_in(const char *part, const char *name, struct event *found)
{
	const struct vendor_name *row = find_row(vendor_names, nr_vendor_names, part, name);

	if (!row)
		row = find_row(amended_names, nr_amended_names, part, name);
	if (!row)
		return false;
	found->code = (struct event_code){ PERF_TYPE_RAW, row->config };
	found->config1 = row->config1;
	return true;
}

static bool find_listed(const struct event_table *table, const char *name, struct event *found)
{
	const struct listed_event *event = table ? event_table_event(table, name) : NULL;

	if (!event || event->pmu)
		return false;
	found->code = (struct event_code){ PERF_TYPE_RAW, event->config };
	found->config1 = event->config1;
	memcpy(found->listed_counters, event->counters, sizeof(event->counters));
	return true;
}

bool name_find(const char *part, char *name, struct event *found)
{
	const struct event_table *files;

	*found = (struct event){ 0 };
	if (generic_name_find(name, &found->code) || kernel_name_find(part, name, found))
		return true;
	files = catalogue_files(part);
	if (!files)
		return false;
	if (find_listed(files, name, found) || find_built_in(part, name, found))
		return true;
	return !event_table_event(files, name) && !uncore_name_is_reserved(part, name) &&
	       find_listed(catalogue_pfm(part), name, found);
}

bool name_is_built_in(const char *part, char *name)
{
	struct event found;

	return find_built_in(part, name, &found) || kernel_name_find(part, name, &found);
}

static void visit_table(const struct event_table *table, enum name_source source,
			const struct name_visitor *visitor)
{
	for (size_t i = 0; table && i < table->nr_events; i++)
		visitor->visit(visitor->context, table->events[i].key.name,
			       table->events[i].description, source);
}

/* Built-in names borrow libpfm4's descriptions: by name on Intel, and by encoding on AMD. */
static void visit_built_in(const char *name, uint64_t config, const struct event_table *pfm,
			   bool is_amd, const struct name_visitor *visitor)
{
	const struct listed_event *described = pfm ? event_table_event(pfm, name) : NULL;

	for (size_t i = 0; pfm && is_amd && !described && i < pfm->nr_events; i++)
		if (pfm->events[i].config == config)
			described = &pfm->events[i];
	visitor->visit(visitor->context, name, described ? described->description : "",
		       NAME_BUILT_IN);
}

/* An alias that several types of box have needs its PMU, as in uncore_imc/clockticks/. */
static void visit_uncore(const char *part, const struct name_visitor *visitor)
{
	const struct pmukit_uncore_info *box;
	const char *last = NULL;
	struct uncore_name event;
	char name[EVENT_LABEL_SIZE];

	for (size_t i = 0; (box = uncore_box_at(part, i)); last = box->type, i++) {
		for (size_t j = 0; box->type != last && uncore_name_at(part, box, j, &event); j++) {
			bool is_vendors = strchr(event.name, '.');

			snprintf(name, sizeof(name), "%s/%s/", box->type, event.name);
			visitor->visit(visitor->context, is_vendors ? event.name : name, "",
				       is_vendors ? NAME_BUILT_IN : NAME_PERF);
		}
	}
}

void names_visit(const char *part, const struct name_visitor *visitor)
{
	const struct event_table *files = catalogue_files(part);
	const struct event_table *pfm = files && files->nr_events ? NULL : catalogue_pfm(part);
	const struct event_table *describer = pfm;
	unsigned int core = core_of(part);
	bool is_amd = part_is_amd(part);

	if (core && pfm && !pfm->nr_events)
		describer = catalogue_pfm(is_amd ? "zen4" : "sapphirerapids");
	generic_names_visit(visitor);
	kernel_names_visit(part, visitor);
	visit_table(files, NAME_FILE, visitor);
	for (size_t i = 0; i < nr_vendor_names; i++)
		if (vendor_names[i].cores & core)
			visit_built_in(vendor_names[i].name, vendor_names[i].config, describer,
				       is_amd, visitor);
	for (size_t i = 0; i < nr_amended_names; i++)
		if (amended_names[i].cores & core)
			visit_built_in(amended_names[i].name, amended_names[i].config, describer,
				       is_amd, visitor);
	visit_uncore(part, visitor);
	visit_table(pfm, NAME_PFM, visitor);
}
