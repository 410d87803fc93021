/* SPDX-License-Identifier: MIT */
/* What the commands share: messages about a command line, and signals. */
#include "cli/cli.h"

#include "util/escape.h"
#include "util/nearest.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MESSAGE_SIZE   2048
#define EXCERPT_RADIUS 48

bool cli_error(const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	fputs("pmukit: ", stderr);
	print_plain(stderr, message);
	fputc('\n', stderr);
	return false;
}

int cli_print(const char *text)
{
	if (fputs(text, stdout) != EOF && fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	/* A reader such as head has seen enough. */
	if (errno == EPIPE)
		return STATUS_SIGNAL_BASE + SIGPIPE;
	cli_error("cannot write to standard output: %s", strerror(errno));
	return STATUS_OUR_FAILURE;
}

void cli_catch(int signal, void (*handler)(int), bool once)
{
	struct sigaction before, action = { .sa_handler = handler, .sa_flags = SA_RESTART };

	if (once)
		action.sa_flags |= (int)SA_RESETHAND;
	if (sigaction(signal, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
		sigaction(signal, &action, NULL);
}

bool cli_option_error(int result, char *const *argv, const struct option *options)
{
	const char *typed = argv[optind - 1];
	char word[NEAREST_NAME_SIZE], name[NEAREST_NAME_SIZE], suggestion[NEAREST_TEXT_SIZE];
	struct nearest nearest = { .word = word };

	if (result == ':')
		return cli_error("%s needs a value", typed);
	for (const struct option *option = options; optopt && option->name; option++)
		if (option->val == optopt)
			return cli_error("--%s takes no value", option->name);
	if (optopt)
		return cli_error("unknown option -%c; see --help", optopt);

	snprintf(word, sizeof(word), "%.*s", (int)strcspn(typed, "="), typed);
	for (const struct option *option = options; option->name; option++) {
		snprintf(name, sizeof(name), "--%s", option->name);
		nearest_offer(&nearest, name);
	}
	return cli_error("unknown option %s%s", word,
			 nearest.count ? nearest_suggestion(&nearest, suggestion) : "; see --help");
}

int cli_next_option(int argc, char *const *argv, const char *letters, const struct option *options,
		    const char *(*refusal_of)(int option))
{
	int index = -1, option = getopt_long(argc, argv, letters, options, &index);
	const char *refusal = refusal_of(option);

	if (option == ':' || option == '?')
		cli_option_error(option, argv, options);
	else if (refusal && index >= 0)
		cli_error("--%s is not supported: %s", options[index].name, refusal);
	else if (refusal)
		cli_error("-%c is not supported: %s", option, refusal);
	else
		return option;
	return CLI_BAD_OPTION;
}

bool cli_parse_number(const char *option, const char *text, uint64_t least, uint64_t most,
		      uint64_t *number)
{
	const char *digits = text + strspn(text, " \t");
	char *end;

	errno = 0;
	*number = strtoull(digits, &end, 10);
	if (isdigit((unsigned char)*digits) && !errno && !end[strspn(end, " \t\r\n")] &&
	    *number >= least && *number <= most)
		return true;
	return cli_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			 option, least, most, text);
}

bool cli_parse_switch(const char *option, const char *text, bool *on)
{
	if (!text)
		return true;
	*on = strcasecmp(text, "on") == 0;
	return *on || strcasecmp(text, "off") == 0 ||
	       cli_error("%s takes on or off, not '%s'", option, text);
}

static bool starts_character(char byte)
{
	return ((unsigned char)byte & 0xc0) != 0x80;
}

static size_t characters_in(const char *from, const char *to)
{
	size_t count = 0;

	for (; from < to; from++)
		count += starts_character(*from);
	return count;
}

/* Shows the part of @line around @where, and a caret under it. */
static void point_at(const char *line, const char *where)
{
	const char *from = where - line > EXCERPT_RADIUS ? where - EXCERPT_RADIUS : line;
	const char *lead = from == line ? "    " : " ...";
	size_t rest = strcspn(where, "\r\n");
	char excerpt[2 * EXCERPT_RADIUS + 1];

	snprintf(excerpt, sizeof(excerpt), "%.*s", (int)(where - from) + (int)rest, from);
	fputs(lead, stderr);
	print_plain(stderr, excerpt);
	fprintf(stderr, "%s\n    %*s^\n", from + strlen(excerpt) < where + rest ? "..." : "",
		(int)characters_in(from, where), "");
}

bool cli_list_error(const char *kind, const char *text, const struct event_error *error)
{
	const char *line = text, *where = text + error->offset;
	size_t line_number = 1;
	char place[32] = "";

	if (!error->has_offset)
		return cli_error("%s", error->why.message);
	for (const char *c = text; c < where; c++) {
		if (*c == '\n') {
			line = c + 1;
			line_number++;
		}
	}
	if (strchr(text, '\n'))
		snprintf(place, sizeof(place), "line %zu, ", line_number);
	cli_error("%s list, %scolumn %zu: %s", kind, place, characters_in(line, where) + 1,
		  error->why.message);
	point_at(line, where);
	return false;
}

bool cli_parse_events(struct event_list *list, const char *text, const char *part)
{
	struct event_error error;

	return event_list_parse(list, text, part, &error) || cli_list_error("event", text, &error);
}

bool cli_parse_metrics(struct metric_list *list, const char *names,
		       const struct metric_machine *machine)
{
	struct event_error error;

	return metric_list_parse(list, names, machine, &error) ||
	       cli_list_error("metric", names, &error);
}

bool cli_close_sink(struct sink *sink, const char *name, bool complete)
{
	int error = sink_close(sink, complete);

	return !error || cli_error("cannot write to %s: %s", name, strerror(error));
}
