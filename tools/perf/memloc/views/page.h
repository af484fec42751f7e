/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PAGE_H
#define __PERF_MEMLOC_PAGE_H

#include "memloc/views/view.h"

enum {
	PAGE_PROCESSES,		/* the note is the page's first address in that process */
	PAGE_MORE_ADDRESSES,	/* by process and address */
	PAGE_FRAMES,		/* the note is the first process that used it */
};

struct page {
	struct row		row;
	u64			size;		/* as it was last mapped; 0 if unknown */
	bool			has_common_frame, moved;
	u64			frame, renewed;	/* at the last sample that had a frame */

	/* Of a private page: */
	const struct process	*process;
	u32			execs;		/* of the process, while it had this page */
	u32			forks_to_share;	/* once written, only a later fork shares it */
	struct page		*founder;	/* of the pages that were seen in one frame */
	struct page		*joined;	/* in a founder: the row that they all become */
};

static inline u64 page_of(u64 address)
{
	return address & ~(BASE_PAGE_SIZE - 1);
}

/* private_page.c */
int private_page__watch(struct tally *tally, struct page *page, const struct access *access);
int private_pages__join(struct tally *tally);

#endif /* __PERF_MEMLOC_PAGE_H */
