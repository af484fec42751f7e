// SPDX-License-Identifier: GPL-2.0
/*
 * Stands between the ring buffers and the file in 'perf mem record'. It puts
 * the records in time order and follows the target's mappings, so that timer
 * samples can be given addresses and moved mappings their records.
 */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <internal/lib.h>
#include <perf/mmap.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mmap.h"
#include "util/ordered-events.h"
#include "util/record.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/strbuf.h"
#include "util/time-utils.h"
#include "memloc/probe/probe.h"
#include "memloc/record/changes.h"
#include "memloc/record/mremap.h"
#include "memloc/record/prune.h"
#include "memloc/record/refusals.h"
#include "memloc/record/rewrite.h"
#include "memloc/record/stream.h"
#include "memloc/record/watch.h"

/* Below the 4,000 of 'perf record', which slows a program in a VM too much. */
#define TIMER_HZ	3000
#define ROUND_MS	5
/* 'perf record' reads again at once if it got anything, which would make tiny rounds. */
#define MIN_ROUND_NS	(200 * NSEC_PER_USEC)
/* No physical address, and no look at JIT code, comes later than this. */
#define MAX_DELAY_NS	(100 * NSEC_PER_MSEC)

/* Where a queued record came from; kept as its file offset. */
enum origin {
	RECORDED,
	WATCHED,
};

static struct stream {
	struct mem_stream_request request;
	bool			wanted, active;
	u64			from_pagemap;	/* PERF_SAMPLE_* */

	struct evlist		*evlist;
	struct machine		*machine;
	struct mmap		*outlet;	/* lends its buffer for compression */
	struct watch		watch;

	struct ordered_events	queue;
	struct changes		changes;
	struct spaces		spaces;
	struct pruner		pruner;
	struct remaps		remaps;
	struct rewriter		*timer;
	struct strbuf		out;
	u64			last_round;	/* its start, by rdclock() */
} stream;

static bool is_mapping(const union perf_event *event)
{
	return event->header.type == PERF_RECORD_MMAP || event->header.type == PERF_RECORD_MMAP2 ||
	       event->header.type == PERF_RECORD_MMAP3;
}

static int note_process(u32 pid, u64 time)
{
	return changes__add(&stream.changes, pid, 0, UINT64_MAX, time);
}

static int take_recorded(union perf_event *event)
{
	const struct perf_event_header *header = &event->header;
	u64 time;
	int err = evlist__parse_sample_timestamp(stream.evlist, event, &time);

	if (err)
		return err;

	if (is_mapping(event))
		err = changes__add(&stream.changes, event->mmap.pid, event->mmap.start,
				   event->mmap.start + event->mmap.len, time);
	else if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC))
		err = note_process(event->comm.pid, time);
	else if (header->type == PERF_RECORD_FORK && event->fork.pid != event->fork.ppid)
		err = note_process(event->fork.pid, time);
	else if (header->type == PERF_RECORD_LOST)
		err = note_process(CHANGE_ANY_PID, time);

	/* The queue takes a time of 0 to be none. */
	return err ?: ordered_events__queue(&stream.queue, event, time ?: 1, RECORDED, NULL);
}

static int take_watched(union perf_event *event)
{
	struct sighting seen;
	int err = watch__parse(&stream.watch, event, &seen);

	if (err || seen.kind == SIGHTING_OTHER)
		return err;

	if (seen.kind == SIGHTING_PAGES)
		return changes__add(&stream.changes, seen.pid, seen.addr, seen.addr + seen.len,
				    seen.time);
	if (seen.kind == SIGHTING_LOST) {
		/* An mremap() may be among what was lost. */
		stream.remaps.untraced |= !!stream.watch.mremap_enter;
		return note_process(CHANGE_ANY_PID, seen.time);
	}
	return note_process(seen.pid, seen.time) ?:
	       ordered_events__queue(&stream.queue, event, seen.time, WATCHED, NULL);
}

