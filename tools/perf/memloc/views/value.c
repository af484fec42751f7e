// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/time64.h>
#include "memloc/views/value.h"

struct value *value__new(void)
{
	struct value *root = calloc(1, sizeof(*root));

	if (root) {
		root->type = VALUE_RECORD;
		root->root = root;
	}
	return root;
}

void value__delete(struct value *value)
{
	while (value) {
		struct value *next = value->next;

		value__delete(value->first);
		free(value->text);
		free(value);
		value = next;
	}
}

static struct value *value__add(struct value *parent, const char *key, enum value_type type,
				u64 number)
{
	struct value *value;

	if (!parent)
		return NULL;
	value = malloc(sizeof(*value));
	if (!value) {
		parent->root->failed = true;
		return NULL;
	}
	*value = (struct value){ .type = type, .key = key, .root = parent->root, .number = number };
	if (parent->last)
		parent->last->next = value;
	else
		parent->first = value;
	parent->last = value;
	parent->number++;
	return value;
}

struct value *value__flag(struct value *parent, const char *key, bool flag)
{
	return value__add(parent, key, VALUE_FLAG, flag);
}

struct value *value__count(struct value *parent, const char *key, u64 count)
{
	return value__add(parent, key, VALUE_COUNT, count);
}

struct value *value__bytes(struct value *parent, const char *key, u64 bytes)
{
	return value__add(parent, key, VALUE_BYTES, bytes);
}

struct value *value__hex(struct value *parent, const char *key, u64 number)
{
	return value__add(parent, key, VALUE_HEX, number);
}

struct value *value__list(struct value *parent, const char *key)
{
	return value__add(parent, key, VALUE_LIST, 0);
}

struct value *value__record(struct value *parent, const char *key)
{
	return value__add(parent, key, VALUE_RECORD, 0);
}

struct value *value__ratio(struct value *parent, const char *key, double part, double whole)
{
	struct value *value = value__add(parent, key, whole ? VALUE_REAL : VALUE_UNKNOWN, 0);

	if (value && whole)
		value->real = part / whole;
	return value;
}

struct value *value__percent(struct value *parent, const char *key, double part, double whole)
{
	struct value *value = value__ratio(parent, key, 100 * part, whole);

	if (value && whole)
		value->type = VALUE_PERCENT;
	return value;
}

struct value *value__seconds(struct value *parent, const char *key, double nanoseconds)
{
	struct value *value = value__add(parent, key, VALUE_SECONDS, 0);

	if (value)
		value->real = nanoseconds / NSEC_PER_SEC;
	return value;
}

struct duration duration(double nanoseconds)
{
	double size = __builtin_fabs(nanoseconds) / NSEC_PER_SEC;
	struct duration words;

	if (!size || size >= 0.0095)
		snprintf(words.text, sizeof(words.text), "%.*f s", seconds__decimals(size),
			 nanoseconds / NSEC_PER_SEC);
	else if (size >= 0.0009995)
		snprintf(words.text, sizeof(words.text), "%.3g ms", nanoseconds / NSEC_PER_MSEC);
	else if (size >= 0.0000009995)
		snprintf(words.text, sizeof(words.text), "%.3g us", nanoseconds / NSEC_PER_USEC);
	else
		snprintf(words.text, sizeof(words.text), "%.3g ns", nanoseconds);
	return words;
}

struct value *value__textf(struct value *parent, const char *key, const char *format, ...)
{
	struct value *value = value__add(parent, key, VALUE_TEXT, 0);
	va_list args;

	if (!value)
		return NULL;
	va_start(args, format);
	if (vasprintf(&value->text, format, args) < 0) {
		value->text = NULL;
		value->type = VALUE_UNKNOWN;
		value->root->failed = true;
	}
	va_end(args);
	return value;
}

struct value *value__text(struct value *parent, const char *key, const char *text)
{
	struct value *value = value__add(parent, key, VALUE_UNKNOWN, 0);

	if (value && text)
		value->text = value__require(value, strdup(text));
	if (value && value->text)
		value->type = VALUE_TEXT;
	return value;
}

void value__copy(struct value *parent, const char *key, const struct value *from)
{
	struct value *to = from->type == VALUE_TEXT ? value__text(parent, key, from->text) :
			   value__add(parent, key, from->type, from->first ? 0 : from->number);

	if (!to)
		return;
	to->real = from->real;
	to->label = from->label;
	value__for_each(item, from)
		value__copy(to, item->key, item);
}

const struct value *value__find(const struct value *record, const char *path)
{
	size_t len = strcspn(path, ".");

	if (!record || record->type != VALUE_RECORD)
		return NULL;
	value__for_each(field, record) {
		if (strncmp(field->key, path, len) || field->key[len] ||
		    field->type == VALUE_UNKNOWN)
			continue;
		return path[len] ? value__find(field, path + len + 1) : field;
	}
	return NULL;
}

const char *value__text_at(const struct value *record, const char *path)
{
	const struct value *field = value__find(record, path);

	return field ? field->label ?: field->text : NULL;
}

void value__copy_field(struct value *parent, const struct value *record, const char *key)
{
	const struct value *field = value__find(record, key);

	if (field)
		value__copy(parent, key, field);
	else
		value__text(parent, key, NULL);
}
