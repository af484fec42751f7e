// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/zalloc.h>
#include "util/util.h"
#include "memloc/record/changes.h"

int changes__add(struct changes *changes, u32 pid, u64 start, u64 end, u64 time)
{
	if (realloc_array_as_needed(changes->list, changes->allocated, changes->nr, NULL))
		return -ENOMEM;
	changes->list[changes->nr++] = (struct change){ pid, start, end, time };
	return 0;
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