static int drain_evlist(struct evlist *evlist, int take(union perf_event *event))
{
	int err = 0;

	for (int i = 0; evlist && evlist->mmap && i < evlist->core.nr_mmaps && !err; i++) {
		struct perf_mmap *map = &evlist->mmap[i].core;
		union perf_event *event;

		if (!map->base || perf_mmap__read_init(map) < 0)
			continue;
		while (!err && (event = perf_mmap__read_event(map)))
			err = take(event);
		perf_mmap__consume(map);
	}
	return err;
}

static int drain(void)
{
	return drain_evlist(stream.evlist, take_recorded) ?:
	       drain_evlist(stream.watch.evlist, take_watched);
}

static int deliver_sample(union perf_event *event)
{
	struct evsel *evsel = evlist__event2evsel(stream.evlist, event);
	struct perf_sample sample;
	int err;

	perf_sample__init(&sample, /*all=*/false);
	if (stream.timer && evsel == evlist__first(stream.evlist))
		err = min(rewriter__add(stream.timer, &stream.spaces, event, &sample,
					&stream.out), 0);
	else
		err = evlist__parse_sample(stream.evlist, event, &sample) ?:
		      strbuf_add(&stream.out, event, event->header.size);

	if (!err)
		remaps__suspect(&stream.remaps, &sample);
	perf_sample__exit(&sample);
	return err;
}

static int deliver(struct ordered_events *queue __maybe_unused, struct ordered_event *queued)
{
	union perf_event *event = queued->event;
	struct sighting seen;

	if (queued->file_offset == WATCHED) {
		stream.pruner.new_mappings++;
		return watch__parse(&stream.watch, event, &seen) ?:
		       remaps__trace(&stream.remaps, &seen);
	}
	if (event->header.type == PERF_RECORD_SAMPLE)
		return deliver_sample(event);

	stream.pruner.new_mappings += is_mapping(event);
	return spaces__update(&stream.spaces, event, queued->timestamp) ?:
	       strbuf_add(&stream.out, event, event->header.size);
}

/*
 * A record is in its buffer before anything that depends on it happens, but the
 * buffers are read one by one. So what the first pass finds is complete only
 * after a second. A third finds all that happened while /proc was being read.
 */
static int run_round(bool last, u64 deadline)
{
	u64 horizon;
	int err;

	if (stream.timer)
		rewriter__begin(stream.timer, deadline);
	err = drain();
	horizon = stream.queue.max_timestamp;
	err = err ?: drain();
	err = err ?: ordered_events__flush_time(&stream.queue, last ? UINT64_MAX : horizon);
	if (err)
		return err;

	if (stream.timer)
		rewriter__look_up(stream.timer);
	remaps__scan(&stream.remaps);

	err = drain();
	if (!err && stream.timer)
		rewriter__finish(stream.timer, &stream.changes, &stream.out);
	err = err ?: remaps__reconcile(&stream.remaps, &stream.changes);

	/* With nothing queued, all changes precede all samples still to come. */
	changes__forget_until(&stream.changes, stream.queue.nr_events ? horizon : UINT64_MAX);
	return err ?: pruner__run(&stream.pruner, &stream.spaces, stream.machine);
}

/* In whole records, and no more at once than the buffer for compression can take. */
static int flush(void *to, int push(struct mmap *map, void *to, void *buf, size_t size))
{
	char *at = stream.out.buf, *end = at + stream.out.len;

	while (at < end) {
		size_t size = 0;

		while (at + size < end) {
			size_t more = ((struct perf_event_header *)(at + size))->size;

			if (size && size + more > (size_t)stream.outlet->core.mask)
				break;
			size += more;
		}
		if (push(stream.outlet, to, at, size) < 0)
			return -1;
		at += size;
	}
	return strbuf_setlen(&stream.out, 0);
}

