// SPDX-License-Identifier: GPL-2.0
/* Sorts samples into access sites while the recording is read. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/symbol.h"
#include "memloc/aggregate/lookahead.h"
#include "memloc/estimate/access_site.h"
#include "memloc/model/block.h"
#include "memloc/names/symbols.h"
#include "memloc/read/recording.h"

void access_sites__init(struct access_sites *sites, const struct recording *recording)
{
	static const struct row_type type = ROW_TYPE(struct access_site);

	*sites = (struct access_sites){ .recording = recording };
	rows__init(&sites->rows, &type);
	sites->rows.skip_levels = true;
}

void access_sites__exit(struct access_sites *sites)
{
	rows__exit(&sites->rows);
	set__clear(&sites->contended.set);
	kept_samples__exit(&sites->kept);
	timeline__exit(&sites->timeline);
}

enum cost served__cost(enum served served)
{
	static const enum cost costs[SERVED_MAX] = {
		[SERVED_UNKNOWN]	= COST_UNKNOWN,
		[SERVED_L1]		= COST_L1,
		[SERVED_FILL_BUFFER]	= COST_UNKNOWN,
		[SERVED_L2]		= COST_L2,
		[SERVED_L2_MISS_BUFFER]	= COST_L3,
		[SERVED_L3]		= COST_L3,
		[SERVED_DRAM]		= COST_DRAM,
		[SERVED_UNCACHED]	= COST_DRAM,
		[SERVED_CONTENDED]	= COST_CONTENDED,
	};

	return costs[served];
}

/* The nearest level, from L2 on, that holds the pages which the kernel was copying. */
static enum cost copy_cost(const struct access *access, const struct caches *caches)
{
	int level = LEVEL_L2;

	while (level < LEVEL_DRAM &&
	       (u64)access->copy_pages * SZ_4K > caches__of(caches, access->cpu, level).size)
		level++;
	return COST_L1 + level;
}

/* What @access spent its time on, or COST_MAX if that takes an estimate. */
static enum cost known_cost(const struct access *access, const struct caches *caches)
{
	if (!source__measures_time(access->source))
		return access->addr || access->ops ? served__cost(access->served) : COST_COMPUTE;
	if (access->work)
		return access->work == WORK_COLLECTOR ? COST_COLLECTOR : COST_JIT;
	if (access->how == TIMER_ADDR_COPIED)
		return copy_cost(access, caches);
	if (access->in_kernel)
		return access->in_fault ? COST_FAULTS : COST_KERNEL;
	if (access__data(access))
		return COST_MAX;
	return access->how == TIMER_ADDR_NO_OPERAND ? COST_COMPUTE : COST_UNKNOWN;
}

static struct access_site_key access_site_key(const struct access *access)
{
	return (struct access_site_key){
		.source = access->source,
		.binary = access->code.map ? RC_CHK_ACCESS(map__dso(access->code.map)) : NULL,
		.ip = access->code.addr,
		.object = access->place.object,
		.variable = access->variable,
		.alloc = access->block.site,
		.hidden = access->hidden,
		.based = access->base && !access->in_kernel,
	};
}

static u64 stable_hash(const struct access *access)
{
	return key__mix(key__mix(0, access->code.addr), object__number(access->place.object));
}

/*
 * Where instructions and objects make too many pairs, the rare ones share access sites. There is
 * one for each kind of cost, so that a row with a part of it gets only what it has spent.
 */
static int access_sites__overflow(struct access_sites *sites, struct access *access, enum cost cost)
{
	struct access_site_key key = { .source = access->source, .hidden = access->hidden };
	struct access_site *site;

	if (cost == COST_MAX) {
		sites->too_rare += !access->hidden;
		cost = COST_UNKNOWN;
	}
	key.overflow = 1 + cost;
	site = rows__count(&sites->rows, struct access_site, key, access);
	if (!site)
		return -ENOMEM;
	site->cost[cost] += access->period;
	access->site = site;
	return kept_samples__add(&sites->kept, access, NULL);
}

/* The size of the block, variable or object that an access with only a base has indexed. */
static u64 indexed_size(const struct access *access)
{
	if (access->block.site)
		return access->block.size;
	return access->variable ? symbol__size(access->variable) :
				  object__size(access->place.object);
}

/*
 * Threads that run at once are sampled by turns, so this stays with one of them. Not knowing how
 * many there are, it waits a little longer each time before it takes that one for gone.
 */
static void access_site__add_base(struct access_site *site, const struct access *access)
{
	struct bases *bases = &site->bases;

	site->indexed = max(site->indexed, indexed_size(access));
	if (!access->block.site)
		return;
	if (bases->task == access->task) {
		bases->pairs++;
		bases->collisions += bases->block == access->block.start;
	} else {
		if (bases->others++ < bases->switches)
			return;
		bases->switches++;
	}
	bases->others = 0;
	bases->task = access->task;
	bases->block = access->block.start;
}

