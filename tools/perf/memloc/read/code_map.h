/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_CODE_MAP_H
#define __PERF_MEMLOC_CODE_MAP_H

#include <linux/types.h>

struct access;
struct locator;
struct machine;
struct map;
struct object;
struct perf_sample;
union perf_event;

/*
 * perf's map for the MMAP or MMAP2 record of a user mapping, which finds the right
 * file for its symbols. It is in no thread's list.
 * Returns NULL if the mapping is not executable, or if memory runs out.
 */
struct map *code_map__new(struct machine *machine, union perf_event *event,
			  const struct perf_sample *sample);

/* The position in @binary at which its .bss ends, or 0 if its file is not to be had. */
u64 end_of_bss(const struct object *binary);

/* Gives @access a position that tells its variable from all others; see names/segments.h. */
void access__settle_position(struct access *access, struct locator *locator,
			     struct machine *machine);

#endif /* __PERF_MEMLOC_CODE_MAP_H */
