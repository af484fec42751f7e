// SPDX-License-Identifier: GPL-2.0
/* perf c2c takes hardware. Without it, this says which commands answer the same question. */
#include "memloc/probe/c2c.h"
#include "memloc/probe/diagnose.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"

int c2c__point_to_mem_record(void)
{
	if (HAS_TIMER)
		pr_err("To find false sharing without them, run 'perf mem record -- COMMAND' and then 'perf mem report --by line'.\n");
	return -1;
}

int c2c__check_input(struct perf_session *session)
{
	struct evsel *evsel;
	bool timer = false;

	/* A pipe's events are not known yet. */
	if (!session->evlist)
		return 0;
	evlist__for_each_entry(session->evlist, evsel) {
		if (evsel__match(evsel, SOFTWARE, SW_CPU_CLOCK))
			timer |= evsel->core.attr.sample_type & PERF_SAMPLE_DATA_SRC;
		else if (!evsel__is_dummy_event(evsel))
			return 0;
	}
	if (!timer)
		return 0;
	pr_err("%s has timer samples, which lack the snoop results that perf c2c goes by.\n"
	       "'perf mem report --by line' finds the contended cache lines in it.\n",
	       session->data->path);
	return -1;
}