/* The fault of a huge page can last for several samples in a row, and be preempted. */
static bool faults_again(struct access_sites *sites, const struct access *access)
{
	u64 hash = key__mix(key__mix(0, access->task->process->pid),
			    access->addr / sites->recording->page_size);
	struct sampled_fault *slot = &sites->faulted[hash % ARRAY_SIZE(sites->faulted)];
	bool again = slot->hash == hash && access->time > slot->time + 3 * access->period &&
		     !kept_samples__repeat(&sites->kept, access);

	*slot = (struct sampled_fault){ hash, access->time };
	return again;
}

static int access_sites__add_one(struct access_sites *sites, struct access *access)
{
	const struct recording *recording = sites->recording;
	const struct place *place = &access->place;
	struct access_site_key key = access_site_key(access);
	struct access_site *site;
	u64 offset = 0;
	enum cost cost;

	if (!source__measures_cost(access->source))
		return 0;
	access->work = access__work(access, &sites->works);
	key.work = access->work;
	cost = known_cost(access, &recording->caches);
	if (!rows__admit(&sites->rows, struct access_site, key, stable_hash(access)))
		return access_sites__overflow(sites, access, cost);
	site = rows__count(&sites->rows, struct access_site, key, access);
	if (!site)
		return -ENOMEM;
	if (site->row.counts.samples == 1) {
		site->map = access->code.map;
		site->runtime = access->task->process->runtime;
		site->field = access->field;
		site->level = COST_UNKNOWN;
		if (access->block.site)
			offset = access__data(access) - access->block.start;
		else if (key.variable)
			variable_at(recording->machine, key.object, place->position, &offset);
		else if (key.object)
			offset = place->position - key.object->start;
		site->start = place->position - offset;
		site->lowest = UINT64_MAX;
	}
	access->site = site;
	if (cost == COST_MAX)
		site->unplaced += access->period;
	else
		site->cost[cost] += access->period;
	site->copies |= access->how == TIMER_ADDR_COPIED;
	site->faults_in_call |= access->in_fault && access->base;
	if (key.based)
		access_site__add_base(site, access);
	if (access->stack) {
		site->stack = site->stack_votes ? site->stack : access->stack;
		site->stack_votes += site->stack == access->stack ? 1 : -1;
	}
	site->refaults += access->in_fault && access->addr && faults_again(sites, access);
	site->base_pages += access->page_size == recording->page_size;
	site->huge_pages += access->page_size > recording->page_size;
	if (!access->addr || access->in_fault || key.work)
		return kept_samples__add(&sites->kept, access, NULL);

	site->lowest = min(site->lowest, place->position);
	site->highest = max(site->highest, place->position);
	return kept_samples__add(&sites->kept, access, site);
}

static void access_sites__look_ahead(struct access_sites *sites, struct lookahead *ahead,
				     ssize_t at)
{
	const struct access *access;
	const struct row *row;

	if (at + LOOKAHEAD < (ssize_t)ahead->nr)
		lookahead__slot(ahead, at,
				key__hash_of(access_site_key(&ahead->accesses[at + LOOKAHEAD])));
	lookahead__row(ahead, at);
	access = lookahead__members(ahead, at, &row);
	if (!access)
		return;
	kept_samples__prefetch(&sites->kept, access);
	if (!row)
		rows__prefetch_sketch(&sites->rows, stable_hash(access));
}

static int access_sites__add_moments(struct access_sites *sites, const struct access *accesses,
				     size_t nr)
{
	const struct access *access;
	int err = 0;

	while (!err && (access = timeline__pick(&sites->timeline, accesses, nr))) {
		u32 overflow = access->site ? access->site->key.overflow : 0;

		err = timeline__add(&sites->timeline, access, overflow ? overflow - 1 :
				    known_cost(access, &sites->recording->caches));
	}
	return err;
}

int access_sites__add(struct access_sites *sites, struct access *accesses, size_t nr)
{
	struct lookahead ahead = { .rows = &sites->rows, .accesses = accesses, .nr = nr };
	bool looks_ahead = lookahead__pays(&sites->rows);
	int err = 0;

	sites->works.batch = accesses;
	sites->works.nr = nr;
	for (ssize_t at = -LOOKAHEAD; !err && at < (ssize_t)nr; at++) {
		if (looks_ahead)
			access_sites__look_ahead(sites, &ahead, at);
		if (at >= 0)
			err = access_sites__add_one(sites, &accesses[at]);
	}
	return err ?: access_sites__add_moments(sites, accesses, nr);
}
