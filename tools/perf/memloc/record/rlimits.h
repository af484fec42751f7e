/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RLIMITS_H
#define __PERF_MEMLOC_RLIMITS_H

#include <stdbool.h>

/* Call once the command is forked, which keeps the limit that it was given. */
void rlimits__raise_descriptors(void);

/*
 * Fails, and names the limit, unless there are descriptors to spare. Without them,
 * reading /proc and the binaries fails in ways that look like other faults.
 */
int rlimits__check_descriptors(void);

/* Names the limit behind @err, a negative errno from opening or mapping events, if any is. */
bool rlimits__explain(int err);

#endif /* __PERF_MEMLOC_RLIMITS_H */
