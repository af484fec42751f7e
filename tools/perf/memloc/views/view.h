/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_VIEW_H
#define __PERF_MEMLOC_VIEW_H

#include <linux/init.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "memloc/aggregate/lookahead.h"
#include "memloc/read/reader.h"
#include "memloc/views/table.h"

struct dram_map;
struct access_sites;
struct view;

#define MAX_LINE_SIZE	256

enum analysis_scope {
	ANALYSIS_ONE_VIEW,
	ANALYSIS_WITH_FINDINGS,	/* one view, with the verdict and the findings of all */
	ANALYSIS_SUMMARY,	/* the findings of all views, and the notable rows of a few */
	ANALYSIS_ALL_VIEWS,	/* the findings, the cube, and the tables that add to it */
};

/**
 * struct analysis_options - What the user asked of a report.
 * @read: The recording and the filters.
 * @scope: Which views run besides @view.
 * @view: The view of the main table. If that cannot be made, the report fails.
 * @layout: The name of the struct that the layout view is about, or NULL for the hot ones.
 * @granularity: The size of a range in the phys view.
 * @top: The most rows of a table that will be shown, or 0 for all. With a number, a
 *	view may keep only part of its rows: see aggregate/sketch.h.
 * @brief: Whether a summary is to fit one screen.
 * @source: What the source view is about: a function, or a file and a line.
 * @instructions: Whether that view lists them below each line.
 * @source_path: Folders, with colons between, to which source files may have moved; or NULL.
 * @no_source: Whether the report is to hold no source text.
 * @dram_map: How physical addresses map to channels, or NULL.
 */
struct analysis_options {
	struct read_options	read;
	enum analysis_scope	scope;
	const struct view	*view;
	const char		*layout;
	u64			granularity;
	size_t			top;
	const char		*source, *source_path;
	bool			brief, instructions, no_source;
	const struct dram_map	*dram_map;
};

/**
 * struct grouping - One view at work on one recording.
 * @view: The view.
 * @options: What the user asked for.
 * @recording: What is known of the recording as a whole.
 * @sites: The access sites of the recording, or NULL if the report makes no estimates.
 * @rows: The rows so far.
 * @lender: The grouping whose rows this one lists in place of its own, or NULL.
 * @companion: The grouping of the view's second table, or NULL.
 * @state: Room for whatever else the view keeps. It starts as zeroes.
 * @unavailable: Why the view cannot run on this recording, or NULL if it can.
 * @sees_stores: From finish() on, whether a store would have been counted.
 * @entries: After finish(), the lines of the table in their order.
 * @table: The result.
 */
struct grouping {
	const struct view		*view;
	const struct analysis_options	*options;
	const struct recording		*recording;
	const struct access_sites	*sites;
	struct rows			rows;
	struct grouping			*lender, *companion;
	void				*state;
	const char			*unavailable;
	bool				sees_stores;
	struct entry			*entries;
	struct table			table;
};

/* What a summary takes from a view. */
enum in_summary {
	SUMMARY_NOTHING,
	SUMMARY_FINDINGS,
	SUMMARY_TABLE,
};

/**
 * struct view - One way to group samples.
 * @table: Its table with no rows yet: the name, which --by takes, the title and the columns.
 * @companion: The view of a second table, which @add fills too, or NULL.
 * @rows_of: A view that has the same rows. If that one runs before it, it lends them.
 * @in_summary: What a summary takes from it.
 * @in_cube: Whether the HTML page does without it, since its cube shows the same.
 * @estimates: Whether its rows get a level, a pattern and a footprint.
 * @reads_sites: Whether it needs the access sites, though its rows get none of that.
 * @needs_phases: Whether it needs the phases, which a summary always has.
 * @counts_stalls: Whether it counts the samples that have a field and no address too.
 * @on_any_thread: Whether @add and its kin may run on another thread, while the reader goes
 *	on. Beyond the grouping they must then read only what is fixed once an access points to
 *	it, and a process. So they can look up no name. See report/workers.h.
 * @needs: Those of PERF_SAMPLE_PHYS_ADDR, _CPU and _TIME that a sample must have.
 * @wants: The bits of enum access_want that it asks of the reader.
 * @row_type: The layout of its rows.
 * @state_size: The size of the grouping's state.
 * @start: Runs before the first sample. It may make the grouping unavailable.
 * @hash: Gives key__hash_bytes() of the key that @add will use, so that the row can
 *	be fetched ahead. That pays if there are very many rows.
 * @prefetch: Fetches the members and sketch counters that @add will need. Its row is likely
 *	the one of the access. It is NULL if that has none yet, or if there is no @hash.
 * @add: Counts one access. Without it, @finish makes the rows.
 * @finish: Runs after the last sample, before the rows are sorted.
 * @listed: Says whether a row is in the table. By default, all are.
 * @notable: Says whether a listed row matters to a summary too. By default, all do.
 * @describe: Adds the view's fields to those that all rows have.
 * @object_of: The object that @describe names. It saves time where many rows have one object.
 * @identify: Appends what names a row in other runs and builds; see struct table.
 * @conclude: Adds fields to the summary, and sentences to its notes.
 * @stop: Frees what the state and the rows point to.
 *
 * Of the functions, only @describe is required. Errors are -errno.
 */
