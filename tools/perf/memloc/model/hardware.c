// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "util/env.h"
#include "memloc/model/hardware.h"

void hardware__set_caches(struct hardware *hardware, const struct cpu_cache_level *caches, int nr)
{
	hardware->nr_l3 = 0;
	while (nr-- > 0) {
		const struct cpu_cache_level *cache = &caches[nr];
		u64 size = (u64)cache->sets * cache->ways * cache->line_size;

		if (!strcmp(cache->type, "Instruction"))
			continue;
		if (cache->level == 1) {
			hardware->l1 = size;
			hardware->l1_ways = cache->ways;
		} else if (cache->level == 2) {
			hardware->l2 = size;
		} else if (cache->level == 3) {
			hardware->l3 = size;
			hardware->nr_l3++;
		}
	}
}
