/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RUN_FACT_H
#define __PERF_MEMLOC_RUN_FACT_H

#include <linux/types.h>

/* What set the bounds of a recording. Recordings hold these numbers. */
enum run_end {
	RUN_UNKNOWN,	/* the recording has no such fact */
	RUN_EXITED,	/* the command, from its start to its exit */
	RUN_KILLED,	/* the command, from its start to a fatal signal */
	RUN_WINDOW,	/* the clock or the user: the target ran before or after as well */
};

/**
 * struct run_fact - The run as a whole, as the kernel accounted it. Samples can miss much of it.
 * @end: An enum run_end.
 * @status: The exit status, or the signal.
 * @wall: The elapsed time. All times are in nanoseconds, and 0 if they are unknown.
 * @cpu: The CPU time of all threads and children.
 * @system: The part of @cpu that was spent in the kernel.
 * @timed: The part of @cpu during which the timer was running.
 * @neighbours: The CPU time of all else on the machine meanwhile, other than perf.
 * @period: The time between the timer's samples, or 0 for another source.
 * @user_only: 1 if the kernel was not sampled.
 * @ended_threads: How many threads ended.
 *
 * A file starts with a FACT_RUN that says RUN_WINDOW and no more. The one at its end,
 * if it gets that far, replaces it.
 */
struct run_fact {
	u64	end, status;
	u64	wall, cpu, system, timed, neighbours;
	u64	period, user_only, ended_threads;
};

#endif /* __PERF_MEMLOC_RUN_FACT_H */
