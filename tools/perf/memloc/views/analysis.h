/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ANALYSIS_H
#define __PERF_MEMLOC_ANALYSIS_H

#include <stdbool.h>
#include <linux/types.h>
#include "memloc/views/table.h"

struct analysis;
struct dram_map;
struct view;

/* As typed on the command line; NULL or 0 lets all pass. */
struct filter_options {
	const char	*pids, *tids, *comms, *cpus, *objects, *time;
	u8		ops;		/* ACCESS_LOAD or ACCESS_STORE */
};

enum analysis_scope {
	ANALYSIS_ONE_VIEW,
	ANALYSIS_SUMMARY,	/* the findings of all views, and the notable rows of a few */
	ANALYSIS_ALL_VIEWS,	/* the findings and tables of all that the recording allows */
};

struct analysis_options {
	const char		*input;		/* "-" is the standard input */
	bool			force;
	enum analysis_scope	scope;
	const struct view	*view;		/* the main table; without it, the report fails */
	struct filter_options	filter;
	u64			granularity;	/* of the phys view */
	const struct dram_map	*dram_map;
};

/* The view that --by names, or NULL after a message that lists them. */
const struct view *view__find(const char *name);

/* Reads the recording, once for all views. Returns NULL after printing why. */
struct analysis *analysis__run(const struct analysis_options *options);
const struct report *analysis__report(const struct analysis *analysis);
void analysis__delete(struct analysis *analysis);

#endif /* __PERF_MEMLOC_ANALYSIS_H */
