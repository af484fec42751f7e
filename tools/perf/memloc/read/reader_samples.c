// SPDX-License-Identifier: GPL-2.0
/* Makes an access of each sample, and hands those that pass the filters on in batches. */
#include <errno.h>
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"
#include "memloc/names/symbols.h"
#include "memloc/read/access_field.h"
#include "memloc/read/code_map.h"
#include "memloc/read/reader_state.h"

static int reader__flush(struct reader *reader)
{
	size_t nr = reader->nr_batched;

	reader->nr_batched = 0;
	return nr && !reader->error ? reader->consume(reader->batch, nr, reader->arg) : 0;
}

/* The views look at a sample's process and machine as they were at the time. */
int reader__catch_up(struct reader *reader)
{
	int err = reader__flush(reader);

	return err || reader->error || !reader->catch_up ? err : reader->catch_up(reader->arg);
}

/* A pipe brings its events as records, so they are not known when it is opened. */
void reader__note_events(struct reader *reader)
{
	struct evsel *evsel;

	evlist__for_each_entry(reader->session->evlist, evsel) {
		u64 fields = evsel->core.attr.sample_type;

		if ((fields & PERF_SAMPLE_ADDR) && !evsel__is_dummy_event(evsel))
			reader->recording.sample_type |= fields;
	}
}

static struct source *reader__source(struct reader *reader, struct evsel *evsel)
{
	struct source **link = &reader->recording.sources, *source = evsel->priv;

	if (source)
		return source;
	source = source__new(reader->session, evsel, reader->sampled_ops);
	if (!source)
		return NULL;
	while (*link && (*link)->index < source->index)
		link = &(*link)->next;
	source->next = *link;
	*link = source;
	evsel->priv = source;
	reader__note_events(reader);
	return source;
}

static void reader__count(struct reader *reader, const struct access *access,
			  const struct perf_sample *sample)
{
	const struct object *object = access->place.object;

	access__count(access, sample);
	if (!object)
		return;
	reader->recording.uncertain += object->identity == IDENTITY_UNCERTAIN;
	reader->recording.weakly_identified += object->identity == IDENTITY_BUILD_ID ||
					       object->identity == IDENTITY_PATH;
}

/* Hands on the access that is next in the batch. */
static int reader__hand_on(struct reader *reader, const struct perf_sample *sample)
{
	if ((reader->wants & WANT_STACK) &&
	    call_graph__resolve(&reader->call_graph, &reader->locator, reader->recording.machine,
				sample, &reader->batch[reader->nr_batched]))
		return -ENOMEM;
	return ++reader->nr_batched == ACCESS_BATCH ? reader__flush(reader) : 0;
}

int reader__hand_on_deferred(struct reader *reader)
{
	struct deferred_access *held;
	int err = 0;

	while (!err && (held = reader->deferred.ready)) {
		reader->batch[reader->nr_batched] = held->access;
		err = reader__hand_on(reader, &(struct perf_sample){
			.pid = held->access.task->process->pid,
			.callchain = held->chain,
		});
		deferred_chains__pop(&reader->deferred);
	}
	return err;
}

int reader__sample(struct reader *reader, const struct perf_sample *sample,
		   struct evsel *evsel, struct machine *machine)
{
	struct source *source = reader__source(reader, evsel);
	struct task *task = tasks__findnew(&reader->locator.tasks, sample->pid, sample->tid);
	struct access *access = &reader->batch[reader->nr_batched];
	int verdict, held = 0;
	u64 offset;

	if (!source || !task)
		return -ENOMEM;
	access__init(access, source, sample);
	access->task = task;
	if (reader->finds_busiest &&
	    busiest_program__count(&reader->recording.busiest, reader__space(reader, sample->pid),
				   task->process))
		return -ENOMEM;
	if (reader->page.size && reader->page.addr == access__data(access)) {
		access->page_size = reader->page.size;
		reader->page.size = 0;
	}
	if (access__data(access) && locator__find_data(&reader->locator, machine, sample,
						       access__data(access), &access->place))
		return -ENOMEM;
	access__settle_position(access, &reader->locator, machine);
	if (heap_reader__find_block(&reader->heap, access))
		return -ENOMEM;
	if ((reader->wants & (WANT_CODE | WANT_FIELD | WANT_STACK)) || reader->heap.was_recorded)
		access->code = locator__find_code(&reader->locator, machine, sample->pid,
						  sample->cpumode, sample->ip);
	if (reader->heap.was_recorded && access__is_heap_overhead(access)) {
		source->overhead_samples++;
		source->overhead_period += access->period;
		return 0;
	}
	source->unfiltered_period += access->period;
	if (reader->wants & WANT_FIELD)
		access__find_field(access, sample, &reader->recording, &reader->locator);

	verdict = filter__judge(&reader->filter, access);
	if (verdict < 0)
		return verdict;
	if (verdict == FILTER_KEEP)
		reader__count(reader, access, sample);
	else
		reader->recording.filtered++;
	access->hidden = verdict == FILTER_HIDE;
	if (verdict == FILTER_DROP || !access__is_wanted(access, reader->wants))
		return 0;

	if (reader->wants & WANT_VARIABLE)
		access->variable = variable_at(machine, access->place.object,
					       access->place.position, &offset);
	if (reader->wants & WANT_STACK)
		held = deferred_chains__hold(&reader->deferred, access, sample->callchain);
	if (held)
		return held < 0 ? held : reader__hand_on_deferred(reader);
	return reader__hand_on(reader, sample);
}
