// SPDX-License-Identifier: GPL-2.0
/* Optimized code often has no variable for a pointer, but the line that allocates names it. */
#include <string.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include "memloc/names/alloc_site.h"
#include "memloc/names/assignee.h"
#include "memloc/names/intern.h"

static bool is_word(char c)
{
	return isalnum(c) || c == '_';
}

/* The name that ends before @end, with what it is a member of: "shop->orders", or "rows[]". */
static const char *name_before(const char *text, const char *end)
{
	const char *start, *suffix = "";

	while (end > text && isspace(end[-1]))
		end--;
	if (end > text && end[-1] == ']') {
		end = memrchr(text, '[', end - text) ?: text;
		suffix = "[]";
	}
	for (start = end; start > text; start--) {
		if (start - 1 > text && strstarts(start - 2, "->"))
			start--;
		else if (!is_word(start[-1]) && start[-1] != '.')
			break;
	}
	start += strspn(start, "->.");
	if (start >= end || isdigit(*start))
		return NULL;
	return internf("%.*s%s", (int)(end - start), start, suffix);
}

/* Where the only @word in @text is, or NULL. */
static const char *only(const char *text, const char *word)
{
	const char *found = strstr(text, word);

	return found && !strstr(found + 1, word) ? found : NULL;
}

/* What another call returns, such as an insertion, need not be the memory that it allocates. */
static const char *assigned(const char *text)
{
	const char *end = only(text, "="), *colon = strstr(text, ": ");

	if (!end || end == text || strchr("!<>+-*|&", end[-1]) ||
	    !(strcasestr(end, "alloc") || strstr(end, "new") || strstr(end, "mmap") ||
	      strstr(end, "vec!") || strstr(end, "with_capacity")))
		return NULL;
	/* Rust has the type after the name. */
	return name_before(text,
			   colon && colon < end ? colon : end);
}

/* In "ALLOCATE(grid%mass(nx, ny), STAT=err)". With several arrays, the line does not tell. */
static const char *allocated_in_fortran(const char *text)
{
	const char *at = strcasestr(text, "allocate"), *shape = NULL;
	int depth = 0;

	for (; at && *at; at++) {
		if (*at == '(' && ++depth == 2)
			shape = at;
		if (depth == 1 && *at == ',' && strncasecmp(skip_spaces(at + 1), "stat", 4))
			return NULL;
		if ((*at == ')' && !--depth) || (depth == 1 && *at == ','))
			return shape ? name_before(text, shape) : NULL;
	}
	return NULL;
}

const char *alloc_site__assignee(const struct alloc_site *site, const char *text)
{
	const char *label = site->callee ? site->callee->label : "";
	const char *method = strrchr(label, ':') ? strrchr(label, ':') + 1 : label, *at;
	size_t length = strcspn(method, "<");
	const char *plain = internf("%.*s", (int)length, method), *call = internf("%s(", plain);

	if (!text || !plain || !call || only(text, ";") != strchr(text, ';'))
		return NULL;
	if (frame__is_fortran(site->own))
		return allocated_in_fortran(text);
	at = strstr(text, "posix_memalign") ? only(text, "&") : NULL;
	if (at)
		return name_before(at, at + strcspn(at, ","));
	if (!strcmp(method, "operator[]"))
		return only(text, "[") ? name_before(text, only(text, "[")) : NULL;
	at = method != label ? only(text, call) : NULL;
	if (at && at > text + 1 && (at[-1] == '.' || strstarts(at - 2, "->")))
		return name_before(text, at - (at[-1] == '.' ? 1 : 2));
	/* A constructor, in a declaration such as "vector<int> counts(n);". */
	at = strchr(text, '(');
	if (at && method != label && strstr(label, plain) < method && !strchr(text, '=') &&
	    memmem(text, at - text, plain, length))
		return name_before(text, at);
	return assigned(text);
}
