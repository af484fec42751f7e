/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REPORT_H
#define __PERF_MEMLOC_REPORT_H

#include "memloc/cmd/format.h"
#include "memloc/model/dram_map.h"
#include "memloc/report/analysis.h"

struct option;

/**
 * struct mem_report - The options of perf mem report --summary and --by.
 * @analysis: What to analyse. The caller adds what perf mem parsed itself.
 * @output: How and where to write it.
 * @summary: Whether --summary was given.
 * @details: Whether --details was.
 * @by: --by as it was typed, or NULL.
 * @granularity: --granularity as it was typed, or NULL.
 * @caches: --caches as it was typed, or NULL.
 * @phase: --phase as it was typed, or NULL.
 * @dram_map: The path of the DRAM map, or NULL.
 * @dram: What that file says.
 * @loads: Whether -t asks for loads. The caller sets it.
 * @stores: The same for stores.
 */
struct mem_report {
	struct analysis_options	analysis;
	struct output_options	output;
	bool			summary, details;
	const char		*by, *granularity, *caches, *phase, *dram_map;
	struct dram_map		dram;
	bool			loads, stores;
};

/* Whether these arguments ask for one of our reports, or for help. */
bool mem_report__wanted(int argc, const char **argv);
/* @stock are the options of the other reports. Exits on a bad option. */
void mem_report__parse(struct mem_report *report, int argc, const char **argv,
		       const struct option *stock);
int mem_report__run(struct mem_report *report);

#endif /* __PERF_MEMLOC_REPORT_H */
