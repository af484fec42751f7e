// SPDX-License-Identifier: GPL-2.0
/* Runs one view: hands it the accesses, and makes a table of its rows. */
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <linux/log2.h>
#include "util/debug.h"
#include "util/env.h"
#include "memloc/estimate/estimate.h"
#include "memloc/views/describe.h"
#include "memloc/views/view.h"

/* A row with a smaller share of the samples is noise in a summary. */
#define NOTABLE_SHARE	0.005

const struct view *view__find(const char *name)
{
	for_each_view(view) {
		if (!strcasecmp(name, (*view)->table.name))
			return *view;
	}
	pr_err("There is no view '%s'. --by takes one of:", name);
	for_each_view(view)
		pr_err(" %s", (*view)->table.name);
	pr_err("\n");
	return NULL;
}

static u64 view__usable_samples(const struct view *view, const struct source *source)
{
	if (view->needs & PERF_SAMPLE_PHYS_ADDR)
		return source->with_phys;
	return source->with_address + (view->counts_stalls ? source->stalls : 0);
}

static struct value *grouping__describe(const struct table *table, size_t index)
{
	const struct grouping *grouping = table->priv;
	const struct entry *entry = &grouping->entries[index];
	const struct source *source = entry->counts->source;
	const struct view *view = grouping->view;
	struct value *out = value__new();

	describe_counts(out, entry->row, entry->counts, view__usable_samples(view, source));
	if (rows__are_partial(&(grouping->lender ?: grouping)->rows))
		value__count(out, "uncounted", entry->row->admission.uncounted);
	describe_time(out, source, entry->counts->period);
	if (view->estimates)
		describe_estimate(out, entry->counts, grouping->sites);
	view->describe(grouping, entry, out);
	if (value__complete(out))
		return out;
	value__delete(out);
	return NULL;
}

static int grouping__identify(const struct table *table, size_t index, struct strbuf *name)
{
	const struct grouping *grouping = table->priv;
	const struct view *view = grouping->view;

	return view->identify ? view->identify(grouping->entries[index].row, name) : -ENOENT;
}

static u64 grouping__object_id(const struct table *table, size_t index)
{
	const struct grouping *grouping = table->priv;

	return object__number(grouping->view->object_of(grouping->entries[index].row));
}

struct grouping *grouping__new(const struct view *view, const struct analysis_options *options,
			       const struct recording *recording)
{
	/* The next grouping may run on another core, so it must not be in the same cache line. */
	struct grouping *grouping = calloc(1, sizeof(*grouping) + view->state_size +
					      2 * HOST_LINE_SIZE);

	if (!grouping)
		return NULL;
	grouping->view = view;
	grouping->options = options;
	grouping->recording = recording;
	rows__init(&grouping->rows, &view->row_type);
	grouping->rows.follow_sites = view->estimates;
	grouping->rows.skip_levels = options->scope == ANALYSIS_SUMMARY &&
				     view->in_summary != SUMMARY_TABLE;
	grouping->state = grouping + 1;
	grouping->table = view->table;
	grouping->table.if_empty = view->table.if_empty ?: "No sample has a data address.";
	grouping->table.row = grouping__describe;
	grouping->table.identify = grouping__identify;
	grouping->table.object_id = view->object_of ? grouping__object_id : NULL;
	grouping->table.priv = grouping;

	if (view->companion) {
		grouping->companion = grouping__new(view->companion, options, recording);
		if (!grouping->companion) {
			free(grouping);
			return NULL;
		}
	}
	return grouping;
}

void grouping__delete(struct grouping *grouping)
{
	if (!grouping)
		return;
	if (grouping->view->stop)
		grouping->view->stop(grouping);
	rows__exit(&grouping->rows);
	grouping__delete(grouping->companion);
	free(grouping->table.sections);
	free(grouping->entries);
	free(grouping);
}

u32 grouping__line_size(const struct grouping *grouping)
{
	const struct perf_env *env = grouping->recording->env;
	u32 size = env->caches_cnt ? env->caches[0].line_size : 0;

	return is_power_of_2(size) && size >= 16 && size <= MAX_LINE_SIZE ? size : 64;
}

