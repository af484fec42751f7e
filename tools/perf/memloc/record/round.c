// SPDX-License-Identifier: GPL-2.0
/*
 * A round reads the ring buffers, puts their records in time order and follows the
 * target's mappings through them, so that timer samples can be given addresses and
 * moved mappings their records.
 */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include <perf/mmap.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mmap.h"
#include "util/sample.h"
#include "memloc/probe/probe.h"
#include "memloc/record/rewrite.h"
#include "memloc/record/round.h"

/* Where a queued record came from. The queue keeps it as the record's file offset. */
enum origin {
	RECORDED,
	WATCHED,
};

static bool is_mapping(const union perf_event *event)
{
	return event->header.type == PERF_RECORD_MMAP || event->header.type == PERF_RECORD_MMAP2 ||
	       event->header.type == PERF_RECORD_MMAP3;
}

static int note_process(struct rounds *rounds, u32 pid, u64 time)
{
	return changes__add(&rounds->recording.changes, pid, 0, UINT64_MAX, time);
}

static int take_recorded(struct rounds *rounds, union perf_event *event)
{
	const struct perf_event_header *header = &event->header;
	u64 time;
	int err = evlist__parse_sample_timestamp(rounds->recording.evlist, event, &time);

	if (err)
		return err;

	if (is_mapping(event))
		err = changes__add(&rounds->recording.changes, event->mmap.pid, event->mmap.start,
				   event->mmap.start + event->mmap.len, time);
	else if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC))
		err = note_process(rounds, event->comm.pid, time);
	else if (header->type == PERF_RECORD_FORK && event->fork.pid != event->fork.ppid)
		err = note_process(rounds, event->fork.pid, time);
	else if (header->type == PERF_RECORD_LOST)
		err = note_process(rounds, CHANGE_ANY_PID, time);

	/* The queue takes a time of 0 to be none. */
	return err ?: ordered_events__queue(&rounds->queue, event, time ?: 1, RECORDED, NULL);
}

static int take_watched(struct rounds *rounds, union perf_event *event)
{
	struct notice notice;
	int err = watch__parse(&rounds->watch, event, &notice);

	if (err || notice.kind == NOTICE_OTHER)
		return err;

	if (notice.kind == NOTICE_PAGES)
		return changes__add(&rounds->recording.changes, notice.pid, notice.addr,
				    notice.addr + notice.len, notice.time);
	if (notice.kind == NOTICE_LOST) {
		/* An mremap() may be among what was lost. */
		rounds->remaps.untraced |= !!rounds->watch.mremap_enter;
		return note_process(rounds, CHANGE_ANY_PID, notice.time);
	}
	return note_process(rounds, notice.pid, notice.time) ?:
	       ordered_events__queue(&rounds->queue, event, notice.time, WATCHED, NULL);
}

static int drain_evlist(struct rounds *rounds, struct evlist *evlist,
			int take(struct rounds *rounds, union perf_event *event))
{
	int err = 0;

	for (int i = 0; evlist && evlist->mmap && i < evlist->core.nr_mmaps && !err; i++) {
		struct perf_mmap *map = &evlist->mmap[i].core;
		union perf_event *event;

		if (!map->base || perf_mmap__read_init(map) < 0)
			continue;
		while (!err && (event = perf_mmap__read_event(map)))
			err = take(rounds, event);
		perf_mmap__consume(map);
	}
	return err;
}

static int drain(struct rounds *rounds)
{
	return drain_evlist(rounds, rounds->recording.evlist, take_recorded) ?:
	       drain_evlist(rounds, rounds->watch.evlist, take_watched);
}

static int deliver_sample(struct rounds *rounds, union perf_event *event)
{
	struct recording *recording = &rounds->recording;
	struct evsel *evsel = evlist__event2evsel(recording->evlist, event);
	struct perf_sample sample;
	int written;

	perf_sample__init(&sample, /*all=*/false);
	if (rounds->rewriter && evsel == evlist__first(recording->evlist))
		written = rewriter__add(rounds->rewriter, &recording->spaces, event, &sample,
					&recording->out);
	else
		written = evlist__parse_sample(recording->evlist, event, &sample) ?:
			  strbuf_add(&recording->out, event, event->header.size) ?: 1;

	if (written >= 0)
		remaps__suspect(&rounds->remaps, &sample);
	if (written > 0)
		written = rounds__tell(rounds, sample, &sample);
	perf_sample__exit(&sample);
	return min(written, 0);
}

