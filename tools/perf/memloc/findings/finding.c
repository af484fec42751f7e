// SPDX-License-Identifier: GPL-2.0
/* Makes one finding of the causes in each data structure, and chooses what is shown. */
#include <stdlib.h>
#include <string.h>
#include "util/map.h"
#include "memloc/findings/describe_finding.h"
#include "memloc/findings/finding.h"
#include "memloc/findings/words.h"
#include "memloc/names/intern.h"
#include "memloc/names/library.h"
#include "memloc/names/source_file.h"
#include "memloc/views/missing_names.h"

/* A run that could gain this percentage always gets a finding, and no other run does. */
#define BOUND_PERCENT		10
/* A remedy gains about half. With less in its first finding and in all, all are minor. */
#define MAJOR_PERCENT		15
#define MAJOR_IN_ALL		30
/* The part of a stubborn cause's time that a remedy can save. */
#define STUBBORN_GAIN		0.25
/* A cause that a view has shown has passed its own test. */
#define SEEN_PERCENT		1
/* A further cause needs this part of the first one's time. */
#define MINOR_CAUSE		0.3
#define MAX_FINDINGS		8

static double cause__gain(const struct cause *cause)
{
	return cause->kind->is_stubborn ? STUBBORN_GAIN : 1;
}

/* What a view has seen says more than what is inferred from the sites alone. */
static double cause__weight(const struct cause *cause)
{
	return cause->seen ? 2 * cause->seen : cause->counts.period * cause__gain(cause);
}

static int cause__cmp(const void *first, const void *second)
{
	const struct cause *a = *(const void *const *)first, *b = *(const void *const *)second;

	if (a->data != b->data)
		return a->data < b->data ? -1 : 1;
	if (a->counts.source != b->counts.source)
		return a->counts.source->index < b->counts.source->index ? -1 : 1;
	return (cause__weight(a) < cause__weight(b)) - (cause__weight(a) > cause__weight(b)) ?:
	       strcmp(a->kind->name, b->kind->name);
}

/* The share of the event that there is to gain. */
static double finding__share(const struct finding *finding)
{
	const struct cause *cause = finding->causes[0];

	return finding->period * cause__gain(cause) / cause->counts.source->period;
}

/* Keys are addresses, so equal shares are ordered by something that every run agrees on. */
static int finding__cmp(const void *first, const void *second)
{
	const struct finding *a = first, *b = second;
	const struct cause *x = a->causes[0], *y = b->causes[0];

	if (finding__share(a) != finding__share(b))
		return finding__share(a) < finding__share(b) ? 1 : -1;
	return x->main && y->main ? (int)(x->main->row.serial - y->main->row.serial) :
	       (int)(object__number(x->memory.object) - object__number(y->memory.object));
}

/* A program that came in a package is the user's to change only if its source is at hand. */
static bool can_rebuild(const struct inquiry *inquiry, const struct access_site *site)
{
	struct source_file file = {};
	struct instruction code;
	const struct frame *line = access_site__line(site, &code);
	bool has_source;

	if (site->key.work || !code.map || !is_packaged_program(map__dso(code.map)))
		return true;
	if (line->source)
		source_file__open(&file, line->file, code, inquiry->options->source_path);
	has_source = file.nr_lines;
	source_file__close(&file);
	return has_source;
}

static bool needs_rebuild(const struct value *remedy)
{
	const char *kind = value__text_at(remedy, "kind");

	if (!strcmp(kind, "huge_pages"))
		return MENTIONS(value__text_at(remedy, "text"), "MADV_HUGEPAGE");
	return !MENTIONS(kind, "allocator", "keep_memory", "larger_heap", "place");
}

/* Has those of the causes explained that are worth a word. */
static void finding__explain(struct inquiry *inquiry, struct finding *finding)
{
	for (finding->nr_told = 0; finding->nr_told < finding->nr; finding->nr_told++) {
		struct cause *cause = finding->causes[finding->nr_told];

		if (finding->nr_told &&
		    (cause->is_pooled ||
		     cause__weight(cause) < MINOR_CAUSE * cause__weight(finding->causes[0]) ||
		     (!cause->seen &&
		      100 * cause__weight(cause) < WORTHY_PERCENT * cause->counts.source->period)))
			break;
		if (cause->kind->explain)
			cause->kind->explain(inquiry, cause);
		inquiry->failed |= !value__complete(cause->words);
	}
}

