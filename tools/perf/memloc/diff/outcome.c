// SPDX-License-Identifier: GPL-2.0
/* What a comparison says of the two recordings as a whole, below its verdict. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <linux/time64.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "memloc/diff/change.h"
#include "memloc/diff/outcome.h"
#include "memloc/read/heap_reader.h"

/* A part of the time that is smaller than this in both runs is not worth a mention. */
#define MIN_PERCENT	1

static const char * const side_keys[NR_SIDES] = { "old", "new" };
static const char * const side_labels[NR_SIDES] = { "Old", "New" };

static void add_side(struct report *report, const struct run *run, enum side side)
{
	static const char * const copied[] = {
		"source", "samples", "seconds", "verdict", "memory_bound_percent",
		"memory_bound_range", "time", "lost", "cut_short", "run", "unsampled_seconds",
		"overhead_seconds", "phases",
	};
	struct value *out = value__record(report->summary, side_keys[side]);
	const char *verdict = value__text_at(run->summary, "verdict");

	value__text(out, "file", run->name);
	value__ratio(out, "work", run->work, !!run->work);
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		value__copy_field(out, run->summary, copied[i]);
	value__textf(report->overview, side_labels[side], "%s%s%s", run->name,
		     verdict ? ". " : "", verdict ?: "");
	value__for_each(line, run->overview) {
		if (!strcmp(line->key, "Unsampled") || !strcmp(line->key, "Overhead"))
			value__text(report->overview, "", line->text);
		else if (strstarts(line->key, "Phase "))
			value__textf(report->overview, "", "%s: %s", line->key, line->text);
	}
}

static void add_breakdown(struct report *report, const struct run runs[NR_SIDES])
{
	const struct value *old = value__find(runs[OLD].summary, "time");
	const struct value *new = value__find(runs[NEW].summary, "time");
	struct value *fields = value__record(report->summary, "breakdown");
	u64 longer = max(runs[OLD].source->period, runs[NEW].source->period);
	/* The least part that is shown must not round to 0. */
	int decimals = longer < NSEC_PER_SEC ? 3 : 2;
	const char *label = "Time";

	value__known_if(fields, old && new);
	if (!old || !new)
		return;

	value__for_each(part, old) {
		const struct value *partner = value__find(new, part->key);
		double percent[NR_SIDES] = { part->real, partner ? partner->real : 0 };
		struct value *item = value__record(fields, part->key);
		double seconds[NR_SIDES];

		/* As kernel time is, where it was not sampled. */
		if (part->type == VALUE_UNKNOWN || !partner) {
			value__known_if(item, false);
			continue;
		}
		for (int side = OLD; side < NR_SIDES; side++)
			seconds[side] = percent[side] / 100 *
					run__per_unit(&runs[side], runs[side].source->period) / 1e9;
		value__seconds(item, "old_seconds", seconds[OLD] * 1e9);
		value__seconds(item, "new_seconds", seconds[NEW] * 1e9);
		if (max(percent[OLD], percent[NEW]) < MIN_PERCENT)
			continue;
		if (runs[OLD].work)
			value__textf(report->overview, label, "%-9s %8s -> %8s", part->key,
				     duration(seconds[OLD] * 1e9).text,
				     duration(seconds[NEW] * 1e9).text);
		else
			value__textf(report->overview, label, "%-9s %6.*f s -> %6.*f s", part->key,
				     decimals, seconds[OLD], decimals, seconds[NEW]);
		label = "";
	}
}

/* A subject that ends in a line number is the same one when an edit has moved it. */
static bool is_same_finding(const struct value *old, const struct value *new,
			    const struct builds *builds)
{
	const char *was = value__text_at(old, "subject") ?: "";
	const char *is = value__text_at(new, "subject") ?: "";
	char *renamed = builds__new_name(builds, was);
	size_t length = name__without_line(is);
	bool same = !strcmp(value__text_at(old, "kind"), value__text_at(new, "kind")) &&
		    length == name__without_line(renamed ?: was) &&
		    !strncmp(renamed ?: was, is, length);

	free(renamed);
	return same;
}

/* Some findings need --heap, and the others name their data differently with it. */
static bool finds_alike(const struct run *a, const struct run *b)
{
	return a->recording->heap->was_recorded == b->recording->heap->was_recorded;
}

/* What was found is enough here. The run's own summary has the remedy. */
static int first_sentence(const char *text)
{
	const char *end = strstr(text, ". ");

	return end ? end + 1 - text : (int)strlen(text);
}

