/* SPDX-License-Identifier: MIT */
/* The grammar of a formula. It recurses no deeper than FORMULA_DEPTH_LIMIT. */
#include "events/formula.h"

#include "base/array.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

struct formula_reader {
	struct formula *formula;
	const struct formula_scope *scope;
	const char *text;
	const char *cursor;
};

/* A longer spelling comes before the shorter that it starts with. */
static const struct {
	const char *spelling;
	enum formula_operation operation;
	int binding;
} operators[] = {
	{ "||", OP_OR, 1 },
	{ "|", OP_OR, 1 },
	{ "^", OP_XOR, 2 },
	{ "&&", OP_AND, 3 },
	{ "&", OP_AND, 3 },
	{ "<=", OP_LESS_OR_EQUAL, 4 },
	{ "< =", OP_LESS_OR_EQUAL, 4 },
	{ "<", OP_LESS, 4 },
	{ ">=", OP_GREATER_OR_EQUAL, 4 },
	{ "> =", OP_GREATER_OR_EQUAL, 4 },
	{ ">", OP_GREATER, 4 },
	{ "==", OP_EQUAL, 4 },
	{ "+", OP_ADD, 5 },
	{ "-", OP_SUBTRACT, 5 },
	{ "*", OP_MULTIPLY, 6 },
	{ "/", OP_DIVIDE, 6 },
	{ "%", OP_REMAINDER, 6 },
};

static const struct function {
	const char *name;
	enum formula_operation operation; /* on two values, or else */
	enum formula_word word;		  /* a question about a name */
} functions[] = {
	{ "min", OP_MIN, WORD_NAME },
	{ "max", OP_MAX, WORD_NAME },
	{ "d_ratio", OP_RATIO, WORD_NAME },
	{ "has_event", OP_NUMBER, WORD_HAS_EVENT },
	{ "source_count", OP_NUMBER, WORD_SOURCE_COUNT },
	{ "strcmp_cpuid_str", OP_NUMBER, WORD_IS_CPU },
};

static void point_at(struct formula_reader *reader, const char *where)
{
	reader->formula->text = reader->text;
	reader->formula->word = where;
}

/* Return: the next character that is not a space. An error would now point at it. */
static char peek(struct formula_reader *reader)
{
	reader->cursor += strspn(reader->cursor, SPACES);
	point_at(reader, reader->cursor);
	return *reader->cursor;
}

static bool in_name(char c)
{
	return isalnum((unsigned char)c) || (c && strchr("_.:@?\\", c));
}

static bool accept(struct formula_reader *reader, const char *wanted)
{
	size_t length = strlen(wanted);

	peek(reader);
	if (strncasecmp(reader->cursor, wanted, length) != 0 ||
	    (in_name(*wanted) && in_name(reader->cursor[length])))
		return false;
	reader->cursor += length;
	return true;
}

static bool expect(struct formula_reader *reader, const char *wanted)
{
	return accept(reader, wanted) || formula_fail(reader->formula, "expected '%s'", wanted);
}

/* An event's slashes are written as @, and its other punctuation has a backslash before it. */
static bool read_name(struct formula_reader *reader, char name[FORMULA_NAME_SIZE])
{
	size_t length = 0;

	for (peek(reader); in_name(*reader->cursor); reader->cursor++) {
		if (length == FORMULA_NAME_SIZE - 1)
			return formula_fail(reader->formula, "longer than %zu characters", length);
		if (*reader->cursor == '\\' && reader->cursor[1])
			reader->cursor++;
		name[length++] = (char)(*reader->cursor == '@' ? '/' : *reader->cursor);
	}
	name[length] = '\0';
	return length || formula_fail(reader->formula, "expected a number, a name or '('");
}

static bool resolve(struct formula_reader *reader, enum formula_word word, const char *name,
		    formula_step *step)
{
	return reader->scope->resolve(reader->scope->context, reader->formula, word, name, step);
}

static bool read_choice(struct formula_reader *reader, formula_step *step);

