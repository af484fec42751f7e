/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RUNTIME_WORK_H
#define __PERF_MEMLOC_RUNTIME_WORK_H

#include "memloc/read/access.h"
#include "memloc/runtime/runtime.h"

/**
 * struct work_cache - What tells whose work a sample is. It starts as zeros.
 * @batch: The accesses that are being asked about, in time order.
 * @nr: How many they are.
 * @answers: Each is for a thread's name, or for an instruction.
 */
struct work_cache {
	const struct access	*batch;
	size_t			nr;
	struct work_answer {
		u64	question[2];
		int	work;
	} answers[4096];
};

enum runtime_work work_cache__ask(struct work_cache *cache, const struct access *access);

/* Whether @access is the program's, or its runtime's collector's or compiler's. */
static inline enum runtime_work access__work(const struct access *access, struct work_cache *cache)
{
	return access->task->process->runtime ? work_cache__ask(cache, access) : WORK_PROGRAM;
}

#endif /* __PERF_MEMLOC_RUNTIME_WORK_H */