/* Lists the findings of @side that the other has too, or else those that it lacks. */
static void add_findings(struct report *report, const char *key, const char *label,
			 const struct run runs[NR_SIDES], const struct builds *builds,
			 enum side side, bool common)
{
	const struct run *run = &runs[side], *other = &runs[side == OLD ? NEW : OLD];
	struct value *list = value__list(report->summary, key);

	if (!common && !finds_alike(run, other)) {
		value__known_if(list, false);
		return;
	}
	value__for_each(finding, value__find(run->summary, "finding_details")) {
		const char *text = value__text_at(finding, "text");
		bool found = false;

		value__for_each(candidate, value__find(other->summary, "finding_details"))
			found |= side == OLD ? is_same_finding(finding, candidate, builds) :
					       is_same_finding(candidate, finding, builds);
		if (found != common)
			continue;
		value__text(list, NULL, text);
		value__textf(report->closing, label, "%.*s", first_sentence(text), text);
	}
}

static void add_notes(struct value *notes, const struct run *run)
{
	const struct recording *recording = run->recording;

	if (recording->lost || recording->throttled)
		value__textf(notes, NULL,
			     "%s lost %" PRIu64 " samples and was throttled %" PRIu64 " times, so its rows are too low.",
			     run->name, recording->lost, recording->throttled);
	if (!recording->run.end && source__measures_time(run->source))
		value__textf(notes, NULL,
			     "%s does not say how its run ended, or how much time has no samples.",
			     run->name);
	if (recording->sources->next)
		value__textf(notes, NULL, "Of the events in %s, only %s is compared.",
			     run->name, source__event(run->source));
}

static bool has_sentence(const struct run *run, const char *list, const char *text)
{
	value__for_each(item, value__find(run->summary, list)) {
		if (!strcmp(item->text, text))
			return true;
	}
	return false;
}

/* Notes say, for one, that a binary is missing. Its rows would seem to be gone for no reason. */
static void pass_on(struct value *notes, const struct run runs[NR_SIDES], const char *list,
		    const char *verb)
{
	value__for_each(item, value__find(runs[OLD].summary, list)) {
		value__textf(notes, NULL, "%s%s: %s",
			     has_sentence(&runs[NEW], list, item->text) ? "Both" : "Old", verb,
			     item->text);
	}
	value__for_each(item, value__find(runs[NEW].summary, list)) {
		if (!has_sentence(&runs[OLD], list, item->text))
			value__textf(notes, NULL, "New%s: %s", verb, item->text);
	}
}

void outcome__explain(struct report *report, const struct run runs[NR_SIDES],
		      const struct builds *builds)
{
	const char *old_filter = value__text_at(runs[OLD].summary, "filter");
	const char *filter = value__text_at(runs[NEW].summary, "filter");
	struct value *notes;

	value__text(report->summary, "event", source__event(runs[NEW].source));
	add_side(report, &runs[OLD], OLD);
	add_side(report, &runs[NEW], NEW);
	add_breakdown(report, runs);
	value__textf(report->overview, "Noise",
		     "%sestimated from the samples, and assuming that runs vary by %.0f%%",
		     value__find(report->summary, "runs") ? "of the rows, from one run each: " : "",
		     100 * RUN_TO_RUN);
	value__textf(value__record(report->summary, "assumptions"), "noise",
		     "That the time of unchanged runs varies by %.0f%%.", 100 * RUN_TO_RUN);
	value__copy_field(report->summary, runs[NEW].summary, "filter");
	if (filter && old_filter && strcmp(filter, old_filter))
		value__textf(report->overview, "Filtered", "the old run by %s, and the new by %s",
			     old_filter, filter);
	else if (filter)
		value__textf(report->overview, "Filtered", "both runs, by %s", filter);

	add_findings(report, "findings_gone", "Gone", runs, builds, OLD, false);
	add_findings(report, "findings_new", "New finding", runs, builds, NEW, false);
	add_findings(report, "findings_kept", "Still there", runs, builds, NEW, true);
	notes = value__list(report->summary, "notes");
	if (!finds_alike(&runs[OLD], &runs[NEW]))
		value__text(notes, NULL,
			    "Only one run was recorded with --heap. So which findings came or went is unknown.");
	add_notes(notes, &runs[OLD]);
	add_notes(notes, &runs[NEW]);
	pass_on(notes, runs, "notes", "");
	pass_on(notes, runs, "assumptions", " assumed");
}
