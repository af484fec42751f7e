/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_COST_H
#define __PERF_MEMLOC_COST_H

/* Estimates count in lines of this size, and pages of 64 of them, on every machine. */
#define LINE_SHIFT	6
#define LINE_BYTES	64
#define PAGE_LINES	64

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
	COST_COLLECTOR,
	COST_JIT,
	COST_UNKNOWN,
	COST_MAX,
};

enum pattern {
	PATTERN_UNKNOWN,
	PATTERN_FIXED,		/* the same few cache lines */
	PATTERN_SEQUENTIAL,	/* in order, using most of what is passed */
	PATTERN_STRIDED,	/* in even steps that skip most of it */
	PATTERN_SKIPPING,	/* in order, with uneven gaps that no prefetcher foresees */
	PATTERN_RANDOM,		/* in no order that shows */
	PATTERN_MAX,
};

/* What a wait for memory is bound by. */
enum memory_limit {
	LIMIT_NONE,
	LIMIT_LATENCY,		/* the time that each miss takes */
	LIMIT_BANDWIDTH,	/* how fast lines arrive when they are fetched ahead */
	LIMIT_CONTENTION,	/* lines that go to and fro between CPUs */
	LIMIT_MAX,
};

/* An estimate, and what it is very likely to lie between. */
struct range {
	double	low, best, high;
};

/* The part of @cost that faster memory could save. */
static inline double cost__lost(const double cost[COST_MAX])
{
	return cost[COST_L3] + cost[COST_DRAM] + cost[COST_CONTENDED];
}

/* The index from @first to @last with the largest amount, or @none if all are 0. */
static inline int largest_of(const double *amounts, int first, int last, int none)
{
	int found = first;

	for (int i = first; i <= last; i++) {
		if (amounts[i] > amounts[found])
			found = i;
	}
	return amounts[found] ? found : none;
}

#endif /* __PERF_MEMLOC_COST_H */
