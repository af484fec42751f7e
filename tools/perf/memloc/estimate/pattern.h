/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PATTERN_H
#define __PERF_MEMLOC_PATTERN_H

#include "memloc/estimate/access_site.h"

#define MAX_MOVES	128

/**
 * struct moves - How far addresses went from one sample of a thread to a later one.
 * @span: The size of the array, at whose end a sweep starts over.
 * @nr: How many moves there are.
 * @move: Each of them.
 * @move.bytes: The distance forward, modulo @span.
 * @move.ticks: The time that it took, in samples of the thread.
 */
struct moves {
	double		span;
	int		nr;
	struct move {
		double	bytes;
		u32	ticks;
	}		move[MAX_MOVES];
};

/* Does nothing if there is no room, or if the samples are too far apart. */
void moves__add(struct moves *moves, s64 bytes, u32 ticks);
/* The bytes for each tick that most moves agree on, or 0 if they do not. */
double moves__speed(const struct moves *moves);

/* Sets the pattern, stride, speed and presence of the @nr sites of one loop. */
void loop__find_patterns(struct access_site **sites, size_t nr, const struct memory_speed *speed);

#endif /* __PERF_MEMLOC_PATTERN_H */
