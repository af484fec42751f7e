// SPDX-License-Identifier: GPL-2.0
/* One pass over a recording: follows its mappings, and hands on each sample as an access. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <linux/err.h>
#include "util/config.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/session.h"
#include "util/srcline.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "memloc/perfdata/mmap3_read.h"
#include "memloc/read/reader.h"

#define MAX_MAPPINGS	8000000
#define MAX_TASKS	4000000

static int limit__config(const char *variable, const char *value, void *arg)
{
	struct limit *limit = arg;

	if (strcmp(variable, limit->variable))
		return 0;
	return perf_config_u64(&limit->max, variable, value);
}

void limit__configure(struct limit *limit)
{
	perf_config(limit__config, limit);
}

int limit__check(const struct limit *limit, u64 count)
{
	if (count <= limit->max)
		return 0;
	pr_err("The report needs more than %" PRIu64 " %s, which is its limit.\n"
	       "Record less, or raise the limit with: perf config %s=NUMBER\n",
	       limit->max, limit->what, limit->variable);
	return -E2BIG;
}

/* Ends the pass at an error. Returning it would have the session blame the record. */
static int reader__checkpoint(struct reader *reader, int err)
{
	if (!reader->error)
		reader->error = err ?:
			limit__check(&reader->max_mappings,
				     locator__nr_mappings(&reader->locator)) ?:
			limit__check(&reader->max_tasks, reader->locator.nr_tasks);
	if (reader->error)
		session_done = 1;
	return 0;
}

static int reader__flush(struct reader *reader)
{
	size_t nr = reader->nr_batched;

	reader->nr_batched = 0;
	return nr && !reader->error ? reader->deliver(reader, reader->batch, nr) : 0;
}

static struct source *reader__source(struct reader *reader, struct evsel *evsel)
{
	struct source **link = &reader->sources, *source = evsel->priv;

	if (source)
		return source;
	source = source__new(reader->session, evsel);
	if (!source)
		return NULL;
	source->index = evsel->core.idx;
	while (*link && (*link)->index < source->index)
		link = &(*link)->next;
	source->next = *link;
	*link = source;
	evsel->priv = source;
	return source;
}

static int reader__sample(struct reader *reader, const struct perf_sample *sample,
			  struct evsel *evsel, struct machine *machine)
{
	struct source *source = reader__source(reader, evsel);
	struct task *task = locator__findnew_task(&reader->locator, sample->pid, sample->tid);
	struct access *access = sample->addr ? &reader->batch[reader->nr_batched] : NULL;
	int passes;

	if (!source || !task)
		return -ENOMEM;
	if (access) {
		access__init(access, source, sample);
		access->task = task;
		if (locator__find_data(&reader->locator, machine, sample, &access->place))
			return -ENOMEM;
	} else if (source->kind == SOURCE_TIMER && timer_sample__addr_reason(sample->data_src)) {
		source->gives_addresses = true;
	}

	passes = filter__passes(&reader->filter, source, sample, task, access);
	if (passes <= 0) {
		reader->filtered++;
		return passes;
	}
	if (access && reader->filter.ops && !(access->ops & reader->filter.ops)) {
		access->other_type = true;
		reader->filtered++;
	} else {
		source__count(source, sample, access);
	}
	if (!access)
		return 0;

	if (access->place.object && !access->other_type) {
		enum object_identity identity = access->place.object->identity;

		reader->uncertain += identity == IDENTITY_UNCERTAIN;
		reader->weakly_identified += identity == IDENTITY_BUILD_ID ||
					     identity == IDENTITY_PATH;
	}
	if (reader->needs_site)
		access->site = locator__find_code(&reader->locator, machine, sample);
	return ++reader->nr_batched == ACCESS_BATCH ? reader__flush(reader) : 0;
}

/* The session's queue is a list that soon lies all over the heap. */
static void prefetch_queue(const struct ordered_events *queue)
{
	const struct list_head *next = queue->events.next->next;

	if (next == &queue->events)
		return;
	__builtin_prefetch(next->next, 1);
	__builtin_prefetch(list_entry(next, struct ordered_event, list)->event);
}

static int on_sample(const struct perf_tool *tool, union perf_event *event __maybe_unused,
		     struct perf_sample *sample, struct evsel *evsel, struct machine *machine)
{
	struct reader *reader = container_of(tool, struct reader, tool);

	if (reader->error)
		return 0;
	prefetch_queue(&reader->session->ordered_events);
	return reader__checkpoint(reader, reader__sample(reader, sample, evsel, machine));
}

/*
 * perf finds the right file for a mapping's symbols. Its list of maps then stays
 * empty, as it takes quadratic time to fill and the locator has its own.
 */
static struct map *take_map(struct machine *machine, const struct perf_record_mmap *record)
{
	struct thread *thread = machine__find_thread(machine, record->pid, record->tid);
	struct maps *maps = thread ? thread__maps(thread) : NULL;
	struct map *map = maps ? maps__find(maps, record->start) : NULL;

	if (map)
		maps__remove(maps, map);
	thread__put(thread);
	return map;
}

static int on_mapping(const struct perf_tool *tool, union perf_event *event,
		      struct perf_sample *sample, struct machine *machine)
{
	struct reader *reader = container_of(tool, struct reader, tool);
	bool old = event->header.type == PERF_RECORD_MMAP;
	bool executable = old ? !(event->header.misc & PERF_RECORD_MISC_MMAP_DATA) :
				event->mmap2.prot & PROT_EXEC;
	bool kernel = sample->cpumode == PERF_RECORD_MISC_KERNEL;
	struct map *code;
	int err;

