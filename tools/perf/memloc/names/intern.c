// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "util/hashmap.h"
#include "memloc/names/intern.h"

static size_t text__hash(long text, void *ctx __maybe_unused)
{
	return str_hash((const char *)text);
}

static bool text__equal(long a, long b, void *ctx __maybe_unused)
{
	return !strcmp((const char *)a, (const char *)b);
}

static struct hashmap texts = { .hash_fn = text__hash, .equal_fn = text__equal };

const char *intern(char *text)
{
	const char *known = NULL;

	if (text && !hashmap__find(&texts, text, &known) && !hashmap__add(&texts, text, text))
		return text;
	free(text);
	return known;
}

const char *internf(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return length < 0 ? NULL : intern(text);
}
