/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TRAIL_H
#define __PERF_MEMLOC_TRAIL_H

/*
 * A trail is the samples that one instruction left on one piece of data. All
 * estimates are made for trails, once the recording has been read. A row of any
 * view only remembers how much it has of each trail.
 */

#include "memloc/aggregate/rows.h"

struct recording;
struct symbol;

/* What time is spent on. Those from COST_L1 to COST_CONTENDED say where data comes from. */
enum cost {
	COST_COMPUTE,
	COST_L1,
	COST_L2,
	COST_L3,
	COST_DRAM,
	COST_CONTENDED,
	COST_FAULTS,
	COST_KERNEL,
	COST_UNKNOWN,
	COST_MAX,
};

enum pattern {
	PATTERN_UNKNOWN,
	PATTERN_FIXED,		/* one cache line */
	PATTERN_SEQUENTIAL,	/* each line after the one before */
	PATTERN_STRIDED,	/* in even steps of a line or more */
	PATTERN_RANDOM,		/* in no order that shows */
	PATTERN_MAX,
};

/**
 * struct trail_key - What tells trails apart.
 * @source: The event that took the samples.
 * @binary: perf's dso that holds the instruction, or NULL.
 * @ip: The instruction's address, as in struct instruction.
 * @object: The object that it accessed. It is NULL for samples with no data address.
 * @variable: The variable in that object, or NULL.
 */
struct trail_key {
	const struct source	*source;
	const void		*binary;
	u64			ip;
	const struct object	*object;
	const struct symbol	*variable;
};

/**
 * struct trail - The samples of one instruction on one piece of data.
 * @row: How many they are.
 * @key: The instruction and the data.
 * @map: A map of the instruction.
 * @cost: The sum of their periods, split by what it was spent on.
 * @level: Where most of the data comes from, or COST_UNKNOWN.
 * @pattern: The order of the addresses.
 */
struct trail {
	struct row		row;
	struct trail_key	key;
	struct map		*map;
	double			cost[COST_MAX];
	enum cost		level;
	enum pattern		pattern;
};

/**
 * struct trails - All trails of a recording.
 * @recording: What is known of the recording as a whole.
 * @rows: The trails.
 */
struct trails {
	const struct recording	*recording;
	struct rows		rows;
};

/* What trails__add() needs of the reader. */
#define TRAILS_WANT	(WANT_CODE | WANT_UNADDRESSED)

void trails__init(struct trails *trails, const struct recording *recording);
void trails__exit(struct trails *trails);
/* Counts @access, and sets its trail. Returns 0 or -ENOMEM. */
int trails__add(struct trails *trails, struct access *access);

#define trails__for_each(pos, trails)	rows__for_each(struct trail, pos, &(trails)->rows)

/* The part of @cost that faster memory could save. */
static inline double cost__lost(const double cost[COST_MAX])
{
	return cost[COST_L3] + cost[COST_DRAM] + cost[COST_CONTENDED];
}

#endif /* __PERF_MEMLOC_TRAIL_H */
