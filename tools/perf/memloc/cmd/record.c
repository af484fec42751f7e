// SPDX-License-Identifier: GPL-2.0
/* Chooses the source of samples for 'perf mem record', and runs 'perf record' on it. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include "builtin.h"
#include "util/debug.h"
#include "util/mem-events.h"
#include "memloc/cmd/record.h"
#include "memloc/cmd/record_options.h"
#include "memloc/probe/probe.h"
#include "memloc/record/stream.h"

#define TIMER_EVENT	"cpu-clock"

/* The software events that come with a data address, by how their names start. */
static const char * const addressed_events[] = {
	"page-faults", "faults", "minor-faults", "major-faults", "mem:",
};

static struct {
	bool		hardware_chosen;
	const char	*event;		/* a software one that was chosen */
	bool		has_latency;
	struct words	rest;		/* for 'perf record' */
} command;

static void list_events(void)
{
	struct probe_result probe;

	fprintf(stderr, "%-13s%s\n", "timer", probe__timer_sampling(&probe) ? ": available" : "");
	if (!perf_mem_events_find_pmu() || perf_pmu__mem_events_init())
		exit(0);
}

bool mem_record__choose_event(const char *name)
{
	struct probe_result probe;
	const char *event = NULL;

	if (!strcmp(name, "list")) {
		list_events();
		return false;
	}

	if (!strcmp(name, "timer") || !strcmp(name, TIMER_EVENT))
		event = TIMER_EVENT;
	for (size_t i = 0; i < ARRAY_SIZE(addressed_events); i++) {
		if (strstarts(name, addressed_events[i]))
			event = name;
	}
	if (command.event || (event && command.hardware_chosen)) {
		pr_err("-e %s: 'perf mem record' takes one source of samples.\n", name);
		exit(-1);
	}
	command.event = event;
	command.hardware_chosen = !event;

	if (!event && !probe__hardware_sampling(&probe)) {
		pr_err("-e %s is not available; '-e list' shows what is.\n", name);
		probe_result__print_error(&probe);
		exit(-1);
	}
	return event;
}

int mem_record__parse(int argc, const char ***argv, const struct option *options,
		      const char * const *usage)
{
	unsigned int default_latency = perf_mem_events__loads_ldlat;
	int err;

	perf_mem_events__loads_ldlat = UINT_MAX;
	err = parse_mem_record_options(argc, *argv, options, usage, &command.rest);
	command.has_latency = perf_mem_events__loads_ldlat != UINT_MAX;
	if (!command.has_latency)
		perf_mem_events__loads_ldlat = default_latency;

	*argv = command.rest.list;
	return err ?: (int)command.rest.nr;
}

bool mem_record__uses_hardware(void)
{
	struct probe_result probe;

	return command.hardware_chosen || (!command.event && probe__hardware_sampling(&probe));
}

static int record(const struct mem_stream_request *request, int argc, const char **argv)
{
	/* cmd_record() reorders the words. */
	const char **shuffled = memdup(argv, (argc + 1) * sizeof(*argv));
	int status = -ENOMEM;

	mem_stream__request(request);
	if (shuffled)
		status = cmd_record(argc, shuffled);
	mem_stream__release();
	free(shuffled);
	return status;
}

int mem_record__run_hardware(int argc, const char **argv)
{
	return record(&(struct mem_stream_request){}, argc, argv);
}

int mem_record__run(const struct mem_record_opts *opts)
{
	const char *event = command.event ?: TIMER_EVENT;
	const struct mem_stream_request request = {
		.timer = !strcmp(event, TIMER_EVENT),
		.announce = !command.event,
		.ops = (opts->loads ? PERF_MEM_OP_LOAD : 0) |
		       (opts->stores ? PERF_MEM_OP_STORE : 0),
	};
	const char * const fixed[] = {
		"record", "-e", event, "--data", "--sample-cpu",
		opts->phys_addr ? "--phys-data" : NULL,
		opts->data_page_size ? "--data-page-size" : NULL,
		opts->all_user ? "--all-user" : NULL,
		opts->all_kernel ? "--all-kernel" : NULL,
		opts->cpu_list ? "--cpu" : NULL, opts->cpu_list,
	};
	struct words line = {};
	int err = 0;

	if (command.has_latency || (!request.timer && opts->loads != opts->stores)) {
		pr_err("%s cannot be used with %s: it takes PEBS, IBS or SPE.\n",
		       command.has_latency ? "--ldlat" : "-t/--type",
		       request.timer ? "the timer sampler" : event);
		return -EINVAL;
	}

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
		if (fixed[i])
			err = err ?: words__add(&line, "%s", fixed[i]);
	}
	for (size_t i = 0; i < command.rest.nr; i++)
		err = err ?: words__add(&line, "%s", command.rest.list[i]);

	err = err ?: record(&request, line.nr, line.list);
	words__exit(&line);
	return err;
}
