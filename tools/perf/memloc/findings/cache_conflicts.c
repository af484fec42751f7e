// SPDX-License-Identifier: GPL-2.0
/* Finds conflict misses: cache sets in which more lines are in use than there are ways. */
#include "memloc/findings/inquiry.h"
#include "memloc/views/by_set.h"
#include "memloc/views/describe.h"

/* A finding needs this share of the samples in conflicts, in percent. */
#define FINDING_PERCENT		10

/*
 * A sweep waits at the first line of every page, and so crowds one set too. But it
 * passes far more lines than the cache could hold, and seldom comes back to one.
 */
static bool could_be_cached(const struct entry *entry)
{
	const struct cache_part *set = entry__row(entry, struct cache_part);

	return set->returns * set->key.cache->geometry->sets >= entry->counts->samples;
}

static void examine_cache(const struct grouping *grouping, const struct section *section,
			  const struct cache *cache, struct value *findings)
{
	const struct entry *entries = &grouping->entries[section->first];
	const struct source *source = entries->counts->source;
	struct finding finding = { "cache_conflicts", cache->name, source, 0 };
	const struct cache_part *worst = NULL;
	u32 sets = 0;

	for (size_t i = 0; i < section->nr_rows && entries[i].row->rank; i++) {
		const struct cache_part *set = entry__row(&entries[i], struct cache_part);

		if (set->key.cache == cache && could_be_cached(&entries[i])) {
			finding.period += entries[i].counts->period;
			worst = worst ?: set;
			sets++;
		}
	}
	if (!source__measures_cost(source) || !worst ||
	    100 * finding.period < FINDING_PERCENT * source->period)
		return;
	finding__add(findings, &finding,
		     "Cache conflicts: %s in %u of the %u sets of %s, on more lines than its %u ways hold, most of all in %s. Those lines lie a multiple of %uK apart: pad each row or element by %u bytes. See --by set.",
		     share_is_words(source, finding.period).text, sets, cache->geometry->sets,
		     cache->name, cache->geometry->ways, object_label(worst->main),
		     cache->geometry->sets * cache->geometry->line_size / 1024,
		     cache->geometry->line_size);
}

static void find_conflicts(const struct grouping *grouping, struct value *findings)
{
	const struct cache_list *caches = grouping->state;
	const struct table *table = &grouping->table;

	for (const struct cache *cache = caches->cache; cache < caches->cache + caches->nr;
	     cache++) {
		for (size_t i = 0; !cache__is_approximate(cache) && i < table->nr_sections; i++)
			examine_cache(grouping, &table->sections[i], cache, findings);
	}
}

REGISTER_FINDER(cache_conflicts, .view = "set", .in_view = find_conflicts);
