// SPDX-License-Identifier: GPL-2.0
/* The command line of perf mem report --summary and --by. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <subcmd/parse-options.h>
#include "util/debug.h"
#include "util/symbol.h"
#include "util/util.h"
#include "memloc/aggregate/arena.h"
#include "memloc/cmd/report.h"
#include "memloc/cmd/report_choice.h"
#include "memloc/output/output.h"
#include "memloc/report/phase_choice.h"

/* What follows the option @name, or NULL if that is not given. */
static const char *find_option(int argc, const char **argv, const char *name)
{
	for (int i = 1; i < argc; i++) {
		if (strstarts(argv[i], name) && argv[i][strlen(name)] == '=')
			return argv[i] + strlen(name) + 1;
		if (!strcmp(argv[i], name))
			return i + 1 < argc ? argv[i + 1] : "";
	}
	return NULL;
}

bool mem_report__wanted(int argc, const char **argv)
{
	/* Those that 'perf report' does not have, and the help, which covers both. */
	static const char * const ours[] = {
		"--summary", "--by", "--format", "--top", "-o", "--output", "--object",
		"--layout", "--data-type", "--details", "--source", "--source-path", "--no-source",
		"--granularity", "--dram-map", "--caches", "--phase", "-h", "--help", NULL
	};

	refuse_misspelled_options(argc, argv, ours);
	for (size_t i = 0; ours[i]; i++) {
		if (find_option(argc, argv, ours[i]))
			return true;
	}
	return time_spans__have_units(find_option(argc, argv, "--time") ?: "") ||
	       is_bare_report_of_timer(argc, argv);
}

static int choose_recording(const struct option *option, const char *path, int unset)
{
	bool *chosen = option->value;

	if (*chosen && !unset) {
		pr_err("A report takes one -i. To compare recordings, use: perf mem diff %s %s\n",
		       input_name, path);
		exit(1);
	}
	*chosen = !unset;
	input_name = path;
	return 0;
}

static int choose_source(const struct option *option, const char *what, int unset)
{
	struct analysis_options *options = option->value;

	if (unset)
		options->no_source = true;
	else
		options->source = what;
	return 0;
}

/* Those that all of perf mem's commands have. */
static const struct option *common_options(const struct option *stock)
{
	while (stock->type != OPTION_END)
		stock++;
	return stock->parent;
}

void mem_report__parse(struct mem_report *report, int argc, const char **argv,
		       const struct option *stock)
{
	bool help = find_option(argc, argv, "-h") || find_option(argc, argv, "--help"), ignored;
	bool has_input = false;
	struct filter_options *filter = &report->analysis.read.filter;
	struct output_options *output = &report->output;
	const char * const usage[] = {
		"perf mem report [<options>]",
		"perf mem report --summary [<options>]",
		"perf mem report --by <view> [<options>]",
		"perf mem report --layout <type> [<options>]",
		"perf mem report --source <function>|<file>:<line> [<options>]",
		NULL
	};
	const struct option options[] = {
	OPT_CALLBACK('i', "input", &has_input, "file", "input file name", choose_recording),
	OPT_BOOLEAN(0, "summary", &report->summary,
		    "show the verdict, and the data that loses most, with remedies"),
	OPT_BOOLEAN(0, "details", &report->details,
		    "the summary with its tables, and the accounting of samples"),
	OPT_CALLBACK(0, "source", &report->analysis, "function|file:line",
		     "show annotated source; --no-source keeps source text out of a report",
		     choose_source),
	OPT_BOOLEAN(0, "instructions", &report->analysis.instructions,
		    "with --source, show the instructions that have samples"),
	OPT_STRING(0, "source-path", &report->analysis.source_path, "folder[:folder...]",
		   "where source files have moved to"),
	OPT_STRING(0, "by", &report->by, "view",
		   "such as object, alloc, type, field, code, page or line; see the manual"),
	OPT_STRING(0, "layout", &report->analysis.layout, "type",
		   "show a struct member by member, and how to improve it"),
	OPT_STRING(0, "format", &output->format_name, "format",
		   "text (default), json, csv, html, folded or pprof"),
	OPT_BOOLEAN(0, "stdio", &ignored, "print, and do not browse, as these reports always do"),
	OPT_STRING(0, "top", &output->top_text, "n",
		   "show this many rows of each event; 0 for all"),
	OPT_STRING('o', "output", &output->path, "file", "write the report to this file"),
	OPT_STRING(0, "granularity", &report->granularity, "size",
		   "size of a range in --by phys (default: 2M)"),
	OPT_STRING(0, "dram-map", &report->dram_map, "file",
		   "how physical addresses map to channels, for --by channel"),
	OPT_STRING(0, "caches", &report->caches, "L1,L2,L3",
		   "sizes of the caches to assume, as in 48K,1M,32M"),
	OPT_STRING(0, "pid", &filter->pids, "pid[,pid...]", "only these processes"),
	OPT_STRING(0, "tid", &filter->tids, "tid[,tid...]", "only these threads"),
	OPT_STRING('c', "comms", &filter->comms, "comm[,comm...]", "only these commands"),
	OPT_STRING(0, "object", &filter->objects, "name[,name...]",
		   "only data in these objects: a path, a file name or a kind"),
	OPT_STRING('d', "dsos", &filter->objects, "name[,name...]", "the same as --object"),
	OPT_STRING(0, "data-type", &filter->types, "type[,type...]", "only data of these types"),
	OPT_STRING(0, "site", &filter->sites, "name[,name...]",
		   "only heap blocks from these sites: a file:line, a function or a label"),
	OPT_STRING(0, "time", &filter->time, "start,stop",
		   "only this span of time, such as 1.5s,3s from the start of the recording"),
	OPT_STRING(0, "phase", &report->phase, "n", "only this phase of --by phase"),
	OPT_STRING('k', "vmlinux", &symbol_conf.vmlinux_name, "file", "vmlinux pathname"),
	OPT_STRING(0, "kallsyms", &symbol_conf.kallsyms_name, "file", "kallsyms pathname"),
	OPT_CALLBACK(0, "symfs", NULL, "directory", "look for files with symbols below this",
		     symbol__config_symfs),
	OPT_PARENT(help ? stock : common_options(stock))
	};

	memset(report, 0, sizeof(*report));
	/* The help covers all reports, and so has -i already. */
	if (parse_options(argc, argv, help ? options + 1 : options, usage, 0)) {
		pr_err("Unexpected argument '%s'. A recording is named with -i.\n", argv[0]);
		exit(129);
	}
}

