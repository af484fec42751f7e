// SPDX-License-Identifier: GPL-2.0
/* Runs the views that a report needs over one pass of the recording. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"
#include "memloc/read/reader.h"
#include "memloc/views/view.h"

#define MAX_ROWS	16000000

/* What a summary takes from a view. */
enum in_summary { NOTHING, FINDINGS, TABLE };

static const struct {
	const struct view	*view;
	enum in_summary		in_summary;
} views[] = {
	{ &view_object,		TABLE },
	{ &view_symbol,		TABLE },
	{ &view_code,		TABLE },
	{ &view_line,		TABLE },
	{ &view_page,		FINDINGS },
	{ &view_shared,		NOTHING },	/* the page view finds the same */
	{ &view_phys,		NOTHING },
	{ &view_node,		FINDINGS },
	{ &view_channel,	FINDINGS },
	{ &view_set,		FINDINGS },
	{ &view_heat,		NOTHING },
	{ &view_heat_phys,	NOTHING },
};

struct analysis {
	struct reader			reader;
	const struct analysis_options	*options;
	struct limit			max_rows;
	struct tally			*tallies[ARRAY_SIZE(views)];	/* the main one first */
	bool				shown[ARRAY_SIZE(views)];
	size_t				nr_tallies;
	struct report			report;
};

const struct view *view__find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		if (!strcasecmp(name, views[i].view->name))
			return views[i].view;
	}
	pr_err("There is no view '%s'. --by takes one of:", name);
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		pr_err(" %s", views[i].view->name);
	pr_err("\n");
	return NULL;
}

static int analysis__add_view(struct analysis *analysis, const struct view *view, bool shown)
{
	struct tally *tally = tally__new(view, analysis->options, analysis->reader.session);

	if (!tally)
		return -ENOMEM;
	analysis->shown[analysis->nr_tallies] = shown;
	analysis->tallies[analysis->nr_tallies++] = tally;
	analysis->reader.needs_site |= view->needs_site;
	return 0;
}

static int analysis__add_views(struct analysis *analysis)
{
	const struct analysis_options *options = analysis->options;
	bool all = options->scope == ANALYSIS_ALL_VIEWS;
	int err = analysis__add_view(analysis, options->view, true);

	for (size_t i = 0; !err && options->scope != ANALYSIS_ONE_VIEW && i < ARRAY_SIZE(views);
	     i++) {
		if (views[i].view != options->view && (all || views[i].in_summary != NOTHING))
			err = analysis__add_view(analysis, views[i].view,
						 all || views[i].in_summary == TABLE);
	}
	return err;
}

/* Why no event of the recording can serve @view, or NULL if one can. */
static const char *missing_field(const struct view *view, struct evlist *evlist)
{
	struct evsel *evsel;
	u64 missing = view->needs;

	evlist__for_each_entry(evlist, evsel) {
		u64 has = evsel->core.attr.sample_type;

		if ((has & PERF_SAMPLE_ADDR) && !evsel__is_dummy_event(evsel))
			missing &= ~has;
	}
	if ((missing & PERF_SAMPLE_PHYS_ADDR) && (missing & PERF_SAMPLE_CPU))
		return "it needs frames and CPUs. Record with: --phys-data --sample-cpu";
	if (missing & PERF_SAMPLE_PHYS_ADDR)
		return "it needs physical addresses. Record with: perf mem record --phys-data (-p)";
	if (missing & PERF_SAMPLE_CPU)
		return "it needs each sample's CPU. Record with: --sample-cpu";
	if (missing & PERF_SAMPLE_TIME)
		return "it needs each sample's time. Record with: --timestamp";
	return NULL;
}

/* Not before the first sample: a pipe brings its events and topology as records. */
static int analysis__start(struct analysis *analysis)
{
	struct tally *main = analysis->tallies[0];

	for (size_t i = 0; i < analysis->nr_tallies; i++) {
		struct tally *tally = analysis->tallies[i];
		int err = 0;

		tally->started = true;
		tally->unavailable = missing_field(tally->view, analysis->reader.session->evlist);
		if (!tally->unavailable && tally->view->start)
			err = tally->view->start(tally);
		if (err)
			return err;
	}
	if (main->unavailable) {
		pr_err("Cannot report by %s: %s\n", main->view->name, main->unavailable);
		return -EINVAL;
	}
	return 0;
}

