// SPDX-License-Identifier: GPL-2.0
/* The sources of memory samples that perf mem record chooses from. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include "memloc/compat.h"
#include "memloc/probe/diagnose.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/mem-events.h"
#include "util/parse-events.h"
#include "util/pmu.h"
#include "util/pmus.h"

#define PAGEMAP_PFN	GENMASK_ULL(54, 0)
/* IBS takes only multiples of 16. */
#define TRIAL_PERIOD	BIT(20)

/* Gives way as perf record does: on precision, on guests and on the kernel's samples. */
static int open_as_record_would(struct evsel *evsel, int group_fd)
{
	struct perf_event_attr *attr = &evsel->core.attr;
	int fd;

	attr->size = sizeof(*attr);
	attr->disabled = group_fd < 0;
	attr->sample_period = TRIAL_PERIOD;
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
	attr->exclude_guest = 0;
	if (evsel->precise_max)
		attr->precise_ip = 3;

	while ((fd = probe__open(attr, group_fd)) < 0) {
		if (fd == -EACCES && !attr->exclude_kernel) {
			attr->exclude_kernel = 1;
			attr->exclude_hv = 1;
		} else if (evsel->precise_max && attr->precise_ip) {
			attr->precise_ip--;
		} else {
			break;
		}
	}
	return fd;
}

static bool try_group(struct evlist *evlist, const char *name, struct probe_result *result)
{
	struct evsel *evsel;
	int leader = -1;

	probe_result__yes(result);
	evlist__for_each_entry(evlist, evsel) {
		bool wants_precise = evsel->precise_max && !is_mem_loads_aux_event(evsel);
		int fd = open_as_record_would(evsel, leader);

		if (fd < 0) {
			/* IBS cannot leave the kernel out, so the retry hid the real refusal. */
			if (fd == -EINVAL && evsel->core.attr.exclude_kernel) {
				evsel->core.attr.exclude_kernel = 0;
				fd = -EACCES;
			}
			probe_result__refused(result, &evsel->core.attr, name, -fd);
			break;
		}
		if (wants_precise && !evsel->core.attr.precise_ip)
			probe_result__no(result,
					 "Turn on PEBS in the hypervisor" OR_TIMER ".",
					 "%s counts here, but without precise samples it has no addresses.",
					 name);
		if (leader < 0)
			leader = fd;
		else
			close(fd);
	}
	if (leader >= 0)
		close(leader);
	return result->ok;
}

static bool try_mem_event(struct perf_pmu *pmu, int index, struct probe_result *result)
{
	const struct perf_mem_event *event = perf_pmu__mem_events_ptr(pmu, index);
	unsigned int latency = perf_mem_events__loads_ldlat;
	struct parse_events_error error;
	struct evlist *evlist;
	char name[256];

	/* Every Intel core PMU gets the table, whether or not it has the events. */
	if (event->event_name && !perf_pmu__have_event(pmu, event->event_name))
		return probe_result__no(result,
					"Turn on PEBS in the hypervisor" OR_TIMER ".",
					"The CPU or hypervisor has a PMU, but no %s event in it.",
					event->event_name);

	if (event->aux_event)
		scnprintf(name, sizeof(name), event->name, pmu->name, pmu->name, latency);
	else
		scnprintf(name, sizeof(name), event->name, pmu->name, latency);

	evlist = evlist__new();
	parse_events_error__init(&error);
	if (!evlist || parse_events(evlist, name, &error))
		probe_result__no(result, "'perf record -e' with that event says why.",
				 "perf cannot set up %s.", name);
	else
		try_group(evlist, name, result);
	parse_events_error__exit(&error);
	evlist__put(evlist);
	return result->ok;
}

static bool try_mem_pmu(struct perf_pmu *pmu, int index, struct probe_result *result)
{
	if (perf_pmu__mem_events_ptr(pmu, PERF_MEM_EVENTS__LOAD_STORE)->tag)
		index = PERF_MEM_EVENTS__LOAD_STORE;
	return try_mem_event(pmu, index, result);
}

static bool try_mem_pmus(int index, struct probe_result *result)
{
	struct perf_pmu *pmu = NULL;

	probe_result__no(result,
			 "Use bare metal or a VM that passes the PMU through" OR_TIMER ".",
			 "The CPU or hypervisor has no PMU that samples memory (PEBS, IBS or SPE).");

	while ((pmu = perf_pmus__scan(pmu))) {
		if (pmu->mem_events && try_mem_pmu(pmu, index, result))
			break;
	}
	return result->ok;
}

bool probe__hardware_sampling(struct probe_result *result)
{
	return try_mem_pmus(PERF_MEM_EVENTS__LOAD, result);
}

bool probe__hardware_stores(struct probe_result *result)
{
	return try_mem_pmus(PERF_MEM_EVENTS__STORE, result);
}

bool probe__page_sizes(void)
{
	return !probe__try_sample_type(PERF_SAMPLE_DATA_PAGE_SIZE);
}

bool probe__timer_sampling(struct probe_result *result)
{
#if !defined(__x86_64__)
	return probe_result__no(result, "Use the CPU's memory events, or '-e minor-faults -d'.",
				"The timer sampler decodes x86-64 code only.");
#elif !defined(HAVE_ZYDIS_SUPPORT)
	return probe_result__no(result, "Install libzydis-dev (zydis-devel) and rebuild perf.",
				"The timer sampler needs Zydis, which this perf was built without.");
#else
	struct perf_event_attr attr = probe__software_attr(PERF_COUNT_SW_CPU_CLOCK,
							   PERF_SAMPLE_REGS_USER);
	int err;

	attr.sample_period = TRIAL_PERIOD;
	attr.sample_regs_user = 1;
	err = probe__try_open(attr);
	if (err)
		return probe_result__refused(result, &attr, "cpu-clock with user registers", -err);
	return probe_result__yes(result);
#endif
}

bool probe__pagemap_frames(struct probe_result *result)
{
	int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	u64 entry = 0;
	int err = 0;

	/* The page that holds the answer was just written, so it is in memory. */
	if (fd < 0 || pread(fd, &entry, sizeof(entry),
			    (unsigned long)&entry / page_size * sizeof(entry)) < 0)
		err = errno;
	if (fd >= 0)
		close(fd);

	if (err && err != EACCES && err != EPERM)
		return probe_result__no(result,
					"Mount /proc, on a kernel with CONFIG_PROC_PAGE_MONITOR.",
					"The timer sampler's physical addresses need /proc/PID/pagemap (%s).",
					strerror(err));
	if (!(entry & PAGEMAP_PFN))
		return probe_result__no(result,
					"Run perf as root, or drop -p. CAP_PERFMON or kernel.perf_event_paranoid=1 is enough only for the kernel's own events, as in 'perf record -d --phys-data -e minor-faults'.",
					"The timer sampler's physical addresses come from pagemap, which needs CAP_SYS_ADMIN.");
	return probe_result__yes(result);
}