/* What to tell a user whose recording lacks the fields in @missing. */
static const char *missing_field(u64 missing)
{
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

int grouping__start(struct grouping *grouping)
{
	const struct view *view = grouping->view;

	grouping->unavailable = missing_field(view->needs & ~grouping->recording->sample_type);
	return !grouping->unavailable && view->start ? view->start(grouping) : 0;
}

static bool view__can_use(const struct view *view, const struct access *access)
{
	u64 has = access->source->sample_type & ~(access->phys ? 0 : PERF_SAMPLE_PHYS_ADDR);

	return !(view->needs & ~has) && access__is_wanted(access, view->wants);
}

static void grouping__look_ahead(struct grouping *grouping, struct lookahead *ahead, ssize_t at)
{
	const struct view *view = grouping->view;
	const struct access *access;
	const struct row *row;

	if (at + LOOKAHEAD < (ssize_t)ahead->nr)
		lookahead__slot(ahead, at, view->hash(grouping, &ahead->accesses[at + LOOKAHEAD]));
	lookahead__row(ahead, at);
	access = lookahead__members(ahead, at, &row);
	if (access && view->prefetch)
		view->prefetch(grouping, row, access);
}

int grouping__add(struct grouping *grouping, const struct access *accesses, size_t nr)
{
	struct lookahead ahead = { .rows = &grouping->rows, .accesses = accesses, .nr = nr };
	const struct view *view = grouping->view;
	bool looks_ahead = view->hash && lookahead__pays(&grouping->rows);
	int err = 0;

	for (ssize_t at = -LOOKAHEAD; !err && at < (ssize_t)nr; at++) {
		if (looks_ahead)
			grouping__look_ahead(grouping, &ahead, at);
		else if (!view->hash && view->prefetch && (size_t)(at + LOOKAHEAD_STEP) < nr)
			view->prefetch(grouping, NULL, &accesses[at + LOOKAHEAD_STEP]);
		if (at >= 0 && view__can_use(view, &accesses[at]))
			err = view->add(grouping, &accesses[at]);
	}
	return err;
}

u64 grouping__nr_cells(const struct grouping *grouping)
{
	return grouping ? grouping->rows.nr_cells + grouping__nr_cells(grouping->companion) : 0;
}

static bool is_in_table(struct entry *entry, void *arg)
{
	const struct grouping *grouping = arg;
	const struct counts *counts = entry->counts;
	const struct view *view = grouping->view;

	if (view->listed && !view->listed(entry->row))
		return false;
	if (grouping->options->scope != ANALYSIS_SUMMARY)
		return true;
	if (view->in_summary != SUMMARY_TABLE)
		return !view->notable || view->notable(entry->row);

	/* The timer's rows show what the hardware has measured. */
	if (source__measures_time(grouping->recording->main_source) &&
	    counts->source != grouping->recording->main_source)
		return false;
	if (counts->period < NOTABLE_SHARE * counts->source->period ||
	    (view->notable && !view->notable(entry->row)))
		return false;
	if (view->estimates) {
		struct estimate estimate = counts__estimate(counts);

		entry->merit = cost__lost(estimate.cost);
	}
	return true;
}

static int table__make_sections(struct table *table, const struct entry *entries)
{
	if (!table->nr_rows)
		return 0;
	table->sections = calloc(entries[table->nr_rows - 1].counts->source->index + 1,
				 sizeof(*table->sections));
	if (!table->sections)
		return -ENOMEM;

	for (size_t i = 0; i < table->nr_rows; i++) {
		const struct source *source = entries[i].counts->source;

		if (!i || source != entries[i - 1].counts->source)
			table->sections[table->nr_sections++] =
				(struct section){ .event = source__event(source), .first = i };
		table->sections[table->nr_sections - 1].nr_rows++;
	}
	return 0;
}

int grouping__finish(struct grouping *grouping)
{
	const struct view *view = grouping->view;
	s64 nr;

	recording__for_each_source(source, grouping->recording)
		grouping->sees_stores |= source->sees_stores;
	if (grouping->options->read.filter.ops == ACCESS_LOAD && !(view->wants & WANT_HIDDEN))
		grouping->sees_stores = false;

	nr = (view->finish ? view->finish(grouping) : 0) ?:
	     rows__sort(&(grouping->lender ?: grouping)->rows, is_in_table, grouping,
			&grouping->entries);
	if (nr < 0)
		return nr;
	grouping->table.nr_rows = nr;
	if (grouping->recording->filtered && !view->table.if_empty)
		grouping->table.if_empty = "No sample with a data address passes the filters.";
	if (table__make_sections(&grouping->table, grouping->entries))
		return -ENOMEM;
	return grouping->companion ? grouping__finish(grouping->companion) : 0;
}
