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
#include "memloc/views/view.h"

#define MAX_CACHES		8
#define MAX_WAYS		32
/* Lines that are followed in a set, for each of its ways. */
#define LINES_PER_WAY		2
/* A conflict: the samples that do not fit a set are this many, and this multiple of the mean. */
#define CONFLICT_SAMPLES	32
#define CONFLICT_FACTOR		4
/* A finding needs this share of the samples in conflicts, in percent. */
#define FINDING_PERCENT		10

enum { OBJECTS };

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
	struct cache	cache[MAX_CACHES];
	int		nr;
};

struct set {
	struct row	row;
	u64		samples;	/* of all events, which all fill the one cache */
	u64		excess;
	u32		nr_lines;
	bool		more_lines;
	struct resident {
		u64	line, samples;
	}		*lines;
};

static bool cache__is_approximate(const struct cache *cache)
{
	return cache->geometry->level >= 3 || !is_power_of_2(cache->geometry->sets);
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
	cache->colours = (u64)geometry->sets * geometry->line_size / BASE_PAGE_SIZE;
	if (rival) {
		rival->has_rival = true;
		cache->has_rival = true;
	}
	snprintf(cache->name, sizeof(cache->name), "L%u%s", geometry->level,
		 strcmp(geometry->type, "Data") ? "" : "d");
	return cache;
}

static int start(struct tally *tally)
{
	struct caches *caches = tally->state;

	for (int i = 0; i < tally->env->caches_cnt; i++) {
		const struct cpu_cache_level *geometry = &tally->env->caches[i];
		struct perf_cpu_map *cpus;
		struct cache *cache;

		if (!geometry->sets || !geometry->line_size || !geometry->ways ||
		    geometry->ways > MAX_WAYS || !strcmp(geometry->type, "Instruction"))
			continue;
		cache = caches__findnew(caches, geometry);
		cpus = cache ? perf_cpu_map__new(geometry->map) : NULL;
		if (cpus)
			cache->cpus = perf_cpu_map__merge(cache->cpus, cpus);
		perf_cpu_map__put(cpus);
	}
	if (!caches->nr)
		tally->unavailable =
			"it needs the caches' geometry. Record to a file: a pipe has none.";
	return 0;
}

static void stop(struct tally *tally)
{
	struct caches *caches = tally->state;

	for (int i = 0; i < caches->nr; i++)
		perf_cpu_map__put(caches->cache[i].cpus);
	tally__for_each_row(row, tally)
		free(((struct set *)row)->lines);
}

/*
 * When the set is full, a new line takes over the coldest one's count. So counts
 * err upward, and what does not fit the ways errs downward: no conflict is made up.
 */
static int set__count_line(struct set *set, u32 ways, u64 line)
{
	struct resident *coldest = NULL, *resident;

	set->samples++;
	for (resident = set->lines; resident && resident < set->lines + set->nr_lines; resident++) {
		if (resident->line == line) {
			resident->samples++;
			return 0;
		}
		if (!coldest || resident->samples < coldest->samples)
			coldest = resident;
	}
	if (set->nr_lines == LINES_PER_WAY * ways) {
		set->more_lines = true;
		*coldest = (struct resident){ line, coldest->samples + 1 };
		return 0;
	}

	resident = realloc(set->lines, (set->nr_lines + 1) * sizeof(*resident));
	if (!resident)
		return -ENOMEM;
	set->lines = resident;
	set->lines[set->nr_lines++] = (struct resident){ line, 1 };
	return 0;
}

static int add_to_cache(struct tally *tally, struct cache *cache, const struct access *access)
{
	const struct cpu_cache_level *geometry = cache->geometry;
	u64 object = (uintptr_t)access->place.object;
	u64 number = (access->phys ?: access->addr) / geometry->line_size;
	struct key *key = KEY((uintptr_t)cache, number % geometry->sets);
	struct key line = place__key(&access->place, access->addr, geometry->line_size);
	int err;

	/* The offset in the page selects the set only in a cache with one colour. */
	if (!access->phys && BASE_PAGE_SIZE % ((u64)geometry->sets * geometry->line_size)) {
		cache->unplaced++;
		return 0;
	}
	cache->samples++;
	err = tally__count_pair(tally, key, OBJECTS, object, 0, access) ?:
	      set__count_line((struct set *)row_index__find(&tally->index, key), geometry->ways,
			      key__hash((long)&line, NULL));
	if (err || cache->colours < 2)
		return err;
	key->word[1] = access->phys / BASE_PAGE_SIZE % cache->colours;
	return tally__count_pair(tally->companion, key, OBJECTS, object, 0, access);
}

