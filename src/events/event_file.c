/* SPDX-License-Identifier: MIT */
/* Turns the entries of one JSON file into events and metrics. */
#include "events/event_file.h"

#include "base/array.h"
#include "util/byte_order_mark.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pmukit/pmukit.h>
#include <stdlib.h>
#include <string.h>

#define SPACES	   " \t\r\n"
#define TERMS_SIZE 200
#define UNIT_SIZE  40

struct file_reader {
	struct event_table *table;
	const char *path;
	bool e_core;
	struct error error; /* the first */
	const json_t *entry;
	const char *name;
	/* Jansson keeps no positions, so a second cursor follows it from entry to entry. */
	const char *cursor;
	const char *end;
	size_t line;
	size_t depth;
	size_t array_depth; /* inside the array of entries; 0 outside it */
};

static void pass_string(struct file_reader *reader)
{
	while (reader->cursor < reader->end && *reader->cursor != '"')
		reader->cursor += *reader->cursor == '\\' ? 2 : 1;
	reader->cursor++;
}

/* The text is valid JSON. Entries are the objects in the outermost arrays. */
static void pass_to_next_entry(struct file_reader *reader)
{
	while (reader->cursor < reader->end) {
		char c = *reader->cursor++;

		reader->line += c == '\n';
		if (c == '"')
			pass_string(reader);
		if ((c == ']' || c == '}') && reader->depth-- == reader->array_depth)
			reader->array_depth = 0;
		if (c == '[' && ++reader->depth <= 2 && !reader->array_depth)
			reader->array_depth = reader->depth;
		if (c == '{' && reader->depth++ == reader->array_depth && reader->array_depth)
			return;
	}
}

static void fail(struct file_reader *reader, const char *key, const char *complaint)
{
	error_set_first(&reader->error, "%s:%zu: the %s of %.100s %s", reader->path, reader->line,
			key, reader->name, complaint);
}

/* Return: an empty string if the entry lacks it. */
static const char *text_of(struct file_reader *reader, const char *key)
{
	const json_t *value = json_object_get(reader->entry, key);
	const char *text = json_string_value(value);

	if (value && !text && !json_is_null(value))
		fail(reader, key, "is not a string");
	return text ? text + strspn(text, SPACES) : "";
}

static const char *trimmed_text_of(struct file_reader *reader, const char *key)
{
	const char *text = text_of(reader, key);
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return text[length] ? pool_printf(&reader->table->strings, "%.*s", (int)length, text)
			    : text;
}

static bool means_nothing(const char *text)
{
	return !*text || strcasecmp(text, "null") == 0 || strcasecmp(text, "na") == 0;
}

/* Of a choice such as "0xB7, 0xBB" it gives the first; the driver moves to the second itself. */
static uint64_t number_of(struct file_reader *reader, const char *key, uint64_t most)
{
	const json_t *value = json_object_get(reader->entry, key);
	uint64_t number = (uint64_t)json_integer_value(value);
	const char *text = json_is_integer(value) ? "" : text_of(reader, key);
	char *end;

	errno = 0;
	if (!means_nothing(text)) {
		number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
		end += strspn(end, SPACES);
		if (!isdigit((unsigned char)*text) || (*end && *end != ','))
			fail(reader, key, "is not a number; hexadecimal ones start with 0x");
	}
	if (errno || number > most || json_integer_value(value) < 0)
		fail(reader, key, "is out of range");
	return number & most;
}

/* As in "0,1,2,3" or "Fixed counter 1". Return: 0 for any other form, since it is only advice. */
static uint64_t counters_of(const struct file_reader *reader, const char *key)
{
	static const char fixed[] = "Fixed counter ";
	const char *text = json_string_value(json_object_get(reader->entry, key));
	unsigned int first = 0;
	uint64_t counters = 0;

	if (text && strncasecmp(text, fixed, strlen(fixed)) == 0) {
		text += strlen(fixed);
		first = PMUKIT_COUNTER_FIXED(0);
	}
	while (text && *text) {
		char *end;
		unsigned long counter = strtoul(text, &end, 10);

		if (end == text || counter >= 64 - first)
			return 0;
		counters |= 1ULL << (first + counter);
		text = end + strspn(end, ", ");
	}
	return counters;
}

