/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SPACE_SAVING_H
#define __PERF_MEMLOC_SPACE_SAVING_H

/*
 * The Space-Saving algorithm counts the most frequent of many items in little room: when that
 * is full, a new item takes over the coldest one's count. So counts err only upward.
 */

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#define SPACE_SAVING_MAX_ROOM	64

/**
 * struct space_saving - The counted items. With @room set and all else 0, there are none.
 * @counters: Each item and its count, in no order.
 * @tags: A part of each item, for wmemchr() to search many at once.
 * @coldest: A bit for each counter that has the lowest count, or 0 if that is yet to be found.
 * @hits: How many times an item had a counter already.
 * @room: How many counters there may be: an even number, up to SPACE_SAVING_MAX_ROOM.
 * @nr: How many there are.
 * @overflowed: Whether an item has taken over a counter.
 */
struct space_saving {
	struct item_count {
		u64	item, count;
	}		*counters;
	wchar_t		*tags;
	u64		coldest, hits;
	u32		room, nr;
	bool		overflowed;
};

/* @item should be a hash. Returns 0 or -ENOMEM. */
int space_saving__count(struct space_saving *summary, u64 item);
/* The sum of all counts but the @nr highest. Nothing may be counted afterwards. */
u64 space_saving__sum_beyond(struct space_saving *summary, u32 nr);
void space_saving__exit(struct space_saving *summary);

#endif /* __PERF_MEMLOC_SPACE_SAVING_H */
