// SPDX-License-Identifier: GPL-2.0
/* Chooses the source of samples for 'perf mem record', and runs 'perf record' on it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include <subcmd/parse-options.h>
#include "util/debug.h"
#include "util/levenshtein.h"
#include "util/mem-events.h"
#include "util/strbuf.h"
#include "memloc/cmd/record.h"
#include "memloc/probe/probe.h"
#include "memloc/record/rlimits.h"
#include "memloc/record/stream.h"
#include "memloc/runtime/script.h"
#include "memloc/runtime/shell.h"

#define TIMER_EVENT	"cpu-clock"
/* The bit for stores in the value of -t, as 'perf mem' parses it. */
#define TYPE_STORE	0x2

/* The software events that come with a data address, by how their names start. */
static const char * const addressed_events[] = {
	"page-faults", "faults", "minor-faults", "major-faults", "mem:",
};

static void list_events(void)
{
	struct probe_result probe;

	fprintf(stderr, "%-13s%s\n", "timer", probe__timer_sampling(&probe) ? ": available" : "");
	if (!perf_mem_events_find_pmu() || perf_pmu__mem_events_init())
		exit(0);
}

static const struct option *hardware_option(const struct mem_record *command, char letter)
{
	const struct option *option = command->hardware_options;

	while (option->short_name != letter)
		option = option->type == OPTION_END ? option->parent : option + 1;
	return option;
}

static int choose_hardware_event(const struct mem_record *command, const char *name)
{
	const struct option *option = hardware_option(command, 'e');

	return option->callback(option, name, /*unset=*/0);
}

/* perf takes any part of a hardware event's name. This knows those of other machines too. */
static bool may_be_hardware(const char *name)
{
	return strstr("ldlat-loads,ldlat-stores,mem-ldst,spe-load,spe-store,spe-ldst", name) ||
	       strchr(name, ',') || strstarts(name, "mem-");
}

static void refuse_unknown_event(const char *name)
{
	static const char * const sources[] = {
		"timer", "page-faults", "minor-faults", "major-faults", "list",
	};

	pr_err("-e %s: there is no such source of samples.\n", name);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (levenshtein(name, sources[i], 1, 1, 1, 1) <= 2) {
			pr_err("Did you mean '%s'?\n", sources[i]);
			exit(-1);
		}
	}
	pr_err("Choose timer, minor-faults, major-faults, mem:ADDRESS, or one from '-e list'.\n");
	exit(-1);
}

static int choose_event(const struct option *option, const char *name, int unset)
{
	struct mem_record *command = option->value;
	struct probe_result probe;
	const char *event = NULL;

	if (unset)
		return -1;
	if (!strcmp(name, "list")) {
		list_events();
		return choose_hardware_event(command, name);
	}

	if (!strcmp(name, "timer") || !strcmp(name, TIMER_EVENT))
		event = TIMER_EVENT;
	for (size_t i = 0; i < ARRAY_SIZE(addressed_events); i++) {
		if (strstarts(name, addressed_events[i]))
			event = name;
	}
	if (command->event || (event && command->hardware_chosen)) {
		pr_err("-e %s: 'perf mem record' takes one source of samples. --with-timer adds the timer to PEBS or IBS.\n",
		       name);
		exit(-1);
	}
	command->event = event;
	command->hardware_chosen = !event;
	if (event)
		return 0;

	if (!may_be_hardware(name))
		refuse_unknown_event(name);
	if (!probe__hardware_sampling(&probe)) {
		pr_err("-e %s is not available; '-e list' shows what is.\n", name);
		probe_result__print_error(&probe);
		exit(-1);
	}
	return choose_hardware_event(command, name);
}

