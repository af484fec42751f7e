// SPDX-License-Identifier: GPL-2.0
/* --by set: the sets of each data cache and the colours of pages, with their conflicts. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <perf/cpumap.h>
#include "util/env.h"
#include "memloc/aggregate/pool.h"
#include "memloc/findings/finding.h"
#include "memloc/views/describe.h"
#include "memloc/views/objects.h"
#include "memloc/views/view.h"

#define MAX_CACHES		8
#define MAX_WAYS		32
/* Lines that are followed in a set, for each of its ways. */
#define LINES_PER_WAY		2
#define MAX_LINES		(LINES_PER_WAY * MAX_WAYS)
/* A conflict: the samples that do not fit a set are this many, and this multiple of the mean. */
#define CONFLICT_SAMPLES	32
#define CONFLICT_FACTOR		4
/* A finding needs this share of the samples in conflicts, in percent. */
#define FINDING_PERCENT		10

/* All caches of one level and geometry. A hybrid CPU has several for a level. */
struct cache {
	const struct cpu_cache_level	*geometry;
	struct perf_cpu_map		*cpus;
	bool				has_rival;	/* at its level */
	char				name[16];
	u64				samples, colours;
	u64				unplaced;	/* samples with no physical address */
};

struct caches {
	struct cache		cache[MAX_CACHES];
	int			nr;
	const struct cache	*largest;	/* of those that are counted */
};

/**
 * struct cache_part - A set of a cache, or in the companion's table one of its colours.
 * @row: Its samples.
 * @key: The cache, and the number of the set or colour.
 * @sets: The objects that lie there.
 * @main: An object that has most of its samples, if any has.
 * @votes: By how many samples that object leads.
 * @excess: At the end, the samples on the lines that do not fit the set's ways.
 * @returns: How many samples were on a line that was being followed.
 * @nr_lines: How many lines of the set are followed.
 * @more_lines: Whether others were seen too.
 * @lines: Their samples, of all events, since those all fill the one cache.
 */
struct cache_part {
	struct row			row;
	struct part_key {
		const struct cache	*cache;
		u64			number;
	}				key;
	struct {
		struct tenants		objects;
	}				sets;
	const struct object		*main;
	u64				votes;
	u64				excess, returns;
	u32				nr_lines;
	bool				more_lines;
	struct resident {
		u64			line, samples;
	}				*lines;
};

static bool cache__is_approximate(const struct cache *cache)
{
	return cache->geometry->level >= 3 || !is_power_of_2(cache->geometry->sets);
}

/* No finding rests on an approximate cache, so a summary does without it. */
static bool cache__is_counted(const struct cache *cache, const struct grouping *grouping)
{
	return grouping->options->scope != ANALYSIS_SUMMARY || !cache__is_approximate(cache);
}

static struct cache *caches__findnew(struct caches *caches, const struct cpu_cache_level *geometry)
{
	struct cache *cache, *rival = NULL;

	for (cache = caches->cache; cache < caches->cache + caches->nr; cache++) {
		const struct cpu_cache_level *known = cache->geometry;

		if (known->level != geometry->level)
			continue;
		if (known->sets == geometry->sets && known->ways == geometry->ways)
			return cache;
		rival = cache;
	}
	if (caches->nr == MAX_CACHES)
		return NULL;

	caches->nr++;
	cache->geometry = geometry;
	if (rival) {
		rival->has_rival = true;
		cache->has_rival = true;
	}
	snprintf(cache->name, sizeof(cache->name), "L%u%s", geometry->level,
		 strcmp(geometry->type, "Data") ? "" : "d");
	return cache;
}

static int start(struct grouping *grouping)
{
	struct caches *caches = grouping->state;

	for (int i = 0; i < grouping->recording->env->caches_cnt; i++) {
		const struct cpu_cache_level *geometry = &grouping->recording->env->caches[i];
		struct perf_cpu_map *cpus;
		struct cache *cache;

		if (!geometry->sets || !geometry->line_size || !geometry->ways ||
		    geometry->ways > MAX_WAYS || !strcmp(geometry->type, "Instruction"))
			continue;
		cache = caches__findnew(caches, geometry);
		if (!cache)
			continue;
		if (!caches->largest || (cache__is_counted(cache, grouping) &&
					 geometry->sets > caches->largest->geometry->sets))
			caches->largest = cache;
		cache->colours = (u64)cache->geometry->sets * cache->geometry->line_size /
				 grouping->recording->page_size;
		cpus = perf_cpu_map__new(geometry->map);
		if (cpus)
			cache->cpus = perf_cpu_map__merge(cache->cpus, cpus);
		perf_cpu_map__put(cpus);
		if (cache->colours > 1)
			grouping->companion->table.if_empty =
				"Colours need physical addresses. Record with: perf mem -p record";
	}
	if (!caches->nr)
		grouping->unavailable =
			"it needs the caches' geometry. Record to a file: a pipe has none.";
	return 0;
}

