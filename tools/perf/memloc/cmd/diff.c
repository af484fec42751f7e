// SPDX-License-Identifier: GPL-2.0
/* The command line of perf mem diff. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>
#include <subcmd/parse-options.h>
#include "util/debug.h"
#include "util/symbol.h"
#include "memloc/cmd/diff.h"
#include "memloc/cmd/format.h"
#include "memloc/diff/comparison.h"
#include "memloc/diff/trial.h"
#include "memloc/output/output.h"
#include "memloc/report/phase_choice.h"

/**
 * struct mem_diff - The options of perf mem diff.
 * @compare: What to compare.
 * @output: How and where to write it.
 * @nr_commands: How often --run was given. The commands are the names in @compare.
 * @count: What -r asks for, or 0.
 */
struct mem_diff {
	struct comparison_options	compare;
	struct output_options		output;
	int				nr_commands;
	unsigned int			count;
};

static int refuse(const char *why)
{
	pr_err("%s\n", why);
	return -EINVAL;
}

static int add_command(const struct option *option, const char *command, int unset)
{
	struct mem_diff *diff = option->value;

	if (!unset && diff->nr_commands++ < NR_SIDES)
		diff->compare.names[diff->nr_commands - 1] = command;
	return 0;
}

static int parse_work(const char *text, double work[NR_SIDES])
{
	char *end;

	for (int side = OLD; side < NR_SIDES; side++, text = end + 1) {
		work[side] = strtod(text, &end);
		if (*end != (side == OLD ? ',' : '\0') ||
		    !(work[side] > 0.000001 && work[side] < 1e20))
			return refuse("--work takes two positive numbers, such as 52000,48500: how much the old run did, and the new one.");
	}
	return 0;
}

static int parse_limit(const char *text, double *limit)
{
	char *end;

	*limit = strtod(text, &end) / 100;
	if (end == text || end[*end == '%'] || !isfinite(*limit) || *limit < 0)
		return refuse("--fail-if-slower takes a percentage from 0 up, such as 5.");
	return 0;
}

static int parse_phases(const char *text, struct comparison_options *compare)
{
	u32 *old = &compare->inputs[OLD].filter.phase, *new = &compare->inputs[NEW].filter.phase;

	text = parse_phase(text, old);
	*new = *old;
	compare->pairs_phases = text && *text == ',';
	if (compare->pairs_phases)
		text = parse_phase(text + 1, new);
	if (!text || *text)
		return refuse("--phase takes the number of a phase, from 1, or one for each side, such as 2,3.");
	return 0;
}

static int mem_diff__check(struct mem_diff *diff, int argc)
{
	if (diff->nr_commands && (diff->nr_commands != NR_SIDES || argc))
		return refuse("Give --run twice, the old command first, each in quotes, and no recordings.");
	if (argc && argc != NR_SIDES)
		return refuse("perf mem diff takes two recordings, the old one first.");
	if (diff->count && !diff->nr_commands)
		return refuse("-r goes with --run OLD --run NEW. Recordings cannot be repeated.");
	if (trial__check_count(diff->count) ||
	    output_options__check(&diff->output, /*is_summary=*/false))
		return -EINVAL;
	if (diff->output.format->content == FORMAT_STACKS)
		return refuse("perf mem diff writes text, json, csv or html.");
	return comparison__check_view(diff->compare.by);
}

/* Returns perf's exit status. */
static int mem_diff__compare(const struct mem_diff *diff)
{
	struct comparison *comparison;
	int status = 1;

	progress__start();
	comparison = comparison__run(&diff->compare);
	if (comparison && !runner__is_interrupted() &&
	    !output_options__write(&diff->output, comparison__report(comparison))) {
		status = comparison__gate(comparison);
		/* Whoever reads the log of a failed job should see why. */
		if (status && (diff->output.path || diff->output.format->write != output_text))
			pr_err("%s\n",
			       value__text_at(comparison__report(comparison)->overview, "Gate"));
	}
	comparison__delete(comparison);
	return status;
}

static int mem_diff__record(struct mem_diff *diff, const struct trial *trial, enum side side,
			    char path[PATH_MAX])
{
	const struct contender *contender = trial->contenders[side];
	bool heap = !strcasecmp(diff->compare.by, "alloc");
	struct usage usage;
	int err = runner__record(trial->runner, &contender->command, heap,
				 side == OLD ? "old.data" : "new.data", path, &usage);

	if (!err && !usage.status) {
		diff->compare.inputs[side].input = path;
	} else if (!err) {
		runner__blame(trial->runner, contender->name, &usage);
		pr_warning("That was under perf mem record. The times stand, but nothing explains them.\n");
	}
	return err;
}

