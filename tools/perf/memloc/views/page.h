/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PAGE_H
#define __PERF_MEMLOC_PAGE_H

#include "memloc/views/users.h"

/**
 * struct alias - A further address at which a process has mapped a page.
 * @member: The samples at that address.
 * @key: The process and the address.
 */
struct alias {
	struct member			member;
	struct alias_key {
		const struct process	*process;
		u64			address;
	}				key;
};

/**
 * struct phys_page - A physical page that has held a page.
 * @member: The samples that found it there.
 * @key: Its physical address.
 * @first_user: The process of the first of those samples.
 */
struct phys_page {
	struct member		member;
	u64			key;
	const struct process	*first_user;
};

DECLARE_SET(aliases, struct alias);
DECLARE_SET(phys_pages, struct phys_page);

/**
 * struct page - A base page of an object, or of one process's copy of it.
 * @row: Its samples.
 * @key: Where it lies.
 * @sets: Who used it, at which addresses, and where it was physically.
 * @size: The size of the page that last mapped it, or 0 if that is unknown.
 * @fault_time: The time that the timer found spent on its page faults.
 * @has_common_phys: Whether two processes found it in the same physical page.
 * @moved: Whether it went from one physical page to another.
 * @phys: The physical page at the last sample that had one.
 * @renewed: When its memory was last mapped afresh, as of that sample.
 * @block: A heap block in it. If one site has most of its samples, the block is of that site.
 * @votes: By how many samples that site leads.
 * @process: For a private page, the process that has it.
 * @execs: How many programs that process had executed by then.
 * @forks_to_share: Once it is written, the number of the first fork that can share it.
 * @founder: The first private page that was seen in the same physical page as this.
 * @joined: In a founder, at the end, the page that all those are merged into.
 */
struct page {
	struct row			row;
	struct span_key			key;
	struct {
		struct users		users;
		struct aliases		aliases;
		struct phys_pages	phys;
	}				sets;
	u64				size, fault_time;
	bool				has_common_phys, moved;
	u64				phys, renewed;
	struct block			block;
	u32				votes;

	const struct process		*process;
	u32				execs;
	u32				forks_to_share;
	struct page			*founder;
	struct page			*joined;
};

static inline bool page__is_shared(const struct row *row)
{
	const struct page *page = container_of(row, struct page, row);
	const struct object *object = page->key.object;

	if (!object || page->sets.users.set.nr < 2)
		return false;
	/* Where the inode may mislead, physical pages that differ have the last word. */
	return object->identity != IDENTITY_UNCERTAIN || page->sets.phys.set.nr < 2 ||
	       page->has_common_phys;
}

/* @seen is where private_page__watch() remembers what lay in each physical page. */
void private_pages__init(struct rows *seen);
/* Takes each access to a @page that may be a private copy. */
int private_page__watch(struct rows *seen, struct page *page, const struct access *access,
			u64 page_size);
/* Merges the @pages that have turned out to be one. */
int private_pages__join(struct rows *pages);

#endif /* __PERF_MEMLOC_PAGE_H */
