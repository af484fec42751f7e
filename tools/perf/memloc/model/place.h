/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PLACE_H
#define __PERF_MEMLOC_PLACE_H

/* What a data address and a code address turn out to be. */

#include <stdbool.h>
#include <linux/types.h>

struct map;
struct object;

/**
 * struct place - Where a data address lies.
 * @object: The object there, or NULL if no mapping is known.
 * @position: Where in the object, in the form that object__offset() takes.
 * @owner: The id of the address space if the page may be a private copy, or else 0.
 * @origin: A token that is the same for all copies of this memory, as after a fork.
 *	It is @object itself, unless that is private memory with no file behind it.
 * @writable: Whether the mapping may be written to.
 * @mapped: For private memory, the last time at which it may have been mapped afresh.
 * @renewed: For private memory, the last time at which it likely was.
 */
struct place {
	struct object	*object;
	u64		position;
	u64		owner;
	const void	*origin;
	bool		writable;
	u64		mapped, renewed;
};

/**
 * struct span_key - Tells one page or cache line from all others, whoever maps it where.
 * @object: The object that it lies in, or NULL if that is unknown.
 * @position: Where in the object it starts.
 * @owner: The id of the address space if it may be a private copy, or else 0.
 * @bias: For a private copy, its address less its position. Two private mappings
 *	of one file in one process are two copies.
 */
struct span_key {
	const struct object	*object;
	u64			position;
	u64			owner;
	u64			bias;
};

/* The key of the aligned @size bytes around @addr, which lies at @place. */
static inline struct span_key place__span(const struct place *place, u64 addr, u64 size)
{
	return (struct span_key){
		.object = place->object,
		.position = place->position & ~(size - 1),
		.owner = place->owner,
		.bias = place->owner ? addr - place->position : 0,
	};
}

/**
 * struct instruction - Where a code address lies.
 * @map: perf's map of the code, or NULL if no mapping is known.
 * @addr: The address as map__find_symbol() takes it; with no map, as it was sampled.
 *	In generated code, the bits from VERSION_SHIFT on tell apart what was there in turn.
 */
struct instruction {
	struct map	*map;
	u64		addr;
};

#define VERSION_SHIFT	48
#define MAX_VERSION	0x7fffULL

/* The address to show. With the top bit set it is the kernel's, and has no version. */
static inline u64 instruction__ip(struct instruction code)
{
	return (s64)code.addr < 0 ? code.addr : code.addr & ~(MAX_VERSION << VERSION_SHIFT);
}

#endif /* __PERF_MEMLOC_PLACE_H */
