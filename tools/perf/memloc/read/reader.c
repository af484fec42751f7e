// SPDX-License-Identifier: GPL-2.0
/* One pass over a recording: follows its mappings, and hands on each sample as an access. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/mman.h>
#include <linux/err.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include "util/auxtrace.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/session.h"
#include "util/symbol.h"
#include "util/tool.h"
#include "memloc/model/locator.h"
#include "memloc/model/number_map.h"
#include "memloc/model/region_facts.h"
#include "memloc/names/symbols.h"
#include "memloc/perfdata/mmap3_read.h"
#include "memloc/perfdata/newer.h"
#include "memloc/read/access_field.h"
#include "memloc/read/binaries.h"
#include "memloc/read/call_graph.h"
#include "memloc/read/code_map.h"
#include "memloc/read/deferred_chain.h"
#include "memloc/read/fact_queue.h"
#include "memloc/read/heap_reader.h"
#include "memloc/read/limit.h"
#include "memloc/read/read_ahead.h"
#include "memloc/read/reader.h"
#include "memloc/read/recorded_caches.h"
#include "memloc/types/typer.h"

#define MAX_MAPPINGS	8000000
#define MAX_TASKS	4000000
/* How long records wait for a fact that puts them in doubt, and how many of them. */
#define MAX_DOUBT_DELAY	(2 * NSEC_PER_SEC)
#define MAX_WAITING	250000

/**
 * struct reader - The state of the pass.
 * @recording: What consumers may know.
 * @tool: The handlers that perf's session calls.
 * @data: The file.
 * @itrace: How Arm SPE's trace is decoded to samples.
 * @session: perf's reader of the file.
 * @locator: The processes and their memory, as of the last record.
 * @ahead: Fetches what the next samples will need.
 * @binaries: Which build each executable file is.
 * @user_kallsyms: The path that the user gave for the kernel's symbols, or NULL.
 * @call_graph: The call stacks so far.
 * @deferred: The samples whose calls come in another record.
 * @facts: The facts that are not due yet.
 * @heap: The heap blocks and their sites.
 * @has_facts: Whether 'perf mem record' made the recording.
 * @finds_busiest: As in struct read_options.
 * @sampled_ops: The kinds of access that the recording says were sampled, or 0.
 * @page: The page size of an address that is about to be sampled.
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
	struct locator			locator;
	struct read_ahead		ahead;
	struct binaries			binaries;
	const char			*user_kallsyms;
	struct call_graph		call_graph;
	struct deferred_chains		deferred;
	struct fact_queue		facts;
	struct heap_reader		heap;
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

static int reader__flush(struct reader *reader)
{
	size_t nr = reader->nr_batched;

	reader->nr_batched = 0;
	return nr && !reader->error ? reader->consume(reader->batch, nr, reader->arg) : 0;
}

/* The views look at a sample's process and machine as they were at the time. */
static int reader__catch_up(struct reader *reader)
{
	int err = reader__flush(reader);

	return err || reader->error || !reader->catch_up ? err : reader->catch_up(reader->arg);
}

/* Applies the facts that precede the record of @sample. Returns whether to go on. */
static bool reader__advance(struct reader *reader, const struct perf_sample *sample)
{
	int err = reader->error ?: fact_queue__advance(&reader->facts, sample->time);

	if (err)
		reader__checkpoint(reader, err);
	return !err;
}

static int reader__set_up(struct reader *reader, const struct fact *fact)
{
	struct setup_fact setup;
	int err;

	fact__numbers(fact, &setup, sizeof(setup));
	if (!is_power_of_2(setup.page_size) || setup.page_size < SZ_4K || setup.page_size > SZ_1M) {
		pr_err("The recording is damaged: its page size is none that Linux has.\n");
		return -EINVAL;
	}
	err = reader__catch_up(reader);
	if (err)
		return err;
	reader->recording.page_size = setup.page_size;
	reader->has_facts = true;
	reader->sampled_ops = setup.ops;
	return 0;
}

static int reader__apply_fact(struct fact_queue *queue, const struct fact *fact)
{
	struct reader *reader = container_of(queue, struct reader, facts);

	switch ((int)fact->kind) {
	case FACT_HARDWARE:
		fact__numbers(fact, &reader->recording.hardware, sizeof(struct hardware));
		return recording__settle_caches(&reader->recording, reader->given_caches);
	case FACT_CACHE:
		return recording__add_cache(&reader->recording, fact);
	case FACT_PAGE_SIZE:
		fact__numbers(fact, &reader->page, sizeof(reader->page));
		return 0;
	case FACT_SETTINGS:
		scnprintf(reader->recording.settings, sizeof(reader->recording.settings), "%.*s",
			  (int)fact->nr_bytes, (const char *)fact->bytes);
		return 0;
	case FACT_RUN:
		fact__numbers(fact, &reader->recording.run, sizeof(struct run_fact));
		return 0;
	case FACT_DETACHED:
		reader->recording.detached++;
		return 0;
	case FACT_BINARY:
	case FACT_KERNEL:
		return binaries__apply(&reader->binaries, fact, &reader->locator.regions.objects);
	case FACT_SETUP:
		return reader__set_up(reader, fact);
	default:
		return regions__apply_fact(&reader->locator.regions, fact) ?:
		       heap_reader__apply(&reader->heap, fact, &reader->locator,
					  reader->recording.machine);
	}
}

