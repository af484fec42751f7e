// SPDX-License-Identifier: GPL-2.0
/* Stands between the ring buffers and the file: the part of 'perf mem record' that perf calls. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <internal/lib.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mmap.h"
#include "util/record.h"
#include "util/session.h"
#include "util/symbol_conf.h"
#include "util/time-utils.h"
#include "memloc/compat.h"
#include "memloc/perfdata/fact.h"
#include "memloc/probe/probe.h"
#include "memloc/record/attach.h"
#include "memloc/record/jit_list.h"
#include "memloc/record/refusals.h"
#include "memloc/record/rewrite.h"
#include "memloc/record/rlimits.h"
#include "memloc/record/round.h"
#include "memloc/record/stream.h"

/* Below the 4,000 of 'perf record', which slows a program in a VM too much. */
#define TIMER_HZ	3000
#define ROUND_NS	(5 * NSEC_PER_MSEC)
/* A process can be looked up only while it lives, and many new ones live for a millisecond. */
#define QUICK_ROUND_NS	NSEC_PER_MSEC
#define YOUTH_NS	(20 * NSEC_PER_MSEC)
/* 'perf record' reads again at once if it got anything, which would make tiny rounds. */
#define MIN_PAUSE_NS	(200 * NSEC_PER_USEC)
/* No physical address, and no look at JIT code, comes later than this. */
#define MAX_DELAY_NS	(100 * NSEC_PER_MSEC)
#define URGENT_NICE	-15

/**
 * struct mem_stream - One run of 'perf mem record'.
 * @source: Where its samples come from.
 * @rounds: What reads and rewrites the records.
 * @from_pagemap: The PERF_SAMPLE_* fields that pagemap fills in, and not the kernel.
 * @bypassed: An option such as --threads has perf read the ring buffers itself.
 * @active: The rounds have started.
 * @writing: The records that perf is synthesizing now are the stream's own.
 * @data: The output of 'perf record'.
 * @outlet: A ring buffer that lends its space for compression.
 * @last_round: When the last round started, by rdclock().
 * @last_end: When it was written.
 */
struct mem_stream {
	struct mem_source	source;
	struct rounds		rounds;
	u64			from_pagemap;
	bool			bypassed, active, writing;
	const struct perf_data	*data;
	struct mmap		*outlet;
	u64			last_round, last_end;
};

/* These take part in every recording, in this order. */
static const struct listener * const listeners[] = {
	&overload_listener, &build_id_listener, &subvolume_listener, &thread_stack_listener,
	&runtime_listener, &carry_over_listener, &machine_listener, &setuid_listener,
	&residence_listener, &accounting_listener,
#ifdef HAVE_ZYDIS_SUPPORT
	&java_listener,
#endif
};

struct mem_stream *mem_stream__new(const struct mem_source *source, const char *command, bool heap)
{
	struct mem_stream *stream = calloc(1, sizeof(*stream));
	int err = 0;

	if (!stream)
		return NULL;
	stream->source = *source;
	rounds__init(&stream->rounds);
	stream->rounds.recorder.command = command;
	stream->rounds.recorder.heap = heap;
	for (size_t i = 0; i < ARRAY_SIZE(listeners); i++)
		err = err ?: rounds__listen(&stream->rounds, listeners[i]);
	if (err || (heap && rounds__listen(&stream->rounds, &heap_listener))) {
		mem_stream__delete(stream);
		return NULL;
	}
	return stream;
}

void mem_stream__delete(struct mem_stream *stream)
{
	if (stream)
		rounds__exit(&stream->rounds);
	free(stream);
}

static int bypass(struct mem_stream *stream, const char *obstacle)
{
	if (stream->rounds.recorder.heap) {
		pr_err("--heap cannot be used with %s: it has to see each sample in time order.\n",
		       obstacle);
		return -EINVAL;
	}
	if (!probe__kernel_has("mremap"))
		pr_warning("With %s, mappings that mremap() moves are not followed.\n", obstacle);
	if (!stream->rounds.recorder.opts->build_id && !symbol_conf.mmap3)
		pr_warning("With %s, a binary that is replaced can get its successor's names. --buildid-mmap prevents that.\n",
			   obstacle);
	stream->bypassed = true;
	return 0;
}

static int prepare(struct mem_stream *stream)
{
	const struct recorder *recorder = &stream->rounds.recorder;

	/* The records of mappings need an event of their own, to go on while sampling is off. */
	if (recorder->opts->ctl_fd >= 0 &&
	    !evlist__findnew_tracking_event(recorder->evlist, /*system_wide=*/false))
		return -ENOMEM;
	return rounds__tell(&stream->rounds, prepare);
}

