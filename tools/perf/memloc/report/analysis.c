// SPDX-License-Identifier: GPL-2.0
/* Runs the views that a report needs over one pass of the recording. */
#include <errno.h>
#include <stdlib.h>
#include <linux/err.h>
#include "util/debug.h"
#include "memloc/estimate/judge.h"
#include "memloc/estimate/phase.h"
#include "memloc/findings/finding.h"
#include "memloc/findings/inquiry.h"
#include "memloc/read/heap_reader.h"
#include "memloc/read/limit.h"
#include "memloc/report/analysis.h"
#include "memloc/report/cube.h"
#include "memloc/report/summary.h"
#include "memloc/report/workers.h"
#include "memloc/views/uses.h"

#define MAX_ROWS	16000000
#define EXACT_ROWS	100000
/* Stacks share their outer calls, so each has only a few of its own. */
#define CALLS_PER_ROW	8

/**
 * struct analysis - The views of one report, at work.
 * @options: What the user asked for.
 * @reader: The source of the accesses.
 * @workers: While they are read, run the views that any thread can.
 * @max_rows: The limit on the rows and members of all views together.
 * @room: How many rows each view keeps before it admits only frequent keys, or 0 for all.
 * @started: Whether the views have been started.
 * @estimates: Whether any of them needs estimates, and so @sites.
 * @sites: What the estimates are made from.
 * @report: The result.
 * @nr_groupings: How many views run.
 * @groupings: Each of them, the main one first.
 */
struct analysis {
	const struct analysis_options	*options;
	struct reader			*reader;
	struct workers			*workers;
	struct limit			max_rows;
	u64				room;
	bool				started;
	bool				estimates;
	struct access_sites		sites;
	struct report			report;
	size_t				nr_groupings;
	struct grouping			*groupings[];
};

/* Whether the report takes at least @part from @view. */
static bool analysis__takes(const struct analysis *analysis, const struct view *view,
			    enum in_summary part)
{
	const struct analysis_options *options = analysis->options;

	if (options->scope == ANALYSIS_ALL_VIEWS)
		return !view->in_cube;
	return view == options->view ||
	       (options->scope != ANALYSIS_ONE_VIEW && view->in_summary >= part);
}

static int analysis__add_view(struct analysis *analysis, const struct view *view)
{
	struct grouping *grouping = grouping__new(view, analysis->options,
						  reader__recording(analysis->reader));

	if (!grouping)
		return -ENOMEM;
	for (struct grouping *each = grouping; each; each = each->companion)
		rows__bound(&each->rows, analysis->room);
	for (size_t i = 0; i < analysis->nr_groupings; i++) {
		if (analysis->groupings[i]->view == view->rows_of)
			grouping->lender = analysis->groupings[i];
	}
	analysis->groupings[analysis->nr_groupings++] = grouping;
	analysis->estimates |= view->estimates || view->reads_sites;
	return 0;
}

static bool grouping__counts(const struct grouping *grouping)
{
	return !grouping->unavailable && !grouping->lender && grouping->view->add;
}

/* Not before the first sample: a pipe brings its events and topology as records. */
static int analysis__start(struct analysis *analysis)
{
	const struct grouping *main = analysis->groupings[0];

	if (analysis->started)
		return 0;
	analysis->started = true;
	for (size_t i = 0; i < analysis->nr_groupings; i++) {
		struct grouping *grouping = analysis->groupings[i];
		int err;

		grouping->sites = analysis->estimates ? &analysis->sites : NULL;
		err = grouping__start(grouping);
		if (err)
			return err;
		if (analysis->workers && grouping__counts(grouping) &&
		    grouping->view->on_any_thread)
			workers__take(analysis->workers, grouping);
	}
	if (main->unavailable) {
		pr_err("Cannot report by %s: %s\n", main->view->table.name, main->unavailable);
		return -EINVAL;
	}
	return 0;
}

