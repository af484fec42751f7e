// SPDX-License-Identifier: GPL-2.0
/* The command line of perf mem try. */
#include <subcmd/parse-options.h>
#include "util/debug.h"
#include "memloc/cmd/format.h"
#include "memloc/cmd/try.h"
#include "memloc/diff/remedy_search.h"
#include "memloc/diff/trial.h"
#include "memloc/output/output.h"

int mem_try__run(int argc, const char **argv)
{
	const char * const usage[] = { "perf mem try [<options>] -- <command>", NULL };
	struct output_options output = {};
	struct remedy_search *search;
	unsigned int count = 0;
	const struct option options[] = {
	OPT_UINTEGER('r', "repeat", &count, "run each this often, and not until it is clear"),
	OPT_STRING(0, "format", &output.format_name, "format", "text (default), json or csv"),
	OPT_STRING('o', "output", &output.path, "file", "write the result to this file"),
	OPT_END()
	};
	struct runner runner;
	int err = 1;

	if (!parse_options(argc, argv, options, usage, PARSE_OPT_STOP_AT_NON_OPTION))
		usage_with_options(usage, options);
	if (trial__check_count(count) || output_options__check(&output, /*is_summary=*/false))
		return 1;
	if (output.format->content != FORMAT_AS_ASKED) {
		pr_err("perf mem try writes text, json or csv.\n");
		return 1;
	}
	if (output_options__try(&output) || runner__init(&runner, print_escaped))
		return 1;

	search = remedy_search__run(&runner, argv, count);
	if (search) {
		struct report report = *remedy_search__report(search);

		/* A table would cut the commands short. */
		if (output.format->write == output_text)
			report.nr_tables = 0;
		err = !!output_options__write(&output, &report);
	}
	remedy_search__delete(search);
	runner__exit(&runner);
	return err;
}
