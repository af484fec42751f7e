// SPDX-License-Identifier: GPL-2.0
/* The rows of one view: counting samples into them, and sorting them into a table. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/session.h"
#include "memloc/views/view.h"

static struct value *tally__describe(const struct table *table, size_t index)
{
	const struct tally *tally = table->priv;
	struct value *out = value__new();

	describe_measure(out, tally, tally->entries[index].measure);
	tally->view->describe(tally, &tally->entries[index], out);
	if (value__complete(out))
		return out;
	value__delete(out);
	return NULL;
}

struct tally *tally__new(const struct view *view, const struct analysis_options *options,
			 struct perf_session *session)
{
	struct tally *tally = calloc(1, sizeof(*tally) + view->state_size);

	if (!tally)
		return NULL;
	tally->table = (struct table){
		.name = view->name,
		.title = view->title,
		.if_empty = view->if_empty ?: "No sample has a data address.",
		.columns = view->columns,
		.detail = view->detail,
		.detail_columns = view->detail_columns,
		.row = tally__describe,
		.priv = tally,
	};
	tally->view = view;
	tally->options = options;
	tally->env = &session->header.env;
	tally->machine = &session->machines.host;
	tally->state = tally + 1;

	if (view->companion) {
		tally->companion = tally__new(view->companion, options, session);
		if (!tally->companion) {
			free(tally);
			return NULL;
		}
	}
	return tally;
}

static void tally__clear_row(struct tally *tally, struct row *row)
{
	struct measure *next;

	for (struct measure *measure = &row->measure; measure; measure = next) {
		next = measure->next;
		free(measure->levels.slots);
		if (measure != &row->measure)
			free(measure);
	}
	for (size_t i = 0; i < ARRAY_SIZE(row->sets); i++) {
		tally->nr_cells -= row->sets[i].nr;
		free(row->sets[i].slots);
	}
	memset(&row->measure, 0, sizeof(row->measure));
	memset(row->sets, 0, sizeof(row->sets));
}

void tally__delete(struct tally *tally)
{
	if (!tally)
		return;
	if (tally->view->stop)
		tally->view->stop(tally);
	while (tally->rows) {
		struct row *row = tally->rows;

		tally->rows = row->next;
		tally__clear_row(tally, row);
		free(row);
	}
	row_index__clear(&tally->index);
	tally__delete(tally->companion);
	free(tally->table.sections);
	free(tally->entries);
	free(tally);
}

static size_t view__row_size(const struct view *view)
{
	return view->row_size ?: sizeof(struct row);
}

static bool view__can_use(const struct view *view, const struct access *access)
{
	u64 has = access->source->sample_type & ~(access->phys ? 0 : PERF_SAMPLE_PHYS_ADDR);

	return !(view->needs & ~has) && (!access->other_type || view->needs_all_types);
}

int tally__add(struct tally *tally, const struct access *accesses, size_t nr)
{
	const struct view *view = tally->view;
	u64 hashes[ACCESS_BATCH];
	int err = 0;

	for (size_t i = 0; view->key && i < nr; i++) {
		struct key key = view->key(tally, &accesses[i]);

		hashes[i] = key__hash((long)&key, NULL);
	}
	for (ssize_t i = -ROW_INDEX_LEAD; !err && i < (ssize_t)nr; i++) {
		if (view->key)
			row_index__prefetch(&tally->index, hashes, i, nr, view__row_size(view));
		if (i >= 0 && view__can_use(view, &accesses[i]))
			err = view->add(tally, &accesses[i]);
	}
	return err;
}

struct row *tally__findnew(struct tally *tally, const struct key *key)
{
	struct row *row = row_index__find(&tally->index, key);

	if (row)
		return row;
	row = calloc(1, view__row_size(tally->view));
	if (!row)
		return NULL;
	row->key = *key;
	row->serial = tally->nr_made++;
	row->next = tally->rows;
	tally->rows = row;
	tally->nr_cells++;
	return row_index__add(&tally->index, row) ? NULL : row;
}

static struct measure *row__measure(struct row *row, const struct source *source)
{
	struct measure *measure = &row->measure;

	while (measure && measure->source && measure->source != source)
		measure = measure->next ?: (measure->next = calloc(1, sizeof(*measure)));
	if (measure)
		measure->source = source;
	return measure;
}

struct row *tally__count(struct tally *tally, const struct key *key, const struct access *access)
{
	struct row *row = tally__findnew(tally, key);
	struct measure *measure = row ? row__measure(row, access->source) : NULL;

	if (!measure)
		return NULL;
	measure->samples++;
	measure->loads += !!(access->ops & ACCESS_LOAD);
	measure->stores += !!(access->ops & ACCESS_STORE);
	measure->weight += access->weight;
	measure->hitm += access->hitm;
	if (access->level && !members__count(&measure->levels, MEMBER(access->level), 1, 0))
		return NULL;
	return row;
}

struct member *tally__count_member(struct tally *tally, struct members *set, const u64 *key,
				   const struct access *access)
{
	struct member *member = members__count(set, key, 1, access->ops);

	if (member && member->samples == 1)
		tally->nr_cells++;
	return member;
}

struct member *tally__count_process(struct tally *tally, struct members *set,
				    const struct access *access)
{
	const struct process *process = access->task->process;
	struct member *member = tally__count_member(tally, set, MEMBER((uintptr_t)process), access);

	if (member)
		member->last = (uintptr_t)process->comm;
	return member;
}

int tally__count_pair(struct tally *tally, const struct key *key, int set, u64 first, u64 second,
		      const struct access *access)
{
	struct row *row = tally__count(tally, key, access);

	if (!row || !tally__count_member(tally, &row->sets[set],
					 MEMBER((uintptr_t)access->source, first, second), access))
		return -ENOMEM;
	return 0;
}

static int members__merge(struct members *into, const struct members *from)
{
	struct member *sorted = members__by_arrival(from);
	int err = sorted ? 0 : -ENOMEM;

	for (struct member *old = sorted; !err && old->samples; old++) {
		struct member *member = members__count(into, old->key, old->samples, old->ops);

		if (!member) {
			err = -ENOMEM;
		} else if (member->samples == old->samples) {
			member->note = old->note;
			member->last = old->last;
		}
	}
	free(sorted);
	return err;
}

int tally__merge(struct tally *tally, struct row *into, struct row *from)
{
	for (struct measure *old = &from->measure; old && old->source; old = old->next) {
		struct measure *measure = row__measure(into, old->source);

		if (!measure || members__merge(&measure->levels, &old->levels))
			return -ENOMEM;
		measure->samples += old->samples;
		measure->loads += old->loads;
		measure->stores += old->stores;
		measure->weight += old->weight;
		measure->hitm += old->hitm;
	}
	for (size_t i = 0; i < ARRAY_SIZE(from->sets); i++) {
		tally->nr_cells -= into->sets[i].nr;
		if (members__merge(&into->sets[i], &from->sets[i]))
			return -ENOMEM;
		tally->nr_cells += into->sets[i].nr;
	}
	tally__clear_row(tally, from);
	return 0;
}

s64 tally__drop(struct tally *tally, bool (*unwanted)(const struct row *row, void *arg), void *arg)
{
	s64 dropped = 0;

	row_index__clear(&tally->index);
	for (struct row **link = &tally->rows, *row; (row = *link);) {
		if (!unwanted(row, arg)) {
			if (row_index__add(&tally->index, row))
				return -ENOMEM;
			link = &row->next;
			continue;
		}
		*link = row->next;
		tally__clear_row(tally, row);
		tally->nr_cells--;
		free(row);
		dropped++;
	}
	return dropped;
}

static int entry__cmp(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	if (a->measure->source != b->measure->source)
		return a->measure->source->index < b->measure->source->index ? -1 : 1;
	if (a->row->rank != b->row->rank)
		return b->row->rank - a->row->rank;
	if (a->measure->samples != b->measure->samples)
		return a->measure->samples > b->measure->samples ? -1 : 1;
	if (a->measure->weight != b->measure->weight)
		return a->measure->weight > b->measure->weight ? -1 : 1;
	return a->row->serial < b->row->serial ? -1 : 1;
}

/* Returns how many entries there are, and with @entries stores them too. */
static size_t tally__collect(struct tally *tally, bool notable_only, struct entry *entries)
{
	const struct view *view = tally->view;
	size_t nr = 0;

	tally__for_each_row(row, tally) {
		if (!row->measure.source || (view->listed && !view->listed(row)) ||
		    (notable_only && view->notable && !view->notable(row)))
			continue;
		for (struct measure *measure = &row->measure; measure; measure = measure->next) {
			if (entries)
				entries[nr] = (struct entry){ row, measure };
			nr++;
		}
	}
	return nr;
}

int tally__sort(struct tally *tally, bool notable_only)
{
	struct table *table = &tally->table;
	struct entry *entries;

	table->nr_rows = tally__collect(tally, notable_only, NULL);
	if (!table->nr_rows)
		return 0;

	entries = calloc(table->nr_rows, sizeof(*entries));
	if (!entries)
		return -ENOMEM;
	tally->entries = entries;
	tally__collect(tally, notable_only, entries);
	qsort(entries, table->nr_rows, sizeof(*entries), entry__cmp);

	table->sections = calloc(entries[table->nr_rows - 1].measure->source->index + 1,
				 sizeof(*table->sections));
	if (!table->sections)
		return -ENOMEM;
	for (size_t i = 0; i < table->nr_rows; i++) {
		const struct source *source = entries[i].measure->source;

		if (!i || source != entries[i - 1].measure->source)
			table->sections[table->nr_sections++] =
				(struct section){ .event = source__event(source), .first = i };
		table->sections[table->nr_sections - 1].nr_rows++;
	}
	return 0;
}

u64 tally__total(const struct tally *tally, const struct source *source)
{
	return tally->view->needs & PERF_SAMPLE_PHYS_ADDR ? source->with_phys :
							    source->with_address;
}