static int add(struct tally *tally, const struct access *access)
{
	struct caches *caches = tally->state;
	int err = 0;

	for (struct cache *cache = caches->cache; !err && cache < caches->cache + caches->nr;
	     cache++) {
		if (!cache->has_rival || access->cpu < 0 ||
		    perf_cpu_map__has(cache->cpus, (struct perf_cpu){ access->cpu }))
			err = add_to_cache(tally, cache, access);
	}
	return err;
}

static const struct cache *row__cache(const struct row *row)
{
	return (void *)(uintptr_t)row->key.word[0];
}

static int resident__cmp(const void *first, const void *second)
{
	const struct resident *a = first, *b = second;

	return (a->samples < b->samples) - (a->samples > b->samples);
}

static int finish(struct tally *tally)
{
	tally__for_each_row(row, tally) {
		const struct cache *cache = row__cache(row);
		struct set *set = (struct set *)row;

		qsort(set->lines, set->nr_lines, sizeof(*set->lines), resident__cmp);
		for (u32 i = cache->geometry->ways; i < set->nr_lines; i++)
			set->excess += set->lines[i].samples;
		row->rank = set->excess >= CONFLICT_SAMPLES &&
			    set->excess * cache->geometry->sets >= CONFLICT_FACTOR * cache->samples;
	}
	return 0;
}

static void describe_cache(struct value *out, const struct entry *entry, u64 parts)
{
	const struct cache *cache = row__cache(entry->row);

	value__text(out, "cache", cache->name);
	value__flag(out, "approximate", cache__is_approximate(cache));
	value__ratio(out, "load", (double)entry->measure->samples * parts,
		     cache->colours > 1 ? entry->measure->source->with_phys :
					  entry->measure->source->with_address);
}

static void describe_set(const struct tally *tally __maybe_unused, const struct entry *entry,
			 struct value *out)
{
	const struct cpu_cache_level *geometry = row__cache(entry->row)->geometry;
	const struct set *set = (const struct set *)entry->row;

	describe_cache(out, entry, geometry->sets);
	value__count(out, "set", entry->row->key.word[1]);
	value__count(out, "sets", geometry->sets);
	value__count(out, "ways", geometry->ways);
	value__count(out, "lines", set->nr_lines);
	value__flag(out, "more_lines", set->more_lines);
	value__flag(out, "conflict", entry->row->rank);
	describe_objects(out, entry, &entry->row->sets[OBJECTS]);
}

static void describe_colour(const struct tally *tally __maybe_unused, const struct entry *entry,
			    struct value *out)
{
	describe_cache(out, entry, row__cache(entry->row)->colours);
	value__count(out, "colour", entry->row->key.word[1]);
	value__count(out, "colours", row__cache(entry->row)->colours);
	describe_objects(out, entry, &entry->row->sets[OBJECTS]);
}

static void find_conflicts(const struct tally *tally, const struct section *section,
			   const struct cache *cache, struct value *findings)
{
	const struct entry *entries = &tally->entries[section->first];
	const struct source *source = entries->measure->source;
	u64 samples = 0, sets = 0;

	for (size_t i = 0; i < section->nr_rows && entries[i].row->rank; i++) {
		if (row__cache(entries[i].row) == cache) {
			samples += entries[i].measure->samples;
			sets++;
		}
	}
	if (measures_cost(source) && 100 * samples >= FINDING_PERCENT * source->with_address)
		value__textf(findings, NULL,
			     "Cache conflicts: %.1f%% of the samples fall in %" PRIu64 " of the %u sets of %s, on more lines than its %u ways hold. See --by set.",
			     100.0 * samples / source->with_address, sets, cache->geometry->sets,
			     cache->name, cache->geometry->ways);
}

static void conclude(const struct tally *tally, struct value *summary __maybe_unused,
		     struct value *findings, struct value *notes)
{
	const struct caches *caches = tally->state;

	for (const struct cache *cache = caches->cache; cache < caches->cache + caches->nr;
	     cache++) {
		if (cache->unplaced && !cache->samples)
			value__textf(notes, NULL,
				     "%s is left out: it needs physical addresses. Record with: perf mem record --phys-data (-p)",
				     cache->name);
		else if (cache__is_approximate(cache))
			value__textf(notes, NULL,
				     "The sets and colours of %s are approximate: such a cache usually hashes addresses over slices.",
				     cache->name);
		if (cache__is_approximate(cache))
			continue;
		for (size_t i = 0; i < tally->table.nr_sections; i++)
			find_conflicts(tally, &tally->table.sections[i], cache, findings);
	}
}

static const struct view view_colours = {
	.name = "colours",
	.title = "Page colours",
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
	.describe = describe_colour,
};

const struct view view_set = {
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
	.row_size = sizeof(struct set),
	.state_size = sizeof(struct caches),
	.start = start,
	.add = add,
	.finish = finish,
	.describe = describe_set,
	.conclude = conclude,
	.stop = stop,
};
