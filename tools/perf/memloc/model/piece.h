/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PIECE_H
#define __PERF_MEMLOC_PIECE_H

#include "memloc/model/region.h"

/*
 * Applies the record of the anonymous @vma to the pieces of the process that has
 * @landmarks and @vmas. Those are still the VMAs from before the record.
 */
int pieces__add(struct regions *regions, struct landmarks *landmarks, const struct space *vmas,
		const struct mapping *vma, u32 tid);

/* The thread @creator has started another at @time, perhaps on a stack that it just mapped. */
int pieces__start_thread(struct regions *regions, struct landmarks *landmarks, u32 pid,
			 u32 creator, u64 time);

/* Finds the @piece at @addr, which is NULL if there is none. */
int pieces__find(struct regions *regions, u32 pid, u64 addr, struct mapping **piece);

#endif /* __PERF_MEMLOC_PIECE_H */
