// SPDX-License-Identifier: GPL-2.0
/* Gives each fact, when it is due, to the part of the reader that it is about. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include "util/debug.h"
#include "util/env.h"
#include "memloc/model/region_facts.h"
#include "memloc/names/generated.h"
#include "memloc/names/go_functions.h"
#include "memloc/read/reader_state.h"
#include "memloc/runtime/runtime.h"

static int reader__set_runtime(struct reader *reader, const struct fact *fact)
{
	struct task *leader = tasks__findnew(&reader->locator.tasks, fact->pid, fact->pid);
	const struct runtime *runtime = runtime__named(fact->bytes, fact->nr_bytes);
	int err = leader ? reader__catch_up(reader) : -ENOMEM;
	const struct object *program;

	if (err || !runtime)
		return err;
	leader->process->runtime = runtime;
	reader->recording.runtime = runtime;
	program = leader->process->landmarks.program;
	if (runtime == &go_runtime && program && program->map)
		go_functions__load(program->map);
	return 0;
}

static int reader__set_up(struct reader *reader, const struct fact *fact)
{
	struct setup_fact setup;
	int err;

	fact__numbers(fact, &setup, sizeof(setup));
	if (!is_power_of_2(setup.page_size) || setup.page_size < SZ_4K || setup.page_size > SZ_1M) {
		pr_err("The recording is damaged: its page size is none that Linux has.\n");
		return -EINVAL;
	}
	err = reader__catch_up(reader);
	if (err)
		return err;
	reader->recording.page_size = setup.page_size;
	reader->has_facts = true;
	reader->sampled_ops = setup.ops;
	return 0;
}

static int recording__add_cache(struct recording *recording, const struct fact *fact)
{
	char *cpus = strndup(fact->bytes, fact->nr_bytes);
	struct cache_fact cache;
	int err;

	fact__numbers(fact, &cache, sizeof(cache));
	err = cpus ? caches__add(&recording->caches, &cache, cpus) : -ENOMEM;
	free(cpus);
	return err;
}

int reader__settle_caches(struct reader *reader)
{
	struct recording *recording = &reader->recording;
	const struct perf_env *env = recording->env;
	struct cache_fact cache;

	for (int i = 0; i < env->caches_cnt; i++) {
		if (!cache_fact__init(&cache, &env->caches[i]))
			continue;
		if (caches__add(&recording->caches, &cache, env->caches[i].map))
			return -ENOMEM;
		if (cache.level == LEVEL_L1 && !recording->hardware.l1_ways)
			recording->hardware.l1_ways = cache.ways;
	}
	caches__settle(&recording->caches, &recording->hardware, reader->given_caches);
	return 0;
}

int reader__apply_fact(struct fact_queue *queue, const struct fact *fact)
{
	struct reader *reader = container_of(queue, struct reader, facts);

	switch ((int)fact->kind) {
	case FACT_HARDWARE:
		fact__numbers(fact, &reader->recording.hardware, sizeof(struct hardware));
		return reader__settle_caches(reader);
	case FACT_CACHE:
		return recording__add_cache(&reader->recording, fact);
	case FACT_PAGE_SIZE:
		fact__numbers(fact, &reader->page, sizeof(reader->page));
		return 0;
	case FACT_SETTINGS:
		scnprintf(reader->recording.settings, sizeof(reader->recording.settings), "%.*s",
			  (int)fact->nr_bytes, (const char *)fact->bytes);
		return 0;
	case FACT_RUN:
		fact__numbers(fact, &reader->recording.run, sizeof(struct run_fact));
		return 0;
	case FACT_RESIDENT:
		return !filter__covers(&reader->filter, fact->pid, fact->time) ? 0 :
		       resident_set__apply(&reader->recording.resident, fact, &reader->locator,
					   reader->recording.machine);
	case FACT_DETACHED:
		reader->recording.detached++;
		return 0;
	case FACT_BINARY:
	case FACT_KERNEL:
		return binaries__apply(&reader->binaries, fact, &reader->locator.regions.objects);
	case FACT_RUNTIME:
		return reader__set_runtime(reader, fact);
	case FACT_JIT_LINES:
	case FACT_JIT_CODE:
		return generated__apply_fact(&reader->locator, fact);
	case FACT_CLASS:
	case FACT_ACCESS:
	case FACT_NO_CLASSES:
		return declared_types__apply(&reader->declared, fact,
					     reader__space(reader, fact->pid));
	case FACT_SETUP:
		return reader__set_up(reader, fact);
	default:
		return regions__apply_fact(&reader->locator.regions, fact) ?:
		       heap_reader__apply(&reader->heap, fact, &reader->locator,
					  reader->recording.machine);
	}
}