static void encode_for_core(struct file_reader *reader, struct listed_event *event)
{
	uint64_t code = number_of(reader, "EventCode", 0xfff);
	uint64_t umask = number_of(reader, "UMask", 0xffff);
	uint64_t config = (code & 0xff) | (code >> 8) << 32 | (umask & 0xff) << 8;

	/* As in perf, these two become the events that a general counter can count as well. */
	if (config == 0x0100 && !strcasestr(reader->name, "prec_dist"))
		config = 0x00c0;
	if (config == 0x0200)
		config = 0x003c;
	config |= (umask >> 8 | number_of(reader, "UMaskExt", 0xff)) << 40;
	config |= number_of(reader, "EdgeDetect", 1) << 18;
	config |= number_of(reader, "AnyThread", 1) << 21;
	config |= number_of(reader, "Invert", 1) << 23;
	config |= number_of(reader, "CounterMask", 0xff) << 24;
	event->config = config | number_of(reader, "Equal", 1) << 36;
	if (number_of(reader, "MSRIndex", UINT32_MAX))
		event->config1 = number_of(reader, "MSRValue", UINT64_MAX);
	event->counters[true] = counters_of(reader, "Counter");
	event->counters[false] = counters_of(reader, "CounterHTOff");
	if (!event->counters[false])
		event->counters[false] = event->counters[true];
}

static const char *pmu_of_unit(struct file_reader *reader, const char *unit)
{
	static const char *const irregular[][2] = {
		{ "CBO", "uncore_cbox" },   { "SBO", "uncore_sbox" },	{ "QPI LL", "uncore_qpi" },
		{ "UPI LL", "uncore_upi" }, { "iMPH-U", "uncore_arb" }, { "L3PMC", "amd_l3" },
		{ "DFPMC", "amd_df" },	    { "UMCPMC", "amd_umc" },
	};
	char lower[UNIT_SIZE] = "";

	for (size_t i = 0; i < ARRAY_SIZE(irregular); i++)
		if (strcasecmp(unit, irregular[i][0]) == 0)
			return irregular[i][1];
	for (size_t i = 0; i < sizeof(lower) - 1 && unit[i]; i++)
		lower[i] = isalnum((unsigned char)unit[i]) ? (char)tolower(unit[i]) : '_';
	return pool_printf(&reader->table->strings, "uncore_%s", lower);
}

static void add_term(char terms[TERMS_SIZE], const char *name, uint64_t value)
{
	size_t used = strlen(terms);

	if (value || !used)
		snprintf(terms + used, TERMS_SIZE - used, "%s%s=%#" PRIx64, used ? "," : "", name,
			 value);
}

static void encode_for_uncore(struct file_reader *reader, const char *unit,
			      struct listed_event *event)
{
	static const char *const fields[][2] = {
		{ "CounterMask", "thresh" },
		{ "EdgeDetect", "edge" },
		{ "Invert", "inv" },
		{ "PortMask", "ch_mask" },
		{ "FCMask", "fc_mask" },
		{ "EnAllCores", "enallcores" },
		{ "EnAllSlices", "enallslices" },
		{ "SliceId", "sliceid" },
		{ "ThreadMask", "threadmask" },
		{ "RdWrMask", "rdwrmask" },
	};
	const char *counter = json_string_value(json_object_get(reader->entry, "Counter"));
	uint64_t code = number_of(reader, "EventCode", 0xffff) | number_of(reader, "ExtSel", 1)
									 << 8;
	uint64_t umask = number_of(reader, "UMask", UINT64_MAX);
	const char *filter = text_of(reader, "Filter");
	char terms[TERMS_SIZE] = "";

