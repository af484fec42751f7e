// SPDX-License-Identifier: GPL-2.0
/* The options of 'perf record' that do not go with the timer or with reading in time order. */
#include <string.h>
#include <linux/kernel.h>
#include "util/callchain.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mmap.h"
#include "util/record.h"
#include "util/synthetic-events.h"
#include "perf.h"
#include "memloc/probe/probe.h"
#include "memloc/record/proc.h"
#include "memloc/record/refusals.h"

struct conflict {
	bool		given;
	const char	*option;
};

static const char *first_given(const struct conflict *conflicts, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		if (conflicts[i].given)
			return conflicts[i].option;
	}
	return NULL;
}

/* With these, records are not read promptly, in one place, with times and mappings. */
static const char *option_against_stream(const struct record_opts *opts)
{
	int synth = PERF_SYNTH_TASK | PERF_SYNTH_MMAP;
	const struct conflict conflicts[] = {
		{ opts->threads_spec, "--threads" },
		{ opts->nr_cblocks, "--aio" },
		{ opts->overwrite, "--overwrite" },
		{ opts->tail_synthesize, "--tail-synthesize" },
		{ opts->affinity != PERF_AFFINITY_SYS, "--affinity" },
		{ opts->mmap_flush > 1, "--mmap-flush" },
		{ !opts->sample_time, "--no-timestamp" },
		{ !opts->sample_address, "--no-data" },
		{ (opts->synth & synth) != synth, "--synth" },
	};

	return first_given(conflicts, ARRAY_SIZE(conflicts));
}

static const char *option_for_hardware(const struct record_opts *opts, bool beside_hardware)
{
	const struct conflict conflicts[] = {
		{ opts->sample_weight && !beside_hardware, "-W/--weight" },
		{ opts->sample_transaction, "--transaction" },
		{ opts->branch_stack, "-b/--branch-any or -j/--branch-filter" },
		{ callchain_param.enabled && callchain_param.record_mode == CALLCHAIN_LBR,
		  "--call-graph lbr" },
		{ opts->auxtrace_snapshot_opts, "-S/--snapshot" },
		{ opts->auxtrace_sample_opts, "--aux-sample" },
	};

	return first_given(conflicts, ARRAY_SIZE(conflicts));
}

static const char *option_against_addresses(struct evsel *timer, const struct record_opts *opts)
{
	const struct conflict conflicts[] = {
		{ opts->all_kernel, "-K/--all-kernel" },
		{ opts->no_samples, "-n/--no-samples" },
		{ timer->filter || !list_empty(&timer->bpf_filters), "--filter" },
	};

	return first_given(conflicts, ARRAY_SIZE(conflicts));
}

bool timer_refuses(const char *option)
{
	static const char * const names[] = {
		"threads", "aio", "overwrite", "tail-synthesize", "affinity", "mmap-flush",
		"weight", "ldlat", "transaction", "branch-any", "branch-filter", "snapshot",
		"aux-sample", "all-kernel", "no-samples", "filter", "exclude-perf",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(option, names[i]))
			return true;
	}
	return false;
}

static bool refused(const char *option, const char *reason)
{
	if (option)
		pr_err("The timer sampler cannot be used with %s: %s.\n", option, reason);
	return option;
}

bool timer_can_record(struct evlist *evlist, const struct record_opts *opts, bool beside_hardware)
{
	struct probe_result probe;

	if (refused(option_against_stream(opts),
		    "it has to see each sample at once, with its time and its mappings") ||
	    refused(option_for_hardware(opts, beside_hardware),
		    "only a hardware PMU measures that") ||
	    refused(option_against_addresses(evlist__first(evlist), opts),
		    "it finds addresses afterwards, in samples of user code") ||
	    refused(proc_is_ours() ? NULL : "this /proc", "mount the one of this PID namespace"))
		return false;

	if (!probe__timer_sampling(&probe) ||
	    (opts->sample_phys_addr && !probe__pagemap_frames(&probe))) {
		probe_result__print_error(&probe);
		return false;
	}
	return true;
}

const char *obstacle_to_stream(const struct record_opts *opts)
{
	return proc_is_ours() ? option_against_stream(opts) : "the /proc of another PID namespace";
}
