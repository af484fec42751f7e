// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <wchar.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include "memloc/aggregate/arena.h"
#include "memloc/aggregate/space_saving.h"

static size_t space_saving__size(const struct space_saving *summary)
{
	return summary->room * (sizeof(*summary->counters) + sizeof(*summary->tags));
}

void space_saving__exit(struct space_saving *summary)
{
	arena__free(summary->tags, space_saving__size(summary));
}

/* Counts only grow, so one search serves until each of the coldest has been counted again. */
static u32 space_saving__coldest(struct space_saving *summary)
{
	u64 least = UINT64_MAX;

	if (!summary->coldest) {
		for (u32 i = 0; i < summary->nr; i++)
			least = min(least, summary->counters[i].count);
		for (u32 i = 0; i < summary->nr; i++)
			summary->coldest |= (u64)(summary->counters[i].count == least) << i;
	}
	return __builtin_ctzll(summary->coldest);
}

/* Returns the index of the counter of @item, or @summary->nr if it has none. */
static u32 space_saving__find(const struct space_saving *summary, u64 item)
{
	const wchar_t *tags = summary->tags, *end = tags + summary->nr;

	for (const wchar_t *at = tags; (at = wmemchr(at, item, end - at)); at++) {
		if (summary->counters[at - tags].item == item)
			return at - tags;
	}
	return summary->nr;
}

int space_saving__count(struct space_saving *summary, u64 item)
{
	u32 at;

	if (!summary->tags) {
		summary->tags = arena__alloc(space_saving__size(summary));
		if (!summary->tags)
			return -ENOMEM;
		summary->counters = (struct item_count *)(summary->tags + summary->room);
	}

	at = space_saving__find(summary, item);
	if (at < summary->nr) {
		summary->hits++;
	} else if (summary->nr < summary->room) {
		summary->nr++;
	} else {
		summary->overflowed = true;
		at = space_saving__coldest(summary);
	}
	summary->tags[at] = item;
	summary->counters[at].item = item;
	summary->counters[at].count++;
	summary->coldest &= ~BIT_ULL(at);
	return 0;
}

static int highest_first(const void *first, const void *second)
{
	const struct item_count *a = first, *b = second;

	return (a->count < b->count) - (a->count > b->count);
}

u64 space_saving__sum_beyond(struct space_saving *summary, u32 nr)
{
	u64 sum = 0;

	if (summary->nr > nr)
		qsort(summary->counters, summary->nr, sizeof(*summary->counters), highest_first);
	for (u32 i = nr; i < summary->nr; i++)
		sum += summary->counters[i].count;
	return sum;
}