	/* Beside the port and function masks, Intel's UMaskExt only repeats them. */
	if (!number_of(reader, "PortMask", 0xffff) && !number_of(reader, "FCMask", 0xff))
		umask |= number_of(reader, "UMaskExt", UINT32_MAX) << 8;
	if (counter && strcasecmp(counter, "fixed") == 0) {
		code = 0xff;
		umask = 0;
	}
	event->counters[false] = event->counters[true] = counters_of(reader, "Counter");
	add_term(terms, "event", code);
	/* The power unit has another field where a unit mask's top bits would be. */
	if (strcasecmp(unit, "PCU") == 0 && !(umask & ~0xc0ULL))
		add_term(terms, "occ_sel", umask >> 6);
	else
		add_term(terms, "umask", umask);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		add_term(terms, fields[i][1], number_of(reader, fields[i][0], 0xffff));
	if (strcasecmp(filter, "Filter1") == 0)
		add_term(terms, "config1", number_of(reader, "FILTER_VALUE", UINT32_MAX) << 32);
	/* Linux gives terms there, and Intel the name of a register. */
	if (!strchr(filter, '='))
		filter = "";
	event->terms =
		pool_printf(&reader->table->strings, "%s%s%s", terms, *filter ? "," : "", filter);
	event->pmu = pmu_of_unit(reader, unit);
	if (strcasecmp(text_of(reader, "CounterType"), "FREERUN") == 0)
		event->pmu = pool_printf(&reader->table->strings, "%s_free_running", event->pmu);
}

static const char *description_of(struct file_reader *reader)
{
	const char *brief = trimmed_text_of(reader, "BriefDescription");

	return *brief ? brief : trimmed_text_of(reader, "PublicDescription");
}

static bool read_event(struct file_reader *reader, const char *unit)
{
	struct listed_event event = { .key.name = reader->name,
				      .description = description_of(reader) };

	if (!json_object_get(reader->entry, "EventCode") &&
	    !json_object_get(reader->entry, "UMask") && !*unit)
		fail(reader, "EventCode", "is missing");
	if (*unit && strncasecmp(unit, "cpu", 3) != 0)
		encode_for_uncore(reader, unit, &event);
	else
		encode_for_core(reader, &event);
	return event_table_add_event(reader->table, event);
}

static const json_t *aliases_of(struct file_reader *reader, const char *key)
{
	const json_t *aliases = json_object_get(reader->entry, key), *alias;
	size_t i;

	if (aliases && !json_is_array(aliases))
		fail(reader, key, "is not an array");
	json_array_foreach(aliases, i, alias)
	{
		if (!json_is_string(json_object_get(alias, "Name")) ||
		    !json_is_string(json_object_get(alias, "Alias")))
			fail(reader, key, "has an item without a Name and an Alias");
	}
	return aliases;
}

/* A node of the top-down tree joins the groups that perf makes for its level and its parent. */
static void read_intel_metric(struct file_reader *reader, struct listed_metric *metric)
{
	const char *parent = text_of(reader, "ParentCategory");
	uint64_t level = number_of(reader, "Level", 0xff);

	metric->formula = text_of(reader, "Formula");
	metric->events = aliases_of(reader, "Events");
	metric->constants = aliases_of(reader, "Constants");
	metric->unit = text_of(reader, "UnitOfMeasure");
	if (strcmp(metric->unit, "percent") == 0)
		metric->unit = "%";
	metric->is_tma = strcmp(text_of(reader, "Category"), "TMA") == 0;
	if (!metric->is_tma || strncmp(reader->name, "Info_", 5) == 0 ||
	    strncmp(reader->name, "Bottleneck_", 11) == 0)
		return;
	/* Intel's files do not say so, but perf's copies of them do. */
	metric->loose_groups = "TopdownL1;TopdownL2";
	metric->groups = pool_printf(&reader->table->strings, "TopdownL%" PRIu64 "%s%s", level,
				     *metric->groups ? ";" : "", metric->groups);
	if (*parent)
		metric->groups = pool_printf(&reader->table->strings, "%s;tma_%s_group",
					     metric->groups, parent);
}

static bool read_metric(struct file_reader *reader)
{
	const char *scale = text_of(reader, "ScaleUnit");
	struct listed_metric metric = {
		.key.name = reader->name,
		.description = description_of(reader),
		.groups = text_of(reader, "MetricGroup"),
		.formula = text_of(reader, "MetricExpr"),
		.constraint = text_of(reader, "MetricConstraint"),
		.loose_groups = text_of(reader, "MetricgroupNoGroup"),
		.origin =
			pool_printf(&reader->table->strings, "%s:%zu", reader->path, reader->line),
	};
	char *unit;

	metric.scale = strtod(scale, &unit);
	if (unit == scale)
		metric.scale = 1;
	if (!isfinite(metric.scale))
		fail(reader, "ScaleUnit", "is out of range");
	metric.unit = unit + strspn(unit, SPACES);
	if (!*metric.formula)
		read_intel_metric(reader, &metric);
	if (!*metric.formula)
		fail(reader, "MetricExpr or Formula", "is missing");
	return event_table_add_metric(reader->table, metric);
}

