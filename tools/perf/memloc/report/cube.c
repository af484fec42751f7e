// SPDX-License-Identifier: GPL-2.0
/* The cube's subjects, which are what a reader can choose, and its time axis. */
#include <math.h>
#include <stdlib.h>
#include "util/symbol.h"
#include "memloc/estimate/estimate.h"
#include "memloc/estimate/phase.h"
#include "memloc/findings/describe_finding.h"
#include "memloc/findings/inquiry.h"
#include "memloc/heap/wire.h"
#include "memloc/model/number_map.h"
#include "memloc/names/alloc_site.h"
#include "memloc/report/cube.h"
#include "memloc/report/cube_parts.h"
#include "memloc/views/by_stack.h"
#include "memloc/views/data_name.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_field.h"
#include "memloc/views/missing_names.h"

/* The events share these. The rooms are in bytes. */
#define MAX_SUBJECTS	200
#define SUBJECTS_ROOM	300000
#define HEAT_ROOM	800000

#define MIN_COLUMNS	12
#define POINTS_PER_COLUMN 25
#define MAX_LISTED	32

/**
 * struct subject - A data structure, or a finding that is about many.
 * @row: Its periods, and the sites that have them.
 * @key: What inquiry__data_of() gives, or the kind of a pooled finding.
 * @finding: The number of its finding, or 0.
 * @is_pooled: Whether it is a pooled finding, whose sites belong to a data structure too.
 * @index: Its place in the list, or NO_INDEX.
 */
struct subject {
	struct row	row;
	u64		key;
	u32		finding;
	bool		is_pooled;
	int		index;
};

static struct subject *cube__count(struct cube *cube, u64 key, const struct access_site *site,
				   u64 period)
{
	struct subject *subject = rows__findnew(&cube->subjects, struct subject, key);

	if (!value__require(cube->out,
			    subject && set__count(&subject->row.counts.sites, site, period, 0)))
		return NULL;
	subject->row.counts.source = cube->source;
	subject->row.counts.period += period;
	subject->index = NO_INDEX;
	return subject;
}

static void cube__find_subjects(struct cube *cube)
{
	for (size_t nth = 0; nth < cube->section->nr_rows; nth++) {
		struct use_row *use = cube__use(cube, nth);
		const struct access_site *site = use->key.site;
		const struct counts *counts = &use->row.counts;
		struct subject *subject = NULL;
		u64 key;

		/* The library of --heap and its ring are not the program's data. */
		if (!site->key.object || strstr(object__name(site->key.object), WIRE_MEMORY))
			continue;
		key = hashmap__find(&cube->subject_of, site, &subject) ? subject->key :
		      inquiry__data_of(cube->inquiry, site);
		subject = cube__count(cube, key, site, counts->period);
		if (!value__require(cube->out, subject && !hashmap__set(&cube->subject_of, site,
									subject, NULL, NULL)))
			return;
		subject->row.counts.samples += counts->samples;
	}
	for (const struct cause *cause = cube->inquiry->causes; cause; cause = cause->next) {
		struct subject *subject = NULL;
		struct site_part *parts = NULL;

		if (cause->finding && !cause->is_pooled)
			subject = rows__find(&cube->subjects, struct subject, cause->data);
		else if (cause->finding && cause->counts.source == cube->source)
			parts = value__require(cube->out, set__by_arrival(&cause->counts.sites));
		for (struct site_part *part = parts; part && part->member.samples; part++)
			subject = cube__count(cube, (unsigned long)cause->kind, part->key,
					      part->member.samples);
		free(parts);
		if (subject) {
			subject->finding = cause->finding;
			subject->is_pooled = cause->is_pooled;
			subject->row.rank = INT_MAX - cause->finding;
		}
	}
}

/* On the heap, where there is no variable and no type, the site or the code has to do. */
static void describe_name(const struct cube *cube, const struct access_site *main,
			  struct value *out)
{
	const struct alloc_site *alloc = inquiry__alloc(cube->inquiry, main);
	const char *name = value__text_at(out, "variable") ?: value__text_at(out, "type");
	const char *function = frames__outermost(access_site__frames(main))->function;

