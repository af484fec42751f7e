// SPDX-License-Identifier: GPL-2.0
/* Finds waits inside malloc() and free(), for their lists of free blocks. */
#include "memloc/findings/inquiry.h"
#include "memloc/names/allocator.h"
#include "memloc/read/recording.h"
#include "memloc/runtime/runtime.h"

static void explain(struct inquiry *inquiry, struct cause *cause)
{
	const struct runtime *runtime = recording__runtime(inquiry->recording, cause->main->map);

	cause__say(cause, "The allocator misses the cache as it goes through its free blocks.");
	cause__advise(cause, "pool",
		      "Allocate fewer blocks: keep small objects in arrays or arenas, and free those whole.");
	if (runtime && runtime->is_default)
		cause__advise(cause, "allocator",
			      "Try another allocator, as with LD_PRELOAD=libmimalloc.so.2 or libjemalloc.so.2.");
}

static const struct cause_kind allocator = {
	"allocator", "The allocator", .explain = explain, .is_pooled = true,
};

static void examine(struct inquiry *inquiry, const struct access_site *site)
{
	if (cost__lost(site->cost) && instruction__is_allocator(access_site__code(site)))
		inquiry__claim(inquiry, site, COSTS_FAR, &allocator);
}

REGISTER_FINDER(allocator_misses, .in_site = examine);
