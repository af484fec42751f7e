// SPDX-License-Identifier: GPL-2.0
/*
 * The cube's facts. Where they would be too many, the names below a threshold go into one for
 * each dimension, as in an iceberg cube. So every name that the page shows has all its time.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include "util/strbuf.h"
#include "memloc/estimate/phase.h"
#include "memloc/model/number_map.h"
#include "memloc/report/cube_parts.h"

/* The events share these. With the subjects and their maps, they make at most 4.6 MB. */
#define MAX_FACTS	2000	/* of each kind */
#define MAX_MIXES	12000	/* of a fact in a phase */
#define NAMES_ROOM	700000

/* As shares of an event. The page has the text of a hot line. */
#define HOT_LINE	0.003
#define LEAST_THRESHOLD	0.00001

enum { BY_LINE, BY_STACK, NR_KINDS };
enum { LINE, CALLER, FUNCTION, FIELD, CALL, NR_NAMES };

/* Indexes in the dimensions. @cost is the largest, so that a fact's uses have a like mix. */
struct fact_key {
	int	data, pooled, cost, pattern;
	int	names[NR_NAMES];
};

/**
 * struct cube_fact - Uses that the page need not tell apart.
 * @key: What they have in common.
 * @counts: Their samples, periods and weights.
 * @costs: Their periods, by what they were spent on.
 * @points: How many points they have in each column.
 * @mixes: For the larger facts, each phase's points by their costs. A phase is judged by itself.
 */
struct cube_fact {
	struct fact_key	key;
	struct counts	counts;
	double		costs[COST_MAX];
	u32		points[MAX_COLUMNS];
	double		(*mixes)[COST_MAX];
};

/**
 * struct cube_facts - The facts of one kind.
 * @keys: The key of each use, with all its names.
 * @periods: For each dimension, the time of each name. That of a call has all that it calls.
 * @callers: As in struct cube_names.
 * @by_key: The index of each fact.
 * @all: The facts.
 */
struct cube_facts {
	struct fact_key		*keys;
	u64			*periods[NR_NAMES];
	const int		*callers;
	struct hashmap		by_key;
	struct cube_fact	*all;
};

static struct fact_key use__key(struct use_row *use, int kind, struct cube_names *names)
{
	struct fact_key key = {
		use->subjects.data, use->subjects.pooled,
		largest_of(use->key.site->cost, 0, COST_MAX - 1, 0), PATTERN_UNKNOWN,
		{ NO_INDEX, NO_INDEX, NO_INDEX, NO_INDEX, NO_INDEX },
	};

	if (kind == BY_STACK) {
		key.names[CALL] = cube_names__call(names, use->key.stack);
		return key;
	}
	key.names[LINE] = cube_names__line(names, use, &key.names[CALLER]);
	key.names[FUNCTION] = cube_names__function(names, use);
	key.names[FIELD] = cube_names__field(names, use->key.field);
	key.pattern = use->key.site->pattern;
	use->line = key.names[CALLER] >= 0 ? key.names[CALLER] : key.names[LINE];
	return key;
}

static int cube_facts__name(struct cube_facts *facts, int kind, const struct cube *cube,
			    struct cube_names *names)
{
	size_t nr_uses = cube->section->nr_rows;
	int last[NR_NAMES] = {};

	facts->keys = calloc(nr_uses, sizeof(*facts->keys));
	if (!facts->keys)
		return -ENOMEM;
	for (size_t nth = 0; nth < nr_uses; nth++) {
		facts->keys[nth] = use__key(cube__use(cube, nth), kind, names);
		for (int i = 0; i < NR_NAMES; i++)
			last[i] = max(last[i], facts->keys[nth].names[i]);
	}
	for (int i = 0; i < NR_NAMES; i++) {
		facts->periods[i] = calloc(last[i] + 1, sizeof(u64));
		if (!facts->periods[i])
			return -ENOMEM;
		for (size_t nth = 0; nth < nr_uses; nth++) {
			int name = facts->keys[nth].names[i];

			if (name >= 0)
				facts->periods[i][name] += cube__use(cube, nth)->row.counts.period;
		}
	}
	/* A caller is named before what it calls. */
	facts->callers = names->callers;
	for (int call = last[CALL]; call > 0; call--) {
		if (facts->callers[call] >= 0)
			facts->periods[CALL][facts->callers[call]] += facts->periods[CALL][call];
	}
	return 0;
}

