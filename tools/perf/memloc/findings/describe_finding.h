/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DESCRIBE_FINDING_H
#define __PERF_MEMLOC_DESCRIBE_FINDING_H

#include "memloc/findings/inquiry.h"

/**
 * struct finding - The causes in one data structure, as one event sees it.
 * @causes: The weightiest comes first.
 * @nr: How many they are.
 * @nr_told: How many of the first are explained.
 * @period: What they lose together.
 */
struct finding {
	struct cause	**causes;
	size_t		nr, nr_told;
	double		period;
};

/* Fills in an item of "finding_details". Source that cannot be shown gets @notes. */
void describe_finding(const struct inquiry *inquiry, const struct finding *finding,
		      const struct value *remedies, struct value *out, struct value *notes);

/* Adds "data", "variable" and "type" as a finding would, for the data of @counts and of @main. */
void findings__name_data(const struct inquiry *inquiry, const struct counts *counts,
			 const struct access_site *main, struct value *out);

#endif /* __PERF_MEMLOC_DESCRIBE_FINDING_H */
