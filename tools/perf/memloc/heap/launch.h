/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_LAUNCH_H
#define __PERF_MEMLOC_HEAP_LAUNCH_H

#include "memloc/heap/wire.h"

/**
 * struct launch - The changes to perf's environment that the command is to inherit.
 * @saved: The earlier value of each variable, or NULL.
 * @changed: They are in force.
 */
struct launch {
	char	*saved[3];
	bool	changed;
};

/* What the file of @command shows to be in the way, if anything. */
enum heap_obstacle command__obstacle(const char *command);

/* What the command inherits from us, as in struct wire_setup. */
u64 launch__seccomp(void);
/* False if no thread of @pid has a seccomp filter that we have not. */
bool launch__may_have_new_filter(u32 pid);

/* Call before the command is forked. Returns 0 or -ENOMEM. */
int launch__prepare(struct launch *launch, const char *library, const struct wire_setup *setup);
/* Call after that, so that perf's other children are left alone. */
void launch__undo(struct launch *launch);

#endif /* __PERF_MEMLOC_HEAP_LAUNCH_H */
