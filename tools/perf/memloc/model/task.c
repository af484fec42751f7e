// SPDX-License-Identifier: GPL-2.0
/* Follows processes and threads through their forks, execs and exits. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/event.h"
#include "memloc/model/task.h"

void tasks__init(struct tasks *tasks)
{
	memset(tasks, 0, sizeof(*tasks));
	key_map__init(&tasks->by_id);
	key_map__init(&tasks->comms);
}

void tasks__exit(struct tasks *tasks)
{
	key_map__free(&tasks->comms);
	hashmap__clear(&tasks->by_id);
	while (tasks->all) {
		struct task *task = tasks->all;

		tasks->all = task->next;
		free(task);
	}
}

/* Takes the place of any earlier task with these ids. */
static struct task *tasks__add(struct tasks *tasks, u32 pid, u32 tid)
{
	struct task *task = calloc(1, sizeof(*task));
	struct task *leader = pid == tid ? task : tasks__findnew(tasks, pid, pid);

	if (!task || !leader) {
		free(task);
		return NULL;
	}
	task->key = *KEY(pid, tid);
	task->next = tasks->all;
	tasks->all = task;
	tasks->nr++;
	tasks->recent[tid % ARRAY_SIZE(tasks->recent)] = task;
	task->tid = tid;
	task->led = (struct process){ .pid = pid, .comm = "" };
	task->process = &leader->led;
	task->process->threads++;
	if (task != leader)
		memcpy(task->comm, leader->comm, sizeof(task->comm));
	return hashmap__set(&tasks->by_id, &task->key, task, NULL, NULL) ? NULL : task;
}

struct task *tasks__findnew(struct tasks *tasks, u32 pid, u32 tid)
{
	struct task **recent = &tasks->recent[tid % ARRAY_SIZE(tasks->recent)];

	if (!*recent || (*recent)->tid != tid || (*recent)->key.word[0] != pid)
		*recent = key_map__find(&tasks->by_id, KEY(pid, tid)) ?:
			  tasks__add(tasks, pid, tid);
	return *recent;
}

/* A process goes by its leader's name. */
static int tasks__name_process(struct tasks *tasks, struct task *task)
{
	struct key name = {}, *kept;

	if (task->process != &task->led)
		return 0;
	strcpy((char *)&name, task->comm);
	kept = key_map__findnew(&tasks->comms, &name, sizeof(name));
	if (!kept)
		return -ENOMEM;
	task->process->comm = (const char *)kept;
	return 0;
}

static void process__inherit(struct process *child, struct process *parent)
{
	parent->forks++;
	child->landmarks = parent->landmarks;
	child->landmarks.data = NULL;
}

static int tasks__fork(struct tasks *tasks, const struct perf_record_fork *fork)
{
	struct task *parent, *child;

	/* Synthesized, for a task that was there already. */
	if (fork->header.misc & PERF_RECORD_MISC_FORK_EXEC)
		return tasks__findnew(tasks, fork->pid, fork->tid) ? 0 : -ENOMEM;

	parent = tasks__findnew(tasks, fork->ppid, fork->ptid);
	child = tasks__add(tasks, fork->pid, fork->tid);
	if (!parent || !child)
		return -ENOMEM;

	memcpy(child->comm, parent->comm, sizeof(child->comm));
	if (child->process != parent->process)
		process__inherit(child->process, parent->process);
	return tasks__name_process(tasks, child);
}

static int tasks__comm(struct tasks *tasks, const struct perf_record_comm *comm)
{
	struct task *task = tasks__findnew(tasks, comm->pid, comm->tid);
	struct process *process;

	if (!task)
		return -ENOMEM;
	snprintf(task->comm, sizeof(task->comm), "%.15s", comm->comm);

	process = task->process;
	if (comm->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		*process = (struct process){ .pid = comm->pid, .comm = process->comm, .threads = 1,
					     .execs = process->execs + 1 };
	return tasks__name_process(tasks, task);
}

static bool tasks__end(struct tasks *tasks, const struct perf_record_fork *exit)
{
	struct task *task = key_map__find(&tasks->by_id, KEY(exit->pid, exit->tid));

	if (!task)
		return false;
	task->process->threads--;
	if (exit->pid == exit->tid)
		task->process->exited = true;
	return task->process->exited && task->process->threads <= 0;
}

int tasks__update(struct tasks *tasks, const union perf_event *event)
{
	if (event->header.type == PERF_RECORD_FORK)
		return tasks__fork(tasks, &event->fork);
	if (event->header.type == PERF_RECORD_COMM)
		return tasks__comm(tasks, &event->comm);
	return tasks__end(tasks, &event->fork);
}