static size_t cache_part__lines_size(const struct cache_part *set)
{
	return LINES_PER_WAY * set->key.cache->geometry->ways * sizeof(*set->lines);
}

static void stop(struct grouping *grouping)
{
	struct caches *caches = grouping->state;

	for (int i = 0; i < caches->nr; i++)
		perf_cpu_map__put(caches->cache[i].cpus);
	rows__for_each(struct cache_part, set, &grouping->rows)
		pool__free(set->lines, cache_part__lines_size(set));
}

/*
 * When the set is full, a new line takes over the coldest one's count. So counts
 * err upward, and what does not fit the ways errs downward: no conflict is made up.
 */
static int cache_part__count_line(struct cache_part *set, u32 ways, u64 line)
{
	struct resident *resident;
	u64 coldest = UINT64_MAX;

	for (u32 i = 0; i < set->nr_lines; i++) {
		resident = &set->lines[i];
		if (resident->line == line) {
			resident->samples++;
			set->returns++;
			return 0;
		}
		/* One number for both, so that there is no branch to guess. */
		coldest = min(coldest, resident->samples * MAX_LINES + i);
	}
	if (set->nr_lines == LINES_PER_WAY * ways) {
		set->more_lines = true;
		resident = &set->lines[coldest % MAX_LINES];
		*resident = (struct resident){ line, resident->samples + 1 };
		return 0;
	}

	if (!set->lines)
		set->lines = pool__alloc(cache_part__lines_size(set));
	if (!set->lines)
		return -ENOMEM;
	set->lines[set->nr_lines++] = (struct resident){ line, 1 };
	return 0;
}

/* A summary names one object at most. Boyer and Moore's vote finds it with no count for each. */
static struct cache_part *count(struct grouping *grouping, const struct cache *cache, u64 number,
				const struct access *access)
{
	struct part_key key = { cache, number };
	struct rows *rows = &grouping->rows;
	struct cache_part *part = rows__count(rows, struct cache_part, key, access);

	if (!part)
		return NULL;
	if (!part->votes)
		part->main = access->place.object;
	part->votes += part->main == access->place.object ? 1 : -1;
	if (grouping->options->scope == ANALYSIS_SUMMARY)
		return part;
	return tenants__count(&part->sets.objects, rows, &part->row, access) ? NULL : part;
}

static u64 cache__set_of(const struct cache *cache, const struct access *access)
{
	return (access->phys ?: access->addr) / cache->geometry->line_size % cache->geometry->sets;
}

static u64 cache__colour_of(const struct cache *cache, const struct grouping *grouping,
			    const struct access *access)
{
	return access->phys / grouping->recording->page_size % cache->colours;
}

/* An access has a row for each cache. That of the one with the most sets is the far one. */
static u64 hash(const struct grouping *grouping, const struct access *access)
{
	const struct cache *cache = ((const struct caches *)grouping->state)->largest;

	return key__hash_of(((struct part_key){ cache, cache__set_of(cache, access) }));
}

static void prefetch_tenant(const struct rows *rows, struct part_key key,
			    const struct access *access)
{
	const struct cache_part *part = (void *)row_index__guess(&rows->index, key__hash_of(key));

	if (part)
		tenants__prefetch(&part->sets.objects, rows, &part->row, access);
}

