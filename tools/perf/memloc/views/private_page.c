// SPDX-License-Identifier: GPL-2.0
/*
 * Finds private pages that have not been copied yet, after a fork or in a
 * private file mapping. They belong to their process unless physical addresses
 * prove otherwise: the same offset of the same memory, in the same physical page,
 * in processes that live at the same time. The physical page alone proves nothing,
 * as the one that a process frees is the next to be handed out.
 */
#include <errno.h>
#include <linux/kernel.h>
#include "memloc/views/page.h"

/**
 * struct phys_use - One offset of some memory, seen in one physical page.
 * @row: It counts no samples.
 * @key: The memory, the position of the page in it, and the physical address.
 * @founder: The first private page that was seen there, while any that followed lives.
 * @latest: The last one that was.
 */
struct phys_use {
	struct row		row;
	struct phys_use_key {
		const void	*origin;
		u64		position, phys;
	}			key;
	struct page		*founder, *latest;
};

void private_pages__init(struct rows *seen)
{
	static const struct row_type type = ROW_TYPE(struct phys_use);

	rows__init(seen, &type);
}

static bool page__is_live(const struct page *page)
{
	return page && !page->process->exited && page->process->execs == page->execs;
}

static bool makes_own_copy(const struct access *access)
{
	const struct source *source = access->source;

	if ((access->ops & ACCESS_STORE) || (source->precedes_fault && access->phys))
		return true;
	/* A child inherits the page tables of anonymous memory, so it does not fault to read. */
	return source->kind == SOURCE_FAULTS && access->place.origin != access->place.object;
}

int private_page__watch(struct rows *seen, struct page *page, const struct access *access,
			u64 page_size)
{
	const struct process *process = access->task->process;
	struct phys_use_key key = {
		access->place.origin, page->key.position, round_down(access->phys, page_size)
	};
	struct phys_use *use;

	if (!access->place.object)
		return 0;
	if (makes_own_copy(access)) {
		page->forks_to_share = process->forks + 1;
		page->founder = NULL;
	}
	if (page->founder || !access->phys || process->forks < page->forks_to_share)
		return 0;

	use = rows__findnew(seen, struct phys_use, key);
	if (!use)
		return -ENOMEM;
	if (!page__is_live(use->latest) && !page__is_live(use->founder))
		use->founder = page;
	use->latest = page;
	page->process = process;
	page->execs = process->execs;
	page->founder = use->founder;
	return 0;
}

int private_pages__join(struct rows *pages)
{
	rows__for_each(struct page, page, pages) {
		struct page *founder = page->founder;

		/* With two physical pages, it has been copied since. */
		if (!founder || page->sets.phys.set.nr != 1)
			continue;
		if (!founder->joined)
			founder->joined = page;
		else if (rows__merge(pages, &founder->joined->row, &page->row))
			return -ENOMEM;
	}
	return 0;
}
