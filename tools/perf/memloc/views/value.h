/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_VALUE_H
#define __PERF_MEMLOC_VALUE_H

#include <stdbool.h>
#include <linux/compiler.h>
#include <linux/types.h>

enum value_type {
	VALUE_UNKNOWN,
	VALUE_FLAG,
	VALUE_COUNT,
	VALUE_BYTES,
	VALUE_HEX,
	VALUE_REAL,
	VALUE_PERCENT,
	VALUE_SECONDS,
	VALUE_TEXT,	/* any bytes but NUL: each format has to escape them */
	VALUE_LIST,
	VALUE_RECORD,
};

/**
 * struct value - What a report says, in no format yet: a tree like JSON's.
 * @type: Which of the other fields holds it, and how it is to be shown.
 * @failed: In the root, whether memory ran out, so that parts are missing.
 * @is_command: Whether the text is for copying, and so must stay on one line.
 * @with_unit: Whether the seconds can be tiny, and are best shown as duration() has them.
 * @key: Its name, if it is in a record. The text is not copied.
 * @root: The top of its tree.
 * @next: The next item of the list or record that it is in.
 * @first: The first item, if it is a list or a record.
 * @last: The last of those items.
 * @number: A whole number or a flag; for a list or a record, its length.
 * @real: A ratio, a percentage or seconds.
 * @text: A text, which the value owns.
 * @label: What to show people in place of @text, or NULL. It is not copied.
 */
struct value {
	enum value_type	type;
	bool		failed;
	bool		is_command, with_unit;
	const char	*key;
	struct value	*root, *next;
	struct value	*first, *last;
	u64		number;
	double		real;
	char		*text;
	const char	*label;
};

/* A record that is the root of a tree. */
struct value *value__new(void);
void value__delete(struct value *root);

/*
 * These append to a record, or with a NULL @key to a list. They take and may
 * return NULL, so that only value__complete() needs checking, at the end.
 */
struct value *value__flag(struct value *parent, const char *key, bool flag);
struct value *value__count(struct value *parent, const char *key, u64 count);
struct value *value__bytes(struct value *parent, const char *key, u64 bytes);
struct value *value__hex(struct value *parent, const char *key, u64 number);
struct value *value__seconds(struct value *parent, const char *key, double nanoseconds);
/* These two are unknown if @whole is 0. */
struct value *value__ratio(struct value *parent, const char *key, double part, double whole);
struct value *value__percent(struct value *parent, const char *key, double part, double whole);
/* Unknown if @text is NULL. */
struct value *value__text(struct value *parent, const char *key, const char *text);
__printf(3, 4)
struct value *value__textf(struct value *parent, const char *key, const char *format, ...);
struct value *value__list(struct value *parent, const char *key);
struct value *value__record(struct value *parent, const char *key);
void value__copy(struct value *parent, const char *key, const struct value *from);
/* Copies the field @key of @record. It is unknown if @record is NULL or lacks it. */
void value__copy_field(struct value *parent, const struct value *record, const char *key);

/* How many digits after the point are worth showing. */
static inline int seconds__decimals(double seconds)
{
	seconds = __builtin_fabs(seconds);
	return seconds < 0.0995 ? 3 : seconds < 9.995 ? 2 : 1;
}

struct duration {
	char	text[24];
};

/* Such as "0.25 s", or "12 us" for what would round to nothing. */
struct duration duration(double nanoseconds);

static inline void value__known_if(struct value *value, bool known)
{
	if (value && !known)
		value->type = VALUE_UNKNOWN;
}

/* For a size or a rate of which 0 means that it is unknown. */
static inline void value__size(struct value *parent, const char *key, u64 bytes)
{
	value__known_if(value__bytes(parent, key, bytes), bytes);
}

/* Passes @memory through. If it is NULL, the tree of @value is marked as incomplete. */
#define value__require(value, memory) ({		\
	typeof(memory) __memory = (memory);		\
							\
	if ((value) && !__memory)			\
		(value)->root->failed = true;		\
	__memory;					\
})

static inline bool value__complete(const struct value *root)
{
	return root && !root->failed;
}

/* The field at @path, such as "a.b"; NULL if it is missing or unknown. */
const struct value *value__find(const struct value *record, const char *path);

/* The text of that field as people should see it, or NULL. */
const char *value__text_at(const struct value *record, const char *path);

#define value__for_each(item, parent) \
	for (const struct value *item = (parent)->first; item; item = item->next)

#endif /* __PERF_MEMLOC_VALUE_H */
