/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_DESCRIBE_ALLOC_H
#define __PERF_MEMLOC_DESCRIBE_ALLOC_H

/* Fields about heap blocks and their sites. These append them to @out, unknown for NULL. */

#include "memloc/model/block.h"
#include "memloc/names/alloc_site.h"
#include "memloc/views/value.h"

#define COLUMN_SITE	{ "site", "Allocated at", NULL }

/* "site", and as "block_offset" how far into the block @addr is. */
void describe_block(struct value *out, const struct block *block, u64 addr);

/* Its own line, its stack and its totals. */
void describe_site(struct value *out, const struct alloc_site *site);

/* A short text that lives until the end of the statement. */
struct amount {
	char text[32];
};

/* Such as "500K". With a @unit of 1024 it is for bytes, and with 1000 for other things. */
struct amount amount_words(double amount, unsigned int unit);

#endif /* __PERF_MEMLOC_DESCRIBE_ALLOC_H */
