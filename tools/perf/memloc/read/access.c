// SPDX-License-Identifier: GPL-2.0
/* What each kind of event measures, and how to read its samples. */
#include <stdlib.h>
#include <linux/hw_breakpoint.h>
#include <linux/string.h>
#include "util/env.h"
#include "util/evsel.h"
#include "util/mem-events.h"
#include "util/mem-info.h"
#include "util/sample.h"
#include "util/session.h"
#include "util/string2.h"
#include "memloc/read/access.h"
#include "memloc/views/value.h"

static const struct {
	const char *name, *measures;
} kinds[] = {
	[SOURCE_OTHER]		= { "other", "occurrences of the event" },
	[SOURCE_TIMER]		= { "timer", "time spent waiting on memory, not access counts" },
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

/* Only the command line says that the timer was to drop stores. */
static bool recorded_loads_only(const struct perf_env *env)
{
	for (int i = 0; i < env->nr_cmdline; i++) {
		const char *word = env->cmdline_argv[i];

		if (!strcasecmp(word, "load") || !strcasecmp(word, "-tload") ||
		    !strcasecmp(word, "--type=load"))
			return true;
	}
	return false;
}

struct source *source__new(struct perf_session *session, struct evsel *evsel)
{
	struct source *source = calloc(1, sizeof(*source));

	if (source) {
		source->evsel = evsel;
		source->kind = evsel__source_kind(evsel, session);
		source->sample_type = evsel->core.attr.sample_type;
		source->precedes_fault = evsel__match(evsel, SOFTWARE, SW_PAGE_FAULTS);
		source->sees_stores = source->kind == SOURCE_TIMER &&
				      !recorded_loads_only(&session->header.env);
	}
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

static u8 access_ops(const struct source *source, union perf_mem_data_src data_src)
{
	u8 ops = 0;

	if (source->kind == SOURCE_BREAKPOINT) {
		u32 type = source->evsel->core.attr.bp_type;

		return type == HW_BREAKPOINT_W ? ACCESS_STORE :
		       type == HW_BREAKPOINT_R ? ACCESS_LOAD : 0;
	}
	if (data_src.mem_op & PERF_MEM_OP_LOAD)
		ops |= ACCESS_LOAD;
	/* PEBS shows a locked instruction as a load, but it writes the line too. */
	if ((data_src.mem_op & PERF_MEM_OP_STORE) || (data_src.mem_lock & PERF_MEM_LOCK_LOCKED))
		ops |= ACCESS_STORE;
	return ops;
}

static u64 access_level(union perf_mem_data_src data_src)
{
	union perf_mem_data_src level = { .val = 0 };

	if (!(data_src.mem_lvl & ~PERF_MEM_LVL_NA) &&
	    (!data_src.mem_lvl_num || data_src.mem_lvl_num == PERF_MEM_LVLNUM_NA))
		return 0;
	level.mem_lvl = data_src.mem_lvl;
	level.mem_lvl_num = data_src.mem_lvl_num;
	level.mem_remote = data_src.mem_remote;
	level.mem_hops = data_src.mem_hops;
	return level.val;
}

void access__init(struct access *access, struct source *source, const struct perf_sample *sample)
{
	union perf_mem_data_src data_src = { .val = sample->data_src };

	*access = (struct access){
		.source = source,
		.time = source->sample_type & PERF_SAMPLE_TIME ? sample->time : 0,
		.addr = sample->addr,
		.phys = sample->phys_addr,
		.page_size = sample->data_page_size,
		.weight = sample->weight,
		.level = access_level(data_src),
		.cpu = source->sample_type & PERF_SAMPLE_CPU ? (int)sample->cpu : -1,
		.ops = access_ops(source, data_src),
		.hitm = (data_src.mem_snoop & PERF_MEM_SNOOP_HITM) ||
			(data_src.mem_snoopx & PERF_MEM_SNOOPX_PEER),
	};
	source->gives_addresses = true;
	if (access->ops)
		source->gives_ops = true;
	if (access->ops == ACCESS_STORE)
		source->sees_stores = true;
}

void source__count(struct source *source, const struct perf_sample *sample,
		   const struct access *access)
{
	u64 reasons = source->kind == SOURCE_TIMER ? sample->data_src : 0;

	source->samples++;
	source->weight += sample->weight;
	source->by_addr_reason[timer_sample__addr_reason(reasons)]++;
	if (!access)
		return;

	source->with_address++;
	source->unmapped += !access->place.object;
	if (access->phys)
		source->with_phys++;
	else
		source->by_phys_reason[timer_sample__phys_reason(reasons)]++;
}

const char *access_ops__name(u8 ops)
{
	static const char * const names[] = { NULL, "load", "store", "load+store" };

	return names[ops];
}

void access_level__describe(struct value *parent, const char *key, u64 level)
{
	struct mem_info *info = level ? mem_info__new() : NULL;
	char name[256];

	if (info) {
		mem_info__data_src(info)->val = level;
		perf_mem__lvl_scnprintf(name, sizeof(name), info);
		mem_info__put(info);
	}
	value__text(parent, key, info ? strim(name) : NULL);
}
