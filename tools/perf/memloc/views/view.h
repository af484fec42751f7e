/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_VIEW_H
#define __PERF_MEMLOC_VIEW_H

#include <linux/perf_event.h>
#include "memloc/aggregate/row_index.h"
#include "memloc/aggregate/set.h"
#include "memloc/read/access.h"
#include "memloc/views/analysis.h"
#include "memloc/views/table.h"

struct perf_env;
struct symbol;

/* What one event saw of one row. */
struct measure {
	struct measure		*next;
	const struct source	*source;
	u64			samples, loads, stores, weight, hitm;
	struct members		levels;
};

/* A view's own kind of row starts with this. */
struct row {
	struct key	key;
	struct measure	measure;	/* the first of a list */
	struct members	sets[3];	/* each view gives them names */
	struct row	*next;
	u64		serial;
	int		rank;		/* higher ranks come first, whatever their samples */
};

/* A row of the table: rows that several events saw appear once for each. */
struct entry {
	struct row	*row;
	struct measure	*measure;
};

/* A view at work. */
struct tally {
	struct table			table;
	const struct view		*view;
	const struct analysis_options	*options;
	struct perf_env			*env;
	struct machine			*machine;
	struct tally			*companion;
	void				*state;		/* the view's, zeroed at first */
	bool				started;
	bool				sees_stores;	/* set before finish() */
	const char			*unavailable;	/* why there is no table */
	struct row_index		index;
	struct row			*rows;
	u64				nr_made;	/* rows, ever */
	u64				nr_cells;	/* rows and members, now */
	struct entry			*entries;
};

/* One way to group samples. Only describe() is required; errors are -errno. */
struct view {
	const char		*name;
	const char		*title;
	const char		*if_empty;
	const struct column	*columns;
	const char		*detail;
	const struct column	*detail_columns;
	const struct view	*companion;	/* a second table, which add() fills too */
	u64			needs;		/* PERF_SAMPLE_PHYS_ADDR, _CPU or _TIME */
	bool			needs_site;
	bool			needs_all_types;	/* of access, whatever --type says */
	size_t			row_size;	/* if more than a struct row */
	size_t			state_size;

	/* Before the first sample. It may set tally->unavailable. */
	int	(*start)(struct tally *tally);
	/* The key that add() will use. With many rows, it pays to fetch them ahead. */
	struct key (*key)(const struct tally *tally, const struct access *access);
	int	(*add)(struct tally *tally, const struct access *access);
	/* After the last sample, before the rows are sorted. */
	int	(*finish)(struct tally *tally);
	/* Whether a row is in the table; and in that of a summary. By default, all and none. */
	bool	(*listed)(const struct row *row);
	bool	(*notable)(const struct row *row);
	/* Adds the view's fields to those that all rows have. */
	void	(*describe)(const struct tally *tally, const struct entry *entry,
			    struct value *out);
	/* Adds to the summary: fields of its own, and sentences to the two lists. */
	void	(*conclude)(const struct tally *tally, struct value *summary,
			    struct value *findings, struct value *notes);
	/* Frees what the state points to. */
	void	(*stop)(struct tally *tally);
};

extern const struct view view_object, view_symbol, view_code, view_page, view_shared, view_line,
	view_phys, view_node, view_channel, view_set, view_heat, view_heat_phys;

#define COLUMN(path, heading) { path, heading, NULL }
#define COLUMN_SHARE	COLUMN("percent", "Share")
#define COLUMN_SAMPLES	COLUMN("samples", "Samples")
#define COLUMN_LATENCY	COLUMN("latency", "Latency")
#define COLUMN_LEVEL	COLUMN("level", "Level")
#define COLUMN_OBJECT	{ "object", "Object", "[unknown]" }

#define tally__for_each_row(row, tally) \
	for (struct row *row = (tally)->rows; row; row = row->next)

