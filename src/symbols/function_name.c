/* SPDX-License-Identifier: MIT */
/* Demangles with libiberty, and knows what GCC, LLVM, rustc and Callgrind add to a name. */
#include "symbols/function_name.h"

#include "base/array.h"
#include "util/memory.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

#define HEX		 "0123456789abcdef"
#define RUST_HASH_DIGITS 16

/* Each follows a dot, and may be followed by a dot and a number. */
static const char *const clone_words[] = {
	"__part", "__uniq", "argprom",	  "argelim",  "clone", "cold",	      "constprop",
	"isra",	  "llvm",   "localalias", "lto_priv", "part",  "specialized", "warm",
};

static char *demangled(const char *symbol, int options)
{
	char *name;

	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return NULL;
	/* Rust's older names are also valid C++, in which they keep their hash and escapes. */
	name = rust_demangle(symbol, DMGL_NO_OPTS);
	return name ? name : cplus_demangle_v3(symbol, options | DMGL_ANSI);
}

static char *without_version(const char *symbol)
{
	return memory_copy(symbol, *symbol ? 1 + strcspn(symbol + 1, "@") : 0);
}

char *function_name_of(const char *symbol)
{
	char *plain = without_version(symbol);
	char *name = demangled(plain, DMGL_PARAMS);

	if (!name)
		return plain;
	free(plain);
	return name;
}

static bool is_number(const char *text, size_t length)
{
	return length && strspn(text, "0123456789") >= length;
}

static bool is_clone_word(const char *word, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(clone_words); i++)
		if (strlen(clone_words[i]) == length && !memcmp(word, clone_words[i], length))
			return true;
	return is_number(word, length);
}

static size_t without_dotted_words(const char *name, size_t length)
{
	const char *dot;

	while ((dot = memrchr(name, '.', length)) && dot > name &&
	       is_clone_word(dot + 1, (size_t)(name + length - dot - 1)))
		length = (size_t)(dot - name);
	return length;
}

size_t function_name_stem(const char *name)
{
	const char *clone = strstr(name, " [clone .");

	if (!clone)
		clone = strstr(name, " (.llvm.");
	return without_dotted_words(name, clone ? (size_t)(clone - name) : strlen(name));
}

/* Callgrind's level of recursion, as in f'2, and a version, as in f@@GLIBC_2.2.5. */
static void drop_level_and_version(char *name)
{
	char *quote = strrchr(name, '\''), *at;

	if (quote && quote > name && is_number(quote + 1, strlen(quote + 1)))
		*quote = '\0';
	at = strchr(name, '@');
	if (at && at > name && (at[1] == '@' || isupper((unsigned char)at[1])) && !strchr(at, ' '))
		*at = '\0';
}

/* Return: the length of the ::h0123456789abcdef, or the [0123abcd] after a crate, at @text. */
static size_t rust_hash_at(const char *text)
{
	size_t digits;

	if (!strncmp(text, "::h", 3) && strspn(text + 3, HEX) == RUST_HASH_DIGITS &&
	    !text[3 + RUST_HASH_DIGITS])
		return 3 + RUST_HASH_DIGITS;
	if (*text != '[')
		return 0;
	digits = strspn(text + 1, HEX);
	return digits >= RUST_HASH_DIGITS / 2 && !strncmp(text + 1 + digits, "]::", 3) ? digits + 2
										       : 0;
}

void function_name_normalize(char *name)
{
	const char *from = name;

	drop_level_and_version(name);
	name[function_name_stem(name)] = '\0';
	while (*from) {
		*name++ = *from++;
		from += rust_hash_at(from);
	}
	*name = '\0';
}

bool function_name_matches(const char *glob, const char *name)
{
	bool matches = fnmatch(glob, name, 0) == 0;
	char *literal, *to;

	if (matches || !strchr(glob, '[') || !strchr(name, '['))
		return matches;
	literal = to = memory_zeroed(strlen(glob) + 1, 2);
	for (; *glob; *to++ = *glob++)
		if (*glob == '[')
			*to++ = '\\';
	matches = fnmatch(literal, name, 0) == 0;
	free(literal);
	return matches;
}

/* Return: the length of what @text begins with that a programmer leaves unsaid, or 0. */
static size_t unsaid_at(const char *name, const char *text)
{
	static const char anonymous[] = "(anonymous namespace)::";
	size_t length = strncmp(text, "::<", 3) ? 0 : 2, depth = 0;

	if (!strncmp(text, anonymous, strlen(anonymous)))
		return strlen(anonymous);
	if (!strncmp(text, "[abi:", 5) && strchr(text, ']'))
		return strcspn(text, "]") + 1;
	/* Rust's <Type as Trait>::f begins with a bracket, and operator< has no other. */
	if (text == name || text[length] != '<' ||
	    memmem(name, (size_t)(text - name), "operator", strlen("operator")))
		return 0;
	for (; text[length]; length++) {
		depth += text[length] == '<';
		if (text[length] == '>' && text[length - 1] != '-' && !--depth)
			return length + 1;
	}
	return 0;
}

/* Without the arguments of templates and generics, ABI tags and anonymous namespaces. */
static char *as_written(const char *name)
{
	char *written = memory_zeroed(strlen(name) + 1, 1), *to = written;

	for (const char *from = name; *from;) {
		size_t unsaid = unsaid_at(name, from);

		if (unsaid)
			from += unsaid;
		else
			*to++ = *from++;
	}
	return written;
}

size_t function_name_spellings(const char *symbol, char *spellings[SPELLINGS])
{
	char *plain = without_version(symbol);
	char *full = demangled(plain, DMGL_PARAMS), *name = full ? full : plain;
	char *brief = full ? demangled(plain, DMGL_NO_OPTS) : NULL;
	size_t count = 0, stem = function_name_stem(name);

	spellings[count++] = plain;
	if (full)
		spellings[count++] = full;
	if (brief)
		spellings[count++] = brief;
	if (brief && strpbrk(brief, "<[("))
		spellings[count++] = as_written(brief);
	if (name[stem])
		spellings[count++] = memory_copy(name, stem);
	return count;
}
