/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_RETURNS_H
#define __PERF_MEMLOC_RETURNS_H

#include <stdbool.h>
#include <linux/types.h>

struct remote;
struct return_page;

/**
 * struct returns - Knows the addresses that calls return to. It starts as zeros.
 * @pages: A direct-mapped cache of the pages of code that were asked about.
 */
struct returns {
	struct return_page *pages;
};

void returns__exit(struct returns *returns);

/* Whether @addr lies in the code of @remote, right after the bytes of a call. */
bool returns__has(struct returns *returns, struct remote *remote, u64 addr);

#endif /* __PERF_MEMLOC_RETURNS_H */