static int analysis__deliver(struct reader *reader, const struct access *accesses, size_t nr)
{
	struct analysis *analysis = container_of(reader, struct analysis, reader);
	int err = analysis->tallies[0]->started ? 0 : analysis__start(analysis);
	u64 rows = 0;

	for (size_t i = 0; !err && i < analysis->nr_tallies; i++) {
		struct tally *tally = analysis->tallies[i];

		if (!tally->unavailable)
			err = tally__add(tally, accesses, nr);
		rows += tally->nr_cells + (tally->companion ? tally->companion->nr_cells : 0);
	}
	return err ?: limit__check(&analysis->max_rows, rows);
}

static bool has_data_addresses(const struct reader *reader)
{
	struct evsel *evsel;

	for (const struct source *source = reader->sources; source; source = source->next) {
		if (source->gives_addresses)
			return true;
	}
	/* A program can end before its first sample. */
	evlist__for_each_entry(reader->session->evlist, evsel) {
		if (!reader->sources && (evsel->core.attr.sample_type & PERF_SAMPLE_ADDR))
			return true;
	}
	return false;
}

static int analysis__finish_tally(struct analysis *analysis, struct tally *tally, bool shown)
{
	bool brief = analysis->options->scope == ANALYSIS_SUMMARY;
	struct report *report = &analysis->report;
	int err = 0;

	for (const struct source *source = analysis->reader.sources; source; source = source->next)
		tally->sees_stores |= source->sees_stores;
	if (analysis->options->filter.ops == ACCESS_LOAD && !tally->view->needs_all_types)
		tally->sees_stores = false;

	if (tally->view->finish)
		err = tally->view->finish(tally);
	if (!err)
		err = tally__sort(tally, brief);
	if (!err && shown)
		report->tables[report->nr_tables++] = &tally->table;
	if (!err && tally->companion)
		err = analysis__finish_tally(analysis, tally->companion, shown && !brief);
	return err;
}

static int analysis__finish(struct analysis *analysis)
{
	struct report *report = &analysis->report;
	struct value *findings, *notes, *unavailable;
	int err;

	if (!has_data_addresses(&analysis->reader)) {
		pr_err("%s has no data addresses. Record them with: perf mem record -- COMMAND\n",
		       analysis->reader.data.path);
		return -EINVAL;
	}
	err = analysis->tallies[0]->started ? 0 : analysis__start(analysis);
	if (err)
		return err;

	report->name = analysis->options->scope == ANALYSIS_SUMMARY ? "summary" :
								      analysis->options->view->name;
	reader__summarize(&analysis->reader, report, &findings, &notes);
	unavailable = value__record(report->summary, "unavailable");
	for (size_t i = 0; i < analysis->nr_tallies; i++) {
		struct tally *tally = analysis->tallies[i];

		if (tally->unavailable) {
			value__text(unavailable, tally->view->name, tally->unavailable);
			continue;
		}
		err = analysis__finish_tally(analysis, tally, analysis->shown[i]);
		if (err)
			return err;
		/* A view's notes are about its table. */
		if (tally->view->conclude)
			tally->view->conclude(tally, report->summary, findings,
					      analysis->shown[i] ? notes : NULL);
	}
	return value__complete(report->summary) && value__complete(report->overview) ? 0 : -ENOMEM;
}

struct analysis *analysis__run(const struct analysis_options *options)
{
	struct analysis *analysis = calloc(1, sizeof(*analysis));
	int err = -ENOMEM;

	if (analysis) {
		analysis->options = options;
		analysis->max_rows = (struct limit){ "rows", "mem.max-rows", MAX_ROWS };
		limit__configure(&analysis->max_rows);
		err = reader__open(&analysis->reader, options);
		analysis->reader.deliver = analysis__deliver;
	}
	if (!err)
		err = analysis__add_views(analysis) ?: reader__read(&analysis->reader) ?:
		      analysis__finish(analysis);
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

void analysis__delete(struct analysis *analysis)
{
	if (!analysis)
		return;
	value__delete(analysis->report.summary);
	value__delete(analysis->report.overview);
	for (size_t i = 0; i < analysis->nr_tallies; i++)
		tally__delete(analysis->tallies[i]);
	reader__close(&analysis->reader);
	free(analysis);
}
