/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CODE_H
#define __PERF_MEMLOC_CODE_H

#include "util/hashmap.h"
#include "memloc/perfdata/timer_sample.h"

struct space;
struct stop;

/**
 * struct code_cache - The code that samples have hit, up to a fixed amount of memory.
 * @files: The ELF files, by their device and inode or their build id.
 * @pages: The pages of code that no file holds, by their process and address.
 * @memory: About how many bytes both take.
 * @deadline: What is read from a process after this time, by rdclock(), is not
 *	believed. It differs from round to round.
 */
struct code_cache {
	struct hashmap	files;
	struct hashmap	pages;
	size_t		memory;
	u64		deadline;
};

void code_cache__init(struct code_cache *cache);
void code_cache__exit(struct code_cache *cache);

/*
 * Sets the routine and base of @stop, which last until the next call. Returns
 * TIMER_ADDR_STALLED, or why the code that ran at its ip is not known.
 */
enum timer_addr code_cache__find(struct code_cache *cache, const struct space *space, u32 tid,
				 struct stop *stop);

#endif /* __PERF_MEMLOC_CODE_H */
