/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ACCESS_FIELD_H
#define __PERF_MEMLOC_ACCESS_FIELD_H

#include "memloc/read/access.h"

struct locator;
struct recording;

/*
 * Sets the field of an access whose code, place and block are known. It stays NULL
 * if the sample has no address and is not known to be at a memory access.
 */
void access__find_field(struct access *access, const struct perf_sample *sample,
			const struct recording *recording, struct locator *locator);

#endif /* __PERF_MEMLOC_ACCESS_FIELD_H */
