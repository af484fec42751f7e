// SPDX-License-Identifier: GPL-2.0
/*
 * Code that no file holds, such as a JIT's, can only be read after the sample,
 * and nothing tells us when it is rewritten. It is believed when the looks
 * before and after the sample agree.
 */
#include <string.h>
#include <sys/uio.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include "util/time-utils.h"
#include "memloc/model/space.h"
#include "memloc/sampler/snapshot.h"
#include "memloc/sampler/x86/routine.h"

/* New code has no history to betray that it flips, so it is watched for longer. */
#define FIRST_LOOKS	16
/* Code that changed at more than one look in so many is taken to flip unseen, too. */
#define LOOKS_PER_CHANGE 8

bool read_process(u32 tid, u64 addr, void *buf, size_t size)
{
	struct iovec here = { buf, size }, there = { (void *)addr, size };

	return process_vm_readv(tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static bool snapshot__take(struct snapshot *snapshot, const struct mapping *mapping, u32 tid,
			   u64 page)
{
	u64 start = page > mapping->start ? page - SNAPSHOT_MARGIN : page;
	u32 size = min(mapping->end, page + SNAPSHOT_PAGE + SNAPSHOT_MARGIN) - start;
	struct routine *old = snapshot->routine;
	bool changed = !old || start != snapshot->start || size != old->size;
	u8 bytes[SNAPSHOT_SIZE];

	if (!read_process(tid, start, bytes, size))
		return false;

	if (changed) {
		snapshot->looks = 0;
		memset(snapshot->history, 0, sizeof(snapshot->history));
	}
	for (u32 at = 0; snapshot->looks && at < size; at += SNAPSHOT_LINE) {
		u64 *history = &snapshot->history[at / SNAPSHOT_LINE];
		bool differs = memcmp(bytes + at, old->bytes + at, SNAPSHOT_LINE);

		*history = *history << 1 | differs;
		changed |= differs;
	}
	snapshot->looks++;

	if (changed) {
		routine__delete(old);
		snapshot->start = start;
		snapshot->routine = routine__new(bytes, size, start == mapping->start);
	}
	return snapshot->routine;
}

static bool is_steady(u64 history, u64 looks)
{
	/*
	 * A sample can be older than the previous look, so two must show no
	 * change. And code that changed at nearly every look can also change
	 * and change back between two of them.
	 */
	return !(history & 3) && !(history & (history >> 1 | history >> 2)) &&
	       hweight64(history) <= looks / LOOKS_PER_CHANGE;
}

enum timer_addr snapshot__look(struct snapshot *snapshot, const struct mapping *mapping, u32 tid,
			       u64 ip, u64 deadline)
{
	u64 line;

	if (snapshot->deadline != deadline || !snapshot->routine) {
		if (!snapshot__take(snapshot, mapping, tid, round_down(ip, SNAPSHOT_PAGE)))
			return TIMER_ADDR_NO_CODE;
		snapshot->deadline = deadline;
		snapshot->late = rdclock() > deadline;
	}
	/* While the recorder was held up, even slow changes may have come and gone. */
	if (snapshot->late || snapshot->looks < FIRST_LOOKS)
		return TIMER_ADDR_CODE_CHANGED;

	/* The instructions that make the address are within two lines of the sample. */
	line = (ip - snapshot->start) / SNAPSHOT_LINE;
	for (u64 i = max_t(u64, line, 2) - 2; i <= line + 2; i++) {
		if (i < ARRAY_SIZE(snapshot->history) &&
		    !is_steady(snapshot->history[i], snapshot->looks))
			return TIMER_ADDR_CODE_CHANGED;
	}
	return TIMER_ADDR_STALLED;
}
