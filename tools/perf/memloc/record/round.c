// SPDX-License-Identifier: GPL-2.0
/*
 * A round is one pass over the ring buffers, as for PERF_RECORD_FINISHED_ROUND. It
 * puts their records in time order and follows the target's mappings through them,
 * so that timer samples can be given addresses and moved mappings their records.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/sample.h"
#include "util/time-utils.h"
#include "memloc/perfdata/timer_sample.h"
#include "memloc/probe/probe.h"
#include "memloc/record/rewrite.h"
#include "memloc/record/rlimits.h"
#include "memloc/record/round.h"

static bool is_mapping(const union perf_event *event)
{
	return event->header.type == PERF_RECORD_MMAP || event->header.type == PERF_RECORD_MMAP2 ||
	       event->header.type == PERF_RECORD_MMAP3;
}

static bool is_new_process(const union perf_event *event)
{
	return event->header.type == PERF_RECORD_FORK && event->fork.pid != event->fork.ppid;
}

static int note_process(struct rounds *rounds, u32 pid, u64 time)
{
	return changes__add(&rounds->recorder.changes, pid, 0, UINT64_MAX, time);
}

static int take_recorded(struct rounds *rounds, union perf_event *event)
{
	const struct perf_event_header *header = &event->header;
	u64 time;
	int err = evlist__parse_sample_timestamp(rounds->recorder.evlist, event, &time);

	if (err)
		return err;

	if (is_new_process(event))
		rounds->last_birth = rdclock();

	if (is_mapping(event))
		err = changes__add(&rounds->recorder.changes, event->mmap.pid, event->mmap.start,
				   event->mmap.start + event->mmap.len, time);
	else if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC))
		err = note_process(rounds, event->comm.pid, time);
	else if (is_new_process(event))
		err = note_process(rounds, event->fork.pid, time);
	else if (header->type == PERF_RECORD_LOST)
		err = note_process(rounds, CHANGE_ANY_PID, time);

	/* A time of 0 would pass for that of a record made from /proc. */
	return err ?: queue__add(&rounds->queue, event, time ?: 1, ORIGIN_RECORDED);
}

/* An mremap() may be among what the watch has missed, so /proc is read from now on. */
static int doubt_watch(struct rounds *rounds, u64 time)
{
	rounds->rescan.untraced = !rounds->remaps.kernel_records;
	return note_process(rounds, CHANGE_ANY_PID, time);
}

static int take_page_notice(struct rounds *rounds, const struct notice *notice)
{
	struct changes *changes = &rounds->recorder.changes;
	bool follows_fault = rounds->last_faulter == notice->tid;

	rounds->last_faulter = notice->kind == NOTICE_FAULT ? notice->tid : 0;
	if (notice->pid != CHANGE_ANY_PID) {
		rounds->throttle.notices++;
		rounds->throttle.calls += notice->kind == NOTICE_PAGES;
	}
	if (notice->kind == NOTICE_FAULT)
		return changes__add_fault(changes, notice->pid, notice->addr, notice->time);
	if (notice->kind == NOTICE_PAGES)
		return changes__add(changes, notice->pid, notice->addr, notice->addr + notice->len,
				    notice->time);
	/* A fault in a system call looks up its address too. */
	return follows_fault ? 0 : note_process(rounds, notice->pid, notice->time);
}

static int take_watched(struct rounds *rounds, union perf_event *event)
{
	struct changes *changes = &rounds->recorder.changes;
	struct notice notice;
	int err = watch__parse(&rounds->watch, event, &notice);

	if (err || notice.kind == NOTICE_OTHER)
		return err;

	if (notice.kind >= NOTICE_PAGES && notice.kind <= NOTICE_FAULT)
		return take_page_notice(rounds, &notice);
	if (notice.kind == NOTICE_COLLAPSE || notice.kind == NOTICE_MERGE) {
		u64 *latest = notice.kind == NOTICE_MERGE ? &changes->merged : &changes->collapsed;

		*latest = max(*latest, notice.time);
		return 0;
	}
	if (notice.kind == NOTICE_LOST)
		return doubt_watch(rounds, notice.time) ?:
		       remaps__lose_track(&rounds->remaps, notice.time);
	if (notice.kind == NOTICE_MUNMAP)
		err = changes__add(changes, notice.pid, notice.addr, notice.addr + notice.len,
				   notice.time);
	else
		err = note_process(rounds, notice.pid, notice.time);
	return err ?: queue__add(&rounds->queue, event, notice.time, ORIGIN_WATCHED);
}

