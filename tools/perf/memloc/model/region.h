/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REGION_H
#define __PERF_MEMLOC_REGION_H

#include "memloc/model/object.h"
#include "memloc/model/space.h"

/**
 * struct region - Memory that a program asked for in one go. Forked children share it.
 * @next: The region that was made before this one.
 * @object: The file or shared memory behind it. It is NULL for private memory
 *	other than a .bss, since that is another object in each process.
 * @file: What the mapping's record made of it. On Btrfs, a fact may then change @object.
 * @first_copy: For private memory, its object in the first process that was sampled on it.
 * @code: perf's map for its symbols, if it is executable.
 * @name: "[heap]" or "[stack]", or else NULL.
 * @copied: Whether its pages may be the process's own copies of the file's.
 * @is_thread_stack: Whether it is the stack of a thread other than the first.
 * @was_there: Whether it is older than the recording, so that it may be several merged.
 * @has_grown: Whether memory that was mapped next to it has been counted to it.
 * @renewed: The last time at which it may have been freed and mapped again, or 0.
 * @reused: The last time at which it or a merged neighbour surely was, or 0.
 * @bias: For a file, the address less the offset in the file.
 * @past_bss: If its .bss is older than the recording, the region for what is merged with that.
 * @bss_end: The address at which such a .bss ends, once that has been looked up.
 * @managed_name: If it is the heap of a language's runtime, what to call it. Otherwise NULL.
 * @managed_end: The position that the next part of such a heap gets.
 */
struct region {
	struct region	*next;
	struct object	*object, *file;
	struct object	*first_copy;
	struct map	*code;
	const char	*name;
	bool		copied;
	bool		is_thread_stack, was_there, has_grown;
	u64		renewed, reused;
	u64		bias;
	struct region	*past_bss;
	u64		bss_end;
	char		*managed_name;
	u64		managed_end;
};

/* Memory that the thread @tid made usable at @time, above a small guard that it left. */
struct guarded {
	u64	start, time;
	u32	tid;
};

/**
 * struct landmarks - What tells a program's heap and .bss from other anonymous memory.
 * @heap: The region that brk() grows, once it has been seen.
 * @stack: The stack of the first thread, once it has been seen.
 * @program: The first file that the process mapped.
 * @program_end: The address at which that file and its .bss end.
 * @data: The last file that was mapped, if a .bss may follow it.
 * @data_end: The address at which that .bss would start.
 * @guarded: The last memory that was mapped as a thread's stack is.
 */
struct landmarks {
	struct region	*heap, *stack;
	struct object	*program;
	u64		program_end;
	struct region	*data;
	u64		data_end;
	struct guarded	guarded;
};

/**
 * struct regions - The memory of all processes, at one moment of a recording.
 * @objects: The objects that have been seen so far.
 * @vmas: Each process's mappings, as the kernel has merged them.
 * @pieces: Each process's anonymous memory, as the program asked for it.
 * @arrivals: The pieces and files that mremap() is moving, until their record comes.
 * @doubts: The ranges whose contents are unknown, each up to its backing's time.
 * @heaps: The parts of each process's managed heap.
 * @generated: Each process's generated functions, whose backings have their names.
 * @nr_versions: How many of those have had a sample.
 * @sees_unmaps: Whether each munmap() is known.
 * @sees_moves: Whether each mremap() is known.
 * @end_of_bss: Gives the position in a binary at which its .bss ends, or 0 if that is unknown.
 * @all: The list of regions, the latest first.
 * @nr: The length of @all.
 */
struct regions {
	struct objects	objects;
	struct spaces	vmas;
	struct spaces	pieces;
	struct spaces	arrivals;
	struct spaces	doubts;
	struct spaces	heaps, generated;
	u64		nr_versions;
	bool		sees_unmaps, sees_moves;
	u64		(*end_of_bss)(const struct object *binary);
	struct region	*all;
	u64		nr;
};

void regions__init(struct regions *regions);
void regions__exit(struct regions *regions);
void regions__forget_process(struct regions *regions, u32 pid);

/* Returns NULL if memory runs out. */
struct region *regions__new_region(struct regions *regions);
int region__make_thread_stack(struct region *region);

/* Puts a piece of @region over whatever @space has there. A NULL @region gives -ENOMEM. */
int space__add_piece(struct space *space, u64 start, u64 end, u64 position, struct region *region);

/*
 * The object that the address space @space_id has in @piece of private memory,
 * whose mapping the kernel calls @name. Returns NULL if memory runs out.
 */
struct object *regions__object_of(struct regions *regions, u64 space_id,
				  const struct mapping *piece, const char *name);

/* For a mapping in @vmas or @pieces, or NULL. */
static inline struct region *mapping__region(const struct mapping *mapping)
{
	return mapping ? mapping->backing->priv : NULL;
}

#endif /* __PERF_MEMLOC_REGION_H */
