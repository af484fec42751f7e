// SPDX-License-Identifier: GPL-2.0
/* The objects that lie in a range of physical memory, a DRAM bank or a cache set. */
#include <stdlib.h>
#include "memloc/views/describe.h"
#include "memloc/views/objects.h"

void object_uses__describe(const struct object_uses *objects, const struct source *source,
			   struct value *out)
{
	struct object_use *sorted = value__require(out, set__by_samples(objects));
	struct value *names = value__list(out, "object_names"), *list = value__list(out, "objects");

	for (struct object_use *use = sorted; use && use->member.samples; use++) {
		const struct object *object = use->key.object;
		struct value *item;

		if (use->key.source != source)
			continue;
		describe_object_name(names, NULL, object);
		item = value__record(list, NULL);
		value__text(item, "object", object ? object__name(object) : NULL);
		value__known_if(value__count(item, "object_id", object ? object->id : 0), object);
		value__count(item, "samples", use->member.samples);
	}
	free(sorted);
}