static void prefetch(const struct grouping *grouping, const struct row *row,
		     const struct access *access)
{
	const struct cache_part *set = (const struct cache_part *)row;
	const struct caches *caches = grouping->state;

	if (!set)
		return;
	prefetch_bytes(set->lines, cache_part__lines_size(set));
	/* With few objects, the smaller caches have all theirs at hand. */
	if (set->sets.objects.set.nr < SET_SMALL) {
		tenants__prefetch(&set->sets.objects, &grouping->rows, row, access);
		return;
	}
	for (const struct cache *cache = caches->cache; cache < caches->cache + caches->nr;
	     cache++) {
		struct part_key key = { cache, cache__set_of(cache, access) };

		prefetch_tenant(&grouping->rows, key, access);
		if (cache->colours < 2)
			continue;
		key.number = cache__colour_of(cache, grouping, access);
		prefetch_tenant(&grouping->companion->rows, key, access);
	}
}

static int add_to_cache(struct grouping *grouping, struct cache *cache, const struct access *access)
{
	const struct cpu_cache_level *geometry = cache->geometry;
	struct span_key line = place__span(&access->place, access->addr, geometry->line_size);
	u64 page_size = grouping->recording->page_size;
	struct cache_part *set;

	/* The offset in the page selects the set only in a cache with one colour. */
	if (!access->phys && page_size % ((u64)geometry->sets * geometry->line_size)) {
		cache->unplaced++;
		return 0;
	}
	cache->samples++;
	set = count(grouping, cache, cache__set_of(cache, access), access);
	if (!set ||
	    cache_part__count_line(set, geometry->ways, key__hash_bytes(&line, sizeof(line))))
		return -ENOMEM;
	if (cache->colours < 2 || grouping->options->scope == ANALYSIS_SUMMARY)
		return 0;
	return count(grouping->companion, cache, cache__colour_of(cache, grouping, access),
		     access) ? 0 : -ENOMEM;
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct caches *caches = grouping->state;
	int err = 0;

	if (access->in_fault)
		return 0;
	for (struct cache *cache = caches->cache; !err && cache < caches->cache + caches->nr;
	     cache++) {
		if (!cache__is_counted(cache, grouping))
			continue;
		if (!cache->has_rival || access->cpu < 0 ||
		    perf_cpu_map__has(cache->cpus, (struct perf_cpu){ access->cpu }))
			err = add_to_cache(grouping, cache, access);
	}
	return err;
}

static const struct cache *row__cache(const struct row *row)
{
	return container_of(row, struct cache_part, row)->key.cache;
}

static int resident__cmp(const void *first, const void *second)
{
	const struct resident *a = first, *b = second;

	return (a->samples < b->samples) - (a->samples > b->samples);
}

static int finish(struct grouping *grouping)
{
	rows__for_each(struct cache_part, set, &grouping->rows) {
		const struct cache *cache = set->key.cache;

		qsort(set->lines, set->nr_lines, sizeof(*set->lines), resident__cmp);
		for (u32 i = cache->geometry->ways; i < set->nr_lines; i++)
			set->excess += set->lines[i].samples;
		set->row.rank = set->excess >= CONFLICT_SAMPLES &&
			set->excess * cache->geometry->sets >= CONFLICT_FACTOR * cache->samples;
	}
	return 0;
}

static void describe_cache(struct value *out, const struct entry *entry, u64 parts)
{
	const struct cache *cache = row__cache(entry->row);

	value__text(out, "cache", cache->name);
	value__flag(out, "approximate", cache__is_approximate(cache));
	value__ratio(out, "load", (double)entry->counts->samples * parts,
		     cache->colours > 1 ? entry->counts->source->with_phys :
					  entry->counts->source->with_address);
}

static void describe_set(const struct grouping *grouping __maybe_unused, const struct entry *entry,
			 struct value *out)
{
	const struct cpu_cache_level *geometry = row__cache(entry->row)->geometry;
	const struct cache_part *set = entry__row(entry, struct cache_part);

	describe_cache(out, entry, geometry->sets);
	value__count(out, "set", set->key.number);
	value__count(out, "sets", geometry->sets);
	value__count(out, "ways", geometry->ways);
	value__count(out, "lines", set->nr_lines);
	value__flag(out, "more_lines", set->more_lines);
	value__flag(out, "conflict", entry->row->rank);
	tenants__describe(&set->sets.objects, entry->counts->source, out);
}

