// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memloc/model/neighbours.h"

/* A binary has no more mappings than this. */
#define MAX_STEPS	16

static const struct mapping *vma__next_to(const struct mapping *vma, bool above)
{
	return rb_entry_safe(above ? rb_next(&vma->node) : rb_prev(&vma->node), struct mapping,
			     node);
}

const struct region *vma__code_below(const struct mapping *vma, const struct object *binary)
{
	for (int i = 0; vma && i < MAX_STEPS; i++, vma = vma__next_to(vma, false)) {
		const struct region *region = mapping__region(vma);

		if (region->object == binary && region->code)
			return region;
	}
	return NULL;
}

/* Text may be moved one huge page at a time, so this goes past other anonymous code. */
static const struct region *vma__binary_next_to(const struct mapping *vma, bool above)
{
	const struct region *region;
	int steps = 0;

	do {
		vma = vma__next_to(vma, above);
		region = mapping__region(vma);
	} while (region && region->code && ++steps < MAX_STEPS &&
		 (!region->object || region->object->kind == OBJECT_HUGETLB));
	return region && region->object && region->object->kind == OBJECT_BINARY ? region : NULL;
}

const struct region *vma__replaced_code(const struct mapping *vma, const struct object *program)
{
	const struct region *below, *above;

	if ((vma->start | vma->end) % SZ_2M)
		return NULL;
	below = vma__binary_next_to(vma, false);
	above = vma__binary_next_to(vma, true);
	if (!below || !above || below->object != above->object)
		return NULL;

	/*
	 * A library may have been unloaded unseen, and a JIT given its place. Not so if
	 * /proc showed these mappings, or if the memory was moved here: an anonymous
	 * mapping's offset is the address that it first had.
	 */
	if (below->object != program && vma->backing->time && vma->pgoff == vma->start)
		return NULL;
	return below->code ? below : above->code ? above : NULL;
}
