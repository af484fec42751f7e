// SPDX-License-Identifier: GPL-2.0
/* Compares two recordings: checks that they measure the same, and lists what changed. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include "util/debug.h"
#include "util/evsel.h"
#include "memloc/diff/change.h"
#include "memloc/diff/comparison.h"
#include "memloc/diff/outcome.h"
#include "memloc/report/analysis.h"
#include "memloc/report/phase_choice.h"

#define CHANGE_COLUMNS								\
	COLUMNS(COLUMN("old_seconds", "Old s"), COLUMN("new_seconds", "New s"),	\
		COLUMN("change_seconds", "Change s"), COLUMN("old_events", "Old"),	\
		COLUMN("new_events", "New"), COLUMN("change_percent", "Change"),	\
		COLUMN("status", "Status"))

/**
 * struct comparable - A view whose rows can be found again in another recording.
 * @name: What --by takes.
 * @naming: The fields of the view that say what a row is about.
 * @columns: The fields to show as text.
 */
static const struct comparable {
	const char		*name;
	const char		*naming[4];
	const struct column	*columns;
} comparables[] = {
	{ "function", { "function", "binary" }, (const struct column[]){
		CHANGE_COLUMNS, COLUMN("binary", "Binary"),
		{ "function", "Function", "[no symbol]" }, {} } },
	{ "code", { "function", "code", "source", "binary" }, (const struct column[]){
		CHANGE_COLUMNS, COLUMN("source", "Source"), COLUMN("old_source", "Was"),
		{ "code", "Function", "[unknown]" }, {} } },
	{ "symbol", { "symbol", "object" }, (const struct column[]){
		CHANGE_COLUMNS, { "symbol", "Variable", "[no symbol]" }, COLUMN_OBJECT, {} } },
	{ "object", { "object", "kind" }, (const struct column[]){
		CHANGE_COLUMNS, COLUMN("kind", "Kind"), COLUMN_OBJECT, {} } },
	{ "alloc", { "site", "label", "function", "source" }, (const struct column[]){
		CHANGE_COLUMNS, COLUMN("old_source", "Was"),
		{ "label", "Allocated at", "[unknown]" }, {} } },
	{ "type", { "type", "label" }, (const struct column[]){
		CHANGE_COLUMNS, { "label", "Type", "[unknown]" }, {} } },
	{ "field", { "type", "field", "via", "label" }, (const struct column[]){
		CHANGE_COLUMNS, COLUMN("via", "Reached through"),
		{ "label", "Field", "[unknown]" }, {} } },
};

/**
 * struct comparison - Two recordings, read and paired up.
 * @asked: What to compare.
 * @by: The view that they are compared by.
 * @options: What each analysis was asked for.
 * @analyses: The two analyses. The pairs point into their tables.
 * @runs: What is said of each as a whole.
 * @phases: What --phase has chosen in each.
 * @builds: What became of their binaries.
 * @pairs: The rows of the result, the largest change first.
 * @section: All of those rows.
 * @table: The same, for the formats.
 * @tables: The list that has just @table.
 * @report: The result.
 * @gate: What --fail-if-slower makes of it.
 */
struct comparison {
	const struct comparison_options *asked;
	const struct comparable	*by;
	struct analysis_options	options[NR_SIDES];
	struct analysis		*analyses[NR_SIDES];
	struct run		runs[NR_SIDES];
	struct phase_choice	phases[NR_SIDES];
	struct builds		builds;
	struct pair		*pairs;
	struct section		section;
	struct table		table;
	const struct table	*tables[1];
	struct report		report;
	enum gate_result	gate;
};

static const struct comparable *comparable__find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(comparables); i++) {
		if (!strcasecmp(name, comparables[i].name))
			return &comparables[i];
	}
	pr_err("Cannot compare by '%s'. Here --by takes one of:", name);
	for (size_t i = 0; i < ARRAY_SIZE(comparables); i++)
		pr_err(" %s", comparables[i].name);
	pr_err("\n");
	return NULL;
}

static int comparison__read(struct comparison *comparison, enum side side)
{
	const struct read_options *input = &comparison->asked->inputs[side];
	struct analysis_options *options = &comparison->options[side];
	struct run *run = &comparison->runs[side];

	*options = (struct analysis_options){
		.read = *input,
		.scope = ANALYSIS_WITH_FINDINGS,
		.view = view__find(comparison->by->name),
	};
	if (options->view && !read_options__choose_phase(&options->read, &comparison->phases[side]))
		comparison->analyses[side] = analysis__run(options);
	if (!comparison->analyses[side]) {
		pr_err("So %s cannot be compared.\n", input->input);
		return -EINVAL;
	}

	run->name = comparison->asked->names[side];
	run->work = comparison->asked->work[side];
	run->overview = analysis__report(comparison->analyses[side])->overview;
	run->recording = analysis__main(comparison->analyses[side])->recording;
	run->summary = analysis__report(comparison->analyses[side])->summary;
	run->source = run->recording->main_source;
	if (run->source && run->source->period)
		return 0;
	if (comparison->asked->timed)
		return -ENODATA;
	pr_err("%s has no samples to compare%s.\n", input->input,
	       run->recording->filtered ? " that pass the filters" : "");
	/* They list what a filter could have matched. */
	value__for_each(note, value__find(run->summary, "notes"))
		comparison->asked->say(note->text);
	return -EINVAL;
}

