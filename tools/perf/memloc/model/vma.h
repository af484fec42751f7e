/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_VMA_H
#define __PERF_MEMLOC_VMA_H

#include "memloc/model/region.h"

/*
 * Applies the record of a user mapping, made by the process that has @landmarks.
 * @code is perf's map for it, if it is executable.
 */
int vmas__add(struct regions *regions, struct landmarks *landmarks, const union perf_event *event,
	      u64 time, struct map *code);

#endif /* __PERF_MEMLOC_VMA_H */