/* Adds either the advice of huge pages, or all other. */
static void add_remedies(const struct inquiry *inquiry, const struct finding *finding,
			 bool huge_pages, struct value *list)
{
	for (size_t i = 0; list && !inquiry->failed && i < finding->nr_told; i++) {
		const struct cause *cause = finding->causes[i];
		bool is_fixed = cause->main && !can_rebuild(inquiry, cause->main);

		value__for_each(remedy, cause->words->first) {
			const char *kind = value__text_at(remedy, "kind");
			bool is_new = true;

			value__for_each(known, list)
				is_new &= !!strcmp(value__text_at(known, "kind") ?: "", kind);
			if (is_new && huge_pages == !strcmp(kind, "huge_pages") &&
			    !(is_fixed && needs_rebuild(remedy)))
				value__copy(list, NULL, remedy);
		}
	}
}

/* Huge pages seldom gain as much as a change to the code. */
static struct value *finding__remedies(struct inquiry *inquiry, struct finding *finding,
				       struct value *root)
{
	struct value *list = value__list(root, "remedies");

	finding__explain(inquiry, finding);
	add_remedies(inquiry, finding, /*huge_pages=*/false, list);
	add_remedies(inquiry, finding, /*huge_pages=*/true, list);
	return list;
}

/* Sorts the @nr @causes, and returns how many @findings they make. */
static size_t group_causes(const struct inquiry *inquiry, struct cause **causes, size_t nr,
			   struct finding *findings)
{
	struct finding *finding = NULL;
	double claimed = 0;

	qsort(causes, nr, sizeof(*causes), cause__cmp);
	for (size_t i = 0; i < nr; i++) {
		if (!i || causes[i]->data != causes[i - 1]->data ||
		    causes[i]->counts.source != causes[i - 1]->counts.source) {
			finding = finding ? finding + 1 : findings;
			*finding = (struct finding){ .causes = &causes[i] };
			claimed = 0;
		}
		finding->nr++;
		if (!inquiry->sites || cause__only_counts(causes[i]))
			finding->period = max(finding->period, causes[i]->seen);
		else
			claimed += causes[i]->counts.period;
		finding->period = max(finding->period, claimed);
	}
	nr = finding ? finding + 1 - findings : 0;
	qsort(findings, nr, sizeof(*findings), finding__cmp);
	return nr;
}

/* Many arrays that each lose little can lose much for one reason. They are told of together. */
static void pool_small_causes(const struct finding *findings, size_t nr)
{
	for (const struct finding *finding = findings; finding < findings + nr; finding++) {
		if (finding->causes[0]->seen || 100 * finding__share(finding) >= WORTHY_PERCENT)
			continue;
		for (size_t i = 0; i < finding->nr; i++) {
			finding->causes[i]->data = (unsigned long)finding->causes[i]->kind;
			finding->causes[i]->is_pooled = true;
		}
	}
}

static bool finding__is_timed(const struct finding *finding)
{
	return source__measures_time(finding->causes[0]->counts.source);
}

/* What there is to gain by all the @nr findings that the event of @finding has. */
static double findings__share(const struct finding *all, size_t nr, const struct finding *finding)
{
	double share = 0;

	for (size_t i = 0; i < nr; i++) {
		if (all[i].causes[0]->counts.source == finding->causes[0]->counts.source)
			share += finding__share(&all[i]);
	}
	return share;
}

static bool finding__matters(const struct inquiry *inquiry, const struct finding *finding,
			     const struct finding *all, size_t nr)
{
	const struct cause *cause = finding->causes[0];
	const struct source *source = cause->counts.source;
	bool is_bound;

	/* Of several events, the timer speaks for the data, or else the one that shows more. */
	for (const struct finding *other = all; other < all + nr; other++) {
		if (other->causes[0]->data == cause->data &&
		    (finding__is_timed(other) != finding__is_timed(finding) ?
		     finding__is_timed(other) : other < finding))
			return false;
	}
	if (cause->seen || 100 * finding__share(finding) < SEEN_PERCENT)
		return 100 * finding__share(finding) >= SEEN_PERCENT;
	if (!finding__is_timed(finding) && source__measures_time(inquiry->recording->main_source))
		return false;
	is_bound = source__matters(source, findings__share(all, nr, finding) * source->period,
				   BOUND_PERCENT);
	if (finding == all && is_bound)
		return true;
	return (is_bound || !finding__is_timed(finding)) &&
	       source__matters(source, finding__share(finding) * source->period,
			       cause->is_pooled > cause->kind->is_pooled ? BOUND_PERCENT :
									   WORTHY_PERCENT);
}

