// SPDX-License-Identifier: GPL-2.0
/*
 * 'perf mem record --heap': replays the allocations in step with the samples, and
 * writes down which block each sample hit.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/record.h"
#include "util/sample.h"
#include "util/time-utils.h"
#include "memloc/compat.h"
#include "memloc/heap/channel.h"
#include "memloc/heap/install.h"
#include "memloc/heap/launch.h"
#include "memloc/heap/listen_socket.h"
#include "memloc/heap/replay.h"
#include "memloc/perfdata/heap_fact.h"
#include "memloc/record/listener.h"

/* Hardware reports an access up to this long after it, and the thread runs on meanwhile. */
#define HARDWARE_SKID_NS	2000
/* Totals are written now and then, for the sake of a recording that is killed. */
#define TOTALS_INTERVAL_NS	(200 * NSEC_PER_MSEC)
#define TOTALS_NS_PER_STACK	NSEC_PER_MSEC
#define PRUNE_INTERVAL_NS	(200 * NSEC_PER_MSEC)

/**
 * struct heap_listener - The state of --heap.
 * @is_prepared: @replay has been set up.
 * @launch: The changes to the environment.
 * @socket: Where processes connect.
 * @replay: Their heaps.
 * @skid: How much older than its sample an access may be, in ticks.
 * @round_start: When this round began to look for events, in ticks.
 * @last_start: The same for the round before. This one has all records from before that.
 * @answers: The blocks of this round's samples.
 * @written: What the file says about the recording as a whole.
 * @nr_missed_written: How many of the missed programs the file has.
 * @next_totals: When to write the totals again, by rdclock().
 * @next_prune: When to look for ended processes again, by rdclock().
 */
struct heap_listener {
	bool			is_prepared;
	struct launch		launch;
	struct listen_socket	socket;
	struct replay		replay;
	u64			skid, round_start, last_start;
	struct heap_list	answers;
	struct heap_fact	written;
	size_t			nr_missed_written;
	u64			next_totals, next_prune;
};

static void tell_of_missed(struct heap_listener *heap)
{
	struct heap_processes *processes = &heap->replay.processes;

	for (size_t i = 0; i < processes->nr_missed; i++) {
		struct missed_program *program = &processes->missed[i];
		char name[PROGRAM_NAME_SIZE];

		for (size_t at = 0; at < sizeof(name); at++) {
			u8 byte = program->name[at];

			name[at] = byte && (byte < ' ' || byte > '~') ? '?' : byte;
		}
		if (!program->told)
			pr_warning("No allocation sites for %s: %s\n", name,
				   heap_obstacle__explain(program->obstacle));
		program->told = true;
	}
}

static int preload(struct heap_listener *heap, const char *command)
{
	enum heap_obstacle obstacle = command__obstacle(command);
	const struct ticks *ticks = &heap->replay.ticks;
	/* Its loader would complain of the library. */
	char *library = obstacle == HEAP_OTHER_MACHINE ? NULL : heap_library__install();
	int err = 0;

	if (!library && !obstacle)
		obstacle = HEAP_NO_LIBRARY;
	if (obstacle)
		heap_processes__miss(&heap->replay.processes, basename(command), obstacle);

	/* Even a static program may start others. */
	heap->socket.setup.clock = ticks->is_tsc ? WIRE_CLOCK_TSC : ticks->clock;
	heap->socket.setup.pid = getpid();
	heap->socket.setup.seccomp = launch__seccomp();
	if (library)
		err = listen_socket__open(&heap->socket) ?:
		      launch__prepare(&heap->launch, library, &heap->socket.setup);
	if (err)
		pr_err("Cannot set up --heap: %s\n", strerror(-err));
	free(library);
	return err;
}

static int prepare(void *state, struct recorder *recorder)
{
	struct heap_listener *heap = state;
	struct record_opts *opts = recorder->opts;
	struct target *target = &opts->target;
	bool attaches = target__has_task(target) || !recorder->command;
	int err;

	/* perf would record the whole system, in which no process could be followed. */
	if (!recorder->command && target__none(target)) {
		pr_err("--heap needs a program to start: perf mem record --heap -- COMMAND\n");
		return -EINVAL;
	}

	/* No program can read perf's default clock. */
	if (!opts->use_clockid) {
		opts->use_clockid = true;
		opts->clockid = CLOCK_MONOTONIC_RAW;
		opts->clockid_res_ns = 1;
	}
	heap->is_prepared = true;
	err = replay__init(&heap->replay, opts->clockid, &recorder->spaces, &recorder->out);
	if (attaches || target->system_wide || target->cpu_list)
		heap_processes__miss(&heap->replay.processes,
				     attaches ? "these processes" : "other processes",
				     HEAP_ALREADY_RUNNING);
	if (!err && !attaches)
		err = preload(heap, recorder->command);
	tell_of_missed(heap);
	return err;
}

