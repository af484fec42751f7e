// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "util/util.h"
#include "memloc/record/changes.h"

static int add(struct changes *changes, struct change change)
{
	if (realloc_array_as_needed(changes->list, changes->allocated, changes->nr, NULL))
		return -ENOMEM;
	changes->list[changes->nr++] = change;
	return 0;
}

int changes__add(struct changes *changes, u32 pid, u64 start, u64 end, u64 time)
{
	return add(changes, (struct change){ pid, CHANGE_SEEN, start, end, time });
}

int changes__add_fault(struct changes *changes, u32 pid, u64 addr, u64 time)
{
	return add(changes, (struct change){ pid, CHANGE_FAULT, addr, addr + 1, time });
}

int changes__add_unseen_faults(struct changes *changes, u32 pid, u64 time)
{
	return add(changes, (struct change){ pid, CHANGE_UNSEEN_FAULTS, 0, UINT64_MAX, time });
}

bool changes__overlap(const struct changes *changes, u32 pid, u64 start, u64 end)
{
	for (size_t i = 0; i < changes->nr; i++) {
		const struct change *change = &changes->list[i];

		if ((change->pid == pid || change->pid == CHANGE_ANY_PID) &&
		    change->start < end && start < change->end)
			return true;
	}
	return false;
}

void changes__forget_until(struct changes *changes, u64 time)
{
	size_t kept = 0;

	for (size_t i = 0; i < changes->nr; i++) {
		if (changes->list[i].time > time)
			changes->list[kept++] = changes->list[i];
	}
	changes->nr = kept;
}

void changes__exit(struct changes *changes)
{
	zfree(&changes->list);
}
