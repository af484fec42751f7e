/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ACCESS_SITE_H
#define __PERF_MEMLOC_ACCESS_SITE_H

/*
 * An access site is one instruction together with one piece of data that it accesses.
 * All estimates are made for access sites, once the recording has been read. A row of
 * any view only remembers how much of each site's time it has.
 */

#include "memloc/aggregate/rows.h"
#include "memloc/estimate/kept_sample.h"
#include "memloc/estimate/loop.h"
#include "memloc/estimate/runtime_work.h"
#include "memloc/estimate/timeline.h"
#include "memloc/model/hardware.h"

struct alloc_site;
struct phase;
struct recording;
struct symbol;

/**
 * struct access_site_key - What tells access sites apart.
 * @source: The event that took the samples.
 * @binary: perf's dso that holds the instruction, or NULL.
 * @ip: The instruction's address, as in struct instruction.
 * @object: The object that it accessed. It is NULL for samples with no data address.
 * @variable: The variable in that object, or NULL.
 * @alloc: Where the heap blocks that it accessed were allocated, or NULL.
 * @hidden: Whether a filter hides the samples. Their data still competes for the caches.
 * @based: Whether they have only a base. The few with an address would be no fair sample.
 * @work: An enum runtime_work. The time of a collector or a compiler is booked as that.
 * @overflow: 0, or in a site that stands for many rare ones, 1 more than its enum cost.
 */
struct access_site_key {
	const struct source	*source;
	const void		*binary;
	u64			ip;
	const struct object	*object;
	const struct symbol	*variable;
	const struct alloc_site	*alloc;
	u64			hidden, based, work, overflow;
};

/* An open run has no counter, and goes on until it finds something. */
enum run_length { RUNS_UNKNOWN, RUNS_OPEN, RUNS_SHORT, RUNS_LONG };

/**
 * struct bases - How often the samples with only a base stay in one heap block.
 * @task: The thread that is being followed.
 * @block: The start of the block of its last one.
 * @pairs: How many have followed one of their own thread.
 * @collisions: How many of those had its block too.
 * @others: How many of other threads have come since the last of @task.
 * @switches: How often @task has changed.
 */
struct bases {
	const struct task	*task;
	u64			block;
	u32			pairs, collisions, others, switches;
};

/**
 * struct access_site - The samples of one instruction on one piece of data.
 * @row: How many they are.
 * @key: The instruction and the data.
 * @map: A map of the instruction.
 * @runtime: The language's runtime in the process of its first sample, or NULL.
 * @field: The member that it accesses, if that was asked of the reader and is known.
 * @cost: The sum of their periods, split by what it was spent on.
 * @unplaced: The part of that sum which has an address, and is not in @cost yet.
 * @stack: With WANT_STACK, a call stack that most of them have, if any has.
 * @stack_votes: By how many samples that one leads, in Boyer and Moore's majority vote.
 * @refaults: How many are faults on a page that an earlier sample saw fault.
 * @base_pages: How many of them are known to lie in base pages.
 * @huge_pages: How many are known to lie in huge pages.
 * @start: The position at which the variable, block or object of its first sample starts.
 * @lowest: The lowest position that was sampled.
 * @highest: The highest.
 * @indexed: If it has samples with only a base, the size of the largest array that they index.
 *	Once it is judged, that is of all the blocks that it indexes by turns.
 * @bases: Tells how many those are.
 * @copies: It is the kernel's copying, whose @cost is by level before it is judged.
 * @faults_in_call: It has faults within a system call, which may be one that populates memory.
 * @kept: Those of its samples that were kept, by thread and then in order of time.
 * @nr_kept: How many they are.
 * @loop: What the code says of the instruction.
 * @loop_id: With @key.binary, what the sites of one loop have in common.
 * @instruction: A number that all access sites of the instruction have, counted from 0.
 * @level: Where most of the data comes from, or COST_UNKNOWN.
 * @pattern: The order of the addresses.
 * @step: The bytes by which the registers say that its address advances in an iteration, or 0.
 * @stride: For a sweep, the bytes from one access of its stream to the next.
 * @stride_is_sure: Whether that is known. Otherwise it is what the sampled addresses allow.
 * @descends: Whether that step goes down.
 * @runs: Whether its loop goes far each time that it starts.
 * @speed: For a sweep, the bytes that it advances between two samples, or 0 if unknown.
 * @pace: For an indirect access, the iterations between two samples, or 0 if unknown.
 * @presence: With either, the share of its thread's samples that it has while it runs.
 * @bytes_per_second: For a sweep, how fast it goes through cache lines, or 0 if unknown.
 * @streams: For a sweep, how many arrays its loop sweeps.
 * @limit: What its waits for L3 and DRAM are bound by.
 * @waiting: The share of its time on data from L3, from DRAM and on contended lines
 *	that it would save if that data were in L2.
 * @lost: The periods that it would save. The best estimate is cost__lost() of @cost.
 *
 * The fields from @kept on, and the split of @cost, are set by access_sites__judge().
 */
