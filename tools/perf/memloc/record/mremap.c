// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <internal/lib.h>
#include "util/event.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/strbuf.h"
#include "util/synthetic-events.h"
#include "util/time-utils.h"
#include "memloc/model/number_map.h"
#include "memloc/record/changes.h"
#include "memloc/record/mremap.h"
#include "memloc/record/proc.h"
#include "memloc/record/watch.h"

/* Reading /proc takes at most one part in this many of the time, without and with a miss. */
static const unsigned int scan_share[2] = { 25, 5 };

/* An mremap() that has not returned yet. */
struct call {
	u64		old, old_len, new_len;
	/* Copied on entry: another thread can map the old range before the call returns. */
	struct spaces	moving;
};

union mmap2_record {
	union perf_event	event;
	u8			with_id[sizeof(struct perf_record_mmap2) + 8 * sizeof(u64)];
};

/* Describes @mapping as a record without a sample id. */
static void mapping__to_record(const struct mapping *mapping, u32 pid, u32 tid,
			       union mmap2_record *record)
{
	const struct backing *backing = mapping->backing;
	struct perf_record_mmap2 *mmap2 = &record->event.mmap2;

	*mmap2 = (struct perf_record_mmap2){
		.header = { .type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER },
		.pid = pid,
		.tid = tid,
		.start = mapping->start,
		.len = mapping->end - mapping->start,
		.pgoff = mapping->pgoff,
		.prot = backing->prot,
		.flags = backing->flags,
	};
	if (backing->has_inode) {
		mmap2->maj = backing->maj;
		mmap2->min = backing->min;
		mmap2->ino = backing->ino;
		mmap2->ino_generation = backing->generation;
	} else {
		mmap2->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		mmap2->build_id_size = backing->build_id.size;
		memcpy(mmap2->build_id, backing->build_id.data, backing->build_id.size);
	}
	if (!(backing->prot & PROT_EXEC))
		mmap2->header.misc |= PERF_RECORD_MISC_MMAP_DATA;

	strlcpy(mmap2->filename, backing->name, sizeof(mmap2->filename));
	mmap2->header.size = offsetof(struct perf_record_mmap2, filename) +
			     PERF_ALIGN(strlen(mmap2->filename) + 1, sizeof(u64));
}

static int remaps__write(struct remaps *remaps, const struct mapping *mapping, u32 pid, u32 tid,
			 u64 time)
{
	const struct perf_evsel *tracking = &remaps->tracking->core;
	struct perf_sample id = { .pid = pid, .tid = tid, .time = time };
	union mmap2_record record;
	struct perf_event_header *header = &record.event.header;

	if (tracking->ids)
		id.id = tracking->id[0];
	mapping__to_record(mapping, pid, tid, &record);
	header->size += perf_event__synthesize_id_sample((void *)header + header->size,
							 tracking->attr.sample_type, &id);

	return spaces__update(remaps->spaces, &record.event, time) ?:
	       strbuf_add(remaps->out, &record, header->size);
}

static void call__delete(struct call *call)
{
	if (call)
		spaces__exit(&call->moving);
	free(call);
}

static int remaps__enter(struct remaps *remaps, const struct notice *entry)
{
	struct space *space = spaces__find(remaps->spaces, entry->pid);
	struct call *call = malloc(sizeof(*call));
	const struct mapping *mapping;
	u64 end;

	if (!call || hashmap__add(&remaps->calls, entry->tid, call)) {
		free(call);
		return -ENOMEM;
	}
	call->old = entry->addr;
	call->old_len = PERF_ALIGN(entry->len, page_size);
	call->new_len = PERF_ALIGN(entry->new_len, page_size);
	spaces__init(&call->moving);

	/* An old length of 0 asks for a second mapping of shared memory. */
	end = call->old + (min(call->old_len, call->new_len) ?: 1);
	for (mapping = space ? space__find_from(space, call->old) : NULL;
	     mapping && mapping->start < end; mapping = mapping__next(mapping)) {
		union mmap2_record record;
		struct mapping part = *mapping;

		part.start = max(mapping->start, call->old);
		part.pgoff = mapping__offset(mapping, part.start);
		if (part.end >= end)
			part.end = call->old + call->new_len;
		mapping__to_record(&part, entry->pid, entry->tid, &record);
		if (spaces__update(&call->moving, &record.event, 0))
			return -ENOMEM;
	}
	return 0;
}

static int remaps__return(struct remaps *remaps, struct call *call, const struct notice *result)
{
	struct space *moving = spaces__find(&call->moving, result->pid);
	const struct mapping *mapping;
	int err = 0;

	if (!moving || IS_ERR_VALUE((unsigned long)result->addr) ||
	    (result->addr == call->old && call->new_len <= call->old_len))
		return 0;

	for (mapping = space__find_from(moving, 0); mapping && !err;
	     mapping = mapping__next(mapping)) {
		struct mapping moved = *mapping;

		moved.start += result->addr - call->old;
		moved.end += result->addr - call->old;
		err = remaps__write(remaps, &moved, result->pid, result->tid, result->time);
	}
	return err;
}

