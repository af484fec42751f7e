// SPDX-License-Identifier: GPL-2.0
/* Counts samples into rows, and sorts the rows. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/util.h"
#include "memloc/aggregate/arena.h"
#include "memloc/aggregate/rows.h"

/* A sketch's step is this part of the room. */
#define STEPS_PER_ROOM	16

void rows__init(struct rows *rows, const struct row_type *type)
{
	*rows = (struct rows){ .index.type = type, .next_admission.weight = 1 };
}

void rows__bound(struct rows *rows, u64 room)
{
	rows->room = room;
	rows->row_sketch = (struct sketch){ .step = room / STEPS_PER_ROOM + 1 };
	rows->member_sketch = (struct sketch){ .step = MEMBERS_PER_ROW * rows->row_sketch.step };
}

static void rows__clear_row(struct rows *rows, struct row *row)
{
	const struct row_type *type = rows->index.type;
	struct counts *next;

	for (struct counts *counts = &row->counts; counts; counts = next) {
		next = counts->next;
		set__clear(&counts->levels.set);
		set__clear(&counts->sites.set);
		if (counts != &row->counts)
			free(counts);
	}
	memset(&row->counts, 0, sizeof(row->counts));

	for (size_t i = 0; i < type->nr_sets; i++) {
		rows->nr_cells -= row__set(row, type, i)->nr;
		set__clear(row__set(row, type, i));
	}
}

void rows__exit(struct rows *rows)
{
	rows->recent = NULL;
	while (rows->all) {
		struct row *row = rows->all;

		rows->all = rows__next(rows, row);
		rows__clear_row(rows, row);
		arena__free(row, rows->index.type->size);
	}
	row_index__clear(&rows->index);
	sketch__exit(&rows->row_sketch);
	sketch__exit(&rows->member_sketch);
}

struct row *__rows__add(struct rows *rows, const void *key)
{
	struct row **latest = &rows->latest[rows->nr_made % ARRAY_SIZE(rows->latest)];
	struct row *row = arena__alloc(rows->index.type->size);

	if (!row)
		return NULL;
	memcpy(row + 1, key, rows->index.type->key_size);
	row->serial = rows->nr_made++;
	row->next = rows->all;
	row->ahead = *latest;
	*latest = row;
	rows->all = row;
	rows->recent = row;
	rows->nr_cells++;
	rows->nr++;
	row->admission = rows->next_admission;
	rows->next_admission = (struct admission){ .weight = 1 };
	return row_index__add(&rows->index, row) ? NULL : row;
}

static struct counts *row__counts(struct row *row, const struct source *source)
{
	struct counts *counts = &row->counts;

	while (counts && counts->source && counts->source != source)
		counts = counts->next ?: (counts->next = calloc(1, sizeof(*counts)));
	if (counts)
		counts->source = source;
	return counts;
}

void *rows__count_in(struct rows *rows, struct row *row, const struct access *access)
{
	struct counts *counts = row ? &row->counts : NULL;
	struct site_part *part;

	if (counts && counts->source != access->source)
		counts = row__counts(row, access->source);
	if (!counts)
		return NULL;
	counts->samples++;
	counts->unaddressed += !access->addr;
	counts->loads += !!(access->ops & ACCESS_LOAD);
	counts->stores += !!(access->ops & ACCESS_STORE);
	counts->weight += access->weight;
	counts->weighed += !!access->weight;
	counts->period += access->period;
	counts->hitm += access->hitm;
	if (access->level && !rows->skip_levels &&
	    !set__count(&counts->levels, access->level, 1, 0))
		return NULL;
	if (!rows->follow_sites || !access->site)
		return row;
	part = set__count(&counts->sites, access->site, access->period, 0);
	if (!part)
		return NULL;
	rows->nr_site_parts += part->member.samples == access->period;
	return row;
}