static int analysis__consume(struct access *accesses, size_t nr, void *arg)
{
	struct analysis *analysis = arg;
	int err = analysis__start(analysis);
	u64 cells = analysis->sites.rows.nr_cells;

	if (!err && analysis->estimates)
		err = access_sites__add(&analysis->sites, accesses, nr);
	for (size_t i = 0; !err && i < analysis->nr_groupings; i++) {
		struct grouping *grouping = analysis->groupings[i];

		if (!grouping__counts(grouping) || grouping->view->on_any_thread)
			continue;
		err = grouping__add(grouping, accesses, nr);
		cells += grouping__nr_cells(grouping);
	}
	return err ?: workers__add(analysis->workers, accesses, nr, cells);
}

static int analysis__catch_up(void *arg)
{
	struct analysis *analysis = arg;

	return workers__catch_up(analysis->workers);
}

static int analysis__read(struct analysis *analysis)
{
	const struct view *main = analysis->options->view;
	int err = analysis__add_view(analysis, main);
	unsigned int wants = main->wants;

	for_each_view(view) {
		if (err || *view == main || !analysis__takes(analysis, *view, SUMMARY_FINDINGS))
			continue;
		err = analysis__add_view(analysis, *view);
		wants |= (*view)->wants;
	}
	if (!err && analysis->options->scope == ANALYSIS_ALL_VIEWS) {
		err = analysis__add_view(analysis, &view_uses);
		wants |= view_uses.wants;
	}
	if (analysis->estimates)
		wants |= ACCESS_SITES_WANT;
	if (analysis->options->scope != ANALYSIS_ONE_VIEW)
		wants |= WANT_STACK;
	if (err)
		return err;

	analysis->workers = workers__new(analysis->nr_groupings, &analysis->max_rows);
	if (!analysis->workers)
		return -ENOMEM;
	reader__before_changes(analysis->reader, analysis__catch_up);
	err = reader__read(analysis->reader, wants, analysis__consume, analysis);
	workers__delete(analysis->workers);
	analysis->workers = NULL;
	return err;
}

/* One view alone has only the findings that it shows. That of the heap shows all of them. */
static bool analysis__searches_sites(const struct analysis *analysis)
{
	return analysis->options->scope != ANALYSIS_ONE_VIEW ||
	       analysis->options->view->table.leads;
}

static void analysis__find(struct analysis *analysis, struct value *notes)
{
	struct inquiry inquiry = {
		.recording = reader__recording(analysis->reader),
		.options = analysis->options,
		.sites = analysis__searches_sites(analysis) ? &analysis->sites : NULL,
	};

	inquiry__run(&inquiry, analysis->groupings, analysis->nr_groupings);
	findings__publish(&inquiry, analysis->report.summary, notes);
	if (analysis->options->scope == ANALYSIS_ALL_VIEWS)
		report__add_cube(&analysis->report, &inquiry,
				 analysis->groupings[analysis->nr_groupings - 1], notes);
	inquiry__exit(&inquiry);
}

static int analysis__find_phases(struct analysis *analysis)
{
	const struct analysis_options *options = analysis->options;

	if (options->scope != ANALYSIS_SUMMARY && options->scope != ANALYSIS_ALL_VIEWS &&
	    !options->view->needs_phases && !options->read.filter.phase)
		return 0;
	return access_sites__find_phases(&analysis->sites);
}

