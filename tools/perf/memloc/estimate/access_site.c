// SPDX-License-Identifier: GPL-2.0
/* Sorts samples into trails while the recording is read. */
#include <errno.h>
#include <linux/kernel.h>
#include "util/dso.h"
#include "util/map.h"
#include "memloc/aggregate/lookahead.h"
#include "memloc/estimate/access_site.h"
#include "memloc/model/block.h"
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
	points__exit(&trails->points);
}

/* Where the hardware found the data. Older CPUs fill in only the deprecated mem_lvl. */
static enum cost measured_cost(const struct access *access)
{
	union perf_mem_data_src level = { .val = access->level };

	if (access->hitm)
		return COST_CONTENDED;
	if ((level.mem_lvl & PERF_MEM_LVL_MISS) && !(level.mem_lvl & PERF_MEM_LVL_HIT))
		return (level.mem_lvl & PERF_MEM_LVL_L3) ? COST_DRAM : COST_UNKNOWN;

	switch (level.mem_lvl_num) {
	case PERF_MEM_LVLNUM_L1:
		return COST_L1;
	case PERF_MEM_LVLNUM_L2:
		return COST_L2;
	case PERF_MEM_LVLNUM_L3:
	case PERF_MEM_LVLNUM_L4:
	case PERF_MEM_LVLNUM_ANY_CACHE:
		return COST_L3;
	case PERF_MEM_LVLNUM_RAM:
	case PERF_MEM_LVLNUM_PMEM:
	case PERF_MEM_LVLNUM_CXL:
		return COST_DRAM;
	default:
		break;
	}
	if (level.mem_lvl & PERF_MEM_LVL_L1)
		return COST_L1;
	if (level.mem_lvl & PERF_MEM_LVL_L2)
		return COST_L2;
	if (level.mem_lvl & (PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2))
		return COST_L3;
	if (level.mem_lvl & (PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2))
		return COST_DRAM;
	/* A fill buffer, for example, holds a line that is on its way from anywhere. */
	return COST_UNKNOWN;
}

/* What @access spent its time on, or COST_MAX if that takes an estimate. */
static enum cost known_cost(const struct access *access)
{
	if (!source__measures_time(access->source))
		return measured_cost(access);
	if (access->in_kernel)
		return access->in_fault ? COST_FAULTS : COST_KERNEL;
	if (access->addr)
		return COST_MAX;
	return access->how == TIMER_ADDR_NO_OPERAND ? COST_COMPUTE : COST_UNKNOWN;
}

static struct trail_key trail_key(const struct access *access)
{
	return (struct trail_key){
		.source = access->source,
		.binary = access->code.map ? RC_CHK_ACCESS(map__dso(access->code.map)) : NULL,
		.ip = access->code.addr,
		.object = access->place.object,
		.variable = access->variable,
		.site = access->block.site,
		.hidden = access->hidden,
	};
}

static u64 lot_of(const struct access *access)
{
	return key__mix(key__mix(0, access->code.addr), object__number(access->place.object));
}

/*
 * Where instructions and objects make too many pairs, the rare ones share trails. There is
 * one for each kind of cost, so that a row with a part of it gets only what it has spent.
 */
static int trails__pool(struct trails *trails, struct access *access, enum cost cost)
{
	struct trail_key key = { .source = access->source, .hidden = access->hidden };
	struct trail *trail;

	if (cost == COST_MAX) {
		trails->too_rare += !access->hidden;
		cost = COST_UNKNOWN;
	}
	key.pool = 1 + cost;
	trail = rows__count(&trails->rows, struct trail, key, access);
	if (!trail)
		return -ENOMEM;
	trail->cost[cost] += access->period;
	access->trail = trail;
	return points__add(&trails->points, access, NULL);
}

static int trails__add_one(struct trails *trails, struct access *access)
{
	const struct recording *recording = trails->recording;
	const struct place *place = &access->place;
	struct trail_key key = trail_key(access);
	struct trail *trail;
	u64 offset = 0;
	enum cost cost;

	if (!source__measures_cost(access->source))
		return 0;
	cost = known_cost(access);
	if (!rows__admit(&trails->rows, struct trail, key, lot_of(access)))
		return trails__pool(trails, access, cost);
	trail = rows__count(&trails->rows, struct trail, key, access);
	if (!trail)
		return -ENOMEM;
	if (trail->row.counts.samples == 1) {
		trail->map = access->code.map;
		trail->field = access->field;
		trail->level = COST_UNKNOWN;
		if (access->block.site)
			offset = access->addr - access->block.start;
		else if (key.variable)
			variable_at(recording->machine, key.object, place->position, &offset);
		else if (key.object)
			offset = place->position - key.object->start;
		trail->start = place->position - offset;
		trail->lowest = UINT64_MAX;
	}
	access->trail = trail;
	if (cost == COST_MAX)
		trail->unplaced += access->period;
	else
		trail->cost[cost] += access->period;
	trail->base_pages += access->page_size == recording->page_size;
	trail->huge_pages += access->page_size > recording->page_size;
	if (!access->addr || access->in_fault)
		return points__add(&trails->points, access, NULL);

	trail->lowest = min(trail->lowest, place->position);
	trail->highest = max(trail->highest, place->position);
	return points__add(&trails->points, access, trail);
}

static void trails__look_ahead(struct trails *trails, struct lookahead *ahead, ssize_t at)
{
	const struct access *access;
	const struct row *row;

	if (at + LOOKAHEAD < (ssize_t)ahead->nr)
		lookahead__slot(ahead, at,
				key__hash_of(trail_key(&ahead->accesses[at + LOOKAHEAD])));
	lookahead__row(ahead, at);
	access = lookahead__members(ahead, at, &row);
	if (!access)
		return;
	points__prefetch(&trails->points, access);
	if (!row)
		rows__prefetch_gate(&trails->rows, lot_of(access));
}

int trails__add(struct trails *trails, struct access *accesses, size_t nr)
{
	struct lookahead ahead = { .rows = &trails->rows, .accesses = accesses, .nr = nr };
	bool looks_ahead = lookahead__pays(&trails->rows);
	int err = 0;

	for (ssize_t at = -LOOKAHEAD; !err && at < (ssize_t)nr; at++) {
		if (looks_ahead)
			trails__look_ahead(trails, &ahead, at);
		if (at >= 0)
			err = trails__add_one(trails, &accesses[at]);
	}
	return err;
}