/* An entry with neither name nor encoding describes something else, such as a unit's counters. */
static void read_entry(struct file_reader *reader)
{
	const char *event, *metric, *unit;

	reader->name = "this entry";
	event = trimmed_text_of(reader, "EventName");
	metric = trimmed_text_of(reader, "MetricName");
	unit = text_of(reader, "Unit");
	if (!*event && !*metric &&
	    (json_object_get(reader->entry, "EventCode") || *text_of(reader, "MetricExpr") ||
	     *text_of(reader, "Formula")))
		fail(reader, "EventName or MetricName", "is missing");
	if ((!*event && !*metric) || strcasecmp(unit, "cpu_lowpower") == 0 ||
	    strcasecmp(unit, reader->e_core ? "cpu_core" : "cpu_atom") == 0)
		return;
	reader->name = *event ? event : metric;
	if (!(*event ? read_event(reader, unit) : read_metric(reader)))
		error_set(&reader->error, "%s:%zu: more than %d %s", reader->path, reader->line,
			  TABLE_LIMIT, *event ? "events" : "metrics");
}

static void read_entries(struct file_reader *reader, const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array) && !error_is_set(&reader->error); i++) {
		reader->entry = json_array_get(array, i);
		if (!json_is_object(reader->entry))
			continue;
		pass_to_next_entry(reader);
		read_entry(reader);
	}
}

/* Each costs jansson up to 250 bytes, however short its text. Return: at least their number. */
static size_t count_values(struct file_reader reader)
{
	size_t count = 1;

	while (reader.cursor < reader.end) {
		char c = *reader.cursor++;

		if (c == '"')
			pass_string(&reader);
		count += c == ',' || c == '[' || c == '{';
	}
	return count;
}

static bool fits(struct file_reader *reader, struct error *error)
{
	struct event_table *table = reader->table;
	const char *others = table->bytes_read ? ", with the files before it," : "";

	table->bytes_read += (size_t)(reader->end - reader->cursor);
	if (table->bytes_read > (size_t)EVENT_FILE_LIMIT_MIB << 20)
		return error_set(error, "%s%s is larger than %d MiB", reader->path, others,
				 EVENT_FILE_LIMIT_MIB);
	table->values_read += count_values(*reader);
	return table->values_read <= EVENT_FILE_VALUES ||
	       error_set(error, "%s%s has more than %d JSON values, which is the limit",
			 reader->path, others, EVENT_FILE_VALUES);
}

static const char *verdict_on(const json_error_t *syntax)
{
	switch (json_error_code(syntax)) {
	case json_error_stack_overflow:
		return "nested more than 2048 deep";
	case json_error_numeric_overflow:
		return "a number is out of range";
	case json_error_null_character:
	case json_error_null_byte_in_key:
		return "a string has a zero byte";
	default:
		return "not JSON in UTF-8";
	}
}

bool event_file_parse(struct event_table *table, const char *path, const char *text, size_t size,
		      bool e_core, struct error *error)
{
	size_t mark = size >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
	struct file_reader reader = { .table = table,
				      .path = path,
				      .e_core = e_core,
				      .cursor = text,
				      .end = text + size,
				      .line = 1 };
	json_error_t syntax;
	json_t *root;

	if (!fits(&reader, error))
		return false;
	root = json_loadb(text + mark, size - mark, 0, &syntax);
	if (!root)
		return error_set(error, "%s:%d: %s: %s", path, syntax.line > 0 ? syntax.line : 1,
				 verdict_on(&syntax), syntax.text);
	if (!table->files)
		table->files = json_array();
	json_array_append_new(table->files, root);
	read_entries(&reader, root);
	for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at))
		read_entries(&reader, json_object_iter_value(at));
	return !error_is_set(&reader.error) || error_set(error, "%s", reader.error.message);
}
