// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "util/env.h"
#include "memloc/model/hardware.h"

bool cache_fact__init(struct cache_fact *fact, const struct cpu_cache_level *cache)
{
	*fact = (struct cache_fact){
		.level = cache->level - 1,
		.size = (u64)cache->sets * cache->ways * cache->line_size,
		.ways = cache->ways,
	};
	return fact->level < NR_CACHE_LEVELS && strcmp(cache->type, "Instruction");
}