/* A pipe brings its events as records, so they are not known when it is opened. */
static void reader__note_events(struct reader *reader)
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

static int reader__hand_on_deferred(struct reader *reader)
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

static struct space *reader__space(struct reader *reader, u32 pid)
{
	return spaces__find(&reader->locator.regions.vmas, pid);
}

static int reader__sample(struct reader *reader, const struct perf_sample *sample,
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
				   ++task->process->samples))
		return -ENOMEM;
	if (reader->page.size && reader->page.addr == access->addr) {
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
		access__find_field(access, sample, reader->recording.typer);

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

static int on_sample(const struct perf_tool *tool, union perf_event *event __maybe_unused,
		     struct perf_sample *sample, struct evsel *evsel, struct machine *machine)
{
	struct reader *reader = container_of(tool, struct reader, tool);

	if (!reader__advance(reader, sample))
		return 0;
	read_ahead__advance(&reader->ahead, &reader->session->ordered_events,
			    evsel->core.attr.sample_type, &reader->locator);
	return reader__checkpoint(reader, reader__sample(reader, sample, evsel, machine));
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

/* The session would keep all that it has decompressed. The queue has copies of its own. */
static int on_round(const struct perf_tool *tool, union perf_event *event,
		    struct ordered_events *queue)
{
	const struct reader *reader = container_of(tool, struct reader, tool);
	struct decomp_data *data = reader->session->active_decomp;

	while (queue->copy_on_queue && data->decomp != data->decomp_last) {
		struct decomp *done = data->decomp;

		data->decomp = done->next;
		munmap(done, done->mmap_len);
	}
	if (!tool->ordered_events || reader__awaits_doubts(reader, queue))
		return 0;
	return perf_event__process_finished_round(tool, event, queue);
}

static int on_feature(struct perf_session *session, union perf_event *event)
{
	struct reader *reader = container_of(session->tool, struct reader, tool);

	reader__checkpoint(reader, reader__catch_up(reader));
	/* That one marks the end of a pipe's features. */
	if (reader->error || event->feat.feat_id >= HEADER_LAST_FEATURE)
		return 0;
	return perf_event__process_feature(session, event);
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

static int reader__open(struct reader *reader, const struct read_options *options)
{
	struct perf_session *session = perf_session__new(&reader->data, &reader->tool);

	if (IS_ERR(session)) {
		/* Under ssh or cron, that comes as a surprise. */
		if (!strcmp(options->input, "-"))
			pr_err("That was standard input, which is read when it is a pipe. For a file, add -i perf.data.\n");
		return -EINVAL;
	}
	reader->session = session;
	memcpy(reader->given_caches, options->caches, sizeof(reader->given_caches));
	reader->recording.path = reader->data.path;
	reader->recording.filter = &reader->filter;
	reader->recording.heap = &reader->heap;
	reader->recording.env = &session->header.env;
	reader->recording.machine = &session->machines.host;
	reader->recording.binaries = &reader->binaries;
	session->itrace_synth_opts = &reader->itrace;
	if (perf_header__has_feat(&session->header, HEADER_COMPRESSED))
		ordered_events__set_copy_on_queue(&session->ordered_events, true);
	if (zstd_init(&session->zstd_data, 0) < 0 ||
	    binaries__init(&reader->binaries, &session->machines.host, reader->data.path))
		return -ENOMEM;

	/* libdebuginfod then shows what the report is waiting for. */
	if (isatty(STDERR_FILENO) && !quiet)
		setenv("DEBUGINFOD_PROGRESS", "1", /*overwrite=*/0);
	symbol_conf.force = options->force;
	symbol_conf.try_vmlinux_path = !symbol_conf.vmlinux_name;
	if (symbol__init(&session->header.env) < 0)
		return -EINVAL;
	return filter__init(&reader->filter, &options->filter, session);
}

struct reader *reader__new(const struct read_options *options)
{
	struct reader *reader = malloc(sizeof(*reader));
	int err;

	if (!reader)
		return ERR_PTR(-ENOMEM);
	*reader = (struct reader){
		/* With no setup fact. On a kernel with larger pages, these are parts of pages. */
		.recording.page_size = SZ_4K,
		.data = { .path = options->input, .mode = PERF_DATA_MODE_READ,
			  .force = options->force },
		.finds_busiest = options->finds_busiest,
		.user_kallsyms = symbol_conf.kallsyms_name,
		.itrace = { .set = true, .mem = true, .default_no_sample = true },
	};
	limit__init(&reader->max_mappings, "mappings", "mem.max-mappings", MAX_MAPPINGS);
	limit__init(&reader->max_tasks, "processes and threads", "mem.max-processes", MAX_TASKS);
	locator__init(&reader->locator, end_of_bss);
	number_map__init(&reader->recording.busiest.code);
	heap_reader__init(&reader->heap);
	call_graph__init(&reader->call_graph);
	deferred_chains__init(&reader->deferred);
	fact_queue__init(&reader->facts, reader__apply_fact);
	reader__init_tool(&reader->tool);

	err = reader__open(reader, options);
	if (!err)
		return reader;
	reader__delete(reader);
	return ERR_PTR(err);
}

const struct recording *reader__recording(const struct reader *reader)
{
	return &reader->recording;
}

/* The main event is the timer, or one that tells levels, or one that measures cost. */
static int source__rank(const struct source *source)
{
	if (!source__can_judge(source))
		return 0;
	return source__measures_time(source) ? 3 : source__tells_levels(source) ? 2 : 1;
}

static bool source__outranks(const struct source *a, const struct source *b)
{
	return source__rank(a) != source__rank(b) ? source__rank(a) > source__rank(b) :
						    a->with_address > b->with_address;
}

static void reader__sum_up(struct reader *reader)
{
	struct recording *recording = &reader->recording;

	reader__note_events(reader);
	typer__finish(recording->typer);
	/* A program can end before its first sample. */
	recording->has_addresses = !recording->sources && recording->sample_type;
	recording__for_each_source(source, recording) {
		recording->has_addresses |= source->gives_addresses;
		if (!recording->main_source || source__outranks(source, recording->main_source))
			recording->main_source = source;
	}
	recording->shortened_stacks = reader->call_graph.stacks.nr_shortened;
	recording->cut_short = reader->session->header.cut_short;
	recording->sees_unmaps = reader->locator.regions.sees_unmaps;
	recording->sees_moves = reader->locator.regions.sees_moves;
	recording->lost += max(reader->lost_in_ring, reader->lost_by_count);
	recording->skipped_records = reader->session->evlist->stats.nr_unknown_events;
}

/*
 * perf has one path for kallsyms, and reads it when it first needs a name. If this recording
 * has brought its own, read that now, so that the next recording cannot get these names.
 */
static void reader__settle_kernel_names(struct reader *reader)
{
	struct map *kernel = machine__kernel_map(reader->recording.machine);

	if (kernel && symbol_conf.kallsyms_name != reader->user_kallsyms)
		map__load(kernel);
	symbol_conf.kallsyms_name = reader->user_kallsyms;
}

void reader__before_changes(struct reader *reader, int (*catch_up)(void *arg))
{
	reader->catch_up = catch_up;
}

void reader__bound_stacks(struct reader *reader, u64 room)
{
	reader->call_graph.stacks.room = room;
}

int reader__read(struct reader *reader, unsigned int wants, access_consumer_t consume, void *arg)
{
	int err;

	reader->wants = wants | (reader->filter.typed.types ? WANT_FIELD : 0);
	reader->recording.typer = typer__new(reader->recording.machine);
	if (!reader->recording.typer)
		return -ENOMEM;
	reader->consume = consume;
	reader->arg = arg;
	if (recording__settle_caches(&reader->recording, reader->given_caches))
		return -ENOMEM;
	err = perf_session__process_events(reader->session);
	if (reader->error)
		return reader->error;
	if (err) {
		pr_err("Cannot read %s to its end, so there is no report.\n", reader->data.path);
		return -EINVAL;
	}
	deferred_chains__finish(&reader->deferred);
	err = reader__hand_on_deferred(reader);
	if (err)
		return err;
	reader__sum_up(reader);
	reader__settle_kernel_names(reader);
	return reader__catch_up(reader) ?: fact_queue__advance(&reader->facts, UINT64_MAX);
}

void reader__delete(struct reader *reader)
{
	while (reader->recording.sources) {
		struct source *source = reader->recording.sources;

		reader->recording.sources = source->next;
		source->evsel->priv = NULL;
		free(source);
	}
	typer__delete(reader->recording.typer);
	caches__exit(&reader->recording.caches);
	filter__exit(&reader->filter);
	heap_reader__exit(&reader->heap);
	fact_queue__exit(&reader->facts);
	deferred_chains__exit(&reader->deferred);
	call_graph__exit(&reader->call_graph);
	symbol_conf.kallsyms_name = reader->user_kallsyms;
	hashmap__clear(&reader->recording.busiest.code);
	binaries__exit(&reader->binaries);
	locator__exit(&reader->locator);
	if (reader->session) {
		zstd_fini(&reader->session->zstd_data);
		perf_session__delete(reader->session);
	}
	free(reader);
}