int mem_stream__read(bool last, void *to,
		     int push(struct mmap *map, void *to, void *buf, size_t size))
{
	u64 now = rdclock();
	int err;

	if (!stream.active || (!last && now - stream.last_round < MIN_ROUND_NS))
		return 0;

	/* Every sample of this round was taken after the previous one started. */
	err = run_round(last, stream.last_round + MAX_DELAY_NS);
	stream.last_round = now;
	if (err) {
		pr_err("Cannot process the samples: %s\n", strerror(-err));
		return err;
	}
	return flush(to, push);
}

bool mem_stream__active(void)
{
	return stream.active;
}

int mem_stream__poll_timeout(void)
{
	return stream.active ? ROUND_MS : -1;
}

int mem_stream__synthesized(const union perf_event *event)
{
	return stream.active ? spaces__update(&stream.spaces, event, 0) : 0;
}

void mem_stream__request(const struct mem_stream_request *request)
{
	stream.request = *request;
	stream.wanted = request->timer || !probe__kernel_has("mremap");
}

int mem_stream__check(struct evlist *evlist, struct record_opts *opts)
{
	if (!stream.wanted)
		return 0;

	/* Without this, --per-thread leaves the times out. */
	opts->sample_time_set = true;
	if (!stream.request.timer) {
		stream.wanted = can_follow_mremap(opts);
		return 0;
	}
	if (!timer_can_record(evlist, opts))
		return -EINVAL;
	if (stream.request.announce)
		pr_warning("No usable PEBS, IBS or SPE here (see 'perf mem probe'): sampling with the timer.\n");

	opts->freq = TIMER_HZ;

	/* The kernel would fill these in for address 0. */
	if (opts->sample_phys_addr)
		stream.from_pagemap = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE;
	if (opts->sample_data_page_size)
		stream.from_pagemap |= PERF_SAMPLE_DATA_PAGE_SIZE;
	opts->sample_phys_addr = false;
	opts->sample_data_page_size = false;
	return 0;
}

int mem_stream__configure(struct evlist *evlist)
{
	if (!stream.request.timer)
		return 0;
	stream.timer = rewriter__new(evlist__first(evlist), stream.request.ops,
				     stream.from_pagemap);
	return stream.timer ? 0 : -ENOMEM;
}

int mem_stream__start(struct perf_session *session, struct record_opts *opts)
{
	bool follows = !probe__kernel_has("mremap");
	int err;

	if (!stream.wanted || !session->evlist->mmap)
		return 0;

	stream.evlist = session->evlist;
	stream.machine = &session->machines.host;
	err = watch__open(&stream.watch, stream.evlist, opts,
			  stream.from_pagemap & PERF_SAMPLE_PHYS_ADDR, follows);
	if (err) {
		pr_err("Cannot watch the page faults that outdate physical addresses: %s\n",
		       strerror(-err));
		return err;
	}

	/* A ring buffer is freed once its threads have ended and it is empty. */
	stream.outlet = stream.evlist->mmap;
	while (!stream.outlet->core.base)
		stream.outlet++;
	perf_mmap__get(&stream.outlet->core);

	if (stream.timer)
		rewriter__opened(stream.timer);
	ordered_events__init(&stream.queue, deliver, NULL);
	ordered_events__set_copy_on_queue(&stream.queue, true);
	spaces__init(&stream.spaces);
	stream.remaps = (struct remaps){
		.spaces = &stream.spaces,
		.tracking = evlist__get_tracking_event(stream.evlist),
		.machine = stream.machine,
		.out = &stream.out,
		.untraced = follows && !stream.watch.mremap_exit,
	};
	remaps__init(&stream.remaps);
	stream.last_round = rdclock();
	stream.active = true;
	return strbuf_init(&stream.out, page_size);
}

void mem_stream__release(void)
{
	if (stream.active) {
		strbuf_release(&stream.out);
		remaps__exit(&stream.remaps);
		pruner__exit(&stream.pruner);
		spaces__exit(&stream.spaces);
		changes__exit(&stream.changes);
		ordered_events__free(&stream.queue);
		watch__close(&stream.watch);
	}
	rewriter__delete(stream.timer);
	stream = (struct stream){};
}
