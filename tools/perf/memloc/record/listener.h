/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LISTENER_H
#define __PERF_MEMLOC_LISTENER_H

#include <stdbool.h>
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
 * @heap: --heap was given.
 * @is_awaited: The target waits for the next round, which is to come without a pause.
 * @command: The program that perf runs, or NULL.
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
	bool			stopped, heap, is_awaited;
	const char		*command;
	const struct timer_facts *timer_facts;
	const u64		*registers;
	struct strbuf		out;
};

/**
 * struct listener - A feature that takes part in a recording.
 * @size: That of its state, which starts as zeros and is passed to each function.
 * @init: Sets up the state.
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
 * @mapping: After that, if the record has mapped something.
 * @sample: A sample, in time order and with its data address, on its way to the file.
 * @end_round: The round's records are through, and are about to be written.
 * @exit: Frees what the state holds. The recording may never have started.
 *
 * Any function may be NULL. A negative errno from one ends the recording. Where records
 * cannot be read in time order, as with --threads, only @init and @exit are called.
 */
struct listener {
	size_t	size;
	void	(*init)(void *state);
	int	(*prepare)(void *state, struct recorder *recorder);
	int	(*start)(void *state, struct recorder *recorder);
	int	(*begin_file)(void *state, struct recorder *recorder);
	int	(*begin_round)(void *state, struct recorder *recorder, u64 horizon);
	int	(*advance)(void *state, struct recorder *recorder, u64 time);
	int	(*record)(void *state, struct recorder *recorder, const union perf_event *event,
			  u64 time);
	int	(*mapping)(void *state, struct recorder *recorder, const struct mapping *mapping,
			   u32 pid, u32 tid, u64 time);
	int	(*sample)(void *state, struct recorder *recorder, const struct perf_sample *sample);
	int	(*end_round)(void *state, struct recorder *recorder, bool last);
	void	(*exit)(void *state);
};

/* Each has a file of its own, which says what it does. */
extern const struct listener accounting_listener, build_id_listener, carry_over_listener,
	heap_listener, java_listener, machine_listener, overload_listener, residence_listener,
	runtime_listener, setuid_listener, subvolume_listener, thread_stack_listener;

#endif /* __PERF_MEMLOC_LISTENER_H */
