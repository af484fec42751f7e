/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_JUDGEMENT_H
#define __PERF_MEMLOC_JUDGEMENT_H

/* The verdict of a comparison, from one recording of each side or from repeated runs. */

#include "memloc/diff/pairing.h"

struct contender;

/**
 * struct run - One side of a comparison.
 * @name: What the output calls it.
 * @recording: What is known of the recording as a whole.
 * @summary: The summary of its report.
 * @overview: The same in words.
 * @source: The event that is compared.
 * @work: The units of work that it did, or 0 if the user has not said.
 */
struct run {
	const char		*name;
	const struct recording	*recording;
	const struct value	*summary, *overview;
	const struct source	*source;
	double			work;
};

/* What --fail-if-slower makes of a comparison. These are perf's exit status. */
enum gate_result { GATE_PASSED, GATE_UNKNOWN, GATE_FAILED };

static inline double run__per_unit(const struct run *run, double amount)
{
	return run->work ? amount / run->work : amount;
}

/* These add to @report's summary and overview. @limit is a part of the old time, or negative. */
enum gate_result judge_recordings(struct report *report, const struct run runs[NR_SIDES],
				  double limit);
enum gate_result judge_trial(struct report *report, struct contender *new, double limit);

#endif /* __PERF_MEMLOC_JUDGEMENT_H */
