/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LOOP_H
#define __PERF_MEMLOC_LOOP_H

#include <linux/compiler.h>
#include "memloc/model/place.h"

/**
 * struct loop - What the code says of a sampled instruction. All zeroes: it was not read.
 * @width: How many bytes the instruction accesses.
 * @slow: Whether it takes long even on cached data, as a division does.
 * @writes_back: Whether it is a load that is soon followed by a store to the same place.
 * @is_quick_load: Whether it only reads memory, and is not @slow.
 * @prefetches: Whether its loop has a prefetch instruction.
 * @head: The lowest address in the innermost loop around it, or 0 if it is in none.
 * @chases: If each iteration's address waits for a load of the iteration before, how many such
 *	chases the loop runs side by side. Otherwise 0.
 * @index_load: If the address rests on what an earlier load in the iteration has read, as in
 *	a[b[i]], and this is no chase: the address of that load, in the same terms as the
 *	instruction's own. Otherwise 0.
 * @index_copies: If such loads lead back to a sweep, as to c[i] in a[b[c[i]]], its @copies.
 *	Otherwise it is 0, and the address cannot be read ahead.
 * @tests_data: Whether a branch in the loop goes by what it reads, and so may end it early.
 * @wanders: Whether the address changes from iteration to iteration, and not evenly.
 * @sweeps: Whether the address advances by the same amount in each iteration.
 * @copies: For a sweep, how many accesses of its stream one iteration makes, evenly spaced.
 *	That is more than 1 if the loop is unrolled.
 * @stride: The bytes from one of those to the next, whatever the direction. It is 0 if the
 *	code does not tell: then it is a sample's step, divided by @copies.
 * @used: How many of those bytes the loop accesses.
 * @streams: How many arrays the loop sweeps.
 */
struct loop {
	u32	width;
	bool	slow, writes_back, is_quick_load, prefetches;
	u64	head, index_load;
	u32	chases, index_copies;
	bool	tests_data, wanders, sweeps;
	u32	stride, used, streams, copies;
};

struct cfg;

/* How far apart two addresses are, whichever is the higher. */
static inline u64 magnitude(u64 difference)
{
	return (s64)difference < 0 ? -difference : difference;
}

#if defined(HAVE_LIBDW_SUPPORT) && defined(HAVE_ZYDIS_SUPPORT)
/* These fill in @loop, the second if the binary is found. They return 0 or -ENOMEM. */
int loop__measure(struct loop *loop, const struct cfg *cfg, u64 ip);
int loop__read(struct loop *loop, struct instruction code);
/* Sets @width to how many bytes @code accesses, if its binary tells. Returns 0 or -ENOMEM. */
int instruction__read_width(struct instruction code, u16 *width);
/* Writes @code in assembly language. Returns false if its binary does not tell. */
bool instruction__disassemble(struct instruction code, char *text, size_t size);
#else
static inline int loop__read(struct loop *loop __maybe_unused,
			     struct instruction code __maybe_unused)
{
	return 0;
}

static inline int instruction__read_width(struct instruction code __maybe_unused,
					  u16 *width __maybe_unused)
{
	return 0;
}

static inline bool instruction__disassemble(struct instruction code __maybe_unused,
					    char *text __maybe_unused, size_t size __maybe_unused)
{
	return false;
}
#endif

#endif /* __PERF_MEMLOC_LOOP_H */
