/* SPDX-License-Identifier: MIT */
/* Formats an error's message. */
#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *error, const char *format, ...)
{
	struct error formatted;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(formatted.message, sizeof(formatted.message), format, arguments);
	va_end(arguments);
	*error = formatted;
	return false;
}
