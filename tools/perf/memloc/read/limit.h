/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_LIMIT_H
#define __PERF_MEMLOC_LIMIT_H

#include <linux/types.h>

/**
 * struct limit - A number of things past which a report is refused.
 * @what: The things, in the plural.
 * @variable: The variable of perf config that changes the limit.
 * @max: The limit.
 */
struct limit {
	const char	*what;
	const char	*variable;
	u64		max;
};

/* The limit is @max unless the user has set @variable. */
void limit__init(struct limit *limit, const char *what, const char *variable, u64 max);
int limit__refuse(const struct limit *limit);

/* Returns 0, or -E2BIG after a message. */
static inline int limit__check(const struct limit *limit, u64 count)
{
	return count <= limit->max ? 0 : limit__refuse(limit);
}

#endif /* __PERF_MEMLOC_LIMIT_H */
