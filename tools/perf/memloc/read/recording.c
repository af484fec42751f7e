// SPDX-License-Identifier: GPL-2.0
/* Tells which allocator or runtime a recorded program used, by the files that it mapped. */
#include "memloc/model/task.h"
#include "memloc/names/binary.h"
#include "memloc/read/binaries.h"
#include "memloc/read/recording.h"
#include "memloc/runtime/runtime.h"

/* Taking the lead costs a pass over the mappings, so it needs a margin: 1 part in this many. */
#define LEAD_MARGIN	8

int busiest_program__map(struct busiest_program *busiest, const struct space *space,
			 struct map *code)
{
	struct dso *dso = code ? map__dso(code) : NULL;

	if (!dso || !space || space->id != busiest->space)
		return 0;
	return hashmap__set(&busiest->code, RC_CHK_ACCESS(dso), 0, NULL, NULL);
}

int busiest_program__count(struct busiest_program *busiest, const struct space *space,
			   struct process *process)
{
	u64 samples = ++process->samples;
	int err = 0;

	if (space && space->id == busiest->space) {
		busiest->samples = samples;
		busiest->runtime = process->runtime;
	}
	if (!space || samples <= busiest->samples + busiest->samples / LEAD_MARGIN)
		return 0;

	busiest->space = space->id;
	busiest->samples = samples;
	busiest->runtime = process->runtime;
	hashmap__clear(&busiest->code);
	for (struct mapping *each = space__find_from(space, 0); each && !err;
	     each = mapping__next(each)) {
		const struct region *region = mapping__region(each);

		err = busiest_program__map(busiest, space, region ? region->code : NULL);
	}
	return err;
}

struct runtime_search {
	const struct hashmap	*among;
	const struct dso	*code;
	const struct runtime	*found;
};

static int consider(struct dso *dso, const struct build_id *id __maybe_unused, void *arg)
{
	struct runtime_search *search = arg;
	const struct dso *code = search->code;
	bool is_own = code ? RC_CHK_EQUAL(dso, code) : dso__loaded(dso);
	bool is_generated = code && binary__is_jit(code);
	const struct runtime *runtime;

	if (search->among && !hashmap__find(search->among, RC_CHK_ACCESS(dso), NULL))
		return 0;
	runtime = runtime__of_binary(dso, /*look_inside=*/is_own);
	/* A JIT has a heap of its own, and a compiled program does not use that of a JVM. */
	if (!runtime || (code && !is_own && runtime->collects != is_generated))
		return 0;
	search->found = runtime__first(search->found, runtime);
	return 0;
}

const struct runtime *recording__runtime(const struct recording *recording, struct map *code)
{
	struct runtime_search search = { .code = code ? map__dso(code) : NULL };

	if (!code && recording->busiest.runtime)
		return recording->busiest.runtime;
	if (!code && recording->busiest.space)
		search.among = &recording->busiest.code;
	binaries__for_each(recording->binaries, consider, &search);
	return search.found;
}
