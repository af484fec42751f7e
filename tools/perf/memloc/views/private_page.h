/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PRIVATE_PAGE_H
#define __PERF_MEMLOC_PRIVATE_PAGE_H

#include "memloc/views/page.h"

/* @seen is where private_page__watch() remembers what lay in each physical page. */
void private_pages__init(struct rows *seen);

/* Takes each access to a @page that may be a private copy. */
int private_page__watch(struct rows *seen, struct page *page, const struct access *access,
			u64 page_size);

/* Merges the @pages that have turned out to be one. */
int private_pages__join(struct rows *pages);

#endif /* __PERF_MEMLOC_PRIVATE_PAGE_H */
