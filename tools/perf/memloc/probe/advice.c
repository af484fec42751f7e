// SPDX-License-Identifier: GPL-2.0
/* What perf record says when data or physical addresses cannot be had. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/compat.h"
#include "memloc/probe/diagnose.h"
#include "util/debug.h"
#include "util/env.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mem-events.h"
#include "util/parse-events.h"
#include "util/pmu.h"
#include "util/target.h"

/* Reading this link takes the same right as sampling the process. */
bool probe__is_forbidden(pid_t pid)
{
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, &first, 1) < 0 && errno == EACCES;
}

/* The first of a list such as "12,34" that this user may not sample, or 0. */
static pid_t first_forbidden(const char *pids)
{
	for (const char *at = pids; at; at = strchr(at + 1, ',')) {
		pid_t pid = atoi(at + (*at == ','));

		if (probe__is_forbidden(pid))
			return pid;
	}
	return 0;
}

int probe__open_strerror(struct evsel *evsel, struct target *target, int err,
			 char *msg, size_t size)
{
	const struct perf_event_attr *attr = &evsel->core.attr;
	struct probe_result result;
	pid_t pid;

	if (!(attr->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR)))
		return 0;
	pid = err == EACCES ? first_forbidden(target->pid ?: target->tid) : 0;
	if (pid)
		probe_result__no(&result, "Run perf as root, or as the user that it belongs to.",
				 "Process %d is another user's, or has made itself private, as a setuid program does.",
				 pid);
	else if (!probe__diagnose(attr, target__has_cpu(target), err, &result))
		return 0;
	return scnprintf(msg, size, "%s\n%s", result.reason, result.remedy);
}

bool probe__allow_fallback(struct evsel *evsel, int err)
{
	u64 fields = evsel->core.attr.sample_type;

	/* A clock has no addresses, and excluding the kernel gains no right to physical ones. */
	if (fields & PERF_SAMPLE_PHYS_ADDR)
		return err == EOPNOTSUPP;

	if ((fields & PERF_SAMPLE_ADDR) && evsel__match(evsel, HARDWARE, HW_CPU_CYCLES) &&
	    (err == ENOENT || err == ENXIO || err == ENODEV))
		pr_warning("No cycles event here: recording a clock, which has no data addresses.%s\n",
			   HAS_TIMER ? " Use 'perf mem record'." : "");
	return true;
}

static bool has_mem_events(void)
{
	struct perf_pmu *pmu = perf_mem_events_find_pmu();
	const char *needed;

	if (!pmu)
		return false;
	needed = perf_pmu__mem_events_ptr(pmu, PERF_MEM_EVENTS__LOAD)->event_name;
	return !needed || perf_pmu__have_event(pmu, needed);
}

/* Whether @event starts as "mem-loads:P", "cpu/mem-loads/" or "ibs_op//" do. */
static bool is_mem_event(const char *event)
{
	static const char * const names[] = { "mem-loads", "mem-loads-aux", "mem-stores" };
	size_t length = strcspn(event, "/,:}");

	if (event[length] == '/') {
		if (strstarts(event, "ibs_op/") || strstarts(event, "arm_spe"))
			return true;
		if (!strstarts(event, "mem-")) {
			event += length + 1;
			length = strcspn(event, "/,");
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (length == strlen(names[i]) && strstarts(event, names[i]))
			return true;
	}
	return false;
}

static bool parses(const char *events)
{
	struct evlist *evlist = evlist__new();
	struct parse_events_error error;
	bool ok;

	parse_events_error__init(&error);
	ok = evlist && !__parse_events(evlist, events, /*pmu_filter=*/NULL,
				       /*cputype_filter=*/false, &error, /*fake_pmu=*/false,
				       /*warn_if_reordered=*/false, /*fake_tp=*/false);
	parse_events_error__exit(&error);
	evlist__put(evlist);
	return ok;
}

/* The parser keeps the place of its error to itself, so try what comes before the event. */
static bool fails_at_mem_event(const char *events)
{
	const char *event = events;
	bool in_group = false, ok;
	char *before;

	while (!is_mem_event(event)) {
		event = strpbrk(event, ",{}");
		if (!event)
			return false;
		if (*event != ',')
			in_group = *event == '{';
		event = skip_spaces(event + 1);
	}
	if (has_mem_events() || parses(events))
		return false;

	if (asprintf(&before, "%.*sdummy%s", (int)(event - events), events,
		     in_group ? "}" : "") < 0)
		return false;
	ok = parses(before);
	free(before);
	return ok;
}

int probe__parse_record_events(const struct option *opt, const char *events, int unset)
{
	struct probe_result result;

	if (!fails_at_mem_event(events) || probe__hardware_sampling(&result))
		return parse_events_option(opt, events, unset);

	pr_err("Cannot use '%s'.\n", events);
	probe_result__print_error(&result);
	/* Not by returning: after a bad option, perf would add its usage text. */
	exit(129);
}

/* An address takes PEBS, IBS (where AMD sends precise events) or SPE; on POWER it does not. */
static bool is_plain_counter(struct evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->core.attr;
	const char *arch = perf_env__arch(NULL);

	if (attr->precise_ip || evsel->precise_max)
		return false;
	if (strcmp(arch, "x86") && strcmp(arch, "arm64"))
		return false;
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
	       attr->type == PERF_TYPE_RAW || (evsel->pmu && evsel->pmu->is_core);
}

/* Only what is certain: on some CPUs, alignment and emulation faults have one. */
static bool has_no_address(struct evsel *evsel)
{
	return evsel->core.attr.type == PERF_TYPE_TRACEPOINT ||
	       evsel__match(evsel, SOFTWARE, SW_CPU_CLOCK) ||
	       evsel__match(evsel, SOFTWARE, SW_TASK_CLOCK) ||
	       evsel__match(evsel, SOFTWARE, SW_CONTEXT_SWITCHES) ||
	       evsel__match(evsel, SOFTWARE, SW_CGROUP_SWITCHES) ||
	       evsel__match(evsel, SOFTWARE, SW_CPU_MIGRATIONS) ||
	       evsel__is_bpf_output(evsel) || is_plain_counter(evsel);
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
