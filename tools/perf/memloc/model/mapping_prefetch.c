// SPDX-License-Identifier: GPL-2.0
/*
 * Among many mappings, the way from an address to its object is a dozen cache misses,
 * each of which waits for the one before. Here many searches advance in step, so that
 * their misses overlap. The real search then has a hint, and finds the rest in the cache.
 */
#include <linux/kernel.h>
#include "memloc/model/mapping_prefetch.h"
#include "memloc/model/prefetch.h"
#include "memloc/model/region.h"

/**
 * struct search - A search in the tree of one address space.
 * @address: What is searched for.
 * @space: Where it is searched for.
 * @node: Where the search has got to.
 */
struct search {
	const struct process_address	*address;
	struct space			*space;
	struct rb_node			*node;
};

static struct mapping *search__mapping(const struct search *search)
{
	return rb_entry(search->node, struct mapping, node);
}

/* Leaves in @searches those that have found a mapping, and returns how many they are. */
static size_t descend(struct spaces *spaces, struct search *searches, size_t nr)
{
	struct search going[WARM_UP_BATCH];
	size_t nr_going = 0, nr_found = 0;

	for (size_t i = 0; i < nr; i++) {
		struct space *space = spaces__find(spaces, searches[i].address->pid);

		if (space && space->mappings.rb_node)
			going[nr_going++] = (struct search){ searches[i].address, space,
							     space->mappings.rb_node };
	}
	/* The way down cannot be guessed, so this loop has no branch on it. */
	while (nr_going) {
		nr = nr_going;
		nr_going = 0;
		for (size_t i = 0; i < nr; i++) {
			struct search search = going[i];
			const struct mapping *mapping = search__mapping(&search);
			struct rb_node *children[] = { search.node->rb_left,
						       search.node->rb_right };
			bool below = search.address->addr < mapping->start;
			bool above = search.address->addr >= mapping->end;

			searches[nr_found] = search;
			nr_found += !(below | above);
			search.node = children[above];
			prefetch_bytes(search.node, sizeof(*mapping));
			going[nr_going] = search;
			nr_going += (below | above) * !!search.node;
		}
	}
	for (struct search *found = searches; found < searches + nr_found; found++)
		space__hint(found->space, found->address->addr, search__mapping(found));
	return nr_found;
}

/* Fetches the mappings' objects. Leaves those that are anonymous, and returns how many. */
static size_t follow(struct search *searches, size_t nr)
{
	size_t nr_anonymous = 0;

	for (size_t i = 0; i < nr; i++)
		prefetch_bytes(search__mapping(&searches[i])->backing, sizeof(struct backing));
	for (size_t i = 0; i < nr; i++)
		prefetch_bytes(mapping__region(search__mapping(&searches[i])),
			       sizeof(struct region));
	for (size_t i = 0; i < nr; i++) {
		const struct region *region = mapping__region(search__mapping(&searches[i]));

		if (!region)
			continue;
		prefetch_bytes(region->object ?: region->first_copy, sizeof(struct object));
		if (!region->object)
			searches[nr_anonymous++] = searches[i];
	}
	return nr_anonymous;
}

void regions__warm_up(struct regions *regions,
		      const struct process_address addresses[WARM_UP_BATCH])
{
	struct search searches[WARM_UP_BATCH];
	size_t nr = WARM_UP_BATCH;

	for (size_t i = 0; i < nr; i++)
		searches[i].address = &addresses[i];
	nr = follow(searches, descend(&regions->vmas, searches, nr));
	follow(searches, descend(&regions->pieces, searches, nr));
}
