// SPDX-License-Identifier: GPL-2.0
/* The command line of perf mem diff. */
#include <errno.h>
#include <subcmd/parse-options.h>
#include "util/debug.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/cmd/diff.h"
#include "memloc/cmd/format.h"
#include "memloc/diff/comparison.h"
#include "memloc/output/output.h"

static int check_arguments(int argc, struct output_options *output)
{
	if (argc && argc != NR_SIDES) {
		pr_err("perf mem diff takes two recordings, the old one first.\n");
		return -EINVAL;
	}
	if (output_options__check(output, /*is_summary=*/false))
		return -EINVAL;
	if (output->format->content != FORMAT_STACKS)
		return 0;
	pr_err("perf mem diff writes text, json, csv or html.\n");
	return -EINVAL;
}

static void say_escaped(const char *text)
{
	struct strbuf safe = STRBUF_INIT;

	if (!text__escape(&safe, text, ESCAPE_CONTROLS))
		pr_err("%s\n", safe.buf);
	strbuf_release(&safe);
}

int mem_diff__run(int argc, const char **argv, bool force, const char *cpus, int type)
{
	/* perf record keeps the recording before the last, so these are the last two runs. */
	static const char * const last_runs[NR_SIDES] = { "perf.data.old", "perf.data" };
	const char * const usage[] = { "perf mem diff [<options>] [<old> <new>]", NULL };
	struct read_options read = { .force = force, .filter.cpus = cpus }, inputs[NR_SIDES];
	struct output_options output = {};
	struct comparison *comparison;
	const char *by = "function";
	const struct option options[] = {
	OPT_STRING(0, "by", &by, "view",
		   "function (default), code, symbol, object, alloc, type or field"),
	OPT_STRING(0, "format", &output.format_name, "format", "text (default), json, csv or html"),
	OPT_STRING(0, "top", &output.top_text, "n", "show this many rows; 0 for all"),
	OPT_STRING('o', "output", &output.path, "file", "write the comparison to this file"),
	OPT_STRING('c', "comms", &read.filter.comms, "comm[,comm...]", "only these commands"),
	OPT_BOOLEAN('f', "force", &read.force, "read files that belong to another user"),
	OPT_CALLBACK(0, "symfs", NULL, "directory", "look for files with symbols below this",
		     symbol__config_symfs),
	OPT_END()
	};
	int err;

	/* -t has the same two bits. */
	if (type != (ACCESS_LOAD | ACCESS_STORE))
		read.filter.ops = type;
	argc = parse_options(argc, argv, options, usage, 0);
	err = check_arguments(argc, &output);
	for (int side = OLD; !err && side < NR_SIDES; side++) {
		inputs[side] = read;
		inputs[side].input = argc ? argv[side] : last_runs[side];
		err = output_options__spare(&output, inputs[side].input);
	}
	if (err)
		return 1;

	progress__start();
	comparison = comparison__run(inputs, by, say_escaped);
	err = !comparison || output_options__write(&output, comparison__report(comparison));
	comparison__delete(comparison);
	return err;
}
