/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_CONNECT_H
#define __PERF_MEMLOC_PRELOAD_CONNECT_H

#include "memloc/heap/preload/freestanding.h"
#include "memloc/heap/wire.h"

/* The low bits of a resource limit that has been raised by the size of our memory. */
#define PADDED_MASK	63
#define PADDED_MARK	21

bool limit__is_padded(int resource);

/* Fills in @setup from the environment. Returns false if no recorder has put it there. */
bool wire_setup__read(struct wire_setup *setup, char * const *environment);
/* False if /proc tells that this thread has no seccomp filter that the recorder has not. */
bool wire_setup__may_have_new_filter(const struct wire_setup *setup);
/* What this process's time namespace adds to the clock of @setup, in ns. */
s64 wire_setup__clock_offset(const struct wire_setup *setup);

/*
 * Makes the shared memory, and sends it to the recorder along with @hello. Returns NULL if
 * there is no recorder, or if @hello has an obstacle that leaves nothing to record.
 */
struct wire *wire__connect(const struct wire_setup *setup, struct wire_hello *hello);

#endif /* __PERF_MEMLOC_PRELOAD_CONNECT_H */
