// SPDX-License-Identifier: GPL-2.0
/* Hands the samples of each process that has libjvm.so to a reader of HotSpot. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/event.h"
#include "util/sample.h"
#include "memloc/model/number_map.h"
#include "memloc/perfdata/timer_sample.h"
#include "memloc/record/listener.h"
#include "memloc/runtime/hotspot/hotspot.h"
#include "memloc/sampler/remote.h"

/**
 * struct java_process - A process that has libjvm.so.
 * @listener: What it belongs to.
 * @hotspot: Its reader.
 * @pid: Its id.
 * @tid: The thread that was sampled last.
 * @space: The id of its space.
 * @has_ended: It is to be removed at the end of the round.
 */
struct java_process {
	struct java_listener	*listener;
	struct hotspot		*hotspot;
	u32			pid, tid;
	u64			space;
	bool			has_ended;
};

/* @processes are by the ids of their spaces, since an exec ends a JVM. */
struct java_listener {
	struct spaces	*spaces;
	struct remote	remote;
	struct hashmap	processes;
};

static const struct space *java_process__space(const struct java_process *process)
{
	const struct space *space = spaces__find(process->listener->spaces, process->pid);

	return space && space->id == process->space ? space : NULL;
}

static size_t java_process__read(void *context, u64 addr, void *buf, size_t size)
{
	const struct java_process *process = context;
	struct remote *remote = &process->listener->remote;

	remote->space = java_process__space(process);
	remote->tid = process->tid;
	return remote->space ? remote__read(remote, addr, buf, size) : 0;
}

static struct java_process *java_listener__find(struct java_listener *self, u32 pid)
{
	const struct space *space = self->processes.sz ? spaces__find(self->spaces, pid) : NULL;
	struct java_process *process;

	return space && hashmap__find(&self->processes, space->id, &process) ? process : NULL;
}

static int on_sample(void *state, struct recorder *recorder,
		     const struct perf_sample *sample)
{
	struct java_listener *self = state;
	struct java_process *process = java_listener__find(self, sample->pid);
	union perf_mem_data_src source = { .val = sample->data_src };

	if (!process || sample->cpumode != PERF_RECORD_MISC_USER)
		return 0;
	process->tid = sample->tid;
	return hotspot__sample(process->hotspot, &(struct hotspot_sample){
		.time = sample->time,
		.ip = sample->ip,
		.addr = sample->addr,
		.is_base = recorder->timer_facts->base,
		.accesses = sample->addr || (source.mem_op & ~PERF_MEM_OP_NA),
		.regs = recorder->registers,
	});
}

static int on_mapping(void *state, struct recorder *recorder,
		      const struct mapping *mapping, u32 pid, u32 tid, u64 time __maybe_unused)
{
	struct java_listener *self = state;
	struct java_process *process;

	self->spaces = &recorder->spaces;
	/* After an update of the JDK, " (deleted)" follows. */
	if (mapping->pgoff || !strstarts(basename(mapping->backing->name), "libjvm.so") ||
	    java_listener__find(self, pid))
		return 0;
	process = malloc(sizeof(*process));
	if (!process)
		return -ENOMEM;
	*process = (struct java_process){
		.listener = self, .pid = pid, .tid = tid,
		.space = spaces__find(self->spaces, pid)->id,
		.hotspot = hotspot__new(pid, mapping->start, &recorder->out, process,
					java_process__read),
	};
	if (process->hotspot && !hashmap__add(&self->processes, process->space, process))
		return 0;
	free(process->hotspot);
	free(process);
	return -ENOMEM;
}

static int on_record(void *state, struct recorder *recorder __maybe_unused,
		     const union perf_event *event, u64 time __maybe_unused)
{
	struct java_process *process = NULL;

	if (event->header.type == PERF_RECORD_EXIT && event->fork.pid == event->fork.tid)
		process = java_listener__find(state, event->fork.pid);
	if (process)
		process->has_ended = true;
	return 0;
}

static void java_listener__remove(struct java_listener *self, struct java_process *process)
{
	hashmap__delete(&self->processes, process->space, NULL, NULL);
	hotspot__delete(process->hotspot);
	free(process);
}

static int on_round(void *state, struct recorder *recorder __maybe_unused,
		    bool last __maybe_unused)
{
	struct java_listener *self = state;
	struct hashmap_entry *entry, *next;
	size_t bucket;
	int err = 0;

	hashmap__for_each_entry_safe((&self->processes), entry, next, bucket) {
		struct java_process *process = entry->pvalue;

		err = err ?: hotspot__end_round(process->hotspot);
		if (process->has_ended || !java_process__space(process))
			java_listener__remove(self, process);
	}
	self->remote.round++;
	return err;
}

static int on_file(void *state, struct recorder *recorder __maybe_unused)
{
	struct java_listener *self = state;
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&self->processes), entry, bucket)
		hotspot__begin_file(((struct java_process *)entry->pvalue)->hotspot);
	return 0;
}

static void set_up(void *state)
{
	struct java_listener *self = state;

	number_map__init(&self->processes);
}

static void tear_down(void *state)
{
	struct java_listener *self = state;
	struct hashmap_entry *entry, *next;
	size_t bucket;

	hashmap__for_each_entry_safe((&self->processes), entry, next, bucket)
		java_listener__remove(self, entry->pvalue);
	hashmap__clear(&self->processes);
	remote__exit(&self->remote);
}

const struct listener java_listener = {
	.size = sizeof(struct java_listener),
	.init = set_up,
	.begin_file = on_file,
	.record = on_record,
	.mapping = on_mapping,
	.sample = on_sample,
	.end_round = on_round,
	.exit = tear_down,
};
