/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_ASSIGNEE_H
#define __PERF_MEMLOC_ASSIGNEE_H

struct alloc_site;

/*
 * What the @text of the line of @site calls the memory that it allocates: the variable that gets
 * the result, or the container that grows. NULL if the line does not make that plain.
 */
const char *alloc_site__assignee(const struct alloc_site *site, const char *text);

#endif /* __PERF_MEMLOC_ASSIGNEE_H */
