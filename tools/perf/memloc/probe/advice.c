// SPDX-License-Identifier: GPL-2.0
/* What perf record says when data or physical addresses cannot be had. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "memloc/probe/diagnose.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mem-events.h"
#include "util/pmu.h"
#include "util/target.h"

int probe__open_strerror(struct evsel *evsel, struct target *target, int err,
			 char *msg, size_t size)
{
	const struct perf_event_attr *attr = &evsel->core.attr;
	struct probe_result result;

	if (!(attr->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR)) ||
	    !probe__diagnose(attr, target__has_cpu(target), err, &result))
		return 0;
	return scnprintf(msg, size, "%s\n%s", result.reason, result.remedy);
}

/* Not by returning: after a bad option, perf would add its usage text. */
void probe__exit_if_no_mem_pmu(const char *events)
{
	struct probe_result result;
	struct perf_pmu *pmu;
	const char *needed;

	if (!strstr(events, "mem-loads") && !strstr(events, "mem-stores") &&
	    !strstr(events, "ibs_op") && !strstr(events, "arm_spe"))
		return;

	pmu = perf_mem_events_find_pmu();
	needed = pmu ? perf_pmu__mem_events_ptr(pmu, PERF_MEM_EVENTS__LOAD)->event_name : NULL;
	if (pmu && (!needed || perf_pmu__have_event(pmu, needed)))
		return;

	probe__hardware_sampling(&result);
	pr_err("Cannot use '%s'.\n", events);
	probe_result__print_error(&result);
	exit(129);
}

static bool has_no_address(struct evsel *evsel)
{
	return evsel__match(evsel, SOFTWARE, SW_CPU_CLOCK) ||
	       evsel__match(evsel, SOFTWARE, SW_TASK_CLOCK) ||
	       evsel__match(evsel, SOFTWARE, SW_CONTEXT_SWITCHES) ||
	       evsel__match(evsel, SOFTWARE, SW_CPU_MIGRATIONS);
}

int probe__check_phys_events(struct evlist *evlist)
{
	struct evsel *evsel, *addressless = NULL;
	bool early_faults = false;

	evlist__for_each_entry(evlist, evsel) {
		if (has_no_address(evsel))
			addressless = evsel;
		else if (evsel__match(evsel, SOFTWARE, SW_PAGE_FAULTS))
			early_faults = true;
		else if (!evsel__is_dummy_event(evsel))
			return 0;
	}

	/* If no event may have them, another is no remedy: let the open explain. */
	if (probe__try_sample_type(PERF_SAMPLE_PHYS_ADDR))
		return 0;

	/* Worth recording still: a copy-on-write fault gives the page that is left behind. */
	if (early_faults) {
		pr_warning("page-faults fires before the page is mapped, so most physical addresses will be 0.\n"
			   "Use '-e minor-faults,major-faults', which fire afterwards.\n");
	} else if (addressless) {
		pr_err("%s has no data address, so every physical address would be 0.\n"
		       "Use 'perf mem -p record', or '-e minor-faults' for each page's first touch.\n",
		       evsel__name(addressless));
		return -EINVAL;
	}
	return 0;
}