static int analysis__finish(struct analysis *analysis)
{
	const struct recording *recording = reader__recording(analysis->reader);
	struct report *report = &analysis->report;
	struct value *notes, *unavailable, *partial;
	int err;

	/* The code alone tells a field, so for those views a bare timer will do. */
	if (!recording->has_addresses && !(analysis->options->view->counts_stalls &&
					   recording->sources && recording->sources->stalls)) {
		pr_err("%s has no data addresses. Record them with: perf mem record -- COMMAND\n",
		       recording->path);
		return -EINVAL;
	}
	err = analysis__start(analysis) ?: heap_reader__sum_up(recording->heap) ?:
	      access_sites__judge(&analysis->sites) ?: analysis__find_phases(analysis);
	if (err)
		return err;

	report->tables = calloc(2 * analysis->nr_groupings, sizeof(*report->tables));
	if (!report->tables)
		return -ENOMEM;
	report->name = analysis->options->scope == ANALYSIS_SUMMARY ? "summary" :
		       analysis->options->view->table.name;
	report__summarize(report, recording, analysis->groupings[0]->sites, &notes);
	if (analysis->sites.too_rare)
		value__textf(notes, NULL,
			     "%llu samples have an unknown level: there were too many pairs of instruction and data to keep the rare ones. 'perf config mem.exact-rows' makes room.",
			     (unsigned long long)analysis->sites.too_rare);
	unavailable = value__record(report->summary, "unavailable");
	partial = value__record(report->summary, "partial");
	for (size_t i = 0; i < analysis->nr_groupings; i++) {
		struct grouping *grouping = analysis->groupings[i];
		const struct view *view = grouping->view;
		bool shown = analysis__takes(analysis, view, SUMMARY_TABLE);

		if (grouping->unavailable) {
			value__text(unavailable, view->table.name, grouping->unavailable);
			continue;
		}
		err = grouping__finish(grouping);
		if (err)
			return err;
		if (shown)
			report->tables[report->nr_tables++] = &grouping->table;
		if (shown && grouping->companion && analysis->options->scope != ANALYSIS_SUMMARY)
			report->tables[report->nr_tables++] = &grouping->companion->table;
		/* A view's notes are about its table. */
		describe_bounds(partial, shown ? notes : NULL, view->table.name, &grouping->rows);
		if (view->conclude)
			view->conclude(grouping, report->summary, shown ? notes : NULL);
	}
	analysis__find(analysis, notes);
	if (analysis->options->brief)
		report__make_brief(report);
	return value__complete(report->summary) && value__complete(report->overview) ? 0 : -ENOMEM;
}

static void analysis__choose_room(struct analysis *analysis)
{
	size_t top = analysis->options->top;
	struct limit exact;

	limit__init(&exact, "rows", "mem.exact-rows", EXACT_ROWS);
	if (top && top < analysis->max_rows.max)
		analysis->room = max_t(u64, exact.max, 4 * top);
	rows__bound(&analysis->sites.rows, analysis->room);
	reader__bound_stacks(analysis->reader, CALLS_PER_ROW * analysis->room);
}

struct analysis *analysis__run(const struct analysis_options *options)
{
	size_t nr_views = __stop_memloc_views - __start_memloc_views + 1;
	struct analysis *analysis = calloc(1, sizeof(*analysis) +
					      nr_views * sizeof(analysis->groupings[0]));
	struct reader *reader = analysis ? reader__new(&options->read) : ERR_PTR(-ENOMEM);
	int err = PTR_ERR_OR_ZERO(reader);

	if (!err) {
		analysis->options = options;
		analysis->reader = reader;
		access_sites__init(&analysis->sites, reader__recording(reader));
		limit__init(&analysis->max_rows, "rows", "mem.max-rows", MAX_ROWS);
		analysis__choose_room(analysis);
		err = analysis__read(analysis) ?: analysis__finish(analysis);
	}
	if (!err)
		return analysis;

	if (err == -ENOMEM)
		pr_err("Not enough memory for the report.\n");
	analysis__delete(analysis);
	return NULL;
}

const struct report *analysis__report(const struct analysis *analysis)
{
	return &analysis->report;
}

const struct grouping *analysis__main(const struct analysis *analysis)
{
	return analysis->groupings[0];
}

void analysis__delete(struct analysis *analysis)
{
	if (!analysis)
		return;
	value__delete(analysis->report.summary);
	value__delete(analysis->report.overview);
	value__delete(analysis->report.closing);
	value__delete(analysis->report.cube);
	free(analysis->report.tables);
	for (size_t i = 0; i < analysis->nr_groupings; i++)
		grouping__delete(analysis->groupings[i]);
	access_sites__forget_phases(&analysis->sites);
	access_sites__exit(&analysis->sites);
	if (analysis->reader)
		reader__delete(analysis->reader);
	free(analysis);
}
