// SPDX-License-Identifier: GPL-2.0
/* Opens a recording, makes one pass over it, and sums up what that has shown. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/err.h>
#include <linux/sizes.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/session.h"
#include "util/symbol.h"
#include "memloc/compat.h"
#include "memloc/model/number_map.h"
#include "memloc/read/code_map.h"
#include "memloc/read/reader.h"
#include "memloc/read/reader_state.h"
#include "memloc/types/typer.h"

#define MAX_MAPPINGS	8000000
#define MAX_TASKS	4000000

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
	reader__intercept_samples(reader);
	memcpy(reader->given_caches, options->caches, sizeof(reader->given_caches));
	reader->recording.path = reader->data.path;
	reader->recording.filter = &reader->filter;
	reader->recording.declared = &reader->declared;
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
	declared_types__init(&reader->declared);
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
	recording->skipped_records = evlist__stats(reader->session->evlist)->nr_unknown_events;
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
	if (reader__settle_caches(reader))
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
	declared_types__exit(&reader->declared);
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
