// SPDX-License-Identifier: GPL-2.0
/*
 * Finds private pages that have not been copied yet, after a fork or in a
 * private file mapping. They belong to their process unless frames prove
 * otherwise: the same offset of the same memory, in the same frame, in processes
 * that live at the same time. A frame alone proves nothing, as the one that a
 * process frees is the next to be handed out.
 */
#include <errno.h>
#include "memloc/views/page.h"

/* In a key's last word, which in a page's key is a multiple of the page size. */
#define FRAME_KEY	1

static bool page__is_live(const struct page *page)
{
	return page && !page->process->exited && page->process->execs == page->execs;
}

static bool makes_own_copy(const struct access *access)
{
	const struct source *source = access->source;

	if ((access->ops & ACCESS_STORE) || (source->precedes_fault && access->phys))
		return true;
	/* A child inherits its page tables, so it does not fault to read. */
	return source->kind == SOURCE_FAULTS && access->place.object->identity == IDENTITY_PROCESS;
}

int private_page__watch(struct tally *tally, struct page *page, const struct access *access)
{
	const struct process *process = access->task->process;
	const struct place *place = &access->place;
	struct page *frame;

	if (!place->object)
		return 0;
	if (makes_own_copy(access)) {
		page->forks_to_share = process->forks + 1;
		page->founder = NULL;
	}
	if (page->founder || !access->phys || process->forks < page->forks_to_share)
		return 0;

	/* A row with no samples is in no table. This one remembers the last page in the frame. */
	frame = (void *)tally__findnew(tally,
				       KEY((uintptr_t)place->origin, page_of(place->position),
					   page_of(access->phys), FRAME_KEY));
	if (!frame)
		return -ENOMEM;

	if (!page__is_live(frame->joined) && !page__is_live(frame->founder))
		frame->founder = page;
	frame->joined = page;
	page->process = process;
	page->execs = process->execs;
	page->founder = frame->founder;
	return 0;
}

int private_pages__join(struct tally *tally)
{
	tally__for_each_row(row, tally) {
		struct page *page = (struct page *)row, *founder = page->founder;

		/* With two frames, it has been copied since. */
		if (!founder || row->sets[PAGE_FRAMES].nr != 1)
			continue;
		if (!founder->joined)
			founder->joined = page;
		else if (tally__merge(tally, &founder->joined->row, row))
			return -ENOMEM;
	}
	return 0;
}