int mem_stream__check(struct mem_stream *stream, struct evlist *evlist, struct record_opts *opts)
{
	const char *obstacle;

	if (!stream)
		return 0;
	stream->rounds.recorder.evlist = evlist;
	stream->rounds.recorder.opts = opts;

	if (stream->source.children && !opts->target.pid) {
		pr_err("--children goes with -p PID. The children of a command are always recorded.\n");
		return -EINVAL;
	}

	/* Without this, --per-thread leaves the times out. */
	opts->sample_time_set = true;
	if (!stream->source.timer) {
		obstacle = obstacle_to_stream(opts);
		return obstacle ? bypass(stream, obstacle) : prepare(stream);
	}
	if (!timer_can_record(evlist, opts, stream->source.hardware))
		return -EINVAL;
	if (stream->source.announce)
		pr_warning("No usable PEBS, IBS or SPE here (see 'perf mem probe'): sampling with the timer.\n");

	opts->freq = TIMER_HZ;

	/* The kernel would fill these in for address 0. */
	if (opts->sample_phys_addr)
		stream->from_pagemap = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE;
	if (opts->sample_data_page_size)
		stream->from_pagemap |= PERF_SAMPLE_DATA_PAGE_SIZE;
	opts->sample_phys_addr &= stream->source.hardware;
	opts->sample_data_page_size &= stream->source.hardware;
	return prepare(stream);
}

/* The options of 'perf record' go to all events, but some are meant for the hardware's. */
static void configure_timer(struct evsel *timer)
{
	struct perf_event_attr *attr = &timer->core.attr;

	evsel__reset_sample_bit(timer, PHYS_ADDR);
	evsel__reset_sample_bit(timer, DATA_PAGE_SIZE);
	evsel__reset_sample_bit(timer, WEIGHT);
	evsel__reset_sample_bit(timer, WEIGHT_STRUCT);
	/* -c counts the hardware's accesses, and not nanoseconds. */
	if (!attr->freq) {
		attr->freq = 1;
		attr->sample_freq = TIMER_HZ;
		evsel__set_sample_bit(timer, PERIOD);
	}
}

int mem_stream__configure(struct mem_stream *stream)
{
	const struct recorder *recorder;
	bool deep;

	if (!stream)
		return 0;
	recorder = &stream->rounds.recorder;
	rlimits__raise_descriptors();
	if (recorder->opts->target.pid &&
	    attach__choose_threads(recorder->evlist, recorder->opts->target.pid,
				   stream->source.children))
		return -1;
	if (!stream->bypassed && !stream->source.no_calls)
		watch__hook_calls(&stream->rounds.watch, recorder->evlist, recorder->opts,
				  stream->from_pagemap & PERF_SAMPLE_PHYS_ADDR);

	if (!stream->source.timer)
		return 0;
	if (stream->source.hardware)
		configure_timer(evlist__first(recorder->evlist));
	deep = stream->source.python || jit_list__is_pythons(recorder->opts->target.pid);
	stream->rounds.rewriter = rewriter__new(evlist__first(recorder->evlist), stream->source.ops,
						stream->from_pagemap, deep);
	return stream->rounds.rewriter ? 0 : -ENOMEM;
}

int mem_stream__start(struct mem_stream *stream, struct perf_session *session)
{
	struct record_opts *opts;
	int err;

	if (!stream)
		return 0;
	opts = stream->rounds.recorder.opts;
	stream->data = session->data;
	if (stream->bypassed || !evlist__mmap(session->evlist))
		return 0;

	stream->rounds.recorder.machine = &session->machines.host;
	err = rounds__start(&stream->rounds, stream->from_pagemap & PERF_SAMPLE_PHYS_ADDR,
			    !stream->source.no_calls) ?:
	      rlimits__check_descriptors();
	if (err)
		return err;

	/* With -D, perf starts the records of mappings at an exec, which -p PID does not have. */
	if (target__has_task(&opts->target) && opts->target.initial_delay)
		evsel__enable(evlist__get_tracking_event(session->evlist));

	stream->outlet = evlist__mmap(session->evlist);
	while (!stream->outlet->core.base)
		stream->outlet++;

	/*
	 * Where the target's threads crowd us out, lookups are late, and with --heap they spin
	 * for longer. It is forked already.
	 */
	if (((stream->from_pagemap & PERF_SAMPLE_PHYS_ADDR) || stream->rounds.recorder.heap) &&
	    !getpriority(PRIO_PROCESS, 0))
		setpriority(PRIO_PROCESS, 0, URGENT_NICE);

	stream->last_round = rdclock();
	stream->active = true;
	return 0;
}

