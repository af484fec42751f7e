// SPDX-License-Identifier: GPL-2.0
/* perf mem probe: tries each capability, and says why not and what to do. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include "memloc/probe/kernel.h"
#include "memloc/probe/memory_speed.h"
#include "util/debug.h"
#ifdef HAVE_JANSSON_SUPPORT
#include <jansson.h>
#endif

#define TEXT_WIDTH	80
#define TITLE_WIDTH	44

static const struct capability {
	const char	*name;
	const char	*title;
	bool		(*probe)(struct probe_result *result);
} capabilities[] = {
	{ "hardware_sampling", "Hardware memory sampling", probe__hardware_sampling },
	{ "timer_sampling", "Software (timer) sampler", probe__timer_sampling },
	{ "timer_phys", "Physical addresses: timer sampler", probe__pagemap_frames },
	{ "phys_user", "Physical addresses: user memory", probe__phys_user },
	{ "phys_direct_map", "Physical addresses: kernel direct map", probe__phys_direct_map },
	{ "phys_vmalloc", "Physical addresses: vmalloc memory", probe__phys_vmalloc },
	{ "page_size", "Page sizes", probe__page_size },
	{ "mmap2", "MMAP2 records", probe__mmap2 },
	{ "build_id", "Build ids in records", probe__build_id },
	{ "mremap", "mremap records", probe__mremap },
	{ "mmap3", "MMAP3 records", probe__mmap3 },
	{ "memory_topology", "Memory topology", probe__memory_topology },
};

static void print_wrapped(const char *label, const char *text)
{
	int indent = printf("    %s", label);
	int column = indent;

	while (*text) {
		int length = strcspn(text, " ");

		if (column > indent && column + 1 + length > TEXT_WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		column += printf(" %.*s", length, text);
		text += length + strspn(text + length, " ");
	}
	putchar('\n');
}

static int print_text(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		struct probe_result result;

		capabilities[i].probe(&result);
		printf("%-*s%s\n", TITLE_WIDTH, capabilities[i].title, result.ok ? "yes" : "no");
		if (!result.ok) {
			print_wrapped("reason:", result.reason);
			print_wrapped("remedy:", result.remedy);
		}
	}
	return 0;
}

static int print_json(void)
{
#ifdef HAVE_JANSSON_SUPPORT
	json_t *all = json_object();
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		struct probe_result result;
		bool ok = capabilities[i].probe(&result);

		err |= json_object_set_new(all, capabilities[i].name,
					   json_pack("{s:s, s:b, s:s?, s:s?}",
						     "title", capabilities[i].title,
						     "available", ok,
						     "reason", ok ? NULL : result.reason,
						     "remedy", ok ? NULL : result.remedy));
	}
	if (err || json_dumpf(all, stdout, JSON_INDENT(2))) {
		pr_err("Cannot write the JSON: %s\n", strerror(errno));
		err = -1;
	}
	putchar('\n');
	json_decref(all);
	return err;
#else
	pr_err("JSON needs Jansson: install libjansson-dev (jansson-devel) and rebuild perf.\n");
	return -ENOTSUP;
#endif
}

static int print_bandwidth(void)
{
	static const char * const names[NR_LEVELS] = { "L1", "L2", "L3", "DRAM" };
	struct memory_speed speed;
	int err = memory_speed__measure_all(&speed);

	if (err) {
		pr_err("Cannot measure the memory: %s\n", strerror(-err));
		return err;
	}
	for (int level = 0; level < NR_LEVELS; level++) {
		if (speed.latency[level])
			printf("One thread, %-6s%7.1f GB/s%8.1f ns\n", names[level],
			       speed.bandwidth[level] / 1e9, speed.latency[level] / 1e3);
	}
	printf("All threads, DRAM %7.1f GB/s\n", speed.all_threads / 1e9);
	return 0;
}

int probe__command(int argc, const char **argv)
{
	const char * const usage[] = { "perf mem probe [--format text|json | --bandwidth]", NULL };
	const char *format = "text";
	bool bandwidth = false;
	const struct option options[] = {
		OPT_BOOLEAN(0, "bandwidth", &bandwidth,
			    "load all CPUs for a moment to measure memory, for later recordings"),
		OPT_STRING(0, "format", &format, "format", "text (the default) or json"),
		OPT_END()
	};

	if (parse_options(argc, argv, options, usage, 0) || (bandwidth && strcmp(format, "text")))
		usage_with_options(usage, options);

	if (bandwidth)
		return print_bandwidth();
	if (!strcmp(format, "text"))
		return print_text();
	if (!strcmp(format, "json"))
		return print_json();
	pr_err("Unknown format '%s': use text or json.\n", format);
	return -EINVAL;
}
