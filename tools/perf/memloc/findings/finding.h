/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FINDING_H
#define __PERF_MEMLOC_FINDING_H

/*
 * A finding names a thing, says what it costs, and gives a remedy:
 * "Title: what was found. What to do. See --by VIEW."
 */

#include "memloc/model/place.h"
#include "memloc/read/source.h"
#include "memloc/views/value.h"

struct field;

/**
 * struct finding - What a finding is about.
 * @kind: Such as "false_sharing". With @subject, it names the finding in other runs too.
 * @subject: The thing, by a name that holds in other runs, or NULL if it has none.
 * @source: The event whose samples show it.
 * @period: The sum of the periods of those samples. Findings are ordered by its share.
 */
struct finding {
	const char		*kind;
	const char		*subject;
	const struct source	*source;
	double			period;
};

__printf(3, 4)
void finding__add(struct value *findings, const struct finding *finding, const char *format, ...);

/* Adds the lists "findings" and "finding_details" to @summary, the costliest first. */
void findings__publish(const struct value *findings, struct value *summary);

/* A text that lives until the end of the statement, as in printf("%s", words().text). */
struct words {
	char text[256];
};

/* "41% of the time (1.2 s)", or "41% of the samples" if @source does not measure time. */
struct words share_words(const struct source *source, double period);

/* The same with a verb: "41% of the time (1.2 s) is", or "41% of the samples are". */
struct words share_is_words(const struct source *source, double period);
/* The user's own function and line, as "revenue (shop.cpp:39)". */
struct words code_words(struct instruction code);
/* "Order.price" if @field is known to be a member of a struct, or else NULL. */
const char *member_words(const struct field *field);
/* For such a field " See --layout Order.", and otherwise nothing. */
struct words layout_words(const struct field *field);

#endif /* __PERF_MEMLOC_FINDING_H */
