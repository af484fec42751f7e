// SPDX-License-Identifier: GPL-2.0
/* Sorts samples into trails while the recording is read. */
#include <errno.h>
#include "util/dso.h"
#include "util/map.h"
#include "memloc/aggregate/estimate/trail.h"
#include "memloc/names/symbols.h"
#include "memloc/read/recording.h"

void trails__init(struct trails *trails, const struct recording *recording)
{
	static const struct row_type type = ROW_TYPE(struct trail);

	*trails = (struct trails){ .recording = recording };
	rows__init(&trails->rows, &type);
}

void trails__exit(struct trails *trails)
{
	rows__exit(&trails->rows);
}

int trails__add(struct trails *trails, struct access *access)
{
	const struct place *place = &access->place;
	struct trail_key key = {
		.source = access->source,
		.binary = access->code.map ? RC_CHK_ACCESS(map__dso(access->code.map)) : NULL,
		.ip = access->code.addr,
		.object = place->object,
	};
	struct trail *trail;
	u64 offset;

	if (access->hidden || !source__measures_cost(access->source))
		return 0;
	key.variable = variable_at(trails->recording->machine, place->object, place->position,
				   &offset);
	trail = rows__count(&trails->rows, struct trail, key, access);
	if (!trail)
		return -ENOMEM;
	trail->map = access->code.map;
	trail->level = COST_UNKNOWN;
	trail->cost[access->in_kernel ? COST_KERNEL : COST_UNKNOWN] += access->period;
	access->trail = trail;
	return 0;
}