	if (reader->error || sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    sample->cpumode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	if (kernel || executable) {
		err = old ? perf_event__process_mmap(tool, event, sample, machine) :
			    perf_event__process_mmap2(tool, event, sample, machine);
		if (err || kernel)
			return err;
	}

	code = executable ? take_map(machine, &event->mmap) : NULL;
	err = locator__mapping_event(&reader->locator, mmap3__original(event, sample),
				     sample->time == -1ULL ? 0 : sample->time, code);
	map__put(code);
	return reader__checkpoint(reader, err);
}

static int on_task(const struct perf_tool *tool, union perf_event *event,
		   struct perf_sample *sample, struct machine *machine)
{
	struct reader *reader = container_of(tool, struct reader, tool);

	/* The views look at a sample's process as it was at the time. */
	reader__checkpoint(reader, reader__flush(reader));
	if (reader->error)
		return 0;
	return machine__process_event(machine, event, sample) ?:
	       reader__checkpoint(reader, locator__task_event(&reader->locator, event));
}

static int on_loss(const struct perf_tool *tool, union perf_event *event,
		   struct perf_sample *sample, struct machine *machine __maybe_unused)
{
	struct reader *reader = container_of(tool, struct reader, tool);

	if (event->header.type == PERF_RECORD_THROTTLE)
		reader->throttled++;
	else if (event->header.type == PERF_RECORD_LOST)
		reader->lost_in_ring += event->lost.lost;
	else if (event->header.misc & PERF_RECORD_MISC_LOST_SAMPLES_BPF)
		return 0;	/* dropped on purpose, by the user's filter */
	else if (!sample->time)
		reader->lost_by_count += event->lost_samples.lost;
	else
		reader->lost_by_hardware += event->lost_samples.lost;
	return 0;
}

/* The session would keep all that it has decompressed. The queue has copies of its own. */
static int on_round(const struct perf_tool *tool, union perf_event *event,
		    struct ordered_events *queue)
{
	struct decomp_data *data = container_of(tool, struct reader, tool)->session->active_decomp;

	while (queue->copy_on_queue && data->decomp != data->decomp_last) {
		struct decomp *done = data->decomp;

		data->decomp = done->next;
		munmap(done, done->mmap_len);
	}
	return tool->ordered_events ? perf_event__process_finished_round(tool, event, queue) : 0;
}

static int on_feature(struct perf_session *session, union perf_event *event)
{
	/* That one marks the end of a pipe's features. */
	if (event->feat.feat_id >= HEADER_LAST_FEATURE)
		return 0;
	return perf_event__process_feature(session, event);
}

static void reader__init_tool(struct perf_tool *tool)
{
	perf_tool__init(tool, /*ordered_events=*/true);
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
	tool->namespaces = perf_event__process_namespaces;
	tool->attr = perf_event__process_attr;
	tool->event_update = perf_event__process_event_update;
	tool->build_id = perf_event__process_build_id;
	tool->id_index = perf_event__process_id_index;
	tool->auxtrace_info = perf_event__process_auxtrace_info;
	tool->auxtrace = perf_event__process_auxtrace;
	tool->auxtrace_error = perf_event__process_auxtrace_error;
#ifdef HAVE_LIBTRACEEVENT
	tool->tracing_data = perf_event__process_tracing_data;
#endif
}

int reader__open(struct reader *reader, const struct analysis_options *options)
{
	struct perf_session *session;

	*reader = (struct reader){
		.data = { .path = options->input, .mode = PERF_DATA_MODE_READ,
			  .force = options->force },
		/* Arm SPE's samples are decoded from a trace. */
		.itrace = { .set = true, .mem = true, .default_no_sample = true },
		.max_mappings = { "mappings", "mem.max-mappings", MAX_MAPPINGS },
		.max_tasks = { "processes and threads", "mem.max-processes", MAX_TASKS },
	};
	limit__configure(&reader->max_mappings);
	limit__configure(&reader->max_tasks);
	locator__init(&reader->locator);
	reader__init_tool(&reader->tool);

	session = perf_session__new(&reader->data, &reader->tool);
	if (IS_ERR(session)) {
		/* Under ssh or cron, that comes as a surprise. */
		if (!strcmp(options->input, "-"))
			pr_err("That was standard input, which is read when it is a pipe. For a file, add -i perf.data.\n");
		return -EINVAL;
	}
	reader->session = session;
	session->itrace_synth_opts = &reader->itrace;
	if (perf_header__has_feat(&session->header, HEADER_COMPRESSED))
		ordered_events__set_copy_on_queue(&session->ordered_events, true);
	if (zstd_init(&session->zstd_data, 0) < 0)
		return -ENOMEM;

	/* The default is a second, after which a busy machine would lose source lines. */
	addr2line_timeout_ms = max(addr2line_timeout_ms, 60000);
	symbol_conf.force = options->force;
	symbol_conf.try_vmlinux_path = !symbol_conf.vmlinux_name;
	if (symbol__init(&session->header.env) < 0)
		return -EINVAL;
	return filter__init(&reader->filter, &options->filter, session);
}

int reader__read(struct reader *reader)
{
	int err = perf_session__process_events(reader->session);

	if (reader->error)
		return reader->error;
	if (err) {
		pr_err("Cannot read %s to its end, so there is no report.\n", reader->data.path);
		return -EINVAL;
	}
	return reader__flush(reader);
}

void reader__close(struct reader *reader)
{
	while (reader->sources) {
		struct source *source = reader->sources;

		reader->sources = source->next;
		source->evsel->priv = NULL;
		free(source);
	}
	filter__exit(&reader->filter);
	locator__exit(&reader->locator);
	if (reader->session) {
		zstd_fini(&reader->session->zstd_data);
		perf_session__delete(reader->session);
	}
}
