// SPDX-License-Identifier: GPL-2.0
/* Gives accesses their heap blocks, from the facts that perfdata/heap_fact.h describes. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/debug.h"
#include "util/dso.h"
#include "util/map.h"
#include "util/util.h"
#include "memloc/heap/wire.h"
#include "memloc/model/block.h"
#include "memloc/model/locator.h"
#include "memloc/model/number_map.h"
#include "memloc/names/intern.h"
#include "memloc/read/access.h"
#include "memloc/read/heap_reader.h"

/**
 * struct recorded_stack - A call stack as the recording has it.
 * @step: Its outermost frame, and the number of the rest.
 * @totals: The latest figures of its blocks.
 * @bytes_through: What it and all longer stacks that start with it have allocated.
 * @main_caller: The number of the next longer stack that has the most of that, or 0.
 * @site: Its site, once that has been asked for.
 */
struct recorded_stack {
	struct heap_stack_entry		step;
	struct heap_totals_entry	totals;
	u64				bytes_through;
	u32				main_caller;
	struct alloc_site		*site;
};

void heap_reader__init(struct heap_reader *heap)
{
	*heap = (struct heap_reader){};
	alloc_sites__init(&heap->sites);
	number_map__init(&heap->answers);
}

void heap_reader__exit(struct heap_reader *heap)
{
	key_map__free(&heap->answers);
	alloc_sites__exit(&heap->sites);
	free(heap->files);
	free(heap->stacks);
}

static int make_room_for_stack(struct heap_reader *heap, u64 id)
{
	if (id >= HEAP_MAX_STACKS)
		return -EINVAL;
	if (realloc_array_as_needed(heap->stacks, heap->allocated_stacks, id, NULL))
		return -ENOMEM;
	heap->nr_stacks = max_t(size_t, heap->nr_stacks, id + 1);
	return 0;
}

static int take_stack(void *arg, const void *entry)
{
	const struct heap_stack_entry *step = entry;
	struct heap_reader *heap = arg;
	int err = step->callee < step->id ? make_room_for_stack(heap, step->id) : -EINVAL;

	if (!err)
		heap->stacks[step->id].step = *step;
	return err;
}

static int take_totals(void *arg, const void *entry)
{
	const struct heap_totals_entry *totals = entry;
	struct heap_reader *heap = arg;
	int err = make_room_for_stack(heap, totals->stack);

	if (!err)
		heap->stacks[totals->stack].totals = *totals;
	return err;
}

static long sample_key(u64 time, u32 tid)
{
	return key__mix(key__mix(0, time), tid);
}

static int take_sample(void *arg, const void *entry)
{
	const struct heap_sample_entry *sample = entry;
	struct heap_reader *heap = arg;
	void *copy, *replaced = NULL;
	int err;

	if (sample->answer >= NR_HEAP_ANSWERS)
		return 0;
	err = sample->answer == HEAP_IN_BLOCK ? make_room_for_stack(heap, sample->stack) : 0;
	copy = err ? NULL : memdup(sample, sizeof(*sample));
	if (!copy)
		return err ?: -ENOMEM;
	err = hashmap__set(&heap->answers, sample_key(sample->time, sample->tid), copy, NULL,
			   &replaced);
	free(err ? copy : replaced);
	return err;
}

static int take_file(struct heap_reader *heap, const struct fact *fact, struct locator *locator,
		     struct machine *machine)
{
	struct heap_file_fact file;

	fact__numbers(fact, &file, sizeof(file));
	if (!file.id || file.id >= HEAP_MAX_FILES)
		return -EINVAL;
	if (realloc_array_as_needed(heap->files, heap->allocated_files, file.id, NULL))
		return -ENOMEM;
	heap->files[file.id] = locator__find_code(locator, machine, fact->pid,
						  PERF_RECORD_MISC_USER, file.addr).map;
	return 0;
}

static int take_obstacle(struct heap_reader *heap, const struct fact *fact)
{
	const char *text;
	u64 obstacle;

	fact__numbers(fact, &obstacle, sizeof(obstacle));
	if (heap->nr_missed == ARRAY_SIZE(heap->missed))
		return 0;
	text = internf("No allocation sites for %.*s: %s", (int)fact->nr_bytes,
		       (const char *)fact->bytes, heap_obstacle__explain(obstacle));
	if (!text)
		return -ENOMEM;
	heap->missed[heap->nr_missed++] = text;
	return 0;
}

int heap_reader__apply(struct heap_reader *heap, const struct fact *fact, struct locator *locator,
		       struct machine *machine)
{
	struct heap_fact state;
	int err = 0;

	if (fact->kind == FACT_HEAP) {
		fact__numbers(fact, &state, sizeof(state));
		heap->was_recorded = true;
		heap->dropped = state.dropped;
	} else if (fact->kind == FACT_HEAP_OBSTACLE) {
		err = take_obstacle(heap, fact);
	} else if (fact->kind == FACT_HEAP_FILE) {
		err = take_file(heap, fact, locator, machine);
	} else if (fact->kind == FACT_HEAP_STACKS) {
		err = heap_list__read(fact, take_stack, heap);
	} else if (fact->kind == FACT_HEAP_TOTALS) {
		err = heap_list__read(fact, take_totals, heap);
	} else if (fact->kind == FACT_HEAP_SAMPLES) {
		err = heap_list__read(fact, take_sample, heap);
	}
	if (err == -EINVAL)
		pr_err("The recording is damaged: what it says of the heap cannot be read.\n");
	return err;
}