static int take_each(struct rounds *rounds, const struct strbuf *records,
		     int take(struct rounds *rounds, union perf_event *event))
{
	union perf_event *event;
	int err = 0;

	for (size_t at = 0; at < records->len && !err; at += event->header.size) {
		event = (void *)records->buf + at;
		err = take(rounds, event);
	}
	return err;
}

static int read_rings(struct rounds *rounds)
{
	return ring_drain__take(&rounds->drain, rounds->taken) ?:
	       take_each(rounds, &rounds->taken[ORIGIN_RECORDED], take_recorded) ?:
	       take_each(rounds, &rounds->taken[ORIGIN_WATCHED], take_watched);
}

static int deliver_sample(struct rounds *rounds, union perf_event *event)
{
	struct recorder *recorder = &rounds->recorder;
	struct evsel *evsel = evlist__event2evsel(recorder->evlist, event);
	struct timer_facts facts = {};
	struct perf_sample sample;
	int written;

	perf_sample__init(&sample, /*all=*/false);
	if (rounds->rewriter && evsel == evlist__first(recorder->evlist))
		written = rewriter__add(rounds->rewriter, &recorder->spaces, event, &sample,
					&facts, &recorder->out);
	else
		written = evlist__parse_sample(recorder->evlist, event, &sample) ?:
			  strbuf_add(&recorder->out, event, event->header.size) ?: 1;

	if (written >= 0)
		written =
			rescan__note(&rounds->rescan, &sample, facts.how == TIMER_ADDR_UNMAPPED) ?:
				fault_throttle__sample(&rounds->throttle, &sample)		 ?:
				written;
	/* The listeners find out what the data is, and for that its array is enough. */
	sample.addr = sample.addr ?: facts.base;
	recorder->timer_facts = &facts;
	recorder->registers = facts.how ? rewriter__registers(rounds->rewriter) : NULL;
	if (written > 0)
		written = rounds__tell(rounds, sample, &sample);
	perf_sample__exit(&sample);
	return min(written, 0);
}

int rounds__tell_of(struct rounds *rounds, const union perf_event *event, u64 time)
{
	const struct perf_record_mmap *mmap = &event->mmap;
	const struct space *space = is_mapping(event) && event->header.type != PERF_RECORD_MMAP ?
				    spaces__find(&rounds->recorder.spaces, mmap->pid) : NULL;
	const struct mapping *mapped = space ? space__find(space, mmap->start) : NULL;

	return rounds__tell(rounds, record, event, time) ?:
	       mapped ? rounds__tell(rounds, mapping, mapped, mmap->pid, mmap->tid, time) : 0;
}

static int deliver(struct queue *queue, union perf_event *event, u64 time, u32 origin)
{
	struct rounds *rounds = container_of(queue, struct rounds, queue);
	struct notice notice;

	if (origin == ORIGIN_WATCHED) {
		rounds->pruner.new_mappings++;
		return watch__parse(&rounds->watch, event, &notice) ?:
		       rounds__tell(rounds, advance, time) ?:
		       remaps__trace(&rounds->remaps, &notice);
	}
	if (event->header.type == PERF_RECORD_SAMPLE)
		return deliver_sample(rounds, event);

	rounds->pruner.new_mappings += is_mapping(event);
	return rounds__tell(rounds, advance, time) ?:
	       spaces__update(&rounds->recorder.spaces, event, time) ?:
	       strbuf_add(&rounds->recorder.out, event, event->header.size) ?:
	       rounds__tell_of(rounds, event, time);
}

/*
 * A record is in its buffer before anything that depends on it happens, but the
 * buffers are read one by one. So what the first pass finds is complete only
 * after a second. A third finds all that happened while /proc was being read.
 */