static void describe_colour(const struct grouping *grouping __maybe_unused,
			    const struct entry *entry, struct value *out)
{
	const struct cache_part *colour = entry__row(entry, struct cache_part);

	describe_cache(out, entry, colour->key.cache->colours);
	value__count(out, "colour", colour->key.number);
	value__count(out, "colours", colour->key.cache->colours);
	tenants__describe(&colour->sets.objects, entry->counts->source, out);
}

/*
 * A sweep waits at the first line of every page, and so crowds one set too. But it
 * passes far more lines than the cache could hold, and seldom comes back to one.
 */
static bool could_be_cached(const struct entry *entry)
{
	const struct cache_part *set = entry__row(entry, struct cache_part);

	return set->returns * set->key.cache->geometry->sets >= entry->counts->samples;
}

static void find_conflicts(const struct grouping *grouping, const struct section *section,
			   const struct cache *cache, struct value *findings)
{
	const struct entry *entries = &grouping->entries[section->first];
	const struct source *source = entries->counts->source;
	struct finding finding = { "cache_conflicts", cache->name, source, 0 };
	const struct cache_part *worst = NULL;
	u32 sets = 0;

	for (size_t i = 0; i < section->nr_rows && entries[i].row->rank; i++) {
		if (row__cache(entries[i].row) == cache && could_be_cached(&entries[i])) {
			finding.period += entries[i].counts->period;
			worst = worst ?: entry__row(&entries[i], struct cache_part);
			sets++;
		}
	}
	if (!source__measures_cost(source) || !worst ||
	    100 * finding.period < FINDING_PERCENT * source->period)
		return;
	finding__add(findings, &finding,
		     "Cache conflicts: %s in %u of the %u sets of %s, on more lines than its %u ways hold, most of all in %s. Those lines lie a multiple of %uK apart: pad each row or element by %u bytes. See --by set.",
		     share_is_words(source, finding.period).text, sets, cache->geometry->sets,
		     cache->name, cache->geometry->ways,
		     object_label(worst->main),
		     cache->geometry->sets * cache->geometry->line_size / 1024,
		     cache->geometry->line_size);
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *findings, struct value *notes)
{
	const struct caches *caches = grouping->state;

	for (const struct cache *cache = caches->cache; cache < caches->cache + caches->nr;
	     cache++) {
		if (cache->unplaced && !cache->samples)
			value__textf(notes, NULL,
				     "The sets of %s need physical addresses. Record with: perf mem record --phys-data (-p)",
				     cache->name);
		else if (cache__is_approximate(cache))
			value__textf(notes, NULL,
				     "The sets and colours of %s are approximate: such a cache usually hashes addresses over slices.",
				     cache->name);
		if (cache__is_approximate(cache))
			continue;
		for (size_t i = 0; i < grouping->table.nr_sections; i++)
			find_conflicts(grouping, &grouping->table.sections[i], cache, findings);
	}
}

static const struct view view_colours = {
	.name = "colours",
	.title = "Page colours",
	.if_empty = "No cache has more than one colour.",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES,
		COLUMN("cache", "Cache"),
		COLUMN("colour", "Colour"),
		COLUMN("colours", "Of"),
		COLUMN("load", "x Mean"),
		COLUMN("object_names", "Objects"),
		{}
	},
	.needs = PERF_SAMPLE_PHYS_ADDR,
	.row_type = ROW_TYPE_WITH_SETS(struct cache_part),
	.describe = describe_colour,
};

static const struct view view_set = {
	.name = "set",
	.title = "Cache sets",
	.columns = (const struct column[]){
		COLUMN_SHARE, COLUMN_SAMPLES, COLUMN_LATENCY,
		COLUMN("cache", "Cache"),
		COLUMN("set", "Set"),
		COLUMN("load", "x Mean"),
		COLUMN("lines", "Lines"),
		COLUMN("ways", "Ways"),
		COLUMN("conflict", "Conflict"),
		COLUMN("object_names", "Objects"),
		{}
	},
	.companion = &view_colours,
	.in_summary = SUMMARY_FINDINGS,
	.on_any_thread = true,
	.row_type = ROW_TYPE_WITH_SETS(struct cache_part),
	.state_size = sizeof(struct caches),
	.start = start,
	.hash = hash,
	.prefetch = prefetch,
	.add = add,
	.finish = finish,
	.describe = describe_set,
	.conclude = conclude,
	.stop = stop,
};

REGISTER_VIEWS(by_set, &view_set);
