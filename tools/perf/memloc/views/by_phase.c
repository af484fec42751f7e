// SPDX-License-Identifier: GPL-2.0
/* --by phase: the spans of the run that differ in their code, or in the kind of their time. */
#include <errno.h>
#include <linux/perf_event.h>
#include "util/symbol.h"
#include "memloc/names/alloc_site.h"
#include "memloc/views/data_name.h"
#include "memloc/views/describe.h"
#include "memloc/views/describe_phase.h"
#include "memloc/views/view.h"

struct phase_row {
	struct row		row;
	const struct phase	*key;
};

static int finish(struct grouping *grouping)
{
	access_sites__for_each_phase(phase, grouping->sites) {
		access_sites__for_each(site, phase->sites) {
			struct phase_row *row;
			struct counts *counts;

			if (site->key.hidden)
				continue;
			row = rows__findnew(&grouping->rows, struct phase_row, phase);
			counts = row ? row__add_counts(&row->row, &site->row.counts) : NULL;
			if (!counts ||
			    !set__count(&counts->sites, site, site->row.counts.period, 0))
				return -ENOMEM;
			row->row.rank = -phase->number;
		}
	}
	return 0;
}

/* The sites on one holder's data, and an object that it lies in. */
struct data_time {
	struct member		member;
	struct holder_key	key;
	const struct object	*object;
};

DECLARE_SET(data_times, struct data_time);

/* A wait counts far more than a hit, or the stack would lead in many a phase. */
static u64 site_part__weight(const struct site_part *part)
{
	const double *cost = part->key->cost;

	return cost__lost(cost) + cost[COST_FAULTS] + part->member.samples / 16 + 1;
}

/* The data that costs @counts most, and its sites. Returns 0 or -ENOMEM. */
static int counts__main_data(const struct counts *counts, struct data_time *main,
			     struct site_parts *sites)
{
	struct site_part *parts = set__by_arrival(&counts->sites), *part;
	struct data_times all = {};
	u64 on_data = 0;
	int err = parts ? 0 : -ENOMEM;

	for (part = parts; !err && part->member.samples; part++) {
		struct data_time *data;

		if (!part->key->key.object)
			continue;
		on_data += part->member.samples;
		data = set__count(&all, access_site__holder(part->key), site_part__weight(part), 0);
		if (data)
			data->object = part->key->key.object;
		else
			err = -ENOMEM;
	}
	/* Data that only a few stray samples are on says nothing of a phase. */
	if (all.set.nr && 100 * on_data >= counts->period)
		*main = *set__top(&all);
	for (part = parts; !err && part->member.samples; part++) {
		struct holder_key key = access_site__holder(part->key);

		if (main->object && !memcmp(&key, &main->key, sizeof(key)) &&
		    !set__count(sites, part->key, part->member.samples, 0))
			err = -ENOMEM;
	}
	set__clear(&all.set);
	free(parts);
	return err;
}

static void describe_data(struct value *out, const struct counts *counts,
			  const struct grouping *grouping)
{
	struct counts own = { .source = counts->source };
	struct data_time main = {};
	const char *name = NULL;

	value__require(out, !counts__main_data(counts, &main, &own.sites));
	if (main.key.variable)
		name = main.key.variable->name;
	else if (main.key.alloc || object__has_one_use(main.object))
		name = counts__name(&own, grouping->recording, grouping->options,
				    main.key.alloc).variable;
	if (!name && main.key.alloc)
		name = main.key.alloc->own->source ?: main.key.alloc->own->label;
	value__text(out, "data", name ?: main.object ? object__label(main.object) : NULL);
	describe_object_name(out, "object", main.object);
	set__clear(&own.sites.set);
}

static void describe(const struct grouping *grouping, const struct entry *entry, struct value *out)
{
	struct phase phase = *entry__row(entry, struct phase_row)->key;

	phase.totals = access_sites__totals(phase.sites, entry->counts->source);
	describe_phase(out, &phase);
	describe_breakdown(out, "breakdown", &phase.totals);
	describe_data(out, entry->counts, grouping);
}

static const struct view view_phase = {
	.table.name = "phase",
	.table.title = "Phases",
	.table.if_empty = "No sample measures the program's cost.",
	.table.columns = (const struct column[]){
		COLUMN("phase", "Phase"),
		COLUMN("start", "Start"),
		COLUMN("end", "End"),
		COLUMN_SHARE, COLUMN_LATENCY, COLUMN_LEVEL,
		COLUMN("pattern", "Pattern"),
		COLUMN("hot_bytes", "Hot"),
		COLUMN("data", "Data"),
		COLUMN("function", "Function"),
		{}
	},
	.table.detail = "",
	.table.detail_columns = (const struct column[]){
		COLUMN("verdict", "Verdict"),
		COLUMN("waiting_percent", "Waiting"),
		COLUMN("limit", "On"),
		COLUMN("breakdown", "Time"),
		{}
	},
	.in_cube = true,
	.estimates = true,
	.needs_phases = true,
	.needs = PERF_SAMPLE_TIME,
	.row_type = ROW_TYPE(struct phase_row),
	.finish = finish,
	.describe = describe,
};

REGISTER_VIEWS(by_phase, &view_phase);
