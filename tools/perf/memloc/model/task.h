/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TASK_H
#define __PERF_MEMLOC_TASK_H

#include <stdbool.h>
#include <linux/kernel.h>
#include <linux/types.h>
#include "memloc/model/key.h"
#include "memloc/model/region.h"

struct runtime;

/**
 * struct process - A process, from its fork to its exit, through any execs.
 * @pid: Its id. A later process with the same id is another struct.
 * @threads: How many of its threads are alive.
 * @exited: Whether its first thread has ended.
 * @comm: The name that it has now. The text stays valid when the name changes.
 * @forks: How many children it has forked since its last exec.
 * @execs: How many programs it has executed.
 * @samples: How many the program that it runs now has, if the reader counts them.
 * @runtime: The language's runtime that this program has, if the recording says so.
 * @landmarks: Where the program that it runs now has its heap, stack and data.
 */
struct process {
	u32			pid;
	int			threads;
	bool			exited;
	const char		*comm;
	u32			forks, execs;
	u64			samples;
	const struct runtime	*runtime;
	struct landmarks	landmarks;
};

/**
 * struct task - A thread.
 * @key: Its process id and thread id, by which it is found.
 * @next: The task that was seen before this one.
 * @tid: The thread's id.
 * @comm: The name that it has now, which is empty if unknown.
 * @process: The process that it belongs to.
 * @led: In a process's first thread, the storage that @process points to.
 */
struct task {
	struct key	key;
	struct task	*next;
	u32		tid;
	char		comm[16];
	struct process	*process;
	struct process	led;
};

/**
 * struct tasks - All threads of a recording. None is freed before the whole.
 * @by_id: The latest task with each pair of process id and thread id.
 * @comms: One copy of each name that a process has had.
 * @all: The list of tasks, the latest first.
 * @recent: The last task for each remainder of a thread id, which saves most searches.
 * @nr: The length of @all.
 */
struct tasks {
	struct hashmap	by_id;
	struct hashmap	comms;
	struct task	*all;
	struct task	*recent[4096];
	u64		nr;
};

void tasks__init(struct tasks *tasks);
void tasks__exit(struct tasks *tasks);

/* Returns NULL if memory runs out. */
struct task *tasks__findnew(struct tasks *tasks, u32 pid, u32 tid);

/* Applies a COMM, FORK or EXIT record. Returns 1 if that ends a process, 0 or -ENOMEM. */
int tasks__update(struct tasks *tasks, const union perf_event *event);

#endif /* __PERF_MEMLOC_TASK_H */
