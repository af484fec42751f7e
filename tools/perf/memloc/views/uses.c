// SPDX-License-Identifier: GPL-2.0
/* Counts the samples as finely as the HTML page can narrow them, with no name looked up. */
#include <errno.h>
#include "memloc/aggregate/arena.h"
#include "memloc/names/binary.h"
#include "memloc/names/call_stack.h"
#include "memloc/views/describe_code.h"
#include "memloc/views/uses.h"

static int start(struct grouping *grouping)
{
	static const struct row_type site_type = ROW_TYPE(struct access_site);
	struct use_state *state = grouping->state;

	grouping->rows.skip_levels = true;
	rows__init(&state->own_sites, &site_type);
	state->first_time = UINT64_MAX;
	state->points = arena__alloc(MAX_POINTS * sizeof(*state->points));
	return state->points ? 0 : -ENOMEM;
}

static void stop(struct grouping *grouping)
{
	struct use_state *state = grouping->state;

	rows__exit(&state->own_sites);
	arena__free(state->points, MAX_POINTS * sizeof(*state->points));
}

static const struct access_site *own_site(struct use_state *state, const struct access *access)
{
	struct access_site_key key = {
		.source = access->source,
		.binary = instruction__binary(access->code),
		.ip = access->code.addr,
		.object = access->place.object,
		.variable = access->variable,
		.alloc = access->block.site,
	};
	struct access_site *site = rows__count(&state->own_sites, struct access_site, key, access);

	if (site) {
		site->map = access->code.map;
		site->field = access->field;
	}
	return site;
}

static u64 hash(const struct grouping *grouping __maybe_unused, const struct access *access)
{
	return key__hash_of(((struct use_row_key){ access->site, access->field, access->stack }));
}

static u64 stable_hash(const struct access *access)
{
	u64 mixed = key__mix(0, object__number(access->place.object));

	for (const struct call_stack *call = access->stack; call; call = call->caller)
		mixed = key__mix(mixed, call->code.addr);
	return mixed;
}

static int add(struct grouping *grouping, const struct access *access)
{
	struct use_row_key key = { access->site, access->field, access->stack };
	struct use_state *state = grouping->state;
	struct use_row *row;
	u64 slot;

	if (!access__counts_for_code(access))
		return 0;
	key.site = key.site ?: own_site(state, access);
	if (key.stack && !rows__admit(&grouping->rows, struct use_row, key, stable_hash(access)))
		key.stack = NULL;
	row = key.site ? rows__count(&grouping->rows, struct use_row, key, access) : NULL;
	if (!row)
		return -ENOMEM;

	state->first_time = min(state->first_time, access->time ?: UINT64_MAX);
	state->last_time = max(state->last_time, access->time);
	slot = reservoir_slot(state->nr_seen++);
	if (slot < MAX_POINTS)
		state->points[slot] = (struct use_point){
			row, access->time,
			access->addr && access->place.object ? access->place.position : NO_POSITION,
			access->phys ?: NO_POSITION,
		};
	return 0;
}

const struct view view_uses = {
	.table.name = "uses",
	.in_cube = true,
	.reads_sites = true,
	.on_any_thread = true,
	.wants = WANT_CODE | WANT_VARIABLE | WANT_FIELD | WANT_STACK | WANT_UNADDRESSED,
	.row_type = ROW_TYPE(struct use_row),
	.state_size = sizeof(struct use_state),
	.start = start,
	.hash = hash,
	.add = add,
	.stop = stop,
};
