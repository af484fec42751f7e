// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the rows of two recordings that are about the same thing.
 *
 * A view gives each row a name that outlasts a rebuild. Only the number of a source
 * line does not, as an edit shifts all lines below it. But it shifts them by the same
 * amount, and keeps their order. So among the rows whose names differ only in that
 * number, take the pairing in order that pairs the most with the fewest changes of shift.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/log2.h>
#include "util/strbuf.h"
#include "memloc/diff/pairing.h"

/* A change of shift costs less than any pair gains, so that a lone line can move. */
#define PAIR_GAIN	7
#define SHIFT_COST	6
/* What a pair gains on top for each doubling of its samples, up to this many. */
#define MAX_DOUBLINGS	6
/* The search takes the product of the two counts of lines. Past this, none may shift. */
#define MAX_CANDIDATES	4000000

/**
 * struct item - The rows of one recording that have one name.
 * @name: That name without its line number. It is empty for rows that have none.
 * @line: The line number, or 0.
 * @cost: The sum of the rows.
 * @partner: The same thing in the other recording, or NULL.
 */
struct item {
	char		*name;
	long		line;
	struct cost	cost;
	struct item	*partner;
};

struct items {
	struct item	*list;
	size_t		nr;
};

size_t name__without_line(const char *name)
{
	const char *colon = strrchr(name, ':');

	if (!colon || colon[1 + strspn(colon + 1, "0123456789")])
		return strlen(name);
	return colon + 1 - name;
}

static int item__init(struct item *item, const struct grouping *grouping, size_t row,
		      const struct builds *builds)
{
	const struct counts *counts = grouping->entries[row].counts;
	struct strbuf name = STRBUF_INIT;
	int err = grouping->table.identify(&grouping->table, row, &name);
	char *number;

	item->cost = (struct cost){ counts->samples, counts->period, .row = row };
	item->name = err == -ENOMEM ? NULL : builds__new_name(builds, err ? "" : name.buf);
	strbuf_release(&name);
	if (!item->name)
		return -ENOMEM;

	number = item->name + name__without_line(item->name);
	item->line = strtol(number, NULL, 10);
	*number = '\0';
	return 0;
}

static int item__cmp(const void *first, const void *second)
{
	const struct item *a = first, *b = second;

	return strcmp(a->name, b->name) ?: (a->line > b->line) - (a->line < b->line);
}

/* Leaves one item for each name and line, in their order. */
static void items__merge(struct items *items)
{
	size_t kept = 0;

	qsort(items->list, items->nr, sizeof(*items->list), item__cmp);
	for (struct item *item = items->list; item < items->list + items->nr; item++) {
		struct cost *sum = kept ? &items->list[kept - 1].cost : NULL;

		if (!kept || item__cmp(&items->list[kept - 1], item)) {
			items->list[kept++] = *item;
			continue;
		}
		sum->samples += item->cost.samples;
		sum->period += item->cost.period;
		sum->row = min(sum->row, item->cost.row);
		free(item->name);
	}
	items->nr = kept;
}

static int items__init(struct items *items, const struct grouping *grouping,
		       const struct source *source, const struct builds *builds)
{
	items->list = calloc(grouping->table.nr_rows + 1, sizeof(*items->list));
	if (!items->list)
		return -ENOMEM;
	for (size_t row = 0; row < grouping->table.nr_rows; row++) {
		const struct counts *counts = grouping->entries[row].counts;

		if (counts->source == source && counts->samples &&
		    item__init(&items->list[items->nr++], grouping, row, builds))
			return -ENOMEM;
	}
	items__merge(items);
	return 0;
}

static void items__exit(struct items *items)
{
	for (size_t i = 0; i < items->nr; i++)
		free(items->list[i].name);
	free(items->list);
}

static void join(struct item *old, struct item *new)
{
	old->partner = new;
	new->partner = old;
}

static void join_equal_lines(struct items old, struct items new)
{
	for (size_t i = 0, j = 0; i < old.nr && j < new.nr;) {
		long shift = new.list[j].line - old.list[i].line;

		if (!shift)
			join(&old.list[i], &new.list[j]);
		i += shift >= 0;
		j += shift <= 0;
	}
}

/**
 * struct candidate - An old line and a new one, as a cell of a table of all such.
 * @score: The best score of a pairing that ends with these two.
 * @before: The pair before them in that pairing, or NULL.
 * @best: The candidate with the highest score up to this row and column.
 */
struct candidate {
	int			score;
	const struct candidate	*before, *best;
};

static const struct candidate *better(const struct candidate *a, const struct candidate *b)
{
	return !a || (b && b->score > a->score) ? b : a;
}