static int start(void *state, struct recorder *recorder)
{
	struct heap_listener *heap = state;
	struct evsel *evsel;

	launch__undo(&heap->launch);
	evlist__for_each_entry(recorder->evlist, evsel) {
		u32 type = evsel->core.attr.type;

		if (type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_BREAKPOINT)
			heap->skid = HARDWARE_SKID_NS * ticks__per_ns(&heap->replay.ticks);
	}
	if (heap->socket.fd < 0)
		return 0;
	return heap_processes__findnew(&heap->replay.processes,
				       evlist__workload_pid(recorder->evlist)) ?
	       0 : -ENOMEM;
}

static int write_state(struct heap_listener *heap, bool even_if_same, struct strbuf *out)
{
	const struct heap_processes *processes = &heap->replay.processes;
	u64 dropped = replay__dropped(&heap->replay);
	int err = 0;

	if (dropped > heap->written.dropped || even_if_same) {
		heap->written.dropped = max(dropped, heap->written.dropped);
		err = fact__write(&(struct fact){
			.kind = FACT_HEAP,
			.numbers = &heap->written,
			.numbers_size = sizeof(heap->written),
		}, out);
	}
	while (!err && heap->nr_missed_written < processes->nr_missed) {
		const struct missed_program *program = &processes->missed[heap->nr_missed_written];

		heap->nr_missed_written++;
		err = fact__write(&(struct fact){
			.kind = FACT_HEAP_OBSTACLE,
			.numbers = &(u64){ program->obstacle },
			.numbers_size = sizeof(u64),
			.bytes = program->name,
			.nr_bytes = strlen(program->name),
		}, out);
	}
	return err;
}

static int begin_file(void *state, struct recorder *recorder)
{
	struct heap_listener *heap = state;
	struct hashmap_entry *entry;
	size_t bucket;
	int err;

	heap->nr_missed_written = 0;
	heap->next_totals = 0;
	stack_table__start_over(&heap->replay.stacks);
	err = write_state(heap, /*even_if_same=*/true, &recorder->out);

	hashmap__for_each_entry((&heap->replay.processes.by_pid), entry, bucket) {
		const struct space *space = spaces__find(&recorder->spaces, entry->key);

		if (!err && space)
			err = stack_table__locate_files(&heap->replay.stacks, space,
							&recorder->out);
	}
	return err;
}

static int begin_round(void *state, struct recorder *recorder __maybe_unused,
		       u64 horizon __maybe_unused)
{
	struct heap_listener *heap = state;

	heap->last_start = heap->round_start;
	heap->round_start = ticks__read(&heap->replay.ticks);
	return listen_socket__accept(&heap->socket, &heap->replay.channels) ?:
	       replay__refresh(&heap->replay);
}

static int take_record(void *state, struct recorder *recorder __maybe_unused,
		       const union perf_event *event, u64 ns)
{
	struct heap_listener *heap = state;
	struct heap_processes *processes = &heap->replay.processes;
	const struct perf_event_header *header = &event->header;
	bool is_exec = header->type == PERF_RECORD_COMM &&
		       (header->misc & PERF_RECORD_MISC_COMM_EXEC);
	const struct heap_process *process = NULL;
	int err = 0;
	u64 time;

	if (!ns)
		return 0;
	time = ticks__from_ns(&heap->replay.ticks, ns);

	if (is_exec || header->type == PERF_RECORD_EXIT)
		process = heap_processes__find(processes,
					       is_exec ? event->comm.pid : event->fork.pid);
	if (process && process->since < time && (is_exec || !process->more_threads))
		err = replay__finish_process(&heap->replay, process->pid, time);

	if (header->type == PERF_RECORD_FORK && event->fork.pid != event->fork.ppid)
		return heap_processes__fork(processes, event->fork.pid, event->fork.ppid, time);
	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT)
		heap_processes__count_thread(processes, event->fork.pid,
					     header->type == PERF_RECORD_FORK ? 1 : -1);
	else if (is_exec)
		heap_processes__exec(processes, event->comm.pid, event->comm.comm, time);
	else if (header->type == PERF_RECORD_LOST)
		processes->misses_records = true;
	return err;
}

