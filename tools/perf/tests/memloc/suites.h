/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TESTS_MEMLOC_SUITES_H
#define __PERF_TESTS_MEMLOC_SUITES_H

#include "tests/tests.h"

/* The C suites, ending in NULL. */
extern struct test_suite *memloc_tests[];

DECLARE_SUITE(memloc_access);
DECLARE_SUITE(memloc_resume_flag);
DECLARE_SUITE(memloc_single_step);
DECLARE_SUITE(memloc_loops);
DECLARE_SUITE(memloc_type_tracking);
DECLARE_SUITE(memloc_block_tree);
DECLARE_SUITE(memloc_mmap_output);
DECLARE_SUITE(memloc_sequential);
DECLARE_SUITE(memloc_shorten);
DECLARE_SUITE(memloc_space);
DECLARE_SUITE(memloc_tracepoint);

#endif /* __PERF_TESTS_MEMLOC_SUITES_H */
