// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <perf/cpumap.h>
#include "util/debug.h"
#include "util/util.h"
#include "memloc/model/caches.h"
#include "memloc/model/dram_map.h"

#define MAX_CPUS	SZ_64K

int caches__add(struct caches *caches, const struct cache_fact *cache, const char *list)
{
	struct perf_cpu_map *cpus = *list ? perf_cpu_map__new(list) : NULL;
	int last = cpus ? perf_cpu_map__max(cpus).cpu : -1, nr = perf_cpu_map__nr(cpus);
	size_t room = caches->nr_cpus;
	int err = 0;

	if (last < 0 || last >= MAX_CPUS || cache->level >= NR_CACHE_LEVELS)
		goto out;
	err = realloc_array_as_needed(caches->cpus, room, (size_t)last, NULL);
	if (err)
		goto out;
	caches->nr_cpus = room;
	for (int i = 0; i < nr; i++) {
		caches->cpus[perf_cpu_map__cpu(cpus, i).cpu][cache->level] = (struct cpu_cache){
			.size = cache->size,
			.first_cpu = perf_cpu_map__cpu(cpus, 0).cpu,
			.next_cpu = perf_cpu_map__cpu(cpus, (i + 1) % nr).cpu,
		};
	}
out:
	perf_cpu_map__put(cpus);
	return err;
}

struct cpu_cache caches__of(const struct caches *caches, int cpu, enum memory_level level)
{
	struct cpu_cache cache = {};

	if (cpu >= 0 && cpu < caches->nr_cpus)
		cache = caches->cpus[cpu][level];
	if (!cache.size) {
		cache = (struct cpu_cache){ .next_cpu = cpu };
		cache.size = caches->nr_cpus ? caches->cpus[0][level].size : 0;
	}
	cache.size = caches->size[level] ?: cache.size;
	return cache;
}

int caches__count(const struct caches *caches, enum memory_level level)
{
	int nr = 0;

	for (int cpu = 0; cpu < caches->nr_cpus; cpu++)
		nr += caches->cpus[cpu][level].size && caches->cpus[cpu][level].first_cpu == cpu;
	return nr;
}

/* The trial doubles the size, and a cache starts to miss a little before it is full. */
static bool could_be(u64 size, u64 overflows_at)
{
	return size >= overflows_at / 4 && size <= overflows_at;
}

void caches__settle(struct caches *caches, const struct hardware *hardware, const u64 *given)
{
	for (int level = 0; level < NR_CACHE_LEVELS; level++) {
		u64 seen = hardware->speed.overflows_at[level];
		u64 overflows_at = seen ?: SMALLEST_TRIAL << NR_TRIAL_SIZES;
		enum cache_origin *origin = &caches->origin[level];
		u64 *size = &caches->size[level], claimed;

		*size = 0;
		if (!caches__of(caches, 0, level).size)
			*size = hardware->cache_size[level];
		claimed = caches__of(caches, 0, level).size;
		if (given[level]) {
			*origin = CACHE_GIVEN;
			*size = given[level];
		} else if (!hardware->virtualized && claimed) {
			*origin = CACHE_REPORTED;
		} else if (!hardware->speed.by_size[0] || (!seen && claimed >= overflows_at / 4)) {
			*origin = CACHE_UNCHECKED;
		} else if (could_be(claimed, overflows_at)) {
			*origin = CACHE_CONFIRMED;
		} else {
			*origin = CACHE_MEASURED;
			*size = overflows_at / 2;
		}
	}
}

void caches__exit(struct caches *caches)
{
	free(caches->cpus);
}

bool caches__parse(const char *text, u64 *sizes)
{
	char *copy = strdup(text), *rest = copy;
	bool ok = true;

	for (int level = 0; ok && level < NR_CACHE_LEVELS; level++) {
		ok = rest && parse_size(strsep(&rest, ","), &sizes[level]) &&
		     sizes[level] >= (level ? sizes[level - 1] : SZ_1K);
	}
	free(copy);
	if (ok && !rest)
		return true;
	pr_err("--caches takes the sizes of L1, L2 and L3, the smallest first, as in 48K,1M,32M.\n");
	return false;
}
