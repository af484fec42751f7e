// SPDX-License-Identifier: GPL-2.0
/*
 * Follows processes through fork, exec and exit. The kernel's records tell of those,
 * and so does each process's hello. Either can be missing, or come a little late.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/time-utils.h"
#include "memloc/heap/channel.h"
#include "memloc/heap/launch.h"
#include "memloc/heap/processes.h"
#include "memloc/model/number_map.h"

/* The loader runs before the library does, and a process may be killed that early. */
#define SAMPLES_OF_SILENCE	30
/* After a look for seccomp filters, the next one waits this many times as long as it took. */
#define LOOK_PAUSE		3

void heap_processes__init(struct heap_processes *processes, struct stack_table *stacks)
{
	*processes = (struct heap_processes){ .stacks = stacks };
	number_map__init(&processes->by_pid);
}

struct missed_program *heap_processes__miss(struct heap_processes *processes, const char *name,
					    enum heap_obstacle obstacle)
{
	struct missed_program *program = processes->missed;

	for (; program < processes->missed + processes->nr_missed; program++) {
		if (!strncmp(program->name, name, sizeof(program->name) - 1))
			return NULL;
	}
	if (processes->nr_missed == ARRAY_SIZE(processes->missed))
		return NULL;

	processes->nr_missed++;
	*program = (struct missed_program){ .obstacle = obstacle };
	strlcpy(program->name, name, sizeof(program->name));
	return program;
}

bool heap_process__is_lost(const struct heap_process *process, u64 time)
{
	u64 since = process->inherited ? process->inherited->head->child_lost_at : 0;

	return since && since < time;
}

static void inherit_channel(struct heap_process *process, struct channel *channel)
{
	if (process->inherited)
		process->inherited->heirs--;
	process->inherited = channel;
	if (channel)
		channel->heirs++;
}

/* Ends what the process has been so far, and leaves it with no blocks. */
static void start_over(struct heap_processes *processes, struct heap_process *process, u64 time)
{
	if (process->samples_while_silent >= SAMPLES_OF_SILENCE)
		heap_processes__miss(processes, process->name, HEAP_NOT_LOADED);
	if (process->channel && process->channel->damaged)
		heap_processes__miss(processes, process->name,
				     process->channel->obstacle ?: HEAP_OVERWRITTEN);
	if (process->channel)
		process->channel->process = NULL;

	live_heap__clear(&process->heap);
	inherit_channel(process, NULL);
	process->channel = NULL;
	process->since = time;
	process->is_silent = false;
	process->samples_while_silent = 0;
	process->doubts_inherited = false;
	process->seen_gone = false;
	process->more_threads = 0;
}

static void drop(struct heap_processes *processes, struct heap_process *process)
{
	start_over(processes, process, 0);
	hashmap__delete(&processes->by_pid, process->pid, NULL, NULL);
	free(process);
}

void heap_processes__clear(struct heap_processes *processes)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;

	hashmap__for_each_entry_safe((&processes->by_pid), entry, next, bucket)
		drop(processes, entry->pvalue);
	hashmap__clear(&processes->by_pid);
}

struct heap_process *heap_processes__find(const struct heap_processes *processes, u32 pid)
{
	struct heap_process *process;

	return hashmap__find(&processes->by_pid, pid, &process) ? process : NULL;
}

struct heap_process *heap_processes__findnew(struct heap_processes *processes, u32 pid)
{
	struct heap_process *process = heap_processes__find(processes, pid);

	if (process)
		return process;
	process = calloc(1, sizeof(*process));
	if (!process || hashmap__add(&processes->by_pid, pid, process)) {
		free(process);
		return NULL;
	}
	process->pid = pid;
	live_heap__init(&process->heap, processes->stacks);
	snprintf(process->name, sizeof(process->name), "pid %u", pid);
	return process;
}

int heap_processes__fork(struct heap_processes *processes, u32 pid, u32 parent_pid, u64 time)
{
	struct heap_process *parent = heap_processes__find(processes, parent_pid);
	struct heap_process *child = heap_processes__find(processes, pid);

	if (child && child->since >= time)
		return 0;
	if (child)
		drop(processes, child);
	if (!parent)
		return 0;

	child = heap_processes__findnew(processes, pid);
	if (!child)
		return -ENOMEM;
	memcpy(child->name, parent->name, sizeof(child->name));
	child->since = time;
	child->is_silent = parent->is_silent || heap_process__is_lost(parent, time);
	if (child->is_silent)
		return 0;
	inherit_channel(child, parent->channel ?: parent->inherited);
	child->doubts_inherited = parent->doubts_inherited ||
				  (parent->channel && channel__has_gap(parent->channel, time));
	live_heap__fork(&child->heap, &parent->heap, time);
	return 0;
}

