// SPDX-License-Identifier: GPL-2.0
/* Makes one finding of the causes in each data structure: its name, lines and remedies. */
#include <stdlib.h>
#include <linux/string.h>
#include "util/map.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/estimate/footprint.h"
#include "memloc/findings/finding.h"
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"
#include "memloc/names/intern.h"
#include "memloc/names/library.h"
#include "memloc/names/source_file.h"
#include "memloc/views/data_name.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_alloc.h"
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
/* A further cause or line needs this part of the first one's time. */
#define MINOR_CAUSE		0.3
#define MINOR_LINE		0.2
/* Small structures that are told of together go by the largest only if it has this part. */
#define NAMING_PART		0.25
#define MAX_LINES		3
#define MAX_FINDINGS		8

/**
 * struct finding - The causes in one data structure, as one event sees it.
 * @causes: The weightiest comes first.
 * @nr: How many they are.
 * @nr_told: How many of the first are explained.
 * @period: What they lose together.
 */
struct finding {
	struct cause	**causes;
	size_t		nr, nr_told;
	double		period;
};

/* The time that a finding has in one line of source, or in one function that has no lines. */
struct hot_line {
	struct member		member;
	struct hot_line_key {
		const void	*file;
		u64		line;
	}			key;
	const struct frame	*frame;
	struct instruction	code;
};

/* An alloc_site__place(). */
struct alloc_place {
	struct member	member;
	u64		key;
};

DECLARE_SET(hot_lines, struct hot_line);
DECLARE_SET(places, struct alloc_place);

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

static void describe_line(const struct inquiry *inquiry, const struct hot_line *line,
			  const struct source *source, struct value *out, struct value *notes)
{
	const struct frame *frame = line->frame;
	struct source_file file = {};
	const char *text;

	if (frame__is_quotable(frame) && !inquiry->options->no_source)
		source_file__open(&file, frame->file, line->code, inquiry->options->source_path);
	text = source_file__line(&file, frame->line);
	/* Nobody expects the source of a program that came in a package. */
	if (file.problem && !is_packaged_program(map__dso(line->code.map)))
		note_once(notes, file.problem);
	value__text(out, "source", frame->source);
	value__text(out, "file", frame->file);
	value__text(out, "function", frame->function ? frame->label : NULL);
	value__text(out, "label", frame->label);
	value__percent(out, "share", line->member.samples,
		       line->member.samples ? source__finding_base(source) : 0);
	value__text(out, "text", text ? skip_spaces(text) : NULL);
	source_file__close(&file);
}

/* The sites come in the order of their addresses, which must not decide a tie. */
static int hot_line__cmp(const void *first, const void *second)
{
	const struct hot_line *a = first, *b = second;

	if (a->member.samples != b->member.samples)
		return a->member.samples > b->member.samples ? -1 : 1;
	return strcmp(a->frame->label, b->frame->label);
}

static void describe_lines(const struct inquiry *inquiry, const struct counts *counts,
			   const struct alloc_site *from, struct value *list, struct value *notes)
{
	struct hot_lines lines = {};
	bool has_own = false;
	struct hot_line *sorted;

	set__for_each(part, &counts->sites) {
		const struct alloc_site *alloc = part->key->key.alloc;
		struct instruction code;
		const struct frame *frame = access_site__line(part->key, &code);
		struct hot_line_key key;
		struct hot_line *line;

		if (part->key->key.work)
			continue;
		/* A fault's sample is in the kernel. What the user can change is the allocation. */
		if (part->key->cost[COST_FAULTS] && !frame__is_users(frame)) {
			if (!alloc || !alloc->own_call.map)
				continue;
			frame = alloc->own;
			code = alloc->own_call;
		}
		key = (struct hot_line_key){ frame->source ? frame->file : frame->function ?:
					     frame->label, frame->line };
		line = value__require(list, set__count(&lines, key, part->member.samples, 0));
		if (line && (!line->frame || strcmp(frame->label, line->frame->label) < 0)) {
			line->frame = frame;
			line->code = code;
		}
	}
	sorted = value__require(list, set__by_arrival(&lines));
	if (sorted)
		qsort(sorted, lines.set.nr, sizeof(*sorted), hot_line__cmp);
	for (int i = 0; sorted && i < MAX_LINES && sorted[i].member.samples &&
	     sorted[i].member.samples >= MINOR_LINE * sorted->member.samples; i++) {
		describe_line(inquiry, &sorted[i], counts->source, value__record(list, NULL),
			      notes);
		has_own |= !sorted[i].frame->library;
	}
	/* Without call stacks, the line that allocates is the nearest that the user wrote. */
	if (!has_own && from && from->own->source && !from->own->library)
		describe_line(inquiry,
			      &(struct hot_line){ .frame = from->own, .code = from->own_call },
			      counts->source, value__record(list, NULL), notes);
	else if (!has_own && lines.set.nr && sorted && sorted->frame->function &&
		 !(counts->source->sample_type & PERF_SAMPLE_CALLCHAIN))
		note_once(notes, inquiry->recording->runtime ?
			  internf("Call stacks would show which of your lines call a library's. %s",
				  inquiry->recording->runtime->stack_hint) :
			  "To see which of your lines call a library's, record with: --call-graph dwarf");
	free(sorted);
	set__clear(&lines.set);
}

