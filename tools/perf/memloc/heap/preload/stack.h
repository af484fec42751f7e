/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_STACK_H
#define __PERF_MEMLOC_PRELOAD_STACK_H

#include "memloc/heap/preload/guest.h"

struct wire_frame;

/**
 * struct caller - What a hook's own frame pointer points to. The caller's stack follows.
 * @bp: The caller's rbp.
 * @ip: The return address.
 */
struct caller {
	u64	bp, ip;
};

#define CALLER	((const struct caller *)__builtin_frame_address(0))

/* Has each child of this process start with no stacks known. */
bool stacks__init(void);
/* Gives the place where the recorder looks for the frames. */
void stacks__share(struct wire_frame *shared);

/*
 * Returns the index of the outermost frame of the call stack, from which the others
 * follow. @readable is the part of this thread's stack that is known to exist.
 */
u32 stacks__identify(const struct caller *caller, struct extent *readable, u64 size);

/* After dlclose(): other code may come to lie where the old frames were. */
void stacks__forget_unloaded(void);

#endif /* __PERF_MEMLOC_PRELOAD_STACK_H */
