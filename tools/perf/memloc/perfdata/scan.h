/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SCAN_H
#define __PERF_MEMLOC_SCAN_H

#include <stdbool.h>
#include <linux/types.h>

struct input;

struct scan {
	bool unpack;		/* whether to measure max_unpacked */
	u64 end;		/* of the last whole record */
	u64 max_unpacked;	/* the most that one compressed record expands to */
};

int scan__records(struct scan *scan, const struct input *in, u64 offset);

#endif /* __PERF_MEMLOC_SCAN_H */
