// SPDX-License-Identifier: GPL-2.0
/* The handlers that perf's session calls, one for each kind of record. */
#include <sys/mman.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/session.h"
#include "memloc/compat.h"
#include "memloc/perfdata/mmap3_read.h"
#include "memloc/perfdata/newer.h"
#include "memloc/read/code_map.h"
#include "memloc/read/flat_sample.h"
#include "memloc/read/reader_state.h"

/* How long records wait for a fact that puts them in doubt, and how many of them. */
#define MAX_DOUBT_DELAY	(2 * NSEC_PER_SEC)
#define MAX_WAITING	250000
#define UNMAP_STEP	SZ_16M

/* Ends the pass at an error. Returning it would have the session blame the record. */
static int reader__checkpoint(struct reader *reader, int err)
{
	if (!reader->error)
		reader->error = err ?:
			limit__check(&reader->max_mappings,
				     locator__nr_mappings(&reader->locator)) ?:
			limit__check(&reader->max_tasks, reader->locator.tasks.nr);
	if (reader->error)
		session_done = 1;
	return 0;
}

/* Applies the facts that precede the record of @sample. Returns whether to go on. */
static bool reader__advance(struct reader *reader, const struct perf_sample *sample)
{
	int err = reader->error ?: fact_queue__advance(&reader->facts, sample->time);

	if (!reader->recording.start && sample->time && sample->time != -1ULL) {
		reader->recording.start = sample->time;
		time_spans__start(&reader->filter.times, sample->time);
	}
	if (err)
		reader__checkpoint(reader, err);
	return !err;
}

static int reader__take_sample(struct reader *reader, const struct perf_sample *sample,
			       struct evsel *evsel, struct machine *machine)
{
	if (!reader__advance(reader, sample))
		return 0;
	read_ahead__advance(&reader->ahead, &reader->session->ordered_events,
			    evsel->core.attr.sample_type, &reader->locator);
	return reader__checkpoint(reader, reader__sample(reader, sample, evsel, machine));
}

static SAMPLE_HANDLER(on_sample)
{
	return reader__take_sample(container_of(tool, struct reader, tool), sample,
				   SAMPLE_HANDLER_EVSEL, machine);
}

static int on_due(struct ordered_events *queue, struct ordered_event *due)
{
	struct perf_session *session = container_of(queue, struct perf_session, ordered_events);
	struct reader *reader = container_of(session->tool, struct reader, tool);
	struct evsel *evsel = evlist__event2evsel(session->evlist, due->event);

	/* A hardware trace is decoded up to the time of each record. */
	if (!evsel || evsel->needs_swap || session->auxtrace ||
	    !flat_sample__parse(&reader->flat, &evsel->core.attr, due->event))
		return reader->deliver(queue, due);
	return reader__take_sample(reader, &reader->flat, evsel, &session->machines.host);
}

void reader__intercept_samples(struct reader *reader)
{
	reader->deliver = reader->session->ordered_events.deliver;
	reader->session->ordered_events.deliver = on_due;
}

static int on_mapping(const struct perf_tool *tool, union perf_event *event,
		      struct perf_sample *sample, struct machine *machine)
{
	struct reader *reader = container_of(tool, struct reader, tool);
	struct map *code;
	int err;

	if (!reader__advance(reader, sample) || sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    sample->cpumode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	if (sample->cpumode == PERF_RECORD_MISC_KERNEL)
		return machine__process_event(machine, event, sample);

	code = code_map__new(machine, event, sample);
	err = binaries__settle(&reader->binaries, code, event, sample) ?:
	      locator__mapping_event(&reader->locator, mmap3__original(event, sample),
				     sample->time == -1ULL ? 0 : sample->time, code) ?:
	      busiest_program__map(&reader->recording.busiest,
				   reader__space(reader, event->mmap.pid), code);
	map__put(code);
	return reader__checkpoint(reader, err);
}

static int on_task(const struct perf_tool *tool, union perf_event *event,
		   struct perf_sample *sample, struct machine *machine)
{
	struct reader *reader = container_of(tool, struct reader, tool);

	reader__checkpoint(reader, reader__catch_up(reader));
	if (!reader__advance(reader, sample))
		return 0;
	return machine__process_event(machine, event, sample) ?:
	       reader__checkpoint(reader, locator__task_event(&reader->locator, event));
}

static int on_loss(const struct perf_tool *tool, union perf_event *event,
		   struct perf_sample *sample, struct machine *machine __maybe_unused)
{
	struct reader *reader = container_of(tool, struct reader, tool);

