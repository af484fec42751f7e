// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>
#include "suites.h"

struct test_suite *memloc_tests[] = {
#ifdef HAVE_ZYDIS_SUPPORT
	&suite__memloc_access,
	&suite__memloc_resume_flag,
	&suite__memloc_single_step,
#ifdef HAVE_LIBDW_SUPPORT
	&suite__memloc_loops,
	&suite__memloc_type_tracking,
#endif
#endif
	&suite__memloc_block_tree,
	&suite__memloc_mmap_output,
	&suite__memloc_sequential,
	&suite__memloc_shorten,
	&suite__memloc_space,
#ifdef HAVE_LIBTRACEEVENT
	&suite__memloc_tracepoint,
#endif
	NULL,
};