struct access_site {
	struct row		row;
	struct access_site_key	key;
	struct map		*map;
	const struct runtime	*runtime;
	const struct field	*field;
	double			cost[COST_MAX];
	u64			unplaced;
	const struct call_stack	*stack;
	u32			stack_votes, refaults;
	u64			base_pages, huge_pages;
	u64			start, lowest, highest, indexed;
	struct bases		bases;
	bool			copies, faults_in_call;

	struct kept_sample		*kept;
	size_t			nr_kept;
	struct loop		loop;
	u64			loop_id;
	u32			instruction;
	enum cost		level;
	enum pattern		pattern;
	u64			step, stride;
	bool			stride_is_sure, descends;
	enum run_length		runs;
	float			speed, pace, presence, bytes_per_second;
	u32			streams;
	enum memory_limit	limit;
	struct range		waiting[COST_CONTENDED - COST_L3 + 1];
	struct range		lost;
};

/* A line that bounces. The key is its line_id(), and the member counts the periods lost on it. */
struct contended_line {
	struct member	member;
	u64		key;
};

DECLARE_SET(contended_lines, struct contended_line);

/* The hash of a page and its process, and when a fault there was last sampled. */
struct sampled_fault {
	u64 hash, time;
};

/**
 * struct access_sites - All access sites of a recording.
 * @recording: What is known of the recording as a whole.
 * @rows: The access sites.
 * @kept: The samples that are kept.
 * @timeline: When they had their samples.
 * @phases: After access_sites__find_phases(), the phases of the run.
 * @nr_phases: How many those are.
 * @contended: After access_sites__judge(), the lines that have the contended time.
 * @faulted: A cache of the pages whose faults were sampled.
 * @works: A cache of whose work the samples are.
 * @too_rare: How many samples get no level, because their access site found no room.
 */
struct access_sites {
	const struct recording	*recording;
	struct rows		rows;
	struct kept_samples	kept;
	struct timeline		timeline;
	struct phase		*phases;
	size_t			nr_phases;
	struct contended_lines	contended;
	struct sampled_fault	faulted[4096];
	struct work_cache	works;
	u64			too_rare;
};

/* What access_sites__add() needs of the reader. */
#define ACCESS_SITES_WANT	(WANT_CODE | WANT_VARIABLE | WANT_UNADDRESSED | WANT_HIDDEN)

void access_sites__init(struct access_sites *sites, const struct recording *recording);
void access_sites__exit(struct access_sites *sites);
/* Counts @accesses, and sets the access site of each. Returns 0 or -ENOMEM. */
int access_sites__add(struct access_sites *sites, struct access *accesses, size_t nr);

/* What a sample of PEBS, IBS or SPE is booked as. */
enum cost served__cost(enum served served);

#define access_sites__for_each(pos, sites) rows__for_each(struct access_site, pos, &(sites)->rows)

/* The blocks of one allocation site, a variable, or the rest of an object. Only one is set. */
struct holder_key {
	const struct alloc_site	*alloc;
	const struct symbol	*variable;
	const struct object	*object;
};

static inline struct holder_key access_site__holder(const struct access_site *site)
{
	const struct access_site_key *key = &site->key;

	if (key->variable)
		return (struct holder_key){ .variable = key->variable };
	return (struct holder_key){ key->alloc, NULL, key->alloc ? NULL : key->object };
}

static inline struct instruction access_site__code(const struct access_site *site)
{
	return (struct instruction){ site->map, site->key.ip };
}

/* The load that gives its index, as b[i] does in a[b[i]]. It has no map if there is none. */
static inline struct instruction access_site__index_load(const struct access_site *site)
{
	return (struct instruction){ site->loop.index_load ? site->map : NULL,
				     site->loop.index_load };
}

/* Adds to @costs what the part of @site with that @period has spent. */
static inline void access_site__add_costs(const struct access_site *site, u64 period,
					  double costs[COST_MAX])
{
	double share = (double)period / site->row.counts.period;

	for (int i = 0; i < COST_MAX; i++)
		costs[i] += share * site->cost[i];
}

/* For the timer. */
static inline bool access_site__in_kernel(const struct access_site *site)
{
	return site->cost[COST_FAULTS] || site->cost[COST_KERNEL] || site->copies;
}

static inline bool access_site__sweeps(const struct access_site *site)
{
	return site->pattern == PATTERN_SEQUENTIAL || site->pattern == PATTERN_STRIDED;
}

#endif /* __PERF_MEMLOC_ACCESS_SITE_H */