static int counts__merge(struct counts *into, const struct counts *from)
{
	into->samples += from->samples;
	into->unaddressed += from->unaddressed;
	into->loads += from->loads;
	into->stores += from->stores;
	into->weight += from->weight;
	into->weighed += from->weighed;
	into->period += from->period;
	into->hitm += from->hitm;
	return set__merge(&into->levels.set, &from->levels.set) ?:
	       set__merge(&into->sites.set, &from->sites.set);
}

struct counts *row__add_counts(struct row *row, const struct counts *from)
{
	struct counts *counts = row ? row__counts(row, from->source) : NULL;

	return counts && !counts__merge(counts, from) ? counts : NULL;
}

int rows__merge(struct rows *rows, struct row *into, struct row *from)
{
	const struct row_type *type = rows->index.type;

	for (struct counts *old = &from->counts; old && old->source; old = old->next) {
		if (!row__add_counts(into, old))
			return -ENOMEM;
	}
	for (size_t i = 0; i < type->nr_sets; i++) {
		struct set *set = row__set(into, type, i);

		rows->nr_cells -= set->nr;
		if (set__merge(set, row__set(from, type, i)))
			return -ENOMEM;
		rows->nr_cells += set->nr;
	}
	into->admission.uncounted += from->admission.uncounted;
	rows__clear_row(rows, from);
	return 0;
}

s64 rows__drop(struct rows *rows, bool (*unwanted)(const struct row *row, void *arg), void *arg)
{
	s64 dropped = 0;

	rows->recent = NULL;
	row_index__clear(&rows->index);
	for (struct row **link = &rows->all, *row; (row = *link);) {
		struct row *next = rows__next(rows, row);

		if (!unwanted(row, arg)) {
			if (row_index__add(&rows->index, row))
				return -ENOMEM;
			link = &row->next;
			continue;
		}
		*link = next;
		rows__clear_row(rows, row);
		rows->nr_cells--;
		rows->nr--;
		arena__free(row, rows->index.type->size);
		dropped++;
	}
	return dropped;
}

/* An entry with copies of what it is sorted by, so that the sort reads no rows. */
struct sorted_entry {
	struct entry	entry;
	u32		event;
	int		rank;
	u64		period, weight, serial;
};

static int sorted_entry__cmp(const void *first, const void *second)
{
	const struct sorted_entry *a = first, *b = second;

	if (a->event != b->event)
		return a->event < b->event ? -1 : 1;
	if (a->rank != b->rank)
		return b->rank - a->rank;
	if (a->entry.merit != b->entry.merit)
		return a->entry.merit > b->entry.merit ? -1 : 1;
	if (a->period != b->period)
		return a->period > b->period ? -1 : 1;
	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a->serial < b->serial ? -1 : 1;
}

/* Returns how many entries it has stored in @sorted, or an error. */
static s64 rows__collect(const struct rows *rows, bool (*wanted)(struct entry *entry, void *arg),
			 void *arg, struct sorted_entry **sorted)
{
	size_t nr = 0, allocated = 0;

	for (struct row *row = rows->all; row; row = rows__next(rows, row)) {
		for (struct counts *counts = &row->counts; counts; counts = counts->next) {
			struct entry entry = { .row = row, .counts = counts };

			if (!counts->source || !wanted(&entry, arg))
				continue;
			if (realloc_array_as_needed(*sorted, allocated, nr, NULL))
				return -ENOMEM;
			(*sorted)[nr++] = (struct sorted_entry){
				entry, counts->source->index, row->rank,
				counts->period, counts->weight, row->serial,
			};
		}
	}
	return nr;
}

s64 rows__sort(const struct rows *rows, bool (*wanted)(struct entry *entry, void *arg), void *arg,
	       struct entry **entries)
{
	struct sorted_entry *sorted = NULL;
	s64 nr = rows__collect(rows, wanted, arg, &sorted);

	*entries = nr < 0 ? NULL : calloc(nr + 1, sizeof(**entries));
	if (*entries && nr) {
		qsort(sorted, nr, sizeof(*sorted), sorted_entry__cmp);
		for (s64 i = 0; i < nr; i++)
			(*entries)[i] = sorted[i].entry;
	}
	free(sorted);
	return *entries ? nr : -ENOMEM;
}
