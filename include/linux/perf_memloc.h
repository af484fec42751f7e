/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_PERF_MEMLOC_H
#define _LINUX_PERF_MEMLOC_H

#include <linux/perf_event.h>

/* mremap() has moved or grown @vma. The mmap lock is held for writing. */
static inline void perf_event_mremap(struct vm_area_struct *vma)
{
	if (IS_ENABLED(CONFIG_PERF_MEMLOC))
		perf_event_mmap(vma);
}

#endif /* _LINUX_PERF_MEMLOC_H */
