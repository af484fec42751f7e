// SPDX-License-Identifier: GPL-2.0
/* Puts times, lines and members into words. */
#include <stdio.h>
#include <string.h>
#include <linux/time64.h>
#include "memloc/estimate/access_site.h"
#include "memloc/findings/words.h"
#include "memloc/names/call_stack.h"
#include "memloc/types/field.h"
#include "memloc/views/value.h"

struct words share_words(const struct source *source, double period)
{
	double percent = 100 * period / source__finding_base(source);
	double seconds = period / NSEC_PER_SEC;
	struct words words;

	if (source__measures_time(source))
		snprintf(words.text, sizeof(words.text), "%.*f%% of the time (%.*f s)",
			 percent < 9.95, percent, seconds__decimals(seconds), seconds);
	else
		snprintf(words.text, sizeof(words.text), "%.*f%% of the sampled accesses",
			 percent < 9.95, percent);
	return words;
}

struct words frame_words(const struct frame *frame)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), frame->source ? "%s (%s)" : "%s%s",
		 frame__label_beside_source(frame), frame->source ?: "");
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

const struct frame *access_site__line(const struct access_site *site, struct instruction *code)
{
	const struct frame *own = frames__own(instruction__frames(access_site__code(site)));

	*code = access_site__code(site);
	for (const struct call_stack *call = site->stack; call && !frame__is_users(own);
	     call = call->caller) {
		const struct frame *caller = frames__own(instruction__frames(call->code));

		if (frame__is_users(caller) && (caller->source || caller->is_script)) {
			*code = call->code;
			return caller;
		}
	}
	return own;
}

bool access_site__in_library(const struct access_site *site)
{
	struct instruction code;

	return access_site__line(site, &code)->library;
}

bool access_site__is_editable(const struct access_site *site)
{
	struct instruction code;

	/* A program that was built without -g is the user's all the same. */
	return !access_site__in_library(site) && access_site__line(site, &code)->function;
}

bool mentions(const char *text, const char *const *words)
{
	while (text && *words && !strcasestr(text, *words))
		words++;
	return text && *words;
}