void heap_processes__exec(struct heap_processes *processes, u32 pid, const char *name, u64 time)
{
	struct heap_process *process = heap_processes__find(processes, pid);

	if (!process)
		return;
	if (process->since < time) {
		start_over(processes, process, time);
		process->is_silent = true;
	}
	strlcpy(process->name, name, sizeof(process->name));
}

static bool is_gone(pid_t pid)
{
	return pid <= 0 || (kill(pid, 0) && errno == ESRCH);
}

/* Returns the pid of the forked child that @channel is from, or 0. */
static u32 identify(const struct heap_processes *processes, const struct channel *channel)
{
	const struct wire_member *member = &channel->member;
	const struct heap_process *named = heap_processes__find(processes, member->tid);
	const struct heap_process *first = NULL;
	struct hashmap_entry *entry;
	size_t bucket, nr = 0;

	if (named && !named->channel && named->since > member->forked_after)
		return named->pid;

	hashmap__for_each_entry((&processes->by_pid), entry, bucket) {
		const struct heap_process *heir = entry->pvalue;

		if (!heir->inherited || heir->inherited->head != channel->head ||
		    heir->inherited->member.id != member->parent ||
		    heir->since <= member->forked_after)
			continue;
		first = !nr++ || heir->since < first->since ? heir : first;
	}
	/* The record of the fork is missing, or the member is made up. */
	if (!nr)
		return named || is_gone(member->tid) ? 0 : member->tid;
	return (nr == 1 || member->was_next) && !channel->head->child_lost_at ? first->pid : 0;
}

int heap_processes__attach(struct heap_processes *processes, struct channel *channel)
{
	struct channel *head = channel->head;
	struct heap_process *process;

	channel->pid = channel == head ? channel->pid : identify(processes, channel);
	if (!channel->pid) {
		head->child_lost_at = head->child_lost_at ?: channel->hello.time;
		return 0;
	}
	process = heap_processes__findnew(processes, channel->pid);
	if (!process)
		return -ENOMEM;
	/* The record of the exec may be missing. */
	if (channel == head && (process->channel || !process->is_silent))
		start_over(processes, process, channel->hello.time);
	process->is_silent = false;
	process->samples_while_silent = 0;
	if (channel->hello.obstacle != HEAP_FOLLOWED)
		heap_processes__miss(processes, process->name, channel->hello.obstacle);

	if (channel->wire) {
		inherit_channel(process, NULL);
		process->channel = channel;
		channel->process = process;
	}
	return 0;
}

static bool may_have_filter(const struct heap_processes *processes, const struct channel *head)
{
	struct hashmap_entry *entry;
	size_t bucket;

	/* The process that has asked may be none of those that we know. */
	if (processes->misses_records || head->child_lost_at)
		return true;
	hashmap__for_each_entry((&processes->by_pid), entry, bucket) {
		const struct heap_process *process = entry->pvalue;
		const struct channel *channel = process->channel ?: process->inherited;

		if (channel && channel->head == head && launch__may_have_new_filter(process->pid))
			return true;
	}
	return false;
}

/* A question waits for a round, by the end of which we know of the process that has asked. */
bool heap_processes__answer(const struct heap_processes *processes, struct channel *head)
{
	struct wire *wire = head->wire;
	u64 last = head->question;

	if (!wire || head->head != head)
		return false;
	if (head->question != READ_ONCE(wire->answered) && head->attached &&
	    rdclock() >= head->next_answer) {
		u64 start = rdclock();
		bool none_has = !may_have_filter(processes, head);

		if (none_has)
			WRITE_ONCE(wire->unfiltered, head->question);
		if (none_has || !launch__may_have_new_filter(head->pid))
			WRITE_ONCE(wire->first_unfiltered, head->question);
		__atomic_store_n(&wire->answered, head->question, __ATOMIC_RELEASE);
		head->next_answer = rdclock() + (rdclock() - start) * LOOK_PAUSE;
	}
	head->question = READ_ONCE(wire->questions);
	return head->question != last && rdclock() >= head->next_answer;
}

void heap_processes__count_thread(struct heap_processes *processes, u32 pid, int change)
{
	struct heap_process *process = heap_processes__find(processes, pid);

	if (!process)
		return;
	process->more_threads += change;
	if (process->more_threads == -1 && !processes->misses_records)
		drop(processes, process);
}

void heap_processes__prune(struct heap_processes *processes)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;

	hashmap__for_each_entry_safe((&processes->by_pid), entry, next, bucket) {
		struct heap_process *process = entry->pvalue;

		if (process->seen_gone)
			drop(processes, process);
		else
			process->seen_gone = is_gone(process->pid);
	}
}
