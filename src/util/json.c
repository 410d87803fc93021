/* SPDX-License-Identifier: MIT */
/* Prints jansson's values. */
#include "util/json.h"

#include "util/escape.h"

#include <float.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

json_t *json_text(const char *text)
{
	return text ? json_string_nocheck(text) : json_null();
}

/* Digits are kept as a string that starts with a zero byte, as no text does. */
json_t *json_digits(const char *format, ...)
{
	char marked[LDBL_MAX_10_EXP + 64];
	va_list arguments;

	marked[0] = '\0';
	va_start(arguments, format);
	vsnprintf(marked + 1, sizeof(marked) - 1, format, arguments);
	va_end(arguments);
	return json_stringn_nocheck(marked, 1 + strlen(marked + 1));
}

static bool takes_lines(const json_t *value, enum json_layout layout, int depth)
{
	const json_t *first = json_array_get(value, 0);

	if (layout == JSON_ROW_BY_ROW)
		return !depth || (depth == 1 && (json_is_object(first) || json_is_array(first)));
	return layout == JSON_ITEM_BY_ITEM;
}

static void print_value(FILE *file, json_t *value, enum json_layout layout, int depth);

/* Prints what stands between the brackets of an array or an object. */
static void print_items(FILE *file, json_t *value, enum json_layout layout, int depth)
{
	size_t count = json_array_size(value) + json_object_size(value);
	bool lines = count && takes_lines(value, layout, depth);
	void *member = json_object_iter(value);

	for (size_t i = 0; i < count; i++, member = json_object_iter_next(value, member)) {
		if (lines)
			fprintf(file, "%s\n%*s", i ? "," : "", 2 * depth + 2, "");
		else if (i)
			fputs(", ", file);
		if (member) {
			print_json_string(file, json_object_iter_key(member));
			fputs(layout == JSON_PERF_LINE ? " : " : ": ", file);
		}
		print_value(file,
			    member ? json_object_iter_value(member) : json_array_get(value, i),
			    layout, depth + 1);
	}
	if (lines)
		fprintf(file, "\n%*s", 2 * depth, "");
}

static void print_value(FILE *file, json_t *value, enum json_layout layout, int depth)
{
	const char *text = json_string_value(value);

	if (json_is_object(value) || json_is_array(value)) {
		fputc(json_is_object(value) ? '{' : '[', file);
		print_items(file, value, layout, depth);
		fputc(json_is_object(value) ? '}' : ']', file);
	} else if (json_is_boolean(value)) {
		fputs(json_is_true(value) ? "true" : "false", file); /* json_dumpf() allocates */
	} else if (!text) {
		json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	} else if (!*text && json_string_length(value)) {
		fputs(text + 1, file);
	} else {
		print_json_string(file, text);
	}
}

void json_print(FILE *file, json_t *value, enum json_layout layout)
{
	print_value(file, value, layout, 0);
	json_decref(value);
}

void json_print_head(FILE *file, json_t *object, const char *key)
{
	fputc('{', file);
	print_items(file, object, JSON_ONE_LINE, 0);
	fprintf(file, ", \"%s\": [", key);
	json_decref(object);
}
