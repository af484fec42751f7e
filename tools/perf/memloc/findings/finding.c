// SPDX-License-Identifier: GPL-2.0
/* Gathers the findings, and orders them by what they cost. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/time64.h>
#include "memloc/findings/finding.h"
#include "memloc/names/frames.h"
#include "memloc/types/field.h"

struct words share_words(const struct source *source, double period)
{
	double percent = 100 * period / source->whole_period, seconds = period / NSEC_PER_SEC;
	struct words words;

	if (source__measures_time(source))
		snprintf(words.text, sizeof(words.text), "%.*f%% of the time (%.*f s)",
			 percent < 9.95, percent, seconds__decimals(seconds), seconds);
	else
		snprintf(words.text, sizeof(words.text), "%.*f%% of the samples",
			 percent < 9.95, percent);
	return words;
}

struct words share_is_words(const struct source *source, double period)
{
	struct words words = share_words(source, period);

	strcat(words.text, source__measures_time(source) ? " is" : " are");
	return words;
}

struct words code_words(struct instruction code)
{
	const struct frame *frame = frames__own(instruction__frames(code));
	struct words words;

	snprintf(words.text, sizeof(words.text), frame->source ? "%s (%s)" : "%s%s", frame->label,
		 frame->source ?: "");
	return words;
}

const char *member_words(const struct field *field)
{
	return field && field->type && field->path ? field__name(field) : NULL;
}

struct words layout_words(const struct field *field)
{
	const char *type = member_words(field) ? type__name(field->type) : NULL;
	struct words words = {};

	/* The option takes a name without its template arguments too. */
	if (type)
		snprintf(words.text, sizeof(words.text), " See --layout %.*s.",
			 (int)strcspn(type, "<"), type);
	return words;
}

void finding__add(struct value *findings, const struct finding *finding, const char *format, ...)
{
	struct value *item = value__record(findings, NULL);
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);

	value__text(item, "kind", finding->kind);
	value__text(item, "subject", finding->subject);
	value__percent(item, "share", finding->period, finding->source->whole_period);
	value__known_if(value__seconds(item, "seconds", finding->period),
			source__measures_time(finding->source));
	value__text(item, "text", value__require(item, text));
	free(text);
}

static double finding__share(const struct value *finding)
{
	const struct value *share = value__find(finding, "share");

	return share ? share->real : 0;
}

void findings__publish(const struct value *findings, struct value *summary)
{
	struct value *sentences = value__list(summary, "findings");
	struct value *details = value__list(summary, "finding_details");
	const struct value **sorted;
	size_t nr = 0;

	sorted = value__require(summary, findings && value__complete(findings->root) ?
					 calloc(findings->number + 1, sizeof(*sorted)) : NULL);
	if (!sorted)
		return;

	/* There are few, and equal ones keep their order. */
	value__for_each(finding, findings) {
		size_t at = nr++;

		for (; at && finding__share(sorted[at - 1]) < finding__share(finding); at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = finding;
	}
	for (size_t i = 0; i < nr; i++) {
		value__text(sentences, NULL, value__find(sorted[i], "text")->text);
		value__copy(details, NULL, sorted[i]);
	}
	free(sorted);
}
