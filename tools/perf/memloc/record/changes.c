// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/zalloc.h>
#include "util/util.h"
#include "memloc/record/changes.h"

/* A fault on a file also maps the neighbours that are in memory. */
#define FAULT_AROUND	SZ_64K

int changes__add(struct changes *changes, u32 pid, u64 start, u64 end, u64 time)
{
	if (realloc_array_as_needed(changes->list, changes->allocated, changes->nr, NULL))
		return -ENOMEM;
	changes->list[changes->nr++] = (struct change){ pid, CHANGE_SEEN, start, end, time };
	return 0;
}

int changes__add_fault(struct changes *changes, u32 pid, u64 addr, u64 size, u64 time)
{
	u64 start = round_down(addr, size), around = round_down(addr, FAULT_AROUND);
	int err = changes__add(changes, pid, start, start + size, time) ?:
		  changes__add(changes, pid, around, around + FAULT_AROUND, time);

	if (!err)
		changes->list[changes->nr - 1].kind = CHANGE_FILE_PAGES;
	return err;
}

int changes__add_unseen_faults(struct changes *changes, u32 pid, u64 time)
{
	int err = changes__add(changes, pid, 0, UINT64_MAX, time);

	if (!err)
		changes->list[changes->nr - 1].kind = CHANGE_UNSEEN_FAULTS;
	return err;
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
