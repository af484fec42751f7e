// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>
#include "suites.h"

struct test_suite *memloc_tests[] = {
	&suite__memloc_space,
	NULL,
};
