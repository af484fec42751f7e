// SPDX-License-Identifier: GPL-2.0
/*
 * A demangled name can fill a screen, and what tells it from others is at its end.
 * So we first drop what its programmer never typed, then template arguments from the
 * innermost outward, and only then cut it: in the middle, keeping the method.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/names/shorten.h"

#define MAX_LEVELS	3
#define CUT		".."

/* A text that opens a bracket stands for all up to the closing one. */
static const char *const noise[] = {
	"std::__cxx11::basic_string<char,", "std::__1::basic_string<char,",
	", std::allocator<", ", std::__1::allocator<",
	", std::less<", ", std::__1::less<",
	", std::hash<", ", std::__1::hash<",
	", std::equal_to<", ", std::__1::equal_to<",
	", std::char_traits<", ", std::__1::char_traits<",
	", std::default_delete<", ", std::__1::default_delete<",
	", alloc::alloc::Global", ", std::hash::random::RandomState",
	"std::", "__cxx11::", "__1::", "__detail::", "__gnu_cxx::",
	"(anonymous namespace)::", "[abi:", " [clone ",
};

static bool is_word(char c)
{
	return isalnum(c) || c == '_';
}

/* A word, with the signs of an operator's name, which are no brackets; or one sign. */
static const char *skip_token(const char *at)
{
	const char *end = at;

	if (strstarts(at, "->"))
		return at + 2;
	while (is_word(*end))
		end++;
	if (end - at != strlen("operator") || !strstarts(at, "operator"))
		return end > at ? end : at + 1;

	if (strstarts(end, "()"))
		return end + 2;
	if (*end == ' ')	/* new, delete, or a conversion */
		return strchrnul(end, '(');
	end += strspn(end, "<>=!+-*/%&|^~[],");
	return end + strstarts(end, " <");
}

/* Goes past the first bracket from @at on, and past the one that closes it. */
static const char *skip_brackets(const char *at)
{
	int open = 0;

	for (; *at; at = skip_token(at)) {
		if (strchr("<([{", *at))
			open++;
		else if (strchr(">)]}", *at) && --open <= 0)
			return at + 1;
	}
	return at;
}

static bool replace_noise(const char **at, char **out)
{
	for (size_t i = 0; i < ARRAY_SIZE(noise); i++) {
		const char *text = noise[i];

		if (**at != *text || !strstarts(*at, text))
			continue;
		*at = strpbrk(text, "<[") ? skip_brackets(*at) : *at + strlen(text);
		if (strstr(text, "basic_string"))
			*out = stpcpy(*out, "string");
		return true;
	}
	return false;
}

/* Writes what is in the brackets at @at, with @levels further levels of brackets in it. */
static char *put_arguments(char *out, const char *at, int levels)
{
	const char *end = skip_brackets(at);
	int open = 0;

	while (at < end) {
		const char *next = skip_token(at);

		if (replace_noise(&at, &out))
			continue;
		if (*at == '<' && open > levels) {
			next = skip_brackets(at);
			out = stpcpy(out, "<" CUT ">");
		} else if (islower(*at) && strstarts(next, "::")) {
			next += 2;	/* a namespace or a module */
		} else if (!strstarts(at, " >")) {
			open += (*at == '<') - (*at == '>');
			out = mempcpy(out, at, next - at);
		}
		at = next;
	}
	return out;
}

/* Writes @name with @levels levels of template arguments. Returns its last "::", or NULL. */
static char *put_name(char *start, const char *name, int levels)
{
	char *out = start, *method = NULL;
	const char *at = name;

	while (*at) {
		const char *next = skip_token(at);

		if (replace_noise(&at, &out))
			continue;
		if (*at == '(') {
			next = skip_brackets(at);
			if (*next == ' ' && next[1] != '[' && strchr("cv&", next[1]))
				next += strcspn(next, ":");	/* const, volatile */
		} else if (*at == '<') {
			next = skip_brackets(at);
			/* Rust's "<Type as Trait>::method" is nothing without its type. */
			if (levels || at == name)
				out = put_arguments(out, at, levels - (at != name));
			else
				out = stpcpy(out, "<" CUT ">");
		} else if (*at == ' ') {
			out = start;	/* That was the return type. */
			method = NULL;
		} else {
			/* In Rust, template arguments follow a "::" too. */
			if (strstarts(at, "::") && at[2] != '<')
				method = out;
			out = mempcpy(out, at, next - at);
		}
		at = next;
	}
	*out = '\0';
	return method;
}

static void cut_middle(char *name, const char *method, size_t length)
{
	size_t full = strlen(name), room = length - strlen(CUT);
	size_t tail = method ? strlen(method) : room / 2, head;

	if (tail > room && method && tail - 2 > room) {
		/* The method alone is too long, so it is cut in its turn. */
		memmove(name, method + 2, tail - 1);
		if (tail - 2 > length)
			cut_middle(name, NULL, length);
		return;
	}
	if (tail > room)
		tail -= strlen("::");
	head = room - tail;

	/* Neither cut falls inside a UTF-8 character, nor next to an earlier cut. */
	while (head && ((name[head] & 0xc0) == 0x80 || strchr(".<:", name[head - 1])))
		head--;
	while ((name[full - tail] & 0xc0) == 0x80)
		tail--;
	memmove(name + head + strlen(CUT), name + full - tail, tail + 1);
	memcpy(name + head, CUT, strlen(CUT));
}

char *name__in_package(const char *name)
{
	char *copy = malloc(strlen(name) + 1), *to = copy, *word = copy;

	if (!copy)
		return NULL;
	for (; *name; name++) {
		*to++ = *name;
		if (*name == '/')
			to = word;
		else if (strchr("[](){}<>*,; ", *name))
			word = to;
	}
	*to = '\0';
	return copy;
}

/* Whether @name looks like a function or a type of C++ or Rust. */
static bool name__is_scoped(const char *name)
{
	const char *bracket = strpbrk(name, "(<");

	/* Go's "main.(*T).F", and what JIT compilers write, have dots or slashes early on. */
	if (name[strcspn(name, "./(<")] == '.' || name[strcspn(name, "/(<")] == '/')
		return false;
	return strstr(name, "::") || (bracket && bracket > name && bracket[-1] != ' ');
}

char *name__shorten(const char *name, size_t length)
{
	char *text, *method = NULL;

	if (!name__is_scoped(name))
		return strdup(name);
	/* Only an empty "<>" grows, and "<" at the very end. */
	text = malloc(2 * strlen(name) + sizeof("<" CUT ">"));
	if (!text)
		return NULL;

	for (int levels = MAX_LEVELS; levels >= 0; levels--) {
		method = put_name(text, name, levels);
		if (!*text)
			strcpy(text, name);
		if (strlen(text) <= length)
			return text;
	}
	cut_middle(text, method, max(length, strlen(CUT)));
	return text;
}
