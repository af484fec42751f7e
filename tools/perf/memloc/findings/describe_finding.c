// SPDX-License-Identifier: GPL-2.0
/* Gives a finding the name of its data, its hottest lines and its text. */
#include <stdlib.h>
#include <linux/string.h>
#include "util/map.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/estimate/footprint.h"
#include "memloc/findings/describe_finding.h"
#include "memloc/findings/words.h"
#include "memloc/names/intern.h"
#include "memloc/names/library.h"
#include "memloc/names/source_file.h"
#include "memloc/views/data_name.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_alloc.h"
#include "memloc/views/missing_names.h"

/* A further line needs this part of the first one's time. */
#define MINOR_LINE		0.2
/* Small structures that are told of together go by the largest only if it has this part. */
#define NAMING_PART		0.25
#define MAX_LINES		3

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
	value__text(out, "label", frame__label_beside_source(frame));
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
		return err ?: strbuf_addf(to, "a global of %s",
					  size_words(symbol__size(variable)).text);
	if (!alloc && (!object__is_heap(object) || object->kind == OBJECT_MANAGED_HEAP))
		return err ?: strbuf_addf(to, "%s%s", to->len ? "in " : "", object_label(object));
	if (!alloc && in_use)
		return err ?: strbuf_addf(to, "about %s of anonymous memory",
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

/* A finding is named for its largest part. Returns how many other lines allocate its data. */
static size_t gather_sites(const struct inquiry *inquiry, const struct finding *finding,
			   struct counts *all, struct counts *named, struct value *out)
{
	const struct cause *first = finding->causes[0];
	const struct alloc_site *own = first->memory.alloc;
	struct places others = {};
	size_t nr;

	for (size_t i = 0; i < finding->nr; i++) {
		set__for_each(part, &finding->causes[i]->counts.sites) {
			const struct alloc_site *alloc = inquiry__alloc(inquiry, part->key);
			u64 period = part->member.samples;
			bool ok = set__count(&all->sites, part->key, period, 0);

			if (!first->is_pooled || alloc == own)
				ok &= !!set__count(&named->sites, part->key, period, 0);
			if (alloc && !first->memory.work &&
			    (own ? alloc_site__place(alloc) != alloc_site__place(own) :
				   first->is_pooled))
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

void describe_finding(const struct inquiry *inquiry, const struct finding *finding,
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