/* The key of the @nth use, without the names that have less than @threshold. Returns its hash. */
static u64 cube_facts__key(const struct cube_facts *facts, size_t nth, double threshold,
			   struct fact_key *key)
{
	u64 hash;

	*key = facts->keys[nth];
	for (int i = 0; i < NR_NAMES; i++) {
		int *name = &key->names[i];

		while (*name >= 0 && facts->periods[i][*name] < threshold)
			*name = i == CALL ? facts->callers[*name] : NO_INDEX;
	}
	if (key->names[LINE] < 0)
		key->pattern = PATTERN_UNKNOWN;
	hash = key__mix(key__mix(key__mix(key__mix(0, key->data), key->pooled), key->cost),
			key->pattern);
	for (int i = 0; i < NR_NAMES; i++)
		hash = key__mix(hash, key->names[i]);
	return hash;
}

/* Numbers the facts that @threshold leaves. Returns 0, -ENOMEM, or -E2BIG past @most of them. */
static int cube_facts__index(struct cube_facts *facts, const struct cube *cube, double threshold,
			     size_t most)
{
	hashmap__clear(&facts->by_key);
	for (size_t nth = 0; nth < cube->section->nr_rows; nth++) {
		struct fact_key key;

		if (hashmap__add(&facts->by_key, cube_facts__key(facts, nth, threshold, &key),
				 hashmap__size(&facts->by_key)) == -ENOMEM)
			return -ENOMEM;
		if (hashmap__size(&facts->by_key) > most)
			return -E2BIG;
	}
	return 0;
}

static void cube_fact__count(struct cube_fact *fact, const struct use_row *use)
{
	const struct counts *counts = &use->row.counts;

	fact->counts.samples += counts->samples;
	fact->counts.period += counts->period;
	fact->counts.weight += counts->weight;
	fact->counts.weighed += counts->weighed;
	access_site__add_costs(use->key.site, counts->period, fact->costs);
}

static int cube_facts__count(struct cube_facts *facts, int kind, const struct cube *cube)
{
	double threshold = 0, whole = cube->source->period;
	int err;

	/* With no name left, there are only so many subjects and costs. */
	while ((err = cube_facts__index(facts, cube, threshold, threshold > whole ? SIZE_MAX :
					MAX_FACTS / cube->parts)) == -E2BIG)
		threshold = 1.5 * threshold + LEAST_THRESHOLD * whole + 1;
	facts->all = err ? NULL : calloc(hashmap__size(&facts->by_key), sizeof(*facts->all));
	if (!facts->all)
		return -ENOMEM;
	for (size_t nth = 0; nth < cube->section->nr_rows; nth++) {
		struct use_row *use = cube__use(cube, nth);
		struct fact_key key;
		long index = 0;

		hashmap__find(&facts->by_key, cube_facts__key(facts, nth, threshold, &key), &index);
		use->facts[kind] = &facts->all[index];
		use->facts[kind]->key = key;
		cube_fact__count(use->facts[kind], use);
	}
	return 0;
}

static void cube_facts__exit(struct cube_facts *facts)
{
	for (int i = 0; i < NR_NAMES; i++)
		free(facts->periods[i]);
	hashmap__clear(&facts->by_key);
	free(facts->keys);
	free(facts->all);
}

static int add_costs(struct strbuf *text, const double costs[COST_MAX], int digits)
{
	int err = strbuf_addch(text, ';'), end = COST_MAX;

	while (end && !costs[end - 1])
		end--;
	for (int i = 0; i < end && !err; i++)
		err = costs[i] ? strbuf_addf(text, "%.*g,", digits, costs[i]) :
				 strbuf_addch(text, ',');
	return err;
}

/* One text, in which 0 is left out: the key; the counts; the points; the costs; each mix. */
static void cube_fact__describe(const struct cube_fact *fact, const struct cube *cube,
				struct value *list)
{
	const struct counts *counts = &fact->counts;
	const struct fact_key *key = &fact->key;
	struct strbuf text = STRBUF_INIT;
	int err = strbuf_addf(&text, "%d,%d,%d,%d,%d,%d,%d,%d;%" PRIu64 ",%" PRIu64 ",%" PRIu64
			      ",%" PRIu64 ";", key->data, key->pooled, key->pattern,
			      key->names[LINE], key->names[CALLER], key->names[FUNCTION],
			      key->names[FIELD], key->names[CALL], counts->samples, counts->period,
			      counts->weight, counts->weighed);

