/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RESCAN_H
#define __PERF_MEMLOC_RESCAN_H

#include "memloc/record/listener.h"

/**
 * struct suspect - A process that was sampled in this round, and whose mappings may have moved.
 * @pid: The process.
 * @tid: A thread of it that was alive, through which /proc can be read.
 * @since: The time just before its first sample in this round.
 * @missed: One of its samples fell outside its known mappings.
 * @scanned: Its mappings have been read from /proc since.
 */
struct suspect {
	u32	pid, tid;
	u64	since;
	bool	missed, scanned;
};

/**
 * struct rescan - Finds the changes to mappings that have no record, by reading /proc.
 * @recorder: The recording in progress.
 * @untraced: Nothing else tells of a move. Otherwise, it only looks for missing code.
 * @has_differed: While that was so, /proc has shown a change that had no record.
 * @suspects: The processes that were sampled in this round.
 * @nr_suspects: How many there are.
 * @allocated: How many there is room for.
 * @by_pid: The index of each among @suspects.
 * @seen: What /proc showed of them.
 * @last_moves: For each process, when one of its mappings was last found to have moved.
 * @next_scan: The time, by rdclock(), from which /proc may be read again. The first
 *	is for processes that seem at rest, and the second for the others.
 * @last_latest: The time up to which the last round's findings reach.
 * @turn: Counts the rounds, so that each suspect is first at times.
 */
struct rescan {
	struct recorder	*recorder;
	bool		untraced, has_differed;
	struct suspect	*suspects;
	size_t		nr_suspects, allocated;
	struct hashmap	by_pid;
	struct spaces	seen;
	struct hashmap	last_moves;
	u64		next_scan[2];
	u64		last_latest;
	size_t		turn;
};

void rescan__init(struct rescan *rescan, struct recorder *recorder);
void rescan__exit(struct rescan *rescan);

/* In each round: note each sample, and then scan. @unmapped: its address was in no mapping. */
int rescan__note(struct rescan *rescan, const struct perf_sample *sample, bool unmapped);
void rescan__scan(struct rescan *rescan);

/*
 * Writes what differs. The recorder's spaces are as of the time @applied, and its changes
 * are those from then up to @latest, which is that of the last record before the scan ended.
 */
int rescan__reconcile(struct rescan *rescan, u64 applied, u64 latest);

#endif /* __PERF_MEMLOC_RESCAN_H */