/*
 * The key of the page or line of @size bytes that an address lies in. Two private
 * mappings of one file are two copies, so there the address counts too.
 */
static inline struct key place__key(const struct place *place, u64 addr, u64 size)
{
	return *KEY((uintptr_t)place->object, place->position & ~(size - 1), place->owner,
		    place->owner ? addr - place->position : 0);
}

/* For a key that starts with the object, as that one does. */
static inline struct object *row__object(const struct row *row)
{
	return (void *)(uintptr_t)row->key.word[0];
}

static inline u64 row__position(const struct row *row)
{
	return row->key.word[1];
}

/* tally.c */
struct tally *tally__new(const struct view *view, const struct analysis_options *options,
			 struct perf_session *session);
void tally__delete(struct tally *tally);
/* Takes up to ACCESS_BATCH accesses, and skips those that lack what the view needs. */
int tally__add(struct tally *tally, const struct access *accesses, size_t nr);
/* A new row is all zeroes but for its key. These return NULL if memory runs out. */
struct row *tally__findnew(struct tally *tally, const struct key *key);
struct row *tally__count(struct tally *tally, const struct key *key, const struct access *access);
struct member *tally__count_member(struct tally *tally, struct members *set, const u64 *key,
				   const struct access *access);
/* Keyed by struct process. The member's last is the name that it had at the time. */
struct member *tally__count_process(struct tally *tally, struct members *set,
				    const struct access *access);
/* Counts in the row and in one of its sets, whose keys start with the source. */
int tally__count_pair(struct tally *tally, const struct key *key, int set, u64 first, u64 second,
		      const struct access *access);
/* Moves the samples and members of @from, which then is in no table. */
int tally__merge(struct tally *tally, struct row *into, struct row *from);
/* Frees the rows that @unwanted picks, and returns how many, or an error. */
s64 tally__drop(struct tally *tally, bool (*unwanted)(const struct row *row, void *arg), void *arg);
/* Makes the table, of all listed rows or just of the notable ones. */
int tally__sort(struct tally *tally, bool notable_only);
/* The samples of an event that this view could use. */
u64 tally__total(const struct tally *tally, const struct source *source);

/* describe.c: fields that several views have */
void describe_measure(struct value *out, const struct tally *tally, const struct measure *measure);
void describe_object(struct value *out, const struct object *object);
void describe_offset(struct value *out, const struct object *object, u64 position);
void describe_site(struct value *out, struct site site);
/* For a set that tally__count_process() fills. Returns how many are known to write. */
u32 describe_processes(struct value *out, const struct members *processes);
void describe_writers(struct value *out, const struct tally *tally, const struct row *row,
		      u32 writers);
/* As members__by_samples() and members__by_arrival(); a failure is recorded in @out. */
struct member *describe_sorted(struct value *out, struct member *sorted);
const char *object_label(const struct object *object);
/* Whether samples of this event stand for the program's cost, so that a finding can. */
bool measures_cost(const struct source *source);

/* Of a member that is a process; NULL if unknown. */
static inline const char *member__comm(const struct member *member)
{
	const struct process *process = (void *)(uintptr_t)member->key[0];
	const char *comm = (const char *)(uintptr_t)member->last ?: process->comm;

	return *comm ? comm : NULL;
}

/* For a set that tally__count_pair() fills. */
static inline bool member__is_of(const struct member *member, const struct entry *entry)
{
	return member->key[0] == (uintptr_t)entry->measure->source;
}

/* A list "objects", from such a set with the object first. */
void describe_objects(struct value *out, const struct entry *entry, const struct members *objects);

/* names.c */
struct symbol *variable_at(struct machine *machine, const struct object *object, u64 position,
			   u64 *offset);
struct symbol *site__function(struct site site);
/* "file:line", which lives as long as the map; NULL if unknown. */
const char *site__source(struct site site);

#endif /* __PERF_MEMLOC_VIEW_H */
