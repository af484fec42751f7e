// SPDX-License-Identifier: GPL-2.0
/* --by set: the sets of each data cache and the colours of pages, with their conflicts. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <perf/cpumap.h>
#include "memloc/compat.h"
#include "memloc/views/by_set.h"
#include "memloc/views/describe.h"

#define MAX_SETS		SZ_16M
/* Lines that are followed in a set, for each of its ways. */
#define LINES_PER_WAY		2
#define MAX_WAYS		(SPACE_SAVING_MAX_ROOM / LINES_PER_WAY)
/* A conflict: the samples that do not fit a set are this many, and this multiple of the mean. */
#define CONFLICT_SAMPLES	32
#define CONFLICT_FACTOR		4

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
		u64 way_size;

		if (!geometry->sets || !geometry->line_size || !geometry->ways ||
		    geometry->sets > MAX_SETS || geometry->ways > MAX_WAYS ||
		    !strcmp(geometry->type, "Instruction"))
			continue;
		cache = cache_list__findnew(caches, geometry);
		if (!cache)
			continue;
		/* No finding rests on an approximate cache, so a summary does without it. */
		cache->is_counted = grouping->options->scope != ANALYSIS_SUMMARY ||
				    !cache__is_approximate(cache);
		if (!caches->largest ||
		    (cache->is_counted && geometry->sets > caches->largest->geometry->sets))
			caches->largest = cache;
		way_size = (u64)cache->geometry->sets * cache->geometry->line_size;
		cache->colours = way_size / grouping->recording->page_size;
		/* The offset in the page selects the set only in a cache with one colour. */
		cache->needs_phys = grouping->recording->page_size % way_size;
		cache->sets = cache->sets ?: calloc(geometry->sets, sizeof(*cache->sets));
		if (!cache->sets)
			return -ENOMEM;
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

static void stop(struct grouping *grouping)
{
	struct cache_list *caches = grouping->state;

	for (int i = 0; i < caches->nr; i++) {
		perf_cpu_map__put(caches->cache[i].cpus);
		free(caches->cache[i].sets);
	}
	rows__for_each(struct cache_part, set, &grouping->rows)
		space_saving__exit(&set->lines);
}

/* A summary names one object at most. Boyer and Moore's vote finds it with no count for each. */
static int count(struct grouping *grouping, struct cache_part *part, const struct access *access)
{
	struct rows *rows = &grouping->rows;

	if (!rows__count_in(rows, (struct row *)part, access))
		return -ENOMEM;
	if (!part->votes)
		part->main = access->place.object;
	part->votes += part->main == access->place.object ? 1 : -1;
	if (grouping->options->scope == ANALYSIS_SUMMARY)
		return 0;
	return object_uses__count(&part->sets.objects, rows, &part->row, access);
}

static struct cache_part *find_part(struct grouping *grouping, const struct cache *cache,
				    u64 number)
{
	return rows__findnew(&grouping->rows, struct cache_part,
			     ((struct part_key){ cache, number }));
}

static u64 cache__set_of(const struct cache *cache, const struct access *access)
{
	u64 address = access->phys ?: access->addr;
	u32 size = cache->geometry->line_size, sets = cache->geometry->sets;

	/* Dividing takes longer than all the counting. */
	if (is_power_of_2(size) && is_power_of_2(sets))
		return (address >> __builtin_ctz(size)) & (sets - 1);
	return address / size % sets;
}

static u64 cache__colour_of(const struct cache *cache, const struct grouping *grouping,
			    const struct access *access)
{
	return access->phys / grouping->recording->page_size % cache->colours;
}

/* An access has a row for each cache. That of the one with the most sets is the far one. */
static void prefetch(const struct grouping *grouping, const struct row *row __maybe_unused,
		     const struct access *access)
{
	const struct cache *cache = ((const struct cache_list *)grouping->state)->largest;
	const struct cache_part *set = cache->sets[cache__set_of(cache, access)];

	/* Its counters were allocated right after it, and start with their tags. */
	prefetch_bytes(set, sizeof(*set) + LINES_PER_WAY * cache->geometry->ways * sizeof(wchar_t));
}

static int add_to_cache(struct grouping *grouping, struct cache *cache, const struct access *access)
{
	const struct cpu_cache_level *geometry = cache->geometry;
	struct span_key line = place__span(&access->place, access->addr, geometry->line_size);
	u64 number = cache__set_of(cache, access);
	struct cache_part **set;

	if (!access->phys && cache->needs_phys) {
		cache->unplaced++;
		return 0;
	}
	cache->samples++;
	set = &cache->sets[number];
	*set = *set ?: find_part(grouping, cache, number);
	if (count(grouping, *set, access))
		return -ENOMEM;
	(*set)->lines.room = LINES_PER_WAY * geometry->ways;
	if (space_saving__count(&(*set)->lines, key__hash_of(line)))
		return -ENOMEM;
	if (cache->colours < 2 || grouping->options->scope == ANALYSIS_SUMMARY)
		return 0;
	number = cache__colour_of(cache, grouping, access);
	return count(grouping->companion, find_part(grouping->companion, cache, number), access);
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct cache_list *caches = grouping->state;
	int err = 0;

	if (access->in_fault)
		return 0;
	for (struct cache *cache = caches->cache; !err && cache < caches->cache + caches->nr;
	     cache++) {
		if (!cache->is_counted)
			continue;
		if (!cache->is_hybrid || access->cpu < 0 ||
		    perf_cpu_map__has(cache->cpus, (struct perf_cpu){ access->cpu }))
			err = add_to_cache(grouping, cache, access);
	}
	return err;
}

static int finish(struct grouping *grouping)
{
	rows__for_each(struct cache_part, set, &grouping->rows) {
		const struct cache *cache = set->key.cache;

		/* The busiest lines' counts err upward, so this errs down: none is made up. */
		set->excess = space_saving__sum_beyond(&set->lines, cache->geometry->ways);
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
	value__count(out, "lines", set->lines.nr);
	value__flag(out, "more_lines", set->lines.overflowed);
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
	.prefetch = prefetch,
	.add = add,
	.finish = finish,
	.describe = describe_set,
	.conclude = conclude,
	.stop = stop,
};

REGISTER_VIEWS(by_set, &view_set);
