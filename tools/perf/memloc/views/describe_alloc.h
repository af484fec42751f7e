/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DESCRIBE_ALLOC_H
#define __PERF_MEMLOC_DESCRIBE_ALLOC_H

/* Fields about heap blocks and their sites. These append them to @out, unknown for NULL. */

#include "memloc/model/block.h"
#include "memloc/names/alloc_site.h"
#include "memloc/views/value.h"

#define NO_HEAP_RECORDED "it needs the allocations. Record with: perf mem record --heap"

#define COLUMN_BLOCK	{ "block", "Block", NULL }
/* For accesses at several offsets. */
#define NO_OFFSET	(~0ULL)

/* "site", "block_offset", and for a narrow column "block": "alloc@shop.cpp:28+0x10". */
struct value *describe_block(struct value *out, const struct alloc_site *site, u64 offset);

/* Its own line, its stack and its totals. */
void describe_site(struct value *out, const struct alloc_site *site);

/* A short text that lives until the end of the statement. */
struct amount {
	char text[32];
};

/* Such as "500K". With a @unit of 1024 it is for bytes, and with 1000 for other things. */
struct amount amount_words(double amount, unsigned int unit);
/* Such as "48 bytes" or "1.5M". */
struct amount size_words(u64 bytes);

#endif /* __PERF_MEMLOC_DESCRIBE_ALLOC_H */