/* Returns how many @calls stack @id has, the innermost first. */
static size_t find_calls(const struct heap_reader *heap, u32 id,
			 struct instruction calls[WIRE_MAX_DEPTH])
{
	size_t first = WIRE_MAX_DEPTH;

	/* The steps lead inward. */
	for (u64 at = id; at && first; at = heap->stacks[at].step.callee) {
		const struct heap_stack_entry *step = &heap->stacks[at].step;
		struct map *map = step->file < heap->allocated_files ? heap->files[step->file] :
								       NULL;

		calls[--first] = (struct instruction){ map, map ? step->offset - 1 : 0 };
	}
	memmove(calls, calls + first, (WIRE_MAX_DEPTH - first) * sizeof(*calls));
	return WIRE_MAX_DEPTH - first;
}

static struct alloc_site *find_site(struct heap_reader *heap, u32 id)
{
	struct recorded_stack *stack = &heap->stacks[id];
	struct instruction calls[WIRE_MAX_DEPTH];

	if (!stack->site)
		stack->site = alloc_sites__findnew(&heap->sites, calls,
						   find_calls(heap, id, calls));
	return stack->site;
}

static int give_answer(struct heap_reader *heap, const struct heap_sample_entry *sample,
		       struct access *access)
{
	struct alloc_site *site;

	if (sample->answer != HEAP_IN_BLOCK) {
		access->heap_answer = sample->answer;
		return 0;
	}
	if (access__data(access) - sample->start >= sample->size)
		return 0;
	site = find_site(heap, sample->stack);
	if (!site)
		return -ENOMEM;
	access->block = (struct block){ sample->start, sample->size, site };
	access->heap_answer = HEAP_IN_BLOCK;
	return alloc_sites__show(&heap->sites, site, /*sampled=*/true);
}

int heap_reader__find_block(struct heap_reader *heap, struct access *access)
{
	struct heap_sample_entry *sample;
	int err;

	if (!heap->answers.sz ||
	    !hashmap__delete(&heap->answers, sample_key(access->time, access->task->tid), NULL,
			     &sample))
		return 0;
	err = give_answer(heap, sample, access);
	free(sample);
	return err;
}

static bool is_our_library(struct map *map)
{
	return map && !strcmp(dso__short_name(map__dso(map)), WIRE_LIBRARY);
}

/* Its page faults, and the functions that it calls, show only by the data that they touch. */
bool access__is_heap_overhead(const struct access *access)
{
	const struct object *object = access->place.object;

	if (is_our_library(access->code.map))
		return true;
	if (object && object->kind == OBJECT_MEMFD)
		return !strcmp(object__name(object), "/memfd:" WIRE_MEMORY);
	return object && is_our_library(object->map);
}

static void site_totals__add(struct site_totals *sum, const struct heap_totals_entry *stack)
{
	sum->min_size = sum->blocks ? min(sum->min_size, stack->min_size) : stack->min_size;
	sum->max_size = max(sum->max_size, stack->max_size);
	sum->blocks += stack->blocks;
	sum->bytes += stack->bytes;
	sum->freed += stack->freed;
	sum->resized += min(stack->resized, stack->freed);
	sum->log_lifetimes += (stack->freed - min(stack->resized, stack->freed)) *
			      log(stack->lifetime ?: 1);
	sum->reserved |= stack->reserved;

	/* Stacks have their peaks at different times, except for the peak of the whole heap. */
	sum->at_heap_peak += min(stack->at_peak, stack->peak);
	sum->peak = max(sum->peak, stack->peak);
	sum->peak = max(sum->peak, sum->at_heap_peak);
	sum->peak_limit += stack->peak;
}

/* The library cuts a frequent stack short, and sends the whole of it only now and then. */
static void find_main_callers(struct heap_reader *heap)
{
	for (size_t id = heap->nr_stacks; id-- > 1;) {
		struct recorded_stack *stack = &heap->stacks[id];
		struct recorded_stack *callee = &heap->stacks[stack->step.callee];

		stack->bytes_through += stack->totals.bytes;
		if (!stack->step.callee)
			continue;
		callee->bytes_through += stack->bytes_through;
		if (!callee->main_caller ||
		    stack->bytes_through > heap->stacks[callee->main_caller].bytes_through)
			callee->main_caller = id;
	}
}

static int count_stack(struct heap_reader *heap, u32 id)
{
	const struct heap_totals_entry *totals = &heap->stacks[id].totals;
	struct alloc_site *site = find_site(heap, id);
	struct instruction calls[WIRE_MAX_DEPTH];

	if (!site)
		return -ENOMEM;
	site_totals__add(&site->totals, totals);
	if (totals->bytes < site->main_bytes)
		return 0;

	site->main_bytes = totals->bytes;
	while (heap->stacks[id].main_caller)
		id = heap->stacks[id].main_caller;
	return alloc_site__set_calls(site, calls, find_calls(heap, id, calls));
}

int heap_reader__sum_up(struct heap_reader *heap)
{
	int err = 0;

	if (heap->is_summed_up)
		return 0;
	heap->is_summed_up = true;
	find_main_callers(heap);
	for (size_t id = 0; id < heap->nr_stacks && !err; id++)
		err = heap->stacks[id].totals.blocks ? count_stack(heap, id) : 0;
	return err;
}
