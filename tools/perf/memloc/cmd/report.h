/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REPORT_H
#define __PERF_MEMLOC_REPORT_H

#include "memloc/model/dram_map.h"
#include "memloc/views/analysis.h"

struct option;

/* perf mem report --summary and --by. */
struct mem_report {
	struct analysis_options	analysis;
	bool			summary;
	const char		*by, *format, *output, *top, *granularity, *dram_map;
	struct dram_map		dram;

	/* From the options that perf mem has anyway, for its caller to set: */
	bool			loads, stores;
};

/* Whether these arguments ask for one of our reports, or for help. */
bool mem_report__wanted(int argc, const char **argv);
/* @stock are the options of the other reports. Exits on a bad option. */
void mem_report__parse(struct mem_report *report, int argc, const char **argv,
		       const struct option *stock);
int mem_report__run(struct mem_report *report);

#endif /* __PERF_MEMLOC_REPORT_H */
