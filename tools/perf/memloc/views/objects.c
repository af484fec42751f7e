// SPDX-License-Identifier: GPL-2.0
/* The objects that lie in a range of physical memory, a DRAM bank or a cache set. */
#include <stdlib.h>
#include "memloc/views/describe.h"
#include "memloc/views/objects.h"

void tenants__describe(const struct tenants *tenants, const struct source *source,
		       struct value *out)
{
	struct tenant *sorted = value__require(out, set__by_samples(tenants));
	struct value *names = value__list(out, "object_names"), *list = value__list(out, "objects");

	for (struct tenant *tenant = sorted; tenant && tenant->member.samples; tenant++) {
		const struct object *object = tenant->key.object;
		struct value *item;

		if (tenant->key.source != source)
			continue;
		describe_object_name(names, NULL, object);
		item = value__record(list, NULL);
		value__text(item, "object", object ? object__name(object) : NULL);
		value__known_if(value__count(item, "object_id", object ? object->id : 0), object);
		value__count(item, "samples", tenant->member.samples);
	}
	free(sorted);
}