static int choose_latency(const struct option *option, const char *cycles, int unset)
{
	struct mem_record *command = option->value;
	char *end = NULL;

	/* Finding an IBS PMU resets the latency to its default, so that must come first. */
	perf_mem_events_find_pmu();
	command->has_latency = true;
	perf_mem_events__loads_ldlat = unset ? 0 : strtoul(cycles, &end, 10);
	if (unset || (*cycles != '-' && !*end))
		return 0;
	pr_err("--ldlat takes a number of cycles, not '%s'.\n", cycles);
	return -1;
}

/* Probing takes time, so this is asked only where the answer may show. */
static bool wants_help_for_timer(int argc, const char **argv)
{
	bool help = false, chosen = false, timer = false;
	struct probe_result probe;

	for (int i = 0; i < argc && !help; i++) {
		help = !strcmp(argv[i], "-h") || !strcmp(argv[i], "--help");
		chosen |= strstarts(argv[i], "-e") || strstarts(argv[i], "--event");
		timer |= !!strstr(argv[i], "timer");
	}
	return help && (chosen ? timer : !probe__hardware_sampling(&probe));
}

int mem_record__parse(struct mem_record *command, int argc, const char ***argv,
		      const struct option *options, const char * const *usage)
{
	/* These take the place of any in @options with the same name. */
	const struct option own[] = {
		OPT_CALLBACK('e', "event", command, "event",
			     "source of samples; '-e list' shows those that are available",
			     choose_event),
		OPT_CALLBACK(0, "ldlat", command, "n", "mem-loads latency", choose_latency),
		OPT_BOOLEAN(0, "with-timer", &command->with_timer,
			    "sample with the timer beside PEBS or IBS, for seconds"),
		OPT_BOOLEAN(0, "heap", &command->heap,
			    "follow the command's allocations, for '--by alloc'"),
		OPT_BOOLEAN(0, "children", &command->children,
			    "with -p PID, also record its descendants that are running already"),
		OPT_BOOLEAN(0, "no-trace-calls", &command->no_calls,
			    "follow mappings through /proc, without tracing system calls"),
		OPT_PARENT(options)
	};
	int length;

	*command = (struct mem_record){ .hardware_options = options };
	length = rlimits__check_descriptors() ?:
		 parse_mem_record_options(argc, *argv, own, wants_help_for_timer(argc, *argv),
					  usage, &command->words, &command->rest);
	if (length > 0)
		command->program = command->rest.list[command->rest.nr - length];
	*argv = command->rest.list;
	return length < 0 ? length : (int)command->rest.nr;
}

bool mem_record__uses_hardware(const struct mem_record *command)
{
	int *type = hardware_option(command, 't')->value;
	struct probe_result probe;

	if (command->hardware_chosen)
		return true;
	if (command->event || !probe__hardware_sampling(&probe))
		return false;
	if (!(*type & TYPE_STORE) || probe__hardware_stores(&probe))
		return true;
	if (*type == TYPE_STORE)
		return false;
	pr_warning("This CPU samples loads only. '-e timer' sees stores too.\n");
	*type &= ~TYPE_STORE;
	return true;
}

static void print_for_shell(const char *word)
{
	struct strbuf quoted = STRBUF_INIT;

	if (!shell__quote(&quoted, word))
		fputs(quoted.buf, stderr);
	strbuf_release(&quoted);
}

