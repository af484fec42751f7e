// SPDX-License-Identifier: GPL-2.0
/* --by set: the sets of each data cache and the colours of pages, with their conflicts. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <perf/cpumap.h>
#include "memloc/aggregate/arena.h"
#include "memloc/compat.h"
#include "memloc/views/by_set.h"
#include "memloc/views/describe.h"

#define MAX_WAYS		32
/* Lines that are followed in a set, for each of its ways. */
#define LINES_PER_WAY		2
#define MAX_LINES		(LINES_PER_WAY * MAX_WAYS)
/* A conflict: the samples that do not fit a set are this many, and this multiple of the mean. */
#define CONFLICT_SAMPLES	32
#define CONFLICT_FACTOR		4

/* No finding rests on an approximate cache, so a summary does without it. */
static bool cache__is_counted(const struct cache *cache, const struct grouping *grouping)
{
	return grouping->options->scope != ANALYSIS_SUMMARY || !cache__is_approximate(cache);
}

static struct cache *cache_list__findnew(struct cache_list *caches,
					 const struct cpu_cache_level *geometry)
{
	struct cache *cache, *other = NULL;

	for (cache = caches->cache; cache < caches->cache + caches->nr; cache++) {
		const struct cpu_cache_level *known = cache->geometry;

		if (known->level != geometry->level)
			continue;
		if (known->sets == geometry->sets && known->ways == geometry->ways)
			return cache;
		other = cache;
	}
	if (caches->nr == MAX_CACHES)
		return NULL;

	caches->nr++;
	cache->geometry = geometry;
	if (other) {
		other->is_hybrid = true;
		cache->is_hybrid = true;
	}
	snprintf(cache->name, sizeof(cache->name), "L%u%s", geometry->level,
		 strcmp(geometry->type, "Data") ? "" : "d");
	return cache;
}

static int start(struct grouping *grouping)
{
	struct cache_list *caches = grouping->state;

	for (int i = 0; i < grouping->recording->env->caches_cnt; i++) {
		const struct cpu_cache_level *geometry = &grouping->recording->env->caches[i];
		struct perf_cpu_map *cpus;
		struct cache *cache;

		if (!geometry->sets || !geometry->line_size || !geometry->ways ||
		    geometry->ways > MAX_WAYS || !strcmp(geometry->type, "Instruction"))
			continue;
		cache = cache_list__findnew(caches, geometry);
		if (!cache)
			continue;
		if (!caches->largest || (cache__is_counted(cache, grouping) &&
					 geometry->sets > caches->largest->geometry->sets))
			caches->largest = cache;
		cache->colours = (u64)cache->geometry->sets * cache->geometry->line_size /
				 grouping->recording->page_size;
		cpus = perf_cpu_map__new(geometry->map);
		if (cpus)
			perf_cpu_map__merge(&cache->cpus, cpus);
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
	struct cache_list *caches = grouping->state;

	for (int i = 0; i < caches->nr; i++)
		perf_cpu_map__put(caches->cache[i].cpus);
	rows__for_each(struct cache_part, set, &grouping->rows)
		arena__free(set->lines, cache_part__lines_size(set));
}

/*
 * The Space-Saving algorithm: in a full set, a new line takes over the coldest one's count.
 * So counts err upward, and what does not fit the ways errs downward: no conflict is made up.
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
		/* The count and the index are packed into one number, to avoid a branch. */
		coldest = min(coldest, resident->samples * MAX_LINES + i);
	}
	if (set->nr_lines == LINES_PER_WAY * ways) {
		set->more_lines = true;
		resident = &set->lines[coldest % MAX_LINES];
		*resident = (struct resident){ line, resident->samples + 1 };
		return 0;
	}

	if (!set->lines)
		set->lines = arena__alloc(cache_part__lines_size(set));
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
	return object_uses__count(&part->sets.objects, rows, &part->row, access) ? NULL : part;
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
	const struct cache *cache = ((const struct cache_list *)grouping->state)->largest;

	return key__hash_of(((struct part_key){ cache, cache__set_of(cache, access) }));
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
	struct cache_list *caches = grouping->state;
	int err = 0;

	if (access->in_fault)
		return 0;
	for (struct cache *cache = caches->cache; !err && cache < caches->cache + caches->nr;
	     cache++) {
		if (!cache__is_counted(cache, grouping))
			continue;
		if (!cache->is_hybrid || access->cpu < 0 ||
		    perf_cpu_map__has(cache->cpus, (struct perf_cpu){ access->cpu }))
			err = add_to_cache(grouping, cache, access);
	}
	return err;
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
	const struct cache *cache = entry__row(entry, struct cache_part)->key.cache;

	value__text(out, "cache", cache->name);
	value__flag(out, "approximate", cache__is_approximate(cache));
	value__ratio(out, "load", (double)entry->counts->samples * parts,
		     cache->colours > 1 ? entry->counts->source->with_phys :
					  entry->counts->source->with_address);
}

static void describe_set(const struct grouping *grouping __maybe_unused, const struct entry *entry,
			 struct value *out)
{
	const struct cache_part *set = entry__row(entry, struct cache_part);
	const struct cpu_cache_level *geometry = set->key.cache->geometry;

	describe_cache(out, entry, geometry->sets);
	value__count(out, "set", set->key.number);
	value__count(out, "sets", geometry->sets);
	value__count(out, "ways", geometry->ways);
	value__count(out, "lines", set->nr_lines);
	value__flag(out, "more_lines", set->more_lines);
	value__flag(out, "conflict", entry->row->rank);
	object_uses__describe(&set->sets.objects, entry->counts->source, out);
}

static void describe_colour(const struct grouping *grouping __maybe_unused,
			    const struct entry *entry, struct value *out)
{
	const struct cache_part *colour = entry__row(entry, struct cache_part);

	describe_cache(out, entry, colour->key.cache->colours);
	value__count(out, "colour", colour->key.number);
	value__count(out, "colours", colour->key.cache->colours);
	object_uses__describe(&colour->sets.objects, entry->counts->source, out);
}

static void conclude(const struct grouping *grouping, struct value *summary __maybe_unused,
		     struct value *notes)
{
	const struct cache_list *caches = grouping->state;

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
	}
}

static const struct view view_colours = {
	.table.name = "colours",
	.table.title = "Page colours",
	.table.if_empty = "No cache has more than one colour.",
	.table.columns = (const struct column[]){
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
	.table.name = "set",
	.table.title = "Cache sets",
	.table.columns = (const struct column[]){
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
	.state_size = sizeof(struct cache_list),
	.start = start,
	.hash = hash,
	.add = add,
	.finish = finish,
	.describe = describe_set,
	.conclude = conclude,
	.stop = stop,
};

REGISTER_VIEWS(by_set, &view_set);
