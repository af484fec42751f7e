// SPDX-License-Identifier: GPL-2.0
/* Gathers the recorded machine's caches, from facts or from the file's header. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "util/env.h"
#include "memloc/perfdata/fact.h"
#include "memloc/read/recorded_caches.h"

int recording__add_cache(struct recording *recording, const struct fact *fact)
{
	char *cpus = strndup(fact->bytes, fact->nr_bytes);
	struct cache_fact cache;
	int err;

	fact__numbers(fact, &cache, sizeof(cache));
	err = cpus ? caches__add(&recording->caches, &cache, cpus) : -ENOMEM;
	free(cpus);
	return err;
}

int recording__settle_caches(struct recording *recording, const u64 *given)
{
	const struct perf_env *env = recording->env;
	struct cache_fact cache;

	for (int i = 0; i < env->caches_cnt; i++) {
		if (!cache_fact__init(&cache, &env->caches[i]))
			continue;
		if (caches__add(&recording->caches, &cache, env->caches[i].map))
			return -ENOMEM;
		if (cache.level == LEVEL_L1 && !recording->hardware.l1_ways)
			recording->hardware.l1_ways = cache.ways;
	}
	caches__settle(&recording->caches, &recording->hardware, given);
	return 0;
}