	value__flag(out, "on_heap", object__is_heap(main->key.object));
	if (!main->key.variable && !object__is_heap(main->key.object))
		value__text(out, "name", object_label(main->key.object));
	else if (name)
		value__text(out, "name", name);
	else if (alloc)
		value__textf(out, "name", "alloc@%s", alloc->own->source ?: alloc->own->label);
	else if (function && !main->cost[COST_FAULTS])
		value__textf(out, "name", "heap in %s",
			     frames__outermost(access_site__frames(main))->label);
	else
		value__text(out, "name", "unnamed heap");
}

/* Whether @item is to be added to @list, which has those that are @seen. */
static bool is_new_in(struct hashmap *seen, const void *item, const struct value *list)
{
	return item && list && list->number < MAX_LISTED && !hashmap__add(seen, item, 0L);
}

static void subject__describe(const struct cube *cube, const struct subject *subject,
			      struct value *out)
{
	const struct counts *counts = &subject->row.counts;
	struct site_part *parts = value__require(out, set__by_samples(&counts->sites));
	struct value *objects = value__list(out, "objects"), *sites = value__list(out, "sites");
	const struct access_site *main;
	struct hashmap seen;

	if (!parts)
		return;
	main = parts->key;
	value__known_if(value__count(out, "finding", subject->finding), subject->finding);
	value__flag(out, "pooled", subject->is_pooled);
	describe_time(out, cube->source, counts->period);
	if (!subject->is_pooled) {
		findings__name_data(cube->inquiry, counts, main, out);
		describe_name(cube, main, out);
		value__text(out, "symbol", main->key.variable ? main->key.variable->name : NULL);
		if (source__measures_cost(cube->source))
			describe_estimate(out, counts, cube->inquiry->sites);
	}
	number_map__init(&seen);
	for (const struct site_part *part = parts; part->member.samples; part++) {
		const struct access_site_key *key = &part->key->key;

		if (is_new_in(&seen, key->object, objects))
			value__count(objects, NULL, key->object->id);
		if (is_new_in(&seen, key->alloc, sites))
			value__text(sites, NULL, key->alloc->label);
	}
	hashmap__clear(&seen);
	free(parts);
}

static bool is_any(struct entry *entry __maybe_unused, void *arg __maybe_unused)
{
	return true;
}

/* Those with a finding come first, in its order. Then each use learns which it is in. */
static struct value *cube__list_subjects(struct cube *cube)
{
	struct value *list = value__list(cube->out, "subjects");
	struct entry *entries;
	s64 nr = rows__sort(&cube->subjects, is_any, NULL, &entries);
	size_t size = 0, room = SUBJECTS_ROOM / cube->parts;

	if (!value__require(list, nr >= 0) || !list)
		nr = 0;
	value__count(cube->out, "nr_subjects", nr);
	for (s64 i = 0; i < nr && i * cube->parts < MAX_SUBJECTS && size < room; i++) {
		struct subject *subject = entry__row(&entries[i], struct subject);
		struct value *out = value__record(list, NULL);

		subject->index = i;
		subject__describe(cube, subject, out);
		size += out ? value__page_size(out) : 0;
	}
	for (size_t nth = 0; nth < cube->section->nr_rows; nth++) {
		struct use_row *use = cube__use(cube, nth);
		const struct access_site *site = use->key.site;
		const struct subject *subject;

		use->subjects.data = hashmap__find(&cube->subject_of, site, &subject) ?
					  subject->index : NO_INDEX;
		for (s64 i = 0; i < nr && entries[i].row->rank; i++) {
			subject = entry__row(&entries[i], struct subject);
			if (subject->is_pooled && set__find(&subject->row.counts.sites, site))
				use->subjects.pooled |= BIT(i);
		}
	}
	free(entries);
	return list;
}

