// SPDX-License-Identifier: GPL-2.0
/* Finds containers of many small heap blocks, such as nodes, that are walked at random. */
#include <stdlib.h>
#include "memloc/findings/inquiry.h"
#include "memloc/findings/words.h"
#include "memloc/names/alloc_site.h"
#include "memloc/types/field.h"

/* Blocks up to this size leave the prefetcher nothing to do. */
#define SMALL_BLOCK	256
#define MANY_BLOCKS	1000

#define HASH_TABLES	"_Hash_node", "__hash_node", "unordered_"
#define TREES		"_Rb_tree", "__tree_node", "map<", "set<"
#define LISTS		"_List_node", "__list_node", "list<"

/* What the library calls the node, or else the method that allocates it. */
static const char *container_of_site(const struct access_site *site)
{
	const struct alloc_site *alloc = site->key.alloc;

	if (alloc && alloc->callee && MENTIONS(alloc->callee->label, HASH_TABLES, TREES, LISTS))
		return alloc->callee->label;
	if (site->field && site->field->type && site->field->type->is_library)
		return type__name(site->field->type);
	return frames__outermost(instruction__frames(access_site__code(site)))->function;
}

static void explain(struct inquiry *inquiry, struct cause *cause)
{
	const char *container = container_of_site(cause->main) ?: "";
	char *outer = strndup(container, strcspn(container, "<") + 1);

	cause__say(cause, "Each element is a heap block of its own, so each step to one misses.");
	if (MENTIONS(outer, HASH_TABLES))
		cause__advise(cause, "flatten",
			      "Use a table with open addressing, such as absl::flat_hash_map or boost::unordered_flat_map.");
	else if (MENTIONS(outer, TREES))
		cause__advise(cause, "flatten",
			      "Use a sorted vector, or a B-tree such as absl::btree_map. If the order is not needed, use a flat hash table.");
	else if (MENTIONS(outer, LISTS))
		cause__advise(cause, "flatten", "Use a vector or a deque.");
	else if (access_site__is_editable(cause->main))
		cause__advise(cause, "flatten",
			      "Keep them by value in one array, in the order of their use.");
	if (access_site__is_known_early(cause->main))
		cause__advise_prefetch(inquiry, cause);
	cause__advise_huge_pages(inquiry, cause, /*for_faults=*/false);
	free(outer);
}

static const struct cause_kind scattered = {
	"scattered_blocks", "Scattered blocks", .explain = explain,
};

static bool is_in_small_block(const struct access_site *site)
{
	const struct site_totals *totals = site->key.alloc ? &site->key.alloc->totals : NULL;

	/* The peak over the largest size is how many were surely live together. */
	if (totals && totals->blocks)
		return totals->bytes <= SMALL_BLOCK * totals->blocks &&
		       totals->peak >= MANY_BLOCKS * totals->max_size;
	return site->field && site->field->type && site->field->type->is_library &&
	       MENTIONS(type__name(site->field->type), "_node<", "_node_base");
}

static void examine(struct inquiry *inquiry, const struct access_site *site)
{
	if (!access_site__sweeps(site) && site->pattern != PATTERN_FIXED && is_in_small_block(site))
		inquiry__claim(inquiry, site, COSTS_FAR, &scattered);
}

REGISTER_FINDER(scattered_blocks, .in_site = examine);
