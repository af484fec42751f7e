/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_CONNECT_H
#define __PERF_MEMLOC_PRELOAD_CONNECT_H

#include "memloc/heap/preload/freestanding.h"
#include "memloc/heap/wire.h"

/* Fills in @setup from the environment. Returns false if no recorder has put it there. */
bool wire_setup__read(struct wire_setup *setup, char * const *environment);
/* Whether this thread has a seccomp filter that the recorder has not, as far as /proc tells. */
bool wire_setup__has_new_filter(const struct wire_setup *setup);

/*
 * Makes the shared memory, and sends it to the recorder along with @hello. It takes
 * the place of @inherited, which is the parent's. Returns NULL if there is no recorder,
 * or if @hello has an obstacle that leaves nothing to record.
 */
struct wire *wire__connect(const struct wire_setup *setup, struct wire_hello *hello,
			   struct wire *inherited);

#endif /* __PERF_MEMLOC_PRELOAD_CONNECT_H */
