// SPDX-License-Identifier: GPL-2.0
/*
 * Address filters need a tracing PMU such as Intel PT, which QEMU lacks. This
 * one traces nothing. An event's count is the address at which the perf core
 * last told it to start, so that a test can watch a filter follow its code.
 */

#include <linux/perf_event.h>

static int filter_event_init(struct perf_event *event)
{
	return event->attr.type == event->pmu->type ? 0 : -ENOENT;
}

static void filter_start(struct perf_event *event, int flags)
{
	perf_event_addr_filters_sync(event);
}

static int filter_add(struct perf_event *event, int flags)
{
	filter_start(event, flags);
	return 0;
}

static void filter_stop(struct perf_event *event, int flags)
{
}

static void filter_read(struct perf_event *event)
{
}

static int filter_validate(struct list_head *filters)
{
	return 0;
}

static void filter_sync(struct perf_event *event)
{
	local64_set(&event->count, event->addr_filter_ranges[0].start);
}

static struct pmu filter_pmu = {
	.task_ctx_nr		= perf_sw_context,
	.event_init		= filter_event_init,
	.add			= filter_add,
	.del			= filter_stop,
	.start			= filter_start,
	.stop			= filter_stop,
	.read			= filter_read,
	.nr_addr_filters	= 1,
	.addr_filters_validate	= filter_validate,
	.addr_filters_sync	= filter_sync,
};

static int __init filter_pmu_init(void)
{
	return perf_pmu_register(&filter_pmu, "filter", -1);
}
device_initcall(filter_pmu_init);