static bool read_call(struct formula_reader *reader, const struct function *function,
		      formula_step *step)
{
	char name[FORMULA_NAME_SIZE];
	formula_step next;

	if (function->word != WORD_NAME)
		return read_name(reader, name) && resolve(reader, function->word, name, step) &&
		       expect(reader, ")");
	if (!read_choice(reader, step) || !expect(reader, ","))
		return false;
	do {
		if (!read_choice(reader, &next) ||
		    !formula_apply(reader->formula, function->operation, *step, next, 0, step))
			return false;
	} while (function->operation != OP_RATIO && accept(reader, ","));
	return expect(reader, ")");
}

static bool read_word(struct formula_reader *reader, formula_step *step)
{
	enum formula_word word = accept(reader, "#") ? WORD_CONSTANT : WORD_NAME;
	const char *start = reader->cursor;
	char name[FORMULA_NAME_SIZE];

	if (!read_name(reader, name))
		return false;
	if (word == WORD_CONSTANT || !accept(reader, "(")) {
		point_at(reader, start);
		return resolve(reader, word, name, step);
	}
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (strcasecmp(name, functions[i].name) == 0)
			return read_call(reader, &functions[i], step);
	point_at(reader, start);
	return formula_fail(reader->formula, "unknown function '%s'", name);
}

static bool descend(struct formula_reader *reader)
{
	peek(reader);
	return ++reader->formula->depth <= FORMULA_DEPTH_LIMIT ||
	       formula_fail(reader->formula, "nested more than %d deep", FORMULA_DEPTH_LIMIT);
}

static bool read_operand(struct formula_reader *reader, formula_step *step)
{
	char first = peek(reader), *end;
	formula_step zero;

	if (accept(reader, "("))
		return read_choice(reader, step) && expect(reader, ")");
	if (accept(reader, "-") || accept(reader, "!")) {
		if (!descend(reader) || !read_operand(reader, step))
			return false;
		reader->formula->depth--;
		return formula_number(reader->formula, 0, &zero) &&
		       formula_apply(reader->formula, first == '-' ? OP_SUBTRACT : OP_EQUAL, zero,
				     *step, 0, step);
	}
	if (isdigit((unsigned char)first) || first == '.') {
		double number = strtod(reader->cursor, &end);

		if (in_name(*end))
			return read_word(reader, step);
		reader->cursor = end;
		return formula_number(reader->formula, number, step);
	}
	return read_word(reader, step);
}

/* Takes the operators that bind at least as tightly as @least, from left to right. */
static bool read_terms(struct formula_reader *reader, int least, formula_step *step)
{
	if (!read_operand(reader, step))
		return false;
	for (;;) {
		formula_step right;
		size_t i = 0;

		while (i < ARRAY_SIZE(operators) &&
		       (operators[i].binding < least || !accept(reader, operators[i].spelling)))
			i++;
		if (i == ARRAY_SIZE(operators))
			return true;
		if (!read_terms(reader, operators[i].binding + 1, &right) ||
		    !formula_apply(reader->formula, operators[i].operation, *step, right, 0, step))
			return false;
	}
}

/* A if CONDITION else B, as in Python. */
static bool read_choice(struct formula_reader *reader, formula_step *step)
{
	formula_step condition, otherwise;

	if (!descend(reader) || !read_terms(reader, 0, step))
		return false;
	if (accept(reader, "if") &&
	    !(read_terms(reader, 0, &condition) && expect(reader, "else") &&
	      read_choice(reader, &otherwise) &&
	      formula_apply(reader->formula, OP_CHOOSE, *step, otherwise, condition, step)))
		return false;
	reader->formula->depth--;
	return true;
}

bool formula_parse(struct formula *formula, const char *text, const struct formula_scope *scope,
		   formula_step *step)
{
	struct formula_reader reader = { formula, scope, text, text };

	return read_choice(&reader, step) &&
	       (!peek(&reader) || formula_fail(formula, "expected an operator"));
}
