// SPDX-License-Identifier: GPL-2.0
/*
 * Linked into every guest kernel for scripts/bench/phys_addr_cost.py. Reading
 * /sys/module/translation_cost/parameters/ticks gives what the frame, the page
 * size and both add to preparing a sample. Under QEMU's -icount, the TSC counts
 * instructions.
 */

#include <linux/io.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/perf_event.h>
#include <linux/sysfs.h>

static struct perf_event event;

/* The least of many runs has no interrupt and no work of the other CPU in it. */
static u64 least_ticks(u64 sample_type, unsigned long addr, bool *resolved)
{
	struct perf_sample_data data = {};
	struct pt_regs regs = {};
	u64 start, least = U64_MAX;

	event.attr.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_IP | sample_type;
	for (int i = 0; i < 100; i++) {
		guard(irqsave)();
		perf_sample_data_init(&data, addr, 1);
		start = rdtsc_ordered();
		perf_prepare_sample(&data, &event, &regs);
		least = min(least, rdtsc_ordered() - start);
	}
	*resolved = sample_type & PERF_SAMPLE_PHYS_ADDR ? data.phys_addr : data.data_page_size;
	return least;
}

static int show_cost(char *buf, int at, const char *name, unsigned long addr)
{
	static const struct {
		const char *name;
		u64 type;
	} fields[] = {
		{ "frame",	PERF_SAMPLE_PHYS_ADDR },
		{ "size",	PERF_SAMPLE_DATA_PAGE_SIZE },
		{ "both",	PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE },
	};
	bool resolved;
	u64 without = least_ticks(0, addr, &resolved);

	for (int i = 0; i < ARRAY_SIZE(fields); i++) {
		u64 with = least_ticks(fields[i].type, addr, &resolved);

		at += sysfs_emit_at(buf, at, "%s:%s %llu %d\n", fields[i].name, name,
				    with - without, resolved);
	}
	return at;
}

static int show_costs(char *buf, const struct kernel_param *param)
{
	int at = show_cost(buf, 0, "user", current->mm->arg_start);

	/* Not an allocated page: how many levels lie above one differs from boot to boot. */
	at = show_cost(buf, at, "direct-map", (unsigned long)phys_to_virt(SZ_4G));
	at = show_cost(buf, at, "kernel-image", (unsigned long)&event);
	return show_cost(buf, at, "vmalloc", (unsigned long)&at);
}

static const struct kernel_param_ops ticks_ops = { .get = show_costs };
module_param_cb(ticks, &ticks_ops, NULL, 0400);
