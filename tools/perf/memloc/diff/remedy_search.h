/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_REMEDY_SEARCH_H
#define __PERF_MEMLOC_REMEDY_SEARCH_H

#include "memloc/diff/runner.h"

struct report;
struct remedy_search;

/*
 * Finds out which remedies make @argv faster. Each runs @count times, or with 0 until
 * that is clear. Returns NULL after printing why.
 */
struct remedy_search *remedy_search__run(struct runner *runner, const char * const *argv,
					 unsigned int count);
/* Its table says what its closing paragraphs say. */
const struct report *remedy_search__report(const struct remedy_search *search);
void remedy_search__delete(struct remedy_search *search);

#endif /* __PERF_MEMLOC_REMEDY_SEARCH_H */
