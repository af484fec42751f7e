/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CACHES_H
#define __PERF_MEMLOC_CACHES_H

/* The data caches of each CPU of the recorded machine, as a report takes them to be. */

#include <stddef.h>
#include "memloc/model/hardware.h"

enum cache_origin {
	CACHE_REPORTED,		/* by the CPU, with no hypervisor or none that is known of */
	CACHE_UNCHECKED,	/* by a hypervisor, and the trial could not tell */
	CACHE_CONFIRMED,	/* by a hypervisor, and the trial agrees */
	CACHE_MEASURED,		/* in the trial, which refuted the hypervisor */
	CACHE_GIVEN,		/* with --caches */
};

/**
 * struct cpu_cache - One CPU's cache of one level.
 * @size: Its bytes, or 0 if that is unknown.
 * @first_cpu: The lowest of the CPUs that share it.
 * @next_cpu: The next of those in a ring, which is this CPU if it shares with none.
 */
struct cpu_cache {
	u64	size;
	int	first_cpu, next_cpu;
};

/**
 * struct caches - The caches of all CPUs. All zeroes is an empty one.
 * @cpus: For each CPU, its cache of each level.
 * @nr_cpus: The length of @cpus.
 * @size: For each level, the size that holds for all CPUs, or 0 to go by @cpus.
 * @origin: For each level, where its size comes from.
 */
struct caches {
	struct cpu_cache	(*cpus)[NR_CACHE_LEVELS];
	int			nr_cpus;
	u64			size[NR_CACHE_LEVELS];
	enum cache_origin	origin[NR_CACHE_LEVELS];
};

/* @list names the CPUs that share the cache. If it is damaged, the cache is left out. */
int caches__add(struct caches *caches, const struct cache_fact *cache, const char *list);
/* After that, decides what to believe. @given has the user's sizes, or zeroes. */
void caches__settle(struct caches *caches, const struct hardware *hardware, const u64 *given);
void caches__exit(struct caches *caches);

/* A @cpu that is unknown, such as -1, is taken to be the first. */
struct cpu_cache caches__of(const struct caches *caches, int cpu, enum memory_level level);
/* How many caches of @level there are. */
int caches__count(const struct caches *caches, enum memory_level level);

/* Reads "48K,1M,32M" into @sizes. Returns false after a message. */
bool caches__parse(const char *text, u64 *sizes);

#endif /* __PERF_MEMLOC_CACHES_H */