/* The latest earlier candidate whose lines are shifted as much. It is the best of those. */
static const struct candidate *same_shift(const struct candidate *table, struct items old,
					  struct items new, size_t i, size_t j)
{
	long shift = new.list[j].line - old.list[i].line;

	while (i && j) {
		long other = new.list[j - 1].line - old.list[i - 1].line;

		if (other == shift)
			return &table[(i - 1) * new.nr + j - 1];
		i -= other < shift;
		j -= other > shift;
	}
	return NULL;
}

/* A line with a stray sample must not take the partner of a line that has many. */
static int pair_gain(const struct item *old, const struct item *new)
{
	int doublings = ilog2(min(old->cost.samples, new->cost.samples));

	return PAIR_GAIN + min(doublings, MAX_DOUBLINGS);
}

static void score_candidate(struct candidate *table, struct items old, struct items new, size_t i,
			    size_t j)
{
	struct candidate *this = &table[i * new.nr + j];
	const struct candidate *any = i && j ? (this - new.nr - 1)->best : NULL;
	const struct candidate *same = same_shift(table, old, new, i, j);

	this->score = old.list[i].line == new.list[j].line ? 0 : -SHIFT_COST;
	if (any && any->score - SHIFT_COST > this->score)
		*this = (struct candidate){ .score = any->score - SHIFT_COST, .before = any };
	if (same && same->score >= this->score)
		*this = (struct candidate){ .score = same->score, .before = same };
	this->score += pair_gain(&old.list[i], &new.list[j]);
	this->best = better(better(i ? (this - new.nr)->best : NULL, j ? this[-1].best : NULL),
			    this);
}

/* @old and @new are the lines of one name. */
static int join_shifted_lines(struct items old, struct items new)
{
	struct candidate *table = calloc(old.nr * new.nr, sizeof(*table));

	if (!table)
		return -ENOMEM;
	for (size_t i = 0; i < old.nr; i++) {
		for (size_t j = 0; j < new.nr; j++)
			score_candidate(table, old, new, i, j);
	}
	for (const struct candidate *pair = table[old.nr * new.nr - 1].best; pair;
	     pair = pair->before)
		join(&old.list[(pair - table) / new.nr], &new.list[(pair - table) % new.nr]);
	free(table);
	return 0;
}

/* Takes the items that are called @name off the front of @rest. */
static struct items items__take(struct items *rest, const char *name)
{
	struct items taken = { .list = rest->list };

	while (taken.nr < rest->nr && !strcmp(taken.list[taken.nr].name, name))
		taken.nr++;
	rest->list += taken.nr;
	rest->nr -= taken.nr;
	return taken;
}

static int join_all(struct items old, struct items new, bool rebuilt)
{
	while (old.nr && new.nr) {
		const char *first = item__cmp(old.list, new.list) < 0 ? old.list->name :
									new.list->name;
		struct items olds = items__take(&old, first), news = items__take(&new, first);
		size_t candidates = olds.nr * news.nr;

		if (!rebuilt || !candidates || candidates > MAX_CANDIDATES)
			join_equal_lines(olds, news);
		else if (join_shifted_lines(olds, news))
			return -ENOMEM;
	}
	return 0;
}

static ssize_t list_pairs(const struct items items[NR_SIDES], struct pair **pairs)
{
	struct pair *pair = calloc(items[OLD].nr + items[NEW].nr + 1, sizeof(*pair));

	*pairs = pair;
	for (int side = OLD; pair && side < NR_SIDES; side++) {
		for (size_t i = 0; i < items[side].nr; i++) {
			const struct item *item = &items[side].list[i];

			if (side == NEW && item->partner)
				continue;
			pair->named = *item->name;
			pair->side[side] = item->cost;
			if (item->partner)
				pair->side[NEW] = item->partner->cost;
			pair++;
		}
	}
	return pair ? pair - *pairs : -ENOMEM;
}

ssize_t pairs__find(const struct grouping *const groupings[NR_SIDES],
		    const struct source *const sources[NR_SIDES], const struct builds *builds,
		    struct pair **pairs)
{
	const struct builds unchanged = {};
	struct items items[NR_SIDES] = {};
	ssize_t nr = items__init(&items[OLD], groupings[OLD], sources[OLD], builds) ?:
		     items__init(&items[NEW], groupings[NEW], sources[NEW], &unchanged) ?:
		     join_all(items[OLD], items[NEW], builds->rebuilt) ?: list_pairs(items, pairs);

	for (ssize_t i = 0; i < nr; i++) {
		for (int side = OLD; side < NR_SIDES; side++)
			(*pairs)[i].side[side].sample_period = source__sample_period(sources[side]);
	}
	items__exit(&items[OLD]);
	items__exit(&items[NEW]);
	return nr;
}
