/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_READER_H
#define __PERF_MEMLOC_HEAP_READER_H

#include "memloc/names/alloc_site.h"
#include "memloc/perfdata/heap_fact.h"

struct access;
struct locator;
struct machine;
struct map;
struct recorded_stack;

/**
 * struct heap_reader - What --heap has put into a recording.
 * @was_recorded: --heap was given.
 * @dropped: How many calls of the allocator the recorder missed.
 * @missed: Sentences on the programs whose allocations it could not follow.
 * @nr_missed: The length of @missed.
 * @sites: The sites that have been named so far.
 * @is_summed_up: All stacks have been named, and the sites have their totals.
 * @files: By their number, the maps of the files that frames lie in.
 * @allocated_files: The room in @files.
 * @stacks: By their number.
 * @nr_stacks: One more than the highest of those.
 * @allocated_stacks: The room in @stacks.
 * @answers: What is known of the samples that are still to come, by their time and thread.
 */
struct heap_reader {
	bool			was_recorded;
	u64			dropped;
	const char		*missed[32];
	size_t			nr_missed;
	struct alloc_sites	sites;
	bool			is_summed_up;

	struct map		**files;
	size_t			allocated_files;
	struct recorded_stack	*stacks;
	size_t			nr_stacks, allocated_stacks;
	struct hashmap		answers;
};

void heap_reader__init(struct heap_reader *heap);
void heap_reader__exit(struct heap_reader *heap);

/* Ignores the kinds that are not about the heap. Prints what is wrong with a bad fact. */
int heap_reader__apply(struct heap_reader *heap, const struct fact *fact, struct locator *locator,
		       struct machine *machine);

/* Sets the block and the answer of @access, whose task is known. */
int heap_reader__find_block(struct heap_reader *heap, struct access *access);

/* Whether @access, whose code is known, is the work of the library that --heap preloads. */
bool access__is_heap_overhead(const struct access *access);

/* After the last sample: gives each site its totals. That takes the names of all stacks. */
int heap_reader__sum_up(struct heap_reader *heap);

#endif /* __PERF_MEMLOC_HEAP_READER_H */
