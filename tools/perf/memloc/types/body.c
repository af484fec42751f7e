// SPDX-License-Identifier: GPL-2.0
/* A function with the locations of its variables before each instruction. */
#include <stdlib.h>
#include <linux/sizes.h>
#include "memloc/types/body.h"

/* CPython's interpreter loop has 14,000 instructions. */
#define MAX_INSTRUCTIONS	SZ_256K
#define MAX_LINKS		SZ_8M

/* Makes room for entry @nr of an array whose room is the next power of two. */
static void *body__grow(struct body *body, void *array, u32 nr, size_t size, u32 limit)
{
	void *grown = array;

	if (nr >= limit)
		grown = NULL;
	else if (!array || !(nr & (nr - 1)))
		grown = reallocarray(array, nr ? 2 * nr : 1, size);
	body->failed |= !grown;
	return grown ?: array;
}

void body__init(struct body *body, struct cfg *cfg, u64 entry)
{
	*body = (struct body){ .cfg = cfg, .entry = entry };
	if (cfg && cfg->nr_nodes && cfg->nr_nodes <= MAX_INSTRUCTIONS)
		body->notes = calloc(cfg->nr_nodes, sizeof(*body->notes));
	body->failed = !body->notes;
}

void body__add_location(struct body *body, const struct var_location *loc, u64 start, u64 end)
{
	const struct cfg *cfg = body->cfg;
	u32 i = cfg__index(cfg, start);

	if (body->failed || i == cfg->nr_nodes || cfg->nodes[i].ip >= end)
		return;
	body->locations =
		body__grow(body, body->locations, body->nr_locations, sizeof(*loc), MAX_LINKS / 8);
	if (body->failed)
		return;
	body->locations[body->nr_locations++] = *loc;

	for (body->nr_links = body->nr_links ?: 1; i < cfg->nr_nodes && cfg->nodes[i].ip < end;
	     i++) {
		body->links = body__grow(body, body->links, body->nr_links, sizeof(*body->links),
					 MAX_LINKS);
		if (body->failed)
			return;
		body->links[body->nr_links] = (struct location_link){
			.location = body->nr_locations - 1,
			.next = body->notes[i].locations,
		};
		body->notes[i].locations = body->nr_links++;
	}
}

void body__exit(struct body *body)
{
	cfg__delete(body->cfg);
	free(body->notes);
	free(body->locations);
	free(body->links);
}
