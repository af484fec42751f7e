/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_EARLY_FEATURES_H
#define __PERF_MEMLOC_EARLY_FEATURES_H

#include <linux/types.h>

/*
 * Features come last in a recording, so one that is cut short has none. perf
 * record also writes those that it knows at the start, where other readers do
 * not look: between the attrs and the data. They have the usual table of
 * sections, and then this, which ends where the data begins.
 */
struct early_features {
	u64 features;	/* a bit for each entry of the table */
	u64 magic;
};

#define EARLY_FEATURES_MAGIC	0x31544145464c5245ULL	/* "ERLFEAT1" */

struct perf_session;

int early_features__write_header(struct perf_session *session);

#endif /* __PERF_MEMLOC_EARLY_FEATURES_H */
