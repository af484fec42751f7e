// SPDX-License-Identifier: GPL-2.0
/* Tells a runtime's own work from its program's, by the name of the thread or of the function. */
#include <fnmatch.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/symbol.h"
#include "memloc/estimate/runtime_work.h"
#include "memloc/names/binary.h"
#include "memloc/names/symbols.h"

/* For code that anyone may call, such as memmove(), or that has no name. */
#define WORK_UNSURE	-1
/* How many samples away its thread's next one that tells may be. */
#define REACH		8

static int work_of(const char *const *const patterns[NR_WORKS], const char *name)
{
	for (int work = NR_WORKS - 1; name && work > WORK_PROGRAM; work--) {
		for (const char *const *each = patterns[work]; each && *each; each++) {
			if (!fnmatch(*each, name, 0))
				return work;
		}
	}
	return WORK_PROGRAM;
}

static int work_of_code(const struct runtime *runtime, struct instruction code)
{
	const struct symbol *function = instruction__function(code);
	const struct dso *dso = code.map ? map__dso(code.map) : NULL;

	if (!dso || binary__is_generated(dso))
		return WORK_PROGRAM;
	if (!function || strstarts(dso__short_name(dso), "libc.so"))
		return WORK_UNSURE;
	return work_of(runtime->functions, function->name);
}

static int work_cache__look_up(struct work_cache *cache, const struct access *access)
{
	const struct runtime *runtime = access->task->process->runtime;
	const void *binary = instruction__binary(access->code);
	u64 question[2] = { (uintptr_t)binary, access->code.addr };
	bool by_thread = runtime->threads[WORK_COLLECTOR];
	struct work_answer *answer;

	if (by_thread)
		memcpy(question, access->task->comm, sizeof(question));
	else if (access->in_kernel)
		return WORK_UNSURE;
	answer = &cache->answers[key__hash_bytes(question, sizeof(question)) %
				 ARRAY_SIZE(cache->answers)];
	if (!memcmp(answer->question, question, sizeof(question)))
		return answer->work;

	memcpy(answer->question, question, sizeof(question));
	answer->work = by_thread ? work_of(runtime->threads, access->task->comm) :
				   work_of_code(runtime, access->code);
	return answer->work;
}

/* The work of the nearest sample of the thread that tells, in the @direction 1 or -1. */
static int work_cache__beside(struct work_cache *cache, const struct access *access, int direction)
{
	int work = WORK_UNSURE, left = REACH;

	for (size_t at = access - cache->batch + direction;
	     at < cache->nr && work == WORK_UNSURE && left; at += direction) {
		if (cache->batch[at].task != access->task)
			continue;
		work = work_cache__look_up(cache, &cache->batch[at]);
		left--;
	}
	return work;
}

/* With no call stack to go by, a helper works for whoever ran both just before and just after. */
enum runtime_work work_cache__ask(struct work_cache *cache, const struct access *access)
{
	int work = work_cache__look_up(cache, access);

	if (work != WORK_UNSURE)
		return work;
	work = work_cache__beside(cache, access, -1);
	return work > WORK_PROGRAM && work == work_cache__beside(cache, access, 1) ? work :
										   WORK_PROGRAM;
}