static void cube__describe(struct cube *cube, struct value *notes)
{
	static const struct row_type type = ROW_TYPE(struct subject);
	struct value *subjects;

	rows__init(&cube->subjects, &type);
	number_map__init(&cube->subject_of);
	value__text(cube->out, "event", source__event(cube->source));
	value__flag(cube->out, "timed", source__measures_time(cube->source));
	value__count(cube->out, "period", cube->source->whole_period);
	cube__find_subjects(cube);
	subjects = cube__list_subjects(cube);
	cube__add_facts(cube, notes);
	if (cube->source->sample_type & PERF_SAMPLE_TIME)
		cube__add_heat(cube, subjects, HEAT_ROOM / cube->parts);
	hashmap__clear(&cube->subject_of);
	rows__exit(&cube->subjects);
}

/* Columns of about the same width, of which each phase has a whole number. */
static void describe_axis(struct columns *columns, const struct grouping *uses, struct value *out)
{
	const struct access_sites *sites = uses->sites;
	const struct use_state *state = uses->state;
	u64 start = min(state->first_time, state->last_time), end = state->last_time + 1;
	size_t nr_phases = min_t(size_t, sites->nr_phases, MAX_COLUMNS - NR_COLUMNS) ?: 1;
	double wanted = fmin(fmax(state->nr_seen / POINTS_PER_COLUMN, MIN_COLUMNS), NR_COLUMNS);
	struct value *edges = value__list(out, "edges"), *phases = value__list(out, "phases");

	*columns = (struct columns){ .edges = { start } };
	for (size_t phase = 0; phase < nr_phases; phase++) {
		u64 from = columns->edges[columns->nr];
		u64 to = phase + 1 < nr_phases ? clamp(sites->phases[phase].end, from, end) : end;
		size_t nr = fmax(round(wanted * (to - from) / (end - start)), 1);

		for (size_t i = 1; i <= nr && columns->nr < MAX_COLUMNS; i++) {
			columns->phases[columns->nr] = phase;
			columns->edges[++columns->nr] = from + (to - from) * i / nr;
			value__count(phases, NULL, phase);
		}
	}
	for (size_t i = 0; i <= columns->nr; i++)
		value__count(edges, NULL, columns->edges[i] - start);
	value__count(out, "start", start - min(start, uses->recording->start));
}

/* The page knows no kind of time and no pattern by itself. */
static void describe_kinds(struct value *out)
{
	struct value *costs = value__list(out, "costs"), *patterns = value__list(out, "patterns");

	for (int i = 0; i < COST_MAX; i++) {
		struct value *cost = value__record(costs, NULL);
		double one[COST_MAX] = {};

		one[i] = 1;
		value__text(cost, "name", cost__name(i));
		value__flag(cost, "lost", cost__lost(one));
	}
	for (int i = 0; i < PATTERN_MAX; i++)
		value__text(patterns, NULL, pattern__name(i));
}

static struct instruction code_of(const struct row *row)
{
	return access_site__code(container_of(row, struct use_row, row)->key.site);
}

static const struct call_stack *stack_of(const struct row *row)
{
	return container_of(row, struct use_row, row)->key.stack;
}

void report__add_cube(struct report *report, struct inquiry *inquiry, const struct grouping *uses,
		      struct value *notes)
{
	const struct table *table = &uses->table;
	struct columns columns;
	struct value *events;

	report->cube = value__new();
	describe_kinds(report->cube);
	describe_axis(&columns, uses, report->cube);
	events = value__list(report->cube, "events");
	for (size_t i = 0; i < table->nr_sections; i++) {
		struct cube cube = {
			.inquiry = inquiry, .uses = uses, .section = &table->sections[i],
			.source = uses->entries[table->sections[i].first].counts->source,
			.parts = table->nr_sections, .columns = &columns,
			.out = value__record(events, NULL),
		};

		cube__describe(&cube, notes);
	}
	note_debug_info(uses->recording, notes);
	note_missing_names(notes, uses, NEEDS_LINES, code_of);
	note_short_stacks(notes, uses, stack_of);
	(void)value__require(report->summary, value__complete(report->cube));
}