static int mem_diff__run_commands(struct mem_diff *diff)
{
	struct comparison_options *compare = &diff->compare;
	const char * const lines[NR_SIDES][4] = {
		{ "/bin/sh", "-c", compare->names[OLD] }, { "/bin/sh", "-c", compare->names[NEW] },
	};
	struct contender old = { .name = compare->names[OLD], .command.argv = lines[OLD] };
	struct contender new = { .name = compare->names[NEW], .command.argv = lines[NEW] };
	struct runner runner;
	const struct trial trial = {
		.runner = &runner,
		.question = compare->limit < 0 ? ASK_ANY_CHANGE : ASK_LIMIT,
		.limit = compare->limit,
		.count = diff->count,
		.contenders = (struct contender *[]){ &old, &new },
		.nr_contenders = NR_SIDES,
	};
	char paths[NR_SIDES][PATH_MAX];
	int err;

	if (output_options__try(&diff->output) || runner__init(&runner, print_escaped))
		return 1;
	if (runner.input_start < 0 && !isatty(STDIN_FILENO))
		pr_info("Each run gets an empty input, since a pipe cannot be read again. To give them one, add < FILE.\n");
	old.work = compare->work[OLD];
	new.work = compare->work[NEW];
	err = trial__warm_up(&trial, &old) ?: trial__warm_up(&trial, &new);
	if (!err) {
		trial__announce(&trial,
				(old.last.of[MEASURE_WALL] + new.last.of[MEASURE_WALL]) / 2);
		err = trial__run(&trial) ?: mem_diff__record(diff, &trial, OLD, paths[OLD]) ?:
		      mem_diff__record(diff, &trial, NEW, paths[NEW]);
	}
	compare->timed = &new;
	err = err ? 1 : mem_diff__compare(diff);
	runner__exit(&runner);
	return err;
}

int mem_diff__run(int argc, const char **argv, bool force, const char *cpus, int type)
{
	/* perf record keeps the recording before the last, so these are the last two runs. */
	static const char * const last_runs[NR_SIDES] = { "perf.data.old", "perf.data" };
	const char * const usage[] = {
		"perf mem diff [<options>] [<old> <new>]",
		"perf mem diff [<options>] --run <old command> --run <new command>",
		NULL
	};
	struct mem_diff diff = {
		.compare = { .by = "function", .limit = -1, .say = print_escaped },
	};
	struct read_options read = { .force = force, .filter.cpus = cpus };
	struct comparison_options *compare = &diff.compare;
	struct output_options *output = &diff.output;
	const char *work = NULL, *limit = NULL, *phases = NULL;
	const struct option options[] = {
	OPT_CALLBACK(0, "run", &diff, "command",
		     "time this shell command; give it twice, the old one first", add_command),
	OPT_UINTEGER('r', "repeat", &diff.count, "run each this often, and not until it is clear"),
	OPT_STRING(0, "work", &work, "old,new",
		   "how much each run did, such as requests: compare the cost of one"),
	OPT_STRING(0, "fail-if-slower", &limit, "percent",
		   "exit with 2 if the new one is slower by more than this, beyond the noise"),
	OPT_STRING(0, "by", &compare->by, "view",
		   "function (default), code, symbol, object, alloc, type or field"),
	OPT_STRING(0, "format", &output->format_name, "format",
		   "text (default), json, csv or html"),
	OPT_STRING(0, "top", &output->top_text, "n", "show this many rows; 0 for all"),
	OPT_STRING('o', "output", &output->path, "file", "write the comparison to this file"),
	OPT_STRING('c', "comms", &read.filter.comms, "comm[,comm...]", "only these commands"),
	OPT_STRING(0, "time", &read.filter.time, "start,stop",
		   "only this span of each recording, such as 1.5s,3s from its start"),
	OPT_STRING(0, "phase", &phases, "n|old,new", "only this phase of each recording"),
	OPT_BOOLEAN('f', "force", &read.force, "read files that belong to another user"),
	OPT_CALLBACK(0, "symfs", NULL, "directory", "look for files with symbols below this",
		     symbol__config_symfs),
	OPT_END()
	};

	/* -t has the same two bits. */
	if (type != (ACCESS_LOAD | ACCESS_STORE))
		read.filter.ops = type;
	argc = parse_options(argc, argv, options, usage, 0);
	compare->inputs[OLD] = read;
	compare->inputs[NEW] = read;
	if (mem_diff__check(&diff, argc) || (work && parse_work(work, compare->work)) ||
	    (limit && parse_limit(limit, &compare->limit)) ||
	    (phases && parse_phases(phases, compare)))
		return 1;

	if (diff.nr_commands)
		return mem_diff__run_commands(&diff);
	for (int side = OLD; side < NR_SIDES; side++) {
		compare->names[side] = argc ? argv[side] : last_runs[side];
		compare->inputs[side].input = compare->names[side];
		if (output_options__spare(output, compare->names[side]))
			return 1;
	}
	return mem_diff__compare(&diff);
}
