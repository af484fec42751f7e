/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_GATE_H
#define __PERF_MEMLOC_GATE_H

/*
 * Scattered data makes a row of nearly every sample, and a report of the top rows
 * needs few of them. So once there are enough rows, a gate decides which further
 * keys get one. It counts the samples that it turns away in a fixed table, by a
 * hash of their key, and lets a key in when its counter reaches the bar. Keys
 * share counters, so a counter is the most that a key's row can have missed.
 *
 * For totals over all keys, it can also let in some by lot, each of which then
 * stands for others like it. Whenever a step's worth of keys has come in either
 * way, that way gets twice as hard. So memory grows only with the logarithm of
 * the samples, and no row is ever dropped.
 */

#include <stdbool.h>
#include <linux/types.h>

/**
 * struct gate - Decides which keys get in. Set the first two fields, and leave the rest 0.
 * @step: How many keys get in before that is made harder.
 * @draws_lots: Whether some rare keys get in too.
 * @counters: The samples that were turned away, by hash.
 * @turned_away: How many those are in all.
 * @bar: The count at which a key gets in. One with more samples than that is in.
 * @nr_frequent: How many keys have got in by their count.
 * @nr_drawn: How many have got in by lot.
 */
struct gate {
	u64	step;
	bool	draws_lots;
	u32	*counters;
	u64	turned_away;
	u64	bar;
	u64	nr_frequent, nr_drawn;
};

/**
 * struct pass - How a key got in.
 * @uncounted: The most samples that it can have had before.
 * @stands_for: For how many keys it stands in a total: 0 if it got in by its count.
 */
struct pass {
	u32	uncounted;
	u32	stands_for;
};

/*
 * Takes one sample of a key that is not in. @hash must not depend on pointers, so that
 * a report can be repeated. Fills in @pass if the key gets in.
 */
bool gate__admits(struct gate *gate, u64 hash, struct pass *pass);
void gate__prefetch(const struct gate *gate, u64 hash);
/* The most samples with @hash that have been turned away. */
u32 gate__uncounted(const struct gate *gate, u64 hash);
void gate__exit(struct gate *gate);

#endif /* __PERF_MEMLOC_GATE_H */