/* Of several events, the new recording's main one need not be the old one's. */
static const struct source *find_namesake(const struct run *run, const struct source *wanted)
{
	recording__for_each_source(source, run->recording) {
		if (source->period && !strcmp(source__event(source), source__event(wanted)))
			return source;
	}
	return run->source;
}

static int check_sources(const struct run runs[NR_SIDES])
{
	const struct source *old = runs[OLD].source, *new = runs[NEW].source;
	const struct perf_event_attr *a = &old->evsel->core.attr, *b = &new->evsel->core.attr;
	const char *why = NULL;

	if (old->kind != new->kind || a->config != b->config || a->config1 != b->config1) {
		pr_err("The recordings measure different things.\n");
		for (const struct run *run = runs; run < runs + NR_SIDES; run++)
			pr_err("  %s has %s: %s\n", run->recording->path,
			       source__event(run->source), source__measures(run->source));
		return -EINVAL;
	}
	if (a->exclude_kernel != b->exclude_kernel)
		why = "Only one has kernel time. Record both as one user, or both with -U.";
	else if (old->sampled_ops != new->sampled_ops)
		why = "They kept different kinds of access. Record both with the same -t.";
	if (why)
		pr_err("The recordings measure different things. %s\n", why);
	return why ? -EINVAL : 0;
}

/* A change can add a phase or shrink one to nothing, which gives the others new numbers. */
static int comparison__check_phases(const struct comparison *comparison)
{
	const struct phase_choice *old = &comparison->phases[OLD], *new = &comparison->phases[NEW];

	if (comparison->asked->pairs_phases || old->nr_phases == new->nr_phases ||
	    !strcmp(old->label, new->label))
		return 0;
	pr_err("The recordings have %zu and %zu phases, and those with this number run different code. Look at 'perf mem report --by phase' of each, and give --phase OLD,NEW.\n",
	       old->nr_phases, new->nr_phases);
	return -EINVAL;
}

static const char *pair__status(const struct pair *pair)
{
	bool significant = change__is_significant(pair->side);

	if (!pair->side[OLD].samples)
		return significant ? "new" : "new, noise";
	if (!pair->side[NEW].samples)
		return significant ? "gone" : "gone, noise";
	return !significant ? "noise" : change__size(pair->side) < 0 ? "less" : "more";
}

/* The view's row for one side, or NULL if that has none that is worth naming. */
static struct value *comparison__row(const struct comparison *comparison, const struct pair *pair,
				     enum side side, struct value *out)
{
	const struct table *table = &analysis__main(comparison->analyses[side])->table;

	if (!pair->named || !pair->side[side].samples)
		return NULL;
	return value__require(out, table->row(table, pair->side[side].row));
}

static struct value *comparison__describe(const struct table *table, size_t index)
{
	const struct comparison *comparison = table->priv;
	const struct pair *pair = &comparison->pairs[index];
	const char * const *naming = comparison->by->naming;
	struct value *out = value__new();
	struct value *old = comparison__row(comparison, pair, OLD, out);
	struct value *new = comparison__row(comparison, pair, NEW, out);
	const char *was = value__text_at(old, "source"), *is = value__text_at(new, "source");

	for (size_t i = 0; i < ARRAY_SIZE(comparison->by->naming) && naming[i]; i++) {
		value__copy_field(out, new ?: old, naming[i]);
		if (!strcmp(naming[i], "source"))
			value__text(out, "old_source", was && is && strcmp(was, is) ? was : NULL);
	}
	change__describe(pair->side, source__measures_time(comparison->runs[NEW].source),
			 comparison->runs[NEW].work, out);
	value__percent(out, "change_percent", change__size(pair->side), pair->side[OLD].period);
	value__flag(out, "significant", change__is_significant(pair->side));
	value__text(out, "status", pair__status(pair));
	value__delete(old);
	value__delete(new);
	if (value__complete(out))
		return out;
	value__delete(out);
	return NULL;
}

