/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ACCESS_H
#define __PERF_MEMLOC_ACCESS_H

#include <stdbool.h>
#include <linux/types.h>
#include "memloc/model/locator.h"
#include "memloc/perfdata/timer_sample.h"

struct evsel;
struct perf_session;
struct value;

/* Recordings do not hold the page size. On a kernel with larger pages, these are parts. */
#define BASE_PAGE_SIZE	4096ULL

enum source_kind {
	SOURCE_OTHER,
	SOURCE_TIMER,
	SOURCE_PEBS,
	SOURCE_IBS,
	SOURCE_SPE,
	SOURCE_FAULTS,
	SOURCE_BREAKPOINT,
};

/* An event, and the totals of its samples that passed the filters. */
struct source {
	struct source		*next;
	u32			index;
	struct evsel		*evsel;
	enum source_kind	kind;
	u64			sample_type;
	bool			gives_addresses;	/* before the filters too */
	bool			gives_ops;
	bool			sees_stores;		/* it is not an event of loads alone */
	bool			precedes_fault;		/* its frames are from before the fault */
	u64			samples, with_address, with_phys, unmapped, weight;
	u64			by_addr_reason[TIMER_ADDR_MAX];
	u64			by_phys_reason[TIMER_PHYS_MAX];
};

/* Both for a read-modify-write; neither if the source does not say. */
#define ACCESS_LOAD	1
#define ACCESS_STORE	2

/* A sample with a data address, as the views get it. */
struct access {
	struct source	*source;
	struct task	*task;
	struct place	place;
	struct site	site;		/* only if a view has needs_site */
	u64		time;
	u64		addr;
	u64		phys;		/* this and the next three are 0 if unknown */
	u64		page_size;
	u64		weight;
	u64		level;		/* the bits of data_src that name it */
	int		cpu;		/* -1 if unknown */
	u8		ops;
	bool		other_type;	/* than --type asks for: it does not count */
	bool		hitm;		/* the line was modified in another core's cache */
};

/* Views get this many at a time, so that they can fetch rows ahead. */
#define ACCESS_BATCH	128

struct source *source__new(struct perf_session *session, struct evsel *evsel);
const char *source__event(const struct source *source);
const char *source__kind_name(const struct source *source);
const char *source__measures(const struct source *source);

/* Fills in all but the task, the place and the site. */
void access__init(struct access *access, struct source *source, const struct perf_sample *sample);
/* @access is NULL if the sample has no address. */
void source__count(struct source *source, const struct perf_sample *sample,
		   const struct access *access);

const char *access_ops__name(u8 ops);
void access_level__describe(struct value *parent, const char *key, u64 level);

#endif /* __PERF_MEMLOC_ACCESS_H */
