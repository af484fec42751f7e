/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_COMPARISON_H
#define __PERF_MEMLOC_COMPARISON_H

#include "memloc/diff/judgement.h"

struct comparison;

/**
 * struct comparison_options - What to compare.
 * @inputs: The recordings. With @timed they only explain its result, and may be NULL.
 * @names: What the output calls each side.
 * @work: The units of work that each did, or 0.
 * @by: The name of the view.
 * @pairs_phases: Whether --phase has a number for each side.
 * @limit: That of --fail-if-slower as a part of the old time, or negative.
 * @timed: The new command after a trial against the old one, or NULL.
 * @say: Prints an error that has users' names in it.
 */
struct comparison_options {
	struct read_options	inputs[NR_SIDES];
	const char		*names[NR_SIDES];
	double			work[NR_SIDES];
	const char		*by;
	bool			pairs_phases;
	double			limit;
	struct contender	*timed;
	void			(*say)(const char *text);
};

/* These two print why they fail. */
int comparison__check_view(const char *by);
struct comparison *comparison__run(const struct comparison_options *options);
const struct report *comparison__report(const struct comparison *comparison);
enum gate_result comparison__gate(const struct comparison *comparison);
void comparison__delete(struct comparison *comparison);

#endif /* __PERF_MEMLOC_COMPARISON_H */