int mem_stream__synthesized(struct mem_stream *stream, const union perf_event *event)
{
	if (!mem_stream__active(stream) || stream->writing)
		return 0;
	return spaces__update(&stream->rounds.recorder.spaces, event, 0) ?:
	       rounds__tell_of(&stream->rounds, event, 0);
}

int mem_stream__begin_file(struct mem_stream *stream, const struct perf_tool *tool,
			   perf_event__handler_t write)
{
	struct setup_fact setup = { .page_size = page_size };
	struct fact fact = { .kind = FACT_SETUP, .numbers = &setup, .numbers_size = sizeof(setup) };
	union perf_event *event;
	struct strbuf *out;
	int err;

	if (!stream)
		return 0;
	out = &stream->rounds.recorder.out;
	setup.ops = stream->source.ops;
	err = fact__write(&fact, out);
	if (!err && stream->active)
		err = remaps__begin_file(&stream->rounds.remaps) ?:
		      rounds__tell(&stream->rounds, begin_file);

	stream->writing = true;
	for (size_t at = 0; !err && at < out->len; at += event->header.size) {
		event = (void *)out->buf + at;
		err = write(tool, event, NULL, NULL);
	}
	stream->writing = false;
	stream->rounds.recorder.files_before++;
	return err ?: strbuf_setlen(out, 0);
}

const char *mem_stream__path(const struct mem_stream *stream)
{
	return stream->rounds.recorder.files_before && !stream->data->is_pipe ?
	       stream->data->path : NULL;
}

bool mem_stream__active(const struct mem_stream *stream)
{
	return stream && stream->active;
}

/* In whole records, and no more at once than the buffer for compression can take. */
static int flush(struct mem_stream *stream, void *to,
		 int push(struct mmap *map, void *to, void *buf, size_t size))
{
	struct strbuf *out = &stream->rounds.recorder.out;
	char *at = out->buf, *end = at + out->len;

	while (at < end) {
		size_t size = 0;

		while (at + size < end) {
			size_t more = ((struct perf_event_header *)(at + size))->size;

			if (size && size + more > (size_t)stream->outlet->core.mask)
				break;
			size += more;
		}
		if (push(stream->outlet, to, at, size) < 0)
			return -1;
		at += size;
	}
	return strbuf_setlen(out, 0);
}

/*
 * The 'disable' of --control would also stop the records of mappings and forks, but it
 * passes over an event that seems disabled already. perf reads between any two commands.
 */
static void keep_tracking(const struct recorder *recorder)
{
	if (recorder->opts->ctl_fd >= 0)
		evlist__get_tracking_event(recorder->evlist)->disabled = true;
}

int mem_stream__read(struct mem_stream *stream, bool last, void *to,
		     int push(struct mmap *map, void *to, void *buf, size_t size))
{
	u64 now = rdclock();
	int err;

	if (!mem_stream__active(stream))
		return 0;
	keep_tracking(&stream->rounds.recorder);
	if (!last && now - stream->last_end < MIN_PAUSE_NS)
		return 0;
	stream->rounds.recorder.is_awaited = false;

	/* Every sample of this round was taken after the previous one started. */
	err = rounds__run(&stream->rounds, last, stream->last_round + MAX_DELAY_NS);
	stream->last_round = now;
	if (err) {
		pr_err("Cannot process the samples: %s\n", strerror(-err));
		return err;
	}
	err = flush(stream, to, push);
	stream->last_end = rdclock();
	return err;
}

void mem_stream__end(struct mem_stream *stream, bool stopped)
{
	if (stream)
		stream->rounds.recorder.stopped = stopped;
}

int mem_stream__poll_timeout(const struct mem_stream *stream)
{
	u64 now = rdclock(), next;
	bool quick;

	if (!mem_stream__active(stream))
		return -1;
	if (stream->rounds.recorder.is_awaited)
		return 0;
	quick = stream->from_pagemap && now - stream->rounds.last_birth < YOUTH_NS;
	next = stream->last_round + (quick ? QUICK_ROUND_NS : ROUND_NS);
	return next > now ? DIV_ROUND_UP(next - now, NSEC_PER_MSEC) : 0;
}