static int refuse(const char *why)
{
	pr_err("%s\n", why);
	return -EINVAL;
}

static const char *choose_input(void)
{
	struct stat st;

	if (input_name && *input_name)
		return input_name;
	return !fstat(STDIN_FILENO, &st) && S_ISFIFO(st.st_mode) ? "-" : "perf.data";
}

static int choose_export(struct mem_report *report)
{
	struct analysis_options *options = &report->analysis;

	options->scope = ANALYSIS_ONE_VIEW;
	options->top = 0;
	options->view = report->summary ? NULL : export_view__find(report->by ?: "stack");
	return options->view ? 0 : refuse("That format holds stacks, --by stack or alloc.");
}

static int choose_analysis(struct mem_report *report)
{
	struct analysis_options *options = &report->analysis;

	if (report->summary && report->by)
		return refuse("Give either --summary or --by.");
	if (!parse_size(report->granularity ?: "2M", &options->granularity) ||
	    options->granularity < 64 ||
	    (!is_power_of_2(options->granularity) && options->granularity % SZ_4K))
		return refuse("--granularity takes a multiple of 4K, such as 2M or 1.5G, or a power of two from 64 up.");

	if (report->caches && !caches__parse(report->caches, options->read.caches))
		return -EINVAL;

	if (report->phase && *(parse_phase(report->phase, &options->read.filter.phase) ?: "?"))
		return refuse("--phase takes the number of a phase, from 1. --by phase lists them.");

	options->read.input = choose_input();
	if (output_options__spare(&report->output, options->read.input))
		return -EINVAL;

	if (report->dram_map) {
		char why[DRAM_MAP_ERROR_SIZE];

		if (dram_map__load(&report->dram, report->dram_map, why)) {
			pr_err("%s: %s\n", report->dram_map, why);
			return -EINVAL;
		}
		options->dram_map = &report->dram;
	}
	options->scope = report->output.format->content == FORMAT_ALL_VIEWS ? ANALYSIS_ALL_VIEWS :
			 report->by ? ANALYSIS_ONE_VIEW : ANALYSIS_SUMMARY;
	/* A summary and a page show few rows, whatever --top says. */
	if (options->scope == ANALYSIS_SUMMARY || options->scope == ANALYSIS_ALL_VIEWS)
		options->top = 1;
	else if (report->output.top != SIZE_MAX &&
		 report->output.format->content == FORMAT_AS_ASKED)
		options->top = report->output.top;
	if (report->loads != report->stores)
		options->read.filter.ops = report->loads ? ACCESS_LOAD : ACCESS_STORE;
	if (report->output.format->content == FORMAT_STACKS)
		return choose_export(report);
	options->brief = options->scope == ANALYSIS_SUMMARY && !report->details &&
			 !report->output.top_text && report->output.format->write == output_text;
	options->view = options->source ? &view_source : view__find(report->by ?: "object");
	return options->view ? 0 : -EINVAL;
}

int mem_report__run(struct mem_report *report)
{
	struct analysis *analysis;
	int err;

	if (report->analysis.layout && (report->by || report->summary))
		return !!refuse("--layout is a report of its own: give neither --summary nor --by.");
	if (report->analysis.layout)
		report->by = "layout";
	if (report->details && report->by)
		return !!refuse("--details belongs to the summary.");
	if (report->analysis.source && (report->by || report->summary || report->details))
		return !!refuse("--source is a report of its own: give neither --summary nor --by.");
	if (report->analysis.instructions && !report->analysis.source)
		return !!refuse("--instructions belongs to --source.");
	if (report->analysis.source) {
		report->by = "source";
		report->output.top_text = report->output.top_text ?: "0";
	}
	progress__start();
	if (output_options__check(&report->output, !report->by))
		return 1;
	if (report->analysis.source && report->output.format->content != FORMAT_AS_ASKED)
		return !!refuse("--source is written as text, JSON or CSV.");
	if (choose_analysis(report) ||
	    read_options__choose_phase(&report->analysis.read, &(struct phase_choice){}))
		return 1;

	analysis = analysis__run(&report->analysis);
	err = !analysis || output_options__write(&report->output, analysis__report(analysis));
	/* perf is about to exit, and to free each row and symbol first takes a while. */
	if (SANITIZED)
		analysis__delete(analysis);
	return err;
}