	if (event->header.type == PERF_RECORD_THROTTLE)
		reader->recording.throttled++;
	else if (event->header.type == PERF_RECORD_LOST)
		reader->lost_in_ring += event->lost.lost;
	else if (event->header.misc & PERF_RECORD_MISC_LOST_SAMPLES_BPF)
		return 0;	/* dropped on purpose, by the user's filter */
	else if (!sample->time)
		reader->lost_by_count += event->lost_samples.lost;
	else
		reader->recording.lost += event->lost_samples.lost;
	return 0;
}

/* A recorder that traces no system calls learns of a move only rounds after its samples. */
static bool reader__awaits_doubts(const struct reader *reader, const struct ordered_events *queue)
{
	return reader->has_facts && !reader->locator.regions.sees_unmaps &&
	       queue->max_timestamp - queue->next_flush < MAX_DOUBT_DELAY &&
	       queue->nr_events < MAX_WAITING;
}

/*
 * perf keeps all of the file mapped, so it would count as the report's memory. Should a record
 * in the queue still be that far back, its page comes in again from the page cache.
 */
static void reader__unmap_behind(struct reader *reader, const void *at)
{
	const struct perf_session *session = reader->session;
	u64 offset = at - session->one_mmap_addr;

	/* Records in the other byte order are swapped in place, and @at may be a copy. */
	if (!session->one_mmap || session->header.needs_swap ||
	    offset > session->header.data_size || offset < reader->unmapped + 2 * UNMAP_STEP)
		return;
	offset = round_down(offset, UNMAP_STEP) - UNMAP_STEP;
	madvise(session->one_mmap_addr + reader->unmapped, offset - reader->unmapped,
		MADV_DONTNEED);
	reader->unmapped = offset;
}

/* The session would keep all that it has decompressed. The queue has copies of its own. */
static int on_round(const struct perf_tool *tool, union perf_event *event,
		    struct ordered_events *queue)
{
	struct reader *reader = container_of(tool, struct reader, tool);
	struct decomp_data *data = reader->session->active_decomp;

	reader__unmap_behind(reader, event);
	while (queue->copy_on_queue && data->decomp != data->decomp_last) {
		struct decomp *done = data->decomp;

		data->decomp = done->next;
		munmap(done, done->mmap_len);
	}
	if (!tool->ordered_events || reader__awaits_doubts(reader, queue))
		return 0;
	return perf_event__process_finished_round(tool, event, queue);
}

static SESSION_HANDLER(on_feature)
{
	struct reader *reader = container_of(session->tool, struct reader, tool);

	reader__checkpoint(reader, reader__catch_up(reader));
	/* That one marks the end of a pipe's features. */
	if (reader->error || event->feat.feat_id >= HEADER_LAST_FEATURE)
		return 0;
	return perf_event__process_feature(session->tool, session, event);
}

static int on_update(const struct perf_tool *tool, union perf_event *event, struct evlist **evlist)
{
	struct reader *reader = container_of(tool, struct reader, tool);

	if (event->event_update.type == DEFERRED_CHAIN_UPDATE && (reader->wants & WANT_STACK))
		return reader__checkpoint(reader, deferred_chains__add(&reader->deferred, event) ?:
						  reader__hand_on_deferred(reader));
	if (!is_fact(event))
		return perf_event__process_event_update(tool, event, evlist);
	return reader__checkpoint(reader, reader->error ?: fact_queue__add(&reader->facts, event));
}

void reader__init_tool(struct perf_tool *tool)
{
	perf_tool__init(tool, /*ordered_events=*/true);
	perf_tool__drop_deferred_handler(tool);
	tool->ordering_requires_timestamps = true;
	tool->sample = on_sample;
	tool->mmap = on_mapping;
	tool->mmap2 = on_mapping;
	tool->comm = on_task;
	tool->fork = on_task;
	tool->exit = on_task;
	tool->lost = on_loss;
	tool->lost_samples = on_loss;
	tool->throttle = on_loss;
	tool->finished_round = on_round;
	tool->feature = on_feature;
	tool->event_update = on_update;
	tool->namespaces = perf_event__process_namespaces;
	tool->attr = perf_event__process_attr;
	tool->build_id = perf_event__process_build_id;
	tool->id_index = perf_event__process_id_index;
	tool->auxtrace_info = perf_event__process_auxtrace_info;
	tool->auxtrace = perf_event__process_auxtrace;
	tool->auxtrace_error = perf_event__process_auxtrace_error;
#ifdef HAVE_LIBTRACEEVENT
	tool->tracing_data = perf_event__process_tracing_data;
#endif
}