static int deliver(struct ordered_events *queue, struct ordered_event *queued)
{
	struct rounds *rounds = container_of(queue, struct rounds, queue);
	union perf_event *event = queued->event;
	struct notice notice;

	if (queued->file_offset == WATCHED) {
		rounds->pruner.new_mappings++;
		return watch__parse(&rounds->watch, event, &notice) ?:
		       remaps__trace(&rounds->remaps, &notice);
	}
	if (event->header.type == PERF_RECORD_SAMPLE)
		return deliver_sample(rounds, event);

	rounds->pruner.new_mappings += is_mapping(event);
	return spaces__update(&rounds->recording.spaces, event, queued->timestamp) ?:
	       strbuf_add(&rounds->recording.out, event, event->header.size) ?:
	       rounds__tell(rounds, record, event, queued->timestamp);
}

/*
 * A record is in its buffer before anything that depends on it happens, but the
 * buffers are read one by one. So what the first pass finds is complete only
 * after a second. A third finds all that happened while /proc was being read.
 */
int rounds__run(struct rounds *rounds, bool last, u64 deadline)
{
	struct recording *recording = &rounds->recording;
	u64 horizon;
	int err;

	if (rounds->rewriter)
		rewriter__begin(rounds->rewriter, deadline);
	err = drain(rounds);
	horizon = last ? UINT64_MAX : rounds->queue.max_timestamp;
	err = err ?: drain(rounds);
	err = err ?: rounds__tell(rounds, begin_round, horizon);
	err = err ?: ordered_events__flush_time(&rounds->queue, horizon);
	if (err)
		return err;

	if (rounds->rewriter)
		rewriter__look_up(rounds->rewriter);
	remaps__scan(&rounds->remaps);

	err = drain(rounds);
	if (!err && rounds->rewriter)
		rewriter__finish(rounds->rewriter, &recording->changes, &recording->out);
	err = err ?: remaps__reconcile(&rounds->remaps, &recording->changes);
	err = err ?: rounds__tell(rounds, end_round, last);

	/* With nothing queued, all changes precede all samples still to come. */
	changes__forget_until(&recording->changes, rounds->queue.nr_events ? horizon : UINT64_MAX);
	return err ?: pruner__run(&rounds->pruner, &recording->spaces, recording->machine);
}

void rounds__init(struct rounds *rounds)
{
	*rounds = (struct rounds){
		.recording.out = STRBUF_INIT,
		.remaps = { .spaces = &rounds->recording.spaces, .out = &rounds->recording.out },
	};
	INIT_LIST_HEAD(&rounds->listeners);
	ordered_events__init(&rounds->queue, deliver, NULL);
	ordered_events__set_copy_on_queue(&rounds->queue, true);
	spaces__init(&rounds->recording.spaces);
	remaps__init(&rounds->remaps);
}

int rounds__start(struct rounds *rounds, bool phys)
{
	struct recording *recording = &rounds->recording;
	bool follows = !probe__kernel_has("mremap");
	int err = watch__open(&rounds->watch, recording->evlist, recording->opts, phys, follows);

	if (err) {
		pr_err("Cannot watch the page faults that outdate physical addresses: %s\n",
		       strerror(-err));
		return err;
	}
	if (rounds->rewriter)
		rewriter__opened(rounds->rewriter);
	rounds->remaps.tracking = evlist__get_tracking_event(recording->evlist);
	rounds->remaps.machine = recording->machine;
	rounds->remaps.untraced = follows && !rounds->watch.mremap_exit;
	return rounds__tell(rounds, start);
}

void rounds__exit(struct rounds *rounds)
{
	struct listener *listener, *next;

	list_for_each_entry_safe(listener, next, &rounds->listeners, node) {
		if (listener->delete)
			listener->delete(listener);
	}
	rewriter__delete(rounds->rewriter);
	remaps__exit(&rounds->remaps);
	pruner__exit(&rounds->pruner);
	ordered_events__free(&rounds->queue);
	watch__close(&rounds->watch);
	spaces__exit(&rounds->recording.spaces);
	changes__exit(&rounds->recording.changes);
	strbuf_release(&rounds->recording.out);
}
