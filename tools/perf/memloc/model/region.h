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
 * @first_copy: For private memory, its object in the first process that was sampled on it.
 * @code: perf's map for its symbols, if it is executable.
 * @name: "[heap]" or "[stack]", or else NULL.
 * @copied: Whether its pages may be the process's own copies of the file's.
 * @renewed: When part of it was last seen to be freed and mapped again, or 0.
 * @bias: For a file, the address less the offset in the file.
 */
struct region {
	struct region	*next;
	struct object	*object;
	struct object	*first_copy;
	struct map	*code;
	const char	*name;
	bool		copied;
	u64		renewed;
	u64		bias;
};

/**
 * struct landmarks - What tells a program's heap and .bss from other anonymous memory.
 * @heap: The region that brk() grows, once it has been seen.
 * @stack: The stack of the first thread, once it has been seen.
 * @program: The first file that the process mapped.
 * @program_end: The address at which that file and its .bss end.
 * @data: The last file that was mapped, if a .bss may follow it.
 * @data_end: The address at which that .bss would start.
 */
struct landmarks {
	struct region	*heap, *stack;
	struct object	*program;
	u64		program_end;
	struct region	*data;
	u64		data_end;
};

/**
 * struct regions - The memory of all processes, at one moment of a recording.
 * @objects: The objects that have been seen so far.
 * @vmas: Each process's mappings, as the kernel has merged them.
 * @pieces: Each process's anonymous memory, as the program asked for it.
 * @all: The list of regions, the latest first.
 * @nr: The length of @all.
 */
struct regions {
	struct objects	objects;
	struct spaces	vmas;
	struct spaces	pieces;
	struct region	*all;
	u64		nr;
};

void regions__init(struct regions *regions);
void regions__exit(struct regions *regions);

/*
 * Applies the record of a user mapping, made by the process that has @landmarks.
 * @code is perf's map for it, if it is executable.
 */
int regions__add(struct regions *regions, struct landmarks *landmarks,
		 const union perf_event *event, u64 time, struct map *code);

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