struct view {
	struct table		table;
	const struct view	*companion;
	const struct view	*rows_of;
	enum in_summary		in_summary;
	bool			estimates, reads_sites, needs_phases;
	bool			in_cube;
	bool			counts_stalls;
	bool			on_any_thread;
	u64			needs;
	unsigned int		wants;
	struct row_type		row_type;
	size_t			state_size;

	int	(*start)(struct grouping *grouping);
	u64	(*hash)(const struct grouping *grouping, const struct access *access);
	void	(*prefetch)(const struct grouping *grouping, const struct row *row,
			    const struct access *access);
	int	(*add)(struct grouping *grouping, const struct access *access);
	int	(*finish)(struct grouping *grouping);
	bool	(*listed)(const struct row *row);
	bool	(*notable)(const struct row *row);
	void	(*describe)(const struct grouping *grouping, const struct entry *entry,
			    struct value *out);
	const struct object *(*object_of)(const struct row *row);
	int	(*identify)(const struct row *row, struct strbuf *name);
	void	(*conclude)(const struct grouping *grouping, struct value *summary,
			    struct value *notes);
	void	(*stop)(struct grouping *grouping);
};

/*
 * Makes the views of @file known. The linker gathers them, so they are listed, and
 * their tables come, in the order of the lines in Build.
 */
#define REGISTER_VIEWS(file, ...)						\
	extern const struct view *const views_##file[];				\
	const struct view *const views_##file[]					\
	__section("memloc_views") __aligned(sizeof(void *)) = { __VA_ARGS__ }

extern const struct view *const __start_memloc_views[], *const __stop_memloc_views[];

#define for_each_view(pos) \
	for (const struct view *const *pos = __start_memloc_views; pos < __stop_memloc_views; pos++)

#define COLUMN(path, heading) { path, heading, NULL }
#define COLUMNS(...)	__VA_ARGS__
#define COLUMN_SHARE	COLUMNS(COLUMN("share", "Share"), COLUMN("seconds", "Seconds"))
#define COLUMN_UNCOUNTED COLUMN("uncounted", "Uncounted")
#define COLUMN_SAMPLES	COLUMNS(COLUMN("samples", "Samples"), COLUMN_UNCOUNTED)
#define COLUMN_LATENCY	COLUMN("latency", "Latency (cycles)")
#define COLUMN_LEVEL	COLUMN("level", "Level")
#define COLUMN_ESTIMATES \
	COLUMNS(COLUMN("memory_bound_percent", "Lost"), COLUMN("fault_percent", "Faults"), \
		COLUMN("estimated_level", "Level"), COLUMN_LEVEL, COLUMN("pattern", "Pattern"), \
		COLUMN("hot_bytes", "Hot"))
#define COLUMN_OBJECT	{ "object", "Object", "[unknown]" }

/* The view that --by names, or NULL after a message that lists them. */
const struct view *view__find(const char *name);
/*
 * The view behind the formats that other viewers read. @by is "stack" for the stack
 * of the code, or "alloc" for that of the allocation. Returns NULL for anything else.
 *
 * Every sample is in one row. A row has "period", "comm", and "stack", whose frames go
 * from the innermost outward and have "label", "file", "line" and "binary". Where they
 * are known, it also has "object", "symbol", "site", "type", "field" and "data_level".
 */
const struct view *export_view__find(const char *by);

/* That of --source, which no other report has. */
extern const struct view view_source;

/* Returns NULL if memory runs out. */
struct grouping *grouping__new(const struct view *view, const struct analysis_options *options,
			       const struct recording *recording);
void grouping__delete(struct grouping *grouping);
int grouping__start(struct grouping *grouping);
/* Skips the accesses that lack what the view needs. */
int grouping__add(struct grouping *grouping, const struct access *accesses, size_t nr);
/* How many rows and members it has, with its companions. */
u64 grouping__nr_cells(const struct grouping *grouping);
/* That of the recorded machine's cache lines, which is at most MAX_LINE_SIZE. */
u32 grouping__line_size(const struct grouping *grouping);
/* Makes the table; for a summary, of just the notable rows. */
int grouping__finish(struct grouping *grouping);

#endif /* __PERF_MEMLOC_VIEW_H */
