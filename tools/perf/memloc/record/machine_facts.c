// SPDX-License-Identifier: GPL-2.0
/*
 * Records the caches, which a pipe's header lacks, the speed of memory, and how huge
 * pages are set up. Advice on huge pages also has to know if the program has them already.
 * Looking that up for every sample costs too much to do unasked, and a few suffice.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/time64.h>
#ifdef __x86_64__
#include "arch/x86/util/cpuid.h"
#endif
#include "util/cpumap.h"
#include "util/env.h"
#include "util/header.h"
#include "util/record.h"
#include "util/sample.h"
#include "util/strbuf.h"
#include "memloc/model/hardware.h"
#include "memloc/perfdata/fact.h"
#include "memloc/probe/memory_speed.h"
#include "memloc/record/listener.h"
#include "memloc/record/pagemap.h"
#include "memloc/runtime/runtime.h"

#define LOOKUP_INTERVAL	(20 * NSEC_PER_MSEC)

struct machine_listener {
	u64		next_lookup, nr_lookups;
	struct hardware	hardware;
};

/* The file lists all modes, with the chosen one in brackets. */
static enum thp_mode read_thp_mode(const char *file)
{
	enum thp_mode mode = THP_NEVER;
	size_t size;
	char *modes;

	if (sysfs__read_str(file, &modes, &size))
		return THP_UNKNOWN;
	if (strstr(modes, "advise]"))
		mode = THP_ON_ADVICE;
	else if (!strstr(modes, "[never]") && !strstr(modes, "[deny]"))
		mode = THP_ALWAYS;
	free(modes);
	return mode;
}

static void find_hypervisor(struct hardware *hardware __maybe_unused)
{
#ifdef __x86_64__
	unsigned int words[4];

	cpuid(1, 0, &words[0], &words[1], &words[2], &words[3]);
	hardware->virtualized = words[2] >> 31;
	/* The hypervisor's name. */
	cpuid(0x40000000, 0, &words[0], &words[1], &words[2], &words[3]);
	hardware->emulated = !memcmp(&words[1], "TCGTCGTCGTCG", 12);
#endif
}

/* The trial of the memory comes before the program starts, and so disturbs no sample. */
static int prepare(void *state, struct recorder *recorder __maybe_unused)
{
	struct machine_listener *self = state;
	struct hardware *hardware = &self->hardware;

	hardware->thp = read_thp_mode("kernel/mm/transparent_hugepage/enabled");
	hardware->shmem_thp = read_thp_mode("kernel/mm/transparent_hugepage/shmem_enabled");
	find_hypervisor(hardware);
	if (!hardware->emulated)
		memory_speed__get(&hardware->speed);
	return 0;
}

static int write_caches(int cpu, struct hardware *hardware, struct strbuf *out)
{
	struct cpu_cache_level caches[MAX_CACHE_LVL] = {};
	struct cache_fact cache;
	int err = 0;
	u32 nr = 0;

	build_caches_for_cpu(cpu, caches, &nr);
	for (struct cpu_cache_level *each = caches; each < caches + nr; each++) {
		struct fact fact = { .kind = FACT_CACHE, .numbers = &cache, .bytes = each->map,
				     .numbers_size = sizeof(cache), .nr_bytes = strlen(each->map) };

		/* The first of the CPUs that share a cache speaks for them. */
		if (!err && atoi(each->map) == cpu && cache_fact__init(&cache, each)) {
			if (!cpu)
				hardware->cache_size[cache.level] = cache.size;
			if (!cpu && cache.level == LEVEL_L1)
				hardware->l1_ways = cache.ways;
			err = fact__write(&fact, out);
		}
		cpu_cache_level__free(each);
	}
	return err;
}

static int begin_file(void *state, struct recorder *recorder)
{
	struct machine_listener *self = state;
	int err = 0;

	for (int cpu = 0; !err && cpu < cpu__max_present_cpu().cpu; cpu++)
		err = write_caches(cpu, &self->hardware, &recorder->out);
	return err ?: fact__write(&(struct fact){ .kind = FACT_HARDWARE,
						  .numbers = &self->hardware,
						  .numbers_size = sizeof(self->hardware) },
				  &recorder->out);
}

/* So that reports advise no switch that is set already. The rest of the environment stays out. */
static int write_settings(struct recorder *recorder, u32 pid)
{
	struct fact fact = { .kind = FACT_SETTINGS };
	struct strbuf settings = STRBUF_INIT;
	char path[32], *entry = NULL;
	FILE *environment;
	size_t room;
	int err = 0;

	snprintf(path, sizeof(path), "/proc/%u/environ", pid);
	environment = fopen(path, "re");
	if (!environment)
		return 0;
	while (!err && getdelim(&entry, &room, '\0', environment) > 0)
		err = runtimes__in_force(entry, &settings);
	fclose(environment);
	fact.bytes = settings.buf;
	fact.nr_bytes = settings.len;
	if (!err && settings.len)
		err = fact__write(&fact, &recorder->out);
	strbuf_release(&settings);
	free(entry);
	return err;
}

static int on_sample(void *state, struct recorder *recorder,
		     const struct perf_sample *sample)
{
	struct machine_listener *self = state;
	struct page_size_fact page = { .addr = sample->addr };
	struct page_lookup lookup = { .pid = sample->pid, .tid = sample->tid, .addr = page.addr };

	if (!sample->addr || sample->time < self->next_lookup)
		return 0;
	self->next_lookup = sample->time + LOOKUP_INTERVAL;
	/* More than once, since the first samples may be a wrapper's. */
	if (is_power_of_2(++self->nr_lookups) && write_settings(recorder, sample->pid))
		return -ENOMEM;
	if (recorder->opts->sample_data_page_size)
		return 0;
	page_lookups__read(&lookup, 1, /*deadline=*/UINT64_MAX);
	page.size = lookup.why_not ? 0 : lookup.page_size;
	if (!page.size)
		return 0;
	return fact__write(&(struct fact){ .kind = FACT_PAGE_SIZE, .pid = sample->pid,
					   .time = sample->time, .numbers = &page,
					   .numbers_size = sizeof(page) }, &recorder->out);
}

const struct listener machine_listener = {
	.size = sizeof(struct machine_listener),
	.prepare = prepare,
	.begin_file = begin_file,
	.sample = on_sample,
};
