// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include "util/config.h"
#include "util/debug.h"
#include "memloc/read/limit.h"

static int limit__config(const char *variable, const char *value, void *arg)
{
	struct limit *limit = arg;

	if (strcmp(variable, limit->variable))
		return 0;
	return perf_config_u64(&limit->max, variable, value);
}

void limit__init(struct limit *limit, const char *what, const char *variable, u64 max)
{
	*limit = (struct limit){ what, variable, max };
	perf_config(limit__config, limit);
}

int limit__refuse(const struct limit *limit)
{
	pr_err("The report needs more than %" PRIu64 " %s, which is its limit.\n"
	       "Record less, or raise the limit with: perf config %s=NUMBER\n",
	       limit->max, limit->what, limit->variable);
	return -E2BIG;
}
