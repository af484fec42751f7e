// SPDX-License-Identifier: GPL-2.0
/* Follows mremap() and munmap() exactly, from their notices. rescan.c does without. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <internal/lib.h>
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "memloc/model/number_map.h"
#include "memloc/perfdata/fact.h"
#include "memloc/perfdata/mapping_fact.h"
#include "memloc/record/mremap.h"
#include "memloc/record/notice.h"
#include "memloc/record/tracking.h"

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP	4
#endif
#define GAP_IS_TOP_DOWN		1
#define MREMAP_HAS_ADDR		(MREMAP_FIXED | MREMAP_DONTUNMAP)

/**
 * struct call - An mremap() that has not returned yet.
 * @time: When it was called.
 * @old: The address of the memory.
 * @old_len: Its size.
 * @new_len: The size that it is to have.
 * @to: Where it goes if it succeeds, as far as that has shown.
 * @placed: How many bytes from there on it has been seen to map.
 * @keeps_old: The old range stays mapped.
 * @moving: The mappings there. Another thread can map that range before the call returns.
 */
struct call {
	u64		time;
	u64		old, old_len, new_len;
	u64		to, placed;
	bool		keeps_old;
	struct spaces	moving;
};

int recorder__map(struct recorder *recorder, const struct mapping *mapping, u32 pid, u32 tid,
		  u64 time)
{
	union tracking_record record;

	tracking_record__mapping(&record, mapping, pid, tid);
	tracking_record__add_id(&record, evlist__get_tracking_event(recorder->evlist), time);
	return spaces__update(&recorder->spaces, &record.event, time) ?:
	       strbuf_add(&recorder->out, &record, record.event.header.size);
}

int recorder__unmap(struct recorder *recorder, u32 pid, u64 start, u64 end, u64 time)
{
	struct space *space = spaces__find(&recorder->spaces, pid);
	const struct mapping *first = space ? space__find_from(space, start) : NULL;

	if (!first || first->start >= end || start >= end)
		return 0;
	return space__unmap(space, start, end) ?:
	       fact__write(NEW_FACT(FACT_UNMAP, pid, time, struct range_fact, start, end, 0),
			   &recorder->out);
}

static void call__delete(struct call *call)
{
	if (call)
		spaces__exit(&call->moving);
	free(call);
}

static int remaps__enter(struct remaps *remaps, const struct notice *entry)
{
	struct space *space = spaces__find(&remaps->recorder->spaces, entry->pid);
	struct call *call = malloc(sizeof(*call));
	const struct mapping *mapping;
	u64 end;

	if (!call || hashmap__add(&remaps->calls, entry->tid, call)) {
		free(call);
		return -ENOMEM;
	}
	call->time = entry->time;
	call->old = entry->addr;
	call->keeps_old = !entry->len || (entry->flags & MREMAP_DONTUNMAP);
	call->old_len = PERF_ALIGN(entry->len, page_size);
	call->new_len = PERF_ALIGN(entry->new_len, page_size);
	call->to = entry->flags & MREMAP_HAS_ADDR ? round_down(entry->new_addr, page_size) :
						    call->old;
	call->placed = 0;
	spaces__init(&call->moving);

	/* An old length of 0 asks for a second mapping of shared memory. */
	end = call->old + (min(call->old_len, call->new_len) ?: 1);
	for (mapping = space ? space__find_from(space, call->old) : NULL;
	     mapping && mapping->start < end; mapping = mapping__next(mapping)) {
		union tracking_record record;
		struct mapping part = *mapping;

		part.start = max(mapping->start, call->old);
		part.pgoff = mapping__offset(mapping, part.start);
		if (part.end >= end)
			part.end = call->old + call->new_len;
		tracking_record__mapping(&record, &part, entry->pid, entry->tid);
		if (spaces__update(&call->moving, &record.event, 0))
			return -ENOMEM;
	}
	return 0;
}

/* What lies in the old range of a move may already be another thread's. */
static int remaps__vacate(struct remaps *remaps, const struct call *call, u32 pid)
{
	struct space *space = spaces__find(&remaps->recorder->spaces, pid);
	u64 at = call->old, end = call->old + call->old_len;
	const struct mapping *mapping;
	int err = 0;

	while (!err && space && at < end && (mapping = space__find_from(space, at))) {
		u64 next = min(mapping->end, end);

		if (mapping->backing->time < call->time)
			err = space__unmap(space, at, next);
		at = next;
	}
	return err;
}

/* The facts have the time of the call, since the kernel's record would precede the return. */
static int remaps__return(struct remaps *remaps, struct call *call, const struct notice *result,
			  u64 to)
{
	struct space *moving = spaces__find(&call->moving, result->pid);
	struct recorder *recorder = remaps->recorder;
	int err = 0;

	if (!moving || IS_ERR_VALUE((unsigned long)to))
		return 0;

	if (!call->keeps_old)
		err = fact__write(NEW_FACT(FACT_REMAP, result->pid, call->time, struct remap_fact,
					   call->old, call->old_len, to, call->new_len),
				  &recorder->out);
	if (!err && !call->keeps_old && to != call->old)
		err = remaps__vacate(remaps, call, result->pid);

	for (const struct mapping *mapping = space__find_from(moving, 0);
	     mapping && mapping->start < call->old + call->new_len && !err &&
	     !remaps->kernel_records; mapping = mapping__next(mapping)) {
		struct mapping moved = *mapping;

		moved.start += to - call->old;
		moved.end = min(moved.end - call->old, call->new_len) + to;
		err = recorder__map(recorder, &moved, result->pid, result->tid, result->time);
	}
	return err;
}

