/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_BY_CHANNEL_H
#define __PERF_MEMLOC_BY_CHANNEL_H

#include "memloc/model/dram_map.h"
#include "memloc/views/objects.h"
#include "memloc/views/view.h"

/* A line that is sampled again among about so many others is in a cache, and loads no channel. */
#define RECENT_LINES		256

/* A bank, or in the companion's table a whole channel, whose rank and bank are 0. */
struct dram_row {
	struct row		row;
	struct dram_key {
		u32		way[DRAM_PARTS];
	}			key;
	struct {
		struct object_uses objects;
	}			sets;
	u64			uncached;	/* samples on lines that were not recent */
};

struct channel_state {
	u64 outside;	/* samples that the map does not hold for */
	u64 uncached;
	u64 recent[RECENT_LINES];
};

#endif /* __PERF_MEMLOC_BY_CHANNEL_H */