/* After the first, a small finding is worth its room only if something can be done about it. */
static void finding__publish(struct inquiry *inquiry, struct finding *finding,
			     struct value *sentences, struct value *details, struct value *notes)
{
	struct value *draft = value__new();
	const struct value *remedies = finding__remedies(inquiry, finding, draft);

	inquiry->failed |= !value__complete(draft);
	if (!inquiry->failed && (remedies->number || !details->number || finding->causes[0]->seen ||
				 100 * finding__share(finding) >= BOUND_PERCENT)) {
		describe_finding(inquiry, finding, remedies, value__record(details, NULL), notes);
		value__text(sentences, NULL, value__text_at(details->last, "text"));
		for (size_t i = 0; i < finding->nr; i++)
			finding->causes[i]->finding = details->number;
	}
	value__delete(draft);
}

/* Sharing and conflicts cost more than their samples show, and are cheap to cure. */
static bool findings__are_minor(const struct finding *all, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		if (all[i].causes[0]->seen && all[i].causes[0]->finding)
			return false;
	}
	return nr && finding__is_timed(all) && 100 * finding__share(all) < MAJOR_PERCENT &&
	       100 * findings__share(all, nr, all) < MAJOR_IN_ALL;
}

/* With no address there is no data and no level, but the samples still have their line. */
static void note_lost_addresses(const struct inquiry *inquiry, struct value *notes)
{
	const struct source *source = inquiry->recording->main_source;
	const struct access_site *main = NULL;
	const struct frame *line;
	struct instruction code;
	double period = 0;

	access_sites__for_each(site, inquiry->sites) {
		if (site->key.source != source || site->key.hidden || site->key.object ||
		    !site->map || !site->row.counts.loads || !site->row.counts.unaddressed)
			continue;
		period += site->cost[COST_UNKNOWN];
		main = main && main->cost[COST_UNKNOWN] >= site->cost[COST_UNKNOWN] ? main : site;
	}
	if (!main || !source__measures_time(source) ||
	    !source__matters(source, period, MAJOR_IN_ALL))
		return;
	line = access_site__line(main, &code);
	note_once(notes, internf("Loads with no address take %.0f%% of the time, most of all at %s. Unless their data is small, they wait for memory.",
				 100 * period / source->period, line->source ?: line->label));
}

void findings__publish(struct inquiry *inquiry, struct value *summary, struct value *notes)
{
	struct value *sentences = value__list(summary, "findings");
	struct value *details = value__list(summary, "finding_details");
	struct finding *findings;
	struct cause **causes;
	size_t nr = 0;

	for (struct cause *cause = inquiry->causes; cause; cause = cause->next)
		nr++;
	causes = calloc(nr + 1, sizeof(*causes));
	findings = calloc(nr + 1, sizeof(*findings));
	nr = 0;
	if (value__require(summary, details && causes && findings && !inquiry->failed)) {
		for (struct cause *cause = inquiry->causes; cause; cause = cause->next)
			causes[nr++] = cause;
		pool_small_causes(findings, group_causes(inquiry, causes, nr, findings));
		nr = group_causes(inquiry, causes, nr, findings);
	}
	for (size_t i = 0; i < min_t(size_t, nr, 100) && details->number < MAX_FINDINGS; i++) {
		if (finding__matters(inquiry, &findings[i], findings, nr))
			finding__publish(inquiry, &findings[i], sentences, details, notes);
	}
	if (inquiry->sites)
		note_lost_addresses(inquiry, notes);
	value__flag(summary, "findings_are_minor",
		    details && details->number && findings__are_minor(findings, nr));
	(void)value__require(summary, !inquiry->failed);
	free(findings);
	free(causes);
}
