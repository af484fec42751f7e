/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_OUTCOME_H
#define __PERF_MEMLOC_OUTCOME_H

#include "memloc/diff/pairing.h"

/**
 * struct run - One side of a comparison.
 * @recording: What is known of the recording as a whole.
 * @summary: The summary of its report.
 * @source: The event that is compared.
 */
struct run {
	const struct recording	*recording;
	const struct value	*summary;
	const struct source	*source;
};

/* Fills in all of @report but its table: the verdict, the breakdown and the findings. */
void outcome__summarize(struct report *report, const struct run runs[NR_SIDES],
			const struct builds *builds);

#endif /* __PERF_MEMLOC_OUTCOME_H */
