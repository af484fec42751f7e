// SPDX-License-Identifier: GPL-2.0
/*
 * Group prefetching. Among many mappings, the way from an address to its object is a dozen
 * dependent cache misses. Here a group of searches descend the tree in step, so that their
 * misses overlap. The real search then has a hint, and finds the rest in the cache.
 */
#include <linux/kernel.h>
#include "memloc/model/mapping_prefetch.h"
#include "memloc/model/prefetch.h"
#include "memloc/model/region.h"

/**
 * struct descent - A search in the tree of one address space.
 * @address: What is searched for.
 * @space: Where it is searched for.
 * @node: Where the search has got to.
 */
struct descent {
	const struct process_address	*address;
	struct space			*space;
	struct rb_node			*node;
};

static struct mapping *descent__mapping(const struct descent *descent)
{
	return rb_entry(descent->node, struct mapping, node);
}

/* Leaves in @descents those that have found a mapping, and returns how many they are. */
static size_t descend(struct spaces *spaces, struct descent *descents, size_t nr)
{
	struct descent going[PREFETCH_GROUP];
	size_t nr_going = 0, nr_found = 0;

	for (size_t i = 0; i < nr; i++) {
		struct space *space = spaces__find(spaces, descents[i].address->pid);

		if (space && space->mappings.rb_node)
			going[nr_going++] = (struct descent){ descents[i].address, space,
							      space->mappings.rb_node };
	}
	/* The way down cannot be guessed, so this loop has no branch on it. */
	while (nr_going) {
		nr = nr_going;
		nr_going = 0;
		for (size_t i = 0; i < nr; i++) {
			struct descent descent = going[i];
			const struct mapping *mapping = descent__mapping(&descent);
			struct rb_node *children[] = { descent.node->rb_left,
						       descent.node->rb_right };
			bool below = descent.address->addr < mapping->start;
			bool above = descent.address->addr >= mapping->end;

			descents[nr_found] = descent;
			nr_found += !(below | above);
			descent.node = children[above];
			prefetch_bytes(descent.node, sizeof(*mapping));
			going[nr_going] = descent;
			nr_going += (below | above) * !!descent.node;
		}
	}
	for (struct descent *found = descents; found < descents + nr_found; found++)
		space__hint(found->space, found->address->addr, descent__mapping(found));
	return nr_found;
}

/* Fetches the mappings' objects. Leaves those that are anonymous, and returns how many. */
static size_t follow(struct descent *descents, size_t nr)
{
	size_t nr_anonymous = 0;

	for (size_t i = 0; i < nr; i++)
		prefetch_bytes(descent__mapping(&descents[i])->backing, sizeof(struct backing));
	for (size_t i = 0; i < nr; i++)
		prefetch_bytes(mapping__region(descent__mapping(&descents[i])),
			       sizeof(struct region));
	for (size_t i = 0; i < nr; i++) {
		const struct region *region = mapping__region(descent__mapping(&descents[i]));

		if (!region)
			continue;
		prefetch_bytes(region->object ?: region->first_copy, sizeof(struct object));
		if (!region->object)
			descents[nr_anonymous++] = descents[i];
	}
	return nr_anonymous;
}

void regions__prefetch(struct regions *regions,
		       const struct process_address addresses[PREFETCH_GROUP])
{
	struct descent descents[PREFETCH_GROUP];
	size_t nr = PREFETCH_GROUP;

	for (size_t i = 0; i < nr; i++)
		descents[i].address = &addresses[i];
	nr = follow(descents, descend(&regions->vmas, descents, nr));
	follow(descents, descend(&regions->pieces, descents, nr));
}
