// SPDX-License-Identifier: GPL-2.0
/* Finds conflict misses: cache sets in which more lines are in use than there are ways. */
#include "memloc/findings/inquiry.h"
#include "memloc/views/by_set.h"

/* A finding needs this share of the samples in conflicts, in percent. */
#define FINDING_PERCENT		10

/*
 * A sweep waits at the first line of every page, and so crowds one set too. But it
 * passes far more lines than the cache could hold, and seldom comes back to one.
 */
static bool could_be_cached(const struct entry *entry)
{
	const struct cache_part *set = entry__row(entry, struct cache_part);

	return set->lines.hits * set->key.cache->geometry->sets >= entry->counts->samples;
}

/* Whether its lines compete for fewer sets than their number would have them. */
static bool is_crowded(const struct access_site *site)
{
	size_t crowded = 0;

	for (size_t i = 0; i < site->nr_kept; i++)
		crowded += site->kept[i].crowding >= 2;
	return 2 * crowded > site->nr_kept;
}

static const struct cause_kind conflicts = { "cache_conflicts", .title = "Cache conflicts" };

static void examine_cache(const struct grouping *grouping, const struct section *section,
			  const struct cache *cache, struct inquiry *inquiry)
{
	const struct entry *entries = &grouping->entries[section->first];
	const struct source *source = entries->counts->source;
	const struct cache_part *worst = NULL;
	struct cause *cause;
	double period = 0;
	u32 sets = 0;

	for (size_t i = 0; i < section->nr_rows && entries[i].row->rank; i++) {
		const struct cache_part *set = entry__row(&entries[i], struct cache_part);

		if (set->key.cache == cache && could_be_cached(&entries[i])) {
			period += entries[i].counts->period;
			worst = worst ?: set;
			sets++;
		}
	}
	if (!source__measures_cost(source) || !worst ||
	    100 * period < FINDING_PERCENT * source->period)
		return;
	cause = inquiry__add(inquiry, &conflicts,
			     (struct access_site_key){ source, .object = worst->main }, period);
	inquiry__for_each_site(site, inquiry) {
		if (site->key.object == worst->main &&
		    (is_crowded(site) || !source__measures_time(source)))
			cause__claim(inquiry, cause, site, COSTS_USER);
	}
	cause__say(cause,
		   "Its lines lie a multiple of %uK apart, and crowd %u of the %u sets of %s beyond its %u ways.",
		   cache->geometry->sets * cache->geometry->line_size / 1024, sets,
		   cache->geometry->sets, cache->name, cache->geometry->ways);
	cause__advise(cause, "pad", "Pad each row or element by %u bytes. See --by set.",
		      cache->geometry->line_size);
}

static void find_conflicts(struct inquiry *inquiry, const struct grouping *grouping)
{
	const struct cache_list *caches = grouping->state;
	const struct table *table = &grouping->table;

	for (const struct cache *cache = caches->cache; cache < caches->cache + caches->nr;
	     cache++) {
		for (size_t i = 0; !cache__is_approximate(cache) && i < table->nr_sections; i++)
			examine_cache(grouping, &table->sections[i], cache, inquiry);
	}
}

REGISTER_FINDER(cache_conflicts, .view = "set", .in_view = find_conflicts);