static void name_next_command(const char *path)
{
	struct stat st;
	bool exists = !stat(path, &st);

	if (exists && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
		return;
	/* The perf in $PATH may be the distribution's. */
	fputs("Next: ", stderr);
	print_for_shell(program_invocation_name);
	fputs(" mem report --summary", stderr);
	if (!exists || strcmp(path, "perf.data")) {
		fputs(" -i ", stderr);
		print_for_shell(path);
	}
	/* --switch-output and --timestamp-filename have renamed it. */
	fputs(exists ? "\n" : ".TIMESTAMP\n", stderr);
}

static int record(struct mem_record *command, const struct mem_source *source, int argc,
		  const char **argv)
{
	/* 'perf record' reorders the words. */
	const char **shuffled = memdup(argv, (argc + 1) * sizeof(*argv));
	struct mem_source whole = *source;
	struct mem_stream *stream;
	int status = -ENOMEM;

	whole.python = python__lists_functions(argv);
	stream = mem_stream__new(&whole, command->program, command->heap);
	if (shuffled && stream)
		status = cmd_record_through(stream, argc, shuffled);
	if (status >= 0 && !quiet && mem_stream__path(stream))
		name_next_command(mem_stream__path(stream));
	mem_stream__delete(stream);
	free(shuffled);
	word_list__exit(&command->rest);
	word_list__exit(&command->words);
	return status;
}

static unsigned int ops(bool loads, bool stores)
{
	return (loads ? PERF_MEM_OP_LOAD : 0) | (stores ? PERF_MEM_OP_STORE : 0);
}

int mem_record__run_hardware(struct mem_record *command, int argc, const char **argv)
{
	bool both = perf_mem_record[PERF_MEM_EVENTS__LOAD_STORE];
	const struct mem_source source = {
		.timer = command->with_timer,
		.hardware = true,
		.children = command->children,
		.no_calls = command->no_calls,
		.ops = ops(both || perf_mem_record[PERF_MEM_EVENTS__LOAD],
			   both || perf_mem_record[PERF_MEM_EVENTS__STORE]),
	};
	struct word_list line = {};
	int err = 0;

	/* As with the timer, a recording has all that the views need. */
	for (int i = 0; i < argc; i++) {
		bool is_own = i < argc - (int)command->rest.nr;

		err = err ?: word_list__add(&line, "%s", argv[i]);
		if (!i)
			err = err ?: word_list__add(&line, "--sample-cpu");
		/* The stream takes the first event for the timer. */
		if (!i && command->with_timer)
			err = err ?: word_list__add(&line, "--event=" TIMER_EVENT);
		if (is_own && !strcmp(argv[i], "--phys-data") && probe__page_sizes())
			err = err ?: word_list__add(&line, "--data-page-size");
	}
	err = err ?: record(command, &source, line.nr, line.list);
	word_list__exit(&line);
	return err;
}

int mem_record__run(struct mem_record *command, const struct mem_record_opts *opts)
{
	const char *event = command->event ?: TIMER_EVENT;
	bool timer = !strcmp(event, TIMER_EVENT);
	const struct mem_source source = {
		.timer = timer,
		.announce = !command->event,
		.children = command->children,
		.no_calls = command->no_calls,
		.ops = timer ? ops(opts->loads, opts->stores) : 0,
	};
	const char * const fixed[] = {
		"record", "-e", event, "--data", "--sample-cpu",
		opts->phys_addr ? "--phys-data" : NULL,
		opts->data_page_size ? "--data-page-size" : NULL,
		opts->all_user ? "--all-user" : NULL,
		opts->all_kernel ? "--all-kernel" : NULL,
		opts->cpu_list ? "--cpu" : NULL, opts->cpu_list,
	};
	struct word_list line = {};
	int err = 0;

	if (command->with_timer && !timer) {
		pr_err("--with-timer goes with PEBS or IBS, not with %s.\n", event);
		return -EINVAL;
	}
	if (command->has_latency || (!timer && opts->loads != opts->stores)) {
		pr_err("%s cannot be used with %s: it takes PEBS, IBS or SPE.\n",
		       command->has_latency ? "--ldlat" : "-t/--type",
		       timer ? "the timer sampler" : event);
		return -EINVAL;
	}

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
		if (fixed[i])
			err = err ?: word_list__add(&line, "%s", fixed[i]);
	}
	for (size_t i = 0; i < command->rest.nr; i++)
		err = err ?: word_list__add(&line, "%s", command->rest.list[i]);

	err = err ?: record(command, &source, line.nr, line.list);
	word_list__exit(&line);
	return err;
}
