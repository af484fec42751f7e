/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HEAP_PROCESSES_H
#define __PERF_MEMLOC_HEAP_PROCESSES_H

#include "util/hashmap.h"
#include "memloc/heap/live_heap.h"

struct channel;
struct strbuf;

#define PROGRAM_NAME_SIZE	16

/**
 * struct heap_process - The command or a descendant, from its fork or exec on.
 * @pid: Its id.
 * @name: The name of its program.
 * @since: The time of that fork or exec, in ticks.
 * @more_threads: How many threads it has besides one.
 * @channel: Where its events come from, or NULL.
 * @inherited: Until it has that, the channel of the ancestor that it was forked from.
 * @is_silent: Its program has not been heard from, in this process or in a parent.
 * @samples_while_silent: How many samples it has had in that state.
 * @doubts_inherited: The parent's events had a gap before the fork.
 * @seen_gone: The last look found that it has ended.
 * @heap: Its blocks.
 */
struct heap_process {
	u32			pid;
	char			name[PROGRAM_NAME_SIZE];
	u64			since;
	int			more_threads;
	struct channel		*channel, *inherited;
	bool			is_silent;
	u64			samples_while_silent;
	bool			doubts_inherited, seen_gone;
	struct live_heap	heap;
};

/**
 * struct missed_program - A program whose allocations are not followed.
 * @obstacle: Why not.
 * @name: Its name.
 * @told: The user has been told.
 */
struct missed_program {
	enum heap_obstacle	obstacle;
	char			name[PROGRAM_NAME_SIZE];
	bool			told;
};

/**
 * struct heap_processes - The processes whose heaps are followed.
 * @by_pid: Each struct heap_process.
 * @stacks: Where their blocks are counted.
 * @misses_records: The kernel's records have had a gap, so threads cannot be counted.
 * @missed: The programs that could not be followed, each once.
 * @nr_missed: The length of @missed.
 */
struct heap_processes {
	struct hashmap		by_pid;
	struct stack_table	*stacks;
	bool			misses_records;
	struct missed_program	missed[32];
	size_t			nr_missed;
};

void heap_processes__init(struct heap_processes *processes, struct stack_table *stacks);
/* Ends them all. */
void heap_processes__clear(struct heap_processes *processes);

struct heap_process *heap_processes__find(const struct heap_processes *processes, u32 pid);
struct heap_process *heap_processes__findnew(struct heap_processes *processes, u32 pid);

/*
 * Tells the processes of @head whether any of them has a seccomp filter, if they have asked.
 * Returns whether one waits for an answer that the next round can give.
 */
bool heap_processes__answer(const struct heap_processes *processes, struct channel *head);

/* Whether its blocks are still those that it was forked with, though it may have freed some. */
bool heap_process__is_lost(const struct heap_process *process, u64 time);

/* Times are in ticks. These return 0 or -ENOMEM, and ignore strangers. */
int heap_processes__fork(struct heap_processes *processes, u32 pid, u32 parent, u64 time);
void heap_processes__exec(struct heap_processes *processes, u32 pid, const char *name, u64 time);
int heap_processes__attach(struct heap_processes *processes, struct channel *channel);

/* A thread has started (1) or ended (-1), and the process ends with its last. */
void heap_processes__count_thread(struct heap_processes *processes, u32 pid, int change);
/* Drops the processes that were gone at the last call, since no more events can come. */
void heap_processes__prune(struct heap_processes *processes);

/* Adds to @missed, unless the program is there. Returns NULL if nothing was added. */
struct missed_program *heap_processes__miss(struct heap_processes *processes, const char *name,
					    enum heap_obstacle obstacle);

#endif /* __PERF_MEMLOC_HEAP_PROCESSES_H */
