// SPDX-License-Identifier: GPL-2.0
/* A function with the locations of its variables before each instruction. */
#include <stdlib.h>
#include <linux/sizes.h>
#include "util/util.h"
#include "memloc/types/body.h"

/* CPython's interpreter loop has 14,000 instructions. */
#define MAX_INSTRUCTIONS	SZ_256K
#define MAX_LINKS		SZ_8M

void body__init(struct body *body, struct cfg *cfg, u64 entry)
{
	*body = (struct body){ .cfg = cfg, .entry = entry };
	if (cfg && cfg->nr_nodes && cfg->nr_nodes <= MAX_INSTRUCTIONS)
		body->notes = calloc(cfg->nr_nodes, sizeof(*body->notes));
	body->failed = !body->notes;
}

void body__add_location(struct body *body, const struct var_location *loc, u64 start, u64 end)
{
	u32 first = cfg__index(body->cfg, start), last = cfg__index(body->cfg, end);
	u32 nr_links = (body->nr_links ?: 1) + last - first;

	if (body->failed || first >= last)
		return;
	if (nr_links > MAX_LINKS || body->nr_locations >= MAX_LINKS / 8 ||
	    realloc_array_as_needed(body->links, body->allocated_links, nr_links - 1, NULL) ||
	    realloc_array_as_needed(body->locations, body->allocated_locations, body->nr_locations,
				    NULL)) {
		body->failed = true;
		return;
	}
	body->nr_links = body->nr_links ?: 1;
	for (struct insn_notes *notes = body->notes + first; notes < body->notes + last; notes++) {
		body->links[body->nr_links] = (struct location_link){
			.location = body->nr_locations,
			.next = notes->locations,
		};
		notes->locations = body->nr_links++;
	}
	body->locations[body->nr_locations++] = *loc;
}

void body__exit(struct body *body)
{
	cfg__delete(body->cfg);
	free(body->notes);
	free(body->locations);
	free(body->links);
}
