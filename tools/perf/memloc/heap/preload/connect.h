/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_CONNECT_H
#define __PERF_MEMLOC_PRELOAD_CONNECT_H

#include "memloc/heap/preload/freestanding.h"
#include "memloc/heap/wire.h"

/* No process waits for the recorder for more than this many calls of short_sleep(). */
#define MAX_SLEEPS	800
/* The low bits of a resource limit that has been raised by the size of our memory. */
#define PADDED_MASK	63
#define PADDED_MARK	21

static inline void short_sleep(void)
{
	static const u64 quarter_ms[2] = { 0, 250000 };

	sys(nanosleep, quarter_ms);
}

/* Fills in @setup from the environment. Returns false if no recorder has put it there. */
bool wire_setup__read(struct wire_setup *setup, char * const *environment);
/* Whether this thread has a seccomp filter that the recorder has not, as far as /proc tells. */
bool wire_setup__has_new_filter(const struct wire_setup *setup);
/* What this process's time namespace adds to the clock of @setup, in ns. */
s64 wire_setup__clock_offset(const struct wire_setup *setup);

/*
 * Makes the shared memory, and sends it to the recorder along with @hello. Returns NULL if
 * there is no recorder, or if @hello has an obstacle that leaves nothing to record.
 */
struct wire *wire__connect(const struct wire_setup *setup, struct wire_hello *hello);

#endif /* __PERF_MEMLOC_PRELOAD_CONNECT_H */