int rounds__run(struct rounds *rounds, bool last, u64 deadline)
{
	struct recorder *recorder = &rounds->recorder;
	u64 horizon;
	int err;

	/* Without the thread, records are lost only where a round takes too long. */
	if (last)
		ring_drain__stop_thread(&rounds->drain);
	else
		ring_drain__start_thread(&rounds->drain);

	if (rounds->rewriter)
		rewriter__begin(rounds->rewriter, deadline);
	err = read_rings(rounds);
	horizon = last ? UINT64_MAX : rounds->queue.latest;
	err = err ?: read_rings(rounds);
	err = err ?: rounds__tell(rounds, begin_round, horizon);
	err = err ?: queue__flush(&rounds->queue, horizon, deliver);
	if (err)
		return err;

	if (rounds->rewriter)
		rewriter__look_up(rounds->rewriter);
	err = fault_throttle__count_faults(&rounds->throttle, &recorder->changes, horizon);
	rescan__scan(&rounds->rescan);

	err = err ?: read_rings(rounds);
	if (!err && rounds->watch.hooks && call_hooks__missed(rounds->watch.hooks))
		err = doubt_watch(rounds, rounds->queue.latest);
	if (!err && rounds->rewriter)
		rewriter__finish(rounds->rewriter, &recorder->changes, &recorder->out);
	fault_throttle__end_round(&rounds->throttle);
	err = err ?: rounds__tell(rounds, end_round, last);

	/* With nothing queued, all changes precede all samples still to come. */
	changes__forget_until(&recorder->changes, rounds->queue.nr ? horizon : UINT64_MAX);
	err = err ?: rescan__reconcile(&rounds->rescan, horizon, rounds->queue.latest);
	/* A hook's misses are mostly other processes'. It takes /proc to show that one was not. */
	if (!err && rounds->rescan.has_differed)
		err = remaps__lose_track(&rounds->remaps, rounds->queue.latest);
	return err ?: pruner__run(&rounds->pruner, &recorder->spaces, recorder->machine);
}

void rounds__init(struct rounds *rounds)
{
	*rounds = (struct rounds){
		.recorder.out = STRBUF_INIT,
		.taken = { STRBUF_INIT, STRBUF_INIT },
		.queue = QUEUE_INIT,
	};
	ring_drain__init(&rounds->drain);
	spaces__init(&rounds->recorder.spaces);
	fault_throttle__init(&rounds->throttle, &rounds->watch);
	remaps__init(&rounds->remaps, &rounds->recorder);
	rescan__init(&rounds->rescan, &rounds->recorder);
}

int rounds__listen(struct rounds *rounds, const struct listener *listener)
{
	void *state = rounds->nr_listeners < MAX_LISTENERS ? calloc(1, listener->size ?: 1) : NULL;

	if (!state)
		return -ENOMEM;
	if (listener->init)
		listener->init(state);
	rounds->listeners[rounds->nr_listeners++] = (struct listening){ listener, state };
	return 0;
}

int rounds__start(struct rounds *rounds, bool phys, bool calls)
{
	struct recorder *recorder = &rounds->recorder;
	int err = watch__open(&rounds->watch, recorder->evlist, recorder->opts, phys, calls);

	if (err) {
		if (!rlimits__explain(err))
			pr_err("Cannot watch the page faults that outdate physical addresses: %s\n",
			       strerror(-err));
		return err;
	}
	if (phys && !rounds->watch.events[WATCHED_MIGRATION])
		pr_warning("Without the tracepoint migrate:remove_migration_pte, a sample that just precedes the moving of its page gets the new physical address.\n");
	ring_drain__add(&rounds->drain, ORIGIN_RECORDED, recorder->evlist);
	ring_drain__add(&rounds->drain, ORIGIN_WATCHED, rounds->watch.evlist);
	if (rounds->rewriter)
		rewriter__opened(rounds->rewriter);
	rounds->remaps.kernel_records = probe__kernel_has("mremap");
	rounds->remaps.traced = watch__sees_mappings(&rounds->watch);
	rounds->rescan.untraced = !rounds->remaps.kernel_records && !rounds->remaps.traced;
	return rounds__tell(rounds, start);
}

void rounds__exit(struct rounds *rounds)
{
	for (size_t i = 0; i < rounds->nr_listeners; i++) {
		if (rounds->listeners[i].listener->exit)
			rounds->listeners[i].listener->exit(rounds->listeners[i].state);
		free(rounds->listeners[i].state);
	}
	rewriter__delete(rounds->rewriter);
	fault_throttle__exit(&rounds->throttle);
	remaps__exit(&rounds->remaps);
	rescan__exit(&rounds->rescan);
	pruner__exit(&rounds->pruner);
	queue__exit(&rounds->queue);
	ring_drain__exit(&rounds->drain);
	for (int origin = 0; origin < ORIGIN_MAX; origin++)
		strbuf_release(&rounds->taken[origin]);
	watch__close(&rounds->watch);
	spaces__exit(&rounds->recorder.spaces);
	changes__exit(&rounds->recorder.changes);
	strbuf_release(&rounds->recorder.out);
}
