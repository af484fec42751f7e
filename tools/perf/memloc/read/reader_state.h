/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_READER_STATE_H
#define __PERF_MEMLOC_READER_STATE_H

/* What reader.c and its parts, reader_*.c, share. Other files use reader.h. */

#include "util/auxtrace.h"
#include "util/data.h"
#include "util/sample.h"
#include "util/tool.h"
#include "memloc/model/hardware.h"
#include "memloc/model/locator.h"
#include "memloc/read/binaries.h"
#include "memloc/read/call_graph.h"
#include "memloc/read/deferred_chain.h"
#include "memloc/read/fact_queue.h"
#include "memloc/read/filter.h"
#include "memloc/read/heap_reader.h"
#include "memloc/read/limit.h"
#include "memloc/read/read_ahead.h"
#include "memloc/read/recording.h"
#include "memloc/types/declared.h"

/**
 * struct reader - The state of the pass.
 * @recording: What consumers may know.
 * @tool: The handlers that perf's session calls.
 * @data: The file.
 * @itrace: How Arm SPE's trace is decoded to samples.
 * @session: perf's reader of the file.
 * @deliver: How the session delivers a record from its queue.
 * @flat: The sample that was last parsed on the fast path.
 * @unmapped: How many bytes at the start of the mapped file have been let go.
 * @locator: The processes and their memory, as of the last record.
 * @ahead: Fetches what the next samples will need.
 * @binaries: Which build each executable file is.
 * @user_kallsyms: The path that the user gave for the kernel's symbols, or NULL.
 * @call_graph: The call stacks so far.
 * @deferred: The samples whose calls come in another record.
 * @facts: The facts that are not due yet.
 * @heap: The heap blocks and their sites.
 * @declared: The classes of managed runtimes.
 * @has_facts: Whether 'perf mem record' made the recording.
 * @finds_busiest: As in struct read_options.
 * @sampled_ops: The kinds of access that the recording says were sampled, or 0.
 * @page: The page size of an address that is about to be sampled.
 * @given_caches: As in struct read_options.
 * @filter: Which samples to keep.
 * @max_mappings: The limit on mappings.
 * @max_tasks: The limit on threads.
 * @error: The first error, after which nothing more is handed on.
 * @lost_in_ring: The samples that the kernel said its ring buffers lost.
 * @lost_by_count: The same samples, as perf record counted them once more at its end.
 * @wants: What the consumer asked for.
 * @consume: The consumer.
 * @catch_up: What reader__before_changes() was given, or NULL.
 * @arg: The argument of both.
 * @batch: The accesses that it has not had yet.
 * @nr_batched: How many those are.
 */
struct reader {
	struct recording		recording;
	struct perf_tool		tool;
	struct perf_data		data;
	struct itrace_synth_opts	itrace;
	struct perf_session		*session;
	ordered_events__deliver_t	deliver;
	struct perf_sample		flat;
	u64				unmapped;
	struct locator			locator;
	struct read_ahead		ahead;
	struct binaries			binaries;
	const char			*user_kallsyms;
	struct call_graph		call_graph;
	struct deferred_chains		deferred;
	struct fact_queue		facts;
	struct heap_reader		heap;
	struct declared_types		declared;
	bool				has_facts, finds_busiest;
	u64				sampled_ops;
	struct page_size_fact		page;
	u64				given_caches[NR_CACHE_LEVELS];
	struct filter			filter;
	struct limit			max_mappings, max_tasks;
	int				error;
	u64				lost_in_ring, lost_by_count;

	unsigned int			wants;
	access_consumer_t		consume;
	int				(*catch_up)(void *arg);
	void				*arg;
	struct access			batch[ACCESS_BATCH];
	size_t				nr_batched;
};

static inline struct space *reader__space(struct reader *reader, u32 pid)
{
	return spaces__find(&reader->locator.regions.vmas, pid);
}

/* reader_records.c */
void reader__init_tool(struct perf_tool *tool);
/* Has the samples of @reader->session take the fast path where they can. */
void reader__intercept_samples(struct reader *reader);

/* reader_facts.c */
int reader__apply_fact(struct fact_queue *queue, const struct fact *fact);
/* Gathers the caches from the facts so far and from the file's header. Returns 0 or -ENOMEM. */
int reader__settle_caches(struct reader *reader);

/* reader_samples.c */
int reader__sample(struct reader *reader, const struct perf_sample *sample,
		   struct evsel *evsel, struct machine *machine);
/* Hands on the accesses whose deferred calls have come. */
int reader__hand_on_deferred(struct reader *reader);
/* Has the consumer finish with all accesses so far. */
int reader__catch_up(struct reader *reader);
void reader__note_events(struct reader *reader);

#endif /* __PERF_MEMLOC_READER_STATE_H */