/* As "accounts: unordered_map<long, Account>, 500K blocks of 120 bytes from shop.cpp:74". */
static int add_heading(struct strbuf *to, const struct cause *cause, struct data_name name,
		       u64 in_use)
{
	const struct alloc_site *alloc = cause->memory.variable ? NULL : cause->memory.alloc;
	const struct site_totals *totals = alloc ? &alloc->totals : NULL;
	const struct symbol *variable = cause->memory.variable;
	const struct object *object = cause->memory.object;
	int err = strbuf_addf(to, "%s%s%s%s", name.variable ?: "",
			      name.variable && name.type ? ": " : "", name.type ?: "",
			      name.variable || name.type ? ", " : "");

	if (cause->memory.work && cause->main)
		return err ?: strbuf_addstr(to, cause->main->runtime->heap_name);
	if (variable)
		return err ?: strbuf_addf(to, "a global of %s", size_words(variable->end -
									   variable->start).text);
	if (!alloc && (!object__is_heap(object) || object->kind == OBJECT_MANAGED_HEAP))
		return err ?: strbuf_addf(to, "%s%s", to->len ? "in " : "", object_label(object));
	if (!alloc && in_use)
		return err   ?:
			       strbuf_addf(to, "about %s of anonymous memory",
					   size_words(in_use).text);
	if (!alloc)
		return err ?: strbuf_addstr(to, "anonymous memory");
	if (!err && totals->blocks && totals->peak >= 2 * totals->max_size)
		err = strbuf_addf(to, "%s in blocks of %s%s ", size_words(totals->peak).text,
				  totals->min_size == totals->max_size ? "" : "up to ",
				  size_words(totals->max_size).text);
	else if (!err && totals->blocks)
		err = strbuf_addf(to, "%s ", size_words(totals->max_size).text);
	return err ?: strbuf_addf(to, "from %s", alloc->own->source ?: alloc->label);
}

void findings__name_data(const struct inquiry *inquiry, const struct counts *counts,
			 const struct access_site *main, struct value *out)
{
	struct cause cause = { .memory = main->key };
	struct strbuf heading = STRBUF_INIT;
	struct data_name name;
	int err;

	cause.memory.alloc = inquiry__alloc(inquiry, main);
	name = counts__name(counts, inquiry->recording, inquiry->options, cause.memory.alloc);
	if (cause.memory.variable)
		name.variable = cause.memory.variable->name;
	err = add_heading(&heading, &cause, name, /*in_use=*/0);
	value__text(out, "data", value__require(out, err ? NULL : heading.buf));
	value__text(out, "variable", name.variable);
	value__text(out, "type", name.type);
	strbuf_release(&heading);
}