/* Its return would be too late: another thread can have the addresses by then. */
static int remaps__cut_to(struct remaps *remaps, const struct notice *entry, u64 kept)
{
	return entry->addr % page_size ? 0 :
	       recorder__unmap(remaps->recorder, entry->pid,
			       entry->addr + PERF_ALIGN(kept, page_size),
			       entry->addr + PERF_ALIGN(entry->len, page_size), entry->time);
}

/*
 * A gap that is larger than the memory is for aligning that with huge pages, by its offset
 * in the file. See thp_get_unmapped_area() and shmem_get_unmapped_area().
 */
static u64 call__place_in(struct call *call, const struct notice *gap)
{
	const struct space *space = spaces__find(&call->moving, gap->pid);
	const struct mapping *first = space ? space__find_from(space, 0) : NULL;
	u64 slack = gap->gap_len - call->new_len, align = roundup_pow_of_two(slack ?: 1);
	u64 offset = first && backing__is_file(first->backing) ? first->pgoff : 0;
	u64 skipped = (offset - gap->at) & (align - 1);

	if (skipped + align <= slack && (gap->gap_flags & GAP_IS_TOP_DOWN))
		skipped += align;
	return gap->at + skipped;
}

/* A call that fails stores no mapping where the memory was to go, or takes it out again. */
static void call__note_store(struct call *call, const struct notice *store)
{
	u64 start = max(store->at, call->to);
	u64 end = min(store->last + 1, call->to + call->new_len);

	if (start < end)
		call->placed = store->vma ? max(call->placed, end - call->to) :
					    min(call->placed, start - call->to);
}

/* One that moves several mappings may fail after some of them. */
static int remaps__finish(struct remaps *remaps, struct call *call, const struct notice *done)
{
	if (!call->placed)
		return 0;
	if (call->old_len == call->new_len) {
		call->old_len = call->placed;
		call->new_len = call->placed;
	}
	return remaps__return(remaps, call, done, call->to);
}

static bool is_shrinking(const struct notice *entry)
{
	return !(entry->flags & ~MREMAP_MAYMOVE) &&
	       PERF_ALIGN(entry->new_len, page_size) <= PERF_ALIGN(entry->len, page_size);
}

/* On tracepoints, a call is first heard of when it has found a gap or changed a mapping. */
static int remaps__go_on(struct remaps *remaps, const struct notice *notice)
{
	struct call *call;
	int err = 0;

	if (!hashmap__find(&remaps->calls, notice->tid, &call))
		err = remaps__enter(remaps, notice);
	if (err || !hashmap__find(&remaps->calls, notice->tid, &call))
		return err;
	if (notice->kind == NOTICE_MREMAP_STORE)
		call__note_store(call, notice);
	else if (notice->kind == NOTICE_MREMAP_GAP && !IS_ERR_VALUE((unsigned long)notice->at))
		call->to = call__place_in(call, notice);
	return 0;
}

int remaps__trace(struct remaps *remaps, const struct notice *notice)
{
	bool returns = notice->kind == NOTICE_MREMAP_EXIT || notice->kind == NOTICE_MREMAP_DONE;
	struct call *call = NULL;
	int err = 0;

	if (notice->kind == NOTICE_MUNMAP)
		return remaps__cut_to(remaps, notice, 0);
	if (notice->kind != NOTICE_MREMAP_EXIT && is_shrinking(notice))
		return notice->new_len ? remaps__cut_to(remaps, notice, notice->new_len) : 0;

	/* The end of the thread's last call may have been lost. */
	if (hashmap__find(&remaps->calls, notice->tid, &call) &&
	    (returns || call->old != notice->addr)) {
		hashmap__delete(&remaps->calls, notice->tid, NULL, NULL);
		if (notice->kind == NOTICE_MREMAP_EXIT)
			err = remaps__return(remaps, call, notice, notice->addr);
		else if (returns)
			err = remaps__finish(remaps, call, notice);
		call__delete(call);
	}
	return returns ? err : remaps__go_on(remaps, notice);
}

static int remaps__tell_tracing(struct remaps *remaps, u64 time)
{
	return fact__write(NEW_FACT(FACT_TRACING, 0, time, struct tracing_fact, remaps->traced,
				    remaps->traced || remaps->kernel_records),
			   &remaps->recorder->out);
}

int remaps__lose_track(struct remaps *remaps, u64 time)
{
	if (!remaps->traced)
		return 0;
	remaps->traced = false;
	return remaps__tell_tracing(remaps, time);
}

int remaps__begin_file(struct remaps *remaps)
{
	return remaps->traced || remaps->kernel_records ? remaps__tell_tracing(remaps, 0) : 0;
}

void remaps__init(struct remaps *remaps, struct recorder *recorder)
{
	*remaps = (struct remaps){ .recorder = recorder };
	number_map__init(&remaps->calls);
}

void remaps__exit(struct remaps *remaps)
{
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&remaps->calls), entry, bucket)
		call__delete(entry->pvalue);
	hashmap__clear(&remaps->calls);
}
