/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SET_H
#define __PERF_MEMLOC_SET_H

#include <linux/types.h>

/* One of the things that a row lists: a process, a frame, an instruction. */
struct member {
	u64	key[3];
	u64	samples;	/* 0 in a free slot */
	u64	note, last;	/* the view's; they start as 0 */
	u32	order;		/* of arrival */
	u8	ops;
};

/*
 * A set that counts. Each row has a few and each sample visits them, so it is
 * one array, hashed in place: util/hashmap would cost two more cache misses.
 */
struct members {
	struct member	*slots;
	u32		nr, size;
};

/* Up to this size a search of all slots is cheap, so none needs to stay free. */
#define MEMBERS_SMALL	4

#define MEMBER(...) ((const u64[3]) { __VA_ARGS__ })

struct member *members__find(const struct members *members, const u64 *key);
/* The result is valid until the next call. NULL if memory runs out. */
struct member *members__count(struct members *members, const u64 *key, u64 samples, u8 ops);
/* An array of all, to be freed: the most samples first, or in order of arrival. */
struct member *members__by_samples(const struct members *members);
struct member *members__by_arrival(const struct members *members);
/* NULL if there is none. */
const struct member *members__top(const struct members *members);

/* The member in the first used slot from @slot on, or NULL. */
static inline struct member *members__from(const struct members *members, size_t slot)
{
	while (slot < members->size && !members->slots[slot].samples)
		slot++;
	return slot < members->size ? &members->slots[slot] : NULL;
}

#define members__for_each(pos, set)				\
	for (struct member *pos = members__from(set, 0); pos;	\
	     pos = members__from(set, pos - (set)->slots + 1))

#endif /* __PERF_MEMLOC_SET_H */