/* A name that holds in other runs, or none. */
static int add_subject(struct strbuf *to, const struct cause *cause, struct data_name name)
{
	const struct access_site_key *key = &cause->memory;

	if (cause->is_pooled)
		return 0;
	if (key->alloc && !key->variable)
		return alloc_site__lasting_name(key->alloc, to);
	if (name.variable)
		return strbuf_addstr(to, name.variable);
	return key->object ? object__lasting_name(key->object, to) : 0;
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

/* All of a finding as one paragraph. */
static void describe_text(const struct finding *finding, struct value *out)
{
	const struct value *lines = value__find(out, "lines");
	const struct cause *cause = finding->causes[0];
	struct strbuf text = STRBUF_INIT;
	int err;

	if (!out || !value__complete(out->root))
		return;
	err = strbuf_addf(&text, "%s: %s on %s", cause->kind->title,
			  share_words(cause->counts.source, finding->period).text,
			  value__text_at(out, "data"));
	if (!err && value__find(lines->first, "share"))
		err = strbuf_addf(&text, value__find(lines->first, "source") ?
					 ", most of all in %s (%s)" : ", most of all in %s%s",
				  value__text_at(lines->first, "label"),
				  value__text_at(lines->first, "source") ?: "");
	err = err ?: strbuf_addf(&text, ". %s", value__text_at(out, "cause"));
	value__for_each(remedy, value__find(out, "remedies"))
		err = err ?: strbuf_addf(&text, " %s", value__text_at(remedy, "text"));
	value__text(out, "text", value__require(out, err ? NULL : text.buf));
	strbuf_release(&text);
}

/* A pooled cause is named for its largest part, and says how many others it has. */
static size_t gather_sites(const struct inquiry *inquiry, const struct finding *finding,
			   struct counts *all, struct counts *named, struct value *out)
{
	const struct cause *first = finding->causes[0];
	struct places others = {};
	size_t nr;

	for (size_t i = 0; i < finding->nr; i++) {
		set__for_each(part, &finding->causes[i]->counts.sites) {
			const struct alloc_site *alloc = inquiry__alloc(inquiry, part->key);
			u64 period = part->member.samples;
			bool ok = set__count(&all->sites, part->key, period, 0);

			if (!first->is_pooled || alloc == first->memory.alloc)
				ok &= !!set__count(&named->sites, part->key, period, 0);
			else if (alloc && !first->memory.work)
				ok &= !!set__count(&others, alloc_site__place(alloc), 1, 0);
			(void)value__require(out, ok);
		}
	}
	nr = others.set.nr;
	set__clear(&others.set);
	return nr;
}

/* Sites that lose nothing know what the data is called too. */
static struct data_name finding__name(const struct inquiry *inquiry, const struct cause *cause,
				      struct counts *named, struct value *out)
{
	const struct alloc_site *alloc = cause->memory.alloc;
	struct data_name name;

	if (cause->memory.work)
		return (struct data_name){};
	inquiry__for_each_site(site, inquiry) {
		if (alloc ? site->key.alloc && alloc_site__place(site->key.alloc) ==
					       alloc_site__place(alloc) :
			    !site->key.alloc && site->key.object == cause->memory.object &&
			    site->key.object->kind == OBJECT_ANONYMOUS &&
			    site->key.object->contents != CONTENTS_MIXED)
			(void)value__require(out, set__count(&named->sites, site,
							     site->row.counts.period, 0));
	}
	name = counts__name(named, inquiry->recording, inquiry->options, alloc);
	if (cause->memory.variable)
		name.variable = cause->memory.variable->name;
	return name;
}

static bool finding__is_diffuse(const struct finding *finding)
{
	const struct cause *largest = finding->causes[0];

	return largest->is_pooled && !largest->kind->is_pooled &&
	       largest->counts.period < NAMING_PART * finding->period;
}

static void describe_finding(struct inquiry *inquiry, const struct finding *finding,
			     const struct value *remedies, struct value *out, struct value *notes)
{
	const struct cause *cause = finding->causes[0];
	const struct source *source = cause->counts.source;
	const struct alloc_site *alloc = cause->memory.alloc;
	struct strbuf heading = STRBUF_INIT, subject = STRBUF_INIT;
	struct counts all = { .source = source }, named = all;
	size_t others = gather_sites(inquiry, finding, &all, &named, out);
	struct data_name name = finding__name(inquiry, cause, &named, out);
	u64 in_use = 0;
	int err = 0;

	if (finding__is_diffuse(finding)) {
		name = (struct data_name){};
		alloc = NULL;
		err = strbuf_addf(&heading, "many small structures of at most %.1f%% each",
				  100.0 * cause->counts.period / source__finding_base(source));
	} else {
		if (cause->main && !alloc)
			err = counts__span(&cause->counts, inquiry->sites, &in_use);
		err = err ?: add_heading(&heading, cause, name, in_use) ?:
			     add_subject(&subject, cause, name);
		if (!err && others)
			err = strbuf_addf(&heading, ", and the data of %zu more line%s", others,
					  others > 1 ? "s" : "");
		else if (!err && cause->is_pooled && finding->nr > 1)
			err = strbuf_addstr(&heading, ", and other data");
	}
	value__text(out, "kind", cause->kind->name);
	value__text(out, "title", cause->kind->title);
	value__text(out, "subject", subject.len ? subject.buf : NULL);
	value__percent(out, "share", finding->period, source__finding_base(source));
	value__known_if(value__seconds(out, "seconds", finding->period),
			source__measures_time(source));
	value__text(out, "data", value__require(out, err ? NULL : heading.buf));
	value__text(out, "variable", name.variable);
	value__text(out, "type", name.type);
	value__text(out, "site", alloc ? alloc->label : NULL);
	describe_lines(inquiry, &all, alloc, value__list(out, "lines"), notes);
	value__copy(out, "remedies", remedies);
	value__copy_field(out, cause->words, "cause");
	describe_text(finding, out);

	strbuf_release(&heading);
	strbuf_release(&subject);
	set__clear(&all.sites.set);
	set__clear(&named.sites.set);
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
	value__flag(summary, "findings_are_minor",
		    details && details->number && findings__are_minor(findings, nr));
	(void)value__require(summary, !inquiry->failed);
	free(findings);
	free(causes);
}