/* The stacks of earlier events are resolved while the mappings are still as they were. */
static int advance(void *state, struct recorder *recorder __maybe_unused, u64 ns)
{
	struct heap_listener *heap = state;
	struct replay *replay = &heap->replay;

	return replay__until(replay, ticks__from_ns(&replay->ticks, ns));
}

static enum heap_answer answer(const struct heap_listener *heap, const struct heap_process *process,
			       const struct live_block *block, u32 tid, u64 time)
{
	const struct channel *channel = process->channel ?: process->inherited;
	u64 call = live_heap__in_call_since(&process->heap, tid);

	/* The end of an earlier call may have been dropped. */
	if (call && call <= time && call > channel__last_drop(channel) && !channel->damaged)
		return HEAP_IN_ALLOCATOR;
	if (!block)
		return process->doubts_inherited || (channel && channel__has_gap(channel, time)) ?
		       HEAP_IN_GAP : HEAP_NO_BLOCK;

	if ((process->doubts_inherited && block->is.born < process->heap.forked_at) ||
	    (channel && channel__doubts(channel, block, time)))
		return HEAP_IN_GAP;
	/* This also catches a sample that has come too late for its round. */
	return block->is.born + heap->skid > time ? HEAP_TOO_FRESH : HEAP_IN_BLOCK;
}

static int take_sample(void *state, struct recorder *recorder,
		       const struct perf_sample *sample)
{
	struct heap_listener *heap = state;
	u64 time = ticks__from_ns(&heap->replay.ticks, sample->time);
	struct heap_sample_entry entry = { sample->time, sample->pid, sample->tid, 0, 0, 0, 0 };
	struct heap_process *process;
	struct live_block block;
	bool found;
	int err = replay__until(&heap->replay, time);

	process = heap_processes__find(&heap->replay.processes, sample->pid);
	if (err || !process)
		return err;
	if (process->is_silent || heap_process__is_lost(process, time)) {
		process->samples_while_silent++;
		return 0;
	}

	found = sample->addr && live_heap__find(&process->heap, sample->addr, &block);
	entry.answer = answer(heap, process, found ? &block : NULL, sample->tid, time);
	if (entry.answer == HEAP_NO_BLOCK || (!sample->addr && entry.answer != HEAP_IN_ALLOCATOR))
		return 0;
	if (entry.answer == HEAP_IN_BLOCK) {
		entry.stack = block.is.stack;
		entry.start = block.start;
		entry.size = block.is.size;
	}
	return stack_table__write_stacks(&heap->replay.stacks, &recorder->out) ?:
	       heap_list__add(&heap->answers, &entry, sizeof(entry), sample->time, &recorder->out);
}

static int end_round(void *state, struct recorder *recorder, bool last)
{
	struct heap_listener *heap = state;
	struct replay *replay = &heap->replay;
	double ticks_per_ns = ticks__per_ns(&replay->ticks);
	u64 until = last ? ~0ULL : heap->last_start;
	int err = heap_list__flush(&heap->answers, &recorder->out) ?: replay__until(replay, until);
	u64 now = rdclock();
	struct channel *channel;

	list_for_each_entry(channel, &replay->channels, node)
		recorder->is_awaited |= heap_processes__answer(&replay->processes, channel);
	if (now >= heap->next_prune) {
		heap_processes__prune(&replay->processes);
		heap->next_prune = rdclock() + PRUNE_INTERVAL_NS;
	}
	if (!err && (last || now >= heap->next_totals)) {
		err = stack_table__write_totals(&replay->stacks, ticks_per_ns, &recorder->out);
		heap->next_totals = now + TOTALS_INTERVAL_NS + max(err, 0) * TOTALS_NS_PER_STACK;
	}
	if (last) {
		heap_processes__clear(&replay->processes);
		tell_of_missed(heap);
	}
	return min(err, 0) ?: write_state(heap, /*even_if_same=*/false, &recorder->out);
}

static void set_up(void *state)
{
	struct heap_listener *heap = state;

	heap->socket.fd = -1;
	heap->answers.kind = FACT_HEAP_SAMPLES;
}

static void tear_down(void *state)
{
	struct heap_listener *heap = state;

	launch__undo(&heap->launch);
	listen_socket__close(&heap->socket);
	if (heap->is_prepared)
		replay__exit(&heap->replay);
	strbuf_release(&heap->answers.bytes);
}

const struct listener heap_listener = {
	.size = sizeof(struct heap_listener),
	.init = set_up,
	.prepare = prepare,
	.start = start,
	.begin_file = begin_file,
	.begin_round = begin_round,
	.advance = advance,
	.record = take_record,
	.sample = take_sample,
	.end_round = end_round,
	.exit = tear_down,
};
