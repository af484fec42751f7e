/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REPLAY_H
#define __PERF_MEMLOC_REPLAY_H

#include <linux/list.h>
#include "memloc/heap/processes.h"
#include "memloc/heap/stack_table.h"
#include "memloc/heap/ticks.h"

struct cursor;
struct spaces;

/**
 * struct replay - The heaps of all processes, brought forward through their events.
 * @ticks: The events' clock.
 * @stacks: The call stacks, with their totals.
 * @processes: The processes, with their blocks.
 * @spaces: Their mappings, which the caller keeps up to the same time.
 * @out: Where facts go.
 * @channels: Each struct channel.
 * @dropped_before: The events that were dropped in channels that are gone.
 * @queue: The cursors that have events, as a heap with the earliest on top.
 * @nr_queued: The length of @queue.
 * @allocated_queue: Its room.
 */
struct replay {
	struct ticks		ticks;
	struct stack_table	stacks;
	struct heap_processes	processes;
	struct spaces		*spaces;
	struct strbuf		*out;
	struct list_head	channels;
	u64			dropped_before;
	struct cursor		**queue;
	size_t			nr_queued, allocated_queue;
};

int replay__init(struct replay *replay, clockid_t clock, struct spaces *spaces, struct strbuf *out);
void replay__exit(struct replay *replay);

/* Finds all the events that have been written by now. */
int replay__refresh(struct replay *replay);

/* Applies those of them up to @time, in ticks. */
int replay__until(struct replay *replay, u64 time);

/* The process ends or calls exec at @time, so its late frees are due. */
int replay__finish_process(struct replay *replay, u32 pid, u64 time);

u64 replay__dropped(const struct replay *replay);

#endif /* __PERF_MEMLOC_REPLAY_H */
