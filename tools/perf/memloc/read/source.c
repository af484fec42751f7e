// SPDX-License-Identifier: GPL-2.0
/* What each kind of event measures. */
#include <stdlib.h>
#include <linux/string.h>
#include "util/env.h"
#include "util/evsel.h"
#include "util/session.h"
#include "memloc/read/source.h"

/* The event MEM_TRANS_RETIRED.LOAD_LATENCY, whose threshold is in config1. */
#define PEBS_LOAD_LATENCY	0x1cd

static const struct {
	const char *name, *measures;
} kinds[] = {
	[SOURCE_OTHER]		= { "other", "occurrences of the event" },
	[SOURCE_TIMER]		= { "timer", "CPU time, not access counts" },
	[SOURCE_PEBS]		= { "pebs", "accesses that the CPU picked" },
	[SOURCE_IBS]		= { "ibs", "operations that the CPU picked" },
	[SOURCE_SPE]		= { "spe", "operations that the CPU picked" },
	[SOURCE_FAULTS]		= { "faults", "page faults, not accesses or time" },
	[SOURCE_BREAKPOINT]	= { "breakpoint", "accesses to the watched address" },
};

static enum source_kind software_kind(u64 config)
{
	switch (config) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		return SOURCE_TIMER;
	case PERF_COUNT_SW_PAGE_FAULTS:
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return SOURCE_FAULTS;
	default:
		return SOURCE_OTHER;
	}
}

static enum source_kind evsel__source_kind(struct evsel *evsel, struct perf_session *session)
{
	const struct perf_event_attr *attr = &evsel->core.attr;
	const char *cpuid = session->header.env.cpuid ?: "";
	const char *arch = session->header.env.arch ?: "";

	if (attr->type == PERF_TYPE_SOFTWARE)
		return software_kind(attr->config);
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return SOURCE_BREAKPOINT;
	if (session->auxtrace && !strcmp(arch, "aarch64"))
		return SOURCE_SPE;
	if (strstarts(evsel__name(evsel), "ibs_op"))
		return SOURCE_IBS;
	if (attr->precise_ip && strstarts(cpuid, "AuthenticAMD"))
		return SOURCE_IBS;
	if (attr->precise_ip && strstarts(cpuid, "GenuineIntel"))
		return SOURCE_PEBS;
	return SOURCE_OTHER;
}

/* A recording with no setup fact says only in its command line that stores were dropped. */
static u8 ops_from_command(const struct perf_env *env)
{
	for (int i = 1; i < env->nr_cmdline && strcmp(env->cmdline_argv[i], "--"); i++) {
		const char *word = env->cmdline_argv[i], *option = env->cmdline_argv[i - 1];

		if (!strcasecmp(word, "-tload") || !strcasecmp(word, "--type=load"))
			return PERF_MEM_OP_LOAD;
		if (!strcasecmp(word, "load") && option[0] == '-' &&
		    (option[1] == '-' ? !strcmp(option, "--type") : strchr(option, 0)[-1] == 't'))
			return PERF_MEM_OP_LOAD;
	}
	return PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE;
}

struct source *source__new(struct perf_session *session, struct evsel *evsel, u64 sampled_ops)
{
	struct source *source = calloc(1, sizeof(*source));

	if (!source)
		return NULL;
	source->index = evsel->core.idx;
	source->evsel = evsel;
	source->kind = evsel__source_kind(evsel, session);
	source->sample_type = evsel->core.attr.sample_type;
	source->precedes_fault = evsel__match(evsel, SOFTWARE, SW_PAGE_FAULTS);
	if (source->kind == SOURCE_TIMER)
		source->sampled_ops = sampled_ops ?: ops_from_command(&session->header.env);
	source->sees_stores = source->sampled_ops & PERF_MEM_OP_STORE;
	return source;
}

const char *source__event(const struct source *source)
{
	return evsel__name(source->evsel);
}

const char *source__kind_name(const struct source *source)
{
	return kinds[source->kind].name;
}

const char *source__measures(const struct source *source)
{
	return kinds[source->kind].measures;
}

bool source__is_precise(const struct source *source)
{
	if (source->kind == SOURCE_PEBS || source->kind == SOURCE_OTHER)
		return source->evsel->core.attr.precise_ip >= 2;
	return source->kind != SOURCE_BREAKPOINT;
}

u64 source__min_latency(const struct source *source)
{
	const struct perf_event_attr *attr = &source->evsel->core.attr;
	const char *name = source__event(source);
	const char *term = strstr(name, "ldlat=") ?: strstr(name, "min_latency=");

	if (term)
		return strtoull(strchr(term, '=') + 1, NULL, 0);
	return source->kind == SOURCE_PEBS && (u16)attr->config == PEBS_LOAD_LATENCY ?
	       (u16)attr->config1 : 0;
}

bool source__tells_levels(const struct source *source)
{
	for (int served = SERVED_L1; served < SERVED_MAX; served++) {
		if (source->loads[served].period)
			return true;
	}
	return false;
}
