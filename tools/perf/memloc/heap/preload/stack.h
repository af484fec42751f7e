/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRELOAD_STACK_H
#define __PERF_MEMLOC_PRELOAD_STACK_H

#include "memloc/heap/preload/freestanding.h"

/**
 * struct caller - What a hook's own frame pointer points to. The caller's stack follows.
 * @bp: The caller's rbp.
 * @ip: The return address.
 */
struct caller {
	u64	bp, ip;
};

#define CALLER	((const struct caller *)__builtin_frame_address(0))

/* Has each child of this process start with no return addresses known. */
bool stacks__init(void);
/* Gives the place where the recorder looks for those addresses. */
void stacks__share(u64 *calls);

/*
 * Stores the ids of up to WIRE_MAX_DEPTH return addresses, the innermost first, and
 * returns how many. @readable is the part of this thread's stack that is known to exist.
 * @time serves as a random number.
 */
unsigned int stacks__walk(const struct caller *caller, struct bounds *readable, u64 size,
			  u64 time, u16 *ids);

#endif /* __PERF_MEMLOC_PRELOAD_STACK_H */
