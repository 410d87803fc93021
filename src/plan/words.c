/* SPDX-License-Identifier: MIT */
/* Splits a pasted command line into words, with as much of a shell's syntax as that takes. */
#include "plan/words.h"

#include <stdbool.h>
#include <string.h>

#define SPACES	   " \t\r\n\v\f"
#define SEPARATORS "|&;"

void words_add(struct words *words, const char *word, struct pool *pool)
{
	words->list =
		pool_grow(pool, words->list, words->count, &words->nr_allocated, sizeof(word));
	words->list[words->count++] = word;
}

size_t words_add_once(struct words *words, const char *word, struct pool *pool)
{
	for (size_t i = 0; i < words->count; i++)
		if (strcmp(words->list[i], word) == 0)
			return i;
	words_add(words, word, pool);
	return words->count - 1;
}

/* Return: the length of the $(...) or `...` at @text; or 0. */
static size_t substitution_length(const char *text)
{
	const char *end = *text == '`' ? strchr(text + 1, '`') : NULL;
	size_t depth = 0;

	if (text[0] != '$' || text[1] != '(')
		return end ? (size_t)(end - text) + 1 : 0;
	for (end = text + 1; *end; end++) {
		depth += *end == '(';
		if (*end == ')' && !--depth)
			return (size_t)(end - text) + 1;
	}
	return 0;
}

/* Return: the end of the word at @text, which is copied to @word; or NULL within a quote. */
static const char *unquote_word(const char *text, char *word)
{
	char quote = 0;

	for (; *text && (quote || !strchr(SPACES SEPARATORS "<>", *text)); text++) {
		size_t whole = quote == '\'' ? 0 : substitution_length(text);

		if (whole) {
			word = mempcpy(word, text, whole);
			text += whole - 1;
		} else if (*text == '\\' && quote != '\'' && text[1]) {
			text += text[1] == '\r' && text[2] == '\n' ? 2 : 1;
			if (quote && !strchr("$`\"\\\n", *text))
				*word++ = '\\';
			if (*text != '\n')
				*word++ = *text;
		} else if (quote ? *text == quote : *text == '\'' || *text == '"') {
			quote = (char)(quote ? 0 : *text);
		} else {
			*word++ = *text;
		}
	}
	*word = '\0';
	return quote ? NULL : text;
}

/* Return: the target of the redirection at @text, as in 2>&1 or >> file; or NULL. */
static const char *redirection_target(const char *text)
{
	text += *text == '&' ? 1 : strspn(text, "0123456789");
	if (*text != '<' && *text != '>')
		return NULL;
	text += strspn(text, "<>&|");
	return text + strspn(text, SPACES);
}

const char *words_of_command(struct words *words, const char *text, struct pool *pool)
{
	struct pool scratch = { 0 };
	char *word = pool_array(&scratch, strlen(text) + 1, 1);

	*words = (struct words){ 0 };
	while (text && *(text += strspn(text, SPACES))) {
		const char *target = redirection_target(text), *start = text;

		if (!target && strchr(SEPARATORS, *text)) {
			text += strspn(text, SEPARATORS);
			break;
		}
		text = unquote_word(target ? target : text, word);
		/* A backslash that only continues the line is no word, but '' is one. */
		if (!target && (*word || *start != '\\'))
			words_add(words, pool_copy(pool, word, strlen(word) + 1, 1), pool);
	}
	pool_free(&scratch);
	return text;
}
