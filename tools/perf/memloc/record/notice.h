/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_NOTICE_H
#define __PERF_MEMLOC_NOTICE_H

#include <linux/types.h>

#define NOTICE_ARGUMENTS	5
#define NOTICE_VALUES		(NOTICE_ARGUMENTS + 3)

enum notice_kind {
	NOTICE_MUNMAP,
	NOTICE_MREMAP_ENTER,
	NOTICE_MREMAP_EXIT,	/* @addr is the result */
	NOTICE_MREMAP_GAP,	/* it has found these free addresses */
	NOTICE_MREMAP_STORE,	/* it has put a mapping at these addresses, or none */
	NOTICE_MREMAP_DONE,	/* it is about to return, with a result that is not known */
	NOTICE_LOST,
	NOTICE_PAGES,		/* the range may get other pages */
	NOTICE_LOOKUP,		/* a system call looks up addresses, and may give them pages */
	NOTICE_FAULT,
	NOTICE_COLLAPSE,
	NOTICE_MERGE,
	NOTICE_OTHER,
};

/**
 * struct notice - What one record of a watched event says.
 * @kind: What happened.
 * @pid: The process that it happened to, or CHANGE_ANY_PID if that is not known.
 * @tid: The thread.
 * @time: When, by the clock of the samples.
 * @values: The numbers below, which for a system call are its arguments.
 * @addr: The start of the range.
 * @len: The length of the range.
 * @new_len: The length that mremap() is asked for.
 * @flags: The flags that mremap() is given.
 * @new_addr: The address that it is asked for, with some flags.
 * @at: The start of the gap or the store, which come with the call's arguments.
 * @gap_len: The length of the gap.
 * @last: The last address of the store.
 * @gap_flags: Those of the kernel's vm_unmapped_area_info.
 * @vma: The mapping that is stored, or 0.
 */
struct notice {
	enum notice_kind	kind;
	u32			pid, tid;
	u64			time;
	union {
		u64		values[NOTICE_VALUES];
		struct {
			u64	addr, len, new_len, flags, new_addr, at;
			union {
				u64	gap_len, last;
			};
			union {
				u64	gap_flags, vma;
			};
		};
	};
};

#endif /* __PERF_MEMLOC_NOTICE_H */
