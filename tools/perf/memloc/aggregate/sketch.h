/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SKETCH_H
#define __PERF_MEMLOC_SKETCH_H

/*
 * Scattered data makes a row of nearly every sample, and a report needs only the heavy
 * hitters. So once there are enough rows, the samples of other keys go into a count-min
 * sketch of depth 1, and a key is admitted when its counter reaches a threshold. Keys
 * share counters, so a counter is an upper bound on the samples that a row has missed.
 *
 * For totals over all keys, it can also admit rare keys by hash sampling, each with the
 * inverse of its probability as a weight (Horvitz-Thompson). After each step of admitted
 * keys, the threshold doubles or the probability halves. So memory grows with the
 * logarithm of the samples, and no row is ever dropped.
 */

#include <stdbool.h>
#include <linux/types.h>

/**
 * struct sketch - Decides which keys get a row. Set the first two fields; the rest start as 0.
 * @step: How many keys are admitted before that is made harder.
 * @hash_sampling: Whether a sample of the rare keys is admitted too.
 * @counters: The samples that were rejected, by the hash of their key.
 * @rejected: How many those are in all.
 * @threshold: A key with more samples than this has been admitted.
 * @nr_frequent: How many keys were admitted for their count.
 * @nr_sampled: How many were admitted by hash sampling.
 */
struct sketch {
	u64	step;
	bool	hash_sampling;
	u32	*counters;
	u64	rejected;
	u64	threshold;
	u64	nr_frequent, nr_sampled;
};

/**
 * struct admission - How a key was admitted.
 * @uncounted: The most samples that it can have had before.
 * @weight: How many keys it stands for in a total: 0 if it was admitted for its count.
 */
struct admission {
	u32	uncounted;
	u32	weight;
};

/*
 * Takes one sample of a key that has no row. @hash must not depend on pointers, so that
 * a report can be repeated. Fills in @admission if the key is admitted.
 */
bool sketch__admits(struct sketch *sketch, u64 hash, struct admission *admission);
void sketch__prefetch(const struct sketch *sketch, u64 hash);
/* The most samples with @hash that have been rejected. */
u32 sketch__uncounted(const struct sketch *sketch, u64 hash);
void sketch__exit(struct sketch *sketch);

#endif /* __PERF_MEMLOC_SKETCH_H */