int remaps__trace(struct remaps *remaps, const struct notice *notice)
{
	struct call *call = NULL;
	int err = 0;

	hashmap__delete(&remaps->calls, notice->tid, NULL, &call);
	if (notice->kind == NOTICE_MREMAP_ENTER)
		err = remaps__enter(remaps, notice);
	else if (call)
		err = remaps__return(remaps, call, notice);
	call__delete(call);
	return err;
}

void remaps__suspect(struct remaps *remaps, const struct perf_sample *sample)
{
	struct suspect *suspect = remaps->suspects;
	const struct space *space;

	/* A process outside our PID namespace has pid 0. */
	if (sample->cpumode != PERF_RECORD_MISC_USER || (pid_t)sample->pid <= 0)
		return;
	space = spaces__findnew(remaps->spaces, sample->pid);
	if (!space || (!remaps->untraced && space__find(space, sample->ip)))
		return;

	while (suspect < remaps->suspects + remaps->nr_suspects && suspect->pid != sample->pid)
		suspect++;
	if (suspect == remaps->suspects + MAX_SUSPECTS)
		return;
	if (suspect == remaps->suspects + remaps->nr_suspects) {
		*suspect = (struct suspect){ sample->pid, sample->tid, sample->time, false };
		remaps->nr_suspects++;
	}
	if (!space__find(space, sample->addr ?: sample->ip))
		suspect->missed = true;
}

/* By the wall clock, one preemption during a scan would put off the next for long. */
static u64 cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void remaps__scan(struct remaps *remaps)
{
	for (unsigned int i = 0; i < remaps->nr_suspects; i++) {
		const struct suspect *suspect = &remaps->suspects[i];
		u64 start = rdclock(), cost;

		if (start < remaps->next_scan[suspect->missed])
			continue;
		cost = cpu_time();
		spaces__read_proc(&remaps->seen, remaps->machine, suspect->pid, suspect->tid);
		cost = cpu_time() - cost;
		remaps->next_scan[suspect->missed] = start + cost * scan_share[suspect->missed];
	}
}

static bool backing__is_file(const struct backing *backing)
{
	return backing->ino || backing->maj || backing->min || backing->build_id.size;
}

static bool mapping__agrees(const struct mapping *known, const struct mapping *seen, u64 addr)
{
	const struct backing *a = known->backing, *b = seen->backing;

	if (!backing__is_file(a) || !backing__is_file(b))
		return backing__is_file(a) == backing__is_file(b);
	if (mapping__offset(known, addr) != mapping__offset(seen, addr))
		return false;
	/* On a stacked filesystem, the kernel's records and /proc can name different devices. */
	if (a->has_inode && b->has_inode && a->maj == b->maj && a->min == b->min)
		return a->ino == b->ino;
	return !strcmp(a->name, b->name);
}

static bool space__has(const struct space *space, const struct mapping *seen)
{
	const struct mapping *known;

	for (u64 addr = seen->start; addr < seen->end; addr = known->end) {
		known = space__find(space, addr);
		if (!known || !mapping__agrees(known, seen, addr))
			return false;
	}
	return true;
}

static int remaps__reconcile_one(struct remaps *remaps, const struct suspect *suspect,
				 const struct changes *changes)
{
	const struct space *space = spaces__find(remaps->spaces, suspect->pid);
	const struct space *seen = spaces__find(&remaps->seen, suspect->pid);
	const struct mapping *mapping;
	int err = 0;

	for (mapping = space && seen ? space__find_from(seen, 0) : NULL; mapping && !err;
	     mapping = mapping__next(mapping)) {
		struct mapping found = *mapping;

		/* The kernel's half holds [vsyscall], for which there is never a record. */
		if ((s64)found.start < 0 || space__has(space, &found) ||
		    changes__overlap(changes, suspect->pid, found.start, found.end))
			continue;
		/* As the kernel numbers fresh anonymous memory. */
		if (!backing__is_file(found.backing))
			found.pgoff = found.start;
		err = remaps__write(remaps, &found, suspect->pid, suspect->tid, suspect->since - 1);
	}
	return err;
}

int remaps__reconcile(struct remaps *remaps, const struct changes *changes)
{
	int err = 0;

	for (unsigned int i = 0; i < remaps->nr_suspects; i++) {
		err = err ?: remaps__reconcile_one(remaps, &remaps->suspects[i], changes);
		spaces__remove(&remaps->seen, remaps->suspects[i].pid);
	}
	remaps->nr_suspects = 0;
	return err;
}

void remaps__init(struct remaps *remaps)
{
	number_map__init(&remaps->calls);
	spaces__init(&remaps->seen);
}

void remaps__exit(struct remaps *remaps)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&remaps->calls), entry, bucket)
		call__delete(entry->pvalue);
	hashmap__clear(&remaps->calls);
	spaces__exit(&remaps->seen);
}
