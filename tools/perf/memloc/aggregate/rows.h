/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ROWS_H
#define __PERF_MEMLOC_ROWS_H

#include "memloc/aggregate/row_index.h"
#include "memloc/read/access.h"

/**
 * struct rows - Rows of one type, each with a key of its own.
 * @index: Finds a row by its key.
 * @all: The list of rows, the latest first.
 * @recent: The row that was found last, or NULL. Many views have one that nearly all samples hit.
 * @latest: The last rows that were made, by their serial. They may have been dropped since.
 * @nr_made: How many rows were ever made.
 * @nr_cells: How many rows and members there are now, which is what takes memory.
 * @nr: How many of those are rows.
 * @nr_site_parts: How many parts of access sites have been made in the rows.
 * @room: How many rows are made without asking the sketch, or 0 for all. See rows__admit().
 * @row_sketch: Decides on the rows beyond that.
 * @member_sketch: Decides on members, once there are MEMBERS_PER_ROW times as many.
 * @next_admission: How the row that is made next was admitted.
 * @skip_levels: Whether the rows do without their levels, since none of them is shown.
 * @follow_sites: Whether each row remembers its access sites, which estimates need.
 */
struct rows {
	struct row_index	index;
	struct row		*all, *recent, *latest[8];
	u64			nr_made;
	u64			nr_cells;
	u64			nr, nr_site_parts, room;
	struct sketch		row_sketch, member_sketch;
	struct admission	next_admission;
	bool			skip_levels, follow_sites;
};

/**
 * struct entry - A line of a table. A row that several events saw has one for each.
 * @row: The row.
 * @counts: What one of the events saw of it.
 * @merit: What it is sorted by before its time.
 */
struct entry {
	struct row	*row;
	struct counts	*counts;
	double		merit;
};

void rows__init(struct rows *rows, const struct row_type *type);
void rows__exit(struct rows *rows);

/* Adds a row for a new @key. NULL: no memory. */
struct row *__rows__add(struct rows *rows, const void *key);
/* Counts @access in @row, and returns that. NULL: no memory, as for a NULL @row. */
void *rows__count_in(struct rows *rows, struct row *row, const struct access *access);

static __always_inline void *__rows__find(struct rows *rows, const void *key, size_t key_size)
{
	if (!rows->recent || !key__same_bytes(row__key(rows->recent), key, key_size))
		rows->recent = row_index__find(&rows->index, key, key_size);
	return rows->recent;
}

/* The row of @type with the key @k, or NULL. */
#define rows__find(rows, type, k) ({					\
	typeof(((type *)NULL)->key) __row_key = (k);			\
	(type *)__rows__find(rows, &__row_key, sizeof(__row_key));	\
})

/*
 * The row of @type with the key @k, or NULL if memory runs out. A new row is all
 * zeroes but for its key. rows__count() also counts @access in it.
 */
#define rows__findnew(rows, type, k) ({					\
	typeof(((type *)NULL)->key) __row_key = (k);			\
	(type *)(__rows__find(rows, &__row_key, sizeof(__row_key)) ?:	\
		 __rows__add(rows, key__copy(__row_key)));		\
})

#define rows__count(rows, type, k, access) \
	((type *)rows__count_in(rows, (struct row *)rows__findnew(rows, type, k), access))

/* As set__count() for one @access, in a set whose memory is charged to @rows. */
#define rows__count_member(rows, s, k, access) ({			\
	typeof((s)->slots) __member = set__count(s, k, 1, (access)->ops); \
									\
	(rows)->nr_cells += __member && __member->member.samples == 1;	\
	__member;							\
})

#define MEMBERS_PER_ROW	4

/* Bounds the memory of @rows, which must be empty. A @room of 0 does not. */
void rows__bound(struct rows *rows, u64 room);

static inline bool rows__are_full(const struct rows *rows)
{
	return rows->room && rows->nr >= rows->room;
}

/* Whether any sample has gone uncounted for want of a row. */
static inline bool rows__are_partial(const struct rows *rows)
{
	return rows->row_sketch.rejected;
}

/* Whether a new member of @set would have to be admitted by the sketch. */
static inline bool rows__set_is_full(const struct rows *rows, const struct set *set)
{
	return rows->room && set->nr >= SET_SMALL &&
	       rows->nr_cells - rows->nr >= MEMBERS_PER_ROW * rows->room;
}

/*
 * Where keys can be as many as samples, ask these before each is counted, and skip it
 * if they say no. @hash is as for sketch__admits(), and is evaluated only when it is needed.
 * A set's first few members are always admitted.
 */
#define rows__admit(rows, type, k, hash)				\
	(!rows__are_full(rows) || rows__find(rows, type, k) ||		\
	 sketch__admits(&(rows)->row_sketch, hash, &(rows)->next_admission))

#define rows__admit_member(rows, s, k, hash)				\
	(!rows__set_is_full(rows, &(s)->set) || set__find(s, k) ||	\
	 sketch__admits(&(rows)->member_sketch, hash, &(struct admission){}))

/* How many rows @row stands for in a total. Those well above the threshold are all there. */
static inline u64 rows__weight(const struct rows *rows, const struct row *row)
{
	u64 most = row->counts.samples + row->admission.uncounted;
	u64 threshold = rows->row_sketch.threshold;

	return threshold && most > 2 * threshold ? 1 : row->admission.weight;
}

static inline void *rows__next(const struct rows *rows, const struct row *row)
{
	prefetch_bytes(row->ahead, rows->index.type->size);
	return row->next;
}

/* The loop does not come to rows that are made meanwhile. */
#define rows__for_each(type, pos, rows) \
	for (type *pos = (type *)(rows)->all; pos; pos = rows__next(rows, &pos->row))

#define entry__row(entry, type)	container_of((entry)->row, type, row)

/* Adds @from to the counts of its event in @row, and returns those. NULL: no memory, or no @row. */
struct counts *row__add_counts(struct row *row, const struct counts *from);
/* Moves the samples and members of @from to @into. With no samples, @from is in no table. */
int rows__merge(struct rows *rows, struct row *into, struct row *from);
/* Frees the rows that @unwanted picks, and returns how many, or an error. */
s64 rows__drop(struct rows *rows, bool (*unwanted)(const struct row *row, void *arg), void *arg);

/*
 * Lists the rows with samples that @wanted picks: by event, then by rank, then
 * by the merit that @wanted may set, then the largest share first. Returns how
 * many @entries there are to free, or an error.
 */
s64 rows__sort(const struct rows *rows, bool (*wanted)(struct entry *entry, void *arg), void *arg,
	       struct entry **entries);

#endif /* __PERF_MEMLOC_ROWS_H */