static int pair__cmp(const void *first, const void *second)
{
	const struct pair *a = first, *b = second;
	double x = fabs(change__size(a->side)), y = fabs(change__size(b->side));

	return (x < y) - (x > y) ?: (a->side[NEW].row > b->side[NEW].row) -
				    (a->side[NEW].row < b->side[NEW].row);
}

static int comparison__pair_up(struct comparison *comparison)
{
	const struct run *runs = comparison->runs;
	const struct grouping *const groupings[NR_SIDES] = {
		analysis__main(comparison->analyses[OLD]),
		analysis__main(comparison->analyses[NEW]),
	};
	const struct source *const sources[NR_SIDES] = { runs[OLD].source, runs[NEW].source };
	ssize_t nr = builds__init(&comparison->builds, runs[OLD].recording->binaries,
				  runs[NEW].recording->binaries) ?:
		     pairs__find(groupings, sources, &comparison->builds, &comparison->pairs);

	if (nr < 0)
		return nr;
	for (struct pair *pair = comparison->pairs; pair < comparison->pairs + nr; pair++) {
		for (int side = OLD; side < NR_SIDES; side++)
			pair->side[side] = cost__per_unit(pair->side[side], runs[side].work);
	}
	qsort(comparison->pairs, nr, sizeof(*comparison->pairs), pair__cmp);
	comparison->section = (struct section){ source__event(sources[NEW]), 0, nr };
	comparison->table.if_empty = groupings[NEW]->table.if_empty;
	comparison->table.nr_sections = !!nr;
	comparison->table.nr_rows = nr;
	return 0;
}

static int comparison__read_both(struct comparison *comparison)
{
	const struct read_options *inputs = comparison->asked->inputs;
	struct run *runs = comparison->runs;
	int err = !inputs[OLD].input || !inputs[NEW].input ? -ENODATA :
		  comparison__read(comparison, OLD) ?: comparison__read(comparison, NEW);

	if (err)
		return err;
	runs[NEW].source = find_namesake(&runs[NEW], runs[OLD].source);
	return check_sources(runs) ?: comparison__check_phases(comparison) ?:
	       comparison__pair_up(comparison);
}

static int comparison__make(struct comparison *comparison)
{
	const struct comparison_options *asked = comparison->asked;
	struct report *report = &comparison->report;
	int err;

	comparison->table = (struct table){
		.name = comparison->by->name,
		.title = asked->work[OLD] ? "What changed most, for a unit of work" :
					    "What changed most",
		.if_empty = "There are no samples to explain it by.",
		.columns = comparison->by->columns,
		.sections = &comparison->section,
		.row = comparison__describe,
		.priv = comparison,
	};
	comparison->tables[0] = &comparison->table;
	err = comparison__read_both(comparison);
	/* Repeated runs prove a change, whether or not anything explains it. */
	if (err && !asked->timed)
		return err;

	*report = (struct report){
		.name = "diff", .tables = comparison->tables, .nr_tables = 1,
		.summary = value__new(), .overview = value__new(), .closing = value__new(),
	};
	comparison->gate = asked->timed ? judge_trial(report, asked->timed, asked->limit) :
					  judge_recordings(report, comparison->runs, asked->limit);
	if (err)
		value__list(report->summary, "notes");
	else
		outcome__explain(report, comparison->runs, &comparison->builds);
	value__text(report->summary, "by", comparison->by->name);
	return value__complete(report->summary) && value__complete(report->overview) &&
	       value__complete(report->closing) ? 0 : -ENOMEM;
}

int comparison__check_view(const char *by)
{
	return comparable__find(by) ? 0 : -EINVAL;
}

struct comparison *comparison__run(const struct comparison_options *options)
{
	struct comparison *comparison = calloc(1, sizeof(*comparison));
	int err = -ENOMEM;

	if (comparison) {
		comparison->asked = options;
		comparison->by = comparable__find(options->by);
		err = comparison->by ? comparison__make(comparison) : -EINVAL;
	}
	if (!err)
		return comparison;
	if (err == -ENOMEM)
		pr_err("Not enough memory for the comparison.\n");
	comparison__delete(comparison);
	return NULL;
}

const struct report *comparison__report(const struct comparison *comparison)
{
	return &comparison->report;
}

enum gate_result comparison__gate(const struct comparison *comparison)
{
	return comparison->gate;
}

void comparison__delete(struct comparison *comparison)
{
	if (!comparison)
		return;
	value__delete(comparison->report.summary);
	value__delete(comparison->report.overview);
	value__delete(comparison->report.closing);
	free(comparison->pairs);
	builds__exit(&comparison->builds);
	analysis__delete(comparison->analyses[NEW]);
	analysis__delete(comparison->analyses[OLD]);
	free(comparison);
}
