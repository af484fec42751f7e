// SPDX-License-Identifier: GPL-2.0
/* Tells which allocator or runtime a recorded program used, by the files that it mapped. */
#include "memloc/names/binary.h"
#include "memloc/read/binaries.h"
#include "memloc/read/recording.h"
#include "memloc/runtime/runtime.h"

struct runtime_search {
	const struct dso	*code;
	const struct runtime	*found;
};

static int consider(struct dso *dso, const struct build_id *id __maybe_unused, void *arg)
{
	struct runtime_search *search = arg;
	const struct dso *code = search->code;
	bool is_own = code ? RC_CHK_EQUAL(dso, code) : dso__loaded(dso);
	const struct runtime *runtime = runtime__of_binary(dso, /*look_inside=*/is_own);
	bool is_generated = code && binary__is_generated(code);

	/* A JIT has a heap of its own, and a compiled program does not use that of a JVM. */
	if (!runtime || (code && !is_own && runtime->collects != is_generated))
		return 0;
	if (!search->found || runtime < search->found)
		search->found = runtime;
	return 0;
}

const struct runtime *recording__runtime(const struct recording *recording, struct map *code)
{
	struct runtime_search search = { .code = code ? map__dso(code) : NULL };

	binaries__for_each(recording->binaries, consider, &search);
	return search.found;
}
