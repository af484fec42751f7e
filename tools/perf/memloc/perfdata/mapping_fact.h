/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_MAPPING_FACT_H
#define __PERF_MEMLOC_MAPPING_FACT_H

/* What the kernel's mapping records leave out. Each is about the memory of the fact's process. */

#include <linux/types.h>

/**
 * struct range_fact - For FACT_UNMAP: the range is gone. For FACT_DOUBT: it may have
 *	held any mapping, since some were moved and nothing told when.
 * @start: The first address.
 * @end: The address after the last.
 * @until: The time up to which a doubt lasts.
 */
struct range_fact {
	u64	start, end;
	u64	until;
};

/**
 * struct remap_fact - mremap() moves or grows memory. A mapping record for its new place follows.
 * @old_start: The address that it had.
 * @old_size: The size that it had.
 * @new_start: The address that it gets.
 * @new_size: The size that it gets.
 */
struct remap_fact {
	u64	old_start, old_size;
	u64	new_start, new_size;
};

/**
 * struct tracing_fact - How closely the mappings of all processes are followed from now on.
 * @sees_unmaps: Whether each munmap() gives a FACT_UNMAP at its own time.
 * @sees_moves: Whether each mremap() gives a record at its own time. @sees_unmaps implies it.
 */
struct tracing_fact {
	u64	sees_unmaps, sees_moves;
};

/**
 * struct stack_fact - A thread other than the first has its stack here.
 * @top: An address within the last pages of that stack.
 */
struct stack_fact {
	u64	top;
};

/**
 * struct subvolume_fact - Which subvolume a mapped file is in. It follows the mapping's record.
 * @start: The mapping's address.
 * @device: The device that stat() gives for the file, which differs between subvolumes.
 */
struct subvolume_fact {
	u64	start;
	u64	device;
};

#endif /* __PERF_MEMLOC_MAPPING_FACT_H */
