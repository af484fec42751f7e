// SPDX-License-Identifier: GPL-2.0
/*
 * To the kernel, a thread's stack is anonymous memory like any other. But glibc
 * keeps each thread's descriptor at the top of its stack, and tells the kernel
 * where the list of robust futexes in it is. A stack pointer would not do: that
 * of a coroutine points into the heap.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/syscall.h>
#include <linux/kernel.h>
#include "util/event.h"
#include "util/sample.h"
#include "memloc/model/number_map.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/mapping_fact.h"
#include "memloc/record/listener.h"

/* tools/ hides the system's <asm/unistd.h> behind a shorter one. */
#if !defined(__NR_get_robust_list) && defined(__x86_64__)
#define __NR_get_robust_list	274
#elif !defined(__NR_get_robust_list) && defined(__i386__)
#define __NR_get_robust_list	312
#endif

static int write_stack(struct recorder *recorder, u32 pid, u32 tid, u64 time)
{
	size_t size;
	void *list;

	if (tid == pid || (pid_t)tid <= 0 || syscall(__NR_get_robust_list, tid, &list, &size) ||
	    !list)
		return 0;
	return fact__write(NEW_FACT(FACT_THREAD_STACK, pid, time, struct stack_fact,
				    (uintptr_t)list), &recorder->out);
}

/* @asked has the living threads that have been asked about, for the present file. */
static int on_sample(void *asked, struct recorder *recorder,
		     const struct perf_sample *sample)
{
	/* A thread that is still starting in the kernel has not told it yet. */
	if (sample->tid == sample->pid || !sample->addr ||
	    hashmap__find(asked, sample->tid, NULL))
		return 0;
	return hashmap__add(asked, sample->tid, 0) ?:
	       write_stack(recorder, sample->pid, sample->tid, sample->time);
}

static int on_record(void *asked, struct recorder *recorder,
		     const union perf_event *event, u64 time)
{
	if (event->header.type == PERF_RECORD_EXIT)
		hashmap__delete(asked, event->fork.tid, NULL, NULL);
	/* /proc shows stacks without guard mappings as one. It takes all threads to divide it. */
	if (event->header.type == PERF_RECORD_COMM && !time)
		return write_stack(recorder, event->comm.pid, event->comm.tid, 0);
	return 0;
}

static int on_file(void *asked, struct recorder *recorder __maybe_unused)
{
	hashmap__clear(asked);
	return 0;
}

static void set_up(void *asked)
{
	number_map__init(asked);
}

static void tear_down(void *asked)
{
	hashmap__clear(asked);
}

const struct listener thread_stack_listener = {
	.size = sizeof(struct hashmap),
	.init = set_up,
	.begin_file = on_file,
	.record = on_record,
	.sample = on_sample,
	.exit = tear_down,
};
