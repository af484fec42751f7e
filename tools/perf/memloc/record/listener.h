/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LISTENER_H
#define __PERF_MEMLOC_LISTENER_H

#include <stdbool.h>
#include <linux/list.h>
#include <linux/types.h>
#include "util/strbuf.h"
#include "memloc/model/space.h"
#include "memloc/record/changes.h"

struct evlist;
struct machine;
struct perf_sample;
struct record_opts;
struct timer_facts;
union perf_event;

/**
 * struct recorder - The state of the recording in progress, as listeners see it.
 * @opts: The options of 'perf record'.
 * @evlist: The events that are recorded.
 * @machine: The machine, as perf's functions that read /proc want it.
 * @spaces: The target's mappings, as of the record that is being handled.
 * @changes: The recent changes to the target's memory, also those still queued.
 * @files_before: How many files were begun before the present call.
 * @stopped: In the last round: a signal, a limit or an error ends the recording, and not
 *	the end of its target.
 * @is_urgent: A listener needs the recorder to run even where the target has all CPUs busy.
 * @timer_facts: Those of the sample that is being handled. They are 0 unless it is the timer's.
 * @registers: Its general-purpose registers if it is the timer's, in 64-bit code; or NULL.
 * @out: The records that go into the file next. To add a fact, call
 *	fact__write(&fact, &recorder->out).
 */
struct recorder {
	struct record_opts	*opts;
	struct evlist		*evlist;
	struct machine		*machine;
	struct spaces		spaces;
	struct changes		changes;
	unsigned int		files_before;
	bool			stopped, is_urgent;
	const struct timer_facts *timer_facts;
	const u64		*registers;
	struct strbuf		out;
};

/**
 * struct listener - A feature that takes part in a recording.
 * @node: Its place among the stream's listeners.
 * @needed_by: The option that cannot do without it, or NULL. Where records cannot be
 *	read in time order, as with --threads, that option is refused. Without one,
 *	the listener is left out, and only @delete is called.
 * @prepare: The options are parsed, and may still be changed. The command is not forked yet.
 * @start: The events are open. The command is forked, and waits to be executed.
 * @begin_file: A file starts, the first or one of --switch-output. It has perf's own
 *	records of the running processes, and no sample yet.
 * @begin_round: The ring buffers have been read. The records up to @horizon, by the
 *	samples' clock, come next. In the last round it is UINT64_MAX.
 * @advance: The next record other than a sample is of @time. The spaces are still as
 *	they were before it.
 * @record: A record other than a sample, in time order. It is already in the
 *	recording's spaces and on its way to the file. One made from /proc has @time 0.
 * @sample: A sample, in time order and with its data address, on its way to the file.
 * @end_round: The round's records are through, and are about to be written.
 * @delete: Frees the listener. The recording may never have started.
 *
 * Embed it in the feature's own struct, and pass it to mem_stream__listen(). Any
 * function may be NULL. A negative errno from one ends the recording.
 */
struct listener {
	struct list_head	node;
	const char		*needed_by;

	int	(*prepare)(struct listener *listener, struct recorder *recorder);
	int	(*start)(struct listener *listener, struct recorder *recorder);
	int	(*begin_file)(struct listener *listener, struct recorder *recorder);
	int	(*begin_round)(struct listener *listener, struct recorder *recorder, u64 horizon);
	int	(*advance)(struct listener *listener, struct recorder *recorder, u64 time);
	int	(*record)(struct listener *listener, struct recorder *recorder,
			  const union perf_event *event, u64 time);
	int	(*sample)(struct listener *listener, struct recorder *recorder,
			  const struct perf_sample *sample);
	int	(*end_round)(struct listener *listener, struct recorder *recorder, bool last);
	void	(*delete)(struct listener *listener);
};

#endif /* __PERF_MEMLOC_LISTENER_H */
