/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SNAPSHOT_H
#define __PERF_MEMLOC_SNAPSHOT_H

#include "memloc/perfdata/timer_sample.h"
#include "memloc/sampler/planner.h"

struct mapping;
struct perf_sample;
struct remote;
struct strbuf;

#define SNAPSHOT_PAGE	4096
#define SNAPSHOT_MARGIN	1024
#define SNAPSHOT_SIZE	(SNAPSHOT_PAGE + 2 * SNAPSHOT_MARGIN)
#define SNAPSHOT_LINE	16

/**
 * struct jit - What has been seen of the generated code of one process. It starts as zeros.
 * @round: The last round in which a sample hit such code.
 * @calm_rounds: In how many such rounds in a row no sample hit code that keeps changing.
 */
struct jit {
	u64 round;
	u64 calm_rounds;
};

/**
 * struct snapshot - A page of code in a process's memory. All zeros is an empty one.
 * @planner: The page and its margins, as the last look found them, with its plans.
 * @round: The round that took the last look.
 * @late: That look came after the round's deadline.
 * @recent: The look before it was in the round just before.
 * @sealed: At both looks, the page was in one mapping that cannot be written to.
 * @mapped: The time of the record of the page's mapping, at the last look.
 * @looks: How many looks have been taken.
 * @history: For each line of code, a bit for each look, which is set if code in the
 *	line had been overwritten. The latest look has the lowest bit.
 */
struct snapshot {
	struct planner	planner;
	u64		round;
	bool		late;
	bool		recent;
	bool		sealed;
	u64		mapped;
	u64		looks;
	u64		history[SNAPSHOT_SIZE / SNAPSHOT_LINE];
};

/*
 * Looks at the page that holds @ip, unless this round has done so. Fails if it cannot
 * be read. The sum at @memory has the bytes that the snapshot's code takes.
 */
bool snapshot__look(struct snapshot *snapshot, struct remote *remote,
		    const struct mapping *mapping, u64 ip, size_t *memory);
/* The file's code ran before the first look, which so counts as one that found a change. */
void snapshot__differs_from_file(struct snapshot *snapshot);
/* The plan for @ip, or NULL if other code may have been there at the time of the sample. */
struct plan *snapshot__plan(struct snapshot *snapshot, struct jit *jit, u64 ip);
/* Appends a fact with the loop around the IP of @sample. @cfg is a snapshot's, of @base. */
int snapshot__save_loop(const struct cfg *cfg, u64 base, const struct perf_sample *sample,
			struct strbuf *out);

#endif /* __PERF_MEMLOC_SNAPSHOT_H */