	for (size_t i = 0; i < cube->columns->nr && !err; i++)
		err = fact->points[i] ? strbuf_addf(&text, "%u,", fact->points[i]) :
					strbuf_addch(&text, ',');
	err = err ?: add_costs(&text, fact->costs, /*digits=*/10);
	for (size_t i = 0; fact->mixes && i < cube->inquiry->sites->nr_phases && !err; i++)
		err = add_costs(&text, fact->mixes[i], /*digits=*/5);
	value__text(list, NULL, value__require(list, err ? NULL : text.buf));
	strbuf_release(&text);
}

static void cube__plot(const struct cube *cube, const struct use_point *point)
{
	size_t column = columns__find(cube->columns, point->time);
	size_t phase = cube->columns->phases[column];
	struct cube_fact *const *facts = point->use->facts;
	const struct access_site *site = NULL, *whole = point->use->key.site;

	for (int kind = 0; kind < NR_KINDS && facts[kind]; kind++) {
		facts[kind]->points[column]++;
		if (!facts[kind]->mixes)
			continue;
		site = site ?: rows__find(&cube->inquiry->sites->phases[phase].sites->rows,
					  struct access_site, whole->key) ?: whole;
		access_site__add_costs(site, 1, facts[kind]->mixes[phase]);
	}
}

/* The uses come largest first, and so do the facts: those get the @mixes. */
static void cube__describe_facts(const struct cube *cube, struct cube_facts facts[NR_KINDS],
				 double (*mixes)[COST_MAX])
{
	size_t nr_phases = cube->inquiry->sites->nr_phases;
	size_t nr_mixed = nr_phases > 1 ? MAX_MIXES / NR_KINDS / nr_phases / cube->parts : 0;
	const struct use_state *state = cube->uses->state;
	u64 plotted = 0;

	for (int kind = 0; kind < NR_KINDS; kind++) {
		for (size_t i = 0; i < min(nr_mixed, hashmap__size(&facts[kind].by_key)); i++)
			facts[kind].all[i].mixes = &mixes[(i * NR_KINDS + kind) * nr_phases];
	}
	use_state__for_each_point(point, state) {
		if (point->use->row.counts.source != cube->source)
			continue;
		plotted++;
		cube__plot(cube, point);
	}
	value__count(cube->out, "plotted", plotted);
	for (int kind = 0; kind < NR_KINDS; kind++) {
		struct value *list = value__list(cube->out, kind == BY_LINE ? "facts" : "stacks");

		for (size_t i = 0; i < hashmap__size(&facts[kind].by_key); i++)
			cube_fact__describe(&facts[kind].all[i], cube, list);
	}
}

void cube__add_facts(const struct cube *cube, struct value *notes)
{
	bool has_stacks = cube->source->sample_type & PERF_SAMPLE_CALLCHAIN;
	double (*mixes)[COST_MAX] = calloc(MAX_MIXES, sizeof(*mixes));
	struct cube_facts facts[NR_KINDS] = {};
	struct cube_names names;
	int err = mixes ? 0 : -ENOMEM;

	cube_names__init(&names, cube->out, NAMES_ROOM / cube->parts);
	/* Lines get the room for names before stacks do. */
	for (int kind = 0; kind < NR_KINDS; kind++) {
		number_map__init(&facts[kind].by_key);
		if (!err && (kind == BY_LINE || has_stacks))
			err = cube_facts__name(&facts[kind], kind, cube, &names) ?:
			      cube_facts__count(&facts[kind], kind, cube);
	}
	if (value__require(cube->out, !err)) {
		cube_names__add_texts(&names, cube->inquiry->options,
				      HOT_LINE * cube->parts * cube->source->period, notes);
		cube__describe_facts(cube, facts, mixes);
	}
	cube_names__exit(&names);
	for (int kind = 0; kind < NR_KINDS; kind++)
		cube_facts__exit(&facts[kind]);
	free(mixes);
}
